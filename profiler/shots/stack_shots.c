// Takes stack shots, and decides when they are printed. See stack_shots.h.
#include "profiler/shots/stack_shots.h"

#include "base/clock.h"
#include "base/fork.h"
#include "base/host_process.h"
#include "base/thread.h"
#include "profiler/output/standard_error.h"
#include "profiler/shots/shot_sites.h"
#include "profiler/stacks/machine_names.h"
#include "profiler/stacks/mixed_stack.h"
#include "profiler/state/options_struct.h"
#include "profiler/state/profiler.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { DEFAULT_FRAMES = 5, DEFAULT_TOP = 3 };

// The longest wait for a stalled stderr, and in exit() for a lock that the exiting thread itself may hold.
enum { TIMEOUT_MILLISECONDS = 2000 };

typedef struct StackShots StackShots;
struct StackShots {
    ProfilerPart part;
    Profiler *profiler;
    StackShots *next; // under `process_lock`
    atomic_bool is_thread_printing;
    atomic_bool is_used_by_exit;

    // Only the VM thread uses these.
    FrameId frames[TYCHO_MAX_DEPTH + 1];
    int32_t lines[TYCHO_MAX_DEPTH + 1];

    // Under the profiler's lock.
    bool has_thread; // that is yet to be joined
    bool is_thread_running;
    OsThread thread;
    CpuClock vm_clock; // of the thread that took the latest shot
    Condition finished;
    bool has_finished; // `sites` no longer changes, and belongs to whoever set this
    ShotSites sites;
};

// Every state with shots, for a process that exits without closing them. It is taken before a profiler's lock.
static Mutex process_lock;
static StackShots *process_shots;

static int print_bytes(void *context, const char *bytes, size_t length) {
    (void)context;
    return standard_error_write(bytes, length, TIMEOUT_MILLISECONDS);
}

// Needs the lock, and lets go of it while it prints. Without the memory for a copy, it skips this report.
static void print_periodic_report(StackShots *shots) {
    SinkMemory report = {0};
    Sink sink;
    sink_to_memory(&sink, &report);
    shot_sites_write(&sink, &shots->sites, shots->profiler->frames);
    bool is_whole = sink_flush(&sink) == 0;
    shots->is_thread_printing = true;
    mutex_unlock(&shots->profiler->lock);
    if (is_whole) print_bytes(NULL, report.bytes, report.length);
    shots->is_thread_printing = false;
    free(report.bytes);
    mutex_lock(&shots->profiler->lock);
}

// It ends soon after the thread that took the latest shot, so that it does not keep the process alive.
static void *print_every_second(void *argument) {
    StackShots *shots = argument;
    mutex_lock(&shots->profiler->lock);
    do {
        int64_t deadline = clock_now_nanoseconds() + NANOSECONDS_PER_SECOND;
        while (!shots->has_finished && condition_wait_until(&shots->finished, &shots->profiler->lock, deadline))
            continue;
        if (!shots->has_finished) print_periodic_report(shots);
    } while (!shots->has_finished && !cpu_clock_thread_has_ended(shots->vm_clock));
    shots->is_thread_running = false;
    mutex_unlock(&shots->profiler->lock);
    return NULL;
}

// For whoever set `has_finished`, without the lock.
static void print_last_report(StackShots *shots) {
    Sink sink;
    sink_to_callback(&sink, print_bytes, NULL);
    shot_sites_write(&sink, &shots->sites, shots->profiler->frames);
    sink_flush(&sink);
}

static int64_t make_deadline(void) {
    return clock_now_nanoseconds() + (int64_t)TIMEOUT_MILLISECONDS * NANOSECONDS_PER_MILLISECOND;
}

// Returns NULL if none is left, or if the lock cannot be had.
static StackShots *take_next_for_exit(void) {
    if (!mutex_lock_until(&process_lock, make_deadline())) return NULL;
    StackShots *shots = process_shots;
    if (shots != NULL) {
        process_shots = shots->next;
        shots->is_used_by_exit = true;
    }
    mutex_unlock(&process_lock);
    return shots;
}

