// Any snapshot, or any two, get either a reason and no report, or a report of printable lines.
//
// An input that starts with "{" is a file's text, or two with a zero byte between. Few changes to a text leave its
// counts right, so any other input is instead made into two sound snapshots, which must be accepted.
#include "cli/report/snapshot/snapshot_report.h"
#include "profiler/output/text.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { NODE_BYTES = 10, EDGES_PER_NODE = 3, NODE_TYPE_COUNT = 9, EDGE_TYPE_COUNT = 7, STRING_COUNT = 20 };

static const char meta[] =
    "{\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\"],"
    "\"node_types\":[[\"object\",\"string\",\"closure\",\"code\",\"hidden\",\"array\",\"native\",\"synthetic\","
    "\"number\"]],"
    "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],"
    "\"edge_types\":[[\"property\",\"element\",\"context\",\"internal\",\"hidden\",\"shortcut\",\"weak\"]]}";

static const char strings[] =
    "[\"\",\"table\",\"_G\",\"registry\",\"main thread\",\"coroutine\",\"(main chunk)\",\"(running function)\","
    "\"(key)\",\"(metatable)\",\"{a, b}\",\"{b, a}\",\"[1.5]\",\"a\",\"b\",\"end\",\"\\u0000\\u001b\\\"\",\"\xff\","
    "\"1 pair in WeakMap (table @1)\",\"system / ExternalStringData\"]";

typedef struct Text {
    const uint8_t *bytes;
    size_t length;
} Text;

// A node takes a byte each for its type, name, size and count of edges, and two for each edge.
static Text create_snapshot(const uint8_t *data, size_t node_count, SinkMemory *memory) {
    size_t edge_count = 0;
    for (size_t node = 0; node < node_count; node++) edge_count += data[node * NODE_BYTES + 3] % (EDGES_PER_NODE + 1);
    Sink sink;
    sink_to_memory(&sink, memory);
    sink_format(&sink, "{\"snapshot\":{\"meta\":%s,\"node_count\":%zu,\"edge_count\":%zu},\"nodes\":[", meta,
                node_count, edge_count);
    for (size_t node = 0; node < node_count; node++) {
        const uint8_t *at = data + node * NODE_BYTES;
        sink_format(&sink, "%s%d,%d,%zu,%u,%d", node > 0 ? "," : "", at[0] < 128 ? 0 : at[0] % NODE_TYPE_COUNT,
                    at[1] % STRING_COUNT, node, at[2] == UINT8_MAX ? UINT32_MAX : at[2] * 64U,
                    at[3] % (EDGES_PER_NODE + 1));
    }
    sink_text(&sink, "],\"edges\":[");
    const char *comma = "";
    for (size_t node = 0; node < node_count; node++) {
        const uint8_t *at = data + node * NODE_BYTES;
        for (int edge = 0; edge < at[3] % (EDGES_PER_NODE + 1); edge++, comma = ",") {
            int label = at[4 + 2 * edge];
            sink_format(&sink, "%s%d,%d,%zu", comma, label / STRING_COUNT % EDGE_TYPE_COUNT, label % STRING_COUNT,
                        (node + at[5 + 2 * edge]) % node_count * 5);
        }
    }
    sink_format(&sink, "],\"strings\":%s}", strings);
    if (sink_flush(&sink) != 0) abort();
    return (Text){(const uint8_t *)memory->bytes, memory->length};
}

static void check_printable(const SinkMemory *memory) {
    for (size_t at = 0, length; at < memory->length; at += length) {
        length = memory->bytes[at] == '\n' ? 1 : text_printable_length(memory->bytes + at, memory->length - at);
        if (length == 0) abort();
    }
}

// `before` may be NULL.
static bool report(const Text *before, const Text *after) {
    SnapshotReportOptions options = {.rows = 100, .colors = &colors_none};
    Failure failure = {0};
    Input inputs[2] = {0};
    SinkMemory memory = {0};
    Sink sink;
    sink_to_memory(&sink, &memory);
    double growth_percent;
    bool is_done = input_open_memory(&inputs[0], "new", after->bytes, after->length, &failure);
    if (before == NULL) {
        is_done = is_done && snapshot_report_write(&sink, &inputs[0], &options);
    } else {
        is_done = is_done && input_open_memory(&inputs[1], "old", before->bytes, before->length, &failure) &&
                  snapshot_report_compare(&sink, &inputs[1], &inputs[0], &options, &growth_percent);
    }
    sink_flush(&sink);
    if (is_done == failure.is_set || is_done != (memory.length > 0)) abort();
    check_printable(&memory);
    free(memory.bytes);
    input_close(&inputs[0]);
    input_close(&inputs[1]);
    return is_done;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size > 0 && data[0] == '{') {
        const uint8_t *zero = memchr(data, 0, size);
        Text first = {data, zero != NULL ? (size_t)(zero - data) : size};
        report(NULL, &first);
        if (zero != NULL) report(&first, &(Text){zero + 1, size - first.length - 1});
    } else if (size / NODE_BYTES >= 2) {
        size_t half = size / NODE_BYTES / 2;
        SinkMemory memories[2] = {0};
        Text before = create_snapshot(data, half, &memories[0]);
        Text after = create_snapshot(data + half * NODE_BYTES, size / NODE_BYTES - half, &memories[1]);
        if (!report(NULL, &after) || !report(&before, &after)) abort();
        free(memories[0].bytes);
        free(memories[1].bytes);
    }
    return 0;
}
