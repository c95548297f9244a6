// The memory of objects and blocks: getting it from the host, sweeping it, and giving it back.
//
// Small objects live in pages (page.h), and the rest are loose (loose.h and loose_cells.h). Nothing here collects or
// raises.
#ifndef TYCHO_VM_HEAP_PAGES_H
#define TYCHO_VM_HEAP_PAGES_H

#include "vm/heap/allocate.h"

// Chooses where objects will live, by the heap's allocator. Fails if the host has no memory.
bool pages_initialize(Vm *vm);

// Makes no more pages, ever. Call it before a host's own allocator takes over.
void pages_stop(Vm *vm);

// Fills `heap.free_cells[size_class]`, whose first cell is for a `tag`. Fails if the host has no memory.
bool pages_refill(Vm *vm, uint32_t size_class, Tag tag);

// For an object that is too large for a cell of any class. It may round `*bytes` up. Returns NULL if the host has no
// memory, and leaves the header to the caller.
Object *pages_new_large_object(Vm *vm, Tag tag, size_t *bytes);

// `bytes` includes the header, which these set and read. The first returns NULL if the host has no memory.
BlockHeader *pages_new_block(Vm *vm, size_t bytes);
void pages_free_block(Vm *vm, BlockHeader *block, size_t bytes);

// Call it before a loose block grows by `bytes`.
void pages_prepare_growth(Vm *vm, size_t bytes);

// Marks the objects as due for sweeping: all of them, or just the young ones and their neighbours. The whites must have
// just been swapped.
void pages_begin_sweep(Vm *vm, bool young_only);

// Sweeps about `work` cells. Returns true when nothing is left to sweep.
bool pages_sweep(Vm *vm, size_t work);

// Sets how much to keep for reuse, of empty pages or spare cells. It frees a bounded part of what is over that, and
// leaves the rest to pages_trim or the next sweep.
void pages_limit_spares(Vm *vm, size_t keep_bytes);

// Gives empty pages and spare cells back to the host until at most `keep_bytes` are left.
void pages_trim(Vm *vm, size_t keep_bytes);

// Gives back all of them, and the room that they took in lists. Call it just after a full collection.
void pages_release_spares(Vm *vm);

// Gives every object the current white. No sweep may be under way.
void pages_whiten(Vm *vm);

// Frees every object and page.
void pages_destroy(Vm *vm);

// Visits every object that is not known to be dead, but for the main thread, which is part of the Vm.
typedef void (*ObjectVisitor)(Object *object, size_t bytes, void *context);
void heap_for_each_object(Vm *vm, ObjectVisitor visit, void *context);

#endif
