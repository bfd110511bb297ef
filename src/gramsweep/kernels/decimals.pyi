import numpy as np
from numpy.typing import NDArray

def find_lines(
    data: NDArray[np.uint8], offset: int, line_end: int, delimiter: int, max_count: int
) -> NDArray[np.int64]: ...
def parse_lines(
    data: NDArray[np.uint8],
    lines: NDArray[np.int64],
    delimiter: int,
    has_quoting: bool,
    word_index: int,
    vector_start: int,
    column_count: int,
    matrix: NDArray[np.float32],
    threads: int,
) -> NDArray[np.int64]: ...
def format_lines(
    data: NDArray[np.uint8], bounds: NDArray[np.int64], matrix: NDArray[np.float32], delimiter: int
) -> NDArray[np.uint8]: ...
