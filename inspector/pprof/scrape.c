// Only the VM thread can tell live blocks from garbage. A collector cannot wait for a state that is at rest, so after a
// while that state's heap is read without the mark, and the profile says so. See scrape.h.
#include "inspector/pprof/scrape.h"

#include "profiler/formats/formats.h"

#include <stdlib.h>

enum {
    CPU_INTERVAL_MICROSECONDS = 10000, // as Go's, since a fleet is profiled all the time
    HEAP_PATIENCE_MILLISECONDS = 1000,
};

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
    Connection *connection;
    ScrapeKind kind;
    int64_t deadline;
    bool has_failed;
    Share *shares;
};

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

void scrape_destroy(Scrape *scrape) {
    while (scrape->shares != NULL) remove_share(&scrape->shares);
    free(scrape);
}

static uint32_t count_cpu_scrapes(const Server *server) {
    uint32_t count = 0;
    for (const Connection *connection = server->connections; connection != NULL; connection = connection->next) {
        count += connection->scrape != NULL && connection->scrape->kind == SCRAPE_CPU;
    }
    return count;
}

void scrape_start(Connection *connection, ScrapeKind kind, uint32_t seconds) {
    const Server *server = connection->server;
    if (kind == SCRAPE_CPU && count_cpu_scrapes(server) >= MAX_CPU_SCRAPES) {
        connection_refuse(connection, HTTP_TOO_MANY_REQUESTS, "Too many CPU profiles are being recorded.");
        return;
    }
    Scrape *scrape = malloc(sizeof *scrape);
    if (scrape == NULL) {
        connection_refuse(connection, HTTP_UNAVAILABLE, "There is not enough memory.");
        return;
    }
    int64_t milliseconds = kind == SCRAPE_CPU ? (int64_t)seconds * 1000 : HEAP_PATIENCE_MILLISECONDS;
    *scrape = (Scrape){.connection = connection, .kind = kind, .deadline = inspector_now() + milliseconds};
    connection->scrape = scrape;
    connection->phase = PHASE_SCRAPE;
    for (Target *target = target_first(); target != NULL; target = target->next) {
        if (target->listenings[server->kind].server == server) add_share(scrape, target);
    }
}

static bool make_view(Share *share, ScrapeKind kind) {
    const Target *target = share->target;
    if (kind == SCRAPE_CPU) {
        if (cpu_profiler_stop(target->cpu, NULL, share->recording, &share->cpu_profile) != TYCHO_OK) return false;
        share->recording = NULL;
        return view_of_cpu_profile(&share->view, share->cpu_profile);
    }
    if (share->heap_profile == NULL) share->heap_profile = heap_recorder_read_unmarked(target->profiler, target->heap);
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
        connection_respond(scrape->connection, HTTP_OK, "application/octet-stream", memory.bytes, memory.length);
    } else {
        bool is_empty = scrape->shares == NULL && !scrape->has_failed;
        connection_refuse(scrape->connection, HTTP_UNAVAILABLE,
                          is_empty ? "No Lua state is open." : "There is not enough memory, or no thread to be had.");
    }
    free(memory.bytes);
}

int64_t scrape_advance(Scrape *scrape) {
    bool is_ready = scrape->kind != SCRAPE_CPU;
    for (const Share *share = scrape->shares; share != NULL; share = share->next) {
        if (share->heap_profile == NULL) is_ready = false;
    }
    if (!is_ready && !scrape->has_failed && inspector_now() < scrape->deadline) return scrape->deadline;
    respond(scrape);
    return NEVER;
}

void scrape_add_target(Server *server, Target *target) {
    for (Connection *connection = server->connections; connection != NULL; connection = connection->next) {
        if (connection->scrape != NULL && connection->scrape->kind == SCRAPE_CPU) add_share(connection->scrape, target);
    }
}

static Share **find_share(Scrape *scrape, const Target *target) {
    Share **link = &scrape->shares;
    while (*link != NULL && (*link)->target != target) link = &(*link)->next;
    return link;
}

void scrape_remove_target(Server *server, const Target *target) {
    for (Connection *connection = server->connections; connection != NULL; connection = connection->next) {
        Scrape *scrape = connection->scrape;
        Share **link = scrape != NULL ? find_share(scrape, target) : NULL;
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
        const Server *server = target->listenings[kind].server;
        if (server == NULL) continue;
        for (const Connection *connection = server->connections; connection != NULL; connection = connection->next) {
            Scrape *scrape = connection->scrape;
            if (scrape == NULL || scrape->kind == SCRAPE_CPU || scrape->has_failed) continue;
            Share *share = *find_share(scrape, target);
            if (share != NULL && share->heap_profile == NULL) return share;
        }
    }
    return NULL;
}

void scrape_serve(Target *target, lua_State *L) {
    if (find_waiting_share(target) == NULL) return;
    inspector_unlock();
    TychoHeapProfile *profile = heap_recorder_read(L, target->heap);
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
