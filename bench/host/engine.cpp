// A small game engine in C++, whose functions time themselves. bench/native_stacks.py compares that with its profile.
//
// usage: engine FLAGS SECONDS HERTZ. With 0 hertz it never sleeps. It prints each timed function's seconds.
#include "lua.hpp"
#include "tycho.h"

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>

using Clock = std::chrono::steady_clock;

static std::map<std::string, Clock::duration> durations;
static volatile uint64_t result;

class Timer {
  public:
    explicit Timer(const char *name) : total(durations[name]) {}
    ~Timer() { total += Clock::now() - start; }

  private:
    Clock::duration &total;
    Clock::time_point start = Clock::now();
};

static inline __attribute__((always_inline)) void compute(int rounds) {
    uint64_t value = result + 1;
    for (int round = 0; round < rounds * 1000; round++) value = (value ^ value >> 29) * 0x9E3779B97F4A7C15U;
    result = value;
}

#define TIMED_FUNCTION(name, rounds)               \
    static __attribute__((noinline)) void name() { \
        Timer timer(#name);                        \
        compute(rounds);                           \
    }

TIMED_FUNCTION(integrate, 1100)
TIMED_FUNCTION(draw_shadows, 400)
TIMED_FUNCTION(find_path, 700)
TIMED_FUNCTION(cast_ray, 60)
TIMED_FUNCTION(decode_sound, 150)

static __attribute__((noinline)) void check_asset() {
    throw std::runtime_error("missing");
}

static __attribute__((noinline)) void load_assets() {
    Timer timer("load_assets");
    for (int asset = 0; asset < 100; asset++) {
        try {
            check_asset();
        } catch (const std::runtime_error &) {
            result = result + 1;
        }
    }
}

template <void (*work)()> static int bind(lua_State *L) {
    work();
    return lua_gettop(L);
}

static int each_enemy(lua_State *L) {
    for (int enemy = 0; enemy < 5; enemy++) {
        lua_pushvalue(L, 1);
        lua_call(L, 0, 0);
    }
    return 0;
}

static const char script[] = R"(
    local function aim() ray() end
    local function plan() path() error("no path") end
    function update() pcall(plan) each(aim) assets() end
    function music() while true do sound() coroutine.yield() end end
)";

static __attribute__((noinline)) void run_scripts(lua_State *L, lua_State *music) {
    lua_getglobal(L, "update");
    lua_call(L, 0, 0);
    int count = 0;
    if (lua_resume(music, L, 0, &count) != LUA_YIELD) std::abort();
}

int main(int count, char **arguments) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    const luaL_Reg functions[] = {{"ray", bind<cast_ray>},
                                  {"path", bind<find_path>},
                                  {"each", each_enemy},
                                  {"sound", bind<decode_sound>},
                                  {"assets", bind<load_assets>}};
    for (const luaL_Reg &function : functions) lua_register(L, function.name, function.func);
    if (count != 4 || luaL_dostring(L, script) || Tycho_ApplyOptions(L, arguments[1]) != TYCHO_OK) return 2;
    lua_State *music = lua_newthread(L);
    lua_getglobal(music, "music");

    const int hertz = std::atoi(arguments[3]);
    const Clock::time_point start = Clock::now();
    for (int64_t frame = 1; Clock::now() - start < std::chrono::duration<double>(std::atof(arguments[2])); frame++) {
        integrate();
        run_scripts(L, music);
        draw_shadows();
        if (hertz > 0) std::this_thread::sleep_until(start + std::chrono::nanoseconds(frame * 1000000000 / hertz));
    }
    durations["main"] = Clock::now() - start;
    lua_close(L);
    for (const auto &[name, duration] : durations)
        std::printf("%s %f\n", name.c_str(), std::chrono::duration<double>(duration).count());
}
