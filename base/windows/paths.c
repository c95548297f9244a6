// See paths.h.
#include "base/paths.h"

#include "base/windows/win32.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_separator(char byte) {
    return byte == '/' || byte == '\\';
}

static bool has_drive(const char *path) {
    return (path[0] | ' ') >= 'a' && (path[0] | ' ') <= 'z' && path[1] == ':';
}

bool path_is_absolute(const char *path) {
    return is_separator(path[0]) || has_drive(path);
}

// In some code pages, the second byte of a character can be that of a backslash.
const char *path_find_name(const char *path) {
    bool is_utf8 = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, NULL, 0) > 0;
    const char *name = has_drive(path) ? path + 2 : path;
    for (const char *at = name; *at != '\0'; at++) {
        if (is_separator(*at)) name = at + 1;
        if (!is_utf8 && IsDBCSLeadByte((BYTE)*at) && at[1] != '\0') at++;
    }
    return name;
}

// Takes over `wide`, which is NULL after a failure.
static char *finish_path(wchar_t *wide, char *out) {
    char *path = wide != NULL ? win32_narrow(wide) : NULL;
    int error = errno;
    free(wide);
    errno = error;
    if (path == NULL) return NULL;
    for (char *at = path; (at = strchr(at, '\\')) != NULL;) *at = '/';
    char *start = path;
    if (strncmp(path, "//?/UNC/", strlen("//?/UNC/")) == 0) {
        start += strlen("//?/UN");
        *start = '/';
    } else if (strncmp(path, "//?/", strlen("//?/")) == 0 && has_drive(path + strlen("//?/"))) {
        start += strlen("//?/");
    }
    if (has_drive(start)) *start &= ~' ';
    size_t size = strlen(start) + 1;
    if (out == NULL) return memmove(path, start, size);
    if (size <= PATH_BYTES) memcpy(out, start, size);
    free(path);
    if (size > PATH_BYTES) errno = ENAMETOOLONG;
    return size <= PATH_BYTES ? out : NULL;
}

char *path_read_working_folder(char *out) {
    return finish_path(win32_make_path("."), out);
}

// Some drives, such as those in memory, cannot name their open files.
char *path_resolve(const char *path, char *out) {
    HANDLE file = win32_open(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    if (file == INVALID_HANDLE_VALUE) return NULL;
    DWORD capacity = GetFinalPathNameByHandleW(file, NULL, 0, 0);
    wchar_t *wide = capacity > 0 ? calloc((size_t)capacity + 1, sizeof *wide) : win32_make_path(path);
    if (wide != NULL && capacity > 0) GetFinalPathNameByHandleW(file, wide, capacity + 1, 0);
    CloseHandle(file);
    return finish_path(wide, out);
}

char *path_copy_portably(const char *path) {
    return finish_path(win32_widen(path), NULL);
}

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

// Returns how much of `folder` goes before `*name`. "\a" is on the folder's drive, and so may "C:a" be.
static size_t measure_start(const char *folder, const char **name) {
    if (!has_drive(*name)) {
        if (!is_separator(**name)) return strlen(folder);
        return has_drive(folder) && !is_separator((*name)[1]) ? 2 : 0;
    }
    if (is_separator((*name)[2]) || **name != *folder) return 0;
    *name += 2;
    return strlen(folder);
}

char *path_make_full(const char *folder, const char *name) {
    if (folder == NULL) folder = "";
    char *portable = path_copy_portably(name);
    if (portable == NULL) return NULL;
    name = portable;
    size_t start = measure_start(folder, &name), size = strlen(name) + 1;
    char *joined = malloc(start + 1 + size);
    if (joined != NULL) {
        memcpy(joined, folder, start);
        if (start > 0) joined[start++] = '/';
        memcpy(joined + start, name, size);
    }
    char *full = joined != NULL ? finish_path(win32_make_path(joined), NULL) : NULL;
    free(joined);
    free(portable);
    return full;
}
