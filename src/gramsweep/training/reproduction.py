"""Retraining a model from its metadata, to compare the two."""

import logging
from pathlib import Path

import numpy as np

from gramsweep import __version__
from gramsweep.corpus import Source
from gramsweep.embeddings import Embeddings
from gramsweep.embeddings.rows import split_range
from gramsweep.errors import InputError
from gramsweep.formats import load
from gramsweep.machine import resolve_thread_count
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.training.history import Callback
from gramsweep.training.metadata import build_metadata
from gramsweep.training.pipeline import prepare_data, train_model

log = logging.getLogger(__name__)
ROWS_PER_BLOCK = 4096


def reproduce_model(
    model: Embeddings,
    corpus: Source,
    *,
    threads: int | None = None,
    callback: Callback | None = None,
    **paths: str,
) -> str | None:
    """Describe the difference, or return None. `paths` locate the recorded `init_from` and `watch`."""
    stored, threads = model.metadata, resolve_thread_count(threads)
    if not all(isinstance(stored.get(table), dict) for table in ("gramsweep", "train", "text", "corpus")):
        raise InputError("the model holds no record of its training; give a .fifu file that gramsweep wrote")
    if (version := stored["gramsweep"].get("version")) != __version__:
        log.warning(
            "Version %.20s trained the model and this is %s, so they may differ.", version, __version__
        )
    if stored["gramsweep"].get("stopped_by_callback"):
        raise InputError("a callback stopped this model's training, so its settings do not reproduce it")
    keys = stored["train"] | paths
    if keys.get("early_stopping") != "watch":
        keys |= {"watch": [], "watch_neighbours": False}
    settings = TrainSettings.from_record(keys, "the model's train")
    text = TextSettings.from_record(stored["text"], "the model's text")
    if settings.init_from and not Path(settings.init_from).expanduser().exists():
        raise InputError(
            f"the model started from {settings.init_from}; give that model's path with --init-from"
        )
    initial_model = load(settings.init_from, threads=threads) if settings.init_from else None
    with prepare_data(corpus, text, settings, threads) as data:
        current = build_metadata(data, settings, initial_model)
        for table, description in (("corpus", "corpus"), ("init_from", "model to start from")):
            # Another version may record another kind of digest, under another key.
            if any(
                stored.get(table, {}).get(key, value) != value
                for key, value in current.get(table, {}).items()
            ):
                raise InputError(
                    f"this is not the recorded {description}: its digest differs; give the same one"
                )
        retrained = train_model(data, settings, threads, initial_model=initial_model, callback=callback)
    return _describe_difference(model, retrained)


def _describe_difference(first: Embeddings, second: Embeddings) -> str | None:
    if first.words != second.words or first.indexer != second.indexer or first.dims != second.dims:
        return "the words, their n-grams or the dimensions differ"
    unequal = (first.vectors != second.vectors).any(axis=1) | (first.norms != second.norms)
    if unequal.any():
        max_difference = np.abs(first.vectors - second.vectors).max()
        return f"{unequal.sum():,} of {len(first):,} vectors differ, by up to {max_difference:.2g}"
    used = np.unique(first.indexer.index(first.strings)[1]) if first.indexer else np.arange(0)
    for span in split_range(len(used), ROWS_PER_BLOCK):
        if not np.array_equal(first.ngram_vectors(used[span]), second.ngram_vectors(used[span])):
            return "the n-gram rows differ"
    return None
