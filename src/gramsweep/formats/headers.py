"""The lines that precede the vectors in a text table: titles, column names, and `word_count dims`."""

import re
from collections import Counter

from gramsweep.formats.text_table import TextTable, count_numbers, count_trailing_numbers
from gramsweep.io.tables import WHITESPACE

_SHAPE = re.compile(r'\s*"?(\d{1,30})"?[\s,;|]+"?(\d{1,30})"?[\s,;|"]*', re.A)
_KEY_NAME = re.compile(r"(?i:(^|[^a-z])(id|word|token|term|key|name|item|node)s?)$|[a-z]I[dD]$")


def parse_shape(line: str) -> tuple[int, int] | None:
    """Return the two numbers of a line `word_count dims`, or None for any other line."""
    match = _SHAPE.fullmatch(line)
    return (int(match[1]), int(match[2])) if match else None


def is_key_name(name: str) -> bool:
    """Return True for a column name such as `word`, `node_id` or `itemId`."""
    return _KEY_NAME.search(name) is not None


def count_columns(table: TextTable, rows: list[list[str]]) -> int:
    """Return the number of columns that most of the sample `rows` have."""
    dims = _find_mode([count for count in map(count_trailing_numbers, rows) if count])
    if table.delimiter == WHITESPACE and dims and any(len(row) == dims + 1 for row in rows):
        return dims + 1  # Longer rows have a word that contains spaces.
    return _find_mode(list(map(len, rows)))


def count_header_lines(table: TextTable) -> int:
    """Return how many lines at the start of `table.head` are titles, comments or column names."""
    rows = [line.fields for line in table.head]
    dims = _find_mode([count for count in map(count_trailing_numbers, rows) if count])
    for index, row in enumerate(rows):
        follows_header = index and len(rows[index - 1]) == len(row)
        if (
            not follows_header
            and index + 1 < len(rows)
            and _is_numbered_header(row, rows[index + 1], table.delimiter)
        ):
            return index + 1
        is_mostly_numeric = len(row) > 1 and 2 * count_numbers(row) >= len(row)
        if is_mostly_numeric or count_trailing_numbers(row) >= dims > 0:
            return index
    return len(rows)


def _is_numbered_header(row: list[str], next_row: list[str], delimiter: str) -> bool:
    """Return True if `row` names its columns 0, 1, 2, as pandas does, and is not a vector of these values."""
    last_number = int(row[-1]) if re.fullmatch("[0-9]{1,5}", row[-1]) else -1
    for first_number in (0, 1):
        names = [str(number) for number in range(first_number, last_number + 1)]
        if len(names) > 1 and row[-len(names) :] == names:
            labels = row[: -len(names)]
            precedes_reals = not all(map(str.isdigit, next_row[-len(names) :]))
            if delimiter != WHITESPACE and any(not label or is_key_name(label) for label in labels):
                return precedes_reals or first_number == 0
            min_length = 8 if first_number or (delimiter == WHITESPACE and labels) else 3 if labels else 2
            return len(names) >= min_length and precedes_reals
    return False


def _find_mode(counts: list[int]) -> int:
    frequencies = Counter(counts)
    return max(frequencies, key=lambda count: (frequencies[count], count), default=0)
