// Makes a finished heap profile from a recording, and lets hosts read it. See heap_profile.h.
//
// Invariant: estimates are rounded once, for each site, so that nodes and totals are exact sums of the rows.
#include "profiler/heap/heap_profile.h"

#include "base/clock.h"
#include "profiler/heap/shown_stacks.h"
#include "profiler/malloc/malloc_sampler.h"

#include <stdlib.h>
#include <string.h>

typedef struct LiveEstimate {
    double blocks;
    double bytes;
} LiveEstimate;

typedef struct Builder {
    TychoHeapProfile *profile;
    const HeapRecording *recording;
    FrameTable *frames;
    bool was_marked;
    ShownStacks shown;
    uint32_t *node_ids;               // by shown stack
    LiveEstimate *live[LEDGER_COUNT]; // by site
} Builder;

static uint64_t round_estimate(double estimate) {
    return estimate < 0x1p63 ? (uint64_t)(estimate + 0.5) : INT64_MAX;
}

// A host may declare any external size, any number of times.
static void add_saturating(uint64_t *sum, uint64_t amount) {
    *sum = amount < INT64_MAX - *sum ? *sum + amount : INT64_MAX;
}

static void add_counts(TychoHeapCounts *sum, const TychoHeapCounts *counts) {
    add_saturating(&sum->allocations, counts->allocations);
    add_saturating(&sum->frees, counts->frees);
    add_saturating(&sum->allocated_bytes, counts->allocated_bytes);
    add_saturating(&sum->live_bytes, counts->live_bytes);
}

// Copies the stacks, and merges those that differ only in lines into `functions`, whose ids plus one are the nodes'.
static bool merge_stacks(const Builder *builder, StackTable *functions) {
    const StackTable *stacks = builder->shown.table;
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
    StackTable *functions = stack_table_create(stack_table_count_entries(builder->shown.table));
    bool succeeded = functions != NULL && merge_stacks(builder, functions) && copy_nodes(builder, functions);
    stack_table_destroy(functions);
    return succeeded;
}

static int compare_samples(const void *left, const void *right) {
    return ((const TychoHeapSample *)left)->ordinal < ((const TychoHeapSample *)right)->ordinal ? -1 : 1;
}

// What is sampled of malloc is live until it is freed.
static bool may_be_live(const Builder *builder, int ledger, const HeapSample *sample) {
    if (builder->recording->options.shows_peak) return sample->is_in_peak;
    return sample->ordinal != 0 && (ledger == NATIVE_LEDGER || !builder->was_marked || sample->is_marked);
}

