"""Parses and formats lines of decimal numbers."""

from cython.parallel cimport prange
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy
from floats cimport MAX_EXPONENT, MAX_FLOAT_WIDTH, parse_float, format_float
from packed cimport get_address

import numpy as np


cdef double[::1] power_table = np.array([float(f"1e{power}") for power in range(-MAX_EXPONENT, MAX_EXPONENT + 1)])
cdef const double* powers = &power_table[<int>MAX_EXPONENT]


cdef inline bint is_blank(char byte) noexcept nogil:
    return byte == c" " or c"\t" <= byte <= c"\r"


cdef inline const char* skip_delimiters(const char* cursor, const char* end, char delimiter) noexcept nogil:
    while cursor < end and (cursor[0] == delimiter or is_blank(cursor[0])):
        cursor += 1
    return cursor


cdef inline const char* skip_padding(const char* cursor, const char* end, char delimiter) noexcept nogil:
    """Skip the blanks before a field. A tab that is the delimiter is not padding."""
    while cursor < end and is_blank(cursor[0]) and (delimiter == c" " or cursor[0] != delimiter):
        cursor += 1
    return cursor


cdef inline const char* find_next_field(const char* cursor, const char* end, char delimiter) noexcept nogil:
    """Return the start of the field after the delimiter at `cursor`, or NULL if there is no delimiter."""
    if cursor == end or not (cursor[0] == delimiter or (delimiter == c" " and is_blank(cursor[0]))):
        return NULL
    return skip_padding(cursor + 1, end, delimiter)


def find_lines(const uint8_t[::1] data, int64_t offset, char line_end, char delimiter, int64_t max_count):
    """Return the [start, stop] of up to `max_count` lines from `offset` that have a non-empty field."""
    cdef const char* text = <const char*>get_address(data)
    cdef const char* end = text + data.shape[0]
    cdef const char* start = text + offset
    cdef const char* stop
    offsets = []
    while start < end and len(offsets) < 2 * max_count:
        stop = <const char*>memchr(start, line_end, end - start)
        if stop == NULL:
            stop = end
        if skip_delimiters(start, stop, delimiter) < stop:
            offsets.append(start - text)
            offsets.append(stop - text)
        start = stop + 1
    return np.array(offsets, np.int64).reshape(-1, 2)


cdef struct Layout:
    char delimiter  # A space matches any run of blanks.
    bint has_quoting
    int64_t word_index, vector_start, dims, column_count


cdef inline const char* scan_label(
    const char* cursor, const char* end, const Layout* layout, const char** start, const char** stop
) noexcept nogil:
    """Write the bounds of a text field to `start` and `stop`. Return its end, or NULL for an open quote."""
    start[0] = cursor
    if layout.has_quoting and cursor < end and cursor[0] == c'"':
        start[0], stop[0] = cursor + 1, <const char*>memchr(cursor + 1, c'"', end - cursor - 1)
        return stop[0] + 1 if stop[0] else NULL
    while cursor < end and cursor[0] != layout.delimiter and not (layout.delimiter == c" " and is_blank(cursor[0])):
        cursor += 1
    stop[0] = cursor
    while stop[0] > start[0] and is_blank(stop[0][-1]):
        stop[0] -= 1
    return cursor


cdef bint parse_line(
    const char* text, const int64_t* line, const Layout* layout, int64_t* word_span, float* vector
) noexcept nogil:
    """Write the line's values to `vector` and its word's offsets to `word_span`. Return False if irregular."""
    cdef const char* cursor = text + line[0]
    cdef const char* end = text + line[1]
    cdef const char* start
    cdef const char* stop
    cdef char delimiter = layout.delimiter
    cdef int64_t column = 0, dimension
    word_span[0] = word_span[1] = 0
    cursor = skip_padding(cursor, end, delimiter)
    while True:
        if column == layout.vector_start:
            for dimension in range(layout.dims - 1):
                cursor = parse_float(cursor, end, vector + dimension, powers)
                cursor = find_next_field(cursor, end, delimiter) if cursor else NULL
                if cursor == NULL:
                    return False
            cursor = parse_float(cursor, end, vector + layout.dims - 1, powers)
            column += layout.dims
        else:
            cursor = scan_label(cursor, end, layout, &start, &stop)
            if cursor and column == layout.word_index:
                if start == stop:
                    return False
                word_span[0], word_span[1] = start - text, stop - text
            column += 1
        if cursor and column >= layout.column_count:
            return skip_delimiters(cursor, end, delimiter) == end
        cursor = find_next_field(cursor, end, delimiter) if cursor else NULL
        if cursor == NULL:
            return False


def parse_lines(
    const uint8_t[::1] data, const int64_t[:, ::1] lines, char delimiter, bint has_quoting, int64_t word_index,
    int64_t vector_start, int64_t column_count, float[:, ::1] matrix, int threads,
):
    """Write each line's vector to `matrix` (line_count, dims), and return the [start, stop] of each word.

    Column indices start at 0. The start of the word is -1 for a line that does not fit the layout.
    """
    cdef const char* text = <const char*>get_address(data)
    cdef Layout layout = Layout(delimiter, has_quoting, word_index, vector_start, matrix.shape[1], column_count)
    result = np.empty((lines.shape[0], 2), np.int64)
    cdef int64_t[:, ::1] word_spans = result
    cdef int64_t row
    for row in prange(lines.shape[0], nogil=True, num_threads=threads, schedule="dynamic", chunksize=256):
        if not parse_line(text, &lines[row, 0], &layout, &word_spans[row, 0], &matrix[row, 0]):
            word_spans[row, 0] = -1
    return result


def format_lines(
    const uint8_t[::1] data, const int64_t[::1] bounds, const float[:, ::1] matrix, char delimiter
):
    """Return one line per row: its word unless that is empty, then the shortest exact decimals."""
    cdef int64_t row_count = matrix.shape[0], dims = matrix.shape[1], row, column, size
    output = np.empty(bounds[row_count] - bounds[0] + row_count * (dims * MAX_FLOAT_WIDTH + 1), np.uint8)
    cdef char* start = <char*>get_address(output)
    cdef char* cursor = start
    cdef const uint8_t* words = get_address(data)
    with nogil:
        for row in range(row_count):
            size = bounds[row + 1] - bounds[row]
            memcpy(cursor, words + bounds[row], size)
            cursor += size
            for column in range(dims):
                if column or size:
                    cursor[0] = delimiter
                    cursor += 1
                cursor = format_float(cursor, matrix[row, column], powers)
            cursor[0] = c"\n"
            cursor += 1
    return output[:cursor - start]
