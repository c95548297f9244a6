// The VM on Linux, with shortcuts for glibc. See platform.h.
//
// glibc's getc and putc macros are compiled into programs, which makes the pointers that they move part of its ABI.
// Moving them by many bytes at once is what makes lines fast.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "base/os.h"

#include "base/bytes.h"

#include <ctype.h>
#include <pthread.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif
#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define HAS_ONE_THREAD __libc_single_threaded
#else
#define HAS_ONE_THREAD false
#endif

bool platform_peek(void *copy, const void *address, size_t bytes) {
    struct iovec local = {copy, bytes}, remote = {(void *)address, bytes};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == (ssize_t)bytes;
}

typedef struct StackBounds {
    bool was_sought;
    uintptr_t low;
    uintptr_t high;
} StackBounds;

static StackBounds find_own_stack(void) {
    StackBounds bounds = {.was_sought = true};
    // An older glibc keeps these in the thread library, which only the profiler links.
#if defined TYCHO_HAVE_PROFILER || !defined __GLIBC__ || __GLIBC__ > 2 || __GLIBC_MINOR__ >= 34
    // Where the first thread's stack has no limit, it is said to reach as far as malloc's heap, which may yet grow.
    enum { MAX_BYTES = 1 << 30 };
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return bounds;
    void *stack = NULL;
    size_t bytes = 0;
    if (pthread_attr_getstack(&attributes, &stack, &bytes) == 0) {
        bounds.high = (uintptr_t)stack + bytes;
        bounds.low = bounds.high - (bytes < MAX_BYTES ? bytes : MAX_BYTES);
    }
    pthread_attr_destroy(&attributes);
#endif
    return bounds;
}

bool platform_is_on_own_stack(uintptr_t low, uintptr_t high) {
    static _Thread_local StackBounds bounds; // finding them may mean reading a file
    if (!bounds.was_sought) bounds = find_own_stack();
    return bounds.low <= low && high < bounds.high;
}

// By itself glibc gives back only the end of its heap, which one live page is enough to pin.
void platform_return_free_memory(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

const char *platform_find_bytes(const char *haystack, size_t haystack_length, const char *needle,
                                size_t needle_length) {
    return memmem(haystack, haystack_length, needle, needle_length);
}

uintptr_t platform_identify_locale(void) {
#ifdef __GLIBC__
    return (uintptr_t)*__ctype_b_loc();
#else
    return (isalpha(0xE9) != 0) + 2 * (isalpha(0xA3) != 0) + 4 * (isupper(0xE1) != 0);
#endif
}

bool platform_lock_file(FILE *file) {
    if (HAS_ONE_THREAD) return false;
    flockfile(file);
    return true;
}

size_t platform_take_buffered_line(FILE *file, char *out, size_t capacity) {
#ifdef __GLIBC__
    const char *input = file->_IO_read_ptr;
    if (input >= file->_IO_read_end) return 0;
    size_t length = (size_t)(file->_IO_read_end - input);
    if (length > capacity) length = capacity;
    const char *line_break = memchr(input, '\n', length);
    if (line_break != NULL) length = (size_t)(line_break - input) + 1;
    file->_IO_read_ptr += length;
    memcpy(out, input, length);
    return length;
#else
    (void)file, (void)out, (void)capacity;
    return 0;
#endif
}

ALWAYS_INLINE bool try_buffer_output(FILE *file, const char *bytes, size_t length) {
#ifdef __GLIBC__
    enum { MAX_SHORT_LENGTH = 128 };
    char *out = file->_IO_write_ptr;
    if (length > MAX_SHORT_LENGTH || file->_IO_write_end - out <= (ptrdiff_t)length) return false;
    file->_IO_write_ptr += length;
    bytes_copy_short(out, bytes, length);
    return true;
#else
    (void)file, (void)bytes, (void)length;
    return false;
#endif
}

static NEVER_INLINE bool write_locked(FILE *file, const char *bytes, size_t length) {
    flockfile(file);
    bool is_written = try_buffer_output(file, bytes, length) || fwrite_unlocked(bytes, 1, length, file) == length;
    funlockfile(file);
    return is_written;
}

bool platform_write(FILE *file, const char *bytes, size_t length) {
    return (HAS_ONE_THREAD && try_buffer_output(file, bytes, length)) || write_locked(file, bytes, length);
}

void platform_clear_file_flags(FILE *file) {
    if (ferror_unlocked(file) || feof_unlocked(file)) clearerr(file);
}

bool platform_file_has_error(FILE *file) {
    return ferror_unlocked(file) != 0;
}
