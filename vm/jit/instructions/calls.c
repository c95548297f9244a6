// Calls of Lua functions, inlined or real, and the choice among kinds of callee. See instructions.h.
//
// A real call makes the frame that the interpreter would, moves BASE to it, and calls the version of the callee that
// suits the arguments, which may stay in their registers. An inlined call only adds a frame to the context. Its link is
// one more dirty value, which is written if something may look.
#include "vm/jit/instructions/instructions.h"

#include "vm/execute/error.h"
#include "vm/jit/versions.h"
#include "vm/object/builtin.h"

enum {
    KNOWN_CALLEE_ATTEMPTS = 3,
    MAX_INLINING_DEPTH = 4,
    MAX_WORDS_INLINED_ANYWHERE = 24,
    MAX_WORDS_INLINED_IN_LOOPS = 120,
};

typedef struct Call {
    uint32_t slot;
    uint32_t count;
    CallKind kind;
    bool is_tail;
    JitFunction *callee;      // NULL if any Lua function that takes at most `parameter_count` will do
    uint32_t parameter_count; // exactly that many, for a vararg one
    bool is_vararg;
    bool follows_arguments; // it is a `__call`, which has yet to be put in front of them
} Call;

// ---- Inlining ----

static bool is_in_loop(const Compiler *c) {
    const JitFrame *frame = c->context.at.frame;
    uint32_t offset = c->context.at.offset;
    for (; frame->parent != NULL; frame = frame->parent) offset = frame->call_offset;
    return frame->function->words[offset].flags & WORD_IN_LOOP;
}

static bool should_inline(Compiler *c, const Call *call) {
    const JitFrame *frame = c->context.at.frame;
    if (call->callee == NULL || call->kind == CALLED_BY_PCALL) return false;
    const Prototype *prototype = call->callee->record.prototype;
    if (prototype->is_vararg || prototype->first_line == 0 || frame->depth >= MAX_INLINING_DEPTH ||
        prototype->code_length > (is_in_loop(c) ? MAX_WORDS_INLINED_IN_LOOPS : MAX_WORDS_INLINED_ANYWHERE))
        return false;
    if (call->is_tail && (frame->parent == NULL || frame->is_tail)) return false; // so that no chain of them is endless
    for (; frame != NULL; frame = frame->parent) {
        if (frame->function == call->callee) return false;
    }
    const FunctionFacts *facts = &call->callee->facts;
    return function_analyze(c, call->callee) && !facts->makes_closures && !facts->has_loops &&
           !facts->has_variables_to_close;
}

// Adds the callee's frame to the context. `function` is NULL for a real call.
static void push_frame(Compiler *c, const Call *call, JitFunction *function) {
    Position *at = &c->context.at;
    at->frame = frame_find_or_add(c, (JitFrame){.parent = at->frame,
                                                .function = function,
                                                .call_offset = at->offset,
                                                .slot = (uint8_t)call->slot,
                                                .kind = call->kind,
                                                .is_tail = call->is_tail});
    at->offset = 0;
    at->open_end = 0;
    at->phase = function != NULL ? AT_INSTRUCTION : AT_RESULTS;
    slot_at(c, call->slot)->flags |= SLOT_TAG_IS_DIRTY;
    c->unpolled = (Unpolled){NULL, NO_OFFSET};
}

// ---- Real calls ----

// How far above its function's slot a vararg callee's frame starts.
static uint32_t count_skipped_slots(const Call *call) {
    return !call->is_vararg ? 0 : 1 + (call->count > call->parameter_count ? call->count : call->parameter_count);
}

// Lays out the arguments as the callee has them. Returns the slot that its frame starts with.
static uint32_t arrange_arguments(Compiler *c, const Call *call) {
    uint32_t first = call->slot + 1;
    for (uint32_t index = call->count; index < call->parameter_count; index++)
        slot_set_constant(c, first + index, nil_value);
    if (!call->is_vararg) {
        if (call->callee != NULL) slots_forget_from(c, first + call->parameter_count);
        return call->slot;
    }
    uint32_t copy = call->slot + count_skipped_slots(call);
    for (uint32_t index = 0; index < call->parameter_count; index++) {
        slot_move(c, copy + 1 + index, first + index);
        slot_set_constant(c, first + index, nil_value);
    }
    emit_store(&c->as, slot_memory(copy), slot_operand(c, call->slot), WORD);
    emit_store(&c->as, tag_of(slot_memory(copy)),
               immediate((int64_t)(link_special(LINK_VARARG, copy - call->slot) | TAG_LUA_CLOSURE)), WORD);
    slot_set_in_memory(c, copy, TAG_LUA_CLOSURE);
    return copy;
}

