// Reading, writing and walking tables; globals, the registry and metatables.
#include "support.h"

API_SUITE(tables);

Test(tables, each_getter_returns_the_type_it_pushes) {
    lua_State *L = state;
    run(L, "answer = 42 return {'first', name = true, [2.5] = print}");
    cr_expect_eq(lua_geti(L, 1, 1), LUA_TSTRING);
    cr_expect_eq(lua_getfield(L, 1, "name"), LUA_TBOOLEAN);
    lua_pushnumber(L, 2.5);
    cr_expect_eq(lua_gettable(L, 1), LUA_TFUNCTION);
    lua_pushnumber(L, 1);
    cr_expect_eq(lua_rawget(L, -5), LUA_TSTRING);
    cr_expect_eq(lua_rawgeti(L, 1, 2), LUA_TNIL);
    cr_expect_eq(lua_rawgetp(L, 1, L), LUA_TNIL);
    cr_expect_eq(lua_getglobal(L, "answer"), LUA_TNUMBER);
    lua_pushnil(L);
    cr_expect_eq(lua_rawget(L, 1), LUA_TNIL);
    EXPECT_STACK(L, "table 'first' true function 'first' nil nil 42 nil");
}

Test(tables, each_setter_pops_what_it_stores) {
    lua_State *L = state;
    lua_newtable(L);
    run(L, "return 'pointer', 'rawi', 2.0, 'raw', 'key', 'table', 'field', 'i'");
    lua_seti(L, 1, LUA_MININTEGER);
    lua_setfield(L, 1, "a field whose name is too long to be a short string");
    lua_settable(L, 1);
    lua_rawset(L, -5);
    lua_rawseti(L, -3, 1);
    lua_rawsetp(L, -2, &accounts);
    lua_pushlightuserdata(L, &accounts);
    lua_setglobal(L, "p");
    lua_setglobal(L, "t");
    cr_expect_eq(lua_gettop(L), 0);
    EXPECT_RESULTS(L,
                   "return t[math.mininteger], t['a field whose name is too long to be a short string'], t.key, "
                   "t[2], t[1], t[p], #t",
                   "'i' 'field' 'table' 'raw' 'rawi' 'pointer' 2");
}

Test(tables, only_the_raw_functions_skip_metamethods) {
    lua_State *L = state;
    run(L, "log = '' return setmetatable({}, {__index = function(_, key) return 'got ' .. key end,"
           "__newindex = function(_, key, value) log = log .. key .. '=' .. value .. ';' end})");
    lua_geti(L, 1, 7);
    lua_getfield(L, 1, "f");
    lua_pushliteral(L, "k");
    lua_gettable(L, 1);
    lua_rawgeti(L, 1, 7);
    EXPECT_STACK(L, "table 'got 7' 'got f' 'got k' nil");
    run(L, "return 0, 'k', 3, 2, 1");
    lua_seti(L, 1, 7);
    lua_setfield(L, 1, "f");
    lua_settable(L, 1);
    lua_rawseti(L, 1, 8);
    cr_expect_eq(lua_gettop(L), 5);
    EXPECT_RESULTS(L, "return log", "'7=1;f=2;k=3;'");
}

Test(tables, globals_honour_the_metatable_of_the_global_table) {
    lua_State *L = state;
    run(L, "setmetatable(_G, {__index = function(_, name) return name end,"
           "__newindex = function(t, name, value) rawset(t, name, value * 2) end})");
    lua_pushinteger(L, 4);
    lua_setglobal(L, "doubled");
    lua_getglobal(L, "doubled");
    lua_getglobal(L, "missing");
    EXPECT_STACK(L, "8 'missing'");
}

Test(tables, a_metamethod_may_move_the_stack_under_a_getter) {
    lua_State *L = state;
    run(L, "local function deep(n) return n > 0 and deep(n - 1) + 1 or 0 end "
           "return setmetatable({}, {__index = function(_, n) return deep(n) end})");
    for (int depth = 100; depth <= 10000; depth *= 10) lua_geti(L, 1, depth);
    EXPECT_STACK(L, "table 100 1000 10000");
}

