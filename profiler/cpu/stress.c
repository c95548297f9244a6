// Samples at every chance. See stress.h.
#include "profiler/cpu/stress.h"

#include "profiler/cpu/state_samples.h"
#include "vm/observe/samples.h"

#include <assert.h>
#include <stdlib.h>

// Past this depth, a walk at every instruction would make a recursion take quadratic time. Both ends of a stack are
// then read only now and then.
enum { MAX_DEPTH = 16, SAMPLES_BETWEEN_WHOLE_WALKS = 1024 };

typedef struct Stress {
    ProfilerPart part;
    CpuRecording *recording;
    uint64_t sample_count;
    uint64_t next_whole_walk;
    TickRing ring;
    Record captured;
    Record popped;
} Stress;

static void destroy_stress(ProfilerPart *part) {
    Stress *stress = (Stress *)part;
    TychoCpuProfile *profile = recording_finish(stress->recording, (int64_t)stress->sample_count);
    assert(profile != NULL && profile->summary.tick_count == stress->sample_count);
    cpu_profile_destroy(profile);
    recording_destroy(stress->recording);
    free(stress);
}

static const PartType part_type = {.destroy = destroy_stress};

void cpu_stress_start(lua_State *L) {
    if (!observe_wants_every_sample(L)) return;
    Profiler *profiler = profiler_open(L);
    if (cpu_profiler_open(profiler) == NULL || profiler_find_part(profiler, &part_type) != NULL) return;
    Stress *stress = calloc(1, sizeof *stress);
    if (stress == NULL) return;
    stress->recording = recording_create(profiler->frames, NULL, &(TychoCpuOptions){.max_depth = MAX_DEPTH});
    if (stress->recording == NULL) {
        free(stress);
        return;
    }
    recording_restart(stress->recording, 0);
    profiler_add_part(profiler, &stress->part, &part_type);
    observe_request_sample(profiler->observation);
}

// A frame whose pc is stale, or another function's, tends to be at a line above its own first.
static void check_lines(const FrameTable *frames, const Record *stack) {
    for (uint32_t index = 0; index < stack->header.frame_count; index++) {
        const TychoFrame *frame = frame_table_get(frames, stack->frames[index]);
        int32_t line = stack->lines[index];
        assert(line == 0 || (frame->kind == TYCHO_FRAME_LUA && line >= frame->line));
        (void)frame, (void)line;
    }
}

void cpu_stress_sample(Profiler *profiler, const SamplePoint *point) {
    Stress *stress = (Stress *)profiler_find_part(profiler, &part_type);
    if (stress == NULL) return;
    StackRequest request = {.max_depth = MAX_DEPTH, .keeps_leaf_only = stress->sample_count < stress->next_whole_walk};
    state_samples_read_stack(profiler, point, request, true, &stress->captured);
    if (stress->captured.header.frame_count > MAX_DEPTH && !request.keeps_leaf_only) {
        stress->next_whole_walk = stress->sample_count + SAMPLES_BETWEEN_WHOLE_WALKS;
    }
    check_lines(profiler->frames, &stress->captured);
    recording_add_tick(stress->recording, (int64_t)++stress->sample_count, TICK_BUSY);
    tick_ring_push(&stress->ring, &stress->captured);
    while (tick_ring_pop(&stress->ring, &stress->popped)) recording_add_record(stress->recording, &stress->popped);
    observe_request_sample(profiler->observation);
}

uint64_t cpu_stress_count_samples(const Profiler *profiler) {
    const Stress *stress = (const Stress *)profiler_find_part(profiler, &part_type);
    return stress != NULL ? stress->sample_count : 0;
}
