// A host that sleeps in poll(), and runs each line of its input as Lua: `inspector_host FLAGS`.
//
// With no flags it opens the inspector through the C API. Lua gets fork_worker(code), and open_state(title, code),
// which runs the code in a new state on a new thread.
#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static const char *flags;

static void run(lua_State *L, const char *code) {
    if (luaL_dostring(L, code) != LUA_OK) {
        fprintf(stderr, "host: %s\n", lua_tostring(L, -1));
        exit(1);
    }
}

static lua_State *create_state(const char *title) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    TychoInspectorOptions options = {.size = sizeof options, .address = "0", .title = title};
    if ((flags != NULL ? Tycho_ApplyOptions(L, flags) : Tycho_StartInspector(L, &options)) != TYCHO_OK) exit(2);
    return L;
}

typedef struct Worker {
    char title[64];
    char code[1024];
} Worker;

static void *run_worker(void *argument) {
    Worker *worker = argument;
    lua_State *L = create_state(worker->title);
    run(L, worker->code);
    lua_close(L);
    free(worker);
    return NULL;
}

static int open_state(lua_State *L) {
    Worker *worker = malloc(sizeof *worker);
    snprintf(worker->title, sizeof worker->title, "%s", lua_tostring(L, 1));
    snprintf(worker->code, sizeof worker->code, "%s", lua_tostring(L, 2));
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_worker, worker) != 0) exit(3);
    pthread_detach(thread);
    return 0;
}

static int fork_worker(lua_State *L) {
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        run(L, lua_tostring(L, 1));
        exit(0);
    }
    lua_pushinteger(L, child);
    return 1;
}

int main(int count, char **arguments) {
    flags = count > 1 ? arguments[1] : NULL;
    lua_State *L = create_state("host");
    lua_register(L, "open_state", open_state);
    lua_register(L, "fork_worker", fork_worker);
    // Unbuffered, so that poll sees every line that has not been read.
    setvbuf(stdin, NULL, _IONBF, 0);
    struct pollfd watched[] = {{.fd = STDIN_FILENO, .events = POLLIN},
                               {.fd = Tycho_GetInspectorDescriptor(L), .events = POLLIN}};
    for (char line[4096]; poll(watched, 2, -1) > 0;) {
        if (watched[1].revents != 0) Tycho_ServeInspector(L);
        if (watched[0].revents == 0) continue;
        if (fgets(line, sizeof line, stdin) == NULL) break;
        run(L, line);
    }
    lua_close(L);
    return 0;
}
