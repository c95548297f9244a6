// The stress mode `sample`: keeps a request for a sample pending, so that the VM answers before every instruction and
// at every poll, and puts each stack into a recording that nothing else sees.
//
// Thread: the VM thread.
#ifndef TYCHO_PROFILER_CPU_STRESS_H
#define TYCHO_PROFILER_CPU_STRESS_H

#include "profiler/state/profiler.h"
#include "vm/observe/samples.h"

// Does nothing unless the state is in that mode.
void cpu_stress_start(lua_State *L);

// For the sampler's answer. Does nothing unless the mode has started.
void cpu_stress_sample(Profiler *profiler, const SamplePoint *point);

// How many stacks the mode has taken, for a test of the mode itself.
uint64_t cpu_stress_count_samples(const Profiler *profiler);

#endif
