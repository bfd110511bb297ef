"""The headline comparison without subwords."""

from collections.abc import Iterator

from benchmarks.harness import Row, SuiteContext
from benchmarks.headline import compare_with_peers
from benchmarks.trainers import time_gensim


def generate_rows(context: SuiteContext) -> Iterator[Row]:
    return compare_with_peers(context, "none", {"gensim Word2Vec": time_gensim})
