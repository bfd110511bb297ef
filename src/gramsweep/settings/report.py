"""The `report:` section of a config."""

from typing import Annotated, Any

from pydantic import Field

from gramsweep.settings.base import Settings


class ReportSettings(Settings):
    title: Annotated[str, Field(description="The heading of the page.")] = "Which embeddings are better?"
    alpha: Annotated[
        float,
        Field(gt=0, le=0.5, description="The maximum probability that any verdict in the report is false."),
    ] = 0.05
    reference: Annotated[
        str | dict[str, Any] | None,
        Field(
            description="Compare each setting only with this one: its label, the keys and values that select "
            "it, or the name of a baseline."
        ),
    ] = None
    words: Annotated[
        tuple[str, ...],
        Field(max_length=100, description="Words whose neighbours are shown, besides the frequent words."),
    ] = ()
    search_words: Annotated[
        int | None,
        Field(
            ge=0,
            le=10_000,
            description="The number of most frequent words in the neighbour search. The default is 2,000, or "
            "as few as 300 for large models.",
        ),
    ] = None
    perplexities: Annotated[
        tuple[Annotated[int, Field(ge=5, le=50)], ...],
        Field(
            max_length=10, description="Each perplexity, from 5 to 50, gives t-SNE maps of the best models."
        ),
    ] = (10,)
