// See ledger.h.
#include "profiler/heap/ledger.h"

#include "base/grow.h"

bool ledger_open(HeapLedger *ledger, uint32_t stack_table_size) {
    *ledger = (HeapLedger){.max_sites = stack_table_size, .stacks = stack_table_create(stack_table_size)};
    ledger->sites = grow_array(NULL, 0, &ledger->site_capacity, sizeof(HeapSite));
    if (ledger->stacks == NULL || ledger->sites == NULL) return false;
    ledger_clear(ledger);
    return true;
}

void ledger_close(HeapLedger *ledger) {
    stack_table_destroy(ledger->stacks);
    free(ledger->sites);
    address_map_clear(&ledger->site_numbers);
    free(ledger->samples);
    address_map_clear(&ledger->sample_slots);
    *ledger = (HeapLedger){0};
}

void ledger_clear(HeapLedger *ledger) {
    ledger->dropped_count = ledger->lost_count = 0;
    stack_table_clear(ledger->stacks);
    ledger->sites[DROPPED_SITE] = (HeapSite){.stack = STACK_DROPPED, .tag = ""};
    ledger->site_count = 1;
    address_map_clear(&ledger->site_numbers);

    ledger->slot_count = 0;
    ledger->first_unused_slot = ledger->first_kept_slot = NO_SLOT;
    address_map_clear(&ledger->sample_slots);
}

// ---- Sites ----

static uint32_t add_site(HeapLedger *ledger, uintptr_t key, HeapSite site) {
    // Tags multiply the stacks, so the sites need a bound of their own.
    if (ledger->site_count > ledger->max_sites) return DROPPED_SITE;
    HeapSite *sites = grow_array(ledger->sites, ledger->site_count, &ledger->site_capacity, sizeof site);
    if (sites == NULL) return DROPPED_SITE;
    ledger->sites = sites;
    if (!address_map_put(&ledger->site_numbers, key, ledger->site_count)) return DROPPED_SITE;
    sites[ledger->site_count] = site;
    return ledger->site_count++;
}

uint32_t ledger_find_site(HeapLedger *ledger, HeapStack stack, HeapTag tag, bool is_apart, atomic_uint *last_order) {
    StackId id = stack.count > 0 ? stack_table_add(ledger->stacks, stack.frames, stack.lines, stack.count)
                                 : stack_table_add(ledger->stacks, &(FrameId){FRAME_PROGRAM}, NULL, 1);
    if (id == STACK_DROPPED && tag.text[0] == '\0' && !is_apart) return DROPPED_SITE;
    uintptr_t key = ((uintptr_t)tag.number << 1 | is_apart) << 32 | id;
    const uint32_t *known = address_map_find(&ledger->site_numbers, key);
    if (known != NULL) return *known;
    HeapSite site = {.stack = id, .order = ++*last_order & INT32_MAX, .is_apart = is_apart, .tag = tag.text};
    uint32_t number = add_site(ledger, key, site);
    ledger->dropped_count += number == DROPPED_SITE && id != STACK_DROPPED;
    return number;
}

// ---- Samples ----

static uint32_t take_slot(HeapLedger *ledger) {
    uint32_t slot = ledger->first_unused_slot;
    if (slot != NO_SLOT) {
        ledger->first_unused_slot = ledger->samples[slot].next_slot;
        return slot;
    }
    HeapSample *samples = grow_array(ledger->samples, ledger->slot_count, &ledger->slot_capacity, sizeof *samples);
    if (samples == NULL) return NO_SLOT;
    ledger->samples = samples;
    samples[ledger->slot_count] = (HeapSample){0};
    return ledger->slot_count++;
}

void ledger_release(HeapLedger *ledger, uint32_t slot) {
    HeapSample *sample = &ledger->samples[slot];
    if (sample->is_kept || sample->is_in_peak) return;
    *sample = (HeapSample){.next_slot = ledger->first_unused_slot, .is_waiting = sample->is_waiting};
    ledger->first_unused_slot = slot;
}

// Without the memory to track it, a sample counts as freed at once.
static bool track(HeapLedger *ledger, uintptr_t key, uint32_t slot) {
    if (address_map_put(&ledger->sample_slots, key, slot)) return true;
    ledger->samples[slot].is_freed = true;
    ledger_release(ledger, slot);
    ledger->lost_count++;
    return false;
}

uint32_t ledger_add(HeapLedger *ledger, uintptr_t key, HeapSample sample, double weight) {
    ledger->sites[sample.site].allocations += weight;
    ledger->sites[sample.site].allocated_bytes += weight * (double)sample.bytes;
    uint32_t slot = take_slot(ledger);
    if (slot == NO_SLOT) {
        ledger->lost_count++;
        return NO_SLOT;
    }
    sample.is_waiting = ledger->samples[slot].is_waiting;
    ledger->samples[slot] = sample;
    return track(ledger, key, slot) ? slot : NO_SLOT;
}

uint32_t ledger_take(HeapLedger *ledger, uintptr_t key) {
    uint32_t slot = NO_SLOT;
    if (address_map_take(&ledger->sample_slots, key, &slot)) ledger->samples[slot].is_freed = true;
    return slot;
}

void ledger_keep(HeapLedger *ledger, uint32_t slot) {
    ledger->samples[slot].is_kept = true;
    ledger->samples[slot].next_slot = ledger->first_kept_slot;
    ledger->first_kept_slot = slot;
}

void ledger_release_kept(HeapLedger *ledger) {
    while (ledger->first_kept_slot != NO_SLOT) {
        uint32_t slot = ledger->first_kept_slot;
        ledger->first_kept_slot = ledger->samples[slot].next_slot;
        ledger->samples[slot].is_kept = false;
        ledger_release(ledger, slot);
    }
}

void ledger_move(HeapLedger *ledger, uintptr_t from, uintptr_t to) {
    uint32_t slot = NO_SLOT;
    if (address_map_take(&ledger->sample_slots, from, &slot)) track(ledger, to, slot);
}

HeapSample *ledger_find(const HeapLedger *ledger, uintptr_t key) {
    const uint32_t *slot = address_map_find(&ledger->sample_slots, key);
    return slot != NULL ? &ledger->samples[*slot] : NULL;
}
