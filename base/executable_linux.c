// Memory for machine code, on Linux. See executable.h.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "base/executable.h"

#include "base/fork.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { PAGE_ALIGNMENT = 64 << 10, ADDRESS_SHARE = 16 };

// It is odd during a fork.
static _Atomic uint64_t fork_count;

static void count_fork(void) {
    fork_count++;
}

// Moving no bytes of a shared mapping maps it again. The second view starts as writable and is then made executable, so
// a policy that forbids new code refuses it.
static uint8_t *map_writable(size_t bytes) {
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages != MAP_FAILED ? pages : NULL;
}

// Replaces the memory's two views with ones of `writable`, or else unmaps that.
static bool map_executable(ExecutableMemory *memory, uint8_t *writable) {
    size_t bytes = memory->code_bytes;
    void *view = mremap(writable, 0, bytes, MREMAP_MAYMOVE);
    if (view == MAP_FAILED || mprotect(view, bytes, PROT_READ | PROT_EXEC) != 0 ||
        mremap(view, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, memory->code) == MAP_FAILED) {
        if (view != MAP_FAILED) munmap(view, bytes);
        munmap(writable, bytes);
        return false;
    }
    if (memory->writable != NULL) munmap(memory->writable, bytes);
    memory->writable = writable;
    // The kernel tells `perf` of code when its protection changes, and not when it moves. What has just been allowed
    // for these same pages is allowed again.
    void *code = (void *)memory->code;
    if (mprotect(code, bytes, PROT_READ) == 0) mprotect(code, bytes, PROT_READ | PROT_EXEC);
    return true;
}

bool executable_open(ExecutableMemory *out, size_t code_bytes, size_t data_bytes) {
    static const ForkHandlers handlers = {.lock = count_fork, .unlock = count_fork};
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur / ADDRESS_SHARE < 2 * code_bytes + data_bytes) return false;
    fork_join(FORK_EXECUTABLE, &handlers);
    uint8_t *start =
        mmap(NULL, code_bytes + data_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return false;
    *out = (ExecutableMemory){start, NULL, code_bytes, start + code_bytes, data_bytes, fork_count};
    // A huge page would make a small state's first byte cost 2 MiB.
    madvise(out->data, data_bytes, MADV_NOHUGEPAGE);
    uint8_t *writable = map_writable(code_bytes);
    if (writable != NULL && map_executable(out, writable)) return true;
    munmap(start, code_bytes + data_bytes);
    return false;
}

void executable_close(ExecutableMemory *memory) {
    ExecutableMemory closing = *memory; // which may lie in its own data
    munmap(closing.writable, closing.code_bytes);
    munmap(closing.data - closing.code_bytes, closing.code_bytes + closing.data_bytes);
}

bool executable_prepare_writing(ExecutableMemory *memory, const ByteRange *used, size_t range_count) {
    uint64_t count = fork_count;
    if (count % 2 != 0) return false;
    if (count == memory->fork_count) return true;
    uint8_t *copy = map_writable(memory->code_bytes);
    if (copy == NULL) return false;
    for (const ByteRange *range = used; range < used + range_count; range++)
        memcpy(copy + range->start, memory->code + range->start, range->end - range->start);
    if (!map_executable(memory, copy)) return false;
    memory->fork_count = count;
    return true;
}

void executable_rest(const ExecutableMemory *memory, ByteRange range) {
    size_t start = range.start / PAGE_ALIGNMENT * PAGE_ALIGNMENT, end = range.end / PAGE_ALIGNMENT * PAGE_ALIGNMENT;
    if (start < end) madvise(memory->writable + start, end - start, MADV_DONTNEED);
}
