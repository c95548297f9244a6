// Loose objects: those that are not in a page, and have an allocation of their own.
//
// Large objects are always loose. With a host's own allocator all objects are, so that a survivor holds on to no memory
// but its own. Small ones are then rounded up to their size class, and dead ones are kept as spare cells, so that
// short-lived objects seldom call the allocator.
//
// Nothing here collects or raises.
#ifndef TYCHO_VM_HEAP_LOOSE_H
#define TYCHO_VM_HEAP_LOOSE_H

#include "vm/heap/pages.h"

// Fills `heap.free_cells[size_class]`, whose first cell is for a `tag`. Fails if the host has no memory.
bool loose_refill(Heap *heap, uint32_t size_class, Tag tag);

// Returns NULL if the host has no memory, and leaves the header to the caller.
Object *loose_new_object(Heap *heap, Tag tag, size_t bytes);

void loose_begin_sweep(Heap *heap, bool young_only);

// Sweeps until `*done` reaches `work`. Returns true when nothing is left to sweep.
bool loose_sweep(Vm *vm, size_t work, size_t *done);

// Frees spare cells over the limit until `*done` reaches `work`. Returns true when none are over it.
bool loose_trim(Heap *heap, size_t limit_bytes, size_t work, size_t *done);

// Visits the objects that have no color in `skipped`.
void loose_visit(Heap *heap, uint8_t skipped, ObjectVisitor visit, void *context);

#endif
