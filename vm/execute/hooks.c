// Debug hooks. See hooks.h.
#include "vm/execute/hooks.h"

#include "vm/bytecode/opcodes.h"
#include "vm/execute/c_stack_switch.h"
#include "vm/execute/debug_frame.h"
#include "vm/execute/stack.h"

static void run_hook(lua_State *L, int event, int line) {
    lua_Hook hook = atomic_load_explicit(&L->hook, memory_order_relaxed);
    if (hook == NULL) return;
    Frame frame = frame_top(L);
    lua_Debug record = {.event = event, .currentline = line, .private_frame = frame_pack(L, &frame)};
    bool may_yield = event == LUA_HOOKLINE || event == LUA_HOOKCOUNT;
    stack_ensure(L, HIDDEN_FRAME_SLOTS);
    hidden_frame_push(L, LINK_HIDDEN_HOOK);
    hooks_set_running(L, true);
    L->non_yieldable += !may_yield;
    hook(L, &record);
    thread_restore(L);
    L->non_yieldable -= !may_yield;
    hooks_set_running(L, false);
    vm_poll_sample(L->vm);
    hidden_frame_pop(L);
}

static void run_transfer_hook(lua_State *L, int event, const Value *first, int count) {
    L->first_transfer = (uint16_t)(first - L->base + 1);
    L->transfer_count = (uint16_t)count;
    run_hook(L, event, -1);
}

static bool is_due(const lua_State *L, int mask) {
    return (hooks_mask(L) & mask) && !L->is_in_hook;
}

void hooks_report_call(lua_State *L, bool is_tail, int argument_count) {
    vm_trace(L, is_tail ? OBSERVED_TAIL_CALL : OBSERVED_CALL);
    hooks_note_position(L, NULL);
    if (is_due(L, LUA_MASKCALL))
        run_transfer_hook(L, is_tail ? LUA_HOOKTAILCALL : LUA_HOOKCALL, L->base, argument_count);
}

void hooks_report_return(lua_State *L, int result_count) {
    if (is_due(L, LUA_MASKRET)) {
        uint32_t top = stack_offset(L, L->top);
        const Value *first = L->top - result_count;
        L->top = frame_locals_end(L);
        run_transfer_hook(L, LUA_HOOKRET, first, result_count);
        L->top = L->stack + top;
    }
    vm_trace(L, OBSERVED_RETURN);
}

static bool count_is_up(lua_State *L) {
    int countdown = atomic_load_explicit(&L->hook_countdown, memory_order_relaxed) - 1;
    bool is_up = countdown == 0;
    if (countdown <= 0) countdown = atomic_load_explicit(&L->hook_period, memory_order_relaxed);
    atomic_store_explicit(&L->hook_countdown, countdown, memory_order_relaxed);
    return is_up;
}

// True where lua5.4 has one instruction, and so one chance of a line event, for the one before and this one.
static bool continues_instruction(Instruction before, Instruction word) {
    if (instruction_is_tail_call(before)) return instruction_opcode(word) == OP_RETURN_OPEN;
    return instruction_opcode(before) == OP_ITERATE_PREPARE && instruction_opcode(word) == OP_ITERATE_CALL;
}

// A line is new on entering a function, on jumping back, and on reaching code from another line.
static void report_line_if_new(lua_State *L) {
    Frame frame = frame_top(L);
    const Prototype *prototype = frame_prototype(&frame);
    uint32_t offset = frame_offset(&frame);
    uintptr_t previous = ((uintptr_t)L->hook_pc - (uintptr_t)prototype->code) / sizeof(Instruction);
    const LineRun *run = prototype_find_run(prototype, offset);
    int line = run != NULL ? run->line : -1;
    bool is_new = previous >= offset || (!continues_instruction(prototype->code[previous], *frame.pc) &&
                                         line != prototype_find_line(prototype, (uint32_t)previous));
    if (is_new) run_hook(L, LUA_HOOKLINE, line);
    bool is_last = run == NULL || run + 1 == prototype->lines + prototype->line_count;
    L->hook_line_end = prototype->code + (is_last ? prototype->code_length : run[1].offset);
}

void hooks_report_instruction(lua_State *L) {
    if (!L->is_in_hook) L->hook_line_end = NULL;
    if (L->skips_hook) {
        L->skips_hook = false;
    } else {
        if (is_due(L, LUA_MASKCOUNT) && count_is_up(L)) run_hook(L, LUA_HOOKCOUNT, -1);
        if (is_due(L, LUA_MASKLINE)) report_line_if_new(L);
    }
    if (!L->is_in_hook) L->hook_pc = L->pc;
}
