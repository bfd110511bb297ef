"""Prints the hashes of small models' weights, for comparison between machines. scripts/test-arm runs it."""

import hashlib
import random

import gramsweep

CASES = [
    {"model": "skipgram", "subwords": "none", "dims": 300},
    {"model": "skipgram", "buckets": 10},
    {"model": "dirgram", "subwords": "ngrams"},
    {"model": "structgram", "subwords": "none", "dims": 100},
    {"model": "cbow", "buckets": 10},
    {"model": "cbow", "subwords": "none", "position_weights": True},
    {"subwords": "none", "loss": "softmax"},
    {"subwords": "none", "loss": "sampled-softmax"},
    {"buckets": 10, "optimizer": "adam", "lr": 0.01},
]

rng = random.Random(0)
words = ["".join(rng.choices("abcdefgh", k=5)) for _ in range(300)]
lines = [rng.choices(words, [1 / rank for rank in range(1, 301)], k=rng.randint(1, 30)) for _ in range(500)]
for keys in CASES:
    model = gramsweep.train(lines, **{"dims": 40, "epochs": 2, "discard": 0.01, "batch_size": 256} | keys)
    print(keys, hashlib.sha256(model.vectors.tobytes() + model.norms.tobytes()).hexdigest())
