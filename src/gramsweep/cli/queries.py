"""Arguments, the query loop and the output shared by the commands that load a model."""

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

import click

from gramsweep.embeddings import Embeddings
from gramsweep.embeddings.ranking import Neighbours
from gramsweep.errors import InputError
from gramsweep.formats import FORMATS, load

model_argument = click.argument("path", metavar="MODEL", type=click.Path(path_type=Path))
k_option = click.option("-k", type=click.IntRange(1), default=10, show_default=True, help="Results to list.")
among_option = click.option(
    "--among",
    type=click.File(encoding="utf-8-sig", errors="surrogateescape"),
    callback=lambda _context, _option, file: file and [word for line in file if (word := line.strip())],
    help="Restrict the results to the words in this file, one per line.",
)


def add_load_options[Command: Callable[..., Any]](command: Command) -> Command:
    """Add the options that correspond to the keywords of `load`."""
    formats = ", ".join(name for name, entry in FORMATS.items() if entry.read)
    for option in (
        click.option("--vector-columns", metavar="FIRST:LAST", help="In a table, the range of dimensions."),
        click.option("--word-column", metavar="COLUMN", help="In a table, a name, or a number from 1."),
        click.option(
            "--from", "-f", "format", metavar="FORMAT", help=f"One of {formats}.  [default: by content]"
        ),
    ):
        command = option(command)
    return command


def pass_model(command: Callable[..., None]) -> Callable[..., None]:
    """Load the argument MODEL with the options of `add_load_options`, and pass it as the first argument."""

    @wraps(command)
    def load_and_run(
        path: Path, format: str | None, word_column: str | None, vector_columns: str | None, **options: Any
    ) -> None:
        command(load(path, format, word_column=word_column, vector_columns=vector_columns), **options)

    return add_load_options(load_and_run)


def escape_for_terminal(text: str) -> str:
    """Return `text` with invalid bytes and control characters written as backslash escapes."""
    return repr(text)[1:-1] if re.search("[\0-\x1f\x7f-\x9f\ud800-\udfff]", text) else text


def print_neighbours(neighbours: Neighbours, query: str | None = None, score_format: str = ".4f") -> None:
    prefix = "" if query is None else f"{escape_for_terminal(query)}\t"
    lines = (f"{prefix}{escape_for_terminal(word)}\t{score:{score_format}}\n" for word, score in neighbours)
    click.echo("".join(lines), nl=False)


def run_queries(
    model: Embeddings,
    words: Sequence[str],
    input_description: str,
    handle_query: Callable[[Sequence[str]], None],
) -> None:
    """Call `handle_query` with `words`, or else with each line of standard input, even after an error."""
    if words:
        handle_query(words)
        return
    is_interactive, has_failed = sys.stdin.isatty(), False
    if is_interactive:
        with suppress(ImportError):
            import readline  # noqa: F401  (Importing it gives `input` line editing and a history.)
        click.echo(f"Type {input_description}. Ctrl-D exits.", err=True)
    with suppress(EOFError):
        while True:
            line = input("> " if is_interactive else "").removeprefix("\ufeff").removesuffix("\r")
            try:
                if words := _split_query(model, line):
                    handle_query(words)
            except InputError as error:
                click.echo(f"Error: {error}", err=True)
                has_failed = True
    if is_interactive:
        click.echo(err=True)
    elif has_failed:
        sys.exit(1)


def _split_query(model: Embeddings, line: str) -> list[str]:
    """Split at white space, except within a line or a tab-separated field that is a word of the model."""
    if line.strip() and line in model:
        return [line]
    fields = [field for field in line.split("\t") if field.strip()]
    return [word for field in fields for word in ([field] if field in model else field.split())]
