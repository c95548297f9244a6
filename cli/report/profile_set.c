// See profile_set.h.
#include "cli/report/profile_set.h"

#include "base/grow.h"
#include "base/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

// It has what tells the function from others in the sum, as the first file to name it gave that.
typedef struct SetFunction {
    FunctionSums sums[TIMING_COUNT];
    TychoFrameKind kind;
    int32_t column;
    const char *qualifier;
    uint32_t latest_run; // from 1
} SetFunction;

static bool fail_sum(const ProfileSet *set, Failure *failure) {
    if (set->sum == NULL || view_sum_error(set->sum) != ERANGE) return failure_set_no_memory(failure);
    return failure_set(failure, NULL, "the profiles add up to more than can be counted");
}

// Only DevTools' formats have every column, and folded stacks have no qualifiers.
static uintptr_t hash_function(const TychoFrame *frame, uint32_t file) {
    uint64_t hash = hash_fnv(HASH_MULTIPLIER, frame->name, strlen(frame->name));
    hash = hash_mix(hash ^ ((uint64_t)file << 32 | (uint32_t)frame->line), HASH_MULTIPLIER);
    if (frame->shares_line) return hash_mix(hash ^ (uint32_t)frame->column, HASH_MULTIPLIER) | 1;
    return hash | 1;
}

// Adds a frame to the sum, and returns the set's entry for it; or returns NULL.
static SetFunction *add_function(ProfileSet *set, const TychoFrame *frame) {
    SumFrame id = view_sum_add_frame(set->sum, frame);
    if (id == SUM_FAILED) return NULL;
    while (set->function_count <= id) {
        SetFunction *grown = grow_array(set->functions, set->function_count, &set->function_capacity, sizeof *grown);
        if (grown == NULL) return NULL;
        set->functions = grown;
        grown[set->function_count++] = (SetFunction){0};
    }
    SetFunction *function = &set->functions[id];
    function->kind = frame->kind;
    function->column = frame->column;
    if (frame->qualifier == NULL || function->qualifier != NULL) return function;
    uint32_t number = text_set_add(&set->qualifiers, frame->qualifier, strlen(frame->qualifier));
    if (number == NO_TEXT) return NULL;
    function->qualifier = set->qualifiers.texts[number].bytes;
    return function;
}

// Rewrites `frame` as earlier files had it, and returns the set's entry for it; or returns NULL.
static SetFunction *find_function(ProfileSet *set, TychoFrame *frame, uint32_t file) {
    frame->url = set->files.paths.texts[file].bytes;
    uintptr_t key = hash_function(frame, file);
    const uint32_t *known = address_map_find(&set->function_ids, key);
    // A file may tell apart two functions that others cannot, and those stay two.
    if (known != NULL && set->functions[*known].latest_run != set->run_count) {
        const SetFunction *first = &set->functions[*known];
        if (frame->qualifier == NULL || first->qualifier == NULL) frame->qualifier = first->qualifier;
        frame->kind = first->kind;
        frame->column = first->column;
    }
    SetFunction *function = add_function(set, frame);
    if (function == NULL) return NULL;
    function->latest_run = set->run_count;
    return known != NULL || address_map_put(&set->function_ids, key, (uint32_t)(function - set->functions)) ? function
                                                                                                            : NULL;
}

// Adds the profile's stacks with their frames rewritten, which are kept in `frames` meanwhile.
static bool add_stacks(ProfileSet *set, SavedProfile *profile, TychoFrame *frames) {
    View *view = &profile->view;
    RunWhole wholes[TIMING_COUNT];
    FunctionCost *costs[TIMING_COUNT];
    bool has_memory = true;
    for (Timing timing = 0; timing < TIMING_COUNT; timing++) {
        costs[timing] = run_costs_measure(profile, timing, &wholes[timing]);
        has_memory = has_memory && costs[timing] != NULL;
        noise_add_run(&set->totals[timing], &wholes[timing].total, &wholes[timing]);
    }
    set->runnable += wholes[WITHOUT_RUNNABLE].runnable;
    uint32_t *files = source_files_match_view(&set->files, view, set->matching), added = 0;
    for (; has_memory && files != NULL && added < view->function_count; added++) {
        frames[added] = *view->functions[added].frame;
        view->functions[added].frame = &frames[added];
        SetFunction *function = find_function(set, &frames[added], files[added]);
        if (function == NULL) break;
        for (Timing timing = 0; timing < TIMING_COUNT; timing++) {
            noise_add_run(&function->sums[timing].own, &costs[timing][added].own, &wholes[timing]);
            noise_add_run(&function->sums[timing].with_callees, &costs[timing][added].with_callees, &wholes[timing]);
        }
    }
    for (Timing timing = 0; timing < TIMING_COUNT; timing++) free(costs[timing]);
    free(files);
    return added == view->function_count && view_sum_add(set->sum, view);
}

static void add_description(ProfileSet *set, const SavedProfile *profile) {
    View *view = &set->view;
    const View *added = &profile->view;
    if (set->run_count == 1) {
        *view = (View){.kind = added->kind, .title = set->title, .interval = added->interval, .reads_files = true};
        memcpy(set->title, profile->title, sizeof set->title);
    }
    if (strcmp(set->title, profile->title) != 0) set->title[0] = '\0';
    if (view->interval != added->interval) view->interval = 0;
    int64_t start = added->start_unix_nanoseconds;
    if (start > 0 && (view->start_unix_nanoseconds == 0 || start < view->start_unix_nanoseconds)) {
        view->start_unix_nanoseconds = start;
    }
    if (start > set->latest_start_unix_nanoseconds) set->latest_start_unix_nanoseconds = start;
    if (added->duration_nanoseconds < INT64_MAX / 4 - view->duration_nanoseconds) {
        view->duration_nanoseconds += added->duration_nanoseconds;
    }
    if (profile->sample_weight > set->sample_weight) set->sample_weight = profile->sample_weight;
    set->is_time = set->is_time || run_costs_are_time(profile);
    set->lacks_cpu_time = set->lacks_cpu_time || profile->lacks_cpu_time;
    if (set->doubt == NULL) set->doubt = profile->doubt;
    view->state = set->run_count == 1 ? added->state : (StateTitle){0};
}

bool profile_set_add(ProfileSet *set, SavedProfile *profile, Failure *failure) {
    if (set->sum == NULL) set->sum = view_sum_create();
    set->run_count++;
    add_description(set, profile);
    TychoFrame *frames = calloc(profile->view.function_count, sizeof *frames);
    bool is_added = set->sum != NULL && frames != NULL && add_stacks(set, profile, frames);
    free(frames);
    return is_added || fail_sum(set, failure);
}

bool profile_set_finish(ProfileSet *set, Failure *failure) {
    set->view.note = set->doubt;
    if (set->run_count > 1) {
        snprintf(set->note, sizeof set->note, "merged from %" PRIu32 " files%s%s", set->run_count,
                 set->doubt != NULL ? "; " : "", set->doubt != NULL ? set->doubt : "");
        set->view.note = set->note;
    }
    return view_sum_read(set->sum, &set->view) || fail_sum(set, failure);
}

void profile_set_release(ProfileSet *set) {
    view_release(&set->view);
    view_sum_destroy(set->sum);
    source_files_release(&set->files);
    text_set_clear(&set->qualifiers);
    free(set->functions);
    address_map_clear(&set->function_ids);
}

const FunctionSums *profile_set_function_sums(const ProfileSet *set, uint32_t function, Timing timing) {
    static const FunctionSums none;
    uint32_t id = set->view.functions[function].frame->id;
    return id < set->function_count ? &set->functions[id].sums[timing] : &none;
}
