// The table library.
//
// Thread: the state's own. A list is a table, or anything with the metamethods that a function needs of it.
// Each function works straight on the table's array where no metamethod could notice, and otherwise item by item.
#include "vm/stdlib/standard_names.h"
#include "vm/stdlib/table_sort.h"
#include "vm/text/number.h"

typedef enum { LIST_READS = 1, LIST_WRITES = 2, LIST_MEASURES = 4, LIST_EDITS = 7 } ListOperations;

static void require_list(lua_State *L, int argument, ListOperations needed) {
    static const char *const metamethods[] = {"__index", "__newindex", "__len"};
    if (lua_istable(L, argument)) return;
    for (int bit = 0; bit < 3; bit++) {
        if (!(needed >> bit & 1)) continue;
        if (luaL_getmetafield(L, argument, metamethods[bit]) == LUA_TNIL) argument_fail_type(L, argument, "table");
        lua_pop(L, 1);
    }
}

ALWAYS_INLINE bool lacks(const Vm *vm, const Table *table, Metamethod name) {
    return metatable_find(vm, table->metatable, name) == NULL;
}

// The value's table, if `#` finds its length without a metamethod; else NULL.
ALWAYS_INLINE Table *as_measurable_table(const Vm *vm, const Value *value) {
    return value->tag == TAG_TABLE && lacks(vm, value->as.table, META_LENGTH) ? value->as.table : NULL;
}

ALWAYS_INLINE lua_Integer measure_list(lua_State *L, ListOperations needed) {
    Table *table = as_measurable_table(L->vm, argument_value(L, 1));
    if (LIKELY(table != NULL)) return (lua_Integer)table_length(L->vm, table);
    require_list(L, 1, needed | LIST_MEASURES);
    return luaL_len(L, 1);
}

// The array slots of `count` items from `first`, if the list has them all and using them skips no call of `hook`, which
// is META_INDEX or META_NEW_INDEX; else NULL. The caller must reach the last item that it uses.
ALWAYS_INLINE Value *find_items(const Vm *vm, const Value *list, int64_t first, uint64_t count, Metamethod hook) {
    if (list->tag != TAG_TABLE) return NULL;
    const Table *table = list->as.table;
    uint64_t offset = (uint64_t)first - 1;
    if (offset >= table->array_capacity || count > table->array_capacity - offset) return NULL;
    Value *items = &table->array[offset];
    if (lacks(vm, table, hook)) return items;
    for (uint64_t index = 0; index < count; index++) {
        if (value_is_nil(&items[index])) return NULL;
    }
    return items;
}

// How many array slots the list has from `first` on, if it lacks the metamethod `hook`; else 0.
ALWAYS_INLINE int64_t count_plain_slots(const Vm *vm, const Value *list, int64_t first, Metamethod hook) {
    if (list->tag != TAG_TABLE || (uint64_t)first - 1 >= list->as.table->array_capacity) return 0;
    return lacks(vm, list->as.table, hook) ? list->as.table->array_capacity - (first - 1) : 0;
}

// Copies `count` items from argument 1 to argument `target`. `is_backward` starts with the last. A run that lies in
// both arrays is copied at once, and any other item by itself, so that the target grows just as it would by
// assignments.
static void move_items(lua_State *L, int64_t from, int64_t count, int target, int64_t to, bool is_backward) {
    while (count > 0) {
        const Value *target_list = argument_value(L, target);
        int64_t run = count_plain_slots(L->vm, L->base, from, META_INDEX);
        int64_t room = count_plain_slots(L->vm, target_list, to, META_NEW_INDEX);
        if (room < run) run = room;
        if (count < run) run = count;
        if (run == count || (run > 0 && !is_backward)) {
            Table *source = L->base->as.table, *destination = target_list->as.table;
            table_reach_item(source, (uint64_t)(from + run - 2));
            table_reach_item(destination, (uint64_t)(to + run - 2));
            memmove(&destination->array[to - 1], &source->array[from - 1], (size_t)run * sizeof(Value));
            if (source == destination) {
                barrier_move(L->vm, destination, (uint64_t)from - 1, (uint64_t)to - 1, (uint64_t)run);
            } else {
                barrier_items(L->vm, destination, (uint64_t)to - 1, (uint64_t)run);
            }
        } else {
            run = 1;
            int64_t offset = is_backward ? count - 1 : 0;
            lua_geti(L, 1, from + offset);
            lua_seti(L, target, to + offset);
        }
        count -= run;
        if (is_backward || count == 0) continue;
        from += run;
        to += run;
    }
}

