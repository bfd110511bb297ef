import numpy as np
from numpy.typing import NDArray

class Table:
    repeats: list[int]
    def __init__(self, data: NDArray[np.uint8], bounds: NDArray[np.int64]) -> None: ...
    def find(self, word: str) -> int: ...

def decode_strings(data: NDArray[np.uint8], bounds: NDArray[np.int64]) -> list[str]: ...
def gather_strings(
    source: NDArray[np.uint8], starts: NDArray[np.int64], bounds: NDArray[np.int64], threads: int
) -> NDArray[np.uint8]: ...
def join_with_affixes(
    data: NDArray[np.uint8],
    bounds: NDArray[np.int64],
    prefixes: NDArray[np.uint8],
    suffixes: NDArray[np.uint8],
) -> NDArray[np.uint8]: ...
