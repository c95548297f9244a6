// Prototypes, closures and upvalues. See function.h.
#include "vm/object/function.h"

#include "vm/heap/allocate.h"
#include "vm/heap/barrier.h"
#include "vm/heap/code_space.h"

#include <string.h>

Prototype *prototype_create(lua_State *L) {
    Prototype *prototype = (Prototype *)heap_new_object(L, TAG_PROTOTYPE, sizeof(Prototype));
    *prototype = (Prototype){.header = prototype->header, .id = ++L->vm->last_prototype_id};
    return prototype;
}

void prototype_set_code(lua_State *L, Prototype *prototype, const Instruction *code, uint32_t length) {
    Instruction *copy = code_space_allocate(L, prototype, length);
    memcpy(copy, code, length * sizeof(Instruction));
    prototype->code = copy;
    prototype->code_length = length;
    barrier_any(L->vm, &prototype->header);
}

const LineRun *prototype_find_run(const Prototype *prototype, uint32_t offset) {
    if (prototype->line_count == 0) return NULL;
    const LineRun *run = prototype->lines;
    for (uint32_t count = prototype->line_count; count > 1; count -= count / 2) {
        if (run[count / 2].offset <= offset) run += count / 2;
    }
    return run;
}

int prototype_find_line(const Prototype *prototype, uint32_t offset) {
    const LineRun *run = prototype_find_run(prototype, offset);
    return run != NULL ? run->line : -1;
}

const char *prototype_find_local(const Prototype *prototype, uint32_t index, uint32_t offset) {
    for (uint32_t position = 0; position < prototype->local_count; position++) {
        const LocalInfo *local = &prototype->locals[position];
        if (local->start_offset > offset) break;
        if (offset < local->end_offset && index-- == 0) return local->name->bytes;
    }
    return NULL;
}

void lua_closure_initialize(LuaClosure *closure, Prototype *prototype) {
    closure->frame_bytes = (uint16_t)(prototype->register_count * REGISTER_SCALE);
    closure->plain_arguments = prototype->is_vararg ? VARARG_FUNCTION : prototype->parameter_count;
    closure->prototype = prototype;
}

ALWAYS_INLINE LuaClosure *new_lua_closure(lua_State *L, Prototype *prototype) {
    uint8_t count = prototype->upvalue_count;
    LuaClosure *closure =
        (LuaClosure *)heap_new_object(L, TAG_LUA_CLOSURE, sizeof(LuaClosure) + count * sizeof(Upvalue *));
    lua_closure_initialize(closure, prototype);
    return closure;
}

LuaClosure *lua_closure_create(lua_State *L, Prototype *prototype) {
    LuaClosure *closure = new_lua_closure(L, prototype);
    closure->header.extra = prototype->upvalue_count;
    for (uint32_t index = 0; index < prototype->upvalue_count; index++) closure->upvalues[index] = NULL;
    return closure;
}

CClosure *c_closure_create(lua_State *L, lua_CFunction function, int upvalue_count) {
    size_t bytes = sizeof(CClosure) + (size_t)upvalue_count * sizeof(Value);
    CClosure *closure = (CClosure *)heap_new_object(L, TAG_C_CLOSURE, bytes);
    closure->header.extra = (uint8_t)upvalue_count;
    closure->is_coroutine_wrapper = false;
    closure->function = function;
    for (int index = 0; index < upvalue_count; index++) value_set_nil(&closure->upvalues[index]);
    return closure;
}

void lua_closure_create_upvalues(lua_State *L, LuaClosure *closure) {
    for (uint32_t index = 0; index < closure->header.extra; index++) {
        Upvalue *upvalue = (Upvalue *)heap_new_object(L, TAG_UPVALUE, sizeof(Upvalue));
        upvalue->location = &upvalue->closed;
        value_set_nil(&upvalue->closed);
        closure->upvalues[index] = upvalue;
        barrier_any(L->vm, &closure->header);
    }
}

ALWAYS_INLINE Upvalue *capture(lua_State *L, Value *slot) {
    Upvalue **link = &L->open_upvalues;
    while (*link != NULL && (*link)->location > slot) link = &(*link)->next_open;
    if (*link != NULL && (*link)->location == slot) return *link;
    // A thread holds its open upvalues strongly, so `link` outlives a collection.
    Upvalue *upvalue = (Upvalue *)heap_new_object(L, TAG_UPVALUE, sizeof(Upvalue));
    upvalue->location = slot;
    upvalue->next_open = *link;
    *link = upvalue;
    return upvalue;
}

Upvalue *upvalue_capture(lua_State *L, Value *slot) {
    return capture(L, slot);
}

void lua_closure_instantiate(lua_State *L, Prototype *prototype, Value *slot) {
    L->top = slot;
    LuaClosure *closure = new_lua_closure(L, prototype);
    value_set_object(slot, &closure->header);
    L->top = slot + 1;
    Value *base = L->base;
    Upvalue *const *enclosing = base[-1].as.lua_closure->upvalues;
    Upvalue **upvalue = closure->upvalues;
    const UpvalueInfo *info = prototype->upvalues;
    for (uint8_t index = 0, count = prototype->upvalue_count; index < count; index++) {
        if (!info[index].is_register) {
            upvalue[index] = enclosing[info[index].index];
            continue;
        }
        // A collection must see only the upvalues that are set.
        closure->header.extra = index;
        barrier_any(L->vm, &closure->header);
        upvalue[index] = capture(L, base + info[index].index);
    }
    closure->header.extra = prototype->upvalue_count;
    barrier_any(L->vm, &closure->header);
}

void upvalues_close(lua_State *L, const Value *level) {
    while (L->open_upvalues != NULL && L->open_upvalues->location >= level) {
        Upvalue *upvalue = L->open_upvalues;
        L->open_upvalues = upvalue->next_open;
        value_copy(&upvalue->closed, upvalue->location);
        upvalue->location = &upvalue->closed;
        barrier_value(L->vm, &upvalue->header, &upvalue->closed);
    }
}
