// The locks and waits of thread.h, on Windows.
#include "base/host_process.h"
#include "base/thread.h"
#include "base/windows/thread_record.h"

void mutex_lock(Mutex *mutex) {
    if (!TryAcquireSRWLockExclusive((SRWLOCK *)mutex) && !os_has_killed_other_threads())
        AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void mutex_unlock(Mutex *mutex) {
    if (os_has_killed_other_threads()) {
        InitializeSRWLock((SRWLOCK *)mutex); // which forgets its dead waiters
    } else {
        ReleaseSRWLockExclusive((SRWLOCK *)mutex);
    }
}

bool mutex_lock_until(Mutex *mutex, int64_t deadline) {
    while (!TryAcquireSRWLockExclusive((SRWLOCK *)mutex) && !os_has_killed_other_threads()) {
        if (clock_now_nanoseconds() >= deadline) return false;
        os_thread_sleep(NANOSECONDS_PER_MILLISECOND / 2);
    }
    return true;
}

// ---- Conditions ----

// A condition variable's timeout ends only on a tick of the system's timer. So a watcher waits for its own timer and
// its own event, which it leaves here.
typedef struct ConditionState {
    CONDITION_VARIABLE variable;
    SRWLOCK lock; // guards the event, since a waker need not hold the mutex
    HANDLE watcher_event;
} ConditionState;

_Static_assert(sizeof(ConditionState) <= sizeof(Condition), "thread.h has too little room");

void condition_init(Condition *condition) {
    *condition = (Condition){0};
}

void condition_destroy(Condition *condition) {
    (void)condition;
}

// Returns whether the event was `from`.
static bool change_event(ConditionState *state, HANDLE from, HANDLE to) {
    AcquireSRWLockExclusive(&state->lock);
    bool is_changed = state->watcher_event == from;
    if (is_changed) state->watcher_event = to;
    ReleaseSRWLockExclusive(&state->lock);
    return is_changed;
}

void condition_wake_all(Condition *condition) {
    ConditionState *state = (ConditionState *)condition;
    if (os_has_killed_other_threads()) return;
    WakeAllConditionVariable(&state->variable);
    AcquireSRWLockExclusive(&state->lock);
    if (state->watcher_event != NULL) SetEvent(state->watcher_event);
    state->watcher_event = NULL;
    ReleaseSRWLockExclusive(&state->lock);
}

void condition_wait(Condition *condition, Mutex *mutex) {
    SleepConditionVariableSRW(&((ConditionState *)condition)->variable, (SRWLOCK *)mutex, INFINITE, 0);
}

static bool start_timer(HANDLE timer, int64_t nanoseconds) {
    LARGE_INTEGER due = {.QuadPart = nanoseconds > 0 ? -(nanoseconds / 100 + 1) : -1}; // a negative time is relative
    return SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE);
}

static DWORD round_up_to_milliseconds(int64_t nanoseconds) {
    int64_t milliseconds = nanoseconds > 0 ? nanoseconds / NANOSECONDS_PER_MILLISECOND + 1 : 0;
    return milliseconds < INT32_MAX ? (DWORD)milliseconds : INT32_MAX;
}

bool condition_wait_until(Condition *condition, Mutex *mutex, int64_t deadline) {
    ConditionState *state = (ConditionState *)condition;
    if (os_has_killed_other_threads()) return false;
    int64_t left = deadline - clock_now_nanoseconds();
    const ThreadRecord *own = thread_record_find();
    // An overdue watcher sleeps too, since these locks are not fair. Yielding could cost it a whole time slice.
    if (own != NULL && own->timer != NULL && start_timer(own->timer, left) &&
        change_event(state, NULL, own->wake_event)) {
        mutex_unlock(mutex);
        WaitForMultipleObjects(2, (HANDLE[]){own->wake_event, own->timer}, FALSE, INFINITE);
        change_event(state, own->wake_event, NULL);
        mutex_lock(mutex);
    } else {
        SleepConditionVariableSRW(&state->variable, (SRWLOCK *)mutex, round_up_to_milliseconds(left), 0);
    }
    return clock_now_nanoseconds() < deadline;
}

// ---- Timers ----

// Such a timer, from Windows 10 version 1803 on, does not wait for the system's tick, and does not change it.
static HANDLE create_exact_timer(void) {
    enum { HIGH_RESOLUTION = 2 }; // absent from older headers
    return CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION, TIMER_ALL_ACCESS);
}

void thread_record_add_timer(ThreadRecord *record) {
    record->wake_event = CreateEventW(NULL, FALSE, FALSE, NULL);
    if (record->wake_event != NULL) record->timer = create_exact_timer();
}

void os_thread_sleep(int64_t nanoseconds) {
    HANDLE timer = create_exact_timer();
    if (timer != NULL && start_timer(timer, nanoseconds)) {
        WaitForSingleObject(timer, INFINITE);
    } else {
        Sleep(round_up_to_milliseconds(nanoseconds));
    }
    if (timer != NULL) CloseHandle(timer);
}

// ---- Semaphores, which unlike the system's cannot fail to be made ----

typedef struct SemaphoreState {
    SRWLOCK lock;
    CONDITION_VARIABLE variable;
    uint32_t count;
} SemaphoreState;

void semaphore_init(Semaphore *semaphore) {
    *semaphore = (Semaphore){0};
}

void semaphore_post(Semaphore *semaphore) {
    SemaphoreState *state = (SemaphoreState *)semaphore;
    if (os_has_killed_other_threads()) return;
    AcquireSRWLockExclusive(&state->lock);
    state->count++;
    WakeConditionVariable(&state->variable);
    ReleaseSRWLockExclusive(&state->lock);
}

static bool try_to_take(SemaphoreState *state, DWORD milliseconds) {
    AcquireSRWLockExclusive(&state->lock);
    if (state->count == 0) SleepConditionVariableSRW(&state->variable, &state->lock, milliseconds, 0);
    bool is_taken = state->count > 0;
    state->count -= is_taken;
    ReleaseSRWLockExclusive(&state->lock);
    return is_taken;
}

void semaphore_take(Semaphore *semaphore) {
    while (!try_to_take((SemaphoreState *)semaphore, INFINITE)) continue;
}

void semaphore_wait_until(Semaphore *semaphore, int64_t deadline) {
    try_to_take((SemaphoreState *)semaphore, round_up_to_milliseconds(deadline - clock_now_nanoseconds()));
}

void once_run(Once *once, void (*function)(void)) {
    BOOL is_first = FALSE;
    InitOnceBeginInitialize((INIT_ONCE *)once, 0, &is_first, NULL);
    if (!is_first) return;
    function();
    InitOnceComplete((INIT_ONCE *)once, 0, NULL);
}
