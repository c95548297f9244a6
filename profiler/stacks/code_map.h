// Maps the functions that are alive in the VM to frames, and keeps up to date from the code events.
//
// Thread: the VM thread, in any callback of vm/observe/. Nothing here allocates from the VM.
// Invariant: it is keyed by function ids, which are never reused and survive moves, and forgets deleted functions.
#ifndef TYCHO_PROFILER_STACKS_CODE_MAP_H
#define TYCHO_PROFILER_STACKS_CODE_MAP_H

#include "profiler/stacks/frame_table.h"
#include "vm/observe/native_names.h"

typedef struct CodeMap CodeMap;

// Returns NULL if there is no memory.
CodeMap *code_map_create(Observation *observation, FrameTable *frames);
void code_map_destroy(CodeMap *map);

// What it was made with. Any thread may call these.
Observation *code_map_observation(const CodeMap *map);
FrameTable *code_map_frames(const CodeMap *map);

// Its owner passes on every code event.
void code_map_handle_event(CodeMap *map, const CodeEvent *event);

// These return FRAME_DROPPED if there is no room.
FrameId code_map_find_frame(CodeMap *map, const ObservedFrame *frame);
FrameId code_map_find_prototype(CodeMap *map, const Prototype *prototype);
FrameId code_map_find_function(CodeMap *map, lua_CFunction function);

// For a function that has been named already. Any thread may call it.
FrameId code_map_find_function_from_outside(CodeMap *map, lua_CFunction function, NativeName name);

// Keeps the text of chunks loaded from now on, for frame_table_copy_source.
void code_map_keep_sources(CodeMap *map);

// While `lists`, every chunk that is alive has a script in the frame table, whether or not it has been sampled.
void code_map_list_scripts(CodeMap *map, bool lists);

// Gives an event about machine code its frame, and passes it on, if code_map_want_tier_events was called for the
// present subscriber.
void code_map_send_tier_event(CodeMap *map, TychoCodeEvent event);
void code_map_want_tier_events(CodeMap *map);

// As Tycho_SetCodeLogging and Tycho_SubscribeToCodeEvents.
void code_map_set_eager(CodeMap *map, bool is_eager);
void code_map_subscribe(CodeMap *map, TychoCodeCallback callback, void *data);

#endif
