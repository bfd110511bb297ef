"""Hints for the parameter names of gensim, fastText and word2vec."""

import re
from collections.abc import Collection

from gramsweep.errors import suggest_choice

# Each entry maps names to a hint. Our own keys stand in backticks, as `key` or `key: value`.
_HINTS = {
    "vector_size size dim": "did you mean `dims`?",
    "window ws window_size": "did you mean `context`?",
    "epoch iter": "did you mean `epochs`?",
    "alpha start_alpha learning_rate": "did you mean `lr`?",
    "negative neg": "did you mean `ns`?",
    "ns_exponent": "did you mean `noise_power`?",
    "sample t": "did you mean `discard`?",
    "max_final_vocab": "did you mean `target_size`?",
    "max_vocab_size": "counting is exact and within the available memory; `target_size` limits the words",
    "trim_rule": "limit the words with `mincount` or `target_size`",
    "workers thread n_jobs": "did you mean `threads`?",
    "random_state": "did you mean `seed`?",
    "sg cbow": "use `model: skipgram` or `model: cbow`",
    "bucket": "did you mean `buckets`? It is an exponent: 21 gives 2,097,152 buckets",
    "batch_words": "did you mean `batch_size`?",
    "pretrained_vectors update": "did you mean `init_from`?",
    "save_output": "did you mean `keep_context`?",
    "binary": "use `format: word2vec` or `format: textdims`",
    "input sentences corpus_file corpus_iterable train": "the corpus is the first argument",
    "output": "the output file is the argument after the corpus",
    "callbacks": "gramsweep.train takes one function, as callback=",
    "hs": "there is no hierarchical softmax; remove it, or see `loss`",
    "shrink_windows": "each token draws a radius up to `context`; `whole_line` takes every token of a line",
    "word_ngrams": "`subwords: none` turns character n-grams off, and `phrases` joins word pairs",
    "min_alpha end_alpha lr_update_rate": "`lr` always decays linearly to zero; remove it",
    "cbow_mean": "CBOW always takes the mean; remove it",
    "compute_loss": "the loss is always logged, and stored as model.loss_history; remove it",
    "sorted_vocab": "words are always sorted by count; remove it",
    "hashfxn": "the initial weights depend only on `seed`; remove it",
    "total_examples total_words word_count read_vocab": "the corpus is counted before training; remove it",
    "save_vocab": "the model stores its word counts; remove it",
    "verbose debug report_delay": "progress goes to the logger 'gramsweep'; remove it",
    "null_word queue_factor comment classes": "it has no counterpart; remove it",
    "label min_count_label": "there is no supervised training; remove it",
    "cutoff retrain qnorm qout dsub": "quantise the trained model with gramsweep convert",
    "autotune_validation autotune_metric autotune_predictions autotune_duration autotune_modelsize "
    "autotune_validation_file": "search for settings with the workflow's config",
}
_VALUE_HINTS = {
    ("loss", "ns"): "did you mean 'negative-sampling'?",
    ("loss", "hs"): "there is no hierarchical softmax; choose negative-sampling, sampled-softmax or softmax",
    ("model", "sg"): "did you mean 'skipgram'?",
    ("minn", "0"): "to train without n-grams, set subwords to none",
    ("maxn", "0"): "to train without n-grams, set subwords to none",
    ("discard", "0"): "to keep every token, set it to 1",
}


def _normalise_name(name: str) -> str:
    return re.sub("[-_]", "", name).lower()


def find_key_hint(name: str, known: Collection[str]) -> str | None:
    """Return the hint for another tool's `name`, or for another spelling of one of the `known` keys."""
    hints = {other: hint for names, hint in _HINTS.items() for other in names.split()}
    hints |= {key: f"did you mean `{key}`?" for key in known}
    return {_normalise_name(other): hint for other, hint in hints.items()}.get(_normalise_name(name))


def suggest_key(name: str, known: Collection[str]) -> str:
    """Return the hint that ends the message about an unknown keyword or config key."""
    hint = find_key_hint(name, known)
    return hint.replace("`", "'") if hint else suggest_choice(name, known)


def find_value_hint(name: str, value: object) -> str | None:
    """Return the hint for an invalid `value` that the key `name` has in another tool."""
    if name == "buckets" and re.fullmatch("[0-9]{3,20}", str(value)):
        return (
            f"it is an exponent: for {int(str(value)):,} buckets, give {(int(str(value)) - 1).bit_length()}"
        )
    return _VALUE_HINTS.get((name, str(value).lower().removesuffix(".0")))
