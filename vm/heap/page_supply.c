// Where a size class finds room. See page_supply.h.
#include "vm/heap/page_supply.h"

#include "vm/heap/shared_pages.h"

enum {
    FIRST_PAGE_BYTES = 256,
    MAX_PAGE_GROWTH = 6,
    // Shared pages are slower to sweep, so free cells may take this share of the heap, and this much more, unshared.
    UNSHARED_DIVISOR = 8,
    UNSHARED_BYTES = 256 * 1024,
    SHARE_ATTEMPTS = 4, // bounds the pause when the holes turn out to be too small
    SPARE_SLACK_BYTES = 128 * 1024,
    WORK_PER_FREED_PAGE = 128,
};

_Static_assert(FIRST_PAGE_BYTES << MAX_PAGE_GROWTH == MAX_PAGE_BYTES, "pages double up to the largest size");

static Page **empty_list(SizeClass *owner, PageUse use) {
    return use == FOR_OBJECTS ? &owner->pages[PAGES_EMPTY] : &owner->empty_block_pages;
}

static size_t *empty_bytes(Heap *heap, PageUse use) {
    return use == FOR_OBJECTS ? &heap->pages->empty_page_bytes : &heap->pages->empty_block_page_bytes;
}

Page *page_supply_reuse(Heap *heap, SizeClass *owner, PageUse use) {
    Page *page = page_pop(empty_list(owner, use));
    if (page != NULL) *empty_bytes(heap, use) -= page->bytes;
    return page;
}

void page_supply_return(Heap *heap, SizeClass *owner, Page *page, PageUse use) {
    if (heap->is_paged && *empty_bytes(heap, use) + page->bytes <= heap->spare_limit_bytes) {
        *empty_bytes(heap, use) += page->bytes;
        page_push(empty_list(owner, use), page);
    } else {
        page_free(heap, page);
    }
}

static bool trim(Heap *heap, PageUse use, size_t limit_bytes, size_t work, size_t *done) {
    for (SizeClass *owner = heap->pages->classes; *empty_bytes(heap, use) > limit_bytes; owner++) {
        for (; *empty_list(owner, use) != NULL && *empty_bytes(heap, use) > limit_bytes; *done += WORK_PER_FREED_PAGE) {
            if (*done >= work) return false;
            page_free(heap, page_supply_reuse(heap, owner, use));
        }
    }
    return true;
}

bool page_supply_trim(Heap *heap, size_t limit_bytes, size_t work, size_t *done) {
    return trim(heap, FOR_OBJECTS, limit_bytes, work, done) && trim(heap, FOR_BLOCKS, limit_bytes, work, done);
}

// Returns how much of `bytes` it could not free.
static size_t free_empty_pages(Heap *heap, PageUse use, size_t bytes) {
    size_t held_bytes = *empty_bytes(heap, use);
    size_t freed_bytes = held_bytes < bytes ? held_bytes : bytes;
    size_t done = 0;
    trim(heap, use, held_bytes - freed_bytes, SIZE_MAX, &done);
    return bytes - freed_bytes;
}

void page_supply_give_up(Heap *heap, size_t bytes) {
    size_t held_bytes = heap->pages->empty_page_bytes + heap->pages->empty_block_page_bytes;
    if (held_bytes <= SPARE_SLACK_BYTES) return;
    uint64_t used_bytes = heap_used_bytes(heap) + bytes;
    uint64_t coming_bytes = heap->threshold_bytes > used_bytes ? heap->threshold_bytes - used_bytes : 0;
    if (held_bytes - SPARE_SLACK_BYTES <= coming_bytes) return;
    size_t surplus_bytes = held_bytes - SPARE_SLACK_BYTES - coming_bytes;
    free_empty_pages(heap, FOR_BLOCKS,
                     free_empty_pages(heap, FOR_OBJECTS, bytes < surplus_bytes ? bytes : surplus_bytes));
}

