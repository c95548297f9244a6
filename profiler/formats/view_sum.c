// Adds up views. See view_sum.h.
#include "profiler/formats/view_sum.h"

#include "base/grow.h"
#include "base/hash.h"
#include "base/text_set.h"

#include <string.h>

#define NO_INDEX UINT32_MAX

// Each of the three arrays has a map from the hash of an item's key to its index.
struct ViewSum {
    TextSet texts;
    TychoFrame *frames;
    ViewNode *nodes; // `function` is an index into `frames`
    ViewCost *costs;
    uint32_t frame_capacity;
    uint32_t node_capacity;
    uint32_t cost_capacity;
    AddressMap frame_indexes;
    AddressMap node_indexes;
    AddressMap cost_indexes;
    uint64_t sample_count;
    uint64_t dropped_count;
};

static uint64_t hash_with(uint64_t hash, uint32_t number) {
    return hash_mix(hash ^ number, HASH_MULTIPLIER);
}

static uintptr_t make_key(uint64_t hash, uint32_t first, uint32_t second, uint32_t third) {
    return hash_with(hash_with(hash_with(hash, first), second), third) | 1;
}

// Points `*text`, unless it is NULL, at the sum's own copy, and works that into `*hash`.
static bool keep_text(ViewSum *sum, const char **text, uint64_t *hash) {
    if (*text == NULL) return true;
    uint32_t number = text_set_add(&sum->texts, *text, strlen(*text));
    if (number == NO_TEXT) return false;
    *text = sum->texts.texts[number].bytes;
    *hash = hash_with(*hash, number);
    return true;
}

// This and the next two return NO_INDEX if there is no memory.
static uint32_t find_frame(ViewSum *sum, TychoFrame frame) {
    uint64_t hash = HASH_MULTIPLIER;
    if (!keep_text(sum, &frame.name, &hash) || !keep_text(sum, &frame.url, &hash) ||
        !keep_text(sum, &frame.qualifier, &hash))
        return NO_INDEX;
    uintptr_t key = make_key(hash, frame.kind, (uint32_t)frame.line, (uint32_t)frame.column);
    const uint32_t *known = address_map_find(&sum->frame_indexes, key);
    if (known != NULL) return *known;
    frame.id = (uint32_t)sum->frame_indexes.count;
    TychoFrame *frames = grow_array(sum->frames, frame.id, &sum->frame_capacity, sizeof *frames);
    if (frames == NULL) return NO_INDEX;
    sum->frames = frames;
    frames[frame.id] = frame;
    return address_map_put(&sum->frame_indexes, key, frame.id) ? frame.id : NO_INDEX;
}

static uint32_t find_node(ViewSum *sum, uint32_t parent, const TychoFrame *frame, int32_t calling_line) {
    uint32_t function = find_frame(sum, *frame);
    if (function == NO_INDEX) return NO_INDEX;
    uintptr_t key = make_key(HASH_MULTIPLIER, parent, function, (uint32_t)calling_line);
    const uint32_t *known = address_map_find(&sum->node_indexes, key);
    if (known != NULL) return *known;
    uint32_t index = (uint32_t)sum->node_indexes.count;
    ViewNode *nodes = grow_array(sum->nodes, index, &sum->node_capacity, sizeof *nodes);
    if (nodes == NULL) return NO_INDEX;
    sum->nodes = nodes;
    nodes[index] = (ViewNode){.id = index + 1, .parent = parent, .function = function, .calling_line = calling_line};
    return address_map_put(&sum->node_indexes, key, index) ? index : NO_INDEX;
}

static uint32_t find_cost(ViewSum *sum, uint32_t node, const ViewCost *like) {
    uintptr_t key = make_key(HASH_MULTIPLIER, node, (uint32_t)like->line, (uint32_t)like->caller_line);
    const uint32_t *known = address_map_find(&sum->cost_indexes, key);
    if (known != NULL) return *known;
    uint32_t index = (uint32_t)sum->cost_indexes.count;
    ViewCost *costs = grow_array(sum->costs, index, &sum->cost_capacity, sizeof *costs);
    if (costs == NULL) return NO_INDEX;
    sum->costs = costs;
    costs[index] = (ViewCost){.node = node, .line = like->line, .caller_line = like->caller_line};
    return address_map_put(&sum->cost_indexes, key, index) ? index : NO_INDEX;
}

