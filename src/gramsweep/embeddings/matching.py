"""Preprocesses queries with the text settings of the model's corpus.

The imports are local, so that an exact match does not pay for importing pydantic and the tokenizers.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gramsweep.settings.text import TextSettings


def create_normaliser(metadata: Mapping[str, Any]) -> Callable[[str], str]:
    if "gramsweep" not in metadata:
        return str
    from gramsweep.corpus import create_word_normaliser

    return create_word_normaliser(_parse_text_settings(metadata))


def create_tokenizer(
    metadata: Mapping[str, Any], is_known: Callable[[str], bool]
) -> Callable[[str | Sequence[str]], list[str]]:
    if "gramsweep" not in metadata:
        return lambda sentence: sentence.split() if isinstance(sentence, str) else list(sentence)
    from gramsweep.corpus import create_sentence_tokenizer

    return create_sentence_tokenizer(_parse_text_settings(metadata), is_known)


def _parse_text_settings(metadata: Mapping[str, Any]) -> TextSettings:
    from gramsweep.settings.text import TextSettings

    return TextSettings.from_record(metadata.get("text", {}), "the model's text")
