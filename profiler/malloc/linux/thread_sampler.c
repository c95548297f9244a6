// See thread_sampler.h.
#include "profiler/malloc/thread_sampler.h"

#include "base/hash.h"
#include "base/thread.h"
#include "profiler/malloc/fork_gate.h"
#include "profiler/malloc/hooks.h"
#include "profiler/malloc/patching.h"
#include "profiler/malloc/watched_blocks.h"

#include <errno.h>
#include <math.h>

_Thread_local ThreadSampler thread_sampler;
_Atomic uint64_t sampling_interval_bytes = NO_SAMPLING;

static _Atomic(const MallocListener *) listener;

void thread_sampler_set_listener(const MallocListener *new_listener) {
    listener = new_listener;
}

// The time during which a thread may hold the sampler's lock or the listener's. What it allocates meanwhile leaves
// no trace in its total, where a hook would take that for an inner call.
typedef struct BusySpan {
    ThreadSampler before;
    int host_error;
    bool blocks_signals;
    SignalMask outer;
} BusySpan;

// A signal handler that called exit() under one of those locks would leave the recordings unreadable. Holding signals
// back takes two system calls, which is too much only where nearly every allocation is sampled.
static void begin_busy(BusySpan *out) {
    enum { MIN_INTERVAL_BYTES = 1024 };
    out->host_error = errno;
    out->blocks_signals = sampling_interval_bytes >= MIN_INTERVAL_BYTES;
    if (out->blocks_signals) os_thread_block_signals(&out->outer);
    out->before = thread_sampler;
    thread_sampler.is_busy = true;
}

static void end_busy(const BusySpan *span) {
    uint64_t random_state = thread_sampler.random_state;
    thread_sampler = span->before;
    thread_sampler.random_state = random_state;
    if (span->blocks_signals) os_thread_restore_signals(&span->outer);
    errno = span->host_error;
}

// Above 0 and below 1.
static double draw_uniform(ThreadSampler *thread) {
    if (thread->random_state == 0) {
        thread->random_state = hash_mix((uintptr_t)thread ^ (uint64_t)clock_now_nanoseconds() << 20, HASH_MULTIPLIER);
    }
    thread->random_state += HASH_MULTIPLIER;
    uint64_t bits = hash_mix(thread->random_state, thread->random_state ^ thread->random_state >> 29 ^ HASH_MULTIPLIER);
    return ((double)(bits >> 12) + 0.5) * 0x1p-52;
}

// The gaps are exponential, so one may be dropped and drawn again at any point. An interval of 1 takes every block.
static void schedule(ThreadSampler *thread, uint64_t total_bytes, uint64_t interval) {
    double gap = interval == 1 ? 0 : -log(draw_uniform(thread)) * (double)interval;
    thread->next_sample = total_bytes + (uint64_t)fmin(gap, 0x1p62);
    thread->interval_bytes = interval;
}

// A block is a sample if an exponential number, times the interval, is under its size. This draws that number, given
// that it was small enough for `interval`, so that one draw decides for every longer interval.
static double draw_max_interval(ThreadSampler *thread, size_t bytes, uint64_t interval) {
    double chance = interval == 1 ? 1 : -expm1(-(double)bytes / (double)interval);
    return fmax((double)interval, (double)bytes / -log1p(-draw_uniform(thread) * chance));
}

// Tells the listener of `id`, unless that is 0, and of the frees that a fork has held up.
static void tell_of_frees(MallocBlockId id) {
    if (!fork_gate_enter()) {
        // The fork may have ended before it could see this one.
        if (id == 0 || !watched_blocks_defer(id) || !fork_gate_enter()) return;
        id = 0;
    }
    const MallocListener *told = listener;
    if (id != 0) told->on_free(id);
    while ((id = watched_blocks_take_deferred()) != 0) told->on_free(id);
    fork_gate_leave();
}