// A signal handler may have called exit() on a thread that holds any lock, malloc's included. So every wait here has
// a deadline, nothing allocates, and the printing thread is not joined.
static void print_all_at_exit(void) {
    for (StackShots *shots; (shots = take_next_for_exit()) != NULL; shots->is_used_by_exit = false) {
        int64_t deadline = make_deadline();
        if (!mutex_lock_until(&shots->profiler->lock, deadline)) continue;
        shots->has_finished = true;
        mutex_unlock(&shots->profiler->lock);
        while (shots->is_thread_printing && clock_now_nanoseconds() < deadline)
            os_thread_sleep(NANOSECONDS_PER_MILLISECOND);
        print_last_report(shots);
    }
}

static void lock_process(void) {
    mutex_lock(&process_lock);
}

static void unlock_process(void) {
    mutex_unlock(&process_lock);
}

static void watch_process(void) {
    static const ForkHandlers fork_handlers = {.lock = lock_process, .unlock = unlock_process};
    fork_join(FORK_STACK_SHOTS, &fork_handlers);
    os_call_at_exit(print_all_at_exit);
}

static void reset_in_child(ProfilerPart *part) {
    StackShots *shots = (StackShots *)part;
    shots->has_thread = shots->is_thread_running = false;
    shots->is_thread_printing = shots->is_used_by_exit = false;
    condition_init(&shots->finished);
    shot_sites_clear(&shots->sites);
}

static void destroy_shots(ProfilerPart *part) {
    StackShots *shots = (StackShots *)part;
    lock_process();
    StackShots **link = &process_shots;
    while (*link != NULL && *link != shots) link = &(*link)->next;
    if (*link != NULL) *link = shots->next;
    unlock_process();
    while (shots->is_used_by_exit) os_thread_sleep(NANOSECONDS_PER_MILLISECOND);

    mutex_lock(&shots->profiler->lock);
    bool was_printed = shots->has_finished;
    shots->has_finished = true;
    condition_wake_all(&shots->finished);
    mutex_unlock(&shots->profiler->lock);
    // The thread is joined first, so that none of its reports can come after the last.
    if (shots->has_thread) os_thread_join(shots->thread);
    if (!was_printed) print_last_report(shots);
    condition_destroy(&shots->finished);
    shot_sites_clear(&shots->sites);
    free(shots);
}

static const PartType part_type = {.destroy = destroy_shots, .reset_in_child = reset_in_child};

static StackShots *open_shots(lua_State *L) {
    static Once once;
    Profiler *profiler = profiler_open(L);
    if (profiler == NULL) return NULL;
    StackShots *shots = (StackShots *)profiler_find_part(profiler, &part_type);
    if (shots != NULL) return shots;
    shots = calloc(1, sizeof *shots);
    if (shots == NULL) return NULL;
    shots->profiler = profiler;
    condition_init(&shots->finished);
    profiler_add_part(profiler, &shots->part, &part_type);
    once_run(&once, watch_process);
    lock_process();
    shots->next = process_shots;
    process_shots = shots;
    unlock_process();
    return shots;
}

// Leaves at least one frame in `shots->frames`, and returns how many.
static uint32_t capture(StackShots *shots, lua_State *L, uint32_t frames, uint32_t skip) {
    StackRequest request = {.max_depth = frames, .skip = skip, .keeps_leaf_only = true};
    uint32_t count = stack_capture(shots->profiler->code_map, L, request, shots->frames, shots->lines);
    if (count > 0) return count;
    shots->frames[0] = FRAME_PROGRAM;
    shots->lines[0] = 0;
    return 1;
}

// Enough for the frames that the merging drops.
enum { SPARE_FRAMES = 8 };

typedef struct NativeShot {
    MachineStack machine;
    FrameId frames[TYCHO_MAX_DEPTH + 1];
    int32_t lines[TYCHO_MAX_DEPTH + 1];
} NativeShot;

