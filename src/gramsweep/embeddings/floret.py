"""Fits a floret table to any model, so that spaCy can use it."""

import logging

import numpy as np

from gramsweep.embeddings.model import Embeddings
from gramsweep.embeddings.rows import DenseRows, Floats, NgramRows, transpose_index
from gramsweep.errors import InputError
from gramsweep.machine import require_memory, resolve_thread_count
from gramsweep.vocabulary.indexers import FloretIndexer

MINN, MAXN, HASH_COUNT = 4, 5, 2
_MIN_ROW_COUNT = 1000
_ITERATION_COUNT = 12

log = logging.getLogger(__name__)


def convert_to_floret(
    model: Embeddings, row_count: int | None = None, *, threads: int | None = None
) -> Embeddings:
    """Fit a table whose row means approximate the word vectors, by least squares.

    `row_count` defaults to two rows per word. A floret model of that size is returned unchanged.
    """
    if isinstance(model.indexer, FloretIndexer) and row_count in (None, model.indexer.size):
        return model
    if not len(model):
        raise InputError("the model has no words to fit a floret table to")
    threads, size = resolve_thread_count(threads), row_count or max(2 * len(model), _MIN_ROW_COUNT)
    require_memory(16 * (size + len(model)) * model.dims, "fitting a floret table", "lower --floret-rows")
    indexer = FloretIndexer(MINN, MAXN, size, HASH_COUNT)
    offsets, indices = indexer.index(model.strings, threads)
    used_rows, word_offsets, words = transpose_index(offsets, indices)
    positions = np.searchsorted(used_rows, indices)
    rows_per_word: Floats = np.diff(offsets).astype(np.float32)[:, None]
    # Without preconditioning, rows that many words share would need hundreds of iterations to converge.
    preconditioner = 1 / np.diff(word_offsets).astype(np.float32)[:, None]

    table = np.zeros((len(used_rows), model.dims), np.float32)
    direction, previous_norm = np.zeros_like(table), np.ones(model.dims, np.float32)
    targets = model.vectors * model.norms[:, None]
    residual = targets.copy()
    for _ in range(_ITERATION_COUNT):  # Conjugate gradients, for all dimensions at once.
        gradient = DenseRows(residual).sum_rows(word_offsets, words, threads)
        squared_norm = np.einsum("ij,ij,ik->j", gradient, gradient, preconditioner)
        gradient *= preconditioner
        direction *= _divide_or_zero(squared_norm, previous_norm)
        direction += gradient
        vector_update = DenseRows(direction).average_rows(offsets, positions, threads)
        step_size = _divide_or_zero(
            squared_norm, np.einsum("ij,ij,ik->j", vector_update, vector_update, rows_per_word)
        )
        table += np.multiply(direction, step_size, out=gradient)
        residual -= vector_update * step_size
        previous_norm = squared_norm

    fitted = Embeddings.from_raw(
        model.strings,
        targets - residual,
        indexer=indexer,
        ngram_rows=NgramRows(used_rows, np.arange(len(used_rows)), table),
        metadata=model.metadata,
        counts=model.counts,
    )
    cosine = np.einsum("ij,ij->i", fitted.vectors, model.vectors).mean()
    log.warning("Fitted a floret table of %s rows; mean cosine to the original: %.3f.", f"{size:,}", cosine)
    return fitted


def _divide_or_zero(numerator: Floats, denominator: Floats) -> Floats:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)
