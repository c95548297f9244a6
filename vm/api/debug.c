// The C API: the debug interface.
#include "vm/api/checks.h"
#include "vm/api/index.h"
#include "vm/execute/debug_frame.h"
#include "vm/execute/hooks.h"
#include "vm/execute/stack.h"
#include "vm/execute/type_error.h"
#include "vm/jit/jit.h"
#include "vm/object/builtin.h"
#include "vm/object/table.h"

#include <string.h>

int lua_getstack(lua_State *L, int level, lua_Debug *record) {
    if (level < 0) return false;
    Frame frame = frame_top(L);
    while (frame_is_hidden(&frame) || level-- > 0) {
        if (!frame_step_out(&frame)) return false;
    }
    record->private_frame = frame_pack(L, &frame);
    return true;
}

static const Prototype *prototype_of(const Value *function) {
    return function->tag == TAG_LUA_CLOSURE ? function->as.lua_closure->prototype : NULL;
}

static void describe_source(const Prototype *prototype, lua_Debug *record) {
    const String *source = prototype != NULL ? prototype->source : NULL;
    record->source = source != NULL ? source->bytes : prototype != NULL ? "=?" : "=[C]";
    record->srclen = source != NULL ? source->length : strlen(record->source);
    record->linedefined = prototype != NULL ? prototype->first_line : -1;
    record->lastlinedefined = prototype != NULL ? prototype->last_line : -1;
    record->what = prototype == NULL ? "C" : prototype->first_line == 0 ? "main" : "Lua";
    name_chunk(record->short_src, record->source, record->srclen);
}

static bool is_tail_called(const Frame *frame) {
    return frame != NULL && (frame_origin(frame->base)->link & LINK_IS_TAIL);
}

static void describe_name(const Frame *frame, lua_Debug *record) {
    ValueName name = {NULL, NULL};
    if (frame != NULL && !is_tail_called(frame)) {
        Frame caller = *frame;
        // A message handler goes by the name of the operation that failed.
        bool has_caller = frame_step_out(&caller);
        if (has_caller && link_kind(frame_function(&caller)->link) == LINK_HIDDEN_OTHER) frame_step_out(&caller);
        if (has_caller) name = frame_name_callee(&caller);
    }
    record->namewhat = name.kind != NULL ? name.kind : "";
    record->name = name.kind != NULL ? name.name : NULL;
}

// Only a frame whose call or return hook is running has values in transfer.
static void describe_transfer(const lua_State *L, const Frame *frame, lua_Debug *record) {
    bool is_hooked = false;
    for (Frame above = frame_top(L); frame != NULL && above.base > frame->base;) {
        is_hooked = link_kind(above.base[-1].link) == LINK_HIDDEN_HOOK;
        frame_step_out(&above);
    }
    record->ftransfer = is_hooked ? L->first_transfer : 0;
    record->ntransfer = is_hooked ? L->transfer_count : 0;
}

// `frame` is NULL for a function that is not running.
static bool describe(const lua_State *L, char option, const Value *function, const Frame *frame, lua_Debug *record) {
    const Prototype *prototype = prototype_of(function);
    switch (option) {
    case 'S': describe_source(prototype, record); break;
    case 'n': describe_name(frame, record); break;
    case 'r': describe_transfer(L, frame, record); break;
    case 't': record->istailcall = (char)is_tail_called(frame); break;
    case 'l':
        record->currentline =
            frame != NULL && prototype != NULL ? prototype_find_line(prototype, frame_offset(frame)) : -1;
        break;
    case 'u':
        record->nups = value_is_object(function) ? function->as.object->extra : 0;
        record->nparams = prototype != NULL ? prototype->parameter_count : 0;
        record->isvararg = (char)(prototype == NULL || prototype->is_vararg);
        break;
    default: return option == 'f' || option == 'L';
    }
    return true;
}

// Replaces the function on top of the stack with the set of its lines.
static void replace_with_lines(lua_State *L) {
    const Prototype *prototype = prototype_of(L->top - 1);
    if (prototype == NULL) {
        value_set_nil(L->top - 1);
        return;
    }
    Table *lines = table_create(L, L->top, 0, 0);
    for (uint32_t index = 0; index < prototype->line_count; index++)
        table_set_integer(L, lines, prototype->lines[index].line, &(Value){.tag = TAG_TRUE});
    L->top--;
    value_set_table(L->top - 1, lines);
    barrier_thread(L);
}

int lua_getinfo(lua_State *L, const char *options, lua_Debug *record) {
    if (options[0] == '>') CHECK_TYPE(L, -1, LUA_TFUNCTION);
    CHECK_PUSH(L, (strchr(options, 'f') != NULL) + (strchr(options, 'L') != NULL) - (options[0] == '>'));
    bool is_running = options[0] != '>';
    Frame frame = is_running ? frame_unpack(L, record->private_frame) : (Frame){NULL, NULL, NULL};
    Value function;
    value_copy(&function, is_running ? frame_function(&frame) : --L->top);
    bool is_valid = true;
    for (const char *option = options + !is_running; *option != '\0'; option++)
        is_valid &= describe(L, *option, &function, is_running ? &frame : NULL, record);
    if (strchr(options, 'f') != NULL) stack_push(L, &function);
    if (strchr(options, 'L') != NULL) {
        stack_push(L, &function);
        replace_with_lines(L);
    }
    return is_valid;
}

