// Starting and stopping CPU recordings, by handle for the layers above and by title for the host.
#include "profiler/cpu/cpu_profiler.h"

#include "profiler/cpu/machine_tree.h"
#include "profiler/cpu/sampler.h"
#include "profiler/state/options_struct.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_INTERVAL_MICROSECONDS = 1000, DEFAULT_MAX_DEPTH = 256 };

// A sample with native frames takes two interrupts and a signal, which can cost 70 microseconds in a virtual machine.
enum { NATIVE_INTERVAL_MICROSECONDS = 4000, MIN_NATIVE_INTERVAL_MICROSECONDS = 1000 };

static void lock(CpuProfiler *cpu) {
    mutex_lock(&cpu->profiler->lock);
}

static void unlock(CpuProfiler *cpu) {
    mutex_unlock(&cpu->profiler->lock);
}

static void delete_profiles(CpuProfiler *cpu) {
    while (cpu->profile_count > 0) cpu_profile_destroy(cpu->profiles[--cpu->profile_count]);
}

static void destroy_part(ProfilerPart *part) {
    CpuProfiler *cpu = (CpuProfiler *)part;
    sampler_detach(cpu);
    while (cpu->hidden_profiles != NULL) Tycho_DeleteCpuProfile(cpu->hidden_profiles);
    delete_profiles(cpu);
    free(cpu->profiles);
    free(cpu);
}

static void reset_part_in_child(ProfilerPart *part) {
    sampler_reset_state_in_child((CpuProfiler *)part);
}

static void set_paused(ProfilerPart *part, bool is_paused) {
    sampler_set_paused((CpuProfiler *)part, is_paused);
}

const PartType cpu_part_type = {
    .destroy = destroy_part, .set_paused = set_paused, .reset_in_child = reset_part_in_child};

CpuProfiler *cpu_profiler_open(Profiler *profiler) {
    if (profiler == NULL) return NULL;
    CpuProfiler *cpu = (CpuProfiler *)profiler_find_part(profiler, &cpu_part_type);
    if (cpu != NULL) return cpu;
    cpu = calloc(1, sizeof *cpu);
    if (cpu == NULL) return NULL;
    cpu->profiler = profiler;
    cpu->base_interval_microseconds = 1;
    if (!sampler_attach(cpu)) {
        free(cpu);
        return NULL;
    }
    profiler_add_part(profiler, &cpu->part, &cpu_part_type);
    return cpu;
}

static CpuProfiler *find_cpu(lua_State *L) {
    return (CpuProfiler *)profiler_find_part(profiler_find(L), &cpu_part_type);
}

static bool complete_options(const TychoCpuOptions *given, uint64_t base, TychoCpuOptions *options) {
    if (!options_struct_read(options, sizeof *options, given)) return false;
    if (options->max_depth == 0) options->max_depth = DEFAULT_MAX_DEPTH;
    uint64_t interval = options->interval_microseconds;
    if (interval == 0) interval = options->is_native ? NATIVE_INTERVAL_MICROSECONDS : DEFAULT_INTERVAL_MICROSECONDS;
    if (options->is_native && interval < MIN_NATIVE_INTERVAL_MICROSECONDS) interval = MIN_NATIVE_INTERVAL_MICROSECONDS;
    interval = (interval + base - 1) / base * base;
    options->interval_microseconds = (uint32_t)interval;
    return interval <= UINT32_MAX && options->max_depth <= TYCHO_MAX_DEPTH;
}

