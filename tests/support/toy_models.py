"""Small models with a known structure, and benchmarks that measure it."""

from itertools import permutations

import numpy as np

from gramsweep.embeddings import Embeddings
from gramsweep.evaluation import Benchmark, evaluate

STEMS, DIMS = 150, 16
WORDS = [f"{stem}{index}" for index in range(STEMS) for stem in ("one", "many")]


def create_true_vectors():
    """`many7` is `one7` plus an offset that all stems share."""
    rng = np.random.default_rng(0)
    stems, offset = rng.standard_normal((STEMS, DIMS)), rng.standard_normal(DIMS)
    return np.stack([stems, stems + offset], axis=1).reshape(-1, DIMS)


def create_noisy_model(noise, seed=1, words=WORDS, **options):
    vectors = create_true_vectors()[: len(words)]
    vectors += noise * np.random.default_rng(seed).standard_normal(vectors.shape)
    return Embeddings.from_raw(words, vectors.astype(np.float32), **options)


def create_model(**vectors):
    return Embeddings.from_raw(list(vectors), np.array(list(vectors.values()), np.float32))


def write_pairs(path, count=200):
    true_model = create_noisy_model(0)
    pairs = np.random.default_rng(0).choice(WORDS, (count, 2))
    path.write_text("".join(f"{a}\t{b}\t{true_model[a] @ true_model[b]:.1f}\n" for a, b in pairs if a != b))
    return path


def write_analogies(path, stems=24):
    lines = []
    for name, stem_range in (("early", range(stems // 2)), ("late", range(STEMS - stems // 2, STEMS))):
        lines += [f": {name}", *(f"one{i} many{i} one{j} many{j}" for i, j in permutations(stem_range, 2))]
    path.write_text("\n".join(lines))
    return path


def write_treebank(path):
    tags = {"o": "NOUN", "m": "VERB"}
    path.write_text("".join(f"1\t{word}\t_\t{tags[word[0]]}\t_\t_\t0\troot\t_\t_\n\n" for word in WORDS))
    return path


def score_model(model, path, **settings):
    dataset = Benchmark.of(path, **settings).load()
    return dataset, evaluate(model, [dataset])[0]
