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
#include "profiler/cpu/tick_ring.h"

// What the VM thread's CPU clock said of a tick. A thread that is not running may be blocked, or may only be waiting
// for a processor; where the sampler cannot tell which, the stack's `has_slept` decides.
typedef enum {
    TICK_BUSY,
    TICK_STOPPED_AFTER_WORK, // not running, but it has used about a tick of CPU time
    TICK_STOPPED,            // not running, and it has used less
    TICK_RUNNABLE,           // likewise, and it is known to be waiting for a processor
    TICK_IDLE,               // from Tycho_SetIdle, or the process was suspended, or no thread ran the VM
    TICK_KIND_COUNT
} TickKind;

// The most samples that a recording without `max_samples` stores.
enum { MAX_UNTHINNED_SAMPLES = 1 << 21 };

typedef struct WaitingTicks {
    uint64_t count;
    int64_t microseconds;
} WaitingTicks;

typedef struct CpuRecording CpuRecording;
struct CpuRecording {
    CpuRecording *next; // the sampler manages these four
    char *title;        // NULL unless it came from Tycho_StartProfiling
    int64_t due_microseconds;
    bool is_stopping; // it takes no new ticks

    TychoCpuOptions options; // with the defaults filled in
    FrameTable *frames;
    int64_t start_microseconds;
    int64_t start_unix_microseconds;
    int64_t last_tick_microseconds;
    CallTree *tree;
    WaitingTicks waiting[TICK_KIND_COUNT];

    TychoCpuSample *samples; // from `assigned_count` on, `node_id` holds a TickKind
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

    Record stack_from_outside; // for the thread that stops it, if that is not the VM thread
};

// Returns NULL if there is no memory. `title` may be NULL.
CpuRecording *recording_create(FrameTable *frames, const char *title, const TychoCpuOptions *options);
void recording_destroy(CpuRecording *recording);

// Empties the recording, and starts it at `now`.
void recording_restart(CpuRecording *recording, int64_t now_microseconds);

// Times never go back.
void recording_add_tick(CpuRecording *recording, int64_t now_microseconds, TickKind kind);

bool recording_has_waiting_ticks(const CpuRecording *recording);

// A stack is assigned to every waiting tick. A cache miss is counted.
void recording_add_record(CpuRecording *recording, const Record *record);

// No tick may be waiting. Returns NULL, having changed nothing, if there is no memory; else the profile takes over the
// samples, and the recording can only be destroyed.
TychoCpuProfile *recording_finish(CpuRecording *recording, int64_t now_microseconds);

#endif
