from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support.simulated_sweeps import (
    ANALOGIES,
    PAIRS,
    compare_results,
    count_verdicts,
    create_dataset,
    create_rated_dataset,
    create_result,
    simulate_analogies,
    simulate_similarity,
)

from gramsweep.evaluation.readers.analogies import Question
from gramsweep.evaluation.statistics import BenchmarkScores, compare_settings
from gramsweep.evaluation.tasks.analogy import Analogy
from gramsweep.settings.benchmark import BenchmarkSettings


def measure_decision_rate(simulate, gains, *parameters, trial_count=400):
    rng = np.random.default_rng(0)
    trials = (compare_results(*simulate(rng, gains, *parameters)) for _ in range(trial_count))
    return np.mean([any(pair.verdict != "undecided" for pair in comparisons) for comparisons in trials])


def get_width(comparison):
    return comparison.difference.high - comparison.difference.low


@pytest.mark.parametrize(
    ("simulate", "setting_count", "parameters"),
    [
        (simulate_similarity, 3, (3, 353, 0.02)),
        (simulate_similarity, 3, (3, 1000, 0.1)),
        (simulate_similarity, 2, (2, 353, 0.06)),
        (simulate_similarity, 6, (1, 30, 0)),
        (simulate_similarity, 8, (2, 353, 0.05)),
        (simulate_similarity, 4, (3, 353, 0, 0.7, 0.1, 0.6)),
        (simulate_analogies, 3, (3, 0.05)),
        (simulate_analogies, 3, (3, 0.5)),
    ],
)
def test_false_verdicts_stay_within_alpha(simulate, setting_count, parameters):
    assert measure_decision_rate(simulate, [0] * setting_count, *parameters) <= 0.05


@pytest.mark.parametrize("reference", [None, 0])
def test_step_down_finds_more_true_verdicts_than_bonferroni_within_alpha(reference):
    def simulate_benchmarks(rng, gains):
        return [
            simulate_similarity(rng, gains, 3, 353, 0.01, 0.5, 0.3),
            simulate_analogies(rng, 3 * np.array(gains), 3, 0.05, 1, 0.3),
        ]

    counts = count_verdicts(simulate_benchmarks, [0, 0, 0.08, 0.08, 0.16, 0.3], 60, reference)
    assert counts["step-down"][0] <= 0.05
    assert counts["step-down"][1] > 1.1 * counts["bonferroni"][1] > 0


def test_a_real_difference_is_found():
    assert measure_decision_rate(simulate_similarity, [0, 0.3], 3, 353, 0.02, trial_count=100) > 0.9
    assert measure_decision_rate(simulate_analogies, [0, 1.5], 3, 0.05, trial_count=100) > 0.9
    (comparison,) = compare_results(*simulate_similarity(np.random.default_rng(0), [0, 0.3], 3, 353, 0.02))
    difference = comparison.difference
    assert comparison.verdict == "b" and difference.low < difference.value < difference.high < 0


def test_interval_agrees_with_scipy_paired_bootstrap():
    rng = np.random.default_rng(1)
    ratings, common = rng.standard_normal((2, 353))
    a, b = (strength * ratings + common + 0.5 * rng.standard_normal(353) for strength in (1, 0.8))

    def compute_difference(a, b, ratings):
        return stats.spearmanr(a, ratings).statistic - stats.spearmanr(b, ratings).statistic

    expected = stats.bootstrap(
        (a, b, ratings), compute_difference, paired=True, n_resamples=1000, method="basic", rng=rng
    )
    (actual,) = compare_results(
        create_rated_dataset(ratings), {"a": [create_result(a)], "b": [create_result(b)]}
    )
    assert actual.difference.value == pytest.approx(compute_difference(a, b, ratings))
    assert get_width(actual) / 2 == pytest.approx(1.96 * expected.standard_error, rel=0.07)
    assert actual.note == "one seed: seed noise is unknown"


