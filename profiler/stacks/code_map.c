// Maps living functions to frames, and passes code events on to the host. See code_map.h.
#include "profiler/stacks/code_map.h"

#include "base/address_map.h"
#include "base/hash.h"
#include "base/os.h"
#include "profiler/stacks/script_text.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)TYCHO_CODE_CREATE == CODE_CREATE && (int)TYCHO_CODE_MOVE == CODE_MOVE &&
                   (int)TYCHO_CODE_DELETE == CODE_DELETE && (int)TYCHO_CODE_DEOPTIMIZE == CODE_DEOPTIMIZE &&
                   (int)TYCHO_CODE_DISABLE_OPTIMIZATION == CODE_DISABLE_OPTIMIZATION &&
                   (int)TYCHO_CODE_REPORT_BUILTIN == CODE_REPORT_BUILTIN,
               "code events are passed up by a cast");

enum { MAX_UNSAMPLED_FILES = 4096, MAX_MODULES = 4096 };

// The values of every map are frame ids.
struct CodeMap {
    Observation *observation;
    FrameTable *frames;
    AddressMap by_function_id;
    AddressMap by_kept_name; // by the address of the text, which vm/observe/ keeps
    AddressMap by_module;    // by the hash of the name
    AddressMap by_identity;  // C functions that have at most a symbol
    lua_CFunction last_root;
    bool has_last_root_symbol;
    bool is_eager;
    bool lists_scripts;
    bool wants_tier_events;
    TychoCodeCallback subscriber;
    void *subscriber_data;
};

static FrameId cache_frame(AddressMap *map, uintptr_t key, FrameId frame) {
    if (frame != FRAME_DROPPED) address_map_put(map, key, frame);
    return frame;
}

static FrameId add_prototype(CodeMap *map, const Prototype *prototype) {
    FunctionDescription function;
    observe_describe_function(map->observation, prototype, &function);
    return cache_frame(&map->by_function_id, function.id, frame_table_add_lua(map->frames, &function));
}

FrameId code_map_find_prototype(CodeMap *map, const Prototype *prototype) {
    const uint32_t *known = address_map_find(&map->by_function_id, observe_function_id(prototype));
    return known != NULL ? *known : add_prototype(map, prototype);
}

static FrameId add_symbol(FrameTable *frames, lua_CFunction function, uint64_t identity) {
    return frame_table_add_nameless_native(frames, os_find_symbol((uintptr_t)function), identity);
}

static FrameId find_native(CodeMap *map, lua_CFunction function, NativeName name) {
    if (function == NULL) return FRAME_UNNAMED_NATIVE;
    if (name.text == NULL) {
        const uint32_t *known = address_map_find(&map->by_identity, name.identity | 1);
        return known != NULL ? *known
                             : cache_frame(&map->by_identity, name.identity | 1,
                                           add_symbol(map->frames, function, name.identity));
    }
    if (!name.is_kept && !name.is_of_module)
        return frame_table_add_distinct_native(map->frames, name.text, name.identity);
    AddressMap *cache = name.is_kept ? &map->by_kept_name : &map->by_module;
    uintptr_t key = name.is_kept ? (uintptr_t)name.text : hash_fnv(1, name.text, strlen(name.text)) | 1;
    const uint32_t *known = address_map_find(cache, key);
    if (known != NULL) return *known;
    // A program may ask for any number of modules, which must leave room for its functions.
    if (name.is_of_module && cache->count >= MAX_MODULES) return frame_table_add_native(map->frames, "require");
    return cache_frame(cache, key, frame_table_add_distinct_native(map->frames, name.text, name.identity));
}

// The host's own function at the root gets no frame, which would take the first number among those without a name.
static bool is_nameless_root(CodeMap *map, const ObservedFrame *frame) {
    if (frame->native == NULL || !observe_is_root_frame(frame)) return false;
    if (frame->native != map->last_root) map->has_last_root_symbol = os_find_symbol((uintptr_t)frame->native) != NULL;
    map->last_root = frame->native;
    return !map->has_last_root_symbol;
}

FrameId code_map_find_frame(CodeMap *map, const ObservedFrame *frame) {
    if (frame->prototype != NULL) {
        const uint32_t *known = address_map_find(&map->by_function_id, frame->function_id);
        return known != NULL ? *known : add_prototype(map, frame->prototype);
    }
    NameBuffer buffer;
    NativeName name = observe_name_native(map->observation, frame, &buffer);
    const uint32_t *known = name.is_kept ? address_map_find(&map->by_kept_name, (uintptr_t)name.text) : NULL;
    if (known != NULL) return *known;
    return name.text == NULL && is_nameless_root(map, frame) ? FRAME_UNNAMED_NATIVE
                                                             : find_native(map, frame->native, name);
}

FrameId code_map_find_function(CodeMap *map, lua_CFunction function) {
    return find_native(map, function, observe_name_function(map->observation, function));
}

