// See protocol.h.
#include "inspector/devtools/protocol.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

PrivateLibrary request_library = {.file = TYCHO_REQUEST_LIBRARY, .entry = REQUEST_LIBRARY_ENTRY};

Json *message_begin(Message *message) {
    message->memory = (SinkMemory){0};
    sink_to_memory(&message->sink, &message->memory);
    message->json = (Json){.sink = &message->sink};
    return &message->json;
}

void message_release(Message *message) {
    free(message->memory.bytes);
}

bool message_finish(Message *message) {
    json_end_object(&message->json);
    json_end_object(&message->json);
    return sink_flush(&message->sink) == 0;
}

Json *message_begin_event(Message *message, const char *name) {
    Json *json = message_begin(message);
    json_begin_object(json);
    json_string(json_key(json, "method"), name);
    json_begin_object(json_key(json, "params"));
    return json;
}

Json *message_begin_reply(Message *message, int32_t id) {
    Json *json = message_begin(message);
    json_begin_object(json);
    json_integer(json_key(json, "id"), id);
    json_begin_object(json_key(json, "result"));
    return json;
}

void call_fail(Call *call, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call->reason, sizeof call->reason, format, arguments);
    va_end(arguments);
    call->error = ERROR_FAILED;
}

// Node goes on to give a position in its own binary form of the message, which would mean nothing here.
static void refuse_parameter(Call *call, const char *name, const char *fault) {
    if (call->error != ERROR_NONE) return;
    call_fail(call, "Failed to deserialize params.%s - BINDINGS: %s", name, fault);
    call->error = ERROR_INVALID_PARAMETERS;
}

// Returns whether it is there, with the right type.
static bool read_parameter(Call *call, const char *name, ParameterType type, const char *fault, Parameter *out) {
    *out = request_reader()->find_parameter(call->request, name);
    if (out->type != type && out->type != PARAMETER_ABSENT) refuse_parameter(call, name, fault);
    return out->type == type;
}

const char *call_read_text(Call *call, const char *name, const char *fallback) {
    Parameter value;
    if (read_parameter(call, name, PARAMETER_TEXT, "string value expected", &value)) return value.text;
    if (fallback == NULL) refuse_parameter(call, name, "mandatory field missing");
    return fallback != NULL ? fallback : "";
}

double call_read_number(Call *call, const char *name, double fallback) {
    Parameter value;
    return read_parameter(call, name, PARAMETER_NUMBER, "double value expected", &value) ? value.number : fallback;
}

int32_t call_read_integer(Call *call, const char *name) {
    Parameter value = request_reader()->find_parameter(call->request, name);
    bool fits = value.type == PARAMETER_NUMBER && value.number >= INT32_MIN && value.number <= INT32_MAX;
    if (fits && value.number == (int32_t)value.number) return (int32_t)value.number;
    refuse_parameter(call, name, value.type == PARAMETER_ABSENT ? "mandatory field missing" : "int32 value expected");
    return 0;
}

bool call_read_flag(Call *call, const char *name) {
    Parameter value;
    return read_parameter(call, name, PARAMETER_FLAG, "bool value expected", &value) && value.flag;
}

const Method *protocol_find_method(DomainList domains, const Request *request) {
    const char *name = request->method;
    for (DomainList entry = domains; *entry != NULL; entry++) {
        const Domain *domain = *entry;
        size_t length = strlen(domain->name);
        if (strncmp(name, domain->name, length) != 0 || name[length] != '.') continue;
        for (const Method *method = domain->methods; method->name != NULL; method++) {
            if (strcmp(name + length + 1, method->name) != 0) continue;
            const Method *variant = method->find_variant != NULL ? method->find_variant(request) : NULL;
            return variant != NULL ? variant : method;
        }
    }
    return NULL;
}

static void write_named(Json *json, const char *name) {
    json_begin_object(json);
    json_string(json_key(json, "name"), name);
    json_end_object(json);
}

void protocol_describe(DomainList domains, Json *json) {
    json_begin_object(json);
    json_raw(json_key(json, "version"), "{\"major\":\"1\",\"minor\":\"3\"}");
    json_begin_array(json_key(json, "domains"));
    for (DomainList entry = domains; *entry != NULL; entry++) {
        const Domain *domain = *entry;
        json_begin_object(json);
        json_string(json_key(json, "domain"), domain->name);
        json_begin_array(json_key(json, "commands"));
        for (const Method *method = domain->methods; method->name != NULL; method++) write_named(json, method->name);
        json_end_array(json);
        json_begin_array(json_key(json, "events"));
        for (const char *const *event = domain->events; *event != NULL; event++) write_named(json, *event);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}
