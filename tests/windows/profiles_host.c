// A host that records profiles, and that ends in the ways that Windows makes hard. test_profiler.py runs it.
//
// usage: profiles_host record | threads | unload | event | return | exit-process | close-late | ctrl-c
#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

static void fail(const char *text, int line) {
    fprintf(stderr, "line %d: %s\n", line, text);
    TerminateProcess(GetCurrentProcess(), 1);
}

static const char program[] = "function simulate(seconds)\n"
                              "  local stop, sum = os.clock() + seconds, 0\n"
                              "  repeat for i = 1, 100000 do sum = sum + i % 7 end until os.clock() > stop\n"
                              "  if sample then sample() end\n"
                              "end\n"
                              "function make_particles()\n"
                              "  particles = {}\n"
                              "  for i = 1, 100000 do particles[i] = {x = i, y = i} end\n"
                              "end\n";

static int nap(lua_State *L) {
    Sleep((DWORD)luaL_checkinteger(L, 1));
    return 0;
}

// For the modes that are not about the sampler, which a crowded machine can keep from running.
static int sample(lua_State *L) {
    Tycho_CollectSample(L);
    return 0;
}

static bool has_simulated(const TychoCpuProfile *profile) {
    for (uint32_t id = 1; id <= Tycho_GetCpuSummary(profile)->node_count; id++) {
        const TychoCpuNode *node = Tycho_GetCpuNode(profile, id);
        if (node != NULL && strcmp(node->frame->name, "simulate") == 0) return true;
    }
    return false;
}

static lua_State *open_state(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_register(L, "nap", nap);
    CHECK(luaL_loadbuffer(L, program, strlen(program), "=game") == LUA_OK && lua_pcall(L, 0, 0, 0) == LUA_OK);
    return L;
}

static void run(lua_State *L, const char *code) {
    CHECK(luaL_dostring(L, code) == LUA_OK);
}

static void record(void) {
    lua_State *L = open_state();
    TychoCpuProfile *cpu;
    TychoHeapProfile *heap;
    CHECK(Tycho_StartHeapProfiling(L, "", NULL) == TYCHO_OK);
    do {
        CHECK(Tycho_StartProfiling(L, "", NULL) == TYCHO_OK);
        run(L, "make_particles() simulate(0.3) nap(100)");
        CHECK(Tycho_StopProfiling(L, "", &cpu) == TYCHO_OK);
    } while (!has_simulated(cpu));
    CHECK(Tycho_StopHeapProfiling(L, "", &heap) == TYCHO_OK);
    CHECK(Tycho_SaveCpuProfile(cpu, "host.cpuprofile") == TYCHO_OK);
    CHECK(Tycho_SaveHeapProfile(heap, "host.heapprofile") == TYCHO_OK);
    CHECK(Tycho_SaveCpuProfile(cpu, "данные\\日本語.folded") == TYCHO_OK);
    TychoCpuOptions native = {.size = sizeof native, .is_native = true};
    CHECK(Tycho_StartProfiling(L, "", &native) == TYCHO_ERROR_NOT_SUPPORTED);
    lua_close(L);
}

// ---- Threads, which end with the loader's lock held ----

static DWORD WINAPI start_recording(void *state) {
    lua_State **L = state;
    if (*L == NULL) *L = open_state();
    CHECK(Tycho_StartProfiling(*L, "", NULL) == TYCHO_OK);
    return 0;
}

static DWORD WINAPI simulate(void *state) {
    run(*(lua_State **)state, "simulate(0.05)");
    return 0;
}

static void run_thread(LPTHREAD_START_ROUTINE function, lua_State **state) {
    HANDLE thread = CreateThread(NULL, 0, function, state, 0, NULL);
    CHECK(thread != NULL && WaitForSingleObject(thread, INFINITE) == WAIT_OBJECT_0 && CloseHandle(thread));
}

