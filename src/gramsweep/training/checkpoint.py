"""Saving a trainer's state, and resuming from it at any thread count."""

import json
import logging
import time
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from gramsweep.errors import InputError
from gramsweep.io.files import write_atomically
from gramsweep.training.history import Epoch
from gramsweep.training.trainer import Trainer, TrainerProgress

log = logging.getLogger(__name__)
INTERVAL_SECONDS = 60.0
MAX_TIME_FRACTION = 0.03  # Of the run that is spent on saving.
MAX_INTERRUPT_SECONDS = 0.5  # By which a save may delay the exit after Ctrl-C.
_ASSUMED_BYTES_PER_SECOND = 500e6


class CheckpointError(InputError):
    """A checkpoint is damaged, or belongs to another run."""


class Checkpoint:
    """`metadata` identifies the run: the version, the settings and the digests of its inputs."""

    def __init__(self, path: Path, trainer: Trainer, metadata: dict[str, Any], interval: float) -> None:
        self.path, self._trainer, self._metadata, self._interval = path, trainer, metadata, interval
        self._save_seconds = trainer.backend.state_bytes / _ASSUMED_BYTES_PER_SECOND
        self._last_save_time = time.monotonic()

    def save_if_due(self) -> None:
        interval = max(self._interval, self._save_seconds / MAX_TIME_FRACTION)
        if time.monotonic() - self._last_save_time >= interval:
            self._save_state()

    def save_if_quick(self) -> None:
        if self._save_seconds <= MAX_INTERRUPT_SECONDS:
            self._save_state()

    def _save_state(self) -> None:
        trainer, start = self._trainer, time.monotonic()
        header = json.dumps({"metadata": self._metadata, "progress": asdict(trainer.progress)})
        arrays: dict[str, Any] = trainer.backend.get_state()
        with write_atomically(self.path) as temporary_path, temporary_path.open("wb") as file:
            np.savez(file, header=header, streams=trainer.streams, **arrays)
        self._last_save_time = time.monotonic()
        self._save_seconds = self._last_save_time - start

    def restore_state(self) -> None:
        """Raise CheckpointError, with the trainer unchanged, unless the file is intact and of this run."""
        trainer = self._trainer
        try:
            with zipfile.ZipFile(self.path) as archive:
                if archive.testzip():
                    raise zipfile.BadZipFile
            with np.load(self.path) as saved:
                header = json.loads(saved["header"].item())
                if difference := _describe_difference(header["metadata"], self._metadata):
                    raise CheckpointError(f"{self.path} belongs to another run ({difference})")
                trainer.streams[...] = saved["streams"]
                trainer.backend.set_state(saved)
        except zipfile.BadZipFile, KeyError:
            raise CheckpointError(f"{self.path} is damaged, or is not a checkpoint of this version") from None
        history = [Epoch(**epoch) for epoch in header["progress"].pop("history")]
        trainer.progress = TrainerProgress(history, **header["progress"])
        log.info("Resuming from %s, in epoch %d.", self.path, len(history) + 1)


def _describe_difference(saved: dict[str, Any], current: dict[str, Any]) -> str | None:
    for table in current | saved:
        saved_table, current_table = saved.get(table, {}), current.get(table, {})
        for key in current_table | saved_table:
            if (old := saved_table.get(key)) != (new := current_table.get(key)):
                return f"{table}.{key} is {old!r:.24} in the checkpoint and {new!r:.24} in this run"
    return None
