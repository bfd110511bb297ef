"""Calls gensim in the peer environment. Times are measured there, and exclude process start and transfers."""

from pathlib import Path

import numpy as np

from benchmarks.harness import Timing
from gramsweep import Embeddings
from tests.support.peers import PeerWorker

peer_worker = PeerWorker()


def load_keyed_vectors(path: Path) -> Embeddings:
    def load_arrays(path: str) -> tuple:
        from gensim.models import KeyedVectors

        model = KeyedVectors.load(path, mmap="r")
        return model.index_to_key, np.asarray(model.vectors)

    return Embeddings.from_raw(*peer_worker.call_in_new_process(load_arrays, path))


def save_keyed_vectors(model: Embeddings, path: Path) -> None:
    def save_arrays(words: list[str], vectors: np.ndarray, path: str) -> None:
        from gensim.models import KeyedVectors

        model = KeyedVectors(vectors.shape[1])
        model.add_vectors(words, vectors)
        model.save(path, separately=[])

    peer_worker.call_in_new_process(save_arrays, list(model.words), model.raw(model.words), path)


def time_method(model_path: Path, method_name: str, arguments: list[object], **options: object) -> Timing:
    """Time one call of a `KeyedVectors` method for each of `arguments`, on the model at `model_path`."""

    def time_calls(model_path: str, method_name: str, arguments: list, options: dict) -> float:
        import time

        from gensim.models import KeyedVectors

        model = KeyedVectors.load(model_path)
        model.fill_norms()
        start_time = time.perf_counter()
        for argument in arguments:
            getattr(model, method_name)(argument, **options)
        return time.perf_counter() - start_time

    return Timing(peer_worker.call(time_calls, model_path, method_name, arguments, options))


def time_vocabulary_scan(corpus: Path, thread_count: int) -> Timing:
    def time_scan(corpus: str, thread_count: int) -> float:
        import time

        from gensim.models import Word2Vec

        start_time = time.perf_counter()
        Word2Vec(workers=thread_count).scan_vocab(corpus_file=corpus)
        return time.perf_counter() - start_time

    return Timing(peer_worker.call(time_scan, corpus, thread_count))


def time_simple_preprocess(corpus: Path) -> Timing:
    def time_lines(corpus: str) -> float:
        import time
        from pathlib import Path

        from gensim.utils import simple_preprocess

        start_time = time.perf_counter()
        with Path(corpus).open(encoding="utf-8") as lines:
            for line in lines:
                simple_preprocess(line)
        return time.perf_counter() - start_time

    return Timing(peer_worker.call(time_lines, corpus))
