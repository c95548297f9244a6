// Memory for machine code. Its pages are mapped twice, once to run and once to write, so no address allows both.
//
// Thread: one at a time for each.
// Invariants:
//   - It holds no descriptor, and only the pages that have been used take memory.
//   - After fork(), neither process writes to the pages that they share.
#ifndef TYCHO_BASE_EXECUTABLE_H
#define TYCHO_BASE_EXECUTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ExecutableMemory {
    const uint8_t *code;
    uint8_t *writable; // the same bytes
    size_t code_bytes;
    uint8_t *data; // ordinary zeroed memory, just after `code`
    size_t data_bytes;
    uint64_t fork_count;
} ExecutableMemory;

// Generated code has no unwind tables. Instead it keeps the frame pointer as it was on entry, with this at a fixed
// distance below.
typedef struct GeneratedFrame {
    uintptr_t entry;    // an address in the generated code, which all lies within MAX_GENERATED_BYTES
    uintptr_t stand_in; // one in Tycho's own code, whose unwind table needs only the frame pointer
} GeneratedFrame;

enum { GENERATED_FRAME_DISTANCE = 56, MAX_GENERATED_BYTES = 16 << 20 };

typedef struct ByteRange {
    size_t start;
    size_t end;
} ByteRange;

// The sizes are multiples of 64 KiB. Returns false if the system refuses, or if the addresses are scarce.
bool executable_open(ExecutableMemory *out, size_t code_bytes, size_t data_bytes);
void executable_close(ExecutableMemory *memory);

// Call it before each round of writing, with the parts that are in use. Returns false if nothing may be written now.
bool executable_prepare_writing(ExecutableMemory *memory, const ByteRange *used, size_t range_count);

// Says that nothing in the range will be written for a while, so that its pages are not counted twice.
void executable_rest(const ExecutableMemory *memory, ByteRange range);

#endif
