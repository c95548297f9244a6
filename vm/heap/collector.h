// When and how much to collect, in both modes.
//
// Incremental: marking and sweeping advance a bounded amount at a time, in proportion to allocation.
// Generational: whatever survives a collection stays black, and so is old. A minor collection marks from the roots and
// the old objects that were written to, and sweeps only the pages that were allocated from. A major one starts over.
//
// Nothing here runs Lua code or moves a stack.
#ifndef TYCHO_VM_HEAP_COLLECTOR_H
#define TYCHO_VM_HEAP_COLLECTOR_H

#include "vm/heap/finalizer.h"

void collector_initialize(Heap *heap);

// Ends PAUSED_BY_START, once the roots exist.
void collector_start(Vm *vm);

// Does the work that allocation has made due, unless the collector is paused.
void collector_step(lua_State *L);

// Does the work of `bytes` more allocation, or one basic step if that is 0, even if the user has stopped the collector.
// Returns true if the step ends a cycle, provided that the next safe point then leaves the collector in PHASE_IDLE.
bool collector_step_by_hand(lua_State *L, uint64_t bytes);

// Collects everything, and finishes the sweep.
void collector_collect(Vm *vm);

// An emergency collection: frees all it can after the host has refused memory. Returns false if it could not run.
bool collector_collect_emergency(Vm *vm);

// A new object with a finalizer may hold something scarce. So it takes back some of the delay that a small heap is
// given, and starts a collection if file descriptors are running short. Can collect.
void collector_note_finalizable(Vm *vm);

// Call it before the external sizes grow by `coming_bytes`. They have a gap of their own between cycles, and pay for
// steps during one. Can collect.
void collector_pace_external(lua_State *L, uint64_t coming_bytes);

// These go around calls of finalizers, and the second takes what the first returned. The next step marks and sweeps for
// what they allocate. But it comes no sooner and calls no more of them, or they would pay for one another without end.
int64_t collector_begin_finalizers(Vm *vm);
void collector_end_finalizers(Vm *vm, int64_t headroom_bytes);

// Whether they have allocated so much that the rest should wait for a step, which then comes at the next allocation.
bool collector_interrupts_finalizers(const Vm *vm, int64_t headroom_bytes);

// Call it when allocation has swept a page and so freed `bytes`. That must not put off the next step.
void collector_note_early_sweep(Vm *vm, uint64_t bytes);

// For STRESS_COLLECT.
void collector_stress(lua_State *L);

void collector_set_generational(Vm *vm, bool is_generational);
void collector_set_stopped(Vm *vm, bool is_stopped);

// These go around the collector's work. Both answer any request for a sample, so that a profile charges the collector
// with its own time and no more. No collection starts in between.
void collector_begin_work(Vm *vm);
void collector_end_work(Vm *vm);

// Whether there is anything to do at safe points, which may spend `heap.cleanup_work` on it.
ALWAYS_INLINE bool collector_has_cleanup(const Heap *heap) {
    return heap->shrink_stage != SHRINK_NOTHING || finalizers_are_pending(heap) || heap->phase == PHASE_CLEAN_UP;
}
void collector_note_cleanup_done(Vm *vm);

void collector_destroy(Vm *vm);

#endif
