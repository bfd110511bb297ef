import numpy as np
from numpy.typing import NDArray

PAGE: int
MIN_HOLE_PAGES: int

def write_sparse_rows(
    descriptor: int, matrix: NDArray[np.float32], positions: NDArray[np.int64], offset: int
) -> None: ...
