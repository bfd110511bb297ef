"""Runs the workflow in a new directory, for the suites that time it."""

import shutil
from pathlib import Path
from typing import Any

import yaml

from benchmarks.harness import SuiteContext, Timing, time_process
from gramsweep.sweep import SNAKEFILE


def create_sweep_directory(context: SuiteContext, corpus: Path, **config: Any) -> Path:
    directory = context.work_directory / "sweep"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    defaults = {
        "corpora": {"text": str(corpus)},
        "benchmarks": ["ws353"],
        "benchmark_folder": str(context.data_directory / "eval"),
    }
    (directory / "sweep.yaml").write_text(yaml.safe_dump(defaults | config))
    return directory


def time_sweep(directory: Path, *options: object) -> Timing:
    return time_process(
        "snakemake", "--snakefile", SNAKEFILE, "--configfile", "sweep.yaml", *options, cwd=directory
    )
