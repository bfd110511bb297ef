"""Scores, ranking scores and verdicts for settings, from the per-item results of their runs."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, Self

import numpy as np

from gramsweep.evaluation.dataset import Dataset
from gramsweep.evaluation.result import Result
from gramsweep.evaluation.sample_size import SampleSize, estimate_sample_sizes
from gramsweep.evaluation.stepdown import Differences, find_comparison_level
from gramsweep.evaluation.variance import MIN_UNITS, Estimates

Pair = tuple[str, str]

# Predicting among fewer candidate words is easier. Below this ratio of two settings' candidate counts, a
# higher score of the setting with fewer candidates is no evidence that it is better.
MIN_CANDIDATE_RATIO = 0.9


@dataclass(frozen=True, slots=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Comparison:
    """The difference of settings `a` and `b` on the `shared` items that every run of both covers."""

    a: str
    b: str
    benchmark: str
    difference: Interval  # a minus b
    shared: int
    seeds: tuple[int, int]
    is_testable: bool
    sample_size: SampleSize | None  # only if the comparison is testable and undecided
    is_confounded: bool = False  # The better score may be due to fewer candidates, so one bound is open.

    @property
    def verdict(self) -> Literal["a", "b", "undecided"]:
        return "a" if self.difference.low > 0 else "b" if self.difference.high < 0 else "undecided"

    @property
    def note(self) -> str:
        if not self.is_testable:
            return "too few shared items"
        if self.is_confounded:
            return "the higher score has fewer candidates"
        return "one seed: seed noise is unknown" if min(self.seeds) == 1 else ""

    def swap_settings(self) -> Self:
        difference = Interval(-self.difference.value, -self.difference.high, -self.difference.low)
        return replace(self, a=self.b, b=self.a, difference=difference, seeds=self.seeds[::-1])


class BenchmarkScores:
    """The settings' scores on one benchmark. `results` maps each setting to the results of its runs."""

    def __init__(self, dataset: Dataset, results: Mapping[str, Sequence[Result]]) -> None:
        self.dataset, self.results = dataset, results
        # Settings with one vocabulary cover the same items. A bit set of the items is the cache key.
        masks = {name: np.all(list(map(dataset.get_scored_mask, runs)), 0) for name, runs in results.items()}
        self._coverage = {name: int.from_bytes(np.packbits(mask).tobytes()) for name, mask in masks.items()}
        self._estimates: dict[int, Estimates] = {}

    def count_items(self, name: str) -> int:
        """Return the number of items that count toward the score of the setting `name`."""
        return self._coverage[name].bit_count()

    def count_candidates(self, name: str) -> int:
        """Return the number of words that the setting predicts among, if `candidates` can limit it, or 0."""
        return (
            min(result.candidates for result in self.results[name]) if self.dataset.settings.candidates else 0
        )

    def estimate_score(self, name: str, alpha: float = 0.05) -> Interval:
        """Return the setting's mean over its seeds on the items that it covers; NaN if they are too few."""
        estimates, task = self._get_estimates(self._coverage[name]), self.dataset.task
        if estimates.unit_count < MIN_UNITS and 2 * estimates.item_count < len(task):
            return Interval(math.nan, math.nan, math.nan)
        index = estimates.indices[name]
        half_width = math.inf
        if estimates.unit_count >= MIN_UNITS:
            half_width = estimates.get_variances(np.array([index])).compute_half_width(alpha).item()
        return _clip_interval(
            float(estimates.scores[index]), half_width, task.lowest_score, task.highest_score
        )

    def compute_ranking_score(self, name: str) -> float:
        """Return the score times the fraction of items covered. It depends on no other setting.

        An item that is not covered counts as zero: a wrong answer, or no correlation. Multiplying a negative
        score would reward low coverage, so it stays as it is or, on an unbounded scale, is divided.
        """
        score, task = self.estimate_score(name).value, self.dataset.task
        is_bounded = math.isfinite(task.lowest_score)
        if math.isnan(score):
            return 0.0 if is_bounded else -math.inf
        coverage = self.count_items(name) / len(task)
        return score * coverage if score >= 0 else score if is_bounded else score / coverage

    def group_differences(self, pairs: Sequence[Pair]) -> Iterator[tuple[list[Pair], Differences]]:
        """Yield the differences of `pairs`, grouped by the items that both settings cover."""
        groups = defaultdict(list)
        for a, b in pairs:
            groups[self._coverage[a] & self._coverage[b]].append((a, b))
        for shared, group in groups.items():
            estimates = self._get_estimates(shared)
            first, second = np.array([(estimates.indices[a], estimates.indices[b]) for a, b in group]).T
            yield group, Differences(estimates, first, second)

    def _get_estimates(self, items: int) -> Estimates:
        """Return the estimates of all settings that cover every item in the bit set `items`."""
        if items not in self._estimates:
            task = self.dataset.task
            packed = np.frombuffer(items.to_bytes(math.ceil(len(task) / 8)), np.uint8)
            values = {
                name: [result.values[task.metrics[0]] for result in runs]
                for name, runs in self.results.items()
                if self._coverage[name] & items == items
            }
            self._estimates[items] = Estimates(task, values, np.unpackbits(packed, count=len(task)) > 0)
        return self._estimates[items]


