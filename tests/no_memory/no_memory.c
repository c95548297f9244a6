// Fails the CPU profiler's first allocation, then its second, and so on until a run needs no more. The program must
// run on, every status must be a documented one, and a stop that fails must work when it is tried again.
#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

#include <stdatomic.h>
#include <stdlib.h>

// The linker sends Tycho's calls here.
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes);
char *__real_strdup(const char *text);

static atomic_long allocations_until_failure;
static long failing_allocation;

static bool is_refused(void) {
    return atomic_fetch_sub(&allocations_until_failure, 1) == 1;
}

void *__wrap_malloc(size_t bytes) {
    return is_refused() ? NULL : __real_malloc(bytes);
}

void *__wrap_calloc(size_t count, size_t bytes) {
    return is_refused() ? NULL : __real_calloc(count, bytes);
}

void *__wrap_realloc(void *memory, size_t bytes) {
    return is_refused() ? NULL : __real_realloc(memory, bytes);
}

char *__wrap_strdup(const char *text) {
    return is_refused() ? NULL : __real_strdup(text);
}

static void *allocate_for_lua(void *data, void *memory, size_t old_bytes, size_t bytes) {
    (void)data, (void)old_bytes;
    if (bytes > 0) return __real_realloc(memory, bytes);
    free(memory);
    return NULL;
}

static void require(bool holds, const char *complaint) {
    if (holds) return;
    fprintf(stderr, "with allocation %ld refused: %s\n", failing_allocation, complaint);
    exit(EXIT_FAILURE);
}

static int take_sample(lua_State *L) {
    Tycho_CollectSample(L);
    return 0;
}

static void record_once(lua_State *L) {
    TychoCpuOptions options = {.size = sizeof options, .interval_microseconds = UINT32_MAX, .plain_names = true};
    TychoStatus status = Tycho_StartProfiling(L, "title", &options);
    if (status == TYCHO_ERROR_OUT_OF_MEMORY) status = Tycho_StartProfiling(L, "title", &options);
    require(status == TYCHO_OK, "cannot start");
    require(luaL_dostring(L, "Tree = {} function Tree.down(n) sample() if n > 0 then Tree.down(n - 1) end end "
                             "Tree.down(99) for _, t in ipairs{{x=1}, {a=1,x=1}, {b=1,x=1}} do local _ = t.x end") == 0,
            "the script failed");
    TychoCpuProfile *profile;
    status = Tycho_StopProfiling(L, "title", &profile);
    if (status == TYCHO_ERROR_OUT_OF_MEMORY) status = Tycho_StopProfiling(L, "title", &profile);
    require(status == TYCHO_OK, "cannot stop");
    require(Tycho_GetCpuSummary(profile)->tick_count == 100, "a tick was neither placed nor counted as dropped");
    status = Tycho_SaveCpuProfile(profile, "/dev/null");
    require(status == TYCHO_OK || status == TYCHO_ERROR_OUT_OF_MEMORY, "cannot save");
}

int main(void) {
    for (bool was_refused = true; was_refused;) {
        lua_State *L = lua_newstate(allocate_for_lua, NULL);
        luaL_openlibs(L);
        lua_register(L, "sample", take_sample);
        atomic_store(&allocations_until_failure, ++failing_allocation);
        record_once(L);
        was_refused = atomic_exchange(&allocations_until_failure, 0) <= 0;
        lua_close(L);
    }
    require(failing_allocation > 100, "the allocations were not intercepted");
    return EXIT_SUCCESS;
}
