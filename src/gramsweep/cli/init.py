"""`gramsweep init`: an experiment directory that uses the installed workflow."""

import shlex
from pathlib import Path

import click

from gramsweep.errors import InputError
from gramsweep.io.files import write_atomically
from gramsweep.settings.schema import format_config_schema
from gramsweep.sweep import DEFAULT_CONFIG, WORKFLOW

COPIED_FILES = ("config/README.md", "profiles/default/config.yaml", "profiles/slurm/config.yaml")
RECIPES = sorted({path.stem for path in WORKFLOW.glob("config/*.yaml")} - {DEFAULT_CONFIG.stem})
SNAKEFILE = """# Edit config/config.yaml, then run `snakemake --cores 16`.

from gramsweep.sweep import SNAKEFILE
from gramsweep.sweep.session import read_config


module gramsweep:
    snakefile:
        SNAKEFILE
    config:
        read_config(workflow)


use rule * from gramsweep
"""


@click.command("init")
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--recipe", type=click.Choice(RECIPES, case_sensitive=False), help="Start from this, not the example."
)
def command(directory: Path, recipe: str | None) -> None:
    """Start an experiment in DIR: a Snakefile, a config to edit, and profiles."""
    contents = {"Snakefile": SNAKEFILE.encode()} | {
        name: (WORKFLOW / name).read_bytes() for name in COPIED_FILES
    }
    config = DEFAULT_CONFIG.with_stem(recipe or DEFAULT_CONFIG.stem)
    contents[str(DEFAULT_CONFIG)] = (WORKFLOW / config).read_bytes()
    contents["config/config.schema.json"] = format_config_schema().encode()
    for name, content in contents.items():
        if (directory / name).exists() and (directory / name).read_bytes() != content:
            raise InputError(f"{directory / name} exists and would be lost; choose a new directory")
    for name, content in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(directory / name) as temporary_path:
            temporary_path.write_bytes(content)
    click.echo(f"Name your corpus in {directory / DEFAULT_CONFIG}, or keep the one there. Then run:")
    click.echo(f"  cd {shlex.quote(str(directory))} && snakemake --cores 16")
