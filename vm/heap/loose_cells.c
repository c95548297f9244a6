// Small objects with an allocation of their own. See loose_cells.h.
//
// A size class lists its cells in groups, which stand in for pages. Unlike a linked list, a group lets a walk load many
// cells at once. Cells stay in the order in which the host gave them, so neighbours in memory are reused together.
#include "vm/heap/loose_cells.h"

#include "vm/heap/collector.h"
#include "vm/heap/loose.h"
#include "vm/heap/release.h"

enum {
    FIRST_GROUP_CELLS = 4,
    MAX_GROUP_CELLS = 64,
    HEAP_BYTES_PER_NEW_CELL = 64 * 1024, // a refill asks the host for more cells at once as the heap grows
    EARLY_SWEEP_GROUPS = 4,
    // The mix of sizes varies from cycle to cycle, so spares may go this far past the heap's peak.
    SPARE_SLACK_DIVISOR = 8,
    SPARE_SLACK_BYTES = 128 * 1024,
    WORK_PER_CELL = 2,
};

// Bit n of a mask stands for `cells[n]`.
struct CellGroup {
    CellGroup *next;
    CellGroup *next_with_spares; // it is in these two lists exactly if its mask is not empty
    CellGroup *next_young;
    uint64_t spare;
    uint64_t young; // in generational mode, at least those that were handed out since the last sweep
    uint32_t count;
    uint32_t capacity;
    Object *cells[];
};

static size_t group_bytes(uint32_t capacity) {
    return sizeof(CellGroup) + capacity * sizeof(Object *);
}

ALWAYS_INLINE uint64_t first_bits(uint32_t count) {
    return count < MAX_GROUP_CELLS ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

ALWAYS_INLINE uint64_t cells_in_use(const CellGroup *group) {
    return first_bits(group->count) & ~group->spare;
}

ALWAYS_INLINE Object *first_cell(const CellGroup *group, uint64_t mask) {
    return group->cells[__builtin_ctzll(mask)];
}

// Takes NULL too.
ALWAYS_INLINE void prefetch_group(const CellGroup *group) {
    enum { CACHE_LINE_BYTES = 64 };
    for (size_t offset = 0; offset < group_bytes(MAX_GROUP_CELLS); offset += CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)((uintptr_t)group + offset));
}

ALWAYS_INLINE void prefetch_cells(const CellGroup *group, uint64_t mask) {
    for (; mask != 0; mask &= mask - 1) __builtin_prefetch(first_cell(group, mask));
}

// Frees the cells of `mask`, in a group that has no spares. Returns the work done.
static size_t free_cells(Heap *heap, CellGroup *group, uint64_t mask, size_t bytes) {
    uint32_t count = group->count;
    group->count = 0;
    for (uint32_t index = 0; index < count; index++) {
        Object *cell = group->cells[index];
        if (mask >> index & 1) {
            HEAP_UNPOISON(cell, bytes);
            heap_host_resize(heap, cell, bytes, 0);
        } else {
            group->cells[group->count++] = cell;
        }
    }
    if (group->young != 0) group->young = UINT64_MAX;
    return WORK_PER_FREE * (count - group->count);
}

// Takes all the spares of one group, and returns their mask.
static uint64_t take_spares(Heap *heap, LooseCells *cells, size_t bytes) {
    CellGroup *group = cells->with_spares;
    uint64_t mask = group->spare;
    group->spare = 0;
    cells->with_spares = group->next_with_spares;
    heap->spare_cell_bytes -= (size_t)__builtin_popcountll(mask) * bytes;
    return mask;
}

// Returns the mask of the dead ones among `mask`.
static uint64_t sweep_cells(Vm *vm, const CellGroup *group, uint64_t mask, size_t bytes) {
    Heap *heap = &vm->heap;
    const uint8_t dead = dead_white(heap);
    const uint8_t survivor = survivor_color(heap);
    uint64_t dead_mask = 0;
    uint64_t string_mask = 0;
    size_t freed_bytes = 0;
    prefetch_cells(group, mask);
    for (; mask != 0; mask &= mask - 1) {
        Object *object = first_cell(group, mask);
        if (!(object->color & dead)) {
            if (object->color != survivor) object->color = survivor;
            continue;
        }
        dead_mask |= mask & -mask;
        if (UNLIKELY(object->tag == TAG_FREE_CELL)) continue;
        freed_bytes += bytes;
        if (object->tag == TAG_SHORT_STRING) {
            string_mask |= mask & -mask;
            object_prefetch_release(vm, object);
            continue;
        }
        object_release(vm, object);
        HEAP_POISON((FreeCell *)object + 1, bytes - sizeof(FreeCell));
    }
    for (; string_mask != 0; string_mask &= string_mask - 1) {
        object_release(vm, first_cell(group, string_mask));
        HEAP_POISON((FreeCell *)first_cell(group, string_mask) + 1, bytes - sizeof(FreeCell));
    }
    heap->freed_bytes += freed_bytes;
    return dead_mask;
}

