// The CPU recordings of one state, to which the sampler adds ticks.
//
// Thread: open it on the VM thread. After that any thread may start and stop recordings, even while the VM thread is
// blocked; `L` is the caller's state on the VM thread, and NULL on any other. Recordings made here have no title, so
// they neither count towards TYCHO_MAX_RECORDINGS nor can be stopped by Tycho_StopProfiling.
#ifndef TYCHO_PROFILER_CPU_CPU_PROFILER_H
#define TYCHO_PROFILER_CPU_CPU_PROFILER_H

#include "profiler/cpu/cpu_group.h"
#include "profiler/cpu/cpu_profile.h"

typedef struct CpuProfiler CpuProfiler;
typedef struct CpuRecording CpuRecording;

// Returns the state's CPU profiler, making it on first use, or NULL if there is no memory. That starts no thread.
CpuProfiler *cpu_profiler_open(Profiler *profiler);

// Returns the statuses of Tycho_StartProfiling.
TychoStatus cpu_profiler_start(CpuProfiler *cpu, lua_State *L, const TychoCpuOptions *options, CpuRecording **out);

// Likewise, from any thread, as a part of `group`. The interval is not rounded.
TychoStatus cpu_profiler_start_in_group(CpuProfiler *cpu, const CpuGroup *group, const TychoCpuOptions *options,
                                        CpuRecording **out);

// Ends a recording. The caller frees `*out` with Tycho_DeleteCpuProfile, before the state closes. If there is no
// memory, recording continues.
TychoStatus cpu_profiler_stop(CpuProfiler *cpu, lua_State *L, CpuRecording *recording, TychoCpuProfile **out);

// Likewise, but leaves the recording for cpu_profiler_discard to free. Freeing it could wait for good if a signal
// handler has interrupted the VM thread inside malloc. The profile still needs machine_tree_name.
TychoStatus cpu_profiler_finish(CpuProfiler *cpu, lua_State *L, CpuRecording *recording, TychoCpuProfile **out);

// Ends a recording, unless it has ended, and frees it.
void cpu_profiler_discard(CpuProfiler *cpu, CpuRecording *recording);

// Hides a profile of Tycho_StopProfiling from the host's list, so that only Tycho_DeleteCpuProfile and lua_close free
// it.
void cpu_profiler_hide_from_host(TychoCpuProfile *profile);

#endif
