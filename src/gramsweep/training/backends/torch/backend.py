"""The `Backend` that runs on a PyTorch device."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from gramsweep.kernels.planner import TILE_LANES
from gramsweep.settings.train import TrainSettings
from gramsweep.training.backends.protocol import MatrixName
from gramsweep.training.backends.torch import devices
from gramsweep.training.backends.torch.bags import BagTable, sum_weighted_rows
from gramsweep.training.backends.torch.devices import split_into_blocks, use_device
from gramsweep.training.backends.torch.runner import BatchRunner
from gramsweep.training.backends.torch.weights import Weights, compute_width
from gramsweep.training.examples import Examples
from gramsweep.training.input_rows import InputRows
from gramsweep.training.mapped_pages import release_mapped_pages
from gramsweep.training.streams import Streams

# A check reads every weight and drains the device's queue, so the interval grows with the model.
WEIGHTS_PER_TILE, MIN_CHECK_TILES, MAX_CHECK_BATCHES = 1000, 1 << 19, 1024
MAX_WEIGHT = 2048  # The Cython back end's limit.


def estimate_device_bytes(
    examples: Examples, row_counts: tuple[int, int], settings: TrainSettings, device: torch.device
) -> int:
    """Return the size of the weights, the optimiser's state and one batch's temporary tensors."""
    width, tile_count = compute_width(settings.dims), examples.stream_count
    element_count = sum(row_counts) * width * (4 if settings.optimizer == "adam" else 1)
    element_count += tile_count * (
        4 * examples.bag_capacity * width + 10 * examples.slot_capacity * TILE_LANES
    )
    element_count += 4 * devices.get_block_elements(device) + 5 * len(examples.source_pairs)
    if settings.loss == "softmax":
        element_count += 4 * row_counts[1] * width + 4 * devices.get_block_elements(device)
    return 4 * element_count


class TorchBackend:
    def __init__(
        self,
        examples: Examples,
        streams: Streams,
        row_counts: tuple[int, int],
        settings: TrainSettings,
        threads: int,
    ) -> None:
        self._device = device = devices.select_device(settings.device)
        with use_device(device):
            devices.require_device_memory(
                device, estimate_device_bytes(examples, row_counts, settings, device)
            )
            self.weights = Weights(row_counts, examples.initial_output_bound, settings, device, threads)
            bag_table = BagTable.from_examples(examples, self.weights)
            self._create_runner = partial(BatchRunner, examples, self.weights, bag_table, threads=threads)
            self._runner = self._create_runner(streams=streams, updates_weights=True)
        self.state_bytes = sum(tensor.nbytes for tensor in self.weights.get_tensors().values())
        check_tiles = max(MIN_CHECK_TILES, settings.dims * sum(row_counts) // WEIGHTS_PER_TILE)
        self.check_interval = min(check_tiles // len(streams) + 1, MAX_CHECK_BATCHES)

    def train_batches(self, max_batches: int, key: int, first_lr: float, last_lr: float) -> tuple[int, bool]:
        with use_device(self._device):
            return self._runner.run_batches(max_batches, key, first_lr, last_lr)

    def accumulate_loss(self, streams: Streams, key: int) -> None:
        with use_device(self._device):
            runner = self._create_runner(streams=streams, updates_weights=False)
            while not runner.run_batches(1 << 30, key, 0, 0)[1]:
                release_mapped_pages(runner.examples.tokens)

    def check_weights(self) -> bool:
        with use_device(self._device):
            max_weight = self.weights.find_max_weight()
            self.weights.widen_range_if_needed(max_weight)
        return max_weight <= MAX_WEIGHT

    def read_rows(self, matrix: MatrixName, rows: NDArray[np.integer] | None = None) -> NDArray[np.float32]:
        with use_device(self._device):
            values = getattr(self.weights, matrix).values
            if rows is not None:
                values = values[self.weights.upload_array(rows, np.int64)]
            return self.weights.read_matrix(values)

    def write_rows(self, matrix: MatrixName, rows: NDArray[np.integer], values: NDArray[np.floating]) -> None:
        with use_device(self._device):
            self.weights.write_rows(getattr(self.weights, matrix), rows, values)

    def compute_word_vectors(self, inputs: InputRows) -> NDArray[np.float32]:
        weights, vectors = self.weights, np.empty((inputs.word_count, self.weights.dims), np.float32)
        with use_device(self._device):
            for words in split_into_blocks(inputs.word_count, weights.width, self._device):
                offsets = inputs.source_offsets[words.start : words.stop + 1]
                sources, word_count = slice(offsets[0], offsets[-1]), len(offsets) - 1
                means = sum_weighted_rows(
                    weights,
                    word_count,
                    weights.upload_array(np.repeat(np.arange(word_count), np.diff(offsets)), np.int64),
                    weights.upload_array(inputs.sources[sources], np.int64),
                    weights.upload_array(inputs.weights[sources], np.float32),
                )
                torch.from_numpy(vectors[words]).copy_(means[:, : weights.dims])
        return vectors

    def get_state(self) -> dict[str, NDArray[Any]]:
        return {name: tensor.cpu().numpy() for name, tensor in self.weights.get_tensors().items()}

    def set_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        with use_device(self._device):
            for name, tensor in self.weights.get_tensors().items():
                tensor.copy_(torch.from_numpy(state[name]))

    def release_training_memory(self) -> None:
        del self._runner, self._create_runner, self.weights.outputs
        self.weights.inputs.adam = None
