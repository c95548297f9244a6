// The C API: tables, metatables and user values.
#include "vm/api/checks.h"
#include "vm/api/index.h"
#include "vm/execute/call.h"
#include "vm/execute/entry.h"
#include "vm/execute/error.h"
#include "vm/execute/semantics.h"
#include "vm/execute/stack.h"
#include "vm/heap/finalizer.h"
#include "vm/interpreter/field_access.h"
#include "vm/object/external.h"
#include "vm/object/table_hash.h"

ALWAYS_INLINE int push_typed(lua_State *L, const Value *value) {
    stack_push(L, value);
    int type = value_type(value);
    barrier_thread(L);
    return type;
}

ALWAYS_INLINE Table *index_to_table(const lua_State *L, int index) {
    return index_to_value(L, index)->as.table;
}
ALWAYS_INLINE const Value *globals(const Vm *vm) {
    return table_get_integer(vm, vm->registry.as.table, LUA_RIDX_GLOBALS);
}
ALWAYS_INLINE Value pointer_key(const void *pointer) {
    return (Value){.as.pointer = (void *)pointer, .tag = TAG_LIGHT_USERDATA};
}

static NEVER_INLINE int get_generally(lua_State *L, const Value *object) {
    const Value *handler = semantics_index(L, &object, L->top - 1);
    if (handler != NULL) {
        call_metamethod_from_c(L, handler, object, L->top - 1, NULL);
        object = --L->top;
    }
    value_copy(L->top - 1, object);
    barrier_thread(L);
    return value_type(object);
}

// Replaces the key on top of the stack with its value.
ALWAYS_INLINE int get(lua_State *L, const Value *object) {
    const Value *found = index_find(L->vm, object, L->top - 1);
    if (UNLIKELY(found == NULL)) return get_generally(L, object);
    value_copy(L->top - 1, found);
    barrier_thread(L);
    return value_type(found);
}

ALWAYS_INLINE int get_named(lua_State *L, const Value *object, const char *name) {
    String *key = string_create_from_c(L, name);
    if (LIKELY(object->tag == TAG_TABLE && key->header.tag == TAG_SHORT_STRING)) {
        const Value *field = table_find_string(L->vm, object->as.table, key);
        if (field != NULL && !value_is_nil(field)) return push_typed(L, field);
    }
    stack_push_object(L, &key->header);
    return get(L, object);
}

int lua_getglobal(lua_State *L, const char *name) {
    CHECK_PUSH(L, 1);
    return get_named(L, globals(L->vm), name);
}
int lua_gettable(lua_State *L, int index) {
    CHECK_POP(L, 1);
    CHECK_ACCEPTABLE(L, index);
    return get(L, index_to_value(L, index));
}
int lua_getfield(lua_State *L, int index, const char *name) {
    CHECK_ACCEPTABLE(L, index);
    CHECK_PUSH(L, 1);
    return get_named(L, index_to_value(L, index), name);
}

static NEVER_INLINE int push_integer_entry(lua_State *L, Table *table, lua_Integer key) {
    return push_typed(L, table_get_integer(L->vm, table, key));
}

static NEVER_INLINE int get_item_generally(lua_State *L, const Value *object, lua_Integer key) {
    if (LIKELY(object->tag == TAG_TABLE)) {
        const Value *item = table_get_integer(L->vm, object->as.table, key);
        if (LIKELY(!value_is_nil(item)) || object->as.table->metatable == NULL) return push_typed(L, item);
    }
    value_set_integer(L->top++, key);
    return get_generally(L, object);
}

int lua_geti(lua_State *L, int index, lua_Integer key) {
    CHECK_ACCEPTABLE(L, index);
    CHECK_PUSH(L, 1);
    const Value *object = index_to_value(L, index);
    if (LIKELY(object->tag == TAG_TABLE && table_reach_item(object->as.table, (uint64_t)key - 1))) {
        const Value *item = &object->as.table->array[key - 1];
        if (LIKELY(!value_is_nil(item))) return push_typed(L, item);
    }
    return get_item_generally(L, object, key);
}

