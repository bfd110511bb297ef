"""Estimates each job's threads, memory, disk and time, and divides a machine among runs."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np

from gramsweep.sweep import paths
from gramsweep.sweep.plan import Sweep
from gramsweep.sweep.runs import Corpus, Run
from gramsweep.training.backends import list_visible_gpus
from gramsweep.training.cost import Cost, estimate_cost, estimate_speedup

CLUSTER_THREADS = 16
PROCESS_BYTES = 300e6  # Python, the libraries and the buffers of a streaming job.
_STARTUP_SECONDS = 1
_BYTES_PER_TOKEN = 6
_COMPRESSED_SUFFIXES, _COMPRESSION_RATIO = (".gz", ".bz2", ".xz", ".zst", ".zip", ".parquet"), 4
_UNKNOWN_DOWNLOAD_BYTES = 10**8
_WORDS_PER_ROOT_TOKEN = (
    40  # Heaps' law at mincount 1. A higher cutoff keeps about mincount^-0.5 of the words.
)
_TEXT_BYTES_PER_SECOND = 10e6  # Of xz and bzip2, which are slower than the stages that follow.
_SEGMENTED_BYTES_PER_SECOND = 1e6
_SORTED_TABLE_BYTES_PER_BYTE = 5  # 100 bytes for a row of about 20.
_MODEL_BYTES_PER_SECOND = 10e6
_MAX_REPORT_THREADS = 4
_MAX_GPU_RUN_THREADS = 8  # They only plan batches.
_TORCH_BYTES, _TORCH_STARTUP_SECONDS = 2e9, 15


@dataclass(frozen=True)
class Machine:
    """The limits of local execution."""

    cores: int
    memory_bytes: int
    max_jobs: int | None = None
    gpu_count: int = 0


@dataclass(frozen=True)
class ResourceRequest:
    threads: int
    memory_bytes: float
    disk_bytes: float
    seconds: float
    gpu_count: int = 0

    @property
    def mem_mb(self) -> int:
        return math.ceil(1.2 * (self.memory_bytes + PROCESS_BYTES) / 1e6)

    @property
    def disk_mb(self) -> int:
        return math.ceil(self.disk_bytes / 1e6)

    @property
    def runtime(self) -> int:
        """The time limit on a cluster in minutes, with a margin for a slow node."""
        return 10 + math.ceil(3 * self.seconds / 60)


def count_gpus(sweep: Sweep) -> int:
    """Return the number of this machine's GPUs, or 0 if no run of `sweep` needs one."""
    if not any(run.uses_gpu for run in sweep.trained_runs):
        return 0
    return 1 if sys.platform == "darwin" else len(list_visible_gpus())


def estimate_duration(cost: Cost, threads: int) -> float:
    return _STARTUP_SECONDS + cost.core_seconds / estimate_speedup(cost.tiles_per_batch, threads)


