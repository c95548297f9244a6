// Parses DevTools' formats. See devtools_file.h.
#include "cli/report/readers/devtools_file.h"

#include "base/hash.h"
#include "cli/report/input/json_reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct Parser {
    JsonReader json;
    Reading *reading;
    DevtoolsFile *file;
    AddressMap recordings; // a trace's, by a hash of their process and id
} Parser;

// ---- Values ----

static bool key_is(const Parser *parser, const char *key) {
    return json_text_is(&parser->json, key);
}

static bool next_key(Parser *parser) {
    return json_read_key(&parser->json);
}

// Calls `read` for each item of an array, and takes null for an empty one.
static void read_list(Parser *parser, void (*read)(Parser *)) {
    if (json_read_type(&parser->json) == JSON_VALUE_WORD) {
        json_read_skip(&parser->json);
    } else if (json_read_array(&parser->json)) {
        while (json_read_item(&parser->json)) read(parser);
    }
}

static void fail_range(Parser *parser) {
    Input *input = parser->json.input;
    input_fail(input, "damaged: the number that ends at byte %" PRIu64 " is out of range", input_offset(input));
}

static int64_t read_within(Parser *parser, int64_t lowest, int64_t highest) {
    int64_t integer = 0;
    if (!json_read_integer(&parser->json, &integer) || (integer >= lowest && integer <= highest)) return integer;
    fail_range(parser);
    return 0;
}

static int64_t read_count(Parser *parser) {
    return read_within(parser, 0, LARGEST_VALUE);
}

// Negative ones stand for none.
static int32_t read_line(Parser *parser) {
    int64_t line = read_within(parser, INT32_MIN, LARGEST_LINE);
    return line > 0 ? (int32_t)line : 0;
}

static NodeKey read_id(Parser *parser) {
    return (NodeKey)read_within(parser, 0, UINT32_MAX - 1) + 1;
}

static double read_within_magnitude(Parser *parser, double largest) {
    double number = 0;
    if (!json_read_number(&parser->json, &number) || fabs(number) <= largest) return number;
    fail_range(parser);
    return 0;
}

static int64_t read_bytes(Parser *parser) {
    double bytes = read_within_magnitude(parser, (double)LARGEST_VALUE);
    if (bytes < 0) fail_range(parser);
    return bytes > 0 ? llround(bytes) : 0;
}

static bool read_boolean(Parser *parser) {
    bool is_true = false;
    return json_read_boolean(&parser->json, &is_true) && is_true;
}

static const char *read_text(Parser *parser) {
    JsonReader *json = &parser->json;
    return json_read_string(json) ? reading_keep_text(parser->reading, json->text, json->length) : "";
}

static uint64_t read_address(Parser *parser) {
    return json_read_string(&parser->json) ? strtoull(parser->json.text, NULL, 16) : 0;
}

// Node names a file by its URL.
static const char *read_url(Parser *parser) {
    static const char scheme[] = "file://";
    JsonReader *json = &parser->json;
    if (!json_read_string(json)) return "";
    char *text = json->text;
    if (strncmp(text, scheme, strlen(scheme)) != 0) return reading_keep_text(parser->reading, text, json->length);
    size_t length = 0;
    for (size_t i = strlen(scheme); i < json->length; i++) {
        bool is_escape = text[i] == '%' && isxdigit((uint8_t)text[i + 1]) && isxdigit((uint8_t)text[i + 2]);
        text[length++] = (char)(is_escape ? strtol((char[]){text[i + 1], text[i + 2], '\0'}, NULL, 16) : text[i]);
        if (is_escape) i += 2;
    }
    return reading_keep_text(parser->reading, text, length);
}

// ---- Nodes ----

static void read_call_frame(Parser *parser, TychoFrame *frame) {
    frame->name = frame->url = "";
    json_read_object(&parser->json);
    while (next_key(parser)) {
        if (key_is(parser, "functionName")) {
            frame->name = read_text(parser);
        } else if (key_is(parser, "url")) {
            frame->url = read_url(parser);
        } else if (key_is(parser, "lineNumber")) {
            int64_t line = read_within(parser, INT32_MIN, LARGEST_LINE - 1);
            frame->line = line >= 0 ? (int32_t)line + 1 : 0;
        } else if (key_is(parser, "columnNumber")) {
            frame->column = read_line(parser);
        } else {
            json_read_skip(&parser->json);
        }
    }
}

