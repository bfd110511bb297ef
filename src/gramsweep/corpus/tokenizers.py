"""The tokenizers. Each defines a rule per character, and one kernel splits text by those rules."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, partial

from gramsweep.errors import InputError
from gramsweep.kernels import splitter
from gramsweep.settings.text import TextSettings

# Unicode's White_Space property. Python's `str.split` also splits at U+001C to U+001F.
WHITE_SPACE = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
PHRASE_JOINER = "_"
_SEPARATOR = ord(" ")
_REPLACEMENT = "\ufffd"
_ZERO_WIDTH_SPACE, _ZERO_WIDTH_JOINERS = "\u200b", "\u200c\u200d"
_UNSPACED_SCRIPTS = ("CJK UNIFIED", "CJK COMPATIBILITY IDEOGRAPH", "HIRAGANA")
_PUNCTUATION_FLAGS = dict.fromkeys(".,", splitter.JOINS_DIGITS)
_SENTENCE_FLAGS = dict.fromkeys(".!?؟।", splitter.ENDS_SENTENCE) | {"。": splitter.ENDS_LINE}
# The part of NFKC that only undoes typesetting. The rest changes spellings, such as Thai ำ, Korean ㅋ and m².
_TYPOGRAPHIC_VARIANTS = re.compile(
    "[Ĳĳſ…"
    "\u2f00-\u2fd5"  # Kangxi radicals, which PDF extraction produces for Han characters
    "\ufb00-\ufdff\ufe10-\ufe19\ufe30-\ufefc"  # Ligatures and presentation forms
    "\uff01-\uffee"  # Fullwidth and halfwidth forms
    "\U0001d400-\U0001d7ff]+"  # Mathematical bold and italic letters
)
_CASE_EXCEPTIONS = {
    "general": {"I\u0307": "i", "İ": "i"},
    "turkic": {"I\u0307": "i", "İ": "i", "I": "ı"},
    "full": {},
}


def _normalise_typographic(line: str) -> str:
    if unicodedata.is_normalized("NFKC", line):
        return line
    line = _TYPOGRAPHIC_VARIANTS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), line)
    return unicodedata.normalize("NFC", line)


_NORMALISERS: dict[str, Callable[[str], str]] = {
    "typographic": _normalise_typographic,
    "nfc": partial(unicodedata.normalize, "NFC"),
    "nfkc": partial(unicodedata.normalize, "NFKC"),
}


def tokenize_block(block: str, text: TextSettings) -> bytes:
    """Returns UTF-8 with one space or line feed before, between and after the tokens."""
    block = normalise_characters(block, text)
    if text.tokenizer == "japanese":
        from gramsweep.corpus.japanese import segment_text

        block = segment_text(block)
    return create_splitter(text).split_text(block)


def lowercase_text(string: str, text: TextSettings) -> str:
    """Applies `text.lowercase` and `text.case_mapping`."""
    return _replace_case_exceptions(string, text).lower() if text.lowercase else string


def _replace_case_exceptions(string: str, text: TextSettings) -> str:
    for upper, lower in _CASE_EXCEPTIONS[text.case_mapping].items():
        if upper[-1] in string:  # The search for one character is several times faster.
            string = string.replace(upper, lower)
    return string


def normalise_characters(block: str, text: TextSettings) -> str:
    """Applies the mappings that depend on context, which a per-character rule cannot express."""
    if text.tokenizer != "whitespace":
        block = block.replace("’", "'")
        if text.split_sentences:
            # No space follows these two, and normalisation maps them to the marks that require one.
            block = block.replace("！", "！\n").replace("？", "？\n")
        if text.normal_form != "none":
            # Per line, since the many lines that are already normalised pass a quick check.
            block = "\n".join(map(_NORMALISERS[text.normal_form], block.split("\n")))
    if text.lowercase:
        block = _replace_case_exceptions(block, text)
        if "Σ" in block or "İ" in block:
            block = "\n".join(
                line.lower() if "Σ" in line or "İ" in line else line for line in block.split("\n")
            )
    return block


@cache
def create_splitter(text: TextSettings) -> splitter.Splitter:
    return splitter.Splitter(partial(_create_rule, text))


def replace_invalid_character(character: str, text: TextSettings) -> str:
    """Returns a space for a NUL, a surrogate or U+FFFD with `skip_invalid`. Otherwise the first two raise."""
    if text.skip_invalid:
        return " "
    if character == _REPLACEMENT:
        return character
    raise InputError(
        f"the corpus contains the invalid character {character!r}; remove it or set `skip_invalid`"
    )


def _create_rule(text: TextSettings, character: str) -> int:
    category = unicodedata.category(character)
    if character in ("\0", _REPLACEMENT) or category == "Cs":
        character = replace_invalid_character(character, text)
    if character in WHITE_SPACE:
        return _SEPARATOR | splitter.ENDS_LINE if character in "\r\n" else _SEPARATOR
    code_point = ord(character.lower() if text.lowercase else character)
    if text.tokenizer == "whitespace" or character in _ZERO_WIDTH_JOINERS:
        return code_point
    name = unicodedata.name(character, "")
    if category == "Cc" or character == _ZERO_WIDTH_SPACE:
        return _SEPARATOR
    if category == "Cf" or name.startswith("VARIATION SELECTOR"):
        return splitter.DROPPED
    if category == "Nd":
        return {"keep": code_point, "zero": ord("0"), "drop": _SEPARATOR}[text.digits]
    if category[0] in "LMN":
        is_unspaced = text.tokenizer == "unicode" and name.startswith(_UNSPACED_SCRIPTS)
        return code_point | splitter.ISOLATED if is_unspaced else code_point
    rule = code_point | splitter.ISOLATED if text.punctuation == "keep" else _SEPARATOR
    rule |= _PUNCTUATION_FLAGS.get(character, 0)
    if character in text.word_joiners.replace("’", "'"):
        rule |= splitter.JOINS_WORDS
    return rule | _SENTENCE_FLAGS.get(character, 0) if text.split_sentences else rule
