"""The per-epoch losses that a trained model stores in the `history` table of its metadata."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

MAX_STORED_EPOCHS = 100_000  # Keeps the table under the size limit of finalfusion metadata.


def create_history_metadata(
    losses: Sequence[float | None], holdout_losses: Sequence[float | None] = ()
) -> dict[str, list[float]]:
    """Return the `history` table. TOML has no null, so an epoch without a loss is stored as NaN."""
    return {
        name: [math.nan if loss is None else float(f"{loss:.6g}") for loss in values[:MAX_STORED_EPOCHS]]
        for name, values in (("loss", losses), ("holdout_loss", holdout_losses))
        if any(loss is not None for loss in values)
    }


def read_losses(metadata: Mapping[str, Any], name: str) -> list[float]:
    """Return a copy of the list `name` of the `history` table, or an empty list if there is none."""
    table = metadata.get("history")
    losses = table.get(name) if isinstance(table, dict) else None
    return list(losses) if isinstance(losses, list) else []
