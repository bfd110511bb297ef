"""The mapping from each word to the input rows whose mean is its vector."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gramsweep.embeddings.rows import Integers, transpose_index
from gramsweep.kernels.matrices import generate_random_bits
from gramsweep.vocabulary.strings import compute_offsets
from gramsweep.vocabulary.subwords import Subwords


@dataclass(frozen=True)
class InputRows:
    """Word w is the weighted mean of the rows `sources[source_offsets[w]:source_offsets[w + 1]]`.

    The model's *features* are the words, followed by the n-grams in use. Features that occur in exactly
    the same words receive identical updates, so they share one row, which more than halves the row count.
    """

    source_offsets: NDArray[np.int64]  # (word_count + 1,)
    sources: NDArray[np.uint32]
    ngrams: NDArray[np.uint32]  # The indexer's indices that are in use, ascending.
    feature_rows: NDArray[np.uint32]  # (word_count + len(ngrams),): each feature's row.
    multiplicities: NDArray[np.uint32]  # (row_count,): the number of features in each row, its weight.
    frozen: NDArray[np.bool_]  # (row_count,)

    @classmethod
    def from_subwords(
        cls, word_count: int, subwords: Subwords | None, frozen_words: NDArray[np.bool_] | None = None
    ) -> Self:
        """Every feature of a word that `frozen_words` marks is frozen."""
        word_ids, offsets, ngrams = _list_words_by_feature(word_count, subwords)
        # Two different sets of words have equal sums with probability 2^-64.
        signatures = np.add.reduceat(generate_random_bits(0, word_count)[word_ids], offsets[:-1])
        frozen = np.zeros(len(signatures), np.bool_)
        if frozen_words is not None:
            frozen = np.logical_or.reduceat(frozen_words[word_ids], offsets[:-1])
        feature_rows, first_features, multiplicities = _merge_features(signatures, word_ids[offsets[:-1]])

        lengths = np.diff(offsets)
        is_first = first_features[feature_rows] == np.arange(len(lengths))
        _, source_offsets, features = transpose_index(
            compute_offsets(lengths[is_first]), word_ids[np.repeat(is_first, lengths)]
        )
        sources, ngrams = feature_rows[is_first][features], ngrams.astype(np.uint32)
        return cls(source_offsets, sources, ngrams, feature_rows, multiplicities, frozen[first_features])

    @property
    def word_count(self) -> int:
        return len(self.source_offsets) - 1

    @property
    def row_count(self) -> int:
        return len(self.multiplicities)

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """The weight of each entry of `sources` in its word's mean."""
        weights = self.multiplicities[self.sources].astype(np.float64)
        weights /= np.repeat(np.add.reduceat(weights, self.source_offsets[:-1]), np.diff(self.source_offsets))
        return weights

    def compute_overlap(self, word_probabilities: NDArray[np.float64]) -> float:
        """Return the expected fraction of one random token's update that reaches another token's vector."""
        probabilities = np.repeat(word_probabilities, np.diff(self.source_offsets))
        row_probabilities = np.bincount(self.sources, probabilities)
        return float(np.sum(probabilities * self.weights * row_probabilities[self.sources]))


def _list_words_by_feature(
    word_count: int, subwords: Subwords | None
) -> tuple[Integers, NDArray[np.int64], Integers]:
    """Return the ids of the words that have each feature, the offsets of those lists, and the n-grams."""
    identity = np.arange(word_count)
    if subwords is None:
        return identity, np.arange(word_count + 1), identity[:0]
    ngrams, offsets, word_ids = transpose_index(subwords.offsets, subwords.indices)
    return np.concatenate([identity, word_ids]), np.concatenate([identity, word_count + offsets]), ngrams


def _merge_features(
    signatures: NDArray[np.uint64], first_words: Integers
) -> tuple[NDArray[np.uint32], NDArray[np.int64], NDArray[np.uint32]]:
    """Return each feature's row, and each row's first feature and multiplicity. Rows follow word order."""
    order = np.argsort(signatures)
    ordered = signatures[order]
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
    first_features, multiplicities = np.minimum.reduceat(order, starts), np.diff(starts, append=len(order))
    by_word = np.argsort(first_words[first_features].astype(np.int64) << 32 | first_features)
    group_rows = np.empty(len(starts), np.uint32)
    group_rows[by_word] = np.arange(len(starts))
    feature_rows = np.empty(len(order), np.uint32)
    feature_rows[order] = np.repeat(group_rows, multiplicities)
    return feature_rows, first_features[by_word], multiplicities[by_word].astype(np.uint32)
