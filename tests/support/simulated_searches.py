"""Searches on simulated objectives, and sweeps whose verdicts follow such a search."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
from support.simulated_sweeps import create_dataset, create_result, list_bonferroni_verdicts

from gramsweep.evaluation.splits import is_in_part
from gramsweep.evaluation.statistics import BenchmarkScores, compare_settings
from gramsweep.evaluation.tasks.similarity import Similarity
from gramsweep.report.trials import find_winner_index
from gramsweep.settings.train import TrainSettings
from gramsweep.settings.tune import Range, TuneSettings
from gramsweep.tuning.objective import compute_scores
from gramsweep.tuning.search import Search

CORPUS_TOKENS = 1000
ITEM_COUNT, SEED_COUNT = 600, 3
# Each setting has its best `lr`, and a gain that is the same for the first two.
OPTIMA, GAINS = (0.05, 0.15, 0.1), (0, 0, 0.25)


def run_search(space, compute_score, point=(), **options):
    """Return the finished trials. `compute_score(values)` returns None for a trial that diverges."""
    untuned_values = {key: getattr(TrainSettings(), key) for key in space}
    search, trials = Search(dict(point), space, untuned_values, TuneSettings(**options)), []
    while proposals := search.propose_trials(len(trials), lambda count: trials[:count]):
        for trial in proposals:
            score, epochs = compute_score(trial.values), search.parse_settings(trial.values).epochs
            fields = (
                {"status": "diverged", "score": -1} if score is None else {"status": "done", "score": score}
            )
            trials.append(replace(trial, epochs=epochs, corpus_tokens=CORPUS_TOKENS, **fields))
    return trials


def simulate_tuned_setting(rng, index, ratings, datasets, masks):
    """Tune `lr`. Return the winner's true strength, and the results of new seeds on the test items.

    Each value of `lr` has its own error per item, except in the first setting. So the other settings can
    overfit the items that they are tuned on, although the error variance is the same in all.
    """
    shared_errors, errors = rng.standard_normal(ITEM_COUNT), {}

    def compute_strength(lr):
        return 0.7 + GAINS[index] - 0.3 * max(0, abs(math.log(lr / OPTIMA[index])) - 1)

    def train_model(lr, part):
        item_errors = errors.setdefault(lr, rng.standard_normal(ITEM_COUNT) if index else shared_errors)
        strength = compute_strength(lr) + 0.01 * rng.standard_normal()
        cosines = strength * ratings + item_errors + 0.2 * rng.standard_normal(ITEM_COUNT)
        return create_result(cosines[masks[part]])

    def compute_score(values):
        return compute_scores([datasets["validation"]], {0: [train_model(values["lr"], "validation")]})[0]

    trials = run_search(
        {"lr": Range(0.01, 0.4, log=True)}, compute_score, trials=9, seed=int(rng.integers(2**31))
    )
    lr = trials[find_winner_index(trials)].values["lr"]
    return compute_strength(lr), [train_model(lr, "test") for _ in range(SEED_COUNT)]


def count_tuned_verdicts(sweep_count):
    """Return, per procedure, the fraction of sweeps with a false verdict and the mean of true verdicts."""
    rng, counts = np.random.default_rng(0), {"step-down": np.zeros(2), "bonferroni": np.zeros(2)}
    task = Similarity([(f"a{index}", f"b{index}", 0) for index in range(ITEM_COUNT)])
    masks = {
        part: np.array([is_in_part(task.get_split_keys(item), part) for item in task.items])
        for part in ("validation", "test")
    }
    for _ in range(sweep_count):
        ratings = rng.standard_normal(ITEM_COUNT)
        datasets = {
            part: create_dataset(Similarity([("a", "b", rating) for rating in ratings[mask]]))
            for part, mask in masks.items()
        }
        winners = [simulate_tuned_setting(rng, index, ratings, datasets, masks) for index in range(3)]
        strengths, results = zip(*winners, strict=True)
        benchmark = (datasets["test"], dict(enumerate(results)))
        outcomes = {
            "step-down": [pair.verdict for pair in compare_settings([BenchmarkScores(*benchmark)], range(3))],
            "bonferroni": list_bonferroni_verdicts([benchmark]),
        }
        for name, verdicts in outcomes.items():
            is_true = [
                a > b if verdict == "a" else a < b
                for (a, b), verdict in zip(combinations(strengths, 2), verdicts, strict=True)
                if verdict != "undecided"
            ]
            counts[name] += not all(is_true), sum(is_true)
    return {name: tuple((total / sweep_count).tolist()) for name, total in counts.items()}