def test_jackknife_agrees_with_leaving_each_unit_out():
    rng = np.random.default_rng(2)
    ratings = rng.integers(10, size=200)
    for task, values, tolerance in (
        (create_rated_dataset(ratings).task, (ratings + 3 * rng.standard_normal(200)).round(), 2e-4),
        (ANALOGIES.task, rng.random(len(PAIRS)) < 0.4, 1e-12),
    ):
        mask = rng.random(len(task)) < 0.9
        reduced_masks = [mask & (task.units != unit).all(axis=1) for unit in np.unique(task.units[mask])]
        expected = [
            task.compute_score(values, mask) - task.compute_score(values, kept) for kept in reduced_masks
        ]
        assert task.compute_jackknife_effects(values, mask) == pytest.approx(expected, abs=tolerance)


def create_seed_noise_results(correct_counts, item_count=100_000):
    """Each run answers the first items correctly, so the item variance is negligible."""
    task = Analogy([Question(("a", "b"), ("c", "d"), "")])
    task.units = np.arange(item_count)[:, None]
    results = {
        name: [create_result(task.units[:, 0] < count, "3cosadd") for count in counts]
        for name, counts in correct_counts.items()
    }
    return create_dataset(task), results


def test_interval_with_only_seed_noise_agrees_with_t_test():
    counts = {"a": (30_000, 40_000, 35_000), "b": (20_000, 30_000, 25_000)}
    (actual,) = compare_results(*create_seed_noise_results(counts))
    expected = stats.ttest_ind(*(np.divide(values, 100_000) for values in counts.values()))
    bounds = actual.difference.low, actual.difference.high
    assert bounds == pytest.approx(expected.confidence_interval(), abs=1e-3)
    assert actual.note == ""


def test_an_unstable_setting_does_not_remove_the_verdicts_of_others():
    counts = {
        "a": (50_000, 50_200, 49_800),
        "b": (47_000, 47_200, 46_800),
        "unstable": (1_000, 40_000, 9_000),
    }
    assert compare_results(*create_seed_noise_results(counts))[0].verdict == "a"


def test_settings_are_compared_only_on_items_that_both_cover():
    rng = np.random.default_rng(3)
    ratings, is_easy = rng.standard_normal(400), np.arange(400) < 200
    cosines = np.where(is_easy, ratings, 0) + 0.3 * rng.standard_normal(400)
    results = {"narrow": [create_result(cosines, covered=is_easy)], "wide": [create_result(cosines)]}
    scores = BenchmarkScores(create_rated_dataset(ratings), results)
    assert scores.estimate_score("narrow").low > scores.estimate_score("wide").high
    (comparison,) = compare_results(scores.dataset, results)
    assert (comparison.shared, comparison.difference.value, comparison.verdict) == (200, 0, "undecided")


@pytest.mark.parametrize(("candidate_count", "verdict"), [(500, "undecided"), (1000, "a"), (2000, "a")])
def test_higher_score_among_fewer_candidates_is_no_evidence(candidate_count, verdict):
    _, results = simulate_analogies(np.random.default_rng(0), [3, 0], 3, 0.05)
    dataset = replace(ANALOGIES, settings=BenchmarkSettings(unknown="skip", candidates=300_000))
    for name, count in enumerate([candidate_count, 1000]):
        results[name] = [replace(result, candidates=count) for result in results[name]]
    (comparison,) = compare_results(dataset, results)
    (swapped,) = compare_results(dataset, {1: results[1], 0: results[0]})
    assert comparison.verdict == verdict and swapped.swap_settings() == comparison
    assert ("fewer candidates" in comparison.note) == (verdict == "undecided")


def test_copies_of_one_model_are_never_told_apart():
    for seed in range(30):
        ratings, noise = np.random.default_rng(seed).standard_normal((2, 50))
        copy = create_result(ratings + noise)
        results = {"one": [copy], "seven": [copy] * 7, "three": [copy] * 3}
        assert {pair.verdict for pair in compare_results(create_rated_dataset(ratings), results)} == {
            "undecided"
        }


