// Weak tables. See weak.h.
#include "vm/heap/weak.h"

#include "vm/heap/mark.h"

#include <string.h>

unsigned table_weakness(const Vm *vm, const Table *table) {
    const Value *mode = metatable_find(vm, table->metatable, META_MODE);
    if (mode == NULL || mode->tag != TAG_SHORT_STRING) return 0;
    const char *text = mode->as.string->bytes;
    return (strchr(text, 'k') != NULL ? WEAK_KEYS : 0) | (strchr(text, 'v') != NULL ? WEAK_VALUES : 0);
}

static void mark_part(Heap *heap, const Value *value, bool is_weak) {
    if (!is_weak || value_is_string(value)) mark_value(heap, value);
}

bool weak_scan_values(Heap *heap, const Value *values, size_t count, unsigned weakness) {
    bool may_clear = false;
    for (size_t index = 0; index < count; index++) {
        mark_part(heap, &values[index], weakness & WEAK_VALUES);
        may_clear |= weak_value_is_unreached(&values[index]);
    }
    return may_clear;
}

// A string key is marked only when its entry is known to stay, so that it dies with one whose value is cleared.
static void settle_key(Heap *heap, Node *node) {
    if (value_is_nil(&node->value)) {
        node_forget_key(node);
        heap->vacant_bytes += sizeof(Node);
    } else if (tag_is_object(node->value.key_tag)) {
        mark_object(heap, node->key.object);
    }
}

bool weak_scan_node(Heap *heap, Node *node, unsigned weakness) {
    if (value_is_nil(&node->value)) {
        node_forget_key(node);
        return false;
    }
    if (!(weakness & WEAK_KEYS) && node->value.key_tag > TAG_LONG_STRING) mark_object(heap, node->key.object);
    bool key_is_unreached = weak_key_is_unreached(node);
    mark_part(heap, &node->value, (weakness & WEAK_VALUES) || key_is_unreached);
    if (key_is_unreached || weak_value_is_unreached(&node->value)) return true;
    settle_key(heap, node);
    return false;
}

bool weak_scan_table(Vm *vm, Table *table) {
    Heap *heap = &vm->heap;
    unsigned weakness = table_weakness(vm, table);
    ObjectList *listed = &heap->weak_tables;
    if (weakness == 0 || (heap->is_atomic && !object_list_reserve(heap, listed, listed->count + 1))) return false;
    bool may_clear = weak_scan_values(heap, table->array, table->array_capacity, weakness);
    may_clear |= weak_scan_values(heap, table->fields, table->shape->count, weakness);
    size_t vacant_count = 0;
    for (size_t index = 0, count = table_node_count(vm, table); index < count; index++) {
        vacant_count += value_is_nil(&table->nodes[index].value);
        may_clear |= weak_scan_node(heap, &table->nodes[index], weakness);
    }
    if (!may_clear) {
        heap->vacant_bytes += vacant_count * sizeof(Node);
    } else if (heap->is_atomic) {
        listed->items[listed->count++] = &table->header;
    } else {
        mark_defer(heap, &heap->deferred_weak, &table->header);
    }
    return true;
}

