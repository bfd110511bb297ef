"""The logger plugin, which the default profile selects."""

import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest
from click.testing import CliRunner

from gramsweep.cli import main
from gramsweep.sweep.events import ScheduledJob, write_progress
from snakemake_logger_plugin_gramsweep import progress as progress_module
from snakemake_logger_plugin_gramsweep.display import format_status
from snakemake_logger_plugin_gramsweep.progress import ActiveJob, SweepProgress


def run_in_terminal(experiment):
    controller, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "LINES": "30"}
    chunks = []
    with subprocess.Popen(experiment.build_command(), cwd=experiment.directory, env=environment, **streams):
        os.close(terminal)
        with suppress(OSError):  # Linux reports the end of the output as EIO.
            while chunk := os.read(controller, 65536):
                chunks.append(chunk)
    os.close(controller)
    return b"".join(chunks).decode()


def test_off_a_terminal_each_run_has_one_line_and_the_results_follow(experiment):
    assert CliRunner().invoke(main, ["init", str(experiment.directory)]).exit_code == 0
    experiment.write_config("config/config.yaml", sweep={"lr": [0.05, 1e6]}, seeds=[1, 2])
    exit_code, output = experiment.run_snakemake()
    assert exit_code == 0 and len(output.splitlines()) < 25 and "\x1b" not in output
    assert sorted(re.findall(r"^\[\d/4\] (\S+): .*M words/s", output, re.MULTILINE)) == [
        *experiment.find_models()
    ]
    failure_logs = re.findall(r"^Failed: train \S+\n.*diverged.*\n  Log: (.*)$", output, re.MULTILINE)
    assert len(failure_logs) == 2 and all((experiment.directory / log).is_file() for log in failure_logs)
    assert "Benchmark pairs: " in output and "2 of 4 runs done, 2 failed." in output
    best_model = re.search(r"Report: results/report.html\nBest model: (.*)\n$", output)[1]
    assert experiment.directory / best_model in experiment.find_models().values()
    (full_log,) = experiment.directory.glob(".snakemake/log/*")
    assert full_log.read_text().count("rule train:") == 4


def test_a_terminal_gets_a_live_display(copied):
    next(iter(copied.find_models().values())).unlink()
    output = run_in_terminal(copied)
    assert re.search(r"0 of 1 run done, 1 running, 0 failed;.* about [\d:]+ left", output)
    assert "\x1b[?25h" in output and "rule train" not in output and "[1/1]" not in output
    assert "Best model: results/runs/" in output.splitlines()[-1]


def test_a_failure_shows_its_cause_and_log_and_no_stale_results(copied):
    (copied.directory / "toy.txt").write_bytes(b"caf\xe9\n")
    exit_code, output = copied.run_snakemake()
    log = re.search(r"Failed: normalise \S+\n.*toy.txt: line 1.*not valid utf-8.*\n  Log: (.*)", output)[1]
    assert exit_code == 1 and (copied.directory / log).is_file()
    assert "The sweep is incomplete" in output and "Best model" not in output


@pytest.mark.parametrize(("options", "expected"), [([], "Best model: "), (["--verbose"], "Building DAG")])
def test_a_finished_sweep_shows_its_results_and_verbose_shows_snakemakes_output(copied, options, expected):
    exit_code, output = copied.run_snakemake(*options)
    assert exit_code == 0 and "Nothing to be done" in output and expected in output


def test_the_remaining_time_follows_the_measured_speed(tmp_path, monkeypatch):
    clock = [0]
    monkeypatch.setattr(progress_module.time, "monotonic", lambda: clock[0])
    progress, log_path = SweepProgress(), str(tmp_path / "train.log")
    progress.add_jobs({job_id: ScheduledJob("", seconds) for job_id, seconds in enumerate([10, 20, 70, 0])})
    assert progress.estimate_remaining_seconds() == 100
    progress.start_job(0, ActiveJob("train", "a", None))
    progress.end_job(0, has_failed=False)
    progress.start_job(1, ActiveJob("train", "b", log_path))
    write_progress(log_path, 0.5, 3e6)
    progress.read_progress_files()
    clock[0] = 60  # Three times the estimate for the work that is done.
    assert progress.estimate_remaining_seconds() == pytest.approx(3 * 80, rel=0.1)
    assert format_status(progress).startswith(
        "1 of 3 runs done, 1 running, 0 failed; 3.00M words/s; about 0:03"
    )
