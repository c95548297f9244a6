// luaL_Buffer, whose macros reach into the struct from compiled modules.
#include "support.h"

API_SUITE(buffers);

Test(buffers, every_way_of_adding) {
    lua_State *L = state;
    luaL_Buffer buffer;
    lua_pushliteral(L, "under");
    luaL_buffinit(L, &buffer);
    luaL_addchar(&buffer, 'a');
    luaL_addstring(&buffer, "bc");
    luaL_addlstring(&buffer, "dropped", 1);
    luaL_addlstring(&buffer, NULL, 0);
    lua_pushnumber(L, 1.5);
    luaL_addvalue(&buffer);
    memcpy(luaL_prepbuffer(&buffer), "xyz", 4);
    luaL_addsize(&buffer, 3);
    luaL_buffsub(&buffer, 1);
    luaL_addgsub(&buffer, "1-2-", "-", "::");
    cr_expect_eq(luaL_bufflen(&buffer), 15);
    cr_expect_arr_eq(luaL_buffaddr(&buffer), "abcd", 4);
    luaL_pushresult(&buffer);
    EXPECT_STACK(L, "'under' 'abcd1.5xy1::2::'");
}

Test(buffers, growth_keeps_the_contents_and_leaves_one_value) {
    lua_State *L = state;
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    for (int round = 0; round < 50000; round++) {
        luaL_addchar(&buffer, 'a');
        lua_pushliteral(L, "bc");
        luaL_addvalue(&buffer);
        if (round % 5000 == 0) run(L, "collectgarbage()");
    }
    luaL_pushresult(&buffer);
    cr_expect_eq(lua_gettop(L), 1);
    lua_setglobal(L, "result");
    EXPECT_RESULTS(L, "return result == ('abc'):rep(50000)", "true");
}

Test(buffers, a_large_value_may_be_the_first_to_outgrow_the_struct) {
    lua_State *L = state;
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    luaL_addchar(&buffer, '<');
    run(L, "return ('x'):rep(5000)");
    luaL_addvalue(&buffer);
    luaL_addchar(&buffer, '>');
    luaL_pushresult(&buffer);
    cr_expect_eq(lua_gettop(L), 1);
    cr_expect_eq(lua_rawlen(L, 1), 5002);
}

Test(buffers, a_known_size_is_filled_directly) {
    lua_State *L = state;
    for (size_t size = 0; size < 100000; size = size * 4 + 1) {
        luaL_Buffer buffer;
        memset(luaL_buffinitsize(L, &buffer, size + 5), 'z', size + 5);
        luaL_pushresultsize(&buffer, size);
        cr_expect_eq(lua_gettop(L), 1);
        cr_expect_eq(strspn(lua_tostring(L, 1), "z"), size);
        cr_expect_eq(lua_rawlen(L, 1), size);
        lua_pop(L, 1);
    }
}

Test(buffers, buffers_nest) {
    lua_State *L = state;
    luaL_Buffer outer;
    luaL_Buffer inner;
    memset(luaL_buffinitsize(L, &outer, 2000), 'o', 2000);
    luaL_addsize(&outer, 2000);
    memset(luaL_buffinitsize(L, &inner, 3000), 'i', 3000);
    luaL_pushresultsize(&inner, 3000);
    luaL_addvalue(&outer);
    luaL_pushresult(&outer);
    lua_setglobal(L, "result");
    cr_expect_eq(lua_gettop(L), 0);
    EXPECT_RESULTS(L, "return result == ('o'):rep(2000) .. ('i'):rep(3000)", "true");
}

static int abandon_large_buffer(lua_State *L) {
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    luaL_addchar(&buffer, 'x');
    luaL_prepbuffsize(&buffer, (size_t)lua_tointeger(L, 1));
    return luaL_error(L, "abandoned");
}

Test(buffers, an_abandoned_buffer_is_freed) {
    for (int round = 0; round < 200; round++) {
        lua_pushinteger(state, 1000000);
        EXPECT_ERROR(state, abandon_large_buffer, "abandoned");
        cr_assert_lt(accounts.live_bytes, 30000000);
    }
}

Test(buffers, impossible_sizes_raise) {
    lua_pushinteger(state, -1);
    EXPECT_ERROR(state, abandon_large_buffer, "buffer too large");
    lua_pushinteger(state, (lua_Integer)1 << 50);
    EXPECT_ERROR(state, abandon_large_buffer, "not enough memory");
}

Test(buffers, gsub_replaces_plain_text) {
    lua_State *L = state;
    EXPECT_TEXT(luaL_gsub(L, "a.b.c", ".", "%1"), "a%1b%1c");
    luaL_gsub(L, "aaa", "aa", "a");
    luaL_gsub(L, "none", "x", "y");
    luaL_gsub(L, "xx", "x", "");
    EXPECT_STACK(L, "'a%1b%1c' 'aa' 'none' ''");
}

#ifndef LUA_USE_APICHECK
// As luv does, to pass a function to another thread.
Test(buffers, a_buffer_may_grow_under_one_value) {
    WRONG_IN_5_4_4("popping the value frees the bytes");
    luaL_Buffer buffer;
    luaL_buffinit(state, &buffer);
    lua_pushinteger(state, 7);
    for (int count = 0; count < 5000; count++) luaL_addstring(&buffer, "ten bytes ");
    cr_assert_eq(lua_tointeger(state, -1), 7);
    lua_pop(state, 1);
    luaL_pushresult(&buffer);
    lua_setglobal(state, "text");
    EXPECT_RESULTS(state, "return text == ('ten bytes '):rep(5000)", "true");
}
#endif
