// Shapes and the transitions between them. See shape.h.
#include "vm/object/shape.h"

#include "base/hash.h"
#include "vm/heap/allocate.h"
#include "vm/heap/barrier.h"
#include "vm/object/table.h"

#include <string.h>

enum {
    FIRST_BUCKET_COUNT = 32,
    SMALL_LIST_CAPACITY = 8,
    MAX_ROOT_CHILDREN = 4096,
    MAX_CHILDREN = 64,
    // Records that a decoder builds repeat a few shapes, which are worth making. Dictionaries never repeat, so keys
    // from data may make only a few shapes for each collection.
    MAX_DATA_FIELDS = 16,
    MAX_DATA_CHILDREN = 8,
    MAX_DATA_ALLOWANCE = 512,
    DATA_ALLOWANCE_REFILL = 8,
};

static String *last_key(const Shape *shape) {
    return shape->list->keys[shape->count - 1];
}

static Shape **bucket_of(const TransitionSet *set, const Shape *parent, const String *key) {
    return &set->buckets[(((uintptr_t)parent * HASH_MULTIPLIER >> 32) ^ key->hash) & set->mask];
}

static void transitions_insert(TransitionSet *set, Shape *shape) {
    Shape **bucket = bucket_of(set, shape->parent, last_key(shape));
    shape->next_in_bucket = *bucket;
    *bucket = shape;
}

static void transitions_resize(lua_State *L, uint32_t bucket_count) {
    TransitionSet *set = &L->vm->transitions;
    Shape **buckets = heap_new_block(L, bucket_count * sizeof(Shape *));
    memset(buckets, 0, bucket_count * sizeof(Shape *));
    Shape **old_buckets = set->buckets;
    uint32_t old_count = old_buckets == NULL ? 0 : set->mask + 1;
    set->buckets = buckets;
    set->mask = bucket_count - 1;
    for (uint32_t index = 0; index < old_count; index++) {
        for (Shape *shape = old_buckets[index], *next = NULL; shape != NULL; shape = next) {
            next = shape->next_in_bucket;
            transitions_insert(set, shape);
        }
    }
    heap_free_block(L->vm, old_buckets, old_count * sizeof(Shape *));
}

static void key_list_append(KeyList *list, String *key) {
    uint32_t probe = key->hash;
    while (list->index[probe % KEY_INDEX_SIZE] != NO_SLOT) probe++;
    list->index[probe % KEY_INDEX_SIZE] = list->count;
    list->keys[list->count++] = key;
}

static KeyList *key_list_create(lua_State *L, uint32_t capacity) {
    KeyList *list = (KeyList *)heap_new_object(L, TAG_KEY_LIST, sizeof(KeyList) + capacity * sizeof(String *));
    list->count = 0;
    list->capacity = (uint8_t)capacity;
    memset(list->index, NO_SLOT, sizeof list->index);
    return list;
}

// Returns a list that starts with the keys of `parent` and then `key`: the parent's own, if it can serve.
static KeyList *key_list_extend(lua_State *L, const Shape *parent, String *key) {
    KeyList *list = parent->list;
    uint32_t count = parent->count;
    if (list->count > count && list->keys[count] == key) return list;
    if (list->count > count || list->capacity == count) {
        list = key_list_create(L, count < SMALL_LIST_CAPACITY ? SMALL_LIST_CAPACITY : MAX_SHAPE_FIELDS);
        for (uint32_t slot = 0; slot < count; slot++) key_list_append(list, parent->list->keys[slot]);
    }
    key_list_append(list, key);
    barrier_any(L->vm, &list->header);
    return list;
}

static Shape *shape_create(lua_State *L, KeyList *list) {
    Shape *shape = (Shape *)heap_new_object(L, TAG_SHAPE, sizeof(Shape));
    *shape = (Shape){.header = shape->header, .index_slot = NO_SLOT, .list = list};
    return shape;
}

Shape *shape_find_child(const Vm *vm, const Shape *parent, const String *key) {
    Shape *shape = *bucket_of(&vm->transitions, parent, key);
    while (shape != NULL &&
           (shape->parent != parent || last_key(shape) != key || object_is_dead(&vm->heap, &shape->header)))
        shape = shape->next_in_bucket;
    return shape;
}

static bool admits_new_child(TransitionSet *set, const Shape *parent, KeyOrigin origin) {
    if (parent->count == MAX_SHAPE_FIELDS) return false;
    if (origin == KEY_FROM_CONSTRUCTOR) return true;
    bool is_root = parent->count == 0;
    if (set->count >= MAX_SHAPES || parent->child_count >= (is_root ? MAX_ROOT_CHILDREN : MAX_CHILDREN)) return false;
    if (origin == KEY_FROM_CODE) return true;
    if (set->data_allowance == 0 || parent->count >= MAX_DATA_FIELDS) return false;
    if (!is_root && parent->child_count >= MAX_DATA_CHILDREN) return false;
    set->data_allowance--;
    return true;
}

