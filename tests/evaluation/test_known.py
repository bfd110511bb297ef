import hashlib
import io
import shutil
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from gramsweep.errors import InputError, SettingsError
from gramsweep.evaluation import Benchmark, benchmark, load_datasets
from gramsweep.evaluation.catalogue import KNOWN, CatalogueEntry
from gramsweep.evaluation.readers import documents
from gramsweep.io.download import RemoteFile, has_checksum
from gramsweep.settings.benchmark import BenchmarkSettings

PAIRS = b"cat\tdog\t7\ncup\tmug\t9\n"
ERROR_PAGE = b"<html><body>Not resolved</body></html>"


class QuietHandler(SimpleHTTPRequestHandler):
    def log_request(self, *_):
        self.server.requests.append(self.path)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve_file(tmp_path, monkeypatch):
    """Serves a file on loopback, as the only known benchmark."""
    site = tmp_path / "site"
    site.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setenv("GRAMSWEEP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("GRAMSWEEP_BENCHMARKS", raising=False)

    def serve_file(name, content, member=""):
        (site / name).write_bytes(content)
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        remote_file = RemoteFile(url, f"sha1:{hashlib.sha1(content).hexdigest()}")
        known = CatalogueEntry("Toy", "similarity", 2, "Us", [remote_file], member)
        monkeypatch.setattr(benchmark, "KNOWN", {"toy": known})
        return site / name

    serve_file.requests = server.requests = []
    yield serve_file
    server.shutdown()
    server.server_close()


def create_zip(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def create_tar(members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()


def load_toy_words(directory=None):
    return Benchmark.of("toy", directory).load().task.words


archives = pytest.mark.parametrize(("name", "pack"), [("toy.zip", create_zip), ("toy.tar.gz", create_tar)])


def test_a_download_is_fetched_once(serve_file):
    serve_file("toy.tsv", PAIRS)
    assert load_toy_words() == load_toy_words() == ["cat", "dog", "cup", "mug"]
    assert serve_file.requests == ["/toy.tsv"]


@archives
def test_an_archive_is_read_in_place_and_writes_nothing(serve_file, tmp_path, name, pack):
    members = {"toy/pairs.tsv": PAIRS, "toy/._pairs.tsv": b"\0\xff", "../outside.txt": b"\xff"}
    serve_file(name, pack(members), "pairs.tsv")
    assert load_toy_words() == ["cat", "dog", "cup", "mug"]
    assert {file.name for file in tmp_path.rglob("*")} - {f".{name}.lock"} == {"site", "cache", name}


def test_an_error_page_in_the_cache_is_replaced(serve_file, tmp_path):
    serve_file("toy.tsv", PAIRS)
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/toy.tsv").write_bytes(ERROR_PAGE)
    assert load_toy_words()[0] == "cat"
    assert (tmp_path / "cache/toy.tsv").read_bytes() == PAIRS


def test_a_failed_download_gives_a_hint_and_leaves_no_file(serve_file, tmp_path, monkeypatch):
    served = serve_file("toy.tsv", PAIRS)
    served.write_bytes(ERROR_PAGE)
    with pytest.raises(InputError, match=r"(?s)fails its checksum.*put toy.tsv in a directory"):
        load_toy_words()
    monkeypatch.setattr(benchmark, "MAX_DOWNLOAD_BYTES", 10)
    with pytest.raises(InputError, match="more than the limit of 10 bytes"):
        load_toy_words()
    served.unlink()
    with pytest.raises(InputError, match=r"cannot download .* \(HTTP 404\)"):
        load_toy_words()
    assert {file.name for file in (tmp_path / "cache").iterdir()} <= {".toy.tsv.lock"}


def test_a_local_directory_prevents_a_download(serve_file, tmp_path, monkeypatch):
    served = serve_file("toy.zip", create_zip({"pairs.tsv": PAIRS}), "pairs.tsv")
    assert load_toy_words(served.parent)[0] == "cat"
    (tmp_path / "mine/deep").mkdir(parents=True)
    (tmp_path / "mine/deep/pairs.tsv").write_bytes(PAIRS)
    monkeypatch.setenv("GRAMSWEEP_BENCHMARKS", str(tmp_path / "mine"))
    assert load_toy_words()[0] == "cat"
    (tmp_path / "mine/deep/pairs.tsv").write_bytes(PAIRS[:10])
    with pytest.raises(InputError, match="Toy has 2 pairs, not 1"):
        load_toy_words()
    assert not serve_file.requests


@archives
def test_oversized_or_truncated_archive_raises_input_error(tmp_path, monkeypatch, name, pack):
    monkeypatch.setattr(documents, "MAX_BYTES", 100_000)
    (tmp_path / name).write_bytes(pack({"pairs.tsv": PAIRS * 100_000}))
    with pytest.raises(InputError, match="may hold 100,000 bytes"):
        Benchmark.of(tmp_path / name).load()
    (tmp_path / name).write_bytes(pack({"pairs.tsv": PAIRS})[:60])
    with pytest.raises(InputError, match=name):
        Benchmark.of(tmp_path / name).load()


@pytest.mark.parametrize("name", KNOWN)
def test_every_known_benchmark_reads_in_its_own_layout(shared, name):
    resolved, known = Benchmark.of(name, shared / "data/eval"), KNOWN[name]
    assert resolved.files
    assert len(resolved.load().task) == known.item_count
    assert known.member or has_checksum(resolved.files[0], known.remote_files[0].checksum)
    if len(resolved.files) == 1:
        assert Benchmark.of(resolved.files[0]).load().task.items == resolved.load().task.items


def test_a_known_name_with_a_path_keeps_its_credit_unless_it_has_a_task(tmp_path, gensim_data):
    path = str(shutil.copy(gensim_data / "wordsim353.tsv", tmp_path))
    assert "Finkelstein" in Benchmark.resolve("ws353", BenchmarkSettings(path=path)).load().known.credit
    assert Benchmark.resolve("ws353", BenchmarkSettings(path=path, task="similarity")).load().known is None


def test_invalid_names_raise_before_anything_is_read():
    with pytest.raises(SettingsError, match="did you mean 'simlex999'"):
        Benchmark.of("simlex")
    with pytest.raises(SettingsError, match="its task is similarity"):
        Benchmark.of("men", task="analogy")
    with pytest.raises(InputError, match=r"pairs\.tsv: no such benchmark file"):
        Benchmark.of("nowhere/pairs.tsv")


def test_next_address_is_tried_and_a_zip_member_is_verified(serve_file):
    served = serve_file("toy.zip", create_zip({"toy/pairs.tsv": PAIRS}), "pairs.tsv")
    remote_files = benchmark.KNOWN["toy"].remote_files
    url, checksum = remote_files[0].url, f"sha256:{hashlib.sha256(PAIRS).hexdigest()}"
    remote_files[:] = RemoteFile(f"{url}.missing", checksum), RemoteFile(url, checksum, "toy/pairs.tsv")
    assert load_toy_words(served.parent)[0] == "cat" and not serve_file.requests
    assert load_toy_words()[0] == "cat"
    assert serve_file.requests == ["/toy.zip.missing", "/toy.zip"]


@pytest.mark.parametrize("settings", [{"candidates": 300_000}, {"k": 10}, {"ranking": "cosine"}])
def test_setting_without_effect_on_the_task_is_an_error(tmp_path, settings):
    (tmp_path / "pairs.tsv").write_bytes(PAIRS)
    message = f"`{next(iter(settings))}` has no effect on the task similarity"
    with pytest.raises(SettingsError, match=message):
        Benchmark.of("men", **settings)
    with pytest.raises(SettingsError, match=message):
        Benchmark.of(tmp_path / "pairs.tsv", **settings).load()


def test_shared_option_applies_where_it_has_an_effect(tmp_path):
    paths = [tmp_path / "men.tsv", tmp_path / "men.txt"]
    paths[0].write_bytes(PAIRS)
    paths[1].write_text("man king woman queen\n")
    datasets = load_datasets(paths, candidates=50, case="exact")
    assert [(dataset.name, dataset.settings.candidates, dataset.settings.case) for dataset in datasets] == [
        (str(paths[0]), None, "exact"),
        (str(paths[1]), 50, "exact"),
    ]
    with pytest.raises(SettingsError, match=r"`candidates` has no effect on these .* `task: analogy`"):
        load_datasets(paths[:1], candidates=50)


def test_symbolic_links_to_directories_are_followed_once(serve_file, tmp_path):
    served = serve_file("toy.tsv", PAIRS)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/link").symlink_to(served.parent)
    (served.parent / "cycle").symlink_to(tmp_path / "mine")
    assert Benchmark.of("toy", tmp_path / "mine").files == [tmp_path / "mine/link/toy.tsv"]
