"""Detects raw text, which the default tokenizer would split into clauses or words with punctuation."""

import re
from collections.abc import Iterable, Iterator

from gramsweep.errors import InputError

SAMPLE_LENGTH = 2**18
MIN_SAMPLE_LENGTH = 2000
MIN_UNSEGMENTED_SHARE = 0.3
MIN_PUNCTUATED_SHARE = 0.04
MIN_WORD_SHARE = 0.85

_KANA, _HAN = "\u3041-\u30ff", "\u3400-\u9fff"
_THAI_LAO_TIBETAN_MYANMAR_KHMER = "\u0e00-\u109f\u1780-\u17ff"
# Runs longer than a word, runs with attached punctuation, and runs that fill a line.
_UNSEGMENTED = re.compile(
    rf"[{_KANA}{_HAN}]{{16,}}|[{_KANA}{_HAN}]++[。、，！？」]|^[{_KANA}{_HAN}]{{4,}}+\r?$"
    rf"|[{_THAI_LAO_TIBETAN_MYANMAR_KHMER}]{{24,}}",
    re.MULTILINE,
)
_OPENING, _CLOSING = "\"'“‘„«([¿¡", "\"'”’“»)]"
_TERMINATORS = ",.;:!?…،؛؟।۔"
_DASHES = {"-", "--", "*"}  # These mark dialogue and list items.
# A word or a number of prose. \w excludes combining marks, so the class lists what a word does not contain.
_WORD = re.compile(r"[^!-/:-@\[-`{-~]+(?:[-'.,][^!-/:-@\[-`{-~]+)*")


def check_tokenized[Block](blocks: Iterable[Block]) -> Iterator[Block]:
    """Yields `blocks`, and raises InputError if the `str` blocks start with raw text."""
    iterator, sample, length = iter(blocks), [], 0
    for block in iterator:
        yield block
        if isinstance(block, str):
            sample.append(block)
            length += len(block)
        if length >= SAMPLE_LENGTH:
            break
    if length >= MIN_SAMPLE_LENGTH:
        joined = "".join(sample)[:SAMPLE_LENGTH]
        if reason := _describe_unsegmented_text(joined) or _describe_prose(joined):
            raise InputError(f"{reason}. To split at white space only, set `tokenizer: whitespace`")
    yield from iterator


def _describe_unsegmented_text(sample: str) -> str | None:
    runs = [] if sample.isascii() else _UNSEGMENTED.findall(sample)
    if sum(map(len, runs)) <= MIN_UNSEGMENTED_SHARE * len(sample):
        return None
    example = max(runs, key=len)[:30]
    if re.search(f"[{_KANA}]", "".join(runs)):
        hint = "set `tokenizer: japanese`"
    elif re.match(f"[{_HAN}]", example):
        hint = "set `tokenizer: unicode` for one token per character, or segment it first"
    else:
        hint = "segment it first, since no `tokenizer` finds the words of this script"
    return f"the corpus has no spaces between its words, as in {example!r}; {hint}"


def _describe_prose(sample: str) -> str | None:
    """Detects words with attached punctuation. Code, URLs and logs have those too, but fewer words."""
    tokens = [token for token in sample.split() if token not in _DASHES]
    if sum(map(sample.count, _TERMINATORS)) <= MIN_PUNCTUATED_SHARE * len(tokens):
        return None
    words = [token.lstrip(_OPENING).rstrip(_CLOSING + _TERMINATORS) for token in tokens]
    is_word = {word: bool(_WORD.fullmatch(word)) for word in set(words)}
    punctuated = [
        token
        for token, word in zip(tokens, words, strict=True)
        if token.rstrip(_CLOSING)[-1:] in _TERMINATORS and is_word[word] and not word[-1].isdigit()
    ]
    share = len(punctuated) / len(tokens)
    if share < MIN_PUNCTUATED_SHARE or sum(map(is_word.__getitem__, words)) < MIN_WORD_SHARE * len(tokens):
        return None
    examples = ", ".join(f"{token!r:.30}" for token in list(dict.fromkeys(punctuated))[:3])
    return (
        f"the corpus is not tokenised: {share:.0%} of its first {len(tokens):,} tokens are words with "
        f"attached punctuation, such as {examples}; set `tokenizer: unicode`"
    )
