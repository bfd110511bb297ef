from collections.abc import Sequence

import click

from gramsweep.cli.queries import (
    among_option,
    k_option,
    model_argument,
    pass_model,
    print_neighbours,
    run_queries,
)
from gramsweep.embeddings import Embeddings
from gramsweep.errors import InputError


@click.command("analogy")
@model_argument
@click.argument("words", metavar="[A B C]", nargs=-1)
@k_option
@among_option
@pass_model
def command(model: Embeddings, words: tuple[str, ...], k: int, among: list[str] | None) -> None:
    """A is to B as C is to what? List the words nearest to B - A + C, as lines of word and cosine.

    With no words, read three per line from a prompt or from standard input.
    """

    def handle_query(query: Sequence[str]) -> None:
        if len(query) != 3:
            raise InputError(f"an analogy takes three words, such as `man king woman`, not {len(query)}")
        a, b, c = query
        print_neighbours(model.analogy(a, b, c, k, among=among))

    run_queries(model, words, "three words, such as `man king woman`", handle_query)
