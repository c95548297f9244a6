// A VM, and the threads (coroutines) that share it.
//
// Thread: one operating-system thread uses a VM at a time. Only the fields marked _Atomic may be touched by others.
#ifndef TYCHO_VM_OBJECT_STATE_H
#define TYCHO_VM_OBJECT_STATE_H

#include "base/stack_position.h"
#include "vm/heap/heap.h"
#include "vm/object/callbacks.h"
#include "vm/object/metamethod_names.h"
#include "vm/object/shape.h"
#include "vm/object/string_set.h"
#include "vm/object/upcalls.h"
#include "vm/object/userdata.h"

#include <stdatomic.h>

enum {
    // Nested C calls and syntactic levels together; and, each counted apart, nested resumes and nested pcalls.
    MAX_C_DEPTH = 200,
    INDEX_CACHE_SIZE = 512,
    SITE_PROBE_COUNT = 16,
    C_STRING_CACHE_SIZE = 64,
    LIBRARY_SLOT_COUNT = 2,
    BUILTIN_SLOT_COUNT = 128, // over twice as many as the libraries have
};

// What a C function is to do when a call that it made ends after a yield or an error took its C frame away.
typedef struct Continuation {
    lua_KFunction function;
    lua_KContext context;
    uint32_t frame;   // stack offsets: the C function's base,
    uint32_t callee;  // the function that it called,
    uint32_t handler; // and the message handler, or 0
    int32_t wanted;
    bool is_detached; // the C frame is gone
} Continuation;

typedef enum ONE_BYTE_ENUM {
    RESUMED_BY_HOST,    // lua_resume
    RESUMED_BY_BUILTIN, // coroutine.resume, without leaving the interpreter
    RESUMED_BY_WRAPPER, // likewise, a function from coroutine.wrap
} ResumeKind;

// Stack room, from lua_checkstack, that the C frame whose base is at the stack offset `frame` may use, up to `end`.
// Both are 0 if there is none.
typedef struct StackReservation {
    uint32_t frame;
    uint32_t end;
} StackReservation;

typedef struct Catcher Catcher;

// The VM's fields of these names, while their C stack is not the one in use. See c_stack_switch.h.
typedef struct CStackState {
    Catcher *catcher;
    uintptr_t switch_position;
    uint32_t c_depth;
} CStackState;

struct lua_State {
    Value *top;         // the first free slot; in a Lua frame, set only by slow paths and open lists
    Value *base;        // the first register or argument of the top frame
    Value *stack_limit; // STACK_SLACK slots lie past it
    Vm *vm;
    Instruction *pc; // of the top frame, if that is a Lua frame; set only by slow paths
    Value *stack;
    Upvalue *open_upvalues; // highest slot first
    uint32_t last_to_close; // the offset of the highest to-be-closed slot, or 0
    uint32_t non_yieldable; // calls in progress that a yield cannot cross
    int32_t pcall_depth;    // builtin pcall and xpcall frames begun, less those ended, since the last resume
    uint8_t status;
    ResumeKind resume_kind;
    bool is_in_hook;
    bool skips_hook;               // it yielded from a hook, which must not run again for the same instruction
    uint16_t resume_depth;         // the VM's C depth when this was resumed
    uint16_t resume_level;         // how many resumes it runs inside
    StackPosition resume_position; // of the lua_resume that runs it, if it is RESUMED_BY_HOST
    lua_State *resumer;            // while it runs, the thread that it runs inside, if that is known; else NULL
    int32_t yielded_count;
    bool is_entered_from_c; // C code has entered it, and has not left; always true of the main thread

    uint32_t detached_count; // at least this many of the first continuations are detached, if there are so many
    uint32_t continuation_count;
    uint32_t continuation_capacity;
    uint32_t observer_number; // for whoever watches waits; starts as 0
    Continuation *continuations;

    StackReservation latest_reservation;
    Payload reserving_function;          // the function of that frame
    StackReservation older_reservations; // the lowest frame and the highest end among those that may still apply
#ifdef LUA_USE_APICHECK
    uint32_t *room_ends; // by the stack offset of a C frame's base; from malloc
    uint32_t room_end_count;
#endif

