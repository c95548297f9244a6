// See cpu_scrape.h.
#include "inspector/pprof/cpu_scrape.h"

#include "base/clock.h"
#include "inspector/pprof/cpu_total.h"
#include "inspector/pprof/scrape.h"
#include "profiler/cpu/machine_tree.h"

#include <stdlib.h>

// One open state's part in a scrape.
typedef struct Share Share;
struct Share {
    Share *next;
    Target *target;
    CpuRecording *recording;
};

typedef struct CpuScrape {
    ConnectionHandler handler;
    Connection *connection;
    int64_t deadline;
    bool has_failed;
    CpuScrapeFrames frames;
    CpuGroup *group;
    Share *shares;
    CpuTotal total;
} CpuScrape;

static void add_share(CpuScrape *scrape, Target *target) {
    // pprof reads only the tree, so no samples need be stored.
    TychoCpuOptions options = {.size = sizeof options,
                               .interval_microseconds = CPU_SCRAPE_INTERVAL_MICROSECONDS,
                               .max_samples = 1,
                               .split_by_calling_line = true,
                               .is_native = scrape->frames == CPU_SCRAPE_BY_FLAG ? target->profiler->prefers_native_cpu
                                                                                 : scrape->frames == CPU_SCRAPE_NATIVE};
    Share *share = scrape->has_failed ? NULL : malloc(sizeof *share);
    if (share == NULL ||
        cpu_profiler_start_in_group(target->cpu, scrape->group, &options, &share->recording) != TYCHO_OK) {
        free(share);
        scrape->has_failed = true;
        return;
    }
    share->target = target;
    share->next = scrape->shares;
    scrape->shares = share;
}

static void remove_share(Share **link) {
    Share *share = *link;
    *link = share->next;
    cpu_profiler_discard(share->target->cpu, share->recording);
    free(share);
}

static void add_share_to_total(CpuScrape *scrape, Share **link, bool is_closing) {
    const Target *target = (*link)->target;
    TychoCpuProfile *profile = NULL;
    scrape->has_failed =
        scrape->has_failed || cpu_profiler_finish(target->cpu, NULL, (*link)->recording, &profile) != TYCHO_OK;
    if (!scrape->has_failed) {
        machine_tree_name(profile);
        scrape->has_failed = !cpu_total_add(&scrape->total, profile, target_label(target), is_closing);
    }
    Tycho_DeleteCpuProfile(profile);
    remove_share(link);
}

static void destroy(ConnectionHandler *handler) {
    CpuScrape *scrape = (CpuScrape *)handler;
    while (scrape->shares != NULL) remove_share(&scrape->shares);
    cpu_group_destroy(scrape->group);
    cpu_total_release(&scrape->total);
    free(scrape);
}

// A scrape whose server is stopping, or whose process is ending, responds with what it has.
static int64_t advance(ConnectionHandler *handler) {
    CpuScrape *scrape = (CpuScrape *)handler;
    bool is_over = scrape->has_failed || scrape->connection->server->is_ending || deadline_has_passed(scrape->deadline);
    if (!is_over) return scrape->deadline;
    CpuGroupTotals group = scrape->has_failed ? (CpuGroupTotals){0} : cpu_group_stop(scrape->group);
    while (scrape->shares != NULL) add_share_to_total(scrape, &scrape->shares, false);
    if (scrape->has_failed) {
        scrape_fail(scrape->connection);
    } else {
        cpu_total_send(&scrape->total, group, scrape->connection);
    }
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

void cpu_scrape_answer(Connection *connection, uint32_t seconds, CpuScrapeFrames frames) {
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
    *scrape = (CpuScrape){
        .handler = {.advance = advance, .detach = destroy},
        .connection = connection,
        .frames = frames,
        .deadline = deadline_after((int64_t)seconds * 1000),
        .total = {.start_nanoseconds = clock_now_nanoseconds(), .start_unix_nanoseconds = clock_unix_nanoseconds()}};
    scrape->has_failed = cpu_group_start(CPU_SCRAPE_INTERVAL_MICROSECONDS, &scrape->group) != TYCHO_OK;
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

void cpu_scrapes_remove_target(Server *server, Target *target) {
    for (Connection *connection = server->connections; connection != NULL; connection = connection->next) {
        CpuScrape *scrape = scrape_of(connection);
        if (scrape == NULL) continue;
        Share **link = &scrape->shares;
        while (*link != NULL && (*link)->target != target) link = &(*link)->next;
        if (*link != NULL) add_share_to_total(scrape, link, true);
    }
}
