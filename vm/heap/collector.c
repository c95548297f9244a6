// When and how much to collect. See collector.h.
#include "vm/heap/collector.h"

#include "vm/heap/code_space.h"
#include "vm/heap/descriptors.h"
#include "vm/heap/finalizer.h"
#include "vm/heap/mark.h"
#include "vm/heap/pages.h"
#include "vm/heap/verify.h"
#include "vm/object/external.h"
#include "vm/object/function.h"
#include "vm/object/index_cache.h"
#include "vm/object/requests.h"
#include "vm/object/thread.h"

enum {
    // Below these sizes a collection's fixed costs would outweigh the memory that it saves.
    MIN_NURSERY_BYTES = 256 * 1024,
    MIN_CYCLE_GAP_BYTES = 64 * 1024,
    // Old garbage, and its finalizers, wait for no more than this many heaps' worth of allocation.
    MAX_HEAPS_BETWEEN_MAJORS = 64,
    // What a new object with a finalizer counts as: in a small heap, and otherwise during a cycle.
    FINALIZABLE_WEIGHT_BYTES = 2048,
    FINALIZER_COST_BYTES = 64,
    // Marking a heap takes about this share of it in allocation, so an incremental cycle starts that much earlier.
    HEAD_START_DIVISOR = 8,
    // A heap this large outgrows the processor's caches. Its steps do that much less, and its cycles start earlier
    // still.
    LARGE_HEAP_BYTES = 32 * 1024 * 1024,
    LARGE_HEAP_SLOWDOWN = 2,
    MIN_PEAK_BYTES = 64 * 1024 * 1024,
    PEAK_RATIO = 4,
    POSTPONED_BYTES = 16 * 1024,
    // At a step multiplier of 100, an incremental step handles 100 slots or cells for this many bytes allocated.
    BYTES_PER_WORK = 256,
    MAX_STEP_SIZE_LOG2 = 40,
    // A large allocation is paid for over many steps, as long as what is unpaid stays under this share of the heap.
    BACKLOG_DIVISOR = 4,
    // A step that the program asks for is as long as this many others, and up to as many again to catch up.
    STEPS_PER_HAND_STEP = 16,
    HAND_STEP_WEIGHT = 4, // of the bytes that it asks for
    WORK_PER_PRUNED_THREAD = 24,
    // The least growth of the external sizes that is worth a whole cycle, and a minor collection.
    MIN_EXTERNAL_GAP_BYTES = 8 * 1024 * 1024,
    MIN_EXTERNAL_NURSERY_BYTES = 2 * 1024 * 1024,
    // External bytes take no time to mark, so only this share of them lengthens a gap. And some of those that survive a
    // cycle only wait for a finalizer: at the full rate, each gap would be longer than the one before.
    EXTERNAL_DIVISOR = 4,
    MAX_EXTERNAL_PERCENT = 200,
};

static uint64_t larger(uint64_t left, uint64_t right) {
    return left > right ? left : right;
}
static uint64_t smaller(uint64_t left, uint64_t right) {
    return left < right ? left : right;
}
static uint64_t excess(uint64_t amount, uint64_t limit) {
    return amount > limit ? amount - limit : 0;
}
static uint64_t percent_of(uint64_t bytes, int percent) {
    return bytes / 100 * (uint64_t)percent;
}

static uint64_t slowdown(uint64_t live_bytes) {
    return live_bytes >= LARGE_HEAP_BYTES ? LARGE_HEAP_SLOWDOWN : 1;
}

void collector_initialize(Heap *heap) {
    heap->white = COLOR_WHITE_A;
    heap->barrier_color = COLOR_BLACK;
    heap->paused = PAUSED_BY_START;
    heap->next_sample = UINT64_MAX;
    heap->spare_limit_bytes = MIN_CYCLE_GAP_BYTES;
    heap->pause_percent = 200;
    heap->step_multiplier = 100;
    heap->step_size_log2 = 13;
    heap->minor_percent = 20;
    heap->major_percent = 100;
}

static void set_due_bytes(Vm *vm, uint64_t bytes) {
    vm->heap.due_bytes = bytes;
    vm->heap.threshold_bytes = bytes;
    heap_update_budget(vm);
}

