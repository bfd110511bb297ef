"""The report of a tuned sweep of toy models."""

import math
from dataclasses import replace

from support.simulated_searches import run_search
from support.toy_sweeps import MARKUP, ToySweep

from gramsweep.report.trials import SearchRecord, write_trial_table
from gramsweep.report.tuning import build_tuning_section
from gramsweep.settings.tune import Range, TuneSettings

SPACE = {"lr": Range(0.01, 1.0, log=True), "context": Range(1, 12), "ns": (2, 5, 15), "center": (False, True)}
UNTUNED_VALUES = {"lr": 0.05, "context": 10, "ns": 5, "center": False}


def simulate_search(label, best_lr):
    """Rates above five times `best_lr` diverge, and poor trials after the first generation are pruned."""

    def compute_score(values):
        if values["lr"] > 5 * best_lr:
            return None
        return 0.4 - math.log(values["lr"] / best_lr) ** 2 / 50 + values["ns"] / 100 - values["context"] / 300

    trials = [
        replace(trial, seconds=2.5, status="pruned" if index > 5 and 0 < trial.score < 0.45 else trial.status)
        for index, trial in enumerate(run_search(SPACE, compute_score, trials=18))
    ]
    return SearchRecord(label, SPACE, trials, UNTUNED_VALUES, "winner.yaml")


def write_tuned_report(directory):
    """Two searches with a winner, and one in which every trial diverged."""
    sweep, results = ToySweep(directory), directory / "results"
    searches = [simulate_search(*case) for case in (("skipgram", 0.1), ("structgram", 0.2), (MARKUP, 1e-9))]
    for search, noise in zip(searches[:2], (0.3, 0.6), strict=True):
        sweep.add_runs(noise, seeds=(1, 2), model=search.label, **search.winner.values)
    sweep.runs = [replace(run, tuned_keys=list(SPACE)) for run in sweep.runs]
    results.mkdir()
    write_trial_table(results / "trials.tsv", searches)
    (results / "winner.yaml").write_text("seeds: [1, 2]\n")
    objective = [benchmark.load() for benchmark in sweep.benchmarks[:2]]
    return sweep.write_report(sections=[build_tuning_section(searches, objective, TuneSettings(trials=18))])
