"""Tuning against the defaults and against a grid of 100 settings, on an English and a German corpus.

Both searches choose on validation items. Each choice is retrained with new seeds and scored on test items.
Times are CPU seconds of training on one thread, without scoring.
"""

import math
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from benchmarks.harness import Row, SuiteContext, Timing, write_slice
from gramsweep.embeddings import Embeddings
from gramsweep.evaluation import Benchmark, Dataset, evaluate
from gramsweep.report.trials import Trial, find_winner_index
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.settings.tune import Range, TuneSettings
from gramsweep.training import fit
from gramsweep.tuning.outcome import FinishedTrials
from gramsweep.tuning.search import Search
from gramsweep.tuning.trial import TrialRunner
from gramsweep.vocabulary import TrainingData, prepare_training_data

# The corpus, the fraction of its lines with --quick, and the objective.
CASES = [
    ("en/wiki-leads.txt", 0.5, ["men", "msr"]),
    ("de/novels.txt", 0.1, ["de-simlex999", "de-ws353", "de-syntactic"]),
]
GRID_SHAPE = {"lr": 5, "context": 5, "ns": 4}
SPACE = {"lr": Range(0.02, 0.5, log=True), "context": Range(2, 20, log=True), "ns": Range(2, 25, log=True)}
TRIAL_COUNT = 18  # Three generations, as in the recipe `tuned`.
MIN_SEARCH_COUNT = 3
FINAL_SEEDS = (1, 2, 3)


class TimedRunner(TrialRunner):
    scoring_seconds = 0.0

    def _save_results(self, rung: str, model: Embeddings) -> None:
        start_time = time.process_time()
        super()._save_results(rung, model)
        self.scoring_seconds += time.process_time() - start_time


class Experiment:
    def __init__(self, data: TrainingData, point: Mapping[str, Any], benchmarks: Mapping[str, list[Dataset]]):
        self.data, self.point, self.benchmarks = data, point, benchmarks

    def run_trials(self, trials: Sequence[Trial], finished: FinishedTrials, *, prune: bool) -> float:
        """Add `trials` to `finished`, and return their training time."""
        seconds = 0.0
        for trial in trials:
            settings = TrainSettings.parse({**self.point, **trial.values, "seed": TuneSettings().trial_seed})
            with tempfile.TemporaryDirectory() as name:
                checkpoint, start_time = Path(name, "checkpoint"), time.process_time()
                runner = TimedRunner(settings, self.benchmarks["validation"], trial, prune, checkpoint, 1)
                outcome = runner.run_trial(self.data, None)
                seconds += time.process_time() - start_time - runner.scoring_seconds
                finished.add_trial(trial, outcome, checkpoint.parent)
        return seconds

    def search_grid(self) -> tuple[list[Trial], float]:
        axes = [
            [domain.interpolate_value(index / (count - 1)) for index in range(count)]
            for domain, count in zip(SPACE.values(), GRID_SHAPE.values(), strict=True)
        ]
        trials = [Trial(dict(zip(SPACE, values, strict=True))) for values in product(*axes)]
        finished = FinishedTrials(self.benchmarks["validation"])
        seconds = self.run_trials(trials, finished, prune=False)
        return finished.score_trials(), seconds

    def search_with_sampler(self, options: TuneSettings) -> tuple[list[Trial], float]:
        untuned_values = {key: getattr(TrainSettings(), key) for key in SPACE}
        search = Search(self.point, dict(SPACE), untuned_values, options)
        finished, seconds = FinishedTrials(self.benchmarks["validation"]), 0.0
        while trials := search.propose_trials(len(finished), finished.score_trials):
            seconds += self.run_trials(trials, finished, prune=True)
        return finished.score_trials(), seconds

    def compute_test_score(self, values: Mapping[str, Any]) -> float:
        datasets, scores = self.benchmarks["test"], []
        for seed in FINAL_SEEDS:
            settings = TrainSettings.parse({**self.point, **values, "seed": seed})
            results = evaluate(fit(self.data, None, settings, threads=1).embeddings, datasets, 1)
            scores += [dataset.score(result) for dataset, result in zip(datasets, results, strict=True)]
        return 100 * fmean(scores)


@dataclass(frozen=True)
class Choice:
    values: Mapping[str, Any]
    search_seconds: float
    test_score: float


@dataclass(frozen=True)
class Case:
    corpus: Path
    point: Mapping[str, Any]
    benchmark_names: Sequence[str]
    benchmark_directory: Path

    def choose_values(self, method: TuneSettings | Literal["grid", "defaults"]) -> Choice:
        benchmarks = {
            part: [
                Benchmark.of(name, self.benchmark_directory, part=part).load()
                for name in self.benchmark_names
            ]
            for part in ("validation", "test")
        }
        with prepare_training_data(
            self.corpus, TextSettings(), TrainSettings.parse(self.point), threads=1
        ) as data:
            experiment = Experiment(data, self.point, benchmarks)
            if isinstance(method, TuneSettings):
                trials, seconds = experiment.search_with_sampler(method)
            else:
                trials, seconds = experiment.search_grid() if method == "grid" else ([Trial({})], 0)
            values = trials[find_winner_index(trials)].values
            return Choice(values, seconds, experiment.compute_test_score(values))


def create_row(name: str, grid: Choice, defaults: Choice, *searches: Choice) -> Row:
    notes = [f"defaults: score {defaults.test_score:.1f}", f"grid: {grid.values}"]
    notes += [
        f"{search.search_seconds / grid.search_seconds:.0%} of the grid's time: {search.values}, "
        f"score {search.test_score:.1f}"
        for search in searches
    ]
    grid_timing, *timings = (
        Timing(choice.search_seconds, score=choice.test_score) for choice in (grid, *searches)
    )
    grid_name = f"grid of {math.prod(GRID_SHAPE.values())}"
    return Row(f"{name}, {TRIAL_COUNT} trials", grid_name, timings, [grid_timing], "; ".join(notes))


def generate_rows(context: SuiteContext) -> Iterator[Row]:
    """Each repeat is a search with its own `tune.seed`. `--threads` searches run at a time."""
    point = {"dims": 32 if context.quick else 100, "epochs": 2 if context.quick else 4, "subwords": "none"}
    seeds = range(max(context.repeat_count, MIN_SEARCH_COUNT))
    methods = ["grid", "defaults", *(TuneSettings(trials=TRIAL_COUNT, seed=seed) for seed in seeds)]
    with ProcessPoolExecutor(context.thread_count) as executor:
        choices = {}
        for corpus_name, quick_fraction, names in CASES:
            corpus = write_slice(context.get_corpus(corpus_name), 0, quick_fraction if context.quick else 1)
            case = Case(corpus, point, names, context.data_directory / "eval")
            choices[corpus_name] = executor.map(case.choose_values, methods)
        for corpus_name, case_choices in choices.items():
            yield create_row(corpus_name, *case_choices)
