// A host that knows nothing of Tycho. It runs each argument as Lua in a state of its own, on a thread of its own if
// there are several, and lets that code do to the process what servers do.
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lauxlib.h"
#include "lualib.h"

static volatile sig_atomic_t caught_count;
static struct sigaction earlier_action;

static void count_signal(int number) {
    (void)number;
    caught_count++;
}

static void count_and_pass_on(int number) {
    caught_count++;
    if (earlier_action.sa_handler != SIG_DFL && earlier_action.sa_handler != SIG_IGN) earlier_action.sa_handler(number);
}

static int push(lua_State *L, lua_Integer result) {
    lua_pushinteger(L, result);
    return 1;
}

static int host_catch_and_pass_on(lua_State *L) {
    struct sigaction action = {.sa_handler = count_and_pass_on};
    return push(L, sigaction((int)luaL_checkinteger(L, 1), &action, &earlier_action));
}

static int host_caught(lua_State *L) {
    return push(L, caught_count);
}

static int host_raise(lua_State *L) {
    return push(L, raise((int)luaL_checkinteger(L, 1)));
}

static int host_count_handlers(lua_State *L) {
    int count = 0;
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPROF, SIGALRM, SIGUSR1, SIGUSR2};
    for (size_t index = 0; index < sizeof numbers / sizeof *numbers; index++) {
        struct sigaction action;
        sigaction(numbers[index], NULL, &action);
        count += action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
    }
    return push(L, count);
}

static int host_count_threads(lua_State *L) {
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (const struct dirent *entry; (entry = readdir(tasks)) != NULL;) count += entry->d_name[0] != '.';
    closedir(tasks);
    return push(L, count);
}

static int host_fork(lua_State *L) {
    fflush(stdout);
    return push(L, fork());
}

static int host_wait(lua_State *L) {
    int status = -1;
    wait(&status);
    return push(L, status);
}

static int host_chdir(lua_State *L) {
    return push(L, chdir(luaL_checkstring(L, 1)));
}

static void *run(void *source) {
    static const luaL_Reg functions[] = {
        {"catch_and_pass_on", host_catch_and_pass_on},
        {"caught", host_caught},
        {"raise", host_raise},
        {"count_handlers", host_count_handlers},
        {"count_threads", host_count_threads},
        {"fork", host_fork},
        {"wait", host_wait},
        {"chdir", host_chdir},
        {NULL, NULL},
    };
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    luaL_newlib(L, functions);
    lua_setglobal(L, "host");
    if (luaL_loadbuffer(L, source, strlen(source), "=job") != LUA_OK || lua_pcall(L, 0, 1, 0) != LUA_OK) {
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
        exit(EXIT_FAILURE);
    }
    static _Atomic(lua_State *) left_open;
    if (lua_isstring(L, -1) && strcmp(lua_tostring(L, -1), "leave open") == 0) {
        left_open = L;
    } else {
        lua_close(L);
    }
    return left_open;
}

int main(int argument_count, char **arguments) {
    enum { MAX_THREADS = 16 };
    const char *early_signal = getenv("HOST_CATCHES");
    if (early_signal != NULL) sigaction(atoi(early_signal), &(struct sigaction){.sa_handler = count_signal}, NULL);
    if (argument_count == 2) {
        run(arguments[1]);
        return EXIT_SUCCESS;
    }
    if (argument_count > MAX_THREADS) return EXIT_FAILURE;
    pthread_t threads[MAX_THREADS];
    for (int index = 1; index < argument_count; index++) pthread_create(&threads[index], NULL, run, arguments[index]);
    for (int index = 1; index < argument_count; index++) pthread_join(threads[index], NULL);
    return EXIT_SUCCESS;
}
