// See scrape.h.
#include "inspector/pprof/scrape.h"

#include "inspector/pprof/service.h"

#include <stdlib.h>

enum { PATIENCE_MILLISECONDS = 1000 }; // for a state to come to its next slice

bool scrape_answer_head(Connection *connection) {
    if (!connection->is_head_request) return false;
    connection_respond(connection, HTTP_OK, PROFILE_TYPE, NULL, 0);
    return true;
}

void scrape_fail(Connection *connection) {
    connection_refuse(connection, HTTP_UNAVAILABLE, "There is not enough memory, or no thread to be had.");
}

static void send_as(Connection *connection, const char *type, Sink *sink, SinkMemory *memory) {
    if (sink_flush(sink) == 0) {
        connection_respond(connection, HTTP_OK, type, memory->bytes != NULL ? memory->bytes : "", memory->length);
    } else {
        scrape_fail(connection);
    }
    free(memory->bytes);
}

void scrape_send_written(Connection *connection, Sink *sink, SinkMemory *memory) {
    send_as(connection, PROFILE_TYPE, sink, memory);
}

void scrape_send(Connection *connection, const PprofPart *parts, size_t part_count) {
    if (part_count == 0) {
        connection_refuse(connection, HTTP_UNAVAILABLE, "No Lua state is open.");
        return;
    }
    SinkMemory memory = {0};
    Sink sink;
    sink_to_memory(&sink, &memory);
    pprof_write(&sink, parts, part_count, PPROF_WITHOUT_WAITING);
    scrape_send_written(connection, &sink, &memory);
}

void scrape_send_empty(Connection *connection, PprofEmptyKind kind) {
    SinkMemory memory = {0};
    Sink sink;
    sink_to_memory(&sink, &memory);
    pprof_write_empty(&sink, kind);
    scrape_send_written(connection, &sink, &memory);
}

int64_t scrape_choose_next_look(int64_t next_slice, int64_t asked_at, int64_t started_at) {
    if (next_slice != NEVER) return next_slice;
    int64_t deadline = (asked_at > started_at ? asked_at : started_at) + PATIENCE_MILLISECONDS;
    return deadline_has_passed(deadline) ? NEVER : deadline;
}

// A large profile takes long to write, and the VM thread needs the lock. On the server's thread it can be let go of,
// since only that thread ends a connection.
void scrape_respond(SlicedScrape *scrape, const char *type, void (*write)(const SlicedScrape *scrape, Sink *sink),
                    bool is_on_server_thread) {
    if (scrape->has_failed) {
        scrape_fail(scrape->connection);
        return;
    }
    SinkMemory memory = {0};
    Sink sink;
    sink_to_memory(&sink, &memory);
    scrape->is_writing = true;
    if (is_on_server_thread) inspector_unlock();
    write(scrape, &sink);
    if (is_on_server_thread) inspector_lock();
    send_as(scrape->connection, type, &sink, &memory);
    inspector_announce_progress();
}
