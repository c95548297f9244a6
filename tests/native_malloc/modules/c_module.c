// Allocates in each of C's ways. It is also a Lua module.
#include "modules.h"

#include "lauxlib.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { CALLOC = PLAIN_FORM + 1, REALLOC, REALLOCARRAY, POSIX, ALIGNED, MEMALIGN, VALLOC, STRDUP, STRNDUP, POINTERS };
enum { CONSTANT_POINTERS = POINTERS + 1, FORM_COUNT, ALIGNMENT = 64 };

// As parsers keep their allocators: in a variable, and in data that the loader makes read-only.
typedef struct Allocator {
    void *(*allocate)(size_t bytes);
    void (*release)(void *block);
} Allocator;

Allocator module_allocator = {malloc, free};
static const Allocator constant_allocator = {malloc, free};
static const Allocator *volatile constant = &constant_allocator;

static char *text_of_size(size_t bytes) {
    static _Thread_local char text[1 << 17];
    memset(text, 'x', bytes - 1);
    text[bytes - 1] = '\0';
    return text;
}

// `bytes` is a multiple of ALIGNMENT, for the forms that need that.
static void *allocate(size_t form, size_t bytes) {
    void *block = NULL;
    switch (form) {
    case CALLOC: return calloc(bytes / ALIGNMENT, ALIGNMENT);
    case REALLOC: return realloc(NULL, bytes);
    case REALLOCARRAY: return reallocarray(NULL, bytes / ALIGNMENT, ALIGNMENT);
    case POSIX: return posix_memalign(&block, ALIGNMENT, bytes) == 0 ? block : NULL;
    case ALIGNED: return aligned_alloc(ALIGNMENT, bytes);
    case MEMALIGN: return memalign(ALIGNMENT, bytes);
    case VALLOC: return valloc(bytes);
    case STRDUP: return strdup(text_of_size(bytes));
    case STRNDUP: return strndup(text_of_size(bytes + 9), bytes - 1);
    case POINTERS: return module_allocator.allocate(bytes);
    case CONSTANT_POINTERS: return constant->allocate(bytes);
    default: return malloc(bytes);
    }
}

static void release(size_t form, void *block, size_t bytes) {
    (void)bytes;
    if (form == POINTERS) module_allocator.release(block);
    if (form == CONSTANT_POINTERS) constant->release(block);
    if (form < POINTERS) free(block);
}

static void *resize(void *block, size_t bytes) {
    return realloc(block, bytes);
}

static bool survives_refusal(void) {
    volatile size_t too_many = SIZE_MAX / 4;
    errno = 0;
    return malloc(too_many) == NULL && errno == ENOMEM && calloc(too_many, 64) == NULL &&
           reallocarray(NULL, too_many, 64) == NULL;
}

const Module module = {FORM_COUNT, allocate, release, resize, survives_refusal};

__attribute__((constructor)) static void announce(void) {
    if (host_register != NULL) host_register(&module);
}

// What these two find depends on who calls them.
void *module_open(const char *name) {
    return dlopen(name, RTLD_NOW);
}

void *module_find_next(const char *name) {
    return dlsym(RTLD_NEXT, name);
}

// resize_by_allocf(block, old_bytes, new_bytes), as lpeg does for its code.
static int resize_by_allocf(lua_State *L) {
    void *data;
    lua_Alloc allocator = lua_getallocf(L, &data);
    lua_pushlightuserdata(
        L, allocator(data, lua_touserdata(L, 1), (size_t)lua_tointeger(L, 2), (size_t)lua_tointeger(L, 3)));
    return 1;
}

int luaopen_c_module(lua_State *L) {
    free(malloc(OPENING_BYTES));
    lua_pushcfunction(L, resize_by_allocf);
    return 1;
}
