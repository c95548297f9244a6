// Works out which instruction ran last. See predecessor.h.
#include "vm/bytecode/predecessor.h"

// Jumps from further away are not seen, which bounds the cost of a sample in a huge function.
enum { SEARCH_WORDS = 512 };

// Unlike an arbitrary word, the start of a line is the start of an instruction.
static uint32_t find_search_start(const Prototype *prototype, uint32_t offset) {
    if (offset < SEARCH_WORDS) return 0;
    const LineRun *run = prototype->lines;
    for (uint32_t count = prototype->line_count; count > 1; count -= count / 2) {
        if (run[count / 2].offset <= offset - SEARCH_WORDS) run += count / 2;
    }
    return run->offset;
}

bool opcode_falls_through(Opcode opcode) {
    switch (opcode) {
    case OP_JUMP_FAR:
    case OP_JUMP:
    case OP_LOAD_FALSE_JUMP:
    case OP_ITERATE_PREPARE:
    case OP_RETURN_NONE:
    case OP_RETURN_ONE:
    case OP_RETURN:
    case OP_RETURN_OPEN: return false;
    default: return true;
    }
}

uint32_t predecessor_find(const Prototype *prototype, uint32_t offset) {
    if (prototype->line_count == 0) return offset;
    if (offset > 0 && prototype_find_line(prototype, offset - 1) == prototype_find_line(prototype, offset))
        return offset;
    uint32_t found = offset;
    bool is_ambiguous = false;
    uint32_t end = prototype->code_length - offset < SEARCH_WORDS ? prototype->code_length : offset + SEARCH_WORDS;
    for (uint32_t at = find_search_start(prototype, offset), next; at < end; at = next) {
        Instruction word = prototype->code[at];
        Opcode opcode = instruction_opcode(word);
        next = at + instruction_length(word);
        // A generic loop's first jump is taken once, and says nothing about its iterations.
        int64_t distance;
        bool jumps_here = instruction_find_jump(prototype->code + at, &distance) && at + distance == offset &&
                          opcode != OP_ITERATE_PREPARE;
        if (jumps_here && at >= offset) return at;
        if (!jumps_here && !(next == offset && opcode_falls_through(opcode))) continue;
        is_ambiguous |= found != offset && prototype_find_line(prototype, found) != prototype_find_line(prototype, at);
        found = at;
    }
    return is_ambiguous ? offset : found;
}
