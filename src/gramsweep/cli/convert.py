from pathlib import Path
from typing import Any

import click

from gramsweep.cli.options import threads_option
from gramsweep.cli.overwrite import overwrite_option
from gramsweep.cli.queries import add_load_options
from gramsweep.embeddings.explicit import convert_to_explicit
from gramsweep.embeddings.floret import convert_to_floret
from gramsweep.embeddings.quantise import quantise_model
from gramsweep.errors import SettingsError
from gramsweep.formats import FORMATS, check_output_is_replaceable, find_format_by_suffix, get_format, load


@click.command("convert")
@click.argument("source", metavar="IN", type=click.Path(path_type=Path))
@click.argument("target", metavar="OUT", type=click.Path(path_type=Path))
@click.option(
    "--to",
    "-t",
    "output_format",
    metavar="FORMAT",
    help=f"One of {', '.join(FORMATS)}.  [default: by OUT's suffix]",
)
@add_load_options
@click.option("--explicit", is_flag=True, help="Replace hash buckets by a table of the n-grams in use.")
@click.option(
    "--quantise", "--quantize", "quantise", is_flag=True, help="Product-quantise to 1/12 of the size."
)
@click.option(
    "--parts", type=click.IntRange(1), help="Quantise to this many bytes per row.  [default: dims / 3]"
)
@click.option(
    "--floret-rows",
    type=click.IntRange(1, 2**30),
    help="Rows of a fitted floret table.  [default: 2 per word]",
)
@click.option(
    "--escape", is_flag=True, help="Write characters that the format cannot store in a word as %XX."
)
@overwrite_option
@threads_option
def command(
    source: Path,
    target: Path,
    output_format: str | None,
    explicit: bool,
    quantise: bool,
    parts: int | None,
    floret_rows: int | None,
    escape: bool,
    overwrite: bool,
    threads: int | None,
    **load_options: Any,
) -> None:
    """Write the model IN to OUT, in another format or with smaller storage.

    OUT is compressed if it ends in .gz, .bz2, .xz or .zst.
    """
    output_format = output_format.lower() if output_format else find_format_by_suffix(target)
    if output_format is None:
        raise SettingsError(f"{target} has no known suffix; add --to with one of {', '.join(FORMATS)}")
    get_format(output_format)
    if (explicit or quantise or parts) and output_format != "finalfusion":
        raise SettingsError(
            f"only finalfusion stores an explicit table or quantise rows, not {output_format}"
        )
    if floret_rows and not output_format.startswith("floret"):
        raise SettingsError(f"--floret-rows has no effect on {output_format}; add --to floret")
    check_output_is_replaceable(target, output_format, overwrite)
    model = load(source, threads=threads, **load_options)
    if floret_rows:
        model = convert_to_floret(model, floret_rows, threads=threads)
    if explicit:
        model = convert_to_explicit(model, threads=threads)
    if quantise or parts:
        model = quantise_model(model, parts, threads=threads)
    model.save(target, output_format, overwrite=overwrite, escape=escape, threads=threads)
