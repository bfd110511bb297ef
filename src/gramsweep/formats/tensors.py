"""Formats that store only the matrix. The words are in a sidecar file, one per line."""

import json
import struct

import numpy as np

from gramsweep.embeddings import Embeddings
from gramsweep.errors import InputError
from gramsweep.formats.read_options import ReadOptions
from gramsweep.formats.text_table import Layout, TextTable
from gramsweep.formats.validation import check_dims
from gramsweep.formats.word_rules import create_deduplicated_model
from gramsweep.formats.writer import Writer, compute_raw_vectors
from gramsweep.io.compression import open_text
from gramsweep.kernels.decimals import format_lines
from gramsweep.vocabulary.strings import Bytes, Strings


def write_safetensors(model: Embeddings, writer: Writer) -> None:
    """Write one tensor named `weight`, as `torch.nn.Embedding` expects.

    The safetensors package would need the whole raw matrix in memory, and the format is only this header.
    """
    shape, size = [len(model), model.dims], 4 * len(model) * model.dims
    header = json.dumps({"weight": {"dtype": "F32", "shape": shape, "data_offsets": [0, size]}}).encode()
    header += b" " * (-len(header) % 8)
    writer.write(struct.pack("<Q", len(header)) + header)
    writer.write_blocks(lambda span: compute_raw_vectors(model, span), len(model), model.dims)


def read_projector(data: Bytes, options: ReadOptions) -> Embeddings:
    if not options.word_list_path:
        raise InputError("the matrix has no words, and there is no NAME.metadata.tsv beside NAME.tsv")
    with open_text(options.word_list_path, errors="surrogateescape") as file:
        words = [line.removesuffix("\n") for line in file if line.strip()]  # TensorBoard skips blank lines.
    if words and "\t" in words[0]:  # Metadata with several columns has a header; the label comes first.
        words = [line.partition("\t")[0] for line in words[1:]]
    table = TextTable.sample_file(data)
    check_dims(dims := len(table.head[0].fields) if table.head else 0)
    _, vectors = table.read_rows(0, Layout(-1, 0, dims, dims), options.threads)
    if len(words) != len(vectors):
        raise InputError(f"{options.word_list_path} lists {len(words):,} words for {len(vectors):,} vectors")
    return create_deduplicated_model(Strings.pack(words), vectors, options.threads)


def write_projector(model: Embeddings, writer: Writer) -> None:
    def format_block(span: slice) -> Bytes:
        vectors = compute_raw_vectors(model, span)
        return format_lines(np.empty(0, np.uint8), np.zeros(len(vectors) + 1, np.int64), vectors, ord("\t"))

    writer.write_blocks(format_block, len(model), model.dims)
