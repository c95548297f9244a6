// Puts a state's recordings on the process's sampler, and takes them off.
//
// sampler_thread.h wakes when a cadence.h is due. ticks.h then gives a tick to the state that each of host_threads.h is
// running, of the kind that thread_usage.h finds. state_samples.h gets the stack for it from the VM.
//
// Thread: any, with neither the sampler's lock nor a profiler's. `L` is the running state on the VM thread, and NULL on
// any other.
#ifndef TYCHO_PROFILER_CPU_SAMPLER_H
#define TYCHO_PROFILER_CPU_SAMPLER_H

#include "profiler/cpu/state_samples.h"

// On the VM thread, before and after anything else. The first returns false if there is no memory. The second
// destroys the recordings that are left.
bool sampler_attach(CpuProfiler *cpu);
void sampler_detach(CpuProfiler *cpu);

// Starts the thread if there is none, and adds the recording.
TychoStatus sampler_add(CpuProfiler *cpu, lua_State *L, CpuRecording *recording);

// Makes the recording's profile and removes the recording, unless there is no memory. Then it returns NULL.
TychoCpuProfile *sampler_finish(CpuProfiler *cpu, lua_State *L, CpuRecording *recording);

// Does nothing if it has been removed already.
void sampler_remove(CpuProfiler *cpu, CpuRecording *recording);

// Adds a tick at the present stack to the state's recordings. Returns false if it has none.
bool sampler_sample_now(CpuProfiler *cpu, lua_State *L);

// On the VM thread. A pause is in none of the state's own recordings, and in a group's only as time without a stack.
void sampler_set_paused(CpuProfiler *cpu, bool is_paused);

// With the profiler's lock.
void sampler_reset_state_in_child(CpuProfiler *cpu);

// On the VM thread: has host_threads.h follow every state from now on, which starts no thread. Returns NULL if there is
// no memory.
TrackedState *sampler_track_state(lua_State *L);

#endif
