"""Decides whether an existing file may be replaced by a model.

A binary model is recognised by its signature. Text is never recognised by content, because a corpus of
numeric ids or a table of measurements also parses as vectors. Instead, each file that gramsweep writes gets
an extended attribute with its size and modification time, which identifies it until something changes it.
"""

import os
from contextlib import suppress
from pathlib import Path

from gramsweep.errors import InputError
from gramsweep.formats.detection import is_certainly_model
from gramsweep.io.files import check_writable

_ATTRIBUTE_NAME = "user.gramsweep.output"


def check_file_is_replaceable(path: Path, overwrite: bool) -> None:
    check_writable(path)
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device; write the model to a regular file")
    if not (overwrite or not path.stat().st_size or _is_unmodified_output(path) or is_certainly_model(path)):
        raise InputError(
            f"{path} exists and is not a model that can be identified with certainty, so it was left "
            "unchanged. If it is a corpus, add the output path after it; otherwise choose another output "
            "path, or pass --overwrite (overwrite=True) to replace it"
        )


def mark_as_output(path: Path) -> None:
    # Without extended attributes (macOS, some network file systems), replacing text needs `overwrite`.
    with suppress(AttributeError, OSError):
        os.setxattr(path, _ATTRIBUTE_NAME, _get_fingerprint(path))


def _is_unmodified_output(path: Path) -> bool:
    with suppress(AttributeError, OSError):
        return os.getxattr(path, _ATTRIBUTE_NAME) == _get_fingerprint(path)
    return False


def _get_fingerprint(path: Path) -> bytes:
    stat_result = path.stat()
    return f"{stat_result.st_size} {stat_result.st_mtime_ns}".encode()
