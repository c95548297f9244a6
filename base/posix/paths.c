// See paths.h.
#include "base/paths.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Static_assert(PATH_MAX <= PATH_BYTES, "realpath needs more room");

bool path_is_absolute(const char *path) {
    return path[0] == '/';
}

const char *path_find_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

char *path_read_working_folder(char *out) {
    return getcwd(out, out != NULL ? PATH_BYTES : 0);
}

char *path_resolve(const char *path, char *out) {
    return realpath(path, out);
}

char *path_join(const char *folder, const char *name) {
    if (path_is_absolute(name)) return strdup(name);
    size_t size = strlen(folder) + strlen(name) + sizeof "/";
    char *path = malloc(size);
    if (path != NULL) snprintf(path, size, "%s%s%s", folder, *path_find_name(folder) == '\0' ? "" : "/", name);
    return path;
}

static void simplify(char *path) {
    char *end = path;
    for (const char *step = path + strspn(path, "/"); *step != '\0'; step += strspn(step, "/")) {
        size_t length = strcspn(step, "/");
        if (length == 2 && step[0] == '.' && step[1] == '.') {
            while (end > path && *--end != '/') continue;
        } else if (length != 1 || step[0] != '.') {
            *end++ = '/';
            memmove(end, step, length);
            end += length;
        }
        step += length;
    }
    if (end == path) *end++ = '/';
    *end = '\0';
}

char *path_make_full(const char *folder, const char *name) {
    if (folder == NULL) folder = "";
    size_t size = strlen(folder) + strlen(name) + sizeof "/";
    char *path = malloc(size);
    if (path == NULL) return NULL;
    snprintf(path, size, "%s/%s", folder, name);
    simplify(path);
    return path;
}

char *path_copy_portably(const char *path) {
    return strdup(path);
}
