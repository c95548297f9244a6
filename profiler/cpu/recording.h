// One running CPU recording. A tick is recorded when it happens. It then waits, until the VM's next stack assigns it to
// a node.
//
// Thread: whoever holds the profiler's lock.
// Invariant: waiting ticks are only counted, beyond the samples that are stored anyway, so a VM that stays blocked
// costs no more memory than one that runs.
#ifndef TYCHO_PROFILER_CPU_RECORDING_H
#define TYCHO_PROFILER_CPU_RECORDING_H

#include "base/address_map.h"
#include "profiler/cpu/call_tree.h"
#include "profiler/cpu/machine_groups.h"
#include "profiler/stacks/tier_times.h"

// The most samples that a recording without `max_samples` stores.
enum { MAX_UNTHINNED_SAMPLES = 1 << 21 };

typedef struct CpuRecording CpuRecording;
struct CpuRecording {
    CpuRecording *next; // these are for the sampler
    char *title;        // NULL unless it came from Tycho_StartProfiling
    struct Cadence *cadence;
    const struct CpuGroup *group; // may be NULL
    const struct HostThread *last_thread;
    int64_t last_thread_busy_microseconds; // at the recording's last tick
    int64_t visit_microseconds;            // of the last round that found its state, even if that added no tick
    int64_t visit_tick_count;              // its cadence's, by then
    bool is_stopping;                      // it takes no new ticks

    TychoCpuOptions options; // with the defaults filled in
    FrameTable *frames;
    int64_t start_microseconds;
    int64_t start_unix_microseconds;
    int64_t last_tick_microseconds;
    int64_t first_waiting_microseconds; // when the oldest tick that waits for a stack was added
    int64_t spare_cpu_microseconds;     // from a CPU timer, and less than a tick
    int64_t queued_microseconds;        // spent waiting for a processor, since a native recording's last sample
    CallTree *tree;
    WaitingTicks waiting[TICK_KIND_COUNT];
    MachineGroups *machine; // NULL unless it is native

    TychoCpuSample
        *samples; // from `assigned_count` on, `node_id` holds a TickKind, and `line` 0 or 1 + a group's index
    size_t sample_count;
    size_t sample_capacity;
    size_t assigned_count;
    uint64_t ticks_per_sample; // 1 until the samples have had to be thinned
    uint64_t ticks_since_sample;

    TychoCacheSite *sites;
    uint32_t site_count;
    uint32_t site_capacity;
    AddressMap site_positions;
    uint64_t dropped_event_count;
    TierTimes tier_times;

    Record stack_from_outside; // for the thread that stops it, if that is not the VM thread; last, and not cleared
};

// Returns NULL if there is no memory. `title` may be NULL.
CpuRecording *recording_create(FrameTable *frames, const char *title, const TychoCpuOptions *options);
void recording_destroy(CpuRecording *recording);

// Empties the recording, and starts it at `now`.
void recording_restart(CpuRecording *recording, int64_t now_microseconds);

// The tick counts for the time since `last_tick_microseconds`. Times never go back.
void recording_add_tick(CpuRecording *recording, int64_t now_microseconds, TickKind kind);

// Adds as many busy ticks as that makes, which move `last_tick_microseconds` on by as much.
void recording_add_cpu_time(CpuRecording *recording, int64_t microseconds);

// In these two `stack` is NULL, unless a native recording has the C stack. The first is as above, and also gives that
// stack the time that was queued. The second fills the time up to `end`, unless that is under half an interval.
void recording_add_work(CpuRecording *recording, int64_t microseconds, const MachineStack *stack);
void recording_add_sleep(CpuRecording *recording, int64_t end_microseconds, TickKind kind, const MachineStack *stack);

// Adds a busy tick that takes none of the time, since a timer's ticks account for all of that.
void recording_add_instant(CpuRecording *recording, const MachineStack *stack);

// Fills the time up to `end` with `count` ticks of a gap, or if that is 0 with one for each interval. The first `busy`
// microseconds of it are TICK_OTHER_STATES, and the rest are `kind`.
void recording_add_gap(CpuRecording *recording, int64_t end_microseconds, int64_t count, int64_t busy_microseconds,
                       TickKind kind);

// Whether any tick waits for a stack.
bool recording_has_waiting_ticks(const CpuRecording *recording);

// A stack is assigned to every waiting tick. A cache miss is counted.
void recording_add_record(CpuRecording *recording, const Record *record);

// No tick may be waiting for a stack. Returns NULL, having changed nothing, if there is no memory; else the profile
// takes over the samples, and the recording can only be destroyed.
TychoCpuProfile *recording_finish(CpuRecording *recording, int64_t now_microseconds);

#endif
