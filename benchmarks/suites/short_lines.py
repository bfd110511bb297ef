"""The comparison with gensim on 4 million tokens in short lines, in English and in German."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, SuiteContext
from benchmarks.quality_scores import compute_english_score, compute_german_score
from benchmarks.trainers import TrainingJob, time_gensim, time_gramsweep

TOKEN_COUNT, QUICK_TOKEN_COUNT = 4_000_000, 500_000
MIN_LINE_LENGTH, MAX_LINE_LENGTH = 4, 20
CORPORA = {
    "English": ("en/wiki-17m.txt", compute_english_score),
    "German": ("de/novels.txt", compute_german_score),
}
SETTINGS = {"dims": 256, "epochs": 4, "context": 8, "subwords": "none", "format": "word2vec"}
CASES = {
    "skipgram": {},
    "skipgram, buckets": {"subwords": "buckets"},
    "skipgram, context 3": {"context": 3},
    "CBOW": {"model": "cbow"},
}


def generate_rows(context: SuiteContext) -> Iterator[Row]:
    for language, (corpus_name, compute_score) in CORPORA.items():
        corpus = _write_short_lines(
            context.get_corpus(corpus_name), QUICK_TOKEN_COUNT if context.quick else TOKEN_COUNT
        )
        for name, overrides in CASES.items():
            row = Row(f"{language}, {name}", "gensim")
            for seed in context.seeds:
                job = TrainingJob(context, corpus, SETTINGS | overrides | {"seed": seed}, compute_score)
                row.timings.append(time_gramsweep(job))
                if seed <= context.peer_repeat_count:
                    row.baseline_timings.append(time_gensim(job))
            yield row


def _write_short_lines(corpus: Path, token_count: int) -> Path:
    """Write the last `token_count` tokens of `corpus` in lines of random length, to a file next to it."""
    tokens = corpus.read_text().split()[-token_count:]
    lengths = np.random.default_rng(0).integers(MIN_LINE_LENGTH, MAX_LINE_LENGTH + 1, token_count)
    path = corpus.with_stem(f"{corpus.stem}-short-lines")
    with path.open("w") as file:
        for stop, length in zip(lengths.cumsum().tolist(), lengths.tolist(), strict=True):
            if line := tokens[stop - length : stop]:
                print(*line, file=file)
    return path
