import json
import math

import pytest
from click.testing import CliRunner
from support.vector_models import (
    UNKNOWN,
    WORDS,
    assert_close,
    assert_same_words,
    create_random_model,
    save_model,
)

from gramsweep.cli import main
from gramsweep.embeddings import Embeddings
from gramsweep.formats import FORMATS, find_format_by_suffix, load, load_with_format

MODEL = create_random_model("fasttext", metadata={"note": "kept"})


def run_command(*arguments, input=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=input)


@pytest.fixture
def path(tmp_path):
    return save_model(MODEL, tmp_path)


def format_neighbours(neighbours, prefix=""):
    return "".join(f"{prefix}{word}\t{cosine:.4f}\n" for word, cosine in neighbours)


def test_similar_prints_neighbours_of_arguments_and_standard_input(path, tmp_path):
    expected = format_neighbours(MODEL.similar("cat", 2), "cat\t") + format_neighbours(
        MODEL.similar("catty", 2), "catty\t"
    )
    assert run_command("similar", path, "cat", "catty", "-k", 2).stdout == expected
    assert run_command("similar", path, "-k", 2, input="cat\r\n\ncatty\n").stdout == expected
    (tmp_path / "among").write_text("\ufeffthe\r\n\r\ncat\r\n")
    assert run_command("similar", path, "cat", "--among", tmp_path / "among").stdout.split()[:-1] == [
        "cat",
        "the",
    ]


def test_similar_combines_positive_and_negative_words(path):
    expected = format_neighbours(MODEL.analogy("a", "cat", "the", 3))
    assert run_command("similar", path, "cat", "the", "-n", "a", "-k", 3).stdout == expected
    assert (
        run_command("similar", path, "-p", "cat", "-p", "the", "--negative", "a", "-k", 3).stdout == expected
    )


def test_words_with_spaces_can_be_queried_on_standard_input(tmp_path):
    model = create_random_model(words=["green tea", "milk", " jam", "red shoe"])
    path = save_model(model, tmp_path)
    expected = format_neighbours(model.similar("green tea", 1), "green tea\t")
    assert run_command("similar", path, "-k", 1, input="green tea\r\n").stdout == expected
    expected = format_neighbours(model.analogy("green tea", "milk", " jam"))
    assert run_command("analogy", path, input="green tea\tmilk\t jam\n").stdout == expected


def test_outlier_prints_least_similar_word(tmp_path):
    (tmp_path / "vectors").write_text("cat 4 3\ncar -1 0\ndog 3 4\n")
    assert run_command("outlier", tmp_path / "vectors", "cat", "car", "dog").stdout == "car\n"


def test_predict_prints_probabilities(tmp_path):
    model = Embeddings.from_raw(["a", "b"], [[1, 0], [0, 1]], context=[[0, 0], [math.log(3), 0]])
    assert run_command("predict", save_model(model, tmp_path), "a").stdout == "b\t0.75\na\t0.25\n"


def test_column_options_reach_the_reader(tmp_path):
    (tmp_path / "table").write_text("id,word,count,x,y\n17,cat,90,0.5,1\n23,dog,80,1.5,0.25\n")
    arguments = "convert", tmp_path / "table", tmp_path / "out.txt"
    assert "--word-column" in run_command(*arguments).stderr
    assert run_command(*arguments, "--word-column", "word", "--vector-columns", "x:y").exit_code == 0
    assert (tmp_path / "out.txt").read_text() == "cat 0.5 1\ndog 1.5 0.25\n"


def test_analogy_continues_after_invalid_line(path):
    expected = format_neighbours(MODEL.analogy("a", "cat", "the", 3))
    assert run_command("analogy", path, "a", "cat", "the", "-k", 3).stdout == expected
    result = run_command("analogy", path, "-k", 3, input="a cat\na cat the\n")
    assert (result.stdout, result.exit_code) == (expected, 1)
    assert "takes three words" in result.stderr


def test_control_characters_in_words_are_escaped(tmp_path):
    path = save_model(create_random_model(words=["a", "\x1b[2J", "caf\udcc3"]), tmp_path, "word2vec")
    assert {"\\x1b[2J", "caf\\udcc3"} < set(run_command("similar", path, "a").stdout.split())


def test_info_prints_summary_and_metadata(path):
    summary = json.loads(run_command("info", path, "--json").stdout)
    assert (summary["format"], summary["words"], summary["dimensions"]) == ("finalfusion", len(WORDS), 6)
    assert summary["metadata"] == {"note": "kept"}
    assert "3 to 5 characters, 64 buckets, fastText hash" in run_command("info", path).stdout


@pytest.mark.parametrize("format", FORMATS)
def test_convert_writes_every_format(path, tmp_path, format):
    target = tmp_path / f"out{FORMATS[format].suffix}"
    assert find_format_by_suffix(f"{target}.gz") == format
    assert (
        run_command("convert", path, target).exit_code
        == run_command("convert", path, tmp_path / "out", "--to", format).exit_code
        == 0
    )
    assert target.read_bytes() == (tmp_path / "out").read_bytes()
    if FORMATS[format].read:
        assert_close(load(target).raw(WORDS), MODEL.raw(WORDS), 1e-3)


def test_convert_quantises_in_place(path):
    assert (
        run_command("convert", path, path, "--to", "finalfusion", "--explicit", "--quantise").exit_code == 0
    )
    assert "quantised, 2 bytes per row" in run_command("info", path).stdout
    model, _ = load_with_format(path)
    assert_same_words(model, MODEL)
    assert model.lookup(UNKNOWN)[1].all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("convert {} out.bin", "has no known suffix"),
        ("convert {} out --to fastext", "did you mean 'fasttext'"),
        ("convert {} out --to text --quantise", "only finalfusion"),
        ("convert {} out.fifu --parts 4", "choose from 1, 2, 3, 6"),
        ("convert {} missing/out.fifu", "does not exist"),
        ("info {} --from word2vec", "read as word2vec"),
        ("info {} --word-column 2", "apply to text tables"),
        ("predict {} cat", "keep_context"),
        ("info {}.missing", "No such file"),
    ],
)
def test_error_message_is_one_line(path, monkeypatch, arguments, message):
    monkeypatch.chdir(path.parent)
    result = run_command(*arguments.format(path).split())
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
