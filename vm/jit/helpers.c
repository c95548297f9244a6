// Instructions in their general form, and returns that no compiled caller waits for. See helpers.h.
#include "vm/jit/helpers.h"

#include "vm/execute/coroutine.h"
#include "vm/execute/entry.h"
#include "vm/execute/unwind.h"
#include "vm/interpreter/field_access.h"
#include "vm/interpreter/operation.h"
#include "vm/jit/entries.h"
#include "vm/jit/life.h"
#include "vm/object/arithmetic.h"

// ---- What runs next ----

ALWAYS_INLINE Next drop_callers(const Vm *vm, const uint8_t *code) {
    Jit *jit = vm->jit;
    jit->next_code = code;
    return next_call(jit->memory.code + jit->routines[ROUTINE_GO_ON], vm->running->base, true);
}

ALWAYS_INLINE Next call_code(const CallSite *site, const Vm *vm, const lua_State *caller, const Activation *end,
                             const uint8_t *code) {
    const lua_State *L = vm->running;
    bool nests = L == caller && stack_offset(L, L->base) > site->frame && site->epoch == vm->jit_epoch &&
                 (uintptr_t)site >= end[-1].stack_limit;
    return nests ? next_call(code, L->base, false) : drop_callers(vm, code);
}

static NEVER_INLINE Next go_elsewhere_slowly(const CallSite *site, Vm *vm, const lua_State *caller,
                                             const Activation *end) {
    const uint8_t *code = entries_find(vm->running);
    return code != NULL ? call_code(site, vm, caller, end, code) : next_leave(STEP_RUN);
}

static NEVER_INLINE Next go_elsewhere(const CallSite *site, Vm *vm, const lua_State *caller, const Activation *end) {
    CodeOffset code = entries_find_ready(vm, vm->running);
    if (UNLIKELY(code == 0)) return go_elsewhere_slowly(site, vm, caller, end);
    return call_code(site, vm, caller, end, vm->jit->memory.code + code);
}

// Returns to the call site if its frame is the top one again, and nothing has happened that its code does not expect. A
// frame above it is run as a call from here, so the site can still be returned to.
ALWAYS_INLINE Next settle(const CallSite *site, Vm *vm, const lua_State *caller, Step step, const Activation *end) {
    if (step != STEP_RUN) {
        if ((step = entry_follow_steps(vm, step)) != STEP_RUN) return next_leave(step);
        // A C function may have started or stopped a recording.
        if (!life_suits_mode(vm)) return go_elsewhere_slowly(site, vm, caller, end);
    }
    const lua_State *L = vm->running;
    if (LIKELY(L == caller && stack_offset(L, L->base) == site->frame && site->epoch == vm->jit_epoch &&
               !entries_are_blocked(vm)))
        return next_return(L->base);
    return go_elsewhere(site, vm, caller, end);
}

static NEVER_INLINE Next return_plainly(CallSite *site, Vm *vm, Value *origin, int32_t count, const Activation *end) {
    lua_State *L = vm->running;
    Instruction *pc = link_pc(origin->link);
    int32_t wanted = (int32_t)instruction_c(*pc) - 1;
    L->base = (Value *)((char *)origin - instruction_a(*pc));
    L->pc = pc + 1;
    if (wanted != 1) L->top = results_move(origin, origin, count, wanted);
    return settle(site, vm, L, STEP_RUN, end);
}

static NEVER_INLINE Next return_specially(CallSite *site, Vm *vm, Value *origin, int32_t count, const Activation *end) {
    lua_State *L = vm->running;
    // The general form may put a value in front of them.
    for (int32_t index = count; index > 0; index--) value_copy(&origin[index], &origin[index - 1]);
    L->top = origin + 1 + count;
    return settle(site, vm, L, call_return_to_caller(L, origin, count), end);
}

// The first result is in `first`, and the others follow the function's slot, whose link is still there.
Next jit_finish_return(CallSite *site, Vm *vm, Value *base, Payload first, uint64_t results, const Activation *end) {
    lua_State *L = vm->running;
    Value *origin = base - 1;
    Link link = origin->link;
    int32_t count = (int32_t)(results >> 8);
    origin->as = first;
    origin->tag = (Tag)results;
    if (!(link & LINK_IS_SPECIAL)) return return_plainly(site, vm, origin, count, end);
    if (link_kind(link) != LINK_FROM_C) return return_specially(site, vm, origin, count, end);
    L->base = base - link_distance(link);
    L->top = origin + count;
    return next_leave(STEP_EXIT);
}

// ---- Tables ----

