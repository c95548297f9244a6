// Where bytecode lives. See code_space.h.
#include "vm/heap/code_space.h"

#include "vm/heap/allocate.h"
#include "vm/heap/collector.h"
#include "vm/object/frame.h"

#include <string.h>

enum { FIRST_SEGMENT_BYTES = 1024, MAX_SEGMENT_BYTES = 32 * 1024, MIN_WASTE_TO_COMPACT = 2 * MAX_SEGMENT_BYTES };

// The first segment in the list is the one being filled.
struct CodeSegment {
    CodeSegment *next;
    CodeSegment *previous;
    size_t capacity;
    size_t filled;
    size_t live;
    char bytes[];
};

typedef struct CodeEntry {
    Prototype *owner; // NULL once freed
    size_t bytes;
    BlockHeader block; // `page_offset` leads to the segment
    Instruction code[];
} CodeEntry;

static CodeEntry *entry_of(Instruction *code) {
    return (CodeEntry *)((char *)code - offsetof(CodeEntry, code));
}
static CodeSegment *segment_of(CodeEntry *entry) {
    return (CodeSegment *)((char *)entry - entry->block.page_offset);
}

static bool is_in_segment(const Instruction *code) {
    return !(block_header(code)->header.flags & FLAG_LOOSE);
}

static size_t entry_bytes_for(uint32_t length) {
    return sizeof(CodeEntry) + length * sizeof(Instruction);
}

size_t code_space_footprint(const Prototype *owner) {
    if (is_in_segment(owner->code)) return entry_bytes_for(owner->code_length);
    return heap_block_footprint(owner->code, owner->code_length * sizeof(Instruction));
}

static CodeSegment *segment_create(Heap *heap, size_t entry_bytes) {
    CodeSegment *first = heap->code_segments;
    size_t capacity = first == NULL ? FIRST_SEGMENT_BYTES : 2 * first->capacity;
    if (capacity > MAX_SEGMENT_BYTES) capacity = MAX_SEGMENT_BYTES;
    // A large function gets a segment to itself, behind the one being filled.
    bool is_private = entry_bytes > capacity / 2 && first != NULL;
    if (is_private || entry_bytes > capacity) capacity = entry_bytes;
    CodeSegment *segment = heap_host_resize(heap, NULL, 0, sizeof(CodeSegment) + capacity);
    if (segment == NULL) return NULL;
    CodeSegment **link = is_private ? &first->next : &heap->code_segments;
    *segment = (CodeSegment){.next = *link, .previous = is_private ? first : NULL, .capacity = capacity};
    if (segment->next != NULL) segment->next->previous = segment;
    *link = segment;
    return segment;
}

static void segment_free_if_empty(Heap *heap, CodeSegment *segment) {
    if (segment->live > 0) return;
    *(segment->previous != NULL ? &segment->previous->next : &heap->code_segments) = segment->next;
    if (segment->next != NULL) segment->next->previous = segment->previous;
    HEAP_UNPOISON(segment->bytes, segment->capacity);
    heap_host_resize(heap, segment, sizeof(CodeSegment) + segment->capacity, 0);
}

// Adds an entry to `segment` if it fits there, else to a new one.
static CodeEntry *entry_create(Heap *heap, CodeSegment *segment, Prototype *owner, size_t bytes) {
    if (segment == NULL || segment->capacity - segment->filled < bytes) segment = segment_create(heap, bytes);
    if (segment == NULL) return NULL;
    CodeEntry *entry = (CodeEntry *)(segment->bytes + segment->filled);
    segment->filled += bytes;
    segment->live += bytes;
    *entry = (CodeEntry){owner, bytes, {{.tag = TAG_BLOCK}, (uint32_t)((char *)entry - (char *)segment)}};
    return entry;
}

static void entry_abandon(CodeEntry *entry) {
    entry->owner = NULL;
    segment_of(entry)->live -= entry->bytes;
    HEAP_POISON(entry->code, entry->bytes - sizeof(CodeEntry));
}

