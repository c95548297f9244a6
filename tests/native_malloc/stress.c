// usage: malloc_stress SAMPLES. Takes that many native heap samples during each kind of work that holds the loader's,
// malloc's or the unwinder's locks, and then during all at once. Three threads do the work, one of them from Lua, and
// the recordings keep stopping and starting, so the hooks come and go too. It fails by hanging or crashing, or if
// blocks that were freed seem to be live.
#include "require.h"

#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OTHER_THREADS = 2, STEPS_PER_RECORDING = 40, MARKED_BYTES = 4096 + 64 };

static const Module *c_module, *cxx_module;

static void use_each_form(const Module *module) {
    for (size_t form = 0; form < module->form_count; form++) module->release(form, module->allocate(form, 128), 128);
}

static void load_and_unload(void) {
    static atomic_uint turn;
    void *handle;
    use_each_form(open_module(turn++ % 2 ? "c_lazy" : "c_no_plt", RTLD_LAZY, &handle));
    dlclose(handle);
}

// Each block is freed by whichever thread comes next.
static void allocate_and_swap(void) {
    static _Atomic(void *) passed;
    use_each_form(c_module);
    void *block = c_module->resize(c_module->allocate(PLAIN_FORM, 16), MARKED_BYTES);
    c_module->release(PLAIN_FORM, atomic_exchange(&passed, block), MARKED_BYTES);
}

static void throw_and_catch(void) {
    REQUIRE(cxx_module->survives_refusal());
}

static void fork_and_wait(void) {
    pid_t child = fork();
    for (int round = 0; round < 4; round++) use_each_form(c_module);
    if (child == 0) _exit(0);
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void do_all(void) {
    load_and_unload();
    allocate_and_swap();
    throw_and_catch();
    fork_and_wait();
}

static void (*step)(void);
static atomic_bool is_over;

static void *keep_stepping(void *unused) {
    while (!is_over) step();
    return unused;
}

static int step_from_lua(lua_State *L) {
    (void)L;
    step();
    return 0;
}

// At an interval of 1, every allocation is a sample.
static uint64_t record_once(lua_State *L) {
    TychoHeapOptions heap_options = {.size = sizeof heap_options, .interval_bytes = 1, .is_native = true};
    TychoCpuOptions cpu_options = {.size = sizeof cpu_options, .is_native = true};
    REQUIRE(Tycho_StartHeapProfiling(L, NULL, &heap_options) == TYCHO_OK);
    REQUIRE(Tycho_StartProfiling(L, NULL, &cpu_options) == TYCHO_OK);
    REQUIRE(luaL_dostring(L, "for _ = 1, steps do coroutine.wrap(step)() end") == LUA_OK);
    TychoHeapProfile *profile;
    REQUIRE(Tycho_StopProfiling(L, NULL, NULL) == TYCHO_OK);
    REQUIRE(Tycho_StopHeapProfiling(L, NULL, &profile) == TYCHO_OK);

    size_t marked_count = 0;
    const TychoHeapSample *sample;
    for (size_t index = 0; (sample = Tycho_GetHeapSample(profile, index)) != NULL; index++) {
        marked_count += sample->memory == TYCHO_MEMORY_NATIVE && sample->bytes == MARKED_BYTES;
    }
    REQUIRE(marked_count <= 1 + OTHER_THREADS);
    uint64_t sample_count = Tycho_GetHeapSummary(profile)->native.allocations;
    REQUIRE(sample_count >= STEPS_PER_RECORDING);
    Tycho_DeleteHeapProfile(profile);
    return sample_count;
}

static void stress(const char *name, void (*work)(void), uint64_t wanted_count) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_register(L, "step", step_from_lua);
    lua_pushinteger(L, STEPS_PER_RECORDING);
    lua_setglobal(L, "steps");
    step = work;
    is_over = false;
    pthread_t threads[OTHER_THREADS];
    for (int index = 0; index < OTHER_THREADS; index++) {
        REQUIRE(pthread_create(&threads[index], NULL, keep_stepping, NULL) == 0);
    }
    uint64_t sample_count = 0, recording_count = 0;
    for (; sample_count < wanted_count; recording_count++) sample_count += record_once(L);
    is_over = true;
    for (int index = 0; index < OTHER_THREADS; index++) pthread_join(threads[index], NULL);
    lua_close(L);
    printf("%s: %ju samples in %ju recordings\n", name, (uintmax_t)sample_count, (uintmax_t)recording_count);
    fflush(stdout);
}

int main(int count, char **arguments) {
    REQUIRE(count == 2);
    uint64_t wanted_count = strtoull(arguments[1], NULL, 10);
    void *handle;
    c_module = open_module("c_now", RTLD_NOW, &handle);
    cxx_module = open_module("cxx_lazy", RTLD_LAZY, &handle);
    stress("dlopen and dlclose", load_and_unload, wanted_count);
    stress("malloc", allocate_and_swap, wanted_count);
    stress("throws", throw_and_catch, wanted_count);
    stress("fork", fork_and_wait, wanted_count);
    stress("all at once", do_all, wanted_count);
    return 0;
}
