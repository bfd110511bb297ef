"""The declared requirements are the tested ones, and the build adapts to the compiler."""

import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import gramsweep

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PINNED_VERSIONS = dict(
    re.findall(r"(?m)^([\w-]+)==(\d+(?:\.\d+)?)", (ROOT / "envs/requirements.txt").read_text())
)


def test_lower_bounds_are_the_pinned_minor_versions():
    extras = PROJECT["optional-dependencies"]
    for text in [*PROJECT["dependencies"], *extras["gpu"], *extras["japanese"], *extras["slurm"]]:
        requirement = Requirement(text)
        assert str(requirement.specifier) == f">={PINNED_VERSIONS[requirement.name]}", (
            "run scripts/update-pins"
        )


def test_python_requirements_agree():
    version = (ROOT / ".python-version").read_text().strip()
    assert PROJECT["requires-python"] == f">={version}"
    assert f"- python >={version}\n" in (ROOT / "envs/environment.yaml").read_text()


def test_conda_environment_changes_with_each_release():
    assert f"# For gramsweep {gramsweep.__version__}." in (ROOT / "envs/environment.yaml").read_text()


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs GCC")
@pytest.mark.parametrize("has_pause_function", [True, False])
def test_openmp_probe_requires_the_pause_function(tmp_path, has_pause_function):
    (probe,) = re.findall(r'(?m)^OPENMP_PROBE = "(.*)"$', (ROOT / "setup.py").read_text())
    (tmp_path / "probe.c").write_text(probe.replace(r"\n", "\n"))
    header = "int omp_get_max_threads(void);\n"
    if has_pause_function:
        header += "enum { omp_pause_soft = 1 }; int omp_pause_resource_all(int);\n"
    (tmp_path / "omp.h").write_text(header)
    process = subprocess.run(["gcc", "-fsyntax-only", "-I.", "probe.c"], cwd=tmp_path, capture_output=True)
    assert (process.returncode == 0) == has_pause_function
