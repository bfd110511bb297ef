import numpy as np
import pytest
from support.peers import PeerError


def test_arrays_and_paths_are_exchanged(peers, tmp_path):
    def scale_array(array, path, factor):
        print("output does not corrupt the response")
        return np.asarray(array) * factor, path

    array, path = peers.call(scale_array, np.arange(3, dtype=np.float32), tmp_path, factor=2)
    assert (array.tolist(), array.dtype, path) == ([0, 2, 4], np.float32, str(tmp_path))


def test_exception_and_exit_raise_peer_error_and_the_worker_restarts(peers):
    def invert_number(number):
        return 1 / number

    def exit_process():
        import os

        os._exit(3)

    with pytest.raises(PeerError, match="ZeroDivisionError"):
        peers.call(invert_number, 0)
    with pytest.raises(PeerError, match="status 3"):
        peers.call(exit_process)
    assert peers.call(invert_number, 2) == peers.call_in_new_process(invert_number, 2) == 0.5


def test_gensim_data_contains_benchmarks(gensim_data):
    assert (gensim_data / "wordsim353.tsv").is_file()
