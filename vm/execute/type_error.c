// Errors about operands. See type_error.h.
#include "vm/execute/type_error.h"

#include "vm/execute/error.h"
#include "vm/object/arithmetic.h"
#include "vm/object/table.h"

#include <string.h>

const char *value_type_name(const Vm *vm, const Value *value) {
    bool has_own_metatable = value->tag == TAG_TABLE || value->tag == TAG_USERDATA;
    const Value *name = has_own_metatable ? value_find_metamethod(vm, value, META_NAME) : NULL;
    return name != NULL && value_is_string(name) ? name->as.string->bytes : type_name(value_type(value));
}

ValueName frame_name_callee(const Frame *caller) {
    if (frame_is_lua(caller)) return name_callee(frame_prototype(caller), frame_offset(caller));
    LinkKind kind = link_kind(frame_function(caller)->link);
    if (kind == LINK_HIDDEN_HOOK) return (ValueName){"hook", "?"};
    if (kind == LINK_HIDDEN_FINALIZER) return (ValueName){"metamethod", "__gc"};
    return (ValueName){NULL, NULL};
}

static ValueName name_operand(const lua_State *L, const Value *operand) {
    Frame frame = frame_top(L);
    if (!frame_is_lua(&frame)) return (ValueName){NULL, NULL};
    const LuaClosure *closure = frame_function(&frame)->as.lua_closure;
    // Below the frame, an open upvalue cannot be mistaken for a register.
    for (uint32_t index = 0; index < closure->header.extra; index++) {
        if (closure->upvalues[index]->location != operand) continue;
        const String *name = closure->prototype->upvalues[index].name;
        return (ValueName){"upvalue", name != NULL ? name->bytes : "?"};
    }
    uintptr_t distance = (uintptr_t)operand - (uintptr_t)frame.base;
    if (distance >= closure->frame_bytes) return (ValueName){NULL, NULL};
    return name_register(closure->prototype, frame_offset(&frame), (uint32_t)(distance / sizeof(Value)));
}

static NO_RETURN void raise_named(lua_State *L, const Value *operand, const char *action, ValueName name) {
    const char *type = value_type_name(L->vm, operand);
    if (name.kind == NULL) error_raise(L, "attempt to %s a %s value", action, type);
    error_raise(L, "attempt to %s a %s value (%s '%s')", action, type, name.kind, name.name);
}

void error_bad_operand(lua_State *L, const Value *operand, const char *action) {
    raise_named(L, operand, action, name_operand(L, operand));
}

void error_not_callable(lua_State *L, const Value *callee) {
    Frame frame = frame_top(L);
    raise_named(L, callee, "call", frame_name_callee(&frame));
}

void error_bad_arithmetic(lua_State *L, int operation, const Value *left, const Value *right) {
    if (!value_is_number(left) || !value_is_number(right)) {
        const char *action = operation_is_bitwise(operation) ? "perform bitwise operation on" : "perform arithmetic on";
        error_bad_operand(L, value_is_number(left) ? right : left, action);
    }
    if (operation == LUA_OPMOD) error_raise(L, "attempt to perform 'n%%0'");
    if (operation == LUA_OPIDIV) error_raise(L, "attempt to divide by zero");
    int64_t integer = 0;
    ValueName name = name_operand(L, number_to_integer(left, &integer) ? right : left);
    if (name.kind == NULL) error_raise(L, "number has no integer representation");
    error_raise(L, "number (%s '%s') has no integer representation", name.kind, name.name);
}

void error_bad_comparison(lua_State *L, const Value *left, const Value *right) {
    const char *left_type = value_type_name(L->vm, left);
    const char *right_type = value_type_name(L->vm, right);
    if (strcmp(left_type, right_type) == 0) error_raise(L, "attempt to compare two %s values", left_type);
    error_raise(L, "attempt to compare %s with %s", left_type, right_type);
}