static void read_frame_kind(Parser *parser, FileFrame *function) {
    json_read_string(&parser->json);
    for (TychoFrameKind kind = 0; kind <= TYCHO_FRAME_MACHINE; kind++) {
        if (!json_text_is(&parser->json, view_frame_kind_names[kind])) continue;
        function->frame.kind = kind;
        function->has_kind = true;
    }
}

// Skips a member that is not about the function.
static void read_function_member(Parser *parser, FileFrame *function) {
    if (key_is(parser, "callFrame")) {
        read_call_frame(parser, &function->frame);
    } else if (key_is(parser, "frameKind")) {
        read_frame_kind(parser, function);
    } else if (key_is(parser, "qualifier")) {
        function->frame.qualifier = read_text(parser);
    } else if (key_is(parser, "sharesLine")) {
        function->frame.shares_line = read_boolean(parser);
    } else if (key_is(parser, "library")) {
        function->library = (uint32_t)read_within(parser, 0, NO_INDEX - 1);
    } else if (key_is(parser, "libraryOffset")) {
        function->frame.library_offset = read_address(parser);
    } else {
        json_read_skip(&parser->json);
    }
}

static void read_line_ticks(Parser *parser) {
    FileLineTicks ticks = {0};
    json_read_object(&parser->json);
    while (next_key(parser)) {
        if (key_is(parser, "line")) {
            ticks.line = read_line(parser);
        } else if (key_is(parser, "ticks")) {
            ticks.ticks = read_count(parser);
        } else {
            json_read_skip(&parser->json);
        }
    }
    LIST_ADD(parser->reading, parser->file->line_ticks, ticks);
}

static void read_caller_line(Parser *parser) {
    LIST_ADD(parser->reading, parser->file->caller_lines, read_line(parser));
}

// Reads a list whose items `read` adds to the list that has `*count` items.
static Span read_span(Parser *parser, const uint32_t *count, void (*read)(Parser *)) {
    uint32_t first = *count;
    read_list(parser, read);
    return (Span){first, *count};
}

static void read_values(Parser *parser, int64_t values[static VALUE_COUNT]) {
    json_read_array(&parser->json);
    for (size_t i = 0; json_read_item(&parser->json); i++) {
        int64_t value = read_count(parser);
        if (i < VALUE_COUNT) values[i] = value;
    }
}

static void read_cost(Parser *parser) {
    FileCost cost = {0};
    json_read_object(&parser->json);
    while (next_key(parser)) {
        if (key_is(parser, "values")) {
            read_values(parser, cost.cost.values);
        } else if (key_is(parser, "line")) {
            cost.cost.line = read_line(parser);
        } else if (key_is(parser, "callerLine")) {
            cost.cost.caller_line = read_line(parser);
        } else if (key_is(parser, "tag")) {
            cost.cost.tag = read_text(parser);
        } else if (key_is(parser, "memory")) {
            cost.cost.memory = reading_find_memory(read_text(parser));
        } else if (key_is(parser, "callerLines")) {
            cost.caller_lines = read_span(parser, &parser->file->caller_lines.count, read_caller_line);
        } else {
            json_read_skip(&parser->json);
        }
    }
    LIST_ADD(parser->reading, parser->file->costs, cost);
}

// Reads any member but those that link nodes.
static void read_node_member(Parser *parser, FileNode *node) {
    DevtoolsFile *file = parser->file;
    if (key_is(parser, "id")) {
        node->key = read_id(parser);
    } else if (key_is(parser, "hitCount")) {
        node->hit_count = read_count(parser);
    } else if (key_is(parser, "selfSize")) {
        node->self_bytes = read_bytes(parser);
    } else if (key_is(parser, "callingLine")) {
        node->calling_line = read_line(parser);
    } else if (key_is(parser, "positionTicks")) {
        node->lines = read_span(parser, &file->line_ticks.count, read_line_ticks);
    } else if (key_is(parser, "callerTicks")) {
        node->caller_lines = read_span(parser, &file->line_ticks.count, read_line_ticks);
    } else if (key_is(parser, "costs")) {
        node->costs = read_span(parser, &file->costs.count, read_cost);
    } else {
        read_function_member(parser, &node->function);
    }
}

static void read_child(Parser *parser) {
    LIST_ADD(parser->reading, parser->file->links, (FileLink){.child = read_id(parser)});
}

