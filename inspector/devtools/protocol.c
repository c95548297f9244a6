// See protocol.h.
#include "inspector/devtools/protocol.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

const Domain *const protocol_domains[] = {&debugger_domain, &heap_profiler_domain, &profiler_domain, &runtime_domain,
                                          NULL};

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

// Node goes on to give a position in its own binary form of the message, which would mean nothing here.
static void refuse_parameter(Call *call, const char *name, const char *fault) {
    if (call->error != ERROR_NONE) return;
    call_fail(call, "Failed to deserialize params.%s - BINDINGS: %s", name, fault);
    call->error = ERROR_INVALID_PARAMETERS;
}

const char *call_read_text(Call *call, const char *name, const char *fallback) {
    const char *text = fallback;
    if (!request_get_text(call->request, name, &text)) refuse_parameter(call, name, "string value expected");
    if (text == NULL) refuse_parameter(call, name, "mandatory field missing");
    return text != NULL ? text : "";
}

double call_read_number(Call *call, const char *name, double fallback) {
    double number = fallback;
    if (!request_get_number(call->request, name, &number)) refuse_parameter(call, name, "double value expected");
    return number;
}

int32_t call_read_integer(Call *call, const char *name) {
    double number = NAN; // which JSON cannot hold
    bool is_missing = request_get_number(call->request, name, &number) && isnan(number);
    if (number >= INT32_MIN && number <= INT32_MAX && number == (int32_t)number) return (int32_t)number;
    refuse_parameter(call, name, is_missing ? "mandatory field missing" : "int32 value expected");
    return 0;
}

bool call_read_flag(Call *call, const char *name) {
    bool flag = false;
    if (!request_get_flag(call->request, name, &flag)) refuse_parameter(call, name, "bool value expected");
    return flag;
}

const Method *protocol_find_method(const Request *request) {
    const char *name = request->method;
    bool is_preview = false;
    bool is_flag = request_get_flag(request, "throwOnSideEffect", &is_preview);
    if (strcmp(name, "Runtime.evaluate") == 0 && (is_preview || !is_flag)) return &runtime_preview;
    for (const Domain *const *entry = protocol_domains; *entry != NULL; entry++) {
        const Domain *domain = *entry;
        size_t length = strlen(domain->name);
        if (strncmp(name, domain->name, length) != 0 || name[length] != '.') continue;
        for (const Method *method = domain->methods; method->name != NULL; method++) {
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
    for (const Domain *const *entry = protocol_domains; *entry != NULL; entry++) {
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
