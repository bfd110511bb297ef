"""The leaderboard in LaTeX, split into tables that fit the text block of an A4 article."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gramsweep.formatting import format_count
from gramsweep.report.leaderboard import LEGEND, Cell, build_row
from gramsweep.report.results import SweepResults

# In points. An A4 article is 345 wide at a font size of 10 and 360 at 11, where all widths grow by 9%.
_TEXT_WIDTH = 328
_COLUMN_GAP = 5
_MAX_LABEL_WIDTH, _MAX_HEADING_WIDTH = 90, 60
_MAX_LINES = 50  # per table; a page holds about 58
# Upper bounds for the width of a character of Computer Modern in \footnotesize.
_CHARACTER_WIDTHS = {"ijlt.,:;'!()[] f": 3.4, "mwMW%@&": 8.8, "+-=<>#ABCDEFGHKLNOPQRTUVXYZ": 6.8}
_DEFAULT_CHARACTER_WIDTH = 4.75

_ESCAPES = str.maketrans(
    {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "–": "--", "“": "``", "”": "''", "’": "'"}
    | {"ρ": r"$\rho$", "×": r"$\times$", "−": "$-$"}
    | {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
)


@dataclass(frozen=True)
class _Column:
    specification: str
    width: float
    heading: str
    cells: list[str]
    intervals: Sequence[str] = ()  # to print below the cells
    coverages: Sequence[str] = ()


def escape_latex(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f]+", " ", text).translate(_ESCAPES)


def format_latex(results: SweepResults) -> str:
    labels = [setting.label for setting in results.ranked]
    rows = [build_row(results, setting) for setting in results.ranked]
    seed_counts = [str(len(setting.finished_runs)) for setting in results.ranked]
    summary_columns = [
        _Column("r", max(map(_estimate_width, [heading, *cells])), heading, list(map(_format_number, cells)))
        for heading, cells in (("Seeds", seed_counts), ("Mean", list(map(results.format_mean, labels))))
    ]

    label_column = _build_label_column(labels)
    if len(set(seed_counts)) == 1 and label_column.width >= _estimate_width("Setting (10 seeds)"):
        label_column = replace(label_column, heading=f"Setting ({format_count(int(seed_counts[0]), 'seed')})")
        del summary_columns[0]

    def build_groups(is_stacked: bool) -> list[list[_Column]]:
        score_columns = [
            _build_score_column(dataset.name, [row[index] for row in rows], is_stacked)
            for index, dataset in enumerate(results.datasets)
        ]
        return list(_split_columns(label_column, summary_columns + score_columns))

    # A label may wrap, and the interval and the coverage may each take a small line.
    lines_per_row = 2.5 + int(1.3 * max(map(_estimate_width, labels), default=0) / _MAX_LABEL_WIDTH)
    row_count = max(int(_MAX_LINES / lines_per_row), 1)
    tables = [
        _format_tabular(columns, range(start, min(start + row_count, len(labels))))
        for columns in min(build_groups(is_stacked=False), build_groups(is_stacked=True), key=len)
        for start in range(0, max(len(labels), 1), row_count)
    ]
    return (
        f"% Needs \\usepackage{{booktabs}}. {LEGEND}\n"
        f"\\begingroup\\footnotesize\\setlength{{\\tabcolsep}}{{{_COLUMN_GAP / 2}pt}}\n"
        + "\\par\\medskip\n".join(tables)
        + "\\endgroup\n"
    )


def _format_number(text: str) -> str:
    return escape_latex(text.replace("-", "−"))


def _estimate_width(text: str) -> float:
    widths = {character: width for group, width in _CHARACTER_WIDTHS.items() for character in group}
    widths |= dict.fromkeys("0123456789acegosrz", 4.3)
    return sum(widths.get(character, _DEFAULT_CHARACTER_WIDTH) for character in text)


def _format_paragraph(text: str, width: float) -> str:
    """Escape `text`, and allow a line break anywhere in a word that is wider than `width`."""
    words = (
        r"\allowbreak{}".join(map(escape_latex, word))
        if _estimate_width(word) > width
        else escape_latex(word)
        for word in text.split()
    )
    return " ".join(words)


def _format_width(points: float) -> str:
    """Return a length that scales with the font: an em of \\footnotesize is 8.5 points in a 10 pt article."""
    return f"{points / 8.5:.1f}em"


def _build_label_column(labels: list[str]) -> _Column:
    width = max(map(_estimate_width, ["Coverage", *labels]))
    if width <= _MAX_LABEL_WIDTH:
        return _Column("l", width, "Setting", list(map(escape_latex, labels)))
    cells = [rf"\raggedright {_format_paragraph(label, _MAX_LABEL_WIDTH)}" for label in labels]
    return _Column(f"p{{{_format_width(_MAX_LABEL_WIDTH)}}}", _MAX_LABEL_WIDTH, "Setting", cells)


def _build_score_column(name: str, cells: list[Cell], is_stacked: bool) -> _Column:
    """With `is_stacked`, each interval is below its score, which makes the column narrower."""
    heading, width = escape_latex(name), _estimate_width(name)
    if width > _MAX_HEADING_WIDTH:
        width, paragraph = _MAX_HEADING_WIDTH, _format_paragraph(name, _MAX_HEADING_WIDTH)
        heading = rf"\parbox[b]{{{_format_width(width)}}}{{\raggedleft {paragraph}}}"
    scores, intervals = [], []
    for cell in cells:
        score = rf"\textbf{{{_format_number(cell.score)}}}" if cell.status else _format_number(cell.score)
        interval = cell.half_width and rf"$\pm${cell.half_width}"
        scores.append(score if is_stacked or not interval else rf"{score}{{\tiny{interval}}}")
        intervals.append(interval if is_stacked else "")
        score_width = _estimate_width(cell.score) * (1.15 if cell.status else 1)
        interval_width = 0.8 * _estimate_width(f"+{cell.half_width}")
        width = max(width, *([score_width, interval_width] if is_stacked else [score_width + interval_width]))
    coverages = [escape_latex(cell.coverage) for cell in cells]
    return _Column("r", max(width, _estimate_width("100%")), heading, scores, intervals, coverages)


def _split_columns(labels: _Column, columns: Sequence[_Column]) -> Iterator[list[_Column]]:
    """Split `columns` evenly into the minimum number of groups that, after `labels`, fit `_TEXT_WIDTH`."""
    for count in range(1, len(columns) + 1):
        size = -(-len(columns) // count)
        groups = [columns[start : start + size] for start in range(0, len(columns), size)]
        widths = [labels.width + sum(column.width + _COLUMN_GAP for column in group) for group in groups]
        if max(widths) <= _TEXT_WIDTH or size == 1:
            yield from ([labels, *group] for group in groups)
            return


def _format_tabular(columns: list[_Column], row_indices: range) -> str:
    def format_row(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    def get_notes(column_notes: Iterable[Sequence[str]], index: int) -> tuple[str, ...]:
        return tuple(notes[index] if notes else "" for notes in column_notes)

    coverages = [get_notes((column.coverages for column in columns), index) for index in row_indices]
    is_shared = len(set(coverages)) == 1
    body = []
    for index, coverage in zip(row_indices, coverages, strict=True):
        body.append(format_row([column.cells[index] for column in columns]))
        intervals = get_notes((column.intervals for column in columns), index)
        for notes in filter(any, [intervals] if is_shared else [intervals, coverage]):
            body[-1] += "[-0.8ex]"
            body.append(format_row([text and rf"{{\tiny {text}}}" for text in notes]))
    if is_shared and any(coverages[0]):
        body += [r"\midrule", format_row(["Coverage", *coverages[0][1:]])]
    return "\n".join(
        [
            rf"\noindent\begin{{tabular}}{{@{{}}{''.join(column.specification for column in columns)}@{{}}}}",
            r"\toprule",
            format_row([column.heading for column in columns]),
            r"\midrule",
            *body,
            r"\bottomrule",
            "\\end{tabular}%\n",
        ]
    )
