"""The matrices being trained, as 16-bit fixed-point numbers.

Integer sums are exact, so their order cannot matter, and they take half the memory traffic and half the
instructions of float32. A matrix has shape (rows, width); the columns past `dims` are zero.
"""

import math
import mmap
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gramsweep.embeddings.rows import split_row_blocks
from gramsweep.kernels import matrices
from gramsweep.parallel import map_in_order
from gramsweep.settings.train import TrainSettings
from gramsweep.training.backends.cython.simd import get_instruction_set
from gramsweep.training.input_rows import InputRows

type Matrix = NDArray[np.int16]
INITIAL_EXPONENT = 12  # Weights start with a range of -8 to 8, in units of 2^-12.
MAX_MAGNITUDE = 24576  # Three quarters of the int16 range. A larger weight doubles the range.
BLOCK_BYTES = 1 << 23  # Of float32 rows, for each task of a thread pool.


class Moments(NamedTuple):
    """Adam's state for one matrix."""

    first: NDArray[np.float32]  # (rows, width)
    second: NDArray[np.float32]  # (rows, width)
    bias_corrections: NDArray[np.float32]  # (rows, 2)


def compute_width(dims: int) -> int:
    """Round `dims` up to whole SIMD vectors. The padding has no effect on the result."""
    return dims + -dims % {"avx512": 64, "avx2": 32}.get(get_instruction_set(), 16)


def allocate_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return a page-aligned array, on huge pages where the system has them."""
    memory = mmap.mmap(-1, math.prod(shape) * np.dtype(dtype).itemsize, flags=mmap.MAP_PRIVATE)
    if hasattr(mmap, "MADV_HUGEPAGE"):
        with suppress(OSError):
            memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, dtype).reshape(shape)


def list_initial_matrices(
    row_counts: tuple[int, int], output_bound: float, settings: TrainSettings
) -> list[tuple[int, float, int]]:
    """Return the row count, the bound and the random key of the input matrix and of the output matrix."""
    return [
        (row_counts[0], 1 / settings.dims, matrices.derive_key(settings.seed, 1)),
        (row_counts[1], output_bound, matrices.derive_key(settings.seed, 2)),
    ]


def create_random_matrix(row_count: int, dims: int, bound: float, key: int, threads: int) -> Matrix:
    """Return weights uniform on [-bound, bound], or on [-1/1024, 1/1024] if that is wider."""
    matrix = allocate_zeros((row_count, compute_width(dims)), np.int16)
    max_value = max(round(bound * 2**INITIAL_EXPONENT), 4)
    _map_row_blocks(
        lambda rows: matrices.fill_uniform(matrix[rows], rows.start, dims, key, max_value),
        matrix.shape,
        threads,
    )
    return matrix


def _allocate_moments(shape: tuple[int, ...]) -> Moments:
    return Moments(*(allocate_zeros(size, np.float32) for size in (shape, shape, (shape[0], 2))))


def _map_row_blocks[T](function: Callable[[slice], T], shape: tuple[int, ...], threads: int) -> list[T]:
    blocks = list(split_row_blocks(shape[0], shape[1], BLOCK_BYTES))
    return list(map_in_order(function, blocks, max(1, min(threads, len(blocks)))))


@dataclass(eq=False)
class Weights:
    dims: int
    inputs: Matrix
    outputs: Matrix
    betas: tuple[float, float] | None = None
    input_moments: Moments | None = None
    output_moments: Moments | None = None
    exponent: int = INITIAL_EXPONENT

    @classmethod
    def create_random(
        cls, row_counts: tuple[int, int], output_bound: float, settings: TrainSettings, threads: int
    ) -> Self:
        inputs, outputs = (
            create_random_matrix(count, settings.dims, bound, key, threads)
            for count, bound, key in list_initial_matrices(row_counts, output_bound, settings)
        )
        if settings.optimizer == "sgd":
            return cls(settings.dims, inputs, outputs)
        moments = _allocate_moments(inputs.shape), _allocate_moments(outputs.shape)
        return cls(settings.dims, inputs, outputs, (settings.beta1, settings.beta2), *moments)

    @property
    def unit(self) -> float:
        return 2.0**-self.exponent

    def get_arrays(self) -> dict[str, NDArray[Any]]:
        """Return views without the padding, which depends on the instruction set."""
        arrays: dict[str, NDArray[Any]] = {"inputs": self.inputs, "outputs": self.outputs}
        for side, moments in (("input", self.input_moments), ("output", self.output_moments)):
            if moments:
                arrays |= {f"{side}_{name}": array for name, array in moments._asdict().items()}
        return {name: array if "bias" in name else array[:, : self.dims] for name, array in arrays.items()}

    def widen_range_if_needed(self, threads: int) -> float:
        """Double the range if a weight exceeds MAX_MAGNITUDE. Return the fraction that had saturated."""

        def find_extremes(matrix: Matrix) -> list[tuple[int, int]]:
            return _map_row_blocks(
                lambda rows: matrices.find_extremes(matrix[rows].ravel()), matrix.shape, threads
            )

        extremes = find_extremes(self.inputs) + find_extremes(self.outputs)
        if max(magnitude for magnitude, _ in extremes) > MAX_MAGNITUDE:
            self.widen_range()
        return sum(count for _, count in extremes) / (self.dims * (len(self.inputs) + len(self.outputs)))

    def widen_range(self) -> None:
        self.exponent -= 1
        self.inputs >>= 1
        self.outputs >>= 1
        for moments in filter(None, (self.input_moments, self.output_moments)):
            moments.first[...] /= 2
            moments.second[...] /= 4

    def read_matrix(self, matrix: Matrix, threads: int = 1) -> NDArray[np.float32]:
        values, unit = np.empty((len(matrix), self.dims), np.float32), np.float32(self.unit)
        _map_row_blocks(
            lambda rows: np.multiply(matrix[rows, : self.dims], unit, out=values[rows]), values.shape, threads
        )
        return values

    def write_rows(self, matrix: Matrix, rows: NDArray[Any], values: NDArray[Any]) -> None:
        while max(values.max(initial=0), -values.min(initial=0)) / self.unit > MAX_MAGNITUDE:
            self.widen_range()
        for block in split_row_blocks(*values.shape):
            matrix[rows[block], : self.dims] = np.rint(values[block] / self.unit)

    def compute_word_vectors(self, inputs: InputRows, threads: int) -> NDArray[np.float32]:
        """Return each word's weighted mean of its input rows."""
        means = np.empty((inputs.word_count, self.dims), np.float32)

        def average_block(words: slice) -> None:
            offsets = inputs.source_offsets[words.start :]
            matrices.average_bags(
                self.inputs, offsets, inputs.sources, inputs.multiplicities, self.unit, means[words]
            )

        _map_row_blocks(average_block, means.shape, threads)
        return means
