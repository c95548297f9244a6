// See timeline.h.
#include "profiler/heap/timeline/timeline.h"

#include "base/clock.h"
#include "base/grow.h"
#include "base/hash.h"
#include "profiler/heap/timeline/allocation_tree.h"
#include "vm/observe/allocations.h"

#include <errno.h>

#define NONE UINT32_MAX

// The cells are spread over many maps, since one would stop the program for long each time that it grew.
enum { SHARD_BITS = 8, SHARD_COUNT = 1 << SHARD_BITS, SHARD_STRIDE_BITS = 14 };

typedef struct Interval {
    uint64_t bytes;
    uint32_t object_count;
    uint32_t next_id; // of those that were set aside
    uint32_t last_id;
    uint32_t next_changed; // in the timeline's list, or NONE
    bool has_changed;
    int64_t end_microseconds; // since the start
} Interval;

// A cell that has not been freed.
typedef struct Birth {
    uint32_t interval; // or in a free one, the next that is free, or NONE
    uint32_t bytes;
    uint32_t tree_node : 31;
    uint32_t is_object : 1;
} Birth;

struct Timeline {
    ProfilerPart part;
    Profiler *profiler;
    AllocationTree *tree; // NULL unless it records stacks
    int64_t start_microseconds;
    int64_t start_unix_microseconds;

    Interval *intervals; // the closed ones, and then the open one
    uint32_t closed_count;
    uint32_t interval_capacity;
    uint32_t first_changed;

    Birth *births;
    uint32_t birth_count;
    uint32_t birth_capacity;
    uint32_t first_free_birth;
    AddressMap shards[SHARD_COUNT]; // a cell's position in `births`
};

// ---- Intervals ----

static void note_change(Timeline *timeline, uint32_t number) {
    Interval *interval = &timeline->intervals[number];
    if (interval->has_changed || number == timeline->closed_count) return;
    interval->has_changed = true;
    interval->next_changed = timeline->first_changed;
    timeline->first_changed = number;
}

static bool close_interval(Timeline *timeline, uint32_t id_count) {
    Interval *intervals =
        grow_array(timeline->intervals, timeline->closed_count + 1, &timeline->interval_capacity, sizeof *intervals);
    if (intervals == NULL) return false;
    timeline->intervals = intervals;
    Interval *interval = &intervals[timeline->closed_count];
    interval->next_id = census_set_ids_aside(timeline->profiler, id_count);
    if (interval->next_id == 0) return false;
    interval->last_id = interval->next_id + 2 * id_count - 2;
    interval->end_microseconds = clock_now_microseconds() - timeline->start_microseconds;
    intervals[++timeline->closed_count] = (Interval){0};
    if (interval->bytes > 0) note_change(timeline, timeline->closed_count - 1);
    return true;
}

bool timeline_close_interval(Timeline *timeline) {
    return close_interval(timeline, timeline->intervals[timeline->closed_count].object_count);
}

uint32_t timeline_last_id(const Timeline *timeline) {
    return timeline->intervals[timeline->closed_count - 1].last_id;
}

int64_t timeline_last_unix_microseconds(const Timeline *timeline) {
    return timeline->start_unix_microseconds + timeline->intervals[timeline->closed_count - 1].end_microseconds;
}

void timeline_write_changes(Timeline *timeline, Json *json) {
    while (timeline->first_changed != NONE) {
        Interval *interval = &timeline->intervals[timeline->first_changed];
        json_unsigned(json, timeline->first_changed);
        json_unsigned(json, interval->object_count);
        json_unsigned(json, interval->bytes);
        interval->has_changed = false;
        timeline->first_changed = interval->next_changed;
    }
}

// ---- Cells ----

static AddressMap *find_shard(Timeline *timeline, const HeapCell *cell) {
    return &timeline->shards[((uintptr_t)cell >> SHARD_STRIDE_BITS) * HASH_MULTIPLIER >> (64 - SHARD_BITS)];
}

