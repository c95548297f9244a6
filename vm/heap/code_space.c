// Where bytecode lives. See code_space.h.
#include "vm/heap/code_space.h"

#include "vm/heap/allocate.h"
#include "vm/heap/barrier.h"
#include "vm/heap/collector.h"
#include "vm/heap/object_list.h"
#include "vm/object/frame.h"

#include <string.h>

enum { FIRST_SEGMENT_BYTES = 1024, MAX_SEGMENT_BYTES = 32 * 1024, MIN_WASTE_TO_COMPACT = 2 * MAX_SEGMENT_BYTES };

enum { WORK_PER_VISIT = 16 }; // to a segment, a thread or a frame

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

static void pin_frames(Heap *heap, lua_State *thread) {
    if (thread->stack == NULL) return;
    Frame frame = frame_top(thread);
    do {
        if (frame_is_lua(&frame)) block_header(frame_prototype(&frame)->code)->header.extra = heap->compaction.pin;
        heap->work_done += WORK_PER_VISIT;
    } while (frame_step_out(&frame));
}

// A thread's `header.extra` says that it is in the list of resumed ones.
static lua_State *take_resumed_thread(Compaction *compaction) {
    Thread *thread = (Thread *)compaction->resumed.items[--compaction->resumed.count];
    thread->header.extra = false;
    return &thread->state;
}

void code_space_cancel_compaction(Vm *vm) {
    Compaction *compaction = &vm->heap.compaction;
    if (compaction->stage == COMPACTION_IDLE) return;
    while (compaction->resumed.count > 0) take_resumed_thread(compaction);
    object_list_destroy(&vm->heap, &compaction->resumed);
    compaction->stage = COMPACTION_IDLE;
    vm->heap.watches_threads = vm->heap.phase == PHASE_MARK;
}

void code_space_note_thread(lua_State *L) {
    Heap *heap = &L->vm->heap;
    Object *thread = &thread_of(L)->header;
    if (thread->extra) return;
    thread->extra = object_list_push(heap, &heap->compaction.resumed, thread);
    if (!thread->extra) code_space_cancel_compaction(L->vm);
}

static bool segment_is_sparse(const Vm *vm, const CodeSegment *segment) {
    return segment->live < segment->filled / 2 || VM_IS_STRESSED(vm, STRESS_CODE);
}

// Returns the segment that took the last entry, or `destination` if none was moved.
static CodeSegment *evacuate(Vm *vm, CodeSegment *segment, CodeSegment *destination) {
    for (size_t offset = 0; offset < segment->filled;) {
        CodeEntry *entry = (CodeEntry *)(segment->bytes + offset);
        offset += entry->bytes;
        bool is_pinned = entry->block.header.extra == vm->heap.compaction.pin;
        if (entry->owner == NULL || is_pinned || entry->owner->jit != NULL) continue;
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

// Ends with `segment` at the last one.
static void measure_segment(Vm *vm, Compaction *compaction) {
    CodeSegment *segment = compaction->segment;
    if (segment_is_sparse(vm, segment)) compaction->waste_bytes += segment->filled - segment->live;
    compaction->segment_count++;
    vm->heap.work_done += WORK_PER_VISIT;
    if (segment->next != NULL) {
        compaction->segment = segment->next;
    } else if (compaction->waste_bytes < MIN_WASTE_TO_COMPACT && !VM_IS_STRESSED(vm, STRESS_CODE)) {
        compaction->segment_count = 0;
        compaction->stage = COMPACTION_MOVE;
    } else {
        // A stamp that comes round again only keeps some code where it is.
        compaction->pin = compaction->pin % UINT8_MAX + 1;
        compaction->stage = COMPACTION_PIN;
        vm->heap.next_thread = &vm->threads;
        vm->heap.watches_threads = true;
    }
}

static void pin_next_thread(Heap *heap) {
    Thread *thread = *heap->next_thread;
    if (thread == NULL) {
        heap->compaction.stage = COMPACTION_MOVE;
        return;
    }
    pin_frames(heap, &thread->state);
    heap->work_done += WORK_PER_VISIT;
    heap->next_thread = &thread->state.next_thread;
}

// New segments join at the front, so going from the back by count visits the old ones.
static void move_segment(Vm *vm, Compaction *compaction) {
    CodeSegment *segment = compaction->segment;
    compaction->segment = segment->previous;
    compaction->segment_count = segment->previous != NULL ? compaction->segment_count - 1 : 0;
    vm->heap.work_done += WORK_PER_VISIT;
    if (segment == compaction->destination || !segment_is_sparse(vm, segment)) return;
    vm->heap.work_done += segment->filled / sizeof(Value);
    compaction->destination = evacuate(vm, segment, compaction->destination);
}

static void pin_new_frames(Vm *vm) {
    Heap *heap = &vm->heap;
    pin_frames(heap, vm_main_thread(vm));
    while (heap->compaction.resumed.count > 0) pin_frames(heap, take_resumed_thread(&heap->compaction));
}

bool code_space_compact(Vm *vm, size_t work) {
    Heap *heap = &vm->heap;
    Compaction *compaction = &heap->compaction;
    if (heap->code_segments == NULL) return true;
    // Marking has the thread barrier to itself, so no new frames would be heard of.
    if (heap->phase == PHASE_MARK) work = SIZE_MAX;
    if (compaction->stage == COMPACTION_IDLE)
        *compaction = (Compaction){.stage = COMPACTION_MEASURE, .pin = compaction->pin, .segment = heap->code_segments};
    uint64_t start = heap->work_done;
    while (compaction->stage == COMPACTION_MEASURE && heap->work_done - start < work) measure_segment(vm, compaction);
    if (compaction->stage != COMPACTION_MEASURE && compaction->segment_count > 0) pin_new_frames(vm);
    start = heap->work_done;
    while (compaction->stage == COMPACTION_PIN && heap->work_done - start < work) pin_next_thread(heap);
    while (compaction->stage == COMPACTION_MOVE && compaction->segment_count > 0 && heap->work_done - start < work)
        move_segment(vm, compaction);
    if (compaction->stage != COMPACTION_MOVE || compaction->segment_count > 0) {
        barrier_thread(vm->running);
        return false;
    }
    code_space_cancel_compaction(vm);
    return true;
}
