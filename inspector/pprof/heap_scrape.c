// Only the VM thread can tell live blocks from garbage. A collector cannot wait for a state that is at rest, so after a
// while that state's heap is given as of its last collection, and the profile says so. See heap_scrape.h.
#include "inspector/pprof/heap_scrape.h"

#include "inspector/pprof/scrape.h"
#include "inspector/pprof/service.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_MILLISECONDS = 8000, // for all states; collectors give up after ten seconds
};

// One state's part in a scrape.
typedef struct Share Share;
struct Share {
    Share *next;
    Target *target;
    SharedReading *shared;
    bool is_native;

    // For responding.
    const HeapReading *reading; // NULL unless it has found what is live
    char *label;
    TychoHeapProfile *profile;
    View view;
};

typedef struct HeapScrape {
    SlicedScrape base;
    ViewKind kind;
    int64_t started_at;
    Share *shares;
} HeapScrape;

static void add_share(HeapScrape *scrape, Target *target, bool is_native) {
    Share *share = malloc(sizeof *share);
    SharedReading *shared = share != NULL ? heap_reader_join(pprof_heap_of(target), target) : NULL;
    if (shared == NULL) {
        free(share);
        scrape->base.has_failed = true;
        return;
    }
    *share = (Share){.next = scrape->shares, .target = target, .shared = shared, .is_native = is_native};
    pprof_heap_of(target)->wants_native |= is_native;
    scrape->shares = share;
}

static void remove_share(Share **link) {
    Share *share = *link;
    *link = share->next;
    heap_reader_leave(pprof_heap_of(share->target), share->target, share->shared);
    free(share->label);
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
    share->profile =
        heap_reading_make_profile(target->profiler, pprof_heap_of(target)->recording, share->reading, share->is_native);
    if (share->profile == NULL || !view_of_heap_profile(&share->view, share->profile)) return false;
    // Both routes carry all four values, and differ in which one pprof shows first.
    share->view.kind = kind;
    return true;
}

static void write_profile(const SlicedScrape *base, Sink *sink) {
    const HeapScrape *scrape = (const HeapScrape *)base;
    size_t count = 0;
    for (const Share *share = scrape->shares; share != NULL; share = share->next) count++;
    PprofPart *parts = calloc(count + 1, sizeof *parts);
    size_t made = 0;
    for (Share *share = scrape->shares; parts != NULL && share != NULL && make_view(share, scrape->kind);
         share = share->next) {
        parts[made++] = (PprofPart){&share->view, share->label};
    }
    if (made == count) {
        pprof_write(sink, parts, count, PPROF_WITHOUT_WAITING);
    } else {
        sink_fail(sink, ENOMEM);
    }
    for (Share *share = scrape->shares; share != NULL; share = share->next) {
        view_release(&share->view);
        Tycho_DeleteHeapProfile(share->profile);
    }
    free(parts);
}

static void respond(HeapScrape *scrape, bool is_on_server_thread) {
    for (Share *share = scrape->shares; share != NULL; share = share->next) {
        share->reading = share->shared->status == SURVEY_FINISHED ? share->shared->reading : NULL;
        share->label = strdup(target_label(share->target));
        scrape->base.has_failed |= share->label == NULL || share->shared->status == SURVEY_OUT_OF_MEMORY;
    }
    if (scrape->shares == NULL && !scrape->base.has_failed) {
        scrape_send(scrape->base.connection, NULL, 0);
    } else {
        scrape_respond(&scrape->base, PROFILE_TYPE, write_profile, is_on_server_thread);
    }
}

// Returns when to look at the share again, or NEVER if it is not to be waited for.
static int64_t pace(const HeapScrape *scrape, const Share *share) {
    if (share->shared->status != SURVEY_UNFINISHED) return NEVER;
    HeapReader *reader = pprof_heap_of(share->target);
    int64_t next_slice = heap_reader_pace(reader, share->target);
    return scrape_choose_next_look(next_slice, reader->asked_at, scrape->started_at);
}

static int64_t advance(ConnectionHandler *handler) {
    HeapScrape *scrape = (HeapScrape *)handler;
    int64_t next = NEVER, last = scrape->started_at + MAX_MILLISECONDS;
    for (const Share *share = scrape->shares; share != NULL; share = share->next)
        next = deadline_earlier(next, pace(scrape, share));
    if (next != NEVER && !scrape->base.has_failed && !deadline_has_passed(last)) return deadline_earlier(next, last);
    respond(scrape, true);
    return NEVER;
}

// ---- Starting ----

void heap_scrape_answer(Connection *connection, ViewKind kind, const char *query) {
    const char *native = http_find_parameter(query, "native");
    if (native != NULL && ((native[0] != '0' && native[0] != '1') || (native[1] != '\0' && native[1] != '&'))) {
        connection_refuse(connection, HTTP_BAD_REQUEST, "native must be 0 or 1.");
        return;
    }
    if (scrape_answer_head(connection)) return;
    HeapScrape *scrape = malloc(sizeof *scrape);
    if (scrape == NULL) {
        connection_refuse_for_memory(connection);
        return;
    }
    *scrape = (HeapScrape){.base = {.handler = {.advance = advance, .detach = destroy}, .connection = connection},
                           .kind = kind,
                           .started_at = deadline_after(0)};
    connection_respond_later(connection, &scrape->base.handler);
    for (Target *target = target_first(); target != NULL; target = target->next) {
        if (!target_is_on(target, connection->server)) continue;
        add_share(scrape, target, native != NULL ? native[0] == '1' : target->profiler->prefers_native_heap);
    }
}

// ---- States that leave ----

// Returns NULL if no scrape of the server has a share for the target.
static Share **find_share(const Server *server, const Target *target, HeapScrape **out_scrape) {
    for (const Connection *connection = server->connections; connection != NULL; connection = connection->next) {
        if (connection->handler == NULL || connection->handler->advance != advance) continue;
        *out_scrape = (HeapScrape *)connection->handler;
        for (Share **link = &(*out_scrape)->shares; *link != NULL; link = &(*link)->next) {
            if ((*link)->target == target) return link;
        }
    }
    return NULL;
}

// A scrape that loses its last state responds with what it has.
void heap_scrapes_remove_target(Server *server, Target *target) {
    HeapScrape *scrape = NULL;
    for (Share **link; (link = find_share(server, target, &scrape)) != NULL;) {
        if (scrape->base.is_writing) {
            inspector_await_progress(NEVER);
        } else if (scrape->shares->next == NULL) {
            respond(scrape, false);
        } else {
            remove_share(link);
            server_wake(server);
        }
    }
}
