// Scanning large tables. See large_table.h.
#include "vm/heap/large_table.h"

#include "vm/heap/mark.h"
#include "vm/heap/weak.h"

enum {
    SLICE_NODES = SLICE_SLOTS / 2,
    // If more than this share of a weak table's slots is unreached, reading it all is quicker than looking those up.
    MAX_UNREACHED_DIVISOR = 8,
};

static uint64_t smaller(uint64_t left, uint64_t right) {
    return left < right ? left : right;
}

void large_tables_drop_scan(Heap *heap) {
    heap->weak_entries.count = heap->table_scan.first_weak_entry;
    heap->table_scan.table = NULL;
}

// If the entry cannot be listed, the whole table is deferred. Returns whether the scan goes on.
static bool list_weak_entry(Vm *vm, WeakEntry entry) {
    Heap *heap = &vm->heap;
    const TableScan *scan = &heap->table_scan;
    Table *table = entry.table = scan->table;
    entry.weakness = (uint8_t)scan->weakness;
    if (heap->weak_entries.count - scan->first_weak_entry < table_slot_count(vm, table) / MAX_UNREACHED_DIVISOR &&
        weak_entries_add(heap, entry))
        return true;
    large_tables_drop_scan(heap);
    mark_defer(heap, &heap->deferred_weak, &table->header);
    return false;
}

static void scan_fields(Vm *vm, const Table *table, unsigned weakness) {
    for (uint32_t slot = 0; slot < table->shape->count; slot++) {
        if (weak_scan_values(&vm->heap, &table->fields[slot], 1, weakness) &&
            !list_weak_entry(vm,
                             (WeakEntry){.key.string = table->shape->list->keys[slot], .key_tag = TAG_SHORT_STRING}))
            return;
    }
}

static void begin_scan(Vm *vm, Table *table) {
    Heap *heap = &vm->heap;
    mark_object(heap, &table->shape->header);
    if (table->metatable != NULL) mark_object(heap, &table->metatable->header);
    unsigned weakness = table_weakness(vm, table);
    // So early, hardly anything in a weak table would have been reached.
    if (weakness != 0 && heap->mark_round == 0) {
        mark_defer(heap, &heap->deferred_weak, &table->header);
        return;
    }
    table->header.color = COLOR_BLACK;
    heap->table_scan = (TableScan){.table = table,
                                   .weakness = weakness,
                                   .free_cursor = table_is_hash(vm, table) ? table_hash(table)->free_cursor : 0,
                                   .first_weak_entry = heap->weak_entries.count};
    scan_fields(vm, table, weakness);
}

static size_t scan_nodes(Vm *vm, Node *nodes, size_t count, unsigned weakness) {
    if (weakness == 0) return mark_nodes(&vm->heap, nodes, count);
    for (Node *node = nodes; node < nodes + count; node++) {
        if (value_is_nil(&node->value)) vm->heap.vacant_bytes += sizeof(Node);
        if (!weak_scan_node(&vm->heap, node, weakness)) continue;
        WeakEntry entry = {.key = node->key,
                           .key_tag = node->value.key_tag,
                           .waits_for_key = weakness == WEAK_KEYS && weak_value_is_unreached(&node->value),
                           .node = (uint32_t)(node - vm->heap.table_scan.table->nodes)};
        if (!list_weak_entry(vm, entry)) break;
    }
    return 2 * count;
}

static size_t scan_hash_slice(Vm *vm, TableScan *scan) {
    Table *table = scan->table;
    size_t node_count = table_node_count(vm, table);
    if (scan->next_node < node_count) {
        uint32_t count = (uint32_t)smaller(SLICE_NODES, node_count - scan->next_node);
        scan->next_node += count;
        return scan_nodes(vm, table->nodes + scan->next_node - count, count, scan->weakness);
    }
    if (node_count > 0 && scan->free_cursor > table_hash(table)->free_cursor) {
        uint32_t count = (uint32_t)smaller(SLICE_NODES, scan->free_cursor - table_hash(table)->free_cursor);
        scan->free_cursor -= count;
        return scan_nodes(vm, table->nodes + scan->free_cursor, count, scan->weakness);
    }
    scan->has_scanned_nodes = true;
    scan->items_left = table->array_capacity;
    return 1;
}

static size_t scan_array_slice(Vm *vm, TableScan *scan) {
    const Value *array = scan->table->array;
    uint64_t end = smaller(scan->items_left, scan->table->array_capacity);
    uint64_t first = end - smaller(SLICE_SLOTS, end);
    scan->items_left = first;
    if (scan->weakness & WEAK_VALUES) {
        for (uint64_t index = first; index < end; index++) {
            if (weak_scan_values(&vm->heap, &array[index], 1, scan->weakness) &&
                !list_weak_entry(vm, (WeakEntry){.key.bits = index + 1, .key_tag = TAG_INTEGER}))
                break;
        }
    } else if (end > 0) {
        mark_values(&vm->heap, array + first, end - first);
    }
    if (first == 0) scan->table = NULL;
    return end - first + 1;
}

size_t large_tables_scan_slice(Vm *vm) {
    Heap *heap = &vm->heap;
    TableScan *scan = &heap->table_scan;
    if (scan->table != NULL) return scan->has_scanned_nodes ? scan_array_slice(vm, scan) : scan_hash_slice(vm, scan);
    begin_scan(vm, (Table *)heap->large_tables.items[--heap->large_tables.count]);
    return MAX_SHAPE_FIELDS;
}

// Once the hash has been scanned, it can gain entries that have not been only from an array that shrinks.
bool large_tables_allow_new_layout(const Heap *heap, const Table *table) {
    const TableScan *scan = &heap->table_scan;
    return scan->table != table || (scan->has_scanned_nodes && scan->items_left <= table->array_capacity);
}

// The total shift is limited, so that a program cannot keep the scan from ending.
bool large_tables_follow_move(Heap *heap, const Table *table, uint64_t from, uint64_t to) {
    TableScan *scan = &heap->table_scan;
    if (scan->table != table || !scan->has_scanned_nodes || to <= from || from >= scan->items_left) return true;
    scan->items_left = smaller(scan->items_left + (to - from), table->array_capacity);
    scan->shift += to - from;
    return scan->shift <= table->array_capacity;
}
