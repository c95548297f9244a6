// What the kinds of scrape share: how a request for a profile begins and is answered.
//
// Thread: any that holds the lock.
#ifndef TYCHO_INSPECTOR_PPROF_SCRAPE_H
#define TYCHO_INSPECTOR_PPROF_SCRAPE_H

#include "inspector/net/connection.h"
#include "profiler/formats/formats.h"

#define PROFILE_TYPE "application/octet-stream"
#define TEXT_TYPE "text/plain; charset=utf-8"

// Answers a HEAD request, which needs no profile. Returns false for any other.
bool scrape_answer_head(Connection *connection);

// Answers with what a sink to `memory` has taken, or says that it failed. Frees the memory.
void scrape_send_written(Connection *connection, Sink *sink, SinkMemory *memory);

// Each of these answers the request, which detaches its handler. The parts are not read after that.
void scrape_send(Connection *connection, const PprofPart *parts, size_t part_count);
void scrape_send_empty(Connection *connection, PprofEmptyKind kind);
void scrape_fail(Connection *connection);

// A scrape that waits for its states to work for it, a slice at a time.
typedef struct SlicedScrape {
    ConnectionHandler handler; // first, so that it can be cast to the scrape
    Connection *connection;
    bool has_failed;
    bool is_writing; // without the lock, so its states must stay
} SlicedScrape;

// Returns when to look again at a state that has work left, or NEVER if it is not to be waited for. `next_slice` is
// NEVER while the state has yet to come to the slice that it was asked for at `asked_at`.
int64_t scrape_choose_next_look(int64_t next_slice, int64_t asked_at, int64_t started_at);

// Answers with what `write` gives, which must need no lock. That detaches the handler.
void scrape_respond(SlicedScrape *scrape, const char *type, void (*write)(const SlicedScrape *scrape, Sink *sink),
                    bool is_on_server_thread);

#endif
