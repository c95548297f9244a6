// The memory of objects and blocks. See pages.h.
//
// A page of equal cells hands them out only once it has been swept.
#include "vm/heap/pages.h"

#include "base/os.h"
#include "vm/heap/collector.h"
#include "vm/heap/loose.h"
#include "vm/heap/loose_cells.h"
#include "vm/heap/page_supply.h"
#include "vm/heap/release.h"
#include "vm/heap/shared_pages.h"

#include <string.h>

enum {
    // A page with less than this share free is left alone, or each minor collection would sweep it for a few cells.
    USEFUL_FREE_DIVISOR = 8,
    LIMIT_WORK = 8192,
};

// A memory checker sees a host use a dead object only if that has really been freed. Our own build under ASan keeps its
// pages, so that they are tested, and poisons their free cells.
static bool must_free_each_object(const Vm *vm, bool is_checked) {
#ifdef HAS_ADDRESS_SANITIZER
    is_checked = false;
#endif
    return is_checked || VM_IS_STRESSED(vm, STRESS_MALLOC);
}

bool pages_initialize(Vm *vm) {
    Heap *heap = &vm->heap;
    bool is_checked = os_malloc_is_checked();
    if (must_free_each_object(vm, is_checked)) return true;
    heap->max_cell_bytes = size_class_bytes[LOOSE_CLASS_COUNT - 1];
    if (heap->allocate != heap_default_allocate) return true;
    heap->pages = heap_host_resize(heap, NULL, 0, sizeof(PageSpace));
    if (heap->pages == NULL) return false;
    memset(heap->pages, 0, sizeof(PageSpace));
    heap->pages->shares_eagerly = VM_IS_STRESSED(vm, STRESS_SHARE);
    heap->pages->has_little_room = true;
    heap->is_paged = true;
    heap->max_cell_bytes = MAX_CELL_BYTES;
    heap->max_userdata_cell_bytes = is_checked ? 0 : MAX_CELL_BYTES;
    return true;
}

void pages_stop(Vm *vm) {
    Heap *heap = &vm->heap;
    heap->ends_with_process = false; // the new allocator may keep accounts
    if (!heap->is_paged) return;
    pages_trim(vm, 0);
    heap->is_paged = false;
    heap->max_cell_bytes = size_class_bytes[LOOSE_CLASS_COUNT - 1];
    heap->max_userdata_cell_bytes = 0;
}

// Rebuilds the page's free list, and files the page by how much of it is free.
static void sweep_page(Vm *vm, SizeClass *owner, Page *page) {
    Heap *heap = &vm->heap;
    const uint8_t dead = dead_white(heap);
    const uint8_t survivor = survivor_color(heap);
    const size_t cell_bytes = page->cell_bytes;
    FreeCell **tail = &page->free_cells;
    size_t dead_count = 0;
    uint32_t live_count = 0;
    for (char *at = page->cells, *end = page_cells_end(page); at < end; at += cell_bytes) {
        FreeCell *cell = (FreeCell *)at;
        if (cell->header.color & dead) {
            if (object_may_own_memory(&cell->header) && (size_t)(end - at) > PREFETCH_DISTANCE * cell_bytes)
                object_prefetch_release(vm, (Object *)(at + PREFETCH_DISTANCE * cell_bytes));
            object_release(vm, &cell->header);
            cell->header = (Object){.tag = TAG_FREE_CELL};
            HEAP_POISON(at + sizeof(FreeCell), cell_bytes - sizeof(FreeCell));
            dead_count++;
        } else if (cell->header.tag != TAG_FREE_CELL) {
            if (cell->header.color != survivor) cell->header.color = survivor;
            live_count++;
            continue;
        }
        *tail = cell;
        tail = &cell->next;
    }
    *tail = NULL;
    heap->freed_bytes += dead_count * cell_bytes;
    heap->pages->has_little_room = false;

    page->used_count = live_count;
    uint32_t free_count = page->cell_count - live_count;
    if (live_count == 0) {
        page_supply_return(heap, owner, page, FOR_OBJECTS);
    } else if (free_count * USEFUL_FREE_DIVISOR >= page->cell_count) {
        owner->available_cell_count += free_count;
        page_push(&owner->pages[PAGES_AVAILABLE], page);
    } else {
        page_push(&owner->pages[PAGES_FULL], page);
    }
}

