"""The conversion between a model's words and a back end's matrices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramsweep.embeddings import Embeddings
from gramsweep.embeddings.rows import NgramRows
from gramsweep.settings.train import TrainSettings
from gramsweep.training.backends import Backend
from gramsweep.training.input_rows import InputRows
from gramsweep.training.pairing import Pairing
from gramsweep.vocabulary import Vocabulary
from gramsweep.vocabulary.subwords import Subwords


class ModelBuilder:
    """For a run that starts from the back end's random weights."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        subwords: Subwords | None,
        settings: TrainSettings,
        frozen_words: NDArray[np.bool_] | None = None,
    ) -> None:
        self.vocabulary, self.settings = vocabulary, settings
        self.indexer = subwords.indexer if subwords else None
        self.inputs = InputRows.from_subwords(len(vocabulary), subwords, frozen_words)

    def initialise_weights(self, backend: Backend) -> None:
        """Set CBOW's position weights, which follow the features' rows, to 1."""
        rows = self.inputs.row_count + np.arange(Pairing.from_settings(self.settings).offset_row_count)
        backend.write_rows("inputs", rows, np.ones((len(rows), self.settings.dims)))

    def build_model(self, backend: Backend, metadata: dict[str, Any], threads: int) -> Embeddings:
        return Embeddings.from_raw(
            **self._read_word_arrays(backend),
            indexer=self.indexer,
            ngram_rows=self._read_ngram_rows(backend) if self.indexer else None,
            metadata=metadata,
            threads=threads,
            copy=False,
        )

    def _read_word_arrays(self, backend: Backend) -> dict[str, Any]:
        return {
            "words": self.vocabulary.words,
            "vectors": backend.compute_word_vectors(self.inputs),
            "counts": self.vocabulary.counts,
            "context": backend.read_rows("outputs") if self.settings.keep_context else None,
        }

    def _read_ngram_rows(self, backend: Backend) -> NgramRows:
        rows = self.inputs.feature_rows[self.inputs.word_count :]
        return NgramRows(self.inputs.ngrams, rows, backend.read_rows("inputs"))
