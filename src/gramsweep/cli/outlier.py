from collections.abc import Sequence

import click

from gramsweep.cli.queries import escape_for_terminal, model_argument, pass_model, run_queries
from gramsweep.embeddings import Embeddings


@click.command("outlier")
@model_argument
@click.argument("words", metavar="[WORD]...", nargs=-1)
@pass_model
def command(model: Embeddings, words: tuple[str, ...]) -> None:
    """Print the odd one out: the WORD that is least similar to the mean of all of them.

    With no WORD, read one list per line from a prompt or from standard input.
    """

    def handle_query(query: Sequence[str]) -> None:
        click.echo(escape_for_terminal(model.find_outlier(query)))

    run_queries(model, words, "three or more words", handle_query)
