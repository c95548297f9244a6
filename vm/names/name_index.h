// The names that a state's C functions have been found under, and those that the host has given to objects.
//
// Thread: the VM thread. Its memory comes from malloc.
// Invariants:
//   - An object is known by its address only while it has FLAG_NAMED, which a later object there does not inherit.
//   - A function's name changes only for a better one. Texts neither move nor go away before the index does.
#ifndef TYCHO_VM_NAMES_NAME_INDEX_H
#define TYCHO_VM_NAMES_NAME_INDEX_H

#include "base/address_map.h"
#include "vm/stdlib/standard_names.h"

enum { MAX_NAME_BYTES = 160 };

// Where a name came from, best first. Lua modules often hold aliases of other modules' functions.
typedef enum ONE_BYTE_ENUM {
    RANK_GIVEN,
    RANK_STANDARD,
    RANK_C_MODULE,
    RANK_GLOBAL,
    RANK_LUA_MODULE,
    RANK_METHOD,
    RANK_NESTED,
    RANK_METHOD_OF_GLOBAL, // these two are for classes without a name
    RANK_BARE_METHOD,
} Rank;

typedef struct Name {
    const char *text;
    uint64_t identity; // tells apart functions with this text; 0 for a path, which leads to one function at a time
    Rank rank;
    uint8_t class_length; // of the text before a method's colon
} Name;

// In the maps' values, beside an index of `names`: several classes have this method.
#define NAME_IS_SHARED (UINT32_C(1) << 31)

typedef struct NameIndex {
    Name *names;
    uint32_t count;
    uint32_t capacity;
    AddressMap by_hash;     // of a name, so that a module that is loaded again takes no more memory
    AddressMap by_function; // for what is not a closure
    AddressMap by_object;   // closures, metatables and userdata
    AddressMap by_upvalues; // for bindings that make a new closure each time that a method is looked up
    AddressRange standard_range;
    uint32_t nameless_class_count;
} NameIndex;

// Returns NULL if there is no memory.
NameIndex *name_index_create(void);
void name_index_destroy(NameIndex *index);

// These return where the name's position is kept, until the index next changes; or NULL. `index` may be NULL.
uint32_t *name_index_find_function(const NameIndex *index, const Value *function);
uint32_t *name_index_find_object(const NameIndex *index, const Object *object);

static inline const Name *name_index_get(const NameIndex *index, uint32_t position) {
    return &index->names[position & ~NAME_IS_SHARED];
}

// Whether two values do the same when called, as far as this can see. `right` is a C function.
bool functions_are_alike(const Value *left, const Value *right);

// Gives a C function this name, which is copied, unless it has a better one. Returns whether its name changed.
bool name_index_offer(NameIndex *index, const Value *function, Name name);

// Likewise, with its name in a standard library, if it has one.
bool name_index_offer_standard(NameIndex *index, const Value *function);

// Names a C function, a metatable or a userdata for the host. Returns false if there is no room.
bool name_index_give(NameIndex *index, const Value *value, const char *text);

#endif
