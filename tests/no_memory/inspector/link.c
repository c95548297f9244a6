// See link.h.
#include "tests/no_memory/inspector/link.h"

#include "inspector/net/address.h"
#include "inspector/net/websocket.h"
#include "tests/no_memory/refusals.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void link_open(Link *link, lua_State *L) {
    const char *url = Tycho_GetInspectorUrl(L);
    AddressText text;
    Address address;
    REQUIRE(sscanf(url, "ws://%127[^/]", text.text) == 1 && address_parse(text.text, 0, &address) == NULL, "bad url %s",
            url);
    link->L = L;
    link->is_closed = link->has_heard_of_shortage = false;
    link->descriptor = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(connect(link->descriptor, &address.any, sizeof address.ipv4) == 0, "cannot connect to %s", url);
}

// A reset leaves no port waiting, of which thousands of trials would run out.
void link_close(Link *link) {
    setsockopt(link->descriptor, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close(link->descriptor);
}

// A server that has closed the connection is noticed on reading.
static void link_write(Link *link, const char *bytes, size_t length) {
    send(link->descriptor, bytes, length, MSG_NOSIGNAL);
}

static bool link_read(Link *link, char *out, size_t length) {
    while (length > 0 && !link->is_closed) {
        ssize_t count = recv(link->descriptor, out, length, MSG_DONTWAIT);
        if (count > 0) {
            out += count;
            length -= (size_t)count;
        } else if (count < 0 && errno == EAGAIN) {
            struct pollfd watched[] = {{link->descriptor, POLLIN, 0},
                                       {Tycho_GetInspectorDescriptor(link->L), POLLIN, 0}};
            REQUIRE(poll(watched, 2, PATIENCE_MILLISECONDS) > 0, "the client is left waiting");
            Tycho_ServeInspector(link->L);
        } else {
            link->is_closed = true;
        }
    }
    return !link->is_closed;
}

static bool link_read_text(Link *link, size_t length) {
    REQUIRE(length <= MAX_TEXT_BYTES, "%zu bytes are more than expected", length);
    link->length = length;
    link->text[length] = '\0';
    if (!link_read(link, link->text, length)) return false;
    link->has_heard_of_shortage |= strstr(link->text, "memory") != NULL || strstr(link->text, "start a thread") != NULL;
    return true;
}

// ---- HTTP ----

// The headers are those of a WebSocket, which the other routes ignore.
void link_ask(Link *link, const char *path) {
    char head[512];
    snprintf(head, sizeof head,
             "GET %s HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
             "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAECAwQFBgcICQoLDA0ODw==\r\n\r\n",
             path);
    link_write(link, head, strlen(head));
}

long link_read_response(Link *link) {
    char head[512] = {0};
    for (size_t length = 0; strstr(head, "\r\n\r\n") == NULL; length++) {
        REQUIRE(length < sizeof head - 1, "the head is too long");
        if (!link_read(link, head + length, 1)) return 0;
    }
    const char *size = strstr(head, "Content-Length:");
    if (!link_read_text(link, size != NULL ? strtoul(strchr(size, ' '), NULL, 10) : 0)) return 0;
    return strtol(strchr(head, ' '), NULL, 10);
}

// ---- WebSocket ----

// In two fragments, so that the server has to gather them. Their mask is zero.
void link_send_message(Link *link, const char *text) {
    size_t length = strlen(text) - 1;
    char frames[1024] = {FRAME_TEXT, '\x81', 0, 0, 0, 0, text[0], '\x80', '\xFE', (char)(length >> 8), (char)length};
    enum { HEADER_BYTES = 15 };
    REQUIRE(HEADER_BYTES + length <= sizeof frames, "the message is too long");
    memcpy(frames + HEADER_BYTES, text + 1, length);
    link_write(link, frames, HEADER_BYTES + length);
}

bool link_read_message(Link *link) {
    char header[WEBSOCKET_MAX_HEADER_BYTES];
    if (!link_read(link, header, 2)) return false;
    size_t length_bytes = header[1] == 127 ? 8 : header[1] == 126 ? 2 : 0;
    size_t length = length_bytes == 0 ? (size_t)header[1] : 0;
    if (!link_read(link, header + 2, length_bytes)) return false;
    for (size_t index = 0; index < length_bytes; index++) length = length << 8 | (uint8_t)header[2 + index];
    if (link_read_text(link, length) && (header[0] & 0x0F) == FRAME_CLOSE) link->is_closed = true;
    return !link->is_closed;
}
