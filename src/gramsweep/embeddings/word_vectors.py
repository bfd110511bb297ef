"""The storage of a model, and the lookup of vectors by word."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramsweep.embeddings import matching
from gramsweep.embeddings.history import read_losses
from gramsweep.embeddings.rows import DenseRows, Floats, Rows
from gramsweep.errors import InputError
from gramsweep.kernels.rows import normalise_rows
from gramsweep.vocabulary.indexers import Indexer
from gramsweep.vocabulary.strings import Strings, compute_offsets

type Words = str | Iterable[str]


class Status(IntEnum):
    """The origin of a word's vector: none, its n-grams, or the vocabulary."""

    MISSING = 0
    SUBWORDS = 1
    KNOWN = 2


class UnknownWordError(InputError, KeyError):
    """The model has no vector for a word."""

    __str__ = Exception.__str__


class _ReadOnlyList(list[str]):
    def _raise_type_error(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("a model's words cannot be changed; copy them with list(model.words)")

    append = extend = insert = remove = pop = clear = sort = reverse = _raise_type_error
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _raise_type_error

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def _view_read_only(array: NDArray[Any]) -> NDArray[Any]:
    # Unlike the flag of an ordinary view, `writeable` cannot be set back to True.
    return np.lib.stride_tricks.as_strided(array, writeable=False)


@dataclass(frozen=True, eq=False, repr=False)
class WordVectors:
    """The base class of `Embeddings`, whose docstring describes the attributes."""

    strings: Strings
    word_rows: Rows
    norms: Floats
    indexer: Indexer | None = None
    ngram_rows: Rows | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    counts: NDArray[np.int64] | None = None
    context: Floats | None = None

    def __post_init__(self) -> None:
        for name in ("norms", "counts", "context"):
            if (array := getattr(self, name)) is not None:
                object.__setattr__(self, name, _view_read_only(array))

    @cached_property
    def words(self) -> list[str]:
        """The vocabulary, in row order, read-only."""
        return _ReadOnlyList(self.strings.tolist())

    @property
    def dims(self) -> int:
        """The number of dimensions."""
        return self.word_rows.dims

    @cached_property
    def vectors(self) -> Floats:
        """The unit vectors of `words`, of shape (len(model), dims), read-only."""
        return _view_read_only(self.word_rows.get_first_rows(len(self)))

    @property
    def loss_history(self) -> list[float]:
        """The mean training loss of each epoch. Empty if the model has no record of its training."""
        return read_losses(self.metadata, "loss")

    @property
    def holdout_loss_history(self) -> list[float]:
        """The loss on held-out text after each epoch. Empty unless trained with `holdout`."""
        return read_losses(self.metadata, "holdout_loss")

    @cached_property
    def _normalise_word(self) -> Callable[[str], str]:
        return matching.create_normaliser(self.metadata)

    def __getstate__(self) -> dict[str, Any]:
        # Cached properties are left out: they duplicate the matrix, or are closures that cannot be pickled.
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def __len__(self) -> int:
        return len(self.strings)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.index(word) is not None

    def __getitem__(self, words: Words) -> Floats:
        """Return the unit vector of a word, or a matrix for several words. See also `raw`."""
        return self._get_vectors(words)[0]

    def index(self, word: str, *, exact: bool = False) -> int | None:
        """Return the row of a word in `vectors`.

        Parameters
        ----------
        word : str
        exact : bool, default False
            If True, do not fall back to the word as the model's text settings normalise it.

        Returns
        -------
        int or None
            None if the word is not in the vocabulary.

        Examples
        --------
        >>> count = model.counts[model.index("king")]
        """
        if not isinstance(word, str):
            raise TypeError(f"a word must be a string, not {word!r:.40}; model.vectors takes row numbers")
        row = self.strings.table.find(str(word))
        if row < 0 and not exact:
            row = self.strings.table.find(self._normalise_word(str(word)))
        return row if row >= 0 else None

    def raw(self, words: Words) -> Floats:
        """Return vectors with their trained norms: the mean of each word's input rows.

        Parameters
        ----------
        words : str or iterable of str

        Returns
        -------
        ndarray of shape (dims,) or (len(words), dims)

        Raises
        ------
        UnknownWordError
            If a word has no vector.

        Examples
        --------
        >>> king, queen = model.raw(["king", "queen"])
        """
        vectors, norms = self._get_vectors(words)
        return vectors * norms[..., None]

    def lookup(self, words: Iterable[str], *, exact: bool = False) -> tuple[Floats, NDArray[np.int8]]:
        """Return unit vectors, with zeros instead of an error for words that have none.

        Parameters
        ----------
        words : iterable of str
        exact : bool, default False
            If True, do not normalise the words with the model's text settings.

        Returns
        -------
        vectors : ndarray of shape (len(words), dims)
        status : ndarray of shape (len(words),)
            Each word's `Status`: 0 (missing), 1 (built from n-grams) or 2 (in the vocabulary).

        Examples
        --------
        >>> vectors, status = model.lookup(["king", "kingly"])
        >>> coverage = (status > 0).mean()
        """
        vectors, _, status = self._gather_vectors(list(words), exact)
        return vectors, status

    def ngram_vectors(self, indices: ArrayLike) -> Floats:
        """Return raw n-gram rows.

        Parameters
        ----------
        indices : array-like of int
            Row indices in the range of `model.indexer.size`.

        Returns
        -------
        ndarray of shape (len(indices), dims)
        """
        rows = np.asarray(indices, np.int64)
        if not self.indexer or not self.ngram_rows:
            raise InputError("the model has no subwords")
        if len(rows) and not 0 <= rows.min() <= rows.max() < self.indexer.size:
            raise IndexError(f"n-gram row indices must be in 0..{self.indexer.size - 1}")
        return self.ngram_rows.take(rows)

    def sentence_vectors(self, sentences: Iterable[str | Sequence[str]]) -> Floats:
        """Return the mean unit vector of each sentence's tokens.

        A sentence is tokenised, and its phrases are joined, with the text settings of the model's corpus.

        Parameters
        ----------
        sentences : iterable of str or of lists of str
            Texts, or lists of tokens.

        Returns
        -------
        ndarray of shape (len(sentences), dims)
            Tokens without a vector are skipped. A sentence with no other tokens gets zeros.

        Examples
        --------
        >>> vectors = model.sentence_vectors(["the king", ["a", "queen"]])
        """
        if isinstance(sentences, str):
            raise TypeError("sentences must be a list of sentences, not one string")
        tokenize = matching.create_tokenizer(self.metadata, lambda word: self.strings.table.find(word) >= 0)
        token_ids: dict[str, int] = {}
        id_lists = [
            [token_ids.setdefault(token, len(token_ids)) for token in tokenize(text)] for text in sentences
        ]
        indices = np.array([index for id_list in id_lists for index in id_list], np.int64)
        offsets = compute_offsets(list(map(len, id_lists)))
        vectors, status = self.lookup(token_ids)
        has_vector = status[indices] > 0
        return DenseRows(vectors).average_rows(compute_offsets(has_vector)[offsets], indices[has_vector])

    def _gather_vectors(self, words: list[str], exact: bool) -> tuple[Floats, Floats, NDArray[np.int8]]:
        """Return the unit vectors, the norms and the statuses of `words`."""
        indices = [self.index(word, exact=exact) for word in words]
        rows = np.array([-1 if index is None else index for index in indices], np.int64)
        is_known = rows >= 0
        vectors = self.word_rows.sum_rows(compute_offsets(is_known), rows[is_known])
        norms = np.zeros(len(words), np.float32)
        norms[is_known] = self.norms[rows[is_known]]
        status = np.where(is_known, Status.KNOWN, Status.MISSING).astype(np.int8)
        if self.indexer and self.ngram_rows and len(unknown := np.flatnonzero(~is_known)):
            forms = Strings.pack(words[i] if exact else self._normalise_word(words[i]) for i in unknown)
            means = self.ngram_rows.average_rows(*self.indexer.index(forms))
            norms[unknown] = normalise_rows(means, 1)
            vectors[unknown] = means
            status[unknown[norms[unknown] > 0]] = Status.SUBWORDS
        return vectors, norms, status

    def _get_vectors(self, words: Words) -> tuple[Floats, Floats]:
        """Return unit vectors and norms, or raise UnknownWordError."""
        is_single = isinstance(words, str) or not isinstance(words, Iterable)
        word_list: list[Any] = [words] if is_single else list(words)
        vectors, norms, status = self._gather_vectors(word_list, exact=False)
        if not status.all():
            reason = "none of its n-grams was trained" if self.indexer else "the model has no subwords"
            raise UnknownWordError(
                f"{word_list[status.argmin()]!r:.80} is not in the vocabulary, and {reason}"
            )
        return (vectors[0], norms[0]) if is_single else (vectors, norms)

    def resolve_word(self, word: str) -> str:
        """Return the form under which `word` is looked up: itself if it is known, else its normal form."""
        return word if self.index(word, exact=True) is not None else self._normalise_word(word)
