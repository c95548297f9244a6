// Tables against a model, and the layouts that the fast paths count on.
#include "vm/object/table.h"

#include "tests/unit/vm/support.h"
#include "vm/object/table_hash.h"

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
    run_chunk(L, "local t for _ = 1, 2000 do t = {} t.a = 1 t.b = 2 t.c = 3 end return t");
    cr_expect_eq(table_at(L, 1)->header.extra, 3);
    cr_expect_eq(table_at(L, 1)->fields, table_at(L, 1)->inline_slots);
    lua_close(L);
}

Test(table, a_constructor_follows_what_its_tables_now_become) {
    static const int field_counts[] = {30, 2, 12, 0};
    lua_State *L = open_state();
    run_chunk(L, "local names = {} for i = 1, 30 do names[i] = 'f' .. i end "
                 "function make(count) local t for _ = 1, 3000 do "
                 "t = {} for i = 1, count do t[names[i]] = i end end return t end "
                 "kept = load('return {' .. table.concat(names, '=1,') .. '=1}')");
    for (size_t index = 0; index < sizeof field_counts / sizeof *field_counts; index++) {
        run_chunk(L, lua_pushfstring(L, "return make(%d)", field_counts[index]));
        cr_expect_eq(table_at(L, -1)->header.extra, field_counts[index]);
    }
    lua_close(L);
}

Test(table, a_set_of_one_object_has_one_node_and_no_idle_slots) {
    lua_State *L = open_state();
    run_chunk(L, "local t for _ = 1, 2000 do t = {[print] = true} end return t");
    cr_expect_eq(table_at(L, 1)->header.extra, 0);
    cr_expect_eq(table_node_count(L->vm, table_at(L, 1)), 1);
    lua_close(L);
}

Test(table, dictionaries_soon_stop_making_shapes) {
    lua_State *L = open_state();
    run_chunk(L, "local all = {} for i = 1, 5000 do all[i] = {} all[i]['k' .. i] = 1 end return all");
    cr_expect_lt(L->vm->transitions.count, 1500);
    lua_close(L);
}

Test(table, a_data_file_of_dictionaries_makes_few_shapes_and_little_code) {
    enum { ROWS = 20000, FIELDS = 5, BYTES_PER_FIELD = 26 };
    lua_State *L = open_state();
    run_chunk(L, "local rows = {} for i = 1, 20000 do local row = {} "
                 "for j = 1, 5 do row[j] = ('k%d_%d = %d'):format(j, (i * j * 7919) % (300 + j), j) end "
                 "rows[i] = '{' .. table.concat(row, ',') .. '}' end "
                 "source = 'return {' .. table.concat(rows, ',') .. '}' rows = nil collectgarbage()");
    uint64_t before = heap_used_bytes(&L->vm->heap);
    run_chunk(L, "chunk = load(source) collectgarbage()");
    cr_expect_lt(L->vm->transitions.count, 5000);
    cr_expect_lt(heap_used_bytes(&L->vm->heap) - before, ROWS * FIELDS * BYTES_PER_FIELD);
    run_chunk(L, "local sum = 0 for _, row in ipairs(chunk()) do for _, n in pairs(row) do sum = sum + n end end "
                 "return sum");
    cr_expect_eq(lua_tointeger(L, -1), ROWS * 15);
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
    static const char *const keys[] = {"i << 20",
                                       "i << 48",
                                       "i * 32767",
                                       "i * 32768 + 0.5",
                                       "2.0 ^ -20 * i",
                                       "1e9 + i / 65536",
                                       "('x'):rep(100) .. i .. ('x'):rep(100)"};
    lua_State *L = open_state();
    for (size_t index = 0; index < sizeof keys / sizeof *keys; index++) {
        run_chunk(L, lua_pushfstring(L, "local t = {} for i = 1, 30000 do t[%s] = i end return t", keys[index]));
        cr_expect_lt(longest_chain(table_at(L, -1)), 24, "%s", keys[index]);
    }
    lua_close(L);
}

Test(table, keys_chosen_to_collide_even_when_scrambled_do_not) {
    enum { NODE_COUNT = 4096, COUNT = 2100 };
    lua_State *L = open_state();
    lua_createtable(L, 0, NODE_COUNT);
    const Table *table = table_at(L, 1);
    for (lua_Integer index = 1; index <= COUNT; index++) {
        lua_pushboolean(L, true);
        lua_rawseti(L, 1, index * (NODE_COUNT - 1));
    }
    cr_assert_eq(table_hash(table)->scrambling, SCRAMBLING_FIXED);
    for (lua_Integer key = -1; table_hash(table)->scrambling == SCRAMBLING_FIXED; key--) {
        if (hash_scrambled_home(L->vm, table, (uint64_t)key) != table->nodes) continue;
        lua_pushboolean(L, true);
        lua_rawseti(L, 1, key);
    }
    cr_expect_eq(table_hash(table)->scrambling, SCRAMBLING_SEEDED);
    cr_expect_lt(longest_chain(table), 24);
    lua_close(L);
}

// Each rebuild allocates a hash, so the bytes allocated measure the work.
static uint64_t measure_churn_bytes(lua_State *L, const char *step) {
    uint64_t before = heap_allocated_bytes(&L->vm->heap);
    run_chunk(L, lua_pushfstring(L, "for _ = 1, 200 do i = i + 1 %s end", step));
    return heap_allocated_bytes(&L->vm->heap) - before;
}

Test(table, a_queue_that_fills_its_hash_is_resized_in_place) {
    lua_State *L = open_state();
    run_chunk(L, "t, i = {}, 10000 for n = i - 1022, i do t[n] = true end return t");
    cr_expect_lt(measure_churn_bytes(L, "t[i] = true t[i - 1023] = nil"), 2 * hash_bytes(1024));
    cr_expect_eq(table_node_count(L->vm, table_at(L, 1)), 1024);
    lua_close(L);
}

Test(table, strings_that_come_and_go_soon_get_spare_nodes) {
    lua_State *L = open_state();
    run_chunk(L, "t, i = {[0] = true}, 1023 for n = 1, i do t['k' .. n] = true end return t");
    measure_churn_bytes(L, "t['k' .. i - 1023] = nil t['k' .. i] = true");
    cr_expect_eq(table_node_count(L->vm, table_at(L, 1)), 2048);
    lua_close(L);
}

Test(table, numbers_that_come_and_go_get_spare_nodes_once_much_work_is_wasted) {
    static const struct {
        const char *filling, *step;
    } cases[] = {
        {"for n = i - 1022, i do t[n] = true end", "t[i] = true t[i - 1023] = nil"},
        {"for n = i - 1023, i do t[-3 * n] = true end", "t[-3 * (i - 1024)] = nil t[-3 * i] = true"},
        {"for n = 1, 100000 do t[n] = n end t[0] = 0", "t[-i] = true t[-i] = nil"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        lua_State *L = open_state();
        run_chunk(L, lua_pushfstring(L, "t, i = {}, 10000 %s return t", cases[index].filling));
        const Table *table = table_at(L, -1);
        measure_churn_bytes(L, cases[index].step);
        cr_expect_leq(table_node_count(L->vm, table), 1024, "%s", cases[index].step);
        cr_assert_gt(table_hash(table)->wasted_work, 0, "%s", cases[index].step);
        // Going on would get there, but takes a second.
        table_hash(table)->wasted_work = MAX_WASTED_WORK - table_hash(table)->wasted_work / 2;
        measure_churn_bytes(L, cases[index].step);
        cr_expect_geq(table_node_count(L->vm, table), 2048, "%s", cases[index].step);
        lua_close(L);
    }
}
