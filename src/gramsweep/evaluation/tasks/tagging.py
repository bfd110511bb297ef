"""A linear probe that predicts the part of speech of a word type from its vector."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from gramsweep.corpus.conllu import parse_sentences
from gramsweep.errors import InputError
from gramsweep.evaluation.matching import Matcher
from gramsweep.evaluation.readers.documents import Source
from gramsweep.evaluation.result import Result
from gramsweep.evaluation.splits import create_split_key
from gramsweep.evaluation.task import Indices, Task, factorize_values
from gramsweep.settings.benchmark import BenchmarkSettings

FOLD_COUNT = 5
RIDGE_PENALTY = 1.0
MAX_TAGS = 1000
_NO_TAG = "_"


class Tagging(Task[tuple[str, str]]):
    """An item is a case-insensitive word type, with its most frequent spelling and tag."""

    name, title = "tagging", "Part-of-speech probe"
    description = (
        "The share of held-out word types that a linear classifier tags correctly from their vectors."
    )
    item_noun = unit_noun = "word types"
    metrics, controls = ("accuracy",), ("majority", "random")
    labels: ClassVar = {"accuracy": "Accuracy", "majority": "Most frequent tag", "random": "Random vectors"}

    def __init__(self, items: Sequence[tuple[str, str]], columns: Mapping[str, str] | None = None) -> None:
        super().__init__(items, columns)
        self.words = [word for word, _ in items]
        self.tag_names, self.tags = factorize_values(tag for _, tag in items)
        self.folds = np.array([zlib.crc32(word.lower().encode()) % FOLD_COUNT for word in self.words])

    @classmethod
    def read(cls, source: Source, settings: BenchmarkSettings) -> Self:
        token_counts: Counter[tuple[str, str]] = Counter()
        for document in source.documents:
            for sentence in parse_sentences([document.text], document.location):
                token_counts.update(zip(sentence.forms, sentence.tags, strict=True))
        if len({tag for _, tag in token_counts}) > MAX_TAGS:
            location = source.documents[0].location
            raise InputError(f"{location}: over {MAX_TAGS:,} tags; column 4 must hold the part of speech")
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        tags: dict[str, Counter[str]] = defaultdict(Counter)
        for (form, tag), count in sorted(token_counts.items()):
            if tag != _NO_TAG:
                spellings[form.lower()][form] += count
                tags[form.lower()][tag.upper()] += count
        items = [(_get_most_frequent(spellings[word]), _get_most_frequent(tags[word])) for word in spellings]
        return cls(items, {"word": "column 2 (FORM)", "tag": "column 4 (UPOS)"})

    def describe_items(self) -> dict[str, Any]:
        return {"word": self.words, "tag": np.array(self.tag_names, object)[self.tags], "fold": self.folds}

    def get_split_keys(self, item: tuple[str, str]) -> Sequence[str]:
        return [create_split_key("word", item[0])]

    def evaluate(self, matcher: Matcher, settings: BenchmarkSettings, threads: int) -> Result:
        match = matcher.match_words(self.words, settings)
        covered = np.flatnonzero(match.status)
        vectors, tags, folds = match.vectors[covered], self.tags[covered], self.folds[covered]
        random_vectors = np.random.default_rng(0).standard_normal(vectors.shape, np.float32)
        random_vectors /= np.linalg.norm(random_vectors, axis=1, keepdims=True)
        values = {}
        # Without features the probe has only intercepts, so it predicts the most frequent tag.
        for name, features in (
            ("accuracy", vectors),
            ("majority", vectors[:, :0]),
            ("random", random_vectors),
        ):
            values[name] = np.zeros(len(self), bool)
            values[name][covered] = predict_held_out(features, tags, folds) == tags
        return Result(match.status, values, match.collision_count)


def _get_most_frequent(counts: Counter[str]) -> str:
    return max(counts, key=counts.__getitem__)


def predict_held_out(features: NDArray[np.float32], tags: Indices, folds: Indices) -> Indices:
    """Predict the tags of each fold by ridge regression on the other folds."""
    # scikit-learn's RidgeClassifier gives equal predictions but takes 20 times as long, counting its import.
    predictions = np.full(len(tags), -1)
    fold_masks = [folds == fold for fold in np.unique(folds)]
    if len(fold_masks) < 2:
        return predictions
    inputs = [
        np.pad(features[mask].astype(np.float64), ((0, 0), (0, 1)), constant_values=1) for mask in fold_masks
    ]
    targets = [tags[mask, None] == np.arange(tags.max() + 1) for mask in fold_masks]
    grams = np.array([rows.T @ rows for rows in inputs])
    moments = np.array([rows.T @ one_hot for rows, one_hot in zip(inputs, targets, strict=True)])
    penalty = np.diag([RIDGE_PENALTY] * features.shape[1] + [0])
    for mask, rows, gram, moment in zip(fold_masks, inputs, grams, moments, strict=True):
        weights = np.linalg.solve(grams.sum(axis=0) - gram + penalty, moments.sum(axis=0) - moment)
        predictions[mask] = (rows @ weights).argmax(axis=1)
    return predictions
