// Checks the sampler of malloc by itself, with a listener that writes down what it hears. CMakeLists.txt builds and
// runs it as several kinds of host. Each check allocates blocks of a size of its own, and looks for those.
#include "require.h"

#include "base/thread.h"
#include "lauxlib.h"
#include "lualib.h"
#include "profiler/malloc/malloc_sampler.h"
#include "profiler/malloc/thread_sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// ---- The listener ----

enum { MAX_HEARD = 4096, SHORT_INTERVAL = 2048, LONG_INTERVAL = 32768 };

typedef struct Heard {
    MallocBlockId block;
    size_t bytes;
    uint32_t library; // of the innermost frame
    bool is_live;
} Heard;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Heard heard[MAX_HEARD];
static size_t heard_count;
static bool only_estimates;
static double estimates[2]; // at the short interval and at the long one

static double weigh(const MallocSample *sample, double interval) {
    double bytes = (double)sample->bytes;
    return sample->max_interval_bytes >= interval ? bytes / -expm1(-bytes / interval) : 0;
}

static bool on_sample(const MallocSample *sample) {
    free(strdup("a listener may allocate"));
    errno = EDOM;
    pthread_mutex_lock(&lock);
    estimates[0] += weigh(sample, SHORT_INTERVAL);
    estimates[1] += weigh(sample, LONG_INTERVAL);
    if (!only_estimates) {
        REQUIRE(heard_count < MAX_HEARD && sample->stack->count > 0);
        heard[heard_count++] = (Heard){sample->block, sample->bytes, sample->stack->frames[0].address.library, true};
    }
    pthread_mutex_unlock(&lock);
    return !only_estimates;
}

static void on_free(MallocBlockId block) {
    errno = EDOM;
    pthread_mutex_lock(&lock);
    for (size_t index = 0; index < heard_count; index++) {
        if (heard[index].block != block) continue;
        REQUIRE(heard[index].is_live);
        heard[index].is_live = false;
    }
    pthread_mutex_unlock(&lock);
}

static const MallocListener listener = {on_sample, on_free};
static MallocSubscription subscription;

static void start(uint64_t interval_bytes) {
    heard_count = 0;
    REQUIRE(malloc_sampler_subscribe(&subscription, interval_bytes, &listener));
}

static void stop(void) {
    malloc_sampler_unsubscribe(&subscription);
}

static bool has_heard(size_t bytes, size_t allocated, size_t live) {
    pthread_mutex_lock(&lock);
    for (size_t index = 0; index < heard_count; index++) {
        allocated -= heard[index].bytes == bytes;
        live -= heard[index].bytes == bytes && heard[index].is_live;
    }
    pthread_mutex_unlock(&lock);
    return allocated == 0 && live == 0;
}

static bool is_innermost_frame_in(size_t bytes, const char *file) {
    for (size_t index = 0; index < heard_count; index++) {
        if (heard[index].bytes == bytes) return strstr(library_get(heard[index].library)->path, file) != NULL;
    }
    return false;
}

// ---- The checks ----

extern void (*library_free)(void *block);
void *library_make(size_t bytes);

#if defined HAS_OWN_MALLOC || defined HAS_CHECKERS_MALLOC
static const bool sees_program = false;
#else
static const bool sees_program = true;
#endif

// A checker ends the program where an allocator would throw, and does not allow RTLD_DEEPBIND.
static bool is_checked(void) {
    return dlsym(RTLD_DEFAULT, "__asan_init") != NULL || dlsym(RTLD_DEFAULT, "__tsan_init") != NULL;
}

static void require_each_form_once(const Module *module, size_t first_bytes) {
    for (size_t form = 0, bytes = first_bytes; form < module->form_count; form++, bytes += 64) {
        errno = ERANGE;
        void *block = module->allocate(form, bytes);
        REQUIRE(block != NULL && errno != EDOM && has_heard(bytes, 1, 1));
        module->release(form, block, bytes);
        REQUIRE(errno != EDOM && has_heard(bytes, 1, 0));
    }
}

