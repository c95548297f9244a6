// One running CPU recording, and the profile that it becomes. See recording.h.
#include "profiler/cpu/recording.h"

#include "base/clock.h"
#include "base/grow.h"
#include "base/portable.h"
#include "profiler/stacks/stack_capture.h"

#include <string.h>

enum { FIRST_SAMPLE_CAPACITY = 64, MAX_SITES = 1 << 16 };

static bool grow_samples(CpuRecording *recording) {
    size_t capacity = recording->sample_capacity == 0 ? FIRST_SAMPLE_CAPACITY : 2 * recording->sample_capacity;
    if (recording->options.max_samples == 0 && capacity > MAX_UNTHINNED_SAMPLES) return false;
    TychoCpuSample *samples = realloc(recording->samples, capacity * sizeof *samples);
    if (samples == NULL) return false;
    recording->samples = samples;
    recording->sample_capacity = capacity;
    return true;
}

CpuRecording *recording_create(FrameTable *frames, const char *title, const TychoCpuOptions *options) {
    CpuRecording *recording = malloc(sizeof *recording);
    if (recording == NULL) return NULL;
    memset(recording, 0, offsetof(CpuRecording, stack_from_outside));
    recording->options = *options;
    recording->frames = frames;
    recording->tree = call_tree_create();
    recording->title = title != NULL ? strdup(title) : NULL;
    recording->machine = options->is_native ? machine_groups_create() : NULL;
    if (recording->tree != NULL && (title == NULL || recording->title != NULL) &&
        (!options->is_native || recording->machine != NULL) && grow_samples(recording)) {
        return recording;
    }
    recording_destroy(recording);
    return NULL;
}

void recording_destroy(CpuRecording *recording) {
    call_tree_destroy(recording->tree);
    machine_groups_destroy(recording->machine);
    address_map_clear(&recording->site_positions);
    tier_times_clear(&recording->tier_times);
    free(recording->sites);
    free(recording->samples);
    free(recording->title);
    free(recording);
}

void recording_restart(CpuRecording *recording, int64_t now_microseconds) {
    recording->start_unix_microseconds = clock_unix_nanoseconds() / 1000;
    recording->start_microseconds = recording->last_tick_microseconds = now_microseconds;
    call_tree_clear(recording->tree);
    memset(recording->waiting, 0, sizeof recording->waiting);
    if (recording->machine != NULL) machine_groups_clear(recording->machine);
    recording->queued_microseconds = 0;
    recording->sample_count = recording->assigned_count = 0;
    recording->ticks_per_sample = 1;
    recording->ticks_since_sample = 0;
    address_map_clear(&recording->site_positions);
    recording->site_count = 0;
    recording->dropped_event_count = 0;
    tier_times_clear(&recording->tier_times);
}

// DevTools draws a profile from its samples. Keeping every second one, and storing half as many from now on, leaves the
// whole recording there, as if its interval had been twice as long.
static void thin_samples(CpuRecording *recording) {
    recording->sample_count /= 2;
    recording->assigned_count /= 2;
    recording->ticks_per_sample *= 2;
    for (size_t index = 0; index < recording->sample_count; index++) {
        recording->samples[index] = recording->samples[2 * index + 1];
    }
}

static void store_sample(CpuRecording *recording, TychoCpuSample sample) {
    if (recording->options.max_samples != 0 && recording->sample_count >= recording->options.max_samples) return;
    if (recording->sample_count == recording->sample_capacity && !grow_samples(recording)) thin_samples(recording);
    if (++recording->ticks_since_sample < recording->ticks_per_sample) return;
    recording->ticks_since_sample = 0;
    recording->samples[recording->sample_count++] = sample;
}

