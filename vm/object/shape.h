// Shapes: the shared layouts of tables whose keys, outside the array, are all short strings.
//
// Invariants:
//   - A shape in use never changes. Adding a key leads to another shape; nothing leads back.
//   - A shape holds its parent and its keys strongly. The transitions to its children are weak.
//   - A shape and its ancestors share one key list, of which each shape owns a prefix.
#ifndef TYCHO_VM_OBJECT_SHAPE_H
#define TYCHO_VM_OBJECT_SHAPE_H

#include "vm/object/strings.h"

enum { MAX_SHAPES = 1 << 16, MAX_SHAPE_FIELDS = 32, KEY_INDEX_SIZE = 64, NO_SLOT = 0xFF };

// Values of `sure_budget` that no table has.
enum { SURE_BUDGET_NONE = UINT16_MAX - 1, SURE_BUDGET_UNKNOWN = UINT16_MAX };

typedef struct KeyList {
    Object header;
    uint8_t count;
    uint8_t capacity;
    uint8_t index[KEY_INDEX_SIZE]; // open-addressed by a key's hash: its slot, or NO_SLOT
    String *keys[];
} KeyList;

struct Shape {
    Object header;
    uint8_t count;
    uint8_t index_slot; // of "__index", or NO_SLOT
    uint16_t child_count;
    uint32_t metamethods; // bit n is clear if Metamethod n is surely not a key
    uint16_t node_budget; // of a table that a constructor makes with these keys
    uint16_t sure_budget; // any table with this many nodes has one for each key; see table_budget.h
    KeyList *list;
    Shape *parent;
    Shape *next_in_bucket;
};

// Every transition of a VM, hashed by parent and key.
typedef struct TransitionSet {
    Shape **buckets;
    uint32_t mask;
    uint32_t count;
    uint32_t data_allowance; // how many more shapes KEY_FROM_DATA may make; each collection adds a few
    uint32_t next_to_prune;  // the first bucket that may hold dead shapes, or UINT32_MAX
    bool has_young;          // one was added since the last collection
} TransitionSet;

// Where a key came from decides how readily it gets a shape: data could ask for any number of them.
typedef enum {
    KEY_FROM_CONSTRUCTOR, // refused only at MAX_SHAPE_FIELDS
    KEY_FROM_CODE,
    KEY_FROM_DATA,
} KeyOrigin;

// Returns the slot of `key`, or NO_SLOT. The hash shape has no keys.
ALWAYS_INLINE uint32_t shape_find(const Shape *shape, const String *key) {
    const KeyList *list = shape->list;
    for (uint32_t probe = key->hash;; probe++) {
        // Keys further down the list were added later, so they cannot stand in front of one of ours.
        uint32_t slot = list->index[probe % KEY_INDEX_SIZE];
        if (slot >= shape->count) return NO_SLOT;
        if (LIKELY(list->keys[slot] == key)) return slot;
    }
}

// Returns the shape that has `key` after the keys of `parent`, which lacks it, or NULL if the table should become a
// hash. Can collect and raise, so `parent` and `key` must be rooted. The result stays rooted until the next call.
Shape *shape_add_key(lua_State *L, Shape *parent, String *key, KeyOrigin origin);

// Returns the shape after `parent` with `key`, if there is one. It is not rooted.
Shape *shape_find_child(const Vm *vm, const Shape *parent, const String *key);

// A private shape is for a table that no other will resemble, such as a library. It has no parent, so its keys cost no
// shapes of their own. It starts empty, with room for `capacity` keys, and is rooted like a result of shape_add_key.
// It may be extended, with a key that it lacks, only until Lua code can see its table. The first can collect and raise.
Shape *shape_create_private(lua_State *L, uint32_t capacity);
void shape_extend_private(Vm *vm, Shape *shape, String *key);

// Makes the empty shape and the hash shape.
void shapes_create(lua_State *L);
void shapes_destroy(Vm *vm);

// These forget the transitions to dead shapes, between marking and the sweep. The second does about `work`, and returns
// true when it has finished.
void shapes_begin_pruning(Vm *vm, bool young_only);
bool shapes_prune(Vm *vm, size_t work);

#endif
