// Where a size class finds room once its own pages are full: in empty pages, in other classes' pages, or from the host.
#ifndef TYCHO_VM_HEAP_PAGE_SUPPLY_H
#define TYCHO_VM_HEAP_PAGE_SUPPLY_H

#include "vm/heap/page.h"

typedef enum { FOR_OBJECTS, FOR_BLOCKS } PageUse;

// Returns an empty page that was kept, or NULL.
Page *page_supply_reuse(Heap *heap, SizeClass *owner, PageUse use);

// Returns a new page, or NULL if the host has no memory.
Page *page_supply_create(Heap *heap, uint32_t size_class, PageUse use);

// Takes an empty page that is in no list, and keeps it or frees it.
void page_supply_return(Heap *heap, SizeClass *owner, Page *page, PageUse use);

// Whether a shared page has room for a cell of `bytes`. If much of the heap is free cells, it shares more pages.
bool page_supply_find_shared_room(Heap *heap, size_t bytes);

// Frees about `bytes` of empty pages, so that the host can use them for an allocation of that size. It keeps those that
// may be filled before the collector's next step.
void page_supply_give_up(Heap *heap, size_t bytes);

// Frees empty pages over the limit until `*done` reaches `work`. Returns true when none are over it.
bool page_supply_trim(Heap *heap, size_t limit_bytes, size_t work, size_t *done);

#endif
