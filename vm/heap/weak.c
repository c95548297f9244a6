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

bool weak_scan_table(Vm *vm, Table *table) {
    Heap *heap = &vm->heap;
    unsigned weakness = table_weakness(vm, table);
    if (weakness == 0) return false;
    if (!heap->is_atomic) {
        mark_defer(heap, &heap->gray_again, &table->header);
    } else if (!object_list_push(heap, &heap->weak_tables, &table->header)) {
        return false;
    }
    bool has_weak_values = weakness & WEAK_VALUES;
    for (uint32_t index = 0; index < table->array_capacity; index++)
        mark_part(heap, &table->array[index], has_weak_values);
    for (uint32_t index = 0; index < table->shape->count; index++)
        mark_part(heap, &table->fields[index], has_weak_values);
    for (size_t index = 0; index < table_node_count(vm, table); index++) {
        Node *node = &table->nodes[index];
        if (value_is_nil(&node->value)) {
            node_forget_key(node);
            continue;
        }
        if (!(weakness & WEAK_KEYS) && node->value.key_tag > TAG_LONG_STRING) mark_object(heap, node->key.object);
        mark_part(heap, &node->value, has_weak_values || weak_key_is_unreached(node));
    }
    return true;
}

static void clear_if_unreached(Value *value) {
    if (weak_value_is_unreached(value)) value_set_nil(value);
}

// Clearing one table must not change how another counts as weak: `__mode` is a string, so it cannot.
void weak_clear_values(Vm *vm, size_t first) {
    const ObjectList *tables = &vm->heap.weak_tables;
    for (size_t position = first; position < tables->count; position++) {
        Table *table = (Table *)tables->items[position];
        if (!(table_weakness(vm, table) & WEAK_VALUES)) continue;
        for (uint32_t index = 0; index < table->array_capacity; index++) clear_if_unreached(&table->array[index]);
        for (uint32_t index = 0; index < table->shape->count; index++) clear_if_unreached(&table->fields[index]);
        for (size_t index = 0; index < table_node_count(vm, table); index++) {
            Node *node = &table->nodes[index];
            clear_if_unreached(&node->value);
            if (value_is_nil(&node->value)) node_forget_key(node);
        }
    }
}

void weak_clear_keys(Vm *vm) {
    vm->heap.vacant_bytes = 0;
    const ObjectList *tables = &vm->heap.weak_tables;
    for (size_t position = 0; position < tables->count; position++) {
        Table *table = (Table *)tables->items[position];
        for (size_t index = 0; index < table_node_count(vm, table); index++) {
            Node *node = &table->nodes[index];
            if (weak_key_is_unreached(node)) value_set_nil(&node->value);
            if (value_is_nil(&node->value)) {
                node_forget_key(node);
                vm->heap.vacant_bytes += sizeof(Node);
            }
            // A string key is marked only now, so that it dies with an entry whose value was cleared.
            if (tag_is_object(node->value.key_tag)) mark_object(&vm->heap, node->key.object);
        }
    }
}
