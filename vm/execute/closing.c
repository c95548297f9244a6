// To-be-closed variables. See closing.h.
#include "vm/execute/closing.h"

#include "vm/execute/entry.h"
#include "vm/execute/error.h"
#include "vm/object/table.h"

void closing_mark(lua_State *L, Value *slot) {
    if (value_is_false(slot)) return;
    if (value_find_metamethod(L->vm, slot, META_CLOSE) == NULL) {
        Frame frame = frame_top(L);
        const char *name = "(C temporary)";
        if (frame_is_lua(&frame))
            name = prototype_find_local(frame_prototype(&frame), (uint32_t)(slot - L->base), frame_offset(&frame));
        error_raise(L, "variable '%s' got a non-closable value", name != NULL ? name : "(temporary)");
    }
    slot->aux = L->last_to_close;
    L->last_to_close = stack_offset(L, slot);
}

static Value *unlist_highest(lua_State *L) {
    Value *slot = L->stack + L->last_to_close;
    L->last_to_close = slot->aux;
    return slot;
}

// One that has been removed since is nil, and calling that gives the error.
static const Value *close_method(const lua_State *L, const Value *variable) {
    return slot_or_nil(value_find_metamethod(L->vm, variable, META_CLOSE));
}

Step closing_begin_next(lua_State *L, uint32_t state) {
    const Value *variable = unlist_highest(L);
    return call_metamethod(L, close_method(L, variable), variable, &nil_value, NULL, FINISH_GENERALLY, state);
}

Value *closing_push_with_error(lua_State *L) {
    Value *variable = unlist_highest(L);
    value_copy(&variable[1], L->top - 1);
    value_copy(&variable[2], close_method(L, variable));
    value_copy(&variable[3], variable);
    value_copy(&variable[4], &variable[1]);
    L->top = variable + 5;
    return variable + 2;
}

void closing_close_from_c(lua_State *L, uint32_t level) {
    while (closing_is_pending(L, L->stack + level)) {
        const Value *variable = unlist_highest(L);
        call_metamethod_from_c(L, close_method(L, variable), variable, &nil_value, NULL);
        L->top--;
    }
}
