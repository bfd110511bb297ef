"""The comparison with gensim at other settings and on other corpora, on a quarter of the text, once each."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, SuiteContext, write_slice
from benchmarks.quality_scores import compute_german_score
from benchmarks.trainers import TrainingJob, time_gensim, time_gramsweep
from gramsweep.evaluation import quick_scores

RING_WORD_COUNT, RING_TOKEN_COUNT = 48, 1_000_000


def generate_rows(context: SuiteContext) -> Iterator[Row]:
    for subwords, peer_name in (("none", "gensim Word2Vec"), ("buckets", "gensim FastText")):
        for name, job in _generate_jobs(context):
            job = job.override_settings(subwords=subwords)
            yield Row(f"{name}, subwords {subwords}", peer_name, [time_gramsweep(job)], [time_gensim(job)])


def _generate_jobs(context: SuiteContext) -> Iterator[tuple[str, TrainingJob]]:
    corpus = write_slice(context.get_english_corpus(), 0, 1 / 4)
    yield "defaults", TrainingJob(context, corpus)
    for key, values in {"dims": (50, 100, 500), "context": (2, 5), "ns": (1, 15)}.items():
        yield from ((f"{key} {value}", TrainingJob(context, corpus, {key: value})) for value in values)
    yield (
        "15 epochs, dims 100",
        TrainingJob(context, write_slice(corpus, 0, 1 / 2), {"epochs": 15, "dims": 100}),
    )

    german_corpus = write_slice(context.get_corpus("de/novels.txt"), 0, 1 / 16 if context.quick else 1 / 2)
    yield "German", TrainingJob(context, german_corpus, compute_score=compute_german_score)
    words, path = context.get_english_corpus().read_text().split(), context.work_directory / "generated.txt"
    path.write_text("".join(f"{a} {b}\n" for a, b in zip(words[::2], words[1::2], strict=False)))
    yield "two-word lines (all the text)", TrainingJob(context, path)
    path.write_text(corpus.read_text().replace("\n", " "))
    yield "a single line", TrainingJob(context, path)
    pairs_path = _write_ring_corpus(path)
    overrides = {"discard": 0.1, "dims": 100}
    job = TrainingJob(
        context, path, overrides, lambda model, _: 100 * quick_scores(model, [pairs_path])["ring"]
    )
    yield f"{RING_WORD_COUNT} words", job


def _write_ring_corpus(path: Path) -> Path:
    """Write a random walk on a ring of words. Return a benchmark that rates pairs by their ring distance."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(RING_WORD_COUNT)])
    walk = rng.integers(-5, 6, RING_TOKEN_COUNT).cumsum() % RING_WORD_COUNT
    path.write_text("".join(" ".join(line) + "\n" for line in words[walk].reshape(-1, 20)))
    pairs_path = path.with_name("ring.tsv")
    pairs_path.write_text(
        "".join(
            f"{words[index]}\t{words[index - distance]}\t{-distance}\n"
            for index in range(RING_WORD_COUNT)
            for distance in range(1, RING_WORD_COUNT // 2)
        )
    )
    return pairs_path
