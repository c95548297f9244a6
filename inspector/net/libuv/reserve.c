// See reserve.h.
#include "inspector/net/libuv/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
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

// A folder takes neither reads nor writes, so a placeholder fails the host's calls as a closed descriptor does.
int reserve_descriptors(DescriptorReserve *out) {
    enum { SPARE_COUNT = 10 };
    *out = (DescriptorReserve){0};
    int spares[SPARE_COUNT], count = 0, error = 0;
    while (count < SPARE_COUNT && error == 0) {
        int descriptor = open("/", O_RDONLY | O_CLOEXEC);
        if (descriptor < 0) {
            error = errno;
        } else if (descriptor <= STDERR_FILENO && out->placeholder_count <= STDERR_FILENO) {
            out->placeholders[out->placeholder_count++] = descriptor;
        } else {
            out->highest = spares[count++] = descriptor;
        }
    }
    while (count > 0) close(spares[--count]);
    return error;
}

void reserve_release_descriptors(const DescriptorReserve *reserve) {
    for (int index = 0; index < reserve->placeholder_count; index++) close(reserve->placeholders[index]);
}
