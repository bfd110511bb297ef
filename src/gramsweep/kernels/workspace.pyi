import numpy as np
from numpy.typing import NDArray

COEFFICIENT_ONE: int

def list_instruction_sets() -> list[str]: ...

class Workspace:
    def __init__(
        self, examples: object, weights: object, streams: NDArray[np.void], partition_count: int
    ) -> None: ...
    def configure(
        self, key: int, first_rate: float, last_rate: float, weight_unit: float, updates_weights: bool
    ) -> None: ...
    def get_batch_statistics(self) -> list[dict[str, int]]: ...
