// See watch.h.
#include "profiler/wait/watch.h"

#include "base/clock.h"
#include "base/grow.h"
#include "base/portable.h"

#include <errno.h>

// The number of a coroutine for whose waiter there was no memory. Its wait is counted, without a time or a stack.
#define NO_WAITER UINT32_MAX

enum { CACHED_STACK_COUNT = 256 };

static int64_t later(int64_t left, int64_t right) {
    return left > right ? left : right;
}

static int64_t since_of(const Waiter *waiter) {
    return atomic_load_explicit(&waiter->since, memory_order_relaxed);
}
static StackId stack_of(const Waiter *waiter) {
    return atomic_load_explicit(&waiter->stack, memory_order_relaxed);
}

static void set_wait(Waiter *waiter, int64_t since, StackId stack) {
    atomic_store_explicit(&waiter->stack, stack, memory_order_relaxed);
    atomic_store_explicit(&waiter->since, since, memory_order_relaxed);
}

static bool is_on(const WaitWatch *watch) {
    return atomic_load_explicit(&watch->is_on, memory_order_acquire);
}

// ---- Waiters ----

static Waiter *find_waiter(const WaitWatch *watch, const lua_State *coroutine, uint32_t number) {
    uint32_t index = number - 1;
    return index < watch->waiter_count && watch->waiters[index].coroutine == coroutine ? &watch->waiters[index] : NULL;
}

static NEVER_INLINE Waiter *add_waiter(WaitWatch *watch, const lua_State *coroutine, uint32_t *number) {
    int host_error = errno;
    mutex_lock(&watch->profiler->lock);
    if (watch->first_free != 0) {
        *number = watch->first_free;
        watch->first_free = stack_of(&watch->waiters[*number - 1]);
    } else {
        Waiter *waiters = grow_array(watch->waiters, watch->waiter_count, &watch->waiter_capacity, sizeof *waiters);
        if (waiters != NULL) watch->waiters = waiters;
        *number = waiters != NULL ? ++watch->waiter_count : NO_WAITER;
    }
    Waiter *waiter = *number != NO_WAITER ? &watch->waiters[*number - 1] : NULL;
    if (waiter != NULL) *waiter = (Waiter){.coroutine = coroutine};
    mutex_unlock(&watch->profiler->lock);
    errno = host_error;
    return waiter;
}

// For a coroutine that is waiting. Returns NULL if there is or was no memory.
static Waiter *open_waiter(WaitWatch *watch, const lua_State *coroutine, uint32_t *number) {
    Waiter *waiter = find_waiter(watch, coroutine, *number);
    if (LIKELY(waiter != NULL) || *number == NO_WAITER) return waiter;
    waiter = add_waiter(watch, coroutine, number);
    if (waiter != NULL) set_wait(waiter, watch->started_at, STACK_EMPTY);
    return waiter;
}

static void on_free(void *context, lua_State *coroutine, uint32_t *number) {
    WaitWatch *watch = context;
    Waiter *waiter = find_waiter(watch, coroutine, *number);
    if (waiter == NULL) return;
    mutex_lock(&watch->profiler->lock);
    waiter->coroutine = NULL;
    set_wait(waiter, 0, watch->first_free);
    watch->first_free = *number;
    mutex_unlock(&watch->profiler->lock);
}

// Gives the waiter its stack, unless it has it. Returns how many frames that took reading.
static NEVER_INLINE size_t read_stack(WaitWatch *watch, Waiter *waiter, lua_State *coroutine) {
    if (stack_of(waiter) != STACK_EMPTY) return 0;
    StackKey key = observe_find_stack_key(coroutine);
    CachedStack *cached = &watch->cache[key.key % CACHED_STACK_COUNT];
    if (key.key != 0 && cached->key == key.key) {
        set_wait(waiter, since_of(waiter), cached->stack);
        return key.depth;
    }
    YieldStack stack;
    yield_stack_read(&stack, watch->profiler, coroutine);
    int host_error = errno;
    mutex_lock(&watch->profiler->lock);
    set_wait(waiter, since_of(waiter), stack_table_add(watch->stacks, stack.frames, stack.lines, stack.count));
    mutex_unlock(&watch->profiler->lock);
    errno = host_error;
    if (key.key != 0 && stack_of(waiter) != STACK_DROPPED) *cached = (CachedStack){key.key, stack_of(waiter)};
    return stack.depth;
}

// ---- Crediting ----

// The part of the wait up to `now` that the recording does not have yet.
static WaitCounts find_rest(const WaitRecording *recording, const Waiter *waiter, int64_t now) {
    int64_t start = later(since_of(waiter), recording->started_at);
    bool is_counted = recording->scope == WAITS_SETTLED && waiter->settled_at > start;
    return (WaitCounts){(double)later(now - (is_counted ? waiter->settled_at : start), 0), !is_counted, 0};
}

