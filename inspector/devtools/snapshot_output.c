// See snapshot_output.h.
#include "inspector/devtools/snapshot_output.h"

#include <errno.h>

typedef struct Writer {
    Client *client;
    Spool spool;
    bool is_without_spool; // it could not be opened, or is full
} Writer;

static void write_chunk(Message *message, const char *bytes, size_t length) {
    json_bytes(json_key(message_begin_event(message, "HeapProfiler.addHeapSnapshotChunk"), "chunk"), bytes, length);
}

// Returns 0, ENOBUFS if that much is unsent already, or EPIPE if the client has left.
static int send_unless_behind(Client *client, const char *bytes, size_t length, size_t max_backlog_bytes) {
    Message message;
    write_chunk(&message, bytes, length);
    inspector_lock();
    const Connection *connection = client->connection;
    bool has_left = connection == NULL || connection->is_broken;
    int error = has_left ? EPIPE : connection_backlog(connection) >= max_backlog_bytes ? ENOBUFS : 0;
    if (error == 0) {
        client_send(client, &message);
    } else {
        message_release(&message);
    }
    inspector_unlock();
    return error;
}

// Returns 0 or EPIPE. The wait ends, since the server drops a client that reads nothing.
static int send_when_there_is_room(Client *client, const char *bytes, size_t length) {
    enum { CHECK_MILLISECONDS = 10 };
    int error;
    while ((error = send_unless_behind(client, bytes, length, MAX_UNSPOOLED_BYTES)) == ENOBUFS) {
        inspector_lock();
        inspector_await_progress(deadline_after(CHECK_MILLISECONDS));
        inspector_unlock();
    }
    return error;
}

// What the spool holds comes before the rest.
static int give_up_spool(Writer *writer) {
    writer->is_without_spool = true;
    int error = 0;
    while (spool_is_open(&writer->spool)) {
        char bytes[SINK_BUFFER_BYTES];
        size_t length = 0;
        error = spool_read(&writer->spool, bytes, sizeof bytes, &length);
        if (error == 0 && length > 0) error = send_when_there_is_room(writer->client, bytes, length);
        if (error != 0 || length == 0) spool_close(&writer->spool);
    }
    return error;
}

static int consume(void *context, const char *bytes, size_t length) {
    Writer *writer = context;
    if (!spool_is_open(&writer->spool) && !writer->is_without_spool) {
        int error = send_unless_behind(writer->client, bytes, length, MAX_BACKLOG_BYTES);
        if (error != ENOBUFS) return error;
        writer->is_without_spool = spool_open(&writer->spool) != 0;
    }
    if (!writer->is_without_spool && spool_write(&writer->spool, bytes, length) == 0) return 0;
    int error = give_up_spool(writer);
    return error != 0 ? error : send_when_there_is_room(writer->client, bytes, length);
}

int snapshot_output_write(Client *client, lua_State *L, const SnapshotExtension *extension) {
    Writer writer = {.client = client};
    Sink sink;
    sink_to_callback(&sink, consume, &writer);
    snapshot_write_extended(L, &sink, extension);
    int error = sink_flush(&sink);
    inspector_lock();
    if (error == 0 && client->connection != NULL) {
        client->spool = writer.spool;
        client->is_sending_snapshot = spool_is_open(&writer.spool);
        writer.spool = (Spool){0};
    }
    inspector_unlock();
    spool_close(&writer.spool);
    return error;
}

// The spool is taken from the client while it is read, since that may leave meanwhile.
void snapshot_output_send_pending(Client *client) {
    while (spool_is_open(&client->spool) && client_has_room(client)) {
        Spool spool = client->spool;
        client->spool = (Spool){0};
        inspector_unlock();
        char bytes[SINK_BUFFER_BYTES];
        size_t length = 0;
        int error = spool_read(&spool, bytes, sizeof bytes, &length);
        if (length == 0 || error != 0) spool_close(&spool);
        Message message;
        write_chunk(&message, bytes, length);
        inspector_lock();

        client->spool = spool;
        if (spool_is_open(&spool) && client->connection != NULL) {
            client_send(client, &message);
            continue;
        }
        message_release(&message);
        if (error != 0 && client->connection != NULL) connection_drop(client->connection);
        snapshot_output_discard(client);
    }
}

void snapshot_output_discard(Client *client) {
    spool_close(&client->spool);
    client->is_sending_snapshot = false;
}
