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
    // A page with less than this share in holes is left alone, or each minor collection would sweep it for a few cells.
    USEFUL_HOLES_DIVISOR = 5,
    WORK_PER_BLOCK = 8,
    BYTES_PER_WORK = 32, // in a sweep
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
    return page->sharing->free_bytes * USEFUL_HOLES_DIVISOR >= page->bytes;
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

BlockHeader *shared_pages_take_spare_block(SharedPages *shared, uint32_t size_class) {
    FreeCell *cell = shared->spare_blocks[size_class];
    if (cell == NULL) return NULL;
    HEAP_UNPOISON(cell, size_class_bytes[size_class]);
    shared->spare_blocks[size_class] = cell->next;
    shared->spare_block_bytes -= size_class_bytes[size_class];
    return (BlockHeader *)cell;
}

BlockHeader *shared_pages_take_block(Heap *heap, size_t bytes) {
    CellRun run = take_run(&heap->pages->shared, bytes, bytes);
    BlockHeader *block = cell_at(run.page, run.start);
    block->page_offset = (uint32_t)run.start;
    return block;
}

// A page that this empties waits for a sweep, which may be in the middle of it.
static void free_block(SharedPages *shared, BlockHeader *block) {
    Page *page = page_of(block);
    free_cell(shared, page, block->page_offset, next_start(page, block->page_offset));
    if (has_useful_room(page)) set_open(shared, page, true);
}

void shared_pages_free_block(Heap *heap, BlockHeader *block, size_t bytes) {
    SharedPages *shared = &heap->pages->shared;
    if (bytes > MAX_CELL_BYTES || shared->is_sweeping_all || shared->spare_block_bytes >= heap->spare_limit_bytes / 2) {
        free_block(shared, block);
        return;
    }
    uint32_t size_class = size_class_of(bytes);
    FreeCell *cell = (FreeCell *)block;
    HEAP_UNPOISON(cell, sizeof(FreeCell));
    HEAP_POISON(cell + 1, size_class_bytes[size_class] - sizeof(FreeCell));
    cell->next = shared->spare_blocks[size_class];
    shared->spare_blocks[size_class] = cell;
    shared->spare_block_bytes += size_class_bytes[size_class];
}

static bool free_spare_blocks(SharedPages *shared, size_t work, size_t *done) {
    for (uint32_t size_class = 0; shared->spare_block_bytes > 0; size_class++) {
        for (; shared->spare_blocks[size_class] != NULL; *done += WORK_PER_BLOCK) {
            if (*done >= work) return false;
            free_block(shared, shared_pages_take_spare_block(shared, size_class));
        }
    }
    return true;
}

static void page_destroy(Heap *heap, Page *page) {
    SharedPages *shared = &heap->pages->shared;
    set_open(shared, page, false);
    page_unlink(&shared->all, page);
    heap_host_resize(heap, page->sharing, sizeof(Sharing), 0);
    page_free(heap, page);
}

// Reads the starts of a page's cells in order. It must be set again after the bitmap has changed ahead of it.
typedef struct Cursor {
    const uint64_t *word;
    uint64_t bits; // those of that word still to come
    Offset base;   // of the word's first bit
} Cursor;

ALWAYS_INLINE Cursor cursor_from(const Page *page, Offset offset) {
    size_t index = offset / WORD_BYTES / BITMAP_BITS;
    const uint64_t *word = &page->sharing->starts[index];
    return (Cursor){word, *word & UINT64_MAX << offset / WORD_BYTES % BITMAP_BITS, index * BITMAP_BITS * WORD_BYTES};
}

ALWAYS_INLINE Offset cursor_next(Cursor *cursor) {
    for (; cursor->bits == 0; cursor->base += (Offset)BITMAP_BITS * WORD_BYTES) cursor->bits = *++cursor->word;
    Offset offset = cursor->base + (size_t)__builtin_ctzll(cursor->bits) * WORD_BYTES;
    cursor->bits &= cursor->bits - 1;
    return offset;
}

// Clears the starts between `start` and `end`.
static void join_cells(Page *page, Offset start, Offset end) {
    uint64_t *first = &page->sharing->starts[start / WORD_BYTES / BITMAP_BITS];
    uint64_t *last = &page->sharing->starts[end / WORD_BYTES / BITMAP_BITS];
    uint64_t kept = ~(UINT64_MAX << 1 << start / WORD_BYTES % BITMAP_BITS);
    for (; first < last; kept = 0) *first++ &= kept;
    *last &= kept | UINT64_MAX << end / WORD_BYTES % BITMAP_BITS;
}

// Makes a hole of the dead cells from `start` on, and returns where that ends. The hole comes last, since a dead object
// may free a block beside it, which would then take the hole in. That changes no start before the first live cell.
static Offset free_dead_cells(Vm *vm, Page *page, Offset start) {
    const uint8_t dead = dead_white(&vm->heap);
    const Offset page_end = page->bytes;
    Cursor cursor = cursor_from(page, start + WORD_BYTES);
    size_t freed_bytes = 0;
    Offset end = start;
    do {
        Object *object = &cell_at(page, end)->header;
        Offset next = cursor_next(&cursor);
        if (object->tag != TAG_FREE_CELL) {
            object_release(vm, object);
            freed_bytes += next - end;
        }
        end = next;
    } while (end < page_end && cell_at(page, end)->header.color & dead);
    vm->heap.freed_bytes += freed_bytes;
    join_cells(page, start, end);
    return free_cell(&vm->heap.pages->shared, page, start, end);
}

// Returns the work done.
static size_t sweep_page(Vm *vm, Page *page) {
    Heap *heap = &vm->heap;
    const uint8_t dead = dead_white(heap);
    const uint8_t survivor = survivor_color(heap);
    const Offset page_end = page->bytes;
    Cursor cursor = cursor_from(page, sizeof(Page));
    for (Offset start = cursor_next(&cursor); start < page_end; start = cursor_next(&cursor)) {
        Object *header = &cell_at(page, start)->header;
        if (header->color == survivor) continue;
        if (header->color & dead) {
            cursor = cursor_from(page, free_dead_cells(vm, page, start));
        } else if (header->tag < TAG_BLOCK) {
            header->color = survivor;
        }
    }
    if (page->sharing->free_bytes == page_end - sizeof(Page) && !page->sharing->is_young) {
        page_destroy(heap, page);
    } else {
        set_open(&heap->pages->shared, page, has_useful_room(page));
    }
    return page_end / BYTES_PER_WORK;
}

void shared_pages_begin_sweep(Heap *heap, bool young_only) {
    SharedPages *shared = &heap->pages->shared;
    shared->unswept_young = shared->young;
    shared->young = NULL;
    shared->next_to_sweep = young_only ? NULL : shared->all;
    shared->is_sweeping_all = !young_only;
}

bool shared_pages_sweep(Vm *vm, size_t work, size_t *done) {
    SharedPages *shared = &vm->heap.pages->shared;
    if (shared->is_sweeping_all && !free_spare_blocks(shared, work, done)) return false;
    for (; shared->unswept_young != NULL; ++*done) {
        if (*done >= work) return false;
        Page *page = shared->unswept_young;
        shared->unswept_young = page->sharing->next_young;
        page->sharing->is_young = false;
        if (!shared->is_sweeping_all) *done += sweep_page(vm, page);
    }
    while (shared->next_to_sweep != NULL) {
        if (*done >= work) return false;
        Page *page = shared->next_to_sweep;
        shared->next_to_sweep = page->next;
        *done += sweep_page(vm, page);
    }
    shared->is_sweeping_all = false;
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
