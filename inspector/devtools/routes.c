// See routes.h.
#include "inspector/devtools/routes.h"

#include "inspector/devtools/client.h"
#include "inspector/target/membership.h"

#include <string.h>

#define JSON_TYPE "application/json; charset=UTF-8"

static void respond_with_text(Connection *connection, const char *text) {
    connection_respond(connection, HTTP_OK, JSON_TYPE, text, strlen(text));
}

// Releases the message.
static void respond_with_json(Connection *connection, Message *message) {
    if (sink_flush(&message->sink) == 0) {
        respond_with_text(connection, message->memory.bytes);
    } else {
        connection_refuse_for_memory(connection);
    }
    message_release(message);
}

// The Host header, which has passed the guard, is right even through a tunnel. The front end's security policy
// refuses "localhost".
static void write_address(Json *json, const char *prefix, const char *host, const Target *target) {
    const Address *address = &target->memberships[SERVER_DEVTOOLS].server->address;
    Address nearby = address_from_here(address);
    AddressText own = address_format(&nearby);
    if (host == NULL) host = own.text;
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
        if (!target_is_on(target, connection->server)) continue;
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
        if (target_is_on(target, server) && strcmp(target->id, id) == 0) return target;
    }
    return NULL;
}

static void open_websocket(Connection *connection, const HttpRequest *request, Target *target, DomainList domains) {
    if (!connection_check_handshake(connection, request)) return;
    Client *client = client_create(target, connection, domains);
    if (client != NULL) {
        connection_upgrade(connection, request, &client->handler);
    } else {
        connection_refuse_for_memory(connection);
    }
}

bool devtools_routes_answer(Connection *connection, const HttpRequest *request, DomainList domains) {
    Target *target = find_target(connection->server, request->path + 1);
    if (target != NULL) {
        open_websocket(connection, request, target, domains);
    } else if (http_is_route(request, "/json") || http_is_route(request, "/json/list")) {
        list_targets(connection, request->host);
    } else if (http_is_route(request, "/json/version")) {
        respond_with_text(connection, "{\"Browser\":\"Tycho/" TYCHO_VERSION "\",\"Protocol-Version\":\"1.3\"}");
    } else if (http_is_route(request, "/json/protocol")) {
        Message message;
        protocol_describe(domains, message_begin(&message));
        respond_with_json(connection, &message);
    } else {
        return false;
    }
    return true;
}
