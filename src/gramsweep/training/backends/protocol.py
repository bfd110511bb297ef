"""The interface between the trainer and a back end."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from gramsweep.settings.train import TrainSettings
from gramsweep.training.examples import Examples
from gramsweep.training.input_rows import InputRows
from gramsweep.training.streams import Streams

type MatrixName = Literal["inputs", "outputs"]


class Backend(Protocol):
    """An input matrix, an output matrix and the optimiser's state, in any layout and on any device.

    Rows cross this interface as float32 host arrays of shape (row_count, dims). Calls never overlap, but
    they come from more than one thread. No result may depend on `threads`, or on how the batches are
    divided among calls of `train_batches`.
    """

    @property
    def state_bytes(self) -> int:
        """The total size of the arrays that `get_state` returns."""

    @property
    def check_interval(self) -> int:
        """The number of batches after which the cost of one `check_weights` is negligible."""

    def __init__(
        self,
        examples: Examples,
        streams: Streams,
        row_counts: tuple[int, int],
        settings: TrainSettings,
        threads: int,
    ) -> None:
        """Allocate matrices with (input, output) `row_counts`, and initialise them from `settings.seed`.

        `streams` is shared with the trainer, which rewinds or restores it in place between calls.
        """

    def train_batches(self, max_batches: int, key: int, first_lr: float, last_lr: float) -> tuple[int, bool]:
        """Train on 1 to `max_batches` batches, and return within about 0.1 seconds.

        `key` seeds the epoch's random draws. The learning rate falls linearly from `first_lr` at the
        streams' starts to `last_lr` at their ends. On return, the streams' `cursor`, `pairs` and `loss`
        account for exactly the batches that the weights include.

        Returns the number of batches trained, and whether every stream has reached its end.
        """

    def accumulate_loss(self, streams: Streams, key: int) -> None:
        """Advance the held-out `streams` to their ends, summing `pairs` and `loss` without any update."""

    def check_weights(self) -> bool:
        """Return False if the weights have diverged.

        Called at fixed batch indices, so it may rescale the weights without affecting repeatability.
        """

    def read_rows(self, matrix: MatrixName, rows: NDArray[np.integer] | None = None) -> NDArray[np.float32]:
        """Return a copy of `rows` of `matrix`; by default, of all its rows."""

    def write_rows(self, matrix: MatrixName, rows: NDArray[np.integer], values: NDArray[np.floating]) -> None:
        """Set `rows` of `matrix` to `values`. Called only before training."""

    def compute_word_vectors(self, inputs: InputRows) -> NDArray[np.float32]:
        """Return each word's mean of its input rows, weighted by `inputs.multiplicities`."""

    def get_state(self) -> dict[str, NDArray[Any]]:
        """Return the host arrays that a checkpoint needs besides the streams. They may be views."""

    def set_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Restore what `get_state` returned in a run with the same settings and any thread count."""

    def release_training_memory(self) -> None:
        """Free everything but the input matrix. Only that matrix is read afterwards."""
