// Both routes end with a count of each state's live coroutines, which also settles the waits that are going on. A state
// that does not come to do that in time has its coroutines read from outside, or its waits given as far as they are
// known, and the profile says so. See wait_scrape.h.
#include "inspector/pprof/wait_scrape.h"

#include "inspector/pprof/scrape.h"
#include "inspector/pprof/service.h"
#include "profiler/formats/wait_formats.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_RECORDING_MILLISECONDS = 1000, // so that the request that starts the totals does not get an empty profile
    MAX_COUNT_MILLISECONDS = 6000,       // for all states; collectors give up after ten seconds
    MAX_OUTSIDE_MILLISECONDS = 3000,
};

// One state's part in a scrape.
typedef struct Share Share;
struct Share {
    Share *next;
    Target *target; // NULL once it has left
    char *label;
    WaitRecording *recording; // the scrape's own, or NULL
    uint64_t count_number;    // 0 until it has joined the reader
    bool was_counted;
    TychoWaitProfile *profile;
    View view;
};

typedef struct WaitScrape {
    SlicedScrape base;
    WaitQuery query;
    int64_t counts_at;
    Share *shares;
} WaitScrape;

// ---- Shares ----

static void add_share(WaitScrape *scrape, Target *target) {
    Share *share = malloc(sizeof *share);
    if (share == NULL) {
        scrape->base.has_failed = true;
        return;
    }
    *share = (Share){.next = scrape->shares, .target = target, .label = strdup(target_label(target))};
    scrape->shares = share;
    scrape->base.has_failed |= share->label == NULL;
    if (scrape->query.kind != VIEW_WAIT) return;
    WaitReader *reader = pprof_waits_of(target);
    WaitRecording **recording = scrape->query.seconds > 0 ? &share->recording : &reader->recording;
    if (*recording == NULL) *recording = wait_recorder_start(reader->recorder, NULL, WAITS_SETTLED);
    scrape->base.has_failed |= *recording == NULL;
}

static void release_target(Share *share) {
    if (share->target == NULL) return;
    WaitReader *reader = pprof_waits_of(share->target);
    if (share->count_number != 0) wait_reader_leave(reader, share->target);
    if (share->recording != NULL) wait_recorder_stop(reader->recorder, NULL, share->recording);
    share->target = NULL;
}

static void destroy(ConnectionHandler *handler) {
    WaitScrape *scrape = (WaitScrape *)handler;
    for (Share *share = scrape->shares, *next; share != NULL; share = next) {
        next = share->next;
        release_target(share);
        Tycho_DeleteWaitProfile(share->profile);
        free(share->label);
        free(share);
    }
    free(scrape);
}

static bool is_count_over(const Share *share) {
    return share->count_number != 0 && pprof_waits_of(share->target)->last_ended >= share->count_number;
}

static void read_waits(WaitScrape *scrape, Share *share) {
    WaitReader *reader = pprof_waits_of(share->target);
    const WaitRecording *recording = scrape->query.seconds > 0 ? share->recording : reader->recording;
    share->profile = recording != NULL ? wait_recorder_read(reader->recorder, NULL, recording) : NULL;
    scrape->base.has_failed |= share->profile == NULL;
    if (share->profile == NULL || !share->profile->is_scaled || recording != reader->recording) return;
    // Totals that no longer fit start over, which a collector takes for a restart.
    WaitRecording *fresh = wait_recorder_start(reader->recorder, NULL, WAITS_SETTLED);
    if (fresh == NULL) return;
    wait_recorder_stop(reader->recorder, NULL, reader->recording);
    reader->recording = fresh;
}

// Takes what the state has for the scrape by now.
static void collect(WaitScrape *scrape, Share *share) {
    WaitReader *reader = pprof_waits_of(share->target);
    share->was_counted = is_count_over(share) && reader->result != NULL;
    if (scrape->query.kind == VIEW_WAIT) {
        read_waits(scrape, share);
    } else if (share->was_counted) {
        share->profile = wait_profile_retain(reader->result);
    }
}

// ---- Responding ----

static bool make_view(const WaitScrape *scrape, Share *share, int64_t outside_deadline) {
    if (share->profile == NULL)
        share->profile = coroutine_count_from_outside(share->target->profiler, outside_deadline);
    if (share->profile == NULL || !view_of_wait_profile(&share->view, share->profile, scrape->query.kind)) return false;
    if (scrape->query.kind == VIEW_WAIT && !share->was_counted && share->target != NULL)
        share->view.note = "the state could not be reached, so waits that are going on are not up to date";
    // Collectors take a profile with a duration for a delta, and refuse an old one.
    if (scrape->query.seconds == 0) {
        share->view.start_unix_nanoseconds = clock_unix_nanoseconds();
        share->view.duration_nanoseconds = 0;
    }
    return true;
}

