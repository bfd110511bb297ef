"""From token ids to a model."""

from typing import TYPE_CHECKING

from gramsweep.lazy import create_lazy_getattr

if TYPE_CHECKING:
    from gramsweep.training.fitting import Trained, fit
    from gramsweep.training.history import Epoch, Progress
    from gramsweep.training.pipeline import train

__all__ = ["Epoch", "Progress", "Trained", "fit", "train"]
__getattr__ = create_lazy_getattr(
    __name__,
    {"Epoch": "history", "Progress": "history", "Trained": "fitting", "fit": "fitting", "train": "pipeline"},
)
