"""Limits and checks on a downloaded corpus."""

from pathlib import Path

from gramsweep.errors import InputError
from gramsweep.io.download import has_checksum

MAX_DOWNLOAD_BYTES = 10**12


def get_decompressed_limit(download: Path) -> int:
    """Return the maximum number of characters in `download`. Real text compresses by a factor under 10."""
    return max(10**9, 100 * download.stat().st_size)


def verify_download(download: Path, checksum: str) -> None:
    """Check a download again before it is read, because its checksum is what names the results."""
    if not has_checksum(download, checksum):
        raise InputError(f"{download}: no longer has its checksum; delete it, and it is downloaded again")
