"""Only what is certainly a model is replaced."""

import gzip
import os
import shutil

import pytest
from click.testing import CliRunner
from support.vector_models import create_random_model, save_model

from gramsweep.cli import main
from gramsweep.errors import InputError
from gramsweep.formats import FORMATS, load, load_with_format

MODEL = create_random_model()


def run_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture
def attribute_directory(tmp_path):
    try:
        os.setxattr(tmp_path, "user.test", b"")
    except AttributeError, OSError:
        pytest.skip("needs extended attributes")
    return tmp_path


@pytest.mark.parametrize(
    "content",
    [
        b"some prose\n",
        b"17 4 99\n4 99 17\n",
        b"2 2\n17 4 99\n4 99 17\n",
        b"2 2\ncaf\xe9 au lait\n",
        b"cat 0.1 0.2\ndog 0.3 0.4\n",
        b"1 2 3 4 2 1 a b\n0 1 2\n",
        b"FiFu is a word\n",
        bytes(200),
        gzip.compress(b"17 4 99\n4 99 17\n", mtime=0),
        gzip.compress(b"17 4 99\n4 99 17\n", mtime=0)[:-5],
    ],
)
@pytest.mark.parametrize("name", ["walks.txt", "walks.fifu"])
def test_file_that_may_not_be_model_is_preserved(tmp_path, content, name):
    source, target = save_model(MODEL, tmp_path), tmp_path / name
    target.write_bytes(content)
    for command in ("convert", "skipgram"):
        result = run_command(command, source, target)
        assert (result.exit_code, "--overwrite" in result.stderr) == (1, True)
    with pytest.raises(InputError, match="overwrite=True"):
        MODEL.save(target)
    assert target.read_bytes() == content
    assert run_command("convert", source, target, "--overwrite").exit_code == 0
    assert load(target).words == MODEL.words


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("format", ["finalfusion", "fasttext", "word2vec", "floret-bin"])
def test_binary_model_from_elsewhere_is_replaced(tmp_path, format, suffix):
    target = shutil.copyfile(save_model(MODEL, tmp_path, format, f"model{suffix}"), tmp_path / "copy")
    create_random_model(words=["new"]).save(target)
    assert load(target).words == ["new"]


def test_empty_file_is_replaced_and_pipe_is_not(tmp_path):
    (tmp_path / "empty").touch()
    assert load(save_model(MODEL, tmp_path, name="empty")).words == MODEL.words
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="pipe or a device"):
        MODEL.save(tmp_path / "pipe", overwrite=True)


@pytest.mark.parametrize("format", ["text", "textdims", "floret", "safetensors", "projector"])
def test_own_output_is_replaced_until_it_is_modified(attribute_directory, format):
    path = save_model(MODEL, attribute_directory, format)
    previous = path.read_bytes()
    create_random_model(dims=3).save(path, format)
    assert path.read_bytes() != previous
    path.write_text("17 4 99\n")
    with pytest.raises(InputError, match="not a model"):
        MODEL.save(path, format)


@pytest.mark.parametrize(("name", "sidecar"), [("a.tsv", "a.metadata.tsv"), ("a.safetensors", "a.words.txt")])
def test_existing_sidecar_file_is_preserved(tmp_path, name, sidecar):
    (tmp_path / sidecar).write_text("annotations\n")
    with pytest.raises(InputError, match=sidecar):
        MODEL.save(tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["annotations\n"]


def test_save_follows_suffix_unless_format_is_named(tmp_path):
    for format, entry in FORMATS.items():
        MODEL.save(tmp_path / f"a{entry.suffix}")
        assert (tmp_path / f"a{entry.suffix}").read_bytes() == save_model(
            MODEL, tmp_path, format, format
        ).read_bytes()
    for name, format, expected in [
        ("b.VEC.gz", None, "textdims"),
        ("b.bin", None, "finalfusion"),
        ("b.txt", "word2vec", "word2vec"),
    ]:
        assert load_with_format(save_model(MODEL, tmp_path, format, name))[1] == expected
