// Turns a recording's stacks into those that its profile shows: addresses become functions, and each kind of memory
// gets its root. Stacks that then look alike are one.
//
// Thread: any. For a native recording it must be a copy, and no lock that the VM thread takes may be held.
// Invariant: stacks are numbered in the order in which the sites were made, so a later profile only adds to them.
#ifndef TYCHO_PROFILER_HEAP_SHOWN_STACKS_H
#define TYCHO_PROFILER_HEAP_SHOWN_STACKS_H

#include "profiler/heap/recording.h"

enum { LUA_LEDGER, NATIVE_LEDGER, LEDGER_COUNT };

typedef struct ShownStacks {
    StackTable *table;
    StackId *by_site[LEDGER_COUNT]; // STACK_DROPPED for a site that has nothing
} ShownStacks;

// Returns false if there is no memory. Either way, call shown_stacks_release.
bool shown_stacks_make(const HeapRecording *recording, FrameTable *frames, ShownStacks *out);
void shown_stacks_release(ShownStacks *shown);

static inline const HeapLedger *heap_ledger_of(const HeapRecording *recording, int ledger) {
    return ledger == LUA_LEDGER ? &recording->lua : &recording->native.ledger;
}

static inline TychoMemoryKind heap_memory_of(int ledger, const HeapSite *site) {
    return ledger == NATIVE_LEDGER ? TYCHO_MEMORY_NATIVE : site->is_apart ? TYCHO_MEMORY_EXTERNAL : TYCHO_MEMORY_LUA;
}

#endif
