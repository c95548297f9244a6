// See name_index.h.
#include "vm/names/name_index.h"

#include "base/grow.h"
#include "base/hash.h"

#include <stdio.h>

// For programs that keep making new names or closures. The host may give more, since it knows what it is doing.
enum { MAX_FOUND_NAMES = 1 << 16, MAX_GIVEN_NAMES = 1 << 20 };

NameIndex *name_index_create(void) {
    NameIndex *index = calloc(1, sizeof *index);
    if (index != NULL) index->standard_range = standard_names_measure();
    return index;
}

void name_index_destroy(NameIndex *index) {
    if (index == NULL) return;
    for (uint32_t position = 0; position < index->count; position++) free((char *)index->names[position].text);
    free(index->names);
    address_map_clear(&index->by_hash);
    address_map_clear(&index->by_function);
    address_map_clear(&index->by_object);
    address_map_clear(&index->by_upvalues);
    free(index);
}

// Returns 0 unless the closure is told from others by a pointer, and holds no object, whose address could be reused.
static uintptr_t hash_upvalues(const CClosure *closure) {
    uint64_t hash = (uintptr_t)closure->function;
    bool has_pointer = false;
    for (const Value *upvalue = closure->upvalues; upvalue < closure->upvalues + closure->header.extra; upvalue++) {
        if (value_type(upvalue) != LUA_TLIGHTUSERDATA && !value_is_nil(upvalue)) return 0;
        has_pointer = has_pointer || !value_is_nil(upvalue);
        hash = hash_mix(hash ^ (value_is_nil(upvalue) ? 0 : upvalue->as.bits), HASH_MULTIPLIER);
    }
    return has_pointer ? hash | 1 : 0;
}

bool functions_are_alike(const Value *left, const Value *right) {
    if (value_c_function(left) != value_c_function(right)) return false;
    if (left->tag != TAG_C_CLOSURE || right->tag != TAG_C_CLOSURE) return left->tag == right->tag;
    uintptr_t hash = hash_upvalues(left->as.c_closure);
    return left->as.object == right->as.object || (hash != 0 && hash == hash_upvalues(right->as.c_closure));
}

uint32_t *name_index_find_object(const NameIndex *index, const Object *object) {
    return index != NULL && object->flags & FLAG_NAMED ? address_map_find(&index->by_object, (uintptr_t)object) : NULL;
}

uint32_t *name_index_find_function(const NameIndex *index, const Value *function) {
    if (index == NULL) return NULL;
    if (function->tag != TAG_C_CLOSURE)
        return address_map_find(&index->by_function, (uintptr_t)value_c_function(function));
    uint32_t *position = name_index_find_object(index, function->as.object);
    uintptr_t hash = position == NULL ? hash_upvalues(function->as.c_closure) : 0;
    return hash != 0 ? address_map_find(&index->by_upvalues, hash) : position;
}

static size_t limit_for(Rank rank) {
    return rank == RANK_GIVEN ? MAX_GIVEN_NAMES : MAX_FOUND_NAMES;
}

static bool store(NameIndex *index, Name name, uint32_t *out_position) {
    uintptr_t hash = hash_fnv(name.identity * HASH_MULTIPLIER + name.rank, name.text, strlen(name.text)) | 1;
    const uint32_t *known = address_map_find(&index->by_hash, hash);
    const Name *old = known != NULL ? &index->names[*known] : NULL;
    if (old != NULL && old->rank == name.rank && old->identity == name.identity && strcmp(old->text, name.text) == 0) {
        *out_position = *known;
        return true;
    }
    if (index->count >= limit_for(name.rank)) return false;
    Name *names = grow_array(index->names, index->count, &index->capacity, sizeof(Name));
    if (names == NULL) return false;
    index->names = names;
    name.text = strdup(name.text);
    if (name.text == NULL) return false;
    index->names[index->count] = name;
    address_map_put(&index->by_hash, hash, index->count);
    *out_position = index->count++;
    return true;
}

static bool put_within(AddressMap *map, uintptr_t key, uint32_t position, size_t limit) {
    return (map->count < limit || address_map_find(map, key) != NULL) && address_map_put(map, key, position);
}

static bool attach(NameIndex *index, const Value *value, Name name, uint32_t mark) {
    uint32_t position;
    if (!store(index, name, &position)) return false;
    position |= mark;
    if (!tag_is_object(value->tag))
        return address_map_put(&index->by_function, (uintptr_t)value_c_function(value), position);
    // The addresses that a heap uses are bounded by its size, and so are the dead objects in the map.
    size_t limit = name.rank == RANK_GIVEN ? SIZE_MAX : MAX_FOUND_NAMES;
    if (!put_within(&index->by_object, (uintptr_t)value->as.object, position, limit)) return false;
    value->as.object->flags |= FLAG_NAMED;
    uintptr_t hash = value->tag == TAG_C_CLOSURE ? hash_upvalues(value->as.c_closure) : 0;
    if (hash != 0) put_within(&index->by_upvalues, hash, position, MAX_FOUND_NAMES);
    return true;
}

// The order is total, so that the name does not depend on the order of a traversal.
static bool is_better(Name name, const Name *present) {
    if (name.rank != present->rank) return name.rank < present->rank;
    size_t length = strlen(name.text), present_length = strlen(present->text);
    return length != present_length ? length < present_length : strcmp(name.text, present->text) < 0;
}

static bool is_of_another_class(Name name, const Name *present) {
    return name.rank == RANK_METHOD && present->rank == RANK_METHOD &&
           (name.class_length != present->class_length || memcmp(name.text, present->text, name.class_length) != 0);
}

bool name_index_offer_standard(NameIndex *index, const Value *function) {
    uintptr_t address = (uintptr_t)value_c_function(function);
    char text[STANDARD_NAME_BYTES];
    return address >= index->standard_range.lowest && address <= index->standard_range.highest &&
           standard_names_find(value_c_function(function), text) &&
           attach(index, function, (Name){.text = text, .rank = RANK_STANDARD}, 0);
}

bool name_index_offer(NameIndex *index, const Value *function, Name name) {
    uint32_t *position = name_index_find_function(index, function);
    if (position == NULL) return name_index_offer_standard(index, function) || attach(index, function, name, 0);
    const Name *present = name_index_get(index, *position);
    if (is_of_another_class(name, present)) *position |= NAME_IS_SHARED;
    return is_better(name, present) &&
           attach(index, function, name, name.rank == RANK_METHOD ? *position & NAME_IS_SHARED : 0);
}

bool name_index_give(NameIndex *index, const Value *value, const char *text) {
    char start[MAX_NAME_BYTES];
    snprintf(start, sizeof start, "%s", text);
    return attach(index, value, (Name){start, (uintptr_t)value_c_function(value), RANK_GIVEN, 0}, 0);
}