static int store_raw(lua_State *L) {
    lua_rawset(L, 1);
    return 0;
}

static int read_field(lua_State *L) {
    return lua_getfield(L, 1, "name");
}

Test(tables, bad_keys_and_bad_objects_raise) {
    run(state, "return {}, nil, 1");
    EXPECT_ERROR(state, store_raw, "table index is nil");
    run(state, "return {}, 0/0, 1");
    EXPECT_ERROR(state, store_raw, "table index is NaN");
    lua_pushinteger(state, 1);
    EXPECT_ERROR(state, read_field, "attempt to index a number value");
    EXPECT_ERROR(state, read_field, "attempt to index a nil value");
    run(state, "local t = {} return setmetatable(t, {__index = t})");
    EXPECT_ERROR(state, read_field, "'__index' chain too long; possible loop");
}

Test(tables, createtable_takes_sizes_as_hints) {
    lua_State *L = state;
    const int sizes[] = {0, 1, 7, 33, 5000};
    for (int index = 0; index < 25; index++) {
        lua_createtable(L, sizes[index / 5], sizes[index % 5]);
        lua_pushnil(L);
        cr_expect_eq(lua_next(L, 1), 0);
        cr_expect_eq(lua_rawlen(L, 1), 0);
        for (int key = 50; key >= 1; key--) {
            lua_pushinteger(L, key);
            lua_rawseti(L, 1, key);
            lua_pushfstring(L, "k%d", key);
            lua_pushinteger(L, key);
            lua_rawset(L, 1);
        }
        lua_setglobal(L, "t");
        EXPECT_RESULTS(L, "local sum = 0 for _, v in pairs(t) do sum = sum + v end return #t, sum", "50 2550");
    }
}

// Decoders such as lua-cjson store nulls as holes in a presized array, and expect the last item to set the length.
Test(tables, a_presized_array_with_holes_ends_at_its_last_item) {
    lua_State *L = state;
    lua_createtable(L, 4, 0);
    run(L, "return 4, 1");
    lua_rawseti(L, 1, 1);
    lua_rawseti(L, 1, 4);
    cr_expect_eq(lua_rawlen(L, 1), 4);
}

Test(tables, next_visits_everything_once_while_fields_are_cleared) {
    lua_State *L = state;
    const char *tables[] = {"return {1, 2, 4}", "return {a = 1, b = 2, c = 4}", "return {1, a = 2, [{}] = 4}"};
    for (int index = 0; index < 3; index++) {
        run(L, tables[index]);
        lua_Integer sum = 0;
        for (lua_pushnil(L); lua_next(L, -2); lua_gc(L, LUA_GCCOLLECT)) {
            sum += lua_tointeger(L, -1);
            lua_pop(L, 1);
            lua_pushvalue(L, -1);
            lua_pushnil(L);
            lua_rawset(L, 1);
        }
        cr_expect_eq(sum, 7);
        EXPECT_STACK(L, "table");
        lua_pop(L, 1);
    }
}

static int step_through(lua_State *L) {
    return lua_next(L, 1);
}

Test(tables, next_rejects_a_key_that_was_never_there) {
    run(state, "return {a = 1}, 'b'");
    EXPECT_ERROR(state, step_through, "invalid key to 'next'");
}

