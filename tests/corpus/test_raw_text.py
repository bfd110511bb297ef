import inspect
import lzma
import re
import textwrap

import pytest

from gramsweep.errors import InputError
from gramsweep.settings.corpus import CorpusSettings

PROSE = 'The ferry left at noon, and the gulls followed it. "Will it rain?" asked Ann.\n'
RAW_TEXTS = {
    "english": (PROSE, "unicode"),
    "hindi": ("नाव दोपहर को चली, और पक्षी उसके पीछे उड़े।\n", "unicode"),
    "japanese": ("船は昼に出た。かもめが、その後を追った。\n", "japanese"),
    "chinese": ("船在中午开走了\n海鸥跟着它\n", "unicode"),
    "thai": ("เรือออกตอนเที่ยงและนกนางนวลบินตามไป วันนี้ฝนจะตกหรือเปล่าแอนถามขึ้น\n", ""),
}
TOKENISED_TEXTS = {
    "english": re.sub(r'([,.?"])', r" \1 ", PROSE) * 3 + "Mr. Doe left the U.S. today .\n",
    "japanese": "船 は 昼 に 出 た 。 かもめ が 、 その 後 を 追っ た 。\n",
    "thai": "เรือ ออก ตอน เที่ยง และ นกนางนวล บิน ตาม ไป\n",
    "ids": "sku:12.5 item_7 B00X-12 10.0.0.1 1,204 7. 東京タワー\n",
    "urls": "https://example.org/a?b=1, /cart/item.html?id=3; example.org/ www.example.org\n",
    "tagged": "the/DT ferry/NN left/VBD ,/, and/CC sank/VBD ./.\n",
    "code": inspect.getsource(textwrap.TextWrapper._wrap_chunks),
}


@pytest.mark.parametrize("name", RAW_TEXTS)
def test_raw_text_needs_an_explicit_tokenizer(read_corpus, name):
    text, tokenizer = RAW_TEXTS[name]
    lines = (text * 200).splitlines()
    for source in ((text * 200).encode(), iter(lines), [{"text": line} for line in lines]):
        with pytest.raises(InputError, match=f"`tokenizer.*{tokenizer}.*`tokenizer: whitespace`"):
            read_corpus(source)
    assert read_corpus((text * 200).encode(), tokenizer="whitespace") == text * 200
    assert read_corpus([line.split() for line in lines]) == text * 200


@pytest.mark.parametrize("name", TOKENISED_TEXTS)
def test_tokenised_text_ids_urls_and_code_are_accepted(read_corpus, name):
    text = TOKENISED_TEXTS[name] * 200
    assert read_corpus(text.encode()).split() == text.split()


@pytest.mark.parametrize(
    ("name", "is_raw"), [("en/raw-sample", True), ("ja/aozora-raw", True), ("de/novels", False)]
)
def test_real_corpora(read_corpus, shared, name, is_raw):
    with lzma.open(shared / f"data/{name}.txt.xz", "rt", encoding="utf-8") as file:
        text = file.read(300_000)
    if is_raw:
        with pytest.raises(InputError, match="tokenizer"):
            read_corpus(text.encode())
    else:
        assert read_corpus(text.encode()).split() == text.split()


def test_corpus_settings_preserve_which_text_keys_were_set():
    assert CorpusSettings.parse({"path": "a", "lowercase": True}).to_text_options() == {"lowercase": True}
    text = CorpusSettings.parse({"path": "a", "tokenizer": "whitespace"}).get_text_settings()
    assert text.model_fields_set == {"tokenizer"}
