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


@click.command("similar")
@model_argument
@click.argument("words", metavar="[WORD]...", nargs=-1)
@k_option
@click.option("-p", "--positive", metavar="WORD", multiple=True, help="Add this word's vector. Repeatable.")
@click.option(
    "-n", "--negative", metavar="WORD", multiple=True, help="Subtract this word's vector. Repeatable."
)
@among_option
@pass_model
def command(
    model: Embeddings,
    words: tuple[str, ...],
    k: int,
    positive: tuple[str, ...],
    negative: tuple[str, ...],
    among: list[str] | None,
) -> None:
    """List the nearest neighbours of each WORD, as lines of word, neighbour and cosine.

    With --positive or --negative, all words form one query, in which each WORD is positive, and the lines are
    neighbour and cosine. With no words at all, read them from a prompt or from standard input.
    """

    def handle_query(queries: Sequence[str]) -> None:
        for query, neighbours in zip(queries, model.similar(queries, k, among=among), strict=True):
            print_neighbours(neighbours, query)

    if positive or negative:
        print_neighbours(model.similar(k=k, positive=words + positive, negative=negative, among=among))
    else:
        run_queries(model, words, "a word", handle_query)
