// See protocol.h.
#include "inspector/protocol.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const Domain *const domains[] = {&debugger_domain, &heap_profiler_domain, &profiler_domain, &runtime_domain};

enum { DOMAIN_COUNT = sizeof domains / sizeof *domains };

Json *message_begin(Message *message) {
    message->memory = (SinkMemory){0};
    sink_to_memory(&message->sink, &message->memory);
    message->json = (Json){.sink = &message->sink};
    return &message->json;
}

void message_release(Message *message) {
    free(message->memory.bytes);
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

void call_refuse_parameters(Call *call) {
    call_fail(call, "Invalid parameters");
    call->error = ERROR_INVALID_PARAMETERS;
}

const Method *protocol_find_method(const Request *request) {
    const char *name = request->method;
    if (strcmp(name, "Runtime.evaluate") == 0 && request_has_flag(request, "throwOnSideEffect"))
        return &runtime_preview;
    for (size_t index = 0; index < DOMAIN_COUNT; index++) {
        size_t length = strlen(domains[index]->name);
        if (strncmp(name, domains[index]->name, length) != 0 || name[length] != '.') continue;
        for (const Method *method = domains[index]->methods; method->name != NULL; method++) {
            if (strcmp(name + length + 1, method->name) == 0) return method;
        }
    }
    return NULL;
}

static void write_named(Json *json, const char *name) {
    json_begin_object(json);
    json_string(json_key(json, "name"), name);
    json_end_object(json);
}

void protocol_describe(Json *json) {
    json_begin_object(json);
    json_raw(json_key(json, "version"), "{\"major\":\"1\",\"minor\":\"3\"}");
    json_begin_array(json_key(json, "domains"));
    for (size_t index = 0; index < DOMAIN_COUNT; index++) {
        const Domain *domain = domains[index];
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
