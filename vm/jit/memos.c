// Values that a loop need not read again. See memos.h.
#include "vm/jit/memos.h"

#include "vm/jit/slots.h"

JitLoop *memos_find_loop(Compiler *c) {
    const Position *at = &c->context.at;
    if (at->loop == 0) return NULL;
    const JitFrame *frame = at->frame;
    uint32_t offset = at->offset;
    for (; frame->parent != NULL; frame = frame->parent) offset = frame->call_offset;
    JitLoop **loop = &frame->function->loops[at->loop];
    if (*loop == NULL) {
        JitLoop *added = compiler_allocate(c, sizeof *added);
        added->facts = analyze_loop(frame->function->record.prototype, frame->function->words, offset);
        *loop = added;
    }
    return *loop;
}

static bool is_invariant(const Compiler *c, const JitLoop *loop, uint32_t slot) {
    if (slot <= FUNCTION_SLOT) return slot >= FIRST_MEMO;
    uint32_t number = slot - FUNCTION_SLOT - 1;
    return number < context_root(&c->context)->function->record.prototype->register_count &&
           !mask_has(&loop->facts.written, number);
}

// Returns a slot that holds the same value as `slot` all through the loop, or 0.
static uint32_t find_invariant(Compiler *c, const JitLoop *loop, uint32_t slot) {
    const Slot *known = slot_at(c, slot);
    for (uint32_t other = FIRST_MEMO; other < c->context.top; other++) {
        bool is_same = other == slot || (slot_is_in_register(known) && slot_at(c, other)->place == known->place);
        if (is_same && is_invariant(c, loop, other)) return other;
    }
    return 0;
}

static uint32_t find_memo(Compiler *c, uint32_t parent_slot, MemoKey key) {
    JitLoop *loop = memos_find_loop(c);
    if (loop == NULL || (key.parent = (uint8_t)find_invariant(c, loop, parent_slot)) == 0) return NO_MEMO;
    for (uint32_t index = 0; index < loop->memo_count; index++) {
        const MemoKey *known = &loop->memos[index];
        if (known->kind == key.kind && known->name == key.name && known->parent == key.parent &&
            known->key_slot == key.key_slot && known->index == key.index)
            return FIRST_MEMO + index;
    }
    if (loop->memo_count == MAX_MEMOS) return NO_MEMO;
    loop->memos[loop->memo_count] = key;
    return FIRST_MEMO + loop->memo_count++;
}

uint32_t memo_of_field(Compiler *c, uint32_t table_slot, const String *key) {
    return find_memo(c, table_slot, (MemoKey){.name = key});
}

uint32_t memo_of_upvalue(Compiler *c, uint32_t index) {
    MemoKey key = {present_prototype(c)->upvalues[index].name, MEMO_OF_UPVALUE, .index = (int32_t)index};
    return find_memo(c, c->context.at.frame->slot, key);
}

uint32_t memo_of_item(Compiler *c, uint32_t table_slot, uint32_t key_slot) {
    const JitLoop *loop = memos_find_loop(c);
    if (loop == NULL) return NO_MEMO;
    const Slot *known = slot_at(c, key_slot);
    MemoKey key = {.kind = MEMO_OF_ITEM, .index = (int32_t)known->detail.integer};
    if (known->place != PLACE_CONSTANT) key.key_slot = (uint8_t)find_invariant(c, loop, key_slot);
    bool is_fixed = known->place == PLACE_CONSTANT ? key.index == known->detail.integer : key.key_slot != 0;
    return is_fixed ? find_memo(c, table_slot, key) : NO_MEMO;
}

// NOLINTBEGIN(misc-no-recursion): as deep as there are memos

static void forget(Compiler *c, uint32_t memo) {
    if (!memo_is_set(c, memo)) return;
    *slot_at(c, memo) = unknown_slot;
    memos_forget_children(c, memo);
}

void memos_forget_children(Compiler *c, uint32_t parent) {
    const JitLoop *loop = memos_find_loop(c);
    for (uint32_t index = 0; loop != NULL && index < loop->memo_count; index++) {
        if (loop->memos[index].parent == parent || loop->memos[index].key_slot == parent) forget(c, FIRST_MEMO + index);
    }
}

// NOLINTEND(misc-no-recursion)

static bool is_empty_memo(const Compiler *c, uint32_t slot) {
    return slot >= FIRST_MEMO && slot < FUNCTION_SLOT && !memo_is_set(c, slot);
}

// A field that is nil may be inherited after a store to another table.
void memo_set(Compiler *c, uint32_t memo, uint32_t slot) {
    Tag tag = slot_at(c, slot)->tag;
    if (memo == NO_MEMO || tag == TAG_UNKNOWN || tag == TAG_NIL) return;
    const MemoKey *key = &memos_find_loop(c)->memos[memo - FIRST_MEMO];
    if (is_empty_memo(c, key->parent) || is_empty_memo(c, key->key_slot)) return;
    forget(c, memo);
    slot_move(c, memo, slot);
}

void memos_forget_field(Compiler *c, const String *key) {
    const JitLoop *loop = memos_find_loop(c);
    for (uint32_t index = 0; loop != NULL && index < loop->memo_count; index++) {
        const MemoKey *memo = &loop->memos[index];
        if (memo->kind == MEMO_OF_FIELD && (key == NULL || memo->name == key)) forget(c, FIRST_MEMO + index);
    }
}

void memos_forget_items(Compiler *c, Tag tag) {
    const JitLoop *loop = memos_find_loop(c);
    for (uint32_t index = 0; loop != NULL && index < loop->memo_count; index++) {
        if (loop->memos[index].kind == MEMO_OF_ITEM &&
            (tag == TAG_UNKNOWN || slot_at(c, FIRST_MEMO + index)->tag == tag))
            forget(c, FIRST_MEMO + index);
    }
}

bool memos_have_items(Compiler *c) {
    const JitLoop *loop = memos_find_loop(c);
    for (uint32_t index = 0; loop != NULL && index < loop->memo_count; index++) {
        if (loop->memos[index].kind == MEMO_OF_ITEM && memo_is_set(c, FIRST_MEMO + index)) return true;
    }
    return false;
}

// Closures that share an upvalue call it by the same name, unless the program has joined two.
void memos_forget_upvalue(Compiler *c, const String *name) {
    const JitLoop *loop = memos_find_loop(c);
    bool may_be_any = name == NULL || name->header.tag != TAG_SHORT_STRING || c->vm->has_joined_upvalues;
    for (uint32_t index = 0; loop != NULL && index < loop->memo_count; index++) {
        const MemoKey *memo = &loop->memos[index];
        if (memo->kind == MEMO_OF_UPVALUE && (may_be_any || memo->name == NULL || memo->name == name))
            forget(c, FIRST_MEMO + index);
    }
}

void memos_forget_foreign_upvalues(Compiler *c) {
    const JitLoop *loop = memos_find_loop(c);
    for (uint32_t index = 0; loop != NULL && index < loop->memo_count; index++) {
        const MemoKey *memo = &loop->memos[index];
        if (memo->kind == MEMO_OF_UPVALUE && (memo->parent != FUNCTION_SLOT || c->vm->has_joined_upvalues))
            forget(c, FIRST_MEMO + index);
    }
}

void memos_forget_all(Compiler *c) {
    for (uint32_t memo = FIRST_MEMO; memo < FUNCTION_SLOT; memo++) *slot_at(c, memo) = unknown_slot;
    if (c->context.at.turn == TURN_LATER) c->context.at.turn = TURN_FIRST;
}
