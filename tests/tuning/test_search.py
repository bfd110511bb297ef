import math
from itertools import product
from statistics import median

import pytest
from support.simulated_searches import CORPUS_TOKENS, count_tuned_verdicts, run_search

from gramsweep.report.trials import Trial, find_winner_index
from gramsweep.settings.tune import Range
from gramsweep.tuning.rungs import compute_thresholds, get_rung_epochs

SPACE = {"lr": Range(0.01, 1.0, log=True), "context": Range(1, 12), "ns": (2, 5, 15)}


def compute_score(values):
    """The maximum is 0, and rates above 0.5 diverge."""
    if values["lr"] > 0.5:
        return None
    return (
        -(math.log(values["lr"] / 0.2) ** 2) - ((values["context"] - 4) / 4) ** 2 - (values["ns"] != 15) / 2
    )


def list_values(trials):
    return [trial.values for trial in trials]


def test_the_first_trial_is_untuned_and_the_others_are_distinct_points_of_the_space():
    values = list_values(run_search(SPACE, compute_score))
    assert values[0] == {"lr": 0.05, "context": 10, "ns": 5}
    assert len(set(map(repr, values))) == len(values) == 30
    assert all(point[key] in domain for point in values for key, domain in SPACE.items())


def test_the_sampler_learns_from_earlier_generations():
    def find_best_score(seed, **options):
        trials = run_search(SPACE, compute_score, seed=seed, **options)
        return trials[find_winner_index(trials)].score

    adaptive = median(map(find_best_score, range(5)))
    assert -0.1 < adaptive > median(find_best_score(seed, generation_size=30) for seed in range(5))


@pytest.mark.parametrize("generation_size", [1, 4])
def test_the_budget_only_decides_where_the_sequence_ends(generation_size):
    def run_with(space=SPACE, **options):
        return list_values(run_search(space, compute_score, generation_size=generation_size, **options))

    values = run_with(trials=14)
    assert run_with(trials=9) == values[:9] != run_with(trials=9, seed=1)
    assert run_with(tokens=11 * 15 * CORPUS_TOKENS + 1) == values[:11]
    assert run_with(dict(reversed(SPACE.items())), trials=14) == values


def test_a_token_budget_holds_when_epochs_are_tuned():
    trials = run_search({"epochs": Range(1, 20)}, lambda values: 0, tokens=100 * CORPUS_TOKENS)
    assert 80 * CORPUS_TOKENS < sum(trial.tokens for trial in trials) <= 100 * CORPUS_TOKENS


def test_a_small_space_is_exhausted_without_conflicting_or_equivalent_trials():
    space = {"subwords": ("none", "ngrams"), "minn": Range(2, 5), "maxn": (3, 4)}
    values = list_values(run_search(space, lambda values: values["minn"]))
    lengths = [(point["minn"], point["maxn"]) for point in values if point["subwords"] == "ngrams"]
    assert sorted(lengths) == [(low, high) for low, high in product(range(2, 6), (3, 4)) if low <= high]
    assert len(values) == len(lengths) + 1


def test_only_a_trial_that_ran_to_its_end_can_win():
    statuses = [("diverged", 0), ("pruned", 9), ("done", None), ("done", -2), ("done", -1), ("done", -1)]
    assert find_winner_index([Trial({}, status=status, score=score) for status, score in statuses]) == 4


def test_a_threshold_is_the_median_but_never_above_the_best_trial():
    def create_trials(best_index):
        return [
            Trial({}, status="done", score=index == best_index, rung_scores={"half": index})
            for index in range(5)
        ]

    assert [compute_thresholds(create_trials(index)) for index in (4, 1)] == [{"half": 2}, {"half": 1}]
    assert compute_thresholds(create_trials(0)[:2]) == {}
    assert list(map(get_rung_epochs, (1, 3, 15))) == [{}, {"half": 1}, {"quarter": 3, "half": 7}]


def test_false_verdicts_after_tuning_stay_under_alpha():
    counts = count_tuned_verdicts(100)
    (false_rate, true_count), (_, bonferroni_true_count) = counts["step-down"], counts["bonferroni"]
    assert false_rate <= 0.05 and true_count > bonferroni_true_count
