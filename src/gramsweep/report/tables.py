"""The tab-separated tables of the report."""

import csv
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gramsweep.embeddings import Status
from gramsweep.evaluation import Dataset, Result
from gramsweep.evaluation.tasks import TASKS
from gramsweep.io.files import write_atomically
from gramsweep.report.results import SweepResults
from gramsweep.report.runs import format_value

Record = dict[str, Any]

_COST_COLUMNS = ["seconds", "words_per_second", "peak_mb"]
_SCORE_COLUMNS = ["metric", "score", "covered", "total"]
_POLICY_COLUMNS = ["known", "built", "missing", "case", "unknown", "candidates", "collisions"]
_COMPARISON_COLUMNS = [
    *("a", "b", "benchmark", "difference", "low", "high", "verdict", "metric", "shared"),
    *("seeds_a", "seeds_b", "note", "remedy", "seeds_needed", "items_needed"),
]
_FORMULA_PREFIXES = ("=", "+", "-", "@")


def write_tables(directory: Path, results: SweepResults) -> None:
    keys = ["corpus", "seed", *(key for run in results.runs for key in run.settings)]
    task_columns = [
        *(name for task in TASKS.values() for name in task.controls),
        *(name for dataset in results.datasets for name in (*dataset.task.controls, *dataset.get_policy())),
    ]
    for name, records, names in (
        ("runs", _list_runs(results), ["run", *keys, *_COST_COLUMNS, "setting", "status", "failure", "path"]),
        (
            "scores",
            _list_scores(results),
            ["run", "benchmark", *_SCORE_COLUMNS, *_POLICY_COLUMNS, *task_columns],
        ),
        ("categories", _list_categories(results), ["run", "benchmark", "category", *_SCORE_COLUMNS]),
        ("comparisons", _list_comparisons(results), _COMPARISON_COLUMNS),
    ):
        columns = list(dict.fromkeys(names))
        write_table(directory / f"{name}.tsv", columns, (map(record.get, columns) for record in records))


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a TSV file. None and NaN give empty cells, and a spreadsheet reads no text as a formula."""
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(map(_format_cell, columns))
        writer.writerows(map(_format_cell, row) for row in rows)


def _format_cell(value: Any) -> Any:
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if not isinstance(value, str | bool | list | tuple):
        return value
    text = value if isinstance(value, str) else format_value(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_PREFIXES) else text


def write_item_table(path: Path, dataset: Dataset, run_results: Mapping[str, Result]) -> None:
    """Write a row per item: its description, and the status and values of each run."""
    columns = dataset.task.describe_items()
    status_names = np.array([status.name.lower() for status in Status])
    for run, result in run_results.items():
        columns[f"{run}:status"] = status_names[result.status]
        for name in (*dataset.task.metrics, *dataset.task.controls):
            values = np.where(result.status, result.values[name].astype(float).round(6), np.nan)
            columns[f"{run}:{dataset.task.get_item_column(name)}"] = values
    write_table(path, list(columns), zip(*columns.values(), strict=True))


def _round_value(value: float | None, digits: int = 6) -> float | None:
    # Adding zero turns -0.0 into 0.0.
    return None if value is None else round(value, digits) + 0.0


def _list_runs(results: SweepResults) -> Iterator[Record]:
    labels = {run.name: setting.label for setting in results.settings for run in setting.runs}
    for run in results.runs:
        yield {
            "run": run.name,
            **run.settings,
            **{name: _round_value(getattr(run, name), 2) for name in _COST_COLUMNS},
            "setting": labels[run.name],
            "status": "failed" if run.failure is not None else "done" if run.settings else "baseline",
            "failure": run.failure,
            "path": run.model and str(run.model),
        }


def _iterate_results(results: SweepResults) -> Iterator[tuple[Record, Dataset, Result]]:
    for run, run_results in results.run_results.items():
        for dataset in results.datasets:
            yield {"run": run, "benchmark": dataset.name}, dataset, run_results[dataset.name]


def _list_scores(results: SweepResults) -> Iterator[Record]:
    for names, dataset, result in _iterate_results(results):
        controls = {name: _round_value(dataset.score(result, name)) for name in dataset.task.controls}
        details = {**result.coverage(), **dataset.get_policy(), **controls, "collisions": result.collisions}
        for metric in dataset.task.metrics:
            yield {**details, **names, "metric": metric, "score": _round_value(dataset.score(result, metric))}


def _list_categories(results: SweepResults) -> Iterator[Record]:
    categories = {dataset.name: dataset.task.get_categories() for dataset in results.datasets}
    for names, dataset, result in _iterate_results(results):
        for category, items in categories[dataset.name].items():
            counts = {"covered": np.count_nonzero(result.status[items]), "total": len(items)}
            for metric in dataset.task.metrics:
                score = _round_value(dataset.score(result, metric, items))
                yield {**names, **counts, "category": category, "metric": metric, "score": score}


def _list_comparisons(results: SweepResults) -> Iterator[Record]:
    metrics = {dataset.name: dataset.task.metrics[0] for dataset in results.datasets}
    for comparison in results.comparisons:
        difference, size = comparison.difference, comparison.sample_size
        yield {
            "a": comparison.a,
            "b": comparison.b,
            "benchmark": comparison.benchmark,
            "difference": _round_value(difference.value),
            "low": _round_value(difference.low),
            "high": _round_value(difference.high),
            "verdict": comparison.verdict,
            "metric": metrics[comparison.benchmark],
            "shared": comparison.shared,
            "seeds_a": comparison.seeds[0],
            "seeds_b": comparison.seeds[1],
            "note": comparison.note,
            "remedy": size and size.remedy,
            "seeds_needed": size and size.seeds,
            "items_needed": size and size.items,
        }
