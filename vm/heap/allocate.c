// The slow paths of allocation: pacing, sampling, and what to do when the host refuses memory. See allocate.h.
#include "vm/heap/allocate.h"

#include "vm/heap/collector.h"
#include "vm/heap/page.h"
#include "vm/heap/pages.h"

#include <stdlib.h>
#include <string.h>

// Above 128 bytes, the sizes fit arrays and hashes of a power of two, and are multiples of 16 for userdata's sake.
const uint16_t size_class_bytes[SIZE_CLASS_COUNT] = {16,  24,  32,  40,  48,  56,  64,  72,  80,  88,  96,
                                                     104, 112, 120, 128, 144, 160, 176, 192, 208, 240, 272,
                                                     304, 352, 400, 464, 528, 592, 688, 784, 912, 1040};

#define TIMES_2(value) value, value
#define TIMES_4(value) TIMES_2(value), TIMES_2(value)
#define TIMES_6(value) TIMES_4(value), TIMES_2(value)
#define TIMES_8(value) TIMES_4(value), TIMES_4(value)
#define TIMES_12(value) TIMES_8(value), TIMES_4(value)
#define TIMES_16(value) TIMES_8(value), TIMES_8(value)

// clang-format off
const uint8_t size_class_by_words[MAX_CELL_BYTES / 8 + 1] = {
    0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14,
    TIMES_2(15), TIMES_2(16), TIMES_2(17), TIMES_2(18), TIMES_2(19), TIMES_4(20), TIMES_4(21), TIMES_4(22), TIMES_6(23),
    TIMES_6(24), TIMES_8(25), TIMES_8(26), TIMES_8(27), TIMES_12(28), TIMES_12(29), TIMES_16(30), TIMES_16(31)};
// clang-format on

// No allocator can give this much, and sums of such sizes cannot overflow.
static const size_t max_request_bytes = (size_t)1 << 56;

_Atomic(const AllocatorWatcher *) heap_allocator_watcher;

void *heap_call_allocator(void *data, void *memory, size_t old_bytes, size_t new_bytes, lua_Alloc allocate) {
    const AllocatorWatcher *watcher = atomic_load_explicit(&heap_allocator_watcher, memory_order_acquire);
    if (UNLIKELY(watcher != NULL)) return watcher->allocate_for_vm(data, memory, old_bytes, new_bytes, allocate);
    return allocate(data, memory, old_bytes, new_bytes);
}

void *heap_default_allocate(void *data, void *memory, size_t old_bytes, size_t new_bytes) {
    const AllocatorWatcher *watcher = atomic_load_explicit(&heap_allocator_watcher, memory_order_acquire);
    if (UNLIKELY(watcher != NULL)) return watcher->allocate_by_default(data, memory, old_bytes, new_bytes);
    if (new_bytes > 0) return memory != NULL ? realloc(memory, new_bytes) : malloc(new_bytes);
    free(memory);
    return NULL;
}

void heap_update_budget(Vm *vm) {
    Heap *heap = &vm->heap;
    uint64_t allocated = heap_allocated_bytes(heap);
    uint64_t used = allocated - heap->freed_bytes;
    uint64_t budget = heap->threshold_bytes > used ? heap->threshold_bytes - used : 0;
    uint64_t until_sample = heap->next_sample > allocated ? heap->next_sample - allocated : 0;
    if (until_sample < budget) budget = until_sample;
    if (VM_IS_STRESSED(vm, STRESS_COLLECT)) budget = 0;
    heap->budget = budget < INT64_MAX ? (int64_t)budget : INT64_MAX;
    heap->budget_end = allocated + (uint64_t)heap->budget;
}

void heap_handle_spent_budget(lua_State *L, Object *cell, size_t bytes) {
    Vm *vm = L->vm;
    if (heap_allocated_bytes(&vm->heap) > vm->heap.next_sample) vm->callbacks.on_allocation(L, cell, bytes);
    heap_update_budget(vm);
}

static bool is_large(const Heap *heap, Tag tag, size_t bytes) {
    return bytes > (tag == TAG_USERDATA ? heap->max_userdata_cell_bytes : heap->max_cell_bytes);
}