static void move_base(Compiler *c, int64_t slots) {
    if (slots != 0) emit_integer(&c->as, ADD, BASE, in_register(BASE), immediate(slots * (int64_t)sizeof(Value)));
}

// Makes the context the callee's, whose frame starts at `start`.
static void become_callee(Compiler *c, const Call *call, uint32_t start) {
    Context *context = &c->context;
    context_copy(&c->other, context);
    context_begin(context, call->callee, 0, AT_START);
    context->slots[FUNCTION_SLOT].place = c->other.slots[start].place;
    for (uint32_t index = 1; index <= call->parameter_count; index++)
        context->slots[FUNCTION_SLOT + index] = c->other.slots[start + index];
    context->top += call->parameter_count;
    c->unpolled = (Unpolled){NULL, NO_OFFSET};
}

// Calls the callee, or for a root's tail call jumps to it. Everything below its frame is in the stack.
static void transfer(Compiler *c, const Call *call, uint32_t start, bool is_jump) {
    Assembler *as = &c->as;
    if (call->callee == NULL) {
        slots_write_back_below(c, MAX_SLOTS);
        emit_move(as, SCRATCH, slot_operand(c, call->slot));
        emit_move(as, SCRATCH, FIELD(SCRATCH, LuaClosure, prototype));
        emit_load(as, SCRATCH, FIELD(SCRATCH, Prototype, jit_entry), FOUR_BYTES);
        emit_address(as, SECOND_SCRATCH, in_memory(NO_REGISTER, 0));
        emit_integer(as, ADD, SCRATCH, in_register(SCRATCH), in_register(SECOND_SCRATCH));
    }
    move_base(c, (int64_t)start - FUNCTION_SLOT);
    CodeOffset target = 0;
    if (call->callee != NULL) {
        become_callee(c, call, start);
        target = versions_try_enter(c);
    }
    if (!is_jump) emit_push(as, SCRATCH);
    if (call->callee == NULL) {
        (is_jump ? emit_jump_through : emit_call_through)(as, in_register(SCRATCH));
    } else if (target != 0) {
        jump_set_target(as, is_jump ? emit_plain_jump(as) : emit_call(as), target);
    } else {
        exit_to_here(c, is_jump ? emit_plain_jump(as) : emit_call(as), is_jump);
    }
}

static void call_really(Compiler *c, const Call *call) {
    push_frame(c, call, NULL);
    memos_forget_all(c);
    uint32_t start = arrange_arguments(c, call);
    slots_write_back_below(c, start + 1);
    context_copy(&c->caller, &c->context);
    transfer(c, call, start, false);
    emit_pop(&c->as, ASSEMBLER_OWN);
    move_base(c, FUNCTION_SLOT - (int64_t)call->slot);

    context_copy(&c->context, &c->caller);
    slots_forget_from(c, call->slot);
    registers_spill(c, VALUE_REGISTERS | FLOAT_VALUE_REGISTERS);
    forget_after_other_code(c);
    slots_forget_hints(c);
    c->context.at.has_called = true;
    c->polled_code = 0;
}

// Moves a tail call's function and arguments down to the frame that it replaces.
static void move_down(Compiler *c, Call *call, uint32_t slot) {
    for (uint32_t index = 0; index <= call->count; index++) slot_move(c, slot + index, call->slot + index);
    slots_forget_from(c, slot + call->count + 1);
    call->slot = slot;
}

static void replace_root(Compiler *c, Call *call) {
    close_for_return(c);
    memos_forget_all(c);
    if (present_prototype(c)->is_vararg) {
        slots_write_back_below(c, call->slot + call->count + 1);
        registers_spill(c, VALUE_REGISTERS | FLOAT_VALUE_REGISTERS);
        leave_varargs(c);
        for (uint32_t index = 0; index <= call->count; index++) {
            Operand from = in_memory(RESULT_COUNT, slot_memory(call->slot + index).value);
            emit_store(&c->as, slot_memory(FUNCTION_SLOT + index), from, WORD);
            emit_store(&c->as, tag_of(slot_memory(FUNCTION_SLOT + index)), tag_of(from), BYTE);
            *slot_at(c, FUNCTION_SLOT + index) = *slot_at(c, call->slot + index);
        }
        call->slot = FUNCTION_SLOT;
    }
    move_down(c, call, FUNCTION_SLOT);
    emit_update(&c->as, OR, offset_by(tag_of(slot_memory(FUNCTION_SLOT)), 1), LINK_IS_TAIL >> 8, BYTE);
    uint32_t start = arrange_arguments(c, call);
    slots_write_back_below(c, start + 1);
    transfer(c, call, start, true);
    c->has_ended = true;
}

