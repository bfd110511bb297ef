"""File formats and queries on a million words of 300 dimensions, compared with gensim."""

from collections.abc import Iterator

import numpy as np

import gramsweep
from benchmarks.gensim_calls import save_keyed_vectors, time_method
from benchmarks.harness import Row, SuiteContext, Timing, time_call
from gramsweep import Embeddings

DIMS, QUERY_COUNT = 300, 1000


def generate_rows(context: SuiteContext) -> Iterator[Row]:
    word_count = 50_000 if context.quick else 1_000_000
    words = [f"word{index}" for index in range(word_count)]
    matrix = np.random.default_rng(0).standard_normal((word_count, DIMS), np.float32) / 4
    model = Embeddings.from_raw(words, matrix.copy())
    path, gensim_path = context.work_directory / "vectors", context.work_directory / "model.kv"
    save_keyed_vectors(model, gensim_path)

    def time_write(format: str) -> Timing:
        path.unlink(missing_ok=True)
        return time_call(lambda: model.save(path, format, threads=context.thread_count))

    def time_matrix_write() -> Timing:
        path.unlink(missing_ok=True)
        return time_call(lambda: path.write_bytes(matrix.data))

    def time_read() -> Timing:
        return time_call(lambda: gramsweep.load(path, threads=context.thread_count)[words[-1]])

    for format, binary in (("textdims", False), ("word2vec", True)):
        write_row = Row(f"Write {format}, {word_count:,} words", "gensim")
        read_row = Row(f"Read {format}, {word_count:,} words", "gensim")
        for _ in context.seeds if binary else [1]:  # gensim takes minutes on text.
            path.unlink(missing_ok=True)
            for row, method_name in ((write_row, "save_word2vec_format"), (read_row, "load_word2vec_format")):
                row.baseline_timings.append(time_method(gensim_path, method_name, [path], binary=binary))
            read_row.timings.append(time_read())
            write_row.timings.append(time_write(format))
        yield from (write_row, read_row)
    yield context.measure_row(
        "Write finalfusion", lambda: time_write("finalfusion"), "one write of its matrix", time_matrix_write
    )
    time_write("finalfusion")
    timings = [time_read() for _ in context.seeds]
    yield Row(
        "Open finalfusion and look up a word", "gensim reading word2vec", timings, read_row.baseline_timings
    )

    mapped_model, queries = gramsweep.load(path), words[:: word_count // QUERY_COUNT]
    mapped_model.similar(words[0])
    timings = [time_call(lambda: mapped_model.similar(queries)) for _ in context.seeds]
    loop_timing = time_method(gensim_path, "most_similar", queries)
    yield Row(f"{QUERY_COUNT:,} neighbour queries in one batch", "gensim in a loop", timings, [loop_timing])
    yield context.measure_row(
        "20 single queries",
        lambda: time_call(lambda: [mapped_model.similar(word) for word in queries[:20]]),
        "gensim",
        lambda: time_method(gensim_path, "most_similar", queries[:20]),
    )
    path.unlink()
    gensim_path.unlink()
