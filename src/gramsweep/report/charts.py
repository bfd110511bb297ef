"""The charts of scores, effects, training time and loss."""

import math
import re
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from gramsweep.evaluation import Dataset
from gramsweep.formatting import format_count
from gramsweep.report.effects import Change, Effect
from gramsweep.report.plotting import (
    add_legend,
    compute_legend_height,
    get_series_style,
    render_chart,
    shorten_text,
)
from gramsweep.report.results import SweepResults
from gramsweep.report.runs import Setting
from gramsweep.report.section import Chart
from gramsweep.report.units import get_scale

_MAX_LOSS_POINTS = 200
_MAX_TICKS = 6
_OTHER_COLOUR = "#c3c9d2"
_PLOT_HEIGHT = 2.1  # inches, without the legend

Points = Sequence[tuple[float, float]]


def render_score_chart(results: SweepResults) -> Chart:
    """Plot the featured settings' scores with their intervals. Scores in points share one axis."""
    labels = [setting.label for setting in results.featured]
    in_points = [dataset for dataset in results.datasets if get_scale(dataset.task) == 100]
    panels = [in_points] * bool(in_points) + [
        [dataset] for dataset in results.datasets if dataset not in in_points
    ]

    def draw_scores(figure: Figure) -> None:
        grid = figure.subplots(len(panels), squeeze=False, height_ratios=list(map(len, panels)))
        for axes, datasets in zip(grid.flat, panels, strict=True):
            scale, positions = get_scale(datasets[0].task), np.arange(len(datasets))
            for index, label in enumerate(labels):
                scores = [results.scores[label][dataset.name] for dataset in datasets]
                values, lows, highs = (
                    scale * np.array([(score.value, score.low, score.high) for score in scores]).T
                )
                offsets = positions + 0.8 * ((index + 0.5) / len(labels) - 0.5)
                series_style = get_series_style(index)
                axes.hlines(offsets, lows, highs, series_style["color"], linewidth=0.8)
                axes.plot(values, offsets, linestyle="", markersize=3.4, **series_style)
            for position in positions[1:]:
                axes.axhline(position - 0.5, color=_OTHER_COLOUR, linewidth=0.4)
            axes.set_yticks(positions, [shorten_text(dataset.name, 18) for dataset in datasets])
            axes.set(ylim=(len(datasets) - 0.5, -0.5), xlabel="score (points)" if scale == 100 else "score")
            axes.tick_params(axis="y", length=0)
            axes.grid(axis="x")
        add_legend(figure, _create_handles(len(labels)), labels)

    height = (
        len(results.datasets) * (0.1 + 0.055 * len(labels))
        + 0.5 * len(panels)
        + compute_legend_height(labels)
    )
    return render_chart("scores", "Scores with 95% intervals", draw_scores, height)


def _create_handles(count: int) -> list[Line2D]:
    return [Line2D([], [], linestyle="", **get_series_style(index)) for index in range(count)]


