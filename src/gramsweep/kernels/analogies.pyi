import numpy as np
from numpy.typing import NDArray

def update_predictions(
    cosines: NDArray[np.float32],
    max_cosines: NDArray[np.float32],
    labels: NDArray[np.int32],
    questions: NDArray[np.int32],
    excluded_labels: NDArray[np.int32],
    multiply: bool,
    relations: NDArray[np.float32],
    best_scores: NDArray[np.float32],
    predictions: NDArray[np.int32],
) -> None: ...
