"""One run's speed by thread count, and the quantities that decide it on machines with more cores.

Thread counts up to `--threads` are measured. For 16 and 64 threads, one core also runs each thread's share of
a batch in turn. That gives the balance between barriers, but not the cost of moving rows between caches, so
the speedup in those rows is a projection and an upper bound.
"""

import time
from collections.abc import Iterator
from importlib import import_module

import numpy as np

from benchmarks.harness import Row, SuiteContext, Timing
from gramsweep.kernels.planner import TILE_LANES
from gramsweep.kernels.workspace import Workspace
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.training.backends.cython.simd import get_instruction_set
from gramsweep.training.backends.cython.weights import Weights
from gramsweep.training.examples import Examples
from gramsweep.training.input_rows import InputRows
from gramsweep.training.streams import create_streams
from gramsweep.vocabulary import prepare_training_data
from gramsweep.vocabulary.subwords import build_subwords

CASES = {
    "skipgram": {"subwords": "none"},
    "skipgram, buckets": {},
    "structgram": {"model": "structgram", "subwords": "none"},
    "CBOW": {"model": "cbow", "subwords": "none"},
}
PROJECTED_THREAD_COUNTS = (16, 64)
BATCHES_PER_THREAD, SAMPLED_BATCHES, TIMINGS_PER_BATCH = 50, 8, 5
USE_BYTES = 16


class Kernel:
    """The kernel on a fixed sequence of batches, divided into `partition_count` partitions."""

    def __init__(self, examples: Examples, weights: Weights, partition_count: int) -> None:
        self.streams = create_streams(0, len(examples.tokens), examples.stream_count)
        self.workspace = Workspace(examples, weights, self.streams, partition_count)
        self.workspace.configure(1, 0.025, 0.025, weights.unit, True)
        self._run = import_module(f"gramsweep.kernels.batches_{get_instruction_set()}").run_batches

    def time_batches(self, batch_count: int, thread_count: int, offset: int = 0) -> Timing:
        """Return the time per batch, starting `offset` tokens into each stream."""
        self.streams["cursor"], start_time = self.streams["start"] + offset, time.perf_counter()
        completed = self._run(self.workspace, batch_count, thread_count)
        return Timing((time.perf_counter() - start_time) / completed)


def generate_rows(context: SuiteContext) -> Iterator[Row]:
    with prepare_training_data(context.get_english_corpus(), TextSettings(), TrainSettings()) as data:
        for name, keys in CASES.items():
            settings = TrainSettings.parse(keys)
            inputs = InputRows.from_subwords(len(data.vocabulary), build_subwords(data.vocabulary, settings))
            examples = Examples.from_data(data, inputs, settings)
            weights = Weights.create_random(
                (inputs.row_count, examples.output_row_count), examples.initial_output_bound, settings, 1
            )
            name = f"A batch of {examples.stream_count * TILE_LANES:,} tokens, {name}"
            yield from _measure_speedups(context, name, examples, weights)
            for thread_count in PROJECTED_THREAD_COUNTS:
                yield _project_speedup(name, examples, weights, thread_count)


def _measure_speedups(
    context: SuiteContext, name: str, examples: Examples, weights: Weights
) -> Iterator[Row]:
    serial = Kernel(examples, weights, 1)
    serial.time_batches(BATCHES_PER_THREAD, 1)
    powers = (2**exponent for exponent in range(1, context.thread_count.bit_length()))
    for thread_count in sorted({*powers, context.thread_count} - {1}):
        parallel, row = (
            Kernel(examples, weights, thread_count),
            Row(f"{name}, {thread_count} threads", "1 thread"),
        )
        parallel.time_batches(2, thread_count)
        for _ in range(3 * context.repeat_count):
            row.timings.append(parallel.time_batches(BATCHES_PER_THREAD * thread_count, thread_count))
            row.baseline_timings.append(serial.time_batches(BATCHES_PER_THREAD, 1))
        yield row


def _project_speedup(name: str, examples: Examples, weights: Weights, thread_count: int) -> Row:
    kernel = Kernel(examples, weights, thread_count)
    phases, serial_phases = _time_phases(kernel), _time_phases(Kernel(examples, weights, 1))
    max_seconds, mean_seconds = phases.max(axis=1).mean(axis=0), phases.mean(axis=(0, 1))
    partitions = kernel.workspace.get_batch_statistics()
    counts = {key: sum(partition[key] for partition in partitions) for key in partitions[0]}
    # At most: each use reads a row that another core wrote, and each input use also sends it an update. Each
    # deferred row then moves to its owner, and each accumulator to the owner and back.
    row_count = 2 * counts["input_uses"] + counts["output_uses"] + counts["deferred_rows"]
    row_bytes = (row_count + 2 * counts["accumulators"]) * weights.inputs[0].nbytes
    total_bytes = row_bytes + 2 * USE_BYTES * (counts["input_uses"] + counts["output_uses"])
    balance = max_seconds / mean_seconds
    return Row(
        f"{name}, {thread_count} threads (projected)",
        "1 thread",
        [Timing(max_seconds.sum())],
        [Timing(serial_phases.mean(axis=(0, 1)).sum())],
        f"busiest thread over the mean: {max_seconds.sum() / mean_seconds.sum():.2f} "
        f"({balance[0]:.2f} computing, {balance[1]:.2f} applying); "
        f"at most {total_bytes / (examples.stream_count * TILE_LANES) / 1000:.1f} kB a token cross cores",
    )


def _time_phases(kernel: Kernel) -> np.ndarray:
    """Return seconds with shape (batches, partitions, phases). Each is the minimum of several runs."""

    def time_batch(index: int) -> list[list[int]]:
        kernel.time_batches(3, 1, offset=100 * index)
        partitions = kernel.workspace.get_batch_statistics()
        return [
            [partition["compute_nanoseconds"], partition["apply_nanoseconds"]] for partition in partitions
        ]

    samples = [[time_batch(index) for index in range(SAMPLED_BATCHES)] for _ in range(TIMINGS_PER_BATCH)]
    return np.min(samples, axis=0) / 1e9
