"""A hash table from words to 64-bit integers, and the passes over normalised text that use it.

Normalised text is UTF-8 without NUL in which one space or line feed follows each token.
"""

import mmap

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcmp, memcpy, memset


cdef extern from * nogil:
    void __builtin_prefetch(const void* address)


cpdef enum:
    SHARD_COUNT = 256

cdef enum:
    INLINE_BYTES = 16  # Shorter words are stored in their slot, so most lookups read one cache line.
    SCAN_BYTES = 1024  # The slots of all tokens in this many bytes are prefetched together.
    SPACE = 32
    NEWLINE = 10
    LINE_START_BIT = 31

# `head` and `tail` are the zero-padded bytes of a short word. For a long word they are its hash and the
# complement of its arena offset, whose high byte is 0xFF. An empty slot has `head == 0`.
ctypedef struct Slot:
    uint64_t head
    uint64_t tail
    int64_t value

ctypedef struct Key:
    uint64_t head
    uint64_t tail
    const uint8_t* text
    int64_t length
    Slot* initial_slot

ctypedef struct Scanner:
    const uint8_t* text
    int64_t length
    int64_t scanned
    int64_t token_start
    int64_t previous_start  # Start of the previous token, or -1 at the start of a line.
    bint pairs  # Whether keys are bigrams: two tokens and the space between them.

cdef uint64_t GOLDEN_RATIO = 0x9E3779B97F4A7C15ULL, MULTIPLIER = 0xBF58476D1CE4E5B9ULL  # From SplitMix64.
cdef uint8_t[2 * INLINE_BYTES] MASKS
memset(MASKS, 0xFF, INLINE_BYTES)


cdef inline uint64_t load_uint64(const uint8_t* address) noexcept nogil:
    cdef uint64_t value = 0
    memcpy(&value, address, 8)
    return value


cdef inline uint64_t mix_bits(uint64_t head, uint64_t tail) noexcept nogil:
    cdef uint64_t state = head * GOLDEN_RATIO
    state = ((state ^ (state >> 32)) + tail) * MULTIPLIER
    return state ^ (state >> 29)


cdef inline bint is_long(const Slot* slot) noexcept nogil:
    return slot.tail >> 56 == 0xFF


cdef inline uint64_t hash_slot(const Slot* slot) noexcept nogil:
    return mix_bits(slot.head, 0 if is_long(slot) else slot.tail)


cdef inline void init_key(Key* key, const uint8_t* text, int64_t length, int64_t readable_bytes) noexcept nogil:
    cdef uint8_t[INLINE_BYTES] padded
    cdef int64_t i
    key.text, key.length = text, length
    if length >= INLINE_BYTES:
        key.head, key.tail = mix_bits(length, load_uint64(text + length - 8)), 0
        for i in range(0, length - 8, 8):
            key.head = mix_bits(key.head, load_uint64(text + i))
        key.head |= 1
        return
    if readable_bytes < INLINE_BYTES:
        memcpy(padded, text, length)
        text = padded
    key.head = load_uint64(text) & load_uint64(&MASKS[INLINE_BYTES - length])
    key.tail = load_uint64(text + 8) & load_uint64(&MASKS[INLINE_BYTES - length + 8])


cdef allocate_zeros(int64_t size):
    """Return `size` zero bytes from mmap, which unlike the heap returns freed memory to the system."""
    memory = mmap.mmap(-1, size + 1, flags=mmap.MAP_PRIVATE | getattr(mmap, "MAP_POPULATE", 0))
    return np.frombuffer(memory, np.uint8, size)


cdef Scanner create_scanner(bytes text, bint pairs) except *:
    return Scanner(text, len(text), 0, 0, -1, pairs)


