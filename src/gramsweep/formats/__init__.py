"""Reading and writing models. A format is a module with a reader and a writer, and an entry in `FORMATS`."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gramsweep.embeddings import Embeddings
from gramsweep.embeddings.floret import convert_to_floret
from gramsweep.errors import InputError, SettingsError, suggest_choice
from gramsweep.formats import fasttext, finalfusion, floret, tensors, text, word2vec
from gramsweep.formats.detection import detect_format
from gramsweep.formats.input_file import map_file
from gramsweep.formats.overwrite import check_file_is_replaceable, mark_as_output
from gramsweep.formats.read_options import ReadOptions
from gramsweep.formats.word_rules import WordRule, check_words, escape_words
from gramsweep.formats.writer import Writer, open_writer
from gramsweep.io.compression import COMPRESSED_SUFFIXES
from gramsweep.io.files import StrPath, write_atomically
from gramsweep.machine import resolve_thread_count
from gramsweep.vocabulary.strings import Bytes, Strings

if TYPE_CHECKING:
    from gramsweep.settings.train import TrainSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Format:
    suffix: str
    read: Callable[[Bytes, ReadOptions], Embeddings] | None
    write: Callable[[Embeddings, Writer], None]
    word_rule: WordRule | None
    keeps_subwords: bool = False
    word_list_suffix: str | None = None


_NO_SPACE, _NO_NUL = WordRule(" \t\n\v\f\r\0"), WordRule("\0")
_UTF8, _ONE_LINE = (
    WordRule(requires_utf8=True),
    WordRule("\t\n\r", requires_utf8=True, rejects_blank_words=True),
)
FORMATS = {
    "finalfusion": Format(".fifu", finalfusion.read_model, finalfusion.write_model, _UTF8, True),
    "fasttext": Format(".ft.bin", fasttext.read_model, fasttext.write_model, _NO_NUL, True),
    "word2vec": Format(".w2v.bin", word2vec.read_model, word2vec.write_model, _NO_SPACE),
    "text": Format(".txt", text.read_model, text.write_model, _NO_SPACE),
    "textdims": Format(".vec", text.read_model_with_shape, text.write_model_with_shape, _NO_SPACE),
    "floret": Format(".floret", floret.read_model, floret.write_model, None, True),
    "floret-bin": Format(".floret.bin", fasttext.read_model, fasttext.write_floret_model, _NO_NUL, True),
    "safetensors": Format(".safetensors", None, tensors.write_safetensors, _ONE_LINE, False, ".words.txt"),
    "projector": Format(
        ".tsv", tensors.read_projector, tensors.write_projector, _ONE_LINE, False, ".metadata.tsv"
    ),
}


def get_format(name: str) -> Format:
    if name.lower() not in FORMATS:
        raise SettingsError(f"format: {name!r} is not a format; {suggest_choice(name, FORMATS)}")
    return FORMATS[name.lower()]


def find_format_by_suffix(path: StrPath) -> str | None:
    """Return the name of the format whose suffix `path` has, ignoring a compression suffix."""
    name = _remove_compression_suffix(path).name.lower()
    return next((format for format, entry in FORMATS.items() if name.endswith(entry.suffix)), None)


def resolve_format(path: StrPath, format: str | None = None) -> str:
    """Return the name of the output format: `format`, or else that of the suffix, or else finalfusion."""
    name = format or find_format_by_suffix(path) or "finalfusion"
    get_format(name)
    return name.lower()


def get_word_list_path(path: StrPath, format: str) -> Path | None:
    """Return the path of the sidecar file that lists the words, if `format` has one."""
    suffix = get_format(format).word_list_suffix
    return _remove_compression_suffix(path).with_suffix(suffix) if suffix else None


def _remove_compression_suffix(path: StrPath) -> Path:
    return Path(path).with_suffix("") if Path(path).suffix in COMPRESSED_SUFFIXES else Path(path)


def check_output_is_replaceable(path: StrPath, format: str, overwrite: bool = False) -> None:
    """Raise an error if saving to `path` would fail, or would replace a file that may not be a model."""
    path = Path(path).expanduser()
    for output_path in filter(None, [path, get_word_list_path(path, format)]):
        check_file_is_replaceable(output_path, overwrite)


def check_words_are_writable(words: Sequence[str], format: str) -> None:
    """Raise InputError if `format` cannot store one of `words`."""
    if rule := get_format(format).word_rule:
        check_words(Strings.pack(words), rule, format)


def check_exportable(format: str, settings: TrainSettings) -> None:
    """Raise SettingsError if a model trained with `settings` could not be written in `format`."""
    has_fasttext_hash = settings.subwords == "buckets" and settings.hash_indexer == "fasttext"
    if get_format(format) is FORMATS["fasttext"] and not (has_fasttext_hash or settings.subwords == "none"):
        raise SettingsError(
            f"{fasttext.HASH_REQUIREMENT}; "
            "set subwords to buckets and hash_indexer to fasttext, or choose another format"
        )


def load(
    path: StrPath,
    format: str | None = None,
    *,
    word_column: str | int | None = None,
    vector_columns: str | None = None,
    threads: int | None = None,
) -> Embeddings:
    """Load a model from a file, which may be compressed.

    Parameters
    ----------
    path : str or path-like
        The model file. An uncompressed finalfusion file is memory-mapped, not read.
    format : str, optional
        One of "finalfusion", "fasttext", "word2vec", "text", "textdims", "floret", "floret-bin" and
        "projector". By default it is detected from the content.
    word_column : str or int, optional
        In a text table, the column that holds the words: a name from the header, or a number from 1. It is
        needed only if several columns could hold them.
    vector_columns : str, optional
        In a text table, the dimensions as an inclusive range "FIRST:LAST" of names or numbers. An omitted
        end is the first or the last column.
    threads : int, optional
        The number of threads. By default, all available CPUs.

    Returns
    -------
    Embeddings

    Raises
    ------
    InputError
        If the file is corrupt, ambiguous, or not a model.

    Examples
    --------
    >>> model = gramsweep.load("model.fifu")
    >>> items = gramsweep.load("items.csv", word_column="sku", vector_columns="emb_0:emb_63")
    """
    return load_with_format(
        path, format, word_column=word_column, vector_columns=vector_columns, threads=threads
    )[0]


def load_with_format(
    path: StrPath,
    format: str | None = None,
    *,
    word_column: str | int | None = None,
    vector_columns: str | None = None,
    threads: int | None = None,
) -> tuple[Embeddings, str]:
    """Like `load`, and also return the name of the format."""
    try:
        data = map_file(model_path := Path(path).expanduser())
        word_list_path = get_word_list_path(model_path, "projector")
        if word_list_path and not word_list_path.is_file():
            word_list_path = None
        options = ReadOptions(resolve_thread_count(threads), word_column, vector_columns, word_list_path)
        format = (format or detect_format(data, options)).lower()
        if not (read_model := get_format(format).read):
            raise SettingsError(f"format: {format} is write-only; load the model that it was made from")
        if options.selects_columns and not format.startswith("text"):
            raise SettingsError(
                f"word_column and vector_columns apply to text tables, and {path} is {format}"
            )
        return read_model(data, options), format
    except InputError as error:
        raise InputError(f"{path}{f' (read as {format})' if format else ''}: {error}") from None


def save_model(
    model: Embeddings, path: StrPath, format: str | None, overwrite: bool, escape: bool, threads: int | None
) -> None:
    """Implements `Embeddings.save`."""
    format, path, threads = (
        resolve_format(path, format),
        Path(path).expanduser(),
        resolve_thread_count(threads),
    )
    check_output_is_replaceable(path, format, overwrite)
    entry = get_format(format)
    if not len(model) and not (entry.keeps_subwords and model.indexer):
        raise InputError(f"the model has no words to write as {format}; choose finalfusion or floret")
    if entry.word_rule:
        model = escape_words(model, entry.word_rule) if escape else model
        check_words(model.strings, entry.word_rule, format)
    if model.indexer and not entry.keeps_subwords:
        log.warning("%s stores no subwords, so %s has no vectors for unknown words.", format, path.name)
    # Neither temporary file is renamed until both are complete.
    with ExitStack() as stack:
        temporary_path = stack.enter_context(write_atomically(path))
        if word_list_path := get_word_list_path(path, format):
            word_list = model.strings.join_with_affixes(after=b"\n")
            stack.enter_context(write_atomically(word_list_path)).write_bytes(word_list.data)
        if format.startswith("floret"):
            model = convert_to_floret(model, threads=threads)
        with open_writer(temporary_path, threads) as writer:
            entry.write(model, writer)
    for output_path in filter(None, [path, word_list_path]):
        mark_as_output(output_path)
