"""The effect of changing one swept key, per model, with all other keys held equal."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean

from gramsweep.evaluation.statistics import Interval
from gramsweep.report.results import SweepResults
from gramsweep.report.runs import Setting, find_swept_keys, format_label, format_value

# If a key has more series than this, those of one model are averaged.
MAX_SERIES = 8


@dataclass(frozen=True)
class Change:
    """The mean difference over matched pairs of settings on one benchmark, and their verdicts."""

    difference: Interval  # The bounds are NaN unless it is one pair that was compared.
    compared_count: int
    better_count: int
    worse_count: int


@dataclass(frozen=True)
class Effect:
    """The changes, one per benchmark, when `key` goes from `start` to `end`."""

    key: str
    start: str
    end: str
    condition: str  # the values of the other keys, as a label
    pair_count: int
    changes: list[Change]


def compute_effects(results: SweepResults) -> dict[str, list[Effect]]:
    """Return, per swept key, the effect of each value relative to the first value in the config."""
    settings = [setting for setting in results.compared if setting.values]
    swept_keys = find_swept_keys(settings)
    effects = {key: _compute_key_effects(results, settings, key, swept_keys) for key in swept_keys}
    return {key: key_effects for key, key_effects in effects.items() if key_effects}


def _compute_key_effects(
    results: SweepResults, settings: list[Setting], key: str, swept_keys: list[str]
) -> list[Effect]:
    settings = [setting for setting in settings if key in setting.values]
    start = settings[0].values[key]
    pairs = [
        (before, after)
        for before in settings
        if before.values[key] == start
        for after in settings
        if after.values[key] != start
        and all(
            name == key or after.values.get(name, value) == value for name, value in before.values.items()
        )
    ]
    other_keys = [name for name in swept_keys if name != key]
    if len({format_label(before.values | after.values, other_keys) for before, after in pairs}) > MAX_SERIES:
        other_keys = [name for name in other_keys if name == "model"]
    groups = defaultdict(list)
    for before, after in pairs:
        condition = format_label(before.values | after.values, other_keys)
        groups[condition, format_value(after.values[key])].append((after.label, before.label))
    return [
        Effect(
            key,
            format_value(start),
            end,
            condition,
            len(labels),
            [_compute_change(results, labels, dataset.name) for dataset in results.datasets],
        )
        for (condition, end), labels in groups.items()
    ]


def _compute_change(results: SweepResults, pairs: list[tuple[str, str]], benchmark: str) -> Change:
    differences, verdicts = [], Counter[str]()
    for after, before in pairs:
        value = results.scores[after][benchmark].value - results.scores[before][benchmark].value
        comparison = results.get_comparison(after, before, benchmark)
        if comparison and comparison.is_testable:
            difference = comparison.difference
            has_bounds = not comparison.is_confounded
            differences.append(difference if has_bounds else Interval(difference.value, math.nan, math.nan))
            verdicts[comparison.verdict] += 1
        elif not comparison and not math.isnan(value):
            differences.append(Interval(value, math.nan, math.nan))
    if len(differences) != 1:
        mean = fmean(difference.value for difference in differences) if differences else math.nan
        differences = [Interval(mean, math.nan, math.nan)]
    return Change(differences[0], verdicts.total(), verdicts["a"], verdicts["b"])
