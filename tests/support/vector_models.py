"""Small random models, and assertions that compare them."""

import numpy as np
from numpy.testing import assert_allclose

from gramsweep.embeddings import Embeddings, NgramRows
from gramsweep.vocabulary.indexers import ExplicitIndexer, FastTextIndexer, FinalfusionIndexer, FloretIndexer
from gramsweep.vocabulary.strings import Strings
from gramsweep.vocabulary.subwords import count_ngrams

WORDS = [
    "</s>",
    "the",
    "cat",
    "cats",
    "a",
    "Straße",
    "кошка",
    "日本語",
    "😀",
    "null",
    "007",
    "counterrevolutionary",
]
UNKNOWN = ["catty", "Straßen", "кошки", "日本語話", "counterrevolutionaries"]
KINDS = ["none", "finalfusion", "fasttext", "explicit", "floret"]


def create_random_model(kind="none", words=WORDS, dims=6, minn=3, size=64, **fields):
    """Return a model in which each known word is the mean of its rows, as in a trained model."""
    rng, strings = np.random.default_rng(1), Strings.pack(words)
    word_rows = rng.normal(size=(len(words), dims)).astype(np.float32)
    if kind == "none":
        return Embeddings.from_raw(words, word_rows, **fields)
    ngrams, _ = count_ngrams(strings, np.ones(len(words), np.int64), minn, 5, 1)
    indexer = {
        "finalfusion": FinalfusionIndexer(minn, 5, size),
        "fasttext": FastTextIndexer(minn, 5, size),
        "explicit": ExplicitIndexer(minn, 5, len(ngrams), ngrams),
        "floret": FloretIndexer(minn, 5, size),
    }[kind]
    offsets, indices = indexer.index(strings)
    used_rows = np.unique(indices)
    rows = NgramRows(
        used_rows, np.arange(len(used_rows)), rng.normal(size=(len(used_rows), dims)).astype(np.float32)
    )
    for word, vector in enumerate(word_rows):
        vector[:] = np.vstack(
            [*[vector] * (kind != "floret"), rows.take(indices[offsets[word] : offsets[word + 1]])]
        ).mean(0)
    return Embeddings.from_raw(words, word_rows, indexer=indexer, ngram_rows=rows, **fields)


def assert_close(actual, expected, tolerance=1e-5):
    assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def assert_same_words(actual, expected):
    assert actual.words == expected.words
    assert_close(actual.raw(expected.words), expected.raw(expected.words))


def save_model(model, directory, format="finalfusion", name="model"):
    model.save(directory / name, format)
    return directory / name
