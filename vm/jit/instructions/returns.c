// Returns, and what a caller does with the results. See instructions.h.
//
// A root returns with BASE as it was called, its first result or nil in two registers, the count in a third, and any
// other results after its function's slot. It never reads its link: the caller's code knows what that would say.
#include "vm/jit/instructions/instructions.h"

#include "vm/execute/call.h"

enum { COUNTED_ATTEMPTS = 3, MAX_KNOWN_RESULTS = 8, OPEN = -1 };

// ---- In the caller ----

bool finish_call(Compiler *c, uint32_t slot, uint32_t count) {
    int32_t wanted = wanted_by(c->word);
    for (int32_t index = (int32_t)count; index < wanted; index++)
        slot_set_constant(c, slot + (uint32_t)index, nil_value);
    c->context.at.open_end = wanted == OPEN ? (uint8_t)(slot + count) : 0;
    return go_on(c);
}

// How many of a frame's results its caller takes.
static int32_t count_wanted(const JitFrame *frame) {
    if (frame->kind > CALLED_BY_PCALL) return frame->kind != CALLED_TO_DISCARD;
    int32_t wanted = wanted_by(*frame_pc(frame->parent, frame->call_offset));
    return frame->kind == CALLED_BY_PCALL && wanted > 0 ? wanted - 1 : wanted;
}

// Pops the frame, whose results are in the slots from `first`. With a count of OPEN, `L->top` says where they end.
static void return_to_caller(Compiler *c, uint32_t first, int32_t count) {
    Position *at = &c->context.at;
    const JitFrame *frame = at->frame;
    int32_t wanted = count_wanted(frame);
    if (wanted != OPEN && count > wanted) count = wanted;
    at->frame = frame->parent;
    at->offset = frame->call_offset;
    at->phase = AT_INSTRUCTION;
    at->open_end = 0;
    c->pc = present_pc(c);
    c->word = *c->pc;
    c->unpolled = (Unpolled){NULL, at->offset};
    if (count == 0 && frame->kind > CALLED_BY_PCALL) slot_set_constant(c, first = frame->slot, nil_value);
    uint32_t to = slot_a(c);
    switch (frame->kind) {
    case CALLED_TO_TEST: branch_on_truth(c, first, jumps_if_true(c->word)); return;
    case CALLED_TO_STORE:
        slot_move(c, slot_a(c), first);
        go_on(c);
        return;
    case CALLED_TO_DISCARD: go_on(c); return;
    case CALLED_BY_PCALL:
        emit_move(&c->as, SCRATCH, FIELD(VM, Vm, running));
        emit_update(&c->as, ADD, FIELD(SCRATCH, lua_State, pcall_depth), -1, FOUR_BYTES);
        slot_set_constant(c, to++, (Value){.tag = TAG_TRUE});
        if (count == OPEN) slot_write_back(c, slot_a(c)); // nothing is kept of a list whose end is not known
        break;
    case CALLED_PLAINLY: break;
    }
    for (int32_t index = 0; index < count; index++) slot_move(c, to + (uint32_t)index, first + (uint32_t)index);
    if (count == OPEN) {
        go_on(c);
    } else {
        finish_call(c, slot_a(c), to - slot_a(c) + (uint32_t)count);
    }
}

// For more than one result, whatever their count.
static int32_t take_any_count(Compiler *c, uint32_t slot, int32_t wanted) {
    Assembler *as = &c->as;
    for (int32_t index = 1; index < wanted; index++) {
        Jump is_there = emit_jump_if(as, (Test){in_register(RESULT_COUNT), GREATER, immediate(index), FOUR_BYTES});
        emit_store(as, tag_of(slot_memory(slot + (uint32_t)index)), immediate(TAG_NIL), BYTE);
        jump_land_here(as, is_there);
    }
    if (wanted != OPEN) return wanted;
    emit_shift(as, SHIFT_LEFT, RESULT_COUNT, in_register(RESULT_COUNT), immediate(4));
    emit_address(as, RESULT_COUNT, indexed(BASE, RESULT_COUNT, 0, slot_memory(slot).value));
    emit_move(as, HELPER_NUMBER, FIELD(VM, Vm, running));
    emit_store(as, FIELD(HELPER_NUMBER, lua_State, top), in_register(RESULT_COUNT), WORD);
    return OPEN;
}

