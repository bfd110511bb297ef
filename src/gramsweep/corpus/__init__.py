"""Converts files or sentences to normalised text."""

from typing import TYPE_CHECKING

from gramsweep.lazy import create_lazy_getattr

if TYPE_CHECKING:
    from gramsweep.corpus.normalisation import normalise_corpus
    from gramsweep.corpus.paths import find_corpus_files
    from gramsweep.corpus.queries import create_sentence_tokenizer, create_word_normaliser
    from gramsweep.corpus.sources import Source

__all__ = [
    "Source",
    "create_sentence_tokenizer",
    "create_word_normaliser",
    "find_corpus_files",
    "normalise_corpus",
]
__getattr__ = create_lazy_getattr(
    __name__,
    {
        "Source": "sources",
        "create_sentence_tokenizer": "queries",
        "create_word_normaliser": "queries",
        "find_corpus_files": "paths",
        "normalise_corpus": "normalisation",
    },
)
