// Full userdata: their memory, user values, finalizers and named metatables.
#include "support.h"

API_SUITE(userdata);

Test(userdata, a_block_has_its_size_is_aligned_and_never_moves) {
    lua_State *L = state;
    for (size_t size = 0; size < 300000; size = size * 2 + 1) {
        for (int user_value_count = 0; user_value_count < 3; user_value_count++) {
            unsigned char *block = lua_newuserdatauv(L, size, user_value_count);
            cr_assert_not_null(block);
            cr_expect_eq((uintptr_t)block % sizeof(lua_Number), 0);
            memset(block, 0xAB, size);
            lua_gc(L, LUA_GCCOLLECT);
            cr_expect_eq(lua_touserdata(L, -1), block);
            cr_expect_eq(lua_rawlen(L, -1), size);
            if (size > 0) cr_expect(block[0] == 0xAB && block[size - 1] == 0xAB);
            lua_pop(L, 1);
        }
    }
}

static int allocate_absurdly(lua_State *L) {
    lua_newuserdatauv(L, SIZE_MAX - 8, 1);
    return 0;
}

Test(userdata, an_absurd_size_raises) {
    EXPECT_ERROR(state, allocate_absurdly, "memory allocation error: block too big");
}

Test(userdata, user_values_start_nil_and_are_bounded) {
    lua_State *L = state;
    lua_newuserdatauv(L, 8, 2);
    cr_expect_eq(lua_getiuservalue(L, 1, 2), LUA_TNIL);
    run(L, "return 'zero', 'three', 'two'");
    cr_expect_eq(lua_setiuservalue(L, 1, 2), 1);
    cr_expect_eq(lua_setiuservalue(L, 1, 3), 0);
    cr_expect_eq(lua_setiuservalue(L, 1, 0), 0);
    lua_gc(L, LUA_GCCOLLECT);
    cr_expect_eq(lua_getiuservalue(L, 1, 2), LUA_TSTRING);
    cr_expect_eq(lua_getiuservalue(L, 1, 3), LUA_TNONE);
    cr_expect_eq(lua_getiuservalue(L, 1, 0), LUA_TNONE);
    EXPECT_STACK(L, "userdata nil 'two' nil nil");
}

Test(userdata, there_may_be_many_user_values) {
    lua_State *L = state;
    lua_newuserdatauv(L, 1, 30000);
    lua_pushliteral(L, "last");
    cr_expect_eq(lua_setiuservalue(L, 1, 30000), 1);
    lua_gc(L, LUA_GCCOLLECT);
    lua_getiuservalue(L, 1, 30000);
    EXPECT_STACK(L, "userdata 'last'");
}

Test(userdata, an_old_userdata_keeps_new_user_values_and_metatables) {
    lua_State *L = state;
    lua_newuserdata(L, 0);
    lua_pushvalue(L, 1);
    lua_setglobal(L, "object");
    for (int round = 0; round < 400; round++) {
        if (round == 200) lua_gc(L, LUA_GCGEN, 0, 0);
        run(L, "return {__index = {'meta'}}, {'user'}");
        lua_setuservalue(L, 1);
        lua_setmetatable(L, 1);
        run(L, "for _ = 1, 3 do collectgarbage 'step' local _ = {{0}, {0}} end "
               "assert(object[1] == 'meta' and debug.getuservalue(object)[1] == 'user')");
    }
}

static int64_t finalized_sum;

static int add_to_finalized_sum(lua_State *L) {
    finalized_sum = finalized_sum * 10 + *(int *)luaL_checkudata(L, 1, "Counter");
    return 0;
}

static void push_counter(lua_State *L, int digit) {
    *(int *)lua_newuserdatauv(L, sizeof digit, 0) = digit;
    if (luaL_newmetatable(L, "Counter")) {
        lua_pushcfunction(L, add_to_finalized_sum);
        lua_setfield(L, -2, "__gc");
    }
    lua_pop(L, 1);
    luaL_setmetatable(L, "Counter");
}

Test(userdata, finalizers_run_once_newest_first) {
    lua_State *L = state;
    for (int digit = 1; digit <= 5; digit++) push_counter(L, digit);
    lua_settop(L, 2);
    lua_gc(L, LUA_GCCOLLECT);
    lua_gc(L, LUA_GCCOLLECT);
    cr_expect_eq(finalized_sum, 543);
    lua_close(L);
    state = NULL;
    cr_expect_eq(finalized_sum, 54321);
}

Test(userdata, allocating_userdata_alone_drives_the_collector) {
    lua_State *L = state;
    for (int round = 0; round < 2000; round++) {
        lua_newuserdatauv(L, 100000, 0);
        lua_pop(L, 1);
        cr_assert_lt(accounts.live_bytes, 20000000);
    }
}

Test(userdata, a_named_metatable_is_made_once_and_carries_its_name) {
    lua_State *L = state;
    cr_expect_eq(luaL_newmetatable(L, "Point"), 1);
    cr_expect_eq(luaL_newmetatable(L, "Point"), 0);
    cr_expect_eq(luaL_getmetatable(L, "Point"), LUA_TTABLE);
    cr_expect(lua_rawequal(L, 1, 2) && lua_rawequal(L, 1, 3));
    lua_getfield(L, 1, "__name");
    EXPECT_STACK(L, "table table table 'Point'");
}

Test(userdata, testudata_accepts_only_the_named_kind) {
    lua_State *L = state;
    push_counter(L, 1);
    lua_newuserdata(L, 1);
    run(L, "return io.stdout, setmetatable({}, {}), 1");
    cr_expect_eq(luaL_testudata(L, -5, "Counter"), lua_touserdata(L, 1));
    for (int index = 2; index <= 6; index++) cr_expect_null(luaL_testudata(L, index, "Counter"));
    cr_expect_null(luaL_testudata(L, 1, "Unknown"));
    cr_expect_eq(lua_gettop(L), 5);
}

Test(userdata, checkudata_names_both_kinds) {
    lua_register(state, "finish", add_to_finalized_sum);
    EXPECT_RESULTS(state, "return pcall(finish, io.stdout)",
                   "false 'bad argument #1 to 'finish' (Counter expected, got FILE*)'");
}

static int stream_close_count;

static int close_stream(lua_State *L) {
    luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    cr_expect(stream->closef == NULL, "the stream counts as closed before its function runs");
    stream_close_count++;
    return luaL_fileresult(L, fclose(stream->f) == 0, NULL);
}

Test(userdata, the_io_library_works_on_a_modules_own_stream) {
    lua_State *L = state;
    luaL_Stream *stream = lua_newuserdatauv(L, sizeof *stream, 0);
    *stream = (luaL_Stream){.f = tmpfile(), .closef = close_stream};
    luaL_setmetatable(L, LUA_FILEHANDLE);
    lua_setglobal(L, "file");
    EXPECT_RESULTS(
        L, "file:write('one\\n', 2):seek 'set' return file:read 'l', file:read 'n', file:close(), io.type(file)",
        "'one' 2 true 'closed file'");
    cr_expect_eq(stream_close_count, 1);
}

Test(userdata, a_module_can_reach_the_file_inside_a_library_stream) {
    run(state, "return io.stderr");
    const luaL_Stream *stream = luaL_checkudata(state, 1, LUA_FILEHANDLE);
    cr_expect(stream->f == stderr && stream->closef != NULL);
}
