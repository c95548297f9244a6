// Pages and large allocations. See pages.h.
#include "vm/heap/pages.h"

#include "vm/heap/code_space.h"
#include "vm/object/function.h"
#include "vm/object/table.h"
#include "vm/object/thread.h"

enum {
    FIRST_PAGE_BYTES = 1024,
    MAX_PAGE_GROWTH = 4, // to 16 KiB
    MIN_CELLS_PER_PAGE = 2,
    // A page with less than this share free is left alone, or each minor collection would sweep it for a few cells.
    USEFUL_FREE_DIVISOR = 8,
    LARGE_SWEEP_WORK = 16,
};

static uint8_t dead_white(const Heap *heap) {
    return heap->white ^ COLOR_WHITES;
}

static void page_push(Page **list, Page *page) {
    page->next = *list;
    *list = page;
}

static Page *page_pop(Page **list) {
    Page *page = *list;
    if (page != NULL) *list = page->next;
    return page;
}

static void page_free(Heap *heap, Page *page) {
    HEAP_UNPOISON(page, page->bytes);
    heap_host_resize(heap, page, page->bytes, 0);
}

static char *page_end(Page *page) {
    return page->cells + (size_t)page->cell_count * page->cell_bytes;
}

// Frees an empty page of any class, so that the host can reuse its memory for the class that needs one.
static void give_up_one_empty_page(Heap *heap) {
    for (uint32_t index = 0; heap->empty_page_bytes > 0 && index < SIZE_CLASS_COUNT; index++) {
        Page *page = page_pop(&heap->classes[index].pages[PAGES_EMPTY]);
        if (page == NULL) continue;
        heap->empty_page_bytes -= page->bytes;
        page_free(heap, page);
        return;
    }
}

static Page *page_create(Heap *heap, uint32_t size_class, uint8_t *growth) {
    size_t cell_bytes = size_class_bytes[size_class];
    size_t bytes = (size_t)FIRST_PAGE_BYTES << *growth;
    if (bytes < sizeof(Page) + MIN_CELLS_PER_PAGE * cell_bytes) bytes = sizeof(Page) + MIN_CELLS_PER_PAGE * cell_bytes;
    if (*growth == MAX_PAGE_GROWTH) give_up_one_empty_page(heap);
    Page *page = heap_host_resize(heap, NULL, 0, bytes);
    if (page == NULL) return NULL;
    if (*growth < MAX_PAGE_GROWTH) ++*growth;
    *page = (Page){.free_cells = (FreeCell *)page->cells,
                   .bytes = (uint32_t)bytes,
                   .cell_bytes = (uint16_t)cell_bytes,
                   .cell_count = (uint16_t)((bytes - sizeof(Page)) / cell_bytes)};
    char *end = page_end(page);
    for (char *cell = page->cells; cell < end; cell += cell_bytes) {
        *(BlockHeader *)cell = (BlockHeader){{.tag = TAG_FREE_CELL}, (uint32_t)(cell - (char *)page)};
        ((FreeCell *)cell)->next = cell + cell_bytes < end ? (FreeCell *)(cell + cell_bytes) : NULL;
        HEAP_POISON(cell + sizeof(FreeCell), cell_bytes - sizeof(FreeCell));
    }
    return page;
}

static void prototype_release(Vm *vm, Prototype *prototype) {
    VM_NOTIFY(vm, on_code_delete, vm, prototype);
    if (prototype->code != NULL) code_space_free(vm, prototype->code);
    heap_free_block(vm, prototype->children, prototype->child_count * sizeof(Prototype *));
    heap_free_block(vm, prototype->upvalues, prototype->upvalue_count * sizeof(UpvalueInfo));
    heap_free_block(vm, prototype->lines, prototype->line_count * sizeof(LineRun));
    heap_free_block(vm, prototype->locals, prototype->local_count * sizeof(LocalInfo));
}

// Frees what a dead object owns. It must not look at other objects, which may have gone first.
ALWAYS_INLINE void object_release(Vm *vm, Object *object) {
    if (UNLIKELY(object->flags & FLAG_SAMPLED) && vm->callbacks.on_free != NULL) vm->callbacks.on_free(vm, object);
    if (object->tag == TAG_TABLE) {
        Table *table = (Table *)object;
        bool owns_array = table->array != NULL && table->array != table->inline_slots;
        if (owns_array || table->fields != table->inline_slots) table_release(vm, table);
    } else if (object->tag == TAG_SHORT_STRING) {
        string_set_remove(vm, (String *)object);
    } else if (UNLIKELY(object->tag == TAG_PROTOTYPE)) {
        prototype_release(vm, (Prototype *)object);
    } else if (UNLIKELY(object->tag == TAG_THREAD)) {
        thread_release(vm, &((Thread *)object)->state);
    }
}

