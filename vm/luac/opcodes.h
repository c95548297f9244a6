// The instructions of Lua 5.4, as luac5.4 writes them and under the names that it lists. Each is a 32-bit word:
//
//     31    24 23    16 15 14     7 6      0
//     |   C   |   B    | k |   A   | opcode |
//     |        Bx          |
//     |          Ax or sJ          |
//
// A signed operand is stored with half of its range added.
#ifndef TYCHO_VM_LUAC_OPCODES_H
#define TYCHO_VM_LUAC_OPCODES_H

#include "vm/object/value.h"

typedef uint32_t LuacWord;

typedef enum ONE_BYTE_ENUM {
    ROLE_OTHER, // unused, a number, or the start of a run of registers that check.c knows about
    ROLE_OUT,   // a register that is written
    ROLE_IN,    // a register that is read
    ROLE_UPVALUE,
    ROLE_CONSTANT,
    ROLE_STRING, // a constant of that type
    ROLE_NUMBER,
    ROLE_VALUE, // a constant if k is set, and else a register that is read
} LuacRole;

// An instruction with a second word cannot do without it, so the two count as one.
typedef enum ONE_BYTE_ENUM {
    SECOND_NONE,
    SECOND_EXTRA,      // an EXTRAARG
    SECOND_METAMETHOD, // the MMBIN, MMBINI or MMBINK that has the operator and the operands as the source gave them
    SECOND_JUMP,       // the JMP that a test takes if it comes out as k
    SECOND_ITSELF,     // it is only ever a second word
} LuacSecond;

// Rows, in the order of their numbers: name, operands A, B and C, second word.
// clang-format off
#define LUAC_OPCODE_LIST(X)                                \
    X(MOVE,       OUT,     IN,       OTHER,  NONE)         \
    X(LOADI,      OUT,     OTHER,    OTHER,  NONE)         \
    X(LOADF,      OUT,     OTHER,    OTHER,  NONE)         \
    X(LOADK,      OUT,     OTHER,    OTHER,  NONE)         \
    X(LOADKX,     OUT,     OTHER,    OTHER,  EXTRA)        \
    X(LOADFALSE,  OUT,     OTHER,    OTHER,  NONE)         \
    X(LFALSESKIP, OUT,     OTHER,    OTHER,  NONE)         \
    X(LOADTRUE,   OUT,     OTHER,    OTHER,  NONE)         \
    X(LOADNIL,    OTHER,   OTHER,    OTHER,  NONE)         \
    X(GETUPVAL,   OUT,     UPVALUE,  OTHER,  NONE)         \
    X(SETUPVAL,   IN,      UPVALUE,  OTHER,  NONE)         \
    X(GETTABUP,   OUT,     UPVALUE,  STRING, NONE)         \
    X(GETTABLE,   OUT,     IN,       IN,     NONE)         \
    X(GETI,       OUT,     IN,       OTHER,  NONE)         \
    X(GETFIELD,   OUT,     IN,       STRING, NONE)         \
    X(SETTABUP,   UPVALUE, STRING,   VALUE,  NONE)         \
    X(SETTABLE,   IN,      IN,       VALUE,  NONE)         \
    X(SETI,       IN,      OTHER,    VALUE,  NONE)         \
    X(SETFIELD,   IN,      STRING,   VALUE,  NONE)         \
    X(NEWTABLE,   OUT,     OTHER,    OTHER,  EXTRA)        \
    X(SELF,       OTHER,   IN,       VALUE,  NONE)         \
    X(ADDI,       OUT,     IN,       OTHER,  METAMETHOD)   \
    X(ADDK,       OUT,     IN,       NUMBER, METAMETHOD)   \
    X(SUBK,       OUT,     IN,       NUMBER, METAMETHOD)   \
    X(MULK,       OUT,     IN,       NUMBER, METAMETHOD)   \
    X(MODK,       OUT,     IN,       NUMBER, METAMETHOD)   \
    X(POWK,       OUT,     IN,       NUMBER, METAMETHOD)   \
    X(DIVK,       OUT,     IN,       NUMBER, METAMETHOD)   \
    X(IDIVK,      OUT,     IN,       NUMBER, METAMETHOD)   \
    X(BANDK,      OUT,     IN,       NUMBER, METAMETHOD)   \
    X(BORK,       OUT,     IN,       NUMBER, METAMETHOD)   \
    X(BXORK,      OUT,     IN,       NUMBER, METAMETHOD)   \
    X(SHRI,       OUT,     IN,       OTHER,  METAMETHOD)   \
    X(SHLI,       OUT,     IN,       OTHER,  METAMETHOD)   \
    X(ADD,        OUT,     IN,       IN,     METAMETHOD)   \
    X(SUB,        OUT,     IN,       IN,     METAMETHOD)   \
    X(MUL,        OUT,     IN,       IN,     METAMETHOD)   \
    X(MOD,        OUT,     IN,       IN,     METAMETHOD)   \
    X(POW,        OUT,     IN,       IN,     METAMETHOD)   \
    X(DIV,        OUT,     IN,       IN,     METAMETHOD)   \
    X(IDIV,       OUT,     IN,       IN,     METAMETHOD)   \
    X(BAND,       OUT,     IN,       IN,     METAMETHOD)   \
    X(BOR,        OUT,     IN,       IN,     METAMETHOD)   \
    X(BXOR,       OUT,     IN,       IN,     METAMETHOD)   \
    X(SHL,        OUT,     IN,       IN,     METAMETHOD)   \
    X(SHR,        OUT,     IN,       IN,     METAMETHOD)   \
    X(MMBIN,      OTHER,   OTHER,    OTHER,  ITSELF)       \
    X(MMBINI,     OTHER,   OTHER,    OTHER,  ITSELF)       \
    X(MMBINK,     OTHER,   OTHER,    OTHER,  ITSELF)       \
    X(UNM,        OUT,     IN,       OTHER,  NONE)         \
    X(BNOT,       OUT,     IN,       OTHER,  NONE)         \
    X(NOT,        OUT,     IN,       OTHER,  NONE)         \
    X(LEN,        OUT,     IN,       OTHER,  NONE)         \
    X(CONCAT,     OUT,     OTHER,    OTHER,  NONE)         \
    X(CLOSE,      OTHER,   OTHER,    OTHER,  NONE)         \
    X(TBC,        IN,      OTHER,    OTHER,  NONE)         \
    X(JMP,        OTHER,   OTHER,    OTHER,  NONE)         \
    X(EQ,         IN,      IN,       OTHER,  JUMP)         \
    X(LT,         IN,      IN,       OTHER,  JUMP)         \
    X(LE,         IN,      IN,       OTHER,  JUMP)         \
    X(EQK,        IN,      CONSTANT, OTHER,  JUMP)         \
    X(EQI,        IN,      OTHER,    OTHER,  JUMP)         \
    X(LTI,        IN,      OTHER,    OTHER,  JUMP)         \
    X(LEI,        IN,      OTHER,    OTHER,  JUMP)         \
    X(GTI,        IN,      OTHER,    OTHER,  JUMP)         \
    X(GEI,        IN,      OTHER,    OTHER,  JUMP)         \
    X(TEST,       IN,      OTHER,    OTHER,  JUMP)         \
    X(TESTSET,    OUT,     IN,       OTHER,  JUMP)         \
    X(CALL,       OTHER,   OTHER,    OTHER,  NONE)         \
    X(TAILCALL,   OTHER,   OTHER,    OTHER,  NONE)         \
    X(RETURN,     OTHER,   OTHER,    OTHER,  NONE)         \
    X(RETURN0,    OTHER,   OTHER,    OTHER,  NONE)         \
    X(RETURN1,    IN,      OTHER,    OTHER,  NONE)         \
    X(FORLOOP,    OTHER,   OTHER,    OTHER,  NONE)         \
    X(FORPREP,    OTHER,   OTHER,    OTHER,  NONE)         \
    X(TFORPREP,   OTHER,   OTHER,    OTHER,  NONE)         \
    X(TFORCALL,   OTHER,   OTHER,    OTHER,  NONE)         \
    X(TFORLOOP,   OTHER,   OTHER,    OTHER,  NONE)         \
    X(SETLIST,    OTHER,   OTHER,    OTHER,  NONE)         /* with an EXTRAARG if k is set */ \
    X(CLOSURE,    OUT,     OTHER,    OTHER,  NONE)         \
    X(VARARG,     OTHER,   OTHER,    OTHER,  NONE)         \
    X(VARARGPREP, OTHER,   OTHER,    OTHER,  NONE)         \
    X(EXTRAARG,   OTHER,   OTHER,    OTHER,  ITSELF)
