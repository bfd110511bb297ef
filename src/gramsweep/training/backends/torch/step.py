"""The forward and backward pass of one batch, for all models, losses and optimisers.

It computes what the Cython kernel computes: every tile is scored on the same weights, and each row's summed
update is multiplied by min(1, max_load / load). Nothing here waits for the device.
"""

from dataclasses import dataclass
from typing import Any, Self

import torch
from numpy.typing import NDArray
from torch import Tensor

from gramsweep.training.backends.torch import losses
from gramsweep.training.backends.torch.bags import BagTable, sum_weighted_rows
from gramsweep.training.backends.torch.devices import split_into_blocks
from gramsweep.training.backends.torch.losses import Gradients
from gramsweep.training.backends.torch.pooling import Pooling, pool_bags
from gramsweep.training.backends.torch.softmax import FullSoftmax
from gramsweep.training.backends.torch.tiles import Tiles, mark_first
from gramsweep.training.backends.torch.weights import LOAD_UNIT, Matrix, Weights
from gramsweep.training.examples import Examples

ADAM_EPSILON = 2.0**-12  # As in the Cython kernel, relative to gradients times `adam_gradient_scale`.


@dataclass(eq=False)
class Step:
    """One batch in plain PyTorch. `TritonStep` overrides the stages that take most of the time."""

    examples: Examples
    weights: Weights
    bag_table: BagTable
    tiles: Tiles
    source_count: int = 0  # The total size of the batch's bags.

    @classmethod
    def from_records(
        cls, examples: Examples, weights: Weights, bag_table: BagTable, tiles: Tiles, records: NDArray[Any]
    ) -> Self:
        """`records` is the host's copy of `tiles`. It gives the shapes without a read from the device."""
        tiles = tiles.truncate_slots(max(int(records["slot_count"].max()), 1))
        return cls(examples, weights, bag_table, tiles, bag_table.count_sources(records))

    def run_batch(self, updates_weights: bool) -> Tensor:
        """Return each tile's summed loss."""
        examples, weights, rates = self.examples, self.weights, self.tiles.learning_rate
        weights.inputs.loads.zero_()
        weights.outputs.loads.zero_()
        uses_adam = weights.inputs.adam is not None
        step_scales = (
            torch.full_like(rates, examples.adam_gradient_scale) if uses_adam else rates.contiguous()
        )

        pooling = self.pool_bags(self.average_bags())
        hidden = pooling.hidden.contiguous()
        scores = self.compute_scores(hidden)
        if examples.loss == "negative-sampling":
            gradients = self.compute_negative_sampling(scores)
        elif examples.loss == "sampled-softmax":
            gradients = losses.compute_sampled_softmax(examples, self.tiles, scores)
        else:
            gradients = self.create_full_softmax().compute_gradients(self.tiles, scores, hidden, step_scales)
        if not updates_weights:
            return gradients.losses

        # This is the last stage that reads the weights.
        lane_updates = self.compute_lane_updates(gradients, step_scales)
        if gradients.dense_output_updates is not None:
            lane_updates += gradients.dense_lane_updates
            self._add_dense_output_updates(gradients.dense_output_updates)
        self.add_output_updates(gradients, hidden, step_scales)
        self.add_input_updates(pooling.compute_bag_updates(lane_updates))
        if uses_adam:
            self.apply_adam_steps()
        return gradients.losses

    def average_bags(self) -> Tensor:
        """Return the bags' means, of shape (tiles, bags, width), and sum the input rows' loads."""
        table, (bags, sources) = self.bag_table, self._list_sources()
        rows, bag_loads = table.rows[sources], (self.examples.load_per_pair * self.tiles.bag_pairs).flatten()
        self.weights.inputs.add_loads(rows, bag_loads[bags] * table.is_trainable[sources])
        means = sum_weighted_rows(self.weights, len(bag_loads), bags, rows, table.weights[sources])
        return means.unflatten(0, self.tiles.bag_words.shape)

    def pool_bags(self, bag_means: Tensor) -> Pooling:
        return pool_bags(self.examples, self.tiles, bag_means)

    def compute_scores(self, hidden: Tensor) -> Tensor:
        """Return the scores, of shape (tiles, slots, lanes), and sum the output rows' loads."""
        slot_loads = self.examples.load_per_pair * self.tiles.slot_pairs
        self.weights.outputs.add_loads(self.tiles.slot_rows.flatten(), slot_loads.flatten())
        return torch.cat([self._gather_outputs(block) @ hidden[block].mT for block in self._split_tiles()])

    def compute_negative_sampling(self, scores: Tensor) -> Gradients:
        return losses.compute_negative_sampling(self.examples, self.tiles, scores)

    def create_full_softmax(self) -> FullSoftmax:
        return FullSoftmax(self.examples, self.weights)

    def compute_lane_updates(self, gradients: Gradients, step_scales: Tensor) -> Tensor:
        """Return the update of each hidden vector, of shape (tiles, lanes, width)."""
        coefficients = _compute_coefficients(gradients, step_scales).mT
        return torch.cat([coefficients[block] @ self._gather_outputs(block) for block in self._split_tiles()])

    def add_output_updates(self, gradients: Gradients, hidden: Tensor, step_scales: Tensor) -> None:
        outputs, rows = self.weights.outputs, self.tiles.slot_rows
        damping = outputs.compute_damping(rows, self.examples.max_output_load)
        coefficients = _compute_coefficients(gradients, step_scales) * damping[..., None]
        for block in self._split_tiles():
            updates = self.weights.convert_to_integers(coefficients[block] @ hidden[block])
            outputs.update_destination.index_add_(0, rows[block].flatten(), updates.flatten(0, 1))

    def add_input_updates(self, bag_updates: Tensor) -> None:
        """Add each bag's undivided update to its trainable rows."""
        inputs, table, (bags, sources) = self.weights.inputs, self.bag_table, self._list_sources()
        rows = table.rows[sources]
        factors = inputs.compute_damping(rows, self.examples.max_input_load) * table.is_trainable[sources]
        for block in split_into_blocks(len(rows), self.weights.width, self.weights.device):
            updates = bag_updates.flatten(0, 1).index_select(0, bags[block]).mul_(factors[block, None])
            inputs.update_destination.index_add_(0, rows[block], self.weights.convert_to_integers(updates))

    def apply_adam_steps(self) -> None:
        """Step once for each row that has a load, and zero its sum of descents."""
        weights, output_rows = self.weights, self.tiles.slot_rows.flatten()
        if self.examples.loss == "softmax":
            output_rows = torch.arange(self.examples.output_row_count, device=weights.device)
        input_rows = self.bag_table.rows[self._list_sources()[1]]
        for matrix, rows in ((weights.inputs, input_rows), (weights.outputs, output_rows)):
            for block in split_into_blocks(len(rows), 4 * weights.width, weights.device):
                self._apply_adam_step(matrix, rows[block])

    def _apply_adam_step(self, matrix: Matrix, rows: Tensor) -> None:
        """Repeats within `rows` write equal values. Repeats in a later call have no load and do nothing."""
        assert matrix.adam
        descent_sums, first_moments, second_moments, bias_corrections = matrix.adam
        is_used = (matrix.loads[rows] > 0)[:, None]
        gains = torch.cat([is_used.float() * (1 - beta) for beta in self.weights.betas], 1)
        descents = self.weights.convert_to_floats(descent_sums[rows])
        first, second, corrections = first_moments[rows], second_moments[rows], bias_corrections[rows]
        first += gains[:, :1] * (descents - first)
        second += gains[:, 1:] * (descents.square() - second)
        corrections += gains * (1 - corrections)
        directions = first / corrections[:, :1] / ((second / corrections[:, 1:]).sqrt() + ADAM_EPSILON)
        updates = (self.tiles.learning_rate[0] * directions).where(is_used, 0)
        matrix.values[rows] += self.weights.convert_to_integers(updates)
        first_moments[rows], second_moments[rows], bias_corrections[rows] = first, second, corrections
        descent_sums.index_fill_(0, rows.long(), 0)
        matrix.loads.index_fill_(0, rows.long(), 0)

    def _add_dense_output_updates(self, updates: Tensor) -> None:
        """The full softmax divides half of each pair's load evenly among all output rows."""
        outputs, rows = self.weights.outputs, slice(len(updates))
        load = self.tiles.pair_count.sum() * (0.5 * self.examples.load_per_pair / len(updates) / LOAD_UNIT)
        outputs.loads[rows] += load.ceil().long()
        updates *= outputs.compute_damping(rows, self.examples.max_output_load)[:, None]
        outputs.update_destination[rows] += self.weights.convert_to_integers(updates)

    def _list_sources(self) -> tuple[Tensor, Tensor]:
        words = self.tiles.bag_words
        is_used = mark_first(self.tiles.bag_count, words.shape[1])
        return self.bag_table.list_sources(words.flatten(), is_used.flatten(), self.source_count)

    def _split_tiles(self) -> list[slice]:
        tile_count, slot_count = self.tiles.slot_rows.shape
        return split_into_blocks(tile_count, slot_count * self.weights.width, self.weights.device)

    def _gather_outputs(self, block: slice) -> Tensor:
        rows = self.tiles.slot_rows[block]
        values = self.weights.outputs.values.index_select(0, rows.flatten())
        return self.weights.convert_to_floats(values).unflatten(0, rows.shape)


def _compute_coefficients(gradients: Gradients, step_scales: Tensor) -> Tensor:
    return gradients.descents * (gradients.lane_factors * step_scales[:, None])[:, None]
