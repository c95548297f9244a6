// An allocator of a program's or a library's own, which counts its calls and passes them on to glibc.
#include <stdatomic.h>
#include <stddef.h>

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t each);
void *__libc_realloc(void *block, size_t bytes);
void __libc_free(void *block);

atomic_size_t own_malloc_calls;
atomic_bool own_calloc_refuses;

void *malloc(size_t bytes) {
    own_malloc_calls++;
    return __libc_malloc(bytes);
}

void *calloc(size_t count, size_t each) {
    own_malloc_calls++;
    return own_calloc_refuses ? NULL : __libc_calloc(count, each);
}

void *realloc(void *block, size_t bytes) {
    own_malloc_calls++;
    return __libc_realloc(block, bytes);
}

void free(void *block) {
    __libc_free(block);
}
