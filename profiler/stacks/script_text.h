// The url and the text of a chunk, as far as its name tells them.
//
// Thread: any. Results come from malloc, end in a zero, and are NULL if there is no memory.
#ifndef TYCHO_PROFILER_STACKS_SCRIPT_TEXT_H
#define TYCHO_PROFILER_STACKS_SCRIPT_TEXT_H

#include "vm/observe/code_events.h"

// Whether the chunk's name is its text, as it is when `load` is given no name. No Lua text starts with a slash:
// that is a path from a host, such as lighttpd, that leaves out the '@'.
static inline bool script_is_named_by_text(const FunctionDescription *function) {
    return function->chunk_name[0] != '@' && function->chunk_name[0] != '=' && function->chunk_name[0] != '/';
}

// A file's absolute path, without "." and ".."; a name without its '@' or '='; or the short form of a text.
char *script_make_url(const FunctionDescription *function);

// Also NULL unless `path` is a regular file of at most `max_length` bytes that can be read. Like the loader, it leaves
// out a byte order mark.
char *script_read_file(const char *path, size_t max_length, size_t *out_length);

// Likewise, but NULL for a binary chunk, which luac5.4 has often written over its source.
char *script_read_source(const char *path, size_t max_length, size_t *out_length);

char *script_copy_text(const char *text, size_t length);

#endif
