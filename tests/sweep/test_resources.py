import re

import pytest
from sweep.experiment import CONFIG

from gramsweep.machine import get_available_cpus
from gramsweep.sweep.plan import Sweep
from gramsweep.sweep.resources import Machine, ResourceEstimator, choose_thread_count
from gramsweep.training.cost import Cost


@pytest.fixture(autouse=True)
def in_experiment(experiment, monkeypatch):
    monkeypatch.chdir(experiment.directory)


@pytest.mark.parametrize(
    ("run_count", "cores", "max_concurrent_runs", "expected"),
    [(1, 16, 99, 16), (96, 16, 99, 1), (4, 16, 99, 4), (96, 16, 2, 8), (5, 2, 0, 2)],
)
def test_many_runs_get_few_threads_and_one_run_gets_all(run_count, cores, max_concurrent_runs, expected):
    assert (
        choose_thread_count(
            run_count, Cost(0, 0, core_seconds=600, tiles_per_batch=256), cores, max_concurrent_runs
        )
        == expected
    )


def test_requests_grow_with_the_model():
    sweep = Sweep({"corpora": CONFIG["corpora"], "train": {"threads": 3}, "sweep": {"dims": [10, 1000]}})
    small, large = map(ResourceEstimator(sweep, None, sweep.runs).estimate_training, sweep.runs)
    assert (small.threads, large.threads) == (3, 3)
    assert small.mem_mb < large.mem_mb and small.disk_bytes < large.disk_bytes
    assert small.seconds < large.seconds


def test_a_limit_on_jobs_gives_each_run_more_threads():
    train = {"epochs": 10**5, "batch_size": 1024}
    sweep = Sweep({"corpora": CONFIG["corpora"], "train": train, "seeds": list(range(16))})
    threads = [
        ResourceEstimator(sweep, Machine(16, 10**12, max_jobs), sweep.runs).get_run_threads()
        for max_jobs in (None, 4)
    ]
    assert threads == [1, 4]


def test_a_download_is_sized_by_its_file_once_it_exists(experiment):
    sweep = Sweep({"corpora": {"dump": {"url": "http://127.0.0.1/dump.bz2", "md5": "0" * 32}}})
    estimator, (run,) = ResourceEstimator(sweep, None, sweep.runs), sweep.runs
    assert estimator.estimate_normalisation(run.corpus).runtime < 20
    download = experiment.directory / run.corpus.files[0]
    download.parent.mkdir(parents=True)
    with download.open("wb") as file:
        file.truncate(22 * 10**9)
    assert estimator.estimate_normalisation(run.corpus).runtime > 6 * 60
    assert estimator.estimate_training(run).runtime > 6 * 60


def test_cores_with_jobs_keeps_the_budget_and_a_retry_gets_more(experiment):
    experiment.write_config(benchmarks={})
    (experiment.directory / "toy.txt").write_bytes(b"caf\xe9\n")
    exit_code, _ = experiment.run_snakemake("--jobs", "4", "--retries", "1")
    (log,) = (path.read_text() for path in experiment.directory.glob(".snakemake/log/*"))
    assert exit_code == 1
    assert re.search(rf"Provided resources: cpus=\D*{min(16, get_available_cpus())}\b.* mem_mb=", log)
    for resource in ("mem_mb", "runtime"):
        first, second = map(int, re.findall(rf"^    resources: .*\b{resource}=(\d+)", log, re.MULTILINE))
        assert second == 2 * first
