"""A batch of tile records, as tensors. kernels/training/tile.pxd defines tiles, lanes, slots and bags."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from torch import Tensor

from gramsweep.kernels.planner import TILE_LANES

# PyTorch has few operations on unsigned integers.
_TENSOR_DTYPES = {"f4": torch.float32, "i4": torch.int32, "u4": torch.int32}


@dataclass(frozen=True, eq=False)
class Tiles:
    """Strided views of the fields that `tile_records.get_tile_dtype` declares."""

    # Shape (tiles,).
    learning_rate: Tensor
    pair_count: Tensor
    target_count: Tensor
    slot_count: Tensor
    bag_count: Tensor
    focus_bag: Tensor
    # Shape (tiles, slots).
    slot_rows: Tensor
    slot_noise: Tensor
    slot_pairs: Tensor
    slot_masks: Tensor
    # Shape (tiles, bags).
    bag_words: Tensor
    bag_pairs: Tensor
    bag_masks: Tensor

    @classmethod
    def from_bytes(cls, records: Tensor, dtype: np.dtype[np.void]) -> Self:
        """`records` has shape (tiles, dtype.itemsize)."""
        assert dtype.fields
        views = {}
        for field in fields(cls):
            field_dtype, offset = dtype.fields[field.name][:2]
            view = records[:, offset : offset + field_dtype.itemsize].view(
                _TENSOR_DTYPES[field_dtype.base.str[1:]]
            )
            views[field.name] = view if field_dtype.shape else view[:, 0]
        return cls(**views)

    def __len__(self) -> int:
        return len(self.pair_count)

    def __getitem__(self, span: slice) -> Self:
        return type(self)(**{name: view[span] for name, view in vars(self).items()})

    def truncate_slots(self, slot_count: int) -> Self:
        names = "slot_rows", "slot_noise", "slot_pairs", "slot_masks"
        return type(self)(**vars(self) | {name: getattr(self, name)[:, :slot_count] for name in names})


def unpack_masks(masks: Tensor) -> Tensor:
    """Return a boolean for each lane, in a new last dimension."""
    lanes = torch.arange(TILE_LANES, dtype=torch.int32, device=masks.device)
    return (masks[..., None] >> lanes) & 1 != 0


def mark_first(counts: Tensor, length: int) -> Tensor:
    """Return booleans of shape (len(counts), length) whose row i starts with counts[i] true values."""
    return torch.arange(length, device=counts.device) < counts[:, None]
