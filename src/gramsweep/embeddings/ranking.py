"""Ranks words by their cosine with query vectors."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gramsweep.embeddings.neighbours import find_nearest_rows
from gramsweep.embeddings.rows import Floats
from gramsweep.embeddings.word_vectors import Words, WordVectors
from gramsweep.errors import InputError, SettingsError
from gramsweep.kernels.rows import normalise_rows
from gramsweep.vocabulary.strings import Strings

type Neighbours = list[tuple[str, float]]


def check_result_count(k: int) -> None:
    if k < 1:
        raise SettingsError(f"k: must be at least 1, not {k}")


def list_words(words: Words) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


def convert_query_vectors(values: Any, dims: int, max_ndim: int) -> Floats:
    """Return `values` as a new float32 vector, or matrix if `max_ndim` is 2, with `dims` columns."""
    try:
        vectors = np.array(values, np.float32, order="C")
    except ValueError, TypeError:
        raise InputError(f"a query must be words or vectors of {dims} numbers, not {values!r:.60}") from None
    if not 1 <= vectors.ndim <= max_ndim or vectors.shape[-1] != dims:
        raise InputError(f"a query vector needs {dims} numbers, but its shape is {vectors.shape}")
    return vectors


def sum_terms(model: WordVectors, terms: Any) -> tuple[Floats, list[str]]:
    """Return the sum of a word, a vector, or a list of these, and the words among them."""
    is_vector = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind in "fiu"
    terms = [terms] if is_vector else list_words(terms)
    words = [term for term in terms if isinstance(term, str)]
    vectors = [convert_query_vectors(term, model.dims, 1) for term in terms if not isinstance(term, str)]
    return np.vstack([model[words], *vectors]).sum(axis=0), words


def rank_by_cosine(
    model: WordVectors, queries: Floats, excluded_words: list[list[str]], k: int, among: Iterable[str] | None
) -> list[Neighbours]:
    """Return each query's k nearest words, other than its `excluded_words`. Normalises `queries` in place."""
    check_result_count(k)
    if not np.isfinite(normalise_rows(queries, 1)).all():
        raise InputError("a query vector is not finite")
    if among is None:
        if not len(model):
            raise InputError("the model has no word list; name the candidates with `among`")
        labels, candidates = model.strings, model.vectors
    else:
        words = list(dict.fromkeys(map(model.resolve_word, list_words(among))))
        candidates, status = model.lookup(words, exact=True)
        labels, candidates = Strings.pack(words).take(np.flatnonzero(status)), candidates[status > 0]
    indices, scores = find_nearest_rows(queries, candidates, k + max(map(len, excluded_words), default=0))
    rankings = []
    for words, rows, cosines in zip(
        excluded_words, indices.tolist(), scores.clip(-1, 1).tolist(), strict=True
    ):
        excluded = set(map(model.resolve_word, words))
        pairs = [(labels[row], cosine) for row, cosine in zip(rows, cosines, strict=True) if row >= 0]
        rankings.append([pair for pair in pairs if pair[0] not in excluded][:k])
    return rankings
