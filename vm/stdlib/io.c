// The io library: file handles, the default files, and line iterators.
//
// Thread: the state's own.
// Invariant: a handle is made, closed, before its FILE is opened, so running out of memory cannot leak a FILE.
#include <errno.h>

#include "base/c_library.h"
#include "vm/heap/descriptors.h"
#include "vm/stdlib/io_transfer.h"
#include "vm/stdlib/standard_names.h"

enum { MAX_LINE_FORMATS = 250 }; // they become upvalues

typedef struct {
    const char *registry_key; // hosts know these keys, and use them to redirect a script
    const char *name;
    const char *mode;
} DefaultFile;

static const DefaultFile default_input = {"_IO_input", "input", "r"};
static const DefaultFile default_output = {"_IO_output", "output", "w"};

// ---- Handles ----

static luaL_Stream *argument_stream(lua_State *L) {
    return luaL_checkudata(L, 1, LUA_FILEHANDLE);
}

static luaL_Stream *argument_open_stream(lua_State *L) {
    luaL_Stream *stream = argument_stream(L);
    if (!stream->closef) library_fail(L, "attempt to use a closed file");
    return stream;
}

static luaL_Stream *push_closed_stream(lua_State *L) {
    luaL_Stream *stream = lua_newuserdatauv(L, sizeof *stream, 0);
    *stream = (luaL_Stream){NULL, NULL};
    luaL_setmetatable(L, LUA_FILEHANDLE);
    errno = 0;
    return stream;
}

static bool attach(luaL_Stream *stream, FILE *file, lua_CFunction closer) {
    if (file) *stream = (luaL_Stream){file, closer};
    return file != NULL;
}

// A closer finds its handle as argument 1, already marked as closed.

static int close_plain_file(lua_State *L) {
    FILE *file = argument_stream(L)->f;
    errno = 0;
    return luaL_fileresult(L, fclose(file) == 0, NULL);
}

static int close_pipe(lua_State *L) {
    FILE *file = argument_stream(L)->f;
    errno = 0;
    return luaL_execresult(L, pclose(file));
}

static int refuse_to_close(lua_State *L) {
    argument_stream(L)->closef = refuse_to_close;
    return result_nil(L) + result_string(L, "cannot close standard file");
}

static int file_close(lua_State *L) {
    luaL_Stream *stream = argument_open_stream(L);
    lua_CFunction closer = stream->closef;
    stream->closef = NULL;
    return closer(L);
}

static int file_release(lua_State *L) {
    const luaL_Stream *stream = argument_stream(L);
    if (stream->closef && stream->f) file_close(L);
    return 0;
}

static int file_tostring(lua_State *L) {
    const luaL_Stream *stream = argument_stream(L);
    lua_pushfstring(L, stream->closef ? "file (%p)" : "file (closed)", (void *)stream->f);
    return 1;
}

static int io_type(lua_State *L) {
    luaL_checkany(L, 1);
    const luaL_Stream *stream = luaL_testudata(L, 1, LUA_FILEHANDLE);
    return result_string(L, !stream ? NULL : stream->closef ? "file" : "closed file");
}

// ---- Opening ----

static bool is_file_mode(const char *mode) {
    if (*mode != 'r' && *mode != 'w' && *mode != 'a') return false;
    for (mode += mode[1] == '+' ? 2 : 1; *mode == 'b';) mode++;
    return *mode == '\0';
}

static int io_open(lua_State *L) {
    const char *path = argument_text(L, 1).bytes, *mode = luaL_optstring(L, 2, "r");
    argument_require(L, is_file_mode(mode), 2, "invalid mode");
    luaL_Stream *stream = push_closed_stream(L);
    return attach(stream, stream_open(path, mode), close_plain_file) ? 1 : luaL_fileresult(L, false, path);
}

static int io_popen(lua_State *L) {
    const char *command = argument_text(L, 1).bytes, *mode = luaL_optstring(L, 2, "r");
    argument_require(L, command_accepts_pipe_mode(mode), 2, "invalid mode");
    luaL_Stream *stream = push_closed_stream(L);
    fflush(NULL); // the command may read what has been written so far
    return attach(stream, popen(command, mode), close_pipe) ? 1 : luaL_fileresult(L, false, command);
}

