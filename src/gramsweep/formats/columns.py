"""Decides which column of a text table holds the words, and which columns hold the vector.

A *label* is a column that may be something other than a dimension: text, a row number, an id or a count. A
layout is accepted only if it is the only one that fits the sampled rows. Otherwise the user has to select it.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import Literal

from gramsweep.errors import InputError
from gramsweep.formats.headers import is_key_name
from gramsweep.formats.text_table import Layout, count_numbers
from gramsweep.io.tables import get_column_index

type ColumnType = Literal["text", "integer", "real"]

_INDEX_NAME = re.compile(r"(unnamed: \d+|index|level_0)?", re.I)
_WORD_HINT = "select the words with --word-column (word_column=), by name or by number from 1"
_VECTOR_HINT = "select the dimensions with --vector-columns FIRST:LAST (vector_columns=)"
_MIN_ROWS_WITHOUT_HEADER = 5  # Fewer rows may have only integers in a dimension by chance.


@dataclass(frozen=True)
class Sample:
    """Rows of equal length, and the header's column names, or an empty list if there is no header."""

    names: list[str]
    rows: list[list[str]]

    @cached_property
    def columns(self) -> list[list[str]]:
        return [list(column) for column in zip(*self.rows, strict=True)]

    @cached_property
    def types(self) -> list[ColumnType]:
        return [_infer_type(column, index == 0) for index, column in enumerate(self.columns)]

    def describe_column(self, index: int) -> str:
        return f"{index + 1} ({self.names[index]!r:.40})" if self.names else str(index + 1)

    def create_error(self, reason: str, hint: str) -> InputError:
        header = f"the header as {_format_row(self.names)} and " if self.names else ""
        return InputError(
            f"{reason}. Parsed {header}the first row as {_format_row(self.rows[0])}; "
            f"{hint}, in `gramsweep convert` or `gramsweep.load`"
        )


def resolve_layout(sample: Sample, word_column: str | int | None, vector_columns: str | None) -> Layout:
    """Return the layout that the options select, or else the only one that fits `sample`."""
    all_indices = range(len(sample.columns))
    vector_range = _find_numbered_columns(sample)
    if vector_columns is not None:
        vector_range = _parse_column_range(sample, vector_columns)
    labels = [index for index in all_indices if index not in vector_range] if vector_range else []
    labels = labels if vector_range else _find_labels(sample)
    if word_column is None:
        word_index = _choose_word_column(sample, labels)
    else:
        word_index = _parse_column(sample, "word_column", word_column)

    # Columns outside an explicit or named range are ignored only after the user has selected something.
    if not vector_range or (word_column is None and vector_columns is None):
        unused = [index for index in labels if index != word_index and not _is_row_index(sample, index)]
        if numeric := [index for index in unused if sample.types[index] != "text"]:
            reason = f"column {sample.describe_column(numeric[0])} may or may not be a dimension"
            raise sample.create_error(reason, _VECTOR_HINT)
    indices = list(vector_range) or [index for index in all_indices if index not in {word_index, *labels}]
    if not indices or indices[-1] - indices[0] >= len(indices):
        raise sample.create_error("the numeric columns are missing or not adjacent", _VECTOR_HINT)
    if word_index in indices:
        reason = f"column {sample.describe_column(word_index)} cannot be both the word and a dimension"
        raise sample.create_error(reason, _VECTOR_HINT)
    return Layout(word_index, indices[0], len(indices), len(all_indices))


def _infer_type(values: list[str], is_first: bool) -> ColumnType:
    if all(re.fullmatch("[0-9]+", value) for value in values):
        return "integer"
    number_count = count_numbers(values)
    if is_first:  # `nan` and `1e5` are also words.
        is_real = number_count == len(values) and any(re.search("[-.,]", value) for value in values)
    else:  # A minority of non-numbers are errors, which are reported with their line numbers.
        is_real = 2 * number_count > len(values)
    return "real" if is_real else "text"


