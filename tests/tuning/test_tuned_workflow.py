"""One small search in the real Snakemake."""

import re
import shutil
import signal
from collections import Counter

import pytest
from support.toy_sweeps import read_section
from sweep.experiment import Experiment
from sweep.test_faults import signal_when_file_appears

from gramsweep.evaluation import Benchmark

TUNE = {"generation_size": 2, "space": {"lr": [0.001, 0.05, 0.2, 1e6]}}
SECTIONS = {"sweep": {"model": ["skipgram", "cbow"]}, "seeds": [7]}


def run_and_count_jobs(experiment, *arguments):
    """Count the jobs that were started, including those that a checkpoint added."""
    exit_code, output = experiment.run_snakemake(*arguments)
    assert exit_code == 0 and "incomplete" not in output, output
    log = max(experiment.directory.glob(".snakemake/log/*")).read_text()
    return Counter(re.findall(r"^(?:local)?(?:rule|checkpoint) (\w+):", log, re.MULTILINE))


def test_a_search_is_extended_and_its_winners_are_reported(experiment):
    results = experiment.directory / "results"
    experiment.write_config(tune=TUNE | {"trials": 2}, **SECTIONS)
    assert "4 trials left" in experiment.run_plan()
    assert run_and_count_jobs(experiment, "results/trials.tsv")["run_trial"] == 4
    first_trials = experiment.read_table("trials")

    experiment.write_config(tune=TUNE | {"trials": 4}, **SECTIONS)
    assert "4 trials left" in experiment.run_plan()
    assert run_and_count_jobs(experiment, "--cores", "1") == {
        **{"propose_trials": 2, "run_trial": 4, "summarise_tuning": 1},
        **{"train": 2, "evaluate": 1, "report": 1, "all": 1},
    }
    trials = experiment.read_table("trials")
    assert list(trials[0])[:6] == ["setting", "trial", "lr", "validation_score", "status", "seconds"]
    assert [(row["setting"], int(row["trial"])) for row in trials] == [
        (model, index) for model in ("skipgram", "cbow") for index in range(4)
    ]
    kept_trials = [row | {"chosen": ""} for row in trials if int(row["trial"]) < 2]
    assert kept_trials == [row | {"chosen": ""} for row in first_trials]
    assert [row["status"] == "diverged" for row in trials] == [float(row["lr"]) == 1e6 for row in trials]

    winners = {row["setting"]: row for row in trials if row["chosen"] == "true"}
    for row in trials:
        assert float(row["validation_score"]) <= float(winners[row["setting"]]["validation_score"])
    assert [(run["setting"], run["lr"], run["seed"]) for run in experiment.read_table("runs")] == [
        (label, row["lr"], "7") for label, row in winners.items()
    ]
    assert len(list(results.glob("**/*.fifu"))) == 2
    test_count = len(Benchmark.of(experiment.directory / "pairs.tsv", part="test").load().task)
    assert [int(row["total"]) for row in experiment.read_table("scores")] == [test_count] * 2
    assert "Of 8 trials, 0 stopped early and 2 diverged" in read_section(results, "tuning")
    assert "Effect of model" in (results / "report.html").read_text()

    plan = experiment.run_plan()
    assert "Tuning is done" in plan and "Nothing is left to train" in plan and "Other jobs" not in plan
    assert experiment.run_jobs("--dry-run") == {}
    (experiment.directory / "sweep.yaml").write_text((results / "winners/cbow.yaml").read_text())
    plan = experiment.run_plan()
    assert "Nothing is left to train" in plan and "Other jobs to run: 1 evaluation, 1 report." in plan


def test_a_killed_search_resumes_with_the_trials_of_a_serial_search(experiment, tmp_path):
    experiment.write_config(tune=TUNE | {"trials": 4})
    serial = Experiment(shutil.copytree(experiment.directory, tmp_path / "serial"))
    exit_code, output = serial.run_snakemake("results/trials.tsv", "--cores", "1")
    assert exit_code == 0 and re.findall(r"^\[(\d/\d)\]", output, re.MULTILINE) == [
        "1/4",
        "2/4",
        "3/4",
        "4/4",
    ]
    assert ": diverged" in output

    signal_when_file_appears(experiment, "logs/trials/*trial-2*/trial.log", signal.SIGKILL)
    assert 1 <= run_and_count_jobs(experiment, "results/trials.tsv")["run_trial"] <= 2
    actual, expected = (
        [row | {"seconds": ""} for row in sweep.read_table("trials")] for sweep in (experiment, serial)
    )
    assert actual == expected and len(actual) == 4


@pytest.mark.parametrize(("budget", "expected"), [({"trials": 12}, 12), ({"tokens": 10**6}, 62)])
def test_plan_gives_the_cost_beforehand(experiment, budget, expected):
    (experiment.directory / "toy.txt").write_text("token " * 3200)
    experiment.write_config(tune=budget, seeds=[1, 2, 3])
    plan = experiment.run_plan()
    assert f"{expected} trials left" in plan and "Then 3 runs of the winners: about 0:" in plan
    assert not (experiment.directory / "results").exists()