cdef class WordTable:
    """Open addressing with linear probing. Concurrent reads are safe; concurrent writes are not."""

    cdef uint8_t[::1] memory
    cdef Slot* slots  # (2**bits,), at most half full
    cdef int bits
    cdef uint8_t* arena  # (arena_size,): each long word after its int64 length
    cdef int64_t arena_used, arena_size
    cdef readonly int64_t word_count

    def __cinit__(self):
        self.clear_slots()

    def __dealloc__(self):
        free(self.arena)

    @property
    def nbytes(self):
        return self.memory.shape[0] + self.arena_used

    def add_tokens(self, bytes text, bint pairs=False, bint assign_ids=False):
        """Count the tokens, or with `pairs` the bigrams. With `assign_ids`, number distinct keys from 0."""
        cdef Scanner scanner = create_scanner(text, pairs)
        cdef Key[SCAN_BYTES] keys
        cdef Slot* slot
        cdef int k
        with nogil:
            while scanner.scanned < scanner.length:
                self.reserve_slots(SCAN_BYTES)
                for k in range(self.scan_keys(&scanner, keys)):
                    slot = self.find_or_insert(&keys[k])
                    slot.value = self.word_count - 1 if assign_ids else slot.value + 1

    def encode_tokens(self, bytes text):
        """Return the known tokens' ids, with LINE_START_BIT set on the first after a line end.

        The second result is whether a line end follows the last id.
        """
        cdef Scanner scanner = create_scanner(text, False)
        cdef Key[SCAN_BYTES] keys
        cdef const Slot* slot
        cdef int64_t id_count = 0
        cdef uint32_t line_ended = 0
        cdef int k
        ids = np.empty(scanner.length // 2 + 1, np.uint32)
        cdef uint32_t[::1] output = ids
        with nogil:
            while scanner.scanned < scanner.length:
                for k in range(self.scan_keys(&scanner, keys)):
                    slot = self.find_slot(&keys[k])
                    output[id_count] = slot.value | (line_ended << LINE_START_BIT)
                    id_count += slot.head != 0
                    line_ended = (line_ended & (slot.head == 0)) | (keys[k].text[keys[k].length] == NEWLINE)
        return ids[:id_count], bool(line_ended)

    def find_pairs(self, bytes text):
        """Return an array (matches, 2): the offset of each bigram in the table, and that of its space."""
        cdef Scanner scanner = create_scanner(text, True)
        cdef Key[SCAN_BYTES] keys
        cdef int64_t count = 0, space
        cdef int k
        offsets = np.empty((scanner.length + 1, 2), np.int64)
        cdef int64_t[:, ::1] output = offsets
        with nogil:
            while scanner.scanned < scanner.length:
                for k in range(self.scan_keys(&scanner, keys)):
                    if self.find_slot(&keys[k]).head:
                        output[count, 0] = space = keys[k].text - scanner.text
                        while scanner.text[space] != SPACE:
                            space += 1
                        output[count, 1] = space
                        count += 1
        return offsets[:count]

    def drain_records(self):
        """Empty the table into records (int64 value, int64 length, word), grouped by shard.

        Return the records' bytes and the shards' end offsets, of shape (SHARD_COUNT,).
        """
        cdef int64_t[::1] offsets = np.zeros(SHARD_COUNT + 1, np.int64)
        cdef int64_t i, length
        cdef const uint8_t* word
        cdef int shard
        with nogil:
            for i in range(1LL << self.bits):
                if self.slots[i].head:
                    offsets[hash_slot(&self.slots[i]) % SHARD_COUNT + 1] += 16 + self.get_word(&self.slots[i], &word)
        offsets = np.cumsum(offsets)
        records = allocate_zeros(offsets[SHARD_COUNT])
        cdef uint8_t[::1] output = records
        with nogil:
            for i in range(1LL << self.bits):
                if self.slots[i].head:
                    shard = hash_slot(&self.slots[i]) % SHARD_COUNT
                    length = self.get_word(&self.slots[i], &word)
                    memcpy(&output[offsets[shard]], &self.slots[i].value, 8)
                    memcpy(&output[offsets[shard] + 8], &length, 8)
                    memcpy(&output[offsets[shard] + 16], word, length)
                    offsets[shard] += 16 + length
        self.clear_slots()
        return records, np.asarray(offsets[:SHARD_COUNT])

    def merge_records(self, const uint8_t[::1] records):
        """Add the values of records from `drain_records`."""
        cdef int64_t offset = 0
        cdef Key key
        with nogil:
            while offset < records.shape[0]:
                self.reserve_slots(1)
                init_key(&key, &records[offset + 16], load_uint64(&records[offset + 8]), records.shape[0] - offset - 16)
                key.initial_slot = self.get_initial_slot(mix_bits(key.head, key.tail))
                self.find_or_insert(&key).value += load_uint64(&records[offset])
                offset += 16 + key.length

    def get_values(self):
        cdef int64_t i, count = 0
        cdef int64_t[::1] values = np.empty(self.word_count, np.int64)
        for i in range(1LL << self.bits):
            if self.slots[i].head:
                values[count] = self.slots[i].value
                count += 1
        return np.asarray(values)

    def get_keys(self, int64_t min_value):
        """Return the words whose value is at least `min_value`, in the order of `get_values`."""
        cdef int64_t i, length
        cdef const uint8_t* word
        words = []
        for i in range(1LL << self.bits):
            if self.slots[i].head and self.slots[i].value >= min_value:
                length = self.get_word(&self.slots[i], &word)
                words.append((<const char*>word)[:length].decode("utf-8"))
        return words

    cdef int scan_keys(self, Scanner* scanner, Key* keys) noexcept nogil:
        """Write the keys that end in the next SCAN_BYTES bytes to `keys` (SCAN_BYTES,); return their count."""
        cdef int64_t[SCAN_BYTES + 1] ends
        cdef const uint8_t* text = scanner.text
        cdef int64_t i, start, stop = min(scanner.scanned + SCAN_BYTES, scanner.length)
        cdef int64_t token_count = 0, count = 0
        for i in range(scanner.scanned, stop):
            ends[token_count] = i
            token_count += (text[i] == SPACE) | (text[i] == NEWLINE)
        scanner.scanned = stop
        for i in range(token_count):
            start = scanner.previous_start if scanner.pairs else scanner.token_start
            if 0 <= start < ends[i]:
                init_key(&keys[count], text + start, ends[i] - start, scanner.length - start)
                keys[count].initial_slot = self.get_initial_slot(mix_bits(keys[count].head, keys[count].tail))
                __builtin_prefetch(keys[count].initial_slot)
                count += 1
            scanner.previous_start = scanner.token_start if text[ends[i]] == SPACE else -1
            scanner.token_start = ends[i] + 1
        return count

    cdef inline Slot* get_initial_slot(self, uint64_t key_hash) noexcept nogil:
        # The multiplier depends on `bits`: keys inserted in a larger table's slot order would otherwise cluster.
        return self.slots + (key_hash * (GOLDEN_RATIO + (MULTIPLIER << self.bits)) >> (64 - self.bits))

    cdef inline Slot* get_next_slot(self, Slot* slot) noexcept nogil:
        return slot + 1 if slot + 1 < self.slots + (1LL << self.bits) else self.slots

    cdef inline Slot* find_slot(self, const Key* key) noexcept nogil:
        """Return the slot that contains `key`, or the empty slot in which to insert it."""
        cdef Slot* slot = key.initial_slot
        cdef const uint8_t* word
        while slot.head:
            if slot.head == key.head:
                if key.length < INLINE_BYTES:
                    if slot.tail == key.tail:
                        break
                elif self.get_word(slot, &word) == key.length and memcmp(word, key.text, key.length) == 0:
                    break
            slot = self.get_next_slot(slot)
        return slot

    cdef inline Slot* find_or_insert(self, const Key* key) except NULL nogil:
        cdef Slot* slot = self.find_slot(key)
        if slot.head == 0:
            slot.tail = key.tail if key.length < INLINE_BYTES else ~self.store_long_word(key)
            slot.head = key.head
            self.word_count += 1
        return slot

    cdef int64_t store_long_word(self, const Key* key) except -1 nogil:
        cdef int64_t offset = self.arena_used, end = offset + 8 + key.length
        cdef void* new_arena
        if end > self.arena_size:
            new_arena = realloc(self.arena, 2 * end)
            if new_arena == NULL:
                raise MemoryError
            self.arena, self.arena_size = <uint8_t*>new_arena, 2 * end
        memcpy(self.arena + offset, &key.length, 8)
        memcpy(self.arena + offset + 8, key.text, key.length)
        self.arena_used = end
        return offset

    cdef inline int64_t get_word(self, const Slot* slot, const uint8_t** text) noexcept nogil:
        """Set `text[0]` to the address of the slot's word and return its length."""
        cdef int64_t length = 0
        if is_long(slot):
            text[0] = self.arena + ~slot.tail + 8
            return load_uint64(text[0] - 8)
        text[0] = <const uint8_t*>slot
        while text[0][length]:
            length += 1
        return length

    cdef inline int reserve_slots(self, int64_t extra_count) except -1 nogil:
        while 2 * (self.word_count + extra_count) > 1LL << self.bits:
            with gil:
                self.resize_slots(self.bits + 1)
        return 0

    cdef clear_slots(self):
        self.slots, self.word_count, self.arena_used = NULL, 0, 0
        self.resize_slots(12)

    cdef resize_slots(self, int bits):
        cdef Slot* old_slots = self.slots
        cdef Slot* slot
        cdef int64_t i, old_size = 1LL << self.bits if old_slots else 0
        _old_memory = self.memory if old_slots else None
        self.memory = allocate_zeros(sizeof(Slot) << bits)
        self.slots, self.bits = <Slot*>&self.memory[0], bits
        with nogil:
            for i in range(old_size):
                if old_slots[i].head:
                    slot = self.get_initial_slot(hash_slot(&old_slots[i]))
                    while slot.head:
                        slot = self.get_next_slot(slot)
                    slot[0] = old_slots[i]