// Takes the results of a real call. A caller that wants at most one need not know how many came. Any other guards the
// count that it sees now, and after a few such attempts takes any count.
void compile_results(Compiler *c) {
    Assembler *as = &c->as;
    uint32_t slot = c->context.at.frame->slot;
    int32_t wanted = count_wanted(c->context.at.frame), count = wanted;
    if (wanted != 0 && !c->has_live_registers) compiler_defer(c);
    Value hint = c->result_hint;
    bool is_counted = wanted == 0 || wanted == 1;
    if (!is_counted && c->attempt < COUNTED_ATTEMPTS && c->result_count_hint <= MAX_KNOWN_RESULTS &&
        slot + MAX_KNOWN_RESULTS < MAX_SLOTS) {
        count = (int32_t)c->result_count_hint;
        guard(c, (Test){in_register(RESULT_COUNT), EQUAL, immediate(count), FOUR_BYTES});
        is_counted = true;
    }
    if (count != 0 && is_counted && c->attempt < TYPED_ATTEMPTS) {
        guard(c, (Test){in_register(RESULT_TAG), EQUAL, immediate(hint.tag), BYTE});
        slot_load_early(c, slot, in_register(RESULT_PAYLOAD), hint.tag);
    } else if (count != 0) {
        emit_store(as, slot_memory(slot), in_register(RESULT_PAYLOAD), WORD);
        emit_store(as, tag_of(slot_memory(slot)), in_register(RESULT_TAG), BYTE);
        slot_set_in_memory(c, slot, TAG_UNKNOWN);
    }
    if (!is_counted) count = take_any_count(c, slot, wanted);
    for (uint32_t index = 0; wanted != 0 && index < c->result_count_hint && slot + index < MAX_SLOTS; index++)
        slot_set_hint(c, slot + index, index == 0 ? hint : c->live_stack[slot + index]);
    if (wanted != 0) slot_set_hint(c, slot, hint);
    return_to_caller(c, slot, count);
}

// ---- In the callee ----

bool guard_unwatched(Compiler *c) {
    const Prototype *prototype = present_prototype(c);
    if (c->context.at.frame->parent != NULL) return true;
    if (prototype->is_watched || prototype->first_line != 0) return !prototype->is_watched;
    if (c->vm->callbacks.on_chunk_return != NULL) return false;
    guard(c, words_are(FIELD(VM, Vm, callbacks.on_chunk_return), EQUAL, immediate(0)));
    return true;
}

void close_for_return(Compiler *c) {
    Opcode opcode = instruction_opcode(c->word);
    if (opcode != OP_RETURN_NONE && opcode != OP_RETURN_ONE && instruction_x(c->word) != 0)
        close_upvalues(c, FUNCTION_SLOT + 1);
}

void leave_varargs(Compiler *c) {
    Assembler *as = &c->as;
    emit_move(as, RESULT_COUNT, in_register(BASE));
    emit_shift(as, SHIFT_RIGHT, SCRATCH, tag_of(slot_memory(FUNCTION_SLOT)), immediate(LINK_DISTANCE_SHIFT));
    emit_shift(as, SHIFT_LEFT, SCRATCH, in_register(SCRATCH), immediate(4));
    emit_integer(as, SUBTRACT, BASE, in_register(BASE), in_register(SCRATCH));
}

static void load_first_result(Compiler *c, Operand value) {
    emit_move(&c->as, RESULT_PAYLOAD, value);
    emit_load(&c->as, RESULT_TAG, tag_of(value), BYTE);
}

