// Objects with an allocation of their own. See loose.h.
#include "vm/heap/loose.h"

#include "vm/heap/release.h"

enum {
    MAX_REFILL_CELLS = 32,
    HEAP_BYTES_PER_NEW_CELL = 64 * 1024, // a refill asks the host for more cells at once as the heap grows
    WORK_PER_VISIT = 4,                  // it is likely to miss the cache
    WORK_PER_FREE = 12,
};

// Stands in front of an object of LOOSE_SIZED.
typedef struct SizedPrefix {
    size_t bytes; // of the object alone
    LooseLink link;
} SizedPrefix;

ALWAYS_INLINE Object *object_of(uint32_t kind, LooseLink *link) {
    return kind == LOOSE_USERDATA ? (Object *)((char *)link - offsetof(Userdata, link)) : (Object *)(link + 1);
}

ALWAYS_INLINE size_t prefix_bytes(uint32_t kind) {
    return kind == LOOSE_USERDATA ? 0 : kind == LOOSE_SIZED ? sizeof(SizedPrefix) : sizeof(LooseLink);
}

ALWAYS_INLINE size_t object_bytes(uint32_t kind, const Object *object) {
    if (kind == LOOSE_SIZED) return ((const SizedPrefix *)object - 1)->bytes;
    if (kind != LOOSE_USERDATA) return size_class_bytes[kind];
    const Userdata *userdata = (const Userdata *)object;
    return sizeof(Userdata) + userdata->value_count * sizeof(Value) + userdata->size;
}

ALWAYS_INLINE void link_push(LooseLink **list, LooseLink *link) {
    link->next = *list;
    *list = link;
}

ALWAYS_INLINE LooseLink *link_pop(LooseLink **list) {
    LooseLink *link = *list;
    *list = link->next;
    return link;
}

// A heap that has only ever used pages has no loose cells.
static uint32_t first_kind(const Heap *heap) {
    return heap->is_paged ? LOOSE_CLASS_COUNT : 0;
}

// As lua_Alloc expects, the old size of a new object says what type it is.
static size_t type_for_host(Tag tag) {
    return tag <= TAG_THREAD ? (size_t)tag_types[tag] : 0;
}

ALWAYS_INLINE void free_object(Heap *heap, uint32_t kind, Object *object, size_t bytes) {
    HEAP_UNPOISON(object, bytes);
    heap_host_resize(heap, (char *)object - prefix_bytes(kind), prefix_bytes(kind) + bytes, 0);
}

bool loose_refill(Heap *heap, uint32_t size_class, Tag tag) {
    LooseLink **lists = heap->loose[size_class];
    const size_t bytes = size_class_bytes[size_class];
    const bool has_spares = lists[LOOSE_SPARE] != NULL;
    size_t wanted = has_spares ? MAX_REFILL_CELLS : 1 + heap_used_bytes(heap) / HEAP_BYTES_PER_NEW_CELL;
    if (wanted > MAX_REFILL_CELLS) wanted = MAX_REFILL_CELLS;
    FreeCell **tail = &heap->free_cells[size_class];
    size_t count = 0;
    for (; count < wanted; count++) {
        LooseLink *link =
            has_spares ? lists[LOOSE_SPARE]
                       : heap_host_resize(heap, NULL, count == 0 ? type_for_host(tag) : 0, sizeof(LooseLink) + bytes);
        if (link == NULL) break;
        if (has_spares) lists[LOOSE_SPARE] = link->next;
        link_push(&lists[LOOSE_YOUNG], link);
        // If it is still unused when marking ends, its color makes the sweep take it back.
        FreeCell *cell = (FreeCell *)(link + 1);
        cell->header = (Object){.tag = TAG_FREE_CELL, .color = heap->white};
        *tail = cell;
        tail = &cell->next;
    }
    *tail = NULL;
    if (has_spares) heap->spare_cell_bytes -= count * bytes;
    return count > 0;
}

