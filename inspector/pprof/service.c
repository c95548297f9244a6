// See service.h.
#include "inspector/pprof/service.h"

#include "inspector/pprof/cpu_scrape.h"
#include "inspector/pprof/heap_scrape.h"

#include <stdlib.h>

typedef struct PprofService {
    Service service;
    HeapRecording *heap; // while the target is on a server
} PprofService;

HeapRecording *pprof_heap_of(const Target *target) {
    return ((const PprofService *)target->services[SERVER_PPROF])->heap;
}

static void serve(Service *service, lua_State *L) {
    heap_scrapes_serve(service->target, L);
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
    if (pprof->heap != NULL) heap_recorder_stop(service->target->profiler, pprof->heap);
    pprof->heap = NULL;
}

static void destroy(Service *service) {
    free(service);
}

bool pprof_prepare(Target *target, lua_State *L) {
    static const ServiceType type = {.serve = serve, .join = join, .leave = leave, .stop = stop, .destroy = destroy};
    PprofService *pprof = (PprofService *)target->services[SERVER_PPROF];
    if (pprof == NULL) {
        if ((pprof = malloc(sizeof *pprof)) == NULL) return false;
        *pprof = (PprofService){.service = {&type, target}};
        inspector_lock();
        target->services[SERVER_PPROF] = &pprof->service;
        inspector_unlock();
    }
    return pprof->heap != NULL || heap_recorder_start(L, NULL, NULL, &pprof->heap) == TYCHO_OK;
}
