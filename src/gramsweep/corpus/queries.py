"""Applies a corpus's text settings to the words and sentences of a query."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from gramsweep.corpus.tokenizers import (
    PHRASE_JOINER,
    WHITE_SPACE,
    create_splitter,
    lowercase_text,
    normalise_characters,
    tokenize_block,
)
from gramsweep.errors import SettingsError
from gramsweep.settings.text import TextSettings


def create_word_normaliser(text: TextSettings) -> Callable[[str], str]:
    """Returns a function that maps a word or phrase to its spelling in the vocabulary."""
    if text.tokenizer == "whitespace" and not text.phrases:
        return partial(lowercase_text, text=text) if text.lowercase else str

    def normalise_word(word: str) -> str:
        word = normalise_characters(word, text)
        tokens = create_splitter(text).split_text(word).split()
        if text.tokenizer == "japanese" and text.phrases:
            with suppress(SettingsError):  # Without MeCab, single words can still be looked up.
                tokens = tokenize_block(word, text).split()
        if len(tokens) == 1 or (tokens and text.phrases):
            return PHRASE_JOINER.join(token.decode() for token in tokens)
        return lowercase_text(word, text)

    return normalise_word


def create_sentence_tokenizer(
    text: TextSettings, is_known: Callable[[str], bool]
) -> Callable[[str | Sequence[str]], list[str]]:
    """Returns a function that maps a sentence, as text or as tokens, to the tokens of the corpus pipeline.

    `is_known` tests whether a word is in the vocabulary, which also serves as the list of phrases.
    """

    def split_lines(sentence: str | Sequence[str]) -> list[list[str]]:
        if text.tokenizer == "whitespace" and not isinstance(sentence, str):
            stripped = sentence if text.token_column else (token.strip(WHITE_SPACE) for token in sentence)
            return [[lowercase_text(token, text) for token in stripped if token]]
        if not isinstance(sentence, str):
            sentence = " ".join(sentence)
        elif text.token_column and is_known(item_id := lowercase_text(sentence, text)):
            return [[item_id]]
        return [line.decode().strip(" ").split(" ") for line in tokenize_block(sentence, text).split(b"\n")]

    def tokenize_sentence(sentence: str | Sequence[str]) -> list[str]:
        lines = split_lines(sentence)
        for round_number in range(1, text.phrases + 1):
            lines = [list(_join_known_phrases(line, 2**round_number, is_known)) for line in lines]
        return [token for line in lines for token in line if token]

    return tokenize_sentence


def _join_known_phrases(tokens: list[str], max_length: int, is_known: Callable[[str], bool]) -> Iterator[str]:
    """Joins, from left to right, the shortest runs of up to `max_length` tokens that are in the vocabulary.

    A run exceeds two tokens if an earlier round's phrase, such as `new_york`, only occurs in a longer one.
    """
    start = 0
    while start < len(tokens):
        ends = range(start + 2, min(start + max_length, len(tokens)) + 1)
        end = next((end for end in ends if is_known(PHRASE_JOINER.join(tokens[start:end]))), start + 1)
        yield PHRASE_JOINER.join(tokens[start:end])
        start = end