FrameId code_map_find_function_from_outside(CodeMap *map, lua_CFunction function, NativeName name) {
    if (name.text != NULL) return frame_table_add_distinct_native(map->frames, name.text, name.identity);
    return os_find_symbol((uintptr_t)function) != NULL ? add_symbol(map->frames, function, name.identity)
                                                       : FRAME_UNNAMED_NATIVE;
}

static FrameId handle_creation(CodeMap *map, const CodeEvent *event) {
    if (event->is_main_of_file || event->source != NULL || map->lists_scripts) {
        FunctionDescription function;
        observe_describe_function(map->observation, event->prototype, &function);
        // Some programs load millions of chunks that are named by their own text. That text need not be kept here,
        // since it can be read from the chunk's name when one of its functions is sampled.
        bool is_source_same_as_name =
            script_is_named_by_text(&function) && function.chunk_name_length == event->source_length;
        bool keeps_source = event->source != NULL && !is_source_same_as_name;
        // Labels tell a file from the others of its name, sampled or not.
        bool is_noted = event->is_main_of_file && frame_table_count_scripts(map->frames) < MAX_UNSAMPLED_FILES;
        ScriptId script =
            keeps_source || map->lists_scripts || is_noted ? frame_table_add_script(map->frames, &function) : 0;
        if (keeps_source) frame_table_keep_source(map->frames, script, event->source, event->source_length);
    }
    return map->is_eager || map->subscriber != NULL ? code_map_find_prototype(map, event->prototype) : FRAME_DROPPED;
}

static FrameId handle_builtin(CodeMap *map, const CodeEvent *event) {
    bool is_needed = map->is_eager || map->subscriber != NULL;
    return is_needed ? frame_table_add_distinct_native(map->frames, event->name, event->name_identity) : FRAME_DROPPED;
}

void code_map_handle_event(CodeMap *map, const CodeEvent *event) {
    FrameId frame = FRAME_DROPPED;
    int32_t line = 0;
    switch (event->kind) {
    case CODE_CREATE: frame = handle_creation(map, event); break;
    case CODE_REPORT_BUILTIN: frame = handle_builtin(map, event); break;
    case CODE_DELETE: address_map_take(&map->by_function_id, event->function_id, &frame); break;
    case CODE_MOVE: {
        const uint32_t *known = address_map_find(&map->by_function_id, event->function_id);
        if (known != NULL) frame = *known;
        break;
    }
    case CODE_DEOPTIMIZE:
    case CODE_DISABLE_OPTIMIZATION:
        if (map->subscriber == NULL) return;
        frame = code_map_find_prototype(map, event->prototype);
        line = observe_find_line(event->prototype, event->offset);
        break;
    }
    if (map->subscriber == NULL) return;
    TychoCodeEvent public_event = {
        .id = event->id,
        .kind = (TychoCodeEventKind)event->kind,
        .function_id = event->function_id,
        .frame = frame_table_get(map->frames, frame),
        .address = event->address,
        .bytes = event->bytes,
        .previous_address = event->previous_address,
        .line = line,
        .reason = event->reason,
    };
    map->subscriber(map->subscriber_data, &public_event);
}

// The function may be garbage whose name has been freed, so it is only looked up.
void code_map_send_tier_event(CodeMap *map, TychoCodeEvent event) {
    const uint32_t *known = address_map_find(&map->by_function_id, event.function_id);
    if (!map->wants_tier_events || known == NULL) return;
    event.frame = frame_table_get(map->frames, *known);
    map->subscriber(map->subscriber_data, &event);
}

void code_map_want_tier_events(CodeMap *map) {
    map->wants_tier_events = map->subscriber != NULL;
}

CodeMap *code_map_create(Observation *observation, FrameTable *frames) {
    CodeMap *map = calloc(1, sizeof *map);
    if (map == NULL) return NULL;
    map->observation = observation;
    map->frames = frames;
    return map;
}

void code_map_destroy(CodeMap *map) {
    if (map == NULL) return;
    address_map_clear(&map->by_function_id);
    address_map_clear(&map->by_kept_name);
    address_map_clear(&map->by_module);
    address_map_clear(&map->by_identity);
    free(map);
}

Observation *code_map_observation(const CodeMap *map) {
    return map->observation;
}

FrameTable *code_map_frames(const CodeMap *map) {
    return map->frames;
}

void code_map_keep_sources(CodeMap *map) {
    observe_want_sources(map->observation, true);
}

void code_map_list_scripts(CodeMap *map, bool lists) {
    bool has_seen_all_code = map->is_eager || map->lists_scripts || map->subscriber != NULL;
    map->lists_scripts = lists;
    if (lists && !has_seen_all_code) observe_log_existing_code(map->observation);
}

void code_map_set_eager(CodeMap *map, bool is_eager) {
    bool has_seen_all_code = map->is_eager || map->subscriber != NULL;
    map->is_eager = is_eager;
    if (is_eager && !has_seen_all_code) observe_log_existing_code(map->observation);
}

void code_map_subscribe(CodeMap *map, TychoCodeCallback callback, void *data) {
    map->subscriber = callback;
    map->subscriber_data = data;
    map->wants_tier_events = false;
    if (callback != NULL) observe_log_existing_code(map->observation);
}
