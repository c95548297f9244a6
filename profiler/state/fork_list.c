// See fork_list.h.
#include "profiler/state/fork_list.h"

#include "base/fork.h"
#include "profiler/stacks/machine_names.h"
#include "vm/observe/interrupts.h"

// The only state that the profilers of a process share. The lock is taken before any profiler's own.
static Mutex list_lock;
static Profiler *first_profiler;

static void lock_all(void) {
    mutex_lock(&list_lock);
    for (Profiler *profiler = first_profiler; profiler != NULL; profiler = profiler->next) {
        mutex_lock(&profiler->lock);
        frame_table_lock(profiler->frames);
    }
}

static void reset_in_child(void) {
    machine_names_reset_in_child();
    for (Profiler *profiler = first_profiler; profiler != NULL; profiler = profiler->next) {
        frame_table_unlock(profiler->frames);
        observe_renew_wakeup(profiler->observation);
        for (ProfilerPart *part = profiler->parts; part != NULL; part = part->next) {
            if (part->type->reset_in_child != NULL) part->type->reset_in_child(part);
        }
        frame_table_lock(profiler->frames);
    }
}

static void unlock_all(void) {
    for (Profiler *profiler = first_profiler; profiler != NULL; profiler = profiler->next) {
        frame_table_unlock(profiler->frames);
        mutex_unlock(&profiler->lock);
    }
    mutex_unlock(&list_lock);
}

void fork_list_add(Profiler *profiler) {
    static const ForkHandlers fork_handlers = {lock_all, reset_in_child, unlock_all};
    fork_join(FORK_PROFILERS, &fork_handlers);
    mutex_lock(&list_lock);
    profiler->next = first_profiler;
    first_profiler = profiler;
    mutex_unlock(&list_lock);
}

void fork_list_remove(Profiler *profiler) {
    mutex_lock(&list_lock);
    Profiler **link = &first_profiler;
    while (*link != profiler) link = &(*link)->next;
    *link = profiler->next;
    mutex_unlock(&list_lock);
}
