"""`gramsweep reproduce`."""

import pytest
from click.testing import CliRunner
from training.helpers import (
    format_test_id,
    train_small_model,
)

from gramsweep import load
from gramsweep.cli import main


def run_reproduce(*arguments):
    result = CliRunner().invoke(main, ["reproduce", *map(str, arguments)])
    return result.exit_code, result.output.splitlines()[-1]


@pytest.mark.parametrize(
    "keys",
    [{}, {"add_context": 0.5, "lowercase": True, "target_size": 100}, {"model": "deps"}],
    ids=format_test_id,
)
def test_a_model_is_reproduced_from_its_record(keys, corpus, treebank, tmp_path):
    source = treebank if "model" in keys else corpus
    train_small_model(source, tmp_path / "model", **keys)
    assert run_reproduce(tmp_path / "model", source) == (0, "Reproduced, bit for bit.")


def test_reproduce_detects_another_corpus_initial_model_or_result(corpus, treebank, tmp_path):
    model, path = train_small_model(corpus, tmp_path / "first"), tmp_path / "model"
    assert "not the recorded corpus" in run_reproduce(tmp_path / "first", treebank)[1]
    train_small_model(corpus, seed=2).replace(metadata=model.metadata).save(path)
    assert run_reproduce(path, corpus)[1].startswith("Error: not reproduced: 647 of 647 vectors differ")
    train_small_model(corpus, path, init_from=tmp_path / "first")
    assert "with --init-from" in run_reproduce(path, corpus)[1]
    assert run_reproduce(path, corpus, "--init-from", tmp_path / "first")[0] == 0
    assert "not the recorded model to start from" in run_reproduce(path, corpus, "--init-from", path)[1]
    load(path).save(path, "word2vec")
    assert "no record" in run_reproduce(path, corpus)[1]
