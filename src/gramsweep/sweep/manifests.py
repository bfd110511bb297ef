"""Manifests: the JSON file that each job writes beside its outputs, to record what they were made from.

A manifest holds the gramsweep `version`, the job's `fingerprint` (its settings and the digests of the user's
files), the digests of its `parents` (the manifests of the jobs whose results it used), a digest for each of
its `files`, and metadata such as a run's `history` or `failure`.
"""

import json
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from pathlib import Path
from typing import Any

from gramsweep import __version__
from gramsweep.io.files import StrPath, write_atomically
from gramsweep.sweep.digests import DigestCache, compute_file_digest, get_signature

_PROVENANCE_KEYS = ("version", "fingerprint", "parents", "files")


class Status(Enum):
    ABSENT = auto()  # There is no manifest.
    INCOMPLETE = auto()  # A listed file was deleted.
    OUTDATED = auto()  # The manifest describes other inputs, or a listed file was changed.
    CURRENT = auto()


def write_manifest(
    path: Path,
    files: Iterable[Path],
    fingerprint: Mapping[str, Any],
    parents: Iterable[str],
    metadata: Mapping[str, Any],
) -> None:
    """Write the manifest of `files`. Their names are relative to it, so that the results can be moved."""
    entries = {
        file.relative_to(path.parent, walk_up=True).as_posix(): {
            "digest": compute_file_digest(file, sampled=True),
            "signature": get_signature(file),
        }
        for file in files
    }
    provenance = {
        "version": __version__,
        "fingerprint": fingerprint,
        "parents": list(map(compute_file_digest, parents)),
        "files": entries,
    }
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(json.dumps({**metadata, **provenance}, indent=1) + "\n")


def read_manifest(path: StrPath) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads(Path(path).read_bytes())
    return manifest


def read_metadata(path: StrPath) -> dict[str, Any]:
    return {key: value for key, value in read_manifest(path).items() if key not in _PROVENANCE_KEYS}


def read_failure(path: StrPath) -> str | None:
    """Return the reason why the job wrote no file besides its manifest, if there is one."""
    return read_manifest(path).get("failure")


def check_manifest(
    path: Path, fingerprint: Mapping[str, Any], parents: Iterable[str], digests: DigestCache
) -> Status:
    """Compare the manifest at `path` with the arguments, and with the files that it lists."""
    if not path.exists():
        return Status.ABSENT
    try:
        manifest = read_manifest(path)
        recorded = [manifest["version"], manifest["fingerprint"], manifest["parents"]]
        expected = [__version__, json.loads(json.dumps(fingerprint)), list(map(compute_file_digest, parents))]
        entries = {path.parent / name: entry for name, entry in manifest["files"].items()}
        existing = [file for file in entries if file.is_file()]
        if recorded != expected or not all(_is_unchanged(file, entries[file], digests) for file in existing):
            return Status.OUTDATED
    except OSError, ValueError, LookupError, TypeError, AttributeError:
        return Status.OUTDATED  # The manifest itself is damaged.
    return Status.CURRENT if len(existing) == len(entries) else Status.INCOMPLETE


def _is_unchanged(file: Path, entry: Mapping[str, Any], digests: DigestCache) -> bool:
    signature = get_signature(file)
    if signature == entry["signature"]:
        return True
    is_same_size = signature[0] == entry["signature"][0]
    return bool(is_same_size and digests.get_digest(str(file), sampled=True) == entry["digest"])
