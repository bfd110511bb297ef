"""Converts sentences from Python iterables, JSON Lines and tables to chunks of text."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import batched, groupby
from typing import Any

from gramsweep.corpus.escaping import escape_tokens
from gramsweep.corpus.jsonl import get_json_field
from gramsweep.corpus.sources import BATCH_SENTENCE_COUNT
from gramsweep.corpus.tokenizers import WHITE_SPACE, lowercase_text, replace_invalid_character, tokenize_block
from gramsweep.errors import InputError
from gramsweep.settings.text import TextSettings

# Text to tokenize, or bytes in the format of `tokenize_block`, which follow a line end.
type Chunk = str | bytes
type Sentence = str | list[str]

_BATCH_LENGTH = 200_000
_INVALID_CHARACTER = re.compile("[\0\ud800-\udfff\ufffd]")

log = logging.getLogger(__name__)


def validate_sentences(items: Iterable[Any], text: TextSettings) -> Iterator[Sentence]:
    """Yields each item of a Python corpus as a line of text or a list of tokens."""
    for number, item in enumerate(items, 1):
        if isinstance(item, (str, list)):
            yield item
        elif isinstance(item, Mapping) or hasattr(item, "_asdict"):
            try:
                yield get_json_field(item if isinstance(item, Mapping) else item._asdict(), text.json_field)
            except ValueError as error:
                raise InputError(f"sentence {number}: {error}") from None
        elif isinstance(item, Iterable):
            # The order of a set differs between processes.
            yield sorted(item, key=str) if isinstance(item, Set) else list(item)
        else:
            raise _create_sentence_error(number, item)


def encode_sentences(sentences: Iterable[Sentence], text: TextSettings) -> Iterator[Chunk]:
    """Yields one line per sentence. The whitespace tokenizer does not split the tokens of a list."""
    sentence_count, has_warned = 0, False
    for is_text, group in groupby(sentences, lambda sentence: isinstance(sentence, str)):
        if is_text:
            for batch in batch_strings(group):  # type: ignore[arg-type]
                sentence_count += len(batch)
                yield "\n".join([*batch, ""])
            continue
        for token_lists in batched(group, BATCH_SENTENCE_COUNT, strict=False):
            lines = [
                _join_tokens(tokens, number) for number, tokens in enumerate(token_lists, sentence_count + 1)
            ]
            sentence_count += len(lines)
            block = "\n".join([*lines, ""])
            separator_count = sum(len(tokens) or 1 for tokens in token_lists)
            if text.tokenizer != "whitespace":
                yield block
            elif not _has_other_white_space(block, separator_count):
                yield tokenize_block(block, text)
            else:
                yield (encoded := _encode_token_lists(token_lists, text))
                if not has_warned and (has_warned := b"\t" in encoded):
                    token = next(token for token in re.split(b"[ \n]", encoded) if b"\t" in token)
                    log.warning(
                        "The token with a space %.60r is kept as one word. Set `tokenizer` to split it.",
                        token.decode().replace("\t", " "),
                    )


def batch_strings(strings: Iterable[str]) -> Iterator[list[str]]:
    """Yields lists of strings with a total of about `_BATCH_LENGTH` characters."""
    batch, length = [], 0
    for string in strings:
        batch.append(string)
        length += len(string) + 1
        if length > _BATCH_LENGTH:
            yield batch
            batch, length = [], 0
    if batch:
        yield batch


def normalise_tokens(tokens: list[str], text: TextSettings) -> list[str]:
    """Returns the tokens as they are written in normalised text, without splitting them."""
    if _INVALID_CHARACTER.search("".join(tokens)):
        tokens = [
            _INVALID_CHARACTER.sub(lambda match: replace_invalid_character(match[0], text), token)
            for token in tokens
        ]
    return escape_tokens([lowercase_text(token, text) for token in tokens] if text.lowercase else tokens)


def _join_tokens(tokens: Sentence, number: int) -> str:
    try:
        return " ".join(tokens)
    except TypeError:
        raise _create_sentence_error(number, tokens) from None


def _create_sentence_error(number: int, sentence: object) -> InputError:
    return InputError(f"sentence {number} is {sentence!r:.60}; give a list of strings")


def _has_other_white_space(block: str, separator_count: int) -> bool:
    """Whether `block` has white space besides the `separator_count` spaces and line feeds between tokens."""
    if block.count(" ") + block.count("\n") > separator_count:
        return True
    return any(character in block for character in WHITE_SPACE if character not in " \n")


def _encode_token_lists(token_lists: Iterable[Sentence], text: TextSettings) -> bytes:
    # `line.split(" ")` leaves the line end in the last token, and some tokenizers emit white space as tokens.
    stripped = ([word for token in tokens if (word := token.strip(WHITE_SPACE))] for tokens in token_lists)
    return (
        " " + "".join(" ".join(normalise_tokens(tokens, text)) + "\n" for tokens in stripped if tokens)
    ).encode()