    _Atomic(lua_Hook) hook;
    _Atomic int hook_mask;
    _Atomic int hook_period;
    _Atomic int hook_countdown;
    const Instruction *hook_pc;       // the last instruction that line hooks saw in the top frame, or NULL
    const Instruction *hook_line_end; // where the code of that line ends, or NULL if not known
    uint16_t first_transfer;
    uint16_t transfer_count;
    uint32_t epoch; // the VM's `thread_epoch` when this was made

    CStackState saved_c_stack;
    Thread *next_thread; // in the VM's list
};

struct Thread {
    Object header;
    char extra_space[LUA_EXTRASPACE] __attribute__((aligned(8)));
    lua_State state;
};

_Static_assert(offsetof(Thread, state) == offsetof(Thread, extra_space) + LUA_EXTRASPACE, "lua_getextraspace");

// A field that tables with this metatable inherit through a chain of `__index` tables.
typedef struct IndexCacheEntry {
    const Table *metatable;
    const String *key;
    const Value *value;
} IndexCacheEntry;

// The same for one place in machine code, which has one key.
typedef struct IndexCell {
    uintptr_t metatable; // or EMPTY_INDEX_CELL
    const Value *value;
    const String *key;
    struct IndexCell *next; // that is filled
} IndexCell;

enum { EMPTY_INDEX_CELL = 1 };

// The table that a constructor made last, to see how far it has grown by the next time.
typedef struct SiteProbe {
    const Instruction *site;
    const Table *table;
} SiteProbe;

// The first three are served once. The others stay set for as long as they apply.
enum {
    REQUEST_SAMPLE = 1,
    REQUEST_INTERRUPT = 2,
    REQUEST_CLEANUP = 4, // finalizers are due, or stacks should shrink
    REQUEST_HOOKS = 8,   // the running thread may have hooks
    REQUEST_TRACE = 16,
    REQUEST_STEP = 32, // a debugger wants `on_stop` before every instruction
    ONE_OFF_REQUESTS = REQUEST_SAMPLE | REQUEST_INTERRUPT | REQUEST_CLEANUP,
};

// Set from the environment variable TYCHO_STRESS, in builds with that option.
enum {
    STRESS_COLLECT = 1,
    STRESS_STACK = 2,
    STRESS_CODE = 4,
    STRESS_VERIFY = 8,
    STRESS_MALLOC = 16,
    STRESS_SAMPLE = 32,
    STRESS_SHARE = 64,
    STRESS_COMPILE = 128,
    STRESS_DISCARD = 256
};

// What vm/api/chunk_origin.h remembers.
typedef struct ChunkOrigins {
    const char *loading_file; // the chunk name of the file that is being loaded, or NULL
    char **folders;           // the working folders that files were loaded from; from malloc
    uint32_t folder_count;
} ChunkOrigins;

typedef const void *const *DispatchTable;

typedef struct DispatchTables {
    DispatchTable plain;
    DispatchTable calls; // calls and returns take the paths that report them
    DispatchTable trap;  // every instruction first goes to the trap
} DispatchTables;

struct Vm {
    _Atomic uint32_t requests; // first, since a processor can fuse a poll's test and jump only if it has no offset
    _Atomic uint32_t is_sample_near; // see observe_announce_sample; some polls test these two as one word
    _Atomic(DispatchTable) dispatch;
    DispatchTable plain_dispatch; // what `dispatch` is while nothing is requested
    lua_State *running;           // the thread whose frames are innermost; the main one when nothing runs
    Shape *empty_shape;
    Shape *hash_shape; // of every table whose fields are in a hash
    // The C function entered last, or NULL once control is back with the host. If ticks wait long, they are its own.
    // While there are ProcessCallbacks, a call that has entered none yet has vm_no_c_function here.
    _Atomic(lua_CFunction) entered_function;
    uint32_t c_depth;
    uint32_t jit_threshold; // the heat that earns a function machine code, or 0 if the tier is off
    uint32_t jit_epoch;     // rises whenever machine code may no longer be returned to
    Heap heap;

