// Turns what the VM says about its code into code events. See code_events.h.
#include "vm/observe/code_events.h"

#include "base/hash.h"
#include "vm/api/chunk_origin.h"
#include "vm/bytecode/names.h"
#include "vm/heap/pages.h"
#include "vm/observe/observation_state.h"

#include <string.h>

static uint32_t hash_sizes(const Prototype *prototype) {
    uint64_t lengths = (uint64_t)prototype->code_length << 32 | (uint32_t)prototype->last_line;
    uint64_t counts = (uint64_t)prototype->child_count << 24 | (uint32_t)prototype->register_count << 16 |
                      (uint32_t)prototype->parameter_count << 8 | prototype->upvalue_count;
    return (uint32_t)hash_mix(hash_mix(lengths, HASH_MULTIPLIER) ^ counts, HASH_MULTIPLIER);
}

FunctionDescription code_events_describe_numbers(const Prototype *prototype) {
    return (FunctionDescription){
        .id = prototype->id,
        .chunk_name = STRIPPED_CHUNK_NAME,
        .chunk_name_length = strlen(STRIPPED_CHUNK_NAME),
        .is_from_file = prototype->header.extra != ORIGIN_NOT_A_FILE,
        .line = prototype->first_line,
        .column = prototype->column,
        .namesake_number = prototype->namesake_number,
        .shares_line = prototype->shares_line,
        .outline = prototype->source == NULL ? hash_sizes(prototype) | 1 : 0,
    };
}

void observe_describe_function(const Observation *observation, const Prototype *prototype, FunctionDescription *out) {
    *out = code_events_describe_numbers(prototype);
    if (prototype->name != NULL && prototype->first_line != 0) out->name = prototype->name->bytes;
    if (prototype->owner != NULL) out->owner = prototype->owner->bytes;
    if (prototype->source != NULL) {
        out->chunk_name = prototype->source->bytes;
        out->chunk_name_length = prototype->source->length;
    }
    uint8_t origin = prototype->header.extra;
    if (origin >= ORIGIN_FIRST_FOLDER)
        out->folder = observation->vm->chunk_origins.folders[origin - ORIGIN_FIRST_FOLDER];
}

uint64_t observe_function_id(const Prototype *prototype) {
    return prototype->id;
}

int observe_find_line(const Prototype *prototype, uint32_t offset) {
    int line = prototype_find_line(prototype, offset);
    return line > 0 ? line : 0;
}

void observe_shorten_chunk_name(char out[LUA_IDSIZE], const char *chunk_name, size_t length) {
    name_chunk(out, chunk_name, length);
}

void code_events_send(Observation *observation, CodeEvent *event) {
    if (observation->on_code == NULL) return;
    event->id = ++observation->last_event_id;
    observation->on_code(observation->code_context, event);
}

static CodeEvent event_about(const Prototype *prototype, CodeEventKind kind) {
    return (CodeEvent){
        .kind = kind,
        .function_id = prototype->id,
        .prototype = kind == CODE_MOVE || kind == CODE_DELETE ? NULL : prototype,
        .address = (uintptr_t)prototype->code,
        .bytes = prototype->code_length * sizeof(Instruction),
    };
}

// A function is announced once its whole chunk has loaded. Nothing is said of one that never was.
static bool is_announced(const Prototype *prototype) {
    return prototype->is_complete;
}

// The compiler and the loader bound how deeply functions nest.
static void announce_tree(Observation *observation, const Prototype *prototype, const char *source,
                          size_t source_length) {
    CodeEvent event = event_about(prototype, CODE_CREATE);
    event.is_main_of_file = prototype->first_line == 0 && prototype->header.extra != ORIGIN_NOT_A_FILE;
    event.source = source;
    event.source_length = source_length;
    code_events_send(observation, &event);
    for (uint32_t index = 0; index < prototype->child_count; index++) {
        announce_tree(observation, prototype->children[index], NULL, 0);
    }
}

static void on_chunk(lua_State *L, const Prototype *main, const char *text, size_t length) {
    announce_tree(observation_of(L->vm), main, text, length);
}

static void on_code_move(Vm *vm, const Prototype *prototype, const Instruction *old_code) {
    allocations_report_move(observation_of(vm), prototype, old_code);
    if (!is_announced(prototype)) return;
    CodeEvent event = event_about(prototype, CODE_MOVE);
    event.previous_address = (uintptr_t)old_code;
    code_events_send(observation_of(vm), &event);
}

static void on_code_delete(Vm *vm, const Prototype *prototype) {
    if (!is_announced(prototype)) return;
    CodeEvent event = event_about(prototype, CODE_DELETE);
    code_events_send(observation_of(vm), &event);
}

static void on_cache_miss(Vm *vm, const Prototype *prototype, uint32_t offset, const char *reason, bool gave_up) {
    CodeEvent event = event_about(prototype, gave_up ? CODE_DISABLE_OPTIMIZATION : CODE_DEOPTIMIZE);
    event.offset = offset;
    event.reason = reason;
    code_events_send(observation_of(vm), &event);
}

void observe_set_code_callback(Observation *observation, CodeCallback callback, void *context) {
    VmCallbacks *callbacks = &observation->vm->callbacks;
    observation->on_code = callback;
    observation->code_context = context;
    callbacks->on_chunk = callback != NULL ? on_chunk : NULL;
    callbacks->on_code_move = callback != NULL ? on_code_move : NULL;
    callbacks->on_code_delete = callback != NULL ? on_code_delete : NULL;
    callbacks->on_cache_miss = callback != NULL ? on_cache_miss : NULL;
    callbacks->on_module_loaded = callback != NULL ? native_names_note_module : NULL;
}

void observe_want_sources(Observation *observation, bool wants) {
    observation->vm->callbacks.wants_source = wants;
}

static void announce_if_prototype(Object *object, size_t bytes, void *observation) {
    (void)bytes;
    const Prototype *prototype = (const Prototype *)object;
    if (object->tag != TAG_PROTOTYPE || !is_announced(prototype)) return;
    CodeEvent event = event_about(prototype, CODE_CREATE);
    code_events_send(observation, &event);
}

void observe_log_existing_code(Observation *observation) {
    heap_for_each_object(observation->vm, announce_if_prototype, observation);
    native_names_report_all(observation);
}
