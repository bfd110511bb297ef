"""The findings of a sweep, as sentences."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from gramsweep.evaluation import Dataset
from gramsweep.evaluation.statistics import MIN_CANDIDATE_RATIO, Comparison
from gramsweep.formatting import format_count, format_list
from gramsweep.report.results import LOW_COVERAGE, MAX_FEATURED, SweepResults
from gramsweep.report.runs import find_swept_keys, format_value
from gramsweep.report.units import format_percent, format_score, get_scale

_MAX_NAMES = 4
_MAX_CLAUSES = 3
_MIN_COVERAGE_RATIO = 0.8  # Two coverages with a smaller ratio get a caveat.


@dataclass(frozen=True)
class Finding:
    kind: Literal["win", "lead", "undecided", "caveat"]
    claim: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.claim} {self.detail}".strip()


def format_names(names: Sequence[str]) -> str:
    """List `names`, quoting those with spaces and counting those beyond `_MAX_NAMES`."""
    quoted = [f"“{name}”" if " " in name else name for name in names]
    if len(quoted) > _MAX_NAMES:
        quoted[_MAX_NAMES - 1 :] = [f"{len(quoted) - _MAX_NAMES + 1} others"]
    return format_list(quoted)


def describe_settings(results: SweepResults, labels: Sequence[str]) -> str:
    """List `labels` or, if some keys select exactly these three or more settings, name those keys."""
    if len(labels) > 2:
        first, *others = (setting.values for setting in results.ranked if setting.label in labels)
        keys = [key for key in find_swept_keys(results.settings) if key in first]
        common = {key: first[key] for key in keys if all(values.get(key) == first[key] for values in others)}
        if common and sum(common.items() <= setting.values.items() for setting in results.ranked) == len(
            labels
        ):
            terms = format_list([f"{key}={format_value(value)}" for key, value in common.items()])
            return f"all {len(labels)} settings with {terms}"
    return format_names(labels)


def _conjugate_verb(verb: str, subjects: Sequence[str]) -> str:
    return f"{verb}s" if len(subjects) == 1 else verb


def _capitalise_sentence(sentence: str) -> str:
    """Capitalise our own first word, but not the label of a setting."""
    return f"All {sentence[4:]}" if sentence.startswith("all ") else sentence


def write_headline(results: SweepResults) -> str:
    labels, outcomes = list(results.ranks), results.outcomes.values()
    if not labels:
        return "No run finished."
    if not results.datasets:
        return "No benchmark was given, so there are no scores."
    if not any(outcome.wins for outcome in outcomes):
        return "No setting covers enough items of any benchmark to get a score."
    if len(labels) == 1:
        return f"Only {format_names(labels)} was scored, so there is nothing to compare."
    if len(eligible := list({label for outcome in outcomes for label in outcome.wins})) == 1:
        return f"Only {format_names(eligible)} covers enough benchmark items to be compared."
    if not any(outcome.leaders for outcome in outcomes):
        other = f"the reference, {format_names([results.reference])}," if results.reference else "another"
        return f"No setting can be told apart from {other} on these benchmarks."
    if not (undefeated := results.undefeated):
        return "No setting is best at everything: choose by your task."
    if results.reference and results.reference not in undefeated:
        subject = _capitalise_sentence(describe_settings(results, undefeated))
        beat, lose = _conjugate_verb("beat", undefeated), _conjugate_verb("lose", undefeated)
        reference = format_names([results.reference])
        return f"{subject} {beat} the reference, {reference}, on at least one benchmark and {lose} on none."
    if not (best := results.best_choices):
        return (
            f"{format_names(labels[:1])} has the highest mean, but {format_names(undefeated[:1])} "
            f"{_describe_record(results, undefeated[0])}: choose by your task."
        )
    subject = _capitalise_sentence(describe_settings(results, best))
    if len(best) > 1:
        return f"{subject} are the best choices: each leads on a benchmark and loses on none."
    return f"{subject} is the best choice: it {_describe_record(results, best[0])}."


def _describe_record(results: SweepResults, undefeated_label: str) -> str:
    outcomes = results.outcomes.values()
    record = f"leads on {sum(undefeated_label in outcome.leaders for outcome in outcomes)}"
    if win_count := sum(outcome.winner == undefeated_label for outcome in outcomes):
        record = f"wins on {win_count}"
    return f"{record} of {format_count(len(outcomes), 'benchmark')} and loses on none"


def list_findings(results: SweepResults) -> list[Finding]:
    """Return who beats whom, then the caveats. Benchmarks with the same outcome share a finding."""
    groups: dict[str, list[Dataset]] = defaultdict(list)
    for dataset in results.datasets:
        if len((outcome := results.outcomes[dataset.name]).wins) > 1:
            winners = _select_winners(results, dataset)
            groups[repr([(label, outcome.wins[label]) for label in winners])].append(dataset)
    findings = [_describe_outcome(results, datasets) for datasets in groups.values()]
    findings.sort(key=lambda finding: ("win", "lead", "undecided").index(finding.kind))
    return findings + [Finding("caveat", claim, detail) for claim, detail in _list_caveats(results)]


def _select_winners(results: SweepResults, dataset: Dataset) -> list[str]:
    """Return the settings whose wins a finding lists: the leaders, and the reference."""
    outcome = results.outcomes[dataset.name]
    return [
        label
        for label, beaten in outcome.wins.items()
        if label in outcome.leaders or (beaten and label == results.reference)
    ]


def _describe_outcome(results: SweepResults, datasets: list[Dataset]) -> Finding:
    outcome, names = results.outcomes[datasets[0].name], format_list([dataset.name for dataset in datasets])
    if not outcome.leaders:
        detail = "The differences are within the variation among test items and seeds."
        return Finding("undecided", f"Nothing can be told apart on {names}.", detail)
    if winner := outcome.winner:
        margins = format_list([_describe_margin(results, winner, dataset) for dataset in datasets])
        losers = outcome.wins[winner]
        is_all = len(losers) == len(results.ranked) - 1 > 2
        others = "every other setting" if is_all else describe_settings(results, losers)
        detail = f"It beats {others} by {'at least ' if len(losers) > 1 else ''}{margins}."
        return Finding("win", f"{format_names([winner])} wins on {names}.", detail)
    if len(results.ranked) > MAX_FEATURED and not results.reference:
        # Lists of so many names would be unreadable.
        strongest = max(outcome.leaders, key=lambda label: len(outcome.wins[label]))
        win_count, other_count = len(outcome.wins[strongest]), len(results.ranked) - 1
        detail = f"{format_names([strongest])} beats {win_count} of the other {other_count} settings."
        if len(outcome.leaders) > 1:
            detail += f" It is one of {len(outcome.leaders)} leaders."
        return Finding("lead", f"On {names}:", detail)
    winners_by_losers = defaultdict(list)
    for label in _select_winners(results, datasets[0]):
        winners_by_losers[tuple(outcome.wins[label])].append(label)
    clauses = [
        f"{describe_settings(results, winners)} {_conjugate_verb('beat', winners)} "
        f"{describe_settings(results, losers)}."
        for losers, winners in sorted(winners_by_losers.items(), key=lambda group: -len(group[0]))
    ]
    if len(clauses) > _MAX_CLAUSES:
        clauses[_MAX_CLAUSES:] = ["The other leaders' wins are in comparisons.tsv."]
    return Finding("lead", f"On {names}:", " ".join([clauses[0], *map(_capitalise_sentence, clauses[1:])]))


def _describe_margin(results: SweepResults, winner: str, dataset: Dataset) -> str:
    losers = results.outcomes[dataset.name].wins[winner]
    comparisons = (results.get_comparison(winner, loser, dataset.name) for loser in losers)
    margin = min(comparison.difference.value for comparison in comparisons if comparison)
    unit = " points" if get_scale(dataset.task) == 100 else ""
    return f"{format_score(margin, dataset.task)}{unit} on {dataset.name}"


def describe_sample_size(comparison: Comparison, dataset: Dataset) -> str:
    """Say what would decide an undecided comparison."""
    if comparison.is_confounded:
        return "needs equal candidates"
    if (size := comparison.sample_size) is None:
        return "" if comparison.is_testable else f"only {comparison.shared:,} shared {dataset.task.item_noun}"
    seeds, items = f"{size.seeds} seeds", f"{size.items or 0:,} {dataset.task.item_noun}"
    return {
        "seeds": f"needs about {seeds}",
        "items": f"needs about {items}",
        "either": f"needs about {seeds} or {items}",
        "both": f"needs about {seeds} and {items}",
        "none": "too small to decide",
    }[size.remedy]


def _list_caveats(results: SweepResults) -> Iterator[tuple[str, str]]:
    if failed := [run.name for run in results.failed_runs]:
        yield f"{format_count(len(failed), 'run')} failed.", f"The scores leave out {format_names(failed)}."
    if results.options.reference is not None and not results.reference and results.ranked:
        yield "Every run of the reference failed.", "All pairs of settings are compared instead."
    if len(results.compared) < len(results.ranked):
        detail = "The others have scores but no verdicts; set report.reference to compare them all with one."
        yield f"Only the best {len(results.compared)} settings are compared.", detail
    single_seed = [setting.label for setting in results.ranked if len(setting.finished_runs) == 1]
    if single_seed and results.comparisons:
        subject = "each setting" if len(single_seed) == len(results.ranked) else format_names(single_seed)
        detail = f"With one seed of {subject}, the verdicts hold for these models; another seed may differ."
        yield "Seed noise is unknown.", detail
    elif results.comparisons and all(len(setting.finished_runs) == 2 for setting in results.ranked):
        yield "Two seeds give wide intervals.", "A third would decide more comparisons."
    if results.ranked:
        yield from _list_coverage_caveats(results)


def _list_coverage_caveats(results: SweepResults) -> Iterator[tuple[str, str]]:
    unscored, ineligible = defaultdict(list), defaultdict(list)
    low, unequal, min_candidate_counts = [], [], []
    for dataset in results.datasets:
        name = dataset.name
        scored = [
            setting for setting in results.ranked if not math.isnan(results.scores[setting.label][name].value)
        ]
        scored_labels = {setting.label for setting in scored}
        unscored[tuple(label for label in results.ranks if label not in scored_labels)].append(name)
        excluded = tuple(label for label in results.outcomes[name].ineligible if label in scored_labels)
        ineligible[excluded].append(name)
        counts = [results.get_coverage(setting, dataset)["covered"] for setting in scored]
        if counts and max(counts) < LOW_COVERAGE * len(dataset.task):
            low.append(f"{name} ({format_percent(max(counts) / len(dataset.task))})")
        if _is_unequal(counts, _MIN_COVERAGE_RATIO):
            unequal.append(name)
        candidate_counts = [results.get_results(setting, dataset)[0].candidates for setting in scored]
        if dataset.settings.candidates and _is_unequal(candidate_counts, MIN_CANDIDATE_RATIO):
            min_candidate_counts.append(min(candidate_counts))
    for labels, names in unscored.items():
        if labels:
            subject = (
                "any setting" if len(labels) == len(results.ranked) else describe_settings(results, labels)
            )
            detail = f"Too few items are in the vocabulary of {subject}; check its language and size."
            yield f"A score is missing on {format_list(names)}.", detail
    if low:
        detail = "The scores describe only that part of the items."
        yield f"Coverage is low on {format_list(low)}.", detail
    if unequal:
        detail = "A verdict uses the items that both settings cover; the mean counts the others as zero."
        for labels, names in ineligible.items():
            if labels:
                subject = describe_settings(results, labels)
                detail += (
                    f" On {format_list(names)}, {subject} {_conjugate_verb('cover', labels)} too few to lead."
                )
        yield f"Coverage differs on {format_list(unequal)}.", detail
    if min_candidate_counts:
        count = min(min_candidate_counts)
        detail = f"It gets no verdict in its favour for that; to compare equally, set candidates to {count}."
        yield "A smaller vocabulary has fewer wrong answers to choose from.", detail


def _is_unequal(counts: list[int], min_ratio: float) -> bool:
    return bool(counts) and min(counts) < min_ratio * max(counts)
