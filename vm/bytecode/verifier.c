// Checks that loaded code is well formed. The opcode table gives most rules; the rest are about runs of registers.
#include "vm/bytecode/verifier.h"

#include "vm/bytecode/opcodes.h"
#include "vm/object/shape.h"

#include <string.h>

ALWAYS_INLINE bool is_operand_valid(const Prototype *prototype, OperandKind kind, uint32_t operand) {
    if (operand_is_register(kind)) return operand / REGISTER_SCALE < prototype->register_count;
    return kind != OPERAND_UPVALUE || operand < prototype->upvalue_count;
}

ALWAYS_INLINE bool are_operands_valid(const Prototype *prototype, const Instruction *pc, OpcodeInfo info) {
    Instruction word = *pc;
    if (info.words == WORDS_INTEGER &&
        !opcode_accepts_integer(instruction_opcode(word), instruction_word(pc, 1).integer))
        return false;
    if (info.c == OPERAND_CHILD && (uint32_t)instruction_j(word) >= prototype->child_count) return false;
    return is_operand_valid(prototype, info.a, instruction_a(word)) &&
           is_operand_valid(prototype, info.b, instruction_b(word)) &&
           is_operand_valid(prototype, info.c, instruction_c(word));
}

// Checks what the comments of the opcode table ask for, with `room` registers from A to the end of the frame.
ALWAYS_INLINE bool follows_own_rules(const Prototype *prototype, Opcode opcode, Instruction word) {
    enum { ALL_CLOSE_FLAGS = CLOSE_UPVALUES | CLOSE_VARIABLES };
    uint32_t registers = prototype->register_count;
    uint32_t a = instruction_register_a(word), b = instruction_b(word), c = instruction_c(word),
             x = instruction_x(word);
    uint32_t room = registers - a;
    switch (opcode) {
    case OP_LOAD_NILS: return b >= 1 && b <= room;
    case OP_LOAD_PRIMITIVE: return x <= TAG_TRUE;
    case OP_IF_PRIMITIVE:
    case OP_UNLESS_PRIMITIVE: return b <= TAG_TRUE;
    case OP_GET_METHOD: return room >= 2;
    case OP_SET_INDEX_CONSTANT: return !tag_is_object((Tag)x);
    case OP_INIT_FIELD_CONSTANT:
    case OP_INIT_FIELD_CONSTANT_AGAIN: return x <= TAG_INTEGER;
    case OP_GET_ITEM:
    case OP_SET_ITEM: return instruction_j(word) >= 1;
    case OP_NEW_RECORD: return b >= 1 && b <= room && b <= MAX_SHAPE_FIELDS;
    case OP_NEW_ARRAY: return b >= 1 && b <= room && b <= MAX_ARRAY_CONSTRUCTOR_ITEMS;
    case OP_SET_LIST: return b < room;
    case OP_CONCAT: return c >= 2 && a <= b / REGISTER_SCALE && b / REGISTER_SCALE + c <= registers;
    case OP_FOR_PREPARE: return room >= 4 && b <= 1;
    case OP_FOR_STEP:
    case OP_FOR_UP: return room >= 4;
    case OP_ITERATE_CALL: return a >= 4 && room >= 3 && c >= 2 && c - 1 <= room;
    case OP_CALL: return b < room && c <= room + 1;
    case OP_CALL_OPEN: return c <= room + 1;
    case OP_TAIL_CALL:
    case OP_TAIL_CALL_OPEN: return b < room && c == 0 && x <= CLOSE_UPVALUES;
    case OP_VARARG: return prototype->is_vararg && c <= room + 1;
    case OP_RETURN_NONE:
    case OP_RETURN_ONE:
    case OP_RETURN:
    case OP_RETURN_OPEN: return b <= room && c <= registers && x <= ALL_CLOSE_FLAGS;
    default: return true;
    }
}

