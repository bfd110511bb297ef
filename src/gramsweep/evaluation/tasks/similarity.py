"""Word similarity: the rank correlation of cosines with human ratings."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from gramsweep.evaluation.matching import Matcher
from gramsweep.evaluation.readers.documents import Source
from gramsweep.evaluation.readers.pairs import read_pairs
from gramsweep.evaluation.result import Result
from gramsweep.evaluation.splits import create_split_key
from gramsweep.evaluation.task import Floats, Indices, Mask, Task, factorize_values
from gramsweep.settings.benchmark import BenchmarkSettings

_BATCH_SIZE = 4096


class Similarity(Task[tuple[str, str, float]]):
    name, title = "similarity", "Word similarity"
    description = "The rank correlation between the cosines of word pairs and their ratings."
    item_noun = unit_noun = "pairs"
    metrics, lowest_score = ("spearman",), -1
    labels: ClassVar = {"spearman": "Spearman's ρ"}
    item_columns: ClassVar = {"spearman": "cosine"}
    default_settings: ClassVar = {**Task.default_settings, "word_columns": None, "column": None}

    def __init__(
        self, items: Sequence[tuple[str, str, float]], columns: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(items, columns)
        self.words, word_indices = factorize_values(word for pair in items for word in pair[:2])
        self.pairs = word_indices.reshape(-1, 2)
        self.ratings = np.array([pair[2] for pair in items])

    @classmethod
    def read(cls, source: Source, settings: BenchmarkSettings) -> Self:
        tables = [read_pairs(document, settings) for document in source.documents]
        return cls([pair for pairs, _ in tables for pair in pairs], tables[0][1])

    def evaluate(self, matcher: Matcher, settings: BenchmarkSettings, threads: int) -> Result:
        match = matcher.match_words(self.words, settings)
        batches = np.array_split(self.pairs, len(self) // _BATCH_SIZE + 1)
        cosines = [np.einsum("pd,pd->p", *match.vectors[batch.T], dtype=np.float64) for batch in batches]
        values = {"spearman": np.concatenate(cosines).astype(np.float32)}
        return Result(match.status[self.pairs].min(axis=1), values, match.collision_count)

    def describe_items(self) -> dict[str, Any]:
        first, second = np.array(self.words, object)[self.pairs.T]
        return {"word1": first, "word2": second, "rating": self.ratings}

    def get_split_keys(self, item: tuple[str, str, float]) -> Sequence[str]:
        return [create_split_key("pair", *item[:2])]

    def compute_score(self, values: NDArray[Any], selection: Mask | Indices) -> float:
        cosines, ratings = _Ranks(values[selection]), _Ranks(self.ratings[selection])
        return (
            float(np.mean(cosines.standardised * ratings.standardised))
            if cosines.std and ratings.std
            else np.nan
        )

    def restrict_to_mask(self, mask: Mask) -> Self:
        return type(self)([self.items[index] for index in np.flatnonzero(mask).tolist()])

    def compute_validation_score(self, values: NDArray[Any], is_covered: Mask) -> float:
        """Return Spearman's rho, with each uncovered item counted as misordered against every other item.

        With centred ranks u of the cosines and v of the ratings, 2 sum(u * v) is the sum of |v_i - v_j|
        over all i < j, signed by whether the cosines have the same order. A term with an uncovered item is
        negative.
        """
        ratings = _Ranks(self.ratings).centred
        covered_ratings = ratings[is_covered]
        covered_sum = covered_ratings @ _Ranks(values[is_covered]).centred
        uncovered_sum = ratings @ ratings - covered_ratings @ _Ranks(covered_ratings).centred
        # The norm of u without ties, so that the denominator is the same for every model.
        denominator = np.sqrt((ratings @ ratings) * (len(self) ** 3 - len(self)) / 12)
        return float((covered_sum - uncovered_sum) / denominator) if denominator else np.nan

    def compute_jackknife_effects(self, values: NDArray[Any], mask: Mask) -> Floats:
        """Approximate to first order, which takes two sorts in total instead of two per pair."""
        cosines, ratings = _Ranks(values[mask]), _Ranks(self.ratings[mask])
        u, v = cosines.standardised, ratings.standardised
        rho = np.mean(u * v)
        direct_effects = u * v - rho * (u * u + v * v) / 2
        rank_effects = (
            cosines.sum_above(v - rho * u) / cosines.std + ratings.sum_above(u - rho * v) / ratings.std
        )
        effects = direct_effects + rank_effects
        return np.asarray((effects - effects.mean()) / max(len(effects) - 2, 1))


class _Ranks:
    """Ties share their mean rank. Importing scipy.stats takes longer than most evaluations."""

    def __init__(self, values: NDArray[Any]) -> None:
        distinct_values, self._levels = np.unique(values, return_inverse=True)
        self.centred: Floats = len(values) / 2 - self.sum_above(np.ones(len(values)))
        self.std = float(self.centred.std()) if len(distinct_values) > 1 else 0.0
        self.standardised: Floats = self.centred / (self.std or 1)

    def sum_above(self, weights: Floats) -> Floats:
        """Return, for each value, the sum of `weights` of greater values plus half that of equal values."""
        sums = np.bincount(self._levels, weights)
        return np.asarray(sums[::-1].cumsum()[::-1] - sums / 2)[self._levels]
