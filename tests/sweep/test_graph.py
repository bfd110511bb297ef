"""Models and exports are declared outputs, which Snakemake's own options and a user's rules can use."""

import re

import pytest
from click.testing import CliRunner

import gramsweep
from gramsweep.cli import main

# As written by `gramsweep init` of version 0.2.0.
RELEASED_SNAKEFILE = """from gramsweep.sweep import SNAKEFILE
from gramsweep.sweep.session import read_config

module gramsweep:
    snakefile:
        SNAKEFILE
    config:
        read_config(workflow)

use rule * from gramsweep
"""
RELEASED_PROFILE = """keep-going: true
rerun-incomplete: true
rerun-triggers: [mtime, params, input, software-env]
scheduler: greedy
"""


def list_file_dates(directory):
    return {path: path.stat().st_mtime_ns for path in directory.glob("results/**/*")}


def test_a_users_rule_depends_on_a_model_and_exports_with_the_released_files(experiment):
    experiment.write_config(seeds=[1, 2])
    name = re.search(r"toy_\S+", experiment.run_plan())[0]
    assert CliRunner().invoke(main, ["init", str(experiment.directory)]).exit_code == 0
    experiment.write_config("config/config.yaml", seeds=[1, 2])
    inputs = [f"results/runs/{name}/model.{suffix}" for suffix in ("fifu", "vec", "words.txt")]
    user_rule = f"rule mine:\n    input: {inputs}\n    output: 'mine'\n    shell: 'cp {{input[0]}} mine'\n"
    (experiment.directory / "Snakefile").write_text(RELEASED_SNAKEFILE + user_rule)
    (experiment.directory / "profiles/default/config.yaml").write_text(RELEASED_PROFILE)
    rules = ["normalise", "count", "encode", "train", "export", "export_safetensors", "mine"]
    assert experiment.run_jobs("mine") == dict.fromkeys(rules, 1)
    model = gramsweep.load(experiment.directory / "mine")
    assert list(gramsweep.load(experiment.directory / inputs[1]).words) == list(model.words)
    assert (experiment.directory / inputs[2]).read_text().split() == list(model.words)
    # A run that has left the config is an ordinary file.
    experiment.write_config("config/config.yaml", seeds=[3])
    assert experiment.run_jobs("--dry-run", "--force", "mine") == {"mine": 1}


def test_a_model_is_a_target(copied):
    name, path = next(iter(copied.find_models().items()))
    content = path.read_bytes()
    path.unlink()
    assert copied.run_jobs(f"results/runs/{name}/model.fifu") == {"train": 1}
    assert path.read_bytes() == content
    exit_code, output = copied.run_snakemake("results/runs/typo/model.fifu")
    assert exit_code == 1 and "typo is not part of this config" in output


def test_delete_all_output_removes_models_and_exports(copied):
    copied.run_jobs("--delete-all-output")
    assert list(copied.directory.glob("results/runs/*/model*")) == []
    assert copied.run_plan().count("\nto do ") == 4


def test_forcerun_reaches_the_dependent_jobs(copied):
    expected = {"train": 4, "evaluate": 1, "export": 4, "report": 1}
    assert copied.run_jobs("--dry-run", "--forcerun", "train") == expected


@pytest.mark.parametrize("option", ["--list-rules", "--summary"])
def test_inspecting_the_workflow_changes_no_file(copied, option):
    next(iter(copied.find_models().values())).unlink()
    lock = copied.directory / ".snakemake/locks/0.output.lock"
    lock.parent.mkdir(exist_ok=True)
    lock.touch()
    (copied.directory / ".snakemake/gramsweep.running").write_text("1")
    dates = list_file_dates(copied.directory)
    assert copied.run_snakemake(option)[0] == 0
    assert list_file_dates(copied.directory) == dates and lock.exists()