void collector_start(Vm *vm) {
    vm->heap.paused &= (uint8_t)~PAUSED_BY_START;
    set_due_bytes(vm, heap_used_bytes(&vm->heap) + MIN_CYCLE_GAP_BYTES);
}

void collector_begin_work(Vm *vm) {
    vm->is_collecting_for_host = vm_begin_host_call(vm);
    vm_poll_sample(vm);
    vm->heap.paused |= PAUSED_BY_COLLECTION;
    vm_trace(vm->running, OBSERVED_COLLECTOR_BEGIN);
}

void collector_end_work(Vm *vm) {
    vm_poll_sample(vm);
    if (vm->is_collecting_for_host) vm_end_host_call(vm);
    vm_trace(vm->running, OBSERVED_COLLECTOR_END);
    vm->heap.paused &= (uint8_t)~PAUSED_BY_COLLECTION;
    if (!collector_has_cleanup(&vm->heap)) vm->heap.cleanup_work = 0;
    if (vm->heap.cleanup_work > 0) vm_request(vm, REQUEST_CLEANUP);
}

// Closes the upvalues of dead threads, so that the sweep may free things in any order. Returns true when it has
// finished.
static bool prune_threads(Vm *vm, size_t work) {
    Thread **link = vm->heap.next_thread;
    size_t done = 0;
    for (; *link != NULL && done < work; done += WORK_PER_PRUNED_THREAD) {
        lua_State *thread = &(*link)->state;
        if (object_is_dead(&vm->heap, &(*link)->header)) {
            if (thread_is_active(thread)) vm->out_of_order_switches++; // its fiber is gone
            upvalues_close(thread, thread->stack);
            *link = thread->next_thread;
        } else {
            link = &thread->next_thread;
        }
    }
    vm->heap.work_done += done;
    vm->heap.next_thread = link;
    return *link == NULL;
}

// Shrinking keeps its place among threads and code, which a sweep frees. It starts over when the cycle ends.
static void cancel_shrinking(Vm *vm) {
    vm->heap.shrink_stage = SHRINK_NOTHING;
    code_space_cancel_compaction(vm);
}

static void begin_sweep(Vm *vm, bool is_minor) {
    Heap *heap = &vm->heap;
    if (VM_IS_STRESSED(vm, STRESS_VERIFY)) heap_verify(vm);
    if (vm->strings.count > vm->strings.peak_count) vm->strings.peak_count = vm->strings.count;
    heap->allocated_at_atomic = heap_allocated_bytes(heap);
    if (heap->external != NULL) heap->external->new_bytes = 0;
    heap->sweep_keeps_black = heap->is_generational;
    heap->phase = PHASE_PRUNE;
    heap->next_thread = &vm->threads;
    shapes_begin_pruning(vm, is_minor);
    pages_begin_sweep(vm, is_minor);
    VM_NOTIFY(vm, on_marked, vm, is_minor);
}

static void prune(Vm *vm, size_t work) {
    if (shapes_prune(vm, work) && prune_threads(vm, work)) vm->heap.phase = PHASE_SWEEP;
}

static void finish_sweep(Vm *vm) {
    if (vm->heap.phase == PHASE_PRUNE) prune(vm, SIZE_MAX);
    pages_sweep(vm, SIZE_MAX);
    VM_NOTIFY(vm, on_swept, vm);
}

// Freeing a string or a block costs more than passing a cell. Returns true when nothing is left to sweep.
static bool sweep_some(Vm *vm, size_t work) {
    enum { SLICE_CELLS = 256, WORK_PER_STRING = 3, FREED_BYTES_PER_WORK = 64 };
    Heap *heap = &vm->heap;
    for (uint64_t start = heap->work_done; heap->work_done - start < work;) {
        size_t cells = smaller(SLICE_CELLS, work);
        uint64_t string_count = vm->strings.count;
        uint64_t freed_bytes = heap->freed_bytes;
        if (pages_sweep(vm, cells)) {
            VM_NOTIFY(vm, on_swept, vm);
            return true;
        }
        heap->work_done += cells + WORK_PER_STRING * (string_count - vm->strings.count) +
                           (heap->freed_bytes - freed_bytes) / FREED_BYTES_PER_WORK;
    }
    return false;
}

