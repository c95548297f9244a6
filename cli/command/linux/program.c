// See program.h.
#include "cli/command/linux/program.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_LINE_CAPACITY = 256 };

static bool is_runnable_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool program_find(const char *name, char path[PATH_MAX]) {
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
static bool is_lua_script(const char *path, char line[FIRST_LINE_CAPACITY], char **out_option) {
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

void program_execute(char *path, char **words, char *interpreter) {
    size_t word_count = 1; // the program's name
    while (words[word_count] != NULL) word_count++;
    char line[FIRST_LINE_CAPACITY];
    char *option;
    if (is_lua_script(path, line, &option)) {
        char **rewritten = calloc(word_count + 3, sizeof *rewritten);
        if (rewritten == NULL) return;
        char **next = rewritten;
        *next++ = interpreter;
        if (option[0] != '\0') *next++ = option;
        *next++ = path;
        memcpy(next, words + 1, word_count * sizeof *words);
        execv(interpreter, rewritten);
        free(rewritten);
    } else if (names_lua_interpreter(path)) {
        if (strchr(words[0], '/') != NULL) words[0] = interpreter;
        execv(interpreter, words);
    } else {
        execvp(path, words);
    }
}
