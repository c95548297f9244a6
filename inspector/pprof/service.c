// See service.h.
#include "inspector/pprof/service.h"

#include "inspector/pprof/cpu_scrape.h"
#include "inspector/pprof/heap_scrape.h"
#include "profiler/wake/luv_wake.h"

#include <stdlib.h>

typedef struct PprofService {
    Service service;
    HeapReader heap;
    ModuleWatch luv_watch;
} PprofService;

HeapReader *pprof_heap_of(const Target *target) {
    return &((PprofService *)target->services[SERVER_PPROF])->heap;
}

static void serve(Service *service, lua_State *L) {
    heap_reader_serve(&((PprofService *)service)->heap, service->target, L);
}

static void join(Service *service, Server *server) {
    cpu_scrapes_add_target(server, service->target);
}

static void leave(Service *service, Server *server) {
    cpu_scrapes_remove_target(server, service->target);
    heap_scrapes_remove_target(server, service->target);
}

static void stop(Service *service) {
    PprofService *pprof = (PprofService *)service;
    Profiler *profiler = service->target->profiler;
    observe_remove_module_watch(profiler->observation, &pprof->luv_watch);
    inspector_lock();
    heap_reader_stop(&pprof->heap);
    inspector_unlock();
    if (pprof->heap.recording != NULL) heap_recorder_stop(profiler, pprof->heap.recording);
    pprof->heap.recording = NULL;
}

static void reset_in_child(Service *service) {
    heap_reader_forget_scrapes(&((PprofService *)service)->heap);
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
        if ((pprof = malloc(sizeof *pprof)) == NULL) return false;
        *pprof = (PprofService){.service = {&type, target}};
        inspector_lock();
        target->services[SERVER_PPROF] = &pprof->service;
        inspector_unlock();
    }
    if (!heap_reader_start(&pprof->heap, target, L)) return false;
    luv_wake_watch(target->profiler->observation, &pprof->luv_watch);
    return true;
}
