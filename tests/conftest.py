import signal
from pathlib import Path

import pytest
from hypothesis import settings
from support.peers import PEER_PYTHON, PeerWorker

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def isolate_cache(tmp_path_factory):
    """Use a temporary download cache, so that no test reads or modifies the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAMSWEEP_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("GRAMSWEEP_BENCHMARKS", raising=False)
        yield


@pytest.fixture(scope="session")
def shared():
    """The directory of external data next to the checkout: golden files, corpora and benchmarks."""
    directory = Path(__file__).resolve().parents[2] / "shared"
    if not directory.is_dir():
        pytest.skip("needs ../shared")
    return directory


@pytest.fixture(scope="session")
def peers():
    """A `PeerWorker` that calls functions where gensim, finalfusion, fastText and floret are installed."""
    if not PEER_PYTHON.exists():
        pytest.skip("needs the peer environment; run scripts/setup-peers")
    worker = PeerWorker()
    yield worker
    worker.close()


@pytest.fixture(scope="session")
def gensim_data(peers):
    """The directory of gensim's test data, which contains real benchmark files."""

    def get_data_directory():
        import importlib.util

        return importlib.util.find_spec("gensim").submodule_search_locations[0] + "/test/test_data"

    return Path(peers.call(get_data_directory))
