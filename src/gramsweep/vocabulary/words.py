"""The count stage: the vocabulary and its word counts."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

import numpy as np
from numpy.typing import NDArray

from gramsweep.corpus.escaping import escape_tokens, unescape_tokens
from gramsweep.corpus.token_counts import count_tokens
from gramsweep.errors import InputError
from gramsweep.io.files import write_atomically
from gramsweep.machine import resolve_thread_count
from gramsweep.settings.train import TrainSettings
from gramsweep.vocabulary.cutoff import get_min_count, rank_by_count


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Words from most to least frequent. `total_tokens` includes the words below the cutoff."""

    words: list[str]
    counts: NDArray[np.int64]
    total_tokens: int

    def __len__(self) -> int:
        return len(self.words)

    def encode_words(self) -> bytes:
        """Returns the words as lines of normalised text."""
        return "\n".join([*escape_tokens(self.words), ""]).encode()

    def save(self, path: Path) -> None:
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            words = np.frombuffer(self.encode_words(), np.uint8)
            np.savez(file, words=words, counts=self.counts, total_tokens=self.total_tokens)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            words = unescape_tokens(stored["words"].tobytes().decode().split("\n")[:-1])
            return cls(words, stored["counts"], int(stored["total_tokens"]))


def count_vocabulary(text: Path, settings: TrainSettings, *, threads: int | None = None) -> Vocabulary:
    """Counts the normalised text at `text` exactly, and applies the cutoff."""
    with text.open("rb") as file:
        return build_vocabulary(file, settings, text.parent, threads=threads)


def build_vocabulary(
    file: IO[bytes],
    settings: TrainSettings,
    spill_directory: Path | None = None,
    *,
    threads: int | None = None,
) -> Vocabulary:
    hint = "raise mincount" if settings.target_size is None else "lower target_size"
    with count_tokens(file, spill_directory, resolve_thread_count(threads)) as counter:
        shard_counts = (table.get_values() for table in counter.iterate_shards())
        min_count = get_min_count(shard_counts, settings.mincount, settings.target_size)
        words, counts, total_count = counter.select_frequent(min_count, hint)
    if not words:
        hint = "lower mincount" if settings.target_size is None else "raise target_size"
        raise InputError(
            f"the vocabulary is empty: no word occurs {min_count} times among the {total_count:,} tokens; "
            f"{hint} or use more text"
        )
    words = unescape_tokens(words)
    order = rank_by_count(words, counts)
    return Vocabulary([words[i] for i in order.tolist()], counts[order], total_count)
