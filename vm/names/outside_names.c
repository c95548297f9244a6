// See outside_names.h.
#include "vm/names/outside_names.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_PROBES = 1024, MAX_FIELDS = 16384, TABLE_BUDGET = 4096, MAX_PATH_KEYS = 3 };

#define PEEK(variable, address) memory_reader_copy(reader, &(variable), address, sizeof(variable))

static bool peek_map(const MemoryReader *reader, const AddressMap *map, uintptr_t key, uint32_t *out_value) {
    size_t slot = address_map_home(map, key);
    for (uintptr_t other, probes = 0; map->count > 0 && probes < MAX_PROBES; probes++) {
        if (!PEEK(other, map->keys + slot) || other == 0) break;
        if (other == key) return PEEK(*out_value, map->values + slot);
        slot = (slot + 1) & (map->capacity - 1);
    }
    return false;
}

bool outside_names_find_known(const MemoryReader *reader, const NameIndex *index, OutsideFunction function,
                              OutsideName *out) {
    NameIndex copy;
    Object header;
    uint32_t position;
    Name name;
    if (index == NULL || !PEEK(copy, index)) return false;
    if (function.value.tag == TAG_C_CLOSURE) {
        const Object *closure = function.value.as.object;
        if (!PEEK(header, closure) || !(header.flags & FLAG_NAMED)) return false;
        if (!peek_map(reader, &copy.by_object, (uintptr_t)closure, &position)) return false;
    } else if (!peek_map(reader, &copy.by_function, (uintptr_t)function.address, &position)) {
        return false;
    }
    if (!PEEK(name, name_index_get(&copy, position))) return false;
    out->identity = name.identity;
    // A byte at a time, since the text may end where its page does.
    for (size_t length = 0; length < sizeof out->text && PEEK(out->text[length], name.text + length); length++) {
        if (out->text[length] == '\0') return length > 0;
    }
    return false;
}

bool outside_names_read_string(const MemoryReader *reader, const String *string, char out[MAX_NAME_BYTES]) {
    size_t length;
    if (!PEEK(length, (const char *)string + offsetof(String, length))) return false;
    if (length >= MAX_NAME_BYTES) length = MAX_NAME_BYTES - 1;
    out[length] = '\0';
    return memory_reader_copy(reader, out, (const char *)string + offsetof(String, bytes), length);
}

typedef struct OutsideSearch {
    const MemoryReader *reader;
    const Shape *hash_shape;
    OutsideFunction wanted;
    int32_t table_budget;
    const String *keys[MAX_PATH_KEYS]; // that lead to the table in progress
    OutsideName *best;
    Rank best_rank;
} OutsideSearch;

static bool peek_shaped_fields(const MemoryReader *reader, const Table *table, Node *fields, uint32_t *out_count) {
    Shape shape;
    String *keys[MAX_SHAPE_FIELDS];
    Value values[MAX_SHAPE_FIELDS];
    if (!PEEK(shape, table->shape) || shape.count == 0 || shape.count > MAX_SHAPE_FIELDS ||
        !memory_reader_copy(reader, (void *)keys, (const char *)shape.list + offsetof(KeyList, keys),
                            shape.count * sizeof(String *)) ||
        !memory_reader_copy(reader, values, table->fields, shape.count * sizeof *values))
        return false;
    for (uint32_t slot = 0; slot < shape.count; slot++) {
        fields[slot] = (Node){values[slot], {.string = keys[slot]}};
        fields[slot].value.key_tag = TAG_SHORT_STRING;
    }
    *out_count = shape.count;
    return true;
}

// Returns the entries outside a table's array, for the caller to free. `*out_count` is 0 if they cannot be read.
static Node *peek_fields(OutsideSearch *search, const Table *address, uint32_t *out_count) {
    const MemoryReader *reader = search->reader;
    Table table;
    *out_count = 0;
    if (search->table_budget-- <= 0 || !PEEK(table, address)) return NULL;
    bool is_hash = table.shape == search->hash_shape;
    if (is_hash && table.node_mask >= MAX_FIELDS) return NULL;
    uint32_t capacity = is_hash ? table.node_mask + 1 : MAX_SHAPE_FIELDS;
    Node *fields = malloc(capacity * sizeof *fields);
    if (fields != NULL && !is_hash) peek_shaped_fields(reader, &table, fields, out_count);
    if (fields != NULL && is_hash && memory_reader_copy(reader, fields, table.nodes, capacity * sizeof *fields))
        *out_count = capacity;
    return fields;
}

