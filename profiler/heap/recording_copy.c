// See recording_copy.h.
//
// A ledger's sites and stacks only grow, and each refers to what was there before it. So the samples are copied first,
// then the sites, and then the stacks.
#include "profiler/heap/recording_copy.h"

#include "profiler/heap/heap_lock.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH_BYTES = 16 * 1024 };

typedef enum { COPY_SAMPLES, COPY_SITES } CopiedArray;

// Returns NULL if there is no memory. Touching new memory is slow, so that is left until the lock is free.
static void *copy_array(HeapLock *lock, const HeapLedger *ledger, CopiedArray which, uint32_t *out_count) {
    heap_lock_take(lock);
    *out_count = which == COPY_SAMPLES ? ledger->slot_count : ledger->site_count;
    heap_lock_release(lock);
    size_t item_bytes = which == COPY_SAMPLES ? sizeof(HeapSample) : sizeof(HeapSite);
    size_t total = *out_count * item_bytes, step = BATCH_BYTES / item_bytes * item_bytes;
    char *copy = malloc(total + 1);
    for (size_t offset = 0; copy != NULL && offset < total; offset += step) {
        char batch[BATCH_BYTES];
        size_t length = total - offset < step ? total - offset : step;
        heap_lock_take(lock);
        const char *items = which == COPY_SAMPLES ? (const char *)ledger->samples : (const char *)ledger->sites;
        memcpy(batch, items + offset, length);
        heap_lock_release(lock);
        memcpy(copy + offset, batch, length);
    }
    return copy;
}

static bool copy_stacks(HeapLock *lock, const HeapLedger *ledger, HeapLedger *copy) {
    enum { BATCH_ENTRIES = BATCH_BYTES / sizeof(StackEntry) };
    if ((copy->stacks = stack_table_create(ledger->max_sites)) == NULL) return false;
    uint32_t count = BATCH_ENTRIES;
    for (StackId first = FIXED_STACK_COUNT; count == BATCH_ENTRIES; first += count) {
        StackEntry batch[BATCH_ENTRIES];
        heap_lock_take(lock);
        for (count = 0; count < BATCH_ENTRIES && first + count < stack_table_count_entries(ledger->stacks); count++)
            batch[count] = stack_table_get(ledger->stacks, first + count);
        copy->dropped_count = ledger->dropped_count + stack_table_count_dropped(ledger->stacks);
        copy->lost_count = ledger->lost_count;
        heap_lock_release(lock);
        for (uint32_t index = 0; index < count; index++) {
            if (stack_table_extend(copy->stacks, batch[index]) != first + index) return false;
        }
    }
    return true;
}

static bool copy_samples_and_sites(HeapLock *lock, const HeapLedger *ledger, bool has_samples, HeapLedger *copy) {
    copy->first_unused_slot = copy->first_kept_slot = NO_SLOT;
    if (has_samples && (copy->samples = copy_array(lock, ledger, COPY_SAMPLES, &copy->slot_count)) == NULL)
        return false;
    copy->sites = copy_array(lock, ledger, COPY_SITES, &copy->site_count);
    return copy->sites != NULL;
}

// Samples of malloc move from one site to another, so both are copied at one time.
static bool copy_native(const NativeHeap *native, NativeHeap *copy) {
    HeapLock lock = {.takes_native = true, .blocks_signals = true};
    heap_lock_take(&lock);
    bool is_whole = copy_samples_and_sites(&(HeapLock){0}, &native->ledger, true, &copy->ledger);
    copy->live_bytes = native->live_bytes;
    copy->high.bytes = native->high.bytes;
    copy->high.ordinal = native->high.ordinal;
    copy->high.microseconds = native->high.microseconds;
    heap_lock_release(&lock);
    return is_whole && copy_stacks(&lock, &native->ledger, &copy->ledger);
}

bool recording_copy_make(const HeapRecording *recording, CopyRequest request, HeapRecording *out) {
    HeapLock lock = {.profiler_lock = request.profiler_lock};
    heap_lock_take(&lock);
    *out = (HeapRecording){.title = recording->title,
                           .options = recording->options,
                           .start_microseconds = recording->start_microseconds,
                           .peak = recording->peak,
                           .collected = recording->collected};
    out->collected_microseconds = atomic_load(&recording->collected_microseconds);
    bool has_native = recording->tap != NULL && !request.leaves_out_native;
    heap_lock_release(&lock);
    out->options.is_native = has_native;
    return copy_samples_and_sites(&lock, &recording->lua, !request.leaves_out_lua_samples, &out->lua) &&
           copy_stacks(&lock, &recording->lua, &out->lua) &&
           (!has_native || copy_native(&recording->native, &out->native));
}

void recording_copy_release(HeapRecording *copy) {
    ledger_close(&copy->lua);
    ledger_close(&copy->native.ledger);
}
