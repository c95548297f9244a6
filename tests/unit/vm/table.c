// Tables against a model, and the layouts that the fast paths count on.
#include "vm/object/table.h"

#include "tests/unit/vm/support.h"

#include <stdio.h>

enum { KEY_COUNT = 240, KEY_KINDS = 6, KEYS = 1, SUBJECT = 2 };

// Key n is a small integer for the first half, and then of every other kind by turns.
static void push_new_key(lua_State *L, int index) {
    if (index < KEY_COUNT / 2) {
        lua_pushinteger(L, index + 1);
        return;
    }
    switch (index % KEY_KINDS) {
    case 0: lua_pushinteger(L, (lua_Integer)index << 32); break;
    case 1: lua_pushnumber(L, index + 0.5); break;
    case 2: lua_newtable(L); break;
    case 3: lua_pushfstring(L, "a key that is too long to be interned, number %d", index); break;
    default: lua_pushfstring(L, "key%d", index);
    }
}

static void check_against_model(lua_State *L, const lua_Integer model[KEY_COUNT]) {
    lua_Integer expected_sum = 0;
    for (int index = 0; index < KEY_COUNT; index++) {
        lua_rawgeti(L, KEYS, index + 1);
        lua_rawget(L, SUBJECT);
        if (lua_tointeger(L, -1) != model[index]) cr_assert_fail("key %d has the wrong value", index);
        lua_pop(L, 1);
        expected_sum += model[index];
    }
    lua_Integer sum = 0;
    for (lua_pushnil(L); lua_next(L, SUBJECT); lua_pop(L, 1)) sum += lua_tointeger(L, -1);
    lua_Unsigned border = lua_rawlen(L, SUBJECT);
    bool is_border = (border == 0 || model[border - 1] != 0) && (border == KEY_COUNT / 2 || model[border] == 0);
    if (sum != expected_sum || !is_border) cr_assert_fail("the traversal or the border is wrong");
}

Test(table, random_stores_agree_with_a_model) {
    lua_State *L = open_state();
    lua_newtable(L);
    for (int index = 0; index < KEY_COUNT; index++) {
        push_new_key(L, index);
        lua_rawseti(L, KEYS, index + 1);
    }
    uint64_t seed = 1;
    for (int round = 0; round < 150; round++) {
        lua_Integer model[KEY_COUNT] = {0};
        lua_createtable(L, (int)random_below(&seed, 3) * 5, (int)random_below(&seed, 3) * 20);
        uint32_t first = random_below(&seed, 2) * random_below(&seed, KEY_COUNT);
        uint32_t span = 1 + random_below(&seed, KEY_COUNT - first);
        uint32_t removal_percent = random_below(&seed, 60);
        for (uint32_t step = 1; step <= 600; step++) {
            uint32_t index = first + (round % 2 == 0 ? random_below(&seed, span) : step % span);
            model[index] = random_below(&seed, 100) < removal_percent ? 0 : step;
            lua_rawgeti(L, KEYS, index + 1);
            model[index] != 0 ? lua_pushinteger(L, model[index]) : lua_pushnil(L);
            lua_settable(L, SUBJECT);
            if (step % 200 == 0) lua_gc(L, LUA_GCCOLLECT);
            if (step % 25 == 0) check_against_model(L, model);
        }
        lua_pop(L, 1);
    }
    lua_close(L);
}

static const Table *table_at(lua_State *L, int index) {
    return lua_topointer(L, index);
}

Test(table, records_share_a_shape_however_they_are_built) {
    lua_State *L = open_state();
    run_chunk(L, "local a, b, c = {x = 1, y = 2}, {}, {} b.x = 1 b.y = nil "
                 "for _, key in ipairs{'x', 'y'} do c[key] = 0 end return a, b, c");
    cr_expect_not(table_is_hash(L->vm, table_at(L, 1)));
    cr_expect_eq(table_at(L, 2)->shape, table_at(L, 1)->shape);
    cr_expect_eq(table_at(L, 3)->shape, table_at(L, 1)->shape);
    lua_close(L);
}

Test(table, a_constructor_learns_to_hold_its_fields_inline) {
    lua_State *L = open_state();
    run_chunk(L, "local t for _ = 1, 20 do t = {} t.a = 1 t.b = 2 t.c = 3 end return t");
    cr_expect_eq(table_at(L, 1)->header.extra, 3);
    cr_expect_eq(table_at(L, 1)->fields, table_at(L, 1)->inline_slots);
    lua_close(L);
}

Test(table, dictionaries_soon_stop_making_shapes) {
    lua_State *L = open_state();
    run_chunk(L, "local all = {} for i = 1, 5000 do all[i] = {} all[i]['k' .. i] = 1 end return all");
    cr_expect_lt(L->vm->transitions.count, 1500);
    lua_close(L);
}

Test(table, a_sequence_filled_backwards_ends_up_in_the_array) {
    lua_State *L = open_state();
    run_chunk(L, "local t = {} for i = 1000, 1, -1 do t[i] = i end return t");
    cr_expect_geq(table_at(L, 1)->array_capacity, 1000);
    lua_close(L);
}

Test(table, a_long_queue_stays_small) {
    lua_State *L = open_state();
    run_chunk(L, "local q = {} for i = 1, 200000 do q[i] = i q[i - 50] = nil end return q");
    cr_expect_leq(table_at(L, 1)->array_capacity + table_node_count(L->vm, table_at(L, 1)), 512);
    lua_close(L);
}

static size_t longest_chain(const Table *table) {
    size_t longest = 0;
    for (size_t index = 0; index <= table->node_mask; index++) {
        size_t length = 0;
        for (const Node *node = &table->nodes[index]; node != NULL; node = node_next(node)) length++;
        if (length > longest) longest = length;
    }
    return longest;
}

Test(table, keys_chosen_to_collide_do_not) {
    static const char *const keys[] = {"i << 20",         "i << 48",       "i * 32767",
                                       "i * 32768 + 0.5", "2.0 ^ -20 * i", "('x'):rep(100) .. i .. ('x'):rep(100)"};
    lua_State *L = open_state();
    for (size_t index = 0; index < sizeof keys / sizeof *keys; index++) {
        run_chunk(L, lua_pushfstring(L, "local t = {} for i = 1, 30000 do t[%s] = i end return t", keys[index]));
        cr_expect_lt(longest_chain(table_at(L, -1)), 24, "%s", keys[index]);
    }
    lua_close(L);
}
