#include "host.h"

#include "lualib.h"

#include <stdio.h>
#include <string.h>

lua_State *state;

void host_open(const luaL_Reg *functions, TychoCpuOptions options) {
    state = luaL_newstate();
    luaL_openlibs(state);
    Tycho_PreloadModules(state);
    lua_pushglobaltable(state);
    luaL_setfuncs(state, functions, 0);
    lua_pop(state, 1);
    options.size = sizeof options;
    options.is_native = true;
    cr_assert_eq(Tycho_StartProfiling(state, NULL, &options), TYCHO_OK);
}

void host_close(void) {
    lua_close(state);
}

HOST_FUNCTION int c_run(lua_State *L) {
    return lua_pcall(L, 0, 0, 0);
}

void host_run(const char *source) {
    cr_assert(luaL_loadstring(state, source) == LUA_OK && c_run(state) == LUA_OK, "%s", lua_tostring(state, -1));
}

TychoCpuProfile *host_stop(void) {
    TychoCpuProfile *profile;
    cr_assert_eq(Tycho_StopProfiling(state, NULL, &profile), TYCHO_OK);
    return profile;
}

static char *write_path(const TychoCpuProfile *profile, uint32_t node_id, char *start) {
    const TychoCpuNode *node = Tycho_GetCpuNode(profile, node_id);
    if (node->parent_id == 0) return start;
    char *end = write_path(profile, node->parent_id, start);
    if (node->frame->kind == TYCHO_FRAME_MACHINE && strncmp(node->frame->name, "c_", 2) != 0) return end;
    return end + sprintf(end, "%s%s", end > start ? " > " : "", node->frame->name);
}

const char *host_path(const TychoCpuProfile *profile, uint32_t node_id) {
    static char path[1 << 16];
    *write_path(profile, node_id, path) = '\0';
    return path;
}

const TychoCpuNode *host_find(const TychoCpuProfile *profile, const char *path) {
    const TychoCpuNode *node;
    for (uint32_t id = 1; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++) {
        if (node->total_ticks > 0 && strcmp(host_path(profile, id), path) == 0) return node;
    }
    return NULL;
}

void host_expect(const TychoCpuProfile *profile, const char *path) {
    if (host_find(profile, path) != NULL) return;
    const TychoCpuNode *node;
    for (uint32_t id = 1; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++) {
        if (node->self_ticks > 0) fprintf(stderr, "  found: %s\n", host_path(profile, id));
    }
    cr_expect_fail("no stack is %s", path);
}