static void require_no_hook_runs(const Module *module) {
    uint64_t total_before = thread_sampler.total_bytes;
    for (size_t form = 0; form < module->form_count; form++) module->release(form, module->allocate(form, 640), 640);
    REQUIRE(thread_sampler.total_bytes == total_before);
}

static void check_each_form_in_each_kind_of_library(void) {
    static const char *const names[] = {"c_lazy", "c_now", "c_no_plt", "cxx_lazy"};
    for (size_t index = 0; index < (sees_program ? 4 : 3); index++) {
        for (int is_late = 0; is_late < 2; is_late++) {
            if (is_late) start(1);
            void *handle;
            const Module *module = open_module(names[index], RTLD_LAZY, &handle);
            if (!is_late) start(1);
            require_each_form_once(module, 64000);
            if (module->resize != NULL) REQUIRE(is_innermost_frame_in(64000, names[index]));
            if (!is_checked()) REQUIRE(module->survives_refusal());
            require_each_form_once(module, 96000);
            stop();
            require_no_hook_runs(module);
            dlclose(handle);
        }
    }
}

static void check_unloading_and_loading_again(void) {
    start(1);
    for (size_t round = 0; round < 6; round++) {
        void *handle;
        require_each_form_once(open_module(round % 2 ? "c_now" : "c_lazy", RTLD_LAZY, &handle), 64000 + 6400 * round);
        dlclose(handle);
    }
    stop();
}

// The two have the same code, and the loader is likely to give one the other's addresses.
static void check_a_library_that_replaces_another_gets_its_own_frames(void) {
    start(1);
    for (volatile size_t round = 0; round < 4; round++) {
        const char *name = round % 2 ? "c_twin" : "c_lazy";
        void *handle;
        size_t bytes = 64000 + 6400 * round;
        require_each_form_once(open_module(name, RTLD_LAZY, &handle), bytes);
        REQUIRE(is_innermost_frame_in(bytes, name));
        dlclose(handle);
    }
    stop();
}

static void read_writable_maps(char *out, size_t capacity) {
    FILE *maps = fopen("/proc/self/maps", "r");
    out[0] = '\0';
    for (char line[4096]; fgets(line, sizeof line, maps) != NULL;) {
        if (strstr(line, " rw-p ") != NULL && strchr(line, '/') != NULL) strncat(out, line, capacity - strlen(out) - 1);
    }
    fclose(maps);
}

typedef void *(*Allocate)(size_t bytes);

static void check_slots_and_protections_come_back(void) {
    static char before[1 << 14], during[1 << 14];
    void *handle;
    open_module("c_now", RTLD_NOW, &handle);
    Allocate *variable = dlsym(handle, "module_allocator"), original = *variable;
    read_writable_maps(before, sizeof before);
    start(1);
    Allocate copy = *variable;
    read_writable_maps(during, sizeof during);
    stop();
    REQUIRE(*variable == original && strcmp(before, during) == 0);
#ifdef __PIE__
    REQUIRE(copy != original);
#endif
    free(copy(1000)); // a hook outlives the sampling

    // What the program has put there itself stays.
    start(1);
    *variable = library_make;
    stop();
    REQUIRE(*variable == library_make);
    *variable = original;
    dlclose(handle);
}

static void check_resizing(void) {
    void *handle;
    const Module *module = open_module("c_lazy", RTLD_LAZY, &handle);
    start(1);
    void *block = module->resize(module->allocate(PLAIN_FORM, 5001), 5002);
    REQUIRE(has_heard(5001, 1, 0) && has_heard(5002, 1, 1));
    if (!is_checked()) REQUIRE(module->resize(block, SIZE_MAX / 4) == NULL && has_heard(5002, 1, 1));
    block = module->resize(block, 500003);
    REQUIRE(has_heard(5002, 1, 0) && has_heard(500003, 1, 1));
    free(module->resize(block, 0));
    REQUIRE(has_heard(500003, 1, 0));
    stop();
    dlclose(handle);
}

static const Module *shared_module;
static pthread_barrier_t turn;

