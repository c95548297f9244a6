// When and how much to collect. See collector.h.
#include "vm/heap/collector.h"

#include "vm/heap/finalizer.h"
#include "vm/heap/mark.h"
#include "vm/heap/pages.h"
#include "vm/heap/verify.h"
#include "vm/object/index_cache.h"
#include "vm/object/requests.h"

enum {
    // Below these sizes a collection's fixed costs would outweigh the memory that it saves.
    MIN_NURSERY_BYTES = 256 * 1024,
    MIN_CYCLE_GAP_BYTES = 64 * 1024,
    // Old garbage, and its finalizers, wait for no more than this many heaps' worth of allocation.
    MAX_HEAPS_BETWEEN_MAJORS = 64,
    FINALIZABLE_WEIGHT_BYTES = 2048,
    MIN_PEAK_BYTES = 64 * 1024 * 1024,
    PEAK_RATIO = 4,
    POSTPONED_BYTES = 16 * 1024,
    // At a step multiplier of 100, an incremental step handles 100 slots or cells for this many bytes allocated.
    BYTES_PER_WORK = 64,
    MAX_STEP_SIZE_LOG2 = 40,
};

static uint64_t larger(uint64_t left, uint64_t right) {
    return left > right ? left : right;
}
static uint64_t percent_of(uint64_t bytes, int percent) {
    return bytes / 100 * (uint64_t)percent;
}

void collector_initialize(Heap *heap) {
    heap->white = COLOR_WHITE_A;
    heap->paused = PAUSED_BY_START;
    heap->next_sample = UINT64_MAX;
    heap->spare_limit_bytes = MIN_CYCLE_GAP_BYTES;
    heap->pause_percent = 200;
    heap->step_multiplier = 100;
    heap->step_size_log2 = 13;
    heap->minor_percent = 20;
    heap->major_percent = 100;
}

static void set_threshold(Vm *vm, uint64_t bytes_from_now) {
    vm->heap.threshold_bytes = heap_used_bytes(&vm->heap) + bytes_from_now;
    heap_update_budget(vm);
}

void collector_start(Vm *vm) {
    vm->heap.paused &= (uint8_t)~PAUSED_BY_START;
    set_threshold(vm, MIN_CYCLE_GAP_BYTES);
}

void collector_begin_work(Vm *vm) {
    vm_poll_sample(vm);
    vm->heap.paused |= PAUSED_BY_COLLECTION;
    vm_trace(vm->running, OBSERVED_COLLECTOR_BEGIN);
}

void collector_end_work(Vm *vm) {
    vm_poll_sample(vm);
    vm_trace(vm->running, OBSERVED_COLLECTOR_END);
    vm->heap.paused &= (uint8_t)~PAUSED_BY_COLLECTION;
    if (vm->heap.wants_shrink || finalizers_are_pending(&vm->heap)) vm_request(vm, REQUEST_CLEANUP);
}

static void begin_sweep(Vm *vm, bool is_minor) {
    Heap *heap = &vm->heap;
    mark_finish(vm, is_minor);
    if (VM_IS_STRESSED(vm, STRESS_VERIFY)) heap_verify(vm);
    if (vm->strings.count > vm->strings.peak_count) vm->strings.peak_count = vm->strings.count;
    heap->allocated_at_atomic = heap_allocated_bytes(heap);
    heap->sweep_keeps_black = heap->is_generational;
    heap->phase = PHASE_SWEEP;
    pages_begin_sweep(vm, is_minor);
}

// Empty pages are kept for as much allocation as will come before the next sweep.
static void schedule_next_cycle(Vm *vm, uint64_t live_bytes) {
    Heap *heap = &vm->heap;
    heap->phase = PHASE_IDLE;
    heap->bytes_after_minor = live_bytes;
    int percent = heap->is_generational ? heap->minor_percent : heap->pause_percent - 100;
    uint64_t gap = percent > 0 ? percent_of(live_bytes, percent) : 0;
    uint64_t padded_gap =
        percent > 0 ? larger(gap, heap->is_generational ? MIN_NURSERY_BYTES : MIN_CYCLE_GAP_BYTES) : 0;
    // Finalized objects stay as old ones until a major collection, and must not delay the next minor one.
    heap->padding_bytes =
        percent > 0
            ? padded_gap -
                  percent_of(heap->bytes_after_major < live_bytes ? heap->bytes_after_major : live_bytes, percent)
            : 0;
    pages_limit_spares(vm, padded_gap + MIN_CYCLE_GAP_BYTES);
    heap->threshold_bytes = larger(live_bytes + padded_gap, heap_used_bytes(heap) + padded_gap / 2);
    heap_update_budget(vm);
}

