// Packing and unpacking contexts. See context.h.
#include "vm/jit/context.h"

const JitFrame *position_find_frame(const Position *at, uint32_t slot) {
    const JitFrame *frame = at->frame;
    while (frame != NULL && frame->slot > slot) frame = frame->parent;
    return frame != NULL && frame->slot == slot ? frame : NULL;
}

RegisterSet context_pack(const Context *context, uint32_t end, Snapshot *out) {
    RegisterSet registers = 0;
    uint8_t *next = out->entries;
    for (uint32_t index = context_bottom(context); index < end && index < context->top; index++) {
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
    context->slots[TEMPORARY] = context->slots[SECOND_TEMPORARY] = unknown_slot;
    for (uint32_t index = context_bottom(context); index < context->top; index++) context->slots[index] = unknown_slot;
    context->top = FUNCTION_SLOT + 1;
}

void context_unpack(const Snapshot *snapshot, Context *out) {
    clear(out);
    out->at = snapshot->at;
    Slot slot;
    for (uint32_t cursor = 0, index; (index = snapshot_read(snapshot, &cursor, &slot)) != 0;) {
        out->slots[index] = slot;
        if (index >= out->top) out->top = index + 1;
    }
    out->slots[FUNCTION_SLOT].detail.pointer = context_root(out)->function->record.prototype;
}

void context_copy(Context *to, const Context *from) {
    memcpy(to, from, offsetof(Context, slots) + (to->top > from->top ? to->top : from->top) * sizeof(Slot));
}

void context_begin(Context *context, JitFunction *function, uint32_t offset, Phase phase) {
    clear(context);
    context->at = (Position){.frame = &function->root, .offset = (uint16_t)offset, .phase = phase};
    context->slots[FUNCTION_SLOT] = (Slot){TAG_LUA_CLOSURE, PLACE_MEMORY, 0, {.pointer = function->record.prototype}};
}
