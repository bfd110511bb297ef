"""Runs batches of the PyTorch back end on the weights of a `KernelHarness`."""

import numpy as np
import torch
from training.kernel_harness import LEARNING_RATE, KernelHarness

from gramsweep.kernels.planner import plan_batches
from gramsweep.training.backends.torch.bags import BagTable
from gramsweep.training.backends.torch.devices import use_device
from gramsweep.training.backends.torch.runner import supports_triton
from gramsweep.training.backends.torch.step import Step
from gramsweep.training.backends.torch.tiles import Tiles
from gramsweep.training.backends.torch.weights import Weights
from gramsweep.training.streams import create_streams
from gramsweep.training.tile_records import get_tile_dtype


class TorchHarness:
    """By default it runs the step that training uses on `device`."""

    def __init__(self, source: KernelHarness, device, uses_triton=None):
        self.source, self.device = source, torch.device(device)
        self.uses_triton = supports_triton(self.device) if uses_triton is None else uses_triton
        row_counts = len(source.weights.inputs), len(source.weights.outputs)
        self.weights = Weights(row_counts, 0.1, source.settings, self.device, 1)
        for name in ("inputs", "outputs"):
            values = source.weights.read_matrix(getattr(source.weights, name))
            self.weights.write_rows(getattr(self.weights, name), np.arange(len(values)), values)

    def read_matrices(self):
        """Return the matrices in the layout of `KernelHarness.read_matrices`."""
        inputs, outputs = (
            self.weights.read_matrix(matrix.values).astype(float)
            for matrix in (self.weights.inputs, self.weights.outputs)
        )
        rows = self.source.inputs
        return [inputs[rows.feature_rows], outputs] + [
            inputs[rows.row_count :]
        ] * self.source.settings.position_weights

    def create_step(self, keys, lr=LEARNING_RATE):
        """Return the step for one batch of each key's first tiles. A key of None gives empty tiles."""
        examples = self.source.examples
        records = np.zeros((len(keys), 1, self.source.streams), get_tile_dtype(examples))
        for key, batches in zip(keys, records, strict=True):
            if key is not None:
                streams = create_streams(0, len(examples.tokens), self.source.streams)
                plan_batches(examples, streams, batches, key, lr, lr, 1)
        records = records.ravel()
        record_bytes = torch.from_numpy(records.view(np.uint8).reshape(len(records), -1)).to(self.device)
        bag_table = BagTable.from_examples(examples, self.weights)
        arguments = examples, self.weights, bag_table, Tiles.from_bytes(record_bytes, records.dtype)
        if not self.uses_triton:
            return Step.from_records(*arguments, records)
        from gramsweep.training.backends.torch.triton_step import TritonStep

        return TritonStep(*arguments)

    def run_batch(self, keys, lr=LEARNING_RATE):
        """Return the batch's loss, its pairs and each matrix's change."""
        step, before = self.create_step(keys, lr), self.read_matrices()
        with use_device(self.device):
            loss = float(step.run_batch(True).sum())
        changes = [new - old for new, old in zip(self.read_matrices(), before, strict=True)]
        return loss, int(step.tiles.pair_count.sum()), changes
