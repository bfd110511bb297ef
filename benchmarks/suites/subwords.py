"""The headline comparison with subwords."""

from collections.abc import Iterator

from benchmarks.harness import Row, SuiteContext
from benchmarks.headline import compare_with_peers
from benchmarks.trainers import time_fasttext, time_gensim


def generate_rows(context: SuiteContext) -> Iterator[Row]:
    return compare_with_peers(context, "buckets", {"gensim FastText": time_gensim, "fastText": time_fasttext})