static uint64_t major_gap_bytes(const Heap *heap) {
    return larger(percent_of(heap->bytes_after_major, heap->major_percent), MIN_NURSERY_BYTES);
}

// How far the external sizes may grow, at a setting that lets the heap grow by `percent`.
static uint64_t external_gap_bytes(const Heap *heap, int percent, uint64_t least_bytes) {
    if (percent <= 0) return least_bytes;
    int external_percent = percent < MAX_EXTERNAL_PERCENT ? percent : MAX_EXTERNAL_PERCENT;
    uint64_t gap = percent_of(heap->bytes_after_major, percent) +
                   percent_of(heap->external->bytes_after_major / EXTERNAL_DIVISOR, external_percent);
    return larger(gap, least_bytes);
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
    // Loose cells are dearer to get again than pages, so those are also kept for the growth until the next major
    // collection.
    uint64_t growth_bytes = heap->is_generational && !heap->is_paged ? major_gap_bytes(heap) : 0;
    pages_limit_spares(vm, padded_gap + growth_bytes + MIN_CYCLE_GAP_BYTES);
    heap->backlog_bytes = heap->finalizer_bytes = 0;
    uint64_t head_start =
        heap->is_generational ? 0 : smaller(live_bytes / HEAD_START_DIVISOR, gap / 4) * slowdown(live_bytes);
    // What was allocated during a long sweep is garbage for the next one, so it must not delay that by much.
    uint64_t least_gap = padded_gap / (heap->is_generational ? 2 : 8);
    set_due_bytes(vm, larger(live_bytes + padded_gap - head_start, heap_used_bytes(heap) + least_gap));
}

static void end_whole_sweep(Vm *vm) {
    Heap *heap = &vm->heap;
    uint64_t used = heap_used_bytes(heap);
    // Counting what is being finalized as live would lengthen each cycle by the garbage of the one before.
    uint64_t passing = heap_allocated_bytes(heap) - heap->allocated_at_atomic + heap->queued_bytes;
    // So would the room that garbage left in the string set and in weak tables. Half of theirs still counts, since
    // scanning it takes time.
    passing += string_set_vacant_bytes(vm) + heap->vacant_bytes / 2;
    // These are estimates. Were the result far too low, cycles would follow one another with no gain.
    enum { MAX_DISCOUNT_RATIO = 8 };
    heap->bytes_after_major = larger(used > passing ? used - passing : 0, used / MAX_DISCOUNT_RATIO);
    heap->allocated_at_major = heap_allocated_bytes(heap);
    heap->promoted_bytes = 0;
    if (heap->external != NULL) heap->external->bytes_after_major = external_old_bytes(heap->external);
    heap->shrink_stage = SHRINK_STACKS;
    heap->next_thread = &vm->threads;
    mark_shrink_lists(heap);
}

static void end_whole_cycle(Vm *vm) {
    descriptors_note_cycle(&vm->heap.descriptors);
    schedule_next_cycle(vm, vm->heap.bytes_after_major);
}

// Gives up on the cycle in progress, or on the old generation, and leaves every object white.
static void reset_colors(Vm *vm) {
    Heap *heap = &vm->heap;
    cancel_shrinking(vm);
    mark_abandon(vm);
    if (heap->phase > PHASE_MARK) {
        finish_sweep(vm);
    } else if (heap->phase == PHASE_MARK || heap->sweep_keeps_black) {
        pages_whiten(vm);
    }
    heap->sweep_keeps_black = false;
    heap->phase = PHASE_IDLE;
}

// The allocator keeps freed pages for reuse. That suits a heap that swings between sizes, but not one past its peak.
static void return_memory_after_peak(Heap *heap) {
    if (heap->peak_bytes < MIN_PEAK_BYTES || heap_used_bytes(heap) > heap->peak_bytes / PEAK_RATIO) return;
    heap->peak_bytes = 0;
    if (heap->return_free_memory != NULL) heap->return_free_memory();
}

static void collect_at_once(Vm *vm, bool is_minor) {
    mark_all(vm, is_minor);
    begin_sweep(vm, is_minor);
    finish_sweep(vm);
    vm->heap.cleanup_work = SIZE_MAX;
}

