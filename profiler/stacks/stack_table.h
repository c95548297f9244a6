// A table of stacks, of bounded size, in which stacks that begin alike share their entries.
//
// Thread: one at a time.
// Invariants:
//   - An id names one frame and, through its callers, the whole stack that ends there. Ids are dense, a caller's is
//     lower than its callees', and they last until the table is cleared.
//   - A stack that does not fit, or that contains FRAME_DROPPED, adds no entries. It is counted and gets the id
//     STACK_DROPPED, so that totals still include it.
#ifndef TYCHO_PROFILER_STACKS_STACK_TABLE_H
#define TYCHO_PROFILER_STACKS_STACK_TABLE_H

#include "profiler/stacks/frame_table.h"

typedef uint32_t StackId;

// Every table has these: no frame at all, and FRAME_DROPPED alone.
enum { STACK_EMPTY, STACK_DROPPED, FIXED_STACK_COUNT };

typedef struct StackEntry {
    StackId caller;
    FrameId frame;
    int32_t line;
} StackEntry;

typedef struct StackTable StackTable;

// Makes a table for up to `max_entries` entries besides the fixed ones, which takes memory only as it fills. Returns
// NULL if there is none.
StackTable *stack_table_create(uint32_t max_entries);
void stack_table_destroy(StackTable *table);

// Forgets every stack and count.
void stack_table_clear(StackTable *table);

// Returns the id of `frames`, which are outermost first, as stack_capture gives them. `lines` may be NULL.
StackId stack_table_add(StackTable *table, const FrameId *frames, const int32_t *lines, uint32_t count);

// Returns the id of one more frame on top of `entry.caller`, or STACK_DROPPED. Neither is counted as a stack.
StackId stack_table_extend(StackTable *table, StackEntry entry);

// The innermost frame of a stack. Follow `caller` until STACK_EMPTY for the rest.
StackEntry stack_table_get(const StackTable *table, StackId id);

// Ids run from 0 up to this.
uint32_t stack_table_count_entries(const StackTable *table);

// How many different stacks were added, and how many times one did not fit.
uint32_t stack_table_count_unique(const StackTable *table);
uint64_t stack_table_count_dropped(const StackTable *table);

#endif