static int io_tmpfile(lua_State *L) {
    luaL_Stream *stream = push_closed_stream(L);
    return attach(stream, tmpfile(), close_plain_file) ? 1 : luaL_fileresult(L, false, NULL);
}

// Replaces the path in argument 1 by the open file, or raises.
static void open_argument(lua_State *L, const char *mode) {
    const char *path = argument_text(L, 1).bytes;
    luaL_Stream *stream = push_closed_stream(L);
    if (!attach(stream, stream_open(path, mode), close_plain_file)) {
        library_fail(L, "cannot open file '%s' (%s)", path, strerror(errno));
    }
    lua_replace(L, 1);
}

// ---- The default files ----

static void push_default(lua_State *L, const DefaultFile *which) {
    lua_getfield(L, LUA_REGISTRYINDEX, which->registry_key);
}

static luaL_Stream *push_open_default(lua_State *L, const DefaultFile *which) {
    push_default(L, which);
    luaL_Stream *stream = lua_touserdata(L, -1);
    if (!stream || !stream->closef) library_fail(L, "default %s file is closed", which->name);
    return stream;
}

static int choose_default(lua_State *L, const DefaultFile *which) {
    if (!lua_isnoneornil(L, 1)) {
        if (lua_isstring(L, 1)) open_argument(L, which->mode);
        argument_open_stream(L);
        lua_settop(L, 1);
        lua_setfield(L, LUA_REGISTRYINDEX, which->registry_key);
    }
    push_default(L, which);
    return 1;
}

static int io_input(lua_State *L) {
    return choose_default(L, &default_input);
}

static int io_output(lua_State *L) {
    return choose_default(L, &default_output);
}

static int io_close(lua_State *L) {
    if (lua_isnone(L, 1)) push_default(L, &default_output);
    return file_close(L);
}

// ---- Reading and writing ----

static int io_read(lua_State *L) {
    int last = argument_count(L);
    return io_transfer_read(L, push_open_default(L, &default_input), 1, last);
}

static int file_read(lua_State *L) {
    return io_transfer_read(L, argument_open_stream(L), 2, argument_count(L));
}

static int io_write(lua_State *L) {
    int last = argument_count(L);
    return io_transfer_write(L, push_open_default(L, &default_output), 1, last) ? 1 : luaL_fileresult(L, false, NULL);
}

static int file_write(lua_State *L) {
    if (!io_transfer_write(L, argument_open_stream(L), 2, argument_count(L))) return luaL_fileresult(L, false, NULL);
    return result_value(L, L->base);
}

static int flush_stream(lua_State *L, const luaL_Stream *stream) {
    errno = 0;
    return luaL_fileresult(L, fflush(stream->f) == 0, NULL);
}

static int io_flush(lua_State *L) {
    return flush_stream(L, push_open_default(L, &default_output));
}

static int file_flush(lua_State *L) {
    return flush_stream(L, argument_open_stream(L));
}

static int file_seek(lua_State *L) {
    static const char *const names[] = {"cur", "set", "end", NULL};
    static const int origins[] = {SEEK_CUR, SEEK_SET, SEEK_END};
    FILE *file = argument_open_stream(L)->f;
    int origin = origins[luaL_checkoption(L, 2, "cur", names)];
    lua_Integer offset = argument_integer_or(L, 3, 0);
    errno = 0;
    if (stream_seek(file, offset, origin) != 0) return luaL_fileresult(L, false, NULL);
    return result_integer(L, stream_tell(file));
}

static int file_setvbuf(lua_State *L) {
    static const char *const names[] = {"full", "line", "no", NULL};
    static const int modes[] = {_IOFBF, _IOLBF, _IONBF};
    FILE *file = argument_open_stream(L)->f;
    int mode = modes[luaL_checkoption(L, 2, NULL, names)];
    size_t size = (size_t)argument_integer_or(L, 3, LUAL_BUFFERSIZE);
    errno = 0;
    return luaL_fileresult(L, stream_set_buffering(file, mode, size), NULL);
}

// ---- Line iterators. Their upvalues are the file and then the formats. ----

