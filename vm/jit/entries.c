// Entries and exits at run time. See entries.h.
#include "vm/jit/entries.h"

#include "vm/bytecode/marks.h"
#include "vm/interpreter/interpreter.h"
#include "vm/jit/events.h"
#include "vm/jit/exits.h"
#include "vm/jit/life.h"
#include "vm/object/requests.h"

#include <errno.h>
#include <string.h>

enum {
    // The C stack that return addresses may take. Nested activations get less, so that 200 stay within 64 KiB.
    STACK_BYTES = 8192,
    LEAST_STACK_BYTES = 256,
};

// Leaving for a function that has no code costs as much as interpreting several calls, and a short one is quick to
// compile.
static bool add_heat_of_leaving(const Vm *vm, Prototype *prototype) {
    enum { LEAST_HEAT = 4, HEAT_TIMES_WORDS = 512 };
    return interpreter_add_heat(vm, prototype, LEAST_HEAT + HEAT_TIMES_WORDS / (prototype->code_length + 1));
}

// ---- Sessions ----

// Where the values are as a session starts.
typedef struct LiveValues {
    Value *stack; // by slot
    const Payload *registers;
    const Activation *activation;
} LiveValues;

static LiveValues find_live_values(Value *base, const Payload *registers, const Activation *activation) {
    return (LiveValues){base - 1 - FUNCTION_SLOT, registers, activation};
}

ALWAYS_INLINE Value read_slot(const Slot *slot, LiveValues live, uint32_t index) {
    Value value = {.as = slot->detail, .tag = slot->tag};
    if (slot->tag == TAG_UNKNOWN) value.tag = live.stack[index].tag;
    if (slot_is_in_register(slot)) value.as = live.registers[slot->place];
    if (slot->place == PLACE_MEMORY)
        value.as = index < FUNCTION_SLOT ? live.activation->slots[index] : live.stack[index].as;
    return value;
}

static void take_hints(Compiler *c, LiveValues live) {
    const Position *at = &c->context.at;
    uint32_t end =
        at->phase == AT_RESULTS ? at->frame->slot : slot_of_register(c, present_prototype(c)->register_count);
    if (at->open_end > end) end = at->open_end;
    memset(c->has_hint, false, sizeof c->has_hint);
    for (uint32_t slot = context_bottom(&c->context); slot < end; slot++) {
        c->has_hint[slot] = slot >= FUNCTION_SLOT || c->context.slots[slot].tag != TAG_UNKNOWN;
        if (c->has_hint[slot]) c->hints[slot] = read_slot(&c->context.slots[slot], live, slot);
    }
    c->live_stack = live.stack;
    if (at->phase != AT_RESULTS) return;
    c->result_hint = (Value){.as = live.registers[RESULT_PAYLOAD], .tag = (Tag)live.registers[RESULT_TAG].bits};
    c->result_count_hint = (uint32_t)live.registers[RESULT_COUNT].bits;
}

// Returns false if all code has to be discarded.
static bool run_session(Compiler *c, LiveValues live, bool joins) {
    Jit *jit = c->jit;
    JitFunction *root = context_root(&c->context)->function;
    CodeOffset start = jit->hot_end;
    take_hints(c, live);
    if (space_is_full(jit) || !compiler_run(c, joins)) return false;
    root->code_bytes += jit->hot_end - start;
    events_report_code(c->vm, root->record.prototype, jit->memory.code + start, jit->hot_end - start);
    return true;
}

static void analyze(Compiler *c, Prototype *prototype) {
    function_analyze(c, function_find_or_add(c, prototype));
}

// ---- Entries ----

static CodeOffset compile_entry(lua_State *L, Prototype *prototype) {
    Jit *jit = L->vm->jit;
    Compiler *c = jit->compiler;
    bool has_memory = compiler_protect(c, analyze, prototype);
    JitFunction *function = function_of(prototype);
    if (has_memory && function->refusal != NULL) {
        prototype->heat = 0;
        return 0;
    }
    uint32_t offset = (uint32_t)(L->pc - prototype->code);
    CodeOffset start = jit->hot_end;
    if (has_memory) {
        context_begin(&c->context, function, offset, AT_INSTRUCTION);
        compiler_begin_session(c, 0, false, (Unpolled){NULL, NO_OFFSET});
        has_memory = run_session(c, find_live_values(L->base, NULL, NULL), true);
    }
    if (!has_memory) {
        life_discard_for_room(L->vm);
        return 0;
    }
    function->entries[offset] = c->only_target != 0 ? c->only_target : start;
    if (offset == 0) prototype->jit_entry = function->entries[0];
    return function->entries[offset];
}

