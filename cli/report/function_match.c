// See function_match.h.
//
// Each pass groups the functions that are left by some of what is known of them, from the surest to the least sure.
#include "cli/report/function_match.h"

#include "base/hash.h"
#include "cli/report/source_files.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    PASS_ONLY_OF_NAME,  // the only function with its name in its file
    PASS_ONLY_OF_OWNER, // likewise, within the table or function that it is defined in
    PASS_NAMESAKES,     // the others of one name in one file, in the file's order
    PASS_OTHER_FILE,    // moved to another file, or in a file that was renamed
    PASS_COUNT
} Pass;

// More namesakes than make this many pairs are matched only if they are where they are expected.
enum { MAX_ALIGNED_PAIRS = 1 << 18 };

typedef struct Entry {
    const TychoFrame *frame;
    uint32_t function;
    uint32_t partner;   // or NO_FUNCTION
    bool is_new;        // it is of the later profile
    bool has_lone_file; // the other profile lacks its file
    uint32_t file;
    uint64_t group;
    const char *caller; // the name of the one that it costs most under
    int64_t caller_weight;
    double share;
    int64_t shifts[2]; // in the earlier profile: how far the matched functions before and after it have moved
} Entry;

typedef struct Matcher {
    const View *after;
    Entry *entries; // the functions of both
    size_t count;
} Matcher;

static int compare_numbers(int64_t left, int64_t right) {
    return (left > right) - (left < right);
}

static int compare_by_group(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    if (a->group != b->group) return a->group < b->group ? -1 : 1;
    if (a->is_new != b->is_new) return a->is_new ? 1 : -1;
    if (a->frame->line != b->frame->line) return compare_numbers(a->frame->line, b->frame->line);
    if (a->frame->column != b->frame->column) return compare_numbers(a->frame->column, b->frame->column);
    return compare_numbers(a->function, b->function);
}

// "(in server) #2" has the owner "(in server)".
static size_t measure_owner(const TychoFrame *frame) {
    const char *end = frame->qualifier != NULL ? strrchr(frame->qualifier, ')') : NULL;
    return end != NULL ? (size_t)(end + 1 - frame->qualifier) : 0;
}

static bool is_anonymous(const TychoFrame *frame) {
    return strcmp(frame->name, "(anonymous)") == 0;
}

// Returns 0 for a function that has no part in this pass.
static uint64_t find_group(const Entry *entry, Pass pass) {
    const TychoFrame *frame = entry->frame;
    size_t owner_length = pass == PASS_ONLY_OF_OWNER ? measure_owner(frame) : 0;
    if (entry->partner != NO_FUNCTION || (pass == PASS_ONLY_OF_OWNER && owner_length == 0)) return 0;
    // Other functions may have these names without having been sampled.
    if (pass == PASS_ONLY_OF_NAME && (is_anonymous(frame) || frame->qualifier != NULL)) return 0;
    if (pass == PASS_OTHER_FILE && frame->name[0] == '(' && !entry->has_lone_file) return 0;
    uint64_t place = pass == PASS_OTHER_FILE ? frame->kind == TYCHO_FRAME_LUA : entry->file;
    uint64_t hash = hash_fnv(hash_mix(place + 1, HASH_MULTIPLIER), frame->name, strlen(frame->name) + 1);
    return hash_fnv(hash, frame->qualifier, owner_length) | 1;
}

static void pair(Entry *old, Entry *new) {
    old->partner = new->function;
    new->partner = old->function;
}

static int64_t measure_distance(const Entry *old, const Entry *new) {
    int64_t moved = (int64_t) new->frame->line - old->frame->line;
    int64_t first = llabs(moved - old->shifts[0]), second = llabs(moved - old->shifts[1]);
    return first < second ? first : second;
}

// How much speaks for two namesakes being one function. Either profile may lack some that were seldom run, so their
// order alone does not settle it.
static double score(const Entry *old, const Entry *new) {
    const TychoFrame *a = old->frame, *b = new->frame;
    double larger_share = fmax(old->share, new->share);
    double result = larger_share > 0 ? 3 * fmin(old->share, new->share) / larger_share : 0;
    result += 2 / (1 + (double)measure_distance(old, new));
    result += strcmp(old->caller, new->caller) == 0;
    if (a->qualifier != NULL && b->qualifier != NULL && strcmp(a->qualifier, b->qualifier) == 0) result += 1;
    return result + (a->column == b->column ? 0.5 : 0);
}

static void pair_unmoved(Entry *old, size_t old_count, Entry *new, size_t new_count) {
    for (size_t i = 0, j = 0; i < old_count && j < new_count;) {
        int order = compare_numbers(old[i].frame->line + old[i].shifts[0], new[j].frame->line);
        if (order == 0) order = compare_numbers(old[i].frame->column, new[j].frame->column);
        if (order == 0) pair(&old[i], &new[j]);
        i += order <= 0;
        j += order >= 0;
    }
}

