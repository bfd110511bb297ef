"""The quality scores that accompany training times. As a script, takes a model and the data directory."""

import sys
from pathlib import Path

import numpy as np

from gramsweep import Embeddings, load
from gramsweep.evaluation import Benchmark, evaluate

ENGLISH_SIMILARITY = ("ws353", "simlex999", "men", "rw")
GERMAN_SIMILARITY = ("gur350", "zg222", "de-simlex999", "de-ws353")
ANALOGY_CANDIDATE_COUNT = 30_000


def compute_six_scores(model: Embeddings, data_directory: Path | str) -> dict[str, float]:
    """Return four rank correlations, and 3CosAdd accuracy on each half of the Google analogies, times 100."""
    scores = _compute_correlations(model, ENGLISH_SIMILARITY, data_directory)
    google = Benchmark.of("google", data_directory, unknown="skip", candidates=ANALOGY_CANDIDATE_COUNT).load()
    (result,) = evaluate(model, [google])
    indices_by_half = {"semantic": [], "syntactic": []}
    for category, indices in google.task.get_categories().items():
        indices_by_half["syntactic" if category.startswith("gram") else "semantic"].extend(indices)
    for half, indices in indices_by_half.items():
        scores[half] = 100 * google.score(result, "3cosadd", np.array(indices))
    return scores


def compute_english_score(model: Embeddings, data_directory: Path | str) -> float:
    return float(np.mean(list(compute_six_scores(model, data_directory).values())))


def compute_german_score(model: Embeddings, data_directory: Path | str) -> float:
    return float(np.mean(list(_compute_correlations(model, GERMAN_SIMILARITY, data_directory).values())))


def _compute_correlations(
    model: Embeddings, names: tuple[str, ...], data_directory: Path | str
) -> dict[str, float]:
    datasets = [Benchmark.of(name, data_directory, unknown="skip").load() for name in names]
    results = evaluate(model, datasets)
    return {
        dataset.name: 100 * dataset.score(result) for dataset, result in zip(datasets, results, strict=True)
    }


if __name__ == "__main__":
    six_scores = compute_six_scores(load(sys.argv[1]), sys.argv[2])
    print(*(f"{name} {score:.1f}" for name, score in six_scores.items()), sep=", ")
    print(f"mean {np.mean(list(six_scores.values())):.2f}")
