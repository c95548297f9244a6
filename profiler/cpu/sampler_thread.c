// The life of the sampler's thread. See sampler_thread.h.
#include "profiler/cpu/sampler_thread.h"

#include "profiler/cpu/native_timers.h"
#include "profiler/cpu/state_samples.h"
#include "profiler/cpu/thread_timers.h"
#include "profiler/cpu/ticks.h"
#include "vm/observe/jit/jit_control.h"

enum {
    SPIN_MICROSECONDS = 200,      // more than a timed wait is usually late by
    CHECK_MICROSECONDS = 1000000, // between checks that the sampler is still needed
    MICROSECONDS_PER_THREAD = 10, // an interval allows this for each further thread, and is stretched if need be
    IDLE_ROUNDS_BEFORE_PAUSE = 30,
    IDLE_ROUNDS_ON_ONE_PROCESSOR = 200, // where the first 0.1 ms of work after a pause can be missed
    IDLE_PAUSE_MICROSECONDS = 30000,
};

typedef enum {
    SAMPLER_NOT_STARTED,
    SAMPLER_RUNNING,
    SAMPLER_ENDED,   // by itself, and not joined yet
    SAMPLER_PAUSED,  // until a thread runs Lua
    SAMPLER_REFUSED, // the system had no thread to give
} SamplerState;

static SamplerState state;
static OsThread thread;
static Condition has_changed;
static bool has_condition;
static Cadence *cadences;
static uint32_t idle_round_count;
static int64_t woken_at_microseconds;
static CpuProfiler *first_watched;

// Lets go of the lock meanwhile, and may return early.
static void wait_for_tick(int64_t latest_microseconds) {
    const Cadence *next = cadence_find_next(cadences);
    int64_t deadline = next != NULL ? next->due_microseconds : latest_microseconds;
    bool is_precise = next != NULL && next->is_precise;
    if (is_precise && deadline - clock_now_microseconds() <= SPIN_MICROSECONDS) {
        mutex_unlock(&sampler_lock);
        while (clock_now_microseconds() < deadline) continue;
        mutex_lock(&sampler_lock);
        return;
    }
    if (is_precise) deadline -= SPIN_MICROSECONDS;
    if (deadline > latest_microseconds) deadline = latest_microseconds;
    condition_wait_until(&has_changed, &sampler_lock, deadline * 1000);
}

static bool is_the_sampler(void) {
    return state == SAMPLER_RUNNING && os_thread_is_current(thread);
}

static void end_idle_pause(void) {
    idle_round_count = 0;
    woken_at_microseconds = clock_now_microseconds();
}

// A sampler that woke only to wait for the lock would have lost its right to preempt by the time that it got it.
static void wake_for_lua(void) {
    mutex_lock(&sampler_lock);
    end_idle_pause();
    mutex_unlock(&sampler_lock);
    condition_wake_all(&has_changed);
}

// While every thread sleeps, ticks can be given out afterwards, and many at a time. Any Lua code ends the pause.
static void pause_while_idle(void) {
    int64_t deadline = clock_now_nanoseconds() + (int64_t)IDLE_PAUSE_MICROSECONDS * 1000;
    while (idle_round_count > 0 && is_the_sampler() && condition_wait_until(&has_changed, &sampler_lock, deadline))
        continue;
    if (!is_the_sampler()) return;
    int64_t until = idle_round_count > 0 ? clock_now_microseconds() : woken_at_microseconds;
    for (Cadence *cadence = cadences; cadence != NULL; cadence = cadence->next) cadence_skip(cadence, until);
    ticks_give_skipped(until);
}

static void tick_if_due(Watcher *watcher, int64_t now_nanoseconds) {
    int64_t now = now_nanoseconds / 1000;
    const Cadence *next = cadence_find_next(cadences);
    if (next == NULL || next->due_microseconds > now) return;
    int64_t late_nanoseconds = now_nanoseconds - next->due_microseconds * 1000;
    int64_t shortest_interval = ((int64_t)host_threads_count_alive() - 1) * MICROSECONDS_PER_THREAD;
    uint32_t idle_rounds = watcher->has_one_processor ? IDLE_ROUNDS_ON_ONE_PROCESSOR : IDLE_ROUNDS_BEFORE_PAUSE;
    bool may_pause = idle_round_count >= idle_rounds && !watcher->can_starve;
    for (Cadence *cadence = cadences; cadence != NULL; cadence = cadence->next) {
        cadence_advance(cadence, now, shortest_interval);
        if (cadence->is_precise) may_pause = false;
    }
    native_timers_update(watcher);
    // Set before the clocks are read, so that no thread wakes unnoticed in between.
    if (may_pause) host_threads_on_next_run = wake_for_lua;
    if (ticks_give_to_all((TickContext){now_nanoseconds, late_nanoseconds, watcher, false, NULL})) {
        idle_round_count = 0;
    } else if (may_pause) {
        pause_while_idle();
    } else {
        idle_round_count++;
    }
    if (may_pause && is_the_sampler()) host_threads_on_next_run = NULL;
}

