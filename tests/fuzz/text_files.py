"""Fuzzes the readers of corpora and configs, the tokenizers and the counter. Needs atheris.

python tests/fuzz/text_files.py -max_total_time=600
"""

import logging
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gramsweep.corpus", "gramsweep.settings", "gramsweep.vocabulary"]):
    from gramsweep.corpus import normalise_corpus
    from gramsweep.corpus.escaping import unescape_tokens
    from gramsweep.errors import GramsweepError
    from gramsweep.settings.config import Config
    from gramsweep.settings.text import TextSettings
    from gramsweep.settings.train import TrainSettings
    from gramsweep.settings.yaml_file import read_yaml
    from gramsweep.vocabulary import count_vocabulary

# A sample's first byte selects the settings; the last choice is a config.
TEXT_SETTINGS = [
    TextSettings(),
    TextSettings(skip_invalid=True, lowercase=True, deduplicate=True),
    TextSettings(tokenizer="unicode", skip_invalid=True, punctuation="keep", split_sentences=True),
    TextSettings(tokenizer="unicode", lowercase=True, digits="zero", phrases=1, phrase_mincount=1),
    TextSettings(layout="jsonl"),
    TextSettings(layout="mediawiki"),
    TextSettings(encoding="utf-16"),
    TextSettings(text_column="text"),
    TextSettings(group_column="group", token_column="item", order_column="time"),
]
SAMPLES = {
    2: "Él dijo: ¡3.14! İstanbul's 東京。\r\nΣΑΣ a-b",
    4: '{"text": "a b"}\n{"text": ["c", "\\u00e9"]}\n',
    5: "<mediawiki><page><revision><text>[[a|b]] {{c}} &amp;eacute;</text></revision></page></mediawiki>",
    7: 'id\ttext\n1\t"a\nb"\n2\t"c\n',
    8: 'group,item,time\na,"b c",01/13/2020\na,d,01/02/2020\n',
    9: "corpora: {a: {path: b}}\ntrain: &t {dims: 3}\nsweep: [{<<: *t, lr: [1e-2, null]}]\nbenchmarks: men",
}


def check_sample(data):
    choice, file, text = (
        int.from_bytes(data[:1]) % (len(TEXT_SETTINGS) + 1),
        WORK_DIRECTORY / "input",
        WORK_DIRECTORY / "text",
    )
    file.write_bytes(data[1:])
    with suppress(GramsweepError):
        if choice == len(TEXT_SETTINGS):
            config = Config.parse(read_yaml(file))
            config.parse_corpora(), config.expand_grids(), config.parse_benchmarks(), config.parse_execution()
            return
        normalise_corpus(file, TEXT_SETTINGS[choice], text, threads=1)
        vocabulary = count_vocabulary(text, TrainSettings(mincount=1), threads=1)
        expected = Counter(unescape_tokens(text.read_bytes().decode().replace("\n", " ").split(" ")[:-1]))
        assert dict(zip(vocabulary.words, vocabulary.counts.tolist(), strict=True)) == expected


if __name__ == "__main__":
    logging.disable()
    with tempfile.TemporaryDirectory() as directory:
        WORK_DIRECTORY, samples = Path(directory), Path(directory, "samples")
        samples.mkdir()
        for choice, sample in SAMPLES.items():
            (samples / str(choice)).write_bytes(bytes([choice]) + sample.encode())
        atheris.Setup([*sys.argv, str(samples)], check_sample)
        atheris.Fuzz()
