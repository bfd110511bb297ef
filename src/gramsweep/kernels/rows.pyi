import numpy as np
from numpy.typing import NDArray

def normalise_rows(matrix: NDArray[np.float32], threads: int) -> NDArray[np.float32]: ...
def sum_rows(
    matrix: NDArray[np.float32],
    offsets: NDArray[np.int64],
    rows: NDArray[np.int64],
    out: NDArray[np.float32],
    threads: int,
) -> None: ...
