// See reserve.h.
#include "inspector/net/libuv/reserve.h"

#include <string.h>
#include <uv.h>

// Stands before each block, since moving one into the spare takes its size.
typedef union Header {
    size_t bytes;
    max_align_t alignment;
} Header;

static PrivateLibraryContext host;
static void *spare;

static Header *header_of(void *memory) {
    return (Header *)memory - 1;
}

void *reserve_allocate(size_t bytes) {
    Header *header = host.allocate(sizeof *header + bytes);
    if (header == NULL) return NULL;
    header->bytes = bytes;
    return header + 1;
}

void reserve_free(void *memory) {
    if (memory != NULL) host.free(header_of(memory));
}

static void *allocate_zeroed(size_t count, size_t bytes) {
    void *memory = reserve_allocate(count * bytes);
    return memory != NULL ? memset(memory, 0, count * bytes) : NULL;
}

// The array of watched descriptors is all that libuv resizes here, and it does so only while the lock is held.
static void *resize(void *memory, size_t bytes) {
    void *resized = reserve_allocate(bytes);
    if (resized == NULL && spare != NULL && header_of(spare)->bytes >= bytes) {
        resized = spare;
        spare = NULL;
    }
    if (resized == NULL || memory == NULL) return resized;
    memcpy(resized, memory, header_of(memory)->bytes < bytes ? header_of(memory)->bytes : bytes);
    reserve_free(memory);
    return resized;
}

void reserve_start(const PrivateLibraryContext *context) {
    host = *context;
    if (host.is_isolated) uv_replace_allocator(reserve_allocate, resize, allocate_zeroed, reserve_free);
}

// The array's length is a power of two, and includes two entries of libuv's own.
bool reserve_memory_for_watching(int descriptor) {
    spare = reserve_allocate(2 * ((size_t)descriptor + 3) * sizeof(void *));
    bool has_memory = spare != NULL;
    // A libuv that the host may share keeps its own allocator, which the spare can only make room for.
    if (!host.is_isolated) reserve_release_memory();
    return has_memory;
}

void reserve_release_memory(void) {
    reserve_free(spare);
    spare = NULL;
}
