// What the compiler works out about a function before it compiles any of it: which registers matter where, and its
// loops.
#ifndef TYCHO_VM_JIT_ANALYSIS_H
#define TYCHO_VM_JIT_ANALYSIS_H

#include "vm/object/function.h"

enum {
    MAX_COMPILED_WORDS = 8192, // which bounds the time that this takes
    MAX_COMPILED_REGISTERS = 220,
    MAX_LOOPS = UINT8_MAX,
    NEEDED_BITS = 32,
};

enum {
    WORD_IS_LABEL = 1,  // some jump leads here
    WORD_IS_HEADER = 2, // from further on
    WORD_IN_LOOP = 4,
};

// Of the instruction that starts at a word.
typedef struct WordFacts {
    uint32_t needed; // a bit for each of the first registers that may yet be read
    // No register from this one up matters. Those below it may be seen by the collector or a debugger, even if no
    // instruction reads them. An open list lies past it.
    uint8_t top;
    uint8_t flags;
    uint8_t loop; // from 1 if it is in a loop that has no other in it; else 0
} WordFacts;

typedef struct RegisterMask {
    uint64_t words[4];
} RegisterMask;

static inline bool mask_has(const RegisterMask *mask, uint32_t index) {
    return mask->words[index / 64] >> index % 64 & 1;
}

typedef struct FunctionFacts {
    RegisterMask captured; // by some closure, so that a call can read and change them
    bool makes_closures;
    bool has_loops;
    bool has_generic_loops;
    bool has_variables_to_close;
    uint8_t loop_count;
} FunctionFacts;

// `words` is zeroed, with an entry for each word of the code. Returns why the function cannot be compiled, or NULL.
const char *analyze_function(const Prototype *prototype, WordFacts *words, FunctionFacts *out);

typedef struct LoopFacts {
    uint32_t header;
    uint32_t end;         // the offset after its last instruction
    RegisterMask written; // in it
} LoopFacts;

// For the loop that has the instruction at `offset` in it.
LoopFacts analyze_loop(const Prototype *prototype, const WordFacts *words, uint32_t offset);

#endif