def render_effect_chart(effects: Sequence[Effect], datasets: Sequence[Dataset]) -> Chart:
    """Plot the effects of one key: a panel per benchmark, and a series per model or other condition."""
    key, start = effects[0].key, effects[0].start
    conditions = list(dict.fromkeys(effect.condition for effect in effects))
    values = [start, *dict.fromkeys(effect.end for effect in effects)]
    is_numeric = all(re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", value) for value in values)
    if is_numeric:
        values.sort(key=float)
    column_count = min(len(datasets), 3 if sum(len(value) + 2 for value in values) <= 10 else 2)
    row_count = math.ceil(len(datasets) / column_count)
    tick_step = math.ceil(len(values) / _MAX_TICKS)
    tick_labels = [shorten_text(value, 14) for value in values[::tick_step]]
    is_rotated = sum(len(label) + 1 for label in tick_labels) > 40 / column_count

    def draw_effects(figure: Figure) -> None:
        for panel, dataset in enumerate(datasets):
            axes = figure.add_subplot(row_count, column_count, panel + 1)
            axes.axhline(0, color="#5c6675", linewidth=0.6)
            for index, condition in enumerate(conditions):
                offset = 0.3 * ((index + 0.5) / len(conditions) - 0.5)
                changes = {
                    effect.end: effect.changes[panel] for effect in effects if effect.condition == condition
                }
                positions = np.array([values.index(value) for value in changes]) + offset
                origin = values.index(start) if is_numeric or len(values) == 2 else None
                _draw_changes(axes, positions, list(changes.values()), get_scale(dataset.task), origin, index)
            axes.set_title(shorten_text(dataset.name, 42 // column_count), pad=3)
            has_labels = panel + column_count >= len(datasets)
            axes.set_xticks(range(0, len(values), tick_step), tick_labels if has_labels else [])
            if is_rotated:
                axes.tick_params(axis="x", labelrotation=40, labelrotation_mode="xtick")
            axes.set(xlim=(-0.3, len(values) - 0.7), xlabel=key if has_labels else "")
            axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            axes.tick_params(length=2, pad=1.5, labelsize=7)
        figure.supylabel(shorten_text(f"change from {key}={start}", 8 + 17 * row_count), size=7.5)
        if any(conditions):
            add_legend(figure, _create_handles(len(conditions)), conditions)

    height = 0.45 + 0.35 * is_rotated + 1.05 * row_count + any(conditions) * compute_legend_height(conditions)
    return render_chart(f"effect-{re.sub(r'\W', '_', key)}", f"Effect of {key}", draw_effects, height)


def _draw_changes(
    axes: Axes,
    positions: NDArray[np.float64],
    changes: list[Change],
    scale: int,
    origin: int | None,
    index: int,
) -> None:
    """Draw one series, connected through zero at `origin`. A filled marker has only verdicts of one sign."""
    series_style = get_series_style(index)
    intervals = [
        (change.difference.value, change.difference.low, change.difference.high) for change in changes
    ]
    values, lows, highs = scale * np.array(intervals).T
    if origin is not None:
        line = sorted([(origin, 0), *zip(positions, values, strict=True)])
        axes.plot(*zip(*line, strict=True), color=series_style["color"], linewidth=0.8)
    axes.vlines(positions, lows, highs, series_style["color"], linewidth=0.6)
    is_real = np.array(
        [0 < change.compared_count in (change.better_count, change.worse_count) for change in changes]
    )
    for mask, fill in ((is_real, series_style["color"]), (~is_real, "white")):
        if mask.any():
            axes.plot(positions[mask], values[mask], linestyle="", markerfacecolor=fill, **series_style)


def render_time_chart(results: SweepResults) -> Chart | None:
    series = {
        setting.label: [(setting.mean_seconds, results.means[setting.label])]
        for setting in results.ranked
        if setting.mean_seconds is not None and math.isfinite(results.means[setting.label])
    }
    return _render_series(
        results,
        series,
        "time",
        "Quality against training time",
        "seconds per run",
        "mean of score × coverage",
    )


def render_loss_chart(results: SweepResults) -> Chart | None:
    series = {setting.label: points for setting in results.ranked if (points := _average_losses(setting))}
    return _render_series(results, series, "loss", "Loss per epoch", "epoch", "mean loss")


def _average_losses(setting: Setting) -> Points:
    # With early stopping, the histories of the seeds differ in length.
    epochs = zip(*(run.history for run in setting.finished_runs), strict=False)
    losses = {records[0]["epoch"]: [record["loss"] for record in records] for records in epochs}
    points = [(epoch, fmean(values)) for epoch, values in losses.items() if None not in values]
    return points[:: len(points) // _MAX_LOSS_POINTS + 1]


def _render_series(
    results: SweepResults, series: Mapping[str, Points], name: str, title: str, x_label: str, y_label: str
) -> Chart | None:
    """Plot a line per setting: the featured ones in their colours, and the others in grey."""
    if not series:
        return None
    labels = [setting.label for setting in results.featured if setting.label in series]
    others = [points for label, points in series.items() if label not in labels]
    legend_labels = labels + [format_count(len(others), "other setting")] * bool(others)

    def draw_series(figure: Figure) -> None:
        axes, handles = figure.add_subplot(xlabel=x_label, ylabel=y_label), []
        for label in labels:
            x, y = zip(*series[label], strict=True)
            # Hollow markers stay visible where they overlap.
            style = get_series_style(results.ranks[label] - 1)
            handles += axes.plot(x, y, markevery=len(x) // 8 + 1, fillstyle="none", markersize=5, **style)
        if others:
            separated = [point for points in others for point in (*points, (math.nan, math.nan))]
            x, y = zip(*separated, strict=True)
            handles += axes.plot(x, y, ".-", color=_OTHER_COLOUR, markersize=3, linewidth=0.5, zorder=1)
        if x_label == "epoch":
            axes.xaxis.set_major_locator(MaxNLocator(_MAX_TICKS, integer=True, min_n_ticks=1))
        else:
            axes.set_xlim(0, 1.08 * max(x for points in series.values() for x, _ in points) or 1)
        axes.grid()
        add_legend(figure, handles, legend_labels)

    return render_chart(name, title, draw_series, _PLOT_HEIGHT + compute_legend_height(legend_labels))
