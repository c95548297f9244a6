// Which state each thread runs. See host_threads.h.
#include "profiler/cpu/host_threads.h"

#include "base/os.h"
#include "base/portable.h"

#include <errno.h>
#include <stdlib.h>

Mutex sampler_lock;
void (*_Atomic host_threads_on_next_run)(void);

static HostThread first_thread; // so that most programs allocate none
static uint32_t alive_count;
static int64_t ended_cpu_nanoseconds;
static void (*report_change)(void);
static atomic_uint running_handler_count;
static THREAD_LOCAL HostThread *own_thread;

// ---- A thread's states, under its lock ----

static void set(_Atomic(TrackedState *) *slot, TrackedState *state) {
    atomic_store_explicit(slot, state, memory_order_release);
}

static void add_caller(HostThread *thread, TrackedState *state) {
    state->is_caller = true;
    state->previous_caller = NULL;
    state->next_caller = thread->first_caller;
    if (state->next_caller != NULL) state->next_caller->previous_caller = state;
    set(&thread->first_caller, state);
}

static void remove_caller(HostThread *thread, TrackedState *state) {
    if (!state->is_caller) return;
    state->is_caller = false;
    if (state->next_caller != NULL) state->next_caller->previous_caller = state->previous_caller;
    if (state->previous_caller != NULL) {
        state->previous_caller->next_caller = state->next_caller;
    } else {
        set(&thread->first_caller, state->next_caller);
    }
}

// After this, another thread may free the state.
static void release_if_unused(const HostThread *thread, TrackedState *state) {
    if (state == NULL || state->is_caller || state == thread->latest || state == thread->last_recorded) return;
    atomic_store_explicit(&state->thread, NULL, memory_order_release);
}

static void remove_state(HostThread *thread, TrackedState *state) {
    remove_caller(thread, state);
    if (thread->latest == state) set(&thread->latest, NULL);
    if (thread->last_recorded == state) set(&thread->last_recorded, NULL);
    release_if_unused(thread, state);
}

static void put_first(HostThread *thread, TrackedState *state) {
    TrackedState *displaced = thread->latest;
    remove_caller(thread, state);
    atomic_store_explicit(&state->thread, thread, memory_order_relaxed);
    atomic_store_explicit(&state->last_thread, thread, memory_order_release);
    set(&thread->latest, state);
    if (displaced == NULL) return;
    if (observe_is_in_call(displaced->main_thread)) {
        add_caller(thread, displaced);
        observe_request_run_report(displaced->main_thread);
    }
    if (displaced->recorder != NULL) {
        TrackedState *older = thread->last_recorded;
        set(&thread->last_recorded, displaced);
        displaced = older;
    }
    release_if_unused(thread, displaced);
}

static void remove_all_states(HostThread *thread) {
    if (thread->latest != NULL) remove_state(thread, thread->latest);
    if (thread->last_recorded != NULL) remove_state(thread, thread->last_recorded);
    while (thread->first_caller != NULL) remove_state(thread, thread->first_caller);
}

// ---- Threads that come and go ----

static int64_t read_used_nanoseconds(const HostThread *thread) {
    int64_t used = cpu_clock_read(thread->usage.clock) - thread->first_cpu_nanoseconds;
    return used > 0 ? used : 0;
}

static void begin_usage(HostThread *thread) {
    thread_usage_start(&thread->usage, cpu_clock_of_current_thread());
    thread->first_cpu_nanoseconds = thread->usage.cpu_nanoseconds;
    thread->timer.is_running = false;
    thread->timer.replaces_ticks = false;
    thread->timer.delay_count = 0;
}

static void end_thread(HostThread *thread) {
    mutex_lock(&thread->lock);
    remove_all_states(thread);
    mutex_unlock(&thread->lock);
    host_thread_stop_timer(thread);
    ended_cpu_nanoseconds += read_used_nanoseconds(thread);
    thread->is_alive = false;
    alive_count--;
    report_change();
}

// It goes by the clock, since macOS has cleared the thread's variables by now.
static void end_own_thread(void) {
    CpuClock clock = cpu_clock_of_current_thread();
    THREAD_OWN(own_thread) = NULL;
    mutex_lock(&sampler_lock);
    for (HostThread *thread = &first_thread; thread != NULL; thread = thread->next) {
        if (thread->is_alive && thread->usage.clock == clock) end_thread(thread);
    }
    mutex_unlock(&sampler_lock);
}

static void begin_own_thread(void) {
    if (!os_thread_call_at_exit(end_own_thread)) return;
    mutex_lock(&sampler_lock);
    HostThread *thread = &first_thread;
    while (thread->is_alive && thread->next != NULL) thread = thread->next;
    if (thread->is_alive) thread = thread->next = calloc(1, sizeof *thread);
    THREAD_OWN(own_thread) = thread;
    if (thread != NULL) {
        begin_usage(thread);
        thread->is_alive = true;
        alive_count++;
        report_change();
    }
    mutex_unlock(&sampler_lock);
}

// ---- The states' reports ----

