// Looks for the tables that hold C functions, and names the functions after them.
//
// Thread: the VM thread, wherever a sample may be taken. A search only reads tables, and does bounded work.
#ifndef TYCHO_VM_NAMES_NAME_SEARCH_H
#define TYCHO_VM_NAMES_NAME_SEARCH_H

#include "vm/names/name_index.h"
#include "vm/object/frame.h"

typedef struct NameSearch NameSearch;
struct NameSearch {
    const Vm *vm;
    NameIndex *index;
    const Value *wanted; // if set, no other function is named, which takes less time and no memory

    // Called, if set, with a function that has got a better name; or with `reports_all`, that is met under its name.
    void (*report)(const NameSearch *search, const Value *function, const Name *name);
    bool reports_all;
    bool found_news;
};

// Searches package.loaded, the globals, and the classes that the registry or a global object leads to.
void name_search_everywhere(NameSearch *request);

// Searches a value that has just become package.loaded[name].
void name_search_module(NameSearch *request, const char *name, const Value *module);

// Searches for the C function of a frame, which is `wanted`, among the classes of what it and its caller have at hand.
void name_search_near(NameSearch *request, Frame frame);

#endif
