"""The section on tuning: the chosen values, the progress of the search, and the effect of each key."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, MaxNLocator, NullLocator

from gramsweep.errors import SettingsError
from gramsweep.evaluation import Dataset
from gramsweep.formatting import format_count, format_list
from gramsweep.report.methods import cite_reference
from gramsweep.report.plotting import add_legend, compute_legend_height, get_series_style, render_chart
from gramsweep.report.results import MAX_FEATURED
from gramsweep.report.section import Chart, Section
from gramsweep.report.trials import TRIAL_TABLE, SearchRecord, Trial, format_domain, format_tuned_value
from gramsweep.report.units import format_scaled, get_scale
from gramsweep.settings.tune import (
    Domain,
    Range,
    TuneSettings,
    convert_value,
    is_ordered,
    list_extreme_values,
)

# A value in this fraction of a range, at either end of its sampling scale, is at the edge.
EDGE_FRACTION = 0.1
_PART_COUNT = 3
_PLOT_HEIGHT = 1.9  # inches


@dataclass(frozen=True)
class Part:
    """The trials whose value of one key is a given choice, or lies in a given third of the range."""

    label: str
    trial_count: int
    best_score: float | None


def build_tuning_section(
    searches: Sequence[SearchRecord], objective: Sequence[Dataset], options: TuneSettings
) -> Section:
    is_points = all(get_scale(dataset.task) > 1 for dataset in objective)
    scale = 100 if is_points else 1
    scored = [search for search in searches if search.winner.final_score is not None]
    featured = scored
    if len(scored) > MAX_FEATURED:
        featured = sorted(scored, key=lambda search: -(search.winner.score or 0))[:MAX_FEATURED]
    keys = list(dict.fromkeys(key for search in searches for key in search.space))
    charts = [
        _render_key_chart(key, featured, scale)
        for key in keys
        if any(key in search.space for search in featured)
    ]
    context = {
        "searches": searches,
        "featured": featured,
        "keys": keys,
        "objective": objective,
        "budget": _describe_budget(options),
        "status_counts": Counter(trial.status for search in searches for trial in search.trials),
        "edges": {search.label: find_edges(search) for search in searches},
        "list_parts": list_parts,
        "format_domain": format_domain,
        "format_tuned_value": format_tuned_value,
        "format_validation_score": lambda score: format_scaled(
            float("nan") if score is None else scale * score, is_points
        ),
    }
    return Section(
        "tuning",
        "Tuning",
        context,
        [_render_budget_chart(featured, scale, by_tokens=bool(options.tokens)), *charts] if featured else [],
        _describe_method(searches, objective, options),
        [TRIAL_TABLE, *(search.config_path for search in searches[:MAX_FEATURED])],
    )


def find_edges(search: SearchRecord) -> dict[str, str]:
    """Return "lower" or "upper" for each key whose chosen value is at an edge that can be moved."""
    edges = {}
    for key, domain in search.space.items():
        if search.winner.final_score is None or not is_ordered(domain):
            continue
        value, bounds = search.winner.values[key], list_extreme_values(domain)
        if isinstance(domain, Range):
            fraction = domain.compute_fraction(value)
        else:
            fraction = 0 if value == bounds[0] else 1 if value == bounds[-1] else 0.5
        if fraction <= EDGE_FRACTION and _allows_value_beyond(key, bounds[0], -1):
            edges[key] = "lower"
        elif fraction >= 1 - EDGE_FRACTION and _allows_value_beyond(key, bounds[-1], 1):
            edges[key] = "upper"
    return edges


def _allows_value_beyond(key: str, bound: float, direction: int) -> bool:
    step = 1 if isinstance(bound, int) else 1e-9 * (abs(bound) or 1)
    try:
        convert_value(key, bound + direction * step)
    except SettingsError:
        return False
    return True


def list_parts(search: SearchRecord, key: str) -> list[Part]:
    domain = search.space[key]
    groups: dict[int, list[Trial]] = {}
    for trial in search.trials:
        value = trial.values[key]
        if isinstance(domain, Range):
            index = min(int(_PART_COUNT * domain.compute_fraction(value)), _PART_COUNT - 1)
        else:
            index = domain.index(value)
        groups.setdefault(index, []).append(trial)
    parts = []
    for _, trials in sorted(groups.items()):
        values = sorted({trial.values[key] for trial in trials})
        label = " to ".join(dict.fromkeys(map(format_tuned_value, (values[0], values[-1]))))
        scores = [trial.final_score for trial in trials if trial.final_score is not None]
        parts.append(Part(label, len(trials), max(scores, default=None)))
    return parts


def _describe_budget(options: TuneSettings) -> str:
    limits = [format_count(options.max_trial_count, "trial")] if options.trials or not options.tokens else []
    limits += [format_count(options.tokens, "training token")] if options.tokens else []
    return " and ".join(limits)


def _describe_method(
    searches: Sequence[SearchRecord], objective: Sequence[Dataset], options: TuneSettings
) -> str:
    domains = dict.fromkeys(
        f"{key} ({format_domain(domain)})" for search in searches for key, domain in search.space.items()
    )
    names = format_list([dataset.known.title if dataset.known else dataset.name for dataset in objective])
    has_pruned = any(trial.status == "pruned" for search in searches for trial in search.trials)
    sentences = [
        f"For each setting, we tuned {format_list(list(domains))} with "
        f"Optuna{cite_reference('Akiba et al. 2019')} and a budget of {_describe_budget(options)}.",
        "Trials that scored below the median of earlier trials were stopped early." * has_pruned,
        f"The objective was the mean score on validation items of {names}, which a hash selected.",
        "The best trial was retrained with new seeds, and all reported scores exclude the validation items.",
    ]
    return " ".join(filter(None, sentences))


def _render_budget_chart(searches: Sequence[SearchRecord], scale: int, *, by_tokens: bool) -> Chart:
    def draw_series(axes: Axes, search: SearchRecord, style: dict[str, Any]) -> None:
        budgets = list(accumulate(trial.tokens if by_tokens else 1 for trial in search.trials))
        points: list[tuple[int, float]] = []
        for budget, trial in zip(budgets, search.trials, strict=True):
            if trial.final_score is not None and (not points or scale * trial.final_score > points[-1][1]):
                points.append((budget, scale * trial.final_score))
        steps = zip(*points, (budgets[-1], points[-1][1]), strict=True)
        axes.plot(*steps, drawstyle="steps-post", markevery=list(range(len(points))), **style)

    def draw_chart(figure: Figure) -> None:
        axes = _create_axes(figure, searches, "Training tokens" if by_tokens else "Trials")
        for index, search in enumerate(searches):
            draw_series(axes, search, get_series_style(index))
        axes.set_ylabel("Best validation score")
        axes.set_xlim(left=0)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))

    return render_chart("tuning-budget", "Best score against budget", draw_chart, _compute_height(searches))


def _render_key_chart(key: str, searches: Sequence[SearchRecord], scale: int) -> Chart:
    draw_chart = partial(_draw_key_chart, key=key, searches=searches, scale=scale)
    return render_chart(f"tuning-key-{key}", f"Trials by {key}", draw_chart, _compute_height(searches))


def _draw_key_chart(figure: Figure, key: str, searches: Sequence[SearchRecord], scale: int) -> None:
    axes = _create_axes(figure, searches, key)
    axes.set_ylabel("Validation score")
    domains = [search.space[key] for search in searches if key in search.space]
    for index, search in enumerate(searches):
        if (domain := search.space.get(key)) is None:
            continue
        style: dict[str, Any] = get_series_style(index) | {"linestyle": "none", "markeredgewidth": 0.6}
        for status, fill_style in (("done", "full"), ("pruned", "none")):
            points = [
                (_get_position(domain, trial.values[key], index, len(searches)), scale * trial.score)
                for trial in search.trials
                if trial.status == status and trial.score is not None
            ]
            if points:
                axes.plot(*zip(*points, strict=True), fillstyle=fill_style, **style)
        # A diverged trial is marked on the horizontal axis.
        positions = [
            _get_position(domain, trial.values[key], index, len(searches))
            for trial in search.trials
            if trial.status == "diverged"
        ]
        if positions:
            style |= {"marker": "x", "clip_on": False, "transform": axes.get_xaxis_transform()}
            axes.plot(positions, [0] * len(positions), **style)
    _format_key_axis(axes, domains)


def _get_position(domain: Domain, value: Any, series_index: int, series_count: int) -> float:
    """Choices are evenly spaced, with the series side by side."""
    if isinstance(domain, Range):
        return float(value)
    return domain.index(value) + 0.4 * ((series_index + 0.5) / series_count - 0.5)


def _format_key_axis(axes: Axes, domains: Sequence[Domain]) -> None:
    ranges = [domain for domain in domains if isinstance(domain, Range)]
    if not isinstance(choices := domains[0], Range):
        axes.set_xticks(range(len(choices)), list(map(format_tuned_value, choices)))
        axes.set_xlim(-0.5, len(choices) - 0.5)
        return
    low, high = min(domain.low for domain in ranges), max(domain.high for domain in ranges)
    if any(domain.log for domain in ranges):
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low <= 100 else (1,)))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        margin = (high / low) ** 0.04
        axes.set_xlim(low / margin, high * margin)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=ranges[0].is_integer))
        axes.set_xlim(low - 0.04 * (high - low), high + 0.04 * (high - low))


def _create_axes(figure: Figure, searches: Sequence[SearchRecord], label: str) -> Axes:
    axes = figure.add_subplot(xlabel=label)
    axes.grid(axis="y")
    handles = [Line2D([], [], linestyle="none", **get_series_style(index)) for index in range(len(searches))]
    add_legend(figure, handles, [search.label for search in searches])
    return axes


def _compute_height(searches: Sequence[SearchRecord]) -> float:
    return _PLOT_HEIGHT + compute_legend_height([search.label for search in searches])
