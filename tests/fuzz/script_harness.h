// Feeds fuzzer input to a Lua script in this folder, which runs both on Tycho and on the system's liblua5.4.
//
// Thread: libFuzzer's. The script returns a function of the input, which describes what happened as a string. The two
// descriptions must be equal, unless the peer gives nil for a case where it is no guide. The function catches the
// errors that bad input may cause, so any that escapes is a finding too.
#ifndef TYCHO_TESTS_FUZZ_SCRIPT_HARNESS_H
#define TYCHO_TESTS_FUZZ_SCRIPT_HARNESS_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "lauxlib.h"
#include "lualib.h"

// clang-format off
#define ENGINE_FUNCTIONS(X)                                                                            \
    X(luaL_newstate) X(luaL_openlibs) X(luaL_loadfilex) X(lua_pcallk) X(lua_settop) X(lua_pushvalue) \
    X(lua_pushlstring) X(lua_tolstring)
// clang-format on

// One implementation of Lua. Its state serves every run, so that its caches get old.
typedef struct Engine {
#define AS_MEMBER(name) __typeof__(name) *(name);
    ENGINE_FUNCTIONS(AS_MEMBER)
    lua_State *L;
} Engine;

static inline _Noreturn void harness_fail(const char *reason) {
    fprintf(stderr, "%s\n", reason);
    abort();
}

static inline void engine_start(Engine *engine, const char *script) {
    lua_State *L = engine->L = engine->luaL_newstate();
    engine->luaL_openlibs(L);
    if (engine->luaL_loadfilex(L, script, "t") != LUA_OK || engine->lua_pcallk(L, 0, 1, 0, 0, NULL) != LUA_OK)
        harness_fail(engine->lua_tolstring(L, -1, NULL));
}

static inline void engine_start_tycho(Engine *engine, const char *script) {
#define AS_LINKED(name) engine->name = name;
    ENGINE_FUNCTIONS(AS_LINKED)
    // With each object in an allocation of its own, the sanitizer sees a read just past the end of a string.
    setenv("TYCHO_STRESS", "malloc", false);
    engine_start(engine, script);
}

static inline void engine_start_peer(Engine *engine, const char *script) {
    if (dlsym(dlopen(NULL, RTLD_NOW), "lua_settop") != NULL) harness_fail("the peer would call Tycho's functions");
    const char *chosen = getenv("TYCHO_FUZZ_PEER");
    void *library = dlopen(chosen != NULL ? chosen : "liblua5.4.so.0", RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) harness_fail(dlerror());
#define AS_LOADED(name) engine->name = (__typeof__(name) *)dlsym(library, #name);
    ENGINE_FUNCTIONS(AS_LOADED)
    engine_start(engine, script);
}

// The description is good until the next call.
static inline const char *engine_describe(const Engine *engine, const uint8_t *data, size_t size, size_t *length) {
    lua_State *L = engine->L;
    engine->lua_settop(L, 1);
    engine->lua_pushvalue(L, 1);
    engine->lua_pushlstring(L, (const char *)data, size);
    if (engine->lua_pcallk(L, 1, 1, 0, 0, NULL) != LUA_OK) harness_fail(engine->lua_tolstring(L, -1, NULL));
    return engine->lua_tolstring(L, -1, length);
}

// Returns Tycho's description, or "" for nil.
static inline const char *script_harness_run(const char *script, const uint8_t *data, size_t size) {
    static Engine tycho, peer;
    if (tycho.L == NULL) {
        engine_start_tycho(&tycho, script);
        engine_start_peer(&peer, script);
    }
    size_t length, expected_length;
    const char *found = engine_describe(&tycho, data, size, &length);
    const char *expected = engine_describe(&peer, data, size, &expected_length);
    if (found == NULL) found = "";
    if (expected == NULL || (length == expected_length && memcmp(found, expected, length) == 0)) return found;
    fprintf(stderr, "Tycho: %s\npeer:  %s\n", found, expected);
    abort();
}

#endif
