"""A sweep as a gensim user would write it. Arguments: CORPUS DIRECTORY RUNS (a JSON list of train settings).

DIRECTORY holds the benchmarks as `*.pairs` and `*.questions`, and receives the models and `scores.csv`.
"""

import csv
import json
import sys
from pathlib import Path

from gensim.models import Word2Vec

corpus, directory, runs = sys.argv[1], Path(sys.argv[2]), json.loads(sys.argv[3])
with (directory / "scores.csv").open("w", newline="") as file:
    writer = csv.writer(file)
    for index, run in enumerate(runs):
        vectors = Word2Vec(
            corpus_file=corpus,
            sg=1,
            vector_size=run["dims"],
            window=run["context"],
            negative=run["ns"],
            sample=run["discard"],
            alpha=run["lr"],
            min_count=run["mincount"],
            epochs=run["epochs"],
            seed=run["seed"],
            workers=run["threads"],
        ).wv
        vectors.save_word2vec_format(str(directory / f"{index}.bin"), binary=True)
        for path in directory.glob("*.pairs"):
            writer.writerow([index, path.stem, vectors.evaluate_word_pairs(str(path))[1][0]])
        for path in directory.glob("*.questions"):
            writer.writerow([index, path.stem, vectors.evaluate_word_analogies(str(path))[0]])
