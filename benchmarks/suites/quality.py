"""Quality scores of config/best.yaml, of warm starts and of quantised models."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import gramsweep
from benchmarks.harness import Row, SuiteContext, Timing, time_process, write_slice
from benchmarks.quality_scores import compute_english_score, compute_german_score
from benchmarks.trainers import TrainingJob, time_gramsweep
from gramsweep.settings.yaml_file import read_yaml

BEST_CONFIG_PATH = Path(__file__).parents[2] / "config/best.yaml"


def generate_rows(context: SuiteContext) -> Iterator[Row]:
    best_settings = read_yaml(BEST_CONFIG_PATH)["train"]
    jobs = [TrainingJob(context, context.get_english_corpus())]
    if not context.quick:
        jobs.append(TrainingJob(context, context.get_corpus("de/novels.txt"), {}, compute_german_score))
    for job in jobs:
        timing = time_gramsweep(job.override_settings(**best_settings))
        yield Row(
            f"best.yaml on {job.corpus.name}", "the defaults, 3 epochs", [timing], [time_gramsweep(job)]
        )
    yield from _measure_warm_starts(context)
    yield _measure_quantisation(context)


def _time_and_score(context: SuiteContext, model_path: Path, *command: object) -> Timing:
    model_path.unlink(missing_ok=True)
    timing = time_process(*command)
    return replace(timing, score=compute_english_score(gramsweep.load(model_path), context.data_directory))


def _measure_warm_starts(context: SuiteContext) -> Iterator[Row]:
    first_path, second_path = context.work_directory / "first.fifu", context.work_directory / "second.fifu"
    corpus = context.get_english_corpus()
    second_job = TrainingJob(context, write_slice(corpus, 0.5, 1), {"init_from": first_path})
    for overrides in ({"keep_context": True}, {}):
        first_job = TrainingJob(context, write_slice(corpus, 0, 0.5), overrides)
        first_timing = _time_and_score(context, first_path, *first_job.build_command(first_path))
        second_timing = _time_and_score(context, second_path, *second_job.build_command(second_path))
        note = f"from {len(gramsweep.load(first_path)):,} to {len(gramsweep.load(second_path)):,} words"
        name = f"Warm start on the second half, {'with' if overrides else 'without'} keep_context"
        yield Row(name, "the first half's model", [second_timing], [first_timing], note)
    first_path.unlink()
    second_path.unlink()


def _measure_quantisation(context: SuiteContext) -> Row:
    path, quantised_path = context.work_directory / "float.fifu", context.work_directory / "quantised.fifu"
    job = TrainingJob(context, context.get_english_corpus(), {"subwords": "ngrams"})
    training_timing = _time_and_score(context, path, *job.build_command(path))
    timing = _time_and_score(
        context, quantised_path, "gramsweep", "convert", "--quantise", path, quantised_path
    )
    note = f"from {path.stat().st_size / 1e6:.0f} MB to {quantised_path.stat().st_size / 1e6:.0f} MB"
    path.unlink()
    return Row("Quantising an ngrams model", "training it", [timing], [training_timing], note)
