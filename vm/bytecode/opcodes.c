// The description of each opcode, expanded from the one table.
#include "vm/bytecode/opcodes.h"

enum {
    LENGTH_NONE = 1,
    LENGTH_INTEGER = 2,
    LENGTH_FLOAT = 2,
    LENGTH_CONSTANT = 2,
    LENGTH_KEY = 2,
    LENGTH_KEY_CACHE = 3,
    LENGTH_KEY_CACHE_CACHE = 4,
    LENGTH_SHAPE = 2,
};

#define OPCODE_AS_INFO(name, a, b, c, x, words) \
    {#name, OPERAND_##a, OPERAND_##b, OPERAND_##c, OPERAND_##x, WORDS_##words, LENGTH_##words},
const OpcodeInfo opcode_info[OPCODE_COUNT] = {OPCODE_LIST(OPCODE_AS_INFO)};

int opcode_operation(Opcode opcode) {
    switch (opcode) {
    case OP_ADD_FLOAT: return LUA_OPADD;
    case OP_MULTIPLY_FLOAT: return LUA_OPMUL;
    case OP_SUBTRACT_FLOAT:
    case OP_INTEGER_SUBTRACT:
    case OP_FLOAT_SUBTRACT: return LUA_OPSUB;
    case OP_DIVIDE_FLOAT:
    case OP_INTEGER_DIVIDE:
    case OP_FLOAT_DIVIDE: return LUA_OPDIV;
    default: return (int)opcode - (opcode >= OP_ADD_INTEGER ? OP_ADD_INTEGER : OP_ADD);
    }
}
