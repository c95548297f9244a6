// See service.h.
#include "inspector/pprof/service.h"

#include "inspector/pprof/cpu_scrape.h"
#include "inspector/pprof/heap_scrape.h"
#include "inspector/pprof/wait_scrape.h"
#include "profiler/wake/luv_wake.h"

#include <stdlib.h>

typedef struct PprofService {
    Service service;
    HeapReader heap;
    WaitReader waits;
    ModuleWatch luv_watch;
} PprofService;

HeapReader *pprof_heap_of(const Target *target) {
    return &((PprofService *)target->services[SERVER_PPROF])->heap;
}

WaitReader *pprof_waits_of(const Target *target) {
    return &((PprofService *)target->services[SERVER_PPROF])->waits;
}

// A state has one survey at a time. The heap's goes first, since it has the poorer substitute if time runs out.
static void serve(Service *service, lua_State *L) {
    PprofService *pprof = (PprofService *)service;
    bool is_for_heap = pprof->heap.current != NULL || pprof->heap.next != NULL;
    if (is_for_heap) wait_reader_give_way(&pprof->waits);
    heap_reader_serve(&pprof->heap, service->target, L);
    wait_reader_serve(&pprof->waits, service->target, L, !is_for_heap);
}

static void join(Service *service, Server *server) {
    cpu_scrapes_add_target(server, service->target);
}

static void leave(Service *service, Server *server) {
    cpu_scrapes_remove_target(server, service->target);
    heap_scrapes_remove_target(server, service->target);
    wait_scrapes_remove_target(server, service->target);
}

static void stop(Service *service) {
    PprofService *pprof = (PprofService *)service;
    Profiler *profiler = service->target->profiler;
    observe_remove_module_watch(profiler->observation, &pprof->luv_watch);
    inspector_lock();
    heap_reader_stop(&pprof->heap);
    wait_reader_stop(&pprof->waits);
    inspector_unlock();
    if (pprof->heap.recording != NULL) heap_recorder_stop(profiler, pprof->heap.recording);
    pprof->heap.recording = NULL;
}

static void reset_in_child(Service *service) {
    heap_reader_forget_scrapes(&((PprofService *)service)->heap);
    wait_reader_reset(&((PprofService *)service)->waits);
}

static void destroy(Service *service) {
    free(service);
}

bool pprof_prepare(Target *target, lua_State *L) {
    static const ServiceType type = {.serve = serve,
                                     .join = join,
                                     .leave = leave,
                                     .stop = stop,
                                     .destroy = destroy,
                                     .reset_in_child = reset_in_child};
    PprofService *pprof = (PprofService *)target->services[SERVER_PPROF];
    if (pprof == NULL) {
        WaitRecorder *recorder = wait_recorder_open(target->profiler);
        if (recorder == NULL || (pprof = malloc(sizeof *pprof)) == NULL) return false;
        *pprof = (PprofService){.service = {&type, target}, .waits.recorder = recorder};
        inspector_lock();
        target->services[SERVER_PPROF] = &pprof->service;
        inspector_unlock();
    }
    if (!heap_reader_start(&pprof->heap, target, L)) return false;
    luv_wake_watch(target->profiler->observation, &pprof->luv_watch);
    return true;
}
