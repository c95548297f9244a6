// Pages whose cells have any size. See shared_pages.h.
#include "vm/heap/shared_pages.h"

#include "vm/heap/release.h"

enum {
    WORD_BYTES = 8,
    ALIGNED_BYTES = 16,
    BITMAP_BITS = 64,
    // A refill stops at either of these.
    REFILL_BYTES = 4096,
    MAX_REFILL_HOLES = 16,
    WORK_PER_CELL = 2,
};

struct Sharing {
    Page *next_young;
    uint32_t free_bytes; // in holes
    bool is_young;       // it is in `young` or `unswept_young`
    bool is_open;        // its holes are in the bins
    // A bit for each word of the page, set where a cell starts and at the page's end.
    uint64_t starts[MAX_PAGE_BYTES / WORD_BYTES / BITMAP_BITS + 1];
};

// `cell.header.extra` is its bin. A hole too small for the links is in none.
struct Hole {
    BlockHeader cell;
    Hole *next;
    Hole *previous;
};

// Places in a page are offsets in bytes from its start.
typedef size_t Offset;

ALWAYS_INLINE BlockHeader *cell_at(Page *page, Offset offset) {
    return (BlockHeader *)((char *)page + offset);
}

ALWAYS_INLINE void set_start(Page *page, Offset offset) {
    page->sharing->starts[offset / WORD_BYTES / BITMAP_BITS] |= UINT64_C(1) << offset / WORD_BYTES % BITMAP_BITS;
}

ALWAYS_INLINE void clear_start(Page *page, Offset offset) {
    page->sharing->starts[offset / WORD_BYTES / BITMAP_BITS] &= ~(UINT64_C(1) << offset / WORD_BYTES % BITMAP_BITS);
}

ALWAYS_INLINE Offset next_start(const Page *page, Offset offset) {
    size_t word = offset / WORD_BYTES + 1;
    size_t index = word / BITMAP_BITS;
    uint64_t bits = page->sharing->starts[index] & UINT64_MAX << word % BITMAP_BITS;
    while (bits == 0) bits = page->sharing->starts[++index];
    return (index * BITMAP_BITS + (size_t)__builtin_ctzll(bits)) * WORD_BYTES;
}

// Not for the first cell.
ALWAYS_INLINE Offset previous_start(const Page *page, Offset offset) {
    size_t word = offset / WORD_BYTES;
    size_t index = word / BITMAP_BITS;
    uint64_t bits = page->sharing->starts[index] & ~(UINT64_MAX << word % BITMAP_BITS);
    while (bits == 0) bits = page->sharing->starts[--index];
    return (index * BITMAP_BITS + BITMAP_BITS - 1 - (size_t)__builtin_clzll(bits)) * WORD_BYTES;
}

ALWAYS_INLINE bool is_hole(Page *page, Offset offset) {
    const Object *header = &cell_at(page, offset)->header;
    return header->tag == TAG_FREE_CELL && header->color == 0;
}

// Where a cell of `bytes` goes in a hole that starts at `offset`.
ALWAYS_INLINE Offset aligned_start(Offset offset, size_t bytes) {
    return bytes % ALIGNED_BYTES == 0 ? offset + offset % ALIGNED_BYTES : offset;
}

// Any hole in this bin or a later one holds a cell of `bytes`.
static uint32_t bin_for_cell(size_t bytes) {
    if (bytes <= MAX_CELL_BYTES) return size_class_of(bytes);
    return SIZE_CLASS_COUNT + (uint32_t)(bytes - MAX_CELL_BYTES - 1) / WIDE_BIN_BYTES;
}

static uint32_t bin_for_hole(Offset start, Offset end) {
    size_t aligned_bytes = end - aligned_start(start, ALIGNED_BYTES);
    if (aligned_bytes >= MAX_SHARED_CELL_BYTES) return HOLE_BIN_COUNT - 1;
    if (aligned_bytes >= MAX_CELL_BYTES)
        return SIZE_CLASS_COUNT - 1 + (uint32_t)(aligned_bytes - MAX_CELL_BYTES) / WIDE_BIN_BYTES;
    uint32_t bin = size_class_of(end - start);
    while (aligned_start(start, size_class_bytes[bin]) + size_class_bytes[bin] > end) bin--;
    return bin;
}

static void bin_insert(SharedPages *shared, Page *page, Offset start, Offset end) {
    if (end - start < sizeof(Hole) || !page->sharing->is_open) return;
    Hole *hole = (Hole *)cell_at(page, start);
    uint32_t bin = bin_for_hole(start, end);
    hole->cell.header.extra = (uint8_t)bin;
    hole->previous = NULL;
    hole->next = shared->holes[bin];
    if (hole->next != NULL) hole->next->previous = hole;
    shared->holes[bin] = hole;
    shared->filled_bins |= UINT64_C(1) << bin;
}

