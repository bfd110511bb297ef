"""What `gramsweep.train` checks before training, and where it writes."""

import shutil

import pytest
from click.testing import CliRunner
from training.helpers import (
    compute_topic_accuracy,
    hash_weights,
    train_small_model,
    train_with_history,
)

from gramsweep.cli import main
from gramsweep.errors import InputError, ResourceError, SettingsError
from gramsweep.formats import FORMATS, load_with_format


def test_a_model_that_the_disk_cannot_hold_raises_before_training(corpus, tmp_path, monkeypatch):
    train_small_model(corpus, tmp_path / "model", buckets=17, dims=100)
    used_bytes, usage = (tmp_path / "model").stat().st_blocks * 512, shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=used_bytes // 2))
    with pytest.raises(ResourceError, match=r"needs 0.0\d GB of disk"):
        train_small_model(corpus, tmp_path / "model", buckets=17, dims=100, callback=pytest.fail)
    assert len(train_small_model(corpus, tmp_path / "words", buckets=17, dims=100, format="word2vec")) > 600


def test_a_run_that_sees_no_pair_is_an_error():
    with pytest.raises(InputError, match="no pair of words"):
        train_small_model([["a"], ["b"]] * 50)
    assert train_with_history(iter([["a", "b"]] * 50))[1][-1].loss > 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"ns": 0}, "ns: should be greater than or equal to 1"),
        ({"modle": "cbow"}, "did you mean 'model'"),
        ({"model": "skipgran"}, "did you mean 'skipgram'"),
        ({"mincount": 2, "target_size": 5}, "give only one"),
        ({"format": "fasttext"}, "hash_indexer to fasttext"),
        ({"format": "text"}, "only with `output`"),
        ({"checkpoint_seconds": 1}, "checkpoint_seconds: has an effect only with `output`"),
        ({"subwords": "none", "minn": 2}, "minn: has an effect only with"),
        ({"resume": True}, "give the same output"),
        ({"threads": 0}, "at least 1"),
    ],
)
def test_bad_settings_raise_before_the_corpus_is_read(keys, message):
    with pytest.raises(SettingsError, match=message):
        train_small_model("no such corpus", **keys)


def test_a_bad_output_raises_before_the_corpus_is_read(corpus, tmp_path):
    with pytest.raises(FileNotFoundError, match="its directory does not exist"):
        train_small_model("no such corpus", tmp_path / "missing/dir/m.fifu")
    with pytest.raises(SettingsError, match="part of the corpus"):
        train_small_model(corpus.parent, corpus)


@pytest.mark.parametrize("format", ["finalfusion", "text", "safetensors"])
def test_a_forgotten_output_does_not_replace_the_last_text(corpus, tmp_path, format):
    def run_skipgram(*files):
        options = ["skipgram", "--dims=8", "--epochs=1", "--subwords=none", "-f", format]
        return CliRunner().invoke(main, [*options, str(corpus), *map(str, files)])

    last = shutil.copy(corpus, tmp_path / "last.txt")
    assert "last.txt exists and is not a model" in run_skipgram(last).output
    assert last.read_bytes() == corpus.read_bytes()
    output = tmp_path / f"model{FORMATS[format].suffix}"
    assert [run_skipgram(last, output).exit_code for _ in range(2)] == [0, 0]


def test_numeric_corpus_is_not_taken_for_a_replaceable_model(tmp_path):
    walks = "".join(f"{index} {index % 7} {index % 5} {index % 3}\n" for index in range(200))
    for name in ("1.txt", "2.txt"):
        (tmp_path / name).write_text(walks)
    result = CliRunner().invoke(main, ["skipgram", str(tmp_path / "1.txt"), str(tmp_path / "2.txt")])
    assert "If it is a corpus file" in result.output
    assert (tmp_path / "2.txt").read_text() == walks


def test_overwrite_replaces_any_file_but_the_corpus(corpus, tmp_path):
    (tmp_path / "notes").write_text("not a model")
    train_small_model(corpus, tmp_path / "notes", overwrite=True)
    assert load_with_format(tmp_path / "notes")[1] == "finalfusion"
    with pytest.raises(SettingsError, match="part of the corpus"):
        train_small_model(corpus, corpus, overwrite=True)


@pytest.mark.parametrize(
    ("name", "format", "expected"),
    [
        ("m.vec", None, "textdims"),
        ("m.w2v.bin", None, "word2vec"),
        ("m", None, "finalfusion"),
        ("m.vec", "text", "text"),
    ],
)
def test_output_format_follows_the_suffix_unless_it_is_given(corpus, tmp_path, name, format, expected):
    train_small_model(corpus, tmp_path / name, format=format, epochs=1)
    assert load_with_format(tmp_path / name)[1] == expected


def test_model_survives_a_failing_save(corpus, tmp_path, monkeypatch, caplog):
    directory = tmp_path / "removed"
    directory.mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError) as failure:
        train_small_model(
            corpus, directory / "m.vec", callback=lambda _: shutil.rmtree(directory, ignore_errors=True)
        )
    (recovered,) = tmp_path.iterdir()
    assert recovered.name in caplog.text
    expected = hash_weights(train_small_model(corpus))
    assert hash_weights(failure.value.model) == hash_weights(load_with_format(recovered)[0]) == expected


def test_file_created_at_the_output_during_training_is_kept(corpus, tmp_path):
    with pytest.raises(InputError, match="not a model"):
        train_small_model(corpus, tmp_path / "m", callback=lambda _: (tmp_path / "m").write_text("notes"))
    assert (tmp_path / "m").read_text() == "notes"
    assert len(list(tmp_path.glob("m.recovered-*.fifu"))) == 1


def test_noise_power_alone_takes_effect(corpus):
    hashes = [hash_weights(train_small_model(corpus, noise_power=power)) for power in (-0.5, 0.5, 1)]
    assert len(set(hashes)) == 3
    assert hashes[1] == hash_weights(train_small_model(corpus, noise="counts", noise_power=0.5))


def test_negative_noise_power_learns_the_topics(corpus):
    assert (
        compute_topic_accuracy(train_small_model(corpus, noise_power=-0.5, subwords="none", epochs=8)) > 0.95
    )
