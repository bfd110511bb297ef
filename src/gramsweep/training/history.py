"""What a run reports to its callback, and how the callback controls the run."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gramsweep.embeddings import Embeddings


@dataclass(frozen=True)
class Epoch:
    """The measurements of one completed epoch.

    Attributes
    ----------
    epoch : int
        The epoch's number, from 1.
    pairs : int
        The number of (input, target) pairs trained.
    loss : float or None
        The mean loss per pair; None if subsampling left no pair.
    lr : float
        The learning rate at the start of the epoch.
    seconds, words_per_second : float
        The training time, and the speed in tokens before subsampling.
    holdout_loss : float or None
        The mean loss on the `holdout` fraction of the corpus.
    scores : dict of str to float
        The score on each benchmark of `watch`.
    """

    epoch: int
    pairs: int
    loss: float | None
    lr: float
    seconds: float
    words_per_second: float
    holdout_loss: float | None = None
    scores: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Progress:
    """The argument of a callback, which is called about ten times a second and after each epoch.

    Attributes
    ----------
    fraction : float
        The completed fraction of the whole run.
    epochs : int
        The number of epochs planned.
    lr : float
        The current learning rate.
    loss : float or None
        The mean loss per pair in the current epoch; None before its first pair.
    words_per_second, seconds_left : float
        The recent speed, and the estimated remaining time.
    history : sequence of Epoch
        The completed epochs.
    epoch_ended : bool
        True in the one call that follows each epoch.

    Examples
    --------
    >>> def stop_when_similar(progress):
    ...     if progress.epoch_ended and progress.get_model().similarity("king", "queen") > 0.7:
    ...         progress.stop()
    >>> model = gramsweep.train("corpus.txt", callback=stop_when_similar)
    """

    fraction: float
    epochs: int
    lr: float
    loss: float | None
    words_per_second: float
    seconds_left: float
    history: Sequence[Epoch]
    epoch_ended: bool = False

    def get_model(self) -> Embeddings:
        """Return a copy of the model as it is now, without post-processing. Training is not affected."""
        return _get_active_control().build_model()

    def stop(self) -> None:
        """End training when the callback returns. The run returns, and saves, the model as it is now."""
        _get_active_control().is_stop_requested = True


Callback = Callable[[Progress], object]


@dataclass
class RunControl:
    """Kept out of `Progress`, so that a stored or pickled report holds no weights."""

    build_model: Callable[[], Embeddings]
    is_stop_requested: bool = False

    def run_callback(self, callback: Callback, progress: Progress) -> None:
        with _ACTIVE_CONTROL.set(self):
            callback(progress)


_ACTIVE_CONTROL: ContextVar[RunControl] = ContextVar("active_control")


def _get_active_control() -> RunControl:
    if (control := _ACTIVE_CONTROL.get(None)) is None:
        raise RuntimeError("Progress.get_model and Progress.stop work only inside the callback")
    return control
