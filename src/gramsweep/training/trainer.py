"""The learning-rate schedule, the epochs and the divergence checks, for any back end."""

import math
import time
from dataclasses import dataclass, field

import numpy as np

from gramsweep.errors import DivergedError
from gramsweep.kernels.matrices import derive_key
from gramsweep.settings.train import TrainSettings
from gramsweep.training.backends import get_backend_class
from gramsweep.training.examples import Examples
from gramsweep.training.history import Epoch, Progress
from gramsweep.training.mapped_pages import release_mapped_pages
from gramsweep.training.streams import (
    compute_mean_loss,
    create_streams,
    find_holdout_start,
    rewind_streams,
)

HOLDOUT_KEY, FIRST_EPOCH_KEY = 3, 4  # Keys 1 and 2 of the seed initialise the matrices.
# Multiples of an untrained model's loss: between two checks; over any epoch; over a long or the last epoch.
MAX_RECENT_LOSS, MAX_EPOCH_LOSS, MAX_SUSTAINED_LOSS = 4, 2, 1.25
MIN_PAIRS = 100  # With fewer, a high mean loss may be sampling noise.
SUSTAINED_PAIRS = 10**7
# A run has collapsed if its rows have grown long, so it is not merely short, yet it predicts nothing.
MIN_COLLAPSED_NORM, MIN_COLLAPSED_LOSS = 2, 1.1  # The loss is a multiple of the baseline loss.
SAMPLED_ROWS, SAMPLED_TOKENS, MIN_SAMPLED_STREAMS = 256, 1 << 15, 16


@dataclass
class TrainerProgress:
    """What a checkpoint stores besides the streams and the back end's state."""

    history: list[Epoch] = field(default_factory=list)
    batch_count: int = 0
    next_check_batch: int = 1
    checked_loss: float = 0  # This epoch's sums at the last check.
    checked_pairs: int = 0
    epoch_seconds: float = 0
    has_trained_pairs: bool = False
    initial_norm: float = 0  # The median over input rows. It is large after a warm start.


