// One state's side of sampling: the VM thread's answers to the sampler's requests, and their way to the recordings.
//
//     sampler thread            VM thread                      sampler thread
//     note a tick, and ask  ->  next poll: push the stack  ->  at the state's next tick, assign the waiting ticks
//
// Thread: each field says who may use it. "Locked" means under the profiler's lock.
// Invariant: the VM answers before its stack changes, so a stack is right for every tick that waits when it is popped.
#ifndef TYCHO_PROFILER_CPU_STATE_SAMPLES_H
#define TYCHO_PROFILER_CPU_STATE_SAMPLES_H

#include "profiler/cpu/cpu_profiler.h"
#include "profiler/cpu/recording.h"
#include "profiler/stacks/stack_capture.h"
#include "profiler/unwind/machine_ring.h"
#include "vm/observe/interrupts.h"
#include "vm/observe/samples.h"

typedef struct SampleBuffers {
    TickRing ring;
    Record captured; // the VM thread's
    Record popped;   // locked
} SampleBuffers;

struct CpuProfiler {
    ProfilerPart part;
    Profiler *profiler;
    TrackedState *tracked;
    Interrupt restart_after_fork;

    // Under the sampler's lock. See sampler_thread_watch_polls.
    bool has_watched_polls;
    CpuProfiler *next_watched;

    // Locked.
    CpuRecording *recordings;   // the latest first; changed under the sampler's lock too
    SampleBuffers *buffers;     // NULL until the first recording; the VM thread uses it while `max_depth` is not 0
    TychoCpuProfile **profiles; // those of Tycho_StopProfiling, oldest first
    size_t profile_count;
    size_t profile_capacity;
    TychoCpuProfile *hidden_profiles;

    // Any thread.
    _Atomic uint32_t base_interval_microseconds;
    _Atomic uint32_t max_depth;                // among the recordings; 0 while there are none
    _Atomic int64_t next_request_microseconds; // no sample is requested before this time
    _Atomic int64_t timer_microseconds;        // the ticks of a CPU timer that have not been answered
    atomic_bool wants_stack;                   // the VM is also asked to poll for other reasons
    atomic_bool is_marked_idle;
    atomic_bool is_paused;                   // it gets no ticks meanwhile
    atomic_bool is_native;                   // one of the recordings is
    _Atomic(MachineRing *) machine_ring;     // NULL until one is
    _Atomic int64_t unrecorded_microseconds; // CPU time whose C stacks found the ring full

    // The VM thread.
    long sleep_count;
    int64_t paused_at_microseconds;
    int64_t last_deep_cost_microseconds;
};

extern const PartType cpu_part_type;

// On the VM thread, before and after anything else.
void state_samples_attach(CpuProfiler *cpu);
void state_samples_detach(CpuProfiler *cpu);

// On the VM thread, inside a SampleCallback.
void state_samples_read_stack(Profiler *profiler, const SamplePoint *point, StackRequest request, bool with_positions,
                              Record *stack);

// In a signal handler, on the VM thread: counts a tick of its CPU timer, and asks for the stack.
void state_samples_count_timer_tick(CpuProfiler *cpu, int64_t period_microseconds);

// Likewise, for the native recordings, with the C stack that the signal interrupted.
void state_samples_add_machine_stack(CpuProfiler *cpu, const MachineStack *stack, uint32_t microseconds);

// The rest need the lock. `L` is the running state on the VM thread, and NULL on any other.

// Gets ready for a recording. Returns false if there is no memory.
bool state_samples_prepare(CpuProfiler *cpu, lua_State *L, bool is_native);

// For when the list of recordings has changed.
void state_samples_update(CpuProfiler *cpu);

// Asks the VM for its stack, unless that was too slow to read a moment ago.
void state_samples_request(CpuProfiler *cpu, int64_t now_microseconds);

// Gives what the VM has sent to the recordings. Returns whether there was a stack among it. A timer's
// ticks that have not been answered then wait like any others.
bool state_samples_drain(CpuProfiler *cpu);

// Gives the recording's waiting ticks a stack, without waiting long for the VM. It lets go of the lock to read the
// stack, because naming a function can call the host's subscriber.
void state_samples_flush(CpuProfiler *cpu, lua_State *L, CpuRecording *recording);

// The first is without the lock, and reads the present stack. The second gives that to every recording.
void state_samples_capture(CpuProfiler *cpu, lua_State *L);
void state_samples_give_captured(CpuProfiler *cpu);

#endif
