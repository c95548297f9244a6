// The part of paths.h that is the same on every system.
#include "base/paths.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Each part may have its own encoding.
char *path_join(const char *folder, const char *name) {
    if (path_is_absolute(name)) return path_copy_portably(name);
    char *start = path_copy_portably(folder), *end = path_copy_portably(name);
    size_t size = start != NULL && end != NULL ? strlen(start) + strlen(end) + sizeof "/" : 0;
    char *path = size > 0 ? malloc(size) : NULL;
    if (path != NULL) snprintf(path, size, "%s%s%s", start, *path_find_name(start) == '\0' ? "" : "/", end);
    free(start);
    free(end);
    return path;
}