static const Birth *find_birth(Timeline *timeline, const HeapCell *cell) {
    const uint32_t *position = address_map_find(find_shard(timeline, cell), (uintptr_t)cell);
    return position != NULL ? &timeline->births[*position] : NULL;
}

static void free_birth(Timeline *timeline, uint32_t position) {
    timeline->births[position].interval = timeline->first_free_birth;
    timeline->first_free_birth = position;
}

static void forget(Timeline *timeline, uint32_t position) {
    Birth birth = timeline->births[position];
    timeline->intervals[birth.interval].bytes -= birth.bytes;
    timeline->intervals[birth.interval].object_count -= birth.is_object;
    note_change(timeline, birth.interval);
    free_birth(timeline, position);
}

// Returns NULL if there is no memory.
static Birth *add_birth(Timeline *timeline, const HeapCell *cell) {
    if (timeline->first_free_birth == NONE) {
        Birth *births = grow_array(timeline->births, timeline->birth_count, &timeline->birth_capacity, sizeof *births);
        if (births == NULL) return NULL;
        timeline->births = births;
        free_birth(timeline, timeline->birth_count++);
    }
    if (!address_map_put(find_shard(timeline, cell), (uintptr_t)cell, timeline->first_free_birth)) return NULL;
    Birth *birth = &timeline->births[timeline->first_free_birth];
    timeline->first_free_birth = birth->interval;
    return birth;
}

// An object that there is no memory to note gets an id of the interval in which a census finds it.
static void on_allocation(void *context, lua_State *L, const HeapCell *cell, size_t bytes) {
    Timeline *timeline = context;
    int host_error = errno;
    Birth *birth = add_birth(timeline, cell);
    if (birth != NULL) {
        bool is_object = !heap_cell_is_block(cell);
        *birth = (Birth){timeline->closed_count, bytes < UINT32_MAX ? (uint32_t)bytes : UINT32_MAX, 0, is_object};
        if (timeline->tree != NULL)
            birth->tree_node = allocation_tree_add(timeline->tree, L, is_object, bytes) & INT32_MAX;
        timeline->intervals[birth->interval].bytes += birth->bytes;
        timeline->intervals[birth->interval].object_count += is_object;
    }
    errno = host_error;
}

static void on_free(void *context, const HeapCell *cell) {
    uint32_t position;
    if (address_map_take(find_shard(context, cell), (uintptr_t)cell, &position)) forget(context, position);
}

static void on_move(void *context, const HeapCell *from, const HeapCell *to) {
    int host_error = errno;
    uint32_t position;
    if (address_map_take(find_shard(context, from), (uintptr_t)from, &position) &&
        !address_map_put(find_shard(context, to), (uintptr_t)to, position))
        forget(context, position);
    errno = host_error;
}

static uint32_t take_id(void *context, const HeapCell *cell) {
    Timeline *timeline = context;
    const Birth *birth = find_birth(timeline, cell);
    if (birth == NULL || birth->interval == timeline->closed_count) return 0;
    Interval *interval = &timeline->intervals[birth->interval];
    if (interval->next_id > interval->last_id) return 0;
    interval->next_id += 2;
    return interval->next_id - 2;
}

// ---- Totals from a census ----