    struct Jit *jit;                 // vm/jit/'s own state, or NULL
    _Atomic bool wants_line_polls;   // a CPU recording runs
    bool is_jit_refused;             // the system has no memory for machine code
    bool has_joined_upvalues;        // lua_upvaluejoin has been called
    uint32_t jit_failing_allocation; // for tests: unless 0, the compiler's allocation that is to fail

    Upcalls upcalls;
    _Atomic(const DispatchTables *) dispatch_tables;
    DispatchTable switch_dispatch; // `plain_dispatch`; or NULL, which no `dispatch` equals, to have switches reported
    Catcher *catcher;
    uintptr_t switch_position;      // where on the C stack the innermost switch began, or 0
    uint64_t out_of_order_switches; // how often a waiting thread was restored out of order, or was dropped
    bool is_collecting_for_host;    // the collector's step is the outermost call, for `entered_function`
    bool has_called_exit;           // through os.exit, and so not from a signal handler
    bool calls_interleave;          // the host has been seen to leave a call unfinished on another C stack
    uint64_t seed;
    StringSet strings;
    TransitionSet transitions;
    Object *newest_shape; // roots a shape, or the key list for one, until a table has it
    Shape *newest_parent; // roots a shape while its child is made
    Value registry;
    Table *type_metatables[LUA_NUMTYPES];
    String *metamethod_keys[METAMETHOD_COUNT];
    String *type_names[LUA_NUMTYPES];
    String *memory_message;
    String *handler_error_message;
    Thread *threads; // all but the main one
    uint64_t last_prototype_id;
    uint32_t thread_epoch; // rises whenever a count of the coroutines begins
    uint16_t stress;

    lua_CFunction panic;
    lua_WarnFunction warn;
    void *warn_data;
    VmCallbacks callbacks;
    struct Observation *observation; // vm/observe/'s own state, or NULL
    struct TrackedState *tracked;    // for ProcessCallbacks
    ChunkOrigins chunk_origins;

    // These hold objects weakly, and are emptied whenever marking ends.
    const IndexCacheEntry *index_cache; // the entries of `own_index_cache`, or empty ones if that is NULL
    struct IndexCache *own_index_cache;
    IndexCell *index_cells;
    uint32_t uncached_search_count;
    SiteProbe site_probes[SITE_PROBE_COUNT];
    int32_t site_countdown;                 // how many more tables are made before one is measured
    uint32_t site_round;                    // how often that has run out
    String *c_strings[C_STRING_CACHE_SIZE]; // by the address of the C text

    Userdata *library_data[LIBRARY_SLOT_COUNT];  // roots, or NULL; vm/stdlib/library.h gives out the slots
    const Builtin *builtins[BUILTIN_SLOT_COUNT]; // those of the open libraries, hashed by their C function

    String *byte_strings[256]; // one-byte strings, made on first use
    Thread main_thread;
};

#ifdef TYCHO_STRESS
#define VM_IS_STRESSED(vm, mode) (((vm)->stress & (mode)) != 0)
#else
#define VM_IS_STRESSED(vm, mode) ((void)(vm), false)
#endif

ALWAYS_INLINE Thread *thread_of(lua_State *L) {
    return (Thread *)((char *)L - offsetof(Thread, state));
}
ALWAYS_INLINE lua_State *vm_main_thread(Vm *vm) {
    return &vm->main_thread.state;
}
ALWAYS_INLINE void vm_warn(Vm *vm, const char *message, bool continues) {
    if (vm->warn != NULL) vm->warn(vm->warn_data, message, continues);
}

// Where on the C stack lua_resume waits for the thread, or NO_STACK_POSITION.
ALWAYS_INLINE StackPosition thread_resume_position(const lua_State *L) {
    return L->resume_kind == RESUMED_BY_HOST ? L->resume_position : NO_STACK_POSITION;
}

// How vm/object/ and vm/heap/ raise errors. The layers above them use vm/execute/error.h.
ALWAYS_INLINE NO_RETURN void vm_raise_error(lua_State *L, const char *message) {
    L->vm->upcalls.raise_error(L, "%s", message);
    UNREACHABLE();
}

ALWAYS_INLINE NO_RETURN void vm_raise_memory_error(lua_State *L) {
    L->vm->upcalls.raise_memory_error(L);
    UNREACHABLE();
}

#endif