int lua_rawget(lua_State *L, int index) {
    CHECK_POP(L, 1);
    CHECK_TYPE(L, index, LUA_TTABLE);
    Table *table = index_to_table(L, index);
    L->top--;
    return push_typed(L, table_get(L->vm, table, L->top));
}

int lua_rawgeti(lua_State *L, int index, lua_Integer key) {
    CHECK_TYPE(L, index, LUA_TTABLE);
    CHECK_PUSH(L, 1);
    Table *table = index_to_table(L, index);
    if (LIKELY(table_reach_item(table, (uint64_t)key - 1))) return push_typed(L, &table->array[key - 1]);
    // The first references of luaL_ref lie in the hash, where a small key's home takes no division.
    if (table_is_hash(L->vm, table) && (uint64_t)key < table->node_mask &&
        table_hash(table)->scrambling == SCRAMBLING_NONE)
        return push_typed(L, slot_or_nil(hash_find_in_chain(&table->nodes[key], TAG_INTEGER, (uint64_t)key)));
    return push_integer_entry(L, table, key);
}

int lua_rawgetp(lua_State *L, int index, const void *pointer) {
    CHECK_TYPE(L, index, LUA_TTABLE);
    CHECK_PUSH(L, 1);
    Value key = pointer_key(pointer);
    return push_typed(L, table_get(L->vm, index_to_table(L, index), &key));
}

static NEVER_INLINE void set_generally(lua_State *L, const Value *object, const Value *key, const Value *value,
                                       KeyOrigin origin) {
    if (object->tag == TAG_TABLE && object->as.table->metatable == NULL && key->tag == TAG_SHORT_STRING) {
        table_set_string(L, object->as.table, key->as.string, value, origin);
        return;
    }
    const Value *handler = semantics_assign(L, &object, key, value, origin);
    if (handler == NULL) return;
    call_metamethod_from_c(L, handler, object, key, value);
    L->top--;
}

// The key and the value are the top two slots, in either order, and are popped.
ALWAYS_INLINE void set(lua_State *L, const Value *object, const Value *key, const Value *value, KeyOrigin origin) {
    Value *slot = object->tag == TAG_TABLE ? index_find_for_store(L->vm, object->as.table, key, value) : NULL;
    if (LIKELY(slot != NULL)) {
        table_store(L->vm, object->as.table, slot, value);
    } else {
        set_generally(L, object, key, value, origin);
    }
    L->top -= 2;
}

ALWAYS_INLINE void set_named(lua_State *L, const Value *object, const char *name) {
    stack_push_object(L, &string_create_from_c(L, name)->header);
    barrier_thread(L);
    set(L, object, L->top - 1, L->top - 2, KEY_FROM_CODE);
}

void lua_setglobal(lua_State *L, const char *name) {
    CHECK_POP(L, 1);
    set_named(L, globals(L->vm), name);
}
void lua_settable(lua_State *L, int index) {
    CHECK_POP(L, 2);
    CHECK_ACCEPTABLE(L, index);
    set(L, index_to_value(L, index), L->top - 2, L->top - 1, KEY_FROM_DATA);
}
void lua_setfield(lua_State *L, int index, const char *name) {
    CHECK_POP(L, 1);
    CHECK_ACCEPTABLE(L, index);
    set_named(L, index_to_value(L, index), name);
}

void lua_seti(lua_State *L, int index, lua_Integer key) {
    CHECK_POP(L, 1);
    CHECK_ACCEPTABLE(L, index);
    const Value *object = index_to_value(L, index);
    if (LIKELY(object->tag == TAG_TABLE) && object->as.table->metatable == NULL) {
        lua_rawseti(L, index, key);
        return;
    }
    value_set_integer(L->top++, key);
    set(L, object, L->top - 1, L->top - 2, KEY_FROM_DATA);
}

void lua_rawset(lua_State *L, int index) {
    CHECK_POP(L, 2);
    CHECK_TYPE(L, index, LUA_TTABLE);
    table_set(L, index_to_table(L, index), L->top - 2, L->top - 1);
    L->top -= 2;
}

