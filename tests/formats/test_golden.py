"""Files that finalfrontier wrote, with the finalfusion package as the reference reader."""

import shlex
import struct

import numpy as np
import pytest
from click.testing import CliRunner
from support.vector_models import assert_close

from gramsweep.cli import main
from gramsweep.formats import load, load_with_format

# For each file suffix: gramsweep's format name, and the function of the finalfusion package that reads it.
READERS = {
    ".fifu": ("finalfusion", "load_finalfusion"),
    ".fasttext.bin": ("fasttext", "load_fasttext"),
    ".w2v.bin": ("word2vec", "load_word2vec"),
    ".text": ("text", "load_text"),
    ".textdims": ("textdims", "load_text_dims"),
}
QUERIES = ["cats", "Straßen", "кошки", "日本語話", "zzzz"]


def list_golden_files(shared, suffix):
    paths = sorted((shared / "golden").glob(f"*{suffix}"))
    assert paths
    return paths


def load_with_finalfusion(reader_name, path, queries):
    import finalfusion.compat

    model = getattr(finalfusion if reader_name == "load_finalfusion" else finalfusion.compat, reader_name)(
        path
    )
    return {
        "words": model.vocab.words,
        "vectors": np.array(model.storage[: len(model.vocab.words)]),
        "norms": np.array(model.norms),
        "metadata": dict(model.metadata or {}),
        "query_vectors": [
            None if model.embedding(word) is None else np.array(model[word]) for word in queries
        ],
    }


@pytest.mark.parametrize("suffix", READERS)
def test_every_file_loads_as_finalfusion_loads_it(shared, peers, suffix):
    expected_format, reader_name = READERS[suffix]
    for path in list_golden_files(shared, suffix):
        model, format = load_with_format(path)
        expected = peers.call(load_with_finalfusion, reader_name, path, QUERIES)
        assert (format, model.words) == (expected_format, expected["words"])
        assert_close(model.vectors, expected["vectors"])
        assert_close(model.norms, expected["norms"])
        for word, expected_vector in zip(QUERIES, expected["query_vectors"], strict=True):
            vectors, status = model.lookup([word])
            assert status[0] == (expected_vector is not None)
            if status[0]:
                assert_close(vectors[0], expected_vector)
        if format == "finalfusion":
            assert model.metadata == expected["metadata"]


def test_rewriting_a_file_changes_only_the_metadata_chunk(shared, tmp_path):
    for path in list_golden_files(shared, ".fifu"):
        original = path.read_bytes()
        (metadata_size,) = struct.unpack_from("<Q", original, 32)  # The metadata is the first chunk.
        # Metadata of the same length leaves the padding of all later chunks unchanged.
        metadata = {"x": "." * (metadata_size - len('x = ""\n'))}
        load(path).replace(metadata=metadata).save(tmp_path / path.name)
        assert (tmp_path / path.name).read_bytes()[40 + metadata_size :] == original[40 + metadata_size :]


def test_finalfrontier_commands_give_the_same_vocabularies(shared, tmp_path):
    golden_directory = shared / "golden"
    commands = [
        line
        for line in (golden_directory / "README.md").read_text().splitlines()
        if line.startswith("finalfrontier skipgram")
    ]
    assert len(commands) == 17
    for command in commands:
        _, *options, corpus, name = shlex.split(command)
        result = CliRunner().invoke(main, [*options, str(golden_directory / corpus), str(tmp_path / name)])
        assert result.exit_code == 0, (command, result.output)
        actual, actual_format = load_with_format(tmp_path / name)
        expected, format = load_with_format(golden_directory / name)
        assert (actual_format, actual.words, actual.dims) == (format, expected.words, expected.dims), command
        if format == "fasttext":
            assert actual.indexer.size == expected.indexer.size
        else:
            assert actual.indexer == expected.indexer, command


@pytest.mark.parametrize(
    ("options", "expected_settings"),
    [
        ("--ns 3 --zipf 0.7 --lr 0.01 --discard 1e-2", {"ns": 3, "zipf": 0.7, "lr": 0.01, "discard": 0.01}),
        (
            "--context=2 --model=dirgram --minn=2 --maxn=4",
            {"context": 2, "model": "dirgram", "minn": 2, "maxn": 4},
        ),
        ("-f finalfusion --hash-indexer finalfusion --subwords buckets", {"hash_indexer": "finalfusion"}),
        (
            "--target-size 3 --subwords ngrams --ngram-target-size 20",
            {"target_size": 3, "ngram_target_size": 20},
        ),
        ("--mincount 1 --subwords ngrams --ngram-mincount 7", {"mincount": 1, "ngram_mincount": 7}),
        ("--subwords none", {"subwords": "none"}),
    ],
)
def test_finalfrontier_option_spellings(tmp_path, options, expected_settings):
    result = run_skipgram(tmp_path, options if "--subwords n" in options else f"{options} --buckets 6")
    assert result.exit_code == 0, result.output
    assert expected_settings.items() <= load(tmp_path / "out").metadata["train"].items()


@pytest.mark.parametrize("option", ["--minn 2", "--hash-indexer fasttext", "--ngram-mincount 2"])
def test_finalfrontier_option_without_effect_is_an_error(tmp_path, option):
    result = run_skipgram(tmp_path, f"--subwords none {option}")
    assert result.exit_code == 1 and "has an effect only with" in result.output


def run_skipgram(directory, options):
    (directory / "corpus").write_text("one two two three three three four four four four\n" * 20)
    arguments = f"skipgram --dims 4 --epochs 1 --threads 2 --discard 1 {options}".split()
    return CliRunner().invoke(main, [*arguments, str(directory / "corpus"), str(directory / "out")])
