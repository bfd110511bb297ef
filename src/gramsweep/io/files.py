"""Atomic file writes, and the names that directory listings skip."""

import errno
import glob
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

StrPath = str | os.PathLike[str]


def is_hidden_name(name: str) -> bool:
    """Whether `name` is a dotfile or the metadata of a file manager."""
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def check_writable(path: StrPath) -> None:
    """Raises the error that `write_atomically(path)` would raise, so that callers can fail early."""
    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "is a directory; name a file", str(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "its directory does not exist; create it first", str(path))
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(errno.EACCES, "its directory is not writable; choose another", str(path))


@contextmanager
def write_atomically(path: StrPath) -> Iterator[Path]:
    """Yields a temporary path in the directory of `path`, and renames it to `path` if the block succeeds."""
    check_writable(path)
    target = Path(path).resolve()
    temporary_path = target.with_name(f".{secrets.token_hex(4)}.part.{target.name[-100:]}")
    try:
        yield temporary_path
        temporary_path.replace(target)
    except OSError as error:
        if error.filename in (None, str(temporary_path)):
            error.filename = str(path)
        raise
    finally:
        temporary_path.unlink(missing_ok=True)


def remove_temporary_files(path: Path) -> None:
    """Removes the temporary files that a process killed in `write_atomically(path)` left."""
    for temporary_path in path.parent.glob(f".*.part.{glob.escape(path.name[-100:])}"):
        temporary_path.unlink(missing_ok=True)
