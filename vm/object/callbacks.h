// The points at which the VM reports on itself. vm/observe/ fills them in; each is NULL, and free, until then.
//
// Thread: all are set and called on the VM thread. Only those that run in a hidden frame may allocate from the VM or
// change a stack, and none may raise an error unless it says so.
#ifndef TYCHO_VM_OBJECT_CALLBACKS_H
#define TYCHO_VM_OBJECT_CALLBACKS_H

#include "vm/events/observed_event.h"
#include "vm/object/value.h"

// What the barriers and the sweep tell a survey: a mark of the heap that is spread over time, apart from the collector.
typedef struct Surveyor {
    void (*on_store)(Vm *vm, Object *owner, Object *target);
    void (*on_change)(Vm *vm, Object *owner); // of any of its references
    void (*on_layout)(Vm *vm, Table *table);
    void (*on_metatable)(Vm *vm, Table *table);
    void (*on_items)(Vm *vm, Table *table, uint64_t first, uint64_t count);
    void (*on_move)(Vm *vm, Table *table, uint64_t from, uint64_t to, uint64_t count);
    void (*on_thread)(lua_State *L);
    void (*on_free)(Vm *vm, Object *object);
} Surveyor;

typedef enum { JIT_COMPILED, JIT_DISCARDED, JIT_REFUSED } JitEventKind;

// A function has got more machine code, has lost it all, or is to have none.
typedef struct JitEvent {
    JitEventKind kind;
    const Prototype *prototype;
    const uint8_t *code; // that has been added
    size_t bytes;
    const char *reason; // static text
} JitEvent;

struct TrackedState;

typedef struct VmCallbacks {
    // Answers REQUEST_SAMPLE. The frames of L and its resumers are whole, though the collector may be in mid-step.
    // `leaf` is a builtin that ran just now without a frame of its own, or NULL.
    void (*on_sample)(lua_State *L, const Builtin *leaf);

    // Answers REQUEST_INTERRUPT, in a hidden frame where the whole C API may be used, as in a hook.
    void (*on_interrupt)(lua_State *L);

    // For a debugger, which may push a hidden frame in the first two. The top frame's instruction is about to run, and
    // has a breakpoint or REQUEST_STEP is set.
    void (*on_stop)(lua_State *L);
    // The value on top of the stack is being raised, and no message handler has seen it yet.
    void (*on_error)(lua_State *L);

    // A chunk was compiled or loaded. `text` is its source if `wants_source` is set and it has one; else NULL.
    void (*on_chunk)(lua_State *L, const Prototype *main, const char *text, size_t length);
    bool wants_source;
    void (*on_code_move)(Vm *vm, const Prototype *prototype, const Instruction *old_code);

    // The prototype's strings and children may have been freed already.
    void (*on_code_delete)(Vm *vm, const Prototype *prototype);

    // The inline cache at `offset` missed. With `gave_up`, it has stopped updating. `reason` is static text.
    void (*on_cache_miss)(Vm *vm, const Prototype *prototype, uint32_t offset, const char *reason, bool gave_up);

    // The frames may not be whole.
    void (*on_jit_event)(Vm *vm, const JitEvent *event);

    // The total allocated has passed `heap.next_sample`, which this moves on. Only the header of `cell` is filled
    // in; setting FLAG_SAMPLED there asks for `on_free`. `bytes` is what the collector counts for the cell.
    void (*on_allocation)(lua_State *L, Object *cell, size_t bytes);
    void (*on_free)(Vm *vm, Object *cell);

    // A collection has decided what is garbage, and later has freed all of that.
    void (*on_marked)(Vm *vm, bool is_minor);
    void (*on_swept)(Vm *vm);

    const Surveyor *surveyor; // see barrier_set_surveyor

    // Called only while REQUEST_TRACE is set.
    void (*on_trace)(lua_State *L, ObservedEvent event);

    // `L` has yielded, or is about to be resumed or closed after that; its frames are those of the yield. These are
    // sure to be called only while vm_reports_switches.
    void (*on_wait_begin)(lua_State *L);
    void (*on_wait_end)(lua_State *L);
    // A thread with an `observer_number` is being freed. What its stack points at may have gone first.
    void (*on_thread_free)(lua_State *L);

    // If set when C next calls a function with lua_call or lua_pcall, `watch_next_call` is cleared, and
    // `on_watched_return` is called as that function returns, while its locals are still on the stack.
    bool watch_next_call;
    void (*on_watched_return)(lua_State *L);
    // Any other main chunk is returning, and is the top frame. While this is set, they all count as watched below.
    void (*on_chunk_return)(lua_State *L);
    // Everything is about to be collected, on request or in an emergency. This must not allocate.
    void (*on_full_collection)(Vm *vm);
    // A watched function is about to give up its frame to a tail call. This runs in a hidden frame, and may raise a
    // memory error. The locals are the `count` slots from the stack offset `first`.
    void (*on_watched_tail_call)(lua_State *L, uint32_t first, uint32_t count);

    // `print` has written these bytes, and perhaps then the end of its line.
    void (*on_print)(lua_State *L, const char *bytes, size_t length, bool ends_line);
    // The value on top of the stack has just become package.loaded[name].
    void (*on_module_loaded)(lua_State *L, const char *name);
    // `require` is returning this module, which it has just loaded or had already.
    void (*on_require)(lua_State *L, const char *name, bool is_new);
} VmCallbacks;

// Reports from every state of the process, observed or not, so that a thread's time can go to the state that it runs.
typedef struct ProcessCallbacks {
    // The calling thread is about to work on the state of `main_thread`. It is told at least when the host calls into
    // the state, and when the state answers REQUEST_SAMPLE. `*tracked` is the callback's own, and starts as NULL.
    void (*on_run)(lua_State *main_thread, struct TrackedState **tracked);
    void (*on_destroy)(struct TrackedState *tracked);
} ProcessCallbacks;

// Calls one of a state's callbacks, if it is set.
#define VM_NOTIFY(vm, callback, ...) \
    ((vm)->callbacks.callback != NULL ? (vm)->callbacks.callback(__VA_ARGS__) : (void)0)

#endif
