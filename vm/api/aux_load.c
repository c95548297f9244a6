// Loads chunks from files and from memory.
//
// Thread: the state's own. Invariant: nothing that can raise runs while a file is open, so none is ever leaked.
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "base/c_library.h"
#include "lauxlib.h"
#include "vm/api/checks.h"
#include "vm/api/chunk_origin.h"
#include "vm/api/chunks.h"
#include "vm/object/state.h"
#include "vm/object/strings.h"

typedef struct {
    FILE *file;
    int error_code;       // errno of the read that failed
    size_t pending_count; // bytes at the start of `block` that were read ahead
    char block[4096];
} FileSource;

typedef struct {
    const char *bytes;
    size_t size;
} MemorySource;

static const char *read_file(lua_State *L, void *user_data, size_t *size) {
    (void)L;
    FileSource *source = user_data;
    *size = source->pending_count;
    source->pending_count = 0;
    // After the end, a terminal would wait for more input.
    if (*size == 0 && !feof(source->file) && !ferror(source->file)) {
        *size = fread(source->block, 1, sizeof source->block, source->file);
        if (ferror(source->file)) source->error_code = errno;
    }
    return *size > 0 ? source->block : NULL;
}

static void keep_byte(FileSource *source, int byte) {
    if (byte != EOF) source->block[source->pending_count++] = (char)byte;
}

// Returns the first byte after the next LF. A file with no LF would be skipped whole, so there a CR ends the line.
// Source keeps a line break, so that its line numbers stay right.
static int skip_line(FileSource *source) {
    int64_t after_first_cr = 0; // or -1 in a file that cannot seek
    int byte = getc(source->file);
    for (; byte != '\n' && byte != EOF; byte = getc(source->file)) {
        if (byte == '\r' && after_first_cr == 0) after_first_cr = stream_tell(source->file);
    }
    bool has_lf = byte == '\n';
    if (!has_lf &&
        (after_first_cr <= 0 || ferror(source->file) || stream_seek(source->file, after_first_cr, SEEK_SET) != 0))
        return EOF;
    byte = getc(source->file);
    // As on Lua 5.4, a dump can follow only an LF. A host that screens files for dumps looks nowhere else.
    if (!has_lf || byte != LUA_SIGNATURE[0]) keep_byte(source, has_lf ? '\n' : '\r');
    return byte;
}

// Reads past a UTF-8 byte order mark and a first line that starts with '#'.
static void skip_preamble(FileSource *source) {
    static const char utf8_mark[] = "\xEF\xBB\xBF";
    int byte = getc(source->file);
    for (; source->pending_count < 3 && byte == (uint8_t)utf8_mark[source->pending_count]; byte = getc(source->file)) {
        keep_byte(source, byte);
    }
    if (source->pending_count == 3) source->pending_count = 0;

    if (source->pending_count == 0 && byte == '#') byte = skip_line(source);
    keep_byte(source, byte);
    if (ferror(source->file)) source->error_code = errno;
}

static bool starts_with_dump(const FileSource *source) {
    return source->pending_count > 0 && source->block[0] == LUA_SIGNATURE[0];
}

// A NULL path means standard input.
static bool open_source(FileSource *source, const char *path, const char *mode) {
    source->error_code = 0;
    source->pending_count = 0;
    source->file = path ? fopen(path, mode) : stdin;
    if (source->file) skip_preamble(source);
    return source->file != NULL;
}

// Source is read as text, and a dump as it is.
static bool open_chunk(FileSource *source, const char *path) {
    if (!open_source(source, path, "r" MODE_NOT_INHERITED)) return false;
    if (!STREAMS_HAVE_TEXT_MODE || !path || !starts_with_dump(source)) return true;
    fclose(source->file);
    return open_source(source, path, "rb" MODE_NOT_INHERITED);
}

int luaL_loadfilex(lua_State *L, const char *path, const char *mode) {
    const char *chunk_name = path ? lua_pushfstring(L, "@%s", path) : lua_pushliteral(L, "=stdin");
    const char *shown_name = chunk_name + 1;
    int result = lua_gettop(L);
    int status = LUA_ERRFILE;

    FileSource source;
    if (!open_chunk(&source, path)) {
        lua_pushfstring(L, "cannot open %s: %s", shown_name, strerror(errno));
    } else {
        status = (path ? chunk_origin_load_file : lua_load)(L, read_file, &source, chunk_name, mode);
        if (path) fclose(source.file);

        if (source.error_code) {
            status = LUA_ERRFILE;
            lua_pushfstring(L, "cannot read %s: %s", shown_name, strerror(source.error_code));
        }
    }
    lua_copy(L, -1, result);
    lua_settop(L, result);
    return status;
}

static const char *read_memory(lua_State *L, void *user_data, size_t *size) {
    (void)L;
    MemorySource *source = user_data;
    *size = source->size;
    source->size = 0;
    return *size > 0 ? source->bytes : NULL;
}

static bool is_string_of(const Value *value, const char *bytes, size_t size) {
    return value_is_string(value) && value->as.string->bytes == bytes && value->as.string->length == size;
}

int luaL_loadbufferx(lua_State *L, const char *bytes, size_t size, const char *name, const char *mode) {
    CHECK_PUSH(L, 1);
    // Any other buffer may lack the zero after it. `load` has its string at the bottom, and hosts often at the top.
    if (L->top > L->base && (is_string_of(L->base, bytes, size) || is_string_of(L->top - 1, bytes, size)))
        return chunk_load_in_place(L, bytes, size, name, mode);
    return chunk_load_whole(L, read_memory, &(MemorySource){bytes, size}, name, mode);
}

int luaL_loadstring(lua_State *L, const char *source) {
    return luaL_loadbufferx(L, source, strlen(source), source, NULL);
}
