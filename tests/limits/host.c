// Runs a script on a thread with a 1 MiB stack: `host SCRIPT [PROFILER_FLAGS]`. The script is told if there are flags.
#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

enum { STACK_BYTES = 1 << 20 };

typedef struct Job {
    const char *script;
    const char *flags; // or NULL
    bool has_succeeded;
} Job;

static void *run_job(void *context) {
    Job *job = context;
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    Tycho_PreloadModules(L);
    if (job->flags != NULL && Tycho_ApplyOptions(L, job->flags) != TYCHO_OK) return NULL;
    if (luaL_loadfile(L, job->script) == LUA_OK) {
        lua_pushboolean(L, job->flags != NULL);
        job->has_succeeded = lua_pcall(L, 1, 0, 0) == LUA_OK;
    }
    if (!job->has_succeeded) fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    return NULL;
}

int main(int count, char **arguments) {
    if (count < 2) return EXIT_FAILURE;
    Job job = {arguments[1], arguments[2], false};
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) != 0 || pthread_attr_setstacksize(&attributes, STACK_BYTES) != 0 ||
        pthread_create(&thread, &attributes, run_job, &job) != 0 || pthread_join(thread, NULL) != 0)
        return EXIT_FAILURE;
    return job.has_succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
