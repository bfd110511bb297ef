"""A text file with one vector per line: its delimiter, a sample of its rows, and the parsing of all rows.

The kernel parses regular lines. Any other line, such as one with an escaped quote, is parsed here.
"""

import codecs
import re
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple, Self

import numpy as np

from gramsweep.embeddings.rows import Floats, allocate_rows, split_range
from gramsweep.errors import InputError
from gramsweep.formats.validation import MAX_DIMS
from gramsweep.io.tables import WHITESPACE, detect_delimiter, split_line
from gramsweep.kernels import decimals
from gramsweep.vocabulary.strings import Bytes, Strings

MAX_LINE_BYTES = 64 * MAX_DIMS
NUMBER = re.compile(r"[+-]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?|nan|inf(?:inity)?)", re.I | re.A)
_HEAD_LINES, _TAIL_LINES, _TAIL_BYTES = 24, 8, 1 << 17
_LINE_BATCH_SIZE = 1 << 16
_FIELD = re.compile(r"\S+", re.A)
_QUOTED_FIELD = re.compile(r'"((?:[^"]|"")*+)"(?!\S)|"(\S+)"(?!\S)|(\S+)', re.A)


class Line(NamedTuple):
    offset: int
    text: str
    fields: list[str]


class Layout(NamedTuple):
    """The columns of a row, by zero-based index. `word_index` is -1 if no column holds the words."""

    word_index: int
    vector_start: int
    dims: int
    column_count: int

    @classmethod
    def create_standard(cls, dims: int) -> Self:
        """Return the layout of a word followed by `dims` values."""
        return cls(0, 1, dims, dims + 1)


@dataclass(frozen=True)
class TextTable:
    """`head` and `tail` are the first and the last non-empty lines; a line is never in both."""

    data: Bytes
    line_end: int
    delimiter: str
    has_quoting: bool
    head: list[Line]
    tail: list[Line]

    @classmethod
    def sample_file(cls, data: Bytes) -> Self:
        prefix = data[:MAX_LINE_BYTES].tobytes()
        line_end = ord("\n" if b"\n" in prefix.rstrip() or b"\r" not in prefix else "\r")
        offset = len(codecs.BOM_UTF8) * prefix.startswith(codecs.BOM_UTF8)
        head = decimals.find_lines(
            data[: 2 * MAX_LINE_BYTES], offset, line_end, ord(" "), _HEAD_LINES
        ).tolist()
        offset = max(head[-1][0] if head else 0, len(data) - _TAIL_BYTES)
        tail = decimals.find_lines(data, offset, line_end, ord(" "), _TAIL_BYTES)[1:][-_TAIL_LINES:].tolist()
        texts = {start: _decode_line(data, start, stop) for start, stop in head + tail}

        # Words may contain commas and semicolons, so the delimiter is the one that yields the most numbers.
        delimiters = [mark for mark in "\t;,|" if any(mark in text for text in texts.values())]
        delimiter = WHITESPACE
        if delimiters:
            delimiter = detect_delimiter(
                list(texts.values()), lambda fields: count_numbers(fields[1:]) ** 2, [*delimiters, WHITESPACE]
            )
        has_quoting = delimiter != WHITESPACE or _is_every_row_quoted(list(texts.values()))
        head, tail = (
            [
                Line(start, texts[start], fields)
                for start, _ in spans
                if (fields := _split_fields(texts[start], delimiter, has_quoting))
            ]
            for spans in (head, tail)
        )
        return cls(data, line_end, delimiter, has_quoting, head, tail)

    def read_rows(self, first_line: int, layout: Layout, threads: int) -> tuple[Strings, Floats]:
        """Return the words and vectors of all lines from `head[first_line]` to the end of the file."""
        offset = self.head[first_line].offset if first_line < len(self.head) else len(self.data)
        # A row takes at least 2 bytes per value. The file size bounds the allocation, not a header.
        max_count = (len(self.data) - offset) // (2 * layout.dims) + 1
        delimiter = ord(self.delimiter)
        lines = decimals.find_lines(self.data, offset, self.line_end, delimiter, max_count)
        matrix, word_spans = allocate_rows(len(lines), layout.dims), np.empty_like(lines)
        columns = layout.word_index, layout.vector_start, layout.column_count
        irregular_words: dict[int, str] = {}
        for span in split_range(len(lines), _LINE_BATCH_SIZE):
            word_spans[span] = decimals.parse_lines(
                self.data, lines[span], delimiter, self.has_quoting, *columns, matrix[span], threads
            )
            for row in (span.start + np.flatnonzero(word_spans[span, 0] < 0)).tolist():
                start, stop = lines[row].tolist()
                irregular_words[row] = self._parse_irregular_line(start, stop, layout, matrix[row])
                word_spans[row] = 0
        strings = Strings.gather(self.data, word_spans[:, 0], word_spans[:, 1] - word_spans[:, 0], threads)
        if irregular_words:
            strings = Strings.pack(
                irregular_words.get(row, word) for row, word in enumerate(strings.tolist())
            )
        return strings, matrix

    def _parse_irregular_line(self, start: int, stop: int, layout: Layout, vector: Floats) -> str:
        """Write the line's values to `vector`, and return its word."""
        if stop - start > MAX_LINE_BYTES:
            raise self._create_line_error(start, f"is over {MAX_LINE_BYTES:,} bytes long")
        fields = _split_fields(_decode_line(self.data, start, stop), self.delimiter, self.has_quoting) or [""]
        word_index, vector_start, dims, column_count = layout
        is_standard = layout == Layout.create_standard(dims)
        if is_standard and self.delimiter == WHITESPACE and count_trailing_numbers(fields) == dims:
            # GloVe has words such as `. . .`, and pandas quotes only the words that contain a space.
            word = " ".join(fields[:-dims])
            is_quoted = len(fields) > dims + 1 and word[0] == word[-1] == '"'
            fields[:-dims] = [word[1:-1].replace('""', '"') if is_quoted else word]
        if not max(vector_start + dims - 1, word_index) < len(fields) <= column_count:
            reason = f"has {len(fields) - 1:,} values after {fields[0]!r:.40}, not {column_count - 1:,}"
            raise self._create_line_error(start, reason)
        values = fields[vector_start : vector_start + dims]
        if (invalid := next((value for value in values if not NUMBER.fullmatch(value)), None)) is not None:
            raise self._create_line_error(start, f"has {invalid!r:.40} where a number is expected")
        if word_index >= 0 and not fields[word_index]:
            raise self._create_line_error(start, f"has no word in column {word_index + 1}")
        with np.errstate(over="ignore"):
            vector[:] = [float(value.replace(",", ".")) for value in values]
        return fields[word_index] if word_index >= 0 else ""

    def _create_line_error(self, offset: int, reason: str) -> InputError:
        spans = split_range(offset, 1 << 24)
        line_number = 1 + sum(np.count_nonzero(self.data[span] == self.line_end) for span in spans)
        return InputError(f"line {line_number:,} {reason}; correct it, or name the file's format")


