"""Matrices of row vectors in dense, sparse and quantised storage."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gramsweep.kernels import rows as kernel
from gramsweep.machine import require_memory

Floats = NDArray[np.float32]
Integers = NDArray[np.integer[Any]]
BLOCK_BYTES = 1 << 20
_SUM_BATCH_SIZE = 4096


def split_range(count: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def split_row_blocks(count: int, dims: int, block_bytes: int = BLOCK_BYTES) -> Iterator[slice]:
    """Split `count` rows into spans of about `block_bytes`, which fit in the CPU cache."""
    return split_range(count, max(1, block_bytes // (4 * dims)))


def check_available_memory(size: int) -> None:
    if size > 64 * BLOCK_BYTES:
        require_memory(size, "the vector matrix", "free memory, or use a larger machine")


def allocate_rows(count: int, dims: int) -> Floats:
    check_available_memory(4 * count * dims)
    return np.empty((count, dims), np.float32)


def transpose_index(
    offsets: NDArray[np.int64], indices: Integers
) -> tuple[Integers, NDArray[np.int64], Integers]:
    """Invert the mapping from word i to the rows indices[offsets[i]:offsets[i + 1]].

    Returns (rows, row_offsets, words): rows[j] is used by words[row_offsets[j]:row_offsets[j + 1]].
    """
    words = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    # One sort of packed values is many times faster than an argsort.
    pairs = np.sort(indices.astype(np.int64) << 31 | words)
    starts = np.flatnonzero(np.diff(pairs >> 31, prepend=-1))
    return pairs[starts] >> 31, np.append(starts, len(pairs)), pairs & (1 << 31) - 1


class Rows(ABC):
    @property
    @abstractmethod
    def dims(self) -> int: ...

    @abstractmethod
    def locate_rows(self, indices: Integers) -> tuple[Floats, Integers]:
        """Return a matrix and the position in it of each row in `indices`; -1 denotes a zero row."""

    def locate_span(self, span: slice) -> tuple[Floats, Integers]:
        """Like `locate_rows`, for consecutive rows."""
        return self.locate_rows(np.arange(span.start, span.stop))

    def take(self, indices: Integers | slice) -> Floats:
        """Return a copy of the rows at `indices`."""
        if isinstance(indices, slice):
            indices = np.arange(indices.start, indices.stop)
        return self.sum_rows(np.arange(len(indices) + 1), indices)

    def sum_rows(self, offsets: NDArray[np.int64], indices: Integers, threads: int = 1) -> Floats:
        """Return a matrix whose row i is the sum of the rows indices[offsets[i]:offsets[i + 1]]."""
        sums = allocate_rows(len(offsets) - 1, self.dims)
        for block in split_range(len(sums), _SUM_BATCH_SIZE):
            bounds = offsets[block.start : block.stop + 1]
            matrix, positions = self.locate_rows(indices[bounds[0] : bounds[-1]])
            kernel.sum_rows(matrix, bounds - bounds[0], positions.astype(np.int64), sums[block], threads)
        return sums

    def average_rows(self, offsets: NDArray[np.int64], indices: Integers, threads: int = 1) -> Floats:
        """Like `sum_rows`, but return means. The mean of no rows is zero."""
        sums = self.sum_rows(offsets, indices, threads)
        sums /= np.diff(offsets).clip(min=1).astype(np.float32)[:, None]
        return sums

    def get_first_rows(self, count: int) -> Floats:
        """Return the first `count` rows, as a view if the storage is dense."""
        return self.take(slice(0, count))


@dataclass(frozen=True, eq=False)
class DenseRows(Rows):
    matrix: Floats

    @property
    def dims(self) -> int:
        return int(self.matrix.shape[1])

    def locate_rows(self, indices: Integers) -> tuple[Floats, Integers]:
        return self.matrix, indices

    def get_first_rows(self, count: int) -> Floats:
        return self.matrix[:count]


@dataclass(frozen=True, eq=False)
class NgramRows(Rows):
    """Row `indices[i]` (ascending) has the values `matrix[rows[i]]`. All others are zero."""

    indices: Integers
    rows: Integers
    matrix: Floats

    @property
    def dims(self) -> int:
        return int(self.matrix.shape[1])

    def locate_rows(self, indices: Integers) -> tuple[Floats, Integers]:
        if not len(self.indices):
            return self.matrix, np.full(len(indices), -1)
        # With another dtype, `searchsorted` would convert all of `self.indices` on each call.
        slots = self.indices.searchsorted(indices.astype(self.indices.dtype)).clip(max=len(self.indices) - 1)
        return self.matrix, np.where(self.indices[slots] == indices, self.rows[slots].astype(np.int64), -1)

    def locate_span(self, span: slice) -> tuple[Floats, Integers]:
        slots = slice(*self.indices.searchsorted(np.array([span.start, span.stop], self.indices.dtype)))
        positions = np.full(span.stop - span.start, -1)
        positions[self.indices[slots] - span.start] = self.rows[slots]
        return self.matrix, positions


@dataclass(frozen=True, eq=False)
class QuantisedRows(Rows):
    """Row i is the concatenation of centroids[j, codes[i, j]] over j, projected and scaled by norms[i]."""

    centroids: Floats
    codes: NDArray[np.uint8]
    norms: Floats | None = None
    projection: Floats | None = None

    @property
    def dims(self) -> int:
        return int(self.centroids.shape[0] * self.centroids.shape[2])

    def locate_rows(self, indices: Integers) -> tuple[Floats, Integers]:
        part_count, centroid_count, width = self.centroids.shape
        flat_codes = self.codes[indices].clip(max=centroid_count - 1) + centroid_count * np.arange(part_count)
        matrix = self.centroids.reshape(-1, width).take(flat_codes, axis=0).reshape(len(indices), self.dims)
        if self.projection is not None:
            matrix = matrix @ self.projection.T
        if self.norms is not None:
            matrix *= self.norms[indices, None]
        return matrix, np.arange(len(indices))

    def get_slice(self, span: slice) -> Self:
        return replace(self, codes=self.codes[span], norms=None if self.norms is None else self.norms[span])
