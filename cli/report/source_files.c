// See source_files.h.
#include "cli/report/source_files.h"

#include "base/grow.h"
#include "base/hash.h"
#include "base/paths.h"

#include <string.h>

// These keep the work in line with the number of paths, however many have one name.
enum { MAX_CANDIDATES = 256, MAX_ROUNDS = 8 };

typedef struct SourceFile {
    uint32_t earlier_namesake; // or NO_TEXT
    uint32_t taken_in_call;
} SourceFile;

typedef struct Claim {
    uint32_t path;
    uint32_t file;
    uint32_t steps;
} Claim;

static uintptr_t hash_name(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash != NULL ? slash + 1 : path;
    return hash_fnv(HASH_MULTIPLIER, name, strlen(name)) | 1;
}

uint32_t source_files_count_common_steps(const char *left, const char *right) {
    size_t i = strlen(left), j = strlen(right);
    uint32_t steps = 0;
    while (i > 0 && j > 0 && left[i - 1] == right[j - 1]) {
        i--;
        j--;
        steps += left[i] != '/' && (i == 0 || left[i - 1] == '/') && (j == 0 || right[j - 1] == '/');
    }
    return steps;
}

static bool is_end_of(const StoredText *relative, const StoredText *absolute) {
    if (!path_is_full(absolute->bytes) || relative->length >= absolute->length) return false;
    const char *end = absolute->bytes + absolute->length - relative->length;
    return end[-1] == '/' && strcmp(end, relative->bytes) == 0;
}

// Of equals it takes the shortest, since the others have a folder that the path lacks.
static Claim find_best_file(const SourceFiles *files, const StoredText *path, PathMatching matching) {
    const uint32_t *latest = address_map_find(&files->latest_by_name, hash_name(path->bytes));
    Claim best = {.file = NO_TEXT};
    uint32_t file = latest != NULL ? *latest : NO_TEXT;
    for (int tried = 0; file != NO_TEXT && tried < MAX_CANDIDATES;
         file = files->files[file].earlier_namesake, tried++) {
        const StoredText *known = &files->paths.texts[file];
        if (files->files[file].taken_in_call == files->call_count) continue;
        if (matching == MATCH_SAME_ROOT && !is_end_of(path, known)) continue;
        uint32_t steps = source_files_count_common_steps(path->bytes, known->bytes);
        if (steps == 0 || steps < best.steps) continue;
        if (steps > best.steps || known->length < files->paths.texts[best.file].length) best = (Claim){0, file, steps};
    }
    return best;
}

static int compare_best_first(const void *left, const void *right) {
    const Claim *a = left, *b = right;
    if (a->steps != b->steps) return a->steps > b->steps ? -1 : 1;
    return (a->path > b->path) - (a->path < b->path);
}

// Returns whether a path lost its best file to a better match, and so has another to look for.
static bool grant_claims(SourceFiles *files, const TextSet *paths, PathMatching matching, uint32_t *numbers,
                         Claim *claims) {
    uint32_t count = 0;
    for (uint32_t path = 0; path < paths->count; path++) {
        if (numbers[path] != NO_TEXT) continue;
        claims[count] = find_best_file(files, &paths->texts[path], matching);
        if (claims[count].file != NO_TEXT) claims[count++].path = path;
    }
    qsort(claims, count, sizeof *claims, compare_best_first);
    bool has_loser = false;
    for (const Claim *claim = claims; claim < claims + count; claim++) {
        bool is_free = files->files[claim->file].taken_in_call != files->call_count;
        if (is_free) numbers[claim->path] = claim->file;
        files->files[claim->file].taken_in_call = files->call_count;
        has_loser = has_loser || !is_free;
    }
    return has_loser;
}

static uint32_t add_file(SourceFiles *files, const StoredText *path) {
    SourceFile *grown = grow_array(files->files, files->paths.count, &files->capacity, sizeof *grown);
    if (grown == NULL) return NO_TEXT;
    files->files = grown;
    uint32_t file = text_set_add(&files->paths, path->bytes, path->length);
    if (file == NO_TEXT) return NO_TEXT;
    const uint32_t *latest = address_map_find(&files->latest_by_name, hash_name(path->bytes));
    grown[file] = (SourceFile){latest != NULL ? *latest : NO_TEXT, files->call_count};
    return address_map_put(&files->latest_by_name, hash_name(path->bytes), file) ? file : NO_TEXT;
}

uint32_t *source_files_match(SourceFiles *files, const TextSet *paths, PathMatching matching) {
    uint32_t *numbers = calloc((size_t)paths->count + 1, sizeof *numbers);
    Claim *claims = calloc((size_t)paths->count + 1, sizeof *claims);
    bool has_memory = numbers != NULL && claims != NULL;
    files->call_count++;
    for (uint32_t i = 0; has_memory && i < paths->count; i++) {
        numbers[i] = text_set_find(&files->paths, paths->texts[i].bytes, paths->texts[i].length);
        if (numbers[i] != NO_TEXT) files->files[numbers[i]].taken_in_call = files->call_count;
    }
    for (int round = 0; has_memory && round < MAX_ROUNDS; round++) {
        if (!grant_claims(files, paths, matching, numbers, claims)) break;
    }
    for (uint32_t i = 0; has_memory && i < paths->count; i++) {
        if (numbers[i] == NO_TEXT) numbers[i] = add_file(files, &paths->texts[i]);
        has_memory = numbers[i] != NO_TEXT;
    }
    free(claims);
    if (has_memory) return numbers;
    free(numbers);
    return NULL;
}

uint32_t *source_files_match_view(SourceFiles *files, const View *view, PathMatching matching) {
    TextSet paths = {0};
    uint32_t *by_function = calloc(view->function_count, sizeof *by_function), added = 0;
    for (; by_function != NULL && added < view->function_count; added++) {
        const char *url = view->functions[added].frame->url;
        by_function[added] = text_set_add(&paths, url, strlen(url));
        if (by_function[added] == NO_TEXT) break;
    }
    uint32_t *by_path = added == view->function_count ? source_files_match(files, &paths, matching) : NULL;
    text_set_clear(&paths);
    if (by_path == NULL) {
        free(by_function);
        return NULL;
    }
    for (uint32_t i = 0; i < added; i++) by_function[i] = by_path[by_function[i]];
    free(by_path);
    return by_function;
}

void source_files_release(SourceFiles *files) {
    text_set_clear(&files->paths);
    free(files->files);
    address_map_clear(&files->latest_by_name);
}
