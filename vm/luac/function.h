// One function of luac5.4's, as it is read, checked, analyzed and translated.
//
// Invariants:
//   - A pc counts 32-bit words from 0. Once the code is checked, no jump leads to a second word or out of the function,
//     and every operand is in range, so the later steps trust them.
//   - The functions inside one are translated before it, so one set of vectors serves the whole chunk.
#ifndef TYCHO_VM_LUAC_FUNCTION_H
#define TYCHO_VM_LUAC_FUNCTION_H

#include "vm/chunk/reader.h"
#include "vm/compiler/emitter.h"
#include "vm/luac/opcodes.h"

// The registers from `start` up to, but not with, `end`.
typedef struct RegisterRange {
    uint8_t start;
    uint8_t end;
} RegisterRange;

enum { NO_REGISTER = MAX_REGISTERS };

// The registers that a CLOSURE captures are left out.
typedef struct LuacEffects {
    RegisterRange reads; // through operand A
    uint8_t reads_b;     // or NO_REGISTER
    uint8_t reads_c;
    RegisterRange writes; // a TESTSET only if it jumps
    // A collection in it marks the registers below this. A stripped function's locals are among them.
    uint8_t kept_end;
    bool overlays; // it may call a function whose frame lies on registers from the start of `writes`
} LuacEffects;

// The entry of a second word has only its word and its line.
typedef struct LuacInstruction {
    LuacWord word;
    LuacEffects effects;
    int32_t line;        // 0 if stripped
    uint32_t target;     // of its jump, if it has one
    uint32_t block;      // the one that it starts, if it does
    uint32_t offset;     // of its translation
    uint8_t length;      // in words; 0 for a second word
    uint8_t local_count; // of the named locals in scope
    // As it begins, no register from this one up is read again, kept across a call, named, captured or to be closed.
    uint8_t busy_end;
    uint8_t open_end;      // likewise for only the last two
    uint8_t close_flags;   // what a return would have to close here
    uint8_t first_closed;  // if `closes_first`
    bool closes_first : 1; // it would reuse a register that has not been closed
    bool jumps : 1;        // or may
    bool is_label : 1;     // some jump leads here
    bool starts_block : 1; // it is the first, a label, or follows a jump or a return
    bool counts_up : 1;    // a FORPREP that has been translated for a step of 1
} LuacInstruction;

typedef struct RegisterSet {
    uint64_t words[4];
} RegisterSet;

#define NO_BLOCK UINT32_MAX

// A run of instructions that is entered only at its start, and left only at its end.
typedef struct LuacBlock {
    RegisterSet live; // these three are as it begins
    RegisterSet captured;
    RegisterSet to_close;
    uint32_t start;
    uint32_t last;
    // Lists of blocks, linked by their numbers.
    uint32_t first_source; // of those that jump here
    uint32_t next_source;
    uint32_t next_waiting;
    bool is_waiting;
    // The translated jumps that wait for its offset. Those of loops cannot be far, so they have a list of their own.
    JumpList jumps;
    JumpList loop_jumps;
} LuacBlock;

typedef struct LuacFunction {
    ChunkReader reader;
    Workspace workspace;
    Emitter emitter;
    Prototype *prototype; // lacks its code and lines, and the ranges of its locals are in pcs
    const Value *constants;
    uint32_t constant_count;
    uint32_t environment; // in a stripped function, the upvalue that seems to be _ENV
    VECTOR(LuacInstruction) code;
    VECTOR(LuacBlock) blocks;
} LuacFunction;

ALWAYS_INLINE bool range_has(RegisterRange range, uint32_t index) {
    return index >= range.start && index < range.end;
}

ALWAYS_INLINE bool luac_falls_through(LuacOpcode opcode) {
    return opcode != LUAC_JMP && opcode != LUAC_LFALSESKIP && opcode != LUAC_TFORPREP &&
           (opcode < LUAC_RETURN || opcode > LUAC_RETURN1);
}

// The steps, in their order. All can collect and raise.

// check.c. Fills in lengths, effects, jumps and the counts of locals.
void luac_check(LuacFunction *function);

// flow.c. Makes the blocks, and works out which registers are in use at each instruction.
void luac_analyze(LuacFunction *function);

// function_names.c. Names the functions inside it, for profiles.
void luac_name_children(LuacFunction *function);

// translate.c. Completes the prototype.
void luac_translate(LuacFunction *function);

// Whether indexing this upvalue is taken for the use of a global.
bool luac_is_environment(const LuacFunction *function, uint32_t upvalue);

#endif
