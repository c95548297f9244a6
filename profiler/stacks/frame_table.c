// Interned frames and scripts. See frame_table.h.
#include "profiler/stacks/frame_table.h"

#include "base/address_map.h"
#include "base/clock.h"
#include "base/file_time.h"
#include "base/hash.h"
#include "base/paths.h"
#include "base/text_put.h"
#include "base/thread.h"
#include "profiler/stacks/machine_names.h"
#include "profiler/stacks/namesake_numbers.h"
#include "profiler/stacks/script_text.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BLOCK_BITS = 4, // each later block is as large as all before it, so that a small state has a small table
    MAX_BLOCKS = 17,
    MAX_OWNER_BYTES = 80,
    SCRIPTS_TO_SEARCH = 16,
    MAX_NAME_BYTES = 32 << 20,   // for all names and urls together
    MAX_SOURCE_BYTES = 64 << 20, // for all scripts together
};

_Static_assert(MAX_FRAMES == 1 << (FIRST_BLOCK_BITS + MAX_BLOCKS - 1), "the blocks must hold every frame");

static const char other_chunks_url[] = "(other chunks)";

typedef struct Script {
    const char *url;
    uint64_t text_hash; // tells apart chunks that are named by their text, whose urls are only its start; else 0
    bool is_file;
    char *source; // these two change, under the lock
    size_t source_length;
} Script;

typedef struct Entry {
    TychoFrame frame;
    uint64_t identity; // tells apart functions with the same name and position
    int64_t added_unix_nanoseconds;
    atomic_bool is_nameless;
} Entry;

// Entries lie in blocks that never move, which is what lets readers go without the lock.
struct FrameTable {
    atomic_uint retained_count; // besides its creator
    Mutex lock;
    _Atomic uint32_t frame_count;
    _Atomic uint32_t script_count;
    AddressMap frames_by_hash; // on a collision, the next key up is used
    AddressMap scripts_by_hash;
    AddressMap lookalike_counts; // by the hash of a name or a url that may be given a number
    StateIdentity state;
    MachineNames *machine_names; // NULL until there is a machine frame
    uint32_t text_script_count;
    uint32_t named_script_count;
    ScriptId other_chunks; // 0 until it is needed
    size_t name_bytes;
    size_t source_bytes;
    TychoSourceCallback source_callback;
    void *source_callback_data;
    Entry *frame_blocks[MAX_BLOCKS];
    Script *script_blocks[MAX_BLOCKS];
};

// An AddressMap key must not be 0. This one cannot wrap around to it, even after being incremented for collisions.
static uintptr_t key_of(uint64_t hash) {
    return hash >> 2 | (uint64_t)1 << 62;
}

typedef struct Slot {
    uint32_t block;
    uint32_t index;
    uint32_t block_size;
} Slot;

static Slot slot_of(uint32_t position) {
    if (position < 1U << FIRST_BLOCK_BITS) return (Slot){0, position, 1U << FIRST_BLOCK_BITS};
    uint32_t top_bit = 31 - (uint32_t)__builtin_clz(position);
    return (Slot){top_bit - FIRST_BLOCK_BITS + 1, position - (1U << top_bit), 1U << top_bit};
}

static Script *script_at(const FrameTable *table, ScriptId script) {
    Slot slot = slot_of(script - 1);
    return &table->script_blocks[slot.block][slot.index];
}

uint32_t frame_table_count(const FrameTable *table) {
    return atomic_load(&table->frame_count);
}

static Entry *entry_at(const FrameTable *table, FrameId id) {
    Slot slot = slot_of(id);
    return &table->frame_blocks[slot.block][slot.index];
}

const TychoFrame *frame_table_get(const FrameTable *table, FrameId id) {
    return &entry_at(table, id)->frame;
}

