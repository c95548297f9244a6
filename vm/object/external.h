// External sizes: what tables and userdata hold outside the heap, as the host has declared it.
//
// Thread: the VM thread.
// Invariants:
//   - Sizes are kept beside the heap, in memory from malloc, so objects do not grow and nothing here raises.
//   - An object with a size, and a metatable that gives one, has FLAG_EXTERNAL, which makes the sweep report its end.
//     So a size lasts through finalizers, and an object that one of them revives still has it.
//   - Once a class has been given a size, every shape that it can come to have says that it may hold `__gc`. So the
//     shortcut of `setmetatable` needs no further test for the states that have no such class.
#ifndef TYCHO_VM_OBJECT_EXTERNAL_H
#define TYCHO_VM_OBJECT_EXTERNAL_H

#include "base/address_map.h"
#include "vm/object/table.h"

// No sum of sizes can overflow, and each is exact as a double.
#define MAX_EXTERNAL_TOTAL_BYTES ((uint64_t)1 << 53)

typedef struct ExternalSize {
    Object header; // to the allocation inspector it is a block, with FLAG_SAMPLED if it was sampled
    bool is_from_malloc;
    bool is_own;        // of an object: it does not follow its class
    bool is_incomplete; // of a class: some of its objects could not be given it
    union {
        uint64_t bytes;
        uint32_t next_unused;
    };
} ExternalSize;

// Returns whether the end of `cell` is to be reported too.
typedef bool (*ExternalReporter)(Vm *vm, const Object *cell, uint64_t bytes, bool is_from_malloc);

enum { EXTERNAL_CHUNK_SIZES = 64 };

struct ExternalSizes {
    uint64_t total_bytes;
    uint64_t new_bytes;         // the growth since marking last ended, less what the program has released
    uint64_t bytes_after_major; // what was old after the last whole cycle, or the total if that has been less since

    // These give numbers of sizes. The sizes lie in chunks, since the inspector knows them by their addresses.
    AddressMap objects;
    AddressMap classes;
    ExternalSize **chunks;
    uint32_t chunk_count;
    uint32_t chunk_capacity;
    uint32_t size_count; // with the unused ones
    uint32_t first_unused;
    ExternalReporter report;
};

typedef enum { EXTERNAL_OK, EXTERNAL_TOO_LARGE, EXTERNAL_NO_MEMORY } ExternalStatus;

// Makes `heap.external`, if need be, which the next two need. Returns false if there is no memory.
bool external_open(Heap *heap, ExternalReporter report);

// These take a rooted table or userdata, and a rooted metatable. Can collect.
ExternalStatus external_set(lua_State *L, Object *object, uint64_t bytes, bool is_from_malloc);
ExternalStatus external_set_class(lua_State *L, Table *metatable, uint64_t bytes, bool is_from_malloc);

void external_follow_class(lua_State *L, Object *object);

// Call it when a rooted table or userdata has been given another metatable. Can collect.
ALWAYS_INLINE void external_note_metatable(lua_State *L, Object *object) {
    if (UNLIKELY(L->vm->heap.external != NULL)) external_follow_class(L, object);
}

ALWAYS_INLINE bool external_may_be_class(const Vm *vm, const Table *metatable) {
    return UNLIKELY(metatable->shape->metamethods >> META_GC & 1) && (metatable->header.flags & FLAG_EXTERNAL) &&
           vm->heap.external != NULL;
}

ExternalSize *external_look_up(const ExternalSizes *sizes, const AddressMap *map, const Object *object);

// Returns the size of any object, or NULL if it has none.
ALWAYS_INLINE ExternalSize *external_find(const Heap *heap, const Object *object) {
    if (LIKELY(heap->external == NULL) || !(object->flags & FLAG_EXTERNAL)) return NULL;
    return external_look_up(heap->external, &heap->external->objects, object);
}

ALWAYS_INLINE uint64_t external_old_bytes(const ExternalSizes *sizes) {
    return sizes->total_bytes > sizes->new_bytes ? sizes->total_bytes - sizes->new_bytes : 0;
}

// For the sweep, which is about to free `object`.
void external_forget(Vm *vm, const Object *object);

void external_destroy(Heap *heap);

#endif
