import numpy as np
from numpy.typing import NDArray

def count_ngrams(
    data: NDArray[np.uint8],
    bounds: NDArray[np.int64],
    weights: NDArray[np.int64],
    minn: int,
    maxn: int,
    threads: int,
) -> NDArray[np.int64]: ...
