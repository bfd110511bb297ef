"""What a sweep and its jobs tell the logger plugin. This module imports nothing heavy."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# Set by the plugin, which owns the terminal. Jobs then write only to their logs and progress files.
PLUGIN_VARIABLE = "GRAMSWEEP_LOGGER_PLUGIN"
LOG_FORMAT = "%(asctime)s %(levelname)s %(message)s"
_LOG_ENTRY_START = re.compile(r"^\d{4}-\d\d-\d\d [\d:,]+ ([A-Z]+) ", re.MULTILINE)


@dataclass(frozen=True)
class ScheduledJob:
    manifest: str
    training_seconds: float  # The estimate for a job that trains a model, divided by the runs at a time.


@dataclass(frozen=True)
class Schedule:
    """The attribute `schedule` of a log record, sent each time Snakemake has updated its graph."""

    jobs: dict[int, ScheduledJob]  # By job id. Only the sweep's jobs that still have to run.
    report_directory: str | None  # None if the targets do not include the report.
    # The trials and final runs that later rounds of tuning will add, and the sum of their `training_seconds`.
    unscheduled_runs: tuple[int, float] = (0, 0)


def get_progress_path(log_path: str) -> Path:
    return Path(log_path).with_suffix(".progress")


def write_progress(log_path: str, fraction: float, words_per_second: float) -> None:
    with suppress(OSError):
        get_progress_path(log_path).write_text(json.dumps([fraction, words_per_second]))


def read_progress(log_path: str) -> tuple[float, float] | None:
    """Return the fraction done and the words per second, or None if the file is absent or being written."""
    try:
        fraction, words_per_second = json.loads(get_progress_path(log_path).read_bytes())
    except OSError, ValueError:
        return None
    return fraction, words_per_second


def read_log_messages(log_path: str, level: str) -> list[str]:
    """Return the messages of `level` in a job's log."""
    try:
        fields = _LOG_ENTRY_START.split(Path(log_path).read_text(encoding="utf-8", errors="replace"))
    except OSError:
        return []
    entries = zip(fields[1::2], fields[2::2], strict=True)
    return [message.rstrip() for entry_level, message in entries if entry_level == level]
