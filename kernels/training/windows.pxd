# Subsampling and window radii. Each random draw depends only on the epoch's key and the token's position.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from examples cimport Examples, KeptToken, Window
from rng cimport generate_bits, reduce_to_range
from tile cimport LANES, Span


cdef inline bint is_line_start(const Examples* examples, int64_t position) noexcept nogil:
    return examples.tokens[position] >> 31


cdef inline uint32_t get_word(const Examples* examples, int64_t position) noexcept nogil:
    return examples.tokens[position] & 0x7FFFFFFF


cdef inline bint subsample_token(
    const Examples* examples, uint64_t key, int64_t position, int32_t line, KeptToken* token
) noexcept nogil:
    """Return True if the token is kept. `token` is written either way, to avoid an unpredictable branch."""
    cdef uint64_t bits = generate_bits(key, position + 1)
    cdef uint32_t word = get_word(examples, position)
    token[0] = KeptToken(word, line, bits >> 32)
    return <uint32_t>bits <= examples.words[word].keep_threshold


cdef inline int64_t fill_window(
    Examples examples, Window* window, uint64_t key, int64_t start, int64_t stop
) noexcept nogil:
    """Find the next focus tokens and their neighbours, which may lie outside the stream. Return the next start."""
    cdef KeptToken* tokens = window.tokens
    cdef int64_t position = start
    cdef int32_t line = 0
    cdef int index = examples.context, index_limit = examples.context + LANES, kept_in_line, drops_previous
    cdef bint is_kept, starts_line
    while index > 0 and not is_line_start(&examples, position):
        position -= 1
        index -= subsample_token(&examples, key, position, 0, &tokens[index - 1])
    window.start, kept_in_line, index = index, examples.context - index, examples.context

    position = start
    while index < index_limit and position < stop:
        starts_line = is_line_start(&examples, position)
        # The only kept token of a line forms no pair, so its lane is reused.
        drops_previous = starts_line & (kept_in_line == 1) & (index > examples.context)
        line += starts_line
        is_kept = subsample_token(&examples, key, position, line, &tokens[index - drops_previous])
        index += is_kept - drops_previous
        kept_in_line, position = kept_in_line * (1 - starts_line) + is_kept, position + 1
    window.focus_stop, start, index_limit = index, position, index + examples.context

    while index < index_limit and position < examples.token_count and not is_line_start(&examples, position):
        index += subsample_token(&examples, key, position, line, &tokens[index])
        position += 1
    window.stop = index
    return start


cdef inline void compute_lane_windows(const Examples* examples, const Window* window, Span* spans) noexcept nogil:
    """Write each lane's span of kept tokens within its radius and its line, including its focus token."""
    cdef const KeptToken* tokens = window.tokens
    cdef int context = examples.context, focus, radius
    cdef int line_start = window.start, line_stop = window.stop
    if tokens[window.start].line != tokens[context].line:
        line_start = context
    for focus in range(context, window.focus_stop):
        line_start = focus if focus > context and tokens[focus].line != tokens[focus - 1].line else line_start
        radius = 1 + reduce_to_range(tokens[focus].random_bits, context) if examples.samples_radius else context
        spans[focus - context] = Span(max(focus - radius, line_start), focus + radius + 1)
    for focus in range(window.focus_stop - 1, context - 1, -1):
        if focus + 1 < window.stop:
            line_stop = focus + 1 if tokens[focus + 1].line != tokens[focus].line else line_stop
        spans[focus - context].stop = min(spans[focus - context].stop, line_stop)
