"""Each word's bag: the input rows whose weighted mean is its vector."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gramsweep.kernels.workspace import COEFFICIENT_ONE
from gramsweep.training.backends.torch.devices import split_into_blocks
from gramsweep.training.backends.torch.weights import Weights
from gramsweep.training.examples import Examples


@dataclass(frozen=True, eq=False)
class BagTable:
    """Word w has the sources from `first_sources[w]` to `first_sources[w] + source_counts[w]`."""

    host_source_counts: NDArray[np.int64]
    # Shape (words,).
    first_sources: Tensor
    source_counts: Tensor
    # Shape (sources,).
    rows: Tensor
    weights: Tensor
    is_trainable: Tensor

    @classmethod
    def from_examples(cls, examples: Examples, weights: Weights) -> Self:
        pairs, pair_counts = examples.source_pairs, examples.words["source_pair_count"].astype(np.int64)
        first_pairs = examples.words["first_source_pair"].astype(np.int64)
        last_pairs = pairs[first_pairs + pair_counts - 1]
        is_padded = (
            (pair_counts > 0) & (last_pairs["weights"][:, 1] == 0) & (last_pairs["is_trainable"][:, 1] == 0)
        )
        counts = 2 * pair_counts - is_padded
        return cls(
            counts,
            weights.upload_array(2 * first_pairs, np.int64),
            weights.upload_array(counts, np.int32),
            weights.upload_array(pairs["rows"].ravel(), np.int32),
            weights.upload_array(pairs["weights"].ravel() / COEFFICIENT_ONE, np.float32),
            weights.upload_array(pairs["is_trainable"].ravel(), np.int8),
        )

    def count_sources(self, records: NDArray[Any]) -> int:
        """Return the total size of a batch's bags, from its records on the host."""
        is_used = np.arange(records["bag_words"].shape[1]) < records["bag_count"][:, None]
        return int(self.host_source_counts[records["bag_words"][is_used]].sum())

    def list_sources(self, words: Tensor, is_used: Tensor, source_count: int) -> tuple[Tensor, Tensor]:
        """Return the index in `words`, and the index in this table, of each source of the used words."""
        counts = (self.source_counts[words] * is_used).long()
        bags = torch.repeat_interleave(counts, output_size=source_count)
        shifts = self.first_sources[words] - (counts.cumsum(0) - counts)
        return bags, shifts[bags] + torch.arange(source_count, device=words.device)


def sum_weighted_rows(
    weights: Weights, bag_count: int, bags: Tensor, rows: Tensor, factors: Tensor
) -> Tensor:
    """Return `bag_count` sums, to which each i adds `factors[i]` times input row `rows[i]` at `bags[i]`."""
    values = weights.inputs.values
    sums = values.new_zeros((bag_count, weights.width))
    for block in split_into_blocks(len(rows), weights.width, weights.device):
        terms = values.index_select(0, rows[block]).float().mul_(factors[block, None])
        sums.index_add_(0, bags[block], terms.round_().int())
    return weights.convert_to_floats(sums)
