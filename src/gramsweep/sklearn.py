"""A scikit-learn transformer that turns texts into sentence vectors."""

import inspect
import os
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gramsweep.embeddings import Embeddings
from gramsweep.errors import InputError, SettingsError
from gramsweep.formats import load
from gramsweep.io.files import StrPath
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.training import train

type Documents = Iterable[str | Sequence[str]]

_SETTING_NAMES = (*TrainSettings.model_fields, *TextSettings.model_fields)


class EmbeddingVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Represent each document by the mean unit vector of its tokens.

    `fit` trains word embeddings on the documents, unless `embeddings` supplies a model.

    Parameters
    ----------
    embeddings : Embeddings, str or path-like, optional
        A trained model to use as it is. A path is cheaper in a grid search, which copies parameters. To
        train a model further, use `init_from` instead.
    threads : int, optional
        The number of threads. By default, all available CPUs. The result does not depend on it.
    **settings
        Any train key or text key of `gramsweep.train`, such as `dims`, `epochs` or `seed`. Each is a
        parameter of the estimator, and None selects its default. If the documents are strings and there is no
        `init_from`, `tokenizer` defaults to "unicode".

    Attributes
    ----------
    embeddings_ : Embeddings
        The model that `transform` uses.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> pipeline = make_pipeline(EmbeddingVectorizer(dims=50, lowercase=True), LogisticRegression())
    >>> pipeline.fit(texts, labels).predict(["A new text."])
    """

    def __init__(
        self, embeddings: Embeddings | StrPath | None = None, *, threads: int | None = None, **settings: Any
    ) -> None:
        self.embeddings, self.threads = embeddings, threads
        if unknown := [name for name in settings if name not in _SETTING_NAMES]:
            raise TypeError(f"{unknown[0]}: no such setting; {TrainSettings.suggest_key(unknown[0])}")
        for name in _SETTING_NAMES:
            setattr(self, name, settings.get(name))

    # scikit-learn reads the parameters from the signature, so it lists the settings as they are declared.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD),
            inspect.Parameter("embeddings", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None),
            *(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
                for name in ("threads", *_SETTING_NAMES)
            ),
        ]
    )

    def fit(self, X: Documents, y: object = None) -> Self:
        """Train the embeddings, or load those that were given.

        Parameters
        ----------
        X : iterable of str or of lists of str
            Texts, or lists of tokens.
        y : ignored

        Returns
        -------
        self
        """
        documents = _list_documents(X)
        settings = {name: value for name in _SETTING_NAMES if (value := getattr(self, name)) is not None}
        if self.embeddings is None:
            if "init_from" not in settings and any(isinstance(document, str) for document in documents):
                settings.setdefault("tokenizer", "unicode")
            # `train` would take a list of strings for a list of paths.
            self.embeddings_ = train(iter(documents), threads=self.threads, **settings)
        elif settings:
            name = next(iter(settings))
            raise SettingsError(f"{name}: has no effect with `embeddings`; use `init_from` to train further")
        elif isinstance(self.embeddings, str | os.PathLike):
            self.embeddings_ = load(self.embeddings, threads=self.threads)
        else:
            self.embeddings_ = self.embeddings
        return self

    def transform(self, X: Documents) -> NDArray[np.float32]:
        """Return the sentence vectors of the documents.

        Parameters
        ----------
        X : iterable of str or of lists of str
            Texts, or lists of tokens.

        Returns
        -------
        ndarray of shape (n_samples, dims)
            A document in which no token has a vector gets zeros.
        """
        check_is_fitted(self)
        return self.embeddings_.sentence_vectors(_list_documents(X))

    def fit_transform(self, X: Documents, y: object = None) -> NDArray[np.float32]:
        """Like `fit` followed by `transform`, but iterate over `X` only once."""
        documents = _list_documents(X)
        return self.fit(documents).embeddings_.sentence_vectors(documents)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the names "embeddingvectorizer0", "embeddingvectorizer1", ... of the output columns."""
        check_is_fitted(self)
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{index}" for index in range(self.embeddings_.dims)], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags


def _list_documents(documents: Any) -> list[str | Sequence[str]]:
    """Return `documents` as a list. A table must have one column, since iterating over it gives its names."""
    if isinstance(documents, str | bytes | os.PathLike):
        raise InputError("X must be an iterable of documents, not one string or path")
    shape: tuple[int, ...] = getattr(documents, "shape", ())
    if len(shape) == 2:
        if shape[1] == 1:
            documents = np.asarray(documents)[:, 0]
        elif hasattr(documents, "columns"):
            raise InputError(f"X has {shape[1]} columns; select the one that holds the text")
    documents = documents.tolist() if isinstance(documents, np.ndarray) else list(documents)
    for index, document in enumerate(documents):
        is_token_list = isinstance(document, list | tuple | np.ndarray)
        if not (
            all(isinstance(token, str) for token in document) if is_token_list else isinstance(document, str)
        ):
            raise InputError(
                f"X[{index}] is {document!r:.60}; a document must be a string or a list of strings"
            )
    return list(documents)
