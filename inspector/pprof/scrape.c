// Only the VM thread can tell live blocks from garbage. A collector cannot wait for a state that is at rest, so after a
// while that state's heap is read without the mark, and the profile says so. See scrape.h.
#include "inspector/pprof/scrape.h"

#include "profiler/formats/formats.h"
#include "profiler/heap/recorder.h"

#include <stdlib.h>

#define PROFILE_TYPE "application/octet-stream"

enum {
    CPU_INTERVAL_MICROSECONDS = 10000, // as Go's, since a fleet is profiled all the time
    HEAP_PATIENCE_MILLISECONDS = 1000,
};

// What the routes keep for a target.
typedef struct PprofService {
    Service service;
    HeapRecording *heap; // while the target is on a server
} PprofService;

typedef struct Scrape Scrape;

// One state's part in a scrape.
typedef struct Share Share;
struct Share {
    Share *next;
    Scrape *scrape;
    Target *target;
    CpuRecording *recording;
    TychoCpuProfile *cpu_profile;
    TychoHeapProfile *heap_profile;
    View view;
};

struct Scrape {
    ConnectionHandler handler;
    Connection *connection;
    ScrapeKind kind;
    int64_t deadline;
    bool has_failed;
    Share *shares;
};

static HeapRecording *heap_of(const Target *target) {
    return ((const PprofService *)target->services[SERVER_PPROF])->heap;
}

static void add_share(Scrape *scrape, Target *target) {
    // pprof reads only the tree, so no samples need be stored.
    static const TychoCpuOptions options = {.size = sizeof options,
                                            .interval_microseconds = CPU_INTERVAL_MICROSECONDS,
                                            .max_samples = 1,
                                            .split_by_calling_line = true};
    Share *share = calloc(1, sizeof *share);
    if (share == NULL) {
        scrape->has_failed = true;
        return;
    }
    share->scrape = scrape;
    share->target = target;
    share->next = scrape->shares;
    scrape->shares = share;
    if (scrape->kind != SCRAPE_CPU) {
        target_ask(target);
    } else if (cpu_profiler_start(target->cpu, NULL, &options, &share->recording) != TYCHO_OK) {
        scrape->has_failed = true;
    }
}

static void remove_share(Share **link) {
    Share *share = *link;
    *link = share->next;
    if (share->recording != NULL) cpu_profiler_discard(share->target->cpu, share->recording);
    view_release(&share->view);
    Tycho_DeleteCpuProfile(share->cpu_profile);
    Tycho_DeleteHeapProfile(share->heap_profile);
    free(share);
}

static void destroy_scrape(ConnectionHandler *handler) {
    Scrape *scrape = (Scrape *)handler;
    while (scrape->shares != NULL) remove_share(&scrape->shares);
    free(scrape);
}

// ---- Responding ----

static bool make_view(Share *share, ScrapeKind kind) {
    const Target *target = share->target;
    if (kind == SCRAPE_CPU) {
        if (cpu_profiler_stop(target->cpu, NULL, share->recording, &share->cpu_profile) != TYCHO_OK) return false;
        share->recording = NULL;
        return view_of_cpu_profile(&share->view, share->cpu_profile);
    }
    if (share->heap_profile == NULL)
        share->heap_profile = heap_recorder_read_unmarked(target->profiler, heap_of(target));
    if (share->heap_profile == NULL || !view_of_heap_profile(&share->view, share->heap_profile)) return false;
    // Both routes carry all four values, and differ in which one pprof shows first.
    share->view.kind = kind == SCRAPE_LIVE_HEAP ? VIEW_LIVE_HEAP : VIEW_ALLOCATED_HEAP;
    return true;
}

static bool write_profile(Scrape *scrape, Sink *sink) {
    size_t count = 0;
    for (Share *share = scrape->shares; share != NULL; share = share->next) {
        if (!make_view(share, scrape->kind)) return false;
        count++;
    }
    PprofPart *parts = count > 0 ? malloc(count * sizeof *parts) : NULL;
    if (parts == NULL) return false;
    PprofPart *part = parts;
    for (const Share *share = scrape->shares; share != NULL; share = share->next) {
        *part++ = (PprofPart){&share->view, target_label(share->target)};
    }
    pprof_write(sink, parts, count, PPROF_WITHOUT_WAITING);
    free(parts);
    return sink_flush(sink) == 0;
}

static void respond(Scrape *scrape) {
    SinkMemory memory = {0};
    Sink sink;
    sink_to_memory(&sink, &memory);
    if (!scrape->has_failed && write_profile(scrape, &sink)) {
        connection_respond(scrape->connection, HTTP_OK, PROFILE_TYPE, memory.bytes, memory.length);
    } else {
        bool is_empty = scrape->shares == NULL && !scrape->has_failed;
        connection_refuse(scrape->connection, HTTP_UNAVAILABLE,
                          is_empty ? "No Lua state is open." : "There is not enough memory, or no thread to be had.");
    }
    free(memory.bytes);
}

