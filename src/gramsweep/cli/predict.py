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


@click.command("predict")
@model_argument
@click.argument("words", metavar="[WORD]...", nargs=-1)
@k_option
@click.option(
    "--offset", type=int, help="In dirgram or structgram: 1 for the next word, -1 for the previous."
)
@among_option
@pass_model
def command(
    model: Embeddings, words: tuple[str, ...], k: int, offset: int | None, among: list[str] | None
) -> None:
    """List the words that MODEL predicts near the WORDs, as lines of word and probability.

    MODEL must be trained with --keep-context. With no WORD, read one query per line from a prompt or from
    standard input.
    """

    def handle_query(query: Sequence[str]) -> None:
        print_neighbours(model.predict_context(query, k, offset=offset, among=among), score_format=".4g")

    run_queries(model, words, "one or more words", handle_query)
