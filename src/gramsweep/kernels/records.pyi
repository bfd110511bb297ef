import numpy as np
from numpy.typing import NDArray

def scan_prefixed(
    data: NDArray[np.uint8], offset: int, max_count: int, trailer_size: int
) -> NDArray[np.int64]: ...
def scan_terminated(
    data: NDArray[np.uint8], offset: int, max_count: int, terminator: int, trailer_size: int
) -> NDArray[np.int64]: ...
