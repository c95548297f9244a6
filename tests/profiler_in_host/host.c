// See host.h.
#include "host.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 30, FAILURE_DESCRIPTOR = 200 };

static char folder[] = "profiler_in_host.XXXXXX";

static void remove_folder(void) {
    DIR *files = opendir(".");
    for (const struct dirent *file; (file = readdir(files)) != NULL;) unlink(file->d_name);
    closedir(files);
    if (chdir("..") == 0) rmdir(folder);
}

static pid_t folder_owner;

__attribute__((destructor)) static void clean_up(void) {
    if (folder_owner == getpid()) remove_folder();
}

int host_run(void (*host)(void)) {
    cr_assert(mkdtemp(folder) != NULL && chdir(folder) == 0);
    folder_owner = getpid();
    pid_t child = fork();
    cr_assert_neq(child, -1);
    if (child == 0) {
        dup2(STDERR_FILENO, FAILURE_DESCRIPTOR);
        REQUIRE(dup2(open("stderr", O_WRONLY | O_CREAT, 0600), STDERR_FILENO) == STDERR_FILENO);
        signal(SIGPIPE, SIG_DFL);
        signal(SIGXFSZ, SIG_DFL);
        host();
        exit(EXIT_SUCCESS);
    }
    int status = 0;
    for (int waits = 0; waitpid(child, &status, WNOHANG) != child; waits++) {
        if (waits == 100 * TIMEOUT_SECONDS && getenv("TYCHO_WAIT_ROUNDS") == NULL) kill(child, SIGKILL);
        usleep(10000);
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

const char *host_read_file(const char *name) {
    static char text[4096];
    FILE *file = fopen(name, "rb");
    cr_assert_not_null(file, "there is no file %s", name);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

void host_fail(const char *file, int line, const char *condition) {
    dprintf(FAILURE_DESCRIPTOR, "%s:%d: expected %s\n", file, line, condition);
    _exit(EXIT_FAILURE);
}

lua_State *host_new_state(void) {
    static lua_State *L; // so that a leak checker finds it at exit
    L = luaL_newstate();
    luaL_openlibs(L);
    return L;
}

void host_run_chunk(lua_State *L, const char *source) {
    REQUIRE(luaL_loadbuffer(L, source, strlen(source), "=chunk") == LUA_OK && lua_pcall(L, 0, 0, 0) == LUA_OK);
}

void host_take_shot(lua_State *L) {
    REQUIRE(Tycho_TakeStackShot(L, "site", NULL) == TYCHO_OK);
}

static void sample_line(lua_State *L, lua_Debug *event) {
    (void)event;
    REQUIRE(Tycho_CollectSample(L) == TYCHO_OK);
}

TychoCpuProfile *host_record_sample(lua_State *L) {
    REQUIRE(Tycho_StartProfiling(L, "one sample", NULL) == TYCHO_OK);
    lua_sethook(L, sample_line, LUA_MASKLINE, 0);
    host_run_chunk(L, "local x = 1");
    lua_sethook(L, NULL, 0, 0);
    TychoCpuProfile *profile;
    REQUIRE(Tycho_StopProfiling(L, "one sample", &profile) == TYCHO_OK);
    return profile;
}

void (*_Atomic host_on_malloc)(void);
void (*_Atomic host_on_open)(void);

// The linker's --wrap gives these their names.
void *__real_malloc(size_t bytes);
int __real_open(const char *path, int flags, ...);

void *__wrap_malloc(size_t bytes) {
    void (*hook)(void) = host_on_malloc;
    if (hook != NULL) hook();
    return __real_malloc(bytes);
}

char *__wrap_strdup(const char *text) {
    char *copy = __wrap_malloc(strlen(text) + 1);
    return copy != NULL ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

int __wrap_open(const char *path, int flags, ...) {
    void (*hook)(void) = host_on_open;
    if (hook != NULL) hook();
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return __real_open(path, flags, mode);
}

int64_t host_cpu_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void host_work(int64_t microseconds) {
    for (int64_t end = host_cpu_microseconds() + microseconds; host_cpu_microseconds() < end;) continue;
}

int host_work_for_lua(lua_State *L) {
    host_work(luaL_checkinteger(L, 1));
    return 0;
}

void host_keep_to_one_processor(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
}

void host_start_recording(lua_State *L) {
    REQUIRE(Tycho_StartProfiling(L, "", NULL) == TYCHO_OK);
}

const TychoCpuProfile *host_stop_recording(lua_State *L) {
    TychoCpuProfile *profile;
    REQUIRE(Tycho_StopProfiling(L, "", &profile) == TYCHO_OK);
    return profile;
}

HostTimes host_find_times(const TychoCpuProfile *profile, const char *name) {
    HostTimes times = {0};
    const TychoCpuNode *node;
    for (uint32_t id = 1; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++) {
        if (name != NULL && strcmp(node->frame->name, name) != 0) continue;
        times.wall += node->self_microseconds;
        times.cpu += node->self_cpu_microseconds;
    }
    return times;
}