// ---- Guards ----

// Any function will do that has code, and that needs no more of its arguments and of the stack than it gets.
static bool guard_any_callee(Compiler *c, Call *call, uint32_t shift) {
    Assembler *as = &c->as;
    const Prototype *hint = slot_peek(c, call->slot).as.lua_closure->prototype;
    call->is_vararg = hint->is_vararg;
    call->parameter_count =
        hint->is_vararg || hint->parameter_count > call->count ? hint->parameter_count : call->count;
    uint32_t end = call->slot + shift + count_skipped_slots(call) + call->parameter_count;
    if (end + 1 >= MAX_SLOTS) return false;
    Register closure = slot_register(c, call->slot);
    Operand arguments = FIELD(closure, LuaClosure, plain_arguments), count = immediate(call->parameter_count);
    guard(c, call->is_vararg ? (Test){arguments, EQUAL, immediate((int16_t)VARARG_FUNCTION), TWO_BYTES}
                             : (Test){arguments, NOT_ABOVE, count, TWO_BYTES});
    emit_move(as, SCRATCH, FIELD(closure, LuaClosure, prototype));
    if (call->is_vararg)
        guard(c, (Test){FIELD(SCRATCH, Prototype, parameter_count), EQUAL, immediate((int8_t)count.value), BYTE});
    guard_or_give_up(c, (Test){FIELD(SCRATCH, Prototype, jit_entry), NOT_EQUAL, immediate(0), FOUR_BYTES},
                     MAX_ATTEMPTS);
    emit_load(as, SCRATCH, FIELD(closure, LuaClosure, frame_bytes), TWO_BYTES);
    emit_address(as, SCRATCH, indexed(BASE, SCRATCH, 0, slot_memory(end).value));
    emit_move(as, SECOND_SCRATCH, FIELD(VM, Vm, running));
    guard_this_time(c, words_are(in_register(SCRATCH), BELOW, FIELD(SECOND_SCRATCH, lua_State, stack_limit)));
    return true;
}

// Fills in the callee, and guards the stack's room for it, were it `shift` slots further up.
static bool guard_callee(Compiler *c, Call *call, uint32_t shift) {
    if (c->attempt >= KNOWN_CALLEE_ATTEMPTS && slot_at(c, call->slot)->detail.bits == 0)
        return guard_any_callee(c, call, shift);
    Prototype *prototype = slot_guard_prototype(c, call->slot);
    function_keep(c, &prototype->header);
    call->callee = function_find_or_add(c, prototype);
    call->parameter_count = prototype->parameter_count;
    call->is_vararg = prototype->is_vararg;
    uint32_t end = call->slot + shift + count_skipped_slots(call) + prototype->register_count;
    if (call->callee->refusal != NULL || end + 1 >= MAX_SLOTS) return false;
    if (!call->is_tail || end >= slot_of_register(c, present_prototype(c)->register_count)) guard_room(c, end);
    return true;
}

// Every way round without a loop passes a real call, so those poll too.
static void guard_real_call(Compiler *c, const Call *call) {
    if (polls_lines(c)) exits_poll(c);
    if (!polls_lines(c)) guard_this_time(c, no_request(c));
    if (!call->is_tail || c->context.at.frame->parent != NULL)
        guard_this_time(c, words_are(in_register(STACK), NOT_BELOW, ACTIVATION_FIELD(stack_limit)));
}

static void put_in_front(Compiler *c, Call *call) {
    uint32_t first = call->slot - call->count;
    for (uint32_t slot = call->slot + 1; slot > first; slot--) slot_move(c, slot, slot - 1);
    slot_move(c, first, call->slot + 1);
    slots_forget_from(c, call->slot + 1);
    call->slot = first;
}