void lua_rawseti(lua_State *L, int index, lua_Integer key) {
    CHECK_POP(L, 1);
    CHECK_TYPE(L, index, LUA_TTABLE);
    Table *table = index_to_table(L, index);
    if (LIKELY(table_reach_item(table, (uint64_t)key - 1))) {
        table_store(L->vm, table, &table->array[key - 1], --L->top);
        return;
    }
    table_set_integer(L, table, key, L->top - 1);
    L->top--;
}

void lua_rawsetp(lua_State *L, int index, const void *pointer) {
    CHECK_POP(L, 1);
    CHECK_TYPE(L, index, LUA_TTABLE);
    Value key = pointer_key(pointer);
    table_set(L, index_to_table(L, index), &key, L->top - 1);
    L->top--;
}

static NEVER_INLINE int next_generally(lua_State *L, const Table *table) {
    int64_t position = table_position_after(L->vm, table, L->top - 1);
    if (position == NO_POSITION) error_raise(L, "invalid key to 'next'");
    bool has_entry = table_next(L->vm, table, (uint32_t)position, L->top - 1) != 0;
    L->top += has_entry ? 1 : -1;
    barrier_thread(L);
    return has_entry;
}

int lua_next(lua_State *L, int index) {
    CHECK_POP(L, 1);
    CHECK_TYPE(L, index, LUA_TTABLE);
    CHECK_PUSH(L, 1);
    const Table *table = index_to_table(L, index);
    Value *key = L->top - 1;
    uint64_t position = key->as.bits;
    if (key->tag != TAG_INTEGER || position == 0 || position >= table->array_capacity ||
        value_is_nil(&table->array[position]))
        return next_generally(L, table);
    key->as.bits = position + 1;
    stack_push(L, &table->array[position]);
    barrier_thread(L);
    return true;
}

int lua_getmetatable(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    Table *metatable = value_metatable(L->vm, index_to_value(L, index));
    CHECK_PUSH(L, metatable != NULL);
    if (metatable != NULL) value_set_table(L->top++, metatable);
    barrier_thread(L);
    return metatable != NULL;
}

int lua_setmetatable(lua_State *L, int index) {
    CHECK_POP(L, 1);
    CHECK_VALID(L, index);
    if (!value_is_nil(L->top - 1)) CHECK_TYPE(L, -1, LUA_TTABLE);
    const Value *object = index_to_value(L, index);
    Table *metatable = value_is_nil(L->top - 1) ? NULL : L->top[-1].as.table;
    if (object->tag == TAG_TABLE) {
        table_set_metatable(L, object->as.table, metatable);
    } else if (object->tag == TAG_USERDATA) {
        finalizers_consider(L, object->as.object, metatable);
        object->as.userdata->metatable = metatable;
        barrier_any(L->vm, object->as.object);
        external_note_metatable(L, object->as.object);
    } else {
        L->vm->type_metatables[value_type(object)] = metatable;
    }
    L->top--;
    return 1;
}

static Value *find_user_value(Userdata *userdata, int number) {
    return number >= 1 && number <= userdata->value_count ? &userdata->values[number - 1] : NULL;
}

int lua_getiuservalue(lua_State *L, int index, int number) {
    CHECK_TYPE(L, index, LUA_TUSERDATA);
    CHECK_PUSH(L, 1);
    const Value *value = find_user_value(index_to_value(L, index)->as.userdata, number);
    stack_push(L, slot_or_nil(value));
    barrier_thread(L);
    return value != NULL ? value_type(value) : LUA_TNONE;
}

int lua_setiuservalue(lua_State *L, int index, int number) {
    CHECK_POP(L, 1);
    CHECK_TYPE(L, index, LUA_TUSERDATA);
    Userdata *userdata = index_to_value(L, index)->as.userdata;
    Value *value = find_user_value(userdata, number);
    L->top--;
    if (value == NULL) return false;
    value_copy(value, L->top);
    barrier_value(L->vm, &userdata->header, value);
    return true;
}
