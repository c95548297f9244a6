// Packing and unpacking contexts. See context.h.
//
// An entry is a slot's index, tag, place and flags, and then its detail if it has one.
#include "vm/jit/context.h"

#include <string.h>

enum { ENTRY_BYTES = 4, ENTRY_HAS_DETAIL = 0x80 };

const JitFrame *position_find_frame(const Position *at, uint32_t slot) {
    const JitFrame *frame = at->frame;
    while (frame != NULL && frame->slot > slot) frame = frame->parent;
    return frame != NULL && frame->slot == slot ? frame : NULL;
}

RegisterSet context_pack(const Context *context, uint32_t end, Snapshot *out) {
    RegisterSet registers = 0;
    uint8_t *next = out->entries;
    for (uint32_t index = FIRST_MEMO; index < end && index < context->top; index++) {
        const Slot *slot = &context->slots[index];
        if (slot->tag == TAG_UNKNOWN) continue;
        if (slot_is_in_register(slot)) registers |= 1U << slot->place;
        // The root's prototype goes without saying.
        bool has_detail = slot->detail.bits != 0 && index != FUNCTION_SLOT;
        uint8_t entry[] = {(uint8_t)index, slot->tag, slot->place, slot->flags | (has_detail ? ENTRY_HAS_DETAIL : 0)};
        memcpy(next, entry, ENTRY_BYTES);
        memcpy(next + ENTRY_BYTES, &slot->detail, sizeof slot->detail);
        next += ENTRY_BYTES + (has_detail ? sizeof slot->detail : 0);
    }
    out->at = context->at;
    out->bytes = (uint16_t)(next - out->entries);
    return registers;
}

static void clear(Context *context) {
    for (uint32_t index = 0; index < context->top; index++) context->slots[index] = unknown_slot;
    context->top = FUNCTION_SLOT + 1;
}

void context_unpack(const Snapshot *snapshot, Context *out) {
    clear(out);
    out->at = snapshot->at;
    for (const uint8_t *next = snapshot->entries; next < snapshot->entries + snapshot->bytes;) {
        Slot *slot = &out->slots[next[0]];
        *slot = (Slot){(Tag)next[1], next[2], (uint8_t)(next[3] & ~ENTRY_HAS_DETAIL), {0}};
        if (next[0] >= out->top) out->top = next[0] + 1U;
        size_t detail_bytes = next[3] & ENTRY_HAS_DETAIL ? sizeof slot->detail : 0;
        if (detail_bytes != 0) memcpy(&slot->detail, next + ENTRY_BYTES, sizeof slot->detail);
        next += ENTRY_BYTES + detail_bytes;
    }
    out->slots[FUNCTION_SLOT].detail.pointer = context_root(out)->function->record.prototype;
}

void context_begin(Context *context, JitFunction *function, uint32_t offset, Phase phase) {
    clear(context);
    context->at = (Position){.frame = &function->root, .offset = (uint16_t)offset, .phase = phase};
    context->slots[FUNCTION_SLOT] = (Slot){TAG_LUA_CLOSURE, PLACE_MEMORY, 0, {.pointer = function->record.prototype}};
}
