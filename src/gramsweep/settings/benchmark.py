"""One entry of a config's `benchmarks:`. None stands for the default of the task."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from gramsweep.settings.base import OnlyWith, Selects, Settings
from gramsweep.settings.text import Encoding

FUNCTION_REFERENCE = r"(.+\.py|[^\W\d][\w.]*):[^\W\d]\w*"


def _split_column_list(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


def _check_function_reference(value: str) -> str:
    if not re.fullmatch(FUNCTION_REFERENCE, value):
        raise ValueError(f"should be written as `file.py:name` or `package.module:name`, not {value!r:.60}")
    return value


class BenchmarkSettings(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    task: Annotated[
        Annotated[str, AfterValidator(str.lower)] | None,
        Field(
            description="similarity, analogy, tagging, classification, next_item or custom. "
            "The first three are detected from the rows by default."
        ),
    ] = None
    path: Annotated[
        str | None, Field(description="Your own file or directory, or a local copy of a known benchmark.")
    ] = None
    encoding: Annotated[
        Encoding | None, Field(description="The encoding of your own file. By default utf-8.")
    ] = None
    case: Annotated[
        Literal["fold", "exact"] | None,
        Field(description="With fold, the default, a word may also match in another letter case."),
    ] = None
    unknown: Annotated[
        Literal["subwords", "skip", "zero"] | None,
        Field(
            description="An unknown word is built from subwords, or its item is skipped, or scores zero. "
            "By default skip for analogy, zero for classification and next_item, and otherwise subwords."
        ),
    ] = None
    candidates: Annotated[
        int | None,
        Field(
            ge=4, description="For analogy: predict among this many most frequent words. By default 300000."
        ),
    ] = None
    word_columns: Annotated[
        tuple[str, ...] | None,
        BeforeValidator(_split_column_list),
        Field(
            description="For similarity and analogy: the 2 or 4 columns of words, by name or position from 1."
        ),
    ] = None
    column: Annotated[
        str | None, Field(description="For similarity: the column of ratings, by name or position from 1.")
    ] = None
    text_column: Annotated[
        str | None,
        Field(description="For classification: the name of the column of texts. By default text."),
        Selects("task", "classification"),
    ] = None
    label_column: Annotated[
        str | None,
        Field(description="For classification: the name of the column of labels. By default label."),
        Selects("task", "classification"),
    ] = None
    group_column: Annotated[
        str | None,
        Field(description="For next_item: the column of sequence ids. By default a line is a sequence."),
    ] = None
    token_column: Annotated[
        str | None, Field(description="For next_item: the column of item ids."), Selects("task", "next_item")
    ] = None
    order_column: Annotated[
        str | None,
        Field(description="For next_item: the column of numbers or dates that orders a sequence."),
    ] = None
    order_format: Annotated[
        str | None,
        Field(description="For next_item: the strptime format of dates in `order_column`."),
        OnlyWith("`order_column`", lambda settings: settings.order_column is not None),
    ] = None
    k: Annotated[
        int | None, Field(ge=1, description="For next_item: the length of the ranked list. By default 10.")
    ] = None
    ranking: Annotated[
        Literal["prediction", "cosine"] | None,
        Field(description="For next_item: rank by prediction (input times output rows; default) or cosine."),
    ] = None
    function: Annotated[
        Annotated[str, AfterValidator(_check_function_reference)] | None,
        Field(description="For custom: `file.py:name` or `package.module:name`."),
        Selects("task", "custom"),
    ] = None
    part: Annotated[
        Literal["all", "validation", "test"] | None,
        Field(
            description="Score only the validation or the test items, which a hash assigns. By default all."
        ),
    ] = None
    exclude_validation: Annotated[
        dict[str, dict[str, Any]] | None,
        Field(
            description="Other benchmark entries by name. Their validation items are dropped from this one."
        ),
    ] = None
