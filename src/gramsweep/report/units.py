"""The units in which scores are displayed."""

import math

from gramsweep.evaluation.task import Task

MISSING = "–"


def get_scale(task: Task) -> int:
    """Return 100 for a bounded score, which is displayed in points, and 1 for a score on its own scale."""
    return 100 if math.isfinite(task.highest_score - task.lowest_score) else 1


def format_score(score: float, task: Task, sign: str = "") -> str:
    return format_scaled(score * get_scale(task), get_scale(task) == 100, sign)


def format_scaled(value: float, is_points: bool, sign: str = "") -> str:
    return f"{value:{sign}z{'.1f' if is_points else '.4g'}}" if math.isfinite(value) else MISSING


def format_percent(fraction: float) -> str:
    """Format `fraction` so that only 0 gives 0% and only 1 gives 100%."""
    if math.isnan(fraction):
        return MISSING
    return "<1%" if 0 < fraction < 0.005 else f"{fraction if fraction == 1 else min(fraction, 0.99):.0%}"


def format_duration(seconds: float) -> str:
    for unit, unit_seconds in (("h", 3600), ("min", 60)):
        if seconds >= 2 * unit_seconds:
            return f"{seconds / unit_seconds:.1f} {unit}"
    return f"{seconds:.3g} s"