def count_numbers(fields: list[str]) -> int:
    return sum(map(bool, map(NUMBER.fullmatch, fields)))


def count_trailing_numbers(fields: list[str]) -> int:
    """Return how many consecutive fields at the end, other than the first field, are numbers."""
    return len(list(takewhile(NUMBER.fullmatch, reversed(fields[1:]))))


def _is_every_row_quoted(lines: list[str]) -> bool:
    """Between spaces, a quotation mark is an ordinary character unless every row has a quoted field."""
    if not any('"' in line for line in lines):
        return False
    rows = [_FIELD.findall(line) for line in lines]
    counts = list(map(count_trailing_numbers, rows))
    # Titles and headers have fewer numbers. So has every line if the numbers are quoted too.
    min_count = max([*counts, 1])
    rows = [row for row, count in zip(rows, counts, strict=True) if count >= min_count]
    texts = (" ".join(field for field in row if '"' in field) for row in rows)
    return all(len(text) > 2 and text[0] == text[-1] == '"' for text in texts)


def _decode_line(data: Bytes, start: int, stop: int) -> str:
    # Non-ASCII bytes stay escaped until the line is split, because Unicode spaces occur inside words.
    return data[start:stop].tobytes().decode("ascii", "surrogateescape")


def _split_fields(text: str, delimiter: str, has_quoting: bool) -> list[str]:
    if delimiter != WHITESPACE:
        fields = split_line(text, delimiter)
    elif has_quoting:
        matches = _QUOTED_FIELD.findall(text)
        fields = [csv.replace('""', '"') or other.replace('\\"', '"') or bare for csv, other, bare in matches]
    else:
        fields = _FIELD.findall(text)
    if text.isascii():
        return fields
    return [field.encode("ascii", "surrogateescape").decode("utf-8", "surrogateescape") for field in fields]
