"""The summary of a report, for a terminal."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Column, Table
from rich.text import Text

from gramsweep.formatting import format_count

SUMMARY_FILE = "summary.json"
_MAX_ROWS = 10
_COLUMN_GAP = 2


@dataclass(frozen=True)
class TextTable:
    """A table whose cells are never parsed as markup or truncated.

    Columns that do not fit the console continue in another table, which repeats the first column.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        widths = [max(map(cell_len, column)) for column in zip(self.columns, *self.rows, strict=True)]
        label_width = min(widths[0], options.max_width // 2)
        groups, used_width = [[0]], label_width
        for index, width in enumerate(widths[1:], 1):
            if used_width + _COLUMN_GAP + width > options.max_width and len(groups[-1]) > 1:
                groups.append([0])
                used_width = label_width
            groups[-1].append(index)
            used_width += _COLUMN_GAP + width
        for group in groups:
            columns = (
                Column(Text(self.columns[index]), justify="right" if index else "left", overflow="fold")
                for index in group
            )
            table = Table(*columns, box=None, pad_edge=False)
            for row in self.rows:
                table.add_row(*(Text(row[index]) for index in group))
            yield table


def print_summary(directory: Path, console: Console) -> None:
    """Print the main finding, the leaderboard and the paths of the report in `directory`."""
    summary = json.loads((directory / SUMMARY_FILE).read_text(encoding="utf-8"))
    console.print(Text(summary["headline"], "bold"), end="\n\n", soft_wrap=True)
    if rows := summary["rows"]:
        console.print(TextTable(summary["columns"], rows[:_MAX_ROWS]))
        if len(rows) > _MAX_ROWS:
            console.print(Text(f"and {format_count(len(rows) - _MAX_ROWS, 'more setting')}"))
        console.print(Text(summary["legend"], "dim"), end="\n\n", soft_wrap=True)
    console.print(Text(f"Report: {directory / 'report.html'}"), soft_wrap=True)
    if summary["best_model"]:
        console.print(Text(f"Best model: {summary['best_model']}"), soft_wrap=True)
