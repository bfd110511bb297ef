"""A trained model: lookup, queries, and transformations that need no training."""

from gramsweep.embeddings.model import Embeddings
from gramsweep.embeddings.rows import NgramRows
from gramsweep.embeddings.word_vectors import Status, UnknownWordError

__all__ = ["Embeddings", "NgramRows", "Status", "UnknownWordError"]