// Sets `*bytes` to what the collector is to count.
ALWAYS_INLINE Object *take_object(Vm *vm, Tag tag, size_t *bytes) {
    if (is_large(&vm->heap, tag, *bytes)) return pages_new_large_object(vm, tag, bytes);
    uint32_t size_class = size_class_of(*bytes);
    if (vm->heap.free_cells[size_class] == NULL && !pages_refill(vm, size_class, tag)) return NULL;
    FreeCell *cell = vm->heap.free_cells[size_class];
    HEAP_UNPOISON(cell, *bytes);
    vm->heap.free_cells[size_class] = cell->next;
    *bytes = size_class_bytes[size_class];
    return &cell->header;
}

void heap_pace(lua_State *L, size_t coming_bytes) {
    const Vm *vm = L->vm;
    if (VM_IS_STRESSED(vm, STRESS_COLLECT)) {
        collector_stress(L);
    } else if (heap_used_bytes(&vm->heap) + coming_bytes > vm->heap.threshold_bytes) {
        collector_step(L);
    }
}

Object *heap_new_object_unpaced(lua_State *L, Tag tag, size_t bytes) {
    Vm *vm = L->vm;
    if (bytes > max_request_bytes) vm_raise_memory_error(L);
    Object *object = take_object(vm, tag, &bytes);
    if (object == NULL && collector_collect_emergency(vm)) object = take_object(vm, tag, &bytes);
    if (object == NULL) vm_raise_memory_error(L);
    *object = (Object){tag, vm->heap.white, 0, 0};
    heap_count_allocated(L, object, bytes);
    return object;
}

Object *heap_new_object_slowly(lua_State *L, Tag tag, size_t bytes) {
    if (bytes > max_request_bytes) vm_raise_memory_error(L);
    heap_pace(L, is_large(&L->vm->heap, tag, bytes) ? bytes : size_class_bytes[size_class_of(bytes)]);
    return heap_new_object_unpaced(L, tag, bytes);
}

static NEVER_INLINE void *try_new_block_slowly(lua_State *L, size_t bytes) {
    Vm *vm = L->vm;
    if (UNLIKELY(bytes - 1 >= max_request_bytes)) return NULL;
    if (VM_IS_STRESSED(vm, STRESS_COLLECT)) collector_stress(L);
    BlockHeader *block = pages_new_block(vm, sizeof(BlockHeader) + bytes);
    if (UNLIKELY(block == NULL)) {
        if (collector_collect_emergency(vm)) block = pages_new_block(vm, sizeof(BlockHeader) + bytes);
        if (block == NULL) return NULL;
    }
    heap_count_allocated(L, &block->header, heap_block_footprint(block + 1, bytes));
    return block + 1;
}

static NEVER_INLINE void *new_block_slowly(lua_State *L, size_t bytes) {
    void *block = try_new_block_slowly(L, bytes);
    if (UNLIKELY(block == NULL) && bytes > 0) vm_raise_memory_error(L);
    return block;
}

// Returns NULL, having done nothing, unless a page has a cell at hand and nothing else is due.
ALWAYS_INLINE void *take_ready_block(Heap *heap, size_t bytes) {
    if (bytes - 1 >= MAX_CELL_BYTES - sizeof(BlockHeader) || !heap->is_paged) return NULL;
    uint32_t size_class = size_class_of(sizeof(BlockHeader) + bytes);
    SizeClass *owner = &heap->pages->classes[size_class];
    int64_t budget = heap->budget - size_class_bytes[size_class];
    if (UNLIKELY(owner->block_pages == NULL || budget < 0)) return NULL;
    heap->budget = budget;
    return size_class_take_block(owner, sizeof(BlockHeader) + bytes) + 1;
}

void *heap_try_new_block(lua_State *L, size_t bytes) {
    void *block = take_ready_block(&L->vm->heap, bytes);
    return LIKELY(block != NULL) ? block : try_new_block_slowly(L, bytes);
}

void *heap_new_block(lua_State *L, size_t bytes) {
    void *block = take_ready_block(&L->vm->heap, bytes);
    return LIKELY(block != NULL) ? block : new_block_slowly(L, bytes);
}

