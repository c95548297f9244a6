// A ring of bytes with one writer and one reader. See tick_ring.h.
#include "profiler/cpu/tick_ring.h"

#include <string.h>

static uint64_t copy_in(TickRing *ring, uint64_t position, const void *source, size_t length) {
    size_t start = position % TICK_RING_BYTES;
    size_t first = length < TICK_RING_BYTES - start ? length : TICK_RING_BYTES - start;
    memcpy(ring->bytes + start, source, first);
    memcpy(ring->bytes, (const char *)source + first, length - first);
    return position + length;
}

static uint64_t copy_out(const TickRing *ring, uint64_t position, void *target, size_t length) {
    size_t start = position % TICK_RING_BYTES;
    size_t first = length < TICK_RING_BYTES - start ? length : TICK_RING_BYTES - start;
    memcpy(target, ring->bytes + start, first);
    memcpy((char *)target + first, ring->bytes, length - first);
    return position + length;
}

static size_t count_position_bytes(const Record *record) {
    return record->header.has_positions ? record->header.frame_count * sizeof *record->positions : 0;
}

bool tick_ring_is_empty(const TickRing *ring) {
    return ring->pushed_bytes == ring->popped_bytes;
}

bool tick_ring_push(TickRing *ring, const Record *record) {
    size_t frame_bytes = record->header.frame_count * sizeof *record->frames;
    size_t line_bytes = record->header.frame_count * sizeof *record->lines;
    uint64_t position = atomic_load_explicit(&ring->pushed_bytes, memory_order_relaxed);
    uint64_t used = position - atomic_load_explicit(&ring->popped_bytes, memory_order_acquire);
    if (used + sizeof record->header + frame_bytes + line_bytes + count_position_bytes(record) > TICK_RING_BYTES)
        return false;
    position = copy_in(ring, position, &record->header, sizeof record->header);
    position = copy_in(ring, position, record->frames, frame_bytes);
    position = copy_in(ring, position, record->lines, line_bytes);
    position = copy_in(ring, position, record->positions, count_position_bytes(record));
    atomic_store_explicit(&ring->pushed_bytes, position, memory_order_release);
    return true;
}

bool tick_ring_pop(TickRing *ring, Record *out) {
    uint64_t position = atomic_load_explicit(&ring->popped_bytes, memory_order_relaxed);
    if (position == atomic_load_explicit(&ring->pushed_bytes, memory_order_acquire)) return false;
    position = copy_out(ring, position, &out->header, sizeof out->header);
    position = copy_out(ring, position, out->frames, out->header.frame_count * sizeof *out->frames);
    position = copy_out(ring, position, out->lines, out->header.frame_count * sizeof *out->lines);
    position = copy_out(ring, position, out->positions, count_position_bytes(out));
    atomic_store_explicit(&ring->popped_bytes, position, memory_order_release);
    return true;
}
