// See coverage.h.
#include "profiler/coverage/coverage.h"

#include "base/descriptor.h"
#include "base/files.h"
#include "base/grow.h"
#include "base/hash.h"
#include "base/text_set.h"
#include "profiler/stacks/script_text.h"
#include "vm/observe/counters/counters.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

// A program may generate any amount of code. That of files is bounded by the files.
enum { MAX_FUNCTIONS_WITHOUT_FILE = 1 << 20 };

typedef struct Tally {
    LoadedFunction loaded;
    uint64_t *counts; // of the copies that are gone
} Tally;

// A copy of a function that is in the VM.
typedef struct Copy {
    uint64_t function_id;
    Counters *counters;
    uint32_t tally;
} Copy;

// What the functions of one chunk share.
typedef struct Chunk {
    Coverage *coverage;
    const char *path;
    uint64_t version;
    ScriptId script;
    bool is_wanted;
} Chunk;

struct Coverage {
    ProfilerPart part;
    Profiler *profiler;
    atomic_uint reference_count; // the state's, and one for each reading

    // Only the VM thread changes these, under the profiler's lock.
    Tally *tallies;
    uint32_t tally_count;
    uint32_t tally_capacity;
    Copy *copies;
    uint32_t copy_count;
    uint32_t copy_capacity;
    size_t count_count;
    atomic_bool is_incomplete;

    // The rest is the VM thread's own.
    uint32_t user_counts[COVERAGE_SCOPE_COUNT];
    AddressMap tallies_by_hash;
    AddressMap copies_by_id;
    TextSet texts; // paths and names
    uint32_t count_without_file;
    uint64_t load_count;
};

// ---- Chunks ----

int coverage_hash_file(const char *path, uint64_t *out_hash) {
    // Opening a device or a pipe could have effects.
    FileStatus status;
    int error = file_read_status(path, &status);
    if (error != 0) return error == ENOTDIR ? ENOENT : error;
    if (status.type != ENTRY_REGULAR) return ENOENT;
    Descriptor file;
    if (!file_open_to_read(&file, path)) return errno;
    char bytes[4096];
    size_t length = sizeof bytes;
    *out_hash = 1;
    for (uint64_t offset = 0; error == 0 && length == sizeof bytes; offset += length) {
        error = descriptor_read(&file, offset, bytes, sizeof bytes, &length);
        if (error == 0) *out_hash = hash_fnv(*out_hash, bytes, length);
    }
    descriptor_close(&file);
    return error;
}

static const char *keep_text(Coverage *coverage, const char *text) {
    uint32_t number = text_set_add(&coverage->texts, text, strlen(text));
    return number != NO_TEXT ? coverage->texts.texts[number].bytes : NULL;
}

// A host or a loader may read a file itself, so a chunk is taken for the file that it names, if there is one.
static void find_file(Chunk *chunk, const FunctionDescription *function) {
    const char *name = function->chunk_name;
    if (name[0] != '@' && name[0] != '/') return;
    name += name[0] == '@';
    char *joined = path_join(function->folder != NULL ? function->folder : ".", name);
    char *path = joined != NULL ? path_resolve(joined, NULL) : NULL;
    int error = path != NULL ? coverage_hash_file(path, &chunk->version) : errno;
    if (path != NULL && error == 0 && (chunk->path = keep_text(chunk->coverage, path)) == NULL) error = ENOMEM;
    if (error == ENOMEM || error == EMFILE || error == ENFILE) chunk->coverage->is_incomplete = true;
    free(path);
    free(joined);
}

static Chunk describe_chunk(Coverage *coverage, const FunctionDescription *function) {
    Chunk chunk = {.coverage = coverage};
    if (function->outline != 0) return chunk; // stripped code has no lines
    find_file(&chunk, function);
    chunk.is_wanted = chunk.path != NULL || coverage->user_counts[COVER_ALL_CHUNKS] > 0;
    if (chunk.is_wanted) chunk.script = frame_table_add_script(coverage->profiler->frames, function);
    coverage->load_count++;
    return chunk;
}

// ---- Functions ----

// Returns NULL if there is no memory.
static CoveredFunction *describe_function(const Chunk *chunk, const Prototype *prototype, const Counters *counters) {
    Coverage *coverage = chunk->coverage;
    FunctionDescription described;
    observe_describe_function(coverage->profiler->observation, prototype, &described);
    const char *name = described.name != NULL ? keep_text(coverage, described.name) : NULL;
    if (described.name != NULL && name == NULL) return NULL;
    uint32_t line_count = counters_count_lines(counters);
    CoveredFunction *function = malloc(sizeof *function + line_count * sizeof *function->lines);
    if (function == NULL) return NULL;
    *function = (CoveredFunction){.path = chunk->path,
                                  .version = chunk->version,
                                  .script = chunk->script,
                                  .name = name,
                                  .has_namesake = described.namesake_number != 0,
                                  .shares_line = described.shares_line,
                                  .first_line = described.line,
                                  .last_line = counters_find_last_line(prototype),
                                  .column = described.column,
                                  .first_count = coverage->count_count,
                                  .line_count = line_count};
    counters_list_lines(counters, function->lines);
    return function;
}

