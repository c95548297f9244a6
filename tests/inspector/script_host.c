// A host that runs a chunk with the habits of daemons and game engines: `script_host FLAGS CODE`.
//
// Lua gets fork(), daemonize(FILES), wait(), close(FIRST, LAST), open(PATH) and write(NUMBER, TEXT); and lock_assets()
// and unlock_assets(), whose lock the source callback takes too; and serve_on_cancelled_thread().
#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t assets = PTHREAD_MUTEX_INITIALIZER;

static char *read_asset(void *data, const char *url, size_t *out_length) {
    (void)data, (void)url;
    puts("asked for source");
    pthread_mutex_lock(&assets);
    pthread_mutex_unlock(&assets);
    *out_length = strlen("-- from the archive");
    return strdup("-- from the archive");
}

static int lock_assets(lua_State *L) {
    (void)L;
    return pthread_mutex_lock(&assets);
}

static int unlock_assets(lua_State *L) {
    (void)L;
    return pthread_mutex_unlock(&assets);
}

static int call_fork(lua_State *L) {
    lua_pushinteger(L, fork());
    return 1;
}

static int call_wait(lua_State *L) {
    int status = -1;
    wait(&status);
    lua_pushinteger(L, status);
    return 1;
}

static int call_close(lua_State *L) {
    for (lua_Integer number = lua_tointeger(L, 1); number <= lua_tointeger(L, 2); number++) close((int)number);
    return 0;
}

static int call_open(lua_State *L) {
    lua_pushinteger(L, open(lua_tostring(L, 1), O_RDWR | O_CREAT, 0600));
    return 1;
}

static int call_write(lua_State *L) {
    lua_pushboolean(L, write((int)lua_tointeger(L, 1), lua_tostring(L, 2), lua_rawlen(L, 2)) > 0);
    return 1;
}

static void *serve_while_cancelled(void *L) {
    pthread_cancel(pthread_self());
    Tycho_ServeInspector(L);
    return NULL;
}

// A new server always has work for its state. The cancellation takes effect at the first system call that allows it.
static int serve_on_cancelled_thread(lua_State *L) {
    pthread_t thread;
    Tycho_StartInspector(L, &(TychoInspectorOptions){.size = sizeof(TychoInspectorOptions), .address = "0"});
    Tycho_GetInspectorDescriptor(L);
    pthread_create(&thread, NULL, serve_while_cancelled, L);
    pthread_join(thread, NULL);
    return 0;
}

// Forks. Before any more Lua runs, the child closes every descriptor and opens so many files. Returns true in it.
static int daemonize(lua_State *L) {
    bool is_child = fork() == 0;
    for (int number = STDERR_FILENO + 1; is_child && number < 256; number++) close(number);
    for (int index = 1; is_child && index <= lua_tointeger(L, 1); index++) {
        char path[32];
        snprintf(path, sizeof path, "data%d", index);
        open(path, O_RDWR | O_CREAT, 0600);
    }
    lua_pushboolean(L, is_child);
    return 1;
}

int main(int count, char **arguments) {
    static const luaL_Reg functions[] = {
        {"fork", call_fork},
        {"wait", call_wait},
        {"close", call_close},
        {"open", call_open},
        {"daemonize", daemonize},
        {"lock_assets", lock_assets},
        {"unlock_assets", unlock_assets},
        {"write", call_write},
        {"serve_on_cancelled_thread", serve_on_cancelled_thread},
        {NULL, NULL},
    };
    if (count != 3) return 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    luaL_requiref(L, "tycho.inspector", luaopen_tycho_inspector, false);
    lua_pushglobaltable(L);
    luaL_setfuncs(L, functions, 0);
    Tycho_SetSourceCallback(L, read_asset, NULL);
    // Loaded before the server starts, so that only the callback knows its text.
    bool has_run = luaL_loadbuffer(L, arguments[2], strlen(arguments[2]), "@pak:/game.lua") == LUA_OK &&
                   Tycho_ApplyOptions(L, arguments[1]) == TYCHO_OK && lua_pcall(L, 0, 0, 0) == LUA_OK;
    if (!has_run) fprintf(stderr, "host: %s\n", lua_tostring(L, -1));
    lua_close(L);
    return has_run ? 0 : 3;
}
