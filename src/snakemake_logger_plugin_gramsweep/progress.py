"""Counts a sweep's runs, and estimates its throughput and remaining time."""

import time
from dataclasses import dataclass

from gramsweep.sweep.events import ScheduledJob, read_progress

# Until this fraction of the training is done, the measured rate is less reliable than the estimate.
_MIN_MEASURED_FRACTION = 0.02


@dataclass
class ActiveJob:
    rule: str
    name: str
    log_path: str | None
    fraction: float | None = None
    words_per_second: float = 0

    @property
    def label(self) -> str:
        return f"{self.rule} {self.name}".strip()


class SweepProgress:
    def __init__(self) -> None:
        self.scheduled: dict[int, ScheduledJob] = {}
        self.active: dict[int, ActiveJob] = {}
        self.finished: set[int] = set()
        self.failed: set[int] = set()
        self.unscheduled_run_count, self.unscheduled_seconds = 0, 0.0
        self._run_seconds: dict[int, float] = {}
        self._fractions: dict[int, float] = {}
        self._training_start_time: float | None = None

    def add_jobs(self, jobs: dict[int, ScheduledJob]) -> None:
        self.scheduled |= jobs
        self._run_seconds |= {key: job.training_seconds for key, job in jobs.items() if job.training_seconds}

    def is_run(self, job_id: int) -> bool:
        return job_id in self._run_seconds

    def start_job(self, job_id: int, job: ActiveJob) -> None:
        self.failed.discard(job_id)  # A retry.
        self.active[job_id] = job
        if self.is_run(job_id) and self._training_start_time is None:
            self._training_start_time = time.monotonic()

    def end_job(self, job_id: int, *, has_failed: bool) -> None:
        self.active.pop(job_id, None)
        (self.failed if has_failed else self.finished).add(job_id)

    def read_progress_files(self) -> None:
        for job_id, job in self.active.items():
            if self.is_run(job_id) and job.log_path and (progress := read_progress(job.log_path)):
                job.fraction, job.words_per_second = progress
                self._fractions[job_id] = job.fraction

    def count_runs(self) -> tuple[int, int, int, int]:
        """Return the numbers of runs that are done, running and failed, and their total."""
        run_ids = self._run_seconds.keys()
        return (
            len(run_ids & self.finished),
            len(run_ids & self.active.keys()),
            len(run_ids & self.failed),
            len(run_ids) + self.unscheduled_run_count,
        )

    def get_words_per_second(self) -> float:
        return sum(job.words_per_second for job in self.active.values())

    def get_fraction(self) -> float:
        """Return the fraction of the estimated training time that is done."""
        done_seconds, remaining_seconds = self._split_estimate()
        return done_seconds / (done_seconds + remaining_seconds) if remaining_seconds else 1

    def estimate_remaining_seconds(self) -> float:
        """Return the estimate for the remaining training, scaled by the speed so far."""
        done_seconds, remaining_seconds = self._split_estimate()
        if self._training_start_time is None:
            return remaining_seconds
        prior_seconds = _MIN_MEASURED_FRACTION * (done_seconds + remaining_seconds)
        elapsed_seconds = time.monotonic() - self._training_start_time
        return remaining_seconds and remaining_seconds * (elapsed_seconds + prior_seconds) / (
            done_seconds + prior_seconds
        )

    def _split_estimate(self) -> tuple[float, float]:
        done_seconds, remaining_seconds = 0.0, self.unscheduled_seconds
        for job_id, seconds in self._run_seconds.items():
            fraction = 1 if job_id in self.finished else self._fractions.get(job_id, 0)
            done_seconds += fraction * seconds
            if job_id not in self.failed:
                remaining_seconds += (1 - fraction) * seconds
        return done_seconds, remaining_seconds
