"""Dependency contexts, as finalfrontier defines them."""

import os
import shlex
import subprocess

import pytest
from click.testing import CliRunner
from training.helpers import COMMAND, train_small_model

import gramsweep
from gramsweep.cli import main
from gramsweep.corpus.conllu import read_sentences
from gramsweep.errors import InputError, SettingsError
from gramsweep.settings.train import TrainSettings
from gramsweep.training.dependencies import prepare_dependencies
from gramsweep.training.trees import TO_ANCESTOR as UP
from gramsweep.training.trees import TO_DESCENDANT as DOWN
from gramsweep.training.trees import extract_contexts

SLEEPS = [("The", 2, "det"), ("cat", 3, "nsubj"), ("sleeps", 0, "root")]


@pytest.fixture
def extract_tree_contexts(tmp_path):
    def extract(rows, **keys):
        lines = (
            f"{index}\t{form}\t_\t_\t_\t_\t{head}\t{label}\t_\t_\n"
            for index, (form, head, label) in enumerate(rows, 1)
        )
        (tmp_path / "tree").write_text("".join(lines))
        (sentence,) = read_sentences(tmp_path / "tree", "utf-8")
        return [set(contexts) for contexts in extract_contexts(sentence, TrainSettings(model="deps", **keys))]

    return extract


def test_contexts_at_depth_two(extract_tree_contexts):
    assert (
        extract_tree_contexts(SLEEPS, dependency_depth=2)
        == extract_tree_contexts(SLEEPS, dependency_depth=0)
        == [
            {(UP, 1, "det", "cat"), (UP, 2, "nsubj", "sleeps")},
            {(DOWN, 1, "det", "The"), (UP, 1, "nsubj", "sleeps")},
            {(DOWN, 2, "det", "The"), (DOWN, 1, "nsubj", "cat")},
        ]
    )


def test_use_root_normalize_context_and_untyped_deps(extract_tree_contexts):
    assert extract_tree_contexts(SLEEPS, use_root=True)[2] == {
        (UP, 1, "root", "<root>"),
        (DOWN, 1, "nsubj", "cat"),
    }
    untyped = extract_tree_contexts(SLEEPS, untyped_deps=True, normalize_context=True)
    assert untyped[1] == {(0, 0, "", "the"), (0, 0, "", "sleeps")}


def test_projectivize_lifts_a_crossing_arc(extract_tree_contexts):
    rows = [("hearing", 2, "nsubj"), ("scheduled", 0, "root"), ("issue", 1, "nmod")]
    assert extract_tree_contexts(rows)[2] == {(UP, 1, "nmod", "hearing")}
    assert extract_tree_contexts(rows, projectivize=True)[2] == {(UP, 1, "nmod|nsubj", "scheduled")}
    with pytest.raises(InputError, match="needs labels"):
        extract_tree_contexts([("a", 2, "_"), ("b", 0, "root")], projectivize=True)


def test_word_below_mincount_remains_a_context(extract_tree_contexts, tmp_path):
    extract_tree_contexts([("a", 3, "x"), ("a", 3, "x"), ("rare", 0, "root")])
    settings = TrainSettings(model="deps", mincount=2, context_mincount=1)
    with prepare_dependencies(tmp_path / "tree", settings) as data:
        assert (data.vocabulary.words, data.vocabulary.total_tokens) == (["a"], 3)
        # Both contexts occur twice, and in a tie the one towards a descendant ranks first.
        assert (data.tokens.tolist(), data.total_contexts) == ([2**31, 2, 2**31, 2], 4)


def test_finalfrontier_commands_give_the_same_vocabularies(shared, tmp_path):
    golden = shared / "golden"
    lines = (golden / "README.md").read_text().splitlines()
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("finalfrontier deps")]
    assert len(commands) == 4
    for *options, corpus, name in commands:
        result = CliRunner().invoke(main, [*options, str(golden / corpus), str(tmp_path / name)])
        assert result.exit_code == 0, result.output
        actual, expected = gramsweep.load(tmp_path / name), gramsweep.load(golden / name)
        assert (actual.words, actual.dims, actual.indexer) == (
            expected.words,
            expected.dims,
            expected.indexer,
        )


def test_modal_verbs_are_neighbours_on_a_real_treebank(shared):
    model = gramsweep.train(
        shared / "data/ud/en_ewt-ud-train.conllu.xz", model="deps", subwords="none", dims=100
    )
    modals = {"can", "could", "may", "might", "must", "shall", "should", "will", "would", "'ll", "ca", "wo"}
    for word in ("could", "should", "would"):
        assert len(modals & {neighbour for neighbour, _ in model.similar(word, 6)}) >= 4


def test_killed_process_leaves_no_temporary_file(treebank, tmp_path):
    directory, pipe = tmp_path / "temporary", tmp_path / "treebank.conllu"
    directory.mkdir()
    os.mkfifo(pipe)
    command = [*COMMAND, "deps", pipe, tmp_path / "model"]
    environment = os.environ | {"TMPDIR": str(directory)}
    with subprocess.Popen(command, env=environment) as process, pipe.open("wb") as file:
        # More than a pipe holds, so the process is reading the treebank when it is killed.
        file.write(treebank.read_bytes())
        file.flush()
        process.kill()
    assert not list(directory.iterdir())


def test_word_that_the_format_cannot_hold_raises_before_training(treebank, tmp_path):
    path = tmp_path / "spaces.conllu"
    path.write_text(treebank.read_text().replace("cata", "1 000"))
    keys = {"model": "deps", "format": "word2vec"}
    with pytest.raises(InputError, match="'1 000'"):
        train_small_model(path, tmp_path / "model", callback=pytest.fail, **keys)
    train_small_model(path, tmp_path / "model", escape=True, **keys)
    assert "1%20000" in gramsweep.load(tmp_path / "model").words


def test_text_key_without_effect_on_a_treebank_raises(treebank):
    with pytest.raises(SettingsError, match="phrases: has no effect on a treebank"):
        train_small_model(treebank, model="deps", phrases=1)
