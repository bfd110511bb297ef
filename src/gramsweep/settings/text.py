"""The settings for reading and tokenising a corpus."""

import codecs
import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field

from gramsweep.settings.base import OnlyWith, Selects, Settings

WITH_RAW_TEXT = OnlyWith("the unicode or japanese tokenizer", lambda text: text.tokenizer != "whitespace")
WITH_UNICODE = OnlyWith("`tokenizer: unicode`", lambda text: text.tokenizer == "unicode")
WITH_PHRASES = OnlyWith("`phrases` above 0", lambda text: text.phrases > 0)
WITH_TABLE = OnlyWith("`layout: table`", lambda text: text.layout == "table")
WITH_GROUPS = OnlyWith("`group_column` and `token_column`", lambda text: bool(text.token_column))
SELECTS_TABLE = Selects("layout", "table")
_TOKENISATION_KEYS = (
    *("tokenizer", "lowercase", "case_mapping", "normal_form", "word_joiners", "digits", "punctuation"),
    *("split_sentences", "phrases", "phrase_mincount", "phrase_threshold"),
)


def _get_codec_name(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding; try utf-8, utf-16, cp1252 or shift_jis") from None
    return codecs.lookup(name).name


Encoding = Annotated[str, AfterValidator(_get_codec_name)]


class TextSettings(Settings):
    encoding: Annotated[Encoding, Field(description="Encoding of the corpus files.")] = "utf-8"
    skip_invalid: Annotated[
        bool, Field(description="Read NULs and bytes that are invalid in the encoding as spaces.")
    ] = False
    layout: Annotated[
        Literal["text", "paragraphs", "jsonl", "mediawiki", "table"],
        Field(description="Plain or wrapped text, JSON Lines, a MediaWiki dump, or CSV, TSV or Parquet."),
    ] = "text"
    json_field: Annotated[
        str,
        Field(description="The JSON field that contains the text; a.b is the field b of the object a."),
        OnlyWith("`layout: jsonl`", lambda text: text.layout == "jsonl"),
        Selects("layout", "jsonl"),
    ] = "text"
    text_column: Annotated[
        str | None,
        Field(min_length=1, description="The column that contains the text."),
        WITH_TABLE,
        SELECTS_TABLE,
    ] = None
    group_column: Annotated[
        str | None,
        Field(min_length=1, description="Rows with the same value in this column form one sequence."),
        WITH_TABLE,
        SELECTS_TABLE,
    ] = None
    token_column: Annotated[
        str | None,
        Field(min_length=1, description="The column of item ids. Each id is one token, exactly as written."),
        WITH_TABLE,
        SELECTS_TABLE,
    ] = None
    order_column: Annotated[
        str | None,
        Field(min_length=1, description="Sort each sequence by these numbers or dates, not by row number."),
        WITH_GROUPS,
    ] = None
    order_format: Annotated[
        str | None,
        Field(pattern="%", description="The strptime format of the dates in order_column, such as %d/%m/%Y."),
        OnlyWith("`order_column`", lambda text: bool(text.order_column)),
    ] = None
    tokenizer: Annotated[
        Literal["whitespace", "unicode", "japanese"],
        Field(description="whitespace is for tokenised text. If this is not set, raw text is an error."),
    ] = "whitespace"
    lowercase: Annotated[bool, Field(description="Lowercase every token.")] = False
    case_mapping: Annotated[
        Literal["general", "turkic", "full"],
        Field(description="general lowercases İ to i; turkic also I to ı; full is Python's str.lower."),
        OnlyWith("`lowercase`", lambda text: text.lowercase),
        Selects("lowercase", True),
    ] = "general"
    normal_form: Annotated[
        Literal["typographic", "nfkc", "nfc", "none"],
        Field(description="Unicode normal form. typographic is NFC without ligatures and width variants."),
        WITH_RAW_TEXT,
    ] = "typographic"
    word_joiners: Annotated[
        str, Field(description="Punctuation marks that are kept between two letters."), WITH_UNICODE
    ] = "'"
    digits: Annotated[
        Literal["keep", "zero", "drop"],
        Field(description="Keep digits, replace each with 0, or drop them."),
        WITH_RAW_TEXT,
    ] = "keep"
    punctuation: Annotated[
        Literal["drop", "keep"],
        Field(description="Drop punctuation and symbols, or keep each as a token."),
        WITH_RAW_TEXT,
    ] = "drop"
    split_sentences: Annotated[
        bool, Field(description="End the context at each sentence, not only at each line."), WITH_RAW_TEXT
    ] = False
    deduplicate: Annotated[bool, Field(description="Keep only the first of lines with equal tokens.")] = False
    phrases: Annotated[
        int, Field(ge=0, le=4, description="Rounds of joining word pairs, as in new_york.")
    ] = 0
    phrase_mincount: Annotated[
        int, Field(ge=1, description="Join only pairs that occur at least this often."), WITH_PHRASES
    ] = 10
    phrase_threshold: Annotated[
        float,
        Field(ge=-1, le=1, description="Join pairs whose normalised mutual information is above this."),
        WITH_PHRASES,
    ] = 0.6

    @classmethod
    def from_record(cls, record: Mapping[str, Any], where: str = "") -> Self:
        """Reads a model's record. Version 0.2.0 recorded no `case_mapping`, and used `full`."""
        implied = {"case_mapping": "full"} if record.get("lowercase") else {}
        return super().from_record(implied | dict(record), where)

    def to_token_record(self) -> dict[str, Any]:
        """Returns the part of `to_record` that defines the tokens, without the file format."""
        return {name: value for name, value in self.to_record().items() if name in _TOKENISATION_KEYS}

    def check(self) -> None:
        given_columns = (bool(self.text_column), bool(self.group_column), bool(self.token_column))
        if self.layout == "table" and given_columns not in ((True, False, False), (False, True, True)):
            raise ValueError(
                "`layout: table` needs either `text_column`, or `group_column` and `token_column`"
            )
        if self.layout == "table" and self.token_column:
            if self.tokenizer != "whitespace":
                raise ValueError(
                    "tokenizer: has no effect with `token_column`, whose ids are never split; remove it"
                )
            if self.group_column == self.token_column:
                raise ValueError("`group_column` and `token_column` must name different columns")
        for character in self.word_joiners.replace(" ", ""):
            if unicodedata.category(character)[0] not in "PS":
                raise ValueError(f"word_joiners: {character!r} is not a punctuation mark or a symbol")
