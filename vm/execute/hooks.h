// Debug hooks. The functions that report calls and returns also send the trace events.
//
// They cost nothing until set. Then the dispatch table sends calls and returns down the general paths, which report
// them, and for line and count hooks it sends every instruction through the trap.
#ifndef TYCHO_VM_EXECUTE_HOOKS_H
#define TYCHO_VM_EXECUTE_HOOKS_H

#include "vm/execute/call.h"
#include "vm/object/requests.h"

ALWAYS_INLINE int hooks_mask(const lua_State *L) {
    return atomic_load_explicit(&L->hook_mask, memory_order_relaxed);
}
ALWAYS_INLINE bool hooks_want_calls(const Vm *vm) {
    return vm_requests(vm) & (REQUEST_HOOKS | REQUEST_TRACE);
}

// Turns the thread's hooks off while a hook or a finalizer runs, and on again.
ALWAYS_INLINE void hooks_set_running(lua_State *L, bool is_in_hook) {
    L->is_in_hook = is_in_hook;
    if (UNLIKELY(hooks_mask(L) != 0)) vm_select_dispatch(L->vm);
}

// Tells line hooks that the top frame is back at `pc`, which they have seen.
ALWAYS_INLINE void hooks_note_position(lua_State *L, const Instruction *pc) {
    if (L->is_in_hook) return;
    L->hook_pc = pc;
    L->hook_line_end = NULL;
}

// These can run Lua code and move the stack. `L->top` stays where it was in the frame.
void hooks_report_call(lua_State *L, bool is_tail, int argument_count);
void hooks_report_return(lua_State *L, int result_count);

// The trap's usual case under a line or count hook: if nothing is due before the instruction at `pc`, counts it and
// returns true.
ALWAYS_INLINE bool hooks_try_skip_trap(lua_State *L, const Instruction *pc) {
    int mask = hooks_mask(L);
    if (vm_requests(L->vm) != REQUEST_HOOKS || !(mask & (LUA_MASKLINE | LUA_MASKCOUNT))) return false;
    if (L->is_in_hook || L->skips_hook) return false;
    if ((mask & LUA_MASKLINE) &&
        ((uintptr_t)pc >= (uintptr_t)L->hook_line_end || (uintptr_t)pc <= (uintptr_t)L->hook_pc))
        return false;
    if (mask & LUA_MASKCOUNT) {
        int countdown = atomic_load_explicit(&L->hook_countdown, memory_order_relaxed);
        if (countdown <= 1) return false;
        atomic_store_explicit(&L->hook_countdown, countdown - 1, memory_order_relaxed);
    }
    L->hook_pc = pc;
    return true;
}

// Whether calls and returns have to take the general paths. A count hook alone does not care about them.
ALWAYS_INLINE bool hooks_need_general_calls(const lua_State *L) {
    return (vm_requests(L->vm) & REQUEST_TRACE) || ((hooks_mask(L) & ~LUA_MASKCOUNT) != 0 && !L->is_in_hook);
}

// Runs the line and count hooks that are due before the instruction at `L->pc`. Can run Lua code and move the stack.
void hooks_report_instruction(lua_State *L);

// Whether the thread has a line or count hook that applies now.
ALWAYS_INLINE bool hooks_want_instructions(const lua_State *L) {
    return (hooks_mask(L) & (LUA_MASKLINE | LUA_MASKCOUNT)) && !L->is_in_hook;
}

#endif
