// The slow paths of the write barriers. See barrier.h.
#include "vm/heap/barrier.h"

#include "vm/heap/code_space.h"
#include "vm/heap/large_table.h"
#include "vm/heap/mark.h"
#include "vm/heap/weak.h"

void barrier_set_surveyor(Vm *vm, const Surveyor *surveyor) {
    vm->callbacks.surveyor = surveyor;
    vm->heap.is_surveyed = surveyor != NULL;
    vm->heap.barrier_color = surveyor != NULL ? COLOR_GRAY : COLOR_BLACK;
}

// Tells the survey, if there is one. Evaluates to whether the collector needs no barrier.
#define ONLY_SURVEY_CARES(vm, collector_cares, event, ...) \
    (UNLIKELY((vm)->heap.is_surveyed) && ((vm)->callbacks.surveyor->event(__VA_ARGS__), !(collector_cares)))

static void barrier_rescan(Vm *vm, Object *owner) {
    Heap *heap = &vm->heap;
    if (heap->phase > PHASE_MARK) {
        owner->color = heap->white; // as the sweep was about to do
        return;
    }
    if (UNLIKELY(owner == (Object *)heap->table_scan.table)) large_tables_drop_scan(heap);
    mark_defer(heap, &heap->gray_again, owner);
}

void barrier_note_any(Vm *vm, Object *owner) {
    if (ONLY_SURVEY_CARES(vm, object_is_black(owner), on_change, vm, owner)) return;
    barrier_rescan(vm, owner);
}

void barrier_mark(Vm *vm, Object *owner, Object *target) {
    if (ONLY_SURVEY_CARES(vm, object_is_black(owner) && object_is_white(target), on_store, vm, owner, target)) return;
    if (vm->heap.phase > PHASE_MARK) {
        owner->color = vm->heap.white;
    } else {
        mark_object(&vm->heap, target);
    }
}

// Marking the target costs the same whatever the owner's size. But between generational collections it would make old
// every object that an old one ever held.
void barrier_store(Vm *vm, Object *owner, Object *target) {
    if (ONLY_SURVEY_CARES(vm, object_is_black(owner) && object_is_white(target), on_store, vm, owner, target)) return;
    if (vm->heap.phase == PHASE_MARK) {
        mark_object(&vm->heap, target);
    } else {
        barrier_rescan(vm, owner);
    }
}

static bool is_scanned_in_slices(const Vm *vm, const Table *table) {
    return vm->heap.phase == PHASE_MARK && table_is_large(vm, table);
}

void barrier_note_layout(Vm *vm, Table *table) {
    if (ONLY_SURVEY_CARES(vm, object_is_black(&table->header), on_layout, vm, table)) return;
    if (is_scanned_in_slices(vm, table) && large_tables_allow_new_layout(&vm->heap, table)) {
        mark_object(&vm->heap, &table->shape->header);
    } else {
        barrier_rescan(vm, &table->header);
    }
}

// A large table that has just become weak stays strong for this cycle. If it was weak, weak_entries_check_modes
// notices.
void barrier_note_metatable(Vm *vm, Table *table, Table *metatable) {
    if (ONLY_SURVEY_CARES(vm, object_is_black(&table->header), on_metatable, vm, table)) return;
    Heap *heap = &vm->heap;
    // barrier_note_move takes a table with no metatable to have no listed entries.
    bool may_be_listed =
        heap->weak_entries.count > 0 || (heap->table_scan.table == table && heap->table_scan.weakness != 0);
    if (!is_scanned_in_slices(vm, table) || (metatable == NULL && may_be_listed)) {
        barrier_rescan(vm, &table->header);
    } else if (metatable != NULL) {
        mark_object(heap, &metatable->header);
    }
}

void barrier_note_items(Vm *vm, Table *table, uint64_t first, uint64_t count) {
    if (ONLY_SURVEY_CARES(vm, object_is_black(&table->header), on_items, vm, table, first, count)) return;
    if (is_scanned_in_slices(vm, table)) {
        mark_values(&vm->heap, table->array + first, count);
    } else {
        barrier_rescan(vm, &table->header);
    }
}

// Weak entries are listed by their keys, which a move changes.
void barrier_note_move(Vm *vm, Table *table, uint64_t from, uint64_t to, uint64_t count) {
    Heap *heap = &vm->heap;
    bool is_scanned = heap->phase == PHASE_MARK && object_is_black(&table->header);
    if (ONLY_SURVEY_CARES(vm, is_scanned, on_move, vm, table, from, to, count)) return;
    bool may_hold_weak_entries = heap->weak_entries.count > 0 && table->metatable != NULL;
    if (count <= SLICE_SLOTS) {
        mark_values(heap, table->array + to, count);
    } else if (may_hold_weak_entries || !large_tables_follow_move(heap, table, from, to)) {
        barrier_rescan(vm, &table->header);
    }
}

// A white thread is marked too, since it may write to an open upvalue that has been scanned, and then be dropped.
void barrier_note_thread(lua_State *L) {
    Vm *vm = L->vm;
    Object *thread = &thread_of(L)->header;
    if (L == vm_main_thread(vm) || ONLY_SURVEY_CARES(vm, vm->heap.watches_threads, on_thread, L)) return;
    if (vm->heap.phase != PHASE_MARK) {
        code_space_note_thread(L);
    } else if (thread->color != COLOR_GRAY) {
        mark_defer(&vm->heap, &vm->heap.gray_again, thread);
    }
}
