// See memory.h.
#include "profiler/unwind/memory.h"

#include "base/code.h"

static bool fetch_block(Memory *memory, uintptr_t address, uintptr_t block, uint32_t slot) {
    if (memory->copies == NULL) return code_can_read(address);
    return memory_reader_copy(&memory->copies->reader, memory->copies->blocks[slot], (const void *)block,
                              MEMORY_BLOCK_BYTES);
}

static bool move_window(Memory *memory, uintptr_t address) {
    uintptr_t block = address & -(uintptr_t)MEMORY_BLOCK_BYTES;
    if (memory->is_image || block == 0) return false;
    uint32_t slot = 0;
    while (slot < MEMORY_BLOCK_COUNT && memory->blocks[slot] != block) slot++;
    if (slot == MEMORY_BLOCK_COUNT) {
        slot = memory->block_count % MEMORY_BLOCK_COUNT;
        memory->blocks[slot] = memory->window_bytes = 0;
        if (!fetch_block(memory, address, block, slot)) return false;
        memory->blocks[slot] = block;
        memory->block_count++;
    }
    memory->window_start = block;
    memory->window_bytes = MEMORY_BLOCK_BYTES;
    memory->window = memory->copies != NULL ? memory->copies->blocks[slot] : (const uint8_t *)block;
    return true;
}

// A wrong address may lie in a sanitizer's red zone. The reads are volatile so that they do not become a call to
// memcpy, which a host's sanitizer would check.
__attribute__((no_sanitize("address", "thread"))) static uint64_t load_unchecked(const uint8_t *from, size_t bytes) {
    typedef uint64_t __attribute__((aligned(1), may_alias)) UnalignedWord;
    if (bytes == sizeof(uint64_t)) return *(const volatile UnalignedWord *)from;
    uint64_t number = 0;
    for (size_t index = 0; index < bytes; index++) {
        number |= (uint64_t)((const volatile uint8_t *)from)[index] << 8 * index;
    }
    return number;
}

bool memory_load(Memory *memory, uintptr_t address, size_t bytes, uint64_t *out) {
    size_t place = address - memory->window_start;
    if (LIKELY(!memory->is_image && place < memory->window_bytes && bytes <= memory->window_bytes - place)) {
        *out = load_unchecked(memory->window + place, bytes);
        return true;
    }
    uint64_t number = 0;
    for (size_t done = 0; done < bytes;) {
        uintptr_t at = address + done;
        if (at - memory->window_start >= memory->window_bytes && !move_window(memory, at)) return false;
        size_t offset = at - memory->window_start, left = memory->window_bytes - offset;
        size_t piece = bytes - done < left ? bytes - done : left;
        const uint8_t *from = memory->window + offset;
        // An image is an ordinary buffer, so a sanitizer may check that these reads keep inside it.
        assert(!memory->is_image || ((void)*(const volatile uint8_t *)(from + piece - 1), true));
        number |= load_unchecked(from, piece) << 8 * done;
        done += piece;
    }
    *out = number;
    return true;
}

bool memory_copy(Memory *memory, uintptr_t address, size_t bytes, void *out) {
    uint8_t *to = out;
    uint64_t word = 0;
    size_t done = 0;
    for (; bytes - done >= sizeof word; done += sizeof word) {
        if (!memory_load(memory, address + done, sizeof word, &word)) return false;
        __builtin_memcpy(to + done, &word, sizeof word);
    }
    for (; done < bytes; done++) {
        if (!memory_load(memory, address + done, 1, &word)) return false;
        to[done] = (uint8_t)word;
    }
    return true;
}

void cursor_skip(Cursor *cursor, uint64_t bytes) {
    if (cursor->at > cursor->end || bytes > cursor->end - cursor->at) cursor->has_failed = true;
    if (!cursor->has_failed) cursor->at += bytes;
}

uint64_t cursor_read(Cursor *cursor, size_t bytes) {
    uintptr_t address = cursor->at;
    uint64_t number = 0;
    cursor_skip(cursor, bytes);
    if (!cursor->has_failed && !memory_load(cursor->memory, address, bytes, &number)) cursor->has_failed = true;
    return number;
}

static uint64_t extend_sign(uint64_t number, size_t bits) {
    uint64_t sign = UINT64_C(1) << (bits < 64 ? bits - 1 : 63);
    return (number ^ sign) - sign;
}

uint64_t cursor_read_signed(Cursor *cursor, size_t bytes) {
    return extend_sign(cursor_read(cursor, bytes), 8 * bytes);
}

static uint64_t read_leb128(Cursor *cursor, bool is_signed) {
    uint64_t number = 0;
    for (size_t bits = 0; bits < 64; bits += 7) {
        uint64_t byte = cursor_read(cursor, 1);
        number |= (byte & 0x7F) << bits;
        if (byte < 0x80) return is_signed ? extend_sign(number, bits + 7) : number;
    }
    cursor->has_failed = true;
    return 0;
}

uint64_t cursor_read_leb128(Cursor *cursor) {
    return read_leb128(cursor, false);
}

uint64_t cursor_read_signed_leb128(Cursor *cursor) {
    return read_leb128(cursor, true);
}
