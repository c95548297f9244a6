// Adds up stacks and views. See view_sum.h.
#include "profiler/formats/view_sum.h"

#include "base/grow.h"
#include "base/hash.h"
#include "base/text_set.h"
#include "profiler/output/source_location.h"

#include <errno.h>
#include <string.h>

#define LARGEST_TOTAL (INT64_C(1) << 60)

// An array whose items are found by the hash of their key.
typedef struct Keyed {
    void *items;
    uint32_t capacity;
    AddressMap indexes; // its count is that of the items
} Keyed;

// A node is a path of functions. A stack is one with their lines, so a node may have many.
typedef struct Stack {
    SumStack caller;
    uint32_t node;
    int32_t line;
    int32_t lua_line;       // its own line, or for C code that of the nearest Lua caller
    TychoMemoryKind memory; // as its outermost frame has it
} Stack;

typedef struct Cost {
    ViewCost cost;
    SumStack stack;
} Cost;

typedef struct CacheSite {
    TychoCacheSite site;
    SumFrame frame;
} CacheSite;

struct ViewSum {
    int error;
    TextSet texts;
    Keyed libraries; // pointers to TychoLibrary
    Keyed frames;    // TychoFrame
    Keyed nodes;     // ViewNode, whose `function` is a SumFrame
    Keyed stacks;
    Keyed costs;
    Keyed cache_sites;
    int64_t totals[VALUE_COUNT];
    uint64_t sample_count;
    uint64_t dropped_count;
    uint64_t lost_count;
    uint64_t dropped_event_count;

    // What the latest view borrows.
    TychoStack *read_stacks;
    TychoCacheSite *read_cache_sites;
};

static uint32_t count_items(const Keyed *keyed) {
    return (uint32_t)keyed->indexes.count;
}

static uint32_t fail(ViewSum *sum, int error) {
    if (sum->error == 0) sum->error = error;
    return SUM_FAILED;
}

// Returns the index of the item with this key. If there is none, it adds a copy of `item`.
static uint32_t find_item(ViewSum *sum, Keyed *keyed, uint64_t key, const void *item, size_t item_bytes) {
    if (sum->error != 0) return SUM_FAILED;
    const uint32_t *known = address_map_find(&keyed->indexes, key | 1);
    if (known != NULL) return *known;
    uint32_t index = count_items(keyed);
    char *items = grow_array(keyed->items, index, &keyed->capacity, item_bytes);
    if (items == NULL) return fail(sum, ENOMEM);
    keyed->items = items;
    memcpy(items + index * item_bytes, item, item_bytes);
    return address_map_put(&keyed->indexes, key | 1, index) ? index : fail(sum, ENOMEM);
}

static void release_items(Keyed *keyed) {
    address_map_clear(&keyed->indexes);
    free(keyed->items);
}

static uint64_t hash_with(uint64_t hash, uint32_t number) {
    return hash_mix(hash ^ number, HASH_MULTIPLIER);
}

static uint64_t make_key(uint64_t hash, uint32_t first, uint32_t second, uint32_t third) {
    return hash_with(hash_with(hash_with(hash, first), second), third);
}

// Points `*text`, unless it is NULL, at the sum's own copy. Returns a number for it, which is 0 for NULL.
static uint32_t keep_text(ViewSum *sum, const char **text) {
    if (*text == NULL) return 0;
    uint32_t number = text_set_add(&sum->texts, *text, strlen(*text));
    if (number == NO_TEXT) return fail(sum, ENOMEM);
    *text = sum->texts.texts[number].bytes;
    return number + 1;
}

// Likewise, where the number is that of its path.
static uint32_t keep_library(ViewSum *sum, const TychoLibrary **library) {
    if (*library == NULL) return 0;
    TychoLibrary copy = **library, *none = NULL;
    uint32_t path = keep_text(sum, &copy.path);
    uint64_t key = make_key(HASH_MULTIPLIER, path, keep_text(sum, &copy.build_id), 0);
    uint32_t index = find_item(sum, &sum->libraries, key, (const void *)&none, sizeof(TychoLibrary *));
    if (index == SUM_FAILED) return SUM_FAILED;
    TychoLibrary **kept = (TychoLibrary **)sum->libraries.items + index;
    if (*kept == NULL) {
        *kept = malloc(sizeof **kept);
        if (*kept == NULL) return fail(sum, ENOMEM);
        **kept = copy;
    }
    *library = *kept;
    return path;
}

