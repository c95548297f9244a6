// type, tostring, tonumber, the metatable functions and the raw ones. See base_values.h.
//
// Thread: the state's own.
#include "vm/stdlib/base_values.h"

#include "vm/object/external.h"
#include "vm/text/number.h"

// ---- Conversions ----

static bool type_leaf(lua_State *L, Value *slot, uint32_t count) {
    if (count == 0) return false;
    slot->as.string = L->vm->type_names[value_type(&slot[1])];
    slot->tag = TAG_SHORT_STRING;
    return true;
}

static int base_type(lua_State *L) {
    stack_push_object(L, &L->vm->type_names[value_type(argument_any(L, 1))]->header);
    return 1;
}

static bool tostring_leaf(lua_State *L, Value *slot, uint32_t count) {
    if (count == 0 || !value_is_string(&slot[1])) return false;
    if (metatable_find(L->vm, L->vm->type_metatables[LUA_TSTRING], META_TO_STRING)) return false;
    value_copy(slot, &slot[1]);
    return true;
}

static int base_tostring(lua_State *L) {
    const Value *value = argument_any(L, 1);
    if (!value_find_metamethod(L->vm, value, META_TO_STRING)) {
        char text[NUMBER_TEXT_SIZE];
        if (value_is_number(value)) return result_bytes(L, text, number_format(value, text));
        if (value_is_nil(value)) return result_string(L, "nil");
        if (value->tag <= TAG_TRUE) return result_string(L, value->tag == TAG_TRUE ? "true" : "false");
    }
    luaL_tolstring(L, 1, NULL);
    return 1;
}

// 36 or more for what is not a digit in any base.
static lua_Integer digit_value(char byte) {
    if (byte >= '0' && byte <= '9') return byte - '0';
    char lower = (char)(byte | ('a' - 'A'));
    return lower >= 'a' && lower <= 'z' ? lower - 'a' + 10 : LUA_MAXINTEGER;
}

static bool parse_in_base(Text text, lua_Integer base, lua_Integer *out) {
    const char *at = text.bytes;
    while (byte_is_space(*at)) at++;
    bool is_negative = *at == '-';
    if (*at == '-' || *at == '+') at++;
    if (digit_value(*at) >= base) return false;
    lua_Unsigned magnitude = 0;
    for (; digit_value(*at) < base; at++) magnitude = magnitude * (lua_Unsigned)base + (lua_Unsigned)digit_value(*at);
    while (byte_is_space(*at)) at++;
    *out = (lua_Integer)(is_negative ? 0 - magnitude : magnitude);
    return at == text.bytes + text.length;
}

ALWAYS_INLINE void set_number_or_nil(Value *result, const Value *value) {
    if (value_is_number(value)) {
        value_copy(result, value);
    } else {
        Value number = {.tag = TAG_NIL};
        if (value_is_string(value) && !number_parse(value->as.string->bytes, value->as.string->length, &number)) {
            value_set_nil(&number);
        }
        value_copy(result, &number);
    }
}

static bool tonumber_leaf(lua_State *L, Value *slot, uint32_t count) {
    (void)L;
    if (count != 1) return false;
    set_number_or_nil(slot, &slot[1]);
    return true;
}

static int base_tonumber(lua_State *L) {
    if (argument_is_absent(L, 2)) {
        const Value *value = argument_any(L, 1);
        set_number_or_nil(L->top++, value);
        return 1;
    }
    lua_Integer base = argument_integer(L, 2), integer = 0;
    if (!value_is_string(L->base)) argument_fail_type(L, 1, "string");
    argument_require(L, base >= 2 && base <= 36, 2, "base out of range");
    return parse_in_base(argument_text(L, 1), base, &integer) ? result_integer(L, integer) : result_nil(L);
}

// ---- Metatables ----

ALWAYS_INLINE void set_visible_metatable(const Vm *vm, Value *result, const Value *value) {
    Table *metatable = value_metatable(vm, value);
    const Value *replacement = metatable ? metatable_find(vm, metatable, META_METATABLE) : &nil_value;
    if (replacement) {
        value_copy(result, replacement);
    } else {
        value_set_table(result, metatable);
    }
}