static Value *find_object(const lua_State *L, Opcode opcode) {
    bool is_upvalue = opcode >= OP_GET_GLOBAL && opcode <= OP_SET_UPVALUE_FIELD;
    return is_upvalue ? L->base[-1].as.lua_closure->upvalues[instruction_b(*L->pc)]->location : operand_b(L);
}

ALWAYS_INLINE const Value *find_key(const lua_State *L, Opcode opcode, Value *room) {
    if (opcode >= OP_GET_INDEX && opcode <= OP_SET_INDEX_CONSTANT) return operand_c(L);
    *room = opcode >= OP_GET_ITEM ? (Value){.as.integer = instruction_j(*L->pc), .tag = TAG_INTEGER}
                                  : (Value){.as = instruction_word(L->pc, WORD_KEY), .tag = TAG_SHORT_STRING};
    return room;
}

ALWAYS_INLINE Step get(lua_State *L) {
    Opcode opcode = instruction_opcode(*L->pc);
    Value room;
    const Value *object = find_object(L, opcode), *key = find_key(L, opcode, &room);
    if (opcode == OP_GET_METHOD) value_copy(operand_a(L) + 1, object);
    const Value *found = index_find(L->vm, object, key);
    if (found == NULL) return operation_get(L, object, key);
    value_copy(operand_a(L), found);
    return operation_next(L);
}

ALWAYS_INLINE Step set(lua_State *L) {
    Opcode opcode = instruction_opcode(*L->pc);
    Value room, constant;
    const Value *object = find_object(L, opcode), *key = find_key(L, opcode, &room), *value = operand_a(L);
    if (opcode == OP_SET_INDEX_CONSTANT) {
        constant = (Value){.as = instruction_word(L->pc, 1), .tag = (Tag)instruction_x(*L->pc)};
        value = &constant;
    }
    bool is_field = opcode < OP_GET_INDEX;
    Value *slot = NULL;
    if (object->tag == TAG_TABLE) {
        slot = opcode == OP_SET_GLOBAL ? global_find_for_store(L->vm, L->pc, object, value)
               : is_field              ? field_find_for_store(L, L->pc, object->as.table, value)
                                       : index_find_for_store(L->vm, object->as.table, key, value);
    }
    if (slot == NULL) return is_field ? operation_set_field(L, object) : operation_set(L, object, key, value);
    table_store(L->vm, object->as.table, slot, value);
    return operation_next(L);
}

// The general form of these two would take each table for one to measure.
ALWAYS_INLINE Step construct(lua_State *L) {
    Instruction word = *L->pc;
    bool is_record = instruction_opcode(word) == OP_NEW_RECORD;
    Object *cell = (is_record || instruction_opcode(word) == OP_NEW_TABLE) && !site_is_due(L->vm, word)
                       ? heap_try_new_object(L->vm, TAG_TABLE, table_bytes(site_slot_count(word)))
                       : NULL;
    if (cell == NULL) return operation_construct(L);
    Table *table = table_initialize(L->vm, cell, site_slot_count(word));
    if (is_record) {
        table_fill_record(table, instruction_shape(L->pc, 1), operand_a(L), instruction_b(word));
    } else {
        table->node_budget = (uint16_t)round_up_to_power_of_two(instruction_c(word));
    }
    value_set_table(operand_a(L), table);
    return operation_next(L);
}

// ---- Calls ----

// After a tail call or a return, another frame may stand where the site's did.
ALWAYS_INLINE void abandon(CallSite *site) {
    site->frame = NO_CALL_SITE;
}

ALWAYS_INLINE Step call_generally(CallSite *site, lua_State *L, Value *slot, int32_t count) {
    L->top = slot + 1 + count;
    if (!instruction_is_tail_call(*L->pc)) return call_begin(L, slot, link_from_pc(L->pc));
    if (!value_is_function(slot) || slot->tag == TAG_LUA_CLOSURE) abandon(site);
    return call_begin_tail(L, slot);
}

ALWAYS_INLINE bool has_room_for_c(const lua_State *L, const Value *slot, int32_t count) {
    return LIKELY(L->stack_limit - (slot + 1 + count) >= LUA_MINSTACK) && !VM_IS_STRESSED(L->vm, STRESS_STACK);
}

// Makes the frame, and calls the function that has been noted. Returns the count of its results.
ALWAYS_INLINE int32_t run_c_function(Vm *vm, lua_State *L, const Instruction *pc, Value *slot, int32_t count) {
    slot->link = link_from_pc(pc) | slot->tag;
    L->base = slot + 1;
    L->top = slot + 1 + count;
    return API_IS_CHECKED ? call_c_function(L, vm_noted_function(vm)) : vm_noted_function(vm)(L);
}