static int table_library_insert(lua_State *L) {
    int64_t end = integer_add(measure_list(L, LIST_EDITS), 1), position = end;
    int count = argument_count(L);
    if (count != 2 && count != 3) library_fail(L, "wrong number of arguments to 'insert'");
    if (count == 3) {
        position = argument_integer(L, 2);
        argument_require(L, (uint64_t)position - 1 < (uint64_t)end, 2, "position out of bounds");
        if (position < end) move_items(L, position, end - position, 1, position + 1, true);
    }
    if (L->base->tag == TAG_TABLE && lacks(L->vm, L->base->as.table, META_NEW_INDEX)) {
        table_set_integer(L, L->base->as.table, position, L->top - 1);
    } else {
        lua_seti(L, 1, position);
    }
    return 0;
}

// table.insert(list, value), with room in the array
static bool insert_leaf(lua_State *L, Value *slot, uint32_t count) {
    Table *table = count == 2 ? as_measurable_table(L->vm, &slot[1]) : NULL;
    if (!table || !lacks(L->vm, table, META_NEW_INDEX)) return false;
    uint64_t length = table_length(L->vm, table);
    if (!table_reach_item(table, length)) return false;
    value_copy(&table->array[length], &slot[2]);
    barrier_value(L->vm, &table->header, &slot[2]);
    value_set_nil(slot);
    return true;
}

static int table_library_remove(lua_State *L) {
    lua_Integer length = measure_list(L, LIST_EDITS), position = argument_integer_or(L, 2, length);
    argument_require(L, position == length || (uint64_t)position - 1 <= (uint64_t)length, 1, "position out of bounds");
    Value *items = position <= length
                       ? find_items(L->vm, L->base, position, (uint64_t)length - (uint64_t)position + 1, META_INDEX)
                       : NULL;
    if (items && lacks(L->vm, L->base->as.table, META_NEW_INDEX)) {
        Table *table = L->base->as.table;
        result_value(L, items);
        memmove(items, items + 1, (size_t)(length - position) * sizeof(Value));
        value_set_nil(&table->array[length - 1]);
        table_reach_item(table, (uint64_t)length - 1);
        barrier_move(L->vm, table, (uint64_t)position, (uint64_t)position - 1, (uint64_t)(length - position));
        return 1;
    }
    lua_geti(L, 1, position);
    if (position < length) {
        move_items(L, position + 1, length - position, 1, position, false);
        position = length;
    }
    result_nil(L);
    lua_seti(L, 1, position);
    return 1;
}

// table.remove(list), of an item in the array
static bool remove_leaf(lua_State *L, Value *slot, uint32_t count) {
    Table *table = count == 1 ? as_measurable_table(L->vm, &slot[1]) : NULL;
    if (!table) return false;
    uint64_t last = table_length(L->vm, table) - 1;
    if (!table_reach_item(table, last)) return false;
    value_copy(slot, &table->array[last]);
    value_set_nil(&table->array[last]);
    return true;
}

static int table_library_move(lua_State *L) {
    lua_Integer first = argument_integer(L, 2), last = argument_integer(L, 3), destination = argument_integer(L, 4);
    int target = argument_is_absent(L, 5) ? 1 : 5;
    require_list(L, 1, LIST_READS);
    require_list(L, target, LIST_WRITES);
    if (first <= last) {
        lua_Integer span = 0;
        argument_require(L, !__builtin_sub_overflow(last, first, &span) && span < LUA_MAXINTEGER, 3,
                         "too many elements to move");
        argument_require(L, destination <= LUA_MAXINTEGER - span, 4, "destination wrap around");
        bool overlaps_ahead = destination > first && destination <= last && lua_compare(L, 1, target, LUA_OPEQ);
        move_items(L, first, span + 1, target, destination, overlaps_ahead);
    }
    return result_value(L, argument_value(L, target));
}

// Pushes the items joined, if they are all strings. Measuring first lets each be copied only once.
static bool join_strings(lua_State *L, const Value *items, size_t count, Text separator) {
    size_t length = 0;
    for (size_t index = 0; index < count; index++) {
        if (!value_is_string(&items[index])) return false;
        if (index + PREFETCH_DISTANCE < count) __builtin_prefetch(items[index + PREFETCH_DISTANCE].as.pointer);
        if (__builtin_add_overflow(length, items[index].as.string->length + separator.length, &length)) return false;
    }
    Draft result;
    char *out = draft_start(L, &result, length - separator.length);
    // Collecting neither moves an array nor clears a string from a weak table.
    for (const Value *item = items, *last = items + count - 1;; item++) {
        Text text = text_of(item->as.string);
        bytes_copy(out, text.bytes, text.length);
        out += text.length;
        if (item == last) break;
        if (separator.length == 0) continue;
        bytes_copy(out, separator.bytes, separator.length);
        out += separator.length;
    }
    return result_draft(L, &result);
}

