// The sampler's part in a native recording. The thread's CPU timer samples its work, so the sampler accounts only for
// the rest of the time: sleep, under the C stack that the thread is blocked in, and waiting for a processor.
//
// Thread: the sampler's, with its lock and the profiler's.
#ifndef TYCHO_PROFILER_CPU_NATIVE_TICKS_H
#define TYCHO_PROFILER_CPU_NATIVE_TICKS_H

#include "profiler/cpu/host_threads.h"
#include "profiler/cpu/state_samples.h"

// For after the state has been asked for its stack. Updates the thread's `blocked_stack`.
void native_ticks_read_blocked_stack(const CpuProfiler *cpu, HostThread *thread, Watcher *watcher, TickKind kind);

// Adds what the cadence's latest tick stands for.
void native_ticks_add(CpuRecording *recording, const HostThread *thread, TickKind kind);

#endif
