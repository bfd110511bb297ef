"""The matrices being trained, as 32-bit fixed-point numbers.

A GPU adds a batch's updates to a row in no fixed order. Integer sums are exact, so that order cannot matter.
A matrix has shape (rows, width); the columns past `dims` are zero.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gramsweep.settings.train import TrainSettings
from gramsweep.training.backends.cython import weights as cython_weights
from gramsweep.training.backends.torch.devices import split_into_blocks

INITIAL_EXPONENT = 24  # Weights start with a range of -128 to 128, in units of 2^-24.
MAX_MAGNITUDE = 1 << 28  # An eighth of the int32 range. A larger weight widens the range.
LOAD_UNIT = 2.0**-24


def compute_width(dims: int) -> int:
    """Round `dims` up to whole cache lines of a GPU."""
    return dims + -dims % 32


class AdamState(NamedTuple):
    descent_sums: Tensor  # int32 (rows, width): the negative gradient. Zero between batches.
    first_moments: Tensor  # (rows, width)
    second_moments: Tensor  # (rows, width)
    bias_corrections: Tensor  # (rows, 2): 1 - beta^steps for each moment.


@dataclass(eq=False)
class Matrix:
    values: Tensor  # int32 (rows, width)
    loads: Tensor  # int64 (rows,): each row's load in the current batch, in units of LOAD_UNIT.
    adam: AdamState | None

    @classmethod
    def create_random(
        cls,
        row_count: int,
        bound: float,
        key: int,
        settings: TrainSettings,
        device: torch.device,
        threads: int,
    ) -> Self:
        """Start from the same weights as the Cython back end."""
        initial = cython_weights.create_random_matrix(row_count, settings.dims, bound, key, threads)
        values = torch.zeros((row_count, compute_width(settings.dims)), dtype=torch.int32, device=device)
        values[:, : settings.dims] = torch.from_numpy(initial).to(device)[:, : settings.dims]
        values *= 1 << INITIAL_EXPONENT - cython_weights.INITIAL_EXPONENT
        adam = None
        if settings.optimizer == "adam":
            shapes = values.shape, values.shape, (row_count, 2)
            floats = (values.new_zeros(shape, dtype=torch.float32) for shape in shapes)
            adam = AdamState(torch.zeros_like(values), *floats)
        return cls(values, values.new_zeros(row_count, dtype=torch.int64), adam)

    @property
    def update_destination(self) -> Tensor:
        return self.adam.descent_sums if self.adam else self.values

    def add_loads(self, rows: Tensor, loads: Tensor) -> None:
        """Rounding up keeps the load of every used row positive."""
        self.loads.index_add_(0, rows, (loads / LOAD_UNIT).ceil().long())

    def compute_damping(self, rows: Tensor | slice, max_load: float) -> Tensor:
        return max_load / (self.loads[rows].float() * LOAD_UNIT).clamp(min=max_load)


class Weights:
    def __init__(
        self,
        row_counts: tuple[int, int],
        output_bound: float,
        settings: TrainSettings,
        device: torch.device,
        threads: int,
    ) -> None:
        self.dims, self.device, self.betas = settings.dims, device, (settings.beta1, settings.beta2)
        self.inputs, self.outputs = (
            Matrix.create_random(count, bound, key, settings, device, threads)
            for count, bound, key in cython_weights.list_initial_matrices(row_counts, output_bound, settings)
        )
        self.width: int = self.inputs.values.shape[1]
        # The value of a weight of 1. It is on the device, so that a CUDA graph sees it change.
        self.unit = torch.tensor(2.0**-INITIAL_EXPONENT, dtype=torch.float32, device=device)

    def get_tensors(self) -> dict[str, Tensor]:
        """Return the state that outlasts a batch."""
        tensors = {"unit": self.unit}
        for side, matrix in (("input", self.inputs), ("output", self.outputs)):
            tensors[f"{side}_values"] = matrix.values
            for name in AdamState._fields[1:] if matrix.adam else ():
                tensors[f"{side}_{name}"] = getattr(matrix.adam, name)
        return tensors

    def find_max_weight(self) -> float:
        extremes = torch.stack([*self.inputs.values.aminmax(), *self.outputs.values.aminmax()])
        return float(extremes.float().abs().max() * self.unit)

    def widen_range_if_needed(self, max_weight: float) -> None:
        if (excess := max_weight / float(self.unit) / MAX_MAGNITUDE) > 1:
            shift = math.ceil(math.log2(excess))
            self.inputs.values >>= min(shift, 31)
            self.outputs.values >>= min(shift, 31)
            self.unit *= 2.0**shift

    def convert_to_floats(self, values: Tensor) -> Tensor:
        return values.float().mul_(self.unit)

    def convert_to_integers(self, values: Tensor) -> Tensor:
        return (values / self.unit).round_().int()

    def read_matrix(self, values: Tensor) -> NDArray[np.float32]:
        result = np.empty((len(values), self.dims), np.float32)
        for block in split_into_blocks(len(values), self.width, self.device):
            torch.from_numpy(result[block]).copy_(self.convert_to_floats(values[block, : self.dims]))
        return result

    def write_rows(self, matrix: Matrix, rows: NDArray[Any], values: NDArray[Any]) -> None:
        self.widen_range_if_needed(float(max(values.max(initial=0), -values.min(initial=0))))
        for block in split_into_blocks(len(rows), self.width, self.device):
            floats = self.upload_array(values[block], np.float32)
            indices = self.upload_array(rows[block], np.int64)
            matrix.values[indices, : self.dims] = self.convert_to_integers(floats)

    def upload_array(self, array: NDArray[Any], dtype: type[np.generic]) -> Tensor:
        return torch.from_numpy(np.array(array, dtype, order="C")).to(self.device)
