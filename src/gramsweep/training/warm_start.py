"""A run that starts from an earlier model."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsweep.embeddings import Embeddings
from gramsweep.embeddings.rows import (
    DenseRows,
    Floats,
    Integers,
    NgramRows,
    allocate_rows,
    split_row_blocks,
)
from gramsweep.kernels.matrices import generate_random_bits
from gramsweep.settings.train import TrainSettings
from gramsweep.training.backends import Backend
from gramsweep.training.inheritance import check_dims
from gramsweep.training.mapped_pages import release_mapped_pages
from gramsweep.training.model_builder import ModelBuilder
from gramsweep.training.pairing import Pairing
from gramsweep.vocabulary import Vocabulary
from gramsweep.vocabulary.cutoff import rank_by_count
from gramsweep.vocabulary.indexers import FloretIndexer
from gramsweep.vocabulary.strings import Strings, compute_offsets
from gramsweep.vocabulary.subwords import Subwords

log = logging.getLogger(__name__)


class WarmStartBuilder(ModelBuilder):
    """While training, the corpus's words keep their ids, and the old model's other words follow them.

    N-grams that share a training row may start from different vectors. The row starts from their mean, and
    each n-gram keeps its offset from that row.
    """

    def __init__(
        self, vocabulary: Vocabulary, old: Embeddings, settings: TrainSettings, threads: int
    ) -> None:
        check_dims(old, settings)
        if isinstance(old.indexer, FloretIndexer):
            # Its words have no rows of their own, so only their vectors can be used.
            old_words = old.words or vocabulary.words
            old = Embeddings.from_raw(old_words, old.raw(old_words), copy=False)
        self._old = old
        words = list(dict.fromkeys([*vocabulary.words, *old.words]))
        ids = {word: index for index, word in enumerate(words)}
        self._old_ids = np.array([ids[word] for word in old.words], np.int64)
        self._is_old = np.isin(np.arange(len(words)), self._old_ids)
        counts = np.pad(vocabulary.counts, (0, len(words) - len(vocabulary)))
        if old.counts is not None:
            counts[self._old_ids] += old.counts
        self._subwords = None
        if old.indexer:
            self._subwords = Subwords(old.indexer, *old.indexer.index(Strings.pack(words), threads))
        merged = Vocabulary(words, counts, vocabulary.total_tokens)
        super().__init__(merged, self._subwords, settings, self._is_old & settings.freeze)

    def initialise_weights(self, backend: Backend) -> None:
        super().initialise_weights(backend)
        self._initialise_output_rows(backend)
        inputs, dims = self.inputs, self.settings.dims
        word_rows, ngram_rows = np.split(inputs.feature_rows, [inputs.word_count])
        first_ngrams, self._ngram_groups = self._group_ngrams(ngram_rows)
        self._group_rows = ngram_rows[first_ngrams]

        # A vector for each word's own feature, and then for each group of n-grams.
        vectors = allocate_rows(inputs.word_count + len(first_ngrams), dims)
        word_vectors, group_vectors = np.split(vectors, [inputs.word_count])
        for span, block in self._read_old_ngrams(inputs.ngrams[first_ngrams]):
            group_vectors[span] = block
        self._recover_word_features(word_vectors, group_vectors)
        new_ids = np.flatnonzero(~self._is_old)
        word_vectors[new_ids] = backend.read_rows("inputs", word_rows[new_ids])

        vector_indices = np.concatenate(
            [np.arange(inputs.word_count), inputs.word_count + self._ngram_groups]
        )
        by_row = vector_indices[np.argsort(inputs.feature_rows, kind="stable")]
        offsets = compute_offsets(inputs.multiplicities)
        for span in split_row_blocks(inputs.row_count, dims):
            means = DenseRows(vectors).average_rows(offsets[span.start : span.stop + 1], by_row)
            backend.write_rows("inputs", np.arange(span.start, span.stop), means)
        self._group_offsets = self._add_training_rows(backend, group_vectors, -1)

    def _initialise_output_rows(self, backend: Backend) -> None:
        old, model, rows_per_word = (
            self._old,
            self.settings.model,
            Pairing.from_settings(self.settings).output_rows_per_word,
        )
        if (
            old.context is not None
            and old.metadata.get("train", {}).get("model", model) == model != "deps"
            and len(old.context) == len(old) * rows_per_word
            and old.context.any()
        ):
            rows = self._old_ids[:, None] * rows_per_word + np.arange(rows_per_word)
            backend.write_rows("outputs", rows.ravel(), old.context)
        else:
            log.warning(
                "%s has no context vectors that fit this run, so they start at random.",
                self.settings.init_from,
            )

    def _read_old_ngrams(self, ngrams: Integers) -> Iterator[tuple[slice, Floats]]:
        for span in split_row_blocks(len(ngrams), self.settings.dims):
            yield span, self._old.ngram_vectors(ngrams[span])
            if isinstance(self._old.ngram_rows, DenseRows):
                release_mapped_pages(self._old.ngram_rows.matrix)

    def _group_ngrams(self, ngram_rows: Integers) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Group the n-grams by training row and old vector. Return each group's first, and each one's group.

        A model that gramsweep trained has about a third as many groups as n-grams.
        """
        # Two different vectors have equal signatures with a probability below 2^-32.
        multipliers = generate_random_bits(1, self.settings.dims)
        signatures = generate_random_bits(2, self.inputs.row_count)[ngram_rows]
        for span, block in self._read_old_ngrams(self.inputs.ngrams):
            signatures[span] += np.einsum("ij,j->i", block.view(np.uint32), multipliers)
        _, first_ngrams, groups = np.unique(signatures, return_index=True, return_inverse=True)
        # In the table's order, the file is read sequentially.
        order = np.argsort(first_ngrams)
        return first_ngrams[order], np.argsort(order)[groups]

    def _recover_word_features(self, word_vectors: Floats, group_vectors: Floats) -> None:
        """A file holds each word's mean, so its own feature is the sum of all less its n-grams."""
        word_vectors[~self._is_old] = 0
        self._copy_old_vectors(word_vectors)
        if self._subwords:
            offsets = self._subwords.offsets
            groups = self._ngram_groups[np.searchsorted(self.inputs.ngrams, self._subwords.indices)]
            word_vectors *= (1 + np.diff(offsets)).astype(np.float32)[:, None]
            for span in split_row_blocks(*word_vectors.shape):
                word_vectors[span] -= DenseRows(group_vectors).sum_rows(
                    offsets[span.start : span.stop + 1], groups
                )

    def _copy_old_vectors(self, vectors: Floats) -> None:
        for span in split_row_blocks(len(self._old), self._old.dims):
            vectors[self._old_ids[span]] = self._old.vectors[span] * self._old.norms[span, None]

    def _add_training_rows(self, backend: Backend, group_vectors: Floats, sign: int) -> Floats:
        """Return each group's vector plus `sign` times its training row. A frozen group stays exact."""
        result = allocate_rows(*group_vectors.shape)
        for span in split_row_blocks(*result.shape):
            rows = self._group_rows[span]
            factors = np.where(self.inputs.frozen[rows], 0, sign).astype(np.float32)
            np.add(
                group_vectors[span], backend.read_rows("inputs", rows) * factors[:, None], out=result[span]
            )
        return result

    def _read_ngram_rows(self, backend: Backend) -> NgramRows:
        group_vectors = self._add_training_rows(backend, self._group_offsets, 1)
        return NgramRows(self.inputs.ngrams, self._ngram_groups, group_vectors)

    def _read_word_arrays(self, backend: Backend) -> dict[str, Any]:
        arrays, old_counts = super()._read_word_arrays(backend), self._old.counts
        if self.settings.freeze:
            self._copy_old_vectors(arrays["vectors"])
        # Without counts that explain the old order, the new words follow the old ones.
        if old_counts is not None and (np.diff(old_counts) <= 0).all():
            order = rank_by_count(self.vocabulary.words, self.vocabulary.counts)
        else:
            order = np.concatenate([self._old_ids, np.flatnonzero(~self._is_old)])
        arrays["words"] = [arrays["words"][index] for index in order.tolist()]
        arrays["vectors"], arrays["counts"] = arrays["vectors"][order], arrays["counts"][order]
        if self.settings.keep_context:
            arrays["context"] = (
                arrays["context"].reshape(len(order), -1)[order].reshape(-1, self.settings.dims)
            )
        return arrays
