"""A bounds-checked reader of little-endian binary fields."""

import math
import struct
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gramsweep.embeddings.rows import check_available_memory
from gramsweep.errors import InputError
from gramsweep.formats.validation import create_count_error
from gramsweep.kernels import records
from gramsweep.vocabulary.strings import Bytes, Strings


class BinaryReader:
    """Reads from `data` and advances `offset`. Each `name` parameter identifies the field in errors."""

    def __init__(self, data: Bytes, offset: int = 0) -> None:
        self.data, self.offset = data, offset

    @property
    def remaining_bytes(self) -> int:
        return len(self.data) - self.offset

    def read_bytes(self, size: int, name: str) -> Bytes:
        if not 0 <= size <= self.remaining_bytes:
            raise InputError(
                f"{name} needs {size:,} bytes at offset {self.offset:,}; {self.remaining_bytes:,} remain, "
                "so the file is truncated or corrupt"
            )
        self.offset += size
        return self.data[self.offset - size : self.offset]

    def read_fields(self, layout: str, name: str) -> tuple[Any, ...]:
        return struct.unpack("<" + layout, self.read_bytes(struct.calcsize("<" + layout), name).data)

    def read_array(self, dtype: DTypeLike, shape: tuple[int, ...], name: str) -> NDArray[Any]:
        return self.read_bytes(math.prod(shape) * np.dtype(dtype).itemsize, name).view(dtype).reshape(shape)

    def read_prefixed_strings(self, count: int, name: str, trailer_size: int = 0) -> tuple[Strings, Bytes]:
        """Read `count` records of a u32 length, a string and a trailer. Return the strings and trailers."""
        spans = records.scan_prefixed(self.data, self.offset, min(count, self.remaining_bytes), trailer_size)
        return self._gather_records(spans, count, name, 0, trailer_size, 1)

    def read_terminated_strings(
        self, count: int, name: str, terminator: int, trailer_size: int, threads: int = 1
    ) -> tuple[Strings, Bytes]:
        """Read `count` records of a string, `terminator` and a trailer. Return the strings and trailers."""
        max_count = min(count, self.remaining_bytes)
        spans = records.scan_terminated(self.data, self.offset, max_count, terminator, trailer_size)
        return self._gather_records(spans, count, name, 1, trailer_size, threads)

    def _gather_records(
        self, spans: NDArray[np.int64], count: int, name: str, gap_size: int, trailer_size: int, threads: int
    ) -> tuple[Strings, Bytes]:
        starts, stops = spans
        if len(starts) < count:
            raise create_count_error(count, len(starts), name)
        if count:
            self.offset = int(stops[-1]) + gap_size + trailer_size
        check_available_memory(count * trailer_size)
        trailers = Strings.gather(self.data, stops + gap_size, np.full(count, trailer_size), threads).data
        strings = Strings.gather(self.data, starts, stops - starts, threads)
        return strings, trailers.reshape(count, trailer_size)
