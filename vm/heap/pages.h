// Pages and large allocations: getting them from the host, sweeping them, and giving them back.
//
// Nothing here collects or raises. Cells are handed out only from swept pages, so a sweep never meets an object that
// was made after marking ended.
#ifndef TYCHO_VM_HEAP_PAGES_H
#define TYCHO_VM_HEAP_PAGES_H

#include "vm/heap/allocate.h"

// Fills `heap.free_cells[size_class]`. Fails if the host has no memory.
bool pages_refill(Vm *vm, uint32_t size_class);

// These return NULL if the host has no memory, and leave the header to the caller.
Object *pages_new_large_object(Vm *vm, Tag tag, size_t bytes);
BlockHeader *pages_new_block_cell(Vm *vm, uint32_t size_class);

void pages_free_block_cell(Vm *vm, BlockHeader *block, uint32_t size_class);

// Marks the pages as due for sweeping: all of them, or just those that hold young objects.
void pages_begin_sweep(Vm *vm, bool young_only);

// Sweeps about `work` cells. Returns true when nothing is left to sweep.
bool pages_sweep(Vm *vm, size_t work);

// Gives empty pages back to the host until at most `keep_bytes` are left, and keeps no more from now on.
void pages_trim(Vm *vm, size_t keep_bytes);

// Gives every object the current white. No sweep may be under way.
void pages_whiten(Vm *vm);

// Frees every object and page.
void pages_destroy(Vm *vm);

// Visits every object that is not known to be dead, but for the main thread, which is part of the Vm.
typedef void (*ObjectVisitor)(Object *object, size_t bytes, void *context);
void heap_for_each_object(Vm *vm, ObjectVisitor visit, void *context);

#endif