// Likewise, with C frames. They are named at once, since the last report may be printed where nothing can allocate.
// Returns 0 if there is no memory.
static uint32_t capture_native(StackShots *shots, lua_State *L, uint32_t frames, uint32_t skip) {
    NativeShot *shot = malloc(sizeof *shot);
    if (shot == NULL) return 0;
    machine_stack_read_own(&shot->machine);
    uint64_t depth = (uint64_t)frames + skip + SPARE_FRAMES;
    StackRequest request = {.max_depth = depth < TYCHO_MAX_DEPTH ? depth : TYCHO_MAX_DEPTH, .keeps_leaf_only = true};
    uint32_t left =
        mixed_stack_capture(shots->profiler->code_map, L, &shot->machine, request, shot->frames, shot->lines);
    machine_names_update(shots->profiler->frames);
    uint32_t count = 0;
    for (FrameId callee = FRAME_PROGRAM; left-- > 0 && count < frames;) {
        const NamedFrame own = {shot->frames[left], shot->lines[left]}, *names;
        bool is_repeated = machine_names_repeat(shots->profiler->frames, own.frame, callee);
        callee = own.frame;
        if (is_repeated) continue;
        uint32_t name_count = machine_names_expand(shots->profiler->frames, own.frame, &names);
        for (uint32_t index = name_count > 0 ? name_count : 1; index-- > 0 && count < frames;) {
            NamedFrame frame = name_count > 0 ? names[index] : own;
            shots->frames[count] = callee = frame.frame;
            shots->lines[count] = frame.line;
            count += skip == 0;
            skip -= skip > 0;
        }
    }
    free(shot);
    stack_reverse(shots->frames, shots->lines, count);
    return count > 0 ? count : capture(shots, L, 1, UINT32_MAX);
}

// Needs the lock.
static TychoStatus count_shot(StackShots *shots, SiteKey key, uint32_t depth, uint32_t top) {
    ShotSite *site = shot_sites_find(&shots->sites, key);
    if (site == NULL || !shot_site_count_hit(site, shots->frames, shots->lines, depth))
        return TYCHO_ERROR_OUT_OF_MEMORY;
    site->top = top == 0 ? DEFAULT_TOP : top;
    shots->vm_clock = cpu_clock_of_current_thread();
    if (shots->is_thread_running) return TYCHO_OK;
    if (shots->has_thread) os_thread_join(shots->thread);
    shots->has_thread = shots->is_thread_running =
        os_thread_start(&shots->thread, "tycho-shots", print_every_second, shots);
    return shots->has_thread ? TYCHO_OK : TYCHO_ERROR_NO_THREAD;
}

// Without a `name`, the site is the caller's line.
static TychoStatus take_shot(lua_State *L, const char *name, const TychoStackShotOptions *options) {
    TychoStackShotOptions chosen;
    if (!options_struct_read(&chosen, sizeof chosen, options) || chosen.frames > TYCHO_MAX_DEPTH ||
        chosen.skip == UINT32_MAX) {
        return TYCHO_ERROR_INVALID_ARGUMENT;
    }
    StackShots *shots = open_shots(L);
    if (shots == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    SiteKey key = {.name = name};
    if (name == NULL) {
        capture(shots, L, 1, 1);
        key = (SiteKey){NULL, shots->frames[0], shots->lines[0]};
        chosen.skip++;
    }
    const Profiler *profiler = shots->profiler;
    bool is_native =
        (chosen.is_native || profiler->prefers_native_cpu || profiler->prefers_native_heap) && machine_stack_prepare();
    if (chosen.is_native && !is_native) return TYCHO_ERROR_NOT_SUPPORTED;
    uint32_t frames = chosen.frames == 0 ? DEFAULT_FRAMES : chosen.frames;
    uint32_t depth = (is_native ? capture_native : capture)(shots, L, frames, chosen.skip);
    if (depth == 0) return TYCHO_ERROR_OUT_OF_MEMORY;

    mutex_lock(&shots->profiler->lock);
    TychoStatus status = shots->has_finished ? TYCHO_OK : count_shot(shots, key, depth, chosen.top);
    mutex_unlock(&shots->profiler->lock);
    return status;
}

TychoStatus Tycho_TakeStackShot(lua_State *L, const char *site, const TychoStackShotOptions *options) {
    return site == NULL ? TYCHO_ERROR_INVALID_ARGUMENT : take_shot(L, site, options);
}

TychoStatus stack_shots_take_for_caller(lua_State *L, const TychoStackShotOptions *options) {
    return take_shot(L, NULL, options);
}
