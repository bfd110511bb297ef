"""Inputs, timing and table rows for the benchmark suites."""

import lzma
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

TABLE_HEADER = (
    "| Job | gramsweep | Baseline | Baseline cost | Speedup | Range | Notes |\n|---|---|---|---|---|---|---|"
)


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float | None = None
    score: float | None = None


@dataclass
class Row:
    """One comparison. `timings[i]` and `baseline_timings[i]` were measured consecutively."""

    name: str
    baseline_name: str
    timings: list[Timing] = field(default_factory=list)
    baseline_timings: list[Timing] = field(default_factory=list)
    note: str = ""

    def format_markdown(self) -> str:
        seconds = [timing.seconds for timing in self.timings]
        baseline_seconds = [timing.seconds for timing in self.baseline_timings]
        speedup = statistics.median(baseline_seconds) / statistics.median(seconds)
        min_speedup, max_speedup = min(baseline_seconds) / max(seconds), max(baseline_seconds) / min(seconds)
        cells = [
            self.name,
            _format_cost(self.timings),
            self.baseline_name,
            _format_cost(self.baseline_timings),
            f"{speedup:.2f}x",
            f"{min_speedup:.2f} to {max_speedup:.2f}" if len(seconds) > 1 else "",
            self.note,
        ]
        return f"| {' | '.join(cells)} |"


def _format_cost(timings: Sequence[Timing]) -> str:
    """Format the median time, the maximum peak memory and the mean score."""
    parts = [f"{statistics.median(timing.seconds for timing in timings):.3g} s"]
    if peaks_mb := [timing.peak_mb for timing in timings if timing.peak_mb]:
        parts.append(f"{max(peaks_mb):.0f} MB")
    if scores := [timing.score for timing in timings if timing.score is not None]:
        parts.append(f"score {statistics.fmean(scores):.1f}")
    return ", ".join(parts)


@dataclass(frozen=True)
class SuiteContext:
    data_directory: Path
    work_directory: Path
    quick: bool
    thread_count: int
    repeat_count: int
    peer_repeat_count: int

    @property
    def seeds(self) -> range:
        return range(1, self.repeat_count + 1)

    def get_corpus(self, name: str) -> Path:
        """Return a decompressed copy of a corpus in the data directory, such as `en/wiki-17m.txt`."""
        path = self.work_directory / Path(name).name
        if not path.exists():
            temporary_path = path.with_suffix(".part")
            with lzma.open(self.data_directory / f"{name}.xz") as source, temporary_path.open("wb") as target:
                shutil.copyfileobj(source, target)
            temporary_path.rename(path)
        return path

    def get_english_corpus(self) -> Path:
        return self.get_corpus("en/wiki-leads.txt" if self.quick else "en/wiki-17m.txt")

    def measure_row(
        self,
        name: str,
        measure: Callable[[], Timing],
        baseline_name: str,
        measure_baseline: Callable[[], Timing],
    ) -> Row:
        """Call `measure` and `measure_baseline` alternately, `repeat_count` times each."""
        row = Row(name, baseline_name)
        for _ in range(self.repeat_count):
            row.timings.append(measure())
            row.baseline_timings.append(measure_baseline())
        return row


def write_slice(corpus: Path, start_fraction: float, stop_fraction: float) -> Path:
    """Write the lines between two fractions of the line count of `corpus` to a file next to it."""
    lines = corpus.read_bytes().splitlines(keepends=True)
    path = corpus.with_stem(f"{corpus.stem}-{start_fraction}-{stop_fraction}")
    path.write_bytes(b"".join(lines[int(start_fraction * len(lines)) : int(stop_fraction * len(lines))]))
    return path


def time_call(function: Callable[[], object]) -> Timing:
    start_time = time.perf_counter()
    function()
    return Timing(time.perf_counter() - start_time)


def time_process(*command: object, cwd: Path | None = None) -> Timing:
    """Run `command`, and return its wall time and peak memory as measured by GNU time."""
    arguments = list(map(str, command))
    with tempfile.NamedTemporaryFile("r") as report_file:
        time_command = ["time", "--format=%e %M", f"--output={report_file.name}", *arguments]
        process = subprocess.run(time_command, cwd=cwd, capture_output=True, text=True)
        if process.returncode:
            raise RuntimeError(f"{' '.join(arguments)} failed:\n{process.stderr[-2000:]}")
        seconds, peak_kib = map(float, report_file.read().split())
    return Timing(seconds, peak_kib * 1024 / 1e6)
