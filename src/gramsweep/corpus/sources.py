"""Opens the files of a corpus and decodes them as text."""

import codecs
import io
import math
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched, chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from gramsweep.corpus.paths import STANDARD_INPUT, find_corpus_files
from gramsweep.errors import InputError, SettingsError
from gramsweep.io.compression import get_decoding_codec, open_members
from gramsweep.io.files import StrPath

Source = StrPath | Iterable[StrPath] | Iterable[Sequence[str]] | Iterable[Mapping[str, Any]]
ITERABLE_NAME = "the corpus"
READ_BYTES = 240_000
BATCH_SENTENCE_COUNT = 256


class InvalidByteError(InputError):
    """A NUL, or a byte that is invalid in the encoding."""


def resolve_source(source: Source) -> tuple[list[Path], Any, Iterator[Any]]:
    """Returns the files that `source` names, or else no files, its first item and all of its items.

    Strings name files in a list or tuple, and are lines of text in any other iterable.
    """
    items: Iterable[Any] = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(items, Iterable) and not hasattr(items, "__getitem__"):
        raise InputError(f"the corpus is {source!r:.60}; give a path, or an iterable of sentences")
    iterator = iter(items)
    for first in islice(iterator, 1):
        if isinstance(first, os.PathLike) or (isinstance(first, str) and isinstance(items, list | tuple)):
            return find_corpus_files(chain([first], iterator)), None, iter(())
        return [], first, chain([first], iterator)
    return [], None, iterator


def is_column_table(source: object) -> bool:
    """Whether `source` is a data frame, an Arrow table or a mapping, whose iterator does not yield rows."""
    return isinstance(source, Mapping) or hasattr(source, "columns")


def open_file_streams(path: Path) -> Iterator[tuple[str, io.BufferedReader]]:
    """Yields the name and bytes of the file, or of each member of a zip archive."""
    return open_members(sys.stdin.buffer, "standard input") if path == STANDARD_INPUT else open_members(path)


def join_lines(lines: Iterable[Any]) -> Iterator[str]:
    """Yields chunks of text for an iterable of lines, with or without line ends."""
    for batch in batched(lines, BATCH_SENTENCE_COUNT, strict=False):
        for line in batch:
            if not isinstance(line, str):
                raise InputError(f"the corpus contains {line!r:.60}, but this `layout` reads lines of text")
        yield "".join(line if line.endswith("\n") else line + "\n" for line in batch)


@dataclass
class TextDecoder:
    """Decodes the files of one corpus, whose total length is limited to `max_length` characters."""

    encoding: str = "utf-8"
    skip_invalid: bool = False
    max_length: float = math.inf
    total_length: int = 0

    def decode_stream(self, stream: IO[bytes], name: str) -> Iterator[str]:
        """Yields chunks of text, without a byte order mark. With `skip_invalid`, invalid bytes are U+FFFD."""
        create_decoder = codecs.getincrementaldecoder(get_decoding_codec(self.encoding))
        decoder = create_decoder("replace" if self.skip_invalid else "strict")
        offset, line_number, at_end = 0, 1, False

        def create_error(index: int, reason: str) -> InvalidByteError:
            error_line = line_number + data.count(b"\n", 0, max(index, 0))
            return InvalidByteError(f"{name}: line {error_line}, byte {offset + index}: {reason}")

        while not at_end:
            data = stream.read(READ_BYTES)
            at_end = not data
            try:
                chunk = decoder.decode(data, at_end)
            except UnicodeDecodeError as error:
                raise create_error(
                    error.start - (len(error.object) - len(data)),
                    f"not valid {self.encoding}; set `encoding` to the file's, such as cp1252 or utf-16",
                ) from None
            if b"\0" in data and "\0" in chunk and not self.skip_invalid:
                raise create_error(
                    data.index(b"\0"),
                    "contains a NUL; remove it, extract a tar archive, or set `encoding` if this is utf-16",
                )
            self.add_length(len(chunk), name)
            yield chunk if offset else chunk.removeprefix("\ufeff")
            offset += len(data)
            line_number += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))

    def add_length(self, length: int, name: str) -> None:
        self.total_length += length
        if self.total_length > self.max_length:
            raise InputError(
                f"{name}: decompresses to over {self.max_length:,} characters; give it as a `path`"
            )

    def check_unused(self, source_type: str) -> None:
        """Raises SettingsError if `encoding` was changed for a source that is already decoded."""
        if self.encoding != "utf-8":
            raise SettingsError(f"encoding: has no effect on {source_type}; remove it")
