"""The words that a format can store, and the handling of invalid and duplicate words on reading."""

import logging
import re
from dataclasses import dataclass

import numpy as np

from gramsweep.embeddings import Embeddings
from gramsweep.embeddings.rows import Floats, split_row_blocks
from gramsweep.errors import InputError
from gramsweep.vocabulary.strings import Strings

log = logging.getLogger(__name__)
_SURROGATE_ESCAPES = "\udc80-\udcff"
_BLANK = r"[\s\ufeff]+"  # White space in Python or in JavaScript.
_MAX_LISTED_WORDS = 5


@dataclass(frozen=True)
class WordRule:
    """A valid word contains none of `forbidden_characters`, and is not empty if there are any."""

    forbidden_characters: str = ""
    requires_utf8: bool = False
    rejects_blank_words: bool = (
        False  # Readers of a word list skip blank lines, which shifts all later words.
    )

    def find_invalid_words(self, strings: Strings) -> list[int]:
        # One search of the joined text avoids the Python loop when all words are valid.
        text = strings.join_with_affixes(after=b"_").tobytes().decode("utf-8", "surrogateescape")
        may_be_blank = self.rejects_blank_words and re.search(f"(^|_){_BLANK}_", text)
        if not (self._compile_pattern().search(text) or may_be_blank or 0 in strings.sizes):
            return []
        return [index for index, word in enumerate(strings.tolist()) if self.escape_word(word) != word]

    def escape_word(self, word: str) -> str:
        if self.forbidden_characters and not word:
            return "%"
        if self.rejects_blank_words and re.fullmatch(_BLANK, word):
            return _percent_encode(word)
        return self._compile_pattern().sub(lambda match: _percent_encode(match[0]), word)

    def _compile_pattern(self) -> re.Pattern[str]:
        return re.compile(
            f"[{re.escape(self.forbidden_characters)}{_SURROGATE_ESCAPES * self.requires_utf8}]"
        )


def _percent_encode(text: str) -> str:
    return "".join(f"%{byte:02X}" for byte in text.encode("utf-8", "surrogateescape"))


def _format_words(strings: Strings, indices: list[int]) -> str:
    suffix = f" and {len(indices) - _MAX_LISTED_WORDS:,} more" if len(indices) > _MAX_LISTED_WORDS else ""
    return ", ".join(f"{strings[index]!r:.40}" for index in indices[:_MAX_LISTED_WORDS]) + suffix


def check_words(strings: Strings, rule: WordRule, format: str) -> None:
    if indices := rule.find_invalid_words(strings):
        raise InputError(
            f"{format} cannot store the words {_format_words(strings, indices)}; choose another format, or "
            "write their invalid characters as %XX with `gramsweep convert --escape` (save(..., escape=True))"
        )


def escape_words(model: Embeddings, rule: WordRule) -> Embeddings:
    """Return `model` with the characters that violate `rule` percent-encoded."""
    if not (indices := rule.find_invalid_words(model.strings)):
        return model
    escaped = Strings.pack(map(rule.escape_word, model.words))
    if duplicates := escaped.table.repeats:
        raise InputError(
            f"escaping would list {_format_words(escaped, duplicates)} twice; use another format"
        )
    log.warning("Escaped the words %s.", _format_words(model.strings, indices))
    return model.replace(strings=escaped)


def create_deduplicated_model(strings: Strings, vectors: Floats, threads: int) -> Embeddings:
    """Return a model that keeps the first row of each duplicate word. Modifies `vectors` in place."""
    if invalid := WordRule(requires_utf8=True).find_invalid_words(strings):
        log.warning("Kept the bytes of words that are not valid UTF-8: %s.", _format_words(strings, invalid))
    if duplicates := strings.table.repeats:
        log.warning("Kept the first vector of duplicate words: %s.", _format_words(strings, duplicates))
        kept_indices = np.delete(np.arange(len(strings)), duplicates)
        for span in split_row_blocks(len(kept_indices), vectors.shape[1]):
            vectors[span] = vectors[kept_indices[span]]
        strings, vectors = strings.take(kept_indices), vectors[: len(kept_indices)]
    return Embeddings.from_raw(strings, vectors, threads=threads, copy=False)
