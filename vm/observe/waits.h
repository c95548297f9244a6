// Reports when coroutines yield and go on, and finds those that are suspended.
//
// Thread: the VM thread, except where a function says otherwise.
#ifndef TYCHO_VM_OBSERVE_WAITS_H
#define TYCHO_VM_OBSERVE_WAITS_H

#include "vm/observe/observation.h"

// Every coroutine has a number for its watcher to keep in it, which starts as 0.
typedef void (*WaitCallback)(void *context, lua_State *coroutine, uint32_t *number);

// In the first two, a walk of the coroutine's frames gives the stack of its yield, without its resumer's.
typedef struct WaitWatcher {
    WaitCallback on_begin; // it has yielded
    WaitCallback on_end;   // it is about to be resumed or closed
    WaitCallback on_free;  // it has a number, and is being freed; it must not be looked at
} WaitWatcher;

// NULL removes the watcher. It is sure to hear of every wait only while observe_report_waits is on, and from the moment
// that an interrupt is requested until that has run. So another thread can begin a watch without missing any.
void observe_set_wait_watcher(Observation *observation, const WaitWatcher *watcher, void *context);
void observe_report_waits(Observation *observation, bool reports);

// Whether it has yielded, and has not been resumed or closed since.
bool observe_is_waiting(const lua_State *coroutine);
uint32_t *observe_coroutine_number(lua_State *coroutine);

// Stands for the stack of a waiting coroutine, for much less than reading it costs. The key is 0 if the stack has a C
// function other than a builtin, since more than its address goes into the name of that.
typedef struct StackKey {
    uint64_t key;
    size_t depth;
} StackKey;

StackKey observe_find_stack_key(const lua_State *coroutine);

bool observe_has_coroutines(lua_State *L);

// Visits the waiting coroutines that the collector has not found dead.
void observe_visit_waiting(lua_State *L, WaitCallback visit, void *context);

// Visits those that the program can still reach, by the rules of heap_walk.h. Returns false, having visited none, if
// there is no memory.
bool observe_visit_live_waiting(lua_State *L, WaitCallback visit, void *context);

// On any thread, by the rules of outside_frames.h: visits the waiting coroutines, abandoned or not, with their numbers
// and a key that is the same only for those whose stacks are. The visitor returns false to stop. Returns whether it
// came to their end.
typedef bool (*OutsideWaitVisitor)(void *context, const lua_State *coroutine, uint32_t number, uint64_t key);
bool observe_visit_waiting_from_outside(const Observation *observation, OutsideWaitVisitor visit, void *context);

// A coroutine is new if it was made after the latest call of the first.
void observe_begin_coroutine_epoch(lua_State *L);
bool observe_is_new_coroutine(const lua_State *coroutine);

#endif