static uintptr_t hash_function(const CoveredFunction *function) {
    uint64_t numbers[] = {(uintptr_t)function->path,      function->version,          function->script,
                          (uint64_t)function->first_line, (uint64_t)function->column, (uintptr_t)function->name};
    uint64_t hash = hash_fnv(1, (const char *)numbers, sizeof numbers);
    return hash_fnv(hash, (const char *)function->lines, function->line_count * sizeof *function->lines) | 1;
}

// With the lock. Takes over `function`. Returns false if there is no memory.
static bool find_or_add_tally(Coverage *coverage, CoveredFunction *function, uint32_t *out_tally) {
    uintptr_t hash = hash_function(function);
    const uint32_t *known = address_map_find(&coverage->tallies_by_hash, hash);
    if (known != NULL && coverage->tallies[*known].loaded.function->line_count == function->line_count) {
        *out_tally = *known;
        free(function);
        return true;
    }
    Tally *tallies = grow_array(coverage->tallies, coverage->tally_count, &coverage->tally_capacity, sizeof *tallies);
    if (tallies != NULL) coverage->tallies = tallies;
    uint64_t *counts = tallies != NULL ? calloc(1 + function->line_count, sizeof *counts) : NULL;
    if (counts == NULL || !address_map_put(&coverage->tallies_by_hash, hash, coverage->tally_count)) {
        free(counts);
        free(function);
        return false;
    }
    *out_tally = coverage->tally_count++;
    tallies[*out_tally] = (Tally){.loaded.function = function, .counts = counts};
    coverage->count_count += 1 + function->line_count;
    coverage->count_without_file += function->path == NULL;
    return true;
}

// With the lock. Returns false if there is no memory.
static bool add_copy(Coverage *coverage, Copy copy) {
    Copy *copies = grow_array(coverage->copies, coverage->copy_count, &coverage->copy_capacity, sizeof *copies);
    if (copies == NULL) return false;
    coverage->copies = copies;
    if (!address_map_put(&coverage->copies_by_id, copy.function_id, coverage->copy_count)) return false;
    copies[coverage->copy_count++] = copy;
    coverage->tallies[copy.tally].loaded.latest_load = coverage->load_count;
    return true;
}

static bool is_counted(const Coverage *coverage, const Prototype *prototype) {
    return address_map_find(&coverage->copies_by_id, observe_function_id(prototype)) != NULL;
}

// The compiler and the loader bound how deeply functions nest.
static void count_tree(const Prototype *prototype, void *context) {
    const Chunk *chunk = context;
    Coverage *coverage = chunk->coverage;
    if (!chunk->is_wanted || is_counted(coverage, prototype)) return;
    if (chunk->path == NULL && coverage->count_without_file >= MAX_FUNCTIONS_WITHOUT_FILE) return;
    Copy copy = {observe_function_id(prototype), counters_place(coverage->profiler->observation, prototype), 0};
    CoveredFunction *function = copy.counters != NULL ? describe_function(chunk, prototype, copy.counters) : NULL;
    mutex_lock(&coverage->profiler->lock);
    bool is_added = function != NULL && find_or_add_tally(coverage, function, &copy.tally) && add_copy(coverage, copy);
    mutex_unlock(&coverage->profiler->lock);
    if (!is_added) coverage->is_incomplete = true;
    if (!is_added && copy.counters != NULL) counters_remove(copy.counters);
    counters_visit_children(prototype, count_tree, context);
}

// The last copy takes its place.
static void remove_copy(Coverage *coverage, uint32_t index) {
    Copy copy = coverage->copies[index];
    mutex_lock(&coverage->profiler->lock);
    counters_add_to(copy.counters, coverage->tallies[copy.tally].counts);
    coverage->copies[index] = coverage->copies[--coverage->copy_count];
    *address_map_find(&coverage->copies_by_id, coverage->copies[index].function_id) = index;
    address_map_take(&coverage->copies_by_id, copy.function_id, &index);
    mutex_unlock(&coverage->profiler->lock);
    counters_remove(copy.counters);
}

// A chunk's outermost function is announced first, and stands for them all.
static void handle_code_event(void *context, const CodeEvent *event) {
    Coverage *coverage = context;
    const uint32_t *index = address_map_find(&coverage->copies_by_id, event->function_id);
    if (event->kind == CODE_DELETE && index != NULL) remove_copy(coverage, *index);
    if (event->kind != CODE_CREATE || index != NULL) return;
    FunctionDescription function;
    observe_describe_function(coverage->profiler->observation, event->prototype, &function);
    Chunk chunk = describe_chunk(coverage, &function);
    if (chunk.path == NULL && event->source != NULL) chunk.version = hash_fnv(1, event->source, event->source_length);
    count_tree(event->prototype, &chunk);
}

// ---- Code that was there first ----

// The functions of a chunk come in any order, and its file is to be read once.
typedef struct ChunkCache {
    Coverage *coverage;
    AddressMap numbers;
    Chunk *chunks;
    uint32_t count;
    uint32_t capacity;
} ChunkCache;

