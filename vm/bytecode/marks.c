// Marks on instructions. See marks.h.
#include "vm/bytecode/marks.h"

#include "vm/object/state.h"

#include <stdlib.h>

bool marks_change(Vm *vm, Prototype *prototype, uint32_t offset, uint64_t kind, bool is_set) {
    if (marks_have(prototype, offset, kind) == is_set) return true;
    if (prototype->marks == NULL) {
        prototype->marks = calloc(1, sizeof(Marks) + prototype->code_length * sizeof(uint64_t));
        if (prototype->marks == NULL) return false;
    }
    if (prototype->jit != NULL) vm->upcalls.discard_machine_code(vm, "a breakpoint or a counter changed");
    uint64_t *word = &prototype->marks->words[offset];
    *word ^= kind;
    if (kind == MARK_COUNTER) *word &= MARK_KINDS;
    bool is_marked = (*word & MARK_KINDS) != 0;
    if (is_marked == instruction_is_marked(prototype->code[offset])) return true;
    prototype->code[offset] ^= INSTRUCTION_MARK;
    if (is_marked) {
        prototype->marks->marked_count++;
    } else {
        prototype->marks->marked_count--;
    }
    return true;
}
