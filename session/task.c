// See task.h.
#include "session/task.h"

#include "base/host_process.h"

#include <stdlib.h>

enum {
    // A blocked thread uses a little processor time too, whenever a signal handler runs on it.
    MIN_PROGRESS_NANOSECONDS = 50 * NANOSECONDS_PER_MILLISECOND,
    // After a longer gap the process was suspended, or nobody was polling. Such time does not count as a stall.
    MAX_POLL_GAP_NANOSECONDS = 100 * NANOSECONDS_PER_MILLISECOND,
};

static Mutex lock; // guards the list, and what other threads use of its tasks
static Task *first_task;
static THREAD_LOCAL Task *current_task;

bool stall_timer_poll(StallTimer *timer, bool has_progressed) {
    int64_t now = clock_now_nanoseconds(), gap = now - timer->last_poll_nanoseconds;
    timer->last_poll_nanoseconds = now;
    timer->idle_nanoseconds += gap < MAX_POLL_GAP_NANOSECONDS ? gap : MAX_POLL_GAP_NANOSECONDS;
    if (has_progressed) timer->idle_nanoseconds = 0;
    return timer->idle_nanoseconds >= TASK_STALL_NANOSECONDS;
}

void task_pause(void) {
    os_thread_sleep(NANOSECONDS_PER_MILLISECOND);
}

static void add_to_list(Task *task) {
    *task = (Task){0};
    mutex_lock(&lock);
    task->next = first_task;
    first_task = task;
    mutex_unlock(&lock);
}

static void attach_to_this_thread(Task *task) {
    task->was_cancellable = os_thread_set_cancellable(false);
    task->outer = THREAD_OWN(current_task);
    THREAD_OWN(current_task) = task;
    mutex_lock(&lock);
    task->thread = os_thread_current();
    task->clock = cpu_clock_of_current_thread();
    task->has_begun = true;
    mutex_unlock(&lock);
}

void task_begin(Task *task) {
    add_to_list(task);
    attach_to_this_thread(task);
}

void task_end(Task *task) {
    THREAD_OWN(current_task) = task->outer;
    mutex_lock(&lock);
    Task **link = &first_task;
    while (*link != task) link = &(*link)->next;
    *link = task->next;
    mutex_unlock(&lock);
    os_thread_set_cancellable(task->was_cancellable);
}

void task_note_write(void) {
    if (THREAD_OWN(current_task) != NULL) atomic_store(&THREAD_OWN(current_task)->has_written, true);
}

typedef struct SpawnedTask {
    Task task;
    void (*run)(void);
} SpawnedTask;

static void *run_spawned(void *argument) {
    SpawnedTask *spawned = argument;
    attach_to_this_thread(&spawned->task);
    spawned->run();
    task_end(&spawned->task);
    free(spawned);
    return NULL;
}

void task_spawn(void (*run)(void)) {
    SpawnedTask *spawned = malloc(sizeof *spawned);
    if (spawned == NULL) {
        run();
        return;
    }
    spawned->run = run;
    // It is listed before it starts, so that the caller can wait for it at once.
    add_to_list(&spawned->task);
    OsThread thread;
    if (os_thread_start(&thread, "tycho-writer", run_spawned, spawned)) {
        os_thread_detach(thread);
    } else {
        run_spawned(spawned);
    }
}

bool task_is_running_here(void) {
    return THREAD_OWN(current_task) != NULL;
}

void tasks_abandon(OsThread thread) {
    mutex_lock(&lock);
    for (Task *task = first_task; task != NULL; task = task->next) {
        if (task->has_begun && task->thread.handle == thread.handle) task->is_abandoned = true;
    }
    mutex_unlock(&lock);
}

static bool is_on_this_thread(const Task *task) {
    return task->has_begun && os_thread_is_current(task->thread);
}

static bool has_stalled(Task *task) {
    int64_t used = task->has_begun ? cpu_clock_read(task->clock) : 0;
    bool has_progressed =
        atomic_exchange(&task->has_written, false) || used - task->cpu_nanoseconds >= MIN_PROGRESS_NANOSECONDS;
    bool was_stalled = task->timer.idle_nanoseconds >= TASK_STALL_NANOSECONDS;
    // What a stalled task uses must not add up to progress in the end.
    if (has_progressed || was_stalled) task->cpu_nanoseconds = used;
    return stall_timer_poll(&task->timer, has_progressed);
}

bool tasks_are_progressing(void) {
    if (os_has_killed_other_threads()) return false;
    bool is_any_progressing = false;
    mutex_lock(&lock);
    for (Task *task = first_task; task != NULL; task = task->next) {
        if (!task->is_abandoned && !is_on_this_thread(task) && !has_stalled(task)) is_any_progressing = true;
    }
    mutex_unlock(&lock);
    return is_any_progressing;
}

void tasks_lock(void) {
    mutex_lock(&lock);
}

void tasks_reset_in_child(void) {
    for (Task **link = &first_task; *link != NULL;) {
        if (is_on_this_thread(*link)) {
            link = &(*link)->next;
        } else {
            *link = (*link)->next;
        }
    }
}

void tasks_unlock(void) {
    mutex_unlock(&lock);
}