static void write_profile(const SlicedScrape *base, Sink *sink) {
    const WaitScrape *scrape = (const WaitScrape *)base;
    size_t share_count = 0;
    for (const Share *share = scrape->shares; share != NULL; share = share->next) share_count++;
    PprofPart *parts = calloc(share_count + 1, sizeof *parts);
    bool is_whole = parts != NULL;
    size_t count = 0;
    int64_t outside_deadline = deadline_after(MAX_OUTSIDE_MILLISECONDS) * NANOSECONDS_PER_MILLISECOND;
    for (Share *share = scrape->shares; is_whole && share != NULL; share = share->next) {
        if (share->target == NULL && share->profile == NULL) continue;
        is_whole = make_view(scrape, share, outside_deadline);
        parts[count++] = (PprofPart){&share->view, share->label};
    }
    if (!is_whole) {
        sink_fail(sink, ENOMEM);
    } else if (scrape->query.level != GO_TEXT_NONE) {
        go_text_write(sink, scrape->query.kind, scrape->query.level, parts, count);
    } else if (count > 0) {
        pprof_write(sink, parts, count, PPROF_WITHOUT_WAITING);
    } else {
        pprof_write_empty(sink, scrape->query.kind == VIEW_WAIT ? PPROF_CONTENTION : PPROF_GOROUTINES);
    }
    for (Share *share = scrape->shares; share != NULL; share = share->next) view_release(&share->view);
    free(parts);
}

static void respond(WaitScrape *scrape, bool is_on_server_thread) {
    for (Share *share = scrape->shares; share != NULL; share = share->next) {
        if (share->target != NULL) collect(scrape, share);
    }
    const char *type = scrape->query.level != GO_TEXT_NONE ? TEXT_TYPE : PROFILE_TYPE;
    scrape_respond(&scrape->base, type, write_profile, is_on_server_thread);
}

// Returns when to look at the share again, or NEVER if it is not to be waited for.
static int64_t pace(const WaitScrape *scrape, Share *share) {
    if (share->target == NULL || is_count_over(share)) return NEVER;
    WaitReader *reader = pprof_waits_of(share->target);
    if (share->count_number == 0) share->count_number = wait_reader_join(reader, share->target);
    int64_t next_slice = wait_reader_pace(reader, share->target);
    return scrape_choose_next_look(next_slice, reader->asked_at, scrape->counts_at);
}

static int64_t advance(ConnectionHandler *handler) {
    WaitScrape *scrape = (WaitScrape *)handler;
    if (!scrape->base.has_failed) {
        if (!deadline_has_passed(scrape->counts_at)) return scrape->counts_at;
        int64_t next = NEVER, last = scrape->counts_at + MAX_COUNT_MILLISECONDS;
        for (Share *share = scrape->shares; share != NULL; share = share->next)
            next = deadline_earlier(next, pace(scrape, share));
        if (next != NEVER && !deadline_has_passed(last)) return deadline_earlier(next, last);
    }
    respond(scrape, true);
    return NEVER;
}

// ---- Starting ----

void wait_scrape_start(Connection *connection, WaitQuery query) {
    if (connection->is_head_request) {
        connection_respond(connection, HTTP_OK, query.level != GO_TEXT_NONE ? TEXT_TYPE : PROFILE_TYPE, NULL, 0);
        return;
    }
    WaitScrape *scrape = malloc(sizeof *scrape);
    if (scrape == NULL) {
        connection_refuse_for_memory(connection);
        return;
    }
    *scrape = (WaitScrape){.base = {.handler = {.advance = advance, .detach = destroy}, .connection = connection},
                           .query = query};
    connection_respond_later(connection, &scrape->base.handler);
    bool is_first = query.kind == VIEW_WAIT && query.seconds == 0;
    for (Target *target = target_first(); target != NULL; target = target->next) {
        if (!target_is_on(target, connection->server)) continue;
        is_first &= pprof_waits_of(target)->recording == NULL;
        add_share(scrape, target);
    }
    int64_t milliseconds = is_first ? FIRST_RECORDING_MILLISECONDS : 1000 * (int64_t)query.seconds;
    scrape->counts_at = deadline_after(scrape->shares != NULL ? milliseconds : 0);
}

// ---- States that leave ----

// Returns NULL if no scrape of the server has a share for the target.
static Share *find_share(const Server *server, const Target *target, WaitScrape **out_scrape) {
    for (const Connection *connection = server->connections; connection != NULL; connection = connection->next) {
        if (connection->handler == NULL || connection->handler->advance != advance) continue;
        *out_scrape = (WaitScrape *)connection->handler;
        for (Share *share = (*out_scrape)->shares; share != NULL; share = share->next) {
            if (share->target == target) return share;
        }
    }
    return NULL;
}

static bool has_target(const WaitScrape *scrape) {
    const Share *share = scrape->shares;
    while (share != NULL && share->target == NULL) share = share->next;
    return share != NULL;
}

// A state leaves its waits behind. A scrape that loses its last state responds with what it has.
void wait_scrapes_remove_target(Server *server, Target *target) {
    WaitScrape *scrape = NULL;
    for (Share *share; (share = find_share(server, target, &scrape)) != NULL;) {
        if (scrape->base.is_writing) {
            inspector_await_progress(NEVER);
            continue;
        }
        collect(scrape, share);
        release_target(share);
        if (!has_target(scrape)) respond(scrape, false);
        server_wake(server);
    }
}