static void collect_everything(Vm *vm) {
    vm->heap.peak_bytes = larger(vm->heap.peak_bytes, heap_used_bytes(&vm->heap));
    vm->heap.is_growing = false;
    reset_colors(vm);
    collect_at_once(vm, false);
    end_whole_sweep(vm);
    end_whole_cycle(vm);
    pages_trim(vm, vm->heap.spare_limit_bytes);
    return_memory_after_peak(&vm->heap);
}

static void collect_young(Vm *vm) {
    collect_at_once(vm, true);
    vm->heap.promoted_bytes = excess(heap_used_bytes(&vm->heap), vm->heap.bytes_after_minor);
    schedule_next_cycle(vm, heap_used_bytes(&vm->heap));
}

static bool major_is_due(const Heap *heap) {
    uint64_t base = heap->bytes_after_major;
    // It takes the place of the minor one that would pass the limit. One turn later the heap would be a fifth larger.
    if (heap->bytes_after_minor > excess(base + major_gap_bytes(heap), heap->promoted_bytes)) return true;
    if (heap->external != NULL && excess(external_old_bytes(heap->external), heap->external->bytes_after_major) >
                                      external_gap_bytes(heap, heap->major_percent, MIN_EXTERNAL_GAP_BYTES))
        return true;
    uint64_t allocated = heap_allocated_bytes(heap) - heap->allocated_at_major;
    return allocated / MAX_HEAPS_BETWEEN_MAJORS > larger(base, MIN_NURSERY_BYTES);
}

static void collect_generation(Vm *vm) {
    Heap *heap = &vm->heap;
    if (!major_is_due(heap)) {
        heap->is_growing = false;
        collect_young(vm);
        return;
    }
    uint64_t base = heap->bytes_after_major;
    uint64_t growth = excess(heap_used_bytes(heap), base);
    collect_everything(vm);
    heap->is_growing = heap->bytes_after_major > base + growth / 2;
}

// On lua5.4, a generational step returns true only while the heap grows: from a major collection that freed less than
// half of the growth, for as long as the heap gains an eighth from one step to the next. Those steps are all majors.
static bool collect_generation_by_hand(Vm *vm) {
    enum { GROWTH_DIVISOR = 8 };
    Heap *heap = &vm->heap;
    uint64_t base = heap->bytes_after_major;
    if (heap->is_growing) {
        collect_everything(vm);
        heap->is_growing = heap->bytes_after_major > base + base / GROWTH_DIVISOR;
    } else {
        collect_generation(vm);
    }
    return heap->is_growing;
}

static uint64_t step_bytes(const Heap *heap) {
    return (uint64_t)1 << smaller((uint64_t)heap->step_size_log2, MAX_STEP_SIZE_LOG2);
}

static uint64_t backlog_limit(const Heap *heap) {
    return heap->bytes_after_major / BACKLOG_DIVISOR;
}

static uint64_t overdue_bytes(const Heap *heap) {
    return excess(heap_used_bytes(heap), heap->due_bytes);
}

// Adds what is overdue to the backlog, and takes out the part for this step: `usual_bytes`, or more if the backlog is
// past its limit, but never more than `most_bytes`.
static uint64_t take_from_backlog(Heap *heap, uint64_t usual_bytes, uint64_t most_bytes) {
    uint64_t backlog = heap->backlog_bytes + overdue_bytes(heap);
    uint64_t taken = larger(smaller(backlog, usual_bytes), excess(backlog, backlog_limit(heap)));
    heap->backlog_bytes = backlog - taken;
    return smaller(taken, most_bytes);
}

// The most that a basic step by hand, or a restart, does to catch up. One burst of allocation, such as the loading of
// a level, does not make it long. Bursts that keep coming do, or the collector would fall ever further behind.
static uint64_t take_catch_up_limit(Heap *heap) {
    uint64_t overdue = overdue_bytes(heap);
    uint64_t repeated_bytes = smaller(overdue, heap->last_overdue_bytes);
    if (overdue > 0) heap->last_overdue_bytes = overdue;
    return STEPS_PER_HAND_STEP * step_bytes(heap) + repeated_bytes;
}

static void begin_marking(Vm *vm) {
    code_space_cancel_compaction(vm);
    vm->heap.phase = PHASE_MARK;
    vm->heap.watches_threads = true;
    mark_begin(vm);
}

