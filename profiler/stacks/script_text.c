// The url and the text of a chunk. See script_text.h.
#include "profiler/stacks/script_text.h"

#include "base/descriptor.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// One file that is reached as "./a.lua" and as "lib/../a.lua" is one script. The file may be gone by now, so this goes
// by the text alone.
static void simplify_path(char *path) {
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

char *script_make_url(const FunctionDescription *function) {
    if (script_is_named_by_text(function)) {
        char short_name[LUA_IDSIZE];
        observe_shorten_chunk_name(short_name, function->chunk_name, function->chunk_name_length);
        return strdup(short_name);
    }
    const char *name = function->chunk_name + (function->chunk_name[0] != '/');
    if (!function->is_from_file) return strdup(name[0] != '\0' ? name : "?");
    const char *folder = function->folder != NULL ? function->folder : "";
    size_t size = strlen(folder) + strlen(name) + sizeof "/";
    char *path = malloc(size);
    if (path == NULL) return NULL;
    snprintf(path, size, "%s/%s", folder, name);
    simplify_path(path);
    return path;
}

char *script_read_file(const char *path, size_t max_length, size_t *out_length) {
    // Opening a named pipe must not wait for a writer.
    Descriptor file;
    if (!descriptor_open(&file, path, O_RDONLY | O_NONBLOCK)) return NULL;
    struct stat status;
    bool is_usable =
        fstat(file.number, &status) == 0 && S_ISREG(status.st_mode) && (size_t)status.st_size <= max_length;
    char *text = is_usable ? malloc((size_t)status.st_size + 1) : NULL;
    size_t length = 0;
    bool was_read = text != NULL && descriptor_read(&file, 0, text, (size_t)status.st_size, &length) == 0;
    descriptor_close(&file);
    if (!was_read) {
        free(text);
        return NULL;
    }
    static const char utf8_mark[] = "\xEF\xBB\xBF";
    if (length >= strlen(utf8_mark) && memcmp(text, utf8_mark, strlen(utf8_mark)) == 0) {
        length -= strlen(utf8_mark);
        memmove(text, text + strlen(utf8_mark), length);
    }
    text[length] = '\0';
    *out_length = length;
    return text;
}

char *script_copy_text(const char *text, size_t length) {
    char *copy = malloc(length + 1);
    if (copy == NULL) return NULL;
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}
