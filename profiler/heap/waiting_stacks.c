// See waiting_stacks.h.
#include "profiler/heap/waiting_stacks.h"

#include "base/grow.h"

#include <string.h>

enum { MAX_WAITING_STACKS = 16384, MAX_KEPT_STACKS = 16, MAX_KEPT_SLOTS = 1024 };

static size_t count_bytes(const MachineStack *machine) {
    return offsetof(MachineStack, frames) + machine->count * sizeof(MachineFrame);
}

// Returns the next stack, or NULL if there is no memory.
static WaitingStack *make_room(WaitingStacks *waiting, size_t machine_bytes) {
    if (waiting->count == waiting->used_count) {
        WaitingStack *stacks = grow_array(waiting->stacks, waiting->count, &waiting->capacity, sizeof *stacks);
        if (stacks == NULL) return NULL;
        waiting->stacks = stacks;
        stacks[waiting->used_count++] = (WaitingStack){0};
    }
    WaitingStack *stack = &waiting->stacks[waiting->count];
    if (stack->machine != NULL && machine_bytes <= stack->machine_capacity) return stack;
    char *machine = realloc(stack->machine, machine_bytes);
    if (machine == NULL) return NULL;
    stack->machine = machine;
    stack->machine_capacity = machine_bytes;
    return stack;
}

bool waiting_stacks_add(WaitingStacks *waiting, uint32_t site, uint64_t hash, HeapTag tag,
                        const MachineStack *machine) {
    uint32_t *slots = grow_array(waiting->slots, waiting->slot_count, &waiting->slot_capacity, sizeof *slots);
    if (slots == NULL) return false;
    waiting->slots = slots;
    if (address_map_find(&waiting->indexes, site) != NULL) return true;
    if (waiting->count == MAX_WAITING_STACKS) return false;

    size_t bytes = count_bytes(machine);
    WaitingStack *stack = make_room(waiting, bytes);
    if (stack == NULL || !address_map_put(&waiting->indexes, site, waiting->count)) return false;
    memcpy(stack->machine, machine, bytes);
    *stack = (WaitingStack){site, site, hash, tag, os_thread_current(), stack->machine, bytes, stack->machine_capacity};
    waiting->count++;
    return true;
}

void waiting_stacks_add_sample(WaitingStacks *waiting, HeapLedger *ledger, uint32_t slot) {
    if (!ledger->samples[slot].is_waiting) waiting->slots[waiting->slot_count++] = slot;
    ledger->samples[slot].is_waiting = true;
}

void waiting_stacks_copy_machine(const WaitingStack *stack, MachineStack *out) {
    memcpy(out, stack->machine, stack->machine_bytes);
}

static void move_counts(HeapSite *from, HeapSite *to) {
    if (from == to) return;
    to->allocations += from->allocations;
    to->allocated_bytes += from->allocated_bytes;
    from->allocations = from->allocated_bytes = 0;
}

void waiting_stacks_finish(WaitingStacks *waiting, HeapLedger *ledger) {
    for (uint32_t index = 0; index < waiting->slot_count; index++) {
        HeapSample *sample = &ledger->samples[waiting->slots[index]];
        const uint32_t *found = sample->site != DROPPED_SITE ? address_map_find(&waiting->indexes, sample->site) : NULL;
        if (found != NULL) sample->site = waiting->stacks[*found].final_site;
        sample->is_waiting = false;
    }
    for (uint32_t index = 0; index < waiting->count; index++) {
        const WaitingStack *stack = &waiting->stacks[index];
        move_counts(&ledger->sites[stack->site], &ledger->sites[stack->final_site]);
        address_map_take(&waiting->indexes, stack->site, &(uint32_t){0});
    }
    if (waiting->count > MAX_KEPT_STACKS || waiting->slot_count > MAX_KEPT_SLOTS) waiting_stacks_clear(waiting);
    waiting->count = waiting->slot_count = 0;
}

void waiting_stacks_clear(WaitingStacks *waiting) {
    for (uint32_t index = 0; index < waiting->used_count; index++) free(waiting->stacks[index].machine);
    free(waiting->stacks);
    address_map_clear(&waiting->indexes);
    free(waiting->slots);
    *waiting = (WaitingStacks){0};
}
