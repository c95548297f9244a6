// A stream of frames gives the same events whether it arrives at once or in pieces, whose size is the first byte.
#include "inspector/net/websocket.h"
#include "inspector/net/guards.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint64_t hash_event(uint64_t hash, const WebSocketEvent *event) {
    hash = (hash * 31 + event->kind) * 31 + event->code;
    for (size_t index = 0; index < event->length; index++) hash = hash * 31 + (uint8_t)event->bytes[index];
    return hash;
}

static uint64_t read_stream(const uint8_t *data, size_t size, size_t piece) {
    WebSocketReader reader = {0};
    uint64_t hash = 0;
    size_t start = 0, end = piece < size ? piece : size;
    for (bool is_open = true; is_open;) {
        // A copy of just what has arrived, so that reading any further is caught.
        char *arrived = memcpy(malloc(end - start), data + start, end - start);
        WebSocketEvent event = websocket_read(&reader, arrived, end - start);
        if (event.consumed > end - start || event.length > MAX_MESSAGE_BYTES) abort();
        if (event.kind != WEBSOCKET_NOTHING) hash = hash_event(hash, &event);
        free(arrived);
        is_open = event.kind != WEBSOCKET_CLOSE && (event.consumed > 0 || end < size);
        start += event.consumed;
        if (event.consumed == 0) end = size - end > piece ? end + piece : size;
    }
    websocket_release(&reader);
    return hash;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) return 0;
    if (read_stream(data + 1, size - 1, size) != read_stream(data + 1, size - 1, data[0] + 1U)) abort();
    return 0;
}