// Each is the last thread that ran Lua, so the sampler must end with it, perhaps before it has begun.
static void use_threads(void) {
    lua_State *states[10] = {0};
    for (int index = 0; index < 10; index++) run_thread(start_recording, &states[index]);
    TychoCpuProfile *cpu;
    do {
        for (int round = 0; round < 4; round++) run_thread(simulate, &states[0]);
        CHECK(Tycho_StopProfiling(states[0], "", &cpu) == TYCHO_OK);
        run_thread(start_recording, &states[0]);
    } while (!has_simulated(cpu));
    CHECK(Tycho_SaveCpuProfile(cpu, "threads.folded") == TYCHO_OK);
    for (int index = 0; index < 10; index++) lua_close(states[index]);
}

// ---- Unloading ----

#define FIND(library, name) ((__typeof__(name) *)(void (*)(void))GetProcAddress(library, #name))

// Returns whether the DLL is still loaded.
static bool use_and_free_copy(bool records) {
    HMODULE copy = LoadLibraryA(".\\copy.dll");
    CHECK(copy != NULL);
    lua_State *L = FIND(copy, luaL_newstate)();
    if (records) {
        CHECK(FIND(copy, Tycho_StartProfiling)(L, "", NULL) == TYCHO_OK);
    } else {
        FIND(copy, lua_close)(L);
    }
    CHECK(FreeLibrary(copy));
    Sleep(50);
    return GetModuleHandleA("copy.dll") != NULL;
}

static void unload(void) {
    char path[MAX_PATH];
    CHECK(GetModuleFileNameA(GetModuleHandleA("lua54.dll"), path, sizeof path) > 0 &&
          CopyFileA(path, "copy.dll", FALSE));
    CHECK(!use_and_free_copy(false));
    CHECK(use_and_free_copy(true));
}

// ---- The inspector's event ----

// Serves a client until it sets the global `done`.
static void wait_on_event(void) {
    lua_State *L = open_state();
    CHECK(Tycho_GetInspectorEvent(L) == NULL);
    TychoInspectorOptions options = {.size = sizeof options, .address = "127.0.0.1:0"};
    _invalid_parameter_handler handler = _get_invalid_parameter_handler();
    CHECK(Tycho_StartInspector(L, &options) == TYCHO_OK);
    CHECK(_get_invalid_parameter_handler() == handler);
    HANDLE event = Tycho_GetInspectorEvent(L);
    CHECK(event != NULL && Tycho_GetInspectorDescriptor(L) == -1);
    for (; lua_getglobal(L, "done") == LUA_TNIL; lua_pop(L, 1)) {
        CHECK(WaitForSingleObject(event, INFINITE) == WAIT_OBJECT_0);
        Tycho_ServeInspector(L);
    }
    lua_close(L);
}

// ---- Ending under TYCHO_OPTIONS ----

static void end(const char *how) {
    lua_State *L = open_state();
    lua_register(L, "sample", sample);
    run(L, "make_particles() simulate(0.05)");
    if (strcmp(how, "return") == 0) return;
    if (strcmp(how, "close-late") == 0) {
        CHECK(Tycho_StartProfiling(L, "", NULL) == TYCHO_OK);
        run(L, "require 'closer'");
    } else if (strcmp(how, "ctrl-c") == 0) {
        // This is the function that the system runs on a new thread for a console's event.
        FARPROC deliver = GetProcAddress(GetModuleHandleA("kernelbase.dll"), "CtrlRoutine");
        CHECK(CreateThread(NULL, 0, (LPTHREAD_START_ROUTINE)(void (*)(void))deliver, (void *)CTRL_C_EVENT, 0, NULL));
        run(L, "simulate(math.huge)");
    }
    ExitProcess(0);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (strcmp(argv[1], "record") == 0) {
        record();
    } else if (strcmp(argv[1], "threads") == 0) {
        use_threads();
    } else if (strcmp(argv[1], "unload") == 0) {
        unload();
    } else if (strcmp(argv[1], "event") == 0) {
        wait_on_event();
    } else {
        end(argv[1]);
    }
    return 0;
}
