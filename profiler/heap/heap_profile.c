// Makes a finished heap profile from a recording, and lets hosts read it. See heap_profile.h.
//
// Invariant: estimates are rounded once, for each site, so that nodes and totals are exact sums of the rows.
#include "profiler/heap/heap_profile.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>

typedef struct LiveEstimate {
    double blocks;
    double bytes;
} LiveEstimate;

typedef struct Builder {
    TychoHeapProfile *profile;
    const HeapRecording *recording;
    const FrameTable *frames;
    bool was_marked;
    uint32_t *node_ids; // by StackId
    LiveEstimate *live; // by site
} Builder;

static uint64_t round_estimate(double estimate) {
    return estimate < 0x1p63 ? (uint64_t)(estimate + 0.5) : (uint64_t)1 << 63;
}

static void add_counts(TychoHeapCounts *sum, const TychoHeapCounts *counts) {
    sum->allocations += counts->allocations;
    sum->frees += counts->frees;
    sum->allocated_bytes += counts->allocated_bytes;
    sum->live_bytes += counts->live_bytes;
}

// Copies the stacks, and merges those that differ only in lines into `functions`, whose ids plus one are the nodes'.
static bool merge_stacks(const Builder *builder, StackTable *functions) {
    const StackTable *stacks = builder->recording->stacks;
    TychoStack *copies = builder->profile->stacks;
    builder->node_ids[STACK_EMPTY] = STACK_EMPTY + 1;
    for (StackId id = STACK_EMPTY + 1; id < stack_table_count_entries(stacks); id++) {
        StackEntry entry = stack_table_get(stacks, id);
        const TychoStack *caller = entry.caller != STACK_EMPTY ? &copies[entry.caller] : NULL;
        copies[id] = (TychoStack){frame_table_get(builder->frames, entry.frame), entry.line, caller};
        StackId merged =
            stack_table_extend(functions, (StackEntry){builder->node_ids[entry.caller] - 1, entry.frame, 0});
        if (merged == STACK_DROPPED && entry.frame != FRAME_DROPPED) return false;
        builder->node_ids[id] = merged + 1;
    }
    return true;
}

static bool copy_nodes(const Builder *builder, const StackTable *functions) {
    uint32_t count = stack_table_count_entries(functions);
    TychoHeapNode *nodes = calloc(count, sizeof *nodes);
    if (nodes == NULL) return false;
    builder->profile->nodes = nodes;
    builder->profile->summary.node_count = count;
    // Backwards, so that each list of children comes out by rising id.
    for (StackId id = count; id-- > 0;) {
        StackEntry entry = stack_table_get(functions, id);
        TychoHeapNode *node = &nodes[id];
        node->id = id + 1;
        node->frame = frame_table_get(builder->frames, entry.frame);
        node->is_builtin = node->frame->kind == TYCHO_FRAME_NATIVE;
        if (id == STACK_EMPTY) continue;
        node->parent_id = entry.caller + 1;
        node->next_sibling_id = nodes[entry.caller].first_child_id;
        nodes[entry.caller].first_child_id = node->id;
    }
    return true;
}

static bool build_tree(const Builder *builder) {
    StackTable *functions = stack_table_create(stack_table_count_entries(builder->recording->stacks));
    bool succeeded = functions != NULL && merge_stacks(builder, functions) && copy_nodes(builder, functions);
    stack_table_destroy(functions);
    return succeeded;
}

static int compare_samples(const void *left, const void *right) {
    return ((const TychoHeapSample *)left)->ordinal < ((const TychoHeapSample *)right)->ordinal ? -1 : 1;
}

static void copy_live_samples(const Builder *builder) {
    const HeapRecording *recording = builder->recording;
    TychoHeapProfile *profile = builder->profile;
    for (uint32_t slot = 0; slot < recording->slot_count; slot++) {
        const HeapSample *sample = &recording->samples[slot];
        if (sample->ordinal == 0 || (builder->was_marked && !sample->is_marked)) continue;
        double weight = heap_recording_sample_weight(recording, sample->bytes);
        double scaled_bytes = weight * (double)sample->bytes;
        if (profile->summary.collected_microseconds != 0 && !heap_recording_found_live(recording, sample)) {
            profile->summary.uncollected_bytes += round_estimate(scaled_bytes);
            continue;
        }
        builder->live[sample->site].blocks += weight;
        builder->live[sample->site].bytes += scaled_bytes;
        uint32_t node_id = builder->node_ids[recording->sites[sample->site].stack];
        profile->samples[profile->summary.sample_count++] =
            (TychoHeapSample){sample->ordinal, node_id, sample->bytes, round_estimate(scaled_bytes), TYCHO_MEMORY_LUA};
    }
    qsort(profile->samples, profile->summary.sample_count, sizeof(TychoHeapSample), compare_samples);
}

// Sums that were taken in another order may round differently, which must not make more live than was allocated.
static TychoHeapCounts count_site(const HeapSite *site, LiveEstimate live) {
    TychoHeapCounts counts = {.allocations = round_estimate(site->allocations),
                              .allocated_bytes = round_estimate(site->allocated_bytes),
                              .live_bytes = round_estimate(live.bytes)};
    uint64_t live_blocks = round_estimate(live.blocks);
    counts.frees = live_blocks < counts.allocations ? counts.allocations - live_blocks : 0;
    if (counts.live_bytes > counts.allocated_bytes) counts.live_bytes = counts.allocated_bytes;
    return counts;
}