ALWAYS_INLINE bool can_return_from_c(const Vm *vm, const lua_State *L) {
    return LIKELY((atomic_load_explicit(&vm->requests, memory_order_relaxed) | L->last_to_close) == 0 &&
                  L == vm->running);
}

// Pops that frame, for the call instruction `word`. Returns the caller's base.
ALWAYS_INLINE Value *return_from_c(lua_State *L, Instruction word, int32_t count) {
    Value *slot = L->base - 1;
    int32_t wanted = (int32_t)instruction_c(word) - 1;
    if (LIKELY(wanted == 1 && count > 0)) {
        value_copy(slot, L->top - count);
    } else {
        L->top = results_move(slot, L->top - count, count, wanted);
    }
    return L->base = (Value *)((char *)slot - instruction_a(word));
}

ALWAYS_INLINE Step call_c(CallSite *site, lua_State *L, Value *slot, int32_t count, lua_CFunction function) {
    Instruction *pc = L->pc;
    if (!has_room_for_c(L, slot, count)) return call_generally(site, L, slot, count);
    vm_note_function(L->vm, function);
    count = run_c_function(L->vm, L, pc, slot, count);
    if (!can_return_from_c(L->vm, L)) {
        thread_restore(L);
        return count;
    }
    return_from_c(L, *pc, count);
    L->pc = pc + 1;
    return STEP_RUN;
}

ALWAYS_INLINE bool try_leaf(lua_State *L, const Builtin *builtin, Value *slot, int32_t count) {
    int32_t wanted = (int32_t)instruction_c(*L->pc) - 1;
    if (builtin->leaf == NULL || (builtin->leaf_is_partial && (uint32_t)wanted > 1)) return false;
    if (!builtin->leaf(L, slot, (uint32_t)count)) return false;
    if (UNLIKELY(vm_requests(L->vm) & REQUEST_SAMPLE)) vm_take_sample(L->vm, builtin);
    if (wanted != 1) L->top = results_move(slot, slot, 1, wanted);
    L->pc++;
    return true;
}

static Step call_control(CallSite *site, lua_State *L, Value *slot, int32_t count, BuiltinKind kind) {
    bool is_done = kind == BUILTIN_YIELD    ? coroutine_try_yield(L, L->pc, slot, count)
                   : kind == BUILTIN_RESUME ? coroutine_try_resume(L, L->pc, slot, count)
                                            : unwind_try_pcall(L, L->pc, slot, count);
    return is_done ? STEP_RUN : call_generally(site, L, slot, count);
}

ALWAYS_INLINE Step call(CallSite *site, lua_State *L, uint32_t number) {
    Value *slot = operand_a(L);
    int32_t count = number != OPEN_COUNT ? (int32_t)number : (int32_t)(L->top - slot) - 1;
    if (UNLIKELY(count > MAX_REGISTERS || hooks_want_calls(L->vm))) return call_generally(site, L, slot, count);
    lua_CFunction function = NULL;
    if (slot->tag == TAG_C_FUNCTION) {
        function = slot->as.c_function;
    } else if (slot->tag == TAG_BUILTIN) {
        const Builtin *builtin = slot->as.builtin;
        if (try_leaf(L, builtin, slot, count)) return STEP_RUN;
        if (builtin->kind >= BUILTIN_PCALL) return call_control(site, L, slot, count, builtin->kind);
        function = builtin->function;
    } else if (slot->tag == TAG_C_CLOSURE) {
        if (slot->as.c_closure->is_coroutine_wrapper) return call_control(site, L, slot, count, BUILTIN_RESUME);
        function = slot->as.c_closure->function;
    } else {
        return call_generally(site, L, slot, count);
    }
    return call_c(site, L, slot, count, function);
}

// ---- The rest ----

// In two cases the general form differs from the interpreter's own, in the sign of a NaN or of a zero.
static Step compute(lua_State *L, Opcode opcode) {
    const Value *left = operand_b(L);
    if (opcode == OP_ADD && left->tag == TAG_FLOAT && operand_c(L)->tag == TAG_FLOAT) {
        value_set_float(operand_a(L), float_add_variables(left->as.number, operand_c(L)->as.number));
    } else if (opcode == OP_SUBTRACT_INTEGER && left->tag == TAG_FLOAT && L->pc[1] == 0) {
        value_set_float(operand_a(L), left->as.number + 0.0);
    } else {
        return operation_arithmetic(L);
    }
    return operation_next(L);
}

