// See exec_environment.h.
//
// Invariant: only we can change the folder, but everyone can use it, because servers drop their privileges.
#include "cli/command/linux/exec_environment.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os.h"
#include "session/exec_usage.h"

#define USAGE_FIFO_NAME ".usage_fifo"

static const char *const interpreter_names[] = {"lua", "lua5.4"};
enum { INTERPRETER_NAME_COUNT = sizeof interpreter_names / sizeof *interpreter_names };

static bool report_failure(const ExecEnvironment *environment, const char *action, const char *object) {
    fprintf(stderr, "%s: cannot %s %s: %s\n", environment->command_name, action, object, strerror(errno));
    return false;
}

static bool path_join(char result[PATH_MAX], const char *folder, const char *name) {
    int length = snprintf(result, PATH_MAX, "%s/%s", folder, name);
    if (length >= 0 && length < PATH_MAX) return true;
    errno = ENAMETOOLONG;
    return false;
}

// `fallback` stands for the variable's meaning when it is unset; NULL if it then lists nothing.
static bool prepend_to_variable(const ExecEnvironment *environment, const char *variable, const char *folder,
                                const char *fallback) {
    if (strchr(folder, ':') != NULL) {
        fprintf(stderr, "%s: cannot put %s in %s: the name has a colon\n", environment->command_name, folder, variable);
        return false;
    }
    const char *rest = getenv(variable);
    if (rest == NULL || rest[0] == '\0') rest = fallback;
    size_t size = strlen(folder) + (rest ? strlen(rest) : 0) + sizeof ":";
    char *value = malloc(size);
    if (value == NULL) return report_failure(environment, "set", variable);
    snprintf(value, size, "%s%s%s", folder, rest ? ":" : "", rest ? rest : "");
    bool is_set = setenv(variable, value, true) == 0 || report_failure(environment, "set", variable);
    free(value);
    return is_set;
}

static bool add_library_to_path(const ExecEnvironment *environment, const char *command_path) {
    static const char *const places[] = {
        "compat",
#ifdef TYCHO_INSTALLED_STAND_IN_FOLDER
        TYCHO_INSTALLED_STAND_IN_FOLDER,
#endif
    };
    int command_folder_length = (int)(strrchr(command_path, '/') - command_path);
    for (size_t index = 0; index < sizeof places / sizeof *places; index++) {
        char folder[PATH_MAX];
        char library[PATH_MAX];
        int length = snprintf(folder, sizeof folder, "%.*s/%s", command_folder_length, command_path, places[index]);
        if (length < PATH_MAX && path_join(library, folder, os_stand_in_name) && access(library, R_OK) == 0) {
            return prepend_to_variable(environment, os_library_path_variable, folder, NULL);
        }
    }
    fprintf(stderr, "%s: cannot find Tycho's %s; it belongs in %.*s/compat\n", environment->command_name,
            os_stand_in_name, command_folder_length, command_path);
    return false;
}

static bool create_folder(ExecEnvironment *environment) {
    const char *parent = getenv("TMPDIR");
    if (parent == NULL || parent[0] != '/') parent = "/tmp";
    char folder[PATH_MAX];
    if (!path_join(folder, parent, "tycho-exec-XXXXXX") || mkdtemp(folder) == NULL) {
        return report_failure(environment, "create a folder in", parent);
    }
    memcpy(environment->folder, folder, sizeof folder);
    return chmod(folder, 0755) == 0 || report_failure(environment, "set the permissions of", folder);
}

static bool add_command_to_path(ExecEnvironment *environment, const char *command_path) {
    for (int index = 0; index < INTERPRETER_NAME_COUNT; index++) {
        if (!path_join(environment->interpreter, environment->folder, interpreter_names[index]) ||
            symlink(command_path, environment->interpreter) != 0) {
            return report_failure(environment, "create", environment->interpreter);
        }
    }
    return prepend_to_variable(environment, "PATH", environment->folder, "/usr/local/bin:/usr/bin:/bin");
}

static bool open_usage_fifo(ExecEnvironment *environment) {
    char path[PATH_MAX];
    if (!path_join(path, environment->folder, USAGE_FIFO_NAME) || mkfifo(path, 0600) != 0 || chmod(path, 0622) != 0) {
        return report_failure(environment, "create", path);
    }
    environment->usage_fifo = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (environment->usage_fifo < 0) return report_failure(environment, "open", path);
    return setenv(EXEC_USAGE_VARIABLE, path, true) == 0 || report_failure(environment, "set", EXEC_USAGE_VARIABLE);
}

bool exec_environment_set_up(ExecEnvironment *environment, const char *command_name) {
    *environment = (ExecEnvironment){.command_name = command_name, .usage_fifo = -1};
    char command_path[PATH_MAX];
    if (!os_find_own_program(command_path)) return report_failure(environment, "find", "its own file");
    return add_library_to_path(environment, command_path) && create_folder(environment) &&
           add_command_to_path(environment, command_path) && open_usage_fifo(environment);
}

bool exec_environment_was_used(const ExecEnvironment *environment) {
    // A FIFO reports a hang-up only after a writer has come and gone.
    struct pollfd request = {.fd = environment->usage_fifo, .events = POLLIN};
    return poll(&request, 1, 0) > 0;
}

static void remove_entry(const ExecEnvironment *environment, const char *name) {
    char path[PATH_MAX];
    if (path_join(path, environment->folder, name)) unlink(path);
}

void exec_environment_remove(ExecEnvironment *environment) {
    if (environment->usage_fifo >= 0) close(environment->usage_fifo);
    if (environment->folder[0] == '\0') return;
    for (int index = 0; index < INTERPRETER_NAME_COUNT; index++) remove_entry(environment, interpreter_names[index]);
    remove_entry(environment, USAGE_FIFO_NAME);
    rmdir(environment->folder);
}
