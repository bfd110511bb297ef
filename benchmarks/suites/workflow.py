"""The workflow's overhead: per run, for planning, and with `--cores` above the CPU count."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Row, SuiteContext, Timing, time_call
from benchmarks.sweeps import create_sweep_directory, time_sweep
from gramsweep.evaluation import quick_scores
from gramsweep.machine import get_available_cpus
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.training import fit
from gramsweep.vocabulary import prepare_training_data
from gramsweep.vocabulary.subwords import build_subwords

TRAIN_SETTINGS = {"dims": 50, "epochs": 1, "context": 5}
REPORT_SETTINGS = {"perplexities": []}
PLANNING_LIMIT_SECONDS = 20


def generate_rows(context: SuiteContext) -> Iterator[Row]:
    corpus, run_count = context.get_corpus("en/wiki-leads.txt"), 4 if context.quick else 16
    pairs_path = context.data_directory / "eval/en/ws353/combined.tab"

    def time_workflow(core_count: int) -> Timing:
        config = {"train": TRAIN_SETTINGS, "seeds": list(range(run_count)), "report": REPORT_SETTINGS}
        return time_sweep(create_sweep_directory(context, corpus, **config), "--cores", core_count)

    def time_library() -> Timing:
        with TemporaryDirectory(dir=context.work_directory) as directory:
            return time_call(lambda: train_in_loop(Path(directory)))

    def train_in_loop(directory: Path) -> None:
        run_settings = [TrainSettings.parse(TRAIN_SETTINGS | {"seed": seed}) for seed in range(run_count)]
        with prepare_training_data(corpus, TextSettings(), run_settings[0], threads=1) as data:
            subwords = build_subwords(data.vocabulary, run_settings[0], threads=1)
            for settings in run_settings:
                model = fit(data, subwords, settings, threads=1).embeddings
                model.save(directory / f"{settings.seed}.fifu", threads=1)
                quick_scores(model, [pairs_path])

    name = f"Sweep of {run_count} runs on one core, with its report"
    row = context.measure_row(name, lambda: time_workflow(1), "a Python loop", time_library)
    workflow_seconds = min(timing.seconds for timing in row.timings)
    library_seconds = min(timing.seconds for timing in row.baseline_timings)
    row.note = f"{(workflow_seconds - library_seconds) / run_count:.2f} s of overhead per run"
    yield row

    cpu_count = get_available_cpus()
    yield context.measure_row(
        f"Sweep with --cores {8 * cpu_count}",
        lambda: time_workflow(8 * cpu_count),
        f"--cores {cpu_count}",
        lambda: time_workflow(cpu_count),
    )

    grid = {"dims": [50, 100, 200, 300, 500], "context": [2, 3, 5, 7, 10], "mincount": [2, 5, 10, 20]}
    directory = create_sweep_directory(
        context, corpus, sweep=grid, seeds=[1, 2, 3, 4, 5], export=["word2vec"]
    )
    yield context.measure_row(
        "Plan 500 runs",
        lambda: time_sweep(directory, "--cores", 16, "--dry-run"),
        "the limit",
        lambda: Timing(PLANNING_LIMIT_SECONDS),
    )
