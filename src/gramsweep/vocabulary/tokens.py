"""The encode stage: the corpus as word ids, which is the input of training."""

import ctypes
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from gramsweep.corpus import Source
from gramsweep.corpus.normalisation import write_normalised_text
from gramsweep.corpus.token_counts import iterate_token_blocks
from gramsweep.io.files import write_atomically
from gramsweep.kernels.wordtable import WordTable
from gramsweep.machine import resolve_thread_count
from gramsweep.parallel import map_in_order
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TrainSettings
from gramsweep.vocabulary.words import Vocabulary, build_vocabulary

LINE_START = np.uint32(1 << 31)


@dataclass(frozen=True, eq=False)
class TrainingData:
    """`tokens` contains the ids of vocabulary words only, with `LINE_START` set on the first of each line."""

    vocabulary: Vocabulary
    tokens: NDArray[np.uint32]
    digest: str
    text: TextSettings


def encode_corpus(text: Path, vocabulary: Vocabulary, path: Path, *, threads: int | None = None) -> None:
    """Writes the token ids of the normalised text at `text` to `path`."""
    with (
        text.open("rb") as text_file,
        write_atomically(path) as temporary_path,
        temporary_path.open("wb") as file,
    ):
        file.writelines(_iterate_token_ids(text_file, vocabulary, threads))


def _iterate_token_ids(file: IO[bytes], vocabulary: Vocabulary, threads: int | None) -> Iterator[memoryview]:
    table = WordTable()
    table.add_tokens(vocabulary.encode_words(), assign_ids=True)
    blocks, line_ended = iterate_token_blocks(file), True
    for ids, ended_in_block in map_in_order(table.encode_tokens, blocks, resolve_thread_count(threads)):
        if line_ended and len(ids):
            ids[0] |= LINE_START
            line_ended = False
        line_ended |= ended_in_block
        yield ids.data


def map_tokens(file: Path | IO[bytes]) -> NDArray[np.uint32]:
    """Memory-maps token ids. The mapping stays valid after `file` is closed."""
    return np.asarray(np.memmap(file, np.uint32, mode="r"))


@contextmanager
def prepare_training_data(
    source: Source, text: TextSettings, settings: TrainSettings, *, threads: int | None = None
) -> Iterator[TrainingData]:
    """Normalises, counts and encodes `source`. The temporary files are unlinked, so a kill leaves none."""
    with tempfile.TemporaryFile() as text_file, tempfile.TemporaryFile() as token_file:
        digest = write_normalised_text(source, text, text_file, threads=threads)
        _release_heap()
        vocabulary = build_vocabulary(text_file, settings, threads=threads)
        token_file.writelines(_iterate_token_ids(text_file, vocabulary, threads))
        token_file.flush()
        tokens = map_tokens(token_file)
    _release_heap()
    yield TrainingData(vocabulary, tokens, digest, text)


def _release_heap() -> None:
    """Returns freed blocks to the system; glibc would retain them and raise the peak memory of training."""
    if trim_heap := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim_heap(0)
