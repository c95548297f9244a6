// The paths of Tycho's own files, and of the scripts that profiles name. Each system defines these.
//
// On Windows a path is UTF-8. One that is not valid as that is taken to be in the process's code page, as are the names
// that Lua's own functions give. Either slash separates its steps.
//
// Thread: any.
// Invariant: a *full* path, as profiles hold it, is absolute and has only forward slashes: "/a/b.lua" or "C:/a/b.lua".
#ifndef TYCHO_BASE_PATHS_H
#define TYCHO_BASE_PATHS_H

#include <stdbool.h>
#include <stddef.h>

enum { PATH_BYTES = 4096 };

// Whether a script's url is a full path of any system, since a profile may be read on another.
static inline bool path_is_full(const char *url) {
    return url[0] == '/' || (url[0] >= 'A' && url[0] <= 'Z' && url[1] == ':' && url[2] == '/');
}

// Whether it names a root or a drive of this system, so that no folder can be put before it.
bool path_is_absolute(const char *path);

// Returns what follows its last separator.
const char *path_find_name(const char *path);

// These two give a full path, in `out` or from malloc if that is NULL; or NULL with errno set. `out` has PATH_BYTES.
// The second follows links, so the file must exist.
char *path_read_working_folder(char *out);
char *path_resolve(const char *path, char *out);

// These three return text from malloc, or NULL if there is no memory, and do not look at any file.

// `name` if it is absolute, and otherwise its path in `folder`.
char *path_join(const char *folder, const char *name);

// The full path of `name`, without "." and "..". `folder` is a full path, or NULL if the name is absolute.
char *path_make_full(const char *folder, const char *name);

// A path that may be relative, or no path at all, with the encoding and the slashes of a full one.
char *path_copy_portably(const char *path);

#endif
