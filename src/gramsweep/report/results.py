"""The scores, ranking and verdicts from which every output of the report is made."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from statistics import fmean

from threadpoolctl import threadpool_limits

from gramsweep.evaluation import Dataset, Result
from gramsweep.evaluation.statistics import BenchmarkScores, Comparison, Interval, compare_settings
from gramsweep.report.runs import RunRecord, Setting, find_reference, group_runs
from gramsweep.report.units import format_scaled, get_scale
from gramsweep.settings.report import ReportSettings

# The number of pairs is quadratic, so only this many of the best settings are compared with each other.
MAX_COMPARED = 300
# Figures and side-by-side tables show this many of the best settings: one per colour of the palette.
MAX_FEATURED = 8
# Coverage below this fraction, of the benchmark or of another setting's coverage, is low.
LOW_COVERAGE = 0.5


@dataclass(frozen=True)
class Outcome:
    """The verdicts on one benchmark. Settings are given by label, in the order of the leaderboard."""

    # Maps each eligible setting to the eligible settings that it beats.
    wins: dict[str, list[str]]
    # Settings without a score, or with low coverage relative to a setting that has a higher ranking score.
    ineligible: list[str]

    @cached_property
    def losers(self) -> set[str]:
        return {label for labels in self.wins.values() for label in labels}

    @cached_property
    def leaders(self) -> list[str]:
        """The settings that beat another and that none beats."""
        return [label for label, beaten in self.wins.items() if beaten and label not in self.losers]

    @property
    def winner(self) -> str | None:
        """The setting that beats every other, if there is one."""
        return next((label for label in self.leaders if len(self.wins[label]) == len(self.wins) - 1), None)


class SweepResults:
    """`run_results` maps the name of each finished run to its result on each of `datasets`."""

    # The products are too small to gain from threads, and their last bits depend on the thread count.
    @threadpool_limits.wrap(limits=1, user_api="blas")  # type: ignore[untyped-decorator]
    def __init__(
        self,
        runs: Sequence[RunRecord],
        datasets: Sequence[Dataset],
        run_results: Mapping[str, Sequence[Result]],
        options: ReportSettings,
    ) -> None:
        self.runs, self.options = runs, options
        self.settings = group_runs(runs)
        self.failed_runs = [run for run in runs if run.failure is not None]
        self.datasets: list[Dataset] = []
        self.run_results: dict[str, dict[str, Result]] = {name: {} for name in run_results}
        for index, unaligned in enumerate(datasets):
            dataset, aligned = unaligned.align_results([results[index] for results in run_results.values()])
            self.datasets.append(dataset)
            for name, result in zip(run_results, aligned, strict=True):
                self.run_results[name][dataset.name] = result

        finished = [setting for setting in self.settings if setting.finished_runs]
        self._benchmarks = [
            BenchmarkScores(
                dataset, {setting.label: self.get_results(setting, dataset) for setting in finished}
            )
            for dataset in self.datasets
        ]
        self.scores: dict[str, dict[str, Interval]] = {
            setting.label: {
                scores.dataset.name: scores.estimate_score(setting.label) for scores in self._benchmarks
            }
            for setting in finished
        }
        self.means = {label: self._compute_mean(label) for label in self.scores}
        self.ranked = sorted(finished, key=lambda setting: self._get_sort_key(setting.label))
        self.featured = self.ranked[:MAX_FEATURED]
        self.ranks = {setting.label: rank for rank, setting in enumerate(self.ranked, 1)}

        requested = None if options.reference is None else find_reference(self.settings, options.reference)
        # If every run of the reference failed, all pairs are compared instead.
        self.reference = requested.label if requested and requested.finished_runs else None
        self.compared = [
            setting for setting in finished if self.reference or self.ranks[setting.label] <= MAX_COMPARED
        ]
        labels = [setting.label for setting in self.compared]
        self.comparisons = compare_settings(self._benchmarks, labels, options.alpha, self.reference)
        self._comparisons_by_pair = {(pair.a, pair.b, pair.benchmark): pair for pair in self.comparisons}
        self.outcomes = {scores.dataset.name: self._find_outcome(scores) for scores in self._benchmarks}

    def get_results(self, setting: Setting, dataset: Dataset) -> list[Result]:
        return [self.run_results[run.name][dataset.name] for run in setting.finished_runs]

    def get_coverage(self, setting: Setting, dataset: Dataset) -> dict[str, int]:
        """Return the item counts of the run with the lowest coverage."""
        coverages = (result.coverage() for result in self.get_results(setting, dataset))
        return min(coverages, key=lambda coverage: coverage["covered"])

    def get_comparison(self, a: str, b: str, benchmark: str) -> Comparison | None:
        """Return the comparison whose difference is `a` minus `b`, or None if they were not compared."""
        if swapped := self._comparisons_by_pair.get((b, a, benchmark)):
            return swapped.swap_settings()
        return self._comparisons_by_pair.get((a, b, benchmark))

    def describe_policy(self, dataset: Dataset) -> str:
        """Describe how the benchmark was scored. Subwords are mentioned only if some run used them."""
        coverages = (results[dataset.name].coverage() for results in self.run_results.values())
        return dataset.describe_policy(has_subwords=any(coverage["built"] for coverage in coverages))

    def format_mean(self, label: str) -> str:
        return format_scaled(self.means[label], all(get_scale(dataset.task) > 1 for dataset in self.datasets))

    def select_run(self, setting: Setting) -> RunRecord:
        """Return the run of `setting` with the highest mean score. Of equal runs it is the first."""

        def sum_scores(run: RunRecord) -> float:
            results = self.run_results[run.name]
            scores = (
                get_scale(dataset.task) * dataset.score(results[dataset.name]) for dataset in self.datasets
            )
            return sum(score for score in scores if not math.isnan(score))

        return max(setting.finished_runs, key=sum_scores)

    @cached_property
    def undefeated(self) -> list[str]:
        """The settings that lead on some benchmark, and are neither beaten nor ineligible on any."""
        outcomes = [outcome for outcome in self.outcomes.values() if outcome.wins]
        return [
            label
            for label in self.ranks
            if any(label in outcome.leaders for outcome in outcomes)
            and all(label in outcome.wins and label not in outcome.losers for outcome in outcomes)
        ]

    @property
    def best_choices(self) -> list[str]:
        """The undefeated settings that no other setting outranks, so that verdicts and means agree."""
        return list(takewhile(set(self.undefeated).__contains__, self.ranks))

    @property
    def best_setting(self) -> Setting | None:
        return next(iter(self.ranked), None)

    def _compute_mean(self, label: str) -> float:
        if all(math.isnan(score.value) for score in self.scores[label].values()):
            return math.nan
        return fmean(
            get_scale(scores.dataset.task) * scores.compute_ranking_score(label)
            for scores in self._benchmarks
        )

    def _get_sort_key(self, label: str) -> float:
        return math.inf if math.isnan(self.means[label]) else -self.means[label]

    def _find_outcome(self, scores: BenchmarkScores) -> Outcome:
        name = scores.dataset.name
        labels = sorted((setting.label for setting in self.compared), key=self.ranks.__getitem__)
        scored = [label for label in labels if not math.isnan(self.scores[label][name].value)]
        eligible, max_item_count = set(), 0
        for label in sorted(scored, key=scores.compute_ranking_score, reverse=True):
            max_item_count = max(max_item_count, scores.count_items(label))
            if scores.count_items(label) >= LOW_COVERAGE * max_item_count:
                eligible.add(label)
        wins: dict[str, list[str]] = {label: [] for label in labels if label in eligible}
        for pair in self.comparisons:
            if pair.benchmark == name and pair.verdict != "undecided" and {pair.a, pair.b} <= eligible:
                winner, loser = (pair.a, pair.b) if pair.verdict == "a" else (pair.b, pair.a)
                wins[winner].append(loser)
        for beaten in wins.values():
            beaten.sort(key=self.ranks.__getitem__)
        return Outcome(wins, [label for label in labels if label not in eligible])
