// usage: linked_host FLAGS SOURCE
//
// A host of libtycho that lets its Lua code end the process at the worst moments. Its SIGUSR1 handler calls exit(3).
// Lua code that returns "leave open" or "end thread" skips lua_close.
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

enum { HANDLER_STATUS = 3 };

static void exit_from_handler(int number) {
    (void)number;
    exit(HANDLER_STATUS); // NOLINT(bugprone-signal-handler): this is what the tests are about
}

// ---- Places in which the handler can interrupt the thread ----

typedef enum { NOWHERE, IN_ALLOCATOR, IN_FORK, IN_SOURCE_CALLBACK } Place;
static _Atomic Place signal_place;

static void reach(Place place) {
    if (atomic_compare_exchange_strong(&signal_place, &place, NOWHERE)) raise(SIGUSR1);
}

static int host_signal_in(lua_State *L) {
    static const char *const names[] = {"nowhere", "allocator", "fork", "source callback", NULL};
    signal_place = (Place)luaL_checkoption(L, 1, NULL, names);
    return 0;
}

static void *allocate(void *data, void *block, size_t old_size, size_t new_size) {
    (void)data, (void)old_size;
    void *result = new_size > 0 ? realloc(block, new_size) : (free(block), NULL);
    // The VM still points at a block that has moved.
    if (block != NULL && result != block && new_size > 0) reach(IN_ALLOCATOR);
    return result;
}

// It was registered before Tycho's, so it runs while those hold all their locks.
static void prepare_fork(void) {
    reach(IN_FORK);
}

static ssize_t signal_on_write(void *cookie, const char *bytes, size_t length) {
    (void)cookie, (void)bytes;
    raise(SIGUSR1);
    return (ssize_t)length;
}

// glibc prints these statistics while it holds malloc's lock. A sanitizer's malloc prints none.
static int host_signal_in_malloc(lua_State *L) {
    (void)L;
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = signal_on_write});
    setvbuf(stderr, NULL, _IONBF, 0);
    malloc_stats();
    return raise(SIGUSR1);
}

// As System V's signal() does it.
static int host_use_one_shot_handler(lua_State *L) {
    (void)L;
    struct sigaction action = {.sa_handler = exit_from_handler, .sa_flags = (int)(SA_RESETHAND | SA_NODEFER)};
    return sigaction(SIGUSR1, &action, NULL);
}

// ---- A source callback that needs a lock of the host's ----

static pthread_mutex_t assets = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static atomic_bool is_source_wanted; // by a thread that has to wait for the assets

static char *read_source(void *data, const char *url, size_t *out_length) {
    (void)data, (void)url;
    reach(IN_SOURCE_CALLBACK);
    if (pthread_mutex_trylock(&assets) != 0) {
        is_source_wanted = true;
        pthread_mutex_lock(&assets);
    }
    pthread_mutex_unlock(&assets);
    *out_length = 0;
    return NULL;
}

static int host_lock_assets(lua_State *L) {
    (void)L;
    return pthread_mutex_lock(&assets);
}

static int host_is_source_wanted(lua_State *L) {
    lua_pushboolean(L, is_source_wanted);
    return 1;
}

static int host_profile_another_state(lua_State *L) {
    lua_State *other = luaL_newstate();
    lua_pushboolean(L, Tycho_ApplyOptions(other, "--heap-prof-signal=USR2 --cpu-prof-signal=USR2") == TYCHO_OK);
    lua_close(other);
    return 1;
}

// ---- What servers do ----

static int host_fork_and_wait(lua_State *L) {
    (void)L;
    pid_t child = fork();
    if (child == 0) _exit(0);
    waitpid(child, NULL, 0);
    return 0;
}

// For some milliseconds, fewer than 1000.
static int host_sleep(lua_State *L) {
    struct timespec left = {.tv_nsec = luaL_checkinteger(L, 1) * 1000000};
    while (nanosleep(&left, &left) != 0) continue;
    return 0;
}

static int host_reset_signal(lua_State *L) {
    signal((int)luaL_checkinteger(L, 1), SIG_DFL);
    return 0;
}

static int host_is_caught(lua_State *L) {
    struct sigaction action;
    sigaction((int)luaL_checkinteger(L, 1), NULL, &action);
    lua_pushboolean(L, action.sa_handler != SIG_DFL);
    return 1;
}

static void ignore(int number) {
    (void)number;
}

static int host_start_timer(lua_State *L) {
    (void)L;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    return setitimer(ITIMER_REAL, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
}

static int host_block_signal(lua_State *L) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, (int)luaL_checkinteger(L, 1));
    return pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

static int host_reuse_descriptor(lua_State *L) {
    int number = (int)luaL_checkinteger(L, 1);
    close(number);
    lua_pushboolean(L, open(luaL_checkstring(L, 2), O_RDWR) == number);
    return 1;
}

int main(int argument_count, char **arguments) {
    static const luaL_Reg functions[] = {
        {"signal_in", host_signal_in},
        {"signal_in_malloc", host_signal_in_malloc},
        {"use_one_shot_handler", host_use_one_shot_handler},
        {"lock_assets", host_lock_assets},
        {"is_source_wanted", host_is_source_wanted},
        {"profile_another_state", host_profile_another_state},
        {"fork_and_wait", host_fork_and_wait},
        {"sleep", host_sleep},
        {"reset_signal", host_reset_signal},
        {"is_caught", host_is_caught},
        {"start_timer", host_start_timer},
        {"block_signal", host_block_signal},
        {"reuse_descriptor", host_reuse_descriptor},
        {NULL, NULL},
    };
    if (argument_count != 3) return EXIT_FAILURE;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = exit_from_handler}, NULL);
    pthread_atfork(prepare_fork, NULL, NULL);
    static lua_State *L; // static, so that a state that is left open is no leak
    L = lua_newstate(allocate, NULL);
    luaL_openlibs(L);
    luaL_newlib(L, functions);
    lua_setglobal(L, "host");
    Tycho_SetSourceCallback(L, read_source, NULL);
    if (Tycho_ApplyOptions(L, arguments[1]) != TYCHO_OK) return EXIT_FAILURE;
    if (luaL_loadbuffer(L, arguments[2], strlen(arguments[2]), "@pak:/job.lua") != LUA_OK ||
        lua_pcall(L, 0, 1, 0) != LUA_OK) {
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
        return EXIT_FAILURE;
    }
    const char *ending = luaL_optstring(L, -1, "");
    if (strcmp(ending, "end thread") == 0) pthread_exit(NULL);
    if (strcmp(ending, "leave open") == 0) return EXIT_SUCCESS;
    lua_close(L);
    if (!is_source_wanted) return EXIT_SUCCESS;
    // The callback that waited for the assets now returns, into a state that has closed.
    pthread_mutex_unlock(&assets);
    puts("closed");
    fflush(stdout);
    return getchar() == EOF ? EXIT_SUCCESS : EXIT_FAILURE;
}