static void *swap_block(void *block) {
    shared_module->release(PLAIN_FORM, shared_module->allocate(PLAIN_FORM, 100), 100);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    shared_module->release(PLAIN_FORM, *(void **)block, 6001);
    return shared_module->allocate(PLAIN_FORM, 6002);
}

// The other thread has drawn a long gap before the second subscription shortens the interval.
static void check_other_threads(void) {
    void *handle, *mine, *theirs;
    shared_module = open_module("c_now", RTLD_NOW, &handle);
    start(UINT64_C(1) << 50);
    pthread_t thread;
    pthread_barrier_init(&turn, NULL, 2);
    REQUIRE(pthread_create(&thread, NULL, swap_block, &mine) == 0);
    pthread_barrier_wait(&turn);
    MallocSubscription second;
    REQUIRE(malloc_sampler_subscribe(&second, 1, &listener));
    mine = shared_module->allocate(PLAIN_FORM, 6001);
    pthread_barrier_wait(&turn);
    pthread_join(thread, &theirs);
    REQUIRE(has_heard(6001, 1, 0) && has_heard(6002, 1, 1));
    malloc_sampler_unsubscribe(&second);
    shared_module->release(PLAIN_FORM, theirs, 6002);
    shared_module->release(PLAIN_FORM, shared_module->allocate(PLAIN_FORM, 6003), 6003);
    REQUIRE(has_heard(6002, 1, 0) && has_heard(6003, 0, 0));
    stop();
    dlclose(handle);
}

static void *allocate_and_free(void *unused) {
    shared_module->release(PLAIN_FORM, shared_module->allocate(PLAIN_FORM, 7001), 7001);
    return unused;
}

static void check_own_threads_and_pauses_are_left_out(void) {
    void *handle;
    shared_module = open_module("c_now", RTLD_NOW, &handle);
    start(1);
    OsThread thread;
    REQUIRE(os_thread_start(&thread, "test", allocate_and_free, NULL));
    os_thread_join(thread);
    malloc_sampler_pause();
    allocate_and_free(NULL);
    malloc_sampler_resume();
    REQUIRE(has_heard(7001, 0, 0));
    allocate_and_free(NULL);
    REQUIRE(has_heard(7001, 1, 0));
    stop();
    dlclose(handle);
}

static void *host_allocate(void *data, void *block, size_t old_bytes, size_t new_bytes) {
    (void)data;
    (void)old_bytes;
    if (new_bytes > 0) return shared_module->resize(block, new_bytes);
    shared_module->release(PLAIN_FORM, block, 0);
    return NULL;
}

static void run(lua_State *L, const char *source) {
    if (luaL_dostring(L, source) != LUA_OK) fprintf(stderr, "%s\n", lua_tostring(L, -1));
    REQUIRE(lua_gettop(L) == 0);
}

static void check_lua_heap_and_profiler_are_left_out(void) {
    void *handle;
    shared_module = open_module("c_now", RTLD_NOW, &handle);
    for (int is_default = 0; is_default < 2; is_default++) {
        start(1);
        lua_State *L = is_default ? luaL_newstate() : lua_newstate(host_allocate, NULL);
        luaL_openlibs(L);
        REQUIRE(Tycho_StartHeapProfiling(
                    L, "a title", &(TychoHeapOptions){sizeof(TychoHeapOptions), .interval_bytes = 64}) == TYCHO_OK);
        run(L, "local t = {} for i = 1, 2000 do t[i] = {('x'):rep(i)} end local _ = ('y'):rep(1e5):gsub('y', 'zz')");
        REQUIRE(Tycho_StopHeapProfiling(L, NULL, NULL) == TYCHO_OK);
        REQUIRE(heard_count == 0);

        run(L, "package.cpath = '" MODULE_FOLDER "/c_lazy.so' resize = require 'c_module'");
        REQUIRE(has_heard(OPENING_BYTES, 1, 0));
        run(L, "block = resize(resize(nil, 0, 8001), 8001, 8002)");
        REQUIRE(has_heard(8001, 1, 0) && has_heard(8002, 1, 1));
        run(L, "resize(block, 8002, 0)");
        REQUIRE(has_heard(8002, 1, 0));
        lua_close(L);
        stop();
    }
    dlclose(handle);
}