static void bin_remove(SharedPages *shared, Page *page, Offset start, Offset end) {
    if (end - start < sizeof(Hole) || !page->sharing->is_open) return;
    Hole *hole = (Hole *)cell_at(page, start);
    uint32_t bin = hole->cell.header.extra;
    *(hole->previous != NULL ? &hole->previous->next : &shared->holes[bin]) = hole->next;
    if (hole->next != NULL) hole->next->previous = hole->previous;
    if (shared->holes[bin] == NULL) shared->filled_bins &= ~(UINT64_C(1) << bin);
}

static void hole_create(SharedPages *shared, Page *page, Offset start, Offset end) {
    if (start == end) return;
    BlockHeader *cell = cell_at(page, start);
    HEAP_POISON(cell, end - start);
    HEAP_UNPOISON(cell, end - start < sizeof(Hole) ? end - start : sizeof(Hole));
    *cell = (BlockHeader){{.tag = TAG_FREE_CELL}, (uint32_t)start};
    set_start(page, start);
    bin_insert(shared, page, start, end);
}

// Makes a hole of one cell and the holes beside it, and returns where that ends.
static Offset free_cell(SharedPages *shared, Page *page, Offset start, Offset end) {
    page->sharing->free_bytes += (uint32_t)(end - start);
    if (end < page->bytes && is_hole(page, end)) {
        Offset after = next_start(page, end);
        bin_remove(shared, page, end, after);
        clear_start(page, end);
        end = after;
    }
    Offset before = start > sizeof(Page) ? previous_start(page, start) : start;
    if (before < start && is_hole(page, before)) {
        bin_remove(shared, page, before, start);
        clear_start(page, start);
        start = before;
    }
    hole_create(shared, page, start, end);
    return end;
}

static bool has_useful_room(const Page *page) {
    return page->sharing->free_bytes * USEFUL_FREE_DIVISOR >= page->bytes;
}

static void set_open(SharedPages *shared, Page *page, bool is_open) {
    if (page->sharing->is_open == is_open) return;
    page->sharing->is_open = true;
    for (Offset start = sizeof(Page), end; start < page->bytes; start = end) {
        end = next_start(page, start);
        if (is_hole(page, start)) (is_open ? bin_insert : bin_remove)(shared, page, start, end);
    }
    page->sharing->is_open = is_open;
}

Sharing *shared_pages_prepare(Heap *heap) {
    return heap_host_resize(heap, NULL, 0, sizeof(Sharing));
}

void shared_pages_add(Heap *heap, Page *page, Sharing *sharing) {
    SharedPages *shared = &heap->pages->shared;
    *sharing = (Sharing){.free_bytes = page->bytes - (uint32_t)sizeof(Page), .is_open = true};
    page->sharing = sharing;
    page_link(&shared->all, page);
    Offset hole_start = sizeof(Page);
    for (char *cell = page->cells, *end = page_cells_end(page); cell < end; cell += page->cell_bytes) {
        if (((Object *)cell)->tag == TAG_FREE_CELL) continue;
        Offset start = (Offset)(cell - (char *)page);
        hole_create(shared, page, hole_start, start);
        set_start(page, start);
        sharing->free_bytes -= page->cell_bytes;
        hole_start = start + page->cell_bytes;
    }
    hole_create(shared, page, hole_start, page->bytes);
    set_start(page, page->bytes);
}

bool shared_pages_have_room(const SharedPages *shared, size_t bytes) {
    return shared->filled_bins >> bin_for_cell(bytes) != 0;
}

// Cells of one size, side by side, that have no headers yet.
typedef struct CellRun {
    Page *page;
    Offset start;
    Offset end;
} CellRun;

// Takes at least one cell, and more up to `wanted_bytes`, from the smallest hole that will do.
static CellRun take_run(SharedPages *shared, size_t bytes, size_t wanted_bytes) {
    uint32_t bin = bin_for_cell(bytes);
    Hole *hole = shared->holes[bin + (uint32_t)__builtin_ctzll(shared->filled_bins >> bin)];
    Page *page = page_of(&hole->cell);
    Offset hole_start = hole->cell.page_offset;
    Offset hole_end = next_start(page, hole_start);
    bin_remove(shared, page, hole_start, hole_end);
    Offset start = aligned_start(hole_start, bytes);
    Offset end = start;
    do {
        set_start(page, end);
        end += bytes;
    } while (end - start < wanted_bytes && end + bytes <= hole_end);
    hole_create(shared, page, hole_start, start);
    hole_create(shared, page, end, hole_end);
    page->sharing->free_bytes -= (uint32_t)(end - start);
    HEAP_UNPOISON(cell_at(page, start), end - start);
    return (CellRun){page, start, end};
}

static void note_young(SharedPages *shared, Page *page) {
    if (page->sharing->is_young) return;
    page->sharing->is_young = true;
    page->sharing->next_young = shared->young;
    shared->young = page;
}

