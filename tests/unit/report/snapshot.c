// The analysis of snapshots on random graphs, against what follows directly from the definitions.
#include "cli/report/snapshot/retention.h"
#include "cli/report/snapshot/sharing.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum { MAX_OBJECTS = 40, MAX_REFERENCES = 6, NAME_COUNT = 6, GRAPH_COUNT = 1500 };

static ObjectGraph create_graph(uint32_t object_count, uint32_t reference_room) {
    ObjectGraph graph = {
        .objects = calloc(object_count + 1, sizeof(GraphObject)),
        .references = calloc(reference_room, sizeof(Reference)),
        .text = calloc(NAME_COUNT, 2),
        .text_ends = calloc(NAME_COUNT, sizeof(size_t)),
        .object_count = object_count,
        .name_count = NAME_COUNT,
    };
    for (size_t name = 0; name < NAME_COUNT; name++) {
        graph.text[2 * name] = (char)('a' + name);
        graph.text_ends[name] = 2 * name + 2;
    }
    return graph;
}

static uint32_t pick(unsigned *seed, uint32_t count) {
    return (uint32_t)rand_r(seed) % count;
}

// Half of the references lead to a near object, which makes for deep dominator trees.
static ObjectGraph create_random_graph(unsigned seed) {
    static const ReferenceKind kinds[] = {REFERENCE_PROPERTY, REFERENCE_PROPERTY, REFERENCE_ELEMENT,
                                          REFERENCE_VARIABLE, REFERENCE_INTERNAL, REFERENCE_WEAK};
    uint32_t count = 1 + pick(&seed, MAX_OBJECTS);
    uint32_t most_references = 1 + pick(&seed, MAX_REFERENCES);
    ObjectGraph graph = create_graph(count, count * MAX_REFERENCES);
    for (uint32_t object = 0; object < count; object++) {
        graph.objects[object] =
            (GraphObject){OBJECT_NAMED, pick(&seed, NAME_COUNT), object, 1 + pick(&seed, 999), graph.reference_count};
        for (uint32_t left = 1 + pick(&seed, most_references); left > 0; left--) {
            uint32_t target = pick(&seed, 2) == 0 ? pick(&seed, count) : (object + 1 + pick(&seed, 2)) % count;
            graph.references[graph.reference_count++] =
                (Reference){kinds[pick(&seed, 6)], target, pick(&seed, NAME_COUNT)};
        }
    }
    graph.objects[count].first_reference = graph.reference_count;
    cr_assert(retention_apply(&graph));
    return graph;
}

static uint64_t reach(const ObjectGraph *graph, uint32_t object, uint64_t seen) {
    if (seen >> object & 1) return seen;
    seen |= UINT64_C(1) << object;
    for (const Reference *at = references_begin(graph, object); at < references_end(graph, object); at++) {
        if (at->kind != REFERENCE_WEAK) seen = reach(graph, at->target, seen);
    }
    return seen;
}

// A bit for each object that would be freed if `object` went.
static uint64_t find_freed(const ObjectGraph *graph, uint32_t object) {
    uint64_t bit = UINT64_C(1) << object;
    return (~reach(graph, ROOT_OBJECT, bit) | bit) & ((UINT64_C(1) << graph->object_count) - 1);
}

static uint64_t sum_bytes(const ObjectGraph *graph, uint64_t objects) {
    uint64_t bytes = 0;
    for (uint32_t object = 0; object < graph->object_count; object++) {
        if (objects >> object & 1) bytes += graph->objects[object].bytes;
    }
    return bytes;
}

typedef struct Trial {
    ObjectGraph graph;
    Dominators dominators;
    Groups groups;
    uint32_t *group_of;
} Trial;

static void trial_create(Trial *trial, unsigned seed) {
    *trial = (Trial){.graph = create_random_graph(seed)};
    trial->group_of = groups_add(&trial->groups, &trial->graph, SIDE_AFTER);
    cr_assert(dominators_find(&trial->graph, &trial->dominators));
}

static void trial_release(Trial *trial) {
    free(trial->group_of);
    groups_release(&trial->groups);
    dominators_release(&trial->dominators);
    object_graph_release(&trial->graph);
}