// clang-format on

#define LUAC_OPCODE_AS_ENUM(name, a, b, c, second) LUAC_##name,
typedef enum { LUAC_OPCODE_LIST(LUAC_OPCODE_AS_ENUM) LUAC_OPCODE_COUNT } LuacOpcode;
#undef LUAC_OPCODE_AS_ENUM

typedef struct LuacOpcodeInfo {
    LuacRole a, b, c;
    LuacSecond second;
} LuacOpcodeInfo;

enum {
    LUAC_LOOP_STATE_COUNT = 4, // the registers of a generic loop that come before its variables
    LUAC_FIRST_OPERATOR = 6,   // the C of an MMBIN for LUA_OPADD, which the other operators follow in their order
};

ALWAYS_INLINE LuacOpcode luac_opcode(LuacWord word) {
    return (LuacOpcode)(word & 0x7F);
}
ALWAYS_INLINE uint32_t luac_a(LuacWord word) {
    return word >> 7 & 0xFF;
}
ALWAYS_INLINE bool luac_k(LuacWord word) {
    return word >> 15 & 1;
}
ALWAYS_INLINE uint32_t luac_b(LuacWord word) {
    return word >> 16 & 0xFF;
}
ALWAYS_INLINE uint32_t luac_c(LuacWord word) {
    return word >> 24;
}
ALWAYS_INLINE uint32_t luac_bx(LuacWord word) {
    return word >> 15;
}
ALWAYS_INLINE uint32_t luac_ax(LuacWord word) {
    return word >> 7;
}
ALWAYS_INLINE int32_t luac_signed_b(LuacWord word) {
    return (int32_t)luac_b(word) - 0x7F;
}
ALWAYS_INLINE int32_t luac_signed_c(LuacWord word) {
    return (int32_t)luac_c(word) - 0x7F;
}
ALWAYS_INLINE int32_t luac_signed_bx(LuacWord word) {
    return (int32_t)luac_bx(word) - 0xFFFF;
}
ALWAYS_INLINE int32_t luac_signed_j(LuacWord word) {
    return (int32_t)luac_ax(word) - 0xFFFFFF;
}

ALWAYS_INLINE LuacWord luac_with_a(LuacWord word, uint32_t a) {
    return (word & ~((LuacWord)0xFF << 7)) | a << 7;
}

// For a NEWTABLE or a SETLIST, whose C goes on in the word after it if k is set.
ALWAYS_INLINE uint64_t luac_long_c(LuacWord word, LuacWord next) {
    return (luac_k(word) ? (uint64_t)luac_ax(next) << 8 : 0) | luac_c(word);
}

#endif
