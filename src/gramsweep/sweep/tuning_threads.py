"""Divides a machine among the trials of one round, whose costs can differ by a factor of 30 or more."""

import math
from dataclasses import replace
from functools import cached_property

from gramsweep.sweep.resources import ResourceEstimator, ResourceRequest, estimate_duration
from gramsweep.sweep.runs import Run


class RoundEstimator(ResourceEstimator):
    """The next round waits for the slowest trial, so a trial's threads are at least its share of the cost."""

    def estimate_training(self, run: Run) -> ResourceRequest:
        request = super().estimate_training(run)
        if not self.machine or self._sweep.execution.threads or run.uses_gpu:
            return request
        cost = self.estimate_cost(run)
        threads = max(
            request.threads, min(math.ceil(self.cores * self._cost_shares[run]), cost.tiles_per_batch)
        )
        seconds = (
            request.seconds + estimate_duration(cost, threads) - estimate_duration(cost, request.threads)
        )
        return replace(request, threads=threads, seconds=seconds)

    @cached_property
    def _cost_shares(self) -> dict[Run, float]:
        seconds = [self.estimate_cost(run).core_seconds for run in self._pending_runs]
        total_seconds = sum(seconds)
        return {run: value / total_seconds for run, value in zip(self._pending_runs, seconds, strict=True)}
