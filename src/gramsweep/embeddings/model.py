"""`Embeddings`: the result of training, and of loading any format."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramsweep.embeddings.queries import Queries
from gramsweep.embeddings.rows import DenseRows, Floats, Rows
from gramsweep.errors import InputError
from gramsweep.io.files import StrPath
from gramsweep.kernels.rows import normalise_rows
from gramsweep.machine import resolve_thread_count
from gramsweep.vocabulary.indexers import Indexer
from gramsweep.vocabulary.strings import Strings


class Embeddings(Queries):
    """An immutable word-embedding model. Create one with `gramsweep.train`, `gramsweep.load` or `from_raw`.

    `model[word]` returns a unit vector. The word is matched exactly, or else as the model's corpus was
    normalised, or else built from its n-grams; failing that, `UnknownWordError` is raised. `word in model`,
    `len(model)` and iteration refer to the vocabulary. Returned arrays are copies or read-only.

    Attributes
    ----------
    words : list of str
        The vocabulary. In a trained model, the most frequent word is first.
    dims : int
        The number of dimensions.
    vectors : ndarray of shape (len(model), dims)
        The unit vectors of `words`.
    norms : ndarray of shape (len(model),)
        The norms of the trained vectors.
    counts : ndarray of shape (len(model),) or None
        Each word's count in the corpus, if the file format stores it.
    context : ndarray of shape (len(model) * output_rows_per_word, dims) or None
        The output rows, if trained with `keep_context`.
    loss_history, holdout_loss_history : list of float
        The mean loss of each epoch, on the training text and on held-out text.
    metadata : dict
        The stored settings, the corpus's digest and the loss history.
    indexer : Indexer or None
        Maps a word to its n-gram rows, if the model has subwords.

    Examples
    --------
    >>> model = Embeddings.from_raw(["cat", "dog", "car"], [[4, 3], [3, 4], [-1, 0]])
    >>> model.similar("cat", k=1)[0][0]
    'dog'
    >>> model.find_outlier(["cat", "dog", "car"])
    'car'
    """

    @classmethod
    def from_raw(
        cls,
        words: Sequence[str] | Strings,
        vectors: ArrayLike,
        *,
        indexer: Indexer | None = None,
        ngram_rows: Rows | None = None,
        metadata: Mapping[str, Any] | None = None,
        counts: NDArray[np.int64] | None = None,
        context: Floats | None = None,
        threads: int | None = None,
        copy: bool = True,
    ) -> Self:
        """Create a model from words and their vectors.

        Parameters
        ----------
        words : sequence of str
            Distinct words.
        vectors : array-like of shape (len(words), dims)
            Finite vectors of any norm.
        indexer : Indexer, optional
            Maps a word to rows of `ngram_rows`.
        ngram_rows : Rows, optional
            The n-gram matrix.
        metadata : mapping, optional
            Any data that TOML can represent.
        counts : array-like of shape (len(words),), optional
            Word counts.
        context : array-like of shape (len(words) * output_rows_per_word, dims), optional
            Output rows.
        threads : int, optional
            The number of threads. By default, all available CPUs.
        copy : bool, default True
            If False, the model may share the arrays, and normalises a writable float32 `vectors` in place.

        Returns
        -------
        Embeddings

        Examples
        --------
        >>> Embeddings.from_raw(["cat", "dog"], [[4, 3], [3, 4]])
        <Embeddings: 2 words x 2>
        """
        strings = words if isinstance(words, Strings) else Strings.pack(words)
        if copy:
            vectors = np.array(vectors, np.float32, order="C")
            counts = None if counts is None else np.array(counts, np.int64)
            context = None if context is None else np.array(context, np.float32, order="C")
        matrix = np.require(vectors, np.float32, ["C", "W", "A", "E"])
        if matrix.ndim != 2 or len(matrix) != len(strings) or not matrix.shape[1]:
            raise InputError(f"{len(strings):,} words need a row each, but vectors has shape {matrix.shape}")
        if counts is not None and counts.shape != (len(strings),):
            raise InputError(f"{len(strings):,} words need a count each, but counts has shape {counts.shape}")
        if duplicates := strings.table.repeats:
            raise InputError(f"the word {strings[duplicates[0]]!r} is listed twice; keep one")
        norms = normalise_rows(matrix, resolve_thread_count(threads))
        if invalid_rows := np.flatnonzero(~np.isfinite(norms)).tolist():
            raise InputError(
                f"the vector of {strings[invalid_rows[0]]!r} is not finite; correct or remove it"
            )
        return cls(
            strings, DenseRows(matrix), norms, indexer, ngram_rows, dict(metadata or {}), counts, context
        )

    def __repr__(self) -> str:
        subwords = f", n-grams in {self.indexer.describe()}" if self.indexer else ""
        return f"<Embeddings: {len(self):,} words x {self.dims}{subwords}>"

    def replace(self, **changes: Any) -> Self:
        """Return a model that shares all attributes except those given.

        Parameters
        ----------
        **changes
            New values, such as `context` or `metadata`.

        Returns
        -------
        Embeddings

        Examples
        --------
        >>> model.replace(context=None).save("smaller.fifu")
        """
        return replace(self, **changes)

    def save(
        self,
        path: StrPath,
        format: str | None = None,
        *,
        overwrite: bool = False,
        escape: bool = False,
        threads: int | None = None,
    ) -> None:
        """Write the model to a file. If writing fails, an existing file is left unchanged.

        Parameters
        ----------
        path : str or path-like
            The output file. It is compressed if its name ends in .gz, .bz2, .xz or .zst.
        format : str, optional
            One of "finalfusion", "fasttext", "word2vec", "text", "textdims", "floret", "floret-bin",
            "safetensors" and "projector". By default, the format of the suffix of `path`, or else
            finalfusion.
        overwrite : bool, default False
            If True, replace any existing file. By default, only a binary model, an empty file or an
            unmodified output of gramsweep is replaced.
        escape : bool, default False
            If True, write characters that the format cannot store in a word as %XX.
        threads : int, optional
            The number of threads. By default, all available CPUs.

        Raises
        ------
        InputError
            If an existing file may not be replaced, or the format cannot store the model.

        Examples
        --------
        >>> model.save("model.fifu")
        >>> model.save("vectors.bin", format="word2vec")
        """
        from gramsweep.formats import save_model

        save_model(self, path, format, overwrite, escape, threads)