static void return_from_root(Compiler *c, uint32_t first, uint32_t count) {
    Assembler *as = &c->as;
    close_for_return(c);
    bool is_vararg = present_prototype(c)->is_vararg;
    if (is_vararg) {
        for (uint32_t index = 0; index < count; index++) slot_write_back(c, first + index);
        leave_varargs(c);
    }
    Operand from = in_memory(is_vararg ? RESULT_COUNT : BASE, slot_memory(first).value);
    Tag tag = count > 0 ? slot_at(c, first)->tag : TAG_NIL;
    if (count > 0 && (is_vararg || tag == TAG_UNKNOWN)) {
        load_first_result(c, from);
    } else {
        if (tag_has_payload(tag)) emit_move(as, RESULT_PAYLOAD, slot_payload(c, first));
        emit_move(as, RESULT_TAG, immediate(tag));
    }
    for (uint32_t index = 1; index < count; index++) {
        Operand to = slot_memory(FUNCTION_SLOT + index), value = offset_by(from, index * (int64_t)sizeof(Value));
        if (!is_vararg) slot_store(c, to, first + index);
        if (is_vararg) emit_store(as, to, value, WORD);
        if (is_vararg) emit_store(as, tag_of(to), tag_of(value), BYTE);
    }
    emit_move(as, RESULT_COUNT, immediate(count));
    emit_return(as);
}

// Moves an open list to the slot that the function was called in, and returns the base after that.
static MACHINE_CALL Value *gather_results(const Vm *vm, Value *base, const Value *first) {
    lua_State *L = vm->running;
    Value *origin = frame_origin(base);
    int32_t count = (int32_t)(L->top - first);
    L->top = results_move(origin, first, count, LUA_MULTRET);
    if (count == 0) value_set_nil(origin);
    return origin + 1;
}

static void return_open_list(Compiler *c, uint32_t first) {
    Assembler *as = &c->as;
    close_for_return(c);
    for (uint32_t slot = first; slot < c->live_end; slot++) slot_write_back(c, slot);
    slots_forget_from(c, FUNCTION_SLOT + 1);
    memos_forget_all(c);
    CALL_PURE(c, gather_results, in_register(VM), slot_memory(FUNCTION_SLOT + 1), slot_memory(first));
    emit_move(as, BASE, in_register(SCRATCH));
    emit_move(as, SCRATCH, FIELD(VM, Vm, running));
    emit_integer(as, SUBTRACT, RESULT_COUNT, FIELD(SCRATCH, lua_State, top), in_register(BASE));
    emit_shift(as, SHIFT_RIGHT_SIGNED, RESULT_COUNT, in_register(RESULT_COUNT), immediate(4));
    emit_integer(as, ADD, RESULT_COUNT, in_register(RESULT_COUNT), immediate(1));
    load_first_result(c, slot_memory(FUNCTION_SLOT));
    emit_return(as);
}

bool compile_return(Compiler *c) {
    Opcode opcode = instruction_opcode(c->word);
    bool is_root = c->context.at.frame->parent == NULL;
    if (!guard_unwatched(c)) return false;
    if (opcode >= OP_RETURN && instruction_x(c->word) & CLOSE_VARIABLES && !guard_nothing_to_close(c)) return false;
    bool is_counted = guard_open_end(c);
    if (!is_counted && !is_root) return false;
    exits_poll_for_sample(c);
    uint32_t first = slot_a(c);
    uint32_t count = opcode == OP_RETURN_OPEN ? c->context.at.open_end - first
                     : opcode == OP_RETURN    ? instruction_b(c->word)
                                              : opcode == OP_RETURN_ONE;
    if (!is_root) {
        return_to_caller(c, first, (int32_t)count);
        return true;
    }
    if (is_counted) {
        return_from_root(c, first, count);
    } else {
        return_open_list(c, first);
    }
    return c->has_ended = true;
}