class Trainer:
    def __init__(
        self, examples: Examples, row_counts: tuple[int, int], settings: TrainSettings, threads: int
    ) -> None:
        self.examples, self.settings, self.progress = examples, settings, TrainerProgress()
        self.token_count = find_holdout_start(examples.tokens, settings.holdout)
        self.streams = create_streams(0, self.token_count, examples.stream_count)
        self._input_row_count = row_counts[0]
        self.backend = get_backend_class(settings)(examples, self.streams, row_counts, settings, threads)

    @property
    def epoch_fraction(self) -> float:
        return int((self.streams["cursor"] - self.streams["start"]).sum()) / self.token_count

    def compute_lr(self, epoch_fraction: float) -> float:
        return self.settings.lr * (1 - (len(self.progress.history) + epoch_fraction) / self.settings.epochs)

    def train_batches(self) -> bool:
        """Train for about 0.1 seconds. Return True if all streams have reached the end of the epoch."""
        progress, start = self.progress, time.perf_counter()
        if not progress.batch_count:
            progress.initial_norm = self._compute_median_norm()
        key = derive_key(self.settings.seed, FIRST_EPOCH_KEY + len(progress.history))
        batch_count, epoch_ended = self.backend.train_batches(
            progress.next_check_batch - progress.batch_count, key, self.compute_lr(0), self.compute_lr(1)
        )
        progress.batch_count += batch_count
        progress.has_trained_pairs |= bool(self.streams["pairs"].any())
        release_mapped_pages(self.examples.tokens)
        # Checks fall on fixed batch indices, because a back end may rescale its weights in one.
        if progress.batch_count == progress.next_check_batch:
            self.check_divergence()
            progress.next_check_batch += min(3 * progress.batch_count, self.backend.check_interval)
        progress.epoch_seconds += time.perf_counter() - start
        return epoch_ended

    def check_divergence(self) -> None:
        self._check_loss()
        if not self.backend.check_weights():
            raise self._create_diverged_error()

    def _check_loss(self, max_mean_loss: float = math.inf) -> None:
        progress, untrained_loss = self.progress, self.examples.untrained_loss
        loss, pairs = float(self.streams["loss"].sum()), int(self.streams["pairs"].sum())
        recent_pairs = max(pairs - progress.checked_pairs, MIN_PAIRS)
        # Written so that a NaN loss fails the comparison.
        if not loss - progress.checked_loss <= MAX_RECENT_LOSS * untrained_loss * recent_pairs:
            raise self._create_diverged_error()
        max_mean_loss = MAX_SUSTAINED_LOSS if pairs > SUSTAINED_PAIRS else max_mean_loss
        if loss > max_mean_loss * untrained_loss * max(pairs, MIN_PAIRS):
            raise self._create_diverged_error()
        progress.checked_loss, progress.checked_pairs = loss, pairs

    def _compute_median_norm(self) -> float:
        rows = np.linspace(0, self._input_row_count - 1, SAMPLED_ROWS).astype(np.int64)
        return float(np.median(np.linalg.norm(self.backend.read_rows("inputs", rows), axis=1)))

    def _check_collapse(self) -> None:
        """Raise DivergedError if the final weights are finite but useless."""
        if self._compute_median_norm() < 2 * self.progress.initial_norm + MIN_COLLAPSED_NORM:
            return
        streams = create_streams(0, self.token_count, max(len(self.streams), MIN_SAMPLED_STREAMS))
        streams["end"] = np.minimum(streams["end"], streams["start"] + SAMPLED_TOKENS // len(streams) + 1)
        self.backend.accumulate_loss(streams, derive_key(self.settings.seed, HOLDOUT_KEY))
        pair_count = max(int(streams["pairs"].sum()), MIN_PAIRS)
        if streams["loss"].sum() > MIN_COLLAPSED_LOSS * self.examples.baseline_loss * pair_count:
            raise self._create_diverged_error()

    def _create_diverged_error(self) -> DivergedError:
        epoch = min(len(self.progress.history) + 1, self.settings.epochs)
        return DivergedError(
            f"training diverged in epoch {epoch} at a rate of {self.compute_lr(self.epoch_fraction):.3g}; "
            f"lower lr (now {self.settings.lr:g})"
        )

    def finish_epoch(self, scores: dict[str, float]) -> None:
        """Append the epoch, with its validation `scores`, to the history, and rewind the streams."""
        progress = self.progress
        epoch = Epoch(
            epoch=len(progress.history) + 1,
            pairs=int(self.streams["pairs"].sum()),
            loss=compute_mean_loss(self.streams),
            lr=self.compute_lr(0),
            seconds=progress.epoch_seconds,
            words_per_second=self.token_count / progress.epoch_seconds,
            holdout_loss=self._compute_holdout_loss(),
            scores=scores,
        )
        is_last = epoch.epoch == self.settings.epochs
        self._check_loss(MAX_SUSTAINED_LOSS if is_last else MAX_EPOCH_LOSS)
        if is_last:
            self._check_collapse()
        progress.history.append(epoch)
        progress.epoch_seconds = progress.checked_loss = progress.checked_pairs = 0
        rewind_streams(self.streams)

    def _compute_holdout_loss(self) -> float | None:
        """Every epoch uses the same random key, so that the losses are comparable."""
        if self.token_count == len(self.examples.tokens):
            return None
        streams = create_streams(self.token_count, len(self.examples.tokens), self.examples.stream_count)
        self.backend.accumulate_loss(streams, derive_key(self.settings.seed, HOLDOUT_KEY))
        return compute_mean_loss(streams)

    def report_progress(self) -> Progress:
        history, epochs, fraction = self.progress.history, self.settings.epochs, self.epoch_fraction
        recent = history[-3:]
        seconds = self.progress.epoch_seconds + sum(epoch.seconds for epoch in recent)
        epochs_per_second = max(len(recent) + fraction, 1e-9) / seconds
        completed_epochs = len(history) + fraction
        return Progress(
            fraction=completed_epochs / epochs,
            epochs=epochs,
            lr=self.compute_lr(fraction),
            loss=compute_mean_loss(self.streams),
            words_per_second=epochs_per_second * self.token_count,
            seconds_left=(epochs - completed_epochs) / epochs_per_second,
            history=history,
        )
