// Marks on instructions: breakpoints, and counters for coverage.
//
// A marked instruction has INSTRUCTION_MARK set in its opcode's byte, and is otherwise unchanged. Only the dispatch
// looks at that bit: instruction_opcode leaves it out, so whatever reads code, or rewrites its caches, needs no care.
//
// Thread: the VM thread. Marks may change while their function runs.
// Invariants:
//   - An instruction has the bit exactly if its word in `Marks` has MARK_BREAKPOINT or MARK_COUNTER.
//   - A prototype's `Marks` come from malloc, and stay in place until it is freed, which is after `on_code_delete`.
//   - A mark on an ITERATE_LOOP is not always seen, since the ITERATE_CALL before it may do its work.
#ifndef TYCHO_VM_BYTECODE_MARKS_H
#define TYCHO_VM_BYTECODE_MARKS_H

#include "vm/bytecode/opcodes.h"
#include "vm/object/function.h"

// The kinds of mark. Below them, the word counts how often the instruction has begun while it had either.
#define MARK_BREAKPOINT (UINT64_C(1) << 63) // `on_stop` is called before the instruction
#define MARK_COUNTER (UINT64_C(1) << 62)
#define MARK_KINDS (MARK_BREAKPOINT | MARK_COUNTER)

struct Marks {
    uint32_t marked_count;
    uint64_t words[]; // one for each word of the code
};

// Sets or clears one kind of mark on the instruction at `offset`. Every change to marks passes through here. A counter
// that is set anew starts at 0. Returns false, having changed nothing, if there is no memory; clearing cannot fail.
bool marks_change(Vm *vm, Prototype *prototype, uint32_t offset, uint64_t kind, bool is_set);

ALWAYS_INLINE bool marks_exist(const Prototype *prototype) {
    return prototype->marks != NULL && prototype->marks->marked_count > 0;
}

// The word of the marked instruction at `pc`. Adding 1 to it counts a run.
ALWAYS_INLINE uint64_t *marks_word(const Prototype *prototype, const Instruction *pc) {
    return &prototype->marks->words[pc - prototype->code];
}

ALWAYS_INLINE bool marks_have(const Prototype *prototype, uint32_t offset, uint64_t kind) {
    return prototype->marks != NULL && (prototype->marks->words[offset] & kind) != 0;
}

ALWAYS_INLINE uint64_t marks_read_counter(const Prototype *prototype, uint32_t offset) {
    return marks_have(prototype, offset, MARK_COUNTER) ? prototype->marks->words[offset] & ~MARK_KINDS : 0;
}

#endif