static void append_item(lua_State *L, luaL_Buffer *result, lua_Integer position) {
    // With room at hand, no finalizer can run and change the list while the item is being read.
    char *out = buffer_reserve(result, NUMBER_TEXT_SIZE);
    const Value *item = find_items(L->vm, L->base, position, 1, META_INDEX);
    if (item) table_reach_item(L->base->as.table, (uint64_t)position - 1);
    if (item && value_is_number(item)) {
        result->n += number_format(item, out);
    } else if (item && value_is_string(item) && item->as.string->length <= result->size - result->n) {
        buffer_append(result, item->as.string->bytes, item->as.string->length);
    } else {
        lua_geti(L, 1, position);
        if (!lua_isstring(L, -1)) {
            library_fail(L, "invalid value (%s) at index %I in table for 'concat'", luaL_typename(L, -1), position);
        }
        luaL_addvalue(result);
    }
}

static int table_library_concat(lua_State *L) {
    lua_Integer length = measure_list(L, LIST_READS);
    Text separator = argument_text_or_empty(L, 2);
    lua_Integer first = argument_integer_or(L, 3, 1), last = argument_integer_or(L, 4, length);
    if (first > last) return result_bytes(L, "", 0);
    uint64_t count = (uint64_t)last - (uint64_t)first + 1;
    const Value *items = find_items(L->vm, L->base, first, count, META_INDEX);
    if (items && join_strings(L, items, count, separator)) {
        table_reach_item(L->base->as.table, (uint64_t)last - 1);
        return 1;
    }

    luaL_Buffer result;
    buffer_start(L, &result);
    for (lua_Integer position = first; position < last; position++) {
        append_item(L, &result, position);
        buffer_append(&result, separator.bytes, separator.length);
    }
    append_item(L, &result, last);
    return result_buffer(&result);
}

static int table_library_pack(lua_State *L) {
    uint32_t count = (uint32_t)argument_count(L);
    Table *table = table_create(L, L->top, count, 1);
    for (uint32_t index = 0; index < count; index++) value_copy(&table->array[index], &L->base[index]);
    barrier_any(L->vm, &table->header);
    result_integer(L, count);
    lua_setfield(L, -2, "n");
    return 1;
}

static int table_library_unpack(lua_State *L) {
    lua_Integer first = argument_integer_or(L, 2, 1), last = 0;
    if (argument_is_absent(L, 3)) {
        Table *table = as_measurable_table(L->vm, argument_value(L, 1));
        last = table ? (lua_Integer)table_length(L->vm, table) : luaL_len(L, 1);
    } else {
        last = argument_integer(L, 3);
    }
    if (first > last) return 0;
    uint64_t span = (uint64_t)last - (uint64_t)first;
    if (span >= LUA_MINSTACK && (span >= LUAI_MAXSTACK || !lua_checkstack(L, (int)span + 1))) {
        library_fail(L, "too many results to unpack");
    }
    int count = (int)span + 1;
    const Value *items = find_items(L->vm, L->base, first, span + 1, META_INDEX);
    if (items) {
        table_reach_item(L->base->as.table, (uint64_t)last - 1);
        Value *results = L->top;
        for (int index = 0; index < count; index++) value_copy(&results[index], &items[index]);
        L->top = results + count;
    } else {
        for (int index = 0; index < count; index++) lua_geti(L, 1, first + index);
    }
    return count;
}

static int table_library_sort(lua_State *L) {
    lua_Integer length = measure_list(L, LIST_EDITS);
    if (length < 2) return 0;
    argument_require(L, length < INT32_MAX, 1, "array too big");
    if (!lua_isnoneornil(L, 2)) luaL_checktype(L, 2, LUA_TFUNCTION);
    lua_settop(L, 2);
    table_sort_items(L, (int32_t)length);
    return 0;
}

static const LibraryFunction functions[] = {
    {"concat", {.function = table_library_concat}},
    {"insert",
     {.function = table_library_insert, .leaf = insert_leaf, .leaf_is_partial = true, .kind = BUILTIN_INSERT}},
    {"move", {.function = table_library_move}},
    {"pack", {.function = table_library_pack}},
    {"remove", {.function = table_library_remove, .leaf = remove_leaf}},
    {"sort", {.function = table_library_sort}},
    {"unpack", {.function = table_library_unpack}},
    {0},
};

const StandardNames table_names = {"table.", .builtins = functions};

int luaopen_table(lua_State *L) {
    library_create(L, functions, 0);
    return 1;
}
