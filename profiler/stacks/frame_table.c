// Interned frames and scripts. See frame_table.h.
#include "profiler/stacks/frame_table.h"

#include "base/address_map.h"
#include "base/clock.h"
#include "base/file_time.h"
#include "base/hash.h"
#include "base/thread.h"
#include "profiler/stacks/script_text.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_ENTRIES = 1024,
    MAX_BLOCKS = MAX_FRAMES / BLOCK_ENTRIES,
    MAX_SCRIPT_BLOCKS = (MAX_TEXT_SCRIPTS + MAX_NAMED_SCRIPTS) / BLOCK_ENTRIES + 1,
    MAX_NAME_BYTES = 32 << 20,   // for all names and urls together
    MAX_SOURCE_BYTES = 64 << 20, // for all scripts together
};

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
    int64_t added_unix_nanoseconds;
} Entry;

// Entries lie in blocks that never move, which is what lets readers go without the lock.
struct FrameTable {
    atomic_uint retained_count; // besides its creator
    Mutex lock;
    _Atomic uint32_t frame_count;
    _Atomic uint32_t script_count;
    AddressMap frames_by_hash; // on a collision, the next key up is used
    AddressMap scripts_by_hash;
    uint32_t text_script_count;
    uint32_t named_script_count;
    ScriptId other_chunks; // 0 until it is needed
    size_t name_bytes;
    size_t source_bytes;
    TychoSourceCallback source_callback;
    void *source_callback_data;
    Entry *frame_blocks[MAX_BLOCKS];
    Script *script_blocks[MAX_SCRIPT_BLOCKS];
};

// An AddressMap key must not be 0. This one cannot wrap around to it, even after being incremented for collisions.
static uintptr_t key_of(uint64_t hash) {
    return hash >> 2 | (uint64_t)1 << 62;
}

static Script *script_at(const FrameTable *table, ScriptId script) {
    return &table->script_blocks[(script - 1) / BLOCK_ENTRIES][(script - 1) % BLOCK_ENTRIES];
}

uint32_t frame_table_count(const FrameTable *table) {
    return atomic_load(&table->frame_count);
}

static const Entry *entry_at(const FrameTable *table, FrameId id) {
    return &table->frame_blocks[id / BLOCK_ENTRIES][id % BLOCK_ENTRIES];
}

const TychoFrame *frame_table_get(const FrameTable *table, FrameId id) {
    return &entry_at(table, id)->frame;
}

static bool has_room_for_name(const FrameTable *table, const char *name) {
    return strlen(name) < MAX_NAME_BYTES - table->name_bytes;
}

static FrameId append_frame(FrameTable *table, TychoFrame frame, uintptr_t key) {
    frame.id = table->frame_count;
    if (frame.id == MAX_FRAMES || !has_room_for_name(table, frame.name)) return FRAME_DROPPED;
    Entry **block = &table->frame_blocks[frame.id / BLOCK_ENTRIES];
    if (*block == NULL) *block = malloc(BLOCK_ENTRIES * sizeof **block);
    char *name = *block != NULL ? strdup(frame.name) : NULL;
    if (name == NULL || !address_map_put(&table->frames_by_hash, key, frame.id)) {
        free(name);
        return FRAME_DROPPED;
    }
    frame.name = name;
    table->name_bytes += strlen(name) + 1;
    (*block)[frame.id % BLOCK_ENTRIES] = (Entry){frame, clock_unix_nanoseconds()};
    table->frame_count++;
    return frame.id;
}

static bool frames_are_equal(const TychoFrame *left, const TychoFrame *right) {
    return left->kind == right->kind && left->script_id == right->script_id && left->line == right->line &&
           left->column == right->column && strcmp(left->name, right->name) == 0;
}