// Returns NULL if there is no room. `number` goes after the text unless it is 1, and `extra` after the zero.
static char *copy_name(const FrameTable *table, const char *text, uint32_t number, const char *extra,
                       size_t *out_bytes) {
    char suffix[16] = "";
    if (number > 1) snprintf(suffix, sizeof suffix, " #%u", number);
    *out_bytes = strlen(text) + strlen(suffix) + 1 + (extra != NULL ? strlen(extra) + 1 : 0);
    char *copy = *out_bytes <= MAX_NAME_BYTES - table->name_bytes ? malloc(*out_bytes) : NULL;
    if (copy == NULL) return NULL;
    char *end = text_put(text_put(copy, text), suffix);
    if (extra != NULL) text_put(end + 1, extra);
    return copy;
}

// Whether copy_name could have made `stored` from `text`.
static bool is_copy_of(const char *stored, const char *text) {
    size_t length = strlen(text);
    return strncmp(stored, text, length) == 0 && (stored[length] == '\0' || strncmp(stored + length, " #", 2) == 0);
}

// Returns how many have been added under `hash`, for the caller to raise; or NULL if there is no memory.
static uint32_t *find_lookalike_count(FrameTable *table, uint64_t hash) {
    uint32_t *count = address_map_find(&table->lookalike_counts, key_of(hash));
    if (count != NULL || !address_map_put(&table->lookalike_counts, key_of(hash), 0)) return count;
    return address_map_find(&table->lookalike_counts, key_of(hash));
}

// `hash` covers what a report shows of the frame.
static FrameId append_frame(FrameTable *table, TychoFrame frame, uint64_t identity, uint64_t hash, uintptr_t key) {
    frame.id = table->frame_count;
    if (frame.id == MAX_FRAMES) return FRAME_DROPPED;
    Slot slot = slot_of(frame.id);
    Entry **block = &table->frame_blocks[slot.block];
    if (*block == NULL) *block = malloc(slot.block_size * sizeof **block);
    uint32_t before = 0, *count = &before;
    if (frame.kind == TYCHO_FRAME_LUA && identity != 0) count = find_lookalike_count(table, hash);
    if (frame.kind == TYCHO_FRAME_NATIVE && frame.id >= FIXED_FRAME_COUNT) before = namesake_number(hash, identity) - 1;
    size_t bytes;
    const char **extra = frame.kind == TYCHO_FRAME_MACHINE ? &frame.url : &frame.qualifier;
    char *name = *block != NULL && count != NULL ? copy_name(table, frame.name, *count + 1, *extra, &bytes) : NULL;
    if (name == NULL || !address_map_put(&table->frames_by_hash, key, frame.id)) {
        free(name);
        return FRAME_DROPPED;
    }
    ++*count;
    frame.name = name;
    if (*extra != NULL) *extra = name + strlen(name) + 1;
    table->name_bytes += bytes;
    (*block)[slot.index] = (Entry){frame, identity, clock_unix_nanoseconds(), frame.id == FRAME_UNNAMED_NATIVE};
    table->frame_count++;
    return frame.id;
}

static bool entry_matches(const Entry *entry, const TychoFrame *frame, uint64_t identity) {
    const TychoFrame *stored = &entry->frame;
    return entry->identity == identity && stored->kind == frame->kind && stored->script_id == frame->script_id &&
           stored->line == frame->line && stored->column == frame->column && is_copy_of(stored->name, frame->name);
}

static FrameId add_frame(FrameTable *table, TychoFrame frame, uint64_t identity) {
    uint64_t position = ((uint64_t)frame.script_id << 40) + ((uint64_t)frame.line << 12) + (uint64_t)frame.column;
    uint64_t hash = hash_fnv(position * HASH_MULTIPLIER + frame.kind, frame.name, strlen(frame.name));
    uintptr_t key = key_of(hash + identity * HASH_MULTIPLIER);
    mutex_lock(&table->lock);
    const uint32_t *known;
    while ((known = address_map_find(&table->frames_by_hash, key)) != NULL &&
           !entry_matches(entry_at(table, *known), &frame, identity)) {
        key++;
    }
    FrameId id = known != NULL ? *known : append_frame(table, frame, identity, hash, key);
    mutex_unlock(&table->lock);
    return id;
}