// `title` and `group` may be NULL.
static TychoStatus start(CpuProfiler *cpu, lua_State *L, const char *title, const CpuGroup *group,
                         const TychoCpuOptions *given, CpuRecording **out) {
    *out = NULL;
    TychoCpuOptions options;
    uint32_t base = group != NULL ? 1 : atomic_load(&cpu->base_interval_microseconds);
    if (!complete_options(given, base, &options)) return TYCHO_ERROR_INVALID_ARGUMENT;
    if (options.is_native && !machine_stack_prepare()) return TYCHO_ERROR_NOT_SUPPORTED;
    CpuRecording *recording = recording_create(cpu->profiler->frames, title, &options);
    if (recording == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    recording->group = group;
    TychoStatus status = sampler_add(cpu, L, recording);
    if (status == TYCHO_OK) {
        *out = recording;
    } else {
        recording_destroy(recording);
    }
    return status;
}

TychoStatus cpu_profiler_start(CpuProfiler *cpu, lua_State *L, const TychoCpuOptions *options, CpuRecording **out) {
    return start(cpu, L, NULL, NULL, options, out);
}

TychoStatus cpu_profiler_start_in_group(CpuProfiler *cpu, const CpuGroup *group, const TychoCpuOptions *options,
                                        CpuRecording **out) {
    return start(cpu, NULL, NULL, group, options, out);
}

TychoStatus cpu_profiler_finish(CpuProfiler *cpu, lua_State *L, CpuRecording *recording, TychoCpuProfile **out) {
    *out = sampler_finish(cpu, L, recording);
    return *out != NULL ? TYCHO_OK : TYCHO_ERROR_OUT_OF_MEMORY;
}

TychoStatus cpu_profiler_stop(CpuProfiler *cpu, lua_State *L, CpuRecording *recording, TychoCpuProfile **out) {
    TychoStatus status = cpu_profiler_finish(cpu, L, recording, out);
    if (status != TYCHO_OK) return status;
    recording_destroy(recording);
    machine_tree_name(*out);
    return TYCHO_OK;
}

void cpu_profiler_discard(CpuProfiler *cpu, CpuRecording *recording) {
    sampler_remove(cpu, recording);
    recording_destroy(recording);
}

// ---- The host's recordings ----
//
// Only the VM thread starts and stops these, so what it finds under the lock stays true.

static TychoStatus check_title(const CpuProfiler *cpu, const char *title) {
    size_t count = 0;
    for (const CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        if (recording->title == NULL) continue;
        if (strcmp(recording->title, title) == 0) return TYCHO_ERROR_ALREADY_PROFILING;
        count++;
    }
    return count < TYCHO_MAX_RECORDINGS ? TYCHO_OK : TYCHO_ERROR_TOO_MANY_RECORDINGS;
}

TychoStatus Tycho_StartProfiling(lua_State *L, const char *title, const TychoCpuOptions *options) {
    CpuProfiler *cpu = cpu_profiler_open(profiler_open(L));
    if (cpu == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    if (title == NULL) title = "";
    lock(cpu);
    TychoStatus status = check_title(cpu, title);
    unlock(cpu);
    CpuRecording *recording;
    return status == TYCHO_OK ? start(cpu, L, title, NULL, options, &recording) : status;
}

static CpuRecording *find_titled(const CpuProfiler *cpu, const char *title) {
    bool wants_latest = title == NULL || title[0] == '\0';
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        if (recording->title != NULL && (wants_latest || strcmp(recording->title, title) == 0)) return recording;
    }
    return NULL;
}

static bool reserve_profile(CpuProfiler *cpu) {
    if (cpu->profile_count < cpu->profile_capacity) return true;
    size_t capacity = cpu->profile_capacity == 0 ? 8 : 2 * cpu->profile_capacity;
    TychoCpuProfile **profiles = realloc(cpu->profiles, capacity * sizeof *profiles);
    if (profiles == NULL) return false;
    cpu->profiles = profiles;
    cpu->profile_capacity = capacity;
    return true;
}

static TychoStatus stop_titled(CpuProfiler *cpu, lua_State *L, const char *title, TychoCpuProfile **out) {
    lock(cpu);
    CpuRecording *recording = find_titled(cpu, title);
    bool has_room = recording != NULL && reserve_profile(cpu);
    unlock(cpu);
    if (recording == NULL) return TYCHO_ERROR_NOT_PROFILING;
    if (!has_room || cpu_profiler_stop(cpu, L, recording, out) != TYCHO_OK) return TYCHO_ERROR_OUT_OF_MEMORY;
    lock(cpu);
    (*out)->owner = cpu;
    cpu->profiles[cpu->profile_count++] = *out;
    unlock(cpu);
    return TYCHO_OK;
}

TychoStatus Tycho_StopProfiling(lua_State *L, const char *title, TychoCpuProfile **out_profile) {
    TychoCpuProfile *profile = NULL;
    CpuProfiler *cpu = find_cpu(L);
    TychoStatus status = cpu != NULL ? stop_titled(cpu, L, title, &profile) : TYCHO_ERROR_NOT_PROFILING;
    if (out_profile != NULL) *out_profile = profile;
    return status;
}

TychoStatus Tycho_CollectSample(lua_State *L) {
    CpuProfiler *cpu = find_cpu(L);
    return cpu != NULL && sampler_sample_now(cpu, L) ? TYCHO_OK : TYCHO_ERROR_NOT_PROFILING;
}

TychoStatus Tycho_SetIdle(lua_State *L, bool is_idle) {
    CpuProfiler *cpu = cpu_profiler_open(profiler_open(L));
    if (cpu == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    atomic_store(&cpu->is_marked_idle, is_idle);
    return TYCHO_OK;
}

TychoStatus Tycho_SetBaseInterval(lua_State *L, uint32_t microseconds) {
    if (microseconds == 0) return TYCHO_ERROR_INVALID_ARGUMENT;
    CpuProfiler *cpu = cpu_profiler_open(profiler_open(L));
    if (cpu == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    atomic_store(&cpu->base_interval_microseconds, microseconds);
    return TYCHO_OK;
}

static uint32_t greatest_common_divisor(uint32_t left, uint32_t right) {
    return right == 0 ? left : greatest_common_divisor(right, left % right);
}

uint32_t Tycho_GetSamplerInterval(lua_State *L) {
    CpuProfiler *cpu = find_cpu(L);
    if (cpu == NULL) return 0;
    uint32_t interval = 0;
    lock(cpu);
    for (const CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        interval = greatest_common_divisor(recording->options.interval_microseconds, interval);
    }
    unlock(cpu);
    return interval;
}

// ---- The host's finished profiles ----

size_t Tycho_CountCpuProfiles(lua_State *L) {
    CpuProfiler *cpu = find_cpu(L);
    if (cpu == NULL) return 0;
    lock(cpu);
    size_t count = cpu->profile_count;
    unlock(cpu);
    return count;
}

TychoCpuProfile *Tycho_GetCpuProfile(lua_State *L, size_t index) {
    CpuProfiler *cpu = find_cpu(L);
    if (cpu == NULL) return NULL;
    lock(cpu);
    TychoCpuProfile *profile = index < cpu->profile_count ? cpu->profiles[index] : NULL;
    unlock(cpu);
    return profile;
}

// Needs the lock.
static void unlist_profile(CpuProfiler *cpu, TychoCpuProfile *profile) {
    if (profile->hidden_link != NULL) {
        *profile->hidden_link = profile->next_hidden;
        if (profile->next_hidden != NULL) profile->next_hidden->hidden_link = profile->hidden_link;
        return;
    }
    size_t index = --cpu->profile_count;
    while (cpu->profiles[index] != profile) index--;
    memmove(&cpu->profiles[index], &cpu->profiles[index + 1], (cpu->profile_count - index) * sizeof *cpu->profiles);
}

void cpu_profiler_hide_from_host(TychoCpuProfile *profile) {
    CpuProfiler *cpu = profile->owner;
    lock(cpu);
    unlist_profile(cpu, profile);
    profile->hidden_link = &cpu->hidden_profiles;
    profile->next_hidden = cpu->hidden_profiles;
    if (profile->next_hidden != NULL) profile->next_hidden->hidden_link = &profile->next_hidden;
    cpu->hidden_profiles = profile;
    unlock(cpu);
}

void Tycho_DeleteCpuProfile(TychoCpuProfile *profile) {
    if (profile == NULL) return;
    if (profile->owner != NULL) {
        lock(profile->owner);
        unlist_profile(profile->owner, profile);
        unlock(profile->owner);
    }
    cpu_profile_destroy(profile);
}

void Tycho_DeleteAllCpuProfiles(lua_State *L) {
    CpuProfiler *cpu = find_cpu(L);
    if (cpu == NULL) return;
    lock(cpu);
    delete_profiles(cpu);
    unlock(cpu);
}
