// Starts the program of `--exec`, waits for it, and ends as it did. See exec.h.
//
// This process stays, instead of replacing itself, to remove the temporary folder and to say if Tycho went unused.
#include "cli/command/exec.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/thread.h"
#include "cli/command/linux/exec_environment.h"
#include "cli/command/linux/program.h"
#include "cli/command/linux/signal_relay.h"
#include "cli/command/profiling.h"

// The statuses that shells give.
enum { STATUS_NOT_RUNNABLE = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNAL_BASE = 128 };

const bool exec_is_available = true;

// How the program ended.
typedef struct {
    int status;
    int signal_number; // 0 if it exited
} Ending;

static Ending report_cannot_run(const char *command_name, const char *program) {
    int reason = errno;
    fprintf(stderr, "%s: cannot run '%s': %s\n", command_name, program, strerror(reason));
    return (Ending){.status = reason == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE};
}

static Ending run_program(const Invocation *invocation, ExecEnvironment *environment) {
    char **words = invocation->exec_words;
    char path[PATH_MAX];
    SignalRelay relay;
    pid_t child = program_find(words[0], path) ? signal_relay_fork(&relay, invocation->arguments) : -1;
    if (child < 0) return report_cannot_run(environment->command_name, words[0]);
    if (child == 0) {
        program_execute(path, words, environment->interpreter);
        _exit(report_cannot_run(environment->command_name, words[0]).status);
    }
    int status = signal_relay_run(&relay);
    if (!exec_environment_was_used(environment)) {
        fprintf(stderr,
                "%s: '%s' never ran Lua on Tycho: it ran none, or it uses another version or its own copy of Lua, "
                "not liblua5.4.so.0 or the lua on PATH\n",
                environment->command_name, words[0]);
    }
    return WIFSIGNALED(status) ? (Ending){.signal_number = WTERMSIG(status)} : (Ending){.status = WEXITSTATUS(status)};
}

static int end_by_signal(int number) {
    // The program has already left whatever core file it should.
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(number, SIG_DFL);
    os_thread_raise_signal(number);
    return STATUS_SIGNAL_BASE + number;
}

static bool set_variable(const char *name, const char *value) {
    return setenv(name, value, 1) == 0;
}

int exec_run(const Invocation *invocation) {
    ExecEnvironment environment;
    Ending ending = {.status = EXIT_FAILURE};
    if (exec_environment_set_up(&environment, invocation->command_name) && profiling_export(invocation, set_variable)) {
        ending = run_program(invocation, &environment);
    }
    exec_environment_remove(&environment);
    return ending.signal_number != 0 ? end_by_signal(ending.signal_number) : ending.status;
}
