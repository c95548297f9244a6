// The url and the text of a chunk. See script_text.h.
#include "profiler/stacks/script_text.h"

#include "base/files.h"

#include <stdlib.h>
#include <string.h>

// One file that is reached as "./a.lua" and as "lib/../a.lua" is one script. The file may be gone by now, so this goes
// by the text alone.
char *script_make_url(const FunctionDescription *function) {
    if (script_is_named_by_text(function)) {
        char short_name[LUA_IDSIZE];
        observe_shorten_chunk_name(short_name, function->chunk_name, function->chunk_name_length);
        return strdup(short_name);
    }
    const char *name = function->chunk_name + (function->chunk_name[0] != '/');
    if (function->is_from_file) return path_make_full(function->folder, name);
    return name[0] == '\0' ? strdup("?") : function->chunk_name[0] == '@' ? path_copy_portably(name) : strdup(name);
}

char *script_read_file(const char *path, size_t max_length, size_t *out_length) {
    Descriptor file;
    if (!file_open_to_read(&file, path)) return NULL;
    FileStatus status;
    bool is_usable =
        file_read_open_status(&file, &status) == 0 && status.type == ENTRY_REGULAR && status.bytes <= max_length;
    char *text = is_usable ? malloc(status.bytes + 1) : NULL;
    size_t length = 0;
    bool was_read = text != NULL && descriptor_read(&file, 0, text, status.bytes, &length) == 0;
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

char *script_read_source(const char *path, size_t max_length, size_t *out_length) {
    char *text = script_read_file(path, max_length, out_length);
    if (text == NULL) return NULL;
    const char *first_line_end = text[0] == '#' ? strchr(text, '\n') : NULL;
    if ((first_line_end != NULL ? first_line_end[1] : text[0]) != LUA_SIGNATURE[0]) return text;
    free(text);
    return NULL;
}

char *script_copy_text(const char *text, size_t length) {
    char *copy = malloc(length + 1);
    if (copy == NULL) return NULL;
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}
