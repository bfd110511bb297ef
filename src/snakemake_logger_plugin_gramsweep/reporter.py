"""Turns Snakemake's log records into a live display on a terminal, and a line per run anywhere else."""

import logging
import os
import threading
from pathlib import Path
from typing import Any

from rich.console import Console, RenderableType
from rich.live import Live
from snakemake.logging import DefaultFormatter, show_logs
from snakemake_interface_logger_plugins.common import LogEvent

from gramsweep.formatting import format_count
from gramsweep.sweep.events import PLUGIN_VARIABLE, read_log_messages
from gramsweep.sweep.manifests import read_manifest
from snakemake_logger_plugin_gramsweep.display import (
    format_remaining_time,
    format_speed,
    format_status,
    render_progress,
)
from snakemake_logger_plugin_gramsweep.progress import ActiveJob, SweepProgress

_STATUS_INTERVAL_SECONDS = 600  # Off a terminal, so that the output of a long run shows that it is alive.
# Snakemake's other informational messages stay in its log file.
_SHOWN_MESSAGES = (
    "Nothing to be done",
    "Terminating",
    "Will exit",
    "Creating conda",
    "Pulling",
    "Waiting at",
)
# These repeat, in general terms, a failure that has been shown with its cause.
_HIDDEN_ERRORS = ("Exiting because a job", "At least one job did not complete")


class TerminalReporter:
    def __init__(self, options: Any) -> None:
        os.environ[PLUGIN_VARIABLE] = "1"
        self._options = options
        self._console = Console(stderr=not options.stdout, no_color=options.nocolor or None)
        self._progress = SweepProgress()
        self._lock = threading.Lock()  # The display is refreshed by another thread.
        self._closed = threading.Event()
        self._live: Live | None = None
        self._has_display = False
        # None once jobs are being executed. A command such as `--delete-all-output` prints these at its end.
        self._deferred_messages: list[str] | None = []
        self._shown_warnings: set[str] = set()
        self._process_error = ""
        self._report_directory: str | None = None
        self._has_error = False

    def handle_record(self, record: Any) -> None:
        event, message = getattr(record, "event", None), record.getMessage()
        if schedule := getattr(record, "schedule", None):
            with self._lock:
                self._progress.add_jobs(schedule.jobs)
                self._progress.unscheduled_run_count, self._progress.unscheduled_seconds = (
                    schedule.unscheduled_runs
                )
            self._report_directory = schedule.report_directory
        elif event == LogEvent.WORKFLOW_STARTED:
            self._deferred_messages = None
        elif event == LogEvent.JOB_INFO:
            self._start_job(record)
        elif event == LogEvent.JOB_FINISHED:
            self._finish_job(record.job_id)
        elif event == LogEvent.JOB_ERROR:
            self._fail_job(record)
        elif record.levelno >= logging.ERROR:
            self._show_error(record, message)
        elif record.levelno >= logging.WARNING:
            self._print(message, "yellow")
        elif self._deferred_messages is not None:
            self._deferred_messages.append(message)
        elif (
            hasattr(record, "is_notice")
            or message.startswith(_SHOWN_MESSAGES)
            or (self._has_error and message.startswith("Complete log"))
        ):
            self._print(message)

    def close(self) -> None:
        self._closed.set()
        if self._live:
            self._live.stop()
        for message in self._deferred_messages or []:
            self._print(message)
        progress = self._progress
        done_count, _, failed_count, run_count = progress.count_runs()
        if run_count:
            self._print(f"{done_count} of {format_count(run_count, 'run')} done, {failed_count} failed.")
        if self._has_error or progress.scheduled.keys() - progress.finished - progress.failed:
            if progress.scheduled:
                self._print("The sweep is incomplete. The same command resumes it.", "red")
        elif self._report_directory and self._deferred_messages is None:
            from gramsweep.report.terminal import print_summary

            self._console.print()
            print_summary(Path(self._report_directory), self._console)

    def _start_job(self, record: Any) -> None:
        name = next(iter(record.wildcards.values()), "")
        with self._lock:
            self._progress.start_job(
                record.jobid, ActiveJob(record.rule_name, name, next(iter(record.log), None))
            )
        if not self._has_display:
            self._has_display = True
            if self._console.is_interactive:
                self._live = Live(console=self._console, get_renderable=self._render, transient=True)
                self._live.start()
            else:
                threading.Thread(target=self._print_status_periodically, daemon=True).start()

    def _finish_job(self, job_id: int) -> None:
        progress = self._progress
        job = progress.active.get(job_id) or ActiveJob("job", str(job_id), None)
        is_run = progress.is_run(job_id)
        manifest = read_manifest(progress.scheduled[job_id].manifest) if is_run else {}
        with self._lock:
            progress.end_job(job_id, has_failed="failure" in manifest)
        if "failure" in manifest:
            self._show_failure(job, manifest["failure"])
            return
        for warning in read_log_messages(job.log_path, "WARNING") if job.log_path else []:
            if warning not in self._shown_warnings:
                self._shown_warnings.add(warning)
                self._print(f"{job.label}: {warning}", "yellow")
        if is_run and not self._live:
            done_count, _, failed_count, run_count = progress.count_runs()
            details = [format_remaining_time(progress)]
            if speed := manifest.get("words_per_second"):
                details = [f"{manifest['seconds']:.1f} s", format_speed(speed), *details]
            if (status := manifest.get("outcome", {}).get("status", "done")) != "done":
                details.insert(0, status)  # Of a tuning trial.
            self._print(
                f"[{done_count + failed_count}/{run_count}] {job.name}: {', '.join(filter(None, details))}"
            )

    def _fail_job(self, record: Any) -> None:
        self._has_error = True
        job = self._progress.active.get(record.jobid) or ActiveJob(record.rule_name, "", None)
        with self._lock:
            self._progress.end_job(record.jobid, has_failed=True)
        # A job that was killed, or that belongs to another workflow, has logged no error in our format.
        errors = read_log_messages(job.log_path, "ERROR") if job.log_path else []
        self._show_failure(job, errors[-1] if errors else record.rule_msg or self._process_error, record.log)
        self._process_error = ""
        if self._options.show_failed_logs:
            self._print("\n".join(show_logs(record.log)))

    def _show_failure(self, job: ActiveJob, cause: str, log_paths: list[str] | None = None) -> None:
        self._print(f"Failed: {job.label}", "bold red")
        for line in cause.splitlines():
            self._print(f"  {line}")
        for path in log_paths or ([job.log_path] if job.log_path else []):
            self._print(f"  Log: {path}")

    def _show_error(self, record: logging.LogRecord, message: str) -> None:
        self._has_error = True
        if "CalledProcessError" in message:
            self._process_error = message.strip().splitlines()[-1]
        elif not any(text in message for text in _HIDDEN_ERRORS):
            self._print(DefaultFormatter().format(record), "red")

    def _render(self) -> RenderableType:
        with self._lock:
            self._progress.read_progress_files()
            return render_progress(self._progress)

    def _print_status_periodically(self) -> None:
        while not self._closed.wait(_STATUS_INTERVAL_SECONDS):
            with self._lock:
                self._progress.read_progress_files()
                status = format_status(self._progress)
            self._print(status)

    def _print(self, text: str, style: str | None = None) -> None:
        self._console.print(text, style=style, markup=False, emoji=False, highlight=False, soft_wrap=True)
