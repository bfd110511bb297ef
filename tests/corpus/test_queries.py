import pytest

from gramsweep.corpus import create_sentence_tokenizer, create_word_normaliser
from gramsweep.settings.text import TextSettings


@pytest.mark.parametrize(
    ("options", "word", "expected"),
    [
        ({}, "Cafe\u0301", "Cafe\u0301"),
        ({"lowercase": True}, "New York", "new york"),
        ({"lowercase": True}, "İnsan", "insan"),
        ({"case_mapping": "turkic"}, "IŞIK", "ışık"),
        ({"tokenizer": "unicode", "lowercase": True, "digits": "zero"}, "Cafe\u03012", "café0"),
        ({"tokenizer": "unicode", "lowercase": True}, "Well-Known", "well-known"),
        ({"tokenizer": "unicode", "lowercase": True, "phrases": 1}, "New York", "new_york"),
        ({"tokenizer": "japanese"}, "ﾃﾚﾋﾞ", "テレビ"),
    ],
)
def test_word_is_normalised_like_the_corpus(options, word, expected):
    assert create_word_normaliser(TextSettings.parse(options))(word) == expected


def test_japanese_phrase_is_segmented():
    pytest.importorskip("fugashi")
    assert (
        create_word_normaliser(TextSettings(tokenizer="japanese", phrases=1))("東京タワー") == "東京_タワー"
    )


def test_record_of_version_0_2_0_keeps_its_spellings():
    text = TextSettings.from_record({"tokenizer": "unicode", "lowercase": True, "normal_form": "nfkc"})
    assert list(map(create_word_normaliser(text), ["İyi", "น้ำ"])) == ["i\u0307yi", "น\u0e49\u0e4d\u0e32"]
    current = TextSettings(tokenizer="unicode", lowercase=True)
    assert TextSettings.from_record(current.to_record()).to_record() == current.to_record()


@pytest.mark.parametrize(
    ("options", "sentence", "expected"),
    [
        ({"phrases": 1}, "to Port Amber", "to|port_amber"),
        ({"phrases": 1}, ["Port", "Amber"], "port_amber"),
        ({"phrases": 1}, "Port\nAmber", "port|amber"),
        ({"phrases": 1}, "New York City", "new|york|city"),
        ({"phrases": 2}, "New York City", "new_york_city"),
        ({"phrases": 2}, "Port Amber Bay", "port_amber_bay"),
        ({"phrases": 2}, "Port Amber Bay Area", "port_amber|bay_area"),
        ({"phrases": 1, "tokenizer": "unicode"}, ("Port", "Amber!"), "port_amber"),
        ({}, "Port Amber a\x1cb", "port|amber|a\x1cb"),
        ({}, ["Green Tea", "Milk\n"], "green tea|milk"),
        ({"group_column": "a", "token_column": "b"}, "Green Tea", "green tea"),
    ],
)
def test_sentence_passes_through_every_step(options, sentence, expected):
    words = {"port_amber", "port_amber_bay", "bay_area", "new_york_city", "green tea"}
    tokenize = create_sentence_tokenizer(
        TextSettings.parse({"lowercase": True} | options), words.__contains__
    )
    assert tokenize(sentence) == expected.split("|")
    assert tokenize("") == tokenize([]) == []


def test_one_phrase_round_reproduces_the_normalised_corpus(read_corpus):
    lines = [f"w{i % 7} Port Amber v{i % 5}, w{i % 3} v{i % 15}" for i in range(200)]
    options = {"tokenizer": "unicode", "lowercase": True, "phrases": 1, "phrase_threshold": 0.3}
    normalised = read_corpus(iter(lines), **options)
    tokenize = create_sentence_tokenizer(TextSettings.parse(options), set(normalised.split()).__contains__)
    assert "port_amber" in normalised
    assert [" ".join(tokenize(line)) for line in lines] == normalised.splitlines()