def compare_settings(
    benchmarks: Sequence[BenchmarkScores],
    names: Sequence[str],
    alpha: float = 0.05,
    reference: str | None = None,
) -> list[Comparison]:
    """Compare settings on each benchmark, with a family-wise error rate of at most `alpha`.

    Parameters
    ----------
    benchmarks : sequence of BenchmarkScores
        The same settings on each benchmark.
    names : sequence of str
        The settings to compare. Without `reference`, the pairs of all other settings still count toward
        the family, so `names` may be selected by score.
    alpha : float
        The maximum probability that any verdict is false.
    reference : str, optional
        If given, each other setting (`a`) is compared only with this one (`b`).

    Returns
    -------
    list of Comparison
        Ordered by benchmark, then by pair in the order of `names`.
    """
    if reference is None:
        pairs = list(combinations(names, 2))
        omitted_count = sum(math.comb(len(scores.results), 2) - len(pairs) for scores in benchmarks)
    else:
        pairs, omitted_count = [(name, reference) for name in names if name != reference], 0
    grouped = [list(scores.group_differences(pairs)) for scores in benchmarks]
    all_differences = [differences for groups in grouped for _, differences in groups]
    level = find_comparison_level(all_differences, alpha, omitted_count)
    comparisons = []
    for scores, groups in zip(benchmarks, grouped, strict=True):
        by_pair = {
            (comparison.a, comparison.b): comparison
            for group, differences in groups
            for comparison in _build_comparisons(scores, group, differences, level)
        }
        comparisons += [by_pair[pair] for pair in pairs]
    return comparisons


def _build_comparisons(
    scores: BenchmarkScores, pairs: list[Pair], differences: Differences, level: float
) -> Iterator[Comparison]:
    span = scores.dataset.task.highest_score - scores.dataset.task.lowest_score
    half_widths, sizes = [math.inf] * len(pairs), [SampleSize("none")] * len(pairs)
    if differences.is_testable.any():
        half_widths = differences.variances.compute_half_width(level).tolist()
        sizes = estimate_sample_sizes(differences, level)
    candidate_counts = {name: scores.count_candidates(name) for name in differences.estimates.indices}
    columns = pairs, differences.values.tolist(), differences.is_testable.tolist(), half_widths, sizes
    for (a, b), value, is_testable, half_width, size in zip(*columns, strict=True):
        interval, is_decided = _clip_interval(value, half_width, -span, span), abs(value) > half_width
        higher, lower = (a, b) if value > 0 else (b, a)
        is_confounded = (
            is_decided and candidate_counts[higher] < MIN_CANDIDATE_RATIO * candidate_counts[lower]
        )
        if is_confounded:
            interval = replace(interval, low=-span) if value > 0 else replace(interval, high=span)
        yield Comparison(
            a,
            b,
            scores.dataset.name,
            interval,
            shared=differences.estimates.item_count,
            seeds=(len(scores.results[a]), len(scores.results[b])),
            is_testable=is_testable,
            sample_size=size if is_testable and not is_decided else None,
            is_confounded=is_confounded,
        )


def _clip_interval(value: float, half_width: float, minimum: float, maximum: float) -> Interval:
    if math.isnan(value):
        return Interval(value, value, value)
    return Interval(value, max(value - half_width, minimum), min(value + half_width, maximum))
