// Maps the functions that are alive in the VM to frames, and follows the code events to stay right.
//
// Thread: the VM thread, in any callback of vm/observe/. Nothing here allocates from the VM.
// Invariant: it is keyed by function ids, which are never reused and survive moves, and forgets deleted functions.
#ifndef TYCHO_PROFILER_STACKS_CODE_MAP_H
#define TYCHO_PROFILER_STACKS_CODE_MAP_H

#include "profiler/state/profiler.h"
#include "vm/observe/frames.h"

// Subscribes to the code events. Returns NULL if there is no memory.
CodeMap *code_map_create(Profiler *profiler);
void code_map_destroy(CodeMap *map);

// These return FRAME_DROPPED if there is no room.
FrameId code_map_find_frame(CodeMap *map, const ObservedFrame *frame);
FrameId code_map_find_prototype(CodeMap *map, const Prototype *prototype);
FrameId code_map_find_function(CodeMap *map, lua_CFunction function);

// Names a C function from what is known already. Any thread may call it.
FrameId code_map_recall_function(CodeMap *map, lua_CFunction function);

// Keeps the text of chunks loaded from now on, for frame_table_copy_source.
void code_map_keep_sources(CodeMap *map);

// While `lists`, every chunk that is alive has a script in the frame table, whether or not a recording has met it.
void code_map_list_scripts(CodeMap *map, bool lists);

// Passes on CODE_DEOPTIMIZE and CODE_DISABLE_OPTIMIZATION.
void code_map_set_cache_callback(CodeMap *map, CodeCallback callback);

#endif
