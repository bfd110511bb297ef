# The tables from which tiles are planned. `gramsweep.training.examples.Examples` builds them.

from libc.stdint cimport int32_t, int64_t, uint32_t
from memory cimport allocate_zeros, borrow_array
from tile cimport LANES


# The context function: which output rows a focus token predicts, and from which bags.
cdef enum Pairing:
    BY_WORD  # Each neighbour's row.
    BY_SIDE  # Each neighbour's row for the left or for the right side.
    BY_OFFSET  # Each neighbour's row for its offset.
    POOLED  # Its own row, from the mean of its neighbours.
    POOLED_BY_OFFSET  # The same, with a learnt weight vector for each offset.
    LISTED  # Each line is a focus token followed by the rows that it predicts.

# One record per word, because each lookup can be a cache miss.
cdef packed struct Word:
    uint32_t keep_threshold  # Subsampling keeps a token if 32 random bits are at most this.
    float noise_probability  # Of each of its output rows, as a negative sample.
    uint32_t first_source_pair  # Its bag is `source_pairs[first_source_pair:][:source_pair_count]`.
    uint32_t source_pair_count

# A range of words that are proposed as negative samples with equal probability.
cdef packed struct NoiseBin:
    uint32_t first_word
    uint32_t word_count
    float inverse_probability  # Of proposing one of their output rows.

cdef struct Examples:
    const uint32_t* tokens  # Word ids. Bit 31 marks the first token of a line.
    int64_t token_count
    const Word* words
    const Word* targets  # `words`, or with LISTED the part of it that describes the contexts.
    Pairing pairing
    int context
    bint samples_radius  # If true, each focus token draws a radius from 1 to `context`.
    int output_rows_per_word
    uint32_t first_offset_word  # Index in `words` of the pseudo-words that hold the position weights.
    const NoiseBin* noise_bins
    int noise_bin_count  # 0 for the full softmax.
    float negatives_per_pair  # Distinct negative samples that a tile draws for each of its pairs.
    int min_negatives
    int max_negatives
    bint uses_importance_weights  # If true, samples represent the noise distribution, not the proposal.

# A contiguous part of the corpus, which gives one tile to each batch.
cdef packed struct Stream:
    int64_t start
    int64_t stop
    int64_t cursor
    int64_t pair_count
    double loss
    int64_t padding[3]  # To a cache line, since different threads write different streams.

cdef struct KeptToken:
    uint32_t word
    int32_t line
    uint32_t random_bits

# A thread's buffers for planning. The tokens that subsampling keeps around a tile are tokens[start:stop], and
# its focus tokens are tokens[context:focus_stop].
cdef struct Window:
    KeptToken* tokens  # Shape (LANES + 2 * context + 2,), like the next two.
    uint32_t* mask_toggles
    int32_t* first_slots
    uint32_t* negative_words  # Shape (max_negatives,).
    int start
    int focus_stop
    int stop


cdef inline bint is_pooled(const Examples* examples) noexcept nogil:
    return examples.pairing == POOLED or examples.pairing == POOLED_BY_OFFSET


cdef inline void read_examples(Examples* examples, source, list arrays):
    examples.tokens, examples.token_count = <uint32_t*>borrow_array(arrays, source.tokens), len(source.tokens)
    examples.words = <Word*>borrow_array(arrays, source.words)
    examples.targets = examples.words + <size_t>source.first_target_word
    examples.pairing = {
        "by_word": BY_WORD, "by_side": BY_SIDE, "by_offset": BY_OFFSET, "pooled": POOLED,
        "pooled_by_offset": POOLED_BY_OFFSET, "listed": LISTED,
    }[source.pairing]
    examples.context, examples.samples_radius = source.context, source.samples_radius
    examples.output_rows_per_word, examples.first_offset_word = source.output_rows_per_word, source.first_offset_word
    examples.noise_bins = <NoiseBin*>borrow_array(arrays, source.noise_bins)
    examples.noise_bin_count, examples.negatives_per_pair = len(source.noise_bins), source.negatives_per_pair
    examples.min_negatives, examples.max_negatives = source.min_negatives, source.max_negatives
    examples.uses_importance_weights = source.loss == "negative-sampling"


cdef inline Window* allocate_window(const Examples* examples, list arrays) except NULL:
    cdef size_t length = LANES + 2 * examples.context + 2
    cdef Window* window = <Window*>allocate_zeros(arrays, sizeof(Window))
    window.tokens = <KeptToken*>allocate_zeros(arrays, length * sizeof(KeptToken))
    window.mask_toggles = <uint32_t*>allocate_zeros(arrays, length * sizeof(uint32_t))
    window.first_slots = <int32_t*>allocate_zeros(arrays, length * sizeof(int32_t))
    window.negative_words = <uint32_t*>allocate_zeros(arrays, examples.max_negatives * sizeof(uint32_t))
    return window
