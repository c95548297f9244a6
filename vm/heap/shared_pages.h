// Shared pages, in which the space between a page's survivors serves objects and blocks of any size.
//
// Invariants:
//   - A shared page is a row of cells with no gaps, and a bitmap says where each starts.
//   - A *hole* is a free cell with no color. No two holes are neighbours.
//   - A free cell that waits in `heap.free_cells` is white, so a sweep frees it just when it would a new object.
//   - A cell whose size is a multiple of 16 is aligned to 16, as in any other page.
#ifndef TYCHO_VM_HEAP_SHARED_PAGES_H
#define TYCHO_VM_HEAP_SHARED_PAGES_H

#include "vm/heap/page.h"
#include "vm/heap/pages.h"

enum {
    WIDE_BIN_BYTES = 256, // above the size classes, holes are sorted in steps of this
    MAX_SHARED_CELL_BYTES = MAX_CELL_BYTES + (HOLE_BIN_COUNT - SIZE_CLASS_COUNT) * WIDE_BIN_BYTES,
};

// Returns what a page needs to become shared, or NULL if the host has no memory.
Sharing *shared_pages_prepare(Heap *heap);

// Takes over a swept page that is in no list.
void shared_pages_add(Heap *heap, Page *page, Sharing *sharing);

// `bytes` is the size of a class, or a larger multiple of 8 up to MAX_SHARED_CELL_BYTES.
bool shared_pages_have_room(const SharedPages *shared, size_t bytes);

// These three need there to be room. The first returns a list for `heap.free_cells`.
FreeCell *shared_pages_take_cells(Heap *heap, size_t bytes);
Object *shared_pages_take_object(Heap *heap, size_t bytes);
BlockHeader *shared_pages_take_block(Heap *heap, size_t bytes);

// Returns NULL if there is none.
BlockHeader *shared_pages_take_spare_block(SharedPages *shared, uint32_t size_class);

void shared_pages_free_block(Heap *heap, BlockHeader *block, size_t bytes);

void shared_pages_begin_sweep(Heap *heap, bool young_only);

// Sweeps until `*done` reaches `work`. Returns true when nothing is left to sweep.
bool shared_pages_sweep(Vm *vm, size_t work, size_t *done);

// Visits the objects that have no color in `skipped`.
void shared_pages_visit(Heap *heap, uint8_t skipped, ObjectVisitor visit, void *context);

// Frees the pages, in which nothing may be left.
void shared_pages_destroy(Heap *heap);

#endif
