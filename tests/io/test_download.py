"""Downloads from a scripted HTTP server on the loopback interface."""

import gzip
import hashlib
import io
import random
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import gramsweep
from gramsweep.errors import InputError
from gramsweep.io import download
from gramsweep.io.download import RemoteFile, download_file, download_first_available

CONTENT = random.Random(0).randbytes(50_000)
GZIP_CONTENT = gzip.compress(CONTENT)
GZIP_HEADERS = {"Content-Encoding": "gzip"}
LIMIT = 100_000


@dataclass
class Response:
    body: bytes = CONTENT
    status: int = 200  # 0 closes the connection before the status line.
    headers: dict = field(default_factory=dict)
    sent_bytes: int | None = None
    supports_range: bool = False
    has_length: bool = True


class ScriptedHandler(BaseHTTPRequestHandler):
    """Sends `server.responses` in order, and repeats the last one."""

    def do_GET(self):
        responses = self.server.responses
        response = responses.pop(0) if len(responses) > 1 else responses[0]
        self.server.requests.append(self.headers)
        status, body = response.status, response.body
        if not status:
            return
        if response.supports_range and "Range" in self.headers:
            status, body = 206, body[int(self.headers["Range"].removeprefix("bytes=").rstrip("-")) :]
        self.send_response(status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        if response.has_length:
            self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[: response.sent_bytes])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "BACKOFF_SECONDS", 0)
    with HTTPServer(("127.0.0.1", 0), ScriptedHandler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def compute_checksum(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def download_content(server, directory, responses, expected=CONTENT):
    server.responses = list(responses)
    path = download_file(f"{server.url}/data", compute_checksum(expected), directory / "data", limit=LIMIT)
    return path.read_bytes()


@pytest.mark.parametrize("expected", [GZIP_CONTENT, CONTENT], ids=["gz file", "compressed transfer"])
def test_content_encoding_gives_the_file_with_the_checksum(server, tmp_path, expected):
    responses = [Response(GZIP_CONTENT, headers=GZIP_HEADERS)]
    assert download_content(server, tmp_path, responses, expected) == expected
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "failure",
    [
        Response(b"", 503),
        Response(b"", 429, {"Retry-After": "0"}),
        Response(status=0),
        Response(sent_bytes=0),
        Response(sent_bytes=1000),
        Response(sent_bytes=1000, has_length=False),
    ],
    ids=["503", "429", "no headers", "no body", "truncated", "truncated without length"],
)
def test_transient_failure_is_retried(server, tmp_path, failure):
    assert download_content(server, tmp_path, [failure, failure, Response()]) == CONTENT
    assert len(server.requests) == 3


def test_interrupted_download_resumes_as_long_as_it_progresses(server, tmp_path):
    assert download_content(server, tmp_path, [Response(sent_bytes=5000, supports_range=True)]) == CONTENT
    expected_ranges = [None, *(f"bytes={offset}-" for offset in range(5000, 50_000, 5000))]
    assert [headers["Range"] for headers in server.requests] == expected_ranges


@pytest.mark.parametrize(
    ("response", "message", "request_count"),
    [
        (Response(b"", 404), "HTTP 404", 1),
        (Response(b"", 503), "HTTP 503", 6),
        (Response(sent_bytes=1000), "interrupted repeatedly", 7),
        (Response(b"<html>"), "fails its checksum", 1),
        (Response(b"not gzip", headers=GZIP_HEADERS), "DecodeError", 1),
        (Response(bytes(LIMIT + 1)), "limit of 100,000 bytes", 1),
        (Response(gzip.compress(bytes(LIMIT + 1)), headers=GZIP_HEADERS), "limit of 100,000 bytes", 1),
    ],
)
def test_permanent_failure_raises_input_error_and_leaves_no_file(
    server, tmp_path, response, message, request_count
):
    with pytest.raises(InputError, match=message):
        download_content(server, tmp_path, [response])
    assert len(server.requests) == request_count
    assert [path for path in tmp_path.iterdir() if path.suffix != ".lock"] == []


def test_user_agent_names_gramsweep_and_no_library(server, tmp_path):
    download_content(server, tmp_path, [Response()])
    user_agent = server.requests[0]["User-Agent"]
    assert user_agent.startswith(f"gramsweep/{gramsweep.__version__} ") and "requests" not in user_agent


def test_corrupt_copy_is_replaced_and_concurrent_callers_download_once(server, tmp_path):
    (tmp_path / "data").write_bytes(b"corrupt")
    with ThreadPoolExecutor(3) as executor:
        contents = executor.map(lambda _: download_content(server, tmp_path, [Response()]), range(3))
    assert list(contents) == [CONTENT] * 3
    assert len(server.requests) == 1


def test_addresses_are_tried_in_order_and_any_cached_copy_is_used(server, tmp_path):
    remote_files = [
        RemoteFile(f"{server.url}/data.gz", compute_checksum(GZIP_CONTENT)),
        RemoteFile(f"{server.url}/data.bin", compute_checksum(CONTENT)),
    ]
    server.responses = [Response(b"", 404)]
    with pytest.raises(InputError, match=r"data\.gz \(HTTP 404\).*\n.*data\.bin \(HTTP 404\)"):
        download_first_available(remote_files, tmp_path, limit=LIMIT)
    server.responses, server.requests = [Response(b"", 404), Response()], []
    for _ in range(2):
        assert download_first_available(remote_files, tmp_path, limit=LIMIT) == tmp_path / "data.bin"
    assert len(server.requests) == 2


def create_zip(member, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, content)
    return buffer.getvalue()


def test_member_checksum_verifies_a_file_inside_a_zip(server, tmp_path):
    remote_files = [RemoteFile(f"{server.url}/data.zip", compute_checksum(CONTENT), member="a/data")]
    for body in (b"<html>", create_zip("other", CONTENT), create_zip("a/data", b"other")):
        server.responses = [Response(body)]
        with pytest.raises(InputError, match="fails its checksum"):
            download_first_available(remote_files, tmp_path, limit=LIMIT)
    server.responses = [Response(body := create_zip("a/data", CONTENT))]
    assert download_first_available(remote_files, tmp_path, limit=LIMIT).read_bytes() == body
