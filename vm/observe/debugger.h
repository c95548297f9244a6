// What a debugger needs of the VM: breakpoints, steps, and a stop at errors. vm/debugger/ implements it.
//
// None of it uses the debug hook, and a breakpoint costs nothing anywhere but at its own line.
//
// Thread: the VM thread.
// Invariant: stops do not nest. Code that runs during one passes every breakpoint, and the program's hooks miss it.
#ifndef TYCHO_VM_OBSERVE_DEBUGGER_H
#define TYCHO_VM_OBSERVE_DEBUGGER_H

#include "vm/observe/frames.h"

typedef struct Debugger Debugger;

// Why the program has stopped. The first two can come together.
typedef struct Stop {
    bool is_at_breakpoint;
    bool ends_step;
    bool is_requested; // by observe_stop_here
    bool is_error;     // which is the only value on the stack; no message handler has seen it yet
    bool is_caught;    // by pcall, xpcall, coroutine.resume or load, and not just by C code
} Stop;

// The whole C API may be used on `L`, as in a hook. It must not raise. The program goes on when it returns.
typedef void (*StopCallback)(void *context, lua_State *L, Stop stop);

// Returns NULL if there is no memory. Close it only as the state closes.
Debugger *observe_open_debugger(Observation *observation, StopCallback callback, void *context);
void observe_close_debugger(Debugger *debugger);

// ---- Breakpoints ----

typedef void (*FunctionVisitor)(void *context, Prototype *prototype);

// Visits `root` and the functions inside it; or with NULL every function of the state, which walks the heap.
void observe_list_functions(const Debugger *debugger, const Prototype *root, FunctionVisitor visit, void *context);

// Call this at each CODE_DELETE. Until then a prototype may be given to the next three, even if it is garbage.
void observe_forget_function(Debugger *debugger, uint64_t function_id);

// Whether the line lies in the function's text.
bool observe_function_spans(const Prototype *prototype, int line);

// The first line, from `line` on, at which the function itself can have a breakpoint; or 0.
int observe_find_breakable_line(const Prototype *prototype, int line);

// It stops once each time that the line is begun. Returns false if there is no memory; clearing cannot fail.
bool observe_set_breakpoint(Debugger *debugger, Prototype *prototype, int line, bool is_set);

// ---- Steps and errors ----

typedef enum {
    DEBUG_STEP_NONE,
    DEBUG_STEP_ANYWHERE, // to the next instruction that runs
    DEBUG_STEP_INTO,     // to the next line, in whichever function or coroutine
    DEBUG_STEP_OVER,     // to the next line of this call; once that has ended, to whatever runs next
    DEBUG_STEP_OUT,      // to the Lua function that called this one
} DebugStep;

// Replaces the step that is under way. The last three are for a stop, and start from its innermost Lua function. They
// keep its coroutine alive until they end. `L` needs room for one value. Can collect, but does not raise.
void observe_step(Debugger *debugger, lua_State *L, DebugStep step);

void observe_stop_at_errors(Debugger *debugger, bool stops);

// From a C function or a hook.
void observe_stop_here(Debugger *debugger);

// Stops or restarts the collector as lua_gc does, but leaves its pace alone. Returns false if it was so already.
bool observe_hold_collector(lua_State *L, bool holds);

// ---- The frames of a stop ----

// Fills in `out` for lua_getinfo, lua_getlocal and lua_setlocal, and returns the coroutine to give to them.
lua_State *observe_open_frame(const ObservedFrame *frame, lua_Debug *out);

// The line to show for a Lua frame, or 0. Unlike lua_getinfo, it puts the making of a function at its first line.
int observe_find_shown_line(const Prototype *prototype, uint32_t offset);

#endif