ALWAYS_INLINE Step operate(CallSite *site, lua_State *L) {
    Opcode opcode = instruction_opcode(*L->pc);
    if (opcode >= OP_RETURN_NONE && opcode <= OP_RETURN_OPEN) abandon(site);
    if (opcode >= OP_ADD && opcode <= OP_FLOAT_DIVIDE && opcode != OP_LENGTH) return compute(L, opcode);
    return opcode >= OP_IF && opcode < OP_FOR_PREPARE ? operation_compare(L) : operation_execute(L);
}

ALWAYS_INLINE Step make_closure(lua_State *L) {
    lua_closure_instantiate(L, L->base[-1].as.lua_closure->prototype->children[instruction_j(*L->pc)], operand_a(L));
    return operation_move_on(L, 1);
}

#define DEFINE_HELPER(name, operation)                                                                               \
    static Next name(CallSite *site, Vm *vm, Value *base, Instruction *pc, uint32_t number, const Activation *end) { \
        lua_State *L = vm->running;                                                                                  \
        (void)number;                                                                                                \
        L->base = base;                                                                                              \
        L->pc = pc;                                                                                                  \
        *site = (CallSite){stack_offset(L, base), vm->jit_epoch};                                                    \
        return settle(site, vm, L, operation, end);                                                                  \
    }

DEFINE_HELPER(help_get, get(L))
DEFINE_HELPER(help_set, set(L))
DEFINE_HELPER(help_construct, construct(L))
DEFINE_HELPER(help_closure, make_closure(L))
DEFINE_HELPER(help_concat, operation_concat(L, instruction_c(*pc)))
DEFINE_HELPER(help_call, call(site, L, number))
DEFINE_HELPER(help_other, operate(site, L))

static NEVER_INLINE Next end_c_call_slowly(CallSite *site, lua_State *L, int32_t count, const Activation *end) {
    thread_restore(L);
    const Value *slot = L->base - 1;
    site->frame = stack_offset(L, slot) - instruction_register_a(*link_pc(slot->link));
    return settle(site, L->vm, L, count, end);
}

// The commonest helper by far, so it does nothing that it need not.
static Next help_call_c(CallSite *site, Vm *vm, Value *base, Instruction *pc, uint32_t number, const Activation *end) {
    lua_State *L = vm->running;
    Instruction word = *pc;
    Value *slot = register_at(base, instruction_a(word));
    if (!has_room_for_c(L, slot, (int32_t)number)) return help_call(site, vm, base, pc, number, end);
    site->epoch = vm->jit_epoch;
    int32_t count = run_c_function(vm, L, pc, slot, (int32_t)number);
    if (!can_return_from_c(vm, L) || UNLIKELY(site->epoch != vm->jit_epoch))
        return end_c_call_slowly(site, L, count, end);
    return next_return(return_from_c(L, word, count));
}

// After a switch, no return address is of any use.
ALWAYS_INLINE Next go_to_other_thread(CallSite *site, Vm *vm, const Activation *end) {
    CodeOffset code = entries_find_ready(vm, vm->running);
    if (UNLIKELY(code == 0)) return go_elsewhere_slowly(site, vm, NULL, end);
    return drop_callers(vm, vm->jit->memory.code + code);
}

#define DEFINE_SWITCH(name, try_switch)                                                                              \
    static Next name(CallSite *site, Vm *vm, Value *base, Instruction *pc, uint32_t number, const Activation *end) { \
        vm->running->base = base;                                                                                    \
        if (LIKELY(try_switch(vm->running, pc, register_at(base, instruction_a(*pc)), (int32_t)number)))             \
            return go_to_other_thread(site, vm, end);                                                                \
        return help_call(site, vm, base, pc, number, end);                                                           \
    }

DEFINE_SWITCH(help_resume, coroutine_try_resume)
DEFINE_SWITCH(help_yield, coroutine_try_yield)

static Next help_interpret(CallSite *site, Vm *vm, Value *base, Instruction *pc, uint32_t number,
                           const Activation *end) {
    (void)site, (void)number, (void)end;
    vm->running->base = base;
    vm->running->pc = pc;
    return next_leave(STEP_RUN);
}

const Helper helper_functions[HELPER_COUNT] = {
    [HELPER_GET] = help_get,
    [HELPER_SET] = help_set,
    [HELPER_CONSTRUCT] = help_construct,
    [HELPER_CLOSURE] = help_closure,
    [HELPER_CONCAT] = help_concat,
    [HELPER_CALL] = help_call,
    [HELPER_CALL_C] = help_call_c,
    [HELPER_OTHER] = help_other,
    [HELPER_RESUME] = help_resume,
    [HELPER_YIELD] = help_yield,
    [HELPER_INTERPRET] = help_interpret,
};
