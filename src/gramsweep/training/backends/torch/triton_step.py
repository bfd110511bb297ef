"""The step on NVIDIA GPUs. Its shapes are fixed, so it can be replayed as a CUDA graph."""

from subprocess import CalledProcessError

import torch
import triton
from torch import Tensor

from gramsweep.errors import ResourceError
from gramsweep.kernels.planner import TILE_LANES
from gramsweep.training.backends.torch import triton_kernels as kernels
from gramsweep.training.backends.torch.losses import Gradients
from gramsweep.training.backends.torch.pooling import Pooling
from gramsweep.training.backends.torch.softmax import FullSoftmax
from gramsweep.training.backends.torch.step import Step
from gramsweep.training.backends.torch.triton_kernels import OPTIONS
from gramsweep.training.backends.torch.triton_pooling import TritonPositionWeightedPooling
from gramsweep.training.backends.torch.triton_softmax import TritonFullSoftmax

# Block shapes. They set the order of floating-point sums, so they are not tuned at run time.
BAG_MEANS = OPTIONS | {"COLUMNS": 512, "num_warps": 1}
SCORES = OPTIONS | {"SLOTS": 32, "COLUMNS": 64, "num_warps": 4}
LOSS = OPTIONS | {"SLOTS": 32, "num_warps": 4}
LANE_UPDATES = OPTIONS | {"SLOTS": 32, "COLUMNS": 64, "num_warps": 4}
OUTPUT_UPDATES = OPTIONS | {"SLOTS": 32, "COLUMNS": 64, "num_warps": 4}
INPUT_UPDATES = OPTIONS | {"COLUMNS": 512, "num_warps": 2}
ADAM = OPTIONS | {"ROWS": 32, "COLUMNS": 512, "num_warps": 1}
SOURCES_PER_BLOCK = 2


def load_triton_driver() -> None:
    """Triton compiles its interface to CUDA on first use."""
    try:
        triton.runtime.driver.active.get_current_target()
    except (RuntimeError, CalledProcessError) as error:
        raise ResourceError(
            f"device: cuda needs a C compiler and Python's header files, for Triton ({error})"
        ) from None


class TritonStep(Step):
    def average_bags(self) -> Tensor:
        weights, table, tiles = self.weights, self.bag_table, self.tiles
        means = weights.unit.new_empty((*tiles.bag_words.shape, weights.width))
        kernels.average_bags[tiles.bag_words.numel(), triton.cdiv(weights.width, BAG_MEANS["COLUMNS"])](
            means, weights.inputs.values, weights.inputs.loads, weights.unit,
            float(self.examples.load_per_pair),
            table.first_sources, table.source_counts, table.rows, table.weights, table.is_trainable,
            tiles.bag_count, tiles.bag_words, tiles.bag_pairs, *_get_layout(tiles.bag_words), weights.width,
            SOURCES=self._choose_sources_per_block(), **BAG_MEANS,
        )  # fmt: skip
        return means

    def pool_bags(self, bag_means: Tensor) -> Pooling:
        if self.examples.pairing == "pooled_by_offset":
            return TritonPositionWeightedPooling(self.tiles, bag_means, self.examples.context)
        return super().pool_bags(bag_means)

    def compute_scores(self, hidden: Tensor) -> Tensor:
        weights, tiles = self.weights, self.tiles
        scores = hidden.new_empty((*tiles.slot_rows.shape, TILE_LANES))
        kernels.compute_scores[len(tiles), triton.cdiv(scores.shape[1], SCORES["SLOTS"])](
            scores, hidden, weights.outputs.values, weights.outputs.loads, weights.unit,
            float(self.examples.load_per_pair),
            tiles.slot_count, tiles.slot_rows, tiles.slot_pairs, *_get_layout(tiles.slot_rows),
            weights.width, **SCORES,
        )  # fmt: skip
        return scores

    def compute_negative_sampling(self, scores: Tensor) -> Gradients:
        examples, tiles = self.examples, self.tiles
        losses, lane_factors = scores.new_empty(len(tiles)), scores.new_empty((len(tiles), TILE_LANES))
        descents = torch.empty_like(scores)
        kernels.compute_negative_sampling[(len(tiles),)](
            losses, descents, lane_factors, scores,
            tiles.learning_rate, tiles.pair_count, tiles.target_count, tiles.slot_count,
            tiles.slot_rows, tiles.slot_noise, tiles.slot_masks, *_get_layout(tiles.slot_rows),
            float(examples.negative_count), examples.high_loss, examples.max_lane_descent, **LOSS,
        )  # fmt: skip
        return Gradients(losses, descents, lane_factors)

    def create_full_softmax(self) -> FullSoftmax:
        return TritonFullSoftmax(self.examples, self.weights)

    def compute_lane_updates(self, gradients: Gradients, step_scales: Tensor) -> Tensor:
        weights, tiles = self.weights, self.tiles
        updates = step_scales.new_empty((len(tiles), TILE_LANES, weights.width))
        kernels.compute_lane_updates[len(tiles), triton.cdiv(weights.width, LANE_UPDATES["COLUMNS"])](
            updates, gradients.descents, gradients.lane_factors, weights.outputs.values, weights.unit,
            step_scales, tiles.slot_count, tiles.slot_rows, *_get_layout(tiles.slot_rows), weights.width,
            **LANE_UPDATES,
        )  # fmt: skip
        return updates

    def add_output_updates(self, gradients: Gradients, hidden: Tensor, step_scales: Tensor) -> None:
        weights, tiles = self.weights, self.tiles
        grid = len(tiles), triton.cdiv(tiles.slot_rows.shape[1], OUTPUT_UPDATES["SLOTS"])
        kernels.add_output_updates[grid](
            weights.outputs.update_destination, weights.outputs.loads, weights.unit,
            self.examples.max_output_load, gradients.descents, gradients.lane_factors, hidden, step_scales,
            tiles.slot_count, tiles.slot_rows, *_get_layout(tiles.slot_rows), weights.width,
            **OUTPUT_UPDATES,
        )  # fmt: skip

    def add_input_updates(self, bag_updates: Tensor) -> None:
        weights, table, tiles = self.weights, self.bag_table, self.tiles
        grid = tiles.bag_words.numel(), triton.cdiv(weights.width, INPUT_UPDATES["COLUMNS"])
        kernels.add_input_updates[grid](
            weights.inputs.update_destination, weights.inputs.loads, weights.unit,
            float(self.examples.max_input_load), bag_updates,
            table.first_sources, table.source_counts, table.rows, table.is_trainable,
            tiles.bag_words, tiles.bag_pairs, *_get_layout(tiles.bag_words), weights.width,
            SOURCES=self._choose_sources_per_block(), **INPUT_UPDATES,
        )  # fmt: skip

    def apply_adam_steps(self) -> None:
        weights = self.weights
        for matrix in (weights.inputs, weights.outputs):
            assert matrix.adam
            kernels.apply_adam_steps[(triton.cdiv(len(matrix.values), ADAM["ROWS"]),)](
                matrix.values, matrix.loads, *matrix.adam, weights.unit, self.tiles.learning_rate,
                *(1.0 - beta for beta in weights.betas), len(matrix.values), weights.width, **ADAM,
            )  # fmt: skip

    def _choose_sources_per_block(self) -> int:
        return min(int(self.bag_table.host_source_counts.max()), SOURCES_PER_BLOCK)


def _get_layout(field: Tensor) -> tuple[int, int]:
    """Return the stride between tiles and the capacity of a field of `Tiles`."""
    return field.stride(0), field.shape[1]
