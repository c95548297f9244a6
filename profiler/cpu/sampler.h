// The sampler: a thread that notes the time of each tick and asks the VM where it is, and the VM thread's answer.
//
//     sampler thread            VM thread                      sampler thread
//     note a tick, and ask  ->  next poll: push the stack  ->  at the next tick, pop it and assign the waiting ticks
//
// Thread: each field says who may use it. "Locked" means under the profiler's lock.
// Invariant: the VM answers before its stack changes, so a stack is right for every tick that waits when it is popped.
#ifndef TYCHO_PROFILER_CPU_SAMPLER_H
#define TYCHO_PROFILER_CPU_SAMPLER_H

#include "base/clock.h"
#include "base/thread.h"
#include "profiler/cpu/cpu_profiler.h"
#include "profiler/cpu/recording.h"
#include "profiler/stacks/stack_capture.h"
#include "vm/observe/interrupts.h"
#include "vm/observe/samples.h"

// The VM thread's use of the processor, as of the last tick.
typedef struct CpuUsage {
    CpuClock clock;
    int64_t cpu_nanoseconds;
    int64_t wall_nanoseconds;
    long process_sleep_count;      // of every thread but the sampler
    bool may_be_blocked;           // false if it can only be running, or waiting for a processor
    int64_t uncounted_nanoseconds; // CPU time that no tick has been given yet; negative if they were given too much
} CpuUsage;

typedef enum {
    SAMPLER_NOT_STARTED,
    SAMPLER_RUNNING,
    SAMPLER_ENDED,   // because the thread that ran the VM had ended, or nothing was recording; not joined yet
    SAMPLER_REFUSED, // the system had no thread to give
} SamplerState;

struct CpuProfiler {
    ProfilerPart part;
    Profiler *profiler;
    Interrupt restart_after_fork;
    Interrupt restart_on_new_thread;

    // Locked.
    CpuRecording *recordings; // the latest first
    uint32_t base_interval_microseconds;
    int64_t origin_microseconds; // ticks fall on multiples of their interval from here, so recordings share them
    OsThread thread;
    Condition has_changed;
    SamplerState state;
    bool is_closing;
    bool has_answered_since_tick;
    CpuUsage usage;             // first read as recording begins, since the sampler may wake much later
    TychoCpuProfile **profiles; // those of Tycho_StopProfiling, oldest first
    size_t profile_count;
    size_t profile_capacity;
    TychoCpuProfile *hidden_profiles;
    Record popped;

    // Any thread.
    _Atomic uint32_t max_depth;                // among the recordings; 0 while there are none
    _Atomic CpuClock vm_clock;                 // the CPU clock of the thread that last ran the VM
    _Atomic int64_t next_request_microseconds; // no sample is requested before this time
    atomic_bool is_marked_idle;
    TickRing ring;

    // The VM thread.
    long sleep_count;
    int64_t last_deep_cost_microseconds;
    Record captured;
};

extern const PartType cpu_part_type;

// On the VM thread, before and after anything else.
void sampler_attach(CpuProfiler *cpu);
void sampler_detach(CpuProfiler *cpu);

// On the VM thread, inside a SampleCallback.
void sampler_read_stack(Profiler *profiler, const SamplePoint *point, StackRequest request, Record *stack);

// The rest need the lock. `L` is the running state on the VM thread, and NULL on any other.

// Starts the thread if there is none, and adds the recording.
TychoStatus sampler_add(CpuProfiler *cpu, lua_State *L, CpuRecording *recording);
void sampler_remove(CpuProfiler *cpu, CpuRecording *recording);

// Gives the recording's waiting ticks a stack, without waiting long for the VM. It lets go of the lock to read the
// stack, because naming a function can call the host's subscriber.
void sampler_flush(CpuProfiler *cpu, lua_State *L, CpuRecording *recording);

// Adds a tick at the present stack to every recording. It lets go of the lock likewise.
void sampler_sample_now(CpuProfiler *cpu, lua_State *L);

void sampler_reset_in_child(CpuProfiler *cpu);

#endif