static void forget(void *block) {
    MallocBlockId id = watched_blocks_take(block);
    if (id != 0) tell_of_frees(id);
}

// Apart, so that only a sample takes this much of the thread's stack.
static NEVER_INLINE void report_sample(void *block, size_t bytes, uint64_t interval) {
    BusySpan span;
    begin_busy(&span);

    // An address that is still watched was freed by code that no hook sees.
    forget(block);

    MachineStack stack;
    machine_stack_read_own_again(&stack);
    MallocSample sample = {.block = watched_blocks_make_id(block),
                           .bytes = bytes,
                           .max_interval_bytes = draw_max_interval(&thread_sampler, bytes, interval),
                           .stack = &stack};
    if (fork_gate_enter()) {
        const MallocListener *told = listener;
        // A block that cannot be watched must not seem to live for ever.
        if (told->on_sample(&sample) && !watched_blocks_add(block, sample.block)) told->on_free(sample.block);
        fork_gate_leave();
    }
    end_busy(&span);
}

static bool is_program_call(const ThreadSampler *thread, uintptr_t caller) {
    if (thread->is_busy || thread->pause_depth > 0 || os_thread_is_own()) return false;
    return caller == 0 || !machine_code_is_own(caller);
}

static void report_or_drop(ThreadSampler *thread, void *block, size_t bytes, uintptr_t caller, uint64_t interval) {
    bool is_reported = is_program_call(thread, caller) && hooks_see_frees_of(caller);
    if (is_reported) report_sample(block, bytes, interval);
    thread->dropped_at = is_reported ? 0 : thread->total_bytes;
}

void thread_sampler_check_again(void *block, size_t bytes, uintptr_t caller) {
    ThreadSampler *thread = &thread_sampler;
    uint64_t interval = sampling_interval_bytes;
    if (thread->dropped_at == thread->total_bytes && interval != NO_SAMPLING) {
        report_or_drop(thread, block, bytes, caller, interval);
    }
}

void thread_sampler_check(void *block, size_t bytes, uintptr_t caller) {
    ThreadSampler *thread = &thread_sampler;
    int host_error = errno;
    uint64_t interval = sampling_interval_bytes;
    if (thread->interval_bytes != interval) schedule(thread, thread->total_bytes - bytes, interval);
    if (thread->total_bytes > thread->next_sample) {
        schedule(thread, thread->total_bytes, interval);
        if (interval != NO_SAMPLING) report_or_drop(thread, block, bytes, caller, interval);
    }
    if (thread->load_checks > 0 && is_program_call(thread, caller)) patching_check_for_load();
    if (thread->load_checks > 0) thread->interval_bytes = 0; // which brings the next allocation here too
    errno = host_error;
}

void thread_sampler_note_free(void *block) {
    if (!watched_blocks_likely_hold(block) || thread_sampler.is_busy) return;
    BusySpan span;
    begin_busy(&span);
    forget(block);
    end_busy(&span);
}

MallocBlockId thread_sampler_take(void *block) {
    if (!watched_blocks_likely_hold(block) || thread_sampler.is_busy) return 0;
    BusySpan span;
    begin_busy(&span);
    MallocBlockId id = watched_blocks_take(block);
    end_busy(&span);
    return id;
}

void thread_sampler_report_free(MallocBlockId id) {
    BusySpan span;
    begin_busy(&span);
    tell_of_frees(id);
    end_busy(&span);
}

void thread_sampler_put_back(void *block, MallocBlockId id) {
    BusySpan span;
    begin_busy(&span);
    if (!watched_blocks_add(block, id)) tell_of_frees(id);
    end_busy(&span);
}

void thread_sampler_report_deferred(void) {
    if (watched_blocks_has_deferred()) thread_sampler_report_free(0);
}

void malloc_sampler_pause(void) {
    thread_sampler.pause_depth++;
}

void malloc_sampler_resume(void) {
    thread_sampler.pause_depth--;
}