bool weak_entries_add(Heap *heap, WeakEntry entry) {
    enum { FIRST_CAPACITY = 64 };
    WeakEntryList *list = &heap->weak_entries;
    if (list->count == list->capacity) {
        size_t capacity = list->capacity == 0 ? FIRST_CAPACITY : 2 * list->capacity;
        WeakEntry *items = heap_host_resize(heap, list->items, list->capacity * sizeof entry, capacity * sizeof entry);
        if (items == NULL) return false;
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = entry;
    return true;
}

void weak_entries_destroy(Heap *heap) {
    WeakEntryList *list = &heap->weak_entries;
    if (list->items != NULL) heap_host_resize(heap, list->items, list->capacity * sizeof(WeakEntry), 0);
    *list = (WeakEntryList){0};
}

void weak_entries_check_modes(Vm *vm) {
    Heap *heap = &vm->heap;
    unsigned weakness = 0;
    for (size_t position = 0; position < heap->weak_entries.count; position++) {
        WeakEntry *entry = &heap->weak_entries.items[position];
        if (position == 0 || entry->table != entry[-1].table) weakness = table_weakness(vm, entry->table);
        if (weakness == entry->weakness) continue;
        entry->weakness = (uint8_t)weakness;
        entry->waits_for_key = false; // the whole table is looked at instead
        if (object_is_black(&entry->table->header)) mark_defer(heap, &heap->gray, &entry->table->header);
    }
}

static Value *entry_slot(const Vm *vm, const WeakEntry *entry) {
    if (entry->node < table_node_count(vm, entry->table) && entry->key_tag > TAG_LONG_STRING) {
        Node *node = &entry->table->nodes[entry->node];
        if (node->value.key_tag == entry->key_tag && node->key.object == entry->key.object) return &node->value;
    }
    return table_find(vm, entry->table, &(Value){.as = entry->key, .tag = entry->key_tag});
}

Node *weak_entry_node(const Vm *vm, const WeakEntry *entry) {
    return tag_is_object(entry->key_tag) && table_is_hash(vm, entry->table) ? (Node *)entry_slot(vm, entry) : NULL;
}

static bool node_exposes_garbage(const Node *node) {
    return !value_is_nil(&node->value) && weak_key_is_unreached(node) && !(node->key.object->flags & FLAG_FINALIZABLE);
}

bool weak_keys_expose_garbage(Vm *vm) {
    Heap *heap = &vm->heap;
    for (size_t position = 0; position < heap->weak_entries.count; position++) {
        const WeakEntry *entry = weak_entry_at(heap, position);
        const Node *node = entry->weakness & WEAK_KEYS ? weak_entry_node(vm, entry) : NULL;
        if (node != NULL && node_exposes_garbage(node)) return true;
    }
    for (size_t position = 0; position < heap->weak_tables.count; position++) {
        const Table *table = (const Table *)heap->weak_tables.items[position];
        if (!(table_weakness(vm, table) & WEAK_KEYS)) continue;
        for (size_t index = 0; index < table_node_count(vm, table); index++) {
            if (node_exposes_garbage(&table->nodes[index])) return true;
        }
    }
    return false;
}

static void clear_if_unreached(Value *value) {
    if (weak_value_is_unreached(value)) value_set_nil(value);
}

// Clearing one table must not change how another counts as weak: `__mode` is a string, so it cannot.
void weak_clear_values(Vm *vm, size_t first) {
    Heap *heap = &vm->heap;
    for (size_t position = 0; position < heap->weak_entries.count; position++) {
        if (!(heap->weak_entries.items[position].weakness & WEAK_VALUES)) continue;
        Value *slot = entry_slot(vm, weak_entry_at(heap, position));
        if (slot != NULL) clear_if_unreached(slot);
    }
    for (size_t position = first; position < heap->weak_tables.count; position++) {
        Table *table = (Table *)heap->weak_tables.items[position];
        if (!(table_weakness(vm, table) & WEAK_VALUES)) continue;
        for (uint32_t index = 0; index < table->array_capacity; index++) clear_if_unreached(&table->array[index]);
        for (uint32_t index = 0; index < table->shape->count; index++) clear_if_unreached(&table->fields[index]);
        for (size_t index = 0; index < table_node_count(vm, table); index++)
            clear_if_unreached(&table->nodes[index].value);
    }
}

static void clear_key(Heap *heap, Node *node) {
    if (weak_key_is_unreached(node)) value_set_nil(&node->value);
    settle_key(heap, node);
}

void weak_clear_keys(Vm *vm) {
    enum { WORK_PER_ENTRY = 4 };
    Heap *heap = &vm->heap;
    heap->work_done += WORK_PER_ENTRY * heap->weak_entries.count;
    for (size_t position = 0; position < heap->weak_entries.count; position++) {
        Node *node = weak_entry_node(vm, weak_entry_at(heap, position));
        if (node != NULL) clear_key(heap, node);
    }
    heap->weak_entries.count = 0;
    while (heap->weak_tables.count > 0) {
        Table *table = (Table *)heap->weak_tables.items[--heap->weak_tables.count];
        for (size_t index = 0; index < table_node_count(vm, table); index++) clear_key(heap, &table->nodes[index]);
    }
}
