"""The full softmax. The slots are the targets, and every output row is scored in dense matrix products."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from gramsweep.kernels.planner import TILE_LANES
from gramsweep.training.backends.torch.devices import split_into_blocks
from gramsweep.training.backends.torch.losses import Gradients, compute_lane_factors
from gramsweep.training.backends.torch.tiles import Tiles, unpack_masks
from gramsweep.training.backends.torch.weights import Weights
from gramsweep.training.examples import Examples

# Scores are shifted by the mean score of the lane's targets, which saves a pass to find their maximum. The
# exponentials then sum to at least 1, and only a lane whose loss per pair exceeds this limit is clamped.
MAX_EXPONENT = 60.0


class FullSoftmax:
    def __init__(self, examples: Examples, weights: Weights) -> None:
        self.examples, self.row_count = examples, examples.output_row_count
        outputs = weights.convert_to_floats(weights.outputs.values[: self.row_count])
        self.outputs = pad(outputs, (0, 0, 0, -self.row_count % 128))  # Tensor cores need aligned rows.

    def compute_gradients(
        self, tiles: Tiles, scores: Tensor, hidden: Tensor, step_scales: Tensor
    ) -> Gradients:
        outputs, targets = self.outputs, unpack_masks(tiles.slot_masks)
        target_counts = targets.sum(1).float()
        shifts = scores.where(targets, 0).sum(1) / target_counts.clamp(min=1)
        output_updates, results = hidden.new_zeros(outputs.shape), []
        for block in split_into_blocks(len(tiles), TILE_LANES * len(outputs) // 4, hidden.device):
            lanes = hidden[block].flatten(0, 1)
            exponentials, sums = self.compute_exponentials(lanes, shifts[block].flatten())
            sums = sums.clamp(min=1e-30).view(-1, TILE_LANES)
            losses = (target_counts[block] * sums.log()).sum(1)
            factors = compute_lane_factors(self.examples, tiles[block], losses, torch.zeros_like(sums))
            rates = (-target_counts[block] * factors * step_scales[block, None] / sums).view(-1, 1)
            output_updates += exponentials.T @ (rates * lanes).to(outputs.dtype)
            results.append((losses, factors, rates * (exponentials @ outputs)))
            del exponentials  # Before the next block allocates its own.
        losses, factors, lane_updates = map(torch.cat, zip(*results, strict=True))
        return Gradients(
            losses,
            targets.float(),
            factors,
            lane_updates.view(hidden.shape),
            output_updates[: self.row_count],
        )

    def compute_exponentials(self, lanes: Tensor, shifts: Tensor) -> tuple[Tensor, Tensor]:
        """Return exp(score - shift), of shape (lanes, padded rows) with 0 in the padding, and its sums."""
        exponentials = torch.addmm(-shifts[:, None], lanes, self.outputs.T).clamp_(max=MAX_EXPONENT).exp_()
        exponentials[:, self.row_count :] = 0
        return exponentials, exponentials.sum(1)
