// A C++ host for builds with TYCHO_CXX_EXCEPTIONS: every way of unwinding through its frames must run destructors.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

// Not lua.hpp: a host that expects Lua compiled as C++ includes these directly.
#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"

namespace {

std::string destroyed;

class Witness {
  public:
    explicit Witness(char name) : name(name) {}
    Witness(const Witness &) = delete;
    Witness &operator=(const Witness &) = delete;
    ~Witness() { destroyed += name; }

  private:
    char name;
};

int raise_error(lua_State *L) {
    Witness witness('r');
    return luaL_error(L, "raised");
}

int check_argument(lua_State *L) {
    Witness witness('a');
    luaL_checkinteger(L, 1);
    return 0;
}

int call_through(lua_State *L) {
    Witness witness('c');
    lua_call(L, lua_gettop(L) - 1, 0);
    return 0;
}

int yield_away(lua_State *L) {
    Witness witness('y');
    return lua_yield(L, 0);
}

int exhaust_memory(lua_State *L) {
    Witness witness('m');
    lua_newuserdatauv(L, std::size_t{1} << 50, 0);
    return 0;
}

// The usual shape of a binding: its own exceptions become Lua errors, and Lua's pass through.
int translate_exceptions(lua_State *L) {
    try {
        Witness witness('t');
        lua_call(L, 0, 0);
        throw std::runtime_error("from C++");
    } catch (const std::exception &exception) {
        lua_pushstring(L, exception.what());
    }
    return lua_error(L);
}

int throw_foreign_exception(lua_State *) {
    Witness witness('f');
    throw std::runtime_error("foreign");
}

std::jmp_buf way_out;

int jump_out(lua_State *) {
    std::longjmp(way_out, 1);
}

// It leaves a call on another thread unfinished, as a switch to another fiber and back would.
int throw_after_leaving_a_call(lua_State *L) {
    lua_State *thread = lua_newthread(L);
    lua_pushcfunction(thread, jump_out);
    if (setjmp(way_out) == 0) lua_pcall(thread, 0, 0, 0);
    throw std::runtime_error("foreign");
}

void *allocate_modestly(void *, void *block, std::size_t, std::size_t size) {
    if (size > 0) return size < (std::size_t{1} << 30) ? std::realloc(block, size) : nullptr;
    std::free(block);
    return nullptr;
}

struct Case {
    const char *source;
    const char *expected_result;
    const char *expected_destructions;
};

const Case cases[] = {
    {"return select(2, pcall(raise))", "raised", "r"},
    {"return select(2, pcall(check))", "bad argument #1 to 'check' (number expected, got no value)", "a"},
    {"return select(2, pcall(through, through, raise))", "raised", "rcc"},
    {"return select(2, pcall(through, function() error('from Lua', 0) end))", "from Lua", "c"},
    {"return select(2, pcall(through, string.gsub, 'x', 'x', raise))", "raised", "rc"},
    {"return select(2, pcall(table.sort, {1, 2}, raise))", "raised", "r"},
    {"return select(2, xpcall(through, string.upper, raise))", "RAISED", "rc"},
    {"return select(2, coroutine.resume(coroutine.create(through), raise))", "raised", "rc"},
    {"local f = coroutine.wrap(yield) f() return f 'resumed'", "resumed", "y"},
    {"return select(2, pcall(exhaust))", "not enough memory", "m"},
    {"return select(2, pcall(translate, raise))", "raised", "rt"},
    {"return select(2, pcall(translate, os.time))", "from C++", "t"},
    {"return tostring((pcall(through, foreign)))", "false", "fc"},
    {"return tostring((pcall(foreign_later)))", "false", ""},
    {"return tostring((coroutine.resume(coroutine.create(foreign_later))))", "false", ""},
    {"return coroutine.wrap(function() return tostring((pcall(foreign_later))) end)()", "false", ""},
    {"return 'still ' .. 'usable'", "still usable", ""},
};

} // namespace

int main() {
    lua_State *L = lua_newstate(allocate_modestly, nullptr);
    luaL_openlibs(L);
    lua_register(L, "raise", raise_error);
    lua_register(L, "check", check_argument);
    lua_register(L, "through", call_through);
    lua_register(L, "yield", yield_away);
    lua_register(L, "exhaust", exhaust_memory);
    lua_register(L, "translate", translate_exceptions);
    lua_register(L, "foreign", throw_foreign_exception);
    lua_register(L, "foreign_later", throw_after_leaving_a_call);

    int status = EXIT_SUCCESS;
    for (const Case &test : cases) {
        destroyed.clear();
        bool has_failed = luaL_dostring(L, test.source);
        std::string result = luaL_tolstring(L, -1, nullptr);
        if (has_failed || result != test.expected_result || destroyed != test.expected_destructions) {
            std::printf("%s\n  gave '%s' and destroyed '%s'\n", test.source, result.c_str(), destroyed.c_str());
            status = EXIT_FAILURE;
        }
        lua_settop(L, 0);
    }
    lua_close(L);
    return status;
}