// With its row as constants, each opcode's checks come down to a few comparisons.
static bool is_instruction_valid(const Prototype *prototype, const Instruction *pc) {
#define AS_CASE(name, a, b, c, x, words)                                             \
    case OP_##name:                                                                  \
        return are_operands_valid(prototype, pc, OPCODE_KINDS(a, b, c, x, words)) && \
               follows_own_rules(prototype, OP_##name, *pc);
    switch (instruction_opcode(*pc)) {
        OPCODE_LIST(AS_CASE)
    default: return false;
    }
#undef AS_CASE
}

// True of an instruction that leaves an open list, or calls an iterator.
static bool is_first_half(Instruction word) {
    Opcode opcode = instruction_opcode(word);
    return opcode == OP_ITERATE_CALL || (opcode >= OP_CALL && opcode <= OP_VARARG && instruction_c(word) == 0);
}

// True of an instruction that finishes what the one before it began, so that nothing may jump to it.
static bool is_second_half(Instruction word) {
    return instruction_takes_open_list(word) || instruction_opcode(word) == OP_ITERATE_LOOP;
}

static bool completes(Instruction previous, Instruction word) {
    Opcode opcode = instruction_opcode(word);
    if (instruction_opcode(previous) == OP_ITERATE_CALL)
        return opcode == OP_ITERATE_LOOP && instruction_register_a(word) == instruction_register_a(previous);
    if (instruction_is_tail_call(previous))
        return opcode == OP_RETURN_OPEN && instruction_register_a(word) == instruction_register_a(previous);
    return instruction_takes_open_list(word) &&
           instruction_register_a(word) + (opcode != OP_RETURN_OPEN) <= instruction_register_a(previous);
}

static bool is_jump_valid(const Instruction *code, uint32_t length, uint32_t offset, const char *may_land) {
    Instruction word = code[offset];
    int64_t distance;
    if (!instruction_find_jump(code + offset, &distance)) return true;
    int64_t target = offset + distance;
    if (target < 0 || target >= length || !may_land[target]) return false;
    switch (instruction_opcode(word)) {
    case OP_ITERATE_PREPARE:
        return instruction_opcode(code[target]) == OP_ITERATE_CALL &&
               instruction_register_a(code[target]) == instruction_register_a(word) + 4;
    case OP_FOR_STEP:
    case OP_FOR_UP: {
        // The loop's state is unchecked, so it must have been prepared for this kind of step.
        if (target == 0 || target > offset || !may_land[target - 1]) return false;
        Instruction prepare = code[target - 1];
        return instruction_opcode(prepare) == OP_FOR_PREPARE &&
               instruction_register_a(prepare) == instruction_register_a(word) &&
               instruction_b(prepare) == (instruction_opcode(word) == OP_FOR_UP);
    }
    default: return true;
    }
}

static bool is_lender(const Instruction *code, int64_t offset, Opcode again, const char *may_land) {
    return offset >= 0 && may_land[offset] && instruction_lends_constant(code[offset], again);
}

// `may_land` is filled in as far as `offset`.
static bool has_its_constants(const Instruction *code, int64_t offset, const char *may_land) {
    Instruction word = code[offset];
    Opcode opcode = instruction_opcode(word);
    if (!opcode_borrows_constant(opcode)) return true;
    return is_lender(code, offset - instruction_c(word), opcode, may_land) &&
           (opcode != OP_INIT_FIELD_BOTH_AGAIN ||
            is_lender(code, offset - instruction_b(word), OP_LOAD_CONSTANT_AGAIN, may_land));
}

static const char *verify_code(const Prototype *prototype, const Instruction *code, uint32_t length, char *may_land) {
    if (length == 0) return "no code";
    memset(may_land, false, length);
    Instruction previous = OP_MOVE;
    for (uint32_t offset = 0; offset < length; offset += instruction_length(previous)) {
        Instruction word = code[offset];
        if (!is_instruction_valid(prototype, code + offset) || !has_its_constants(code, offset, may_land))
            return "bad operand";
        bool is_second = is_second_half(word);
        if (is_first_half(previous) ? !completes(previous, word) : is_second) return "instruction out of place";
        may_land[offset] = (char)!is_second;
        previous = word;
    }
    Opcode last = instruction_opcode(previous);
    if (last < OP_RETURN_NONE || last > OP_RETURN_OPEN) return "no final return";
    for (uint32_t offset = 0; offset < length; offset += instruction_length(code[offset]))
        if (!is_jump_valid(code, length, offset, may_land)) return "bad jump";
    return NULL;
}

static bool are_captures_valid(const Prototype *prototype, const Prototype *child) {
    for (uint32_t index = 0; index < child->upvalue_count; index++) {
        const UpvalueInfo *upvalue = &child->upvalues[index];
        if (upvalue->index >= (upvalue->is_register ? prototype->register_count : prototype->upvalue_count))
            return false;
    }
    return true;
}

// The debug library takes the nth local in scope to be in register n.
static bool do_locals_fit(const Prototype *prototype) {
    uint32_t ends[MAX_REGISTERS];
    uint32_t depth = 0;
    for (uint32_t index = 0; index < prototype->local_count; index++) {
        const LocalInfo *local = &prototype->locals[index];
        if (index > 0 && local->start_offset < local[-1].start_offset) return false;
        while (depth > 0 && ends[depth - 1] <= local->start_offset) depth--;
        if (depth == prototype->register_count) return false;
        ends[depth++] = local->end_offset;
    }
    return true;
}

const char *verify_function(const Prototype *prototype, const Instruction *code, uint32_t length, char *scratch) {
    if (prototype->register_count < 2 || prototype->parameter_count > prototype->register_count)
        return "bad frame size";
    for (uint32_t index = 0; index < prototype->child_count; index++)
        if (!are_captures_valid(prototype, prototype->children[index])) return "bad upvalue";
    if (!do_locals_fit(prototype)) return "bad local variable";
    return verify_code(prototype, code, length, scratch);
}
