"""Linear transformations of trained vectors that often improve benchmark scores."""

from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from gramsweep.embeddings.model import Embeddings
from gramsweep.embeddings.rows import DenseRows, Floats, NgramRows, split_row_blocks, transpose_index
from gramsweep.errors import InputError, SettingsError
from gramsweep.machine import resolve_thread_count

if TYPE_CHECKING:
    from gramsweep.settings.train import TrainSettings


def postprocess_model(
    model: Embeddings, settings: TrainSettings, *, threads: int | None = None
) -> Embeddings:
    """Return a new model: add context vectors, centre, and remove principal components, in that order.

    The vocabulary's n-gram rows get the same transformations, so that unknown words stay comparable to known
    ones. An n-gram's context vector is the mean of those of its words. All other n-gram rows are zero.
    """
    if not (settings.add_context or settings.center or settings.remove_components):
        return model
    if settings.remove_components >= min(model.dims, len(model)):
        raise SettingsError(
            f"remove_components: must be below the {model.dims} dimensions and the {len(model):,} words"
        )
    threads = resolve_thread_count(threads)
    vectors = model.vectors * model.norms[:, None]
    context = _average_output_rows(model) * settings.add_context if settings.add_context else None
    if context is not None:
        vectors += context
    # Single-threaded BLAS makes the result independent of the CPU count.
    with threadpool_limits(1, "blas"):
        mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        components = _compute_principal_components(vectors, mean, settings.remove_components)
        shift = mean * settings.center
        _shift_and_project(vectors, shift, components)
        ngram_rows = None
        if model.indexer and model.ngram_rows:
            used_rows, offsets, words = transpose_index(*model.indexer.index(model.strings, threads))
            matrix = model.ngram_rows.take(used_rows)
            if context is not None:
                for span in split_row_blocks(len(used_rows), model.dims):
                    span_offsets = offsets[span.start : span.stop + 1]
                    matrix[span] += DenseRows(context).average_rows(span_offsets, words)
            _shift_and_project(matrix, shift, components)
            ngram_rows = NgramRows(used_rows, np.arange(len(used_rows)), matrix)
    train = {**model.metadata.get("train", {}), **settings.to_record("postprocess")}
    return Embeddings.from_raw(
        model.strings,
        vectors,
        indexer=model.indexer,
        ngram_rows=ngram_rows,
        metadata={**model.metadata, "train": train},
        counts=model.counts,
        context=model.context,
        threads=threads,
        copy=False,
    )


def _average_output_rows(model: Embeddings) -> Floats:
    if model.context is None:
        raise InputError(
            "add_context needs the context vectors, and this model has none; train with keep_context"
        )
    means: Floats = model.context.reshape(len(model), -1, model.dims).mean(axis=1)
    return means


def _compute_principal_components(vectors: Floats, mean: Floats, count: int) -> Floats:
    """Return the `count` directions of highest variance, as a matrix of shape (dims, count)."""
    dims = vectors.shape[1]
    if not count:
        return np.empty((dims, 0), np.float32)
    scatter = np.zeros((dims, dims))
    for span in split_row_blocks(len(vectors), dims):
        centred = vectors[span] - mean
        scatter += centred.T @ centred
    return np.linalg.eigh(scatter).eigenvectors[:, -count:].astype(np.float32)


def _shift_and_project(matrix: Floats, shift: Floats, components: Floats) -> None:
    for span in split_row_blocks(*matrix.shape):
        block = matrix[span]
        block -= shift
        if components.size:
            block -= block @ components @ components.T
