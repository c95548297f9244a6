// Turns the addresses in recorded stacks into the functions that a profile shows.
//
// Thread: any. Naming an address for the first time can take long, and can wait for the dynamic linker, so hold no lock
// that the VM thread takes.
#ifndef TYCHO_PROFILER_STACKS_MACHINE_NAMES_H
#define TYCHO_PROFILER_STACKS_MACHINE_NAMES_H

#include "profiler/stacks/frame_table.h"

typedef struct NamedFrame {
    FrameId frame;
    int32_t line; // that it had reached, or 0
} NamedFrame;

// Names every address that the table has by now. It does nothing, quickly, if there is no new one.
void machine_names_update(FrameTable *table);

// For an address: gives its function and then those inlined there, outermost first, and returns how many. They last as
// long as the table. Returns 0 for any other frame. It is quick and may be called under a lock; an address that is
// newer than the last update is named after its library and offset.
uint32_t machine_names_expand(FrameTable *table, FrameId frame, const NamedFrame **out);

#endif
