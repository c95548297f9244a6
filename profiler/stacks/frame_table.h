// The frames and scripts that a state's profiles refer to, each stored once.
//
// Thread: any. Adding takes the table's own lock; reading by id takes none.
// Invariants:
//   - A Lua function is its script, name, line and column, so reloaded code stays one frame.
//   - Different C functions, stripped functions or scripts that would look the same get " #2", " #3" and so on after
//     their name or url, in the order that they are added.
//   - Entries never change, move or go away before the state closes, and hold no pointer into the VM.
//   - Its size is bounded. Chunks past the limits share one script, "(other chunks)", so their stacks stay whole.
#ifndef TYCHO_PROFILER_STACKS_FRAME_TABLE_H
#define TYCHO_PROFILER_STACKS_FRAME_TABLE_H

#include "tycho.h"

#include "profiler/stacks/state_title.h"
#include "vm/observe/code_events.h"

typedef uint32_t FrameId;
typedef uint32_t ScriptId;
typedef struct FrameTable FrameTable;
typedef struct MachineNames MachineNames;

// Every table starts with these.
enum {
    FRAME_ROOT,
    FRAME_PROGRAM, // the host's code, outside Lua
    FRAME_IDLE,
    FRAME_COLLECTOR,
    FRAME_TRUNCATED,
    FRAME_DROPPED, // replaces a frame that could not be added, because the table was full or memory ran out
    FRAME_OTHER_COROUTINES,
    FRAME_UNNAMED_NATIVE,
    FRAME_OTHER_STATES,
    FRAME_LUA_HEAP, // these three are the roots that keep the kinds of memory apart
    FRAME_NATIVE_HEAP,
    FRAME_EXTERNAL_MEMORY,
    FRAME_OTHER_THREADS, // those that run no Lua
    FRAME_LUA_API,       // between C code that calls Tycho and C code that Tycho calls
    FIXED_FRAME_COUNT
};

enum {
    MAX_FRAMES = 1 << 20,
    MAX_TEXT_SCRIPTS = 1 << 14, // chunks that are named by their own text
    MAX_NAMED_SCRIPTS = 1 << 16,
};

// Returns NULL if there is no memory.
FrameTable *frame_table_create(void);

// A table lasts until its creator, and whoever has retained it since, have released it. Releasing NULL does nothing.
FrameTable *frame_table_retain(FrameTable *table);
void frame_table_release(FrameTable *table);

// Frame ids run from 0 up to the count.
uint32_t frame_table_count(const FrameTable *table);
const TychoFrame *frame_table_get(const FrameTable *table, FrameId id);

// These return FRAME_DROPPED if there is no room.
FrameId frame_table_add_lua(FrameTable *table, const FunctionDescription *function);
FrameId frame_table_add_native(FrameTable *table, const char *name);
FrameId frame_table_add_zone(FrameTable *table, const char *name);

// For a C function whose name others may have. `identity` tells them apart; frame_table_add_native uses 0.
FrameId frame_table_add_distinct_native(FrameTable *table, const char *name, uint64_t identity);

// Likewise, for one that Lua has no name for. `symbol` may be NULL.
FrameId frame_table_add_nameless_native(FrameTable *table, const char *symbol, uint64_t identity);
bool frame_table_is_nameless_native(const FrameTable *table, FrameId id);

// These two are for machine_names.c. The first copies the frame's name and url, and frames with the same name, line and
// `identity` are one. The second needs the lock.
FrameId frame_table_add_machine(FrameTable *table, TychoFrame frame, uint64_t identity);
MachineNames **frame_table_machine_names(FrameTable *table);

// Returns a frame for the same Lua function that is named "deposit" instead of "Account:deposit". Returns `id` for
// other kinds of frame, or if the table is full.
FrameId frame_table_find_with_plain_name(FrameTable *table, FrameId id);

// Returns the script that holds `function`, or 0 if there is no room. Script ids run from 1 to the count.
ScriptId frame_table_add_script(FrameTable *table, const FunctionDescription *function);
uint32_t frame_table_count_scripts(const FrameTable *table);
const char *frame_table_script_url(const FrameTable *table, ScriptId script);

// Keeps a copy of the script's text, in place of any earlier one, if there is room.
void frame_table_keep_source(FrameTable *table, ScriptId script, const char *text, size_t length);
void frame_table_set_source_callback(FrameTable *table, TychoSourceCallback callback, void *data);

// Returns the script's text, with a zero after it, for the caller to free; or NULL. It tries the text that was kept
// (for a chunk that is named by its text, its name), then the host's source callback, then the file.
char *frame_table_copy_source(FrameTable *table, ScriptId script, size_t *out_length);

// Whether the frame's file has been written since the frame was added, so that its lines may have moved.
bool frame_table_is_outdated(const FrameTable *table, const TychoFrame *frame);

// Whose frames these are.
StateIdentity *frame_table_state(FrameTable *table);
StateTitle frame_table_state_title(const FrameTable *table);

// The path of the first file among the first few scripts, or NULL.
const char *frame_table_find_first_file(const FrameTable *table);

// Also for fork().
void frame_table_lock(FrameTable *table);
void frame_table_unlock(FrameTable *table);

#endif