typedef struct Qualifier {
    char text[MAX_OWNER_BYTES + 24];
} Qualifier;

// Returns NULL if the function needs none. The first of its name and owner has no number, so that its label survives
// the arrival of a second.
static const char *make_qualifier(const FunctionDescription *function, Qualifier *buffer) {
    if (function->namesake_number == 0 || (function->namesake_number == 1 && function->owner == NULL)) return NULL;
    char *end = buffer->text;
    if (function->owner != NULL) {
        end += snprintf(end, sizeof buffer->text, "(in %.*s)", MAX_OWNER_BYTES, function->owner);
    }
    if (function->namesake_number > 1) {
        size_t room = sizeof buffer->text - (size_t)(end - buffer->text);
        snprintf(end, room, "%s#%u", end > buffer->text ? " " : "", function->namesake_number);
    }
    return buffer->text;
}

FrameId frame_table_add_lua(FrameTable *table, const FunctionDescription *function) {
    ScriptId script = frame_table_add_script(table, function);
    if (script == 0) return FRAME_DROPPED;
    const char *url = script_at(table, script)->url;
    TychoFrame frame = {.kind = TYCHO_FRAME_LUA, .name = "(main chunk)", .url = url, .script_id = script, .line = 1};
    Qualifier qualifier;
    if (function->line != 0) {
        frame.name = function->name != NULL && function->name[0] != '\0' ? function->name : "(anonymous)";
        frame.line = function->line;
        frame.column = function->column;
        frame.shares_line = function->shares_line;
        frame.qualifier = make_qualifier(function, &qualifier);
    }
    return add_frame(table, frame, function->outline);
}

FrameId frame_table_add_distinct_native(FrameTable *table, const char *name, uint64_t identity) {
    return add_frame(table, (TychoFrame){.kind = TYCHO_FRAME_NATIVE, .name = name, .url = ""}, identity);
}

FrameId frame_table_add_nameless_native(FrameTable *table, const char *symbol, uint64_t identity) {
    const char *name = symbol != NULL ? symbol : frame_table_get(table, FRAME_UNNAMED_NATIVE)->name;
    FrameId id = frame_table_add_distinct_native(table, name, identity);
    if (id != FRAME_DROPPED) entry_at(table, id)->is_nameless = true;
    return id;
}

bool frame_table_is_nameless_native(const FrameTable *table, FrameId id) {
    return entry_at(table, id)->is_nameless;
}

FrameId frame_table_add_native(FrameTable *table, const char *name) {
    return frame_table_add_distinct_native(table, name, 0);
}

FrameId frame_table_add_zone(FrameTable *table, const char *name) {
    return add_frame(table, (TychoFrame){.kind = TYCHO_FRAME_ZONE, .name = name, .url = ""}, 0);
}

FrameId frame_table_add_machine(FrameTable *table, TychoFrame frame, uint64_t identity) {
    frame.kind = TYCHO_FRAME_MACHINE;
    return add_frame(table, frame, identity);
}

MachineNames **frame_table_machine_names(FrameTable *table) {
    return &table->machine_names;
}

FrameId frame_table_find_with_plain_name(FrameTable *table, FrameId id) {
    TychoFrame frame = *frame_table_get(table, id);
    if (frame.kind != TYCHO_FRAME_LUA || strchr(frame.name, '(') != NULL) return id;
    for (const char *byte = frame.name; *byte != '\0'; byte++) {
        if ((*byte == '.' || *byte == ':') && byte[1] != '\0') frame.name = byte + 1;
    }
    FrameId plain = add_frame(table, frame, 0);
    return plain != FRAME_DROPPED ? plain : id;
}

