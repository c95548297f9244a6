// Memory for machine code, on Linux. See executable.h.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "base/executable.h"

#include "base/fork.h"
#include "base/thread.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { PAGE_ALIGNMENT = 4096, ADDRESS_SHARE = 16 };

// It is odd during a fork.
static _Atomic uint64_t fork_count;

static Mutex list_lock;
static ExecutableMemory *first_memory;
static size_t mapped_bytes; // by all of them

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

static bool take_copy(ExecutableMemory *memory, uint64_t count) {
    uint8_t *copy = map_writable(memory->code_bytes);
    if (copy == NULL) return false;
    for (const ByteRange *range = memory->used; range < memory->used + 2; range++)
        memcpy(copy + range->start, memory->code + range->start, range->end - range->start);
    if (!map_executable(memory, copy)) return false;
    memory->fork_count = count;
    return true;
}

static void lock_for_fork(void) {
    mutex_lock(&list_lock);
    fork_count++;
}

static void copy_in_child(void) {
    int host_error = errno;
    for (ExecutableMemory *memory = first_memory; memory != NULL; memory = memory->next)
        take_copy(memory, fork_count + 1);
    errno = host_error;
}

static void unlock_after_fork(void) {
    fork_count++;
    mutex_unlock(&list_lock);
}

// With the lock.
static ExecutableMemory *open_and_list(size_t code_bytes, size_t data_bytes) {
    size_t total_bytes = mapped_bytes + 2 * code_bytes + data_bytes;
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur / ADDRESS_SHARE < total_bytes) return NULL;
    uint8_t *start = mmap(NULL, code_bytes + data_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return NULL;
    // A huge page would make a small state's first byte cost 2 MiB.
    madvise(start + code_bytes, data_bytes, MADV_NOHUGEPAGE);
    ExecutableMemory *memory = (ExecutableMemory *)(start + code_bytes);
    ExecutableMemory opened = {start,        NULL,         code_bytes, data_bytes, .fork_count = fork_count,
                               first_memory, &first_memory};
    bool has_data = executable_commit(&opened, (ByteRange){code_bytes, code_bytes + sizeof opened});
    uint8_t *writable = has_data ? map_writable(code_bytes) : NULL;
    if (writable == NULL || !map_executable(&opened, writable)) {
        munmap(start, code_bytes + data_bytes);
        return NULL;
    }
    *memory = opened;
    mapped_bytes = total_bytes;
    if (first_memory != NULL) first_memory->link = &memory->next;
    return first_memory = memory;
}

ExecutableMemory *executable_open(size_t code_bytes, size_t data_bytes) {
    static const ForkHandlers handlers = {lock_for_fork, copy_in_child, unlock_after_fork};
    fork_join(FORK_EXECUTABLE, &handlers);
    mutex_lock(&list_lock);
    ExecutableMemory *memory = open_and_list(code_bytes, data_bytes);
    mutex_unlock(&list_lock);
    return memory;
}

void executable_close(ExecutableMemory *memory) {
    mutex_lock(&list_lock);
    *memory->link = memory->next;
    if (memory->next != NULL) memory->next->link = memory->link;
    mapped_bytes -= 2 * memory->code_bytes + memory->data_bytes;
    munmap(memory->writable, memory->code_bytes);
    munmap((void *)memory->code, memory->code_bytes + memory->data_bytes);
    mutex_unlock(&list_lock);
}

// Only a system that never overcommits counts pages before they are used. It counts the code's all at once.
bool executable_commit(const ExecutableMemory *memory, ByteRange range) {
    return range.start < memory->code_bytes ||
           mprotect((uint8_t *)memory->code + range.start, range.end - range.start, PROT_READ | PROT_WRITE) == 0;
}

bool executable_prepare_writing(ExecutableMemory *memory) {
    uint64_t count = fork_count;
    if (count % 2 != 0) return false;
    if (count == memory->fork_count) return true;
    mutex_lock(&list_lock);
    bool has_copy = take_copy(memory, fork_count);
    mutex_unlock(&list_lock);
    return has_copy;
}

void executable_rest(const ExecutableMemory *memory, ByteRange range) {
    size_t start = range.start / PAGE_ALIGNMENT * PAGE_ALIGNMENT, end = range.end / PAGE_ALIGNMENT * PAGE_ALIGNMENT;
    if (start < end) madvise(memory->writable + start, end - start, MADV_DONTNEED);
}
