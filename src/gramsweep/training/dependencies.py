"""A treebank as training data: each token, followed by its syntactic contexts."""

import hashlib
import json
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from gramsweep.corpus import create_word_normaliser, find_corpus_files
from gramsweep.corpus.conllu import Sentence, read_sentences
from gramsweep.errors import InputError
from gramsweep.io.files import StrPath
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.training.trees import Context, extract_contexts
from gramsweep.vocabulary import LINE_START, TrainingData, Vocabulary
from gramsweep.vocabulary.cutoff import get_min_count
from gramsweep.vocabulary.tokens import map_tokens

BLOCK_TOKENS = 1 << 22
DROPPED = -1


@dataclass(frozen=True, eq=False)
class DependencyData(TrainingData):
    """A line of `tokens` is a word's id and then, for each context, the vocabulary's size plus its rank."""

    context_counts: NDArray[np.int64]
    total_contexts: int


@contextmanager
def prepare_dependencies(
    paths: StrPath | Iterable[StrPath],
    settings: TrainSettings,
    text: TextSettings | None = None,
    *,
    threads: int | None = None,
) -> Iterator[DependencyData]:
    text = text or TextSettings()
    sentences = (
        sentence for path in find_corpus_files(paths) for sentence in read_sentences(path, text.encoding)
    )
    # The files have no name, so a killed process leaves nothing behind. A mapping outlives its file.
    with tempfile.TemporaryFile() as item_file, tempfile.TemporaryFile() as token_file:
        items, digest = _write_item_ids(sentences, settings, text, item_file)
        if not items:
            raise InputError("the treebank holds no sentences; give a CoNLL-U file")
        item_file.flush()
        stream = map_tokens(item_file)
        counts = np.zeros(len(items), np.int64)
        for block in _split_blocks(stream):
            counts += np.bincount(block & ~LINE_START, minlength=len(items))
        is_word = np.array([isinstance(item, str) for item in items])
        words = _select_by_count(items, counts, is_word, settings.mincount, settings.target_size, "")
        contexts = _select_by_count(
            items, counts, ~is_word, settings.context_mincount, settings.context_target_size, "context_"
        )
        new_ids = np.full(len(items), DROPPED)
        new_ids[words + contexts] = np.arange(len(words) + len(contexts))
        _remap_ids(stream, new_ids, token_file)
        token_file.flush()
        tokens = map_tokens(token_file)
        del stream
    vocabulary = Vocabulary([str(items[i]) for i in words], counts[words], int(counts[is_word].sum()))
    yield DependencyData(vocabulary, tokens, digest, text, counts[contexts], int(counts[~is_word].sum()))


def _write_item_ids(
    sentences: Iterable[Sentence], settings: TrainSettings, text: TextSettings, file: BinaryIO
) -> tuple[list[str | Context], str]:
    """Write words and contexts as ids in order of first occurrence. Return the items and a digest."""
    item_ids: dict[str | Context, int] = defaultdict(count().__next__)
    digest, normalise, line_start = hashlib.sha256(), create_word_normaliser(text), int(LINE_START)
    for sentence in sentences:
        sentence = sentence._replace(forms=list(map(normalise, sentence.forms)))
        digest.update(json.dumps([sentence.forms, sentence.heads, sentence.relations]).encode())
        line = array("I")
        for form, contexts in zip(sentence.forms, extract_contexts(sentence, settings), strict=True):
            line.append(item_ids[form] | line_start)
            line.extend(map(item_ids.__getitem__, contexts))
        line.tofile(file)
    return list(item_ids), digest.hexdigest()


def _split_blocks(stream: NDArray[np.uint32]) -> Iterator[NDArray[np.uint32]]:
    return (stream[start : start + BLOCK_TOKENS] for start in range(0, len(stream), BLOCK_TOKENS))


def _select_by_count(
    items: list[str | Context],
    counts: NDArray[np.int64],
    is_candidate: NDArray[np.bool_],
    mincount: int,
    target_size: int | None,
    prefix: str,
) -> list[int]:
    """Return the ids of the candidates that pass the cutoff, by descending count and then value."""
    min_count = get_min_count([counts[is_candidate]], mincount, target_size)
    kept = np.flatnonzero(is_candidate & (counts >= min_count)).tolist()
    if not kept:
        hint = f"lower {prefix}mincount" if target_size is None else f"raise {prefix}target_size"
        raise InputError(f"the {prefix.replace('_', ' ')}vocabulary is empty; {hint} or use more text")
    return sorted(kept, key=lambda item_id: (counts[item_id], items[item_id]), reverse=True)


def _remap_ids(stream: NDArray[np.uint32], new_ids: NDArray[np.int64], file: BinaryIO) -> None:
    """Write `new_ids[stream]`, without the dropped contexts and the lines of dropped words."""
    line_kept = False
    for block in _split_blocks(stream):
        ids, starts = new_ids[block & ~LINE_START], block >= LINE_START
        in_kept_line = np.concatenate([[line_kept], ids[starts] != DROPPED])[np.cumsum(starts)]
        file.write((ids | block & LINE_START)[in_kept_line & (ids != DROPPED)].astype(np.uint32).data)
        line_kept = in_kept_line[-1]
