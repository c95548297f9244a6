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
void scrape_send_as(Connection *connection, const char *type, Sink *sink, SinkMemory *memory);

// Each of these answers the request, which detaches its handler. The parts are not read after that.
void scrape_send(Connection *connection, const PprofPart *parts, size_t part_count);
void scrape_send_empty(Connection *connection, PprofEmptyKind kind);
void scrape_fail(Connection *connection);

#endif
