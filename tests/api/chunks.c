// Loading chunks from readers, strings and files, and dumping them.
#include "support.h"

#include <stdlib.h>
#include <unistd.h>

API_SUITE(chunks);

typedef struct {
    char bytes[8192];
    size_t size;
    size_t position;
    int write_count;
} Tape;

// Hands out one byte at a time from the same cell, and collects meanwhile: a reader may do both.
static const char *tape_read(lua_State *L, void *user_data, size_t *out_size) {
    static char cell;
    Tape *tape = user_data;
    lua_gc(L, LUA_GCCOLLECT);
    if (tape->position == tape->size) return NULL;
    cell = tape->bytes[tape->position++];
    *out_size = 1;
    return &cell;
}

static int tape_write(lua_State *L, const void *bytes, size_t size, void *user_data) {
    (void)L;
    Tape *tape = user_data;
    tape->write_count++;
    cr_assert_leq(tape->size + size, sizeof tape->bytes);
    if (size > 0) memcpy(tape->bytes + tape->size, bytes, size);
    tape->size += size;
    return 0;
}

Test(chunks, a_reader_may_deliver_single_bytes_and_collect) {
    Tape tape = {.bytes =
                     "local name = [[long\r\nstring]] local function f(x) return name .. x, 0x1p4 end return f '!'"};
    tape.size = strlen(tape.bytes);
    cr_assert_eq(lua_load(state, tape_read, &tape, "=tape", NULL), LUA_OK);
    lua_call(state, 0, LUA_MULTRET);
    EXPECT_STACK(state, "'long\nstring!' 16.0");
}

static const char *read_and_raise(lua_State *L, void *user_data, size_t *out_size) {
    (void)user_data;
    *out_size = 0;
    luaL_error(L, "the disk is on fire");
    return NULL;
}

static const char *read_nothing(lua_State *L, void *user_data, size_t *out_size) {
    (void)L;
    *out_size = 0;
    return user_data;
}

Test(chunks, an_error_in_the_reader_is_returned) {
    cr_expect_eq(lua_load(state, read_and_raise, NULL, "=x", "t"), LUA_ERRRUN);
    EXPECT_STACK(state, "'the disk is on fire'");
}

Test(chunks, a_piece_of_size_zero_ends_the_chunk) {
    char ignored[] = "error()";
    cr_assert_eq(lua_load(state, read_nothing, ignored, NULL, NULL), LUA_OK);
    lua_Debug information;
    lua_pushvalue(state, 1);
    lua_getinfo(state, ">S", &information);
    EXPECT_TEXT(information.source, "?");
    cr_expect_eq(lua_pcall(state, 0, 0, 0), LUA_OK);
}

Test(chunks, a_syntax_error_names_the_chunk) {
    lua_State *L = state;
    cr_expect_eq(luaL_loadstring(L, "x ="), LUA_ERRSYNTAX);
    cr_expect_eq(luaL_loadbufferx(L, "\n)ignored", 2, "@file.lua", "t"), LUA_ERRSYNTAX);
    EXPECT_STACK(L, "'[string \"x =\"]:1: unexpected symbol near <eof>' 'file.lua:2: unexpected symbol near ')''");
}

Test(chunks, a_dump_loads_back_with_fresh_upvalues) {
    lua_State *L = state;
    for (int strip = 0; strip <= 1; strip++) {
        Tape tape = {0};
        run(L,
            "local first, second = 1, 2 return function(...) return first == print, type(first), second, 1.5, ... end");
        cr_expect_eq(lua_dump(L, tape_write, &tape, strip), 0);
        EXPECT_STACK(L, "function");
        cr_assert_eq(lua_load(L, tape_read, &tape, "=dump", "b"), LUA_OK);
        EXPECT_TEXT(lua_getupvalue(L, 2, 1), strip ? "(no name)" : "first");
        lua_pushglobaltable(L);
        cr_expect(lua_rawequal(L, -1, -2), "the first upvalue is set to the globals");
        cr_expect_not_null(lua_setupvalue(L, 2, 2));
        lua_settop(L, 2);
        lua_pushliteral(L, "extra");
        lua_call(L, 1, LUA_MULTRET);
        EXPECT_STACK(L, "function false 'table' nil 1.5 'extra'");
        lua_settop(L, 0);
    }
}

