"""Removes duplicate lines from normalised text."""

from collections.abc import Iterator
from hashlib import blake2b
from itertools import compress, islice
from typing import IO

import numpy as np

from gramsweep.machine import require_memory

_HASH_BYTES = 16  # The probability of a collision among 10^9 lines is under 10^-20.
_BYTES_PER_LINE = 64
_BATCH_LINE_COUNT = 4096


def iterate_unique_lines(file: IO[bytes]) -> Iterator[bytes]:
    hashes = bytearray()
    file.seek(0)
    for line in file:
        hashes += blake2b(line, digest_size=_HASH_BYTES).digest()
    line_count = len(hashes) // _HASH_BYTES
    require_memory(line_count * _BYTES_PER_LINE, f"comparing {line_count:,} lines", "turn `deduplicate` off")
    is_first = np.zeros(line_count, bool)
    is_first[np.unique(np.frombuffer(hashes, f"S{_HASH_BYTES}"), return_index=True)[1]] = True
    file.seek(0)
    unique_lines = compress(file, is_first.tobytes())
    while batch := b"".join(islice(unique_lines, _BATCH_LINE_COUNT)):
        yield batch