static void read_cpu_node(Parser *parser) {
    DevtoolsFile *file = parser->file;
    FileNode node = {.parent = NO_INDEX, .function.library = NO_INDEX};
    uint32_t first_link = file->links.count;
    json_read_object(&parser->json);
    while (next_key(parser)) {
        if (key_is(parser, "children")) {
            read_list(parser, read_child);
        } else if (key_is(parser, "parent")) {
            LIST_ADD(parser->reading, file->links, (FileLink){.parent = read_id(parser)});
        } else {
            read_node_member(parser, &node);
        }
    }
    if (node.key == 0) input_fail(parser->json.input, "damaged: a node has no id");
    for (uint32_t i = first_link; i < file->links.count; i++) {
        FileLink *link = &file->links.items[i];
        *(link->parent == 0 ? &link->parent : &link->child) = node.key;
    }
    LIST_ADD(parser->reading, file->nodes, node);
}

// Enters a node's object, and returns its index; or returns NO_INDEX after a failure.
static uint32_t begin_heap_node(Parser *parser, uint32_t parent) {
    FileNode node = {.parent = parent, .function.library = NO_INDEX};
    bool has_begun = json_read_object(&parser->json) && LIST_ADD(parser->reading, parser->file->nodes, node);
    return has_begun ? parser->file->nodes.count - 1 : NO_INDEX;
}

// The tree nests thousands deep, so this does not recurse.
static void read_heap_tree(Parser *parser) {
    JsonReader *json = &parser->json;
    uint32_t node = begin_heap_node(parser, NO_INDEX);
    while (node != NO_INDEX) {
        if (!next_key(parser)) {
            node = parser->file->nodes.items[node].parent;
            if (node != NO_INDEX && json_read_item(json)) node = begin_heap_node(parser, node);
        } else if (!key_is(parser, "children")) {
            read_node_member(parser, &parser->file->nodes.items[node]);
        } else if (json_read_array(json) && json_read_item(json)) {
            node = begin_heap_node(parser, node);
        }
    }
}

// ---- Profiles ----

// A CPU profile's is an id, and a heap profile's an object.
static void read_sample(Parser *parser) {
    DevtoolsFile *file = parser->file;
    if (json_read_type(&parser->json) != JSON_VALUE_OBJECT) {
        LIST_ADD(parser->reading, file->samples, read_id(parser));
        return;
    }
    json_read_object(&parser->json);
    while (next_key(parser)) {
        if (!key_is(parser, "size")) {
            json_read_skip(&parser->json);
            continue;
        }
        int64_t bytes = read_bytes(parser);
        if (bytes > 0 && (file->smallest_sample_bytes == 0 || bytes < file->smallest_sample_bytes)) {
            file->smallest_sample_bytes = bytes;
        }
    }
}

static void read_time_delta(Parser *parser) {
    LIST_ADD(parser->reading, parser->file->time_deltas, read_within_magnitude(parser, (double)LARGEST_MICROSECONDS));
}

static void read_sample_line(Parser *parser) {
    LIST_ADD(parser->reading, parser->file->sample_lines, read_line(parser));
}

static void read_cache_site(Parser *parser) {
    FileCacheSite site = {.function.library = NO_INDEX, .site.reason = ""};
    json_read_object(&parser->json);
    while (next_key(parser)) {
        if (key_is(parser, "line")) {
            site.site.line = read_line(parser);
        } else if (key_is(parser, "reason")) {
            site.site.reason = read_text(parser);
        } else if (key_is(parser, "gaveUp")) {
            site.site.gave_up = read_boolean(parser);
        } else if (key_is(parser, "count")) {
            site.site.count = (uint64_t)read_count(parser);
        } else {
            read_function_member(parser, &site.function);
        }
    }
    LIST_ADD(parser->reading, parser->file->cache_sites, site);
}

static void read_library(Parser *parser) {
    TychoLibrary library = {.path = "", .build_id = ""};
    json_read_object(&parser->json);
    while (next_key(parser)) {
        if (key_is(parser, "path")) {
            library.path = read_text(parser);
        } else if (key_is(parser, "buildId")) {
            library.build_id = read_text(parser);
        } else if (key_is(parser, "loadAddress")) {
            library.load_address = read_address(parser);
        } else if (key_is(parser, "codeStart")) {
            library.code_start = read_address(parser);
        } else if (key_is(parser, "codeEnd")) {
            library.code_end = read_address(parser);
        } else if (key_is(parser, "codeFileOffset")) {
            library.code_file_offset = read_address(parser);
        } else {
            json_read_skip(&parser->json);
        }
    }
    LIST_ADD(parser->reading, parser->file->libraries, library);
}

