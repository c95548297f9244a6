// Only the VM thread can tell live blocks from garbage. A collector cannot wait for a state that is at rest, so after a
// while that state's heap is read without the mark, and the profile says so. See heap_scrape.h.
#include "inspector/pprof/heap_scrape.h"

#include "inspector/pprof/scrape.h"
#include "inspector/pprof/service.h"

#include <stdlib.h>

enum { PATIENCE_MILLISECONDS = 1000 };

typedef struct HeapScrape HeapScrape;

// One state's part in a scrape.
typedef struct Share Share;
struct Share {
    Share *next;
    HeapScrape *scrape;
    Target *target;
    TychoHeapProfile *profile;
    View view;
};

struct HeapScrape {
    ConnectionHandler handler;
    Connection *connection;
    ViewKind kind;
    int64_t deadline;
    bool has_failed;
    Share *shares;
};

static void add_share(HeapScrape *scrape, Target *target) {
    Share *share = malloc(sizeof *share);
    if (share == NULL) {
        scrape->has_failed = true;
        return;
    }
    *share = (Share){.next = scrape->shares, .scrape = scrape, .target = target};
    scrape->shares = share;
    target_ask(target);
}

static void remove_share(Share **link) {
    Share *share = *link;
    *link = share->next;
    view_release(&share->view);
    Tycho_DeleteHeapProfile(share->profile);
    free(share);
}

static void destroy(ConnectionHandler *handler) {
    HeapScrape *scrape = (HeapScrape *)handler;
    while (scrape->shares != NULL) remove_share(&scrape->shares);
    free(scrape);
}

// ---- Responding ----

static bool make_view(Share *share, ViewKind kind) {
    const Target *target = share->target;
    if (share->profile == NULL) share->profile = heap_recorder_read_unmarked(target->profiler, pprof_heap_of(target));
    if (share->profile == NULL || !view_of_heap_profile(&share->view, share->profile)) return false;
    share->view.kind = kind;
    return true;
}

static void respond(HeapScrape *scrape) {
    size_t count = 0;
    for (Share *share = scrape->shares; share != NULL && !scrape->has_failed; share = share->next) {
        scrape->has_failed = !make_view(share, scrape->kind);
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
    HeapScrape *scrape = (HeapScrape *)handler;
    bool is_ready = true;
    for (const Share *share = scrape->shares; share != NULL; share = share->next) {
        if (share->profile == NULL) is_ready = false;
    }
    if (!is_ready && !scrape->has_failed && !deadline_has_passed(scrape->deadline)) return scrape->deadline;
    respond(scrape);
    return NEVER;
}

// ---- Starting ----

// Returns NULL if the connection has none.
static HeapScrape *scrape_of(const Connection *connection) {
    bool has_one = connection->handler != NULL && connection->handler->advance == advance;
    return has_one ? (HeapScrape *)connection->handler : NULL;
}

void heap_scrape_start(Connection *connection, ViewKind kind) {
    if (scrape_answer_head(connection)) return;
    HeapScrape *scrape = malloc(sizeof *scrape);
    if (scrape == NULL) {
        connection_refuse_for_memory(connection);
        return;
    }
    *scrape = (HeapScrape){.handler = {.advance = advance, .detach = destroy},
                           .connection = connection,
                           .kind = kind,
                           .deadline = deadline_after(PATIENCE_MILLISECONDS)};
    connection_respond_later(connection, &scrape->handler);
    for (Target *target = target_first(); target != NULL; target = target->next) {
        if (target_is_on(target, connection->server)) add_share(scrape, target);
    }
}

// ---- For each target ----

static Share **find_share(HeapScrape *scrape, const Target *target) {
    Share **link = &scrape->shares;
    while (*link != NULL && (*link)->target != target) link = &(*link)->next;
    return link;
}

// A scrape that loses its last state responds with what it has.
void heap_scrapes_remove_target(Server *server, Target *target) {
    for (Connection *connection = server->connections; connection != NULL; connection = connection->next) {
        HeapScrape *scrape = scrape_of(connection);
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
        const Server *server = target->memberships[kind].server;
        if (server == NULL) continue;
        for (const Connection *connection = server->connections; connection != NULL; connection = connection->next) {
            HeapScrape *scrape = scrape_of(connection);
            if (scrape == NULL || scrape->has_failed) continue;
            Share *share = *find_share(scrape, target);
            if (share != NULL && share->profile == NULL) return share;
        }
    }
    return NULL;
}

void heap_scrapes_serve(Target *target, lua_State *L) {
    if (find_waiting_share(target) == NULL) return;
    inspector_unlock();
    TychoHeapProfile *profile = heap_recorder_read(L, pprof_heap_of(target));
    inspector_lock();

    // The scrape that asked may have ended meanwhile.
    Share *share = find_waiting_share(target);
    if (share == NULL) {
        Tycho_DeleteHeapProfile(profile);
        return;
    }
    share->profile = profile;
    if (profile == NULL) share->scrape->has_failed = true;
    target_wake_servers(target);
    if (find_waiting_share(target) != NULL) target_ask(target);
}