def _find_numbered_columns(sample: Sample) -> range:
    """Return the longest run of numeric columns with names such as emb_0, emb_1, or an empty range."""

    def get_stem(index: int) -> str | None:
        stem, substitutions = re.subn(r"\d+", "", sample.names[index])
        is_numbered = substitutions and not _INDEX_NAME.fullmatch(sample.names[index])
        return stem if is_numbered and sample.types[index] != "text" else None

    runs = [list(run) for stem, run in groupby(range(len(sample.names)), get_stem) if stem is not None]
    longest = max(runs, key=len, default=[])
    return range(longest[0], longest[-1] + 1) if len(longest) > 1 else range(0)


def _find_labels(sample: Sample) -> list[int]:
    types = sample.types
    real_indices = [index for index, column_type in enumerate(types) if column_type == "real"]

    def is_label(index: int) -> bool:
        if types[index] != "integer":
            return types[index] == "text"
        if index == 0 or (sample.names and is_key_name(sample.names[index])):
            return True
        if not real_indices or real_indices[0] < index < real_indices[-1]:
            return False
        # Beside real values, integers are ids or counts, unless they are single digits or there are too few.
        has_evidence = bool(sample.names) or len(sample.rows) >= _MIN_ROWS_WITHOUT_HEADER
        return "text" not in types or (
            has_evidence and any(len(value) > 1 for value in sample.columns[index])
        )

    return list(filter(is_label, range(len(types))))


def _is_row_index(sample: Sample, index: int) -> bool:
    """Return True for a column of row numbers, as pandas and R write them."""
    if sample.types[index] != "integer":
        return False
    if sample.names:
        return _INDEX_NAME.fullmatch(sample.names[index]) is not None
    values = sample.columns[index][:_MIN_ROWS_WITHOUT_HEADER]
    is_consecutive = values[0] in ("0", "1") and all(str(int(a) + 1) == b for a, b in pairwise(values))
    return index == 0 and "text" in sample.types and is_consecutive


def _choose_word_column(sample: Sample, labels: list[int]) -> int:
    def is_distinct(index: int) -> bool:
        return len(set(sample.columns[index])) == len(sample.rows)

    candidates = [
        index
        for index in labels
        if sample.types[index] == "text"
        or (sample.types[index] == "integer" and (sample.names or is_distinct(index)))
    ]
    others = [index for index in candidates if not _is_row_index(sample, index)]
    if len(others) == 1:
        has_key_name = bool(sample.names) and is_key_name(sample.names[others[0]])
        if has_key_name or (sample.types[others[0]] == "text" and is_distinct(others[0])):
            return others[0]
    if candidates == [0]:
        return 0
    if len(candidates) <= 1:  # Further right, integers or repeated text may be class labels.
        raise sample.create_error(
            "no column holds words",
            "for a matrix, list its words in NAME.metadata.tsv beside a tab-separated NAME.tsv, or use "
            f"Embeddings.from_raw; if a column does hold them, {_WORD_HINT}",
        )
    choices = " or ".join(map(sample.describe_column, candidates[:5]))
    raise sample.create_error(f"the words could be in column {choices}", _WORD_HINT)


def _parse_column(sample: Sample, option: str, value: str | int) -> int:
    """Return the index of a column given by its number from 1, or by its name."""
    text = str(value).strip()
    if not re.fullmatch("-?[0-9]{1,9}", text):
        return get_column_index(sample.names, option, text, "the table")
    if not 1 <= int(text) <= len(sample.columns):
        raise sample.create_error(
            f"{option}: no column {text}", f"give a number from 1 to {len(sample.columns)}"
        )
    return int(text) - 1


def _parse_column_range(sample: Sample, value: str) -> range:
    first, separator, last = str(value).partition(":")
    start = _parse_column(sample, "vector_columns", first or 1)
    stop = _parse_column(sample, "vector_columns", last or len(sample.columns)) if separator else start
    if stop < start:
        raise sample.create_error(f"vector_columns: {value!r} is an empty range", _VECTOR_HINT)
    return range(start, stop + 1)


def _format_row(fields: list[str]) -> str:
    shown = [f"{field!r:.30}" for field in fields]
    return f"[{', '.join(shown if len(shown) <= 7 else [*shown[:5], '...', shown[-1]])}]"
