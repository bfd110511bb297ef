import numpy as np
from numpy.typing import NDArray

TILE_LANES: int

def plan_batches(
    source: object,
    streams: NDArray[np.void],
    records: NDArray[np.void],
    key: int,
    first_rate: float,
    last_rate: float,
    threads: int,
) -> int: ...
