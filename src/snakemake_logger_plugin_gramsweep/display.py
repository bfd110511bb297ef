"""Formats the progress of a sweep."""

from itertools import islice

from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.text import Text

from gramsweep.formatting import format_count
from gramsweep.sweep.units import format_duration
from snakemake_logger_plugin_gramsweep.progress import SweepProgress

_MAX_JOB_LINES = 8
_BAR_WIDTH = 78


def format_speed(words_per_second: float) -> str:
    return f"{words_per_second / 1e6:.2f}M words/s"


def format_remaining_time(progress: SweepProgress) -> str:
    seconds = progress.estimate_remaining_seconds()
    return f"about {format_duration(seconds)} left" if seconds else ""


def format_status(progress: SweepProgress) -> str:
    done_count, running_count, failed_count, run_count = progress.count_runs()
    if not run_count:
        return f"No run to train; {format_count(len(progress.finished), 'other job')} done"
    counts = f"{done_count} of {format_count(run_count, 'run')} done"
    counts += f", {running_count} running, {failed_count} failed"
    speed = progress.get_words_per_second()
    return "; ".join(
        filter(None, [counts, format_speed(speed) if speed else "", format_remaining_time(progress)])
    )


def render_progress(progress: SweepProgress) -> RenderableType:
    lines = [format_status(progress)]
    for job in islice(progress.active.values(), _MAX_JOB_LINES):
        lines.append(f"{'' if job.fraction is None else f'{job.fraction:.0%}':>5} {job.label}")
    if len(progress.active) > _MAX_JOB_LINES:
        lines.append(f"{'':>5} and {format_count(len(progress.active) - _MAX_JOB_LINES, 'more job')}")
    job_lines = [Text(line, "dim", no_wrap=True, overflow="ellipsis") for line in lines[1:]]
    bar = ProgressBar(total=1, completed=progress.get_fraction(), width=_BAR_WIDTH)
    return Group(bar, Text(), Text(lines[0], "bold"), *job_lines)
