// What the CPU profiler's tests share: a state with a `sample` function, and profiles as text.
#ifndef TYCHO_TESTS_UNIT_PROFILER_CPU_SUPPORT_H
#define TYCHO_TESTS_UNIT_PROFILER_CPU_SUPPORT_H

#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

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

typedef struct PathText {
    char text[2048];
} PathText;

static inline void support_append_path(PathText *path, const TychoCpuProfile *profile, uint32_t id) {
    const TychoCpuNode *node = Tycho_GetCpuNode(profile, id);
    if (node->parent_id > 1) support_append_path(path, profile, node->parent_id);
    size_t length = strlen(path->text);
    snprintf(path->text + length, sizeof path->text - length, "%s%s", length > 0 ? ";" : "", node->frame->name);
}

// The names from the root down to a node, joined by semicolons.
static inline PathText support_path(const TychoCpuProfile *profile, uint32_t id) {
    PathText path = {""};
    support_append_path(&path, profile, id);
    return path;
}

static inline void support_expect_sample(const TychoCpuProfile *profile, size_t index, const char *expected) {
    const TychoCpuSample *sample = Tycho_GetCpuSample(profile, index);
    cr_assert_not_null(sample, "there is no sample %zu, which should be %s", index, expected);
    PathText path = support_path(profile, sample->node_id);
    cr_expect(strcmp(path.text, expected) == 0, "sample %zu is %s, not %s", index, path.text, expected);
}

// The first node of that name, or NULL.
static inline const TychoCpuNode *support_find(const TychoCpuProfile *profile, const char *name) {
    const TychoCpuNode *node;
    for (uint32_t id = 1; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++) {
        if (strcmp(node->frame->name, name) == 0) break;
    }
    return node;
}

// The ticks at and under the nodes whose path is `path`.
static inline uint64_t support_count_ticks(const TychoCpuProfile *profile, const char *path) {
    uint64_t ticks = 0;
    const TychoCpuNode *node;
    for (uint32_t id = 2; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++) {
        PathText own = support_path(profile, id);
        if (strcmp(own.text, path) == 0) ticks += node->total_ticks;
    }
    return ticks;
}

#endif