static Page *pop_unswept(SizeClass *owner) {
    for (PageList list = PAGES_UNSWEPT_YOUNG; list <= PAGES_UNSWEPT_FULL; list++) {
        if (owner->pages[list] != NULL) return page_pop(&owner->pages[list]);
    }
    return NULL;
}

bool pages_refill(Vm *vm, uint32_t size_class, Tag tag) {
    enum { SWEEP_ATTEMPTS = 4 }; // bounds the pause when a run of pages turns out to be full
    Heap *heap = &vm->heap;
    if (!heap->is_paged) return loose_cells_refill(vm, size_class, tag);
    SizeClass *owner = &heap->pages->classes[size_class];
    for (int attempt = 0; heap->phase == PHASE_SWEEP && attempt < SWEEP_ATTEMPTS; attempt++) {
        if (owner->pages[PAGES_AVAILABLE] != NULL || owner->pages[PAGES_EMPTY] != NULL) break;
        Page *unswept = pop_unswept(owner);
        if (unswept == NULL) break;
        uint64_t freed_bytes = heap->freed_bytes;
        sweep_page(vm, owner, unswept);
        collector_note_early_sweep(vm, heap->freed_bytes - freed_bytes);
    }
    Page *page = size_class_take_available(owner);
    if (page == NULL) page = page_supply_reuse(heap, owner, FOR_OBJECTS);
    if (page == NULL && page_supply_find_shared_room(heap, size_class_bytes[size_class])) {
        heap->free_cells[size_class] = shared_pages_take_cells(heap, size_class_bytes[size_class]);
        return true;
    }
    if (page == NULL) page = page_supply_create(heap, size_class, FOR_OBJECTS);
    if (page == NULL) return false;
    page_push(&owner->pages[PAGES_YOUNG], page);
    heap->free_cells[size_class] = page->free_cells;
    return true;
}

static size_t round_up(size_t bytes, size_t multiple) {
    return (bytes + multiple - 1) / multiple * multiple;
}

// Returns true if a shared page is to hold it, and otherwise gets the host ready to.
static bool find_large_room(Heap *heap, size_t bytes) {
    if (!heap->is_paged) {
        loose_cells_give_up(heap, bytes);
        return false;
    }
    if (bytes <= MAX_SHARED_CELL_BYTES && page_supply_find_shared_room(heap, round_up(bytes, 8))) return true;
    page_supply_give_up(heap, bytes);
    return false;
}

Object *pages_new_large_object(Vm *vm, Tag tag, size_t *bytes) {
    Heap *heap = &vm->heap;
    size_t cell_bytes = round_up(*bytes, tag == TAG_USERDATA ? USERDATA_ALIGNMENT : 8);
    bool must_be_loose = tag == TAG_USERDATA && heap->max_userdata_cell_bytes == 0;
    if (must_be_loose || !find_large_room(heap, cell_bytes)) return loose_new_object(heap, tag, *bytes);
    *bytes = cell_bytes;
    return shared_pages_take_object(heap, cell_bytes);
}

ALWAYS_INLINE BlockHeader *block_initialize(BlockHeader *block, uint8_t flags) {
    if (block != NULL) block->header = (Object){.tag = TAG_BLOCK, .flags = flags};
    return block;
}

