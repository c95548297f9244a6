// A game loop that embeds Tycho:  game_host SCRIPT FOLDER
//
// It profiles the level load, learns which code holds the memory, and finds the one frame that stuttered, long after
// it happened. The reports go to standard output, and the files for DevTools to FOLDER.
//
// Its engine has a hot spot and a leak in C. To find them, run it with flags:
//     TYCHO_OPTIONS="--cpu-top --cpu-prof-native --heap-top --heap-prof-native" game_host SCRIPT FOLDER
#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { FRAME_COUNT = 600, SCREEN_SIZE = 256, SPRITE_SIZE = 16, SOUND_SAMPLES = 44100, FRAME_SAMPLES = 735 };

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

// ---- The engine ----

typedef struct Voice {
    struct Voice *next;
    int position;
    float samples[SOUND_SAMPLES];
} Voice;

static float screen[SCREEN_SIZE][SCREEN_SIZE];
static float speaker[FRAME_SAMPLES];
static Voice *voices;

// The hot spot: it works out the same gamma curve for every pixel, which a table would hold.
static void blend_sprite(unsigned left, unsigned top) {
    for (unsigned y = 0; y < SPRITE_SIZE; y++) {
        for (unsigned x = 0; x < SPRITE_SIZE; x++) {
            float *pixel = &screen[(top + y) % SCREEN_SIZE][(left + x) % SCREEN_SIZE];
            *pixel = (*pixel + powf((float)((left + x + y) % 256 + 1) / 256, 2.2F)) / 2;
        }
    }
}

static void start_voice(float pitch) {
    Voice *voice = malloc(sizeof *voice);
    if (voice == NULL) fail("not enough memory");
    for (int i = 0; i < SOUND_SAMPLES; i++) voice->samples[i] = sinf(pitch * (float)i);
    voice->position = 0;
    voice->next = voices;
    voices = voice;
}

// The leak: a voice that has ended stays on the list.
static void mix_audio(void) {
    for (Voice *voice = voices; voice != NULL; voice = voice->next) {
        for (int i = 0; i < FRAME_SAMPLES && voice->position < SOUND_SAMPLES; i++)
            speaker[i] = (speaker[i] + voice->samples[voice->position++]) / 2;
    }
}

// A real engine would keep the GPU's handle in the userdata. Lua sees those few bytes, unless it is told of the rest.
static int engine_new_texture(lua_State *L) {
    uint64_t width = (uint16_t)luaL_checkinteger(L, 1), height = (uint16_t)luaL_checkinteger(L, 2);
    lua_newuserdatauv(L, sizeof(uint32_t), 0);
    luaL_setmetatable(L, "Texture");
    check(Tycho_SetExternalSize(L, -1, width * height * 4, TYCHO_EXTERNAL_OTHER));
    return 1;
}

static int engine_release(lua_State *L) {
    luaL_checkudata(L, 1, "Texture");
    check(Tycho_SetExternalSize(L, 1, 0, TYCHO_EXTERNAL_OTHER));
    return 0;
}

static int engine_draw(lua_State *L) {
    luaL_checkudata(L, 1, "Texture");
    blend_sprite((unsigned)luaL_checkinteger(L, 2), (unsigned)luaL_checkinteger(L, 3));
    return 0;
}

static int engine_play(lua_State *L) {
    start_voice((float)luaL_checknumber(L, 1));
    return 0;
}

static int engine_annotate(lua_State *L) {
    Tycho_Annotate(lua_touserdata(L, lua_upvalueindex(1)), luaL_checkstring(L, 1));
    return 0;
}

static void open_engine(lua_State *L, TychoTracer *tracer) {
    static const luaL_Reg functions[] = {
        {"new_texture", engine_new_texture},
        {"release", engine_release},
        {"draw", engine_draw},
        {"play", engine_play},
        {"annotate", engine_annotate},
        {NULL, NULL},
    };
    luaL_newmetatable(L, "Texture");
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushlightuserdata(L, tracer);
    luaL_setfuncs(L, functions, 1);
    lua_setglobal(L, "engine");
}

// ---- The game ----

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

static void run_frames(lua_State *L, TychoTracer *tracer, const char *folder) {
    for (int frame = 1; frame <= FRAME_COUNT; frame++) {
        check(Tycho_BeginFrame(tracer, "level 1"));
        call_script(L, "update", frame);

        Tycho_BeginZone(L, "render");
        call_script(L, "draw", frame);
        Tycho_EndZone(L, "render");

        Tycho_BeginZone(L, "audio");
        mix_audio();
        Tycho_EndZone(L, "audio");
        check(Tycho_EndFrame(tracer, NULL));
    }
    TychoTraceReportOptions cutoffs = {sizeof cutoffs, .percent_cutoff = 3};
    check(Tycho_DumpTraceReport(tracer, &cutoffs, print, stdout));
    check(Tycho_SaveTrace(tracer, join(folder, "frames.json").text, NULL));
}

int main(int argc, char **argv) {
    if (argc != 3) fail("usage: game_host SCRIPT FOLDER");
    lua_State *L = luaL_newstate();
    if (L == NULL) fail("not enough memory");
    luaL_openlibs(L);
    check(Tycho_ApplyOptions(L, getenv("TYCHO_OPTIONS")));

    TychoTracer *tracer;
    TychoTracerOptions options = {sizeof options, .frames = 1, .keep_slowest = 3};
    check(Tycho_CreateTracer(L, &options, &tracer));
    open_engine(L, tracer);
    if (luaL_dofile(L, argv[1]) != LUA_OK) fail(luaL_tolstring(L, -1, NULL));

    profile_level_load(L, argv[2]);
    run_frames(L, tracer, argv[2]);
    lua_close(L); // deletes the tracer too
    return EXIT_SUCCESS;
}
