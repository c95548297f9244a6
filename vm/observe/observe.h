// Watching a VM from above: per-state data, interrupts, sample requests and trace events. With code_events.h,
// frames.h and their siblings, this is all of the VM that upper layers include. Each is free until it is used.
//
// Thread: the VM thread, except where a function says otherwise. `L` is any thread (coroutine) of the VM.
// Invariant: nothing here allocates from the VM, collects or raises. Its memory comes from malloc.
#ifndef TYCHO_VM_OBSERVE_OBSERVE_H
#define TYCHO_VM_OBSERVE_OBSERVE_H

#include "lua.h"
#include "vm/observe/observed_event.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Defined by the layer above, and opaque here.
typedef struct Profiler Profiler;

// Stands for a VM on threads that may not touch a lua_State. It is valid until observe_release.
typedef struct Observation Observation;

// Returns the VM's observation, making it on first use, or NULL if there is no memory. Every function in vm/observe/
// that installs a callback needs this to have succeeded.
Observation *observe_open(lua_State *L);

// Removes every callback and frees the observation, if there is one. For lifecycle_state_closed.
void observe_release(lua_State *L);

// Hangs `profiler` off the VM. Callbacks get it as their first argument.
void observe_attach(Observation *observation, Profiler *profiler);

// Returns what was attached, or NULL.
Profiler *observe_attached(lua_State *L);

lua_State *observe_main_thread(lua_State *L);

// The coroutine whose frames are innermost; the main thread when nothing runs.
lua_State *observe_running_thread(lua_State *L);

// For an exit handler. Returns the running coroutine if the VM is outside Lua, or inside a C function on the calling
// thread's stack. Returns NULL if it runs elsewhere, or if a signal handler has cut into it.
lua_State *observe_find_resting_thread(const Observation *observation);

// Interrupts

// Work that another thread or a signal handler can ask of the VM thread. The caller owns the memory.
typedef struct Interrupt Interrupt;
struct Interrupt {
    // Runs at a safe point, where the whole C API may be used on `L`, as in a hook. It must not raise.
    void (*run)(Interrupt *interrupt, lua_State *L);

    // Set by observe_add_interrupt.
    Observation *observation;
    Interrupt *next;
    atomic_bool is_pending;
};

void observe_add_interrupt(Observation *observation, Interrupt *interrupt);
void observe_remove_interrupt(Interrupt *interrupt);

// Has `interrupt` run once at the next safe point, however often it is asked for until then. Safe on any thread and in
// a signal handler.
void observe_request_interrupt(Interrupt *interrupt);

// Samples: a lighter interrupt, which is answered sooner and in more places, and may only read the stack.

typedef struct SamplePoint {
    lua_State *thread;  // the running one
    lua_CFunction leaf; // a built-in function that ran just now without a frame of its own, or NULL
    bool is_collecting; // the time since the request went to the collector
} SamplePoint;

typedef void (*SampleCallback)(Profiler *profiler, const SamplePoint *point);

void observe_set_sample_callback(Observation *observation, SampleCallback callback);

// Safe on any thread and in a signal handler.
void observe_request_sample(Observation *observation);

// Forgets a request that has not been answered yet.
void observe_cancel_sample(Observation *observation);

// Whether the state is in the stress mode that samples at every instruction.
bool observe_wants_every_sample(lua_State *L);

// The C function that the VM entered last, or NULL if control is with the host. Safe on any thread.
lua_CFunction observe_entered_function(const Observation *observation);

// Trace events

// It may only read the stack.
typedef void (*TraceCallback)(Profiler *profiler, lua_State *L, ObservedEvent event);

// Reports every call and return from now on. NULL stops that, and its cost.
void observe_set_trace_callback(Observation *observation, TraceCallback callback);

// What the program does

typedef struct ProgramListener {
    // `print` has written these bytes, and perhaps then the end of its line.
    void (*on_print)(Profiler *profiler, const char *bytes, size_t length, bool ends_line);
    // `require` is returning this module, which it may have had already.
    void (*on_require)(Profiler *profiler, const char *name);
} ProgramListener;

// Neither function may use the state. NULL removes the listener.
void observe_set_program_listener(Observation *observation, const ProgramListener *listener);

// For those two functions.
void observe_note_print(lua_State *L, const char *bytes, size_t length, bool ends_line);
void observe_note_require(lua_State *L, const char *name);

// The end of a call

typedef void (*ReturnCallback)(Profiler *profiler, lua_State *L);

// When the function that C next calls with lua_call or lua_pcall returns, `callback` runs while that function's locals
// are still on the stack. It does not run if the function fails.
void observe_watch_next_call(Observation *observation, ReturnCallback callback);

// If that function made a tail call, its locals are gone. While `callback` runs, those of their values that have not
// been collected count as live. It must not allocate from the state.
void observe_with_dropped_locals(lua_State *L, ReturnCallback callback);

#endif