static NEVER_INLINE void free_block_slowly(Vm *vm, void *block, size_t bytes) {
    BlockHeader *header = block_header(block);
    heap_count_freed(vm, &header->header, heap_block_footprint(block, bytes));
    pages_free_block(vm, header, sizeof(BlockHeader) + bytes);
}

// Whether the block's page is in the same list without it.
ALWAYS_INLINE bool leaves_page_in_place(BlockHeader *block) {
    const Page *page = page_of(block);
    return page->sharing == NULL && page->free_cells != NULL && page->used_count > 1;
}

void heap_free_block(Vm *vm, void *block, size_t bytes) {
    if (block == NULL) return;
    BlockHeader *header = block_header(block);
    if (header->header.flags != 0 || UNLIKELY(!leaves_page_in_place(header))) {
        free_block_slowly(vm, block, bytes);
        return;
    }
    Page *page = page_of(header);
    vm->heap.freed_bytes += page->cell_bytes;
    size_class_return_block(&vm->heap.pages->classes[size_class_of(page->cell_bytes)], page, header);
}

// The host can often resize a loose block where it lies, and a budget then need not hold both sizes at once.
static bool can_resize_in_place(const Vm *vm, const void *block, size_t new_bytes) {
    if (block == NULL || !(block_header(block)->header.flags & FLAG_LOOSE)) return false;
    return new_bytes > MAX_CELL_BYTES && new_bytes <= max_request_bytes && !VM_IS_STRESSED(vm, STRESS_COLLECT);
}

// Leaves the new block for the caller to count.
static BlockHeader *resize_in_place(lua_State *L, void *block, size_t old_bytes, size_t new_bytes) {
    Vm *vm = L->vm;
    BlockHeader *old = block_header(block);
    old_bytes += sizeof(BlockHeader);
    new_bytes += sizeof(BlockHeader);
    if (new_bytes > old_bytes) pages_prepare_growth(vm, new_bytes - old_bytes);
    BlockHeader *header = heap_host_resize(&vm->heap, old, old_bytes, new_bytes);
    if (header == NULL && collector_collect_emergency(vm))
        header = heap_host_resize(&vm->heap, old, old_bytes, new_bytes);
    if (header == NULL) vm_raise_memory_error(L);
    vm->heap.freed_bytes += old_bytes;
    if (header->header.flags & FLAG_SAMPLED) VM_NOTIFY(vm, on_free, vm, &old->header);
    header->header.flags = FLAG_LOOSE;
    return header;
}

static void *resize_by_copying(lua_State *L, void *block, size_t old_bytes, size_t new_bytes) {
    void *resized = heap_new_block(L, new_bytes);
    if (block != NULL && resized != NULL) memcpy(resized, block, old_bytes < new_bytes ? old_bytes : new_bytes);
    heap_free_block(L->vm, block, old_bytes);
    return resized;
}

// A block that is about to be sampled is copied: the inspector may read the heap, where the owner still points to the
// old one.
void *heap_resize_block(lua_State *L, void *block, size_t old_bytes, size_t new_bytes) {
    const Heap *heap = &L->vm->heap;
    if (!can_resize_in_place(L->vm, block, new_bytes) ||
        heap_allocated_bytes(heap) + sizeof(BlockHeader) + new_bytes > heap->next_sample)
        return resize_by_copying(L, block, old_bytes, new_bytes);
    BlockHeader *header = resize_in_place(L, block, old_bytes, new_bytes);
    heap_count_allocated(L, &header->header, sizeof(BlockHeader) + new_bytes);
    return header + 1;
}

void heap_grow_array(lua_State *L, Value **array, size_t old_bytes, size_t new_bytes) {
    if (!can_resize_in_place(L->vm, *array, new_bytes)) {
        *array = resize_by_copying(L, *array, old_bytes, new_bytes);
        return;
    }
    BlockHeader *header = resize_in_place(L, *array, old_bytes, new_bytes);
    *array = (Value *)(header + 1);
    heap_count_allocated(L, &header->header, sizeof(BlockHeader) + new_bytes);
}
