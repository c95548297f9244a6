// See namesakes.h. The compiler and the loader bound how deeply functions nest, and so the recursion here.
#include "vm/chunk/namesakes.h"

#include "base/hash.h"
#include "vm/heap/allocate.h"
#include "vm/heap/barrier.h"

#include <string.h>

// Two open-addressed sets, which hold the latest function with each name, and with each name and owner.
typedef struct Namesakes {
    Vm *vm;
    Prototype **by_name;
    Prototype **by_owner; // only those that have a namesake
    size_t mask;
} Namesakes;

static size_t count_descendants(const Prototype *parent) {
    size_t count = parent->child_count;
    for (uint32_t index = 0; index < parent->child_count; index++) count += count_descendants(parent->children[index]);
    return count;
}

// Puts `function` in a set, and returns the one that it replaces, or NULL.
static Prototype *replace(const Namesakes *sets, Prototype *function, bool compares_owners) {
    Prototype **set = compares_owners ? sets->by_owner : sets->by_name;
    uintptr_t key = (uintptr_t)function->name * HASH_MULTIPLIER + (compares_owners ? (uintptr_t)function->owner : 0);
    for (size_t slot = hash_mix(key, HASH_MULTIPLIER) & sets->mask;; slot = (slot + 1) & sets->mask) {
        Prototype *other = set[slot];
        if (other != NULL && (other->name != function->name || (compares_owners && other->owner != function->owner)))
            continue;
        set[slot] = function;
        return other;
    }
}

static void give_number(const Namesakes *sets, Prototype *function) {
    const Prototype *previous = replace(sets, function, true);
    function->namesake_number = previous != NULL ? previous->namesake_number + 1 : 1;
}

// This goes in the order of the source, so namesakes on one line are neighbours.
static void visit_children(const Namesakes *sets, const Prototype *parent, String *enclosing_name) {
    for (uint32_t index = 0; index < parent->child_count; index++) {
        Prototype *function = parent->children[index];
        if (function->owner == NULL && enclosing_name != NULL) {
            function->owner = enclosing_name;
            barrier_any(sets->vm, &function->header);
        }
        Prototype *previous = replace(sets, function, false);
        if (previous != NULL) {
            if (previous->namesake_number == 0) give_number(sets, previous);
            give_number(sets, function);
            if (previous->first_line == function->first_line) previous->shares_line = function->shares_line = true;
        }
        visit_children(sets, function, function->name != NULL ? function->name : enclosing_name);
    }
}

void namesakes_number(lua_State *L, Prototype *main) {
    size_t count = count_descendants(main), capacity = 4;
    if (count < 2) return;
    while (capacity < count + count / 2) capacity *= 2;
    size_t bytes = 2 * capacity * sizeof(Prototype *);
    Prototype **slots = heap_new_block(L, bytes);
    memset((void *)slots, 0, bytes);
    visit_children(&(Namesakes){L->vm, slots, slots + capacity, capacity - 1}, main, NULL);
    heap_free_block(L->vm, (void *)slots, bytes);
}
