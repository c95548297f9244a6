// Starts the program of `--exec` and stands in for it until it ends: signals go down, its status comes up.
//
// Thread: the main thread, in a process that has started no other.
// This process stays, instead of replacing itself, to remove the stage and to say if Tycho went unused.
#include "cli/command/exec.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command/exec_environment.h"
#include "cli/command/profiling.h"

// The statuses that shells give.
enum { STATUS_NOT_RUNNABLE = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNAL_BASE = 128 };
enum { FIRST_LINE_CAPACITY = 256 };

static bool is_runnable_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

// Finds `name` as a shell would. On failure errno says why.
static bool program_find(const char *name, char path[PATH_MAX]) {
    if (strchr(name, '/') != NULL) {
        snprintf(path, PATH_MAX, "%s", name);
        if (is_runnable_file(name)) return true;
        if (access(name, F_OK) == 0) errno = EACCES;
        return false;
    }
    for (const char *folder = getenv("PATH"); folder != NULL;) {
        int length = (int)strcspn(folder, ":");
        int size = snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, length > 0 ? "/" : "./", name);
        if (size < PATH_MAX && is_runnable_file(path)) return true;
        folder = folder[length] == ':' ? folder + length + 1 : NULL;
    }
    errno = ENOENT;
    return false;
}

static bool names_lua_interpreter(const char *path) {
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    return strcmp(name, "lua") == 0 || strcmp(name, "lua5.4") == 0;
}

// Whether the file starts with a line like "#!/usr/bin/lua5.4 -W". If so, `*out_option` is the rest of that line.
static bool program_is_lua_script(const char *path, char line[FIRST_LINE_CAPACITY], char **out_option) {
    FILE *file = fopen(path, "r");
    if (file == NULL) return false;
    bool has_line = fgets(line, FIRST_LINE_CAPACITY, file) != NULL;
    fclose(file);
    if (!has_line || strncmp(line, "#!", 2) != 0) return false;

    size_t length = strlen(line);
    while (strchr(" \t\r\n", line[length - 1]) != NULL) line[--length] = '\0';
    char *interpreter = line + 2 + strspn(line + 2, " \t");
    char *interpreter_end = interpreter + strcspn(interpreter, " \t");
    *out_option = interpreter_end + strspn(interpreter_end, " \t");
    *interpreter_end = '\0';
    return names_lua_interpreter(interpreter);
}

// Replaces this process by the program. PATH cannot redirect an interpreter that is named by its full path, on the
// command line or after "#!", so those two cases are redirected here. Returns only on failure, with errno set.
static void program_become(ExecStage *stage, char *path, char **words) {
    size_t word_count = 0;
    while (words[word_count] != NULL) word_count++;
    char line[FIRST_LINE_CAPACITY];
    char *option;
    if (program_is_lua_script(path, line, &option)) {
        char **rewritten = calloc(word_count + 3, sizeof *rewritten);
        if (rewritten == NULL) return;
        char **next = rewritten;
        *next++ = stage->interpreter;
        if (option[0] != '\0') *next++ = option;
        *next++ = path;
        memcpy(next, words + 1, word_count * sizeof *words);
        execv(stage->interpreter, rewritten);
        free(rewritten);
    } else if (names_lua_interpreter(path)) {
        if (strchr(words[0], '/') != NULL) words[0] = stage->interpreter;
        execv(stage->interpreter, words);
    } else {
        execvp(path, words);
    }
}

// All that a profiler flag can name, but those of job control, which must stop and wake this process too.
static void signals_fill_relayed(sigset_t *signals) {
    static const int relayed[] = {SIGHUP,   SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                                  SIGWINCH, SIGPROF, SIGURG,  SIGPIPE, SIGIO,   SIGXCPU, SIGVTALRM};
    sigemptyset(signals);
    for (size_t index = 0; index < sizeof relayed / sizeof *relayed; index++) sigaddset(signals, relayed[index]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) sigaddset(signals, number);
}

// Returns the child's wait status. `signals` are blocked and include SIGCHLD.
static int child_await(pid_t child, const sigset_t *signals) {
    int status;
    while (waitpid(child, &status, WNOHANG) != child) {
        siginfo_t information;
        int number = sigwaitinfo(signals, &information);
        // What the terminal sends reaches the child by itself.
        bool is_from_process = number > 0 && (information.si_code == SI_USER || information.si_code == SI_QUEUE);
        if (is_from_process && number != SIGCHLD && information.si_pid != child) kill(child, number);
    }
    return status;
}

// How the program ended.
typedef struct {
    int status;
    int signal_number; // 0 if it exited
} Ending;

static Ending exec_refuse(const char *speaker, const char *program) {
    int reason = errno;
    fprintf(stderr, "%s: cannot run '%s': %s\n", speaker, program, strerror(reason));
    return (Ending){.status = reason == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE};
}

static Ending exec_supervise(ExecStage *stage, char *path, char **words) {
    sigset_t signals;
    sigset_t outer_mask;
    signals_fill_relayed(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, &outer_mask);
    // With SIGCHLD ignored, the kernel would discard the child's status.
    void (*outer_child_action)(int) = signal(SIGCHLD, SIG_DFL);

    pid_t child = fork();
    if (child < 0) return exec_refuse(stage->speaker, words[0]);
    if (child == 0) {
        signal(SIGCHLD, outer_child_action);
        sigprocmask(SIG_SETMASK, &outer_mask, NULL);
        program_become(stage, path, words);
        _exit(exec_refuse(stage->speaker, words[0]).status);
    }
    int status = child_await(child, &signals);
    if (!exec_stage_was_used(stage)) {
        fprintf(stderr,
                "%s: '%s' never ran Lua on Tycho: it ran none, or it uses another version or its own copy of Lua, "
                "not liblua5.4.so.0 or the lua on PATH\n",
                stage->speaker, words[0]);
    }
    return WIFSIGNALED(status) ? (Ending){.signal_number = WTERMSIG(status)} : (Ending){.status = WEXITSTATUS(status)};
}

static int exec_end_by_signal(int number) {
    // The program has already left whatever core file it should.
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    raise(number);
    return STATUS_SIGNAL_BASE + number;
}

int exec_run(const Invocation *invocation) {
    char **words = invocation->exec_words;
    ExecStage stage;
    Ending ending = {.status = EXIT_FAILURE};
    if (exec_stage_set_up(&stage, invocation->command_name) && profiling_export(invocation)) {
        char path[PATH_MAX];
        ending = program_find(words[0], path) ? exec_supervise(&stage, path, words)
                                              : exec_refuse(invocation->command_name, words[0]);
    }
    exec_stage_remove(&stage);
    return ending.signal_number != 0 ? exec_end_by_signal(ending.signal_number) : ending.status;
}