// `group` is NULL for ticks without a C stack.
static void add_ticks(CpuRecording *recording, int64_t end_microseconds, TickKind kind, uint64_t count,
                      MachineGroup *group) {
    WaitingTicks *waiting = group != NULL ? &group->ticks : &recording->waiting[kind];
    waiting->count += count;
    waiting->microseconds += end_microseconds - recording->last_tick_microseconds;
    recording->last_tick_microseconds = end_microseconds;
    int32_t group_number = group != NULL ? (int32_t)(group - recording->machine->groups) + 1 : 0;
    store_sample(recording, (TychoCpuSample){end_microseconds, kind, group_number});
}

// Adds `count` ticks of equal length.
static void add_ticks_until(CpuRecording *recording, int64_t end_microseconds, TickKind kind, int64_t count,
                            const MachineStack *stack) {
    if (count <= 0) return;
    int64_t step = (end_microseconds - recording->last_tick_microseconds) / count;
    if (!recording_has_waiting_ticks(recording))
        recording->first_waiting_microseconds = end_microseconds - (count - 1) * step;
    MachineGroup *group =
        stack != NULL ? machine_groups_find(recording->machine, recording->frames, stack, kind) : NULL;
    while (count-- > 0) add_ticks(recording, end_microseconds - count * step, kind, 1, group);
}

void recording_add_tick(CpuRecording *recording, int64_t now_microseconds, TickKind kind) {
    add_ticks_until(recording, now_microseconds, kind, 1, NULL);
}

// Turns as much of `*microseconds` as it can into ticks of one interval each.
static void add_whole_ticks(CpuRecording *recording, int64_t *microseconds, TickKind kind, const MachineStack *stack) {
    int64_t interval = recording->options.interval_microseconds, count = *microseconds / interval;
    *microseconds -= count * interval;
    add_ticks_until(recording, recording->last_tick_microseconds + count * interval, kind, count, stack);
}

void recording_add_cpu_time(CpuRecording *recording, int64_t microseconds) {
    recording_add_work(recording, microseconds, NULL);
}

void recording_add_work(CpuRecording *recording, int64_t microseconds, const MachineStack *stack) {
    recording->spare_cpu_microseconds += microseconds;
    add_whole_ticks(recording, &recording->queued_microseconds, TICK_RUNNABLE, stack);
    add_whole_ticks(recording, &recording->spare_cpu_microseconds, TICK_BUSY, stack);
}

void recording_add_instant(CpuRecording *recording, const MachineStack *stack) {
    add_ticks_until(recording, recording->last_tick_microseconds + 1, TICK_BUSY, 1, stack);
}

void recording_add_sleep(CpuRecording *recording, int64_t end_microseconds, TickKind kind, const MachineStack *stack) {
    int64_t interval = recording->options.interval_microseconds;
    end_microseconds -= recording->queued_microseconds;
    int64_t length = end_microseconds - recording->last_tick_microseconds;
    add_ticks_until(recording, end_microseconds, kind, (length + interval / 2) / interval, stack);
}

// Only the first and the last sample of a run are stored. DevTools draws each until the next begins.
static void add_run_of_ticks(CpuRecording *recording, int64_t end_microseconds, TickKind kind, int64_t count) {
    int64_t start = recording->last_tick_microseconds;
    if (count > 0) add_ticks(recording, start + (end_microseconds - start) / count, kind, 1, NULL);
    if (count > 1) add_ticks(recording, end_microseconds, kind, (uint64_t)count - 1, NULL);
}

void recording_add_gap(CpuRecording *recording, int64_t end_microseconds, int64_t count, int64_t busy_microseconds,
                       TickKind kind) {
    int64_t start = recording->last_tick_microseconds, length = end_microseconds - start;
    if (length <= 0) return;
    int64_t interval = recording->options.interval_microseconds;
    if (count <= 0 || count > length) count = length < interval ? 1 : (length + interval / 2) / interval;
    int64_t step = length / count;
    int64_t busy_count = busy_microseconds > 0 ? (busy_microseconds + step / 2) / step : 0;
    if (busy_count > count) busy_count = count;
    add_run_of_ticks(recording, busy_count == count ? end_microseconds : start + busy_count * step, TICK_OTHER_STATES,
                     busy_count);
    add_run_of_ticks(recording, end_microseconds, kind, count - busy_count);
}