void collector_note_finalizable(Vm *vm) {
    Heap *heap = &vm->heap;
    if (heap->phase != PHASE_IDLE || heap->padding_bytes < FINALIZABLE_WEIGHT_BYTES ||
        heap->threshold_bytes < FINALIZABLE_WEIGHT_BYTES)
        return;
    heap->padding_bytes -= FINALIZABLE_WEIGHT_BYTES;
    heap->threshold_bytes -= FINALIZABLE_WEIGHT_BYTES;
    heap_update_budget(vm);
}

static void end_whole_cycle(Vm *vm) {
    Heap *heap = &vm->heap;
    uint64_t used = heap_used_bytes(heap);
    // Counting what is being finalized as live would lengthen each cycle by the garbage of the one before.
    uint64_t passing = heap_allocated_bytes(heap) - heap->allocated_at_atomic + heap->queued_bytes;
    // So would the room that garbage left in weak tables and the string set. Half still counts, since scanning it takes
    // time.
    passing += (heap->vacant_bytes + string_set_vacant_bytes(vm)) / 2;
    // These are estimates. Were the result far too low, cycles would follow one another with no gain.
    enum { MAX_DISCOUNT_RATIO = 8 };
    heap->bytes_after_major = larger(used > passing ? used - passing : 0, used / MAX_DISCOUNT_RATIO);
    heap->allocated_at_major = heap_allocated_bytes(heap);
    heap->wants_shrink = true;
    object_list_shrink(heap, &heap->gray, 0);
    object_list_shrink(heap, &heap->gray_again, 0);
    object_list_shrink(heap, &heap->weak_tables, 0);
    schedule_next_cycle(vm, heap->bytes_after_major);
}

// Gives up on the cycle in progress, or on the old generation, and leaves every object white.
static void reset_colors(Vm *vm) {
    Heap *heap = &vm->heap;
    if (heap->phase == PHASE_SWEEP) {
        pages_sweep(vm, SIZE_MAX);
    } else if (heap->phase == PHASE_MARK || heap->sweep_keeps_black) {
        pages_whiten(vm);
    }
    heap->sweep_keeps_black = false;
    heap->gray.count = 0;
    heap->gray_again.count = 0;
    heap->gray_overflowed = false;
    heap->phase = PHASE_IDLE;
}

// The allocator keeps freed pages for reuse. That suits a heap that swings between sizes, but not one past its peak.
static void return_memory_after_peak(Heap *heap) {
    if (heap->peak_bytes < MIN_PEAK_BYTES || heap_used_bytes(heap) > heap->peak_bytes / PEAK_RATIO) return;
    heap->peak_bytes = 0;
    if (heap->return_free_memory != NULL) heap->return_free_memory();
}

static void collect_everything(Vm *vm) {
    vm->heap.peak_bytes = larger(vm->heap.peak_bytes, heap_used_bytes(&vm->heap));
    reset_colors(vm);
    begin_sweep(vm, false);
    pages_sweep(vm, SIZE_MAX);
    end_whole_cycle(vm);
    pages_trim(vm, vm->heap.spare_limit_bytes);
    return_memory_after_peak(&vm->heap);
}

static void collect_young(Vm *vm) {
    begin_sweep(vm, true);
    pages_sweep(vm, SIZE_MAX);
    schedule_next_cycle(vm, heap_used_bytes(&vm->heap));
}

static bool major_is_due(const Heap *heap) {
    uint64_t base = heap->bytes_after_major;
    if (heap->bytes_after_minor > base + larger(percent_of(base, heap->major_percent), MIN_NURSERY_BYTES)) return true;
    uint64_t allocated = heap_allocated_bytes(heap) - heap->allocated_at_major;
    return allocated / MAX_HEAPS_BETWEEN_MAJORS > larger(base, MIN_NURSERY_BYTES);
}