// Moves cells from `group` to any room in the one before it, and frees it if none are left. Returns whichever of the
// two then comes last, or NULL if there is neither. No group may be young.
static CellGroup *close_gap(Heap *heap, LooseCells *cells, CellGroup *previous, CellGroup *group) {
    if (previous != NULL && group->spare == 0) {
        while (previous->count < previous->capacity && group->count > 0)
            previous->cells[previous->count++] = group->cells[--group->count];
    }
    if (group->count > 0) return group;
    *(previous != NULL ? &previous->next : &cells->groups) = group->next;
    heap_host_resize(heap, group, group_bytes(group->capacity), 0);
    return previous;
}

static CellGroup *group_after(const LooseCells *cells, const CellGroup *previous) {
    return previous != NULL ? previous->next : cells->groups;
}

static bool is_unswept(const Heap *heap, uint32_t size_class) {
    return heap->unswept_loose_classes >> size_class & 1;
}

// These two return the work done.

static size_t sweep_group(Vm *vm, uint32_t size_class, CellGroup *group, uint64_t mask) {
    Heap *heap = &vm->heap;
    LooseCells *cells = &heap->loose_cells[size_class];
    const size_t bytes = size_class_bytes[size_class];
    size_t done = WORK_PER_CELL * (1 + (size_t)__builtin_popcountll(mask));
    uint64_t dead_mask = sweep_cells(vm, group, mask, bytes);
    group->young = 0;
    if (dead_mask != 0 && group->spare == 0 && heap->spare_cell_bytes >= heap->spare_limit_bytes) {
        done += free_cells(heap, group, dead_mask, bytes);
    } else if (dead_mask != 0) {
        if (group->spare == 0) {
            group->next_with_spares = cells->with_spares;
            cells->with_spares = group;
        }
        group->spare |= dead_mask;
        heap->spare_cell_bytes += (size_t)__builtin_popcountll(dead_mask) * bytes;
    }
    return done;
}

static size_t sweep_next_group(Vm *vm, uint32_t size_class) {
    Heap *heap = &vm->heap;
    LooseCells *cells = &heap->loose_cells[size_class];
    CellGroup *group = heap->sweeps_young_cells_only ? cells->young : group_after(cells, cells->last_swept);
    if (group == NULL) {
        heap->unswept_loose_classes &= ~(1U << size_class);
        return 0;
    }
    if (heap->sweeps_young_cells_only) {
        cells->young = group->next_young;
        prefetch_group(cells->young);
        return sweep_group(vm, size_class, group, cells_in_use(group) & group->young);
    }
    prefetch_group(group->next);
    size_t done = sweep_group(vm, size_class, group, cells_in_use(group));
    cells->last_swept = close_gap(heap, cells, cells->last_swept, group);
    return done;
}

static void sweep_early(Vm *vm, uint32_t size_class) {
    Heap *heap = &vm->heap;
    uint64_t freed_bytes = heap->freed_bytes;
    for (int count = 0; count < EARLY_SWEEP_GROUPS && is_unswept(heap, size_class); count++) {
        if (heap->loose_cells[size_class].with_spares == NULL) sweep_next_group(vm, size_class);
    }
    collector_note_early_sweep(vm, heap->freed_bytes - freed_bytes);
}

// Groups start small and double, so that a small state stays small.
static bool add_group(Heap *heap, LooseCells *cells) {
    uint32_t capacity = cells->groups != NULL ? 2 * cells->groups->capacity : FIRST_GROUP_CELLS;
    if (capacity > MAX_GROUP_CELLS) capacity = MAX_GROUP_CELLS;
    CellGroup *group = heap_host_resize(heap, NULL, 0, group_bytes(capacity));
    if (group == NULL) return false;
    *group = (CellGroup){.next = cells->groups, .capacity = capacity};
    cells->groups = group;
    return true;
}

// Adds cells from the host to the first group, and returns their mask.
static uint64_t add_cells(Heap *heap, LooseCells *cells, size_t bytes, Tag tag) {
    if ((cells->groups == NULL || cells->groups->count == cells->groups->capacity) && !add_group(heap, cells)) return 0;
    CellGroup *group = cells->groups;
    uint32_t first = group->count;
    uint64_t wanted = 1 + heap_used_bytes(heap) / HEAP_BYTES_PER_NEW_CELL;
    if (wanted > group->capacity - first) wanted = group->capacity - first;
    loose_cells_give_up(heap, wanted * bytes);
    for (; group->count < first + wanted; group->count++) {
        Object *cell = heap_host_resize(heap, NULL, group->count == first ? loose_type_for_host(tag) : 0, bytes);
        if (cell == NULL) break;
        group->cells[group->count] = cell;
    }
    return first_bits(group->count) & ~first_bits(first);
}

