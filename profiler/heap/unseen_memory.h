// Tells when a process holds far more than its states' heaps explain, so that a report can name --heap-prof-native.
//
// Thread: any.
#ifndef TYCHO_PROFILER_HEAP_UNSEEN_MEMORY_H
#define TYCHO_PROFILER_HEAP_UNSEEN_MEMORY_H

#include "profiler/heap/recording.h"

// A state's heap has this size. `*most_bytes` is the state's own, and starts at 0.
void unseen_memory_note_heap(uint64_t *most_bytes, uint64_t bytes);
void unseen_memory_forget_heap(uint64_t most_bytes);

// Returns TychoHeapSummary's `unseen_bytes`.
uint64_t unseen_memory_estimate(const HeapRecording *recording);

#endif