static void count_existing_function(const Prototype *prototype, void *context) {
    ChunkCache *cache = context;
    if (is_counted(cache->coverage, prototype)) return;
    FunctionDescription function;
    observe_describe_function(cache->coverage->profiler->observation, prototype, &function);
    uintptr_t key = ((uintptr_t)function.chunk_name + (uintptr_t)function.folder * HASH_MULTIPLIER) | 1;
    const uint32_t *known = address_map_find(&cache->numbers, key);
    Chunk chunk =
        known != NULL && cache->chunks != NULL ? cache->chunks[*known] : describe_chunk(cache->coverage, &function);
    Chunk *chunks = known == NULL ? grow_array(cache->chunks, cache->count, &cache->capacity, sizeof chunk) : NULL;
    if (chunks != NULL) cache->chunks = chunks;
    if (chunks != NULL && address_map_put(&cache->numbers, key, cache->count)) chunks[cache->count++] = chunk;
    count_tree(prototype, &chunk);
}

static void count_existing_functions(Coverage *coverage) {
    int host_error = errno;
    ChunkCache cache = {.coverage = coverage};
    counters_visit_functions(coverage->profiler->observation, count_existing_function, &cache);
    address_map_clear(&cache.numbers);
    free(cache.chunks);
    errno = host_error;
}

// ---- Its life ----

static void release(Coverage *coverage) {
    if (atomic_fetch_sub(&coverage->reference_count, 1) > 1) return;
    for (uint32_t index = 0; index < coverage->tally_count; index++) {
        free((CoveredFunction *)coverage->tallies[index].loaded.function);
        free(coverage->tallies[index].counts);
    }
    free(coverage->tallies);
    free(coverage->copies);
    address_map_clear(&coverage->tallies_by_hash);
    address_map_clear(&coverage->copies_by_id);
    text_set_clear(&coverage->texts);
    free(coverage);
}

static void destroy(ProfilerPart *part) {
    Coverage *coverage = (Coverage *)part;
    coverage->profiler->on_code = NULL;
    while (coverage->copy_count > 0) remove_copy(coverage, coverage->copy_count - 1);
    release(coverage);
}

static const PartType part_type = {.destroy = destroy};

Coverage *coverage_open(Profiler *profiler, CoverageScope scope) {
    Coverage *coverage = (Coverage *)profiler_find_part(profiler, &part_type);
    if (coverage == NULL) {
        coverage = calloc(1, sizeof *coverage);
        if (coverage == NULL) return NULL;
        coverage->profiler = profiler;
        coverage->reference_count = 1;
        profiler_add_part(profiler, &coverage->part, &part_type);
        profiler->on_code = handle_code_event;
        profiler->code_context = coverage;
    }
    if (coverage->user_counts[scope]++ == 0) count_existing_functions(coverage);
    return coverage;
}

void coverage_close(Coverage *coverage, CoverageScope scope) {
    coverage->user_counts[scope]--;
    if (coverage->user_counts[COVER_ALL_CHUNKS] > 0) return;
    if (coverage->user_counts[COVER_FILES] == 0) {
        profiler_remove_part(coverage->profiler, &coverage->part);
        destroy(&coverage->part);
        return;
    }
    for (uint32_t index = coverage->copy_count; index-- > 0;) {
        if (coverage->tallies[coverage->copies[index].tally].loaded.function->path == NULL)
            remove_copy(coverage, index);
    }
}

// ---- Readings ----

// With the lock.
static void fill_reading(const Coverage *coverage, CoverageReading *reading) {
    for (uint32_t index = 0; index < coverage->tally_count; index++) {
        const Tally *tally = &coverage->tallies[index];
        const CoveredFunction *function = tally->loaded.function;
        reading->functions[index] = tally->loaded;
        memcpy(reading->counts + function->first_count, tally->counts, (1 + function->line_count) * sizeof(uint64_t));
    }
    for (uint32_t index = 0; index < coverage->copy_count; index++) {
        const Copy *copy = &coverage->copies[index];
        counters_add_to(copy->counters, reading->counts + coverage->tallies[copy->tally].loaded.function->first_count);
    }
}

bool coverage_read(Coverage *coverage, CoverageReading *out) {
    atomic_fetch_add(&coverage->reference_count, 1);
    mutex_lock(&coverage->profiler->lock);
    *out = (CoverageReading){.coverage = coverage,
                             .functions = malloc((coverage->tally_count + 1) * sizeof *out->functions),
                             .function_count = coverage->tally_count,
                             .counts = malloc((coverage->count_count + 1) * sizeof *out->counts),
                             .count_count = coverage->count_count,
                             .is_incomplete = coverage->is_incomplete};
    bool has_memory = out->functions != NULL && out->counts != NULL;
    if (has_memory) fill_reading(coverage, out);
    mutex_unlock(&coverage->profiler->lock);
    if (!has_memory) coverage_release_reading(out);
    return has_memory;
}

void coverage_release_reading(CoverageReading *reading) {
    free(reading->functions);
    free(reading->counts);
    if (reading->coverage != NULL) release(reading->coverage);
    *reading = (CoverageReading){0};
}