static const char *find_local(const lua_State *L, const lua_Debug *record, int number, Value **out_slot) {
    const Value *base = frame_unpack(L, record->private_frame).base;
    Frame frame = frame_top(L);
    while (frame.base > base && frame_step_out(&frame)) continue;
    bool is_lua = frame_is_lua(&frame);
    if (number < 0 && is_lua && frame_prototype(&frame)->is_vararg) {
        int32_t count = frame_vararg_count(frame.base);
        if (number < -count) return NULL;
        *out_slot = frame_function(&frame) - count - number - 1;
        return "(vararg)";
    }
    if (number <= 0) return NULL;
    const char *name =
        is_lua ? prototype_find_local(frame_prototype(&frame), (uint32_t)number - 1, frame_offset(&frame)) : NULL;
    if (name == NULL && number > frame.limit - frame.base) return NULL;
    *out_slot = frame.base + (number - 1);
    return name != NULL ? name : is_lua ? "(temporary)" : "(C temporary)";
}

const char *lua_getlocal(lua_State *L, const lua_Debug *record, int number) {
    if (record == NULL) {
        CHECK_VALUES(L, 1);
        const Prototype *prototype = prototype_of(L->top - 1);
        bool is_parameter = prototype != NULL && number >= 1 && number <= prototype->parameter_count;
        return is_parameter ? prototype_find_local(prototype, (uint32_t)number - 1, 0) : NULL;
    }
    Value *slot = NULL;
    const char *name = find_local(L, record, number, &slot);
    CHECK_PUSH(L, name != NULL);
    // A register that has not been written yet may hold the bookkeeping of a frame that was there before.
    if (name != NULL) stack_push(L, slot->tag == TAG_INTERNAL ? &nil_value : slot);
    return name;
}

const char *lua_setlocal(lua_State *L, const lua_Debug *record, int number) {
    CHECK_POP(L, 1);
    Value *slot = NULL;
    const char *name = find_local(L, record, number, &slot);
    if (name != NULL) value_copy(slot, --L->top);
    jit_forget_frames(L->vm);
    return name;
}

typedef struct UpvalueReference {
    const char *name; // NULL if there is no such upvalue
    Value *value;
    Object *owner;
} UpvalueReference;

static UpvalueReference find_upvalue(const Value *function, int number) {
    bool is_closure = function->tag == TAG_C_CLOSURE || function->tag == TAG_LUA_CLOSURE;
    if (!is_closure || number < 1 || number > function->as.object->extra) return (UpvalueReference){NULL, NULL, NULL};
    if (function->tag == TAG_C_CLOSURE)
        return (UpvalueReference){"", &function->as.c_closure->upvalues[number - 1], function->as.object};
    Upvalue *upvalue = function->as.lua_closure->upvalues[number - 1];
    const String *name = function->as.lua_closure->prototype->upvalues[number - 1].name;
    return (UpvalueReference){name != NULL ? name->bytes : "(no name)", upvalue->location, &upvalue->header};
}

const char *lua_getupvalue(lua_State *L, int index, int number) {
    CHECK_ACCEPTABLE(L, index);
    UpvalueReference upvalue = find_upvalue(index_to_value(L, index), number);
    CHECK_PUSH(L, upvalue.name != NULL);
    if (upvalue.name != NULL) stack_push(L, upvalue.value);
    barrier_thread(L);
    return upvalue.name;
}

const char *lua_setupvalue(lua_State *L, int index, int number) {
    CHECK_POP(L, 1);
    CHECK_ACCEPTABLE(L, index);
    UpvalueReference upvalue = find_upvalue(index_to_value(L, index), number);
    if (upvalue.name == NULL) return NULL;
    value_copy(upvalue.value, --L->top);
    barrier_value(L->vm, upvalue.owner, upvalue.value);
    return upvalue.name;
}

void *lua_upvalueid(lua_State *L, int index, int number) {
    CHECK_TYPE(L, index, LUA_TFUNCTION);
    const Value *function = index_to_value(L, index);
    UpvalueReference upvalue = find_upvalue(function, number);
    return function->tag == TAG_LUA_CLOSURE ? (void *)upvalue.owner : (void *)upvalue.value;
}

void lua_upvaluejoin(lua_State *L, int index, int number, int other_index, int other_number) {
    CHECK_LUA_UPVALUE(L, index, number);
    CHECK_LUA_UPVALUE(L, other_index, other_number);
    LuaClosure *closure = index_to_value(L, index)->as.lua_closure;
    closure->upvalues[number - 1] = index_to_value(L, other_index)->as.lua_closure->upvalues[other_number - 1];
    barrier_any(L->vm, &closure->header);
    if (!L->vm->has_joined_upvalues) jit_discard(L->vm, "upvalues were joined");
    L->vm->has_joined_upvalues = true;
}

// Only atomic stores, so that a signal handler or another thread may call it.
void lua_sethook(lua_State *L, lua_Hook hook, int mask, int period) {
    if (hook == NULL || mask == 0) {
        hook = NULL;
        mask = 0;
    }
    atomic_store(&L->hook, hook);
    atomic_store(&L->hook_period, period);
    atomic_store(&L->hook_countdown, period);
    atomic_store(&L->hook_mask, (uint8_t)mask);
    vm_request(L->vm, REQUEST_HOOKS);
}

lua_Hook lua_gethook(lua_State *L) {
    return atomic_load(&L->hook);
}
int lua_gethookmask(lua_State *L) {
    return hooks_mask(L);
}
int lua_gethookcount(lua_State *L) {
    return atomic_load(&L->hook_period);
}
