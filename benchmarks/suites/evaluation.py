"""Scoring, compared with gensim's evaluators, and the report of a large sweep."""

import shutil
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

import gramsweep
from benchmarks.gensim_calls import save_keyed_vectors, time_method
from benchmarks.harness import Row, SuiteContext, Timing, time_call
from gramsweep.embeddings import Embeddings
from gramsweep.evaluation import Benchmark, evaluate, evaluate_to_directory
from gramsweep.report import RunRecord, write_report
from gramsweep.settings.report import ReportSettings

WORD_COUNT = 300_000
QUICK_STRIDE = 50
REPORT_LIMIT_SECONDS = 60


def generate_rows(context: SuiteContext) -> Iterator[Row]:
    corpus, gensim_path = context.get_english_corpus(), context.work_directory / "model.kv"
    model = gramsweep.train(corpus, subwords="none", mincount=2, epochs=3, threads=context.thread_count)
    padded_model = _pad_vocabulary(model)
    save_keyed_vectors(padded_model, gensim_path)
    yield _measure_analogies(context, padded_model, gensim_path)
    yield _measure_similarity(context, padded_model, gensim_path)
    gensim_path.unlink()
    yield _measure_report(context, model)


def _pad_vocabulary(model: Embeddings) -> Embeddings:
    """Add noisy copies of rare words, because the search time depends on how similar the candidates are."""
    copy_count, rng = WORD_COUNT - len(model), np.random.default_rng(0)
    rare_vectors = model.vectors[rng.integers(len(model) // 2, len(model), copy_count)]
    copies = rare_vectors + rng.standard_normal(rare_vectors.shape, np.float32) / model.dims**0.5
    words = [*model.words, *(f"copy-{index}" for index in range(copy_count))]
    return Embeddings.from_raw(words, np.vstack([model.vectors, copies]))


def _time_scoring(context: SuiteContext, model: Embeddings, benchmark_name: str) -> Timing:
    def compute_score() -> float:
        dataset = Benchmark.of(benchmark_name, context.data_directory).load()
        return dataset.score(evaluate(model, [dataset], context.thread_count)[0])

    return time_call(compute_score)


def _measure_analogies(context: SuiteContext, model: Embeddings, gensim_path: Path) -> Row:
    """gensim's time is linear in the question count, so a quick run extrapolates it from a sample."""
    stride = QUICK_STRIDE if context.quick else 1
    questions_path = context.data_directory / "eval/en/google/questions-words.txt"
    header, *questions = questions_path.read_text().splitlines(keepends=True)

    def measure_gensim_seconds(sample: list[str]) -> float:
        sample_path = context.work_directory / "questions.txt"
        sample_path.write_text("".join([header, *sample]))
        return time_method(gensim_path, "evaluate_word_analogies", [sample_path]).seconds

    startup_seconds = measure_gensim_seconds(questions[:1])
    seconds = startup_seconds + stride * (measure_gensim_seconds(questions[::stride]) - startup_seconds)
    timings = [_time_scoring(context, model, "google") for _ in context.seeds]
    note = "gramsweep also computes 3CosMul"
    if context.quick:
        note += f"; gensim is extrapolated from every {stride}th question"
    return Row("Google analogies, 300k words x 300", "gensim", timings, [Timing(seconds)], note)


def _measure_similarity(context: SuiteContext, model: Embeddings, gensim_path: Path) -> Row:
    path = context.data_directory / "eval/en/men/MEN_dataset_natural_form_full"
    return context.measure_row(
        "MEN, 300k words x 300",
        lambda: _time_scoring(context, model, "men"),
        "gensim",
        lambda: time_method(gensim_path, "evaluate_word_pairs", [path], delimiter=" "),
    )


def _measure_report(context: SuiteContext, model: Embeddings) -> Row:
    names = ["ws353", "simlex999", "men", "rw", "simverb3500", "google", "msr", "bats"]
    benchmarks = [Benchmark.of(name, context.data_directory) for name in names]
    benchmarks.append(Benchmark.of(context.data_directory / "ud/en_ewt-ud-dev.conllu.xz"))
    directory = context.work_directory / "sweep"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    runs = list(_create_synthetic_runs(directory, model))
    for run in runs:
        evaluate_to_directory(run.items, run.model, benchmarks, threads=context.thread_count)
    timing = time_call(lambda: write_report(directory / "report", runs, benchmarks, ReportSettings()))
    shutil.rmtree(directory)
    note = f"50 settings, 5 vocabularies, {len(benchmarks)} benchmarks"
    return Row(f"Report of {len(runs)} runs", "the limit", [timing], [Timing(REPORT_LIMIT_SECONDS)], note)


def _create_synthetic_runs(directory: Path, model: Embeddings) -> Iterator[RunRecord]:
    """Save truncated, noisy copies of `model`. The report's time does not depend on how runs were trained."""
    grid = product((10_000, 15_000, 20_000, 25_000, 30_000), (20, 40, 60, 80, 100), (0.01, 0.03), (1, 2))
    for index, (size, dims, noise, seed) in enumerate(grid):
        vectors = model.vectors[:size, :dims] + np.random.default_rng(index).normal(0, noise, (size, dims))
        path = directory / f"{index}.fifu"
        Embeddings.from_raw(model.words[:size], vectors).save(path)
        settings = {"corpus": "wiki", "seed": seed, "target_size": size, "dims": dims, "noise": noise}
        yield RunRecord(f"run-{index}", settings, path, directory / str(index))
