// Arithmetic, comparison, concatenation and length through the API.
#include "support.h"

API_SUITE(operators);

static void apply_every_operator(lua_State *L, const char *operands) {
    for (int operation = LUA_OPADD; operation <= LUA_OPBNOT; operation++) {
        run(L, operands);
        if (operation >= LUA_OPUNM) lua_pop(L, 1);
        lua_arith(L, operation);
    }
}

Test(operators, arith_on_integers) {
    apply_every_operator(state, "return -7, 2");
    EXPECT_STACK(state, "-5 -9 -14 1 49.0 -3.5 -4 0 -5 -5 -28 4611686018427387902 7 6");
}

Test(operators, arith_on_floats) {
    apply_every_operator(state, "return 6.0, 4");
    EXPECT_STACK(state, "10.0 2.0 24.0 2.0 1296.0 1.5 1.0 4 6 2 96 0 -6.0 -7");
}

Test(operators, arith_calls_metamethods) {
    run(state,
        "local meta = {} for name in ('add sub mul mod pow div idiv band bor bxor shl shr unm bnot'):gmatch '%a+'"
        "do meta['__' .. name] = function() return name end end object = setmetatable({}, meta)");
    apply_every_operator(state, "return object, 1");
    EXPECT_STACK(state, "'add' 'sub' 'mul' 'mod' 'pow' 'div' 'idiv' 'band' 'bor' 'bxor' 'shl' 'shr' 'unm' 'bnot'");
}

Test(operators, arith_converts_numerals) {
    run(state, "return '10', '0.5'");
    lua_arith(state, LUA_OPMUL);
    EXPECT_STACK(state, "5.0");
}

static int apply_operator(lua_State *L) {
    int operation = (int)lua_tointeger(L, 1);
    lua_arith(L, operation);
    return 1;
}

Test(operators, arith_raises_as_the_operators_do) {
    const struct {
        int operation;
        const char *operands;
        const char *message;
    } cases[] = {
        {LUA_OPIDIV, "return 1, 0", "attempt to divide by zero"},
        {LUA_OPMOD, "return 1, 0", "attempt to perform 'n%0'"},
        {LUA_OPADD, "return 1, {}", "attempt to perform arithmetic on a table value"},
        {LUA_OPBAND, "return 1, 1.5", "number has no integer representation"},
        {LUA_OPBNOT, "return true", "attempt to perform bitwise operation on a boolean value"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        lua_pushinteger(state, cases[index].operation);
        run(state, cases[index].operands);
        EXPECT_ERROR(state, apply_operator, cases[index].message);
    }
}

Test(operators, compare_is_exact_across_integers_and_floats) {
    lua_State *L = state;
    run(L, "return math.maxinteger, 2^63, 1, 1.0, 0/0, 'a', 'a\\0'");
    cr_expect(lua_compare(L, 1, 2, LUA_OPLT) && !lua_compare(L, 1, 2, LUA_OPEQ) && !lua_compare(L, 2, 1, LUA_OPLE));
    cr_expect(lua_compare(L, 3, 4, LUA_OPEQ) && lua_compare(L, 3, 4, LUA_OPLE) && !lua_compare(L, 3, 4, LUA_OPLT));
    cr_expect(lua_rawequal(L, 3, 4));
    cr_expect(!lua_compare(L, 5, 5, LUA_OPEQ) && !lua_compare(L, 5, 5, LUA_OPLE) && !lua_rawequal(L, 5, 5));
    cr_expect(lua_compare(L, -2, -1, LUA_OPLT));
    cr_expect_eq(lua_gettop(L), 7);
}

Test(operators, an_invalid_index_compares_false) {
    lua_State *L = state;
    lua_pushnil(L);
    cr_expect(!lua_compare(L, 1, 2, LUA_OPEQ) && !lua_compare(L, 2, 3, LUA_OPLT) && !lua_compare(L, 2, 2, LUA_OPLE));
    cr_expect(!lua_rawequal(L, 1, 2) && !lua_rawequal(L, 2, 2));
}

Test(operators, compare_calls_metamethods_and_rawequal_does_not) {
    lua_State *L = state;
    run(L, "local meta = {__eq = function() return 1 end, __lt = function(a, b) return a[1] < b[1] end,"
           "__le = function() return nil end} return setmetatable({1}, meta), setmetatable({2}, meta)");
    cr_expect_eq(lua_compare(L, 1, 2, LUA_OPEQ), 1);
    cr_expect(lua_compare(L, 1, 2, LUA_OPLT) && !lua_compare(L, 2, 1, LUA_OPLT));
    cr_expect_not(lua_compare(L, 1, 2, LUA_OPLE));
    cr_expect_not(lua_rawequal(L, 1, 2));
    EXPECT_STACK(L, "table table");
}

static int compare_arguments(lua_State *L) {
    return lua_compare(L, 1, 2, LUA_OPLT);
}

Test(operators, compare_raises_on_unordered_values) {
    run(state, "return 1, '2'");
    EXPECT_ERROR(state, compare_arguments, "attempt to compare number with string");
}

Test(operators, concat_of_none_one_and_many) {
    lua_State *L = state;
    lua_concat(L, 0);
    lua_pushinteger(L, 5);
    lua_concat(L, 1);
    run(L, "return 'a', 1, 2.0, ''");
    lua_concat(L, 4);
    EXPECT_STACK(L, "'' 5 'a12.0'");
}

Test(operators, concat_calls_metamethods_from_the_right) {
    run(state,
        "return 'a', 'b', setmetatable({}, {__concat = function(_, right) return '<' .. right .. '>' end}), 1, 2");
    lua_concat(state, 5);
    EXPECT_STACK(state, "'ab<12>'");
}

static int concatenate_arguments(lua_State *L) {
    lua_concat(L, lua_gettop(L));
    return 1;
}

Test(operators, concat_raises_on_other_values) {
    run(state, "return 'a', nil, 'b'");
    EXPECT_ERROR(state, concatenate_arguments, "attempt to concatenate a nil value");
}

Test(operators, len_calls_the_metamethod_and_rawlen_does_not) {
    lua_State *L = state;
    run(L, "return 'four', setmetatable({1, 2}, {__len = function() return '9' end}), 12");
    lua_len(L, 1);
    lua_len(L, -3);
    EXPECT_STACK(L, "'four' table 12 4 '9'");
    cr_expect_eq(luaL_len(L, 2), 9);
    cr_expect_eq(lua_rawlen(L, 2), 2);
    cr_expect_eq(lua_rawlen(L, 3), 0);
    cr_expect_eq(lua_gettop(L), 5);
}

static int measure_argument(lua_State *L) {
    luaL_len(L, 1);
    return 0;
}

Test(operators, the_auxiliary_len_wants_an_integer) {
    run(state, "return setmetatable({}, {__len = function() return 1.5 end})");
    EXPECT_ERROR(state, measure_argument, "object length is not an integer");
    lua_pushinteger(state, 1);
    EXPECT_ERROR(state, measure_argument, "attempt to get length of a number value");
}