// Pushes the next values and returns their count, which is 0 at the end. The file is left as argument 1.
int io_lines_step(lua_State *L) {
    CClosure *iterator = L->base[-1].as.c_closure;
    int last = iterator->header.extra;
    L->top = L->base;
    if (last > 1) luaL_checkstack(L, last + LUA_MINSTACK, "too many arguments");
    for (int upvalue = 0; upvalue < last; upvalue++) result_value(L, &iterator->upvalues[upvalue]);
    const luaL_Stream *stream = lua_touserdata(L, 1);
    if (!stream->closef) library_fail(L, "file is already closed");
    int count = io_transfer_read(L, stream, 2, last);
    if (!value_is_nil(L->top - count)) return count;
    if (count > 1) library_fail(L, "%s", lua_tostring(L, 1 - count));
    return 0;
}

int io_lines_step_or_close(lua_State *L) {
    int count = io_lines_step(L);
    if (count == 0) {
        lua_settop(L, 1);
        file_release(L);
    }
    return count;
}

// Turns the arguments into an iterator, and leaves only that and the file, in that order.
static void make_iterator(lua_State *L, lua_CFunction step) {
    int count = argument_count(L);
    argument_open_stream(L);
    argument_require(L, count - 1 <= MAX_LINE_FORMATS, MAX_LINE_FORMATS + 2, "too many arguments");
    lua_pushvalue(L, 1);
    lua_insert(L, 1);
    lua_pushcclosure(L, step, count);
    lua_insert(L, 1);
}

static int file_lines(lua_State *L) {
    make_iterator(L, io_lines_step);
    lua_settop(L, 1);
    return 1;
}

static int io_lines(lua_State *L) {
    if (lua_isnoneornil(L, 1)) {
        push_default(L, &default_input);
        if (argument_count(L) > 1) lua_replace(L, 1);
        return file_lines(L);
    }
    open_argument(L, "r");
    make_iterator(L, io_lines_step_or_close);
    // The file is the loop's fourth value, which is closed however the loop ends.
    lua_settop(L, 4);
    lua_rotate(L, 2, 2);
    return 4;
}

// ---- The library ----

static const luaL_Reg functions[] = {
    {"close", io_close},   {"flush", io_flush}, {"input", io_input}, {"lines", io_lines},     {"open", io_open},
    {"output", io_output}, {"popen", io_popen}, {"read", io_read},   {"tmpfile", io_tmpfile}, {"type", io_type},
    {"write", io_write},   {"stdin", NULL},     {"stdout", NULL},    {"stderr", NULL},        {NULL, NULL},
};

static const luaL_Reg methods[] = {
    {"close", file_close}, {"flush", file_flush},     {"lines", file_lines}, {"read", file_read},
    {"seek", file_seek},   {"setvbuf", file_setvbuf}, {"write", file_write}, {NULL, NULL},
};

static const luaL_Reg metamethods[] = {
    {"__close", file_release},
    {"__gc", file_release},
    {"__tostring", file_tostring},
    {NULL, NULL},
};

static void add_standard_file(lua_State *L, const char *name, FILE *file, const DefaultFile *role) {
    attach(push_closed_stream(L), file, refuse_to_close);
    if (role) {
        lua_pushvalue(L, -1);
        lua_setfield(L, LUA_REGISTRYINDEX, role->registry_key);
    }
    lua_setfield(L, -2, name);
}

const StandardNames io_names = {"io.", .functions = functions};
const StandardNames file_names = {LUA_FILEHANDLE ":", .functions = methods};

int luaopen_io(lua_State *L) {
    descriptors_start_watch(&L->vm->heap.descriptors);
    luaL_newmetatable(L, LUA_FILEHANDLE);
    library_create_plain(L, methods);
    lua_setfield(L, -2, "__index");
    luaL_setfuncs(L, metamethods, 0);
    lua_pop(L, 1);

    library_create_plain(L, functions);
    add_standard_file(L, "stdin", stdin, &default_input);
    add_standard_file(L, "stdout", stdout, &default_output);
    add_standard_file(L, "stderr", stderr, NULL);
    return 1;
}
