// What each stack and tag has allocated of one heap, and the samples that have not been freed.
//
// Thread: as its recording says.
// Invariants:
//   - It knows a block only by a key, and never looks at one.
//   - If a stack does not fit, its bytes are still counted, under DROPPED_SITE.
#ifndef TYCHO_PROFILER_HEAP_LEDGER_H
#define TYCHO_PROFILER_HEAP_LEDGER_H

#include "base/address_map.h"
#include "profiler/stacks/stack_table.h"

#include <stdatomic.h>

enum { DROPPED_SITE = 0, MAX_TAGS = 4096, NO_TAG = MAX_TAGS, OTHER_TAGS };
#define NO_SLOT UINT32_MAX

typedef struct HeapTag {
    const char *text; // it must outlive the recording's profiles
    uint32_t number;
} HeapTag;

// The totals for one stack and one tag.
typedef struct HeapSite {
    StackId stack;
    unsigned order : 31;   // of its making, among the sites of both ledgers of a recording
    unsigned is_apart : 1; // from the usual site of that stack and tag: it is external, or waits for its Lua frames
    const char *tag;
    double allocations; // scaled
    double allocated_bytes;
} HeapSite;

typedef struct HeapSample {
    uint64_t ordinal; // 0 in an unused slot
    uint64_t bytes;
    uint32_t site;
    uint32_t next_slot; // among the unused slots, or among the kept samples
    bool is_block;
    bool is_marked; // the VM thread's scratch, while it marks the heap
    bool is_freed;
    bool is_kept;    // see ledger_keep
    bool was_live;   // at the last mark for peak.h
    bool is_in_peak; // so it keeps its slot even if it is freed
    bool is_waiting; // its slot is listed in waiting_stacks.h, which outlasts the sample
} HeapSample;

typedef struct HeapLedger {
    uint32_t max_sites;
    uint64_t dropped_count; // samples that found no room for a site, besides those that the stack table counts
    uint64_t lost_count;    // samples that found no slot, and count as freed

    StackTable *stacks;
    HeapSite *sites;
    uint32_t site_count;
    uint32_t site_capacity;
    AddressMap site_numbers; // by stack and tag

    HeapSample *samples;
    uint32_t slot_count;
    uint32_t slot_capacity;
    uint32_t first_unused_slot;
    uint32_t first_kept_slot;
    AddressMap sample_slots; // by key; not the freed ones
} HeapLedger;

// Outermost first, as stack_capture gives it. An empty one stands for FRAME_PROGRAM.
typedef struct HeapStack {
    const FrameId *frames;
    const int32_t *lines;
    uint32_t count;
} HeapStack;

// Returns false if there is no memory. Either way, call ledger_close, which also takes a zeroed ledger.
bool ledger_open(HeapLedger *ledger, uint32_t stack_table_size);
void ledger_close(HeapLedger *ledger);
void ledger_clear(HeapLedger *ledger);

// A new site takes the next number from `last_order`.
uint32_t ledger_find_site(HeapLedger *ledger, HeapStack stack, HeapTag tag, bool is_apart, atomic_uint *last_order);

// Counts `sample` at its site as `weight` blocks. Returns its slot, or NO_SLOT if it counts as freed at once.
uint32_t ledger_add(HeapLedger *ledger, uintptr_t key, HeapSample sample, double weight);

// Notes that a block is freed, and returns its slot; or NO_SLOT if it is no sample. One of the next two must follow.
uint32_t ledger_take(HeapLedger *ledger, uintptr_t key);

// Keeps a freed sample for profiles of an earlier time, until ledger_release_kept.
void ledger_keep(HeapLedger *ledger, uint32_t slot);

// Frees the slot of a freed sample, unless it is kept or in the peak.
void ledger_release(HeapLedger *ledger, uint32_t slot);
void ledger_release_kept(HeapLedger *ledger);

// These ignore a key that is no sample's, and the second returns NULL for it.
void ledger_move(HeapLedger *ledger, uintptr_t from, uintptr_t to);
HeapSample *ledger_find(const HeapLedger *ledger, uintptr_t key);

#endif
