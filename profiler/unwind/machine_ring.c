// A ring of frames, in which a header comes before each stack. See machine_ring.h.
#include "profiler/unwind/machine_ring.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { SLOT_COUNT = 8 * MAX_MACHINE_FRAMES };

typedef struct Header {
    uintptr_t cut_stack_pointer;
    uint32_t microseconds;
    uint16_t count;
    bool is_cut;
} Header;

typedef union Slot {
    Header header;
    MachineFrame frame;
} Slot;

struct MachineRing {
    _Atomic uint64_t pushed_count;
    _Atomic uint64_t popped_count;
    atomic_bool is_being_pushed; // two threads' handlers can find a state that is moving between them
    MachineStack popped;
    Slot slots[SLOT_COUNT];
};

MachineRing *machine_ring_create(void) {
    MachineRing *ring = malloc(sizeof *ring);
    if (ring == NULL) return NULL;
    atomic_init(&ring->pushed_count, 0);
    atomic_init(&ring->popped_count, 0);
    atomic_init(&ring->is_being_pushed, false);
    return ring;
}

bool machine_ring_push(MachineRing *ring, const MachineStack *stack, uint32_t microseconds) {
    if (atomic_exchange(&ring->is_being_pushed, true)) return false;
    uint64_t next = ring->pushed_count;
    bool has_room = next - ring->popped_count + stack->count < SLOT_COUNT;
    if (has_room) {
        ring->slots[next++ % SLOT_COUNT].header =
            (Header){stack->cut_stack_pointer, microseconds, (uint16_t)stack->count, stack->is_cut};
        for (uint32_t index = 0; index < stack->count; index++)
            ring->slots[next++ % SLOT_COUNT].frame = stack->frames[index];
        ring->pushed_count = next;
    }
    ring->is_being_pushed = false;
    return has_room;
}

uint64_t machine_ring_count_pushed(const MachineRing *ring) {
    return ring->pushed_count;
}

bool machine_ring_is_half_full(const MachineRing *ring) {
    uint64_t popped_count = ring->popped_count;
    return ring->pushed_count - popped_count > SLOT_COUNT / 2;
}

const MachineStack *machine_ring_pop(MachineRing *ring, uint64_t end, uint32_t *out_microseconds) {
    uint64_t next = ring->popped_count;
    if (next >= end) return NULL;
    Header header = ring->slots[next++ % SLOT_COUNT].header;
    MachineStack *stack = &ring->popped;
    stack->count = header.count;
    stack->is_cut = header.is_cut;
    stack->cut_stack_pointer = header.cut_stack_pointer;
    for (uint32_t index = 0; index < stack->count; index++)
        stack->frames[index] = ring->slots[next++ % SLOT_COUNT].frame;
    ring->popped_count = next;
    *out_microseconds = header.microseconds;
    return stack;
}
