import os
import re
import resource
import signal
import subprocess
import time

import pytest
from sweep.experiment import CONFIG

import gramsweep
from gramsweep.sweep import SNAKEFILE


def test_a_bad_config_or_benchmark_stops_before_the_first_job(experiment):
    experiment.write_config(train={"dim": 5})
    exit_code, output = experiment.run_snakemake()
    assert exit_code == 1 and "Traceback" not in output
    assert output.endswith("Error: train.dim: no such setting; did you mean 'dims'?\n")
    experiment.write_config()
    (experiment.directory / "pairs.tsv").write_text("<html>Not found</html>")
    exit_code, output = experiment.run_snakemake()
    assert exit_code == 1 and "pairs.tsv" in output.splitlines()[-1]
    assert not (experiment.directory / "results").exists()


def test_a_diverged_run_is_reported_and_the_rest_completes(experiment):
    experiment.write_config(sweep={"lr": [0.05, 1e6]}, export=["text"])
    experiment.run_jobs()
    rates = {run["run"]: float(run["lr"]) for run in experiment.read_table("runs")}
    assert sorted(rates.values()) == [0.05, 1e6]
    assert [rates[name] for name in experiment.find_models()] == [0.05]
    assert [rates[row["run"]] for row in experiment.read_table("scores")] == [0.05]
    assert "diverged" in (experiment.directory / "results/report.html").read_text()
    assert [path.parent.name for path in experiment.directory.glob("results/runs/*/model.txt")] == [
        *experiment.find_models()
    ]
    assert experiment.run_jobs("--dry-run") == {} and experiment.run_plan().count("\nfailed ") == 1
    (diverged,) = rates.keys() - experiment.find_models().keys()
    exit_code, output = experiment.run_snakemake(f"results/runs/{diverged}/model.fifu")
    assert exit_code == 1 and re.search("model.fifu is requested, but cannot be made: .*diverged", output)


def test_a_bad_corpus_and_a_full_disk_are_named_and_leave_no_partial_file(experiment, topics_text):
    experiment.write_config(benchmarks={})
    (experiment.directory / "toy.txt").write_bytes(b"caf\xe9\n")
    exit_code, output = experiment.run_snakemake()
    assert (
        exit_code == 1 and "toy.txt: line 1, byte 3: not valid utf-8" in output and "Traceback" not in output
    )
    (experiment.directory / "toy.txt").write_text(topics_text * 3)
    size_limits = (len(topics_text), len(topics_text))
    exit_code, output = experiment.run_snakemake(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, size_limits)
    )
    assert exit_code == 1 and "text.txt: File too large" in output and "Traceback" not in output
    assert [path for path in experiment.directory.glob("results/**/*") if path.is_file()] == []


def test_a_read_only_results_directory_is_found_before_the_first_job(experiment):
    experiment.write_config()
    (experiment.directory / "results").mkdir(mode=0o555)
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    exit_code, output = experiment.run_snakemake(prefix=unprivileged)
    assert exit_code == 1 and output.splitlines()[-1].startswith("Error: results: is not writable")


def signal_when_file_appears(experiment, pattern, signal_number):
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        experiment.build_command(), cwd=experiment.directory, start_new_session=True, **streams
    ) as sweep:
        while not list(experiment.directory.glob(pattern)):
            assert sweep.poll() is None, f"ended before {pattern}"
            time.sleep(0.002)
        os.killpg(sweep.pid, signal_number)


def test_the_same_command_finishes_after_a_kill_at_each_stage(experiment):
    experiment.write_config(train={"subwords": "ngrams"})
    for stage in ("normalise", "count", "encode", "train", "evaluate", "report"):
        signal_when_file_appears(experiment, f"logs/**/{stage}.log", signal.SIGKILL)
    experiment.run_jobs()
    (model,) = experiment.find_models().values()
    uninterrupted = gramsweep.train(
        experiment.directory / "toy.txt", **CONFIG["train"] | {"subwords": "ngrams"}
    )
    assert gramsweep.load(model).vectors.tobytes() == uninterrupted.vectors.tobytes()
    assert float(experiment.read_table("scores")[0]["score"]) > 0.85
    assert list(experiment.directory.glob("results/**/.*.part.*")) == []


def test_repeating_a_corpus_stage_does_not_hide_pending_runs(experiment):
    experiment.write_config(benchmarks={})
    experiment.run_jobs("--until", "encode")
    (text,) = experiment.directory.glob("results/corpora/*/text.txt")
    text.write_text("damaged\n")
    assert experiment.run_jobs("--dry-run") == {"normalise": 1, "train": 1, "report": 1}


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_the_same_command_resumes_from_the_checkpoint(experiment, signal_number):
    long_run = {"epochs": 300, "dims": 64}
    experiment.write_config(train=long_run | {"checkpoint_seconds": 0.01}, benchmarks={})
    signal_when_file_appears(experiment, "results/runs/*/checkpoint", signal_number)
    assert experiment.find_models() == {}
    assert experiment.run_jobs() == {"train": 1, "report": 1}
    (model,), (log,) = experiment.find_models().values(), experiment.directory.glob("logs/runs/*/train.log")
    assert "Resuming from" in log.read_text()
    assert sorted(path.name for path in model.parent.iterdir()) == ["model.fifu", "run.json"]
    uninterrupted = gramsweep.train(experiment.directory / "toy.txt", **CONFIG["train"] | long_run)
    assert gramsweep.load(model).vectors.tobytes() == uninterrupted.vectors.tobytes()


def test_a_job_in_an_outdated_environment_does_not_run(experiment):
    experiment.write_config()
    host = f"import gramsweep\ngramsweep.__version__ = '99'\ninclude: {str(SNAKEFILE)!r}\n"
    (experiment.directory / "Snakefile").write_text(host)
    exit_code, output = experiment.run_snakemake("all", "--configfile", "sweep.yaml")
    assert exit_code and "runs gramsweep 99, but this job's environment has" in output
    assert not list(experiment.directory.glob("results/corpora/*/text.txt"))
