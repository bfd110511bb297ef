"""The names of gensim and fastText get the right hint in Python, in configs and on the command line."""

import re

import pytest
from click.testing import CliRunner

import gramsweep
from gramsweep.cli import main
from gramsweep.errors import SettingsError
from gramsweep.settings import key_hints
from gramsweep.settings.train import TrainSettings

EQUIVALENTS = {
    "dims": "vector_size size dim",
    "context": "window ws",
    "epochs": "epoch iter",
    "lr": "alpha min_alpha lrUpdateRate",
    "ns": "negative neg",
    "noise_power": "ns_exponent",
    "discard": "sample t",
    "mincount": "min_count minCount",
    "target_size": "max_final_vocab max_vocab_size",
    "threads": "workers thread",
    "model": "sg",
    "loss": "hs",
    "minn": "min_n",
    "maxn": "max_n",
    "buckets": "bucket",
    "init_from": "pretrainedVectors",
    "keep_context": "saveOutput",
    "phrases": "wordNgrams word_ngrams",
}
CASES = [(name, key) for key, names in EQUIVALENTS.items() for name in names.split()]


def run_command(*arguments):
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code
    return result.output.splitlines()[-1]


@pytest.mark.parametrize(("name", "key"), CASES)
def test_hint_names_the_equivalent_key(name, key):
    with pytest.raises(SettingsError, match=rf"{name}: no such setting; .*'{key}\b"):
        gramsweep.train("corpus", **{name: 1})
    with pytest.raises(SettingsError, match=rf"train\.{name}: no such setting; .*'{key}\b"):
        TrainSettings.parse({name: 1}, "train")
    for option in (f"-{name}", f"--{name.replace('_', '-')}"):
        assert re.search(
            rf"{option};.* --{key.replace('_', '-')}\b", run_command("skipgram", option, "1", "a", "b")
        )


def test_hints_name_only_existing_keys():
    known = {*TrainSettings.model_fields, "threads", "format", "phrases"}
    assert {key for hint in key_hints._HINTS.values() for key in re.findall(r"`(\w+)[^`]*`", hint)} <= known


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("skipgram -input a -output b", "no option -input; the corpus is the first argument"),
        ("skipgram a b -lr 0.1", "did you mean --lr?"),
        ("skipgram -format text a b", "did you mean --format?"),
        ("skipgram --noise-power -0.5 -ftext -epoch 1 a b", "no option -epoch"),
        ("skipgram -unknown 1 a b", "-unknown"),
        ("skipgram --loss ns a b", "negative-sampling"),
        ("skipgram --maxn 0 a b", "set subwords to none"),
        ("skipgram --buckets 2000000 a b", "give 21"),
        ("cbow -input a -output b", "skipgram --model cbow"),
        ("nn model.bin", "similar"),
    ],
)
def test_fasttext_command_line_gets_a_hint(arguments, expected):
    assert expected in run_command(*arguments.split())


@pytest.mark.parametrize("name", ["sentences", "corpus_file", "input"])
def test_corpus_keyword_of_another_tool_gets_a_hint(name):
    with pytest.raises(SettingsError, match="the corpus is the first argument"):
        gramsweep.train(**{name: "corpus.txt"})


def test_every_parameter_of_gensim_and_fasttext_has_a_hint(peers):
    def list_parameter_names():
        import inspect

        import fasttext
        from gensim.models import FastText, Word2Vec

        functions = [Word2Vec, FastText, Word2Vec.train]
        names = [name for function in functions for name in inspect.signature(function).parameters]
        return names + list(fasttext.FastText.unsupervised_default)

    names = set(peers.call(list_parameter_names)) - {"self", "kwargs"}
    assert len(names) > 50
    assert not [name for name in names if not key_hints.find_key_hint(name, TrainSettings.model_fields)]


def test_text_key_among_the_train_keys_is_sent_to_the_corpus():
    with pytest.raises(SettingsError, match="under `corpora:`"):
        TrainSettings.parse({"lowercase": True}, "train")