const uint8_t *entries_find(lua_State *L) {
    Vm *vm = L->vm;
    Prototype *prototype = L->base[-1].as.lua_closure->prototype;
    if (vm->jit_threshold == 0 || (vm->requests & ~(uint32_t)(REQUEST_SAMPLE | REQUEST_TRACE)) != 0) return NULL;
    if (!add_heat_of_leaving(vm, prototype)) return NULL;
    int host_error = errno;
    CodeOffset code = 0;
    if (life_get_ready(vm)) {
        const JitFunction *function = function_of(prototype);
        if (function != NULL && function->entries != NULL) code = function->entries[L->pc - prototype->code];
        if (code == 0 && space_prepare_writing(vm->jit)) code = compile_entry(L, prototype);
    } else {
        events_report_refusal(vm, prototype, "the system refused executable memory");
    }
    errno = host_error;
    return code != 0 ? vm->jit->memory.code + code : NULL;
}

ALWAYS_INLINE Step enter(lua_State *L, const uint8_t *code) {
    uint32_t depth = L->vm->c_depth;
    return machine_enter(L->vm, L->base, code, depth < 12 ? STACK_BYTES >> depth / 3 : LEAST_STACK_BYTES);
}

static NEVER_INLINE Step run_slowly(lua_State *L) {
    const uint8_t *code = entries_find(L);
    return code != NULL ? enter(L, code) : STEP_RUN;
}

Step entries_run(lua_State *L) {
    CodeOffset code = entries_find_ready(L->vm, L);
    return LIKELY(code != 0) ? enter(L, L->vm->jit->memory.code + code) : run_slowly(L);
}

Step entries_run_lua(lua_State *L) {
    Vm *vm = L->vm;
    CodeOffset code = entries_find_ready(vm, L);
    if (code == 0 && !interpreter_add_heat(vm, L->base[-1].as.lua_closure->prototype, 1)) return interpreter_enter(L);
    Step step = LIKELY(code != 0) ? enter(L, vm->jit->memory.code + code) : run_slowly(L);
    return step == STEP_RUN ? interpreter_enter(vm->running) : step;
}

// ---- Exits ----

// Makes the thread what it would be in the interpreter. The registers stay as they are.
static void write_values(lua_State *L, const Snapshot *snapshot, LiveValues live) {
    const Position *at = &snapshot->at;
    Slot slot;
    for (uint32_t cursor = 0, index; (index = snapshot_read(snapshot, &cursor, &slot)) != 0;) {
        if (index < FUNCTION_SLOT || !(slot.flags & SLOT_IS_DIRTY)) continue;
        Value value = read_slot(&slot, live, index), *to = &live.stack[index];
        const JitFrame *frame = value.tag == TAG_LUA_CLOSURE ? position_find_frame(at, index) : NULL;
        value_copy(to, &value);
        if (frame != NULL && frame->parent != NULL) to->link = frame_link(frame);
        if (value.tag == TAG_INTERNAL) to->link = TAG_INTERNAL;
    }
    L->base = live.stack + at->frame->slot + 1;
    if (at->phase != AT_RESULTS) L->pc = frame_pc(at->frame, at->offset);
    if (at->open_end != 0) L->top = live.stack + at->open_end;
}

// The instruction is about to start again.
static void take_back_count(const lua_State *L, const Exit *exit) {
    if (exit->is_counted) --*marks_word(L->base[-1].as.lua_closure->prototype, L->pc);
}

// Goes on without the code that has taken the exit, which `discard` may forget.
static Next leave(Vm *vm, const Exit *exit, LiveValues live, void (*discard)(Vm *vm)) {
    lua_State *L = vm->running;
    const Snapshot *snapshot = space_record_at(vm->jit, exit->snapshot);
    write_values(L, snapshot, live);
    bool has_results = snapshot->at.phase == AT_RESULTS;
    take_back_count(L, exit);
    if (discard != NULL) discard(vm);
    if (!has_results) return next_leave(STEP_RUN);
    uint64_t results = (uint8_t)live.registers[RESULT_TAG].bits | live.registers[RESULT_COUNT].bits << 8;
    return jit_finish_return(&(CallSite){NO_CALL_SITE, 0}, vm, L->base, live.registers[RESULT_PAYLOAD], results, NULL);
}

