// Serving requests. See trap.h.
#include "vm/execute/trap.h"

#include "vm/bytecode/marks.h"
#include "vm/bytecode/predecessor.h"
#include "vm/execute/c_stack_switch.h"
#include "vm/execute/cleanup.h"
#include "vm/execute/stack.h"
#include "vm/object/builtin.h"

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

const Builtin trap_sample_leaf = {0};

static void sample_last_instruction(lua_State *L) {
    Frame frame = frame_top(L);
    const Prototype *prototype = frame_prototype(&frame);
    L->pc = prototype->code + predecessor_find(prototype, frame_offset(&frame));
    vm_take_sample(L->vm, &trap_sample_leaf);
    L->pc = frame.pc;
}

static bool keeps_trapping(const lua_State *L) {
    const Vm *vm = L->vm;
    uint32_t requests = vm_requests(vm);
    return ((hooks_want_instructions(L) && (requests & REQUEST_HOOKS)) || (requests & REQUEST_STEP)) &&
           atomic_load_explicit(&vm->dispatch, memory_order_relaxed) == vm->dispatch_tables->trap;
}

// Counts the instruction if it is marked, and says whether it has a breakpoint.
static bool pass_mark(const lua_State *L) {
    if (!instruction_is_marked(*L->pc)) return false;
    return (++*marks_word(L->base[-1].as.lua_closure->prototype, L->pc) & MARK_BREAKPOINT) != 0;
}

bool trap_run(lua_State *L) {
    if (vm_requests(L->vm) & REQUEST_SAMPLE) sample_last_instruction(L);
    if (!instruction_takes_open_list(*L->pc)) L->top = frame_end(L->base);
    if (vm_requests(L->vm) & ONE_OFF_REQUESTS) {
        vm_serve_requests(L);
        thread_restore(L);
    }
    hooks_report_instruction(L);
    // After a hook's yield the instruction comes here again.
    if (L->status != LUA_YIELD && (pass_mark(L) || (vm_requests(L->vm) & REQUEST_STEP))) VM_NOTIFY(L->vm, on_stop, L);
    if (!keeps_trapping(L)) vm_select_dispatch(L->vm);
    return L->status != LUA_YIELD;
}
