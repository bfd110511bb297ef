"""From scores to gradients, as in kernels/training/losses.pxd.

`scores` has shape (tiles, slots, lanes), and is undefined where a slot's mask is 0. A descent is the negative
derivative of the loss by a score.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

from gramsweep.training.backends.torch.devices import split_into_blocks
from gramsweep.training.backends.torch.tiles import Tiles, mark_first, unpack_masks
from gramsweep.training.examples import Examples

# Below this probability, a target's weight among the negative samples is replaced by its expected value.
MIN_COUNTED_NOISE = 0.005


class Gradients(NamedTuple):
    losses: Tensor  # (tiles,)
    descents: Tensor  # (tiles, slots, lanes)
    lane_factors: Tensor  # (tiles, lanes): at most 1; they multiply the learning rate.
    # The full softmax only: the part of the updates that comes from scoring every output row.
    dense_lane_updates: Tensor | None = None  # (tiles, lanes, width)
    dense_output_updates: Tensor | None = None  # (output rows, width)


def compute_lane_factors(examples: Examples, tiles: Tiles, losses: Tensor, descent_sums: Tensor) -> Tensor:
    """Reduce the learning rate of a tile with a high loss, and of a lane whose step would overshoot."""
    excess = (losses / (tiles.pair_count.clamp(min=1).float() * examples.high_loss)).clamp(min=1)[:, None]
    limit = examples.max_lane_descent / tiles.learning_rate.clamp(min=1e-6)[:, None]
    return limit / torch.maximum(descent_sums.abs(), limit) / excess.square()


def _split_masks(tiles: Tiles) -> tuple[Tensor, Tensor]:
    """Return, with the shape of the scores, the pairs of a lane with a target and with a negative sample."""
    masks = unpack_masks(tiles.slot_masks)
    is_target = mark_first(tiles.target_count, masks.shape[1])[..., None]
    return masks & is_target, masks & ~is_target


def compute_negative_sampling(examples: Examples, tiles: Tiles, scores: Tensor) -> Gradients:
    """Shared negative samples cannot exclude a pair's target, so the target's slot subtracts their term."""
    targets, negatives = _split_masks(tiles)
    scores, noise = scores.where(targets | negatives, 0), tiles.slot_noise[..., None]
    negative_counts = (examples.negative_count / (1 - noise)).where(targets, 0)
    importances = noise * negatives
    self_weights = negative_counts * _compute_negative_weights(tiles, importances[..., 0])[..., None]
    negative_weights = negative_counts.sum(1, keepdim=True) * importances - self_weights
    losses = ((negative_weights + targets) * softplus(scores) - scores * targets).sum((1, 2))
    descents = targets.float() - (negative_weights + targets) * scores.sigmoid()
    return Gradients(losses, descents, compute_lane_factors(examples, tiles, losses, descents.sum(1)))


def _compute_negative_weights(tiles: Tiles, importances: Tensor) -> Tensor:
    """Return the total importance weight with which each slot's row occurs among its tile's negatives."""
    rows = tiles.slot_rows
    counted_weights = [
        ((rows[block, :, None] == rows[block, None]) * importances[block, None]).sum(2)
        for block in split_into_blocks(len(rows), rows.shape[1] ** 2, rows.device)
    ]
    return torch.cat(counted_weights).where(tiles.slot_noise >= MIN_COUNTED_NOISE, tiles.slot_noise)


def compute_sampled_softmax(examples: Examples, tiles: Tiles, scores: Tensor) -> Gradients:
    """A logistic loss between each target and all of the importance-weighted samples together."""
    targets, negatives = _split_masks(tiles)
    log_noise = tiles.slot_noise.clamp(min=1e-30).log()[..., None]
    logits = (scores + log_noise).where(negatives, -1e30)
    log_sample_counts = (tiles.slot_count - tiles.target_count).clamp(min=1).float().log()[:, None, None]
    margins = logits.logsumexp(1, keepdim=True) - scores + log_noise + log_sample_counts
    losses = softplus(margins).where(targets, 0).sum((1, 2))
    descents = margins.sigmoid().where(targets, 0)
    descents -= descents.sum(1, keepdim=True) * logits.softmax(1)
    return Gradients(losses, descents, compute_lane_factors(examples, tiles, losses, descents.sum(1)))
