"""The full softmax on NVIDIA GPUs, where the float32 scores never reach device memory."""

# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators

import torch
import triton
import triton.language as tl
from torch import Tensor

from gramsweep.training.backends.torch import softmax
from gramsweep.training.backends.torch.triton_kernels import OPTIONS, get_vector_pointers
from gramsweep.training.backends.torch.weights import Weights
from gramsweep.training.examples import Examples

MAX_EXPONENT = tl.constexpr(softmax.MAX_EXPONENT)
EXPONENTIALS = OPTIONS | {"LANES": 128, "ROWS": 128, "COLUMNS": 64, "num_warps": 4, "num_stages": 3}


class TritonFullSoftmax(softmax.FullSoftmax):
    """Scores need the precision of float16, and their exponentials the range of bfloat16."""

    def __init__(self, examples: Examples, weights: Weights) -> None:
        super().__init__(examples, weights)
        self._scored_outputs, self.outputs = self.outputs.half(), self.outputs.bfloat16()

    def compute_exponentials(self, lanes: Tensor, shifts: Tensor) -> tuple[Tensor, Tensor]:
        padded_row_count, width = self.outputs.shape
        grid = padded_row_count // EXPONENTIALS["ROWS"], triton.cdiv(len(lanes), EXPONENTIALS["LANES"])
        exponentials = lanes.new_empty((len(lanes), padded_row_count), dtype=torch.bfloat16)
        block_sums = lanes.new_empty((grid[0], len(lanes)))
        exponentiate_scores[(grid[0] * grid[1],)](
            exponentials, block_sums, lanes.half(), self._scored_outputs, shifts,
            len(lanes), self.row_count, padded_row_count, width, **EXPONENTIALS,
        )  # fmt: skip
        return exponentials, block_sums.sum(0)


@triton.jit(do_not_specialize=["row_count"])
def exponentiate_scores(
    exponentials, block_sums, hidden, outputs, shifts, lane_count, row_count, padded_row_count, width,
    LANES: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    """The grid is (row blocks * lane blocks,), so consecutive programs share their output rows."""
    lane_block_count = tl.cdiv(lane_count, LANES)
    row_block = tl.program_id(0) // lane_block_count
    rows = row_block * ROWS + tl.arange(0, ROWS)
    lanes = tl.program_id(0) % lane_block_count * LANES + tl.arange(0, LANES)
    is_lane = lanes < lane_count
    scores = tl.zeros((LANES, ROWS), tl.float32)
    for start in range(0, width, COLUMNS):
        columns = start + tl.arange(0, COLUMNS)
        is_column = (columns < width)[None, :]
        vectors = tl.load(get_vector_pointers(hidden, lanes, columns, width), is_lane[:, None] & is_column, 0)
        row_vectors = tl.load(get_vector_pointers(outputs, rows, columns, width), is_column, 0)
        scores = tl.dot(vectors, tl.trans(row_vectors), scores)
    exponents = tl.minimum(scores - tl.load(shifts + lanes, is_lane, 0)[:, None], MAX_EXPONENT)
    block = tl.where((rows < row_count)[None, :], tl.exp(exponents), 0).to(tl.bfloat16)
    tl.store(get_vector_pointers(exponentials, lanes, rows, padded_row_count), block, is_lane[:, None])
    tl.store(block_sums + row_block * lane_count + lanes, tl.sum(block.to(tl.float32), 1), is_lane)
