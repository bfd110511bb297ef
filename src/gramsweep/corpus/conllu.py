"""Reads CoNLL-U treebanks."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from gramsweep.corpus.lines import iterate_numbered_lines
from gramsweep.corpus.sources import TextDecoder, open_file_streams
from gramsweep.errors import InputError
from gramsweep.io.files import StrPath

NO_HEAD = -1
_ID, _FORM, _UPOS, _HEAD, _DEPREL = 0, 1, 3, 6, 7
_RANGE_OR_EMPTY_NODE = re.compile(r"\d+[-.]\d+")


class Sentence(NamedTuple):
    """A head is a 1-based word position, 0 for the root, or NO_HEAD for `_`."""

    forms: list[str]
    tags: list[str]
    heads: list[int]
    relations: list[str]


def read_sentences(path: StrPath, encoding: str = "utf-8") -> Iterator[Sentence]:
    """Streams a plain or compressed treebank."""
    for name, stream in open_file_streams(Path(path)):
        yield from parse_sentences(TextDecoder(encoding).decode_stream(stream, name), name)


def parse_sentences(chunks: Iterable[str], name: object) -> Iterator[Sentence]:
    """Comments, multiword ranges and empty nodes are skipped. Word 1 starts a sentence."""
    rows: list[list[str]] = []
    line_numbers: list[int] = []
    for line_number, line in iterate_numbered_lines(chunks, name):
        fields = line.strip().split("\t", _DEPREL + 1)
        word_id = fields[_ID]
        if not word_id or word_id[0] == "#":
            continue
        if len(fields) <= _DEPREL:
            raise InputError(
                f"{name}, line {line_number}: CoNLL-U has 10 columns separated by tabs, not {len(fields)}"
            )
        if word_id == "1" and rows:
            yield _build_sentence(rows, line_numbers, name)
            rows, line_numbers = [], []
        if word_id == str(len(rows) + 1):
            rows.append(fields)
            line_numbers.append(line_number)
        elif not _RANGE_OR_EMPTY_NODE.fullmatch(word_id):
            raise InputError(
                f"{name}, line {line_number}: the id is {word_id!r:.40} but {len(rows) + 1} was expected; "
                "number each sentence's words from 1"
            )
    if rows:
        yield _build_sentence(rows, line_numbers, name)


def _build_sentence(rows: list[list[str]], line_numbers: list[int], name: object) -> Sentence:
    positions = {"_": NO_HEAD, "0": 0} | {row[_ID]: position for position, row in enumerate(rows, 1)}
    try:
        heads = [positions[row[_HEAD]] for row in rows]
    except KeyError as error:
        line_number = line_numbers[[row[_HEAD] for row in rows].index(error.args[0])]
        raise InputError(
            f"{name}, line {line_number}: the head is {error.args[0]!r:.40}; it must be 0 to {len(rows)} or _"
        ) from None
    if position := _find_cycle(heads):
        raise InputError(f"{name}, line {line_numbers[position - 1]}: word {position} is its own ancestor")
    forms, tags, relations = ([row[column] for row in rows] for column in (_FORM, _UPOS, _DEPREL))
    return Sentence(forms, tags, heads, relations)


def _find_cycle(heads: list[int]) -> int:
    """Returns the position of a word on a cycle of heads, or 0 if there is none."""
    visited_from = [0] * (len(heads) + 1)
    for start in range(1, len(heads) + 1):
        position = start
        while position > 0 and not visited_from[position]:
            visited_from[position] = start
            position = heads[position - 1]
        if position > 0 and visited_from[position] == start:
            return position
    return 0