Object *loose_new_object(Heap *heap, Tag tag, size_t bytes) {
    uint32_t kind = tag == TAG_USERDATA ? LOOSE_USERDATA : LOOSE_SIZED;
    void *memory = heap_host_resize(heap, NULL, type_for_host(tag), prefix_bytes(kind) + bytes);
    if (memory == NULL) return NULL;
    LooseLink *link;
    if (kind == LOOSE_USERDATA) {
        Userdata *userdata = memory;
        *userdata = (Userdata){.size = bytes - sizeof(Userdata)};
        link = &userdata->link;
    } else {
        SizedPrefix *prefix = memory;
        prefix->bytes = bytes;
        link = &prefix->link;
    }
    link_push(&heap->loose[kind][LOOSE_YOUNG], link);
    return object_of(kind, link);
}

void loose_begin_sweep(Heap *heap, bool young_only) {
    heap->loose_sweep_kind = first_kind(heap);
    for (uint32_t kind = first_kind(heap); kind < LOOSE_KIND_COUNT; kind++) {
        LooseLink **lists = heap->loose[kind];
        lists[LOOSE_UNSWEPT_YOUNG] = lists[LOOSE_YOUNG];
        lists[LOOSE_YOUNG] = NULL;
        if (young_only) continue;
        lists[LOOSE_UNSWEPT_OLD] = lists[LOOSE_SWEPT];
        lists[LOOSE_SWEPT] = NULL;
    }
}

// Returns the work done, which stops at about `work`.
ALWAYS_INLINE size_t sweep_list(Vm *vm, uint32_t kind, LooseList list, size_t work) {
    Heap *heap = &vm->heap;
    LooseLink **lists = heap->loose[kind];
    const uint8_t dead = dead_white(heap);
    const uint8_t survivor = survivor_color(heap);
    size_t done = 0;
    for (; lists[list] != NULL && done < work; done += WORK_PER_VISIT) {
        LooseLink *link = link_pop(&lists[list]);
        Object *object = object_of(kind, link);
        if (!(object->color & dead)) {
            object->color = survivor;
            link_push(&lists[LOOSE_SWEPT], link);
            continue;
        }
        size_t bytes = object_bytes(kind, object);
        if (object->tag != TAG_FREE_CELL) {
            object_release(vm, object);
            heap->freed_bytes += bytes;
        }
        if (kind < LOOSE_CLASS_COUNT && heap->spare_cell_bytes + bytes <= heap->spare_limit_bytes) {
            heap->spare_cell_bytes += bytes;
            HEAP_POISON((FreeCell *)object + 1, bytes - sizeof(FreeCell));
            link_push(&lists[LOOSE_SPARE], link);
        } else {
            free_object(heap, kind, object, bytes);
            done += WORK_PER_FREE;
        }
    }
    return done;
}

bool loose_sweep(Vm *vm, size_t work, size_t *done) {
    Heap *heap = &vm->heap;
    for (; heap->loose_sweep_kind < LOOSE_KIND_COUNT; heap->loose_sweep_kind++) {
        uint32_t kind = heap->loose_sweep_kind;
        for (LooseList list = LOOSE_UNSWEPT_YOUNG; list <= LOOSE_UNSWEPT_OLD; list++) {
            if (*done < work) *done += sweep_list(vm, kind, list, work - *done);
            if (heap->loose[kind][list] != NULL) return false;
        }
    }
    return true;
}

bool loose_trim(Heap *heap, size_t limit_bytes, size_t work, size_t *done) {
    for (uint32_t kind = 0; kind < LOOSE_CLASS_COUNT && heap->spare_cell_bytes > limit_bytes; kind++) {
        LooseLink **spares = &heap->loose[kind][LOOSE_SPARE];
        for (; *spares != NULL && heap->spare_cell_bytes > limit_bytes; *done += WORK_PER_VISIT + WORK_PER_FREE) {
            if (*done >= work) return false;
            heap->spare_cell_bytes -= size_class_bytes[kind];
            free_object(heap, kind, object_of(kind, link_pop(spares)), size_class_bytes[kind]);
        }
    }
    return true;
}

void loose_visit(Heap *heap, uint8_t skipped, ObjectVisitor visit, void *context) {
    for (uint32_t kind = first_kind(heap); kind < LOOSE_KIND_COUNT; kind++) {
        for (LooseList list = LOOSE_YOUNG; list < LOOSE_SPARE; list++) {
            for (LooseLink *link = heap->loose[kind][list]; link != NULL; link = link->next) {
                Object *object = object_of(kind, link);
                if (object->tag != TAG_FREE_CELL && !(object->color & skipped))
                    visit(object, object_bytes(kind, object), context);
            }
        }
    }
}
