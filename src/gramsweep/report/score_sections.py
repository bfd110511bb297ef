"""The sections of the page that show scores and verdicts."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np

from gramsweep.evaluation import Dataset
from gramsweep.evaluation.statistics import Comparison
from gramsweep.evaluation.task import Indices
from gramsweep.report import charts
from gramsweep.report.effects import MAX_SERIES, compute_effects
from gramsweep.report.leaderboard import build_row
from gramsweep.report.results import SweepResults
from gramsweep.report.runs import Setting
from gramsweep.report.section import Section

_MAX_REFERENCE_ROWS = 30
_MAX_CATEGORIES = 100


@dataclass(frozen=True)
class _VerdictTable:
    dataset: Dataset
    comparisons: list[Comparison]
    low: float  # The ends of the axis that the intervals are drawn on.
    high: float

    def get_position(self, value: float) -> float:
        """Return the position of `value` on the axis, in percent."""
        return round(100 * min(max((value - self.low) / (self.high - self.low or 1), 0), 1), 1)


def build_leaderboard_section(results: SweepResults) -> Section:
    rows = [(setting, build_row(results, setting)) for setting in results.ranked]
    return Section("leaderboard", "Leaderboard", {"rows": rows})


def build_verdict_section(results: SweepResults) -> Section:
    labels = [setting.label for setting in results.featured]
    pairs = list(combinations(labels, 2))
    if reference := results.reference:
        labels = [label for label in results.ranks if label != reference][:_MAX_REFERENCE_ROWS]
        pairs = [(label, reference) for label in labels]
    tables, wins = [], defaultdict(list)
    for dataset in results.datasets:
        comparisons = list(filter(None, (results.get_comparison(a, b, dataset.name) for a, b in pairs)))
        for comparison in comparisons:
            if comparison.verdict != "undecided":
                pair = comparison.a, comparison.b
                wins[pair if comparison.verdict == "a" else pair[::-1]].append(dataset.name)
        if not reference:
            comparisons = [
                pair.swap_settings() if pair.difference.value < 0 else pair for pair in comparisons
            ]
        intervals = (pair.difference for pair in comparisons if pair.is_testable and not pair.is_confounded)
        bounds = [0, *(bound for interval in intervals for bound in (interval.low, interval.high))]
        tables.append(_VerdictTable(dataset, comparisons, min(bounds), max(bounds)))
    decided_count = sum(comparison.verdict != "undecided" for comparison in results.comparisons)
    context = {"labels": labels, "wins": wins, "tables": tables, "decided_count": decided_count}
    return Section("verdicts", "Who beats whom", context)


def build_effect_section(results: SweepResults) -> Section | None:
    if not (effects := compute_effects(results)):
        return None
    plots = [
        charts.render_effect_chart(key_effects, results.datasets)
        for key, key_effects in effects.items()
        # The chart of scores already compares the models.
        if key != "model" and len({effect.condition for effect in key_effects}) <= MAX_SERIES
    ]
    return Section("effects", "What each key does", {"effects": effects}, plots)


def build_chart_section(results: SweepResults) -> Section | None:
    has_scores = any(math.isfinite(mean) for mean in results.means.values())
    score_chart = charts.render_score_chart(results) if has_scores else None
    plots = [score_chart, charts.render_time_chart(results), charts.render_loss_chart(results)]
    return Section("charts", "Charts", charts=list(filter(None, plots))) if any(plots) else None


def build_benchmark_section(results: SweepResults) -> Section:
    details = [
        {
            "dataset": dataset,
            "rows": [
                (setting, _average_scores(results, setting, dataset, np.arange(len(dataset.task))))
                for setting in results.ranked
            ],
            "categories": list(_list_categories(results, dataset)),
            "category_count": len(dataset.task.get_categories()),
        }
        for dataset in results.datasets
    ]
    return Section("benchmarks", "Benchmarks", {"details": details})


def _average_scores(
    results: SweepResults, setting: Setting, dataset: Dataset, items: Indices
) -> dict[str, float]:
    """Return the mean over seeds of each metric and control on `items`."""
    runs, names = results.get_results(setting, dataset), (*dataset.task.metrics, *dataset.task.controls)
    return {name: fmean(dataset.score(result, name, items) for result in runs) for name in names}


def _list_categories(results: SweepResults, dataset: Dataset) -> Iterator[dict[str, Any]]:
    for name, items in list(dataset.task.get_categories().items())[:_MAX_CATEGORIES]:
        cells = [
            (
                _average_scores(results, setting, dataset, items)[dataset.task.metrics[0]],
                fmean(np.mean(result.status[items] > 0) for result in results.get_results(setting, dataset)),
            )
            for setting in results.featured
        ]
        yield {"name": name, "item_count": len(items), "cells": cells}
