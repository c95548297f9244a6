// Turns the addresses in recorded stacks into the functions that a profile shows.
//
// Thread: any. Naming an address for the first time can take long, and can wait for the dynamic linker, so hold no lock
// that the VM thread takes.
// Invariant: the process has one reader of symbols, which stays open for as long as a table that has used it. If it is
// needed again after that, it stays for good: a host with a state for each request would reread the files for each.
#ifndef TYCHO_PROFILER_STACKS_MACHINE_NAMES_H
#define TYCHO_PROFILER_STACKS_MACHINE_NAMES_H

#include "profiler/stacks/frame_table.h"
#include "profiler/unwind/machine_stack.h"

typedef struct NamedFrame {
    FrameId frame;
    int32_t line; // that it had reached, or 0
} NamedFrame;

// Returns the address's frame, which is named after its library and offset; or FRAME_DROPPED if there is no room.
FrameId machine_names_add_address(FrameTable *table, CodeAddress address);

// Names every address that the table has by now. It does nothing, quickly, if there is no new one.
void machine_names_update(FrameTable *table);

// For an address: gives its function and then those inlined there, outermost first, and returns how many. They last as
// long as the table. Returns 0 for any other frame, and for an address that is newer than the last update or that there
// was no memory to name; such a frame stands for itself. It is quick, and may be called under a lock.
uint32_t machine_names_expand(FrameTable *table, FrameId frame, const NamedFrame **out);

// Whether `caller` is a C function as Lua knows it, and `callee` that function on the C stack, under the same name.
// Only the latter is then shown, since it has the source and the lines.
bool machine_names_repeat(const FrameTable *table, FrameId caller, FrameId callee);

// In a signal handler, with the stack that it interrupted. If that was in the middle of an update, this takes out what
// the update has called, which is as much Tycho's own as its frames are.
void machine_names_hide_reader(MachineStack *stack);

// For frame_table.c.
void machine_names_destroy(MachineNames *names);

// For fork(), which does not wait for the reader.
void machine_names_reset_in_child(void);

#endif