FrameTable *frame_table_create(void) {
    static const char *const names[FIXED_FRAME_COUNT] = {
        [FRAME_ROOT] = "(root)",
        [FRAME_PROGRAM] = "(program)",
        [FRAME_IDLE] = "(idle)",
        [FRAME_COLLECTOR] = "(garbage collector)",
        [FRAME_TRUNCATED] = "(truncated)",
        [FRAME_DROPPED] = "(dropped)",
        [FRAME_OTHER_COROUTINES] = "(other coroutines)",
        [FRAME_OTHER_STATES] = "(other states)",
        [FRAME_UNNAMED_NATIVE] = "(C function)",
        [FRAME_LUA_HEAP] = "(Lua heap)",
        [FRAME_NATIVE_HEAP] = "(native heap)",
        [FRAME_EXTERNAL_MEMORY] = "(external memory)",
        [FRAME_OTHER_THREADS] = "(other threads)",
        [FRAME_LUA_API] = "(Lua API)",
    };
    FrameTable *table = calloc(1, sizeof *table);
    if (table == NULL) return NULL;
    for (FrameId id = 0; id < FIXED_FRAME_COUNT; id++) {
        TychoFrameKind kind = id == FRAME_UNNAMED_NATIVE ? TYCHO_FRAME_NATIVE : TYCHO_FRAME_SPECIAL;
        add_frame(table, (TychoFrame){.kind = kind, .name = names[id], .url = ""}, 0);
    }
    state_identity_begin(&table->state);
    if (table->frame_count == FIXED_FRAME_COUNT) return table;
    frame_table_release(table);
    return NULL;
}

FrameTable *frame_table_retain(FrameTable *table) {
    table->retained_count++;
    return table;
}

void frame_table_release(FrameTable *table) {
    if (table == NULL || table->retained_count-- > 0) return;
    for (FrameId id = 0; id < table->frame_count; id++) free((char *)frame_table_get(table, id)->name);
    for (ScriptId id = 1; id <= table->script_count; id++) {
        free((char *)script_at(table, id)->url);
        free(script_at(table, id)->source);
    }
    for (size_t block = 0; block < MAX_BLOCKS; block++) free(table->frame_blocks[block]);
    for (size_t block = 0; block < MAX_BLOCKS; block++) free(table->script_blocks[block]);
    machine_names_destroy(table->machine_names);
    address_map_clear(&table->frames_by_hash);
    address_map_clear(&table->scripts_by_hash);
    address_map_clear(&table->lookalike_counts);
    free(table);
}

static void replace_source(FrameTable *table, Script *script, const char *text, size_t length) {
    table->source_bytes -= script->source_length;
    free(script->source);
    script->source = length <= MAX_SOURCE_BYTES - table->source_bytes ? script_copy_text(text, length) : NULL;
    script->source_length = script->source != NULL ? length : 0;
    table->source_bytes += script->source_length;
}

// Copies the script's url.
static ScriptId append_script(FrameTable *table, Script script, uintptr_t key) {
    uint32_t position = table->script_count;
    Slot slot = slot_of(position);
    Script **block = &table->script_blocks[slot.block];
    if (*block == NULL) *block = malloc(slot.block_size * sizeof **block);
    uint32_t uncounted = 0, *count = &uncounted;
    if (script.text_hash != 0) count = find_lookalike_count(table, hash_fnv(1, script.url, strlen(script.url)));
    size_t bytes;
    char *url = *block != NULL && count != NULL ? copy_name(table, script.url, *count + 1, NULL, &bytes) : NULL;
    if (url == NULL || !address_map_put(&table->scripts_by_hash, key, position + 1)) {
        free(url);
        return 0;
    }
    ++*count;
    script.url = url;
    table->name_bytes += bytes;
    (*block)[slot.index] = script;
    return ++table->script_count;
}

// The two kinds are counted apart, so that generated code leaves room for the program's own files.
static ScriptId add_new_script(FrameTable *table, Script script, uintptr_t key, const FunctionDescription *function) {
    bool is_text = script.text_hash != 0;
    uint32_t *count = is_text ? &table->text_script_count : &table->named_script_count;
    if (*count == (is_text ? MAX_TEXT_SCRIPTS : MAX_NAMED_SCRIPTS)) {
        const uintptr_t unhashed_key = 1;
        if (table->other_chunks == 0) {
            table->other_chunks = append_script(table, (Script){.url = other_chunks_url}, unhashed_key);
        }
        return table->other_chunks;
    }
    ScriptId id = append_script(table, script, key);
    *count += id != 0;
    if (id != 0 && is_text) {
        replace_source(table, script_at(table, id), function->chunk_name, function->chunk_name_length);
    }
    return id;
}