static void offer(OutsideSearch *search, uint32_t key_count, Rank rank) {
    OutsideName name = {.identity = rank == RANK_METHOD ? (uintptr_t)search->wanted.address : 0};
    for (uint32_t index = 0; index < key_count; index++) {
        char key[MAX_NAME_BYTES];
        if (!outside_names_read_string(search->reader, search->keys[index], key)) return;
        if (rank == RANK_METHOD && index == 1 && key_count == 3) {
            if (strcmp(key, "__index") != 0) return;
        } else if (index == 0 && strcmp(key, LUA_GNAME) == 0) {
            if (key_count == 2) rank = RANK_GLOBAL;
        } else {
            size_t length = strlen(name.text);
            const char *separator = length == 0 ? "" : rank == RANK_METHOD ? ":" : ".";
            if (snprintf(name.text + length, sizeof name.text - length, "%s%s", separator, key) >=
                (int)(sizeof name.text - length))
                return;
        }
    }
    bool is_first = search->best->text[0] == '\0';
    if (is_first ||
        (rank != search->best_rank ? rank < search->best_rank : strlen(name.text) < strlen(search->best->text))) {
        *search->best = name;
        search->best_rank = rank;
    }
}

// Looks for the function at the end of exactly `key_count` keys, of which `depth` have led to `table`.
static void search_paths(OutsideSearch *search, const Table *table, uint32_t depth, uint32_t key_count, Rank rank) {
    uint32_t count;
    Node *fields = peek_fields(search, table, &count);
    for (uint32_t slot = 0; slot < count; slot++) {
        const Value *value = &fields[slot].value, *wanted = &search->wanted.value;
        if (value->key_tag != TAG_SHORT_STRING) continue;
        search->keys[depth] = fields[slot].key.string;
        if (depth + 1 < key_count) {
            if (value->tag == TAG_TABLE) search_paths(search, value->as.table, depth + 1, key_count, rank);
        } else if (value->tag == wanted->tag && value->as.bits == wanted->as.bits) {
            offer(search, key_count, rank);
        }
    }
    free(fields);
}

static const Table *find_loaded(OutsideSearch *search, const Table *registry) {
    uint32_t count;
    Node *fields = peek_fields(search, registry, &count);
    const Table *loaded = NULL;
    for (uint32_t slot = 0; slot < count && loaded == NULL; slot++) {
        char key[MAX_NAME_BYTES];
        if (fields[slot].value.key_tag == TAG_SHORT_STRING && fields[slot].value.tag == TAG_TABLE &&
            outside_names_read_string(search->reader, fields[slot].key.string, key) &&
            strcmp(key, LUA_LOADED_TABLE) == 0)
            loaded = fields[slot].value.as.table;
    }
    free(fields);
    return loaded;
}

bool outside_names_search(const MemoryReader *reader, const Vm *vm, OutsideFunction function, OutsideName *out) {
    OutsideSearch search = {.reader = reader, .wanted = function, .table_budget = TABLE_BUDGET, .best = out};
    Value registry;
    *out = (OutsideName){0};
    if (!memory_reader_copy(reader, (void *)&search.hash_shape, (const void *)&vm->hash_shape, sizeof(Shape *)) ||
        !PEEK(registry, &vm->registry) || registry.tag != TAG_TABLE)
        return false;
    const Table *loaded = find_loaded(&search, registry.as.table);
    const struct {
        const Table *root;
        uint32_t key_count;
        Rank rank;
    } places[] = {{loaded, 2, RANK_C_MODULE},
                  {registry.as.table, 2, RANK_METHOD},
                  {registry.as.table, 3, RANK_METHOD},
                  {loaded, 3, RANK_NESTED}};
    for (size_t index = 0; index < sizeof places / sizeof *places && out->text[0] == '\0'; index++) {
        if (places[index].root != NULL)
            search_paths(&search, places[index].root, 0, places[index].key_count, places[index].rank);
    }
    return out->text[0] != '\0';
}