Test(snapshot, an_object_dominates_and_retains_what_would_be_freed_without_it) {
    for (unsigned seed = 1; seed <= GRAPH_COUNT; seed++) {
        Trial trial;
        trial_create(&trial, seed);
        const ObjectGraph *graph = &trial.graph;
        cr_assert(groups_sum_retained(&trial.groups, graph, trial.group_of, &trial.dominators));
        uint64_t *sizes = dominators_sum_sizes(graph, &trial.dominators);

        uint64_t dominated[MAX_OBJECTS] = {0};
        for (uint32_t object = 0; object < graph->object_count; object++) {
            for (uint32_t at = object; !(dominated[at] >> object & 1); at = trial.dominators.of[at]) {
                dominated[at] |= UINT64_C(1) << object;
            }
        }
        uint64_t freed_by_group[NAME_COUNT] = {0};
        for (uint32_t object = 0; object < graph->object_count; object++) {
            uint64_t freed = find_freed(graph, object);
            freed_by_group[trial.group_of[object]] |= freed;
            if (dominated[object] != freed || sizes[object] != sum_bytes(graph, freed)) {
                cr_assert_fail("seed %u, object %u", seed, object);
            }
        }
        for (uint32_t group = 0; group < trial.groups.count; group++) {
            if (trial.groups.groups[group].retained_bytes != sum_bytes(graph, freed_by_group[group])) {
                cr_assert_fail("seed %u, group %u", seed, group);
            }
        }
        free(sizes);
        trial_release(&trial);
    }
}

Test(snapshot, holders_count_no_byte_twice_and_retain_what_their_objects_do) {
    unsigned checked_count = 0;
    for (unsigned seed = 1; seed <= GRAPH_COUNT; seed++) {
        Trial trial;
        trial_create(&trial, seed);
        const ObjectGraph *graph = &trial.graph;
        PathTree tree;
        Holders holders = {0};
        cr_assert(path_tree_create(&tree, graph, trial.group_of, NULL) && holders_find(&holders, NULL, &tree));
        Sharing *sharings = sharing_find(&holders, &trial.dominators);

        int64_t total = 0;
        for (uint32_t number = 0; number < holders.count; number++) {
            const Holder *holder = &holders.holders[number];
            total += holder->bytes[SIDE_AFTER];
            if (sharings[number].retained_bytes > holder->bytes[SIDE_AFTER]) cr_assert_fail("seed %u", seed);
            if (holder->has_holders_below || !place_is_one_object(&holder->place)) continue;
            uint64_t freed = find_freed(graph, holder->place.sides[SIDE_AFTER].largest);
            if ((uint64_t)sharings[number].retained_bytes != sum_bytes(graph, freed)) cr_assert_fail("seed %u", seed);
            checked_count++;
        }
        if ((uint64_t)total > sum_bytes(graph, UINT64_MAX)) cr_assert_fail("seed %u", seed);
        free(sharings);
        holders_release(&holders);
        path_tree_release(&tree);
        trial_release(&trial);
    }
    cr_expect_gt(checked_count, GRAPH_COUNT);
}

// Every link also refers back to the second, which would take quadratic time without path compression.
Test(snapshot, a_chain_of_a_million_needs_no_deep_recursion) {
    enum { LENGTH = 1000000 };
    ObjectGraph graph = create_graph(LENGTH, 2 * LENGTH);
    for (uint32_t object = 0; object < LENGTH; object++) {
        graph.objects[object] = (GraphObject){OBJECT_NAMED, 0, object, 8, graph.reference_count};
        graph.references[graph.reference_count++] = (Reference){REFERENCE_PROPERTY, (object + 1) % LENGTH, 0};
        graph.references[graph.reference_count++] = (Reference){REFERENCE_PROPERTY, 1, 1};
    }
    graph.objects[LENGTH].first_reference = graph.reference_count;
    Dominators dominators = {0};
    cr_assert(retention_apply(&graph) && dominators_find(&graph, &dominators));
    uint64_t *sizes = dominators_sum_sizes(&graph, &dominators);
    cr_expect_eq(sizes[LENGTH / 4], 8 * LENGTH * 3 / 4);
    free(sizes);
    dominators_release(&dominators);
    object_graph_release(&graph);
}