bool recording_has_waiting_ticks(const CpuRecording *recording) {
    for (int kind = 0; kind < FIRST_GAP_KIND; kind++) {
        if (recording->waiting[kind].count > 0) return true;
    }
    return recording->machine != NULL && recording->machine->count > 0;
}

// The end of a path down the tree, and the line that its function is at.
typedef struct TreePosition {
    NodeId node;
    int32_t line;
    int32_t lua_line; // the same, except in a C function, where it is that of the nearest Lua caller
} TreePosition;

ALWAYS_INLINE TreePosition descend(CpuRecording *recording, TreePosition from, FrameId frame, int32_t line) {
    int32_t calling_line = recording->options.split_by_calling_line ? from.line : 0;
    TychoFrameKind kind = line == 0 ? frame_table_get(recording->frames, frame)->kind : TYCHO_FRAME_LUA;
    bool is_native = kind == TYCHO_FRAME_NATIVE || kind == TYCHO_FRAME_MACHINE;
    NodeId node = call_tree_descend(recording->tree, from.node, frame, calling_line);
    return (TreePosition){node, line, is_native ? from.lua_line : line};
}

// The stack was read for the recording with the greatest depth, and may have to be cut again for this one.
static TreePosition descend_stack(CpuRecording *recording, const FrameId *frames, const int32_t *lines,
                                  uint32_t count) {
    uint32_t max_depth = recording->options.max_depth;
    TreePosition position = {.node = ROOT_NODE};
    for (uint32_t index = 0; index < count; index++) {
        if (count > max_depth && index == stack_root_frame_count(max_depth)) {
            position = descend(recording, position, FRAME_TRUNCATED, 0);
            index += count - max_depth;
        }
        position = descend(recording, position, frames[index], lines[index]);
    }
    return position;
}

// Only C code can block. Time spent waiting for a processor stays with the function that was kept waiting.
static bool is_idle(const CpuRecording *recording, const Record *stack, TickKind kind) {
    const RecordHeader *header = &stack->header;
    if (kind == TICK_IDLE) return true;
    if (kind == TICK_BUSY || kind == TICK_RUNNABLE || !header->has_slept || header->is_collecting) return false;
    return header->frame_count == 0 ||
           frame_table_get(recording->frames, stack->frames[header->frame_count - 1])->kind != TYCHO_FRAME_LUA;
}

static TreePosition find_position(CpuRecording *recording, const Record *stack, const MachineGroup *group,
                                  bool is_waiting) {
    const RecordHeader *header = &stack->header;
    const lua_State *wanted = recording->options.coroutine;
    MachineGroups *machine = recording->machine;
    TreePosition position = {.node = ROOT_NODE};
    bool lacks_collector = header->is_collecting;
    if (header->frame_count > 0 && wanted != NULL && wanted != header->coroutine) {
        position = descend(recording, position, FRAME_OTHER_COROUTINES, 0);
    } else if (machine != NULL) {
        position = descend_stack(recording, machine->frames, machine->lines,
                                 machine_groups_merge(machine, recording->frames, group, stack));
        lacks_collector = false;
    } else {
        position = descend_stack(recording, stack->frames, stack->lines, header->frame_count);
    }
    if (is_waiting) return descend(recording, position, FRAME_IDLE, 0);
    if (lacks_collector) return descend(recording, position, FRAME_COLLECTOR, 0);
    return position.node == ROOT_NODE ? descend(recording, position, FRAME_PROGRAM, 0) : position;
}

static TreePosition find_gap_position(CpuRecording *recording, TickKind kind) {
    FrameId frame = kind == TICK_OTHER_STATES ? FRAME_OTHER_STATES : kind == TICK_AT_REST ? FRAME_IDLE : FRAME_DROPPED;
    return descend(recording, (TreePosition){.node = ROOT_NODE}, frame, 0);
}