static int64_t advance(ConnectionHandler *handler) {
    Scrape *scrape = (Scrape *)handler;
    bool is_ready = scrape->kind != SCRAPE_CPU;
    for (const Share *share = scrape->shares; share != NULL; share = share->next) {
        if (share->heap_profile == NULL) is_ready = false;
    }
    if (!is_ready && !scrape->has_failed && !deadline_has_passed(scrape->deadline)) return scrape->deadline;
    respond(scrape);
    return NEVER;
}

// ---- Starting ----

// Returns NULL if the connection has none.
static Scrape *scrape_of(const Connection *connection) {
    return connection->handler != NULL && connection->handler->advance == advance ? (Scrape *)connection->handler
                                                                                  : NULL;
}

static bool is_scraping_cpu(const Connection *connection) {
    return scrape_of(connection) != NULL && scrape_of(connection)->kind == SCRAPE_CPU;
}

static uint32_t count_cpu_scrapes(const Server *server) {
    uint32_t count = 0;
    for (const Connection *connection = server->connections; connection != NULL; connection = connection->next) {
        count += is_scraping_cpu(connection);
    }
    return count;
}

void scrape_start(Connection *connection, ScrapeKind kind, uint32_t seconds) {
    if (connection->is_head_request) {
        connection_respond(connection, HTTP_OK, PROFILE_TYPE, NULL, 0);
        return;
    }
    if (kind == SCRAPE_CPU && count_cpu_scrapes(connection->server) >= MAX_CPU_SCRAPES) {
        connection_refuse(connection, HTTP_TOO_MANY_REQUESTS, "Too many CPU profiles are being recorded.");
        return;
    }
    Scrape *scrape = malloc(sizeof *scrape);
    if (scrape == NULL) {
        connection_refuse_for_memory(connection);
        return;
    }
    int64_t milliseconds = kind == SCRAPE_CPU ? (int64_t)seconds * 1000 : HEAP_PATIENCE_MILLISECONDS;
    *scrape = (Scrape){.handler = {.advance = advance, .detach = destroy_scrape},
                       .connection = connection,
                       .kind = kind,
                       .deadline = deadline_after(milliseconds)};
    connection_respond_later(connection, &scrape->handler);
    for (Target *target = target_first(); target != NULL; target = target->next) {
        if (target_is_on(target, connection->server)) add_share(scrape, target);
    }
}

// ---- The service of each target ----

static void join_scrapes(Service *service, Server *server) {
    for (const Connection *connection = server->connections; connection != NULL; connection = connection->next) {
        if (is_scraping_cpu(connection)) add_share(scrape_of(connection), service->target);
    }
}

static Share **find_share(Scrape *scrape, const Target *target) {
    Share **link = &scrape->shares;
    while (*link != NULL && (*link)->target != target) link = &(*link)->next;
    return link;
}

// A scrape that loses its last state responds with what it has.
static void leave_scrapes(Service *service, Server *server) {
    for (Connection *connection = server->connections; connection != NULL; connection = connection->next) {
        Scrape *scrape = scrape_of(connection);
        Share **link = scrape != NULL ? find_share(scrape, service->target) : NULL;
        if (link == NULL || *link == NULL) continue;
        if (scrape->shares->next == NULL) {
            respond(scrape);
        } else {
            remove_share(link);
        }
    }
}

static Share *find_waiting_share(const Target *target) {
    for (int kind = 0; kind < SERVER_KIND_COUNT; kind++) {
        const Server *server = target->memberships[kind].server;
        if (server == NULL) continue;
        for (const Connection *connection = server->connections; connection != NULL; connection = connection->next) {
            Scrape *scrape = scrape_of(connection);
            if (scrape == NULL || scrape->kind == SCRAPE_CPU || scrape->has_failed) continue;
            Share *share = *find_share(scrape, target);
            if (share != NULL && share->heap_profile == NULL) return share;
        }
    }
    return NULL;
}

static void read_heap_for_scrapes(Service *service, lua_State *L) {
    Target *target = service->target;
    if (find_waiting_share(target) == NULL) return;
    inspector_unlock();
    TychoHeapProfile *profile = heap_recorder_read(L, heap_of(target));
    inspector_lock();

    // The scrape that asked may have ended meanwhile.
    Share *share = find_waiting_share(target);
    if (share == NULL) {
        Tycho_DeleteHeapProfile(profile);
        return;
    }
    share->heap_profile = profile;
    if (profile == NULL) share->scrape->has_failed = true;
    target_wake_servers(target);
    if (find_waiting_share(target) != NULL) target_ask(target);
}

static void stop_recording(Service *service) {
    PprofService *pprof = (PprofService *)service;
    if (pprof->heap != NULL) heap_recorder_stop(service->target->profiler, pprof->heap);
    pprof->heap = NULL;
}

static void destroy_service(Service *service) {
    free(service);
}

bool scrape_prepare(Target *target, lua_State *L) {
    static const ServiceType type = {.serve = read_heap_for_scrapes,
                                     .join = join_scrapes,
                                     .leave = leave_scrapes,
                                     .stop = stop_recording,
                                     .destroy = destroy_service};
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
