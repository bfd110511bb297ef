import re
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramsweep.corpus.japanese import load_tagger
from gramsweep.corpus.normalisation import join_blocks
from gramsweep.corpus.tokenizers import WHITE_SPACE, tokenize_block
from gramsweep.errors import SettingsError
from gramsweep.settings.text import TextSettings

texts = st.text(
    st.sampled_from(" \n\r\t\u3000\x1c.,'\"aAΣİ1。語\u0301") | st.characters(min_codepoint=1, codec="utf-8")
)
raw_settings = st.fixed_dictionaries(
    {
        "tokenizer": st.just("unicode"),
        "lowercase": st.booleans(),
        "split_sentences": st.booleans(),
        "punctuation": st.sampled_from(["keep", "drop"]),
    }
)


def tokenize_blocks(*blocks, **text):
    settings = TextSettings.parse(text)
    # The first line keeps the corpus from being empty.
    tokenized = (tokenize_block(block, settings) for block in ["x\n", *blocks[:-1], blocks[-1] + "\n"])
    return b"".join(join_blocks(tokenized)).decode().removeprefix("x\n")


def test_white_space_equals_isspace_without_information_separators():
    spaces = {chr(code_point) for code_point in range(sys.maxunicode) if chr(code_point).isspace()}
    assert set(WHITE_SPACE) == spaces - set("\x1c\x1d\x1e\x1f")


@given(texts, st.booleans())
def test_whitespace_tokenizer_agrees_with_a_regular_expression(text, lowercase):
    lines = re.split("[\r\n]", text.lower() if lowercase else text)
    sentences = [re.findall(f"[^{WHITE_SPACE}]+", line) for line in lines]
    assert tokenize_blocks(text, **({"case_mapping": "full"} if lowercase else {})) == "".join(
        " ".join(words) + "\n" for words in sentences if words
    )


@given(texts, texts, st.sampled_from(" \n\u00a0"), raw_settings)
def test_tokens_do_not_depend_on_block_boundaries(first, second, space, text):
    expected = tokenize_blocks(first + space + second, **text)
    assert tokenize_blocks(first + space, second, **text) == expected
    assert re.fullmatch(f"([^{WHITE_SPACE}]+[ \n])*", expected)


@pytest.mark.parametrize(
    ("raw", "text", "expected"),
    [
        ("Don’t stop—'tis well-known, (ok)?", {}, "Don't stop tis well known ok"),
        ("Don't well-known -x", {"word_joiners": "-"}, "Don t well-known x"),
        ("3.14, 1,000 a.b 2.", {}, "3.14 1,000 a b 2"),
        ("B52 in 1999", {"digits": "zero"}, "B00 in 0000"),
        ("B52 in 1999", {"digits": "drop"}, "B in"),
        ("Hi, you!! $5 😀", {"punctuation": "keep"}, "Hi , you ! ! $ 5 😀"),
        ("ΟΔΟΣ İ Straße", {"lowercase": True}, "οδος i straße"),
        ("İyi I\u0307yi iyi Işık", {"lowercase": True}, "iyi iyi iyi işık"),
        ("İyi IŞIK ışık", {"case_mapping": "turkic"}, "iyi ışık ışık"),
        ("İyi", {"case_mapping": "full"}, "i\u0307yi"),
        ("น้ำ ນ້ຳ ໜ ㅋㅋ և 1º m² µm Foo™", {}, "น้ำ ນ້ຳ ໜ ㅋㅋ և 1º m² µm Foo"),
        ("ﾃﾚﾋﾞ ﻻ ⼈ 𝐁𝐢𝐠 ſo", {}, "テレビ لا 人 Big so"),
        ("น้ำ m²", {"normal_form": "nfkc"}, "น\u0e49\u0e4d\u0e32 m2"),
        ("l’eau", {"word_joiners": "’"}, "l'eau"),
        ("cafe\u0301 ﬁn Ａ", {}, "café fin A"),
        ("cafe\u0301 ﬁn", {"normal_form": "nfc"}, "café ﬁn"),
        ("cafe\u0301", {"normal_form": "none"}, "cafe\u0301"),
        ("हिन्दी می\u200cخواهم Bun\u00addes a\u200bb", {}, "हिन्दी می\u200cخواهم Bundes a b"),
        ("中文abcテレビ", {}, "中 文 abcテレビ"),
        ('One. "Two!" J. Doe, 3.5 etc., end', {"split_sentences": True}, "One\nTwo\nJ Doe 3.5 etc end"),
        ('"Go." Now', {"split_sentences": True, "punctuation": "keep"}, '" Go . "\nNow'),
        ("好。中！文", {"split_sentences": True}, "好\n中\n文"),
    ],
)
def test_unicode_tokenizer(raw, text, expected):
    assert tokenize_blocks(raw, tokenizer="unicode", **text) == expected + "\n"


def test_japanese_tokenizer():
    pytest.importorskip("fugashi")
    actual = tokenize_blocks(
        "吾輩は猫である。名前はまだ無い。\nﾃﾚﾋﾞ", tokenizer="japanese", split_sentences=True
    )
    assert actual == "吾輩 は 猫 で ある\n名前 は まだ 無い\nテレビ\n"


@pytest.mark.parametrize(
    ("version", "message"),
    [((3, 14), "not installed. Run"), ((3, 15), "no build for Python 3.15. Use Python 3.14")],
)
def test_japanese_without_fugashi_explains_the_installation(read_corpus, monkeypatch, version, message):
    load_tagger.cache_clear()
    monkeypatch.setitem(sys.modules, "fugashi", None)
    monkeypatch.setattr("gramsweep.corpus.japanese.sys", SimpleNamespace(version_info=version))
    with pytest.raises(SettingsError, match=rf"{message}.*gramsweep\[japanese\]"):
        read_corpus("猫である".encode(), threads=2, tokenizer="japanese")


def test_japanese_in_worker_processes(read_corpus):
    pytest.importorskip("fugashi")
    assert read_corpus("猫である".encode(), threads=2, tokenizer="japanese") == "猫 で ある\n"