static void count_tier(CpuRecording *recording, const Record *stack, int64_t microseconds) {
    const RecordHeader *header = &stack->header;
    const lua_State *wanted = recording->options.coroutine;
    if (!header->is_in_lua || header->frame_count == 0 || (wanted != NULL && wanted != header->coroutine)) return;
    FrameId frame = stack->frames[header->frame_count - 1];
    if (recording->options.plain_names) frame = frame_table_find_with_plain_name(recording->frames, frame);
    InterpretedLine line = {frame_table_get(recording->frames, frame), stack->lines[header->frame_count - 1],
                            header->reason, microseconds};
    tier_times_add(&recording->tier_times, line);
}

static void assign(CpuRecording *recording, WaitingTicks *waiting, TickKind kind, const Record *stack,
                   const MachineGroup *group) {
    bool is_gap = kind >= FIRST_GAP_KIND;
    bool is_waiting = is_gap || (group != NULL ? kind == TICK_STOPPED : is_idle(recording, stack, kind));
    TreePosition position =
        is_gap ? find_gap_position(recording, kind) : find_position(recording, stack, group, is_waiting);
    int64_t cpu_time = is_waiting || kind == TICK_STOPPED || kind == TICK_RUNNABLE ? 0 : waiting->microseconds;
    TychoLineTicks ticks = {position.lua_line, waiting->count, waiting->microseconds, cpu_time};
    if (!call_tree_add_ticks(recording->tree, position.node, ticks)) {
        position = (TreePosition){.node = call_tree_find_dropped(recording->tree)};
        ticks.line = 0;
        call_tree_add_ticks(recording->tree, position.node, ticks);
    }
    if (!is_waiting) count_tier(recording, stack, waiting->microseconds);
    *waiting = (WaitingTicks){.node = position.node, .line = position.line};
}

// `stack` is not read if only gaps wait.
static void assign_waiting_ticks(CpuRecording *recording, const Record *stack) {
    for (int kind = 0; kind < TICK_KIND_COUNT; kind++) {
        if (recording->waiting[kind].count > 0)
            assign(recording, &recording->waiting[kind], (TickKind)kind, stack, NULL);
    }
    MachineGroups *machine = recording->machine;
    uint32_t group_count = machine != NULL ? machine->count : 0;
    for (uint32_t index = 0; index < group_count; index++) {
        MachineGroup *group = &machine->groups[index];
        assign(recording, &group->ticks, group->kind, stack, group);
    }
    for (; recording->assigned_count < recording->sample_count; recording->assigned_count++) {
        TychoCpuSample *sample = &recording->samples[recording->assigned_count];
        const WaitingTicks *ticks = group_count > 0 && sample->line > 0 ? &machine->groups[sample->line - 1].ticks
                                                                        : &recording->waiting[sample->node_id];
        sample->node_id = ticks->node;
        sample->line = ticks->line;
    }
    if (group_count > 0) machine_groups_clear(machine);
}

static bool reserve_site(CpuRecording *recording) {
    if (recording->site_count == MAX_SITES) return false;
    TychoCacheSite *sites =
        grow_array(recording->sites, recording->site_count, &recording->site_capacity, sizeof *sites);
    if (sites != NULL) recording->sites = sites;
    return sites != NULL;
}

static int compare_sites(const void *left_site, const void *right_site) {
    const TychoCacheSite *left = left_site, *right = right_site;
    if (left->frame != right->frame) return left->frame->id < right->frame->id ? -1 : 1;
    if (left->line != right->line) return left->line < right->line ? -1 : 1;
    return left->gave_up != right->gave_up ? left->gave_up - right->gave_up : strcmp(left->reason, right->reason);
}