static Interval *find_interval(const Timeline *timeline, uint32_t id) {
    uint32_t low = 0;
    for (uint32_t high = timeline->closed_count - 1; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (timeline->intervals[middle].last_id < id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return &timeline->intervals[low];
}

static void count_census(Timeline *timeline, const Census *census) {
    for (uint32_t number = 0; number < timeline->closed_count; number++) {
        if (timeline->intervals[number].bytes > 0) note_change(timeline, number);
        timeline->intervals[number].bytes = timeline->intervals[number].object_count = 0;
    }
    for (size_t number = 0; number < census->objects->count; number++) {
        Interval *interval = find_interval(timeline, census->ids[number]);
        interval->bytes += census->sizes[number];
        interval->object_count++;
        note_change(timeline, (uint32_t)(interval - timeline->intervals));
    }
}

static int close_by_census(Timeline *timeline, lua_State *L) {
    if (!heap_walk_begin(L)) return ENOMEM;
    Census census;
    int error = census_take(timeline->profiler, L, &census);
    if (error == 0 && !close_interval(timeline, 0)) error = ENOMEM;
    if (error == 0) count_census(timeline, &census);
    census_release(&census);
    heap_walk_end(L);
    return error;
}

int timeline_settle(Timeline *timeline, lua_State *L) {
    observe_set_allocation_tracker(timeline->profiler->observation, NULL, NULL);
    return close_by_census(timeline, L);
}

// ---- The snapshot ----

static void write_sections(void *context, Json *json, Graph *graph) {
    const Timeline *timeline = context;
    if (timeline->tree != NULL) allocation_tree_write(timeline->tree, json, graph);
    json_begin_array(json_key(json, "samples"));
    for (uint32_t number = 0; number < timeline->closed_count; number++) {
        json_integer(json, timeline->intervals[number].end_microseconds - timeline->intervals[0].end_microseconds);
        json_unsigned(json, timeline->intervals[number].last_id);
    }
    json_end_array(json);
}

static uint32_t find_trace_node(void *context, const HeapCell *cell) {
    const Birth *birth = find_birth(context, cell);
    return birth != NULL ? birth->tree_node : 0;
}

SnapshotExtension timeline_extend_snapshot(Timeline *timeline) {
    uint32_t function_count = timeline->tree != NULL ? allocation_tree_count_functions(timeline->tree) : 0;
    return (SnapshotExtension){timeline, write_sections, function_count, find_trace_node};
}

// ---- Its life ----

static void destroy(ProfilerPart *part) {
    Timeline *timeline = (Timeline *)part;
    observe_set_allocation_tracker(timeline->profiler->observation, NULL, NULL);
    census_set_id_source(timeline->profiler, NULL, NULL);
    for (size_t shard = 0; shard < SHARD_COUNT; shard++) address_map_clear(&timeline->shards[shard]);
    allocation_tree_destroy(timeline->tree);
    free(timeline->births);
    free(timeline->intervals);
    free(timeline);
}

static const PartType part_type = {.destroy = destroy};

int timeline_start(lua_State *L, bool records_stacks, Timeline **out_timeline) {
    static const AllocationTracker tracker = {on_allocation, on_free, on_move};
    Profiler *profiler = profiler_open(L);
    if (profiler_find_part(profiler, &part_type) != NULL) return EBUSY;
    Timeline *timeline = profiler != NULL ? malloc(sizeof *timeline) : NULL;
    if (timeline == NULL) return ENOMEM;
    *timeline = (Timeline){.profiler = profiler,
                           .tree = records_stacks ? allocation_tree_create(profiler) : NULL,
                           .start_microseconds = clock_now_microseconds(),
                           .start_unix_microseconds = clock_unix_nanoseconds() / 1000,
                           .intervals = calloc(1, sizeof(Interval)),
                           .interval_capacity = 1,
                           .first_changed = NONE,
                           .first_free_birth = NONE};
    bool has_memory = timeline->intervals != NULL && (timeline->tree != NULL || !records_stacks);
    int error = has_memory ? close_by_census(timeline, L) : ENOMEM;
    if (error != 0) {
        destroy(&timeline->part);
        return error;
    }
    profiler_add_part(profiler, &timeline->part, &part_type);
    census_set_id_source(profiler, take_id, timeline);
    observe_set_allocation_tracker(profiler->observation, &tracker, timeline);
    *out_timeline = timeline;
    return 0;
}

void timeline_destroy(Timeline *timeline) {
    profiler_remove_part(timeline->profiler, &timeline->part);
    destroy(&timeline->part);
}