// Rebuilds the page's free list, and files the page by how much of it is free.
static void sweep_page(Vm *vm, SizeClass *owner, Page *page) {
    Heap *heap = &vm->heap;
    const uint8_t dead = dead_white(heap);
    const uint8_t survivor = heap->sweep_keeps_black ? COLOR_BLACK : heap->white;
    const size_t cell_bytes = page->cell_bytes;
    FreeCell **tail = &page->free_cells;
    size_t dead_count = 0;
    size_t live_count = 0;
    for (char *at = page->cells, *end = page_end(page); at < end; at += cell_bytes) {
        FreeCell *cell = (FreeCell *)at;
        if (cell->header.color & dead) {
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

    size_t free_count = page->cell_count - live_count;
    if (live_count > 0) {
        bool is_useful = free_count * USEFUL_FREE_DIVISOR >= page->cell_count;
        page_push(&owner->pages[is_useful ? PAGES_AVAILABLE : PAGES_FULL], page);
    } else if (heap->empty_page_bytes + page->bytes <= heap->empty_page_limit) {
        heap->empty_page_bytes += page->bytes;
        page_push(&owner->pages[PAGES_EMPTY], page);
    } else {
        page_free(heap, page);
    }
}

static Page *pop_unswept(SizeClass *owner) {
    for (PageList list = PAGES_UNSWEPT_YOUNG; list <= PAGES_UNSWEPT_FULL; list++) {
        if (owner->pages[list] != NULL) return page_pop(&owner->pages[list]);
    }
    return NULL;
}

bool pages_refill(Vm *vm, uint32_t size_class) {
    enum { SWEEP_ATTEMPTS = 4 }; // bounds the pause when a run of pages turns out to be full
    Heap *heap = &vm->heap;
    SizeClass *owner = &heap->classes[size_class];
    for (int attempt = 0; heap->phase == PHASE_SWEEP && attempt < SWEEP_ATTEMPTS; attempt++) {
        if (owner->pages[PAGES_AVAILABLE] != NULL || owner->pages[PAGES_EMPTY] != NULL) break;
        Page *unswept = pop_unswept(owner);
        if (unswept == NULL) break;
        sweep_page(vm, owner, unswept);
    }
    Page *page = page_pop(&owner->pages[PAGES_AVAILABLE]);
    if (page == NULL && (page = page_pop(&owner->pages[PAGES_EMPTY])) != NULL) heap->empty_page_bytes -= page->bytes;
    if (page == NULL) page = page_create(heap, size_class, &owner->object_growth);
    if (page == NULL) return false;
    page_push(&owner->pages[PAGES_YOUNG], page);
    heap->free_cells[size_class] = page->free_cells;
    return true;
}

Object *pages_new_large_object(Vm *vm, Tag tag, size_t bytes) {
    Heap *heap = &vm->heap;
    // As lua_Alloc expects, the old size of a new object says what type it is.
    size_t type = tag <= TAG_THREAD ? (size_t)tag_types[tag] : 0;
    LargeObject *large = heap_host_resize(heap, NULL, type, sizeof(LargeObject) + bytes);
    if (large == NULL) return NULL;
    *large = (LargeObject){heap->large[LARGE_YOUNG], bytes};
    heap->large[LARGE_YOUNG] = large;
    return (Object *)(large + 1);
}

static void block_page_link(SizeClass *owner, Page *page) {
    page->previous = NULL;
    page->next = owner->block_pages;
    if (page->next != NULL) page->next->previous = page;
    owner->block_pages = page;
}

static void block_page_unlink(SizeClass *owner, Page *page) {
    *(page->previous != NULL ? &page->previous->next : &owner->block_pages) = page->next;
    if (page->next != NULL) page->next->previous = page->previous;
}

BlockHeader *pages_new_block_cell(Vm *vm, uint32_t size_class) {
    SizeClass *owner = &vm->heap.classes[size_class];
    Page *page = owner->block_pages;
    if (UNLIKELY(page == NULL)) {
        page = page_pop(&owner->empty_block_pages);
        if (page != NULL) vm->heap.empty_block_page_bytes -= page->bytes;
        if (page == NULL) page = page_create(&vm->heap, size_class, &owner->block_growth);
        if (page == NULL) return NULL;
        block_page_link(owner, page);
    }
    FreeCell *cell = page->free_cells;
    page->free_cells = cell->next;
    page->used_count++;
    if (UNLIKELY(cell->next == NULL)) block_page_unlink(owner, page);
    return (BlockHeader *)cell;
}

void pages_free_block_cell(Vm *vm, BlockHeader *block, uint32_t size_class) {
    Heap *heap = &vm->heap;
    SizeClass *owner = &heap->classes[size_class];
    Page *page = (Page *)((char *)block - block->page_offset);
    FreeCell *cell = (FreeCell *)block;
    HEAP_UNPOISON(cell, sizeof(FreeCell));
    if (UNLIKELY(page->free_cells == NULL)) block_page_link(owner, page);
    cell->header.tag = TAG_FREE_CELL;
    cell->next = page->free_cells;
    page->free_cells = cell;
    HEAP_POISON(cell + 1, page->cell_bytes - sizeof(FreeCell));
    if (LIKELY(--page->used_count > 0)) return;
    block_page_unlink(owner, page);
    if (heap->empty_block_page_bytes + page->bytes <= heap->empty_page_limit) {
        heap->empty_block_page_bytes += page->bytes;
        page_push(&owner->empty_block_pages, page);
    } else {
        page_free(heap, page);
    }
}

void pages_begin_sweep(Vm *vm, bool young_only) {
    Heap *heap = &vm->heap;
    PageList last = young_only ? PAGES_YOUNG : PAGES_FULL;
    for (uint32_t index = 0; index < SIZE_CLASS_COUNT; index++) {
        Page **lists = heap->classes[index].pages;
        heap->free_cells[index] = NULL;
        for (PageList list = PAGES_YOUNG; list <= last; list++) {
            lists[PAGES_UNSWEPT_YOUNG + list] = lists[list];
            lists[list] = NULL;
        }
    }
    heap->large[LARGE_UNSWEPT_YOUNG] = heap->large[LARGE_YOUNG];
    heap->large[LARGE_YOUNG] = NULL;
    if (!young_only) {
        heap->large[LARGE_UNSWEPT_OLD] = heap->large[LARGE_SWEPT];
        heap->large[LARGE_SWEPT] = NULL;
    }
    heap->sweep_class = 0;
}

static void large_object_free(Vm *vm, LargeObject *large) {
    object_release(vm, (Object *)(large + 1));
    vm->heap.freed_bytes += large->bytes;
    heap_host_resize(&vm->heap, large, sizeof(LargeObject) + large->bytes, 0);
}

static void sweep_large_object(Vm *vm, LargeObject **list) {
    Heap *heap = &vm->heap;
    LargeObject *large = *list;
    Object *object = (Object *)(large + 1);
    *list = large->next;
    if (object->color & dead_white(heap)) {
        large_object_free(vm, large);
        return;
    }
    if (!heap->sweep_keeps_black) object->color = heap->white;
    large->next = heap->large[LARGE_SWEPT];
    heap->large[LARGE_SWEPT] = large;
}

bool pages_sweep(Vm *vm, size_t work) {
    Heap *heap = &vm->heap;
    size_t done = 0;
    for (LargeList list = LARGE_UNSWEPT_YOUNG; list <= LARGE_UNSWEPT_OLD; list++) {
        for (; heap->large[list] != NULL; done += LARGE_SWEEP_WORK) {
            if (done >= work) return false;
            sweep_large_object(vm, &heap->large[list]);
        }
    }
    while (heap->sweep_class < SIZE_CLASS_COUNT) {
        if (done >= work) return false;
        SizeClass *owner = &heap->classes[heap->sweep_class];
        Page *page = pop_unswept(owner);
        if (page == NULL) {
            heap->sweep_class++;
            continue;
        }
        done += page->cell_count;
        sweep_page(vm, owner, page);
    }
    return true;
}

static void trim_list(Heap *heap, Page **list, size_t *total_bytes) {
    while (*total_bytes > heap->empty_page_limit && *list != NULL) {
        *total_bytes -= (*list)->bytes;
        page_free(heap, page_pop(list));
    }
}

void pages_trim(Vm *vm, size_t keep_bytes) {
    Heap *heap = &vm->heap;
    heap->empty_page_limit = keep_bytes;
    if (heap->empty_page_bytes <= keep_bytes && heap->empty_block_page_bytes <= keep_bytes) return;
    for (uint32_t index = 0; index < SIZE_CLASS_COUNT; index++) {
        trim_list(heap, &heap->classes[index].pages[PAGES_EMPTY], &heap->empty_page_bytes);
        trim_list(heap, &heap->classes[index].empty_block_pages, &heap->empty_block_page_bytes);
    }
}

// Visits the objects that have no color in `skipped`. The visitor must not free or allocate cells.
ALWAYS_INLINE void visit_objects(Vm *vm, uint8_t skipped, ObjectVisitor visit, void *context) {
    Heap *heap = &vm->heap;
    for (uint32_t index = 0; index < SIZE_CLASS_COUNT; index++) {
        for (PageList list = PAGES_YOUNG; list < PAGES_EMPTY; list++) {
            for (Page *page = heap->classes[index].pages[list]; page != NULL; page = page->next) {
                size_t cell_bytes = page->cell_bytes;
                for (char *cell = page->cells, *end = page_end(page); cell < end; cell += cell_bytes) {
                    Object *object = (Object *)cell;
                    if (object->tag != TAG_FREE_CELL && !(object->color & skipped)) visit(object, cell_bytes, context);
                }
            }
        }
    }
    for (LargeList list = LARGE_YOUNG; list < LARGE_LIST_COUNT; list++) {
        for (LargeObject *large = heap->large[list]; large != NULL; large = large->next) {
            Object *object = (Object *)(large + 1);
            if (!(object->color & skipped)) visit(object, large->bytes, context);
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

void pages_destroy(Vm *vm) {
    pages_sweep(vm, SIZE_MAX);
    uint8_t dead = dead_white(&vm->heap);
    visit_objects(vm, 0, set_color, &dead);
    pages_trim(vm, 0);
    pages_begin_sweep(vm, false);
    pages_sweep(vm, SIZE_MAX);
}
