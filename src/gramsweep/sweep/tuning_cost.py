"""Estimates the cost of the trials that are left, and of the winners' runs."""

import math
import random
from dataclasses import dataclass
from functools import cache
from statistics import fmean
from typing import Any

from gramsweep.settings.tune import Domain, Range
from gramsweep.sweep.resources import Machine, ResourceEstimator
from gramsweep.sweep.runs import Run
from gramsweep.sweep.tuning_jobs import TuningPlanner
from gramsweep.sweep.tuning_studies import Study
from gramsweep.tuning.space import apply_values, is_valid_point

_SAMPLE_COUNT = 32
# The sampler concentrates on good values, whose cost is unknown. The high estimate assumes this part of the
# space, by descending cost.
_COSTLIEST_FRACTION = 0.25


@dataclass(frozen=True)
class TimeRange:
    """A share of the sweep's wall time: at the space's mean cost, and if the optimum is costly."""

    low_seconds: float = 0
    high_seconds: float = 0

    @property
    def middle_seconds(self) -> float:
        return (self.low_seconds + self.high_seconds) / 2

    def __add__(self, other: TimeRange) -> TimeRange:
        return TimeRange(self.low_seconds + other.low_seconds, self.high_seconds + other.high_seconds)


@dataclass(frozen=True)
class StudyCost:
    """The times assume that no trial is pruned."""

    study: Study
    done_count: int
    remaining_count: int
    unproposed_count: int  # The remaining trials that no round has proposed yet.
    trial_time: TimeRange
    final_time: TimeRange
    memory_mb: int  # Of the largest trial.
    final_disk_mb: float


def estimate_study_costs(planner: TuningPlanner, machine: Machine | None) -> list[StudyCost]:
    sweep, options = planner.sweep, planner.options
    samples = {study: _sample_runs(planner, study) for study in planner.studies}
    generation = [
        runs[index % len(runs)]
        for runs in samples.values()
        for index in range(min(options.generation_size, options.max_trial_count))
    ]
    trial_estimator = ResourceEstimator(sweep, machine, generation)
    final_estimator = ResourceEstimator(sweep, machine, sweep.trained_runs)
    costs = []
    for index, (study, runs) in enumerate(samples.items()):
        jobs = planner.rounds[-1].trial_jobs[index] if planner.rounds else []
        done_count = sum(not planner.is_pending(job) for job in jobs)
        total_count = options.max_trial_count
        if options.tokens:
            tokens = fmean(run.settings.epochs * trial_estimator.estimate_corpus_size(run)[1] for run in runs)
            total_count = min(total_count, max(1, int(options.tokens / tokens)))
        total_count = max(total_count, len(jobs))
        remaining_count = total_count - done_count
        adaptive_count = max(0, total_count - max(done_count, options.startup_trial_count))
        requests = list(map(trial_estimator.estimate_training, runs))
        costs.append(
            StudyCost(
                study,
                done_count,
                remaining_count,
                total_count - len(jobs),
                _estimate_time(trial_estimator, runs, remaining_count, adaptive_count),
                _estimate_time(final_estimator, runs, len(study.seeds), len(study.seeds)),
                max(request.mem_mb for request in requests),
                len(study.seeds) * fmean(request.disk_mb for request in requests),
            )
        )
    return costs


def estimate_unscheduled_runs(
    planner: TuningPlanner, machine: Machine | None, *, has_final_runs: bool
) -> tuple[int, float]:
    """Return the count and the seconds of the training jobs that later rounds will add to the job graph."""
    run_count, seconds = 0, 0.0
    for cost in [] if planner.is_finished else estimate_study_costs(planner, machine):
        run_count += cost.unproposed_count + has_final_runs * len(cost.study.seeds)
        seconds += cost.trial_time.middle_seconds * cost.unproposed_count / max(cost.remaining_count, 1)
        seconds += has_final_runs * cost.final_time.middle_seconds
    return run_count, seconds


def _estimate_time(
    estimator: ResourceEstimator, runs: list[Run], job_count: int, adaptive_count: int
) -> TimeRange:
    """`runs` sample the space. The values of `adaptive_count` of the jobs depend on earlier scores."""
    requests = map(estimator.estimate_training, runs)
    shares = sorted(request.seconds / estimator.count_concurrent_jobs(request) for request in requests)
    mean_share, high_share = fmean(shares), fmean(shares[-math.ceil(_COSTLIEST_FRACTION * len(shares)) :])
    return TimeRange(
        job_count * mean_share, job_count * mean_share + adaptive_count * (high_share - mean_share)
    )


@cache
def _sample_runs(planner: TuningPlanner, study: Study) -> list[Run]:
    """Return runs at a Latin hypercube sample of the study's space."""
    rng = random.Random(0)
    fractions = [(index + 0.5) / _SAMPLE_COUNT for index in range(_SAMPLE_COUNT)]
    columns = {key: rng.sample(fractions, _SAMPLE_COUNT) for key in study.space}
    samples = [
        {key: _select_value(domain, columns[key][index]) for key, domain in study.space.items()}
        for index in range(_SAMPLE_COUNT)
    ]
    valid_samples = [values for values in samples if is_valid_point(apply_values(study.point, values))]
    return [study.create_run(planner.sweep, values, 0).trained_run for values in valid_samples or [{}]]


def _select_value(domain: Domain, fraction: float) -> Any:
    if isinstance(domain, Range):
        return domain.interpolate_value(fraction)
    return domain[int(fraction * len(domain))]