static bool add_cost(ViewSum *sum, uint32_t node, const ViewCost *cost) {
    uint32_t index = node != NO_INDEX ? find_cost(sum, node, cost) : NO_INDEX;
    if (index == NO_INDEX) return false;
    for (int value = 0; value < VALUE_COUNT; value++) sum->costs[index].values[value] += cost->values[value];
    return true;
}

static uint32_t find_special_node(ViewSum *sum, const char *name) {
    return find_node(sum, 0, &(TychoFrame){.kind = TYCHO_FRAME_SPECIAL, .name = name, .url = ""}, 0);
}

ViewSum *view_sum_create(void) {
    ViewSum *sum = calloc(1, sizeof *sum);
    if (sum == NULL || find_special_node(sum, "(root)") == 0) return sum;
    view_sum_destroy(sum);
    return NULL;
}

void view_sum_destroy(ViewSum *sum) {
    if (sum == NULL) return;
    text_set_clear(&sum->texts);
    address_map_clear(&sum->frame_indexes);
    address_map_clear(&sum->node_indexes);
    address_map_clear(&sum->cost_indexes);
    free(sum->frames);
    free(sum->nodes);
    free(sum->costs);
    free(sum);
}

bool view_sum_add(ViewSum *sum, const View *view) {
    uint32_t *own_nodes = calloc(view->node_count, sizeof *own_nodes);
    bool has_room = own_nodes != NULL;
    for (uint32_t node = 1; has_room && node < view->node_count; node++) {
        const ViewNode *added = &view->nodes[node];
        own_nodes[node] = find_node(sum, own_nodes[added->parent], view_frame(view, node), added->calling_line);
        has_room = own_nodes[node] != NO_INDEX;
    }
    for (size_t index = 0; has_room && index < view->cost_count; index++) {
        has_room = add_cost(sum, own_nodes[view->costs[index].node], &view->costs[index]);
    }
    free(own_nodes);
    sum->sample_count += view->sample_count;
    sum->dropped_count += view->dropped_count;
    return has_room;
}

bool view_sum_add_special(ViewSum *sum, const char *name, int64_t ticks, int64_t nanoseconds) {
    ViewCost cost = {0};
    cost.values[VALUE_TICKS] = ticks;
    cost.values[VALUE_CPU_NANOSECONDS] = cost.values[VALUE_WALL_NANOSECONDS] = nanoseconds;
    sum->sample_count += (uint64_t)ticks;
    return add_cost(sum, find_special_node(sum, name), &cost);
}

static int compare_nodes(const void *left, const void *right) {
    uint32_t left_node = ((const ViewCost *)left)->node, right_node = ((const ViewCost *)right)->node;
    return (left_node > right_node) - (left_node < right_node);
}

bool view_sum_read(ViewSum *sum, View *view) {
    uint32_t node_count = (uint32_t)sum->node_indexes.count;
    size_t cost_count = sum->cost_indexes.count, cost = 0;
    view->sample_count = sum->sample_count;
    view->dropped_count = sum->dropped_count;
    if (!view_reserve(view, node_count, cost_count, (uint32_t)sum->frame_indexes.count - 1)) return false;
    if (cost_count > 0) qsort(sum->costs, cost_count, sizeof *sum->costs, compare_nodes);
    for (uint32_t node = 0; node < node_count; node++) {
        view_add_node(view, sum->nodes[node], &sum->frames[sum->nodes[node].function]);
        for (; cost < cost_count && sum->costs[cost].node == node; cost++) view_add_cost(view, sum->costs[cost]);
    }
    return view_finish(view);
}
