// See scrape.h.
#include "inspector/pprof/scrape.h"

#include <stdlib.h>

bool scrape_answer_head(Connection *connection) {
    if (!connection->is_head_request) return false;
    connection_respond(connection, HTTP_OK, PROFILE_TYPE, NULL, 0);
    return true;
}

void scrape_fail(Connection *connection) {
    connection_refuse(connection, HTTP_UNAVAILABLE, "There is not enough memory, or no thread to be had.");
}

void scrape_send_written(Connection *connection, Sink *sink, SinkMemory *memory) {
    scrape_send_as(connection, PROFILE_TYPE, sink, memory);
}

void scrape_send_as(Connection *connection, const char *type, Sink *sink, SinkMemory *memory) {
    if (sink_flush(sink) == 0) {
        connection_respond(connection, HTTP_OK, type, memory->bytes != NULL ? memory->bytes : "", memory->length);
    } else {
        scrape_fail(connection);
    }
    free(memory->bytes);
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
