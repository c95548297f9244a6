// Serving requests. See trap.h.
#include "vm/execute/trap.h"

#include "vm/bytecode/opcodes.h"
#include "vm/bytecode/predecessor.h"
#include "vm/execute/c_stack_switch.h"
#include "vm/execute/cleanup.h"
#include "vm/execute/stack.h"

void vm_serve_requests(lua_State *L) {
    Vm *vm = L->vm;
    vm_poll_sample(vm);
    // Code cannot be run on a thread that is suspended or dead, so the requests wait for one that is not.
    if (L->status != LUA_OK) return;
    if (vm_take_request(vm, REQUEST_CLEANUP)) cleanup_run(L);
    if (vm_take_request(vm, REQUEST_INTERRUPT) && vm->callbacks.on_interrupt != NULL) {
        if (!stack_try_ensure(L, HIDDEN_FRAME_SLOTS)) {
            vm_request(vm, REQUEST_INTERRUPT);
            return;
        }
        hidden_frame_push(L, LINK_HIDDEN_OTHER);
        vm->callbacks.on_interrupt(L);
        hidden_frame_pop(L);
    }
}

static void sample_last_instruction(lua_State *L) {
    Frame frame = frame_top(L);
    const Prototype *prototype = frame_prototype(&frame);
    L->pc = prototype->code + predecessor_find(prototype, frame_offset(&frame));
    vm_take_sample(L->vm, NULL);
    L->pc = frame.pc;
}

static bool keeps_trapping(const lua_State *L) {
    const Vm *vm = L->vm;
    return hooks_want_instructions(L) && (vm_requests(vm) & REQUEST_HOOKS) &&
           atomic_load_explicit(&vm->dispatch, memory_order_relaxed) == vm->dispatch_tables->trap;
}

bool trap_run(lua_State *L) {
    if (vm_requests(L->vm) & REQUEST_SAMPLE) sample_last_instruction(L);
    if (!instruction_takes_open_list(*L->pc)) L->top = frame_end(L->base);
    if (vm_requests(L->vm) & ONE_OFF_REQUESTS) {
        vm_serve_requests(L);
        thread_restore(L);
    }
    hooks_report_instruction(L);
    if (!keeps_trapping(L)) vm_select_dispatch(L->vm);
    return L->status != LUA_YIELD;
}
