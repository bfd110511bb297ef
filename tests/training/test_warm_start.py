"""Continuing from an earlier model, on text with new words."""

import numpy as np
import pytest
from click.testing import CliRunner
from sweep.experiment import TOPICS
from training.helpers import (
    compute_topic_accuracy,
    hash_weights,
    train_small_model,
    train_with_history,
)

import gramsweep
from gramsweep.cli import main
from gramsweep.embeddings.rows import DenseRows
from gramsweep.errors import SettingsError

NEW_SPELLINGS = {topic[0]: f"new{index}" for index, topic in enumerate(TOPICS)}
UNKNOWN = ["catsea", "pieoak"]


@pytest.fixture(scope="module")
def new_corpus(corpus):
    """Each topic's first word has a new spelling."""
    return [
        [NEW_SPELLINGS.get(word, word) for word in line.split()] for line in corpus.read_text().splitlines()
    ]


@pytest.mark.parametrize(
    ("format", "keys"),
    [
        ("finalfusion", {}),
        ("finalfusion", {"subwords": "ngrams", "keep_context": True}),
        ("fasttext", {"hash_indexer": "fasttext", "keep_context": True}),
        ("word2vec", {"subwords": "none"}),
        ("text", {}),
        ("floret-bin", {}),
    ],
)
def test_old_vectors_are_the_start_and_new_words_learn_their_topic(
    format, keys, corpus, new_corpus, tmp_path
):
    train_small_model(corpus, tmp_path / "old", format=format, **keys)
    old = gramsweep.load(tmp_path / "old")
    untrained, frozen, updated = (
        train_small_model(new_corpus, init_from=tmp_path / "old", epochs=5, **extra_keys)
        for extra_keys in ({"lr": 1e-12}, {"freeze": True}, {})
    )
    assert set(updated.words) == {*old.words, *NEW_SPELLINGS.values()}
    assert np.abs(untrained.raw(old.words) - old.raw(old.words)).max() < 2e-3
    assert np.abs(frozen.raw(old.words) - old.raw(old.words)).max() < 1e-6
    assert np.abs(updated.raw(old.words) - old.raw(old.words)).max() > 0.05
    for model in (frozen, updated):
        assert (
            compute_topic_accuracy(model, [[NEW_SPELLINGS[first], *rest] for first, *rest in TOPICS]) > 0.95
        )
    if updated.indexer:
        assert np.abs(frozen.raw(UNKNOWN) - old.raw(UNKNOWN)).max() < 0.05


def test_stored_context_vectors_lower_the_loss_and_counts_are_summed(corpus, new_corpus, tmp_path, caplog):
    old = train_small_model(corpus, tmp_path / "with_context", keep_context=True, epochs=5, model="dirgram")
    old.replace(context=None, counts=None).save(tmp_path / "without_context")
    keys = {"keep_context": True, "model": "dirgram", "lr": 0.005}
    model, (stored_start, _) = train_with_history(new_corpus, init_from=tmp_path / "with_context", **keys)
    assert "no context vectors" not in caplog.text
    _, (random_start, _) = train_with_history(new_corpus, init_from=tmp_path / "without_context", **keys)
    assert "no context vectors" in caplog.text
    assert stored_start.loss < 0.95 * random_start.loss
    assert model.counts[model.index("catb")] == 2 * old.counts[old.index("catb")]
    assert (np.diff(model.counts) <= 0).all()
    assert np.array_equal(model.context_vectors("cata").shape, (2, 40))
    assert np.abs(model.context_vectors("catb") - old.context_vectors("catb")).max() < 0.2


def test_a_warm_start_is_repeatable_and_takes_the_models_dimensions(corpus, new_corpus, tmp_path, many_cpus):
    train_small_model(corpus, tmp_path / "old", dims=70)
    keys = {"init_from": tmp_path / "old", "epochs": 1}
    assert (
        len({hash_weights(gramsweep.train(new_corpus, threads=threads, **keys)) for threads in (1, 2, 7)})
        == 1
    )
    assert gramsweep.train(new_corpus, **keys).metadata["train"]["lr"] == 0.02
    with pytest.raises(SettingsError, match="set dims to 70"):
        gramsweep.train("no such corpus", dims=50, **keys)


@pytest.fixture(scope="module")
def prose(corpus):
    path = corpus.with_name("prose.txt")
    path.write_text("".join(f"{line.capitalize()}.\n" for line in corpus.read_text().splitlines()))
    return path