SumFrame view_sum_add_frame(ViewSum *sum, const TychoFrame *given) {
    TychoFrame frame = *given;
    if (frame.qualifier != NULL && frame.qualifier[0] == '\0') frame.qualifier = NULL;
    uint32_t name = keep_text(sum, &frame.name), url = keep_text(sum, &frame.url);
    uint64_t key = make_key(HASH_MULTIPLIER, name, url, keep_text(sum, &frame.qualifier));
    key = hash_with(key, keep_library(sum, &frame.library));
    key = make_key(key, frame.kind, (uint32_t)frame.line, (uint32_t)frame.column);
    frame.id = count_items(&sum->frames);
    frame.script_id = frame.kind == TYCHO_FRAME_LUA ? url : 0;
    return find_item(sum, &sum->frames, key, &frame, sizeof frame);
}

static TychoMemoryKind find_memory_of_root(const TychoFrame *frame) {
    if (strcmp(frame->name, "(native heap)") == 0) return TYCHO_MEMORY_NATIVE;
    return strcmp(frame->name, "(external memory)") == 0 ? TYCHO_MEMORY_EXTERNAL : TYCHO_MEMORY_LUA;
}

SumStack view_sum_push(ViewSum *sum, SumStack caller, SumCall call) {
    if (sum->error != 0) return SUM_FAILED;
    Stack above = ((const Stack *)sum->stacks.items)[caller];
    ViewNode node = {.id = count_items(&sum->nodes) + 1,
                     .parent = above.node,
                     .function = call.frame,
                     .calling_line = call.calling_line};
    uint64_t key = make_key(HASH_MULTIPLIER, node.parent, call.frame, (uint32_t)call.calling_line);
    Stack stack = {.caller = caller, .node = find_item(sum, &sum->nodes, key, &node, sizeof node), .line = call.line};
    const TychoFrame *frame = (const TychoFrame *)sum->frames.items + call.frame;
    if (frame->kind == TYCHO_FRAME_LUA) stack.lua_line = call.line;
    if (frame_is_c(frame)) stack.lua_line = above.lua_line;
    stack.memory = caller == SUM_EMPTY_STACK ? find_memory_of_root(frame) : above.memory;
    key = make_key(HASH_MULTIPLIER, caller, stack.node, (uint32_t)call.line);
    return find_item(sum, &sum->stacks, key, &stack, sizeof stack);
}

uint32_t view_sum_find_node(const ViewSum *sum, SumStack stack) {
    return stack == SUM_FAILED ? SUM_FAILED : ((const Stack *)sum->stacks.items)[stack].node;
}

static const TychoFrame *find_frame_of(const ViewSum *sum, const Stack *stack) {
    return (const TychoFrame *)sum->frames.items + ((const ViewNode *)sum->nodes.items)[stack->node].function;
}

static bool add_to_totals(ViewSum *sum, const int64_t values[static VALUE_COUNT]) {
    for (int value = 0; value < VALUE_COUNT; value++) {
        if (values[value] < 0 || values[value] > LARGEST_TOTAL - sum->totals[value]) fail(sum, ERANGE);
        if (sum->error != 0) return false;
        sum->totals[value] += values[value];
    }
    return true;
}

bool view_sum_add_cost(ViewSum *sum, SumStack index, const ViewCost *added) {
    if (!add_to_totals(sum, added->values)) return false;
    Stack stack = ((const Stack *)sum->stacks.items)[index];
    if (added->line != 0 && added->line != stack.line && index != SUM_EMPTY_STACK) {
        const ViewNode *node = (const ViewNode *)sum->nodes.items + stack.node;
        index = view_sum_push(sum, stack.caller, (SumCall){node->function, added->line, node->calling_line});
        stack.line = added->line;
    }
    Cost cost = {{.node = stack.node, .line = stack.line, .memory = added->memory}, index};
    if (added->memory == TYCHO_MEMORY_LUA) cost.cost.memory = stack.memory;
    if (frame_is_c(find_frame_of(sum, &stack)))
        cost.cost.caller_line = added->caller_line != 0 ? added->caller_line : stack.lua_line;
    if (added->tag != NULL && added->tag[0] != '\0') cost.cost.tag = added->tag;
    uint64_t key = hash_with(HASH_MULTIPLIER, keep_text(sum, &cost.cost.tag));
    key = make_key(key, index, (uint32_t)cost.cost.caller_line, cost.cost.memory);
    uint32_t found = find_item(sum, &sum->costs, key, &cost, sizeof cost);
    if (found == SUM_FAILED) return false;
    int64_t *values = ((Cost *)sum->costs.items)[found].cost.values;
    for (int value = 0; value < VALUE_COUNT; value++) values[value] += added->values[value];
    return true;
}

