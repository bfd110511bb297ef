"""The progress display: a bar on a terminal, and log lines otherwise."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta

from gramsweep.training.history import Callback, Epoch, Progress

log = logging.getLogger(__name__)
LOG_INTERVAL_SECONDS = 30
MAX_EPOCH_LINES = 100


def _format_status(progress: Progress) -> str:
    loss = "" if progress.loss is None else f"loss {progress.loss:.3f}, "
    remaining = timedelta(seconds=round(min(progress.seconds_left, 1e9)))
    return f"{loss}lr {progress.lr:.4f}, {progress.words_per_second / 1e6:.2f}M words/s, {remaining} left"


def _format_epoch(epoch: Epoch, epochs: int) -> str:
    metrics = {"loss": epoch.loss, "held-out loss": epoch.holdout_loss, **epoch.scores}
    formatted = "".join(f"{name} {value:.4f}, " for name, value in metrics.items() if value is not None)
    speed = f"{epoch.words_per_second / 1e6:.2f}M words/s"
    return f"Epoch {epoch.epoch}/{epochs}: {formatted}lr {epoch.lr:.4g}, {speed}"


@contextmanager
def display_progress(bar: bool = True) -> Iterator[Callback]:
    """Yield the callback that updates the display. If `bar` is False, a terminal gets log lines too."""
    reported_epochs, last_log_time, live = 0, time.monotonic(), None

    def show_progress(progress: Progress) -> None:
        nonlocal reported_epochs, last_log_time
        for epoch in progress.history[reported_epochs:]:
            if epoch.epoch % -(-progress.epochs // MAX_EPOCH_LINES) == 0:
                (live.console.out if live else log.info)(_format_epoch(epoch, progress.epochs))
                last_log_time = time.monotonic()
        reported_epochs = len(progress.history)
        if live:
            live.update(live.task_ids[0], completed=progress.fraction, description=_format_status(progress))
        elif time.monotonic() - last_log_time > LOG_INTERVAL_SECONDS:
            log.info("%.1f%%: %s", 100 * progress.fraction, _format_status(progress))
            last_log_time = time.monotonic()

    with ExitStack() as stack:
        if bar and sys.stderr.isatty():
            from rich import console, progress

            columns = progress.BarColumn(), progress.TaskProgressColumn(), "{task.description}"
            terminal = console.Console(stderr=True, highlight=False)
            live = stack.enter_context(progress.Progress(*columns, console=terminal, transient=True))
            live.add_task("reading the corpus", total=1)
        yield show_progress
