// Small objects under a host's own allocator. Each has an allocation of its own, so that a survivor holds on to no
// memory but its own. They are rounded up to their size class, and dead ones are kept as spare cells, so that
// short-lived objects seldom call the allocator.
//
// Nothing here collects or raises.
#ifndef TYCHO_VM_HEAP_LOOSE_CELLS_H
#define TYCHO_VM_HEAP_LOOSE_CELLS_H

#include "vm/heap/pages.h"

// Fills `heap.free_cells[size_class]`, whose first cell is for a `tag`. Fails if the host has no memory.
bool loose_cells_refill(Vm *vm, uint32_t size_class, Tag tag);

void loose_cells_begin_sweep(Heap *heap, bool young_only);

// Sweeps until `*done` reaches `work`. Returns true when nothing is left to sweep.
bool loose_cells_sweep(Vm *vm, size_t work, size_t *done);

// Frees spare cells over the limit until `*done` reaches `work`. Returns true when none are over it.
bool loose_cells_trim(Heap *heap, size_t limit_bytes, size_t work, size_t *done);

// Call it before asking the host for `bytes`. Frees up to as much of the spare cells and blocks, if they would take the
// host well past the most that the heap has ever used.
void loose_cells_give_up(Heap *heap, size_t bytes);

// Gives back the room that freed cells have left in the lists. Call it just after a full collection.
void loose_cells_shrink(Heap *heap);

// Visits the objects that have no color in `skipped`.
void loose_cells_visit(Heap *heap, uint8_t skipped, ObjectVisitor visit, void *context);

#endif
