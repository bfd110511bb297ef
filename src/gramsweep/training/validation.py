"""Validation after each epoch, and early stopping."""

import logging
import math
from collections.abc import Callable, Sequence

from gramsweep.embeddings import Embeddings
from gramsweep.settings.train import TrainSettings
from gramsweep.training.history import Epoch

log = logging.getLogger(__name__)
PROBE_QUANTILES = (0.002, 0.005, 0.01, 0.1, 0.2, 0.3)  # Of frequency rank: common and uncommon words.


class EpochValidator:
    def __init__(self, settings: TrainSettings, threads: int) -> None:
        self._settings = settings
        self._score_model: Callable[[Embeddings], dict[str, float]] = lambda _: {}
        if settings.watch:
            from gramsweep.evaluation import evaluate, load_datasets

            datasets = load_datasets(settings.watch)
            for dataset in datasets:
                log.info("Watching %s: %s", dataset.name, dataset.describe_input())
            self._score_model = lambda model: {
                dataset.name: dataset.score(result)
                for dataset, result in zip(datasets, evaluate(model, datasets, threads), strict=True)
            }

    def compute_scores(self, build_model: Callable[[], Embeddings]) -> dict[str, float]:
        if not (self._settings.watch or self._settings.watch_neighbours):
            return {}
        model = build_model()
        if self._settings.watch_neighbours:
            _log_neighbours(model)
        # A benchmark that the vocabulary does not cover has no score.
        return {name: score for name, score in self._score_model(model).items() if not math.isnan(score)}

    def should_stop(self, history: Sequence[Epoch]) -> bool:
        if self._settings.early_stopping == "none":
            return False
        if self._settings.early_stopping == "holdout":
            scores = [-epoch.holdout_loss for epoch in history if epoch.holdout_loss is not None]
        else:
            scores = [sum(epoch.scores.values()) / len(epoch.scores) for epoch in history if epoch.scores]
        return bool(scores) and len(scores) - 1 - scores.index(max(scores)) >= self._settings.patience


def _log_neighbours(model: Embeddings) -> None:
    from threadpoolctl import threadpool_limits

    words = list(dict.fromkeys(model.words[int(quantile * len(model))] for quantile in PROBE_QUANTILES))
    with threadpool_limits(1, "blas"):
        neighbour_lists = model.similar(words, k=8)
    for word, neighbours in zip(words, neighbour_lists, strict=True):
        log.info("Nearest to %s: %s", word, ", ".join(neighbour for neighbour, _ in neighbours))