static void credit_wait(WaitWatch *watch, Waiter *waiter, int64_t now) {
    mutex_lock(&watch->profiler->lock);
    for (WaitRecording *recording = watch->recordings; recording != NULL; recording = recording->next)
        wait_totals_add(&recording->totals, stack_of(waiter), find_rest(recording, waiter, now));
    set_wait(waiter, 0, STACK_EMPTY);
    mutex_unlock(&watch->profiler->lock);
}

static void credit_sample(WaitWatch *watch, StackId stack, WaitCounts counts) {
    mutex_lock(&watch->profiler->lock);
    for (WaitRecording *recording = watch->recordings; recording != NULL; recording = recording->next) {
        wait_totals_add(&recording->totals, stack, counts);
        recording->is_sampled |= stack != STACK_DROPPED;
    }
    mutex_unlock(&watch->profiler->lock);
}

static void credit_line(WaitWatch *watch, const WaitLine *line, int64_t amount) {
    if (amount == 0) return;
    credit_sample(watch, line->last_stack,
                  line == &watch->sampler.time ? (WaitCounts){.nanoseconds = (double)amount}
                                               : (WaitCounts){.waits = (uint64_t)amount});
}

static NEVER_INLINE void cut_line(WaitWatch *watch, WaitLine *line, Waiter *waiter, lua_State *coroutine, int64_t now) {
    wait_line_pay(line, now, read_stack(watch, waiter, coroutine));
    credit_line(watch, line, wait_sampler_cut(&watch->sampler, line, stack_of(waiter)));
}

void wait_watch_flush(WaitWatch *watch) {
    WaitLine *lines[] = {&watch->sampler.time, &watch->sampler.number};
    for (size_t index = 0; is_on(watch) && index < sizeof lines / sizeof lines[0]; index++) {
        credit_line(watch, lines[index], lines[index]->passed);
        lines[index]->gap -= lines[index]->passed;
        lines[index]->passed = 0;
    }
}

// ---- Switches ----

static void on_begin(void *context, lua_State *coroutine, uint32_t *number) {
    WaitWatch *watch = context;
    if (!is_on(watch)) return;
    Waiter *waiter = find_waiter(watch, coroutine, *number);
    if (UNLIKELY(waiter == NULL) && (waiter = add_waiter(watch, coroutine, number)) == NULL) return;
    int64_t now = clock_now_nanoseconds();
    set_wait(waiter, now, STACK_EMPTY);
    if (wait_sampler_reads_at_yield(&watch->sampler, now, waiter->last_wait_was_short))
        wait_sampler_pay_at_yield(&watch->sampler, now, read_stack(watch, waiter, coroutine));
}

static void on_end(void *context, lua_State *coroutine, uint32_t *number) {
    WaitWatch *watch = context;
    if (!is_on(watch)) return;
    Waiter *waiter = open_waiter(watch, coroutine, number);
    if (UNLIKELY(waiter == NULL)) {
        *number = 0;
        credit_sample(watch, STACK_DROPPED, (WaitCounts){.waits = 1});
        return;
    }
    int64_t since = since_of(waiter), now = clock_now_nanoseconds();
    if (UNLIKELY(since == 0)) return;
    waiter->last_wait_was_short = now - since < SHORT_WAIT_NANOSECONDS;
    WaitSampler *sampler = &watch->sampler;
    // A sample goes to all the recordings alike, so it can stand only for waits that lie wholly within them all.
    bool is_within_all = since > atomic_load_explicit(&watch->latest_start, memory_order_relaxed);
    if (stack_of(waiter) != STACK_EMPTY) {
        credit_wait(watch, waiter, now);
    } else if (!is_within_all) {
        read_stack(watch, waiter, coroutine);
        credit_wait(watch, waiter, now);
    } else if (wait_sampler_is_long(sampler, now - since)) {
        wait_line_pay(&sampler->time, now, read_stack(watch, waiter, coroutine));
        credit_wait(watch, waiter, now);
    } else {
        set_wait(waiter, 0, STACK_EMPTY);
        if (wait_line_extend(&sampler->time, now - since)) cut_line(watch, &sampler->time, waiter, coroutine, now);
        if (wait_line_extend(&sampler->number, 1)) cut_line(watch, &sampler->number, waiter, coroutine, now);
    }
}

const WaitWatcher wait_watcher = {on_begin, on_end, on_free};

// ---- Unfinished waits ----

// Returns NULL if it has no time.
static Waiter *adopt(WaitWatch *watch, lua_State *coroutine, uint32_t *number) {
    Waiter *waiter = open_waiter(watch, coroutine, number);
    if (waiter == NULL || since_of(waiter) == 0) return NULL;
    read_stack(watch, waiter, coroutine);
    return waiter;
}

static void adopt_one(void *watch, lua_State *coroutine, uint32_t *number) {
    adopt(watch, coroutine, number);
}

void wait_watch_adopt_all(WaitWatch *watch, lua_State *L) {
    observe_visit_waiting(L, adopt_one, watch);
}