def choose_thread_count(run_count: int, cost: Cost, cores: int, max_concurrent_runs: int) -> int:
    """Return the threads per run that minimise the time to finish `run_count` runs of `cost`."""

    def estimate_total_seconds(threads: int) -> float:
        concurrent_runs = max(1, min(cores // threads, max_concurrent_runs))
        return math.ceil(run_count / concurrent_runs) * estimate_duration(cost, threads)

    return min(range(1, cores + 1), key=estimate_total_seconds)


def estimate_text_bytes(corpus: Corpus) -> int:
    """Estimate the decompressed size. That of a download is a guess until the file exists."""
    if corpus.settings.url and not Path(corpus.files[0]).exists():
        return _UNKNOWN_DOWNLOAD_BYTES
    return _sum_text_bytes(corpus)


@cache
def _sum_text_bytes(corpus: Corpus) -> int:
    return sum(
        path.stat().st_size * (_COMPRESSION_RATIO if path.suffix.lower() in _COMPRESSED_SUFFIXES else 1)
        for path in map(Path, corpus.files)
    )


@cache
def _read_vocabulary_size(path: Path, _mtime: int) -> tuple[int, int] | None:
    try:
        with np.load(path) as arrays:
            return len(arrays["counts"]), int(arrays["total_tokens"])
    except Exception:
        return None  # A damaged file, which the sweep is about to replace.


class ResourceEstimator:
    """`machine` is None if the jobs go to a cluster. `pending_runs` are the runs that will share it.

    Snakemake asks again when a job is ready to start, so no estimate is kept beyond a change of its basis.
    """

    def __init__(self, sweep: Sweep, machine: Machine | None, pending_runs: Sequence[Run]) -> None:
        self.machine = machine
        self.cores = machine.cores if machine else sweep.execution.threads or CLUSTER_THREADS
        self._sweep = sweep
        self._pending_runs = [run for run in pending_runs if not run.uses_gpu] or pending_runs
        self._run_per_vocabulary = {sweep.get_run_path(paths.VOCABULARY, run): run for run in pending_runs}
        self._thread_counts: dict[tuple[tuple[int, int], ...], int] = {}

    def get_run_threads(self) -> int:
        fixed_threads = self._sweep.execution.threads
        if fixed_threads or not self.machine:
            return min(fixed_threads or self.cores, self.cores)
        sizes = tuple(map(self.estimate_corpus_size, self._run_per_vocabulary.values()))
        if sizes not in self._thread_counts:
            costs = list(map(self.estimate_cost, self._pending_runs))
            max_mb = ResourceRequest(1, max(cost.memory_bytes for cost in costs), 0, 0).mem_mb
            max_runs = min(self.machine.memory_bytes // 10**6 // max_mb, self.machine.max_jobs or self.cores)
            median_cost = sorted(costs, key=lambda cost: cost.tiles_per_batch)[len(costs) // 2]
            mean_cost = replace(median_cost, core_seconds=fmean(cost.core_seconds for cost in costs))
            self._thread_counts[sizes] = choose_thread_count(len(costs), mean_cost, self.cores, max_runs)
        return self._thread_counts[sizes]

    def estimate_corpus_size(self, run: Run) -> tuple[int, int]:
        """Return the numbers of words and tokens: as counted, or before that from the size of the files."""
        path = Path(self._sweep.get_run_path(paths.VOCABULARY, run))
        if path.is_file() and (size := _read_vocabulary_size(path, path.stat().st_mtime_ns)):
            return size
        token_count = 1 + estimate_text_bytes(run.corpus) // _BYTES_PER_TOKEN
        word_count = _WORDS_PER_ROOT_TOKEN * math.sqrt(token_count / max(run.settings.mincount, 1))
        return min(run.settings.target_size or math.ceil(word_count), token_count), token_count

    def estimate_cost(self, run: Run) -> Cost:
        return estimate_cost(run.settings, *self.estimate_corpus_size(run))

    def estimate_normalisation(self, corpus: Corpus) -> ResourceRequest:
        size, settings = estimate_text_bytes(corpus), corpus.settings
        if settings.tokenizer == "japanese" or settings.layout == "mediawiki":
            seconds = size / _SEGMENTED_BYTES_PER_SECOND / math.sqrt(self.cores)
            return ResourceRequest(self.cores, PROCESS_BYTES * self.cores / 2, size, seconds)
        memory_bytes = 10e6 * self.cores + (size / 2 if settings.deduplicate else 0)
        if settings.group_column:  # All rows are sorted in memory.
            memory_bytes += PROCESS_BYTES + _SORTED_TABLE_BYTES_PER_BYTE * size
        return ResourceRequest(self.cores, memory_bytes, size, size / _TEXT_BYTES_PER_SECOND)

    def estimate_scan(self, run: Run) -> ResourceRequest:
        """For counting, encoding or indexing subwords."""
        word_count, token_count = self.estimate_corpus_size(run)
        seconds = token_count * _BYTES_PER_TOKEN / _TEXT_BYTES_PER_SECOND
        return ResourceRequest(self.cores, 1000 * word_count + 60e6 * self.cores, 4 * token_count, seconds)

    def estimate_training(self, run: Run) -> ResourceRequest:
        cost, threads = self.estimate_cost(run), self.get_run_threads()
        if run.uses_gpu and self.machine and not self._sweep.execution.threads:
            threads = max(1, min(_MAX_GPU_RUN_THREADS, self.cores // max(self.machine.gpu_count, 1)))
        is_torch = run.settings.backend == "torch"
        seconds = estimate_duration(cost, threads) + is_torch * _TORCH_STARTUP_SECONDS
        memory_bytes = cost.memory_bytes + is_torch * _TORCH_BYTES
        return ResourceRequest(threads, memory_bytes, cost.disk_bytes, seconds, int(run.uses_gpu))

    def count_concurrent_jobs(self, request: ResourceRequest) -> int:
        """Return how many jobs with `request` fit the machine. On a cluster, assume that all runs do."""
        limits = [len(self._pending_runs)]
        if machine := self.machine:
            limits += [machine.cores // request.threads, machine.memory_bytes // 10**6 // request.mem_mb]
            limits += [
                machine.max_jobs or machine.cores,
                machine.gpu_count if request.gpu_count else machine.cores,
            ]
        return max(1, min(limits))

    def estimate_evaluation(self, batch: Sequence[Run], batch_count: int) -> ResourceRequest:
        request = max(map(self.estimate_model_job, batch), key=lambda request: request.memory_bytes)
        threads = max(request.threads, self.cores // batch_count) if self.machine else request.threads
        return ResourceRequest(threads, request.memory_bytes, 0, request.seconds * len(batch))

    def estimate_model_job(self, run: Run) -> ResourceRequest:
        """For post-processing or exporting."""
        size = self.estimate_cost(run).disk_bytes
        return ResourceRequest(self.get_run_threads(), 2 * size, size, 1 + size / _MODEL_BYTES_PER_SECOND)

    def estimate_baseline_job(self, path: str) -> ResourceRequest:
        size = Path(path).stat().st_size
        return ResourceRequest(self.get_run_threads(), 2 * size, 0, 1 + size / _MODEL_BYTES_PER_SECOND)

    def estimate_report(self, runs: Sequence[Run]) -> ResourceRequest:
        memory_bytes = PROCESS_BYTES + 2 * max(
            (self.estimate_cost(run).disk_bytes for run in runs), default=0
        )
        # Most of the report is serial, so exports run beside it.
        threads = max(1, min(self.cores // 2, _MAX_REPORT_THREADS))
        return ResourceRequest(threads, memory_bytes, 50e6, 60 + 5 * len(runs))
