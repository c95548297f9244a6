// usage: bench_server STATES SECONDS SCRIPT [ARGUMENT]
//
// A host with one thread and many states, as a server or an engine has. Each state runs the script, with its own number
// from 1 and the argument, and that returns two functions. The host calls the first on each state in turn until the
// time is up, and sleeps until the time that it returns, if any. Then it calls the second, which may be nil.
//
// With 0 states, every call gets a new one. The last line of output is the number of calls, and the CPU seconds that
// the thread and the process spent on them.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"

enum { STEP = 1, FINISH = 2 }; // where a state keeps the script's functions

static double read_seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int wall_seconds(lua_State *L) {
    lua_pushnumber(L, read_seconds(CLOCK_MONOTONIC));
    return 1;
}

static double sleeping_cpu_seconds; // what going to sleep and waking have cost the thread

static int host_seconds(lua_State *L) {
    lua_pushnumber(L, sleeping_cpu_seconds);
    return 1;
}

static void sleep_until(double seconds) {
    sleeping_cpu_seconds -= read_seconds(CLOCK_THREAD_CPUTIME_ID);
    struct timespec time = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
    sleeping_cpu_seconds += read_seconds(CLOCK_THREAD_CPUTIME_ID);
}

static void check(lua_State *L, int status) {
    if (status == LUA_OK) return;
    fprintf(stderr, "bench_server: %s\n", lua_tostring(L, -1));
    exit(EXIT_FAILURE);
}

static lua_State *open_state(const char *script, int64_t number, const char *argument) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_register(L, "wall_seconds", wall_seconds);
    lua_register(L, "host_seconds", host_seconds);
    check(L, luaL_loadfile(L, script));
    lua_pushinteger(L, number);
    lua_pushstring(L, argument);
    check(L, lua_pcall(L, 2, 2, 0));
    return L;
}

static void step(lua_State *L) {
    lua_pushvalue(L, STEP);
    check(L, lua_pcall(L, 0, 1, 0));
    if (lua_isnumber(L, -1)) sleep_until(lua_tonumber(L, -1));
    lua_pop(L, 1);
}

int main(int argc, char **argv) {
    if (argc < 4) return EXIT_FAILURE;
    int64_t count = strtoll(argv[1], NULL, 10), calls = 0;
    lua_State **states = calloc((size_t)count + 1, sizeof(lua_State *));
    if (states == NULL) return EXIT_FAILURE;
    for (int64_t index = 0; index < count; index++) states[index] = open_state(argv[3], index + 1, argv[4]);

    double thread_start = read_seconds(CLOCK_THREAD_CPUTIME_ID), process_start = read_seconds(CLOCK_PROCESS_CPUTIME_ID);
    for (double end = read_seconds(CLOCK_MONOTONIC) + strtod(argv[2], NULL); read_seconds(CLOCK_MONOTONIC) < end;
         calls++) {
        lua_State *L = count > 0 ? states[calls % count] : open_state(argv[3], 1, argv[4]);
        step(L);
        if (count == 0) lua_close(L);
    }
    double thread_seconds = read_seconds(CLOCK_THREAD_CPUTIME_ID) - thread_start;
    double process_seconds = read_seconds(CLOCK_PROCESS_CPUTIME_ID) - process_start;

    for (int64_t index = 0; index < count; index++) {
        if (lua_isfunction(states[index], FINISH)) check(states[index], lua_pcall(states[index], 0, 0, 0));
    }
    for (int64_t index = 0; index < count; index++) lua_close(states[index]);
    free(states);
    printf("%lld %f %f\n", (long long)calls, thread_seconds, process_seconds);
    return EXIT_SUCCESS;
}
