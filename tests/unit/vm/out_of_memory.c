// Fails the host's first allocation, then its second, and so on until a program needs no more. Each failure must be a
// memory error, after which the state still works and closing it frees everything.
//
// In a build with the stress modes, pages are bypassed, so that every object is an allocation of its own.
#include "tests/unit/vm/support.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct Host {
    size_t bytes;
    int64_t countdown; // allocations to grant before refusing; negative to grant all
    int64_t refusals_left;
    bool has_refused;
} Host;

static void *allocate(void *data, void *memory, size_t old_bytes, size_t new_bytes) {
    Host *host = data;
    if (memory == NULL) old_bytes = 0;
    if (new_bytes > 0 && host->countdown == 0 && host->refusals_left > 0) {
        host->refusals_left--;
        host->has_refused = true;
        return NULL;
    }
    if (new_bytes > 0 && host->countdown > 0) host->countdown--;
    host->bytes += new_bytes - old_bytes;
    if (new_bytes > 0) return realloc(memory, new_bytes);
    free(memory);
    return NULL;
}

static int open_libraries(lua_State *L) {
    luaL_openlibs(L);
    return 0;
}

// A program may catch the error and raise it again with a position, or report it as a stack that could not grow.
static bool is_about_memory(const char *message) {
    return strstr(message, "not enough memory") != NULL || strstr(message, "stack overflow") != NULL ||
           strstr(message, "too many") != NULL;
}

static void run_expecting(lua_State *L, const char *source, const char *expected, const Host *host) {
    int status = luaL_loadstring(L, source);
    if (status == LUA_OK) status = lua_pcall(L, 0, 1, 0);
    const char *text = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "not a string";
    bool is_right = status == LUA_OK ? strcmp(text, expected) == 0 : host->has_refused && is_about_memory(text);
    if (!is_right) cr_assert_fail("status %d: %s", status, text);
    lua_settop(L, 0);
}

static void fail_each_in_turn(const char *source, const char *expected) {
    // Two refusals outlast the collection that answers the first. Endless ones leave that collection no memory either.
    static const int64_t refusal_counts[] = {2, INT64_MAX};
    setenv("TYCHO_STRESS", "malloc", true);
    for (int variant = 0; variant < 4; variant++) {
        int64_t granted = 0;
        for (bool has_refused = true; has_refused; granted++) {
            Host host = {.countdown = -1, .refusals_left = refusal_counts[variant % 2]};
            lua_State *L = lua_newstate(allocate, &host);
            luaL_openlibs(L);
            if (variant >= 2) lua_gc(L, LUA_GCGEN, 0, 0);
            host.countdown = granted;
            run_expecting(L, source, expected, &host);
            has_refused = host.has_refused;
            host.countdown = -1;
            host.has_refused = false;
            run_expecting(L, source, expected, &host);
            lua_close(L);
            if (host.bytes != 0) cr_assert_fail("%zu bytes leaked after %lld", host.bytes, (long long)granted);
        }
        cr_expect_gt(granted, 3, "the program hardly allocates");
    }
}

Test(out_of_memory, while_making_a_state) {
    setenv("TYCHO_STRESS", "malloc", true);
    int status = LUA_ERRMEM;
    for (int64_t granted = 0; status != LUA_OK; granted++) {
        Host host = {.countdown = granted, .refusals_left = INT64_MAX};
        lua_State *L = lua_newstate(allocate, &host);
        if (L != NULL) {
            lua_pushcfunction(L, open_libraries);
            status = lua_pcall(L, 0, 0, 0);
            lua_close(L);
        }
        if ((status != LUA_OK && status != LUA_ERRMEM) || host.bytes != 0)
            cr_assert_fail("after %lld", (long long)granted);
    }
}

Test(out_of_memory, in_tables) {
    fail_each_in_turn(
        "local t, o = {}, {} for i = 1, 80 do t[i] = i t[-i] = i end "
        "for i = 1, 40 do o['k' .. i] = {i, x = i} end "
        "for i = 1, 78 do t[i] = nil end for i = 129, 190 do t[i] = i end "
        "local list = table.pack(table.unpack(t, 129, 190)) table.sort(list, function(a, b) return a > b end) "
        "table.insert(list, 1, o.k40.x) return table.concat(list, ',', 1, 3)",
        "40,190,189");
}

Test(out_of_memory, in_strings) {
    fail_each_in_turn("local s = ('ab '):rep(700):gsub('(%a)(%a)', '%2%1') local n = 0 "
                      "for word in s:upper():gmatch('%u+') do n = n + #word end "
                      "return ('%d %5.1f %q'):format(n, 1.25, utf8.char(65)) .. #string.pack('z', s) .. #(s .. s)",
                      "1400   1.2 \"A\"21014200");
}

Test(out_of_memory, in_the_compiler_and_the_chunk_loader) {
    fail_each_in_turn(
        "local source = 'local a, b = ... local function f(n) for i = 1, n do goto x ::x:: a = a .. b end "
        "return {k = a} end return f(2).k' "
        "return assert(load(string.dump(assert(load(source))), 'dump', 'b'))('p', 'q')",
        "pqq");
}

// The chunk is what lua5.4 dumps for:
//     local a, b = ... local function f(n) for i = 1, n do a = a .. b end return {k = a} end return f(2).k
Test(out_of_memory, in_the_translator_of_luac_chunks) {
    fail_each_in_turn(
        "local digits = '"
        "1b4c7561540019930d0a1a0a0408087856000000000000000000000028774001833d7380800001058951000000500000034f01000080"
        "01020001820080c40102028e010300c6810201c68101018104826b81010000818081810100078f810000800001000081010080ca0002"
        "008902000009030100b50202008a020000c980020093000100520000000901000092000002c8000200c70001008104826b8201000001"
        "0100808f0000000000000000000000000000008085826e808f8c28666f722073746174652983898c28666f722073746174652983898c"
        "28666f7220737461746529838982698488828261826289010000000000000000808382618289826282898266838981855f454e56"
        "' local chunk = digits:gsub('..', function(byte) return string.char(tonumber(byte, 16)) end) "
        "return assert(load(chunk, 'chunk', 'b'))('p', 'q')",
        "pqq");
}

Test(out_of_memory, in_calls_coroutines_and_closing) {
    fail_each_in_turn("local log = {} local function dive(n, ...) if n == 0 then return coroutine.yield(...) end "
                      "  return (dive(n - 1, n, ...)) end "
                      "local step = coroutine.wrap(function() "
                      "  local _ <close> = setmetatable({}, {__close = function() log[#log + 1] = 'closed' end}) "
                      "  local ok, problem = xpcall(function() error({dive(20)}) end, function(e) return e end) "
                      "  if type(problem) ~= 'table' then error(problem) end "
                      "  log[#log + 1] = problem[1] .. #debug.traceback():sub(1, 5) end) "
                      "step(step() + 1) return table.concat(log, ' ')",
                      "25 closed");
}

Test(out_of_memory, with_weak_tables_and_finalizers) {
    fail_each_in_turn(
        "local weak, keep = setmetatable({}, {__mode = 'k'}), {} local class = {__gc = function() end} "
        "for i = 1, 60 do local key = setmetatable({}, class) weak[key] = {key} keep[i] = i % 2 == 0 and key end "
        "collectgarbage() local n = 0 for _, key in ipairs(keep) do n = n + (key and #weak[key] or 0) end "
        "return tostring(n)",
        "30");
}
