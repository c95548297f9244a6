// A game loop that embeds Tycho:  game_host SCRIPT FOLDER
//
// It profiles the level load, learns which code holds the memory, and finds the one frame that stuttered, long after
// it happened. The reports go to standard output, and the files for DevTools to FOLDER.
#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

#include <stdio.h>
#include <stdlib.h>

enum { FRAME_COUNT = 600 };

typedef struct Path {
    char text[4096];
} Path;

static Path join(const char *folder, const char *name) {
    Path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

static void fail(const char *message) {
    fprintf(stderr, "game_host: %s\n", message);
    exit(EXIT_FAILURE);
}

static void check(TychoStatus status) {
    if (status != TYCHO_OK) fail(status == TYCHO_ERROR_IO ? Tycho_GetSaveError() : Tycho_StatusMessage(status));
}

static bool print(void *file, const char *bytes, size_t length) {
    return fwrite(bytes, 1, length, file) == length;
}

static void call_script(lua_State *L, const char *function, int argument) {
    lua_getglobal(L, function);
    lua_pushinteger(L, argument);
    if (lua_pcall(L, 1, 0, 0) != LUA_OK) fail(luaL_tolstring(L, -1, NULL));
}

static int engine_annotate(lua_State *L) {
    Tycho_Annotate(lua_touserdata(L, lua_upvalueindex(1)), luaL_checkstring(L, 1));
    return 0;
}

static void open_engine(lua_State *L, TychoTracer *tracer) {
    lua_newtable(L);
    lua_pushlightuserdata(L, tracer);
    lua_pushcclosure(L, engine_annotate, 1);
    lua_setfield(L, -2, "annotate");
    lua_setglobal(L, "engine");
}

static void profile_level_load(lua_State *L, const char *folder) {
    check(Tycho_StartProfiling(L, "load", &(TychoCpuOptions){sizeof(TychoCpuOptions), .interval_microseconds = 250}));
    check(Tycho_StartHeapProfiling(L, "load", &(TychoHeapOptions){sizeof(TychoHeapOptions), .interval_bytes = 4096}));
    check(Tycho_SetAllocationTag(L, "level"));
    call_script(L, "load_level", 1);
    check(Tycho_SetAllocationTag(L, NULL));

    TychoCpuProfile *time;
    check(Tycho_StopProfiling(L, "load", &time));
    check(Tycho_SaveCpuProfile(time, join(folder, "load.cpuprofile").text));
    check(Tycho_DumpCpuReport(time, 3, print, stdout));
    Tycho_DeleteCpuProfile(time);
    putchar('\n');

    TychoHeapProfile *memory;
    TychoAllocationReportOptions report = {sizeof report, .top = 2, .dumper = print, .data = stdout};
    check(Tycho_StopHeapProfiling(L, "load", &memory));
    check(Tycho_SaveHeapProfile(memory, join(folder, "load.heapprofile").text));
    check(Tycho_DumpAllocationReport(memory, &report));
    Tycho_DeleteHeapProfile(memory);
    putchar('\n');
}

static void play(lua_State *L, TychoTracer *tracer, const char *folder) {
    for (int frame = 1; frame <= FRAME_COUNT; frame++) {
        check(Tycho_BeginFrame(tracer, "level 1"));
        call_script(L, "update", frame);
        check(Tycho_EndFrame(tracer, NULL));
    }
    TychoTraceReportOptions cutoffs = {sizeof cutoffs, .percent_cutoff = 10};
    check(Tycho_DumpTraceReport(tracer, &cutoffs, print, stdout));
    check(Tycho_SaveTrace(tracer, join(folder, "frames.json").text, NULL));
}

int main(int argc, char **argv) {
    if (argc != 3) fail("usage: game_host SCRIPT FOLDER");
    lua_State *L = luaL_newstate();
    if (L == NULL) fail("not enough memory");
    luaL_openlibs(L);

    TychoTracer *tracer;
    TychoTracerOptions options = {sizeof options, .frames = 2, .keep_slowest = 3};
    check(Tycho_CreateTracer(L, &options, &tracer));
    open_engine(L, tracer);
    if (luaL_dofile(L, argv[1]) != LUA_OK) fail(luaL_tolstring(L, -1, NULL));

    profile_level_load(L, argv[2]);
    play(L, tracer, argv[2]);
    lua_close(L); // deletes the tracer too
    return EXIT_SUCCESS;
}
