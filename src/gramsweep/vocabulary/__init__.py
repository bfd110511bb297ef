"""Converts normalised text to a vocabulary and token ids."""

from typing import TYPE_CHECKING

from gramsweep.lazy import create_lazy_getattr

if TYPE_CHECKING:
    from gramsweep.vocabulary.tokens import LINE_START, TrainingData, encode_corpus, prepare_training_data
    from gramsweep.vocabulary.words import Vocabulary, count_vocabulary

__all__ = [
    "LINE_START",
    "TrainingData",
    "Vocabulary",
    "count_vocabulary",
    "encode_corpus",
    "prepare_training_data",
]
__getattr__ = create_lazy_getattr(
    __name__,
    {
        "LINE_START": "tokens",
        "TrainingData": "tokens",
        "encode_corpus": "tokens",
        "prepare_training_data": "tokens",
        "Vocabulary": "words",
        "count_vocabulary": "words",
    },
)
