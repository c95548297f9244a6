// See routes.h.
#include "inspector/devtools/routes.h"

#include "inspector/devtools/client.h"
#include "inspector/pprof/scrape.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_SCRAPE_SECONDS = 30 };

#define JSON_TYPE "application/json; charset=UTF-8"

static void respond_with_text(Connection *connection, const char *type, const char *text) {
    connection_respond(connection, HTTP_OK, type, text, strlen(text));
}

// Releases the message.
static void respond_with_json(Connection *connection, Message *message) {
    if (sink_flush(&message->sink) == 0) {
        respond_with_text(connection, JSON_TYPE, message->memory.bytes);
    } else {
        connection_refuse(connection, HTTP_UNAVAILABLE, "There is not enough memory.");
    }
    message_release(message);
}

// ---- DevTools ----

// The Host header, which has passed the guard, is right even through a tunnel. The front end's security policy
// refuses "localhost".
static void write_address(Json *json, const char *prefix, const char *host, const Target *target) {
    const Address *address = &target->listenings[SERVER_DEVTOOLS].server->address;
    AddressText own = address_format(address);
    size_t name_length = host[0] == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":");
    const char *port = host[name_length] == ':' ? host + name_length : strrchr(own.text, ':');
    char name[256], text[512];
    snprintf(name, sizeof name, "%.*s", (int)name_length, host);
    bool is_renamed = address->any.sa_family == AF_INET && strcmp(name, "localhost") == 0;
    snprintf(text, sizeof text, "%s%s%.6s/%s", prefix, is_renamed ? "127.0.0.1" : name, port, target->id);
    json_string(json, text);
}

static void list_targets(Connection *connection, const char *host) {
    Message message;
    Json *json = message_begin(&message);
    json_begin_array(json);
    for (const Target *target = target_first(); target != NULL; target = target->next) {
        if (target->listenings[SERVER_DEVTOOLS].server != connection->server) continue;
        json_begin_object(json);
        json_string(json_key(json, "id"), target->id);
        json_string(json_key(json, "type"), "node");
        json_string(json_key(json, "description"), "Tycho state");
        json_string(json_key(json, "title"), target_title(target).text);
        json_string(json_key(json, "url"), target_script(target));
        write_address(json_key(json, "webSocketDebuggerUrl"), "ws://", host, target);
        write_address(json_key(json, "devtoolsFrontendUrl"), FRONT_END_URL, host, target);
        json_end_object(json);
    }
    json_end_array(json);
    respond_with_json(connection, &message);
}

static Target *find_target(const Server *server, const char *id) {
    for (Target *target = target_first(); target != NULL; target = target->next) {
        if (target->listenings[SERVER_DEVTOOLS].server == server && strcmp(target->id, id) == 0) return target;
    }
    return NULL;
}

static void open_websocket(Connection *connection, const HttpRequest *request, Target *target) {
    if (!http_list_has(request->upgrade, "websocket") || !http_list_has(request->connection, "upgrade") ||
        !http_list_has(request->websocket_version, "13")) {
        connection_refuse(connection, HTTP_UPGRADE_REQUIRED, "This address takes a WebSocket of version 13.");
        return;
    }
    char answer[WEBSOCKET_ACCEPT_BYTES];
    if (request->websocket_key == NULL || !websocket_answer_key(request->websocket_key, answer)) {
        connection_refuse(connection, HTTP_BAD_REQUEST, "Sec-WebSocket-Key must be 16 bytes in base 64.");
        return;
    }
    Client *client = client_create(target, connection);
    if (client != NULL) {
        connection_upgrade(connection, answer, client);
    } else {
        connection_refuse(connection, HTTP_UNAVAILABLE, "There is not enough memory.");
    }
}

static bool answer_devtools(Connection *connection, const HttpRequest *request) {
    const char *path = request->path;
    Target *target = find_target(connection->server, path + 1);
    if (target != NULL) {
        open_websocket(connection, request, target);
    } else if (strcmp(path, "/json") == 0 || strcmp(path, "/json/list") == 0) {
        list_targets(connection, request->host);
    } else if (strcmp(path, "/json/version") == 0) {
        respond_with_text(connection, JSON_TYPE,
                          "{\"Browser\":\"Tycho/" TYCHO_VERSION "\",\"Protocol-Version\":\"1.3\"}");
    } else if (strcmp(path, "/json/protocol") == 0) {
        Message message;
        protocol_describe(message_begin(&message));
        respond_with_json(connection, &message);
    } else {
        return false;
    }
    return true;
}

// ---- pprof ----

// Returns 0 unless it is a whole number in range.
static uint32_t read_seconds(const char *text) {
    size_t length = strspn(text, "0123456789");
    if (length == 0 || (text[length] != '\0' && text[length] != '&')) return 0;
    unsigned long seconds = strtoul(text, NULL, 10);
    return seconds <= MAX_SCRAPE_SECONDS ? (uint32_t)seconds : 0;
}

static void scrape_cpu(Connection *connection, const char *seconds_text) {
    uint32_t seconds = seconds_text != NULL ? read_seconds(seconds_text) : DEFAULT_SCRAPE_SECONDS;
    if (seconds == 0) {
        char reason[64];
        snprintf(reason, sizeof reason, "seconds must be a whole number from 1 to %d.", MAX_SCRAPE_SECONDS);
        connection_refuse(connection, HTTP_BAD_REQUEST, reason);
    } else {
        scrape_start(connection, SCRAPE_CPU, seconds);
    }
}

static bool answer_pprof(Connection *connection, const HttpRequest *request) {
    const char *path = request->path;
    const char *seconds = http_find_parameter(request->query, "seconds");
    bool is_heap = strcmp(path, "/debug/pprof/heap") == 0;
    if (strcmp(path, "/debug/pprof/profile") == 0) {
        scrape_cpu(connection, seconds);
    } else if (is_heap || strcmp(path, "/debug/pprof/allocs") == 0) {
        // Totals passed off as the change over some seconds would be a wrong profile.
        if (seconds != NULL) {
            connection_refuse(connection, HTTP_BAD_REQUEST,
                              "This route takes no seconds; compare two with -diff_base.");
        } else {
            scrape_start(connection, is_heap ? SCRAPE_LIVE_HEAP : SCRAPE_ALLOCATED_HEAP, 0);
        }
    } else if (strcmp(path, "/debug/pprof/") == 0 || strcmp(path, "/debug/pprof") == 0) {
        respond_with_text(connection, "text/plain; charset=utf-8",
                          "/debug/pprof/profile?seconds=30\n/debug/pprof/heap\n/debug/pprof/allocs\n");
    } else {
        return false;
    }
    return true;
}

void routes_answer(Connection *connection, const HttpRequest *request) {
    const Server *server = connection->server;
    // No browser reaches a socket file, and its clients make up a host.
    if (!address_is_path(&server->address) &&
        (request->host == NULL || !guards_allow_host(request->host, server->allowed_hosts))) {
        connection_refuse(connection, HTTP_FORBIDDEN,
                          "Host must be localhost, an IP address, or a name given to --inspect-allow-host.");
    } else if (!guards_allow_origin(request->origin)) {
        connection_refuse(connection, HTTP_FORBIDDEN, "Origin must be absent, or DevTools' own.");
    } else if (strcmp(request->method, "GET") != 0) {
        connection_refuse(connection, HTTP_METHOD_NOT_ALLOWED, "Only GET is served.");
    } else if (!answer_pprof(connection, request) &&
               !(server->kind == SERVER_DEVTOOLS && answer_devtools(connection, request))) {
        connection_refuse(connection, HTTP_NOT_FOUND, "There is no such route.");
    }
}
