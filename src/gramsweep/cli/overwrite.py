"""The `--overwrite` option of the commands that write a model."""

import click

overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace the output file even if it is not recognised as a model."
)
