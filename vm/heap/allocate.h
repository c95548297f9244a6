// Allocating objects and blocks.
//
// Any allocation may collect: making an object takes collector steps, and any allocation that the host refuses
// collects everything and tries again. So whatever is in use must be reachable, and below `L->top` if it is on the
// stack; and a store into an object made before the latest allocation needs a barrier. Allocation never moves a stack
// and never runs Lua code: that waits for a safe point.
#ifndef TYCHO_VM_HEAP_ALLOCATE_H
#define TYCHO_VM_HEAP_ALLOCATE_H

#include "vm/events/allocator_watcher.h"
#include "vm/object/state.h"

#ifdef HAS_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#define HEAP_POISON(address, bytes) ASAN_POISON_MEMORY_REGION(address, bytes)
#define HEAP_UNPOISON(address, bytes) ASAN_UNPOISON_MEMORY_REGION(address, bytes)
#else
#define HEAP_POISON(address, bytes) ((void)0)
#define HEAP_UNPOISON(address, bytes) ((void)0)
#endif

extern const uint8_t size_class_by_words[MAX_CELL_BYTES / 8 + 1];
extern const uint16_t size_class_bytes[SIZE_CLASS_COUNT];

ALWAYS_INLINE uint32_t size_class_of(size_t bytes) {
    if (__builtin_constant_p(bytes) && bytes <= FINE_CELL_BYTES) return (uint32_t)(bytes + 7) / 8 - 2;
    return size_class_by_words[(bytes + 7) / 8];
}

ALWAYS_INLINE uint64_t heap_allocated_bytes(const Heap *heap) {
    return heap->budget_end - (uint64_t)heap->budget;
}
ALWAYS_INLINE uint64_t heap_used_bytes(const Heap *heap) {
    return heap_allocated_bytes(heap) - heap->freed_bytes;
}

// Sets the budget from `threshold_bytes` and `next_sample`, after either has changed.
void heap_update_budget(Vm *vm);

void heap_handle_spent_budget(lua_State *L, Object *cell, size_t bytes);

// Counts a new cell, and shows it to the allocation inspector if its turn has come.
ALWAYS_INLINE void heap_count_allocated(lua_State *L, Object *cell, size_t bytes) {
    L->vm->heap.budget -= (int64_t)bytes;
    if (UNLIKELY(L->vm->heap.budget < 0)) heap_handle_spent_budget(L, cell, bytes);
}

// Counts a cell that is about to be freed by hand.
ALWAYS_INLINE void heap_count_freed(Vm *vm, Object *cell, size_t bytes) {
    vm->heap.freed_bytes += bytes;
    if (UNLIKELY(cell->flags & FLAG_SAMPLED) && vm->callbacks.on_free != NULL) vm->callbacks.on_free(vm, cell);
}

// Returns NULL, having done nothing, unless a cell is at hand and nothing else is due. Never collects or raises.
ALWAYS_INLINE Object *heap_try_new_object(Vm *vm, Tag tag, size_t bytes) {
    Heap *heap = &vm->heap;
    if (UNLIKELY(bytes > MAX_CELL_BYTES)) return NULL;
    uint32_t size_class = size_class_of(bytes);
    FreeCell *cell = heap->free_cells[size_class];
    bool is_known = __builtin_constant_p(bytes) && bytes <= FINE_CELL_BYTES;
    int64_t budget = heap->budget - (is_known ? (int64_t)(bytes + 7) / 8 * 8 : size_class_bytes[size_class]);
    if (UNLIKELY(cell == NULL || budget < 0)) return NULL;
    HEAP_UNPOISON(cell, bytes);
    heap->budget = budget;
    heap->free_cells[size_class] = cell->next;
    cell->header = (Object){tag, heap->white, 0, 0};
    return &cell->header;
}

Object *heap_new_object_slowly(lua_State *L, Tag tag, size_t bytes);

// Returns an object of at least 16 bytes with only its header set. Can collect and raise.
ALWAYS_INLINE Object *heap_new_object(lua_State *L, Tag tag, size_t bytes) {
    Object *object = heap_try_new_object(L->vm, tag, bytes);
    return LIKELY(object != NULL) ? object : heap_new_object_slowly(L, tag, bytes);
}

// The two halves of heap_new_object. The first does the collector's work if that is due within `coming_bytes`, and the
// second collects only if the host refuses memory.
void heap_pace(lua_State *L, size_t coming_bytes);
Object *heap_new_object_unpaced(lua_State *L, Tag tag, size_t bytes);

// Like heap_new_object, which is not for userdata.
ALWAYS_INLINE Userdata *heap_new_userdata(lua_State *L, size_t bytes) {
    if (bytes > L->vm->heap.max_userdata_cell_bytes) return (Userdata *)heap_new_object_slowly(L, TAG_USERDATA, bytes);
    // A size that is a multiple of 16 falls in a size class that is one too, which keeps the cell aligned.
    size_t cell_bytes = (bytes + USERDATA_ALIGNMENT - 1) / USERDATA_ALIGNMENT * USERDATA_ALIGNMENT;
    return (Userdata *)heap_new_object(L, TAG_USERDATA, cell_bytes);
}

// Blocks are aligned to 8 bytes. A block of no bytes is NULL. These can collect and raise.
void *heap_new_block(lua_State *L, size_t bytes);
void *heap_resize_block(lua_State *L, void *block, size_t old_bytes, size_t new_bytes);

// Like heap_resize_block for `*array`, which it sets. That spares it a copy while allocations are sampled.
void heap_grow_array(lua_State *L, Value **array, size_t old_bytes, size_t new_bytes);

// Like heap_new_block, but returns NULL if there is no memory. Can collect.
void *heap_try_new_block(lua_State *L, size_t bytes);

// `bytes` is the size that was asked for.
void heap_free_block(Vm *vm, void *block, size_t bytes);

ALWAYS_INLINE BlockHeader *block_header(const void *block) {
    return (BlockHeader *)block - 1;
}

// What the collector counts for a block that was asked for with that size.
ALWAYS_INLINE size_t heap_block_footprint(const void *block, size_t bytes) {
    bytes += sizeof(BlockHeader);
    bool is_exact = bytes > MAX_CELL_BYTES || block_header(block)->header.flags & FLAG_LOOSE;
    return is_exact ? bytes : size_class_bytes[size_class_of(bytes)];
}

// The allocator of luaL_newstate, which is malloc. Only a state that starts with it uses pages.
void *heap_default_allocate(void *data, void *memory, size_t old_bytes, size_t new_bytes);

// NULL unless malloc is being profiled.
extern _Atomic(const AllocatorWatcher *) heap_allocator_watcher;

// Every call that the VM makes of a lua_Alloc is this one.
void *heap_call_allocator(void *data, void *memory, size_t old_bytes, size_t new_bytes, lua_Alloc allocate);

// Memory straight from the host's allocator, which the collector does not count. Never collects or raises.
ALWAYS_INLINE void *heap_host_resize(Heap *heap, void *memory, size_t old_bytes, size_t new_bytes) {
    return heap_call_allocator(heap->allocator_data, memory, old_bytes, new_bytes, heap->allocate);
}

#endif
