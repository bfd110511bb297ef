"""Simulated per-item results with known true differences, and the Bonferroni verdicts of release 0.2.0."""

from itertools import combinations, permutations

import numpy as np
from scipy.special import stdtrit

from gramsweep.evaluation import Dataset, Result
from gramsweep.evaluation.readers.analogies import Question
from gramsweep.evaluation.statistics import BenchmarkScores, compare_settings
from gramsweep.evaluation.tasks.analogy import Analogy
from gramsweep.evaluation.tasks.similarity import Similarity
from gramsweep.settings.benchmark import BenchmarkSettings


def create_dataset(task, name=None):
    return Dataset(name or task.name, None, BenchmarkSettings(unknown="skip"), task, "")


def create_rated_dataset(ratings, name=None):
    return create_dataset(Similarity([("a", "b", rating) for rating in ratings]), name)


def create_result(values, metric="spearman", covered=True):
    return Result(np.full(len(values), 2, np.uint8) * covered, {metric: values})


def compare_results(dataset, results, **options):
    return compare_settings([BenchmarkScores(dataset, results)], list(results), **options)


def generate_item_noise(rng, shape, correlation):
    """Yield, per setting, noise of shape (seeds, items). Runs with the same seed have `correlation`."""
    shared = np.sqrt(correlation) * rng.standard_normal(shape) if correlation else 0
    while True:
        yield shared + np.sqrt(1 - correlation) * rng.standard_normal(shape)


def simulate_similarity(
    rng, gains, seed_count, item_count, seed_noise, item_noise=0.2, setting_noise=0.7, correlation=0
):
    """Each setting has its own error per item, and each seed a strength; odd settings vary twice as much."""
    ratings, noise = (
        rng.standard_normal(item_count),
        generate_item_noise(rng, (seed_count, item_count), correlation),
    )
    results = {}
    for index, gain in enumerate(gains):
        errors = setting_noise * rng.standard_normal(item_count)
        strengths = 0.7 + gain + seed_noise * (1 + index % 2) * rng.standard_normal((seed_count, 1))
        results[index] = list(map(create_result, strengths * ratings + errors + item_noise * next(noise)))
    return create_rated_dataset(ratings.round(1)), results


PAIRS = np.array([pair for start in range(0, 60, 15) for pair in permutations(range(start, start + 15), 2)])
ANALOGIES = create_dataset(Analogy([Question((f"a{i}", f"b{i}"), (f"a{j}", f"b{j}"), "") for i, j in PAIRS]))


def simulate_analogies(rng, gains, seed_count, seed_noise, item_noise=0.5, setting_noise=1, correlation=0):
    """Each setting has its own skill per word pair, so the questions that share a pair fail together."""
    results, question_noise = {}, generate_item_noise(rng, (seed_count, len(PAIRS)), correlation)
    for index, gain in enumerate(gains):
        skills = setting_noise * rng.standard_normal(60)[PAIRS].sum(axis=1) + gain
        noise = seed_noise * rng.standard_normal((seed_count, 1)) + item_noise * next(question_noise)
        results[index] = [create_result(skills + run_noise > 0, "3cosadd") for run_noise in noise]
    return ANALOGIES, results


def list_bonferroni_verdicts(benchmarks, alpha=0.05):
    """Return the verdicts of release 0.2.0 for (dataset, results) pairs in which every item is covered."""
    level = alpha / sum(len(list(combinations(results, 2))) for _, results in benchmarks)
    verdicts = []
    for dataset, results in benchmarks:
        task, mask = dataset.task, np.ones(len(dataset.task), bool)
        values = np.array([[run.values[task.metrics[0]] for run in runs] for runs in results.values()])
        scores = np.array([[task.compute_score(run, mask) for run in runs] for runs in values])
        effects = np.mean([[task.compute_jackknife_effects(run, mask) for run in runs] for runs in values], 1)
        setting_count, seed_count = scores.shape
        variances = scores.var(axis=1, ddof=1) if seed_count > 1 else np.zeros(setting_count)
        variances = np.maximum(variances, variances.mean()) / seed_count
        quantiles = stdtrit([effects.shape[1] - 1, max(setting_count * (seed_count - 1), 1)], level / 2)
        for a, b in combinations(range(setting_count), 2):
            parts = [np.square(effects[a] - effects[b]).sum(), variances[a] + variances[b]]
            difference = scores[a].mean() - scores[b].mean()
            is_decided = abs(difference) > np.sqrt(quantiles**2 @ parts)
            verdicts.append("undecided" if not is_decided else "a" if difference > 0 else "b")
    return verdicts


def count_verdicts(simulate_benchmarks, gains, trial_count, reference=None):
    """Return, per procedure, the fraction of trials with a false verdict and the mean of true verdicts."""
    rng, counts = np.random.default_rng(0), {"step-down": np.zeros(2), "bonferroni": np.zeros(2)}
    for _ in range(trial_count):
        benchmarks = simulate_benchmarks(rng, gains)
        scores = [BenchmarkScores(*benchmark) for benchmark in benchmarks]
        comparisons = compare_settings(scores, range(len(gains)), reference=reference)
        pairs = list(combinations(range(len(gains)), 2)) * len(benchmarks)
        outcomes = {
            "step-down": [(comparison.a, comparison.b, comparison.verdict) for comparison in comparisons],
            "bonferroni": [
                (a, b, verdict)
                for (a, b), verdict in zip(pairs, list_bonferroni_verdicts(benchmarks), strict=True)
                if reference in (None, a, b)
            ],
        }
        for name, verdicts in outcomes.items():
            is_true = [
                gains[a] > gains[b] if verdict == "a" else gains[a] < gains[b]
                for a, b, verdict in verdicts
                if verdict != "undecided"
            ]
            counts[name] += not all(is_true), sum(is_true)
    return {name: tuple((total / trial_count).tolist()) for name, total in counts.items()}
