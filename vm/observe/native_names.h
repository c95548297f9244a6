// Names for C functions, which have none of their own.
//
// Thread: the VM thread, as for frames.h.
#ifndef TYCHO_VM_OBSERVE_NATIVE_NAMES_H
#define TYCHO_VM_OBSERVE_NATIVE_NAMES_H

#include "vm/observe/frames.h"

typedef struct NativeName {
    const char *text;  // NULL if there is none
    uint64_t identity; // tells apart different functions with one text
    bool is_kept;      // the text lives as long as the observation, and its address stands for this name alone
    bool is_of_module; // `require "pl.lexer"`
} NativeName;

typedef struct NameBuffer {
    char text[176];
} NameBuffer;

// Names the C function of a frame, by the rules in docs/reference.md as far as its symbol. The text may lie in
// `buffer`. The first meeting with a function may search the state's tables, and take memory from malloc.
NativeName observe_name_native(Observation *observation, const ObservedFrame *observed, NameBuffer *buffer);

// Likewise for a function that has no frame, and is not a closure.
NativeName observe_name_function(Observation *observation, lua_CFunction function);

// Likewise from its address alone, which serves for the standard libraries. Any thread may ask.
NativeName observe_name_address(lua_CFunction function, NameBuffer *buffer);

// Whether it is one of the standard searchers, at work for `require`.
bool observe_is_part_of_require(const ObservedFrame *frame);

// Names the C function, the metatable or the userdata at `index`. Returns false if there is no room.
bool observe_give_name(lua_State *L, int index, const char *name);

#endif