static bool getmetatable_leaf(lua_State *L, Value *slot, uint32_t count) {
    if (count == 0) return false;
    set_visible_metatable(L->vm, slot, &slot[1]);
    return true;
}

static int base_getmetatable(lua_State *L) {
    const Value *value = argument_any(L, 1);
    set_visible_metatable(L->vm, L->top++, value);
    return 1;
}

// A table that no cache has looked through, given a metatable with no finalizer. Neither has an external size.
static bool setmetatable_leaf(lua_State *L, Value *slot, uint32_t count) {
    if (count != 2 || slot[1].tag != TAG_TABLE || slot[2].tag != TAG_TABLE) return false;
    Table *table = slot[1].as.table, *metatable = slot[2].as.table;
    if (UNLIKELY(table->header.flags & (FLAG_IN_INDEX_CACHE | FLAG_EXTERNAL))) return false;
    if (UNLIKELY(barrier_guards(L->vm, &table->header))) return false;
    if (metatable_find(L->vm, table->metatable, META_METATABLE) || metatable_find(L->vm, metatable, META_GC))
        return false;
    if (external_may_be_class(L->vm, metatable)) return false;
    table->metatable = metatable;
    value_set_table(slot, table);
    return true;
}

static int base_setmetatable(lua_State *L) {
    Table *table = argument_table(L, 1);
    bool has_metatable = argument_has_tag(L, 2, TAG_TABLE);
    if (!has_metatable && !argument_has_tag(L, 2, TAG_NIL)) argument_fail_type(L, 2, "nil or table");
    if (metatable_find(L->vm, table->metatable, META_METATABLE)) library_fail(L, "cannot change a protected metatable");
    table_set_metatable(L, table, has_metatable ? L->base[1].as.table : NULL);
    return result_value(L, L->base);
}

// ---- Raw access ----

static bool rawequal_leaf(lua_State *L, Value *slot, uint32_t count) {
    (void)L;
    if (count < 2) return false;
    value_set_boolean(slot, value_raw_equal(&slot[1], &slot[2]));
    return true;
}

static int base_rawequal(lua_State *L) {
    const Value *left = argument_any(L, 1);
    return result_boolean(L, value_raw_equal(left, argument_any(L, 2)));
}

static bool rawlen_leaf(lua_State *L, Value *slot, uint32_t count) {
    if (count == 0 || slot[1].tag != TAG_TABLE) return false;
    value_set_integer(slot, (int64_t)table_length(L->vm, slot[1].as.table));
    return true;
}

static int base_rawlen(lua_State *L) {
    const Value *value = argument_value(L, 1);
    if (value->tag != TAG_TABLE && !value_is_string(value)) argument_fail_type(L, 1, "table or string");
    return result_integer(L, (lua_Integer)lua_rawlen(L, 1));
}

static bool rawget_leaf(lua_State *L, Value *slot, uint32_t count) {
    if (count < 2 || slot[1].tag != TAG_TABLE) return false;
    value_copy(slot, table_get(L->vm, slot[1].as.table, &slot[2]));
    return true;
}

static int base_rawget(lua_State *L) {
    Table *table = argument_table(L, 1);
    return result_value(L, table_get(L->vm, table, argument_any(L, 2)));
}

static int base_rawset(lua_State *L) {
    Table *table = argument_table(L, 1);
    const Value *key = argument_any(L, 2);
    table_set(L, table, key, argument_any(L, 3));
    return result_value(L, L->base);
}

const LibraryFunction base_value_functions[] = {
    {"getmetatable", {.function = base_getmetatable, .leaf = getmetatable_leaf}},
    {"rawequal", {.function = base_rawequal, .leaf = rawequal_leaf}},
    {"rawget", {.function = base_rawget, .leaf = rawget_leaf}},
    {"rawlen", {.function = base_rawlen, .leaf = rawlen_leaf}},
    {"rawset", {.function = base_rawset}},
    {"setmetatable", {.function = base_setmetatable, .leaf = setmetatable_leaf, .kind = BUILTIN_SET_METATABLE}},
    {"tonumber", {.function = base_tonumber, .leaf = tonumber_leaf}},
    {"tostring", {.function = base_tostring, .leaf = tostring_leaf}},
    {"type", {.function = base_type, .leaf = type_leaf, .kind = BUILTIN_TYPE}},
    {0},
};
