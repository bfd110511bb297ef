"""A whole sweep of 18 runs, against its own training time and against a script for gensim."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Row, SuiteContext, Timing, time_process
from benchmarks.sweeps import create_sweep_directory, time_sweep
from gramsweep.evaluation import Benchmark
from gramsweep.settings.train import TrainSettings
from tests.support.peers import PEER_PYTHON

MODELS, CONTEXTS, SEEDS = ["skipgram", "structgram", "dirgram"], [2, 8], [1, 2, 3]
PAIR_BENCHMARKS, ANALOGY_BENCHMARKS = ["ws353", "simlex999", "men", "rw"], ["google", "msr"]
CONFIG = {
    "train": {"dims": 64, "epochs": 4, "subwords": "none"},
    "sweep": {"model": MODELS, "context": CONTEXTS},
    "seeds": SEEDS,
    "benchmarks": PAIR_BENCHMARKS + ANALOGY_BENCHMARKS,
    "export": ["word2vec"],
}


def generate_rows(context: SuiteContext) -> Iterator[Row]:
    corpus = context.get_corpus("en/wiki-leads.txt")
    row = Row("18 runs, scored, exported and reported", "their training alone")
    for _ in range(context.repeat_count):
        directory = create_sweep_directory(context, corpus, **CONFIG)
        row.timings.append(time_sweep(directory, "--cores", context.thread_count))
        row.baseline_timings.append(Timing(_sum_core_seconds(directory) / context.thread_count))
    ratios = sorted(
        total.seconds / training.seconds
        for total, training in zip(row.timings, row.baseline_timings, strict=True)
    )
    row.note = f"{ratios[len(ratios) // 2]:.2f}x the time of the epochs on {context.thread_count} cores"
    yield row

    # gensim has neither structgram nor dirgram, so it trains skipgram, which is less work, in their place.
    repeat_count = len(MODELS) * len(SEEDS)
    measured_count = 1 if context.quick else repeat_count
    seconds = _time_gensim_sweep(context, corpus, measured_count) * repeat_count / measured_count
    note = "gensim trains 18 skipgram models and writes no report"
    if context.quick:
        note += f"; extrapolated from {len(CONTEXTS)} runs"
    yield Row(row.name, "a script for gensim", row.timings, [Timing(seconds)], note)


def _sum_core_seconds(directory: Path) -> float:
    """Return the time in epochs, times the threads, summed over the runs."""
    manifests = [json.loads(path.read_text()) for path in directory.glob("results/runs/*/run.json")]
    return sum(manifest["seconds"] * manifest["threads"] for manifest in manifests)


def _time_gensim_sweep(context: SuiteContext, corpus: Path, seed_count: int) -> float:
    settings = TrainSettings.parse(CONFIG["train"]).to_record() | {"threads": context.thread_count}
    runs = [settings | {"context": radius, "seed": seed} for radius in CONTEXTS for seed in range(seed_count)]
    script = Path(__file__).parents[1] / "sweep_with_gensim.py"
    with TemporaryDirectory(dir=context.work_directory) as directory:
        _write_gensim_benchmarks(context, Path(directory))
        return time_process(PEER_PYTHON, "-I", script, corpus, directory, json.dumps(runs)).seconds


def _write_gensim_benchmarks(context: SuiteContext, directory: Path) -> None:
    for name in PAIR_BENCHMARKS + ANALOGY_BENCHMARKS:
        items = Benchmark.of(name, context.data_directory / "eval").load().task.items
        if name in PAIR_BENCHMARKS:
            (directory / f"{name}.pairs").write_text(
                "".join(f"{a}\t{b}\t{rating}\n" for a, b, rating in items)
            )
        else:
            lines = [" ".join([*question.example[:2], *question.query[:2]]) + "\n" for question in items]
            (directory / f"{name}.questions").write_text("".join([": all\n", *lines]))