static NEVER_INLINE BlockHeader *new_block_slowly(Heap *heap, size_t bytes) {
    if (bytes > MAX_CELL_BYTES || !heap->is_paged) {
        if (find_large_room(heap, bytes)) return block_initialize(shared_pages_take_block(heap, round_up(bytes, 8)), 0);
        return block_initialize(loose_new_block(heap, bytes), FLAG_LOOSE);
    }
    uint32_t size_class = size_class_of(bytes);
    BlockHeader *spare = shared_pages_take_spare_block(&heap->pages->shared, size_class);
    if (spare != NULL) return block_initialize(spare, 0);
    SizeClass *owner = &heap->pages->classes[size_class];
    Page *page = page_supply_reuse(heap, owner, FOR_BLOCKS);
    if (page == NULL && page_supply_find_shared_room(heap, size_class_bytes[size_class]))
        return block_initialize(shared_pages_take_block(heap, size_class_bytes[size_class]), 0);
    if (page == NULL) page = page_supply_create(heap, size_class, FOR_BLOCKS);
    if (page == NULL) return NULL;
    page_link(&owner->block_pages, page);
    owner->free_block_count += page->cell_count;
    return size_class_take_block(owner, bytes);
}

BlockHeader *pages_new_block(Vm *vm, size_t bytes) {
    Heap *heap = &vm->heap;
    if (UNLIKELY(bytes > MAX_CELL_BYTES || !heap->is_paged)) return new_block_slowly(heap, bytes);
    SizeClass *owner = &heap->pages->classes[size_class_of(bytes)];
    if (UNLIKELY(owner->block_pages == NULL)) return new_block_slowly(heap, bytes);
    return size_class_take_block(owner, bytes);
}

void pages_free_block(Vm *vm, BlockHeader *block, size_t bytes) {
    Heap *heap = &vm->heap;
    if (block->header.flags & FLAG_LOOSE) {
        loose_free_block(heap, block, bytes);
        return;
    }
    Page *page = page_of(block);
    if (UNLIKELY(page->sharing != NULL)) {
        shared_pages_free_block(heap, block, bytes);
        return;
    }
    SizeClass *owner = &heap->pages->classes[size_class_of(bytes)];
    if (UNLIKELY(page->free_cells == NULL)) page_link(&owner->block_pages, page);
    size_class_return_block(owner, page, block);
    if (LIKELY(page->used_count > 0)) return;
    size_class_remove_block_page(owner, page);
    page_supply_return(heap, owner, page, FOR_BLOCKS);
}

void pages_prepare_growth(Vm *vm, size_t bytes) {
    (vm->heap.is_paged ? page_supply_give_up : loose_cells_give_up)(&vm->heap, bytes);
}

void pages_begin_sweep(Vm *vm, bool young_only) {
    Heap *heap = &vm->heap;
    memset(heap->free_cells, 0, sizeof heap->free_cells);
    loose_begin_sweep(heap, young_only);
    loose_cells_begin_sweep(heap, young_only);
    if (heap->pages == NULL) return;
    PageList last = young_only ? PAGES_YOUNG : PAGES_FULL;
    for (uint32_t index = 0; index < SIZE_CLASS_COUNT; index++) {
        SizeClass *owner = &heap->pages->classes[index];
        for (PageList list = PAGES_YOUNG; list <= last; list++) {
            owner->pages[PAGES_UNSWEPT_YOUNG + list] = owner->pages[list];
            owner->pages[list] = NULL;
        }
        if (!young_only) owner->available_cell_count = 0;
    }
    heap->pages->sweep_class = 0;
    shared_pages_begin_sweep(heap, young_only);
}

static bool trim_some(Heap *heap, size_t keep_bytes, size_t work, size_t *done) {
    return loose_trim(heap, keep_bytes, work, done) && loose_cells_trim(heap, keep_bytes, work, done) &&
           (heap->pages == NULL || page_supply_trim(heap, keep_bytes, work, done));
}

