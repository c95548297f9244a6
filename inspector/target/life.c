// See life.h.
#include "inspector/target/life.h"

#include "base/fork.h"
#include "base/host_process.h"
#include "inspector/target/membership.h"

#include <errno.h>
#include <stdlib.h>

// ---- Work for the VM thread ----

void target_serve(Target *target, lua_State *L) {
    if (!atomic_load(&target->has_work)) return;
    int saved_errno = errno;
    if (target->is_inherited) {
        target->is_inherited = false;
        membership_rejoin(target);
    }
    inspector_lock();
    atomic_store(&target->has_work, false);
    wakeup_clear(&target->wakeup);
    for (int kind = SERVER_KIND_COUNT - 1; kind >= 0; kind--) {
        Service *service = target->services[kind];
        if (service != NULL) service->type->serve(service, L);
    }
    inspector_unlock();
    errno = saved_errno;
}

static void on_interrupt(Interrupt *interrupt, lua_State *L) {
    (void)interrupt;
    target_serve(target_find(L), L);
}

int target_open_wakeup(Target *target) {
    inspector_lock();
    int number = wakeup_open(&target->wakeup);
    wakeup_clear(&target->wakeup);
    if (atomic_load(&target->has_work)) wakeup_set(&target->wakeup);
    inspector_unlock();
    return number;
}

// ---- The process ----

// A server is started only when the child runs Lua, since most children only exec.
static void reset_in_child(void) {
    inspector_forget_waiters();
    server_abandon_all();
    for (Target *target = target_first(); target != NULL; target = target->next) {
        wakeup_renew(&target->wakeup);
        for (int kind = 0; kind < SERVER_KIND_COUNT; kind++) {
            target->memberships[kind].server = NULL;
            Service *service = target->services[kind];
            if (service != NULL && service->type->reset_in_child != NULL) service->type->reset_in_child(service);
        }
        target->is_inherited = true;
        atomic_store(&target->has_work, false);
        target_ask(target);
    }
}

static void watch_process(void) {
    static const ForkHandlers fork_handlers = {inspector_lock, reset_in_child, inspector_unlock};
    fork_join(FORK_SERVERS, &fork_handlers);
    os_call_at_exit(server_end_all);
}

// ---- Making and destroying ----

static void destroy(ProfilerPart *part) {
    Target *target = (Target *)part;
    membership_leave_all(target, true);
    inspector_lock();
    target_remove(target);
    inspector_unlock();
    for (int kind = 0; kind < SERVER_KIND_COUNT; kind++) {
        if (target->services[kind] != NULL) target->services[kind]->type->destroy(target->services[kind]);
    }
    observe_remove_interrupt(&target->interrupt);
    wakeup_close(&target->wakeup);
    free(target->title);
    free(target);
}

static const PartType part_type = {.destroy = destroy, .uses_other_parts = true};

Target *target_find(lua_State *L) {
    return (Target *)profiler_find_part(profiler_find(L), &part_type);
}

Target *target_open(lua_State *L) {
    static Once once;
    if (target_find(L) != NULL) return target_find(L);
    Profiler *profiler = profiler_open(L);
    CpuProfiler *cpu = cpu_profiler_open(profiler);
    Target *target = cpu != NULL ? calloc(1, sizeof *target) : NULL;
    if (target == NULL) return NULL;
    once_run(&once, watch_process);
    target->profiler = profiler;
    target->cpu = cpu;
    target->interrupt.run = on_interrupt;
    observe_add_interrupt(profiler->observation, &target->interrupt);
    profiler_add_part(profiler, &target->part, &part_type);

    inspector_lock();
    target_add(target);
    inspector_unlock();
    return target;
}
