// Reads addresses that may be wrong, and fails instead of crashing. Stacks and unwind tables are read only through
// this.
//
// Thread: one for each Memory. It takes no lock and does not allocate, but may change errno.
#ifndef TYCHO_PROFILER_UNWIND_MEMORY_H
#define TYCHO_PROFILER_UNWIND_MEMORY_H

#include "base/os.h"
#include "base/portable.h"

enum { MEMORY_BLOCK_BYTES = 4096, MEMORY_BLOCK_COUNT = 8 }; // no system has smaller pages

typedef struct MemoryCopies {
    MemoryReader reader;
    uint8_t blocks[MEMORY_BLOCK_COUNT][MEMORY_BLOCK_BYTES];
} MemoryCopies;

// A zeroed one reads in place, and asks the system first about each block. It remembers the answers, so it is for one
// short task, on memory that no other thread may rightly unmap meanwhile.
typedef struct Memory {
    // The addresses that were read last, and where their bytes are.
    uintptr_t window_start;
    size_t window_bytes;
    const uint8_t *window;

    bool is_image;        // nothing but the window can be read
    MemoryCopies *copies; // if set, the system copies each block, so it may be unmapped at any time
    uint32_t block_count; // that were ever fetched; the last MEMORY_BLOCK_COUNT are kept
    uintptr_t blocks[MEMORY_BLOCK_COUNT];
} Memory;

// Shows `bytes` as if they were at `address`.
static inline Memory memory_of_image(uintptr_t address, const uint8_t *bytes, size_t length) {
    return (Memory){.window_start = address, .window_bytes = length, .window = bytes, .is_image = true};
}

// Saves a zeroed one from asking about the block of `address`.
static inline void memory_note_readable(Memory *memory, uintptr_t address) {
    memory->blocks[memory->block_count++ % MEMORY_BLOCK_COUNT] = address & -(uintptr_t)MEMORY_BLOCK_BYTES;
}

// Reads a little-endian number of 1 to 8 bytes.
bool memory_load(Memory *memory, uintptr_t address, size_t bytes, uint64_t *out);
bool memory_copy(Memory *memory, uintptr_t address, size_t bytes, void *out);

// Reads from `at` up to `end`. After a failure every read gives 0, so a run of them needs one check.
typedef struct Cursor {
    Memory *memory;
    uintptr_t at;
    uintptr_t end;
    bool has_failed;
} Cursor;

static inline bool cursor_has_more(const Cursor *cursor) {
    return !cursor->has_failed && cursor->at < cursor->end;
}

void cursor_skip(Cursor *cursor, uint64_t bytes);

// Signed numbers are extended to 64 bits, so that sums wrap instead of overflowing.
uint64_t cursor_read(Cursor *cursor, size_t bytes);
uint64_t cursor_read_signed(Cursor *cursor, size_t bytes);
uint64_t cursor_read_leb128(Cursor *cursor);
uint64_t cursor_read_signed_leb128(Cursor *cursor);

#endif
