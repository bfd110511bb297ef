"""Converts hash buckets to an explicit table of the n-grams in use."""

import numpy as np

from gramsweep.embeddings.model import Embeddings
from gramsweep.embeddings.rows import NgramRows
from gramsweep.errors import InputError
from gramsweep.machine import resolve_thread_count
from gramsweep.vocabulary.indexers import ExplicitIndexer, FastTextIndexer, FinalfusionIndexer
from gramsweep.vocabulary.subwords import count_ngrams


def convert_to_explicit(model: Embeddings, *, threads: int | None = None) -> Embeddings:
    """Keep only the rows of the vocabulary's n-grams. N-grams that shared a bucket share a row."""
    indexer = model.indexer
    if isinstance(indexer, ExplicitIndexer):
        return model
    if not isinstance(indexer, FinalfusionIndexer | FastTextIndexer) or not model.ngram_rows:
        raise InputError("only a model with finalfusion or fastText buckets can be given an explicit table")
    unit_counts, threads = np.ones(len(model), np.int64), resolve_thread_count(threads)
    ngrams, _ = count_ngrams(model.strings, unit_counts, indexer.minn, indexer.maxn, threads)
    if isinstance(indexer, FastTextIndexer) and indexer.native and indexer.minn == 1 and len(ngrams):
        ngrams = ngrams.take(np.delete(np.arange(len(ngrams)), [*map(ngrams.table.find, "<>")]))
    buckets, first_indices, bucket_of_ngram = np.unique(
        indexer.index_ngrams(ngrams).ravel(), return_index=True, return_inverse=True
    )
    # finalfusion's Rust reader numbers the rows in order of first occurrence.
    order = np.argsort(first_indices)
    rows = np.argsort(order).astype(np.uint32)[bucket_of_ngram]
    matrix, positions = model.ngram_rows.locate_rows(buckets[order])
    return model.replace(
        indexer=ExplicitIndexer(indexer.minn, indexer.maxn, len(buckets), ngrams, rows),
        ngram_rows=NgramRows(np.arange(len(buckets)), positions, matrix),
    )