// Freeing the smallest objects can take more work than allocating them pays for. So a sweep speeds up once the heap is
// well past the size at which its cycle was due, or each cycle would leave more garbage to the next.
static size_t sweep_speed(const Heap *heap) {
    enum { MAX_SPEED = 8, ALLOWED_PERCENT = 150 };
    uint64_t due_bytes = heap->bytes_after_major + MIN_CYCLE_GAP_BYTES;
    if (heap->pause_percent > 100) due_bytes += percent_of(heap->bytes_after_major, heap->pause_percent - 100);
    return smaller(1 + heap_used_bytes(heap) / percent_of(due_bytes, ALLOWED_PERCENT), MAX_SPEED);
}

static size_t work_for(const Heap *heap, uint64_t bytes) {
    return (bytes / BYTES_PER_WORK + 1) * larger((uint64_t)heap->step_multiplier, 1);
}

// Finalizers can allocate a lot, and so can C code without coming to a safe point. The next cycle does not wait for
// them.
static bool cleanup_is_overdue(const Heap *heap) {
    uint64_t allocated = heap_allocated_bytes(heap) - heap->allocated_at_major;
    return heap->phase == PHASE_CLEAN_UP && allocated > heap->bytes_after_major;
}

// Does the work for `bytes` of allocation, of which it marks and sweeps only a share of one in `divisor`. Returns true
// if the cycle has come to its last phase.
static bool advance_incrementally(Vm *vm, uint64_t bytes, uint64_t divisor) {
    Heap *heap = &vm->heap;
    size_t work = work_for(heap, (bytes + heap->finalizer_bytes) / divisor);
    heap->finalizer_bytes = 0;
    if (heap->phase == PHASE_IDLE) begin_marking(vm);
    if (heap->phase == PHASE_MARK && mark_step(vm, work)) {
        cancel_shrinking(vm);
        begin_sweep(vm, false);
    }
    if (heap->phase == PHASE_PRUNE) prune(vm, work);
    // Finalizers are called in the same steps, and the two together should not take much longer than one.
    size_t sweep_work = finalizers_are_pending(heap) ? work / 2 + 1 : work;
    if (heap->phase == PHASE_SWEEP && sweep_some(vm, smaller(sweep_work, SIZE_MAX / 16) * sweep_speed(heap))) {
        end_whole_sweep(vm);
        heap->phase = PHASE_CLEAN_UP;
    }
    heap->cleanup_work += smaller(work_for(heap, bytes), SIZE_MAX - heap->cleanup_work);
    set_due_bytes(vm, heap_used_bytes(heap) + step_bytes(heap));
    return heap->phase == PHASE_CLEAN_UP;
}

void collector_note_cleanup_done(Vm *vm) {
    if (vm->heap.phase == PHASE_CLEAN_UP) end_whole_cycle(vm);
}

// `L` may be in the middle of an API call that has put, or will put, objects on its stack.
static void begin_step(lua_State *L) {
    collector_begin_work(L->vm);
    barrier_thread(L);
}

static void end_step(lua_State *L) {
    barrier_thread(L);
    barrier_thread(L->vm->running);
    collector_end_work(L->vm);
}

void collector_step(lua_State *L) {
    Vm *vm = L->vm;
    Heap *heap = &vm->heap;
    if (heap->paused != 0) {
        heap->threshold_bytes = heap_used_bytes(heap) + POSTPONED_BYTES;
        heap_update_budget(vm);
        return;
    }
    begin_step(L);
    if (heap->is_generational) {
        collect_generation(vm);
    } else {
        if (cleanup_is_overdue(heap)) heap->phase = PHASE_IDLE;
        uint64_t bytes = step_bytes(heap) + take_from_backlog(heap, step_bytes(heap), UINT64_MAX);
        advance_incrementally(vm, bytes, slowdown(heap->bytes_after_major));
    }
    end_step(L);
}