Instruction *code_space_allocate(lua_State *L, Prototype *owner, uint32_t length) {
    Heap *heap = &L->vm->heap;
    if (!heap->is_paged && !VM_IS_STRESSED(L->vm, STRESS_CODE)) return heap_new_block(L, length * sizeof(Instruction));
    size_t bytes = entry_bytes_for(length);
    CodeEntry *entry = entry_create(heap, heap->code_segments, owner, bytes);
    if (entry == NULL && collector_collect_emergency(L->vm))
        entry = entry_create(heap, heap->code_segments, owner, bytes);
    if (entry == NULL) vm_raise_memory_error(L);
    heap_count_allocated(L, &entry->block.header, bytes);
    return entry->code;
}

void code_space_free(Vm *vm, Prototype *owner) {
    if (!is_in_segment(owner->code)) {
        heap_free_block(vm, owner->code, owner->code_length * sizeof(Instruction));
        return;
    }
    CodeEntry *entry = entry_of(owner->code);
    heap_count_freed(vm, &entry->block.header, entry->bytes);
    entry_abandon(entry);
    segment_free_if_empty(&vm->heap, segment_of(entry));
}

static void pin_frames(lua_State *thread, bool is_pinned) {
    if (thread->stack == NULL) return;
    Frame frame = frame_top(thread);
    do {
        if (frame_is_lua(&frame)) block_header(frame_prototype(&frame)->code)->header.extra = is_pinned;
    } while (frame_step_out(&frame));
}

static void pin_running_code(Vm *vm, bool is_pinned) {
    pin_frames(vm_main_thread(vm), is_pinned);
    for (Thread *thread = vm->threads; thread != NULL; thread = thread->state.next_thread)
        pin_frames(&thread->state, is_pinned);
}

static bool segment_is_sparse(const Vm *vm, const CodeSegment *segment) {
    return segment->live < segment->filled / 2 || VM_IS_STRESSED(vm, STRESS_CODE);
}

// Returns the segment that took the last entry, or `destination` if none was moved.
static CodeSegment *evacuate(Vm *vm, CodeSegment *segment, CodeSegment *destination) {
    for (size_t offset = 0; offset < segment->filled;) {
        CodeEntry *entry = (CodeEntry *)(segment->bytes + offset);
        offset += entry->bytes;
        bool is_pinned = entry->block.header.extra;
        if (entry->owner == NULL || is_pinned) continue;
        CodeEntry *moved = entry_create(&vm->heap, destination, entry->owner, entry->bytes);
        if (moved == NULL) break;
        if (segment_of(moved) == vm->heap.code_segments) destination = segment_of(moved);
        moved->block.header = entry->block.header;
        memcpy(moved->code, entry->code, entry->bytes - sizeof(CodeEntry));
        moved->owner->code = moved->code;
        VM_NOTIFY(vm, on_code_move, vm, moved->owner, entry->code);
        entry_abandon(entry);
    }
    segment_free_if_empty(&vm->heap, segment);
    return destination;
}

void code_space_compact(Vm *vm) {
    size_t waste = 0;
    CodeSegment *last = NULL;
    size_t segment_count = 0;
    for (CodeSegment *segment = vm->heap.code_segments; segment != NULL; segment = segment->next) {
        if (segment_is_sparse(vm, segment)) waste += segment->filled - segment->live;
        last = segment;
        segment_count++;
    }
    if (waste < MIN_WASTE_TO_COMPACT && !VM_IS_STRESSED(vm, STRESS_CODE)) return;
    pin_running_code(vm, true);
    // New segments join at the front, so going from the back by count visits the old ones.
    CodeSegment *destination = NULL;
    for (CodeSegment *segment = last; segment != NULL && segment_count > 0; segment_count--) {
        CodeSegment *previous = segment->previous;
        if (segment != destination && segment_is_sparse(vm, segment)) destination = evacuate(vm, segment, destination);
        segment = previous;
    }
    pin_running_code(vm, false);
}