static const Module *registered;

void host_register(const Module *module) {
    registered = module;
}

// The host's next allocation is the only sign that dlopen has returned.
static void check_a_library_that_announces_itself(void) {
    if (!sees_program) return;
    start(1);
    void *handle = dlopen(MODULE_FOLDER "/c_lazy.so", RTLD_LAZY);
    free(malloc(1));
    require_each_form_once(registered, 64000);
    stop();
    dlclose(handle);
}

static void check_the_loader_still_knows_its_caller(void) {
    if (is_checked()) return; // which itself comes between them
    start(1);
    void *handle;
    open_module("c_lazy", RTLD_LAZY, &handle);
    void *(*open_from_module)(const char *) = dlsym(handle, "module_open");
    REQUIRE(dlopen("c_inner.so", RTLD_NOW) == NULL && strstr(dlerror(), "c_inner.so") != NULL);
    void *inner = open_from_module("c_inner.so");
    REQUIRE(inner != NULL);
    require_each_form_once(dlsym(inner, "module"), 64000);

    // It is in the program, which is before the module, and in nothing after.
    void *(*find_next)(const char *) = dlsym(handle, "module_find_next");
    REQUIRE(dlsym(RTLD_NEXT, "library_make") != NULL && find_next("library_make") == NULL);
    stop();
    dlclose(inner);
    dlclose(handle);
}

static void check_a_library_keeps_its_own_allocator(void) {
    if (is_checked()) return;
    start(1);
    void *handle;
    const Module *module = open_module("c_deep", RTLD_LAZY | RTLD_DEEPBIND, &handle);
    atomic_size_t *calls = dlsym(handle, "own_malloc_calls");
    size_t calls_before = *calls;
    module->release(PLAIN_FORM, module->resize(NULL, 9001), 9001);
    REQUIRE(*calls == calls_before + 1 && has_heard(9001, 0, 0));
    stop();
    dlclose(handle);
}

static void check_the_program_itself(void) {
    start(1);
    void (*volatile release)(void *) = free;
    void *volatile block = malloc(11001);
    char *copy = strdup("a text that is 29 bytes long"), *line = NULL;
    REQUIRE(asprintf(&line, "%11001d", 1) > 0);
    REQUIRE(has_heard(11001, sees_program, sees_program) && has_heard(29, sees_program, sees_program));
    release(block);
    free(copy);
    free(line);
    for (size_t index = 0; index < heard_count; index++) REQUIRE(!heard[index].is_live);

    block = library_make(11003);
    REQUIRE(has_heard(11003, 1, 1));
    library_free(block);
    REQUIRE(has_heard(11003, 1, 0));
    stop();
}

// The sampler's table comes from calloc.
static void check_a_block_that_cannot_be_watched_counts_as_freed(void) {
    if (sees_program || is_checked()) return;
    atomic_bool *refuses = dlsym(RTLD_DEFAULT, "own_calloc_refuses");
    start(1);
    *refuses = true;
    void *first = library_make(11005);
    *refuses = false;
    void *second = library_make(11005);
    REQUIRE(has_heard(11005, 2, 1));
    library_free(first);
    library_free(second);
    REQUIRE(has_heard(11005, 2, 0));
    stop();
}

static void allocate_in_fork_handler(void) {
    free(strdup("while Tycho holds its locks"));
}

static pthread_mutex_t host_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_forking;

static void lock_host(void) {
    is_forking = true;
    pthread_mutex_lock(&host_lock);
}

static void unlock_host(void) {
    is_forking = false;
    pthread_mutex_unlock(&host_lock);
}

static void *work_under_host_lock(void *block) {
    pthread_mutex_lock(&host_lock);
    pthread_barrier_wait(&turn);
    while (!is_forking) sched_yield();
    shared_module->release(PLAIN_FORM, block, 13001);
    for (int count = 0; count < 1000; count++) allocate_and_free(NULL);
    REQUIRE(dlsym(RTLD_DEFAULT, "malloc") != NULL);
    pthread_mutex_unlock(&host_lock);
    return NULL;
}

