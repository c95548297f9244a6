// Memory for machine code. Its pages are mapped twice, once to run and once to write, so no address allows both.
//
// Thread: one at a time for each.
// Invariants:
//   - It holds no descriptor, and only the pages that have been used take memory.
//   - A forked child takes a copy at once, so it has no way to change its parent's code. The parent takes one before
//     it next writes, since the child may still be reading.
#ifndef TYCHO_BASE_EXECUTABLE_H
#define TYCHO_BASE_EXECUTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Of offsets from the start of the code.
typedef struct ByteRange {
    size_t start;
    size_t end;
} ByteRange;

// It lies just after the code, at the start of the *data*, which is ordinary zeroed memory for the owner.
typedef struct ExecutableMemory {
    const uint8_t *code;
    uint8_t *writable; // the same bytes
    size_t code_bytes;
    size_t data_bytes;
    ByteRange used[2]; // of the code, which the owner keeps up to date

    // For fork().
    uint64_t fork_count;
    struct ExecutableMemory *next;
    struct ExecutableMemory **link; // that points to this one
} ExecutableMemory;

// Generated code keeps the frame pointer as it was on entry. It points at the caller's, and below that lie rbx, r12 to
// r15, and then this.
typedef struct GeneratedFrame {
    uintptr_t entry;    // an address in the generated code, which all lies within MAX_GENERATED_BYTES
    uintptr_t stand_in; // one in Tycho's own code, whose unwind table needs only the frame pointer
} GeneratedFrame;

enum { GENERATED_FRAME_DISTANCE = 56, MAX_GENERATED_BYTES = 16 << 20 };

// The sizes are multiples of 64 KiB. Returns NULL if the system refuses, or if the addresses are scarce.
ExecutableMemory *executable_open(size_t code_bytes, size_t data_bytes);
void executable_close(ExecutableMemory *memory);

// Call it before a part of the code or of the data is first used. Returns false if the system has no memory for it.
bool executable_commit(const ExecutableMemory *memory, ByteRange range);

// Call it before each round of writing. Returns false if nothing may be written now.
bool executable_prepare_writing(ExecutableMemory *memory);

// Says that nothing in the range will be written for a while, so that its pages are not counted twice.
void executable_rest(const ExecutableMemory *memory, ByteRange range);

#endif
