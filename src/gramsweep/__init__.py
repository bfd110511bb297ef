"""Fast, reproducible word embeddings, and sweeps that say which model is better."""

from typing import TYPE_CHECKING

from gramsweep.errors import GramsweepError
from gramsweep.lazy import create_lazy_getattr

if TYPE_CHECKING:
    from gramsweep.embeddings import Embeddings
    from gramsweep.formats import load
    from gramsweep.training import train

__version__ = "0.3.0"
__all__ = ["Embeddings", "GramsweepError", "load", "train"]

# Imported on first use, so that `gramsweep --help` does not wait for NumPy.
__getattr__ = create_lazy_getattr(
    __name__, {"Embeddings": "embeddings", "load": "formats", "train": "training"}
)