static void read_description(Parser *parser) {
    SavedProfile *profile = parser->reading->profile;
    View *view = &profile->view;
    ViewKind kind = NO_KIND;
    json_read_object(&parser->json);
    while (next_key(parser)) {
        if (key_is(parser, "kind")) {
            const char *name = read_text(parser);
            kind = saved_profile_find_kind(name, strlen(name));
        } else if (key_is(parser, "title")) {
            snprintf(profile->title, sizeof profile->title, "%s", read_text(parser));
        } else if (key_is(parser, "state")) {
            snprintf(view->state.text, sizeof view->state.text, "%s", read_text(parser));
        } else if (key_is(parser, "interval")) {
            view->interval = read_count(parser);
        } else if (key_is(parser, "sampleCount")) {
            view->sample_count = (uint64_t)read_count(parser);
        } else if (key_is(parser, "startUnixMicroseconds")) {
            view->start_unix_nanoseconds = 1000 * read_within(parser, -LARGEST_MICROSECONDS, 4 * LARGEST_MICROSECONDS);
        } else if (key_is(parser, "durationMicroseconds")) {
            view->duration_nanoseconds = 1000 * read_within(parser, 0, LARGEST_MICROSECONDS);
        } else if (key_is(parser, "libraries")) {
            read_list(parser, read_library);
        } else {
            json_read_skip(&parser->json);
        }
    }
    if (kind == NO_KIND) {
        input_fail(parser->json.input, "it is a kind of profile that this version does not know");
        return;
    }
    view->kind = kind;
    parser->file->has_own_costs = true;
}

// The members that a whole CPU profile shares with a piece of one in a trace. Returns false for any other.
static bool read_cpu_member(Parser *parser) {
    if (key_is(parser, "nodes")) {
        parser->file->has_nodes = true;
        read_list(parser, read_cpu_node);
    } else if (key_is(parser, "samples")) {
        read_list(parser, read_sample);
    } else if (key_is(parser, "timeDeltas")) {
        read_list(parser, read_time_delta);
    } else {
        return false;
    }
    return true;
}

// ---- Traces ----

// Enters the next value if it is an object, and else skips it: events of other kinds use these names as they please.
static bool enter_any_object(Parser *parser) {
    if (json_read_type(&parser->json) == JSON_VALUE_OBJECT) return json_read_object(&parser->json);
    json_read_skip(&parser->json);
    return false;
}

// Calls `read` for each member of an object.
static void read_any_object(Parser *parser, void (*read)(Parser *)) {
    if (!enter_any_object(parser)) return;
    while (next_key(parser)) read(parser);
}

static void read_piece_member(Parser *parser) {
    if (!read_cpu_member(parser)) json_read_skip(&parser->json);
}

static void read_data_member(Parser *parser) {
    if (key_is(parser, "cpuProfile")) {
        read_any_object(parser, read_piece_member);
    } else if (key_is(parser, "timeDeltas")) {
        read_list(parser, read_time_delta);
    } else if (key_is(parser, "lines") && json_read_type(&parser->json) == JSON_VALUE_ARRAY) {
        read_list(parser, read_sample_line);
    } else {
        json_read_skip(&parser->json);
    }
}

static void read_arguments_member(Parser *parser) {
    if (key_is(parser, "data")) {
        read_any_object(parser, read_data_member);
    } else {
        json_read_skip(&parser->json);
    }
}

// Adds a member that may be a text or a number to a hash, in a way that does not depend on the members' order.
static uint64_t hash_member(Parser *parser) {
    JsonReader *json = &parser->json;
    uint64_t hash = hash_fnv(HASH_MULTIPLIER, json->text, json->length);
    JsonValueType type = json_read_type(json);
    double number = 0;
    if (type == JSON_VALUE_STRING) return json_read_string(json) ? hash_fnv(hash, json->text, json->length) : 0;
    if (type != JSON_VALUE_NUMBER) return json_read_skip(json);
    return json_read_number(json, &number) ? hash_fnv(hash, (const char *)&number, sizeof number) : 0;
}

static NodeKey find_recording(Parser *parser, uint64_t hash) {
    const uint32_t *known = address_map_find(&parser->recordings, hash | 1);
    if (known != NULL) return (NodeKey)*known << 32;
    if (!address_map_put(&parser->recordings, hash | 1, parser->file->recording_count)) {
        input_fail_no_memory(parser->json.input);
    }
    return (NodeKey)parser->file->recording_count++ << 32;
}