bool loose_cells_refill(Vm *vm, uint32_t size_class, Tag tag) {
    Heap *heap = &vm->heap;
    const size_t bytes = size_class_bytes[size_class];
    LooseCells *cells = &heap->loose_cells[size_class];
    if (cells->with_spares == NULL && heap->phase == PHASE_SWEEP) sweep_early(vm, size_class);
    CellGroup *group = cells->with_spares;
    uint64_t mask = group != NULL ? take_spares(heap, cells, bytes) : add_cells(heap, cells, bytes, tag);
    if (mask == 0) return false;
    if (group == NULL) group = cells->groups;
    if (heap->is_generational) {
        if (group->young == 0) {
            group->next_young = cells->young;
            cells->young = group;
        }
        group->young |= mask;
    }
    prefetch_group(cells->with_spares);
    // If a cell is still unused when marking ends, its color makes the sweep take it back.
    const Object header = {.tag = TAG_FREE_CELL, .color = heap->white};
    FreeCell **tail = &heap->free_cells[size_class];
    for (; mask != 0; mask &= mask - 1) {
        FreeCell *cell = (FreeCell *)first_cell(group, mask);
        cell->header = header;
        *tail = cell;
        tail = &cell->next;
    }
    *tail = NULL;
    return true;
}

void loose_cells_begin_sweep(Heap *heap, bool young_only) {
    if (heap->is_paged) return;
    heap->sweeps_young_cells_only = young_only;
    heap->unswept_loose_classes = (uint32_t)first_bits(LOOSE_CLASS_COUNT);
    for (uint32_t size_class = 0; size_class < LOOSE_CLASS_COUNT; size_class++) {
        heap->loose_cells[size_class].last_swept = NULL;
        if (!young_only) heap->loose_cells[size_class].young = NULL;
    }
}

bool loose_cells_sweep(Vm *vm, size_t work, size_t *done) {
    while (vm->heap.unswept_loose_classes != 0 && *done < work)
        *done += sweep_next_group(vm, (uint32_t)__builtin_ctz(vm->heap.unswept_loose_classes));
    return vm->heap.unswept_loose_classes == 0;
}

bool loose_cells_trim(Heap *heap, size_t limit_bytes, size_t work, size_t *done) {
    for (uint32_t size_class = 0; heap->spare_cell_bytes > limit_bytes; size_class++) {
        LooseCells *cells = &heap->loose_cells[size_class];
        const size_t bytes = size_class_bytes[size_class];
        for (CellGroup *group; (group = cells->with_spares) != NULL && heap->spare_cell_bytes > limit_bytes;) {
            if (*done >= work) return false;
            *done += free_cells(heap, group, take_spares(heap, cells, bytes), bytes);
        }
    }
    return true;
}

void loose_cells_give_up(Heap *heap, size_t bytes) {
    uint64_t used_bytes = heap_used_bytes(heap) + bytes;
    if (used_bytes > heap->most_used_bytes) heap->most_used_bytes = used_bytes;
    uint64_t allowed_bytes = heap->most_used_bytes + heap->most_used_bytes / SPARE_SLACK_DIVISOR + SPARE_SLACK_BYTES;
    if (LIKELY(used_bytes + heap->spare_cell_bytes + heap->spare_block_bytes <= allowed_bytes)) return;
    bool has_more_cells = heap->spare_cell_bytes > heap->spare_block_bytes;
    size_t spare_bytes = has_more_cells ? heap->spare_cell_bytes : heap->spare_block_bytes;
    size_t done = 0;
    (has_more_cells ? loose_cells_trim : loose_trim)(heap, spare_bytes > bytes ? spare_bytes - bytes : 0, SIZE_MAX,
                                                     &done);
}

void loose_cells_shrink(Heap *heap) {
    for (LooseCells *cells = heap->loose_cells; cells < heap->loose_cells + LOOSE_CLASS_COUNT; cells++) {
        for (CellGroup *previous = NULL, *group; (group = group_after(cells, previous)) != NULL;)
            previous = close_gap(heap, cells, previous, group);
    }
}

void loose_cells_visit(Heap *heap, uint8_t skipped, ObjectVisitor visit, void *context) {
    for (uint32_t size_class = 0; size_class < LOOSE_CLASS_COUNT; size_class++) {
        for (const CellGroup *group = heap->loose_cells[size_class].groups; group != NULL; group = group->next) {
            prefetch_group(group->next);
            prefetch_cells(group, cells_in_use(group));
            for (uint64_t mask = cells_in_use(group); mask != 0; mask &= mask - 1) {
                Object *object = first_cell(group, mask);
                if (object->tag != TAG_FREE_CELL && !(object->color & skipped))
                    visit(object, size_class_bytes[size_class], context);
            }
        }
    }
}
