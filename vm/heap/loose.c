// Objects and blocks with an allocation of their own. See loose.h.
#include "vm/heap/loose.h"

#include "vm/heap/release.h"

enum { WORK_PER_VISIT = 4 }; // it is likely to miss the cache

// Stands in front of an object of LOOSE_SIZED.
typedef struct SizedPrefix {
    size_t bytes; // of the object alone
    LooseLink link;
} SizedPrefix;

// The spare blocks of a size class are all of one size, so that none needs rounding up.
struct SpareBlock {
    Object header;
    uint32_t bytes;
    SpareBlock *next;
};

ALWAYS_INLINE Object *object_of(uint32_t kind, LooseLink *link) {
    return kind == LOOSE_USERDATA ? (Object *)((char *)link - offsetof(Userdata, link)) : (Object *)(link + 1);
}

ALWAYS_INLINE size_t prefix_bytes(uint32_t kind) {
    return kind == LOOSE_USERDATA ? 0 : sizeof(SizedPrefix);
}

ALWAYS_INLINE size_t object_bytes(uint32_t kind, const Object *object) {
    if (kind == LOOSE_SIZED) return ((const SizedPrefix *)object - 1)->bytes;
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

Object *loose_new_object(Heap *heap, Tag tag, size_t bytes) {
    uint32_t kind = tag == TAG_USERDATA ? LOOSE_USERDATA : LOOSE_SIZED;
    void *memory = heap_host_resize(heap, NULL, loose_type_for_host(tag), prefix_bytes(kind) + bytes);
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

// Where a memory checker watches, there are no size classes and so no spares.
static SpareBlock **find_spares(Heap *heap, size_t bytes) {
    bool is_kept =
        bytes >= sizeof(SpareBlock) && bytes <= MAX_CELL_BYTES && heap->max_cell_bytes > 0 && !heap->is_paged;
    return is_kept ? &heap->spare_blocks[size_class_of(bytes)] : NULL;
}

static SpareBlock *take_spare(Heap *heap, SpareBlock **spares) {
    SpareBlock *spare = *spares;
    HEAP_UNPOISON(spare, spare->bytes);
    *spares = spare->next;
    __builtin_prefetch(spare->next);
    heap->spare_block_bytes -= spare->bytes;
    return spare;
}

static void free_spare(Heap *heap, SpareBlock **spares) {
    SpareBlock *spare = take_spare(heap, spares);
    heap_host_resize(heap, spare, spare->bytes, 0);
}

BlockHeader *loose_new_block(Heap *heap, size_t bytes) {
    SpareBlock **spares = find_spares(heap, bytes);
    if (spares != NULL && *spares != NULL && (*spares)->bytes == bytes) return (BlockHeader *)take_spare(heap, spares);
    return heap_host_resize(heap, NULL, 0, bytes);
}

// A block of another size takes a spare with it, so that the commonest size of a class comes to have the list.
void loose_free_block(Heap *heap, BlockHeader *block, size_t bytes) {
    SpareBlock **spares = find_spares(heap, bytes);
    if (spares != NULL && *spares != NULL && (*spares)->bytes != bytes) {
        free_spare(heap, spares);
    } else if (spares != NULL && heap->spare_block_bytes + bytes <= heap->spare_limit_bytes) {
        SpareBlock *spare = (SpareBlock *)block;
        spare->bytes = (uint32_t)bytes;
        spare->next = *spares;
        *spares = spare;
        heap->spare_block_bytes += bytes;
        HEAP_POISON(spare + 1, bytes - sizeof(SpareBlock));
        return;
    }
    heap_host_resize(heap, block, bytes, 0);
}

void loose_begin_sweep(Heap *heap, bool young_only) {
    for (uint32_t kind = 0; kind < LOOSE_KIND_COUNT; kind++) {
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
        __builtin_prefetch(lists[list]);
        if (!(object->color & dead)) {
            object->color = survivor;
            link_push(&lists[LOOSE_SWEPT], link);
            continue;
        }
        size_t bytes = object_bytes(kind, object);
        object_release(vm, object);
        heap->freed_bytes += bytes;
        heap_host_resize(heap, (char *)object - prefix_bytes(kind), prefix_bytes(kind) + bytes, 0);
        done += WORK_PER_FREE;
    }
    return done;
}

bool loose_sweep(Vm *vm, size_t work, size_t *done) {
    Heap *heap = &vm->heap;
    for (uint32_t kind = 0; kind < LOOSE_KIND_COUNT; kind++) {
        for (LooseList list = LOOSE_UNSWEPT_YOUNG; list <= LOOSE_UNSWEPT_OLD; list++) {
            if (*done < work) *done += sweep_list(vm, kind, list, work - *done);
            if (heap->loose[kind][list] != NULL) return false;
        }
    }
    return true;
}

bool loose_trim(Heap *heap, size_t limit_bytes, size_t work, size_t *done) {
    for (SpareBlock **spares = heap->spare_blocks; heap->spare_block_bytes > limit_bytes; spares++) {
        for (; *spares != NULL && heap->spare_block_bytes > limit_bytes; *done += WORK_PER_VISIT + WORK_PER_FREE) {
            if (*done >= work) return false;
            free_spare(heap, spares);
        }
    }
    return true;
}

void loose_visit(Heap *heap, uint8_t skipped, ObjectVisitor visit, void *context) {
    for (uint32_t kind = 0; kind < LOOSE_KIND_COUNT; kind++) {
        for (LooseList list = LOOSE_YOUNG; list < LOOSE_LIST_COUNT; list++) {
            for (LooseLink *link = heap->loose[kind][list]; link != NULL; link = link->next) {
                Object *object = object_of(kind, link);
                if (!(object->color & skipped)) visit(object, object_bytes(kind, object), context);
            }
        }
    }
}
