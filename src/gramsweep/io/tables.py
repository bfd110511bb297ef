"""Delimited text tables: delimiter detection, headers and rows, on the `csv` module."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple

from gramsweep.errors import InputError

WHITESPACE = " "  # As a delimiter, it matches any run of white space.
CSV_DELIMITERS = ("\t", ";", ",", "|")
MAX_HEADER_LINE = 1000
MAX_FIELD_CHARACTERS = 100_000_000
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?", re.ASCII)


class Row(NamedTuple):
    line_number: int  # of the row's first line, from 1
    fields: list[str]


@dataclass(frozen=True)
class Header:
    delimiter: str
    line_number: int  # from 1, so also the number of lines that precede the data
    names: list[str]
    indices: dict[str, int]  # the column index for each requested setting


def parse_number(field: str) -> float | None:
    """Return the value of a number with a decimal point or comma, else None. `nan` and `inf` give None."""
    return float(field.replace(",", ".").replace("−", "-")) if _NUMBER.fullmatch(field) else None


def split_line(line: str, delimiter: str) -> list[str]:
    """Return the stripped fields of one line, without trailing empty fields.

    A line that is not valid CSV is split literally, because a quotation mark is a word in many word lists.
    """
    fields = line.split(None if delimiter == WHITESPACE else delimiter)
    if '"' in line:
        text = line.strip().replace("\t", " ") if delimiter == WHITESPACE else line.rstrip()
        with suppress(csv.Error):
            fields = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=True))
    fields = [field.strip() for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def detect_delimiter(
    lines: Sequence[str],
    score_fields: Callable[[list[str]], float],
    delimiters: Sequence[str] = (*CSV_DELIMITERS, WHITESPACE),
) -> str:
    """Return the delimiter that maximises the sum of `score_fields` over the non-empty sample `lines`.

    Ties go to the delimiter that splits the most lines, then to the earliest in `delimiters`.
    """

    def score_delimiter(delimiter: str) -> tuple[float, int]:
        rows = [fields for line in lines if (fields := split_line(line, delimiter))]
        # White space also splits `cat, dog, 7`, but leaves the commas in the fields.
        weight = 0.5 if delimiter == WHITESPACE else 1
        return weight * sum(map(score_fields, rows)), sum(len(fields) > 1 for fields in rows)

    return max(delimiters, key=score_delimiter)


def normalise_name(name: str) -> str:
    """Return a column name in lower case, with letters and digits only."""
    return "".join(filter(str.isalnum, name.lower()))


def match_columns(names: Sequence[str], requested: str) -> list[int]:
    """Return the indices of the columns named `requested`: exactly, or else after `normalise_name`."""
    exact = [index for index, name in enumerate(names) if name == requested]
    normalised = normalise_name(requested)
    return exact or [index for index, name in enumerate(names) if normalise_name(name) == normalised != ""]


def get_column_index(names: Sequence[str], setting: str, requested: str, source: str) -> int:
    """Return the index of the one column named `requested`, which is the value of `setting`."""
    matches = match_columns(names, requested)
    if len(matches) > 1:
        raise InputError(f"{source}: {len(matches)} columns match `{setting}: {requested}`; rename one")
    if not matches:
        name_by_key = {normalise_name(name): name for name in names}
        closest = [name_by_key[key] for key in get_close_matches(normalise_name(requested), name_by_key, n=1)]
        hint = f"did you mean {closest[0]!r}?" if closest else f"the header was parsed as {list(names)}"
        raise InputError(f"{source}: `{setting}`: no column {requested!r}; {hint:.300}")
    return matches[0]


def find_header(lines: Iterable[str], columns: Mapping[str, str], source: str) -> Header:
    """Find the first line that names all `columns`, a mapping from setting to column name.

    Titles and comments may precede it. An iterator of `lines` is left at the line after the header.
    """
    closest: tuple[tuple[int, int], list[str]] = ((0, 0), [])
    for line_number, line in enumerate(islice(lines, MAX_HEADER_LINE), 1):
        candidates = [(delimiter, split_line(line, delimiter)) for delimiter in CSV_DELIMITERS]
        for delimiter, names in sorted(candidates, key=lambda candidate: -len(candidate[1])):
            match_count = sum(bool(match_columns(names, name)) for name in columns.values())
            if match_count == len(columns):
                indices = {key: get_column_index(names, key, name, source) for key, name in columns.items()}
                return Header(delimiter, line_number, names, indices)
            closest = max(closest, ((match_count, min(len(names), 2)), names), key=lambda entry: entry[0])
    names = closest[1]
    setting = next(key for key, name in columns.items() if not match_columns(names, name))
    raise InputError(
        f"{source}: no column {columns[setting]!r}; the header was parsed as {names!r:.300}. Set `{setting}` "
        "to one of these names, or add a header row, delimited by tabs, commas, semicolons or bars"
    )


def iterate_rows(lines: Iterable[str], header: Header, source: str) -> Iterator[Row]:
    """Yield the non-empty rows of the `lines` after `header`, padded to its width and not stripped.

    `lines` keep their line ends, since a quoted field may span lines.
    """
    csv.field_size_limit(MAX_FIELD_CHARACTERS)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line_number, width = header.line_number + 1, len(header.names)
    try:
        for fields in reader:
            if len(fields) > width and any(map(str.strip, fields[width:])):
                raise InputError(
                    f"{source}, line {line_number}: {len(fields)} fields, but the header has {width}; "
                    f"quote fields that contain {header.delimiter!r}. The row was parsed as {fields!r:.200}"
                )
            if any(map(str.strip, fields)):
                yield Row(line_number, fields + [""] * (width - len(fields)))
            line_number = header.line_number + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'{source}, line {line_number}: invalid quoting ({error}); write a field that starts with " '
            "in quotation marks, and double those inside it"
        ) from None
