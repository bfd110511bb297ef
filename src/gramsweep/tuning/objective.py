"""Divides benchmarks between trials and final runs, and computes the validation score."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from gramsweep.errors import SettingsError, suggest_choice
from gramsweep.evaluation import Dataset, Result
from gramsweep.evaluation.catalogue import KNOWN
from gramsweep.settings.benchmark import BenchmarkSettings

type Entries = dict[str, BenchmarkSettings]


def split_benchmarks(entries: Entries, objective_names: Sequence[str]) -> tuple[Entries, Entries]:
    """Return the benchmark entries for trials and those for final runs, which share no item.

    A known benchmark in `objective_names` need not be in `entries`. No names stand for all entries.
    """
    entries = dict(entries)
    names = {_find_entry_name(name, entries) for name in objective_names} or set(entries)
    if not names:
        raise SettingsError("tune.objective: is required if there are no `benchmarks`; name one, such as men")
    entries |= {name: BenchmarkSettings() for name in sorted(names - entries.keys())}
    for name, entry in entries.items():
        if entry.part or entry.exclude_validation:
            key = "part" if entry.part else "exclude_validation"
            raise SettingsError(f"benchmarks.{name}.{key}: `tune` divides the items itself; remove this key")
    objective = {name: entries[name] for name in sorted(names)}
    excluded = {"exclude_validation": {name: entry.to_record() for name, entry in objective.items()}}
    return (
        {name: entry.model_copy(update={"part": "validation"}) for name, entry in objective.items()},
        {
            name: entry.model_copy(update={"part": "test"} if name in names else excluded)
            for name, entry in entries.items()
        },
    )


def _find_entry_name(name: str, entries: Entries) -> str:
    matches = [
        entry_name
        for entry_name, entry in entries.items()
        if name.lower() == entry_name.lower() or (entry.path and Path(entry.path) == Path(name))
    ]
    if name in entries:
        return name
    if matches or name.lower() in KNOWN:
        return matches[0] if matches else name.lower()
    hint = suggest_choice(name, [*entries, *(known for known in KNOWN if known not in entries)])
    raise SettingsError(f"tune.objective: {name!r} is not under `benchmarks:`; add it there, or {hint}")


def compute_scores[Key](
    datasets: Sequence[Dataset], results: Mapping[Key, Sequence[Result]]
) -> dict[Key, float]:
    """Return the mean validation score of each entry of `results`, which has a result for each dataset.

    An item that any entry covers counts against those that do not.
    """
    columns = [
        dataset.compute_validation_scores([entry[index] for entry in results.values()])
        for index, dataset in enumerate(datasets)
    ]
    return dict(zip(results, map(fmean, zip(*columns, strict=True)), strict=True))


def count_covered_items(results: Sequence[Result]) -> int:
    return sum(result.coverage()["covered"] for result in results)


def get_lowest_score(datasets: Sequence[Dataset]) -> float | None:
    """Return the minimum of the validation score, or None if a custom metric leaves it unbounded."""
    lowest_score = fmean(dataset.task.lowest_score for dataset in datasets)
    return lowest_score if math.isfinite(lowest_score) else None
