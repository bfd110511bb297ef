"""Joins collocations into single tokens, such as new_york."""

import logging
from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from typing import IO

import numpy as np

from gramsweep.corpus.token_counts import count_tokens, iterate_overlapping_blocks
from gramsweep.corpus.tokenizers import PHRASE_JOINER
from gramsweep.kernels.wordtable import WordTable
from gramsweep.parallel import map_in_order
from gramsweep.settings.text import TextSettings

log = logging.getLogger(__name__)
_MEMORY_HINT = "raise phrase_mincount"


def find_phrases(
    file: IO[bytes], text: TextSettings, spill_directory: Path | None, threads: int
) -> list[str]:
    """Returns the bigrams whose normalised PMI (Bouma 2009) exceeds `phrase_threshold`."""
    with count_tokens(file, spill_directory, threads) as counter:
        words, word_counts, token_count = counter.select_frequent(text.phrase_mincount, _MEMORY_HINT)
    with count_tokens(file, spill_directory, threads, pairs=True) as counter:
        pairs, pair_counts, _ = counter.select_frequent(text.phrase_mincount, _MEMORY_HINT)
    probabilities = dict(zip(words, (word_counts / token_count).tolist(), strict=True))
    independent = [
        probabilities[first] * probabilities[second] for first, second in (pair.split(" ") for pair in pairs)
    ]
    joint = pair_counts / token_count
    scores = np.log(joint / independent) / -np.log(joint)
    return list(compress(pairs, scores > text.phrase_threshold))


def join_phrases(
    file: IO[bytes], text: TextSettings, spill_directory: Path | None, threads: int
) -> Iterator[bytes]:
    """Yields the text with phrases joined from left to right. A token is part of at most one phrase."""
    phrases = find_phrases(file, text, spill_directory, threads)
    log.info("Joining %d phrases.", len(phrases))
    table = WordTable()
    table.add_tokens("\n".join([*phrases, ""]).encode(), pairs=True)

    def find_matches(block_and_overlap: tuple[bytes, int]) -> tuple[bytearray, int, list[list[int]]]:
        block, overlap = block_and_overlap
        return bytearray(block), overlap, table.find_pairs(block).tolist()

    # A block's last token is repeated in the next block. `joined_start` is the offset of the second token of
    # the last phrase, or -1.
    last_separator, joined_start = b"", -1
    for block, overlap, pairs in map_in_order(find_matches, iterate_overlapping_blocks(file), threads):
        for start, space in pairs:
            if start != joined_start:
                block[space], joined_start = ord(PHRASE_JOINER), space + 1
        yield bytes(block[max(overlap - 1, 0) : -1])
        last_separator = bytes(block[-1:])
        joined_start = (
            0
            if joined_start > 0 and b" " not in block[joined_start:-1] and b"\n" not in block[joined_start:-1]
            else -1
        )
    yield last_separator