static void leave_thread(TrackedState *state) {
    HostThread *thread = state->thread;
    if (thread == NULL) return;
    mutex_lock(&thread->lock);
    if (state->thread == thread) remove_state(thread, state);
    mutex_unlock(&thread->lock);
}

// What there is no memory for is tried again at the next report.
static NEVER_INLINE void begin_tracking(lua_State *main_thread, TrackedState **tracked) {
    int host_error = errno;
    if (THREAD_OWN(own_thread) == NULL) begin_own_thread();
    if (*tracked == NULL && (*tracked = calloc(1, sizeof **tracked)) != NULL) (*tracked)->main_thread = main_thread;
    errno = host_error;
}

static NEVER_INLINE void switch_to(HostThread *thread, TrackedState *state) {
    if (state->thread != thread) leave_thread(state);
    mutex_lock(&thread->lock);
    put_first(thread, state);
    mutex_unlock(&thread->lock);
}

static NEVER_INLINE void report_next_run(void) {
    void (*callback)(void) = atomic_exchange(&host_threads_on_next_run, NULL);
    if (callback != NULL) callback();
}

static void on_run(lua_State *main_thread, TrackedState **tracked) {
    if (UNLIKELY(host_threads_on_next_run != NULL)) report_next_run();
    HostThread *thread = THREAD_OWN(own_thread);
    if (UNLIKELY(thread == NULL || *tracked == NULL)) {
        begin_tracking(main_thread, tracked);
        thread = THREAD_OWN(own_thread);
        if (thread == NULL || *tracked == NULL) return;
    }
    if (thread->latest != *tracked) switch_to(thread, *tracked);
}

static void on_destroy(TrackedState *state) {
    mutex_lock(&sampler_lock);
    leave_thread(state);
    host_threads_await_handlers();
    mutex_unlock(&sampler_lock);
    free(state);
}

void host_threads_watch(void (*on_change)(void)) {
    report_change = on_change;
    os_keep_own_code_loaded(); // for end_own_thread
    observe_all_states(on_run, on_destroy);
}

const lua_State *host_threads_find_own_call(bool *out_has_run_lua) {
    HostThread *thread = THREAD_OWN(own_thread);
    *out_has_run_lua = thread != NULL;
    if (thread == NULL) return NULL;
    mutex_lock(&thread->lock);
    const TrackedState *state = thread->latest;
    if (state == NULL || !observe_is_in_call(state->main_thread)) state = thread->first_caller;
    const lua_State *main_thread = state != NULL && observe_is_in_call(state->main_thread) ? state->main_thread : NULL;
    mutex_unlock(&thread->lock);
    return main_thread;
}

// ---- Timers ----

void host_threads_begin_handler(void) {
    running_handler_count++;
}

void host_threads_end_handler(void) {
    running_handler_count--;
}

// Adding nothing orders this after the stores before it, as a plain load would not.
void host_threads_await_handlers(void) {
    while (atomic_fetch_add(&running_handler_count, 0) != 0) os_thread_sleep(NANOSECONDS_PER_MILLISECOND / 10);
}

void host_thread_stop_timer(HostThread *thread) {
    if (thread->timer.is_running) cpu_timer_stop(&thread->timer.cpu_timer);
    thread->timer.is_running = false;
    thread->timer.replaces_ticks = false;
    NativeSampling *native = thread->timer.native;
    if (native != NULL) native->period_microseconds = 0;
}

// ---- With the sampler's lock ----

HostThread *host_threads_first(void) {
    return &first_thread;
}

uint32_t host_threads_count_alive(void) {
    return alive_count;
}

int64_t host_threads_read_cpu_nanoseconds(void) {
    int64_t sum = ended_cpu_nanoseconds;
    for (const HostThread *thread = &first_thread; thread != NULL; thread = thread->next) {
        if (thread->is_alive) sum += read_used_nanoseconds(thread);
    }
    return sum;
}

TrackedState *host_thread_find_state(const HostThread *thread) {
    TrackedState *latest = thread->latest, *caller = thread->first_caller;
    if (latest != NULL && observe_is_in_call(latest->main_thread)) return latest;
    if (caller != NULL && observe_is_in_call(caller->main_thread)) return caller;
    if (latest != NULL && latest->recorder != NULL) return latest;
    TrackedState *recorded = thread->last_recorded;
    return recorded != NULL && recorded->recorder != NULL ? recorded : NULL;
}

void host_threads_lock_each(void) {
    for (HostThread *thread = &first_thread; thread != NULL; thread = thread->next) mutex_lock(&thread->lock);
}

void host_threads_unlock_each(void) {
    for (HostThread *thread = &first_thread; thread != NULL; thread = thread->next) mutex_unlock(&thread->lock);
}

void host_threads_reset_in_child(void) {
    for (HostThread *thread = &first_thread; thread != NULL; thread = thread->next) {
        thread->is_alive = thread == THREAD_OWN(own_thread);
        thread->timer.is_running = false;
        (thread->is_alive ? begin_usage : remove_all_states)(thread);
    }
    running_handler_count = 0;
    host_threads_on_next_run = NULL;
    alive_count = THREAD_OWN(own_thread) != NULL;
}
