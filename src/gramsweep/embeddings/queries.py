"""The queries of a model: similarity, neighbours, analogies, outliers and context prediction."""

from collections.abc import Iterable, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramsweep.embeddings import prediction, ranking
from gramsweep.embeddings.ranking import Neighbours, list_words, rank_by_cosine
from gramsweep.embeddings.rows import Floats
from gramsweep.embeddings.word_vectors import UnknownWordError, Words, WordVectors
from gramsweep.errors import InputError
from gramsweep.kernels.rows import normalise_rows

type Terms = str | NDArray[Any] | Iterable[str | ArrayLike]


class Queries(WordVectors):
    """The query methods of `Embeddings`."""

    def similarity(self, first: Words, second: Words) -> float:
        """Return the cosine of two words, or of two word lists.

        Parameters
        ----------
        first, second : str or iterable of str
            A list is represented by the mean of its `raw` vectors.

        Returns
        -------
        float

        Examples
        --------
        >>> model.similarity("king", "queen")
        >>> model.similarity(["king", "queen"], ["man", "woman"])
        """
        if isinstance(first, str) and isinstance(second, str):
            return float(self[first] @ self[second])
        means = np.stack([self._average_raw_vectors(first), self._average_raw_vectors(second)])
        normalise_rows(means, 1)
        return float(means[0] @ means[1])

    @overload
    def similar(  # type: ignore[overload-overlap]
        self,
        query: str | None = ...,
        k: int = ...,
        *,
        positive: Terms | None = ...,
        negative: Terms | None = ...,
        among: Words | None = ...,
    ) -> Neighbours: ...
    @overload
    def similar(
        self, query: Sequence[str], k: int = ..., *, among: Words | None = ...
    ) -> list[Neighbours]: ...
    @overload
    def similar(self, query: NDArray[Any], k: int = ..., *, among: Words | None = ...) -> Any: ...
    def similar(
        self,
        query: Any = None,
        k: int = 10,
        *,
        positive: Terms | None = None,
        negative: Terms | None = None,
        among: Words | None = None,
    ) -> Any:
        """Return the words with the highest cosine to a query. The query's own words are left out.

        Parameters
        ----------
        query : str, list of str, or array-like of shape (dims,) or (query_count, dims), optional
            A word or a vector. A list of words or a matrix is a batch of separate queries, which is much
            faster than a loop.
        k : int, default 10
            The number of results per query.
        positive, negative : str, vector, or list of these, optional
            Terms of one query: the sum of `positive` minus the sum of `negative`. A word contributes its unit
            vector. A single word in `query` counts as positive.
        among : iterable of str, optional
            The candidates. By default, the vocabulary.

        Returns
        -------
        list of (str, float)
            Words and cosines, best first. A batch gives one such list per query.

        Examples
        --------
        >>> model.similar("king", k=3)
        >>> model.similar(positive=["king", "woman"], negative=["man"], k=1)
        """
        if query is None or positive is not None or negative is not None:
            return self._rank_by_terms(query, positive, negative, k, among)
        if isinstance(query, str):
            return self.similar([query], k, among=among)[0]
        batch = query if isinstance(query, np.ndarray) else list(query)
        if all(isinstance(word, str) for word in batch):
            return rank_by_cosine(self, self[batch], [[word] for word in batch], k, among)
        vectors = ranking.convert_query_vectors(batch, self.dims, 2)
        matrix = vectors.reshape(-1, self.dims)
        rankings = rank_by_cosine(self, matrix, [[]] * len(matrix), k, among)
        return rankings if vectors.ndim == 2 else rankings[0]

    def analogy(self, a: str, b: str, c: str, k: int = 1, *, among: Words | None = None) -> Neighbours:
        """Complete the analogy "a is to b as c is to ?" with the words nearest to b - a + c.

        Parameters
        ----------
        a, b, c : str
            These three words are left out of the result.
        k : int, default 1
            The number of results.
        among : iterable of str, optional
            The candidates. By default, the vocabulary.

        Returns
        -------
        list of (str, float)
            Words and cosines, best first.

        Examples
        --------
        >>> model.analogy("man", "king", "woman")
        """
        first, second, third = self[[a, b, c]]
        return rank_by_cosine(self, (second - first + third)[None], [[a, b, c]], k, among)[0]

    def find_outlier(self, words: Iterable[str]) -> str:
        """Return the odd one out: the word with the lowest cosine to the mean of all the unit vectors.

        Parameters
        ----------
        words : iterable of str
            At least three words.

        Returns
        -------
        str
            One of `words`, as it was given.

        Examples
        --------
        >>> model.find_outlier(["king", "queen", "prince", "river"])
        """
        if len(words := list_words(words)) < 3:
            raise InputError(f"finding an outlier needs a list of at least 3 words, not {words!r:.80}")
        vectors = self[words]
        return words[int(np.argmin(vectors @ vectors.mean(axis=0)))]

    def predict_context(
        self, words: Words, k: int = 10, *, offset: int | None = None, among: Words | None = None
    ) -> Neighbours:
        """Return the words that the model predicts near the given words. Needs `keep_context` in training.

        A word's score is its output row times the mean of the given words' `raw` vectors. A skipgram, dirgram
        or structgram model thus predicts their neighbours, and a CBOW model the word between them.

        Parameters
        ----------
        words : str or iterable of str
            The input words. They may occur in the result.
        k : int, default 10
            The number of results.
        offset : int, optional
            The position to predict: 1 is the next word, -1 the previous one. Only dirgram (by its sign) and
            structgram tell positions apart; other models raise an error. By default, any position.
        among : iterable of str, optional
            The candidates. By default, the vocabulary.

        Returns
        -------
        list of (str, float)
            Words and their softmax probabilities over the whole vocabulary, best first.

        Examples
        --------
        >>> model.predict_context(["the", "king"], k=5)
        """
        return prediction.rank_contexts(self, self._average_raw_vectors(words), k, offset, among)

    def context_vectors(self, word: str) -> Floats:
        """Return the output rows of a word in the vocabulary. Needs `keep_context` in training.

        Parameters
        ----------
        word : str

        Returns
        -------
        ndarray of shape (output_rows_per_word, dims)
            One row for skipgram and CBOW; two (before, after) for dirgram; one per offset, from -context to
            context without 0, for structgram.

        Examples
        --------
        >>> score = model.raw("the") @ model.context_vectors("king")[0]
        """
        output_rows = prediction.get_output_rows(self)
        if (row := self.index(word)) is None:
            raise UnknownWordError(f"{word!r:.80} is not in the vocabulary, so it has no context vectors")
        return np.array(output_rows[row])

    def _average_raw_vectors(self, words: Words) -> Floats:
        if not (words := list_words(words)):
            raise InputError("the list of words is empty")
        mean: Floats = self.raw(words).mean(axis=0)
        return mean

    def _rank_by_terms(
        self, query: Any, positive: Terms | None, negative: Terms | None, k: int, among: Words | None
    ) -> Neighbours:
        if not isinstance(query, str | None):
            raise InputError(
                "beside `positive` or `negative`, `query` must be one word; move it to `positive`"
            )
        (query_sum, query_words), (positive_sum, positive_words), (negative_sum, negative_words) = (
            ranking.sum_terms(self, () if terms is None else terms) for terms in (query, positive, negative)
        )
        vector = query_sum + positive_sum - negative_sum
        if not vector.any():
            raise InputError("the query is empty or sums to zero; give `query`, `positive` or `negative`")
        return rank_by_cosine(self, vector[None], [query_words + positive_words + negative_words], k, among)[
            0
        ]
