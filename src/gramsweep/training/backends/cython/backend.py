"""The `Backend` that calls the Cython kernel."""

from collections.abc import Mapping
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsweep.kernels.workspace import Workspace
from gramsweep.settings.train import TrainSettings
from gramsweep.training.backends.cython.simd import get_instruction_set
from gramsweep.training.backends.cython.thread_tuning import ThreadCountTuner
from gramsweep.training.backends.cython.weights import Weights
from gramsweep.training.backends.protocol import MatrixName
from gramsweep.training.examples import Examples
from gramsweep.training.input_rows import InputRows
from gramsweep.training.mapped_pages import release_mapped_pages
from gramsweep.training.streams import Streams

# A check reads every weight, so the interval between checks grows with the model.
WEIGHTS_PER_TILE, MIN_CHECK_TILES = 400, 2048
MAX_SATURATED_FRACTION, MIN_EXPONENT = 0.01, 4


class CythonBackend:
    def __init__(
        self,
        examples: Examples,
        streams: Streams,
        row_counts: tuple[int, int],
        settings: TrainSettings,
        threads: int,
    ) -> None:
        self.weights = Weights.create_random(row_counts, examples.initial_output_bound, settings, threads)
        self.state_bytes = sum(array.nbytes for array in self.get_state().values())
        weight_count = settings.dims * sum(row_counts)
        self.check_interval = max(MIN_CHECK_TILES, weight_count // WEIGHTS_PER_TILE) // len(streams) + 1
        self._examples, self._threads = examples, threads
        self._tuner = ThreadCountTuner(min(threads, len(streams)))
        self._workspace = Workspace(examples, self.weights, streams, threads)
        self._run_kernel = import_module(f"gramsweep.kernels.batches_{get_instruction_set()}").run_batches

    def train_batches(self, max_batches: int, key: int, first_lr: float, last_lr: float) -> tuple[int, bool]:
        self._workspace.configure(key, first_lr, last_lr, self.weights.unit, True)
        return self._tuner.run_batches(partial(self._run_kernel, self._workspace), max_batches)

    def accumulate_loss(self, streams: Streams, key: int) -> None:
        workspace = Workspace(self._examples, self.weights, streams, self._threads)
        workspace.configure(key, 0, 0, self.weights.unit, False)
        tuner = ThreadCountTuner(self._tuner.threads)
        while not tuner.run_batches(partial(self._run_kernel, workspace), 1 << 30)[1]:
            release_mapped_pages(self._examples.tokens)

    def check_weights(self) -> bool:
        saturated_fraction = self.weights.widen_range_if_needed(self._tuner.threads)
        return saturated_fraction <= MAX_SATURATED_FRACTION and self.weights.exponent >= MIN_EXPONENT

    def read_rows(self, matrix: MatrixName, rows: NDArray[np.integer] | None = None) -> NDArray[np.float32]:
        values = getattr(self.weights, matrix)
        return self.weights.read_matrix(values if rows is None else values[rows], self._threads)

    def write_rows(self, matrix: MatrixName, rows: NDArray[np.integer], values: NDArray[np.floating]) -> None:
        self.weights.write_rows(getattr(self.weights, matrix), rows, values)

    def compute_word_vectors(self, inputs: InputRows) -> NDArray[np.float32]:
        return self.weights.compute_word_vectors(inputs, self._threads)

    def get_state(self) -> dict[str, NDArray[Any]]:
        return self.weights.get_arrays() | {"exponent": np.array(self.weights.exponent)}

    def set_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        for name, array in self.weights.get_arrays().items():
            array[...] = state[name]
        self.weights.exponent = int(state["exponent"])

    def release_training_memory(self) -> None:
        del self._workspace, self.weights.outputs, self.weights.input_moments, self.weights.output_moments