// Returns true if the cycle ended.
static bool advance_incrementally(Vm *vm, uint64_t overdue_bytes) {
    Heap *heap = &vm->heap;
    int size_log2 = heap->step_size_log2 < MAX_STEP_SIZE_LOG2 ? heap->step_size_log2 : MAX_STEP_SIZE_LOG2;
    uint64_t step_bytes = (uint64_t)1 << size_log2;
    size_t work = ((step_bytes + overdue_bytes) / BYTES_PER_WORK + 1) * larger((uint64_t)heap->step_multiplier, 1);
    if (heap->phase == PHASE_IDLE) {
        heap->phase = PHASE_MARK;
        mark_roots(vm);
    }
    if (heap->phase == PHASE_MARK && mark_some(vm, work)) begin_sweep(vm, false);
    if (heap->phase == PHASE_SWEEP && pages_sweep(vm, work)) {
        end_whole_cycle(vm);
        return true;
    }
    set_threshold(vm, step_bytes);
    return false;
}

static bool advance(Vm *vm, uint64_t overdue_bytes) {
    bool ended = true;
    collector_begin_work(vm);
    if (!vm->heap.is_generational) {
        ended = advance_incrementally(vm, overdue_bytes);
    } else if (major_is_due(&vm->heap)) {
        collect_everything(vm);
    } else {
        collect_young(vm);
    }
    collector_end_work(vm);
    return ended;
}

void collector_step(Vm *vm) {
    uint64_t used = heap_used_bytes(&vm->heap);
    if (vm->heap.paused != 0) {
        set_threshold(vm, POSTPONED_BYTES);
    } else {
        advance(vm, used > vm->heap.threshold_bytes ? used - vm->heap.threshold_bytes : 0);
    }
}

bool collector_step_by(Vm *vm, uint64_t bytes) {
    if (bytes == 0) return advance(vm, 0);
    uint64_t pretended = heap_used_bytes(&vm->heap) + bytes;
    if (pretended > vm->heap.threshold_bytes) return advance(vm, pretended - vm->heap.threshold_bytes);
    vm->heap.threshold_bytes -= bytes;
    heap_update_budget(vm);
    return false;
}

void collector_collect(Vm *vm) {
    collector_begin_work(vm);
    collect_everything(vm);
    vm->strings.peak_count = 0; // whoever asks for this wants all the memory back
    if (!vm->heap.is_paged) pages_trim(vm, 0);
    collector_end_work(vm);
}

bool collector_collect_emergency(Vm *vm) {
    if (vm->heap.paused & (PAUSED_BY_START | PAUSED_BY_COLLECTION)) return false;
    collector_collect(vm);
    pages_trim(vm, 0);
    index_cache_release(vm);
    return true;
}

// Each mode is left as the mutator could find it: with old objects, or with marking all but done. So a missing barrier
// shows, as well as a missing root.
void collector_stress(Vm *vm) {
    Heap *heap = &vm->heap;
    if (heap->paused != 0) return;
    collector_begin_work(vm);
    if (heap->is_generational) {
        // Majors fall at sizes that do not repeat in step with a loop.
        enum { MAJOR_PERIOD = 7 };
        if (heap_allocated_bytes(heap) / 8 % MAJOR_PERIOD == 0) {
            collect_everything(vm);
        } else {
            collect_young(vm);
        }
    } else {
        while (!advance_incrementally(vm, UINT32_MAX)) continue;
        heap->phase = PHASE_MARK;
        mark_roots(vm);
        mark_some(vm, SIZE_MAX);
    }
    collector_end_work(vm);
}

void collector_set_generational(Vm *vm, bool is_generational) {
    Heap *heap = &vm->heap;
    if (heap->is_generational == is_generational) return;
    collector_begin_work(vm);
    heap->is_generational = is_generational;
    if (is_generational) {
        collect_everything(vm);
    } else {
        reset_colors(vm);
        schedule_next_cycle(vm, heap_used_bytes(heap));
    }
    collector_end_work(vm);
}

void collector_set_stopped(Vm *vm, bool is_stopped) {
    vm->heap.paused = (uint8_t)((vm->heap.paused & ~PAUSED_BY_USER) | (is_stopped ? PAUSED_BY_USER : 0));
}

void collector_destroy(Vm *vm) {
    Heap *heap = &vm->heap;
    pages_destroy(vm);
    object_list_destroy(heap, &heap->gray);
    object_list_destroy(heap, &heap->gray_again);
    object_list_destroy(heap, &heap->weak_tables);
    object_list_destroy(heap, &heap->finalizable);
    object_list_destroy(heap, &heap->to_finalize);
}