// The host's handler runs after Tycho's, and waits for a thread that calls every kind of hook.
static void check_no_hook_waits_for_a_fork_that_waits_for_it(void) {
    void *handle;
    shared_module = open_module("c_now", RTLD_NOW, &handle);
    start(1);
    pthread_t thread;
    pthread_barrier_init(&turn, NULL, 2);
    REQUIRE(pthread_create(&thread, NULL, work_under_host_lock, shared_module->allocate(PLAIN_FORM, 13001)) == 0);
    pthread_barrier_wait(&turn);
    pid_t child = fork();
    if (child == 0) _exit(0);
    REQUIRE(has_heard(13001, 1, 0));
    REQUIRE(waitpid(child, NULL, 0) == child && pthread_join(thread, NULL) == 0);
    stop();
    dlclose(handle);
}

static void check_fork(void) {
    if (!sees_program && is_checked()) return; // the checker's dlopen is in the program too, so no hook sees the call
    void *handle;
    const Module *module = open_module("c_now", RTLD_NOW, &handle);
    start(1);
    void *block = module->allocate(PLAIN_FORM, 12001);
    pid_t child = fork();
    if (child == 0) {
        module->release(PLAIN_FORM, block, 12001);
        REQUIRE(has_heard(12001, 1, 0));
        require_each_form_once(open_module("c_lazy", RTLD_LAZY, &handle), 64000);
        stop();
        require_no_hook_runs(module);
        _exit(0);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0 && has_heard(12001, 1, 1));
    require_each_form_once(module, 64000);
    module->release(PLAIN_FORM, block, 12001);
    stop();
    dlclose(handle);
}

// Each estimate may be off by six standard deviations. The sizes repeat in a cycle, which a fixed gap would fall in
// with.
static void check_estimates(void) {
    static const size_t sizes[][4] = {{512, 512, 512, 512}, {16, 100, 3000, 50000}};
    void *handle;
    const Module *module = open_module("c_now", RTLD_NOW, &handle);
    only_estimates = true;
    for (size_t mix = 0; mix < 2; mix++) {
        start(SHORT_INTERVAL);
        estimates[0] = estimates[1] = 0;
        double total = 0;
        for (size_t count = 0; total < 5e7; count++) {
            size_t bytes = sizes[mix][count % 4];
            module->release(PLAIN_FORM, module->allocate(PLAIN_FORM, bytes), bytes);
            total += (double)bytes;
        }
        stop();
        REQUIRE(fabs(estimates[0] - total) < 6 * sqrt(total * SHORT_INTERVAL));
        REQUIRE(fabs(estimates[1] - total) < 6 * sqrt(total * LONG_INTERVAL));
    }
    only_estimates = false;
    dlclose(handle);
}

// The argument, if any, is a function that only the allocator under test defines.
int main(int count, char **arguments) {
    REQUIRE(count == 1 || dlsym(RTLD_DEFAULT, arguments[1]) != NULL);
    pthread_atfork(allocate_in_fork_handler, allocate_in_fork_handler, allocate_in_fork_handler);
    pthread_atfork(lock_host, unlock_host, unlock_host);
    check_each_form_in_each_kind_of_library();
    check_unloading_and_loading_again();
    check_a_library_that_replaces_another_gets_its_own_frames();
    check_slots_and_protections_come_back();
    check_resizing();
    check_other_threads();
    check_own_threads_and_pauses_are_left_out();
    check_lua_heap_and_profiler_are_left_out();
    check_a_library_that_announces_itself();
    check_the_loader_still_knows_its_caller();
    check_a_library_keeps_its_own_allocator();
    check_the_program_itself();
    check_a_block_that_cannot_be_watched_counts_as_freed();
    check_fork();
    check_no_hook_waits_for_a_fork_that_waits_for_it();
    check_estimates();
    return 0;
}