ScriptId frame_table_add_script(FrameTable *table, const FunctionDescription *function) {
    char *url = script_make_url(function);
    if (url == NULL) return 0;
    Script script = {.url = url, .is_file = function->is_from_file};
    if (script_is_named_by_text(function)) {
        script.text_hash = hash_fnv(1, function->chunk_name, function->chunk_name_length) | 1;
    }
    uintptr_t key = key_of(hash_fnv(script.text_hash, url, strlen(url)));

    mutex_lock(&table->lock);
    const uint32_t *known;
    for (; (known = address_map_find(&table->scripts_by_hash, key)) != NULL; key++) {
        const Script *other = script_at(table, *known);
        if (other->text_hash == script.text_hash && is_copy_of(other->url, url)) break;
    }
    ScriptId id = known != NULL ? *known : add_new_script(table, script, key, function);
    mutex_unlock(&table->lock);
    free(url);
    return id;
}

uint32_t frame_table_count_scripts(const FrameTable *table) {
    return atomic_load(&table->script_count);
}

const char *frame_table_script_url(const FrameTable *table, ScriptId script) {
    return script_at(table, script)->url;
}

void frame_table_keep_source(FrameTable *table, ScriptId script, const char *text, size_t length) {
    if (script == 0) return;
    mutex_lock(&table->lock);
    if (script != table->other_chunks) replace_source(table, script_at(table, script), text, length);
    mutex_unlock(&table->lock);
}

void frame_table_set_source_callback(FrameTable *table, TychoSourceCallback callback, void *data) {
    mutex_lock(&table->lock);
    table->source_callback = callback;
    table->source_callback_data = data;
    mutex_unlock(&table->lock);
}

char *frame_table_copy_source(FrameTable *table, ScriptId script, size_t *out_length) {
    *out_length = 0;
    if (script == 0 || script > table->script_count) return NULL;
    const Script *entry = script_at(table, script);
    mutex_lock(&table->lock);
    size_t length = entry->source_length;
    char *text = entry->source != NULL ? script_copy_text(entry->source, length) : NULL;
    TychoSourceCallback callback = table->source_callback;
    void *callback_data = table->source_callback_data;
    mutex_unlock(&table->lock);

    if (text == NULL && callback != NULL) {
        char *answer = callback(callback_data, entry->url, &length);
        if (answer != NULL) text = script_copy_text(answer, length);
        free(answer);
    }
    if (text == NULL && entry->is_file) text = script_read_source(entry->url, MAX_SOURCE_BYTES, &length);
    if (text != NULL) *out_length = length;
    return text;
}

// A date in the future comes from another machine's clock, and is ignored.
bool frame_table_is_outdated(const FrameTable *table, const TychoFrame *frame) {
    if (frame->script_id == 0 || !script_at(table, frame->script_id)->is_file) return false;
    int64_t written = file_time_written(frame->url);
    return written > entry_at(table, frame->id)->added_unix_nanoseconds && written <= clock_unix_nanoseconds();
}

StateIdentity *frame_table_state(FrameTable *table) {
    return &table->state;
}

StateTitle frame_table_state_title(const FrameTable *table) {
    return state_title(&table->state, frame_table_find_first_file(table));
}

const char *frame_table_find_first_file(const FrameTable *table) {
    for (ScriptId script = 1; script <= frame_table_count_scripts(table) && script <= SCRIPTS_TO_SEARCH; script++) {
        if (path_is_full(script_at(table, script)->url)) return script_at(table, script)->url;
    }
    return NULL;
}

void frame_table_lock(FrameTable *table) {
    mutex_lock(&table->lock);
}

void frame_table_unlock(FrameTable *table) {
    mutex_unlock(&table->lock);
}