Test(tables, the_registry_holds_the_main_thread_and_the_globals) {
    lua_State *L = state;
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    cr_expect_eq(lua_tothread(L, 1), L);
    lua_pushglobaltable(L);
    lua_pushvalue(L, LUA_REGISTRYINDEX);
    lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_getfield(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    run(L, "return _G, debug.getregistry(), package.loaded, package.preload");
    for (int index = 2; index <= 5; index++) cr_expect(lua_rawequal(L, index, index + 4));
}

Test(tables, replacing_the_globals_in_the_registry_redirects_new_chunks) {
    lua_State *L = state;
    run(L, "return {marker = 'new'}");
    lua_rawseti(L, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
    EXPECT_RESULTS(L, "return marker, print", "'new' nil");
    cr_expect_eq(lua_getglobal(L, "marker"), LUA_TSTRING);
}

Test(tables, metatables_are_set_and_read_without_protection) {
    lua_State *L = state;
    run(L, "return {}, {__metatable = 'locked'}");
    cr_expect_eq(lua_getmetatable(L, 1), 0);
    lua_pushvalue(L, 2);
    cr_expect_eq(lua_setmetatable(L, 1), 1);
    cr_expect_eq(lua_getmetatable(L, 1), 1);
    cr_expect(lua_rawequal(L, 2, 3));
    lua_pushnil(L);
    lua_setmetatable(L, 1);
    cr_expect_eq(lua_getmetatable(L, 1), 0);
    cr_expect_eq(lua_gettop(L), 3);
}

Test(tables, other_types_share_one_metatable_each) {
    lua_State *L = state;
    run(L, "return 1, {__index = function(n) return n * 2 end}, print, {__len = function() return 3 end}");
    lua_setmetatable(L, 3);
    lua_pop(L, 1);
    lua_setmetatable(L, 1);
    lua_gc(L, LUA_GCCOLLECT);
    EXPECT_RESULTS(L, "return (2).x, (1.5).x, #function() end, getmetatable(true)", "4 3.0 3 nil");
}

Test(tables, lua_code_sees_changes_that_c_makes_behind_warm_caches) {
    lua_State *L = state;
    run(L,
        "local base = {value = 'base'} local class = setmetatable({}, {__index = base}) local meta = {__index = class}"
        "local object = setmetatable({}, meta) "
        "function read() local v for _ = 1, 50 do v = object.value end return v end "
        "return base, class, meta, object");
    run(L, "return read()");
    lua_pushliteral(L, "changed");
    lua_setfield(L, 1, "value");
    run(L, "return read(), 'value', 'class'");
    lua_rawset(L, 2);
    run(L, "return read(), {value = 'other'}");
    lua_setfield(L, 3, "__index");
    run(L, "return read(), nil");
    lua_setmetatable(L, 4);
    run(L, "return read()");
    EXPECT_STACK(L, "table table table table 'base' 'changed' 'class' 'other' nil");
}

Test(tables, a_metamethod_added_from_c_is_noticed) {
    lua_State *L = state;
    run(L, "local meta = {} object = setmetatable({}, meta) local _ = object.x, #object "
           "return meta, '__len', function() return 5 end, {x = 1}");
    lua_setfield(L, 1, "__index");
    lua_rawset(L, 1);
    EXPECT_RESULTS(L, "return object.x, #object", "1 5");
}

Test(tables, the_sizes_given_at_creation_decide_the_border_and_the_order) {
    static const struct {
        int item_count;
        int key_count;
        lua_Unsigned border;
        lua_Integer order; // a digit for each key
    } cases[] = {{0, 0, 4, 1246}, {6, 0, 6, 1246}, {3, 1, 4, 1246}, {0, 4, 6, 6124}, {0, 40, 6, 1246}};
    static const lua_Integer keys[] = {6, 1, 4, 2};
    lua_State *L = state;
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        lua_createtable(L, cases[index].item_count, cases[index].key_count);
        for (size_t key = 0; key < sizeof keys / sizeof *keys; key++) {
            lua_pushboolean(L, 1);
            lua_rawseti(L, 1, keys[key]);
        }
        lua_Integer order = 0;
        for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1)) order = 10 * order + lua_tointeger(L, -2);
        cr_expect_eq(lua_rawlen(L, 1), cases[index].border, "case %zu", index);
        cr_expect_eq(order, cases[index].order, "case %zu", index);
        lua_pop(L, 1);
    }
}
