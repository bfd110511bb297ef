"""Small training runs, and measurements of their models."""

import hashlib
import sys

import numpy as np
from sweep.experiment import TOPICS

import gramsweep
from gramsweep.settings.train import TrainSettings

SMALL_SETTINGS = {"dims": 40, "context": 3, "epochs": 2, "discard": 1, "buckets": 12}
COMMAND = [sys.executable, "-m", "gramsweep"]


def format_test_id(keys):
    return "-".join(f"{name}={value}" for name, value in keys.items())


def format_options(keys):
    return [f"--{name.replace('_', '-')}={value}" for name, value in keys.items()]


def train_small_model(corpus, output=None, **keys):
    """Call `gramsweep.train` with `keys`, and with those small defaults that have an effect beside them."""
    train_keys = {name: value for name, value in keys.items() if name in TrainSettings.model_fields}
    defaults = TrainSettings.merge_defaults(SMALL_SETTINGS | {"context_discard": 1}, train_keys)
    return gramsweep.train(corpus, output, **defaults | keys)


def train_with_history(corpus, **keys):
    reports = []
    return train_small_model(corpus, callback=reports.append, **keys), reports[-1].history


def hash_weights(model):
    arrays = [model.vectors, model.norms]
    if model.indexer:
        arrays.append(model.ngram_vectors(np.arange(model.indexer.size)))
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def compute_topic_accuracy(model, topics=TOPICS):
    """Return the fraction of the topics' words whose nearest neighbour among them has the same topic."""
    word_topics = {word: index for index, topic in enumerate(topics) for word in topic}
    neighbours = model.similar(list(word_topics), 1, among=word_topics)
    return np.mean(
        [
            word_topics[word] == word_topics[top[0][0]]
            for word, top in zip(word_topics, neighbours, strict=True)
        ]
    )
