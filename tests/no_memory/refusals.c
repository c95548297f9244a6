// Stands between Tycho and the allocator. See refusals.h.
#include "tests/no_memory/refusals.h"

#include "base/address_map.h"
#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The linker's --wrap gives these their names.
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes);
void __real_free(void *memory);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument);

// Which requests are refused. It changes only between trials.
static struct {
    const char *name;
    RefusalKinds kind;
    long first; // from 1
    long length;
} series;

static atomic_bool is_counting;
static atomic_long request_count;
static atomic_long refused_count;
static atomic_size_t lua_bytes;

static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;
static AddressMap block_sizes;
static size_t held_bytes;
static _Thread_local bool is_keeping_books; // so the map's own memory is neither refused nor listed

static bool is_refused(RefusalKinds kind) {
    if (is_keeping_books || !is_counting || kind != series.kind) return false;
    long number = ++request_count;
    if (number < series.first || number - series.first >= series.length) return false;
    refused_count++;
    errno = ENOMEM;
    return true;
}

static void *list_block(void *memory, size_t bytes) {
    if (memory == NULL || is_keeping_books) return memory;
    pthread_mutex_lock(&blocks_lock);
    is_keeping_books = true;
    REQUIRE(address_map_put(&block_sizes, (uintptr_t)memory, (uint32_t)bytes), "the test itself is out of memory");
    is_keeping_books = false;
    held_bytes += (uint32_t)bytes;
    pthread_mutex_unlock(&blocks_lock);
    return memory;
}

// What libc allocated for Tycho was never listed.
static void unlist_block(const void *memory) {
    if (memory == NULL || is_keeping_books) return;
    pthread_mutex_lock(&blocks_lock);
    uint32_t bytes;
    if (address_map_take(&block_sizes, (uintptr_t)memory, &bytes)) held_bytes -= bytes;
    pthread_mutex_unlock(&blocks_lock);
}

void *__wrap_malloc(size_t bytes) {
    return is_refused(REFUSE_MALLOC) ? NULL : list_block(__real_malloc(bytes), bytes);
}

void *__wrap_calloc(size_t count, size_t bytes) {
    return is_refused(REFUSE_MALLOC) ? NULL : list_block(__real_calloc(count, bytes), count * bytes);
}

void *__wrap_realloc(void *memory, size_t bytes) {
    if (is_refused(REFUSE_MALLOC)) return NULL;
    unlist_block(memory);
    return list_block(__real_realloc(memory, bytes), bytes);
}

void __wrap_free(void *memory) {
    unlist_block(memory);
    __real_free(memory);
}

char *__wrap_strdup(const char *text) {
    char *copy = __wrap_malloc(strlen(text) + 1);
    return copy != NULL ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
    return is_refused(REFUSE_THREAD) ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
}

static void *allocate_for_lua(void *data, void *memory, size_t old_bytes, size_t bytes) {
    (void)data;
    if (bytes > 0 && is_refused(REFUSE_LUA)) return NULL;
    lua_bytes += bytes - (memory != NULL ? old_bytes : 0);
    if (bytes > 0) return __real_realloc(memory, bytes);
    __real_free(memory);
    return NULL;
}

lua_State *refusals_new_small_state(void) {
    lua_State *L = lua_newstate(allocate_for_lua, NULL);
    REQUIRE(L != NULL, "cannot make a state");
    luaL_requiref(L, LUA_GNAME, luaopen_base, true);
    lua_pop(L, 1);
    return L;
}

lua_State *refusals_new_state(void) {
    lua_State *L = refusals_new_small_state();
    luaL_openlibs(L);
    Tycho_PreloadModules(L);
    return L;
}

void refusals_begin(void) {
    is_counting = true;
}

void refusals_end(void) {
    is_counting = false;
}

void refusals_refuse_all(RefusalKinds kind) {
    series.name = "outside a series";
    series.kind = kind;
    series.first = 1;
    series.length = LONG_MAX;
    refusals_begin();
}

long refusals_count(void) {
    return refused_count;
}

size_t refusals_held_bytes(void) {
    pthread_mutex_lock(&blocks_lock);
    size_t bytes = held_bytes;
    pthread_mutex_unlock(&blocks_lock);
    return bytes;
}

static const char *name_kind(RefusalKinds kind) {
    return kind == REFUSE_MALLOC ? "malloc" : kind == REFUSE_LUA ? "lua_Alloc" : "pthread_create";
}

// On stdout, since a trial may have taken stderr for the product's complaints.
void refusals_fail(const char *file, int line, const char *format, ...) {
    printf("%s:%d: ", file, line);
    if (series.length > 0) {
        printf("%s, refusing %s number %ld%s: ", series.name, name_kind(series.kind), series.first,
               series.length == LONG_MAX ? " and all after it" : "");
    }
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
    _exit(EXIT_FAILURE);
}

// Returns how many more bytes are held afterwards.
static size_t run_once(void (*trial)(void)) {
    size_t held_before = refusals_held_bytes(), lua_before = lua_bytes;
    request_count = refused_count = 0;
    trial();
    refusals_end();
    REQUIRE(lua_bytes == lua_before, "%zu bytes of the state leaked", lua_bytes - lua_before);
    return refusals_held_bytes() > held_before ? refusals_held_bytes() - held_before : 0;
}

// Returns whether anything was refused. A refusal can lead through C code that has not been named yet, and the process
// keeps such names. Unlike a leak, that happens only the first time.
static bool run_trial(void (*trial)(void)) {
    size_t kept_bytes = run_once(trial);
    if (kept_bytes > 0) kept_bytes = run_once(trial);
    REQUIRE(kept_bytes == 0, "%zu bytes leaked", kept_bytes);
    return refused_count > 0;
}

static void run_series(RefusalKinds kind, long length, void (*trial)(void)) {
    series.kind = kind;
    series.length = length;
    for (series.first = 1; run_trial(trial);) series.first++;
    REQUIRE(series.first > 1, "there was nothing to refuse");
}

void refusals_try_each(const char *name, RefusalKinds kinds, void (*trial)(void)) {
    series.name = name;
    refused_count = 0;
    trial();
    refusals_end();
    for (RefusalKinds kind = REFUSE_MALLOC; kind <= REFUSE_THREAD; kind <<= 1) {
        if (!(kinds & kind)) continue;
        // The VM answers a refusal by collecting and asking again, so it takes two to make an error.
        run_series(kind, kind == REFUSE_LUA ? 2 : 1, trial);
        run_series(kind, LONG_MAX, trial);
        printf("%s: refused each of %ld calls of %s\n", name, series.first - 1, name_kind(kind));
    }
    series.length = 0;
}