bool collector_step_by_hand(lua_State *L, uint64_t bytes) {
    Vm *vm = L->vm;
    Heap *heap = &vm->heap;
    uint64_t headroom = excess(heap->due_bytes, heap_used_bytes(heap));
    if (bytes > 0 && bytes <= headroom) {
        set_due_bytes(vm, heap->due_bytes - bytes);
        return false;
    }
    begin_step(L);
    bool may_end_cycle = false;
    if (heap->is_generational) {
        bool was_growing = heap->is_growing;
        may_end_cycle = collect_generation_by_hand(vm) && (was_growing || bytes > 0);
        heap->is_growing = may_end_cycle;
    } else {
        uint64_t usual_bytes = STEPS_PER_HAND_STEP * step_bytes(heap);
        uint64_t asked_bytes = HAND_STEP_WEIGHT * excess(bytes, headroom);
        uint64_t most_bytes = bytes > 0 ? UINT64_MAX : take_catch_up_limit(heap);
        uint64_t catch_up_bytes = take_from_backlog(heap, usual_bytes, most_bytes);
        may_end_cycle = advance_incrementally(vm, usual_bytes + catch_up_bytes + asked_bytes, 1);
    }
    end_step(L);
    return may_end_cycle;
}

static void collect_for_descriptors(Vm *vm) {
    Heap *heap = &vm->heap;
    DescriptorLevel level = descriptors_look(&heap->descriptors);
    if (level == DESCRIPTORS_PLENTIFUL) return;
    bool is_affordable = heap_allocated_bytes(heap) - heap->allocated_at_major > heap->bytes_after_major / 4;
    if (level == DESCRIPTORS_MANY && !is_affordable) return;
    if (heap->paused != 0 || (level == DESCRIPTORS_MANY && !heap->is_generational)) {
        // The program keeps its say over pauses, but its next steps have work to do.
        heap->bytes_after_minor = UINT64_MAX;
        if (level == DESCRIPTORS_SCARCE) heap->backlog_bytes += heap->bytes_after_major;
        set_due_bytes(vm, smaller(heap->due_bytes, heap_used_bytes(heap)));
        return;
    }
    collector_begin_work(vm);
    if (heap->is_generational && !heap->descriptors.has_tried_minor) {
        collect_young(vm);
        heap->descriptors.has_tried_minor = true;
    } else {
        collect_everything(vm);
    }
    collector_end_work(vm);
}

void collector_note_finalizable(Vm *vm) {
    Heap *heap = &vm->heap;
    if (descriptors_count_down(&heap->descriptors)) collect_for_descriptors(vm);
    uint64_t weight_bytes = FINALIZABLE_WEIGHT_BYTES;
    if (heap->phase == PHASE_IDLE) {
        if (heap->padding_bytes < FINALIZABLE_WEIGHT_BYTES) return;
        heap->padding_bytes -= FINALIZABLE_WEIGHT_BYTES;
    } else if (heap->bytes_after_major >= MIN_NURSERY_BYTES) {
        weight_bytes = FINALIZER_COST_BYTES;
    }
    set_due_bytes(vm, excess(heap->due_bytes, weight_bytes));
}

// How much allocation `bytes` pay for. A cycle is to end well within a gap, since what dies meanwhile survives it.
static uint64_t external_weight_bytes(const Heap *heap, uint64_t bytes) {
    enum { CYCLES_PER_GAP = 4 };
    uint64_t gap = external_gap_bytes(heap, 100, MIN_EXTERNAL_GAP_BYTES);
    double share = (double)bytes / (double)larger(gap / CYCLES_PER_GAP, heap->bytes_after_major + 1);
    return (uint64_t)((share < 1 ? share : 1) * (double)larger(heap->bytes_after_major, MIN_CYCLE_GAP_BYTES)) + 1;
}

// Only what was declared before can be garbage, so `coming_bytes` starts no collection. A program that releases each
// object before it makes the next causes none.
void collector_pace_external(lua_State *L, uint64_t coming_bytes) {
    Heap *heap = &L->vm->heap;
    uint64_t gap = heap->is_generational ? external_gap_bytes(heap, heap->minor_percent, MIN_EXTERNAL_NURSERY_BYTES)
                                         : external_gap_bytes(heap, heap->pause_percent - 100, MIN_EXTERNAL_GAP_BYTES);
    if (heap->phase != PHASE_IDLE) {
        set_due_bytes(L->vm, excess(heap->due_bytes, external_weight_bytes(heap, coming_bytes)));
    } else if (heap->external->new_bytes >= gap) {
        uint64_t due_bytes = smaller(heap->due_bytes, heap_used_bytes(heap));
        set_due_bytes(L->vm, excess(due_bytes, external_weight_bytes(heap, coming_bytes)));
    }
    heap_pace(L, 0);
}

