// What the code has just read from tables, or written. See recent.h.
#include "vm/jit/recent.h"

#include "vm/jit/slots.h"

#include <string.h>

#define FOR_EACH_ACCESS(access, c) \
    for (RecentAccess *access = (c)->recent; (access) < (c)->recent + MAX_RECENT_ACCESSES; (access)++)

// Gives an access whose tag is nil, which means that it is empty.
static RecentAccess describe(Compiler *c, uint32_t table_slot, uint32_t key_slot) {
    const Slot *key = slot_at(c, key_slot);
    return (RecentAccess){.table = slot_at(c, table_slot)->place,
                          .key_tag = key->tag,
                          .key = key->place,
                          .constant_key = key->place == PLACE_CONSTANT ? key->detail.bits : 0,
                          .value = NO_REGISTER};
}

static RecentAccess *find(Compiler *c, const RecentAccess *wanted) {
    FOR_EACH_ACCESS(access, c) {
        if (access->tag != TAG_NIL && access->table == wanted->table && access->key_tag == wanted->key_tag &&
            access->key == wanted->key && access->constant_key == wanted->constant_key)
            return access;
    }
    return NULL;
}

const RecentAccess *recent_find(Compiler *c, uint32_t table_slot, uint32_t key_slot) {
    RecentAccess wanted = describe(c, table_slot, key_slot);
    return find(c, &wanted);
}

void recent_reuse(Compiler *c, const RecentAccess *access, uint32_t slot) {
    slot_share_register(c, slot, access->tag, access->value);
    if (access->hint.tag == access->tag) slot_set_hint(c, slot, access->hint);
}

// A global's table is in a new register each time, and a builtin in none.
RecentAccess *recent_begin_read(Compiler *c, uint32_t table_slot, uint32_t key_slot, Tag tag) {
    RecentAccess added = describe(c, table_slot, key_slot);
    if (tag == TAG_UNKNOWN || tag == TAG_NIL || tag == TAG_BUILTIN || table_slot == TEMPORARY ||
        added.table >= REGISTER_COUNT || added.key == PLACE_MEMORY)
        return NULL;
    RecentAccess *access = find(c, &added);
    if (access == NULL) access = &c->recent[c->recent_count++ % MAX_RECENT_ACCESSES];
    added.tag = tag;
    *access = added;
    return access;
}

void recent_end_read(Compiler *c, RecentAccess *access, uint32_t slot) {
    if (access == NULL || !slot_is_in_register(slot_at(c, slot))) return;
    access->value = slot_at(c, slot)->place;
    if (!slot_try_peek(c, slot, &access->hint)) access->hint = nil_value;
}

// Any two tables may be the same one, and so may any two keys but unequal constants.
void recent_note_store(Compiler *c, uint32_t table_slot, uint32_t key_slot, uint32_t value_slot) {
    RecentAccess store = describe(c, table_slot, key_slot);
    Tag tag = slot_at(c, value_slot)->tag;
    FOR_EACH_ACCESS(access, c) {
        bool has_constants = access->key == PLACE_CONSTANT && store.key == PLACE_CONSTANT;
        if (access->key_tag != store.key_tag || (has_constants && access->constant_key != store.constant_key)) continue;
        access->value = NO_REGISTER;
        if (access->tag != tag) access->tag = TAG_NIL;
    }
    recent_end_read(c, recent_begin_read(c, table_slot, key_slot, tag), value_slot);
}

RegisterSet recent_registers(const Compiler *c) {
    RegisterSet registers = 0;
    for (const RecentAccess *access = c->recent; access < c->recent + MAX_RECENT_ACCESSES; access++) {
        if (access->tag != TAG_NIL && access->value != NO_REGISTER) registers |= 1U << access->value;
    }
    return registers;
}

static bool is_among(uint8_t place, RegisterSet registers) {
    return place < REGISTER_COUNT && registers >> place & 1;
}

void recent_forget_registers(Compiler *c, RegisterSet registers) {
    FOR_EACH_ACCESS(access, c) {
        if (is_among(access->value, registers)) access->value = NO_REGISTER;
        if (is_among(access->table, registers) || is_among(access->key, registers)) access->tag = TAG_NIL;
    }
}

void recent_forget_all(Compiler *c) {
    memset(c->recent, 0, sizeof c->recent);
}

bool recent_is_empty(const Compiler *c) {
    for (const RecentAccess *access = c->recent; access < c->recent + MAX_RECENT_ACCESSES; access++) {
        if (access->tag != TAG_NIL) return false;
    }
    return true;
}
