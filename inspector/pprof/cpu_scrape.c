// See cpu_scrape.h.
#include "inspector/pprof/cpu_scrape.h"

#include "inspector/pprof/scrape.h"

#include <stdlib.h>

enum { CPU_INTERVAL_MICROSECONDS = 10000 }; // as Go's, since a fleet is profiled all the time

// One state's part in a scrape.
typedef struct Share Share;
struct Share {
    Share *next;
    Target *target;
    CpuRecording *recording;
    TychoCpuProfile *profile;
    View view;
};

typedef struct CpuScrape {
    ConnectionHandler handler;
    Connection *connection;
    int64_t deadline;
    bool has_failed;
    Share *shares;
} CpuScrape;

static void add_share(CpuScrape *scrape, Target *target) {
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
    share->target = target;
    share->next = scrape->shares;
    scrape->shares = share;
    if (cpu_profiler_start(target->cpu, NULL, &options, &share->recording) != TYCHO_OK) scrape->has_failed = true;
}

static void remove_share(Share **link) {
    Share *share = *link;
    *link = share->next;
    if (share->recording != NULL) cpu_profiler_discard(share->target->cpu, share->recording);
    view_release(&share->view);
    Tycho_DeleteCpuProfile(share->profile);
    free(share);
}

static void destroy(ConnectionHandler *handler) {
    CpuScrape *scrape = (CpuScrape *)handler;
    while (scrape->shares != NULL) remove_share(&scrape->shares);
    free(scrape);
}

// ---- Responding ----

static bool make_view(Share *share) {
    if (cpu_profiler_stop(share->target->cpu, NULL, share->recording, &share->profile) != TYCHO_OK) return false;
    share->recording = NULL;
    return view_of_cpu_profile(&share->view, share->profile);
}

static void respond(CpuScrape *scrape) {
    size_t count = 0;
    for (Share *share = scrape->shares; share != NULL && !scrape->has_failed; share = share->next) {
        scrape->has_failed = !make_view(share);
        count++;
    }
    PprofPart *parts = scrape->has_failed ? NULL : calloc(count + 1, sizeof *parts);
    if (parts == NULL) {
        scrape_fail(scrape->connection);
        return;
    }
    PprofPart *part = parts;
    for (const Share *share = scrape->shares; share != NULL; share = share->next) {
        *part++ = (PprofPart){&share->view, target_label(share->target)};
    }
    scrape_send(scrape->connection, parts, count);
    free(parts);
}

static int64_t advance(ConnectionHandler *handler) {
    CpuScrape *scrape = (CpuScrape *)handler;
    if (!scrape->has_failed && !deadline_has_passed(scrape->deadline)) return scrape->deadline;
    respond(scrape);
    return NEVER;
}

// ---- Starting ----

// Returns NULL if the connection has none.
static CpuScrape *scrape_of(const Connection *connection) {
    bool has_one = connection->handler != NULL && connection->handler->advance == advance;
    return has_one ? (CpuScrape *)connection->handler : NULL;
}

static uint32_t count_scrapes(const Server *server) {
    uint32_t count = 0;
    for (const Connection *connection = server->connections; connection != NULL; connection = connection->next) {
        count += scrape_of(connection) != NULL;
    }
    return count;
}

void cpu_scrape_start(Connection *connection, uint32_t seconds) {
    if (scrape_answer_head(connection)) return;
    if (count_scrapes(connection->server) >= MAX_CPU_SCRAPES) {
        connection_refuse(connection, HTTP_TOO_MANY_REQUESTS, "Too many CPU profiles are being recorded.");
        return;
    }
    CpuScrape *scrape = malloc(sizeof *scrape);
    if (scrape == NULL) {
        connection_refuse_for_memory(connection);
        return;
    }
    *scrape = (CpuScrape){.handler = {.advance = advance, .detach = destroy},
                          .connection = connection,
                          .deadline = deadline_after((int64_t)seconds * 1000)};
    connection_respond_later(connection, &scrape->handler);
    for (Target *target = target_first(); target != NULL; target = target->next) {
        if (target_is_on(target, connection->server)) add_share(scrape, target);
    }
}

// ---- States that come and go ----

void cpu_scrapes_add_target(Server *server, Target *target) {
    for (const Connection *connection = server->connections; connection != NULL; connection = connection->next) {
        if (scrape_of(connection) != NULL) add_share(scrape_of(connection), target);
    }
}

// A scrape that loses its last state responds with what it has.
void cpu_scrapes_remove_target(Server *server, Target *target) {
    for (Connection *connection = server->connections; connection != NULL; connection = connection->next) {
        CpuScrape *scrape = scrape_of(connection);
        if (scrape == NULL) continue;
        Share **link = &scrape->shares;
        while (*link != NULL && (*link)->target != target) link = &(*link)->next;
        if (*link == NULL) continue;
        if (scrape->shares->next == NULL) {
            respond(scrape);
        } else {
            remove_share(link);
        }
    }
}