static int64_t bytes_until_due(const Heap *heap) {
    return (int64_t)(heap->due_bytes - heap_used_bytes(heap));
}

int64_t collector_begin_finalizers(Vm *vm) {
    vm->heap.paused |= PAUSED_BY_FINALIZER;
    return bytes_until_due(&vm->heap);
}

bool collector_interrupts_finalizers(const Vm *vm, int64_t headroom_bytes) {
    const Heap *heap = &vm->heap;
    return heap->phase != PHASE_IDLE && heap->paused == PAUSED_BY_FINALIZER &&
           headroom_bytes - bytes_until_due(heap) > (int64_t)(backlog_limit(heap) + MIN_NURSERY_BYTES);
}

void collector_end_finalizers(Vm *vm, int64_t headroom_bytes) {
    Heap *heap = &vm->heap;
    bool is_interrupted = collector_interrupts_finalizers(vm, headroom_bytes);
    heap->paused &= (uint8_t)~PAUSED_BY_FINALIZER;
    int64_t spent_bytes = headroom_bytes - bytes_until_due(heap);
    if (heap->phase == PHASE_IDLE || spent_bytes <= 0) return;
    heap->finalizer_bytes += (uint64_t)spent_bytes;
    set_due_bytes(vm, is_interrupted ? heap_used_bytes(heap) : heap->due_bytes + (uint64_t)spent_bytes);
}

void collector_note_early_sweep(Vm *vm, uint64_t bytes) {
    vm->heap.due_bytes = excess(vm->heap.due_bytes, bytes);
    vm->heap.threshold_bytes = excess(vm->heap.threshold_bytes, bytes);
}

void collector_collect(Vm *vm) {
    if (vm->callbacks.on_full_collection != NULL) vm->callbacks.on_full_collection(vm);
    collector_begin_work(vm);
    collect_everything(vm);
    vm->strings.peak_count = 0; // whoever asks for this wants all the memory back
    if (!vm->heap.is_paged) pages_release_spares(vm);
    collector_end_work(vm);
}

bool collector_collect_emergency(Vm *vm) {
    if (vm->heap.paused & (PAUSED_BY_START | PAUSED_BY_COLLECTION)) return false;
    collector_collect(vm);
    string_set_pack(vm);
    pages_trim(vm, 0);
    index_cache_release(vm);
    return true;
}

// Each mode is left as the mutator could find it: with old objects, or with marking all but done. So a missing barrier
// shows, as well as a missing root.
void collector_stress(lua_State *L) {
    Vm *vm = L->vm;
    Heap *heap = &vm->heap;
    if (heap->paused != 0) return;
    begin_step(L);
    if (heap->is_generational) {
        // Majors fall at sizes that do not repeat in step with a loop.
        enum { MAJOR_PERIOD = 7 };
        if (heap_allocated_bytes(heap) / 8 % MAJOR_PERIOD == 0) {
            collect_everything(vm);
        } else {
            collect_young(vm);
        }
    } else {
        while (!advance_incrementally(vm, UINT32_MAX, 1)) continue;
        end_whole_cycle(vm);
        begin_marking(vm);
        mark_in_slices(vm, SIZE_MAX);
    }
    end_step(L);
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
    Heap *heap = &vm->heap;
    heap->paused = (uint8_t)((heap->paused & ~PAUSED_BY_USER) | (is_stopped ? PAUSED_BY_USER : 0));
    if (is_stopped) return;
    uint64_t most_bytes = backlog_limit(heap) + take_catch_up_limit(heap);
    heap->backlog_bytes = smaller(heap->backlog_bytes + overdue_bytes(heap), most_bytes);
    set_due_bytes(vm, larger(heap->due_bytes, heap_used_bytes(heap)));
}

void collector_destroy(Vm *vm) {
    Heap *heap = &vm->heap;
    external_destroy(heap);
    if (!heap->ends_with_process) pages_destroy(vm);
    mark_destroy_lists(heap);
    finalizers_destroy(heap);
    object_list_destroy(heap, &heap->compaction.resumed);
}
