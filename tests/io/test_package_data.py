import hashlib
import os
import zipfile
from pathlib import Path

import pytest

from gramsweep.errors import InputError
from gramsweep.io import package_data
from gramsweep.io.package_data import PinnedWheel, locate_package_file

WHEEL_NAME = "toydata-1.0-cp312-cp312-manylinux_2_28_x86_64.whl"


@pytest.fixture
def wheel_path(tmp_path, monkeypatch):
    """A pinned wheel for another Python version, in a directory that is pip's only source."""
    path = tmp_path / "index" / WHEEL_NAME
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("toydata/__init__.py", "raise SystemExit")
        for name in ("a.txt", "b.txt", "c.tsv"):
            archive.writestr(f"toydata/data/{name}", name)
        archive.writestr(
            "toydata-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: toydata\nVersion: 1.0\n"
        )
        archive.writestr("toydata-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    checksum = f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"
    monkeypatch.setitem(package_data.PINNED_WHEELS, "toydata", PinnedWheel(WHEEL_NAME, checksum))
    monkeypatch.setenv("GRAMSWEEP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(path.parent))
    return path


def list_filenames(directory):
    return sorted(path.name for path in directory.iterdir())


def test_pinned_wheel_is_downloaded_once_and_extracted_on_demand(wheel_path):
    path = locate_package_file("toydata", "data/a.txt")
    assert path.read_text() == "a.txt"
    wheel_path.unlink()
    assert locate_package_file("toydata", "data/*.txt") == path.with_name("*.txt")
    assert list_filenames(path.parent) == ["a.txt", "b.txt"]
    assert list_filenames(locate_package_file("toydata", "data")) == ["a.txt", "b.txt", "c.tsv"]
    assert not locate_package_file("toydata", "data/missing.txt").exists()


def test_modified_wheel_raises_input_error(wheel_path):
    with zipfile.ZipFile(wheel_path, "a") as archive:
        archive.writestr("toydata/extra.txt", "")
    with pytest.raises(InputError, match="checksum mismatch"):
        locate_package_file("toydata", "data/a.txt")


def test_unavailable_wheel_raises_input_error_that_names_the_cache(wheel_path, tmp_path):
    wheel_path.unlink()
    with pytest.raises(InputError, match=f"No matching distribution.*put {WHEEL_NAME} in {tmp_path}/cache"):
        locate_package_file("toydata", "data/a.txt")


def test_installed_package_is_used():
    assert locate_package_file("pytest", "py.typed") == Path(pytest.__file__).with_name("py.typed")


def test_missing_package_raises_input_error():
    with pytest.raises(InputError, match="the package no_such_package is not installed"):
        locate_package_file("no_such_package", "data.txt")
