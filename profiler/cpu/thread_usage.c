// What a thread is doing at a tick. See thread_usage.h.
#include "profiler/cpu/thread_usage.h"

enum {
    SUSPENSION_NANOSECONDS = 500 * NANOSECONDS_PER_MILLISECOND, // a sampler this late was stopped with its process
    RECENT_NANOSECONDS = 200 * NANOSECONDS_PER_MILLISECOND,
};

void thread_usage_start(ThreadUsage *usage, CpuClock clock) {
    *usage = (ThreadUsage){
        .clock = clock, .cpu_nanoseconds = cpu_clock_read(clock), .wall_nanoseconds = clock_now_nanoseconds()};
}

// A tick counts wholly as CPU time or not at all. On a crowded processor the thread may never get half of a tick, so
// what it does get is carried over until it adds up to one.
static bool counts_as_cpu_time(ThreadUsage *usage, int64_t elapsed) {
    if (usage->uncounted_nanoseconds < elapsed / 2) return false;
    usage->uncounted_nanoseconds -= elapsed;
    return true;
}

// A thread that only computes waits for a processor at any point of its work alike, so its CPU time can be spread over
// its ticks. One that sleeps waits most where it wakes, and there each tick has to be looked into.
static RunState read_run_state(ThreadUsage *usage, const TickContext *context) {
    if (!context->watcher->reads_run_states) return RUN_STATE_UNKNOWN;
    RunState state = watcher_read_run_state(context->watcher, usage->clock);
    usage->was_asleep = state == RUN_STATE_ASLEEP;
    bool sleeps = context->now_nanoseconds - usage->asleep_at_nanoseconds < RECENT_NANOSECONDS;
    return state == RUN_STATE_RUNNABLE && sleeps ? watcher_explain_wait(context->watcher, usage->clock) : state;
}

// The thread ran for `used`, which is only a part of the time since the last tick, and is not running now. It may be
// the sampler itself that has taken its processor.
static TickKind classify_stopped(ThreadUsage *usage, const TickContext *context, int64_t used, int64_t elapsed) {
    RunState state = read_run_state(usage, context);
    if (state != RUN_STATE_UNKNOWN && state != RUN_STATE_RUNNABLE) usage->uncounted_nanoseconds = 0;
    if (state == RUN_STATE_ASLEEP) return used > 0 ? TICK_JUST_SLEPT : TICK_STOPPED;
    if (state == RUN_STATE_DISPLACED) return TICK_BUSY;
    if (state == RUN_STATE_QUEUED) return TICK_RUNNABLE;
    bool is_cpu_time = counts_as_cpu_time(usage, elapsed);
    if (state == RUN_STATE_RUNNABLE) return is_cpu_time ? TICK_BUSY : TICK_RUNNABLE;
    if (!is_cpu_time) return TICK_STOPPED;
    // If the VM has not answered, it used that time in the C call that it is still in, even if that call also sleeps.
    return used > 0 && !context->has_answered ? TICK_BUSY : TICK_STOPPED_AFTER_WORK;
}

// A clock that moves in steps of many ticks says how much a thread has worked, but not when. One that has answered
// already is running Lua. The rest of its CPU time goes to the next ticks that find it in C, up to a step late.
static TickKind classify_by_coarse_clock(ThreadUsage *usage, const TickContext *context, int64_t used,
                                         int64_t elapsed) {
    int64_t step = context->watcher->clock_step_nanoseconds;
    if (used > 0) usage->uncounted_nanoseconds += used;
    if (context->wants_stack == NULL || atomic_load(context->wants_stack))
        return counts_as_cpu_time(usage, elapsed) ? TICK_BUSY : TICK_STOPPED;
    usage->uncounted_nanoseconds -= elapsed;
    if (usage->uncounted_nanoseconds < -step) usage->uncounted_nanoseconds = -step;
    usage->used_nanoseconds = elapsed;
    return TICK_BUSY;
}

TickKind thread_usage_classify(ThreadUsage *usage, const TickContext *context) {
    int64_t cpu = cpu_clock_read(usage->clock);
    int64_t used = cpu - usage->cpu_nanoseconds, elapsed = context->now_nanoseconds - usage->wall_nanoseconds;
    usage->cpu_nanoseconds = cpu;
    usage->used_nanoseconds = used;
    if (usage->was_asleep) usage->asleep_at_nanoseconds = usage->wall_nanoseconds;
    usage->wall_nanoseconds = context->now_nanoseconds;
    if (context->watcher->clock_step_nanoseconds > 0) return classify_by_coarse_clock(usage, context, used, elapsed);
    if (used <= 0 && usage->was_asleep) return TICK_STOPPED;
    usage->was_asleep = false;
    if (used >= elapsed - elapsed / 16) return TICK_BUSY;
    if (context->late_nanoseconds > SUSPENSION_NANOSECONDS && used < elapsed / 16) return TICK_IDLE;
    if (used > 0) usage->uncounted_nanoseconds += used;
    if (used <= 0 || cpu_clock_read(usage->clock) == cpu) return classify_stopped(usage, context, used, elapsed);
    usage->uncounted_nanoseconds -= elapsed;
    return TICK_BUSY;
}

int64_t thread_usage_skip(ThreadUsage *usage, int64_t until_nanoseconds) {
    int64_t used = cpu_clock_read(usage->clock) - usage->cpu_nanoseconds;
    used -= clock_now_nanoseconds() - until_nanoseconds;
    if (until_nanoseconds > usage->wall_nanoseconds) usage->wall_nanoseconds = until_nanoseconds;
    if (used <= 0) return 0;
    usage->cpu_nanoseconds += used;
    usage->was_asleep = false;
    return used;
}
