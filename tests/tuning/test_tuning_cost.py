from contextlib import chdir

import numpy as np
import pytest
from sweep.experiment import CONFIG

from gramsweep.settings.train import TrainSettings
from gramsweep.sweep.plan import Sweep
from gramsweep.sweep.resources import Machine
from gramsweep.sweep.tuning_cost import estimate_study_costs, estimate_unscheduled_runs
from gramsweep.sweep.tuning_jobs import create_planner
from gramsweep.sweep.tuning_threads import RoundEstimator
from gramsweep.training.cost import estimate_cost, estimate_kept_fraction
from gramsweep.training.sampling import compute_keep_probabilities

MACHINE = Machine(16, 10**12)


@pytest.fixture
def create_sweep(experiment):
    """The corpus is a sparse file of 100 MB."""
    with (experiment.directory / "toy.txt").open("ab") as file:
        file.truncate(10**8)
    with chdir(experiment.directory):
        yield lambda **sections: Sweep(CONFIG | {"train": {"subwords": "none"}} | sections)


@pytest.mark.parametrize("discard", [1e-5, 1e-4, 1e-2, 1])
def test_kept_fraction_matches_a_zipf_vocabulary(discard):
    counts = 10**7 // np.arange(1, 50_001)
    expected = np.average(compute_keep_probabilities(counts, counts.sum(), discard), weights=counts)
    assert estimate_kept_fraction(len(counts), discard) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("values", [{"discard": 1e-3}, {"ns": 15}, {"context": 20}])
def test_estimated_time_grows_with_a_tuned_key(values):
    default_cost, cost = (estimate_cost(TrainSettings(**keys), 70_000, 10**7) for keys in ({}, values))
    assert cost.core_seconds > 1.1 * default_cost.core_seconds


def test_time_range_widens_only_for_trials_that_depend_on_scores(create_sweep):
    def estimate_study(trial_count):
        planner = create_planner(create_sweep(tune={"trials": trial_count}, seeds=[1, 2]))
        assert estimate_unscheduled_runs(planner, MACHINE, has_final_runs=True)[0] == trial_count + 2
        return estimate_study_costs(planner, MACHINE)[0]

    startup, adaptive = estimate_study(6), estimate_study(30)
    assert startup.trial_time.high_seconds == startup.trial_time.low_seconds
    assert startup.final_time.high_seconds > startup.final_time.low_seconds
    assert adaptive.trial_time.low_seconds == pytest.approx(5 * startup.trial_time.low_seconds)
    assert adaptive.trial_time.high_seconds > 1.3 * adaptive.trial_time.low_seconds


@pytest.mark.parametrize(("train", "expected"), [({}, range(6, 17)), ({"threads": 1}, [1])])
def test_a_costly_trial_gets_more_threads_unless_they_are_fixed(create_sweep, train, expected):
    sweep = create_sweep(train=train, sweep=[{"epochs": 1, "mincount": list(range(1, 16))}, {"epochs": 30}])
    *cheap, costly = map(RoundEstimator(sweep, MACHINE, sweep.runs).estimate_training, sweep.runs)
    assert {request.threads for request in cheap} == {1} and costly.threads in expected
