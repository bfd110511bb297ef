"""Separates the title, header, comments and data rows of a word list, whose header is optional."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, islice

from gramsweep.corpus.lines import iterate_numbered_lines
from gramsweep.errors import InputError
from gramsweep.evaluation.readers.documents import Document
from gramsweep.io.tables import (
    CSV_DELIMITERS,
    WHITESPACE,
    Row,
    detect_delimiter,
    get_column_index,
    match_columns,
    normalise_name,
    parse_number,
    split_line,
)

_DELIMITERS = (*CSV_DELIMITERS, WHITESPACE, ":")
_SAMPLE_LINE_COUNT = 200
_MAX_TITLE_LINES = 10
_COMMENT = re.compile(r"\s*#+ ")
_WORD_COLUMN_NAME = re.compile(r"(word|wort|term|item|token|w)([1-4]|[a-d])")
# In a header delimited by white space, these spaces are inside a name: `Word 1`, `Human (mean)`.
_SPACE_IN_NAME = re.compile(r"^#+ |(?<=word) (?=\d\b)| (?=\()", re.IGNORECASE)

log = logging.getLogger(__name__)

type ItemPredicate = Callable[[list[str]], bool]


@dataclass(frozen=True)
class Table:
    location: str
    delimiter: str
    names: list[str]  # aligned with the fields of `rows`; empty without a header
    skipped_rows: list[Row]  # above the first item, and not identified as a header or comment
    rows: list[Row]

    @cached_property
    def width(self) -> int:
        return _get_modal_width(self.rows)

    @cached_property
    def has_index_column(self) -> bool:
        """Whether the first column numbers the rows: it is unnamed, or counts up from 0 or 1."""
        rows = dropwhile(lambda row: len(row.fields) == 1, reversed(self.rows))  # Trailing rows may be empty.
        first_fields = [row.fields[0] for row in rows][::-1]
        return self.names[:1] == [""] or (self.width > 3 and _is_counter(first_fields))

    @cached_property
    def number_shares(self) -> dict[int, float]:
        """For each column that most rows fill, except an index column, the share of numbers in it."""
        shares = {}
        for column in range(self.has_index_column, max((len(row.fields) for row in self.rows), default=0)):
            fields = [field for row in self.rows if (field := get_field(row, column))]
            if 2 * len(fields) > len(self.rows):
                shares[column] = sum(parse_number(field) is not None for field in fields) / len(fields)
        return shares

    def find_column(self, *names: str) -> int | None:
        return next((column for name in names for column in match_columns(self.names, name)), None)

    def find_word_column(self, position: int) -> int | None:
        """Return the only column with a name such as `Word 1` or `w_a`, for `position` 0."""
        matches = [_WORD_COLUMN_NAME.fullmatch(normalise_name(name)) for name in self.names]
        suffixes = ("1234"[position], "abcd"[position])
        columns = [column for column, match in enumerate(matches) if match and match[2] in suffixes]
        return columns[0] if len(columns) == 1 else None

    def resolve_column(self, setting: str, value: str) -> int:
        """Return the index of the column that `value` selects, by name or else by position from 1."""
        if value.isdecimal() and int(value) > 0 and not match_columns(self.names, value):
            return int(value) - 1
        return get_column_index(self.names, setting, value, self.location)

    def describe_column(self, column: int) -> str:
        name = self.names[column] if column < len(self.names) else ""
        return f"column {column + 1}" + (f" ({name:.60})" if name else "")

    def create_row_error(self, row: Row, message: str) -> InputError:
        return InputError(
            f"{self.location}, line {row.line_number}: {message}; the row was parsed as {row.fields!r:.200}"
        )

    def create_layout_error(self, problem: str, hint: str) -> InputError:
        header = f"the header was parsed as {self.names!r:.300} and " if self.names else ""
        fields = self.rows[0].fields if self.rows else []
        return InputError(
            f"{self.location}: {problem}; {header}the first row was parsed as {fields!r:.300}. {hint}"
        )

    def report_skipped_rows(self) -> None:
        for row in self.skipped_rows:
            if any(field.startswith('"') for field in row.fields):
                raise self.create_row_error(row, "a quoted field does not end on its line")
            log.info("%s, line %d: skipped as a title or header", self.location, row.line_number)


def get_field(row: Row, column: int) -> str:
    return row.fields[column] if column < len(row.fields) else ""


def read_table(document: Document, is_item: ItemPredicate, requested_columns: Sequence[str] = ()) -> Table:
    """Read `document`. A row that has the names among `requested_columns` is the header."""
    numbered_lines = iterate_numbered_lines([document.text], document.location)
    lines = {line_number: line for line_number, line in numbered_lines if line.strip()}
    sample = list(islice((line for line in lines.values() if not _COMMENT.match(line)), _SAMPLE_LINE_COUNT))
    delimiter = detect_delimiter(sample, is_item, _DELIMITERS)
    rows = [Row(number, fields) for number, line in lines.items() if (fields := split_line(line, delimiter))]
    sample_width = _get_modal_width(rows[:_SAMPLE_LINE_COUNT])

    def is_data(row: Row) -> bool:
        # `#` and `#nlp` are words if their row has the form of an item, but `# ` always starts a comment.
        line = lines[row.line_number]
        if not line.lstrip().startswith("#"):
            return True
        has_item_form = is_item(row.fields) or (
            delimiter != WHITESPACE and len(row.fields) == sample_width > 4
        )
        return has_item_form and not _COMMENT.match(line)

    def parse_names(row: Row) -> list[str]:
        line = lines[row.line_number]
        return split_line(_SPACE_IN_NAME.sub("", line), delimiter) if delimiter == WHITESPACE else row.fields

    data_rows = list(filter(is_data, rows))
    top_data_rows = data_rows[: _MAX_TITLE_LINES + 1]
    top_rows = [row for row in rows if not data_rows or row.line_number <= top_data_rows[-1].line_number]
    items = [row for row in top_data_rows if is_item(row.fields)] or top_data_rows
    requested_names = [name for name in requested_columns if not name.isdecimal()]
    header = next((row for row in top_rows if _has_known_names(parse_names(row), requested_names)), None)
    if header is None and items and _is_item_like_header(items[0], data_rows, delimiter):
        header = items[0]

    if header is None:
        start = items[0].line_number if items else 0
        skipped_rows = [row for row in top_data_rows if row.line_number < start]
        header = next((row for row in reversed(top_rows) if row.line_number < start and row.fields[1:]), None)
    else:
        start, skipped_rows = header.line_number + 1, []
    body = [row for row in data_rows if row.line_number >= start]
    names = _align_names(parse_names(header), body, delimiter) if header else []
    table = Table(document.location, delimiter, names, skipped_rows, body)
    for row in rows:
        if (
            row.line_number >= start
            and row.fields[0] == "#"
            and not is_data(row)
            and _has_types_of(row, body)
        ):
            raise table.create_row_error(
                row, 'either a comment or an item; write the word as "#", or delete the line'
            )
    return table


def _has_known_names(names: list[str], requested_names: list[str]) -> bool:
    if requested_names and all(match_columns(names, name) for name in requested_names):
        return len(names) > 1
    is_rated_pair = len(names) == 3 and parse_number(names[2]) is not None
    return {"word1", "word2"} <= set(map(normalise_name, names)) and not is_rated_pair


def _is_item_like_header(row: Row, data_rows: list[Row], delimiter: str) -> bool:
    """Return True if `row` has the form of an item, but has numbers or letters as names, or no index."""
    rows_below = [other for other in data_rows if other.line_number > row.line_number]
    if not rows_below:
        return False
    numbers = [field for field in row.fields if parse_number(field) is not None]
    if not numbers and _has_unnamed_index(row.fields, rows_below):
        return True
    if len(numbers) > 1 and _is_counter(numbers) and row.fields[-len(numbers) :] == numbers:
        return _get_types(row) != _get_types(rows_below[0]) and len(row.fields) == len(rows_below[0].fields)
    names = {
        name
        for name in row.fields
        if re.fullmatch(rf"[a-c]|first|second|third|{_WORD_COLUMN_NAME.pattern}", normalise_name(name))
    }
    return (
        delimiter != WHITESPACE
        and len(names) > 2
        and all(names.isdisjoint(other.fields) for other in rows_below)
    )


def _has_unnamed_index(names: list[str], rows: list[Row]) -> bool:
    """R's write.table writes a first column of unique row numbers, and no name for it."""
    first_fields = {row.fields[0] for row in rows}
    has_index = len(first_fields) == len(rows) and all(map(str.isdecimal, first_fields))
    return has_index and len(names) == _get_modal_width(rows) - 1 and names[0] != ""


def _align_names(names: list[str], rows: list[Row], delimiter: str) -> list[str]:
    if _has_unnamed_index(names, rows):
        return ["", *names]
    # Without quotes, the position of a name that follows a name with a space is unknown.
    return [] if delimiter == WHITESPACE and rows and len(names) != _get_modal_width(rows) else names


def _get_modal_width(rows: list[Row]) -> int:
    counts = Counter(len(row.fields) for row in rows if len(row.fields) > 1)
    return max(counts, key=lambda width: (counts[width], -width), default=0)


def _get_types(row: Row) -> list[bool]:
    return [parse_number(field) is not None for field in row.fields]


def _has_types_of(row: Row, rows: list[Row]) -> bool:
    """Return True if `row` has numbers, in the same columns as the first of `rows`."""
    return bool(rows) and any(_get_types(row)) and _get_types(row) == _get_types(rows[0])


def _is_counter(fields: list[str]) -> bool:
    return any(all(field == str(index) for index, field in enumerate(fields, start)) for start in (0, 1))