void wait_watch_settle(WaitWatch *watch, lua_State *coroutine) {
    Waiter *waiter = is_on(watch) ? adopt(watch, coroutine, observe_coroutine_number(coroutine)) : NULL;
    if (waiter == NULL) return;
    int64_t now = clock_now_nanoseconds();
    mutex_lock(&watch->profiler->lock);
    for (WaitRecording *recording = watch->recordings; recording != NULL; recording = recording->next) {
        if (recording->scope == WAITS_SETTLED)
            wait_totals_add(&recording->totals, stack_of(waiter), find_rest(recording, waiter, now));
    }
    waiter->settled_at = now;
    mutex_unlock(&watch->profiler->lock);
}

typedef struct Unfinished {
    WaitWatch *watch;
    WaitTotals *totals;
    int64_t start;
    int64_t end;
} Unfinished;

static void add_unfinished(const Unfinished *unfinished, StackId stack, int64_t since) {
    int64_t nanoseconds = later(unfinished->end - later(since, unfinished->start), 0);
    wait_totals_add(unfinished->totals, stack, (WaitCounts){(double)nanoseconds, 1, 1});
}

static void add_live(void *context, lua_State *coroutine, uint32_t *number) {
    const Unfinished *unfinished = context;
    const Waiter *waiter = adopt(unfinished->watch, coroutine, number);
    add_unfinished(unfinished, waiter != NULL ? stack_of(waiter) : STACK_DROPPED,
                   waiter != NULL ? since_of(waiter) : unfinished->end);
}

bool wait_watch_add_live(WaitWatch *watch, lua_State *L, WaitTotals *totals, int64_t start, int64_t end) {
    return observe_visit_live_waiting(L, add_live, &(Unfinished){watch, totals, start, end});
}

bool wait_watch_lacks_stacks(const WaitWatch *watch) {
    for (uint32_t index = 0; index < watch->waiter_count; index++) {
        if (since_of(&watch->waiters[index]) != 0 && stack_of(&watch->waiters[index]) == STACK_EMPTY) return true;
    }
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as a stack, which is at most WAIT_MAX_DEPTH and one
static StackId copy_stack(StackTable *to, const StackTable *from, StackId stack) {
    if (stack < FIXED_STACK_COUNT) return stack;
    StackEntry entry = stack_table_get(from, stack);
    entry.caller = copy_stack(to, from, entry.caller);
    return entry.caller != STACK_DROPPED ? stack_table_extend(to, entry) : STACK_DROPPED;
}

// A stack from outside is not given to its waiter, since the VM thread may have begun another wait by now.
void wait_watch_add_unmarked(WaitWatch *watch, const OutsideWaits *outside, WaitTotals *totals, int64_t start,
                             int64_t end) {
    Unfinished unfinished = {NULL, totals, start, end};
    StackId *found = outside->count > 0 ? calloc((size_t)watch->waiter_count + 1, sizeof *found) : NULL;
    for (uint32_t index = 0; index < outside->count; index++) {
        const OutsideWait *wait = &outside->waits[index];
        const Waiter *waiter = find_waiter(watch, wait->coroutine, wait->number);
        if (waiter == NULL) {
            add_unfinished(&unfinished, copy_stack(watch->stacks, outside->stacks, wait->stack),
                           wait->number != NO_WAITER ? start : end);
        } else if (found != NULL) {
            found[wait->number - 1] = wait->stack;
        }
    }
    for (uint32_t index = 0; index < watch->waiter_count; index++) {
        int64_t since = since_of(&watch->waiters[index]);
        StackId stack = stack_of(&watch->waiters[index]);
        if (since == 0) continue;
        if (stack == STACK_EMPTY && found != NULL) stack = copy_stack(watch->stacks, outside->stacks, found[index]);
        add_unfinished(&unfinished, stack, since);
    }
    free(found);
}

// ---- Switching on and off ----

bool wait_watch_add_recording(WaitWatch *watch, WaitRecording *recording) {
    recording->started_at = clock_now_nanoseconds();
    atomic_store(&watch->latest_start, recording->started_at);
    if (!is_on(watch)) {
        if (watch->stacks == NULL) watch->stacks = stack_table_create(WAIT_STACK_TABLE_SIZE);
        if (watch->cache == NULL) watch->cache = calloc(CACHED_STACK_COUNT, sizeof *watch->cache);
        if (watch->stacks == NULL || watch->cache == NULL) return false;
        watch->started_at = recording->started_at;
        wait_sampler_start(&watch->sampler, watch->started_at);
        atomic_store(&watch->is_on, true);
    }
    recording->next = watch->recordings;
    watch->recordings = recording;
    return true;
}

void wait_watch_end(WaitWatch *watch) {
    atomic_store(&watch->is_on, false);
    stack_table_destroy(watch->stacks);
    free(watch->waiters);
    free(watch->cache);
    watch->stacks = NULL;
    watch->cache = NULL;
    watch->waiters = NULL;
    watch->waiter_count = watch->waiter_capacity = watch->first_free = 0;
}
