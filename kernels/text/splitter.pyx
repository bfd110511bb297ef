"""Splits text into tokens by a table of per-character rules, which a Python callback fills on demand."""

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND
from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport calloc, free, malloc


cdef extern from "Python.h" nogil:
    uint32_t PyUnicode_READ(int kind, const void* data, Py_ssize_t index)
    bint Py_UNICODE_ISDECIMAL(uint32_t code_point)
    bint Py_UNICODE_ISSPACE(uint32_t code_point)


# A rule is the code point to write (a space for a separator) in bits 0 to 20, plus any of these flags.
cpdef enum:
    ISOLATED = 1 << 21       # The character is a token of its own.
    DROPPED = 1 << 22        # The character is omitted and does not end the token.
    ENDS_LINE = 1 << 23
    ENDS_SENTENCE = 1 << 24  # The line ends at the next white space, unless a word character precedes that.
    JOINS_WORDS = 1 << 25    # The character is kept between two word characters.
    JOINS_DIGITS = 1 << 26   # The character is kept between two decimal digits.

cdef enum:
    CODE_POINT_MASK = ISOLATED - 1
    CODE_POINT_COUNT = 0x110000
    SPACE = 32
    NEWLINE = 10

ctypedef struct TextView:
    int kind
    const void* data
    Py_ssize_t length


cdef inline uint32_t get_code_point(TextView text, Py_ssize_t i) noexcept nogil:
    return PyUnicode_READ(text.kind, text.data, i) if 0 <= i < text.length else SPACE


cdef inline uint8_t* write_utf8(uint8_t* output, uint32_t code_point) noexcept nogil:
    cdef int k, tail_size = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000)
    output[0] = (0xFF80 >> tail_size) | (code_point >> 6 * tail_size) if tail_size else code_point
    for k in range(tail_size):
        output[tail_size - k] = 0x80 | ((code_point >> 6 * k) & 0x3F)
    return output + tail_size + 1


cdef inline bint follows_separator(const uint8_t* output) noexcept nogil:
    return output[-1] == SPACE or output[-1] == NEWLINE


cdef inline uint8_t* write_separator(uint8_t* output, uint8_t separator) noexcept nogil:
    if not follows_separator(output):
        output[0] = separator
        return output + 1
    if separator == NEWLINE:
        output[-1] = NEWLINE
    return output


cdef class Splitter:
    """Calls `create_rule(character)` once for each distinct character. Thread-safe."""

    cdef object create_rule
    cdef uint32_t* rules  # (CODE_POINT_COUNT,): 0 until the character is first seen

    def __cinit__(self, create_rule):
        self.create_rule = create_rule
        self.rules = <uint32_t*>calloc(CODE_POINT_COUNT, sizeof(uint32_t))
        if self.rules == NULL:
            raise MemoryError

    def __dealloc__(self):
        free(self.rules)

    def split_text(self, str text not None):
        """Return UTF-8 with one space or line feed before, between and after the tokens."""
        cdef TextView view = TextView(PyUnicode_KIND(text), PyUnicode_DATA(text), len(text))
        cdef uint8_t* end
        # A character takes at most four bytes and two separators.
        cdef uint8_t* output = <uint8_t*>malloc(6 * view.length + 2)
        if output == NULL:
            raise MemoryError
        try:
            with nogil:
                output[0] = SPACE
                end = write_separator(self.write_tokens(view, output + 1), SPACE)
            return output[:end - output]
        finally:
            free(output)

    cdef uint8_t* write_tokens(self, TextView text, uint8_t* output) except NULL nogil:
        cdef const uint32_t* rules = self.rules
        cdef Py_ssize_t i = 0, sentence_end = text.length
        cdef uint32_t rule
        cdef bint was_separator
        while i < text.length:
            # Fast path for ASCII characters without flags; it has no branch on token boundaries.
            was_separator = follows_separator(output)
            while i < sentence_end:
                rule = rules[PyUnicode_READ(text.kind, text.data, i)]
                if rule - 1u >= 127u:
                    break
                output[0] = rule
                output += 1 - (was_separator & (rule == SPACE))
                was_separator = rule == SPACE
                i += 1
            if i == text.length:
                break
            rule = self.get_rule(text, i)
            if i == sentence_end:
                rule |= ENDS_LINE
                sentence_end = text.length
            if self.is_joiner(text, i, rule, output):
                output = write_utf8(output, get_code_point(text, i))
            else:
                output = self.apply_rule(output, rule)
                if rule & ENDS_SENTENCE and sentence_end == text.length:
                    sentence_end = self.find_sentence_end(text, i)
            i += 1
        return output

    cdef inline uint8_t* apply_rule(self, uint8_t* output, uint32_t rule) noexcept nogil:
        if rule & ISOLATED:
            output = write_separator(write_utf8(write_separator(output, SPACE), rule & CODE_POINT_MASK), SPACE)
        elif rule & CODE_POINT_MASK == SPACE:
            output = write_separator(output, SPACE)
        elif not rule & DROPPED:
            output = write_utf8(output, rule & CODE_POINT_MASK)
        return write_separator(output, NEWLINE) if rule & ENDS_LINE else output

    cdef inline uint32_t get_rule(self, TextView text, Py_ssize_t i) except 0 nogil:
        cdef uint32_t code_point = get_code_point(text, i)
        if self.rules[code_point] == 0:
            with gil:
                self.rules[code_point] = self.create_rule(chr(code_point))
        return self.rules[code_point]

    cdef inline bint is_word_part(self, TextView text, Py_ssize_t i) except -1 nogil:
        cdef uint32_t rule = self.get_rule(text, i)
        return rule <= CODE_POINT_MASK and rule != SPACE

    cdef inline bint is_joiner(self, TextView text, Py_ssize_t i, uint32_t rule, uint8_t* output) except -1 nogil:
        if not rule & (JOINS_WORDS | JOINS_DIGITS) or follows_separator(output) or not self.is_word_part(text, i + 1):
            return False
        if rule & JOINS_WORDS:
            return True
        return Py_UNICODE_ISDECIMAL(get_code_point(text, i - 1)) and Py_UNICODE_ISDECIMAL(get_code_point(text, i + 1))

    cdef Py_ssize_t find_sentence_end(self, TextView text, Py_ssize_t terminator) except -1 nogil:
        """Return the index of the white space after `terminator` and closing marks, else `text.length`."""
        cdef Py_ssize_t i
        cdef bint is_initial = (
            get_code_point(text, terminator) == ord(".")
            and self.is_word_part(text, terminator - 1)
            and not self.is_word_part(text, terminator - 2)
            and not Py_UNICODE_ISDECIMAL(get_code_point(text, terminator - 1))
        )
        if not is_initial:
            for i in range(terminator + 1, min(terminator + 4, text.length)):
                if Py_UNICODE_ISSPACE(get_code_point(text, i)):
                    return i
                if self.is_word_part(text, i) or get_code_point(text, i) == ord(","):
                    break
        return text.length
