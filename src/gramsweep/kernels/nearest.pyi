import numpy as np
from numpy.typing import NDArray

def update_top_k(
    block: NDArray[np.float32], first_row: int, scores: NDArray[np.float32], rows: NDArray[np.int64]
) -> None: ...