FreeCell *shared_pages_take_cells(Heap *heap, size_t bytes) {
    SharedPages *shared = &heap->pages->shared;
    FreeCell *first = NULL;
    FreeCell **tail = &first;
    size_t taken_bytes = 0;
    for (int holes = 0; holes < MAX_REFILL_HOLES && taken_bytes < REFILL_BYTES; holes++) {
        if (!shared_pages_have_room(shared, bytes)) break;
        CellRun run = take_run(shared, bytes, REFILL_BYTES);
        note_young(shared, run.page);
        taken_bytes += run.end - run.start;
        for (Offset start = run.start; start < run.end; start += bytes) {
            FreeCell *cell = (FreeCell *)cell_at(run.page, start);
            cell->header = (Object){.tag = TAG_FREE_CELL, .color = heap->white};
            HEAP_POISON(cell + 1, bytes - sizeof(FreeCell));
            *tail = cell;
            tail = &cell->next;
        }
    }
    *tail = NULL;
    return first;
}

Object *shared_pages_take_object(Heap *heap, size_t bytes) {
    CellRun run = take_run(&heap->pages->shared, bytes, bytes);
    note_young(&heap->pages->shared, run.page);
    return &cell_at(run.page, run.start)->header;
}

BlockHeader *shared_pages_take_block(Heap *heap, size_t bytes) {
    CellRun run = take_run(&heap->pages->shared, bytes, bytes);
    BlockHeader *block = cell_at(run.page, run.start);
    block->page_offset = (uint32_t)run.start;
    return block;
}

// A page that this empties waits for a sweep, which may be in the middle of it.
void shared_pages_free_block(Heap *heap, BlockHeader *block) {
    SharedPages *shared = &heap->pages->shared;
    Page *page = page_of(block);
    free_cell(shared, page, block->page_offset, next_start(page, block->page_offset));
    if (has_useful_room(page)) set_open(shared, page, true);
}

static void page_destroy(Heap *heap, Page *page) {
    SharedPages *shared = &heap->pages->shared;
    set_open(shared, page, false);
    page_unlink(&shared->all, page);
    heap_host_resize(heap, page->sharing, sizeof(Sharing), 0);
    page_free(heap, page);
}

// Joins the dead cells from `start` into one, and returns where that ends. It is not a hole yet, since a dead object
// may free a block beside it, which would then take it in.
static Offset join_dead_cells(Vm *vm, Page *page, Offset start, size_t *done) {
    const uint8_t dead = dead_white(&vm->heap);
    for (;;) {
        Object *object = &cell_at(page, start)->header;
        Offset end = next_start(page, start);
        if (object->tag != TAG_FREE_CELL) {
            object_release(vm, object);
            vm->heap.freed_bytes += end - start;
        }
        *done += WORK_PER_CELL;
        if (end == page->bytes || !(cell_at(page, end)->header.color & dead)) return end;
        clear_start(page, end);
        start = end;
    }
}

static void sweep_page(Vm *vm, Page *page, size_t *done) {
    Heap *heap = &vm->heap;
    SharedPages *shared = &heap->pages->shared;
    const uint8_t dead = dead_white(heap);
    const uint8_t survivor = survivor_color(heap);
    for (Offset start = sizeof(Page); start < page->bytes; *done += WORK_PER_CELL) {
        Object *header = &cell_at(page, start)->header;
        if (header->color & dead) {
            start = free_cell(shared, page, start, join_dead_cells(vm, page, start, done));
            continue;
        }
        if (header->color != survivor && header->tag < TAG_BLOCK) header->color = survivor;
        start = next_start(page, start);
    }
    if (page->sharing->free_bytes == page->bytes - sizeof(Page) && !page->sharing->is_young) {
        page_destroy(heap, page);
    } else {
        set_open(shared, page, has_useful_room(page));
    }
}

void shared_pages_begin_sweep(Heap *heap, bool young_only) {
    SharedPages *shared = &heap->pages->shared;
    shared->unswept_young = shared->young;
    shared->young = NULL;
    shared->next_to_sweep = young_only ? NULL : shared->all;
    shared->sweeps_young_only = young_only;
}

bool shared_pages_sweep(Vm *vm, size_t work, size_t *done) {
    SharedPages *shared = &vm->heap.pages->shared;
    for (; shared->unswept_young != NULL; *done += WORK_PER_CELL) {
        if (*done >= work) return false;
        Page *page = shared->unswept_young;
        shared->unswept_young = page->sharing->next_young;
        page->sharing->is_young = false;
        if (shared->sweeps_young_only) sweep_page(vm, page, done);
    }
    while (shared->next_to_sweep != NULL) {
        if (*done >= work) return false;
        Page *page = shared->next_to_sweep;
        shared->next_to_sweep = page->next;
        sweep_page(vm, page, done);
    }
    return true;
}

void shared_pages_visit(Heap *heap, uint8_t skipped, ObjectVisitor visit, void *context) {
    for (Page *page = heap->pages->shared.all; page != NULL; page = page->next) {
        for (Offset start = sizeof(Page), end; start < page->bytes; start = end) {
            end = next_start(page, start);
            Object *header = &cell_at(page, start)->header;
            if (header->tag < TAG_BLOCK && !(header->color & skipped)) visit(header, end - start, context);
        }
    }
}

void shared_pages_destroy(Heap *heap) {
    while (heap->pages->shared.all != NULL) page_destroy(heap, heap->pages->shared.all);
}
