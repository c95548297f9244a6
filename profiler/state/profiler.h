// The profiler of one state: its frames and scripts, and the parts that upper layers have attached to it.
//
// Thread: it is made and destroyed on the VM thread. `lock` guards whatever a part shares with other threads, and is
// held across fork(), so a child finds that data whole. The frame table's lock may be taken while holding it.
// Invariants:
//   - Whoever hands a Profiler to another thread takes it back before the state closes, or holds a reference.
//   - The lock is never held while the host's code runs, or while writing to a descriptor.
//   - A callback from the VM leaves errno as it found it, since the host's C function may be about to read it.
#ifndef TYCHO_PROFILER_STATE_PROFILER_H
#define TYCHO_PROFILER_STATE_PROFILER_H

#include "tycho.h"

#include "base/thread.h"
#include "profiler/stacks/code_map.h"
#include "profiler/stacks/frame_table.h"
#include "vm/observe/observation.h"

#include <stdatomic.h>

typedef struct Profiler Profiler;
typedef struct ProfilerPart ProfilerPart;

// A module with per-state data defines one of these in static memory. Its address identifies the module's part.
typedef struct PartType {
    // When the state closes: on the VM thread, after the last finalizer, without the lock. The part has been removed.
    void (*destroy)(ProfilerPart *part);

    // For a part that finished profiles point into: `destroy` leaves that data, and this frees it with the profiler's
    // last reference, on any thread. May be NULL.
    void (*free_profiles)(ProfilerPart *part);

    // In a forked child, with the lock held and no other thread alive: forgets threads and empties recordings. Threads
    // are started again later, from an Interrupt, since most children only exec. May be NULL.
    void (*reset_in_child)(ProfilerPart *part);

    // On the VM thread, without the lock: the program has been paused, or goes on. May be NULL.
    void (*set_paused)(ProfilerPart *part, bool is_paused);

    // Such parts are destroyed first, so that they can still stop the recordings that they started.
    bool uses_other_parts;
} PartType;

// The first member of a module's per-state struct. profiler_add_part fills it in.
struct ProfilerPart {
    const PartType *type;
    ProfilerPart *next;
};

struct Profiler {
    lua_State *main_thread;
    Observation *observation;
    FrameTable *frames;
    CodeMap *code_map;          // only the VM thread uses it
    CodeCallback on_cache_miss; // likewise; gets CODE_DEOPTIMIZE and CODE_DISABLE_OPTIMIZATION, and may be NULL
    CodeCallback on_code;       // likewise, for coverage; gets every event, with `code_context`
    void *code_context;
    Mutex lock;
    ProfilerPart *parts;        // the latest first
    ProfilerPart *closed_parts; // destroyed, and waiting for `free_profiles`
    atomic_uint reference_count;
    atomic_bool prefers_native_cpu; // for the recordings that the servers make, and for stack shots
    atomic_bool prefers_native_heap;
    Profiler *next; // for fork_list.c

    CodeCallback on_code_for_debugger; // only the VM thread uses it; gets every event, and may be NULL
    uint32_t pause_count;              // likewise
};

// Returns the state's profiler, making it on first use, or NULL if there is no memory. That starts no thread.
Profiler *profiler_open(lua_State *L);

// Returns NULL if the state has none.
static inline Profiler *profiler_find(lua_State *L) {
    return observe_attached(L);
}

// Destroys the state's profiler and observation, if it has them. For lifecycle_state_closed.
void profiler_close(lua_State *L);

// On any thread. A reference lets finished profiles be read and deleted after the state has closed, and nothing more.
void profiler_retain(Profiler *profiler);
void profiler_release(Profiler *profiler);

// On the VM thread, without the lock. A profiler has at most one part of each type.
void profiler_add_part(Profiler *profiler, ProfilerPart *part, const PartType *type);
void profiler_remove_part(Profiler *profiler, ProfilerPart *part);

// On the VM thread, without the lock. The time between `true` and `false` is charged to no function: it is a debugger's
// pause, or a recorder's own work that the program has not asked for. Pairs may nest.
void profiler_set_paused(Profiler *profiler, bool is_paused);

// On the VM thread, or with the lock. Returns NULL if there is no such part, or if `profiler` is NULL.
static inline ProfilerPart *profiler_find_part(const Profiler *profiler, const PartType *type) {
    ProfilerPart *part = profiler != NULL ? profiler->parts : NULL;
    while (part != NULL && part->type != type) part = part->next;
    return part;
}

#endif
