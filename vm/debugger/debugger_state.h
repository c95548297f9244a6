// What the files of vm/debugger/ share. See vm/observe/debugger.h.
//
// Thread: the VM thread.
#ifndef TYCHO_VM_DEBUGGER_DEBUGGER_STATE_H
#define TYCHO_VM_DEBUGGER_DEBUGGER_STATE_H

#include "vm/object/frame.h"
#include "vm/observe/debugger.h"

typedef enum {
    GOAL_NONE,
    GOAL_ANYWHERE,
    GOAL_ANY_LINE,
    GOAL_OWN_LINE,
    GOAL_RETURN, // the frame's callee has ended
    GOAL_EXIT,   // the frame has ended; it has no Lua caller in its coroutine
} StepGoal;

// A step follows one frame. It looks at each instruction while that frame is the top one. While other code runs, it
// waits at breakpoints of its own where the frame goes on, so a call that is stepped over runs at full speed.
typedef struct StepState {
    StepGoal goal;
    lua_State *thread;
    uint32_t height; // the stack offset of the frame's origin
    bool began_in_hook;
    bool is_unwinding; // an error is about to end the frame, so it will not go on anywhere

    // The instruction that the frame was last seen at.
    uint64_t function_id;
    uint32_t offset;
    int line;
    bool is_at_tail_call;

    Prototype *waits_in; // NULL unless it waits
    uint32_t *waits;     // the offsets that have a breakpoint only for that; from malloc
    uint32_t wait_count;
    uint32_t wait_capacity;
} StepState;

struct Debugger {
    Vm *vm;
    StopCallback callback;
    void *context;
    bool is_stopped;
    bool is_stopped_in_hook; // or in a finalizer
    bool stops_at_errors;
    bool holds_thread;               // in the registry
    const lua_State *reraises_in;    // the caller of a coroutine.wrap function that will pass on the latest error
    const Instruction *entered_loop; // the ITERATE_CALL that comes next, on a line that has stopped already
    StepState step;
};

// ---- stops.c ----

// Has errors reported if anything needs them.
void stops_update_error_callback(Debugger *debugger);

// ---- breakpoints.c ----

// For the top frame's instruction: whether its mark is a breakpoint to report.
bool breakpoints_are_hit(Debugger *debugger, const Frame *frame);

// ---- steps.c ----

// Before each instruction that `on_stop` is called for: whether the step has got where it was going.
bool steps_have_arrived(Debugger *debugger, lua_State *L);

bool steps_wait_at(const StepState *step, const Prototype *prototype, uint32_t offset);

// Takes away the step's own breakpoints, so that it looks at every instruction again.
void steps_stop_waiting(Debugger *debugger);

// An error is about to end the frames of `L` from the stack offset `height` up.
void steps_note_unwinding(Debugger *debugger, const lua_State *L, uint32_t height);

#endif
