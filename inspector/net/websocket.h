// The server's side of RFC 6455: the handshake's answer, and frames in both directions. It takes no extension.
//
// Thread: one at a time for each reader.
// Invariant: a frame that is too long is refused by its header, before its payload has to be held.
#ifndef TYCHO_INSPECTOR_NET_WEBSOCKET_H
#define TYCHO_INSPECTOR_NET_WEBSOCKET_H

#include "profiler/output/sink.h"

enum { WEBSOCKET_ACCEPT_BYTES = 29, WEBSOCKET_MAX_HEADER_BYTES = 10 };

typedef enum {
    FRAME_CONTINUATION = 0,
    FRAME_TEXT = 1,
    FRAME_BINARY = 2,
    FRAME_CLOSE = 8,
    FRAME_PING = 9,
    FRAME_PONG = 10,
} FrameOpcode;

typedef enum {
    CLOSE_NORMAL = 1000,
    CLOSE_GOING_AWAY = 1001,
    CLOSE_PROTOCOL_ERROR = 1002,
    CLOSE_NOT_TEXT = 1003,
    CLOSE_INVALID_TEXT = 1007,
    CLOSE_TOO_SLOW = 1008,
    CLOSE_TOO_BIG = 1009,
    CLOSE_NO_MEMORY = 1011,
} CloseCode;

// Start it zeroed.
typedef struct WebSocketReader {
    SinkMemory fragments;
    bool is_in_message;
} WebSocketReader;

typedef enum {
    WEBSOCKET_NOTHING, // the frame is incomplete, or was a pong or a fragment
    WEBSOCKET_MESSAGE, // of valid UTF-8
    WEBSOCKET_PING,
    WEBSOCKET_CLOSE, // the client has closed or broken a rule: send `code`, and read no more
} WebSocketEventKind;

typedef struct WebSocketEvent {
    WebSocketEventKind kind;
    size_t consumed;   // 0 if more bytes are needed
    const char *bytes; // valid until the next call, while the input is
    size_t length;
    uint16_t code;
} WebSocketEvent;

// Reads the frame at the start of `input`, and unmasks it there.
WebSocketEvent websocket_read(WebSocketReader *reader, char *input, size_t length);

void websocket_release(WebSocketReader *reader);

// Writes the header of a whole frame, and returns its length.
size_t websocket_write_header(char out[static WEBSOCKET_MAX_HEADER_BYTES], FrameOpcode opcode, size_t length);

// Works out Sec-WebSocket-Accept. Returns false unless `key` is 16 bytes in base 64.
bool websocket_answer_key(const char *key, char out[static WEBSOCKET_ACCEPT_BYTES]);

#endif
