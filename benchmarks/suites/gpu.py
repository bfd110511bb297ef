"""The PyTorch back end on the best GPU, compared with the Cython back end on `--threads` threads."""

import statistics
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from benchmarks.harness import Row, SuiteContext, Timing
from benchmarks.quality_scores import compute_english_score
from benchmarks.trainers import TrainingJob, time_gramsweep
from gramsweep.errors import ResourceError
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.training.backends import resolve_device
from gramsweep.training.fitting import fit
from gramsweep.training.pipeline import prepare_data
from gramsweep.vocabulary import TrainingData
from gramsweep.vocabulary.subwords import build_subwords

DEFAULT_KEYS = {"epochs": 3, "subwords": "none"}
CASES: list[dict[str, Any]] = [
    {"model": model, "subwords": subwords}
    for subwords in ("none", "buckets")
    for model in ("skipgram", "dirgram", "structgram", "cbow")
]
CASES += [{"epochs": 15}, {"loss": "sampled-softmax"}, {"optimizer": "adam", "lr": 0.005}]
CASES += [{"model": "cbow", "position_weights": True}]
# Small enough for the Cython back end to finish.
SOFTMAX_KEYS = {"loss": "softmax", "target_size": 10_000, "dims": 100, "epochs": 1}


def generate_rows(context: SuiteContext) -> Iterator[Row]:
    try:
        resolve_device(TrainSettings(backend="torch"))
    except ResourceError as error:
        print(f"Skipped: {error}", file=sys.stderr)
        return
    for cases in (CASES, [SOFTMAX_KEYS]):
        settings = TrainSettings.parse(DEFAULT_KEYS | cases[0])
        with prepare_data(
            context.get_english_corpus(), TextSettings(), settings, context.thread_count
        ) as data:
            yield from (compare_training(context, data, keys) for keys in cases)
    for epochs in (3, 15):
        yield compare_processes(context, epochs)


def compare_training(context: SuiteContext, data: TrainingData, keys: dict[str, Any]) -> Row:
    """Compare the time in the epochs, which excludes reading, start-up and saving."""
    row = Row("Training, " + ", ".join(f"{name} {value}" for name, value in keys.items()), "Cython back end")
    settings = TrainSettings.parse(DEFAULT_KEYS | keys)
    subwords = build_subwords(data.vocabulary, settings, threads=context.thread_count)
    for seed in context.seeds:
        for backend, timings in (("torch", row.timings), ("cython", row.baseline_timings)):
            settings = TrainSettings.parse(DEFAULT_KEYS | keys | {"backend": backend, "seed": seed})
            result = fit(data, subwords, settings, threads=context.thread_count)
            score = compute_english_score(result.embeddings, context.data_directory)
            timings.append(Timing(sum(epoch.seconds for epoch in result.history), score=score))
    millions = data.vocabulary.total_tokens * settings.epochs / 1e6
    speed, baseline_speed = (
        millions / statistics.median(timing.seconds for timing in timings)
        for timings in (row.timings, row.baseline_timings)
    )
    return replace(row, note=f"{speed:.3g} against {baseline_speed:.3g} million tokens a second")


def compare_processes(context: SuiteContext, epochs: int) -> Row:
    job = TrainingJob(context, context.get_english_corpus(), DEFAULT_KEYS | {"epochs": epochs})
    return context.measure_row(
        f"Whole process, epochs {epochs}",
        lambda: time_gramsweep(job.override_settings(backend="torch")),
        "Cython back end",
        lambda: time_gramsweep(job),
    )
