"""HTTP downloads that are retried, verified against a checksum and cached."""

import hashlib
import logging
import os
import time
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, cast

from gramsweep import __version__
from gramsweep.errors import InputError
from gramsweep.io.files import remove_temporary_files, write_atomically

if TYPE_CHECKING:
    from requests import Session
    from urllib3 import HTTPResponse

RETRY_COUNT = 5
BACKOFF_SECONDS = 0.5  # Doubles with each retry.
TIMEOUT_SECONDS = 30
# Wikimedia blocks the default User-Agent of HTTP libraries.
USER_AGENT = f"gramsweep/{__version__} (word embedding trainer; downloads corpora and benchmarks)"
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_MAX_RETRY_AFTER_SECONDS = 120
_CHUNK_BYTES = 1 << 20
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RemoteFile:
    """One address of a data set. Addresses may serve different archives, so each has its own checksum."""

    url: str
    checksum: str
    member: str = ""  # If set, `checksum` is that of this file inside a zip archive.

    @property
    def filename(self) -> str:
        return self.url.rpartition("/")[2]


def get_cache_directory() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("GRAMSWEEP_CACHE") or user_cache_path("gramsweep")).expanduser()


def has_checksum(path: Path, checksum: str, member: str = "") -> bool:
    """Return True if the file `path`, or its zip `member`, has the digest `checksum` (`sha256:4f12...`)."""
    if not path.is_file():
        return False
    algorithm, _, expected_digest = checksum.lower().partition(":")
    try:
        with zipfile.Path(path, member).open("rb") if member else path.open("rb") as file:
            return hashlib.file_digest(cast(BufferedIOBase, file), algorithm).hexdigest() == expected_digest
    except FileNotFoundError, zipfile.BadZipFile, zlib.error:
        return False


def download_first_available(remote_files: Sequence[RemoteFile], directory: Path, *, limit: int) -> Path:
    """Return a verified copy in `directory` of any of `remote_files`, trying their addresses in order."""
    for remote_file in remote_files:
        if has_checksum(directory / remote_file.filename, remote_file.checksum, remote_file.member):
            return directory / remote_file.filename
    messages = []
    for remote_file in remote_files:
        try:
            path = directory / remote_file.filename
            return download_file(
                remote_file.url, remote_file.checksum, path, limit=limit, member=remote_file.member
            )
        except InputError as error:
            messages.append(str(error))
    raise InputError("\n".join(messages))


def download_file(url: str, checksum: str, target: Path, *, limit: int, member: str = "") -> Path:
    """Download at most `limit` bytes from `url` to `target`, unless `target` already has the checksum."""
    if has_checksum(target, checksum, member):
        return target
    if target.exists():
        log.warning("%s fails its checksum and is downloaded again", target)
    with lock_download(target):
        if not has_checksum(target, checksum, member):  # Another process may have just downloaded it.
            log.info("Downloading %s", url)
            remove_temporary_files(target)
            with write_atomically(target) as temporary_path:
                _download_and_verify(url, checksum, member, temporary_path, limit)
    return target


@contextmanager
def lock_download(target: Path) -> Iterator[None]:
    """Create the directory of `target`, and exclude other processes that download to `target`."""
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f".{target.name[-100:]}.lock")):
        yield


def _download_and_verify(url: str, checksum: str, member: str, path: Path, limit: int) -> None:
    import requests
    import urllib3

    try:
        with _create_session() as session:
            for _ in range(1 + RETRY_COUNT):
                headers = _download_body(session, url, path, limit)
                # `Content-Encoding: gzip` labels either a stored .gz file or compression for the transfer
                # only. The checksum determines which.
                if has_checksum(path, checksum, member):
                    return
                if "Content-Encoding" in headers:
                    _decode_body(url, path, headers["Content-Encoding"], limit)
                    if has_checksum(path, checksum, member):
                        return
                # Without either header, an interrupted body cannot be told from a complete one, so retry.
                if "Content-Length" in headers or "Transfer-Encoding" in headers:
                    break
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        response = getattr(error, "response", None)
        reason = type(error).__name__ if response is None else f"HTTP {response.status_code}"
        if isinstance(error, urllib3.exceptions.ProtocolError):
            reason = "the connection was interrupted repeatedly"
        raise InputError(f"cannot download {url} ({reason}); check the network or use a local copy") from None
    raise InputError(f"{url} sent a file that fails its checksum; use a local copy")


def _create_session() -> Session:
    import requests
    from urllib3 import Retry

    retry = Retry(
        total=RETRY_COUNT,
        connect=1,  # Fail quickly on a machine that is offline.
        other=0,
        status_forcelist=_TRANSIENT_STATUSES,
        backoff_factor=BACKOFF_SECONDS,
        retry_after_max=_MAX_RETRY_AFTER_SECONDS,
        raise_on_status=False,
    )
    session = requests.Session()
    session.headers.update({"User-Agent": USER_AGENT, "Accept-Encoding": "identity"})
    for prefix in ("http://", "https://"):
        session.mount(prefix, requests.adapters.HTTPAdapter(max_retries=retry))
    return session


def _download_body(session: Session, url: str, path: Path, limit: int) -> Mapping[str, str]:
    """Write the undecoded response body to `path`, and return the response headers.

    `Retry` covers a request only up to the response headers. This loop resumes an interrupted body, and fails
    after `RETRY_COUNT` consecutive retries that did not extend it.
    """
    from urllib3.exceptions import ProtocolError, ReadTimeoutError, SSLError

    offset = max_offset = failure_count = 0
    while True:
        headers = {"Range": f"bytes={offset}-"} if offset else {}
        with session.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
            response.raise_for_status()
            if response.status_code != 206:
                path.write_bytes(b"")
            try:
                _append_body(url, response.raw, path, limit, decode=False)
                return response.headers
            except ProtocolError, ReadTimeoutError, SSLError:
                offset = path.stat().st_size
                failure_count = 0 if offset > max_offset else failure_count + 1
                max_offset = max(max_offset, offset)
                if failure_count > RETRY_COUNT:
                    raise
        log.info("The download of %s was interrupted after %d bytes; retrying", url, offset)
        time.sleep(BACKOFF_SECONDS * 2**failure_count)


def _decode_body(url: str, path: Path, content_encoding: str, limit: int) -> None:
    from urllib3 import HTTPResponse

    with path.open("rb") as encoded_file:
        path.unlink()  # The open descriptor keeps the encoded content readable.
        response = HTTPResponse(encoded_file, {"Content-Encoding": content_encoding}, preload_content=False)
        _append_body(url, response, path, limit, decode=True)


def _append_body(url: str, response: HTTPResponse, path: Path, limit: int, *, decode: bool) -> None:
    with path.open("ab") as file:
        for chunk in response.stream(_CHUNK_BYTES, decode_content=decode):
            if file.tell() + len(chunk) > limit:
                raise InputError(f"{url} sent more than the limit of {limit:,} bytes; use a local copy")
            file.write(chunk)
