"""Finds the user's files that a config names."""

import re
from collections.abc import Iterable
from pathlib import Path

from gramsweep.corpus import find_corpus_files
from gramsweep.errors import InputError
from gramsweep.io.package_data import locate_package_file

_PACKAGE_SCHEME = "package://"
_SNAKEMAKE_SYNTAX = re.compile(r"[{}]|<\w+>")


def locate_path(name: str) -> Path:
    """Resolve a path, or `package://NAME/PATH` for a file of a Python package."""
    if not name.startswith(_PACKAGE_SCHEME):
        return Path(name).expanduser()
    package, _, relative_path = name.removeprefix(_PACKAGE_SCHEME).partition("/")
    return locate_package_file(package, relative_path)


def find_corpus_inputs(patterns: Iterable[str], excluded_paths: Iterable[str], config_key: str) -> list[str]:
    try:
        files = find_corpus_files(list(map(locate_path, patterns)), exclude=list(excluded_paths))
    except OSError as error:
        raise InputError(f"{config_key}: {error.filename}: {error.strerror}") from None
    return check_input_files(files)


def check_input_files(paths: Iterable[Path]) -> list[str]:
    """Return `paths` as strings, after checking that a rule can take them as its input."""
    names = list(map(str, paths))
    for name in names:
        if _SNAKEMAKE_SYNTAX.search(name):
            raise InputError(f"{name}: Snakemake cannot use a path with {{}} or <>; rename or link it")
        if not Path(name).is_file():
            raise InputError(f"{name}: no such file; check the path")
    return names