// An event says which recording it belongs to only after its data.
static void read_event(Parser *parser) {
    DevtoolsFile *file = parser->file;
    uint32_t first_node = file->nodes.count, first_link = file->links.count, first_sample = file->samples.count;
    uint64_t hash = 0;
    if (!enter_any_object(parser)) return;
    while (next_key(parser)) {
        if (key_is(parser, "args")) {
            read_any_object(parser, read_arguments_member);
        } else if (key_is(parser, "pid") || key_is(parser, "id")) {
            hash += hash_member(parser);
        } else {
            json_read_skip(&parser->json);
        }
    }
    if (file->sample_lines.count != file->samples.count) file->sample_lines.count = first_sample;
    if (file->samples.count == first_sample) file->time_deltas.count = first_sample;
    if (file->nodes.count == first_node && file->samples.count == first_sample) return;

    NodeKey recording = find_recording(parser, hash);
    for (uint32_t i = first_node; i < file->nodes.count; i++) file->nodes.items[i].key |= recording;
    for (uint32_t i = first_sample; i < file->samples.count; i++) file->samples.items[i] |= recording;
    for (uint32_t i = first_link; i < file->links.count; i++) {
        file->links.items[i].parent |= recording;
        file->links.items[i].child |= recording;
    }
    while (file->sample_lines.count < file->samples.count && LIST_ADD(parser->reading, file->sample_lines, 0)) continue;
    if (file->time_deltas.count != file->samples.count) {
        input_fail(parser->json.input, "damaged: a piece of its profile has unequal numbers of samples and times");
    }
}

static void read_trace(Parser *parser) {
    DevtoolsFile *file = parser->file;
    if (file->nodes.count > 0 || file->samples.count > 0) reading_fail_unknown_format(parser->reading);
    file->is_trace = true;
    read_list(parser, read_event);
}

// ---- The file ----

static void read_file_member(Parser *parser) {
    DevtoolsFile *file = parser->file;
    View *view = &parser->reading->profile->view;
    if (!file->is_trace && read_cpu_member(parser)) return;
    if (key_is(parser, "head")) {
        file->has_head = true;
        read_heap_tree(parser);
    } else if (key_is(parser, "traceEvents")) {
        read_trace(parser);
    } else if (key_is(parser, "tycho")) {
        read_description(parser);
    } else if (key_is(parser, "startTime")) {
        file->start_microseconds = read_within_magnitude(parser, 0x1p62);
    } else if (key_is(parser, "endTime")) {
        file->end_microseconds = read_within_magnitude(parser, 0x1p62);
    } else if (key_is(parser, "cacheSites")) {
        read_list(parser, read_cache_site);
    } else if (key_is(parser, "droppedTicks") || key_is(parser, "droppedStacks")) {
        view->dropped_count = (uint64_t)read_count(parser);
    } else if (key_is(parser, "droppedEvents")) {
        view->dropped_event_count = (uint64_t)read_count(parser);
    } else if (key_is(parser, "lostSamples")) {
        view->lost_count = (uint64_t)read_count(parser);
    } else if (key_is(parser, "mayIncludeGarbage")) {
        file->may_include_garbage = read_boolean(parser);
    } else {
        json_read_skip(&parser->json);
    }
}

// A script that saves the protocol's whole result has the profile one level down.
static void read_outer_member(Parser *parser) {
    if (key_is(parser, "profile")) {
        read_any_object(parser, read_file_member);
    } else {
        read_file_member(parser);
    }
}

bool devtools_file_parse(DevtoolsFile *file, Reading *reading) {
    Parser parser = {.reading = reading, .file = file};
    if (json_reader_open(&parser.json, reading->input)) {
        if (json_read_type(&parser.json) == JSON_VALUE_ARRAY) {
            read_trace(&parser);
        } else {
            read_any_object(&parser, read_outer_member);
        }
        json_read_end(&parser.json);
    }
    json_reader_close(&parser.json);
    address_map_clear(&parser.recordings);
    return !input_has_failed(reading->input);
}

void devtools_file_release(DevtoolsFile *file) {
    free(file->nodes.items);
    free(file->links.items);
    free(file->line_ticks.items);
    free(file->costs.items);
    free(file->caller_lines.items);
    free(file->cache_sites.items);
    free(file->libraries.items);
    free(file->samples.items);
    free(file->time_deltas.items);
    free(file->sample_lines.items);
}
