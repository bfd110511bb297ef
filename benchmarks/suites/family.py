"""CBOW compared with gensim and fastText, and the softmax losses compared with PyTorch."""

import subprocess
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import gramsweep
from benchmarks.harness import Row, SuiteContext, Timing, time_call, write_slice
from benchmarks.trainers import TrainingJob, time_fasttext, time_gensim, time_gramsweep

WORD_COUNT, DIMS, WINDOW = 50_000, 100, 5
EXAMPLE_COUNT = 100_000
PROGRESS_REPORT_COUNT = 30
TORCH_BATCH_SIZES, TORCH_EXAMPLE_COUNT = (64, 256, 1024), 4096


def generate_rows(context: SuiteContext) -> Iterator[Row]:
    corpus = write_slice(context.get_english_corpus(), 0, 1 / 2)
    for subwords in ("none", "buckets"):
        job = TrainingJob(context, corpus, {"model": "cbow", "subwords": subwords})
        timing = time_gramsweep(job)
        for name, time_peer in (("gensim", time_gensim), ("fastText", time_fasttext)):
            yield Row(f"cbow, half the text, subwords {subwords}", name, [timing], [time_peer(job)])
    if not find_spec("torch"):
        subprocess.run(["scripts/setup", "gpu"], check=True)
    workload = f"{EXAMPLE_COUNT:,} cbow examples, {WORD_COUNT:,} words x {DIMS}"
    softmax_row = context.measure_row(
        f"softmax, {workload}",
        lambda: _time_loss(context, "softmax"),
        "PyTorch",
        lambda: _time_torch(context),
    )
    softmax_row.note = f"PyTorch at the fastest of the batch sizes {TORCH_BATCH_SIZES}"
    yield softmax_row
    sampled_timings = [_time_loss(context, "sampled-softmax") for _ in context.seeds]
    yield Row(f"sampled-softmax, {workload}", "gramsweep's softmax", sampled_timings, softmax_row.timings)


def _time_loss(context: SuiteContext, loss: str) -> Timing:
    """Extrapolate from the initial throughput. Without subsampling, each token is one example."""
    throughputs = []

    def record_throughput(progress: Any) -> None:
        throughputs.append(progress.words_per_second)
        if len(throughputs) == PROGRESS_REPORT_COUNT:
            raise InterruptedError

    settings = {"model": "cbow", "subwords": "none", "discard": 1, "dims": DIMS, "context": WINDOW}
    settings |= {"loss": loss, "target_size": WORD_COUNT, "threads": context.thread_count}
    with suppress(InterruptedError):
        gramsweep.train(context.get_corpus("en/wiki-17m.txt"), callback=record_throughput, **settings)
    return Timing(EXAMPLE_COUNT / throughputs[-1])


def _time_torch(context: SuiteContext) -> Timing:
    import torch

    torch.set_num_threads(context.thread_count)
    model = torch.nn.Sequential(
        torch.nn.EmbeddingBag(WORD_COUNT, DIMS, sparse=True), torch.nn.Linear(DIMS, WORD_COUNT, bias=False)
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)

    def train_batches(batch_size: int, batch_count: int) -> None:
        for word_ids in torch.randint(WORD_COUNT, (batch_count, batch_size, WINDOW + 2)):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(word_ids[:, 1:]), word_ids[:, 0]).backward()
            optimizer.step()

    def measure_seconds(batch_size: int) -> float:
        train_batches(batch_size, 1)
        timing = time_call(lambda: train_batches(batch_size, TORCH_EXAMPLE_COUNT // batch_size))
        return timing.seconds * EXAMPLE_COUNT / TORCH_EXAMPLE_COUNT

    return Timing(min(map(measure_seconds, TORCH_BATCH_SIZES)))
