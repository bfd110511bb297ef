"""The cells of the leaderboard, and its Markdown form."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from gramsweep.evaluation import Dataset
from gramsweep.report.results import LOW_COVERAGE, SweepResults
from gramsweep.report.runs import Setting
from gramsweep.report.units import MISSING, format_percent, format_score

LEGEND = (
    "Points (score x 100), half the 95% interval, and the fraction of items covered. "
    "Mean: of score x coverage over the benchmarks. Bold: beats another setting and is beaten by none."
)


@dataclass(frozen=True)
class Cell:
    """A setting's result on one benchmark. All but `value` is formatted for display."""

    value: float
    score: str
    half_width: str  # empty if there is no score
    coverage: str
    subword_coverage: str  # the part of `coverage` that needs subwords; empty if none does
    has_low_coverage: bool
    status: Literal["win", "lead", ""]


def build_row(results: SweepResults, setting: Setting) -> list[Cell]:
    return [_build_cell(results, setting, dataset) for dataset in results.datasets]


def _build_cell(results: SweepResults, setting: Setting, dataset: Dataset) -> Cell:
    score, outcome = results.scores[setting.label][dataset.name], results.outcomes[dataset.name]
    counts = results.get_coverage(setting, dataset)
    total = max(counts["total"], 1)
    half_width = max(score.high - score.value, score.value - score.low)
    return Cell(
        score.value,
        format_score(score.value, dataset.task),
        format_score(half_width, dataset.task) if math.isfinite(half_width) else "",
        format_percent(counts["covered"] / total),
        format_percent(counts["built"] / total) if counts["built"] else "",
        counts["covered"] < LOW_COVERAGE * total,
        "win" if setting.label == outcome.winner else "lead" if setting.label in outcome.leaders else "",
    )


def format_markdown(results: SweepResults) -> str:
    from tabulate import tabulate

    def escape_text(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))

    def format_cell(cell: Cell) -> str:
        score = "none" if cell.score == MISSING else f"**{cell.score}**" if cell.status else cell.score
        half_width = f" ± {cell.half_width}" if cell.half_width else ""
        return f"{score}{half_width} ({escape_text(cell.coverage)})"

    header = ["Setting", "Seeds", "Mean", *(escape_text(dataset.name) for dataset in results.datasets)]
    rows = [
        [escape_text(setting.label), len(setting.finished_runs), results.format_mean(setting.label)]
        + [format_cell(cell) for cell in build_row(results, setting)]
        for setting in results.ranked
    ]
    alignments = ["left", *["right"] * (len(header) - 1)] if rows else None
    return f"{tabulate(rows, header, 'pipe', disable_numparse=True, colalign=alignments)}\n\n{LEGEND}\n"