bool pages_sweep(Vm *vm, size_t work) {
    Heap *heap = &vm->heap;
    PageSpace *pages = heap->pages;
    size_t done = 0;
    if (!trim_some(heap, heap->spare_limit_bytes, work, &done) || !loose_sweep(vm, work, &done) ||
        !loose_cells_sweep(vm, work, &done))
        return false;
    if (pages == NULL) return true;
    while (pages->sweep_class < SIZE_CLASS_COUNT) {
        if (done >= work) return false;
        SizeClass *owner = &pages->classes[pages->sweep_class];
        Page *page = pop_unswept(owner);
        if (page == NULL) {
            pages->sweep_class++;
            continue;
        }
        done += page->cell_count;
        sweep_page(vm, owner, page);
    }
    // These come last, when most of their dead blocks have been freed.
    return shared_pages_sweep(vm, work, &done);
}

void pages_limit_spares(Vm *vm, size_t keep_bytes) {
    size_t done = 0;
    vm->heap.spare_limit_bytes = keep_bytes;
    trim_some(&vm->heap, keep_bytes, LIMIT_WORK, &done);
}

void pages_trim(Vm *vm, size_t keep_bytes) {
    size_t done = 0;
    trim_some(&vm->heap, keep_bytes, SIZE_MAX, &done);
}

void pages_release_spares(Vm *vm) {
    pages_trim(vm, 0);
    loose_cells_shrink(&vm->heap);
}

// Visits the objects that have no color in `skipped`. The visitor must not free or allocate cells.
ALWAYS_INLINE void visit_objects(Vm *vm, uint8_t skipped, ObjectVisitor visit, void *context) {
    Heap *heap = &vm->heap;
    loose_visit(heap, skipped, visit, context);
    loose_cells_visit(heap, skipped, visit, context);
    if (heap->pages == NULL) return;
    shared_pages_visit(heap, skipped, visit, context);
    for (uint32_t index = 0; index < SIZE_CLASS_COUNT; index++) {
        for (PageList list = PAGES_YOUNG; list < PAGES_EMPTY; list++) {
            for (Page *page = heap->pages->classes[index].pages[list]; page != NULL; page = page->next) {
                size_t cell_bytes = page->cell_bytes;
                for (char *cell = page->cells, *end = page_cells_end(page); cell < end; cell += cell_bytes) {
                    Object *object = (Object *)cell;
                    if (object->tag != TAG_FREE_CELL && !(object->color & skipped)) visit(object, cell_bytes, context);
                }
            }
        }
    }
}

void heap_for_each_object(Vm *vm, ObjectVisitor visit, void *context) {
    visit_objects(vm, dead_white(&vm->heap), visit, context);
}

ALWAYS_INLINE void set_color(Object *object, size_t bytes, void *color) {
    (void)bytes;
    object->color = *(const uint8_t *)color;
}

void pages_whiten(Vm *vm) {
    uint8_t white = vm->heap.white;
    visit_objects(vm, 0, set_color, &white);
}

// One pass over each page, where whitening and sweeping it would take two.
static void destroy_object_pages(Vm *vm, SizeClass *owner) {
    for (PageList list = PAGES_YOUNG; list <= PAGES_FULL; list++) {
        for (Page *page; (page = page_pop(&owner->pages[list])) != NULL; page_free(&vm->heap, page)) {
            const size_t cell_bytes = page->cell_bytes;
            for (char *at = page->cells, *end = page_cells_end(page); at < end; at += cell_bytes)
                if (((Object *)at)->tag != TAG_FREE_CELL) object_release(vm, (Object *)at);
        }
    }
}

void pages_destroy(Vm *vm) {
    Heap *heap = &vm->heap;
    heap->spare_limit_bytes = 0;
    pages_sweep(vm, SIZE_MAX);
    for (uint32_t index = 0; heap->pages != NULL && index < SIZE_CLASS_COUNT; index++)
        destroy_object_pages(vm, &heap->pages->classes[index]);
    pages_whiten(vm);
    heap->white = dead_white(heap);
    pages_begin_sweep(vm, false);
    pages_sweep(vm, SIZE_MAX);
    if (heap->pages == NULL) return;
    shared_pages_destroy(heap);
    heap_host_resize(heap, heap->pages, sizeof(PageSpace), 0);
}