static void count_cache_miss(CpuRecording *recording, const Record *record) {
    const lua_State *wanted = recording->options.coroutine;
    if (wanted != NULL && wanted != record->header.coroutine) return;
    FrameId frame = record->frames[0];
    if (recording->options.plain_names) frame = frame_table_find_with_plain_name(recording->frames, frame);
    TychoCacheSite site = {
        frame_table_get(recording->frames, frame), record->lines[0], record->header.gave_up, record->header.reason, 1,
    };
    // Each further reason on the same line takes the next free key.
    uintptr_t key = (uintptr_t)frame << 40 | (uintptr_t)site.line << 8 | 1;
    for (const uint32_t *known; (known = address_map_find(&recording->site_positions, key)) != NULL; key++) {
        if (compare_sites(&recording->sites[*known], &site) != 0) continue;
        recording->sites[*known].count++;
        return;
    }
    if (frame != FRAME_DROPPED && reserve_site(recording) &&
        address_map_put(&recording->site_positions, key, recording->site_count)) {
        recording->sites[recording->site_count++] = site;
    } else {
        recording->dropped_event_count++;
    }
}

void recording_add_record(CpuRecording *recording, const Record *record) {
    (record->header.kind == RECORD_STACK ? assign_waiting_ticks : count_cache_miss)(recording, record);
}

// For a node's `deoptimize_reason`, a cache that stopped updating is preferred to one that only missed.
static bool export_sites(const CpuRecording *recording, TychoCpuProfile *profile) {
    uint32_t count = recording->site_count;
    if (count == 0) return true;
    TychoCacheSite *sites = profile->cache_sites = malloc(count * sizeof *sites);
    if (sites == NULL) return false;
    memcpy(sites, recording->sites, count * sizeof *sites);
    qsort(sites, count, sizeof *sites, compare_sites);
    profile->summary.cache_site_count = count;

    AddressMap worst = {0};
    bool has_room = true;
    for (uint32_t index = 0; index < count && has_room; index++) {
        const uint32_t *known = address_map_find(&worst, (uintptr_t)sites[index].frame);
        if (known != NULL && (sites[*known].gave_up || !sites[index].gave_up)) continue;
        has_room = address_map_put(&worst, (uintptr_t)sites[index].frame, index);
    }
    for (uint32_t index = 0; index < profile->summary.node_count; index++) {
        const uint32_t *known = address_map_find(&worst, (uintptr_t)profile->nodes[index].frame);
        if (known != NULL) profile->nodes[index].deoptimize_reason = sites[*known].reason;
    }
    address_map_clear(&worst);
    return has_room;
}

TychoCpuProfile *recording_finish(CpuRecording *recording, int64_t now_microseconds) {
    TychoCpuProfile *profile = calloc(1, sizeof *profile);
    if (profile == NULL) return NULL;
    assign_waiting_ticks(recording, &recording->stack_from_outside);
    profile->frames = recording->frames;
    profile->lacks_names = recording->options.is_native;
    profile->splits_by_calling_line = recording->options.split_by_calling_line;
    profile->start_unix_microseconds = recording->start_unix_microseconds;
    profile->summary = (TychoCpuSummary){
        .title = strdup(recording->title != NULL ? recording->title : ""),
        .start_microseconds = recording->start_microseconds,
        .end_microseconds = now_microseconds,
        .interval_microseconds = recording->options.interval_microseconds,
        .sample_count = recording->sample_count,
        .dropped_event_count = recording->dropped_event_count,
    };
    if (profile->summary.title == NULL || !call_tree_export(recording->tree, recording->options.plain_names, profile) ||
        !export_sites(recording, profile)) {
        cpu_profile_destroy(profile);
        return NULL;
    }
    profile->samples = recording->samples;
    recording->samples = NULL;
    profile->tier_times = recording->tier_times;
    recording->tier_times = (TierTimes){0};
    recording->sample_count = recording->assigned_count = 0;
    return profile;
}