def test_text_and_model_settings_are_inherited(prose, tmp_path):
    keys = {
        "model": "structgram",
        "tokenizer": "unicode",
        "lowercase": True,
        "mincount": 30,
        "noise_power": 0.3,
    }
    old = train_small_model(prose, tmp_path / "old", keep_context=True, seed=5, **keys)
    command = ["skipgram", "--init-from", tmp_path / "old", "--epochs=1", prose, tmp_path / "new"]
    assert CliRunner().invoke(main, list(map(str, command))).exit_code == 0
    new = gramsweep.load(tmp_path / "new")
    assert new.words == old.words
    assert new.metadata["text"] == old.metadata["text"]
    changed = {
        name for name, value in new.metadata["train"].items() if value != old.metadata["train"].get(name)
    }
    assert changed == {"init_from", "freeze", "epochs", "lr", "seed", "keep_context"}

    assert CliRunner().invoke(main, [*map(str, command), "--no-lowercase", "--mincount=1"]).exit_code == 0
    assert "Cata" in gramsweep.load(tmp_path / "new").words


@pytest.mark.parametrize(
    ("old_keys", "given", "expected"),
    [
        ({"model": "dirgram"}, {"model": "cbow"}, {"model": "cbow", "context": 3}),
        ({"target_size": 100}, {"mincount": 2}, {"mincount": 2, "target_size": None}),
        ({"mincount": 2}, {"target_size": 100}, {"mincount": None, "target_size": 100}),
        ({"noise_power": 0.3}, {"zipf": 0.7}, {"noise": "zipf", "zipf": 0.7}),
        ({"zipf": 0.7}, {"noise_power": 0.3}, {"noise": "counts", "noise_power": 0.3}),
        ({"whole_line": True}, {"context": 2}, {"whole_line": False, "context": 2}),
        ({"ns": 9}, {"loss": "softmax"}, {"loss": "softmax", "ns": None}),
    ],
)
def test_given_keys_override_inherited_ones(corpus, old_keys, given, expected):
    old = train_small_model(corpus, epochs=1, dims=8, **old_keys)
    record = gramsweep.train(corpus, init_from=old, epochs=1, **given).metadata["train"]
    assert {name: record.get(name) for name in expected} == expected


def test_subword_keys_must_match_the_old_model(corpus, tmp_path):
    old = train_small_model(corpus, hash_indexer="fasttext")
    matching = {"subwords": "buckets", "buckets": 12, "minn": 3}
    gramsweep.train(corpus, tmp_path / "new", format="fasttext", init_from=old, epochs=1, **matching)
    assert gramsweep.load(tmp_path / "new").indexer.size == 2**12
    for keys in ({"subwords": "none"}, {"buckets": 21}):
        with pytest.raises(SettingsError, match="keeps that model's subwords"):
            gramsweep.train(corpus, init_from=old, **keys)


def test_embeddings_object_gives_the_same_model_as_its_file(corpus, new_corpus, tmp_path):
    old = train_small_model(corpus, tmp_path / "old", keep_context=True)
    old_hash = hash_weights(old)
    from_object, from_file = (
        gramsweep.train(new_corpus, init_from=start, epochs=1) for start in (old, tmp_path / "old")
    )
    assert hash_weights(from_object) == hash_weights(from_file)
    assert from_object.metadata["init_from"] == from_file.metadata["init_from"]
    assert hash_weights(old) == old_hash


@pytest.mark.parametrize("keys", [{"lr": 1e-12}, {"freeze": True}], ids=str)
def test_ngrams_that_share_a_training_row_keep_their_own_vectors(corpus, keys):
    table = np.random.default_rng(0).normal(0, 0.1, (2**14, 40)).astype(np.float32)
    old = train_small_model(corpus, buckets=14).replace(ngram_rows=DenseRows(table))
    new = gramsweep.train(corpus, init_from=old, epochs=1, **keys)
    used = np.unique(old.indexer.index(old.strings)[1])
    assert np.abs(new.ngram_vectors(used) - table[used]).max() <= (0 if "freeze" in keys else 2e-3)
    assert np.abs(new.raw(old.words) - old.raw(old.words)).max() < 2e-3


def test_model_type_and_window_are_inherited_from_other_tools(shared, corpus, tmp_path):
    train_small_model(corpus, tmp_path / "cbow.ft.bin", model="cbow", subwords="none")
    for path, expected in (
        (shared / "golden/dirgram-none.fifu", "dirgram"),
        (tmp_path / "cbow.ft.bin", "cbow"),
    ):
        record = gramsweep.train(corpus, init_from=path, epochs=1).metadata["train"]
        assert (record["model"], record["context"]) == (expected, 3)


def test_token_lists_inherit_the_tokenisation_but_no_file_format(corpus, new_corpus, tmp_path):
    path = tmp_path / "documents.jsonl"
    path.write_text("".join(f'{{"body": "{line}"}}\n' for line in corpus.read_text().splitlines()))
    old = train_small_model(path, json_field="body", encoding="cp1252", lowercase=True, epochs=1)
    assert gramsweep.train(path, init_from=old, epochs=1).metadata["text"] == old.metadata["text"]
    uppercase = ([word.upper() for word in line] for line in new_corpus)
    assert set(gramsweep.train(uppercase, init_from=old, epochs=1).words) == {
        *old.words,
        *NEW_SPELLINGS.values(),
    }