// `before` may be `shape` itself.
static void describe_added_key(const Vm *vm, Shape *shape, const Shape *before, const String *key) {
    shape->metamethods = before->metamethods | (key->header.extra != 0 ? 1U << (key->header.extra - 1) : 0);
    shape->index_slot = key == vm->metamethod_keys[META_INDEX] ? before->count : before->index_slot;
    shape->count = (uint8_t)(before->count + 1);
    shape->node_budget = (uint16_t)round_up_to_power_of_two(shape->count);
}

static Shape *create_child(lua_State *L, Shape *parent, String *key) {
    Vm *vm = L->vm;
    TransitionSet *set = &vm->transitions;
    if (set->count > set->mask) transitions_resize(L, 2 * (set->mask + 1));
    KeyList *list = key_list_extend(L, parent, key);
    vm->newest_shape = &list->header;
    Shape *shape = shape_create(L, list);
    shape->parent = parent;
    describe_added_key(vm, shape, parent, key);
    shape->sure_budget = SURE_BUDGET_UNKNOWN;
    if (parent->child_count < UINT16_MAX) parent->child_count++;
    transitions_insert(set, shape);
    set->count++;
    set->has_young = true;
    return shape;
}

Shape *shape_add_key(lua_State *L, Shape *parent, String *key, KeyOrigin origin) {
    Vm *vm = L->vm;
    Shape *shape = shape_find_child(vm, parent, key);
    if (shape == NULL) {
        if (!admits_new_child(&vm->transitions, parent, origin)) return NULL;
        // The parent may be rooted only as the newest shape, which is about to change.
        vm->newest_parent = parent;
        shape = create_child(L, parent, key);
        vm->newest_parent = NULL;
    }
    vm->newest_shape = &shape->header;
    return shape;
}

Shape *shape_create_private(lua_State *L, uint32_t capacity) {
    KeyList *list = key_list_create(L, capacity);
    L->vm->newest_shape = &list->header;
    Shape *shape = shape_create(L, list);
    shape->sure_budget = SURE_BUDGET_NONE; // only a shape with a parent can work it out
    L->vm->newest_shape = &shape->header;
    return shape;
}

void shape_extend_private(Vm *vm, Shape *shape, String *key) {
    key_list_append(shape->list, key);
    barrier_any(vm, &shape->list->header);
    describe_added_key(vm, shape, shape, key);
}

void shapes_create(lua_State *L) {
    Vm *vm = L->vm;
    transitions_resize(L, FIRST_BUCKET_COUNT);
    vm->transitions.data_allowance = MAX_DATA_ALLOWANCE;
    KeyList *no_keys = key_list_create(L, 0);
    vm->empty_shape = shape_create(L, no_keys);
    vm->hash_shape = shape_create(L, no_keys);
    vm->hash_shape->metamethods = UINT32_MAX;
}

void shapes_destroy(Vm *vm) {
    heap_free_block(vm, vm->transitions.buckets, ((size_t)vm->transitions.mask + 1) * sizeof(Shape *));
}

void shapes_begin_pruning(Vm *vm, bool young_only) {
    TransitionSet *set = &vm->transitions;
    if (set->data_allowance < MAX_DATA_ALLOWANCE) set->data_allowance += DATA_ALLOWANCE_REFILL;
    set->next_to_prune = young_only && !set->has_young ? UINT32_MAX : 0;
    set->has_young = false;
}

// If the set doubles meanwhile, no shape moves to a lower bucket.
bool shapes_prune(Vm *vm, size_t work) {
    enum { WORK_PER_SHAPE = 8 };
    TransitionSet *set = &vm->transitions;
    uint32_t index = set->next_to_prune;
    size_t done = 0;
    for (; index <= set->mask && done < work; index++, done++) {
        for (Shape **link = &set->buckets[index]; *link != NULL; done += WORK_PER_SHAPE) {
            Shape *shape = *link;
            if (!object_is_dead(&vm->heap, &shape->header)) {
                link = &shape->next_in_bucket;
                continue;
            }
            *link = shape->next_in_bucket;
            if (shape->parent->child_count > 0) shape->parent->child_count--;
            set->count--;
        }
    }
    vm->heap.work_done += done;
    set->next_to_prune = index <= set->mask ? index : UINT32_MAX;
    return index > set->mask;
}