bool view_sum_add_cache_site(ViewSum *sum, SumFrame frame, const TychoCacheSite *added) {
    CacheSite site = {{.line = added->line, .reason = added->reason}, frame};
    uint64_t key = make_key(HASH_MULTIPLIER, frame, (uint32_t)added->line, keep_text(sum, &site.site.reason));
    uint32_t index = find_item(sum, &sum->cache_sites, key, &site, sizeof site);
    if (index == SUM_FAILED) return false;
    TychoCacheSite *kept = &((CacheSite *)sum->cache_sites.items)[index].site;
    kept->gave_up = kept->gave_up || added->gave_up;
    kept->count += added->count;
    return true;
}

static SumFrame add_special_frame(ViewSum *sum, const char *name) {
    return view_sum_add_frame(sum, &(TychoFrame){.kind = TYCHO_FRAME_SPECIAL, .name = name, .url = ""});
}

ViewSum *view_sum_create(void) {
    ViewSum *sum = calloc(1, sizeof *sum);
    if (sum == NULL) return NULL;
    add_special_frame(sum, "(root)");
    find_item(sum, &sum->nodes, 1, &(ViewNode){.id = 1}, sizeof(ViewNode));
    if (find_item(sum, &sum->stacks, 1, &(Stack){0}, sizeof(Stack)) != SUM_FAILED) return sum;
    view_sum_destroy(sum);
    return NULL;
}

void view_sum_destroy(ViewSum *sum) {
    if (sum == NULL) return;
    text_set_clear(&sum->texts);
    for (uint32_t i = 0; i < count_items(&sum->libraries); i++) free(((TychoLibrary **)sum->libraries.items)[i]);
    release_items(&sum->libraries);
    release_items(&sum->frames);
    release_items(&sum->nodes);
    release_items(&sum->stacks);
    release_items(&sum->costs);
    release_items(&sum->cache_sites);
    free(sum->read_stacks);
    free(sum->read_cache_sites);
    free(sum);
}

int view_sum_error(const ViewSum *sum) {
    return sum->error;
}

// ---- Adding a view ----

typedef struct ViewCopy {
    ViewSum *sum;
    const View *view;
    SumFrame *frames;        // by function
    SumStack *node_stacks;   // by node, for costs that have no stack
    AddressMap known_stacks; // by the address of a TychoStack, so that callers which are shared are followed once
    struct Step {
        const TychoStack *stack;
        uint32_t node;
    } * steps;
} ViewCopy;

static SumStack push_node(const ViewCopy *copy, SumStack caller, uint32_t index, int32_t line) {
    const ViewNode *node = &copy->view->nodes[index];
    return view_sum_push(copy->sum, caller, (SumCall){copy->frames[node->function], line, node->calling_line});
}

static SumStack copy_stack(ViewCopy *copy, const ViewCost *cost) {
    SumStack result = SUM_EMPTY_STACK;
    uint32_t count = 0, node = cost->node;
    const TychoStack *stack = cost->stack;
    for (; node != 0; stack = stack->caller, node = copy->view->nodes[node].parent) {
        const uint32_t *known = stack == NULL ? &copy->node_stacks[node] : NULL;
        if (known == NULL) known = address_map_find(&copy->known_stacks, (uintptr_t)stack);
        if (known != NULL) {
            result = *known;
            break;
        }
        copy->steps[count++] = (struct Step){stack, node};
    }
    while (count-- > 0) {
        result = push_node(copy, result, copy->steps[count].node, copy->steps[count].stack->line);
        if (!address_map_put(&copy->known_stacks, (uintptr_t)copy->steps[count].stack, result)) fail(copy->sum, ENOMEM);
    }
    return result;
}

static void copy_view(ViewCopy *copy) {
    const View *view = copy->view;
    for (uint32_t i = 0; i < view->function_count; i++)
        copy->frames[i] = view_sum_add_frame(copy->sum, view->functions[i].frame);
    for (uint32_t node = 1; node < view->node_count; node++)
        copy->node_stacks[node] = push_node(copy, copy->node_stacks[view->nodes[node].parent], node, 0);
    for (const ViewCost *cost = view->costs; cost < view->costs + view->cost_count; cost++)
        view_sum_add_cost(copy->sum, copy_stack(copy, cost), cost);
    for (size_t i = 0; i < view->cache_site_count; i++) {
        const TychoCacheSite *site = &view->cache_sites[i];
        view_sum_add_cache_site(copy->sum, view_sum_add_frame(copy->sum, site->frame), site);
    }
}

