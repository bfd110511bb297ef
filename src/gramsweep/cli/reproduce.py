from pathlib import Path
from typing import Any

import click

from gramsweep.cli.options import get_given_options, threads_option
from gramsweep.cli.queries import model_argument
from gramsweep.formats import load
from gramsweep.training.progress import display_progress
from gramsweep.training.reproduction import reproduce_model


@click.command("reproduce")
@model_argument
@click.argument("corpus", nargs=-1, required=True, type=click.Path(allow_dash=True))
@click.option("--init-from", metavar="MODEL", help="Current path of the model that it started from.")
@click.option("--watch", metavar="FILES", help="Current paths of the benchmarks that stopped it early.")
@threads_option
def command(path: Path, corpus: tuple[str, ...], **options: Any) -> None:
    """Train on CORPUS with the settings that MODEL records, and check that the bits are the same.

    Writes nothing. Exits with 1 if the two differ.
    """
    with display_progress() as show_progress:
        difference = reproduce_model(
            load(path), list(corpus), callback=show_progress, **get_given_options(options)
        )
    if difference:
        raise click.ClickException(f"not reproduced: {difference}")
    click.echo("Reproduced, bit for bit.")