static void copy_live_samples(const Builder *builder, int which) {
    const HeapRecording *recording = builder->recording;
    const HeapLedger *ledger = heap_ledger_of(recording, which);
    TychoHeapProfile *profile = builder->profile;
    bool is_as_of_collection = which == LUA_LEDGER && profile->summary.collected_microseconds != 0;
    for (uint32_t slot = 0; slot < ledger->slot_count; slot++) {
        const HeapSample *sample = &ledger->samples[slot];
        if (!may_be_live(builder, which, sample)) continue;
        double weight = heap_recording_sample_weight(recording, sample->bytes);
        double scaled_bytes = weight * (double)sample->bytes;
        if (is_as_of_collection && !heap_recording_found_live(recording, sample)) {
            add_saturating(&profile->summary.uncollected_bytes, round_estimate(scaled_bytes));
            continue;
        }
        builder->live[which][sample->site].blocks += weight;
        builder->live[which][sample->site].bytes += scaled_bytes;
        profile->samples[profile->summary.sample_count++] =
            (TychoHeapSample){.ordinal = sample->ordinal,
                              .node_id = builder->node_ids[builder->shown.by_site[which][sample->site]],
                              .bytes = sample->bytes,
                              .scaled_bytes = round_estimate(scaled_bytes),
                              .memory = heap_memory_of(which, &ledger->sites[sample->site])};
    }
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

static int compare_places(const void *left_item, const void *right_item) {
    const TychoAllocationSite *left = left_item;
    const TychoAllocationSite *right = right_item;
    if (left->stack != right->stack) return left->stack < right->stack ? -1 : 1;
    if (left->memory != right->memory) return left->memory < right->memory ? -1 : 1;
    return strcmp(left->tag, right->tag);
}

static int compare_sites(const void *left_item, const void *right_item) {
    const TychoAllocationSite *left = left_item;
    const TychoAllocationSite *right = right_item;
    if (left->bytes != right->bytes) return left->bytes > right->bytes ? -1 : 1;
    if (left->counts.allocated_bytes != right->counts.allocated_bytes) {
        return left->counts.allocated_bytes > right->counts.allocated_bytes ? -1 : 1;
    }
    return compare_places(left, right);
}

static void copy_sites(const Builder *builder, int which) {
    const HeapLedger *ledger = heap_ledger_of(builder->recording, which);
    TychoHeapProfile *profile = builder->profile;
    for (uint32_t number = 0; number < ledger->site_count; number++) {
        const HeapSite *site = &ledger->sites[number];
        if (site->allocations == 0) continue;
        StackId stack = builder->shown.by_site[which][number];
        profile->sites[profile->summary.site_count++] =
            (TychoAllocationSite){.stack = &profile->stacks[stack],
                                  .tag = site->tag,
                                  .node_id = builder->node_ids[stack],
                                  .counts = count_site(site, builder->live[which][number]),
                                  .memory = heap_memory_of(which, site)};
    }
}

// Calls at two addresses of one line look alike, as do all those of a function that has no lines.
static void merge_sites(TychoHeapProfile *profile) {
    qsort(profile->sites, profile->summary.site_count, sizeof(TychoAllocationSite), compare_places);
    size_t count = 0;
    for (size_t index = 0; index < profile->summary.site_count; index++) {
        if (count > 0 && compare_places(&profile->sites[count - 1], &profile->sites[index]) == 0) {
            add_counts(&profile->sites[count - 1].counts, &profile->sites[index].counts);
        } else {
            profile->sites[count++] = profile->sites[index];
        }
    }
    profile->summary.site_count = count;
    for (size_t index = 0; index < count; index++) {
        const TychoStack *stack = profile->sites[index].stack;
        bool is_new = index == 0 || stack != profile->sites[index - 1].stack;
        profile->summary.unique_stack_count += is_new && stack != &profile->stacks[STACK_DROPPED];
    }
}

static void sum_sites(TychoHeapProfile *profile) {
    TychoHeapSummary *summary = &profile->summary;
    TychoHeapCounts *parts[] = {[TYCHO_MEMORY_LUA] = &summary->lua,
                                [TYCHO_MEMORY_NATIVE] = &summary->native,
                                [TYCHO_MEMORY_EXTERNAL] = &summary->external};
    for (TychoAllocationSite *row = profile->sites; row < profile->sites + summary->site_count; row++) {
        row->bytes = summary->shows_allocated ? row->counts.allocated_bytes : row->counts.live_bytes;
        add_counts(&summary->total, &row->counts);
        add_counts(parts[row->memory], &row->counts);
        add_counts(&profile->nodes[row->node_id - 1].self, &row->counts);
        add_saturating(&profile->nodes[row->node_id - 1].self_bytes, row->bytes);
    }
    for (uint32_t index = summary->node_count; index-- > 0;) {
        TychoHeapNode *node = &profile->nodes[index];
        add_saturating(&node->total_bytes, node->self_bytes);
        if (node->parent_id != 0) add_saturating(&profile->nodes[node->parent_id - 1].total_bytes, node->total_bytes);
    }
}

static bool reserve(Builder *builder) {
    const HeapLedger *lua = &builder->recording->lua, *native = &builder->recording->native.ledger;
    TychoHeapProfile *profile = builder->profile;
    uint32_t stack_count = stack_table_count_entries(builder->shown.table);
    builder->node_ids = calloc(stack_count, sizeof *builder->node_ids);
    builder->live[LUA_LEDGER] = calloc(lua->site_count, sizeof(LiveEstimate));
    builder->live[NATIVE_LEDGER] = calloc((size_t)native->site_count + 1, sizeof(LiveEstimate));
    profile->title = strdup(builder->recording->title != NULL ? builder->recording->title : "");
    profile->stacks = calloc(stack_count, sizeof *profile->stacks);
    profile->sites = calloc((size_t)lua->site_count + native->site_count, sizeof *profile->sites);
    profile->samples = calloc((size_t)lua->slot_count + native->slot_count + 1, sizeof *profile->samples);
    return builder->node_ids != NULL && builder->live[LUA_LEDGER] != NULL && builder->live[NATIVE_LEDGER] != NULL &&
           profile->title != NULL && profile->stacks != NULL && profile->sites != NULL && profile->samples != NULL;
}

static void begin_summary(const Builder *builder) {
    const HeapRecording *recording = builder->recording;
    const TychoHeapOptions *options = &recording->options;
    TychoHeapSummary *summary = &builder->profile->summary;
    *summary = (TychoHeapSummary){
        .title = builder->profile->title,
        .start_microseconds = recording->start_microseconds,
        .end_microseconds = clock_now_microseconds(),
        .interval_bytes = options->interval_bytes,
        .shows_allocated = options->shows_allocated,
        .shows_peak = options->shows_peak,
        .is_native = options->is_native,
        .collected_microseconds = builder->was_marked ? 0 : atomic_load(&recording->collected_microseconds),
        .collection_was_minor = !builder->was_marked && recording->collected.is_minor,
        .peak_microseconds = options->shows_peak ? recording->peak.microseconds : 0,
        .peak_bytes = recording->peak.bytes,
    };
    for (int which = 0; which < LEDGER_COUNT; which++) {
        const HeapLedger *ledger = heap_ledger_of(recording, which);
        if (ledger->stacks == NULL) continue;
        summary->dropped_stack_count += stack_table_count_dropped(ledger->stacks) + ledger->dropped_count;
        summary->lost_sample_count += ledger->lost_count;
    }
}

static bool build(Builder *builder) {
    TychoHeapProfile *profile = builder->profile;
    TychoHeapSummary *summary = &profile->summary;
    if (!shown_stacks_make(builder->recording, builder->frames, &builder->shown) || !reserve(builder)) return false;
    begin_summary(builder);
    if (!build_tree(builder)) return false;
    copy_live_samples(builder, LUA_LEDGER);
    summary->may_include_garbage =
        !builder->was_marked && !summary->shows_peak && (summary->sample_count > 0 || summary->uncollected_bytes > 0);
    copy_live_samples(builder, NATIVE_LEDGER);
    qsort(profile->samples, summary->sample_count, sizeof(TychoHeapSample), compare_samples);

    for (int which = 0; which < LEDGER_COUNT; which++) copy_sites(builder, which);
    merge_sites(profile);
    sum_sites(profile);
    qsort(profile->sites, summary->site_count, sizeof(TychoAllocationSite), compare_sites);
    return true;
}

TychoHeapProfile *heap_profile_create(const HeapRecording *recording, FrameTable *frames, bool was_marked) {
    TychoHeapProfile *profile = calloc(1, sizeof *profile);
    if (profile == NULL) return NULL;
    Builder builder = {.profile = profile, .recording = recording, .frames = frames, .was_marked = was_marked};
    malloc_sampler_pause(); // qsort allocates
    bool succeeded = build(&builder);
    malloc_sampler_resume();
    shown_stacks_release(&builder.shown);
    free(builder.node_ids);
    for (int which = 0; which < LEDGER_COUNT; which++) free(builder.live[which]);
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
