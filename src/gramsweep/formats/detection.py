"""Detects the format of a model file from its content."""

import logging
import re
from pathlib import Path

from gramsweep.errors import InputError
from gramsweep.formats import fasttext, finalfusion, floret, word2vec
from gramsweep.formats.headers import count_header_lines, parse_shape
from gramsweep.formats.input_file import map_file
from gramsweep.formats.read_options import ReadOptions
from gramsweep.formats.text_table import TextTable, count_numbers, count_trailing_numbers
from gramsweep.io.compression import open_binary
from gramsweep.vocabulary.strings import Bytes

log = logging.getLogger(__name__)
_HEAD_BYTES = 1 << 12
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1f]")
_PICKLE = rb"(?s)\x80[\x02-\x05]"
_GENSIM_PICKLE = (
    "is a gensim pickle, which is never loaded because it could run code; export it in gensim with"
)
_UNSUPPORTED_SIGNATURES = {
    rb"\xff\xfe|\xfe\xff": "is UTF-16 text; save it as UTF-8",
    _PICKLE + rb".{,40}gensim\.models\.keyedvectors": (
        f'{_GENSIM_PICKLE} KeyedVectors.load(PATH).save_word2vec_format("model.w2v.bin", binary=True)'
    ),
    _PICKLE + rb".{,40}gensim\.models\.fasttext": (
        f'{_GENSIM_PICKLE} gensim.models.fasttext.save_facebook_model(FastText.load(PATH), "model.ft.bin"), '
        'or for a .kv file KeyedVectors.load(PATH).save_word2vec_format("model.w2v.bin", binary=True)'
    ),
    _PICKLE + rb".{,40}gensim\.": (
        f'{_GENSIM_PICKLE} Word2Vec.load(PATH).wv.save_word2vec_format("model.w2v.bin", binary=True)'
    ),
    _PICKLE: "is a Python pickle, which is never loaded because it could run code; "
    "unpickle it yourself if you trust it, and use Embeddings.from_raw(words, vectors)",
    rb"\x93NUMPY": "is a NumPy array without words; use Embeddings.from_raw(words, numpy.load(path))",
    rb"(?s).{4}\0{4}\{": "is safetensors, which is write-only; load the model that it was made from",
    rb"(?i)\s*<(!doctype|html)[ >]\s*\D": "is a web page, not a model; download it again",
    rb"version https://git-lfs": "is a Git LFS pointer, not the model; run `git lfs pull`",
}


def detect_format(data: Bytes, options: ReadOptions) -> str:
    head = data[:_HEAD_BYTES].tobytes()
    if format := _detect_signature(head):
        return format
    for signature, reason in _UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, head):
            raise InputError(reason)
    table = TextTable.sample_file(data)
    if _is_word2vec_binary(head, table):
        return "word2vec"
    if not table.head:
        return "text"
    _, text, fields = table.head[0]
    if floret.HEADER.fullmatch(text):
        return "floret"
    is_tab_separated_matrix = count_numbers(text.strip().split("\t")) == len(fields)
    if options.word_list_path and is_tab_separated_matrix and not options.selects_columns:
        return "projector"
    first_line = count_header_lines(table)
    if first_line == len(table.head) or not (shape := parse_shape(table.head[first_line].text)):
        return "text"
    if shape[1] == 1:
        log.warning("Read `%d %d` as a header (textdims). If it is a vector, name the format text.", *shape)
    return "textdims"


def is_certainly_model(path: Path) -> bool:
    """Return True if the file at `path` is in a binary model format. Text is never certainly a model."""
    try:
        with open_binary(path) as stream:
            head = stream.read(_HEAD_BYTES)
        if _detect_signature(head):
            return True
        # word2vec's format has no signature, so every record is checked against the header.
        if not word2vec.HEADER.match(head):
            return False
        data = map_file(path)
        return _is_word2vec_binary(head, TextTable.sample_file(data)) and bool(word2vec.read_records(data, 1))
    except InputError:
        return False


def _detect_signature(head: bytes) -> str | None:
    if re.match(re.escape(finalfusion.MAGIC[:4]) + rb"([\0-\x08]|\Z)", head):
        return "finalfusion"
    return "fasttext" if head.startswith(fasttext.MAGIC) or fasttext.has_unversioned_header(head) else None


def _is_word2vec_binary(head: bytes, table: TextTable) -> bool:
    """Return True if binary floats follow the header. The first word is skipped: it may contain any byte."""
    if not (header := word2vec.HEADER.match(head)):
        return False
    if len(table.head) > 1 and count_trailing_numbers(table.head[1].fields) == int(header[2]):
        return False
    values = head[header.end() :].partition(b" ")[2]
    return (
        bool(_CONTROL_BYTE.search(values)) or "\ufffd" in values.decode(errors="replace")[: _HEAD_BYTES // 4]
    )
