"""CBOW with position weights on NVIDIA GPUs. `PositionWeightedPooling` is the plain version."""

# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators

import torch
import triton
import triton.language as tl
from torch import Tensor

from gramsweep.kernels.planner import TILE_LANES
from gramsweep.training.backends.torch.tiles import Tiles
from gramsweep.training.backends.torch.triton_kernels import (
    LANES,
    OPTIONS,
    get_vector_pointers,
)

POOLING = OPTIONS | {"COLUMNS": 64, "num_warps": 2}


class TritonPositionWeightedPooling:
    def __init__(self, tiles: Tiles, bag_means: Tensor, context: int) -> None:
        tile_count, bag_capacity, width = bag_means.shape
        self._bag_means, self._grid = bag_means, (tile_count, triton.cdiv(width, POOLING["COLUMNS"]))
        self._arguments = (
            bag_means.new_empty((tile_count, TILE_LANES)), bag_means,
            tiles.bag_count, tiles.focus_bag, tiles.bag_masks, tiles.bag_count.stride(0), bag_capacity,
            width, context,
        )  # fmt: skip
        self.hidden = bag_means.new_empty((tile_count, TILE_LANES, width))
        pool_weighted_bags[self._grid](self.hidden, *self._arguments, **POOLING)

    def compute_bag_updates(self, lane_updates: Tensor) -> Tensor:
        """The result is undefined past a tile's `bag_count`."""
        bag_updates = torch.empty_like(self._bag_means)
        compute_weighted_bag_updates[self._grid](bag_updates, lane_updates, *self._arguments, **POOLING)
        return bag_updates


@triton.jit
def get_offset(index, context):
    return index - context + (index >= context)


@triton.jit
def load_neighbours(bag_means, bag_masks, first_bag, word_bag_count, columns, width):
    """Return bag `first_bag + i` for each lane i, or zeros if the lane does not average it; and that mask."""
    lanes = tl.arange(0, LANES)
    bags = first_bag + lanes
    masks = tl.load(bag_masks + bags, (bags >= 0) & (bags < word_bag_count), 0)
    is_neighbour = (masks >> lanes) & 1 != 0
    mask = is_neighbour[:, None] & (columns < width)[None, :]
    return tl.load(get_vector_pointers(bag_means, bags, columns, width), mask, 0), is_neighbour


@triton.jit
def pool_weighted_bags(
    hidden, lane_weights, bag_means, bag_count, focus_bag, bag_masks, stride, bag_capacity, width, context,
    COLUMNS: tl.constexpr,
):  # fmt: skip
    """The grid is (tiles, column blocks)."""
    tile, columns = tl.program_id(0).to(tl.int64), tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    word_bag_count = tl.maximum(tl.load(bag_count + tile * stride) - 2 * context, 0)
    focus = tl.load(focus_bag + tile * stride)
    bag_means += tile * bag_capacity * width
    bag_masks += tile * stride
    sums, counts = tl.zeros((LANES, COLUMNS), tl.float32), tl.zeros((LANES,), tl.float32)
    for index in range(2 * context):
        neighbours, is_neighbour = load_neighbours(
            bag_means, bag_masks, focus + get_offset(index, context), word_bag_count, columns, width
        )
        position_weights = tl.load(bag_means + (word_bag_count + index) * width + columns, columns < width, 0)
        sums += neighbours * position_weights[None, :]
        counts += is_neighbour.to(tl.float32)
    lanes, factors = tile * LANES + tl.arange(0, LANES), 1 / tl.maximum(counts, 1)
    if tl.program_id(1) == 0:
        tl.store(lane_weights + lanes, factors)
    pointers = get_vector_pointers(hidden, lanes, columns, width)
    tl.store(pointers, sums * factors[:, None], (columns < width)[None, :])


@triton.jit
def compute_weighted_bag_updates(
    bag_updates, lane_updates, lane_weights, bag_means, bag_count, focus_bag, bag_masks,
    stride, bag_capacity, width, context,
    COLUMNS: tl.constexpr,
):  # fmt: skip
    """The grid is (tiles, column blocks)."""
    tile, columns = tl.program_id(0).to(tl.int64), tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    word_bag_count = tl.maximum(tl.load(bag_count + tile * stride) - 2 * context, 0)
    focus, lanes, is_column = tl.load(focus_bag + tile * stride), tl.arange(0, LANES), columns < width
    bag_updates += tile * bag_capacity * width
    bag_means += tile * bag_capacity * width
    lane_updates += tile * LANES * width
    bag_masks += tile * stride
    weighted_updates = tl.load(
        get_vector_pointers(lane_updates, lanes, columns, width), is_column[None, :], 0
    )
    weighted_updates *= tl.load(lane_weights + tile * LANES + lanes)[:, None]
    for index in range(2 * context):
        neighbours = load_neighbours(
            bag_means, bag_masks, focus + get_offset(index, context), word_bag_count, columns, width
        )[0]
        update = tl.sum(weighted_updates * neighbours, 0)
        tl.store(bag_updates + (word_bag_count + index) * width + columns, update, is_column)
    for start in range(0, word_bag_count, LANES):
        bags = start + lanes
        masks = tl.load(bag_masks + bags, bags < word_bag_count, 0)
        sums = tl.zeros((LANES, COLUMNS), tl.float32)
        for index in range(2 * context):
            bag_lanes = bags - focus - get_offset(index, context)
            is_lane = (bag_lanes >= 0) & (bag_lanes < LANES)
            is_neighbour = is_lane & ((masks >> tl.where(is_lane, bag_lanes, 0)) & 1 != 0)
            pointers = get_vector_pointers(lane_updates, bag_lanes, columns, width)
            updates = tl.load(pointers, is_neighbour[:, None] & is_column[None, :], 0)
            sums += updates * tl.load(bag_means + (word_bag_count + index) * width + columns, is_column, 0)
        mask = (bags < word_bag_count)[:, None] & is_column[None, :]
        tl.store(get_vector_pointers(bag_updates, bags, columns, width), sums, mask)
