"""The model's own prediction of context words: input vectors times output rows."""

import numpy as np

from gramsweep.embeddings.ranking import Neighbours, check_result_count, list_words
from gramsweep.embeddings.rows import Floats
from gramsweep.embeddings.word_vectors import Words, WordVectors
from gramsweep.errors import InputError, SettingsError


def get_output_rows(model: WordVectors) -> Floats:
    """Return the output matrix as a view of shape (word_count, output_rows_per_word, dims)."""
    if model.context is None:
        raise InputError("the model has no context vectors; train it with keep_context")
    return model.context.reshape(len(model), -1, model.dims)


def compute_context_scores(model: WordVectors, hidden: Floats, offset: int | None = None) -> Floats:
    """Score every vocabulary word as a context of each hidden vector.

    Parameters
    ----------
    model : Embeddings
        A model with output rows.
    hidden : ndarray of shape (query_count, dims)
        Raw input vectors, or means of them.
    offset : int, optional
        Position of the predicted word relative to the input word: 1 is the next token, -1 the previous one.
        It selects the output row in a dirgram or structgram model. By default a word's score is the
        log-sum-exp over its output rows, which sums its probability over all positions.

    Returns
    -------
    ndarray of shape (query_count, len(model))
        Unnormalised log-probabilities.
    """
    output_rows = get_output_rows(model)
    first_index, *other_indices = _select_row_indices(model, output_rows.shape[1], offset)
    scores: Floats = hidden @ output_rows[:, first_index].T
    for row_index in other_indices:
        np.logaddexp(scores, hidden @ output_rows[:, row_index].T, out=scores)
    return scores


def rank_contexts(
    model: WordVectors, hidden: Floats, k: int, offset: int | None, among: Words | None
) -> Neighbours:
    """Return the k most probable context words of one hidden vector, with their softmax probabilities."""
    check_result_count(k)
    if offset and get_output_rows(model).shape[1] == 1:
        raise SettingsError("offset: this model does not tell positions apart; train dirgram or structgram")
    scores = compute_context_scores(model, hidden[None], offset)[0].astype(np.float64)
    probabilities = np.exp(scores - scores.max())
    probabilities /= probabilities.sum()
    rows = np.arange(len(model))
    if among is not None:
        rows = np.array(
            sorted({row for word in list_words(among) if (row := model.index(word)) is not None}), int
        )
    best_rows = rows[np.argsort(-scores[rows], kind="stable")[:k]].tolist()
    return [(model.strings[row], float(probabilities[row])) for row in best_rows]


def _select_row_indices(model: WordVectors, rows_per_word: int, offset: int | None) -> list[int]:
    """A word's output rows are ordered by offset: -radius to -1, then 1 to radius."""
    if offset == 0:
        raise SettingsError(
            "offset: 0 is the input word itself; use 1 for the next word, -1 for the previous"
        )
    if offset is None or rows_per_word == 1:
        return list(range(rows_per_word))
    radius = rows_per_word // 2
    if isinstance(settings := model.metadata.get("train"), dict) and settings.get("model") == "dirgram":
        return [int(offset > 0)]
    if abs(offset) > radius:
        raise SettingsError(f"offset: {offset} is outside the model's context of {radius} words")
    return [radius + offset - (offset > 0)]
