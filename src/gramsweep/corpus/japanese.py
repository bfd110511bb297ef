"""Segments Japanese text with MeCab and the UniDic Lite dictionary."""

import re
import sys
from functools import cache
from typing import Any

from gramsweep.errors import SettingsError

# MeCab's memory grows with its input, so it parses one sentence per call.
_SENTENCE = re.compile(r"[^\s。\0\ud800-\udfff]{1,4096}。?")


@cache
def load_tagger() -> Any:
    try:
        import fugashi
        import unidic_lite
    except ModuleNotFoundError as error:
        major, minor = sys.version_info[:2]
        cause = "which is not installed. Run"
        if (major, minor) > (3, 14):
            cause = f"and fugashi has no build for Python {major}.{minor}. Use Python 3.14 and run"
        raise SettingsError(
            f"`tokenizer: japanese` needs the package {error.name}, {cause} "
            "`pip install 'gramsweep[japanese]'`, or segment the text and set `tokenizer: whitespace`"
        ) from None
    return fugashi.GenericTagger(f'-Owakati -r "{unidic_lite.DICDIR}/mecabrc" -d "{unidic_lite.DICDIR}"')


def segment_text(block: str) -> str:
    parse = load_tagger().parse
    return _SENTENCE.sub(lambda match: f" {parse(match[0])} ", block)
