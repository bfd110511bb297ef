"""Groups runs into the batches that one job scores.

For a small model, starting a process and reading the benchmarks take twice as long as scoring it.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import batched

from gramsweep.sweep.resources import estimate_text_bytes
from gramsweep.sweep.runs import Run

_MAX_SEED_COUNT = 5
# Settings share a batch only within these limits, because a batch is scored when its last run has finished.
_MAX_MERGED_RUN_COUNT = 10
_MAX_MERGED_TEXT_BYTES = 1e9  # Summed over runs and epochs: about a minute of training on one core.


def group_evaluation_batches(runs: Sequence[Run]) -> list[list[Run]]:
    """Group the seeds of each setting, and merge consecutive groups of short runs.

    The batches do not depend on the machine or on earlier results, so a cluster node finds the same ones.
    """
    seeds_by_setting = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.settings.seed):
        seeds_by_setting[repr(run.get_columns() | {"seed": None})].append(run)
    batches: list[list[Run]] = []
    for seeds in seeds_by_setting.values():
        for group in batched(seeds, _MAX_SEED_COUNT, strict=False):
            if batches and _is_small_batch([*batches[-1], *group]):
                batches[-1] += group
            else:
                batches.append(list(group))
    return batches


def _is_small_batch(runs: Sequence[Run]) -> bool:
    # The estimate for a download would change once the file exists.
    text_bytes = sum(
        math.inf if run.corpus.settings.url else estimate_text_bytes(run.corpus) * run.settings.epochs
        for run in runs
    )
    return len(runs) <= _MAX_MERGED_RUN_COUNT and text_bytes <= _MAX_MERGED_TEXT_BYTES
