"""Maps each model to a context function: which output rows a focus token predicts, and from which inputs."""

from dataclasses import dataclass
from typing import Self

from gramsweep.settings.train import TrainSettings


@dataclass(frozen=True)
class Pairing:
    name: str  # A member of `Pairing` in kernels/training/examples.pxd, in lower case.
    output_rows_per_word: int = 1
    offset_row_count: int = 0  # Input rows for CBOW's position weights, after the features' rows.

    @classmethod
    def from_settings(cls, settings: TrainSettings) -> Self:
        offset_count = 2 * settings.context
        if settings.model == "cbow" and settings.position_weights:
            return cls("pooled_by_offset", offset_row_count=offset_count)
        return {
            "skipgram": cls("by_word"),
            "dirgram": cls("by_side", output_rows_per_word=2),
            "structgram": cls("by_offset", output_rows_per_word=offset_count),
            "cbow": cls("pooled"),
            "deps": cls("listed"),
        }[settings.model]

    @property
    def is_pooled(self) -> bool:
        return self.name.startswith("pooled")