static int compare_sites(const void *left_item, const void *right_item) {
    const TychoAllocationSite *left = left_item;
    const TychoAllocationSite *right = right_item;
    if (left->bytes != right->bytes) return left->bytes > right->bytes ? -1 : 1;
    if (left->counts.allocated_bytes != right->counts.allocated_bytes) {
        return left->counts.allocated_bytes > right->counts.allocated_bytes ? -1 : 1;
    }
    if (left->stack != right->stack) return left->stack < right->stack ? -1 : 1;
    return strcmp(left->tag, right->tag);
}

static void copy_sites(const Builder *builder) {
    const HeapRecording *recording = builder->recording;
    TychoHeapProfile *profile = builder->profile;
    for (uint32_t number = 0; number < recording->site_count; number++) {
        const HeapSite *site = &recording->sites[number];
        if (site->allocations == 0) continue;
        TychoAllocationSite row = {.stack = &profile->stacks[site->stack],
                                   .tag = site->tag,
                                   .node_id = builder->node_ids[site->stack],
                                   .counts = count_site(site, builder->live[number])};
        row.bytes = recording->options.shows_allocated ? row.counts.allocated_bytes : row.counts.live_bytes;
        profile->sites[profile->summary.site_count++] = row;
        add_counts(&profile->summary.total, &row.counts);
        add_counts(&profile->nodes[row.node_id - 1].self, &row.counts);
        profile->nodes[row.node_id - 1].self_bytes += row.bytes;
    }
    qsort(profile->sites, profile->summary.site_count, sizeof(TychoAllocationSite), compare_sites);
}

static void sum_descendants(TychoHeapProfile *profile) {
    for (uint32_t index = profile->summary.node_count; index-- > 0;) {
        TychoHeapNode *node = &profile->nodes[index];
        node->total_bytes += node->self_bytes;
        if (node->parent_id != 0) profile->nodes[node->parent_id - 1].total_bytes += node->total_bytes;
    }
}

static bool build(Builder *builder) {
    const HeapRecording *recording = builder->recording;
    TychoHeapProfile *profile = builder->profile;
    uint32_t stack_count = stack_table_count_entries(recording->stacks);
    builder->node_ids = calloc(stack_count, sizeof *builder->node_ids);
    builder->live = calloc(recording->site_count, sizeof *builder->live);
    profile->title = strdup(recording->title != NULL ? recording->title : "");
    profile->stacks = calloc(stack_count, sizeof *profile->stacks);
    profile->sites = calloc(recording->site_count, sizeof *profile->sites);
    profile->samples = calloc((size_t)recording->slot_count + 1, sizeof *profile->samples);
    if (builder->node_ids == NULL || builder->live == NULL || profile->title == NULL || profile->stacks == NULL ||
        profile->sites == NULL || profile->samples == NULL) {
        return false;
    }
    profile->summary = (TychoHeapSummary){
        .title = profile->title,
        .start_microseconds = recording->start_microseconds,
        .end_microseconds = clock_now_microseconds(),
        .interval_bytes = recording->options.interval_bytes,
        .shows_allocated = recording->options.shows_allocated,
        .unique_stack_count = stack_table_count_unique(recording->stacks),
        .dropped_stack_count = stack_table_count_dropped(recording->stacks) + recording->dropped_count,
        .lost_sample_count = recording->lost_count,
        .collected_microseconds = builder->was_marked ? 0 : atomic_load(&recording->collected_microseconds),
        .collection_was_minor = !builder->was_marked && recording->collected.is_minor,
    };
    if (!build_tree(builder)) return false;
    copy_live_samples(builder);
    profile->summary.may_include_garbage =
        !builder->was_marked && (profile->summary.sample_count > 0 || profile->summary.uncollected_bytes > 0);
    copy_sites(builder);
    sum_descendants(profile);
    return true;
}

TychoHeapProfile *heap_profile_create(const HeapRecording *recording, const FrameTable *frames, bool was_marked) {
    TychoHeapProfile *profile = calloc(1, sizeof *profile);
    if (profile == NULL) return NULL;
    Builder builder = {.profile = profile, .recording = recording, .frames = frames, .was_marked = was_marked};
    bool succeeded = build(&builder);
    free(builder.node_ids);
    free(builder.live);
    if (succeeded) return profile;
    heap_profile_destroy(profile);
    return NULL;
}

void heap_profile_destroy(TychoHeapProfile *profile) {
    free(profile->nodes);
    free(profile->samples);
    free(profile->sites);
    free(profile->stacks);
    free(profile->title);
    free(profile);
}

const TychoHeapSummary *Tycho_GetHeapSummary(const TychoHeapProfile *profile) {
    return profile != NULL ? &profile->summary : NULL;
}

const TychoHeapNode *Tycho_GetHeapNode(const TychoHeapProfile *profile, uint32_t id) {
    return profile != NULL && id - 1 < profile->summary.node_count ? &profile->nodes[id - 1] : NULL;
}

const TychoHeapSample *Tycho_GetHeapSample(const TychoHeapProfile *profile, size_t index) {
    return profile != NULL && index < profile->summary.sample_count ? &profile->samples[index] : NULL;
}

const TychoAllocationSite *Tycho_GetAllocationSite(const TychoHeapProfile *profile, size_t index) {
    return profile != NULL && index < profile->summary.site_count ? &profile->sites[index] : NULL;
}