// The slot holds a Lua function.
static bool call_lua(Compiler *c, Call call) {
    Position *at = &c->context.at;
    const JitFrame *frame = at->frame;
    if (call.is_tail && !guard_unwatched(c)) return false;
    if (!guard_callee(c, &call, 0)) return false;
    bool is_inlined = should_inline(c, &call);
    if (is_inlined) exits_poll_for_sample(c);
    if (!is_inlined) guard_real_call(c, &call);
    if (call.follows_arguments) put_in_front(c, &call);
    if (call.is_tail && frame->parent == NULL) {
        replace_root(c, &call);
        return true;
    }
    if (call.is_tail) {
        at->frame = frame->parent;
        at->offset = frame->call_offset;
        call.kind = frame->kind;
        move_down(c, &call, frame->slot);
    }
    if (!is_inlined) {
        call_really(c, &call);
        return true;
    }
    arrange_arguments(c, &call);
    push_frame(c, &call, call.callee);
    return true;
}

// ---- Kinds of call ----

// As unwind_try_pcall. It needs no C frame, since an error jumps to the catcher that is outside the activation.
static bool call_protected(Compiler *c, uint32_t slot, uint32_t count, bool has_handler) {
    Assembler *as = &c->as;
    if (has_handler && (count < 2 || wanted_by(c->word) < 0 || !tag_is_function(slot_guard_tag(c, slot + 2))))
        return false;
    if (count == 0 || slot_guard_tag(c, slot + 1) != TAG_LUA_CLOSURE || slot + count + LUA_MINSTACK >= MAX_SLOTS)
        return false;
    Call call = {.slot = slot + 1, .count = count - 1 - has_handler, .kind = CALLED_BY_PCALL};
    if (!guard_callee(c, &call, has_handler)) return false;
    guard_room(c, slot + count + LUA_MINSTACK);
    guard_real_call(c, &call);
    emit_move(as, SCRATCH, FIELD(VM, Vm, catcher));
    guard_this_time(c, words_are(in_register(SCRATCH), NOT_EQUAL, immediate(0)));
    guard_this_time(c, (Test){FIELD(SCRATCH, Catcher, c_depth), EQUAL, FIELD(VM, Vm, c_depth), FOUR_BYTES});
    emit_move(as, SCRATCH, FIELD(VM, Vm, running));
    guard_this_time(c, (Test){FIELD(SCRATCH, lua_State, pcall_depth), LESS, immediate(MAX_C_DEPTH - 1), FOUR_BYTES});
    emit_update(as, ADD, FIELD(SCRATCH, lua_State, pcall_depth), 1, FOUR_BYTES);
    emit_store(as, slot_memory(slot), slot_operand(c, slot), WORD);
    emit_store(as, tag_of(slot_memory(slot)), immediate((int64_t)(link_from_pc(c->pc) | LINK_PROTECTS | TAG_BUILTIN)),
               WORD);
    *slot_at(c, slot) = unknown_slot;
    if (has_handler) {
        slot_move(c, TEMPORARY, slot + 1);
        slot_move(c, slot + 1, slot + 2);
        slot_move(c, ++call.slot, TEMPORARY);
        *slot_at(c, TEMPORARY) = unknown_slot;
    }
    call_really(c, &call);
    return true;
}

static bool call_through_helper(Compiler *c, HelperKind kind, uint32_t slot, uint32_t count) {
    call_helper(c, kind, count, slot + 1 + count, true);
    slots_forget_from(c, slot);
    return go_on(c);
}

static bool call_c_function_at(Compiler *c, Operand function, uint32_t slot, uint32_t count) {
    emit_store(&c->as, FIELD(VM, Vm, entered_function), function, WORD);
    return call_through_helper(c, HELPER_CALL_C, slot, count);
}

static bool call_c_closure(Compiler *c, uint32_t slot, uint32_t count) {
    bool is_wrapper = slot_peek(c, slot).as.c_closure->is_coroutine_wrapper;
    Register closure = slot_register(c, slot);
    guard(c, (Test){FIELD(closure, CClosure, is_coroutine_wrapper), EQUAL, immediate(is_wrapper), BYTE});
    if (is_wrapper) return call_through_helper(c, HELPER_RESUME, slot, count);
    return call_c_function_at(c, FIELD(closure, CClosure, function), slot, count);
}

