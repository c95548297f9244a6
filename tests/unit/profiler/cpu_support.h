// What the CPU profiler's tests share: a state with a `sample` function, and profiles as text.
#ifndef TYCHO_TESTS_UNIT_PROFILER_CPU_SUPPORT_H
#define TYCHO_TESTS_UNIT_PROFILER_CPU_SUPPORT_H

#include "lauxlib.h"
#include "lualib.h"
#include "tests/unit/profiler/cpu_paths.h"

#include <criterion/criterion.h>
#include <string.h>

// No tick comes in this long, so a recording holds only the samples that the test takes.
#define NEVER_MICROSECONDS 4000000000U

static inline int support_take_sample(lua_State *L) {
    Tycho_CollectSample(L);
    return 0;
}

static inline lua_State *support_new_state(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_register(L, "sample", support_take_sample);
    return L;
}

static inline void support_run(lua_State *L, const char *source) {
    int status = luaL_loadbuffer(L, source, strlen(source), "@test.lua");
    if (status == LUA_OK) status = lua_pcall(L, 0, 0, 0);
    cr_assert_eq(status, LUA_OK, "%s", lua_tostring(L, -1));
}

static inline void support_start(lua_State *L, const char *title, TychoCpuOptions options) {
    options.size = sizeof options;
    if (options.interval_microseconds == 0) options.interval_microseconds = NEVER_MICROSECONDS;
    cr_assert_eq(Tycho_StartProfiling(L, title, &options), TYCHO_OK);
}

static inline TychoCpuProfile *support_stop(lua_State *L, const char *title) {
    TychoCpuProfile *profile;
    cr_assert_eq(Tycho_StopProfiling(L, title, &profile), TYCHO_OK);
    return profile;
}

static inline TychoCpuProfile *support_record(lua_State *L, TychoCpuOptions options, const char *source) {
    support_start(L, "test", options);
    support_run(L, source);
    return support_stop(L, "test");
}

static inline void support_expect_sample(const TychoCpuProfile *profile, size_t index, const char *expected) {
    const TychoCpuSample *sample = Tycho_GetCpuSample(profile, index);
    cr_assert_not_null(sample, "there is no sample %zu, which should be %s", index, expected);
    PathText path = support_path(profile, sample->node_id);
    cr_expect(strcmp(path.text, expected) == 0, "sample %zu is %s, not %s", index, path.text, expected);
}

#endif