bool view_sum_add(ViewSum *sum, const View *view) {
    ViewCopy copy = {.sum = sum,
                     .view = view,
                     .frames = calloc(view->function_count, sizeof *copy.frames),
                     .node_stacks = calloc(view->node_count, sizeof *copy.node_stacks),
                     .steps = calloc((size_t)view->max_depth + 1, sizeof *copy.steps)};
    if (copy.frames != NULL && copy.node_stacks != NULL && copy.steps != NULL) {
        copy_view(&copy);
    } else {
        fail(sum, ENOMEM);
    }
    free(copy.frames);
    free(copy.node_stacks);
    free(copy.steps);
    address_map_clear(&copy.known_stacks);
    sum->sample_count += view->sample_count;
    sum->dropped_count += view->dropped_count;
    sum->lost_count += view->lost_count;
    sum->dropped_event_count += view->dropped_event_count;
    return sum->error == 0;
}

bool view_sum_add_special(ViewSum *sum, const char *name, int64_t ticks, int64_t nanoseconds) {
    ViewCost cost = {0};
    cost.values[VALUE_TICKS] = ticks;
    cost.values[VALUE_CPU_NANOSECONDS] = cost.values[VALUE_WALL_NANOSECONDS] = nanoseconds;
    sum->sample_count += (uint64_t)ticks;
    SumStack stack = view_sum_push(sum, SUM_EMPTY_STACK, (SumCall){.frame = add_special_frame(sum, name)});
    return view_sum_add_cost(sum, stack, &cost);
}

// ---- Reading ----

static bool read_stacks(ViewSum *sum) {
    free(sum->read_stacks);
    sum->read_stacks = calloc(count_items(&sum->stacks), sizeof *sum->read_stacks);
    if (sum->read_stacks == NULL) return false;
    for (uint32_t i = 0; i < count_items(&sum->stacks); i++) {
        const Stack *stack = (const Stack *)sum->stacks.items + i;
        const TychoStack *caller = stack->caller == SUM_EMPTY_STACK ? NULL : &sum->read_stacks[stack->caller];
        sum->read_stacks[i] = (TychoStack){find_frame_of(sum, stack), stack->line, caller};
    }
    return true;
}

static bool read_cache_sites(ViewSum *sum, View *view) {
    free(sum->read_cache_sites);
    sum->read_cache_sites = calloc((size_t)count_items(&sum->cache_sites) + 1, sizeof *sum->read_cache_sites);
    if (sum->read_cache_sites == NULL) return false;
    view->cache_sites = sum->read_cache_sites;
    view->cache_site_count = count_items(&sum->cache_sites);
    for (size_t i = 0; i < view->cache_site_count; i++) {
        const CacheSite *site = (const CacheSite *)sum->cache_sites.items + i;
        sum->read_cache_sites[i] = site->site;
        sum->read_cache_sites[i].frame = (const TychoFrame *)sum->frames.items + site->frame;
    }
    return true;
}

static bool read_nodes(const ViewSum *sum, View *view) {
    uint32_t node_count = count_items(&sum->nodes), cost_count = count_items(&sum->costs);
    if (!view_reserve(view, node_count, cost_count, count_items(&sum->frames) - 1)) return false;
    // Chains each node's costs together, by their index plus one.
    uint32_t *first_costs = calloc((size_t)node_count + cost_count, sizeof *first_costs);
    if (first_costs == NULL) return false;
    uint32_t *next_costs = first_costs + node_count;
    const Cost *costs = sum->costs.items;
    for (uint32_t i = cost_count; i-- > 0;) {
        next_costs[i] = first_costs[costs[i].cost.node];
        first_costs[costs[i].cost.node] = i + 1;
    }
    for (uint32_t i = 0; i < node_count; i++) {
        const ViewNode *node = (const ViewNode *)sum->nodes.items + i;
        view_add_node(view, *node, (const TychoFrame *)sum->frames.items + node->function);
        for (uint32_t link = first_costs[i]; link != 0; link = next_costs[link - 1]) {
            ViewCost cost = costs[link - 1].cost;
            cost.stack = &sum->read_stacks[costs[link - 1].stack];
            view_add_cost(view, cost);
        }
    }
    free(first_costs);
    return true;
}

bool view_sum_read(ViewSum *sum, View *view) {
    if (sum->error != 0) return false;
    view->sample_count += sum->sample_count;
    view->dropped_count += sum->dropped_count;
    view->lost_count += sum->lost_count;
    view->dropped_event_count += sum->dropped_event_count;
    if (!read_stacks(sum) || !read_cache_sites(sum, view) || !read_nodes(sum, view) || !view_finish(view))
        fail(sum, ENOMEM);
    return sum->error == 0;
}
