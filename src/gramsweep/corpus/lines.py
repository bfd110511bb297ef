"""Splits chunks of text into lines, with line numbers for error messages."""

from collections.abc import Iterable, Iterator
from io import IncrementalNewlineDecoder
from itertools import chain

from gramsweep.errors import InputError


def iterate_numbered_lines(
    chunks: Iterable[str], name: object, max_length: int = 10**6
) -> Iterator[tuple[int, str]]:
    """Yields (1-based line number, line without its LF, CRLF or CR)."""
    decoder = IncrementalNewlineDecoder(None, translate=True)
    line_number = 1
    partial_line: list[str] = []
    for chunk in chain(chunks, ["\n"]):
        # Concatenated files contain a byte order mark at the start of each part.
        *lines, remainder = decoder.decode(chunk).replace("\n\ufeff", "\n").split("\n")
        if lines:
            lines[0], partial_line = "".join([*partial_line, lines[0]]).removeprefix("\ufeff"), []
        yield from enumerate(lines, line_number)
        line_number += len(lines)
        partial_line.append(remainder)
        if sum(map(len, partial_line)) > max_length:
            raise InputError(f"{name}, line {line_number}: the line exceeds {max_length:,} characters")