// A sample only reads the stack, so the code can go on after it. For anything else the interpreter takes over.
static Next poll(Vm *vm, const Exit *exit, LiveValues live) {
    Jit *jit = vm->jit;
    lua_State *L = vm->running;
    const Snapshot *snapshot = space_record_at(jit, exit->snapshot);
    write_values(L, snapshot, live);
    Instruction *pc = L->pc;
    if (exit->unpolled_offset != NO_OFFSET) L->pc = frame_pc(snapshot->at.frame, exit->unpolled_offset);
    const Builtin *const *leaf = space_record_at(jit, exit->unpolled_leaf);
    vm_take_sample(vm, leaf != NULL ? *leaf : NULL);
    L->pc = pc;
    vm_select_dispatch(vm);
    if (!entries_are_blocked(vm) && life_suits_mode(vm)) return next_resume(jit->memory.code + exit->jumps[0]);
    take_back_count(L, exit);
    return next_leave(STEP_RUN);
}

static void redirect(Jit *jit, const Exit *exit, CodeOffset target, bool was_replaced) {
    Assembler as = {jit->memory.writable, jit->memory.code, exit->code};
    jump_set_target(&as, emit_plain_jump(&as), target);
    for (uint32_t index = 0; index < MAX_EXIT_JUMPS && exit->jumps[index] != 0 && !was_replaced; index++)
        jump_set_target(&as, exit->jumps[index], target);
}

static Next compile_exit(Vm *vm, const Exit *exit, LiveValues live) {
    Jit *jit = vm->jit;
    Compiler *c = jit->compiler;
    context_unpack(space_record_at(jit, exit->snapshot), &c->context);
    const Position *at = &c->context.at;
    if (at->phase == AT_START) {
        JitFunction *callee = at->frame->function;
        if (!compiler_protect(c, analyze, callee->record.prototype))
            return leave(vm, exit, live, life_discard_for_room);
        if (callee->refusal != NULL) return leave(vm, exit, live, NULL);
    }
    if (!space_prepare_writing(jit)) return leave(vm, exit, live, NULL);
    bool replaces_jump = exit->ends_in_jump && exit->jumps[0] == jit->hot_end;
    if (replaces_jump) jit->hot_end -= JUMP_BYTES;
    CodeOffset start = jit->hot_end;
    const Builtin *const *leaf = space_record_at(jit, exit->unpolled_leaf);
    compiler_begin_session(c, exit->attempt, exit->is_counted,
                           (Unpolled){leaf != NULL ? *leaf : NULL, exit->unpolled_offset});
    c->saved_start = space_record_at(jit, exit->snapshot);
    if (!run_session(c, live, exit->kind == EXIT_JOIN)) return leave(vm, exit, live, life_discard_for_room);
    redirect(jit, exit, c->only_target != 0 ? c->only_target : start, replaces_jump);
    return next_resume(jit->memory.code + start);
}

Next jit_handle_exit(const Payload registers[REGISTER_COUNT], Vm *vm, const uint8_t *after_call,
                     const Activation *end) {
    RecordOffset offset;
    memcpy(&offset, after_call, sizeof offset);
    const Exit *exit = space_record_at(vm->jit, offset);
    LiveValues live = find_live_values(registers[BASE].pointer, registers, end - 1);
    if (exit->kind == EXIT_INTERPRET) return leave(vm, exit, live, NULL);
    if (exit->kind == EXIT_POLL) return poll(vm, exit, live);
    const Position *at = &((const Snapshot *)space_record_at(vm->jit, exit->snapshot))->at;
    if (at->phase == AT_START && !add_heat_of_leaving(vm, at->frame->function->record.prototype))
        return leave(vm, exit, live, NULL);
    if (life_is_due_to_discard(vm)) return leave(vm, exit, live, life_discard_for_room);
    int host_error = errno;
    Next next = compile_exit(vm, exit, live);
    errno = host_error;
    return next;
}