static FrameId add_frame(FrameTable *table, TychoFrame frame) {
    uint64_t position = ((uint64_t)frame.script_id << 40) + ((uint64_t)frame.line << 12) + (uint64_t)frame.column;
    uintptr_t key = key_of(hash_fnv(position * HASH_MULTIPLIER + frame.kind, frame.name, strlen(frame.name)));
    mutex_lock(&table->lock);
    const uint32_t *known;
    while ((known = address_map_find(&table->frames_by_hash, key)) != NULL &&
           !frames_are_equal(frame_table_get(table, *known), &frame)) {
        key++;
    }
    FrameId id = known != NULL ? *known : append_frame(table, frame, key);
    mutex_unlock(&table->lock);
    return id;
}

FrameId frame_table_add_lua(FrameTable *table, const FunctionDescription *function) {
    ScriptId script = frame_table_add_script(table, function);
    if (script == 0) return FRAME_DROPPED;
    TychoFrame frame = {0, TYCHO_FRAME_LUA, "(main chunk)", script_at(table, script)->url, script, 1, 0};
    if (function->line != 0) {
        frame.name = function->name != NULL && function->name[0] != '\0' ? function->name : "(anonymous)";
        frame.line = function->line;
        frame.column = function->column;
    }
    return add_frame(table, frame);
}

FrameId frame_table_add_native(FrameTable *table, const char *name) {
    return add_frame(table, (TychoFrame){.kind = TYCHO_FRAME_NATIVE, .name = name, .url = ""});
}

FrameId frame_table_find_with_plain_name(FrameTable *table, FrameId id) {
    TychoFrame frame = *frame_table_get(table, id);
    if (frame.kind != TYCHO_FRAME_LUA) return id;
    for (const char *byte = frame.name; *byte != '\0'; byte++) {
        if ((*byte == '.' || *byte == ':') && byte[1] != '\0') frame.name = byte + 1;
    }
    FrameId plain = add_frame(table, frame);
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
        [FRAME_UNNAMED_NATIVE] = "(C function)",
    };
    FrameTable *table = calloc(1, sizeof *table);
    if (table == NULL) return NULL;
    for (FrameId id = 0; id < FIXED_FRAME_COUNT; id++) {
        TychoFrameKind kind = id == FRAME_UNNAMED_NATIVE ? TYCHO_FRAME_NATIVE : TYCHO_FRAME_SPECIAL;
        add_frame(table, (TychoFrame){.kind = kind, .name = names[id], .url = ""});
    }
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
    for (size_t block = 0; block < MAX_SCRIPT_BLOCKS; block++) free(table->script_blocks[block]);
    address_map_clear(&table->frames_by_hash);
    address_map_clear(&table->scripts_by_hash);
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
    Script **block = &table->script_blocks[position / BLOCK_ENTRIES];
    if (*block == NULL) *block = malloc(BLOCK_ENTRIES * sizeof **block);
    char *url = *block != NULL && has_room_for_name(table, script.url) ? strdup(script.url) : NULL;
    if (url == NULL || !address_map_put(&table->scripts_by_hash, key, position + 1)) {
        free(url);
        return 0;
    }
    script.url = url;
    table->name_bytes += strlen(url) + 1;
    (*block)[position % BLOCK_ENTRIES] = script;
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
        if (other->text_hash == script.text_hash && strcmp(other->url, url) == 0) break;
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
    if (text == NULL && entry->is_file) text = script_read_file(entry->url, MAX_SOURCE_BYTES, &length);
    if (text != NULL) *out_length = length;
    return text;
}

// A date in the future comes from another machine's clock, and is ignored.
bool frame_table_is_outdated(const FrameTable *table, const TychoFrame *frame) {
    if (frame->script_id == 0 || !script_at(table, frame->script_id)->is_file) return false;
    int64_t written = file_time_written(frame->url);
    return written > entry_at(table, frame->id)->added_unix_nanoseconds && written <= clock_unix_nanoseconds();
}

void frame_table_lock(FrameTable *table) {
    mutex_lock(&table->lock);
}

void frame_table_unlock(FrameTable *table) {
    mutex_unlock(&table->lock);
}
