"""word2vec's binary format: a line `word_count dims`, then each word, a space and `dims` float32 values."""

import re

import numpy as np

from gramsweep.embeddings import Embeddings
from gramsweep.embeddings.rows import Floats
from gramsweep.formats.binary_reader import BinaryReader
from gramsweep.formats.read_options import ReadOptions
from gramsweep.formats.validation import check_dims, create_count_error, create_format_error
from gramsweep.formats.word_rules import create_deduplicated_model
from gramsweep.formats.writer import Writer, compute_raw_vectors
from gramsweep.kernels import records
from gramsweep.vocabulary.strings import Bytes, Strings

HEADER = re.compile(rb"(?:\xef\xbb\xbf)?[ \t]*(\d{1,30})[ \t]+(\d{1,30})[ \t]*\r?\n")


def read_model(data: Bytes, options: ReadOptions) -> Embeddings:
    return create_deduplicated_model(*read_records(data, options.threads), options.threads)


def read_records(data: Bytes, threads: int) -> tuple[Strings, Floats]:
    if not (header := HEADER.match(data[:100].tobytes())):
        raise create_format_error("the first line is not `word_count dims`")
    word_count, dims = int(header[1]), int(header[2])
    check_dims(dims)
    reader = BinaryReader(data, header.end())
    strings, values = reader.read_terminated_strings(word_count, "words", ord(" "), 4 * dims, threads)
    if reader.remaining_bytes > 100 or data[reader.offset :].tobytes().strip():
        extra_spans = records.scan_terminated(data, reader.offset, reader.remaining_bytes, ord(" "), 4 * dims)
        if extra_count := extra_spans.shape[1]:
            raise create_count_error(word_count, word_count + extra_count, "words")
        raise create_format_error(f"{reader.remaining_bytes:,} bytes follow the last vector")
    return strings, values.view(np.float32)


def write_model(model: Embeddings, writer: Writer) -> None:
    def pack_records(span: slice) -> Bytes:
        trailers = np.empty((span.stop - span.start, 4 * model.dims + 2), np.uint8)
        trailers[:, 0], trailers[:, -1] = ord(" "), ord("\n")
        trailers[:, 1:-1] = compute_raw_vectors(model, span).view(np.uint8)
        return model.strings.get_slice(span).join_with_affixes(after=trailers)

    writer.write(f"{len(model)} {model.dims}\n".encode())
    writer.write_blocks(pack_records, len(model), model.dims)
