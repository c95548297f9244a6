// The profiler of one state: its frames and scripts, and one part for each recorder that has been used.
//
// Thread: it is made and destroyed on the VM thread. `lock` guards whatever a part shares with other threads, and is
// held across fork(), so a child finds that data whole. The frame table's lock may be taken while holding it.
// Invariant: whoever hands a Profiler to another thread takes it back before the state closes.
#ifndef TYCHO_PROFILER_STATE_PROFILER_H
#define TYCHO_PROFILER_STATE_PROFILER_H

#include "tycho.h"

#include "base/thread.h"
#include "profiler/stacks/frame_table.h"
#include "vm/observe/observe.h"

// Parts are destroyed in this order, so a part may use those after it.
typedef enum {
    PART_SESSION,
    PART_INSPECTOR,
    PART_TRACER,
    PART_STACK_SHOTS,
    PART_SNAPSHOTS,
    PART_HEAP,
    PART_STRESS,
    PART_CPU,
    PART_COUNT
} PartKind;

// The first member of a recorder's own per-state struct.
typedef struct ProfilerPart ProfilerPart;
struct ProfilerPart {
    // On the VM thread, after the last finalizer, without the lock.
    void (*destroy)(ProfilerPart *part);

    // In a forked child, with the lock held and no other thread alive: forgets threads and empties recordings. Threads
    // are started again later, from an Interrupt, since most children only exec. May be NULL.
    void (*reset_in_child)(ProfilerPart *part);
};

typedef struct CodeMap CodeMap;

struct Profiler {
    lua_State *main_thread;
    Observation *observation;
    FrameTable *frames;
    CodeMap *code_map;     // the VM thread's own
    size_t pressure_bytes; // likewise: what the Lua module has handed out since it last collected
    Mutex lock;
    ProfilerPart *parts[PART_COUNT]; // written by profiler_set_part
    Profiler *next;                  // in the process's list, for fork()
};

// Returns the state's profiler, making it on first use, or NULL if there is no memory. That starts no thread.
Profiler *profiler_open(lua_State *L);

// Returns NULL if the state has none.
static inline Profiler *profiler_find(lua_State *L) {
    return observe_attached(L);
}

// Destroys the state's profiler and observation, if it has them. For lifecycle_state_closed.
void profiler_close(lua_State *L);

// On the VM thread, without the lock.
void profiler_set_part(Profiler *profiler, PartKind kind, ProfilerPart *part);

// Copies a caller's options, which start with their size and may be NULL, older or newer, over `size` zeroed bytes.
// Returns false if their size is impossible, or if they set a field that this version lacks.
// A field that is added must start past the struct's old size: in its old padding, a caller may have left anything.
bool profiler_read_options(void *out, size_t size, const void *options);

#endif
