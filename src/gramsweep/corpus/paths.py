"""Expands the file names, directories and globs of a corpus."""

import errno
import glob
import os
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from gramsweep.errors import InputError
from gramsweep.io.files import StrPath, is_hidden_name

STANDARD_INPUT = Path("-")


def find_corpus_files(paths: StrPath | Iterable[StrPath], *, exclude: Iterable[StrPath] = ()) -> list[Path]:
    """Returns the files of `paths`; the contents of a directory and the matches of a glob are sorted.

    Globs and directories skip the files and directories in `exclude`. An exclusion does not apply to a path
    that names it or a location inside it, such as `results/texts/*.txt` for `results`.
    """
    excluded = {Path(path).expanduser().resolve() for path in exclude}
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [file for path in paths for file in _expand_path(Path(path).expanduser(), excluded)]


def _expand_path(path: Path, excluded: set[Path]) -> list[Path]:
    if path == STANDARD_INPUT:
        return [path]
    if os.path.lexists(path):
        root, matches = path, [path]
    else:
        root = Path(*takewhile(lambda part: glob.escape(part) == part, path.parts))
        matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if not matches or not matches[0].exists():
        hint = "check the path" + (", or give a sentence as a list of tokens" if " " in path.name else "")
        raise FileNotFoundError(errno.ENOENT, f"no such corpus file; {hint}", f"{path!s:.300}")
    excluded = {location for location in excluded if not root.resolve().is_relative_to(location)}
    files = list(dict.fromkeys(file for match in matches for file in _walk_files(match, excluded)))
    if not files:
        exclusions = f" outside {', '.join(sorted(location.name for location in excluded))}" * bool(excluded)
        raise InputError(f"{path}: contains no files{exclusions}; check the path")
    return files


def _walk_files(path: Path, excluded: set[Path]) -> Iterator[Path]:
    if excluded and any(map(path.resolve().is_relative_to, excluded)):
        return
    if not path.is_dir():
        yield path
        return
    if path.is_symlink() and path.parent.resolve().is_relative_to(path.resolve()):
        raise InputError(f"{path}: is a symbolic link to one of its parent directories; remove the link")
    for child in sorted(path.iterdir()):
        if not is_hidden_name(child.name):
            yield from _walk_files(child, excluded)
