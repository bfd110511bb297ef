"""Each stage of the workflow on ten times the text. A speedup of 0.1 means linear growth."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, SuiteContext, Timing
from benchmarks.sweeps import create_sweep_directory, time_sweep
from gramsweep.io.files import write_atomically
from gramsweep.vocabulary import Vocabulary

COPY_COUNT = 10
# Applies to a word that occurs once. The vocabulary then grows by Heaps' law, with an exponent near 0.55.
RESPELLING_PROBABILITY = 0.65
TRAIN_SETTINGS = {"dims": 100, "epochs": 1, "context": 5}
STAGES = ("normalise", "count", "index_subwords", "encode", "train", "evaluate", "report")


def generate_rows(context: SuiteContext) -> Iterator[Row]:
    small_corpus = context.get_english_corpus()
    large_corpus = small_corpus.with_stem(f"{small_corpus.stem}-x{COPY_COUNT}")
    if not large_corpus.exists():
        _write_enlarged_corpus(small_corpus, large_corpus)
    small_timings, small_word_count = _measure_stages(context, small_corpus)
    large_timings, large_word_count = _measure_stages(context, large_corpus)
    for stage, timing in large_timings.items():
        growth = timing.seconds / small_timings[stage].seconds
        note = f"{growth:.1f}x the time; {small_word_count:,} to {large_word_count:,} words"
        name = f"{stage}, {large_corpus.stat().st_size / 1e6:,.0f} MB"
        yield Row(name, small_corpus.name, [timing], [small_timings[stage]], note)


def _measure_stages(context: SuiteContext, corpus: Path) -> tuple[dict[str, Timing], int]:
    """Return each stage's cost, read from the last line of its log, and the vocabulary size."""
    directory = create_sweep_directory(context, corpus, train=TRAIN_SETTINGS)
    time_sweep(directory, "--cores", context.thread_count)
    timings = {}
    for stage in STAGES:
        pattern = "logs/**/subwords/*.log" if stage == "index_subwords" else f"logs/**/{stage}.log"
        (log_path,) = directory.glob(pattern)
        *_, seconds, _, _, peak_mb, _ = log_path.read_text().split()
        timings[stage] = Timing(float(seconds), float(peak_mb))
    (vocabulary_path,) = directory.glob("results/corpora/*/*/vocabulary.npz")
    return timings, len(Vocabulary.load(vocabulary_path))


def _write_enlarged_corpus(corpus: Path, output_path: Path) -> None:
    """Concatenate copies of `corpus`. Each copy after the first respells a random subset of rare words."""
    with corpus.open(encoding="utf-8") as lines:
        counts = Counter(word for line in lines for word in line.split())
    words, probabilities = list(counts), RESPELLING_PROBABILITY / np.fromiter(counts.values(), float)
    rng = np.random.default_rng(1)
    with write_atomically(output_path) as temporary_path, temporary_path.open("w", encoding="utf-8") as file:
        for copy_index in range(COPY_COUNT):
            indices = np.flatnonzero(rng.random(len(words)) < probabilities) if copy_index else []
            spellings = {words[index]: f"{words[index]}q{chr(ord('a') + copy_index)}" for index in indices}
            with corpus.open(encoding="utf-8") as lines:
                for line in lines:
                    file.write(" ".join([spellings.get(word, word) for word in line.split()]) + "\n")
