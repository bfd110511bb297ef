"""The per-item results of one model on one benchmark."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gramsweep.io.files import write_atomically


@dataclass(frozen=True)
class Result:
    """The per-item results of one model on one benchmark.

    Attributes
    ----------
    status : ndarray of shape (items,)
        The lowest `Status` among the words of each item.
    values : dict of str to ndarray of shape (items,)
        For each metric and control, the value per item, such as a cosine or whether a prediction is correct.
    collisions : int
        The number of benchmark words that matched several of the model's words by case folding.
    candidates : int
        The number of words that a prediction was selected from, or 0.
    item_ids : list of str, optional
        The id of each item, for a task whose items are not known until a model is scored.
    """

    status: NDArray[np.uint8]
    values: dict[str, NDArray[Any]]
    collisions: int = 0
    candidates: int = 0
    item_ids: list[str] | None = None

    def coverage(self) -> dict[str, int]:
        """Count the items by status.

        Returns
        -------
        dict of str to int
            `known`, `built` (from subwords), their sum `covered`, `missing` and `total`.
        """
        missing, built, known = np.bincount(self.status, minlength=3).tolist()
        total = len(self.status)
        return {
            "covered": total - missing,
            "total": total,
            "known": known,
            "built": built,
            "missing": missing,
        }

    def save(self, path: Path) -> None:
        fields = {"collisions": self.collisions, "candidates": self.candidates, "item_ids": self.item_ids}
        arrays: dict[str, Any] = {f"values/{name}": values for name, values in self.values.items()}
        with write_atomically(path) as temporary_path:
            np.savez_compressed(
                temporary_path, status=self.status, fields=json.dumps(fields).encode(), **arrays
            )

    @classmethod
    def load(cls, path: Path) -> Self:
        with path.open("rb") as file, np.load(file) as archive:
            arrays = dict(archive)
        status, fields = arrays.pop("status"), json.loads(arrays.pop("fields").item())
        return cls(
            status, {name.removeprefix("values/"): values for name, values in arrays.items()}, **fields
        )
