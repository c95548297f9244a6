// The structure of pages, for the files that manage them. The rest of the VM uses pages.h and allocate.h.
//
// A page starts with cells of one size, either all objects or all blocks. It may become a shared page, whose cells have
// any size; see shared_pages.h.
#ifndef TYCHO_VM_HEAP_PAGE_H
#define TYCHO_VM_HEAP_PAGE_H

#include "vm/heap/allocate.h"

enum {
    MAX_PAGE_BYTES = 16 * 1024,
    HOLE_BIN_COUNT = 64,
};

typedef struct Sharing Sharing;
typedef struct Hole Hole;

typedef struct Page {
    struct Page *next;     // in one of its size class's lists, or among the shared pages
    struct Page *previous; // block pages and shared pages only
    FreeCell *free_cells;
    Sharing *sharing; // NULL unless it is a shared page
    uint32_t bytes;   // the whole allocation
    uint32_t cell_bytes;
    uint32_t cell_count;
    uint32_t used_count; // in an object page, as of its last sweep
    char cells[];
} Page;

_Static_assert(sizeof(Page) % 16 == 0, "cells keep the alignment of malloc, for userdata's sake");

// Each object page of equal cells is in exactly one of these lists.
typedef enum {
    PAGES_YOUNG,         // allocated from since its last sweep; the first is the one in use
    PAGES_AVAILABLE,     // swept, with room
    PAGES_FULL,          // swept, with no room worth using
    PAGES_UNSWEPT_YOUNG, // a sweep takes over each of the three lists above whole
    PAGES_UNSWEPT_AVAILABLE,
    PAGES_UNSWEPT_FULL,
    PAGES_EMPTY, // kept for reuse
    PAGE_LIST_COUNT
} PageList;

typedef struct SizeClass {
    Page *pages[PAGE_LIST_COUNT];
    Page *block_pages; // those with room; a full one is found through its blocks
    Page *empty_block_pages;
    size_t available_cell_count; // the free cells of PAGES_AVAILABLE
    size_t free_block_count;     // and those of `block_pages`
    uint8_t object_growth;       // pages start small and double, so that a small state stays small
    uint8_t block_growth;
} SizeClass;

typedef struct SharedPages {
    uint64_t filled_bins; // bit n is set if `holes[n]` is not empty
    Hole *holes[HOLE_BIN_COUNT];
    Page *all;
    Page *young;         // given objects since their last sweep
    Page *unswept_young; // a sweep takes over `young` whole
    Page *next_to_sweep; // in `all`, during a sweep of everything
    bool is_sweeping_all;
    // Freed blocks, by size class, that are kept whole for reuse until the next sweep of everything.
    FreeCell *spare_blocks[SIZE_CLASS_COUNT];
    size_t spare_block_bytes;
} SharedPages;

struct PageSpace {
    SizeClass classes[SIZE_CLASS_COUNT];
    SharedPages shared;
    size_t empty_page_bytes;
    size_t empty_block_page_bytes;
    uint32_t sweep_class;
    bool shares_eagerly;  // for STRESS_SHARE
    bool has_little_room; // it is no use looking for a page to share until more have been swept
};

ALWAYS_INLINE Page *page_of(BlockHeader *cell) {
    return (Page *)((char *)cell - cell->page_offset);
}

ALWAYS_INLINE char *page_cells_end(Page *page) {
    return page->cells + (size_t)page->cell_count * page->cell_bytes;
}

ALWAYS_INLINE void page_push(Page **list, Page *page) {
    page->next = *list;
    *list = page;
}

ALWAYS_INLINE Page *page_pop(Page **list) {
    Page *page = *list;
    if (page != NULL) *list = page->next;
    return page;
}

// These two are for the lists that are linked both ways.
ALWAYS_INLINE void page_link(Page **list, Page *page) {
    page->previous = NULL;
    page->next = *list;
    if (page->next != NULL) page->next->previous = page;
    *list = page;
}

ALWAYS_INLINE void page_unlink(Page **list, Page *page) {
    *(page->previous != NULL ? &page->previous->next : list) = page->next;
    if (page->next != NULL) page->next->previous = page->previous;
}

// Returns NULL if there is none.
ALWAYS_INLINE Page *size_class_take_available(SizeClass *owner) {
    Page *page = page_pop(&owner->pages[PAGES_AVAILABLE]);
    if (page != NULL) owner->available_cell_count -= page->cell_count - page->used_count;
    return page;
}

ALWAYS_INLINE void size_class_remove_block_page(SizeClass *owner, Page *page) {
    page_unlink(&owner->block_pages, page);
    owner->free_block_count -= page->cell_count - page->used_count;
}

// The class has a page with room.
ALWAYS_INLINE BlockHeader *size_class_take_block(SizeClass *owner, size_t bytes) {
    Page *page = owner->block_pages;
    FreeCell *cell = page->free_cells;
    HEAP_UNPOISON(cell, bytes);
    (void)bytes;
    page->free_cells = cell->next;
    __builtin_prefetch(cell->next, 1); // blocks are freed in any order, so the next one is seldom in the cache
    page->used_count++;
    owner->free_block_count--;
    if (UNLIKELY(cell->next == NULL)) page_unlink(&owner->block_pages, page);
    cell->header = (Object){.tag = TAG_BLOCK};
    return (BlockHeader *)cell;
}

// The page is one of the class's `block_pages`.
ALWAYS_INLINE void size_class_return_block(SizeClass *owner, Page *page, BlockHeader *block) {
    FreeCell *cell = (FreeCell *)block;
    HEAP_UNPOISON(cell, sizeof(FreeCell));
    cell->header.tag = TAG_FREE_CELL;
    cell->next = page->free_cells;
    page->free_cells = cell;
    HEAP_POISON(cell + 1, page->cell_bytes - sizeof(FreeCell));
    owner->free_block_count++;
    page->used_count--;
}

ALWAYS_INLINE void page_free(Heap *heap, Page *page) {
    HEAP_UNPOISON(page, page->bytes);
    heap_host_resize(heap, page, page->bytes, 0);
}

#endif