Test(chunks, a_dump_loads_in_another_state) {
    Tape tape = {0};
    run(state, "local function f(t) return t.x + t.y end for _ = 1, 9 do f {x = 1, y = 2} end return f");
    lua_dump(state, tape_write, &tape, false);
    lua_State *other = luaL_newstate();
    cr_assert_eq(luaL_loadbuffer(other, tape.bytes, tape.size, "=dump"), LUA_OK);
    run(other, "return {pad = 0, y = 30, x = 12}");
    lua_call(other, 1, 1);
    EXPECT_STACK(other, "42");
    lua_close(other);
}

static int refuse_to_write(lua_State *L, const void *bytes, size_t size, void *user_data) {
    return tape_write(L, bytes, size, user_data) + 7;
}

Test(chunks, dump_stops_at_the_writers_first_error) {
    Tape tape = {0};
    luaL_loadstring(state, "return 1");
    cr_expect_eq(lua_dump(state, refuse_to_write, &tape, false), 7);
    cr_expect_eq(tape.write_count, 1);
}

static int write_to_buffer(lua_State *L, const void *bytes, size_t size, void *buffer) {
    (void)L;
    luaL_addlstring(buffer, bytes, size);
    return 0;
}

static int start_buffer_then_write(lua_State *L, const void *bytes, size_t size, void *user_data) {
    luaL_Buffer *buffer = user_data;
    if (buffer->L == NULL) luaL_buffinit(L, buffer);
    return write_to_buffer(L, bytes, size, buffer);
}

Test(chunks, a_writer_may_keep_a_buffer_on_the_stack) {
    lua_State *L = state;
    run(L, "return load('return #\"' .. ('x'):rep(50000) .. '\"')");
    luaL_Buffer buffer = {.L = NULL};
    cr_assert_eq(lua_dump(L, start_buffer_then_write, &buffer, true), 0);
    luaL_pushresult(&buffer);
    lua_setglobal(L, "dumped");
    EXPECT_RESULTS(L, "return load(dumped)()", "50000");
}

Test(chunks, only_lua_functions_can_be_dumped) {
    Tape tape = {0};
    lua_getglobal(state, "print");
    cr_expect_neq(lua_dump(state, tape_write, &tape, false), 0);
    cr_expect_eq(tape.write_count, 0);
}

Test(chunks, the_mode_restricts_the_kind_of_chunk) {
    lua_State *L = state;
    Tape tape = {0};
    luaL_loadstring(L, "");
    lua_dump(L, tape_write, &tape, false);
    cr_expect_arr_eq(tape.bytes, LUA_SIGNATURE "\x54", 5);
    cr_expect_eq(luaL_loadbufferx(L, tape.bytes, tape.size, "=x", "t"), LUA_ERRSYNTAX);
    cr_expect_eq(luaL_loadbufferx(L, "", 0, "=x", "b"), LUA_ERRSYNTAX);
    cr_expect_eq(luaL_loadbufferx(L, tape.bytes, tape.size - 1, "=x", "bt"), LUA_ERRSYNTAX);
    EXPECT_STACK(L, "function 'attempt to load a binary chunk (mode is 't')' "
                    "'attempt to load a text chunk (mode is 'b')' 'x: bad binary format (truncated chunk)'");
}

static int load_file_holding(lua_State *L, const char *text, const char *mode) {
    char path[] = "/tmp/tycho-api-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    cr_assert_not_null(file);
    fputs(text, file);
    fclose(file);
    int status = luaL_loadfilex(L, path, mode);
    unlink(path);
    return status;
}

Test(chunks, a_file_may_start_with_a_mark_and_a_comment_line) {
    lua_State *L = state;
    cr_assert_eq(load_file_holding(
                     L, "\xEF\xBB\xBF#!lua\nlocal i = debug.getinfo(1) return i.currentline, i.source:sub(1, 6)", NULL),
                 LUA_OK);
    lua_call(L, 0, 2);
    EXPECT_STACK(L, "2 '@/tmp/'");
    cr_expect_eq(load_file_holding(L, "return", "b"), LUA_ERRSYNTAX);
    cr_expect_eq(lua_gettop(L), 3);
}

Test(chunks, a_file_that_cannot_be_read_has_its_own_status) {
    lua_State *L = state;
    cr_expect_eq(luaL_loadfile(L, "/nonexistent/file.lua"), LUA_ERRFILE);
    EXPECT_STACK(L, "'cannot open /nonexistent/file.lua: No such file or directory'");
    cr_expect_eq(luaL_loadfile(L, "/"), LUA_ERRFILE);
    cr_expect_not_null(strstr(lua_tostring(L, 2), "cannot read /"));
    cr_expect(luaL_dofile(L, "/nonexistent/file.lua"));
    cr_expect_not(luaL_dostring(L, "return 1, 2"));
    cr_expect_eq(lua_gettop(L), 5);
}
