"""Trains with gensim in the peer environment. Arguments: CORPUS OUTPUT SETTINGS (train settings as JSON)."""

import json
import sys

from gensim.models import FastText, Word2Vec

corpus, output, settings = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
options = {
    "corpus_file": corpus,
    "sg": int(settings["model"] != "cbow"),
    "vector_size": settings["dims"],
    "window": settings["context"],
    "negative": settings["ns"],
    "sample": settings["discard"],
    "alpha": settings["lr"],
    "min_count": settings["mincount"],
    "epochs": settings["epochs"],
    "workers": settings["threads"],
    "seed": settings["seed"],
}
if settings["subwords"] == "none":
    model = Word2Vec(**options)
else:
    model = FastText(
        **options, bucket=2 ** settings["buckets"], min_n=settings["minn"], max_n=settings["maxn"]
    )
if settings.get("format") == "word2vec":
    model.wv.save_word2vec_format(output, binary=True)
else:
    model.wv.save(output)  # gensim's fastest format that supports lookups.