Page *page_supply_create(Heap *heap, uint32_t size_class, PageUse use) {
    SizeClass *owner = &heap->pages->classes[size_class];
    uint8_t *growth = use == FOR_OBJECTS ? &owner->object_growth : &owner->block_growth;
    size_t cell_bytes = size_class_bytes[size_class];
    while ((size_t)FIRST_PAGE_BYTES << *growth < sizeof(Page) + cell_bytes) ++*growth;
    size_t bytes = (size_t)FIRST_PAGE_BYTES << *growth;
    // Pages of the largest size are all alike, so that the host can reuse one for another.
    if (*growth < MAX_PAGE_GROWTH) bytes -= (bytes - sizeof(Page)) % cell_bytes;
    // The host can then reuse the memory of another class's empty page.
    if (*growth == MAX_PAGE_GROWTH && free_empty_pages(heap, FOR_OBJECTS, 1) > 0) page_supply_give_up(heap, bytes);
    Page *page = heap_host_resize(heap, NULL, 0, bytes);
    if (page == NULL) return NULL;
    if (*growth < MAX_PAGE_GROWTH) ++*growth;
    *page = (Page){.free_cells = (FreeCell *)page->cells,
                   .bytes = (uint32_t)bytes,
                   .cell_bytes = (uint32_t)cell_bytes,
                   .cell_count = (uint32_t)((bytes - sizeof(Page)) / cell_bytes)};
    char *end = page_cells_end(page);
    for (char *cell = page->cells; cell < end; cell += cell_bytes) {
        *(BlockHeader *)cell = (BlockHeader){{.tag = TAG_FREE_CELL}, (uint32_t)(cell - (char *)page)};
        ((FreeCell *)cell)->next = cell + cell_bytes < end ? (FreeCell *)(cell + cell_bytes) : NULL;
        HEAP_POISON(cell + sizeof(FreeCell), cell_bytes - sizeof(FreeCell));
    }
    return page;
}

typedef struct Donor {
    SizeClass *owner; // NULL if there is none
    PageUse use;
} Donor;

// Finds the pages with the most free cells, if the heap has too many of those.
static Donor find_donor(Heap *heap) {
    const bool is_eager = heap->pages->shares_eagerly;
    Donor donor = {0};
    size_t most_bytes = 0;
    size_t total_bytes = 0;
    for (uint32_t index = 0; index < SIZE_CLASS_COUNT; index++) {
        SizeClass *owner = &heap->pages->classes[index];
        for (PageUse use = FOR_OBJECTS; use <= FOR_BLOCKS; use++) {
            size_t count = use == FOR_OBJECTS ? owner->available_cell_count : owner->free_block_count;
            size_t bytes = count * size_class_bytes[index];
            // One page's worth is what a class needs for itself.
            if (bytes <= MAX_PAGE_BYTES && !is_eager) continue;
            total_bytes += bytes;
            if (bytes <= most_bytes) continue;
            most_bytes = bytes;
            donor = (Donor){owner, use};
        }
    }
    return is_eager || total_bytes > heap_used_bytes(heap) / UNSHARED_DIVISOR + UNSHARED_BYTES ? donor : (Donor){0};
}

static bool share_a_page(Heap *heap) {
    Donor donor = find_donor(heap);
    heap->pages->has_little_room = donor.owner == NULL;
    Sharing *sharing = donor.owner != NULL ? shared_pages_prepare(heap) : NULL;
    if (sharing == NULL) return false;
    Page *page;
    if (donor.use == FOR_OBJECTS) {
        page = size_class_take_available(donor.owner);
    } else {
        page = donor.owner->block_pages;
        size_class_remove_block_page(donor.owner, page);
    }
    shared_pages_add(heap, page, sharing);
    return true;
}

bool page_supply_find_shared_room(Heap *heap, size_t bytes) {
    PageSpace *pages = heap->pages;
    for (int attempt = 0; !shared_pages_have_room(&pages->shared, bytes); attempt++) {
        if (pages->has_little_room || attempt == SHARE_ATTEMPTS || !share_a_page(heap)) return false;
    }
    return true;
}
