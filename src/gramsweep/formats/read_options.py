"""The arguments of `load` that reach the reader of a format."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ReadOptions:
    threads: int = 1
    word_column: str | int | None = None
    vector_columns: str | None = None
    word_list_path: Path | None = None  # The sidecar file of the projector format, if it exists.

    @property
    def selects_columns(self) -> bool:
        return self.word_column is not None or self.vector_columns is not None
