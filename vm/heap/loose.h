// Loose objects and blocks: those that are not in a page, and have an allocation of their own.
//
// Large ones are always loose. With a host's own allocator all are: small objects other than userdata are then in
// loose_cells.h, and small blocks that are freed are kept as spares.
//
// Nothing here collects or raises.
#ifndef TYCHO_VM_HEAP_LOOSE_H
#define TYCHO_VM_HEAP_LOOSE_H

#include "vm/heap/pages.h"

enum { WORK_PER_FREE = 12 }; // for a call of the host's allocator

// As lua_Alloc expects, the old size of a new object says what type it is.
ALWAYS_INLINE size_t loose_type_for_host(Tag tag) {
    return tag <= TAG_THREAD ? (size_t)tag_types[tag] : 0;
}

// Returns NULL if the host has no memory, and leaves the header to the caller.
Object *loose_new_object(Heap *heap, Tag tag, size_t bytes);

// Likewise. `bytes` includes the header.
BlockHeader *loose_new_block(Heap *heap, size_t bytes);
void loose_free_block(Heap *heap, BlockHeader *block, size_t bytes);

void loose_begin_sweep(Heap *heap, bool young_only);

// Sweeps until `*done` reaches `work`. Returns true when nothing is left to sweep.
bool loose_sweep(Vm *vm, size_t work, size_t *done);

// Frees spare blocks over the limit until `*done` reaches `work`. Returns true when none are over it.
bool loose_trim(Heap *heap, size_t limit_bytes, size_t work, size_t *done);

// Visits the objects that have no color in `skipped`.
void loose_visit(Heap *heap, uint8_t skipped, ObjectVisitor visit, void *context);

#endif
