// Times a state's waits, and credits each to the recordings that are running. recorder.c owns it.
//
// Thread: the VM thread, without the profiler's lock, except where a function says otherwise. The lock guards the
// recordings, the stack table and the array of waiters. A waiter's own atomic fields are written without it, so that a
// switch whose stack is not read takes no lock.
// Invariants:
//   - Only a wait that ends is credited. So one whose coroutine is abandoned comes to nothing.
//   - While it is on, a waiting coroutine that has no waiter has been waiting since before `started_at`.
#ifndef TYCHO_PROFILER_WAIT_WATCH_H
#define TYCHO_PROFILER_WAIT_WATCH_H

#include "profiler/wait/outside_waits.h"
#include "profiler/wait/sampler.h"
#include "vm/observe/waits.h"

typedef enum {
    WAITS_ALL,
    WAITS_FINISHED,
    // For a server, whose totals must never fall: it gets an unfinished wait only as far as wait_watch_settle has
    // confirmed it.
    WAITS_SETTLED,
} WaitScope;

typedef struct WaitRecording WaitRecording;
struct WaitRecording {
    WaitRecording *next; // the latest first
    char *title;         // NULL unless tycho.h started it
    WaitScope scope;
    bool is_sampled;
    int64_t started_at;
    WaitTotals totals;
};

// What is kept for a coroutine that has yielded. Its number is the index of this, plus one.
typedef struct Waiter {
    const lua_State *coroutine; // tells a number that is left from an earlier watch; NULL if this is free
    _Atomic int64_t since;      // 0 unless it waits
    int64_t settled_at;
    _Atomic StackId stack; // STACK_EMPTY until it is read; if this is free, the number of the next free one
    bool last_wait_was_short;
} Waiter;

// A stack that was read lately.
typedef struct CachedStack {
    uint64_t key;
    StackId stack;
} CachedStack;

typedef struct WaitWatch {
    Profiler *profiler;
    atomic_bool is_on; // any thread may switch it on
    int64_t started_at;
    _Atomic int64_t latest_start; // of a recording
    WaitRecording *recordings;
    StackTable *stacks;
    CachedStack *cache; // by key
    Waiter *waiters;
    uint32_t waiter_count;
    uint32_t waiter_capacity;
    uint32_t first_free; // a number, or 0
    WaitSampler sampler;
} WaitWatch;

// Its context is the watch.
extern const WaitWatcher wait_watcher;

// On any thread, with the lock. Returns false if there is no memory.
bool wait_watch_add_recording(WaitWatch *watch, WaitRecording *recording);

// With the lock, when there is no recording: switches it off, and frees its memory.
void wait_watch_end(WaitWatch *watch);

// Reads the stacks of the coroutines that are waiting already, so that other threads know of them.
void wait_watch_adopt_all(WaitWatch *watch, lua_State *L);

// Credits the short waits that have not been sampled yet.
void wait_watch_flush(WaitWatch *watch);

// The coroutine is waiting, and is live.
void wait_watch_settle(WaitWatch *watch, lua_State *coroutine);

// On any thread, with the lock: whether there is a wait whose stack has not been read.
bool wait_watch_lacks_stacks(const WaitWatch *watch);

// These add the unfinished waits from `start` to `end`. The first marks the heap, and returns false if there is no
// memory for that. The second includes abandoned coroutines; it is for any thread, with the lock, and takes
// from `outside` what the watch does not know.
bool wait_watch_add_live(WaitWatch *watch, lua_State *L, WaitTotals *totals, int64_t start, int64_t end);
void wait_watch_add_unmarked(WaitWatch *watch, const OutsideWaits *outside, WaitTotals *totals, int64_t start,
                             int64_t end);

#endif
