"""The record of a model's training. It holds no times, directories or thread counts."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gramsweep import __version__
from gramsweep.embeddings import Embeddings
from gramsweep.embeddings.history import create_history_metadata
from gramsweep.settings.train import TrainSettings
from gramsweep.training.backends import resolve_device
from gramsweep.training.history import Epoch
from gramsweep.vocabulary import TrainingData

FORMAT_VERSION = 1


def build_metadata(
    data: TrainingData, settings: TrainSettings, initial_model: Embeddings | None = None
) -> dict[str, Any]:
    """Return the tables that identify a run: the version, the settings and the digests of its inputs."""
    train = settings.to_record("vocabulary", "subwords", "train") | {"backend": settings.backend}
    train["watch"] = [Path(name).name for name in settings.watch]
    if settings.backend == "torch":
        train["device"] = resolve_device(settings).partition(":")[0]
    record = {
        "gramsweep": {"version": __version__, "format": FORMAT_VERSION},
        "train": train,
        "text": data.text.to_record(),
        "corpus": {"digest": data.digest, "tokens": data.vocabulary.total_tokens},
    }
    if settings.model == "cbow":
        record["gramsweep"]["cbow_gradient"] = "undivided"
    if settings.init_from and initial_model is not None:
        train["init_from"] = Path(settings.init_from).name
        record["init_from"] = {"content_digest": _compute_model_digest(initial_model)}
    return record


def add_history(metadata: dict[str, Any], history: Sequence[Epoch], is_stopped: bool) -> dict[str, Any]:
    """Return `metadata` with the losses. `is_stopped` marks a run that its settings do not reproduce."""
    losses, holdout_losses = [epoch.loss for epoch in history], [epoch.holdout_loss for epoch in history]
    provenance = metadata["gramsweep"] | ({"stopped_by_callback": True} if is_stopped else {})
    return metadata | {"gramsweep": provenance, "history": create_history_metadata(losses, holdout_losses)}


def _compute_model_digest(model: Embeddings) -> str:
    """The word vectors are means of the n-gram rows, so they stand for that table of gigabytes too."""
    digest = hashlib.sha256(model.strings.join_with_affixes(after=b"\n").data)
    digest.update(model.indexer.describe().encode() if model.indexer else b"")
    arrays = [model.vectors, model.norms, model.counts, model.context]
    if not len(model) and model.ngram_rows and model.indexer:  # A floret table lists no words.
        arrays.append(model.ngram_rows.take(slice(0, model.indexer.size)))
    for array in arrays:
        if array is not None:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
