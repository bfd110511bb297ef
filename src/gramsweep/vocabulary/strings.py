"""Strings packed into one byte array, which avoids one Python object per word."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramsweep.kernels import strings as kernel

Bytes = NDArray[np.uint8]


def compute_offsets(sizes: ArrayLike) -> NDArray[np.int64]:
    """Returns the start offsets of consecutive spans of `sizes`, followed by the total size."""
    offsets = np.zeros(np.size(sizes) + 1, np.int64)
    np.cumsum(sizes, dtype=np.int64, out=offsets[1:])
    return offsets


@dataclass(frozen=True, eq=False)
class Strings:
    """String i is the UTF-8 in data[bounds[i]:bounds[i + 1]]. Invalid bytes decode as surrogate escapes."""

    data: Bytes
    bounds: NDArray[np.int64]

    @classmethod
    def pack(cls, words: Iterable[str]) -> Self:
        encoded = [word.encode("utf-8", "surrogateescape") for word in words]
        sizes = np.fromiter(map(len, encoded), np.int64, len(encoded))
        return cls(np.frombuffer(b"".join(encoded), np.uint8), compute_offsets(sizes))

    @classmethod
    def gather(cls, source: Bytes, starts: NDArray[np.int64], sizes: ArrayLike, threads: int = 1) -> Self:
        bounds = compute_offsets(sizes)
        return cls(kernel.gather_strings(source, np.ascontiguousarray(starts), bounds, threads), bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: int) -> str:
        return kernel.decode_strings(self.data, self.bounds[index : index + 2])[0]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Strings)
            and np.array_equal(self.sizes, other.sizes)
            and np.array_equal(self.join_with_affixes(), other.join_with_affixes())
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data, self.bounds)

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.diff(self.bounds)

    @cached_property
    def table(self) -> kernel.Table:
        return kernel.Table(self.data, self.bounds)

    def tolist(self) -> list[str]:
        return kernel.decode_strings(self.data, self.bounds)

    def get_slice(self, span: slice) -> Self:
        return type(self)(self.data, self.bounds[span.start : span.stop + 1])

    def take(self, indices: NDArray[np.int64]) -> Self:
        starts = self.bounds[indices]
        return self.gather(self.data, starts, self.bounds[indices + 1] - starts)

    def join_with_affixes(
        self, before: bytes | NDArray[Any] = b"", after: bytes | NDArray[Any] = b""
    ) -> Bytes:
        """Concatenates the strings, each between `before` and `after`: bytes, or arrays with a row each."""
        return kernel.join_with_affixes(
            self.data, self.bounds, self._broadcast_affix(before), self._broadcast_affix(after)
        )

    def add_brackets(self, opening: bytes, closing: bytes) -> Self:
        return type(self)(
            self.join_with_affixes(opening, closing), compute_offsets(self.sizes + len(opening + closing))
        )

    def _broadcast_affix(self, affix: bytes | NDArray[Any]) -> Bytes:
        if isinstance(affix, bytes):
            return np.broadcast_to(np.frombuffer(affix, np.uint8), (len(self), len(affix)))
        return np.ascontiguousarray(affix if affix.ndim == 2 else affix[:, None]).view(np.uint8)