@pytest.fixture(scope="module")
def equal_settings():
    rng = np.random.default_rng(4)
    ratings = rng.standard_normal(2000)
    results = {name: [create_result(ratings + rng.standard_normal(2000))] for name in "abcde"}
    dataset = create_rated_dataset(ratings)
    (single,) = compare_results(dataset, {name: results[name] for name in "ab"})
    return dataset, results, get_width(single) / stats.norm.isf(0.025)


def test_critical_value_for_all_pairs_agrees_with_tukey(equal_settings):
    dataset, results, unit_width = equal_settings
    expected = stats.studentized_range.isf(0.05, 5, np.inf) / np.sqrt(2)
    assert get_width(compare_results(dataset, results)[0]) / unit_width == pytest.approx(expected, rel=0.01)


def test_critical_value_with_a_reference_agrees_with_dunnett(equal_settings):
    dataset, results, unit_width = equal_settings
    comparisons = compare_results(dataset, results, reference="a")
    assert [(pair.a, pair.b) for pair in comparisons] == [(name, "a") for name in "bcde"]
    samples = np.random.default_rng(0).standard_normal((5, 2000))
    samples /= samples.std(axis=1, ddof=1, keepdims=True)
    interval = stats.dunnett(*samples[1:], control=samples[0], rng=0).confidence_interval()
    expected = (interval.high[0] - interval.low[0]) / 2 / np.sqrt(2 / 2000)
    assert get_width(comparisons[0]) / unit_width == pytest.approx(expected, rel=0.015)


def test_decided_comparisons_do_not_widen_the_remaining_interval(equal_settings):
    dataset, results, unit_width = equal_settings
    reversed_result = create_result(-results["c"][0].values["spearman"])
    first, *others = compare_results(dataset, {"a": results["a"], "b": results["b"], "c": [reversed_result]})
    assert [pair.verdict for pair in others] == ["a", "a"]
    assert get_width(first) / unit_width == pytest.approx(1.96, rel=0.01)


def test_omitted_pairs_count_toward_the_family(equal_settings):
    dataset, results, unit_width = equal_settings
    (comparison,) = compare_settings([BenchmarkScores(dataset, results)], ["a", "b"])
    assert get_width(comparison) / unit_width == pytest.approx(stats.norm.isf(0.025 / 10), rel=0.01)


@pytest.mark.parametrize(
    ("remedy", "gain", "parameters"),
    [("items", 0.15, (3, 200, 0, 0.05, 0.7)), ("seeds", 0.12, (3, 1500, 0.05, 0.5, 0))],
)
def test_estimated_sample_size_decides_most_comparisons(remedy, gain, parameters):
    rng, (seed_count, item_count, *noise) = np.random.default_rng(5), parameters
    trials = (compare_results(*simulate_similarity(rng, [0, gain], *parameters)) for _ in range(40))
    sizes = [comparison.sample_size for (comparison,) in trials if comparison.verdict == "undecided"]
    sufficient = [getattr(size, remedy) for size in sizes if size.remedy in (remedy, "either")]
    assert len(sufficient) > 0.6 * len(sizes) > 5
    needed = int(np.median(sufficient))
    enlarged = (needed, item_count) if remedy == "seeds" else (seed_count, needed)
    assert needed <= 10 * (seed_count if remedy == "seeds" else item_count)
    assert measure_decision_rate(simulate_similarity, [0, gain], *enlarged, *noise, trial_count=30) >= 0.8


@pytest.mark.parametrize("item_count", [0, 1, 5])
@pytest.mark.filterwarnings("error")
def test_too_few_items_give_no_verdict(item_count):
    ratings, covered = np.arange(20.0), np.arange(20) < item_count
    results = {"correct": [create_result(ratings, covered=covered)], "reversed": [create_result(-ratings)]}
    (comparison,) = compare_results(create_rated_dataset(ratings), results)
    assert (comparison.verdict, comparison.shared) == ("undecided", item_count)
    assert comparison.note == "too few shared items"
