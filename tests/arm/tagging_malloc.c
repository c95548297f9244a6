// Preloaded, it tags every pointer from malloc, as Android does, and aborts if one comes back without its own tag.
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *block, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);
void __libc_free(void *block);

enum { TAG_BITS = 8, TAG_SHIFT = 64 - TAG_BITS };

// Neighbours get different tags, and none gets 0.
static void *add_tag(void *block) {
    uintptr_t address = (uintptr_t)block;
    return block != NULL ? (void *)(address | (1 + address / 16 % UINT8_MAX) << TAG_SHIFT) : NULL;
}

static void *remove_tag(void *block) {
    void *plain = (void *)((uintptr_t)block << TAG_BITS >> TAG_BITS);
    if (add_tag(plain) == block) return plain;
    fprintf(stderr, "malloc's %p came back as %p\n", add_tag(plain), block);
    abort();
}

void *malloc(size_t bytes) {
    return add_tag(__libc_malloc(bytes));
}

void *calloc(size_t count, size_t bytes) {
    return add_tag(__libc_calloc(count, bytes));
}

void *realloc(void *block, size_t bytes) {
    return add_tag(__libc_realloc(remove_tag(block), bytes));
}

void *aligned_alloc(size_t alignment, size_t bytes) {
    return add_tag(__libc_memalign(alignment, bytes));
}

int posix_memalign(void **out, size_t alignment, size_t bytes) {
    *out = aligned_alloc(alignment, bytes);
    return *out != NULL ? 0 : ENOMEM;
}

void free(void *block) {
    __libc_free(remove_tag(block));
}

// Under an emulator, the programs that a test starts are for another processor.
__attribute__((constructor)) static void start(void) {
    unsetenv("LD_PRELOAD");
    if (prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0) != 0) abort();
}