void sampler_thread_watch_polls(CpuProfiler *cpu) {
    if (cpu->has_watched_polls || !observe_drop_unused_polls(cpu->profiler->observation)) return;
    cpu->has_watched_polls = true;
    cpu->next_watched = first_watched;
    first_watched = cpu;
}

void sampler_thread_forget_polls(CpuProfiler *cpu) {
    if (!cpu->has_watched_polls) return;
    CpuProfiler **link = &first_watched;
    while (*link != cpu) link = &(*link)->next_watched;
    *link = cpu->next_watched;
}

static void drop_unused_polls(void) {
    CpuProfiler *cpu = first_watched;
    first_watched = NULL;
    for (CpuProfiler *next; cpu != NULL; cpu = next) {
        next = cpu->next_watched;
        cpu->has_watched_polls = false;
        sampler_thread_watch_polls(cpu);
    }
}

static void *run(void *unused) {
    Watcher watcher = watcher_begin();
    mutex_lock(&sampler_lock);
    for (int64_t next_check = clock_now_microseconds() + CHECK_MICROSECONDS; is_the_sampler();) {
        // Even a tick that is overdue goes through the wait, so that others get their turn at the lock.
        wait_for_tick(next_check);
        if (!is_the_sampler()) break;
        int64_t now = clock_now_nanoseconds();
        tick_if_due(&watcher, now);
        if (now / 1000 < next_check || !is_the_sampler()) continue;
        drop_unused_polls();
        if (cadences == NULL && first_watched == NULL) state = SAMPLER_ENDED;
        next_check = now / 1000 + CHECK_MICROSECONDS;
    }
    native_timers_end(&watcher);
    mutex_unlock(&sampler_lock);
    return unused;
}

// What happened since the last tick is a gap, and must not be charged to the next.
static void skip_to_now(void) {
    int64_t now = clock_now_microseconds();
    for (Cadence *cadence = cadences; cadence != NULL; cadence = cadence->next) cadence_skip(cadence, now);
    for (HostThread *host = host_threads_first(); host != NULL; host = host->next) {
        if (host->is_alive) thread_usage_start(&host->usage, host->usage.clock);
    }
}

static bool ensure_running(void) {
    if (state == SAMPLER_RUNNING) return true;
    if (!has_condition) condition_init(&has_changed);
    has_condition = true;
    if (state == SAMPLER_ENDED) os_thread_join(thread);
    skip_to_now();
    if (state == SAMPLER_REFUSED) ticks_note_refusal(clock_now_microseconds());
    state = SAMPLER_PAUSED;
    if (host_threads_count_alive() == 0) return true;
    state = os_thread_start(&thread, "tycho-sampler", run, NULL) ? SAMPLER_RUNNING : SAMPLER_REFUSED;
    if (state == SAMPLER_REFUSED) ticks_note_refusal(INT64_MAX);
    return state == SAMPLER_RUNNING;
}

TychoStatus sampler_thread_join_cadence(uint32_t interval_microseconds, bool is_precise, Cadence **out) {
    if (state == SAMPLER_RUNNING && cadences == NULL) skip_to_now();
    if (!ensure_running()) return TYCHO_ERROR_NO_THREAD;
    *out = cadence_join(&cadences, interval_microseconds, is_precise, clock_now_microseconds());
    if (*out == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    if (idle_round_count > 0 || (*out)->user_count == 1) condition_wake_all(&has_changed);
    if (idle_round_count > 0) end_idle_pause();
    return TYCHO_OK;
}

void sampler_thread_leave_cadence(Cadence *cadence) {
    cadence_leave(&cadences, cadence);
    if (cadences == NULL) thread_timers_stop_all();
}

// Lets go of the lock meanwhile.
static void end_thread(void) {
    if (state != SAMPLER_RUNNING && state != SAMPLER_ENDED) return;
    OsThread ending = thread;
    state = SAMPLER_PAUSED;
    condition_wake_all(&has_changed);
    mutex_unlock(&sampler_lock);
    os_thread_join(ending);
    mutex_lock(&sampler_lock);
}

void sampler_thread_follow_host(void) {
    if (host_threads_count_alive() == 0) {
        end_thread();
    } else if (cadences != NULL && state != SAMPLER_NOT_STARTED) {
        if (ensure_running()) native_timers_start();
    }
}

void sampler_thread_start_in_child(void) {
    if (cadences != NULL && state == SAMPLER_NOT_STARTED && ensure_running()) native_timers_start();
}

void sampler_thread_end_if_unused(void) {
    if (cadences == NULL) end_thread();
}

int64_t sampler_thread_covered_until(const Cadence *cadence, int64_t now_microseconds) {
    return state == SAMPLER_PAUSED || state == SAMPLER_REFUSED ? now_microseconds : cadence->latest_microseconds;
}

void sampler_thread_reset_in_child(void) {
    state = SAMPLER_NOT_STARTED;
    ticks_note_refusal(0);
    has_condition = false;
    native_timers_reset_in_child();
}
