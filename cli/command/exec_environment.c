// Builds and removes the surroundings in which `--exec` runs a program.
//
// Thread: the main thread, in a process that has started no other.
// Invariant: only we can change the folder, but everyone can use it, because servers drop their privileges.
#include "cli/command/exec_environment.h"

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

#define WITNESS_NAME ".witness"

static const char *const interpreter_names[] = {"lua", "lua5.4"};
enum { INTERPRETER_NAME_COUNT = sizeof interpreter_names / sizeof *interpreter_names };

static bool stage_fail(const ExecStage *stage, const char *action, const char *object) {
    fprintf(stderr, "%s: cannot %s %s: %s\n", stage->speaker, action, object, strerror(errno));
    return false;
}

static bool path_join(char result[PATH_MAX], const char *folder, const char *name) {
    int length = snprintf(result, PATH_MAX, "%s/%s", folder, name);
    if (length >= 0 && length < PATH_MAX) return true;
    errno = ENAMETOOLONG;
    return false;
}

// `fallback` stands for the variable's meaning when it is unset; NULL if it then lists nothing.
static bool stage_prepend(const ExecStage *stage, const char *variable, const char *folder, const char *fallback) {
    if (strchr(folder, ':') != NULL) {
        fprintf(stderr, "%s: cannot put %s in %s: the name has a colon\n", stage->speaker, folder, variable);
        return false;
    }
    const char *rest = getenv(variable);
    if (rest == NULL || rest[0] == '\0') rest = fallback;
    size_t size = strlen(folder) + (rest ? strlen(rest) : 0) + sizeof ":";
    char *value = malloc(size);
    if (value == NULL) return stage_fail(stage, "set", variable);
    snprintf(value, size, "%s%s%s", folder, rest ? ":" : "", rest ? rest : "");
    bool is_set = setenv(variable, value, true) == 0 || stage_fail(stage, "set", variable);
    free(value);
    return is_set;
}

static bool stage_offer_library(const ExecStage *stage, const char *command_path) {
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
            return stage_prepend(stage, os_library_path_variable, folder, NULL);
        }
    }
    fprintf(stderr, "%s: cannot find Tycho's %s; it belongs in %.*s/compat\n", stage->speaker, os_stand_in_name,
            command_folder_length, command_path);
    return false;
}

static bool stage_create_folder(ExecStage *stage) {
    const char *parent = getenv("TMPDIR");
    if (parent == NULL || parent[0] != '/') parent = "/tmp";
    char folder[PATH_MAX];
    if (!path_join(folder, parent, "tycho-exec-XXXXXX") || mkdtemp(folder) == NULL) {
        return stage_fail(stage, "create a folder in", parent);
    }
    memcpy(stage->folder, folder, sizeof folder);
    return chmod(folder, 0755) == 0 || stage_fail(stage, "open up", folder);
}

static bool stage_offer_command(ExecStage *stage, const char *command_path) {
    for (int index = 0; index < INTERPRETER_NAME_COUNT; index++) {
        if (!path_join(stage->interpreter, stage->folder, interpreter_names[index]) ||
            symlink(command_path, stage->interpreter) != 0) {
            return stage_fail(stage, "create", stage->interpreter);
        }
    }
    return stage_prepend(stage, "PATH", stage->folder, "/usr/local/bin:/usr/bin:/bin");
}

static bool stage_listen(ExecStage *stage) {
    char path[PATH_MAX];
    if (!path_join(path, stage->folder, WITNESS_NAME) || mkfifo(path, 0600) != 0 || chmod(path, 0622) != 0) {
        return stage_fail(stage, "create", path);
    }
    stage->witness = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (stage->witness < 0) return stage_fail(stage, "open", path);
    return setenv(EXEC_WITNESS_VARIABLE, path, true) == 0 || stage_fail(stage, "set", EXEC_WITNESS_VARIABLE);
}

bool exec_stage_set_up(ExecStage *stage, const char *speaker) {
    *stage = (ExecStage){.speaker = speaker, .witness = -1};
    char command_path[PATH_MAX];
    if (!os_find_own_program(command_path)) return stage_fail(stage, "find", "its own file");
    return stage_offer_library(stage, command_path) && stage_create_folder(stage) &&
           stage_offer_command(stage, command_path) && stage_listen(stage);
}

bool exec_stage_was_used(const ExecStage *stage) {
    // A FIFO reports a hang-up only after a writer has come and gone.
    struct pollfd request = {.fd = stage->witness, .events = POLLIN};
    return poll(&request, 1, 0) > 0;
}

static void stage_remove_entry(const ExecStage *stage, const char *name) {
    char path[PATH_MAX];
    if (path_join(path, stage->folder, name)) unlink(path);
}

void exec_stage_remove(ExecStage *stage) {
    if (stage->witness >= 0) close(stage->witness);
    if (stage->folder[0] == '\0') return;
    for (int index = 0; index < INTERPRETER_NAME_COUNT; index++) stage_remove_entry(stage, interpreter_names[index]);
    stage_remove_entry(stage, WITNESS_NAME);
    rmdir(stage->folder);
}
