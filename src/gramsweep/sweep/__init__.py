"""Turns a config into runs, files and jobs: what the Snakemake workflow needs besides its rules."""

from pathlib import Path

DEFAULT_CONFIG = Path("config/config.yaml")
WORKFLOW = Path(__file__).parents[1] / "workflow"
SNAKEFILE = (WORKFLOW / "Snakefile").resolve()