// Makes the pairs that keep both orders and have the highest score together.
static bool align(Entry *old, size_t old_count, Entry *new, size_t new_count) {
    if (old_count * new_count > MAX_ALIGNED_PAIRS) {
        pair_unmoved(old, old_count, new, new_count);
        return true;
    }
    size_t width = new_count + 1;
    double *best = calloc((old_count + 1) * width, sizeof *best); // for the first i and j of each
    if (best == NULL) return false;
    for (size_t i = 1; i <= old_count; i++) {
        for (size_t j = 1; j <= new_count; j++) {
            double paired = best[(i - 1) * width + j - 1] + score(&old[i - 1], &new[j - 1]);
            best[i * width + j] = fmax(paired, fmax(best[(i - 1) * width + j], best[i * width + j - 1]));
        }
    }
    for (size_t i = old_count, j = new_count; i > 0 && j > 0;) {
        if (best[i * width + j] == best[(i - 1) * width + j]) {
            i--;
        } else if (best[i * width + j] == best[i * width + j - 1]) {
            j--;
        } else {
            pair(&old[--i], &new[--j]);
        }
    }
    free(best);
    return true;
}

static bool run_pass(Matcher *matcher, Pass pass) {
    Entry *entries = matcher->entries;
    for (size_t i = 0; i < matcher->count; i++) entries[i].group = find_group(&entries[i], pass);
    qsort(entries, matcher->count, sizeof *entries, compare_by_group);
    for (size_t first = 0, end = 0; first < matcher->count; first = end) {
        size_t old_count = 0;
        for (; end < matcher->count && entries[end].group == entries[first].group; end++) {
            old_count += !entries[end].is_new;
        }
        size_t new_count = end - first - old_count;
        if (entries[first].group == 0 || old_count == 0 || new_count == 0) continue;
        if (old_count == 1 && new_count == 1) {
            pair(&entries[first], &entries[first + 1]);
        } else if (pass >= PASS_NAMESAKES &&
                   !align(&entries[first], old_count, &entries[first + old_count], new_count)) {
            return false;
        }
    }
    return true;
}

// A main chunk is on line 1 whatever was edited.
static void find_shifts(Matcher *matcher) {
    Entry *entries = matcher->entries;
    for (size_t i = 0; i < matcher->count; i++) entries[i].group = entries[i].file;
    qsort(entries, matcher->count, sizeof *entries, compare_by_group);
    for (int backwards = 0; backwards < 2; backwards++) {
        int64_t shift = 0;
        uint32_t file = 0;
        for (size_t step = 0; step < matcher->count; step++) {
            Entry *entry = &entries[backwards ? matcher->count - 1 - step : step];
            if (entry->is_new) continue;
            if (entry->file != file) shift = 0;
            file = entry->file;
            if (entry->partner != NO_FUNCTION && strcmp(entry->frame->name, "(main chunk)") != 0) {
                shift = (int64_t)matcher->after->functions[entry->partner].frame->line - entry->frame->line;
            }
            entry->shifts[backwards] = shift;
        }
    }
}

static void describe(Entry *entries, const View *view, const uint32_t *files, bool is_new) {
    for (uint32_t i = 0; i < view->function_count; i++) {
        entries[i] = (Entry){.frame = view->functions[i].frame,
                             .function = i,
                             .partner = NO_FUNCTION,
                             .is_new = is_new,
                             .file = files[i],
                             .caller = "",
                             .share = (double)view->functions[i].total / fmax(1, (double)view->nodes[0].total)};
    }
    for (const ViewNode *node = view->nodes + 1; node < view->nodes + view->node_count; node++) {
        Entry *entry = &entries[node->function];
        if (node->total <= entry->caller_weight) continue;
        entry->caller_weight = node->total;
        entry->caller = view_frame(view, node->parent)->name;
    }
}

static bool mark_lone_files(Matcher *matcher, uint32_t file_count) {
    uint8_t *sides = calloc(file_count, sizeof *sides); // a bit for each
    if (sides == NULL) return false;
    Entry *end = matcher->entries + matcher->count;
    for (Entry *entry = matcher->entries; entry < end; entry++) sides[entry->file] |= entry->is_new ? 2 : 1;
    for (Entry *entry = matcher->entries; entry < end; entry++) entry->has_lone_file = sides[entry->file] != 3;
    free(sides);
    return true;
}

static bool describe_both(Matcher *matcher, const View *before) {
    SourceFiles files = {0};
    uint32_t *old_files = source_files_match_view(&files, before, MATCH_ANY_ROOT);
    uint32_t *new_files = old_files != NULL ? source_files_match_view(&files, matcher->after, MATCH_ANY_ROOT) : NULL;
    if (new_files != NULL) {
        describe(matcher->entries, before, old_files, false);
        describe(matcher->entries + before->function_count, matcher->after, new_files, true);
    }
    bool is_described = new_files != NULL && mark_lone_files(matcher, files.paths.count);
    free(old_files);
    free(new_files);
    source_files_release(&files);
    return is_described;
}

uint32_t *function_match(const View *before, const View *after) {
    Matcher matcher = {.after = after, .count = (size_t)before->function_count + after->function_count};
    matcher.entries = calloc(matcher.count, sizeof *matcher.entries);
    bool has_memory = matcher.entries != NULL && describe_both(&matcher, before);
    for (Pass pass = 0; has_memory && pass < PASS_COUNT; pass++) {
        if (pass == PASS_NAMESAKES) find_shifts(&matcher);
        has_memory = run_pass(&matcher, pass);
    }
    uint32_t *partners = has_memory ? calloc(before->function_count, sizeof *partners) : NULL;
    for (size_t i = 0; partners != NULL && i < matcher.count; i++) {
        if (!matcher.entries[i].is_new) partners[matcher.entries[i].function] = matcher.entries[i].partner;
    }
    free(matcher.entries);
    return partners;
}
