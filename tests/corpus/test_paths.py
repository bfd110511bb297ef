from pathlib import Path

import pytest

from gramsweep.corpus import find_corpus_files
from gramsweep.errors import InputError


@pytest.fixture(autouse=True)
def create_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.txt", "config.yaml", "results/run/vectors.txt", "results2/b.txt"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("x")
    Path("link").symlink_to("results")


@pytest.mark.parametrize("pattern", ["**/*.txt", ".", "*", "**"])
def test_globs_and_directories_skip_excluded_paths(tmp_path, pattern):
    files = find_corpus_files(pattern, exclude=[tmp_path / "results", "config.yaml", "missing"])
    assert files == [Path("a.txt"), Path("results2/b.txt")]


@pytest.mark.parametrize("pattern", ["results", "results/**/*.txt", "results/run/vectors.txt"])
def test_path_inside_excluded_directory_is_kept(pattern):
    assert find_corpus_files(pattern, exclude=["results"]) == [Path("results/run/vectors.txt")]


def test_glob_with_only_excluded_matches_raises_input_error():
    with pytest.raises(InputError, match="contains no files outside results"):
        find_corpus_files("**/vectors.txt", exclude=["results"])
