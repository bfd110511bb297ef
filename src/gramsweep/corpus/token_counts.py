"""Exact token counts over normalised text, in memory that does not grow with the corpus.

Each thread counts into a hash table of bounded size and spills it to a temporary file when it is full.
The spilled records are partitioned into shards by hash, and each shard is summed separately.
"""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from typing import IO

import numpy as np
from numpy.typing import NDArray

from gramsweep.kernels.wordtable import SHARD_COUNT, WordTable
from gramsweep.machine import require_memory
from gramsweep.parallel import map_in_order

BLOCK_BYTES = 2**18
TABLE_BYTES = 2**24
BYTES_PER_WORD = 200  # A string, its count, and their list entries during sorting.


def iterate_token_blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Yields normalised text from the start of `file`, in blocks that end with a separator."""
    file.seek(0)
    while block := file.read(BLOCK_BYTES):
        while (end := find_last_token_start(block)) == 0 and (extension := file.read(BLOCK_BYTES)):
            block += extension
        end = end or len(block)
        file.seek(end - len(block), os.SEEK_CUR)
        yield block[:end]


def find_last_token_start(block: bytes, end: int | None = None) -> int:
    after_space = block.rfind(b" ", 0, end) + 1
    return max(after_space, block.rfind(b"\n", after_space, end) + 1)


def iterate_overlapping_blocks(file: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Yields blocks that start with the previous block's last token, and the size of that overlap."""
    overlap = b""
    for block in iterate_token_blocks(file):
        yield overlap + block, len(overlap)
        overlap = block[find_last_token_start(block, -1) :]


class TokenCounter:
    def __init__(self, spill_file: IO[bytes]) -> None:
        self._spill_file = spill_file
        self._shard_offsets: list[NDArray[np.int64]] = []  # Per spill, of shape (SHARD_COUNT + 1,).
        self._lock = threading.Lock()

    def spill_table(self, table: WordTable) -> None:
        records, ends = table.drain_records()
        with self._lock:
            self._shard_offsets.append(self._spill_file.tell() + np.concatenate([[0], ends]))
            self._spill_file.write(records.data)
            self._spill_file.flush()

    def iterate_shards(self) -> Iterator[WordTable]:
        """Yields tables that partition the words, with their total counts."""
        # Merging several shards at once is faster, and takes little memory if the spill file is small.
        step = int(
            np.clip(SHARD_COUNT * (TABLE_BYTES // 32) // max(self._spill_file.tell(), 1), 1, SHARD_COUNT)
        )
        for first in range(0, SHARD_COUNT, step):
            table = WordTable()
            for offsets in self._shard_offsets:
                start, end = offsets[first], offsets[min(first + step, SHARD_COUNT)]
                table.merge_records(os.pread(self._spill_file.fileno(), end - start, start))
            yield table

    def select_frequent(self, min_count: int, hint: str) -> tuple[list[str], NDArray[np.int64], int]:
        """Returns the words with at least `min_count` occurrences, their counts, and the token count."""
        words: list[str] = []
        counts, total_count, capacity = [], 0, 2**18
        for table in self.iterate_shards():
            values = table.get_values()
            total_count += int(values.sum())
            counts.append(values[values >= min_count])
            if len(words) + len(counts[-1]) > capacity:
                capacity *= 2
                require_memory(
                    capacity * BYTES_PER_WORD, f"a vocabulary of over {capacity // 2:,} words", hint
                )
            words += table.get_keys(min_count)
        return words, np.concatenate(counts), total_count


@contextmanager
def count_tokens(
    file: IO[bytes], spill_directory: Path | None, threads: int, *, pairs: bool = False
) -> Iterator[TokenCounter]:
    """Counts the tokens of normalised text, or with `pairs` the bigrams within its lines."""
    idle_tables: SimpleQueue[WordTable] = SimpleQueue()
    for _ in range(threads):
        idle_tables.put(WordTable())

    def count_block(block: bytes) -> None:
        table = idle_tables.get()
        try:
            table.add_tokens(block, pairs)
            if table.nbytes > TABLE_BYTES:
                counter.spill_table(table)
        finally:
            idle_tables.put(table)

    with tempfile.TemporaryFile(dir=spill_directory) as spill_file:
        counter = TokenCounter(spill_file)
        blocks = (
            (block for block, _ in iterate_overlapping_blocks(file)) if pairs else iterate_token_blocks(file)
        )
        list(map_in_order(count_block, blocks, threads))
        list(map_in_order(counter.spill_table, (idle_tables.get() for _ in range(threads)), threads))
        yield counter