static bool call_builtin(Compiler *c, uint32_t slot, uint32_t count) {
    const Builtin *builtin = slot_guard_builtin(c, slot);
    BuiltinKind kind = builtin->kind;
    if (kind == BUILTIN_RESUME || kind == BUILTIN_YIELD)
        return call_through_helper(c, kind == BUILTIN_RESUME ? HELPER_RESUME : HELPER_YIELD, slot, count);
    if (kind == BUILTIN_PCALL || kind == BUILTIN_XPCALL)
        return call_protected(c, slot, count, kind == BUILTIN_XPCALL) ||
               call_through_helper(c, HELPER_CALL, slot, count);
    if (instruction_opcode(c->word) != OP_ITERATE_CALL && compile_builtin(c, builtin, slot, count)) return true;
    return call_c_function_at(c, immediate((int64_t)(uintptr_t)builtin->function), slot, count);
}

bool compile_call_of(Compiler *c, uint32_t slot, uint32_t count) {
    Tag tag = slot_guard_tag(c, slot);
    Call call = {.slot = slot, .count = count, .is_tail = instruction_is_tail_call(c->word)};
    if (tag == TAG_LUA_CLOSURE && call_lua(c, call)) return true;
    if (slot + count + 2 < MAX_SLOTS && load_metamethod(c, slot, META_CALL, TAG_LUA_CLOSURE, slot + count + 1)) {
        call = (Call){.slot = slot + count + 1, .count = count + 1, .is_tail = call.is_tail, .follows_arguments = true};
        if (call_lua(c, call)) return true;
    }
    if (tag == TAG_C_FUNCTION) return call_c_function_at(c, slot_operand(c, slot), slot, count);
    if (tag == TAG_C_CLOSURE) return call_c_closure(c, slot, count);
    if (tag == TAG_BUILTIN && (c->attempt < MAX_ATTEMPTS - 2 || slot_is_constant(c, slot)))
        return call_builtin(c, slot, count);
    return call_through_helper(c, HELPER_CALL, slot, count);
}

bool guard_open_end(Compiler *c) {
    enum { COUNTED_ATTEMPTS = 3, MAX_KNOWN_VALUES = 8 };
    Position *at = &c->context.at;
    if (!instruction_takes_open_list(c->word) || at->open_end != 0) return true;
    if (!c->has_live_registers) compiler_defer(c);
    size_t end = (size_t)(c->vm->running->top - c->live_stack);
    if (c->attempt >= COUNTED_ATTEMPTS || end > c->live_end + MAX_KNOWN_VALUES || end >= MAX_SLOTS) return false;
    emit_move(&c->as, SECOND_SCRATCH, FIELD(VM, Vm, running));
    emit_address(&c->as, SCRATCH, slot_memory((uint32_t)end));
    guard(c, words_are(in_register(SCRATCH), EQUAL, FIELD(SECOND_SCRATCH, lua_State, top)));
    for (uint32_t slot = c->live_end; slot < end; slot++) slot_set_hint(c, slot, c->live_stack[slot]);
    at->open_end = (uint8_t)end;
    c->live_end = (uint32_t)end;
    return true;
}

bool compile_call(Compiler *c) {
    if (!guard_open_end(c)) return false;
    uint32_t slot = slot_a(c);
    return compile_call_of(
        c, slot, instruction_takes_open_list(c->word) ? c->context.at.open_end - slot - 1 : instruction_b(c->word));
}

// The frame lies past the caller's registers, after a slot that holds the caller's pc.
bool compile_metamethod(Compiler *c, uint32_t owner, Metamethod name, CallKind kind, uint32_t first, uint32_t second,
                        uint32_t third) {
    uint32_t saved_pc = slot_of_register(c, present_prototype(c)->register_count), slot = saved_pc + 1;
    guard_untraced(c);
    if (slot + 4 >= MAX_SLOTS || !load_metamethod(c, owner, name, TAG_LUA_CLOSURE, slot)) return false;
    slot_set_constant(c, saved_pc, (Value){.as.pointer = present_pc(c), .tag = TAG_INTERNAL});
    slot_move(c, slot + 1, first);
    slot_move(c, slot + 2, second);
    if (third != NO_SECOND) slot_move(c, slot + 3, third);
    *slot_at(c, TEMPORARY) = *slot_at(c, SECOND_TEMPORARY) = unknown_slot;
    return call_lua(c, (Call){.slot = slot, .count = third != NO_SECOND ? 3 : 2, .kind = kind});
}
