"""From bags to lanes, and back. Bags have shape (tiles, bags, width), and lanes (tiles, lanes, width)."""

from typing import Protocol

import torch
from torch import Tensor

from gramsweep.kernels.planner import TILE_LANES
from gramsweep.training.backends.torch.tiles import Tiles, unpack_masks
from gramsweep.training.examples import Examples


class Pooling(Protocol):
    hidden: Tensor

    def compute_bag_updates(self, lane_updates: Tensor) -> Tensor:
        """Return what each bag adds to each of its input rows."""


def pool_bags(examples: Examples, tiles: Tiles, bag_means: Tensor) -> Pooling:
    if examples.pairing == "pooled":
        return MeanPooling(tiles, bag_means)
    if examples.pairing == "pooled_by_offset":
        return PositionWeightedPooling(tiles, bag_means, examples.context)
    return IdentityPooling(bag_means)


class IdentityPooling:
    def __init__(self, bag_means: Tensor) -> None:
        self.hidden = bag_means

    def compute_bag_updates(self, lane_updates: Tensor) -> Tensor:
        return lane_updates


class MeanPooling:
    """CBOW. Each bag receives the undivided update of every lane that averages it."""

    def __init__(self, tiles: Tiles, bag_means: Tensor) -> None:
        self._masks = unpack_masks(tiles.bag_masks).float()
        self.hidden = (self._masks / self._masks.sum(1, keepdim=True).clamp(min=1)).mT @ bag_means

    def compute_bag_updates(self, lane_updates: Tensor) -> Tensor:
        return self._masks @ lane_updates


class PositionWeightedPooling:
    """CBOW with a weight vector for each offset. Those vectors are a tile's last `2 * context` bags.

    The words' bags are shifted so that lane i's focus token is at index `context + i` in every tile. The
    neighbours at one offset are then a slice.
    """

    def __init__(self, tiles: Tiles, bag_means: Tensor, context: int) -> None:
        bags = torch.arange(bag_means.shape[1], device=bag_means.device)
        window_length, shifts = TILE_LANES + 2 * context, context - tiles.focus_bag[:, None]
        first_offset_bags = tiles.bag_count[:, None] - 2 * context
        window_bags = bags[:window_length] - shifts
        self._window = _gather_bags(bag_means, window_bags)
        self._position_weights = _gather_bags(bag_means, first_offset_bags + bags[: 2 * context])
        self._update_indices = bags + torch.where(
            bags < first_offset_bags, shifts, window_length - first_offset_bags
        )
        masks = unpack_masks(tiles.bag_masks.gather(1, window_bags.clamp(min=0)) * (window_bags >= 0)).float()
        self._lane_weights = 1 / masks.sum(1).clamp(min=1)[..., None]
        # For each offset: its slice of the window, and whether each lane has a neighbour there.
        self._offsets = [
            (slice(start, start + TILE_LANES), masks.diagonal(-start, 1, 2)[..., None])
            for start in range(2 * context + 1)
            if start != context
        ]
        self.hidden = torch.zeros_like(self._window[:, :TILE_LANES])
        for index, (span, mask) in enumerate(self._offsets):
            self.hidden.addcmul_(self._window[:, span] * mask, self._position_weights[:, index, None])
        self.hidden *= self._lane_weights

    def compute_bag_updates(self, lane_updates: Tensor) -> Tensor:
        window_updates, offset_updates = torch.zeros_like(self._window), []
        weighted_updates = lane_updates * self._lane_weights
        for index, (span, mask) in enumerate(self._offsets):
            window_updates[:, span].addcmul_(lane_updates * mask, self._position_weights[:, index, None])
            offset_updates.append(mask.mT @ (weighted_updates * self._window[:, span]))
        return _gather_bags(torch.cat([window_updates, *offset_updates], 1), self._update_indices)


def _gather_bags(vectors: Tensor, indices: Tensor) -> Tensor:
    """Return vectors[tile, indices[tile, i]]. An index that is out of range gives an arbitrary vector."""
    indices = indices.clamp(0, vectors.shape[1] - 1)
    return vectors.gather(1, indices[..., None].expand(-1, -1, vectors.shape[2]))
