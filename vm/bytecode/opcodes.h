// The instruction set: one table that the compiler, interpreter, verifier and disassembler all read.
// vm/object/instruction.h has the layout of a word.
#ifndef TYCHO_VM_BYTECODE_OPCODES_H
#define TYCHO_VM_BYTECODE_OPCODES_H

#include "vm/object/instruction.h"

typedef enum ONE_BYTE_ENUM {
    OPERAND_NONE,
    OPERAND_OUT,     // a register that is written
    OPERAND_IN,      // a register that is read
    OPERAND_BASE,    // the first of several registers; the opcode's comment says which are read and written
    OPERAND_UPVALUE, // an upvalue's index
    OPERAND_NUMBER,  // an unscaled count or flag
    OPERAND_TAG,     // the tag of a constant
    OPERAND_CACHE,   // rewritten at run time; zero in fresh and in dumped code
    // These appear in the C column only, and mean that C and X together are J.
    OPERAND_JUMP,
    OPERAND_IMMEDIATE,
    OPERAND_CHILD, // an index into the prototype's children
} OperandKind;

// What follows the first word.
typedef enum ONE_BYTE_ENUM {
    WORDS_NONE,
    WORDS_INTEGER,         // an int64_t
    WORDS_FLOAT,           // a double
    WORDS_CONSTANT,        // the payload that goes with the OPERAND_TAG operand; zero for nil and the booleans
    WORDS_KEY,             // a short String *
    WORDS_KEY_CACHE,       // a short String *, then a cached Shape * or zero
    WORDS_KEY_CACHE_CACHE, // a short String *, then two cached Shape * or zeros
    WORDS_SHAPE,           // a constant Shape *
} InlineWords;

// R[n] is a register, U[n] an upvalue, and K the instruction's inline constant. "Live" says that no register above
// the named one is in use, so a collection there ignores them. "To top" is the open list of values that the previous
// instruction left, having been asked for all its results.
//
// Rows: name, operands A, B, C, X, inline words.
// clang-format off
#define OPCODE_LIST(X)                                                                                                 \
    X(MOVE,              OUT,  IN,      NONE,      NONE,   NONE)     /* R[A] = R[B] */                                 \
    X(LOAD_NILS,         BASE, NUMBER,  NONE,      NONE,   NONE)     /* B >= 1 registers from A = nil */               \
    X(LOAD_PRIMITIVE,    OUT,  NONE,    NONE,      TAG,    NONE)     /* R[A] = nil, false or true */                   \
    X(LOAD_INTEGER,      OUT,  NONE,    IMMEDIATE, NONE,   NONE)     /* R[A] = J */                                    \
    X(LOAD_CONSTANT,     OUT,  NONE,    NONE,      TAG,    CONSTANT) /* R[A] = K */                                    \
    X(LOAD_CONSTANT_AGAIN, OUT, NONE,   NUMBER,    NONE,   NONE)     /* the K of the LOAD_CONSTANT C words back */     \
    X(LOAD_FALSE_JUMP,   OUT,  NONE,    JUMP,      NONE,   NONE)     /* R[A] = false; jump */                          \
    X(GET_UPVALUE,       OUT,  UPVALUE, NONE,      NONE,   NONE)     /* R[A] = U[B] */                                 \
    X(SET_UPVALUE,       IN,   UPVALUE, NONE,      NONE,   NONE)     /* U[B] = R[A] */                                 \
    /* Indexing. The GLOBAL forms are for an upvalue called _ENV, which is expected to be a hash. */                   \
    X(GET_GLOBAL,        OUT,  UPVALUE, CACHE,     NONE,   KEY)             /* R[A] = U[B][K] */                       \
    X(SET_GLOBAL,        IN,   UPVALUE, CACHE,     NONE,   KEY)             /* U[B][K] = R[A] */                       \
    X(GET_UPVALUE_FIELD, OUT,  UPVALUE, CACHE,     CACHE,  KEY_CACHE)       /* R[A] = U[B][K] */                       \
    X(SET_UPVALUE_FIELD, IN,   UPVALUE, CACHE,     CACHE,  KEY_CACHE_CACHE) /* U[B][K] = R[A] */                       \
    X(GET_FIELD,         OUT,  IN,      CACHE,     CACHE,  KEY_CACHE)       /* R[A] = R[B][K] */                       \
    X(SET_FIELD,         IN,   IN,      CACHE,     CACHE,  KEY_CACHE_CACHE) /* R[B][K] = R[A] */                       \
    X(GET_METHOD,        BASE, IN,      CACHE,     CACHE,  KEY_CACHE)       /* R[A+1] = R[B]; R[A] = R[B][K] */        \
    X(GET_INDEX,         OUT,  IN,      IN,        NUMBER, NONE)     /* R[A] = R[B][R[C]]; X: a long method name */    \
    X(SET_INDEX,         IN,   IN,      IN,        NONE,   NONE)     /* R[B][R[C]] = R[A] */                           \
    X(SET_INDEX_CONSTANT, NONE, IN,     IN,        TAG,    CONSTANT) /* R[B][R[C]] = K, which is not a string */       \
    X(GET_ITEM,          OUT,  IN,      IMMEDIATE, NONE,   NONE)     /* R[A] = R[B][J], J >= 1 */                      \
    X(SET_ITEM,          IN,   IN,      IMMEDIATE, NONE,   NONE)     /* R[B][J] = R[A], J >= 1 */                      \
    /* Constructors. */                                                                                                \
    X(NEW_TABLE,         OUT,  NUMBER,  NUMBER,    CACHE,  NONE)     /* R[A] = {}, sized for B items and C other */    \
                                                                     /* keys; A is live */                             \
    X(NEW_LARGE_TABLE,   OUT,  NONE,    NONE,      NONE,   INTEGER)  /* likewise, for K >> 32 items and */             \
                                                                     /* K % 2^32 other keys */                         \
    X(NEW_RECORD,        BASE, NUMBER,  NONE,      CACHE,  SHAPE)    /* R[A] = a table of shape K whose B fields */    \
                                                                     /* are R[A].., the last of which is live */       \
    X(NEW_ARRAY,         BASE, NUMBER,  NONE,      NONE,   NONE)     /* R[A] = {B >= 1 items from R[A]..}, likewise */ \
    X(INIT_FIELD,        IN,   IN,      NONE,      NONE,   KEY)      /* R[B][K] = R[A], raw, uncached */               \
    X(INIT_FIELD_CONSTANT, IN, NUMBER,  NONE,      TAG,    KEY)      /* R[A][K] = nil, a boolean or the integer B */   \
    X(INIT_FIELD_AGAIN,  IN,   IN,      NUMBER,    NONE,   NONE)     /* those two, with the K of whichever of them */  \
    X(INIT_FIELD_CONSTANT_AGAIN, IN, NUMBER, NUMBER, TAG,  NONE)     /* is C words back */                             \
    X(INIT_FIELD_BOTH_AGAIN, IN, NUMBER, NUMBER,   NONE,   NONE)     /* likewise, R[A][K] = the K of the */            \
                                                                     /* LOAD_CONSTANT B words back */                  \
    X(SET_LIST,          BASE, NUMBER,  NONE,      NONE,   INTEGER)  /* R[A][K+i] = R[A+i] for i in 1..B; B = 0: */    \
                                                                     /* to top */                                      \
    X(CLOSURE,           OUT,  NONE,    CHILD,     NONE,   NONE)     /* R[A] = a closure of child J; A is live */      \
    /* R[A] = R[B] op R[C], in the order of LUA_OPADD and the rest. */                                                 \
    X(ADD,               OUT,  IN,      IN,        NONE,   NONE)                                                       \
    X(SUBTRACT,          OUT,  IN,      IN,        NONE,   NONE)                                                       \
    X(MULTIPLY,          OUT,  IN,      IN,        NONE,   NONE)                                                       \
    X(MODULO,            OUT,  IN,      IN,        NONE,   NONE)                                                       \
    X(POWER,             OUT,  IN,      IN,        NONE,   NONE)                                                       \
    X(DIVIDE,            OUT,  IN,      IN,        NONE,   NONE)                                                       \
    X(FLOOR_DIVIDE,      OUT,  IN,      IN,        NONE,   NONE)                                                       \
    X(BIT_AND,           OUT,  IN,      IN,        NONE,   NONE)                                                       \
    X(BIT_OR,            OUT,  IN,      IN,        NONE,   NONE)                                                       \
    X(BIT_XOR,           OUT,  IN,      IN,        NONE,   NONE)                                                       \
    X(SHIFT_LEFT,        OUT,  IN,      IN,        NONE,   NONE)                                                       \
    X(SHIFT_RIGHT,       OUT,  IN,      IN,        NONE,   NONE)                                                       \
    /* R[A] = op R[B] */                                                                                               \
    X(NEGATE,            OUT,  IN,      NONE,      NONE,   NONE)                                                       \
    X(BIT_NOT,           OUT,  IN,      NONE,      NONE,   NONE)                                                       \
    X(NOT,               OUT,  IN,      NONE,      NONE,   NONE)                                                       \
    X(LENGTH,            OUT,  IN,      NONE,      NONE,   NONE)                                                       \
    /* R[A] = R[B] op K, in the same order. X = 1: the source had K on the left of an operator that commutes. */       \
    X(ADD_INTEGER,       OUT,  IN,      NONE,      NUMBER, INTEGER)                                                    \
    X(SUBTRACT_INTEGER,  OUT,  IN,      NONE,      NONE,   INTEGER)                                                    \
    X(MULTIPLY_INTEGER,  OUT,  IN,      NONE,      NUMBER, INTEGER)                                                    \
    X(MODULO_INTEGER,    OUT,  IN,      NONE,      NONE,   INTEGER)  /* K > 0 */                                       \
    X(POWER_INTEGER,     OUT,  IN,      NONE,      NONE,   INTEGER)                                                    \
    X(DIVIDE_INTEGER,    OUT,  IN,      NONE,      NONE,   INTEGER)                                                    \
    X(FLOOR_DIVIDE_INTEGER, OUT, IN,    NONE,      NONE,   INTEGER)  /* K > 0 */                                       \
    X(BIT_AND_INTEGER,   OUT,  IN,      NONE,      NUMBER, INTEGER)                                                    \
    X(BIT_OR_INTEGER,    OUT,  IN,      NONE,      NUMBER, INTEGER)                                                    \
    X(BIT_XOR_INTEGER,   OUT,  IN,      NONE,      NUMBER, INTEGER)                                                    \
    X(SHIFT_LEFT_INTEGER, OUT, IN,      NONE,      NONE,   INTEGER)  /* 0 <= K < 64 */                                 \
    X(SHIFT_RIGHT_INTEGER, OUT, IN,     NONE,      NONE,   INTEGER)  /* 0 <= K < 64 */                                 \
    X(ADD_FLOAT,         OUT,  IN,      NONE,      NUMBER, FLOAT)                                                      \
    X(SUBTRACT_FLOAT,    OUT,  IN,      NONE,      NONE,   FLOAT)                                                      \
    X(MULTIPLY_FLOAT,    OUT,  IN,      NONE,      NUMBER, FLOAT)                                                      \
    X(DIVIDE_FLOAT,      OUT,  IN,      NONE,      NONE,   FLOAT)                                                      \
    /* R[A] = K op R[B] */                                                                                             \
    X(INTEGER_SUBTRACT,  OUT,  IN,      NONE,      NONE,   INTEGER)                                                    \
    X(INTEGER_DIVIDE,    OUT,  IN,      NONE,      NONE,   INTEGER)                                                    \
    X(FLOAT_SUBTRACT,    OUT,  IN,      NONE,      NONE,   FLOAT)                                                      \
    X(FLOAT_DIVIDE,      OUT,  IN,      NONE,      NONE,   FLOAT)                                                      \
    X(CONCAT,            OUT,  BASE,    NUMBER,    NONE,   NONE)     /* R[A] = C >= 2 temporaries from R[B] joined; */ \
                                                                     /* the last is live, and A <= B */                \
    /* Jumps. Each IF is followed in this table by its UNLESS. */                                                      \
    X(JUMP_FAR,          NONE, NONE,    NONE,      NONE,   INTEGER)  /* jumps by K words, where J cannot reach */      \
    X(JUMP,              NONE, NONE,    JUMP,      NONE,   NONE)     /* J = 1 does nothing but mark a line */          \
    X(IF,                IN,   NONE,    JUMP,      NONE,   NONE)     /* jump if R[A] is true */                        \
    X(UNLESS,            IN,   NONE,    JUMP,      NONE,   NONE)                                                       \
    X(IF_MOVE,           OUT,  IN,      JUMP,      NONE,   NONE)     /* if R[B] is true: R[A] = R[B], and jump */      \
    X(UNLESS_MOVE,       OUT,  IN,      JUMP,      NONE,   NONE)                                                       \
    X(IF_EQUAL,          IN,   IN,      JUMP,      NONE,   NONE)     /* jump if R[A] == R[B] */                        \
    X(UNLESS_EQUAL,      IN,   IN,      JUMP,      NONE,   NONE)                                                       \
    X(IF_LESS,           IN,   IN,      JUMP,      NONE,   NONE)                                                       \
    X(UNLESS_LESS,       IN,   IN,      JUMP,      NONE,   NONE)                                                       \
    X(IF_AT_MOST,        IN,   IN,      JUMP,      NONE,   NONE)                                                       \
    X(UNLESS_AT_MOST,    IN,   IN,      JUMP,      NONE,   NONE)                                                       \
    X(IF_PRIMITIVE,      IN,   TAG,     JUMP,      NONE,   NONE)     /* jump if R[A] is that nil, false or true */     \
    X(UNLESS_PRIMITIVE,  IN,   TAG,     JUMP,      NONE,   NONE)                                                       \
    X(IF_STRING,         IN,   NONE,    JUMP,      NONE,   KEY)      /* jump if R[A] == K */                           \
    X(UNLESS_STRING,     IN,   NONE,    JUMP,      NONE,   KEY)                                                        \
    /* Jump if R[A] op K. An integer K is within 2^53 of zero, so a double holds it exactly. */                        \
    X(IF_EQUAL_INTEGER,        IN, NONE, JUMP,     NONE,   INTEGER)                                                    \
    X(UNLESS_EQUAL_INTEGER,    IN, NONE, JUMP,     NONE,   INTEGER)                                                    \
    X(IF_LESS_INTEGER,         IN, NONE, JUMP,     NONE,   INTEGER)                                                    \
    X(UNLESS_LESS_INTEGER,     IN, NONE, JUMP,     NONE,   INTEGER)                                                    \
    X(IF_AT_MOST_INTEGER,      IN, NONE, JUMP,     NONE,   INTEGER)                                                    \
    X(UNLESS_AT_MOST_INTEGER,  IN, NONE, JUMP,     NONE,   INTEGER)                                                    \
    X(IF_GREATER_INTEGER,      IN, NONE, JUMP,     NONE,   INTEGER)                                                    \
    X(UNLESS_GREATER_INTEGER,  IN, NONE, JUMP,     NONE,   INTEGER)                                                    \
    X(IF_AT_LEAST_INTEGER,     IN, NONE, JUMP,     NONE,   INTEGER)                                                    \
    X(UNLESS_AT_LEAST_INTEGER, IN, NONE, JUMP,     NONE,   INTEGER)                                                    \
    X(IF_LESS_FLOAT,           IN, NONE, JUMP,     NONE,   FLOAT)                                                      \
    X(UNLESS_LESS_FLOAT,       IN, NONE, JUMP,     NONE,   FLOAT)                                                      \
    X(IF_AT_MOST_FLOAT,        IN, NONE, JUMP,     NONE,   FLOAT)                                                      \
    X(UNLESS_AT_MOST_FLOAT,    IN, NONE, JUMP,     NONE,   FLOAT)                                                      \
    X(IF_GREATER_FLOAT,        IN, NONE, JUMP,     NONE,   FLOAT)                                                      \
    X(UNLESS_GREATER_FLOAT,    IN, NONE, JUMP,     NONE,   FLOAT)                                                      \
    X(IF_AT_LEAST_FLOAT,       IN, NONE, JUMP,     NONE,   FLOAT)                                                      \
    X(UNLESS_AT_LEAST_FLOAT,   IN, NONE, JUMP,     NONE,   FLOAT)                                                      \
    /* Numeric loops. R[A], R[A+1] and R[A+2] are the start, limit and step; R[A+3] is the variable. */                \
    X(FOR_PREPARE,       BASE, NUMBER,  JUMP,      NONE,   NONE)     /* jumps past a loop that will not run; B = 1: */ \
                                                                     /* sets the step to 1 itself, for FOR_UP */       \
    X(FOR_STEP,          BASE, NONE,    JUMP,      NONE,   NONE)     /* steps, and jumps back unless it is done */     \
    X(FOR_UP,            BASE, NONE,    JUMP,      NONE,   NONE)     /* likewise for a constant integer step of 1 */   \
    /* Generic loops. Four registers hold the iterator, state, control and closing value; the variables follow. */     \
    X(ITERATE_PREPARE,   BASE, NONE,    JUMP,      NONE,   NONE)     /* A is the iterator; jumps to ITERATE_CALL */    \
    X(ITERATE_CALL,      BASE, NONE,    NUMBER,    NONE,   NONE)     /* A is the first of C - 1 variables, and has */  \
                                                                     /* two more registers after it in the frame */    \
    X(ITERATE_LOOP,      BASE, NONE,    JUMP,      NONE,   NONE)     /* follows ITERATE_CALL, with the same A; */      \
                                                                     /* jumps back unless R[A] is nil */               \
    /* Calls. R[A] is the function. C - 1 results replace it, or all of them if C = 0. */                              \
    X(CALL,              BASE, NUMBER,  NUMBER,    NONE,   NONE)     /* with B arguments */                            \
    X(CALL_OPEN,         BASE, NONE,    NUMBER,    NONE,   NONE)     /* with arguments to top */                       \
    /* C = 0, and RETURN_OPEN follows: a C function runs as in a plain call. X is as for RETURN. */                    \
    X(TAIL_CALL,         BASE, NUMBER,  NUMBER,    NUMBER, NONE)                                                       \
    X(TAIL_CALL_OPEN,    BASE, NONE,    NUMBER,    NUMBER, NONE)                                                       \
    X(VARARG,            BASE, NONE,    NUMBER,    NONE,   NONE)     /* C - 1 values of ... to R[A].., or all */       \
    /* Returns. C counts the registers of the locals in scope. X holds CLOSE_* flags. */                               \
    X(RETURN_NONE,       NONE, NONE,    NUMBER,    NONE,   NONE)     /* with nothing to close */                       \
    X(RETURN_ONE,        IN,   NONE,    NUMBER,    NONE,   NONE)     /* R[A], with nothing to close */                 \
    X(RETURN,            BASE, NUMBER,  NUMBER,    NUMBER, NONE)     /* B values from R[A] */                          \
    X(RETURN_OPEN,       BASE, NONE,    NUMBER,    NUMBER, NONE)     /* R[A] to top */                                 \
    X(MARK_TO_CLOSE,     IN,   NONE,    NONE,      NONE,   NONE)     /* R[A] is a to-be-closed variable */             \
    X(CLOSE,             BASE, NONE,    NONE,      NONE,   NONE)     /* closes upvalues and variables from R[A] up */
// clang-format on

#define OPCODE_AS_ENUM(name, a, b, c, x, words) OP_##name,
typedef enum { OPCODE_LIST(OPCODE_AS_ENUM) OPCODE_COUNT } Opcode;
#undef OPCODE_AS_ENUM

// The top bit of the opcode's byte. See marks.h.
enum { INSTRUCTION_MARK = 0x80 };
_Static_assert((int)OPCODE_COUNT <= INSTRUCTION_MARK, "an opcode leaves room for the mark");

// What a return or a tail call may have to close. A generic loop's closing value counts as a variable.
enum { CLOSE_UPVALUES = 1, CLOSE_VARIABLES = 2 };

enum {
    MAX_INSTRUCTION_WORDS = 4,
    MAX_JUMP = (1 << 23) - 1,
};

typedef struct OpcodeInfo {
    const char *name;
    OperandKind a, b, c, x;
    InlineWords words;
    uint8_t length; // in words, the first included
} OpcodeInfo;

extern const OpcodeInfo opcode_info[OPCODE_COUNT];

// A row of OPCODE_LIST as a constant, so that code which is written once for all opcodes is compiled once for each.
#define OPCODE_KINDS(a, b, c, x, words) \
    ((OpcodeInfo){NULL, OPERAND_##a, OPERAND_##b, OPERAND_##c, OPERAND_##x, WORDS_##words, 0})

// The LUA_OP* constant of an arithmetic or bitwise opcode, in any of its forms.
int opcode_operation(Opcode opcode);

ALWAYS_INLINE Opcode instruction_opcode(Instruction word) {
    return (Opcode)(word & (INSTRUCTION_MARK - 1));
}
ALWAYS_INLINE bool instruction_is_marked(Instruction word) {
    return (word & INSTRUCTION_MARK) != 0;
}
ALWAYS_INLINE uint32_t instruction_length(Instruction word) {
    return opcode_info[instruction_opcode(word)].length;
}

// Says what the first inline word holds. It is TAG_NIL if there is none.
ALWAYS_INLINE Tag instruction_constant_tag(Instruction word) {
    switch (opcode_info[instruction_opcode(word)].words) {
    case WORDS_NONE: return TAG_NIL;
    case WORDS_INTEGER: return TAG_INTEGER;
    case WORDS_FLOAT: return TAG_FLOAT;
    case WORDS_CONSTANT: return (Tag)instruction_x(word);
    case WORDS_SHAPE: return TAG_SHAPE;
    default: return TAG_SHORT_STRING;
    }
}

ALWAYS_INLINE bool instruction_is_tail_call(Instruction word) {
    return instruction_opcode(word) == OP_TAIL_CALL || instruction_opcode(word) == OP_TAIL_CALL_OPEN;
}

ALWAYS_INLINE bool instruction_takes_open_list(Instruction word) {
    Opcode opcode = instruction_opcode(word);
    return opcode == OP_CALL_OPEN || opcode == OP_TAIL_CALL_OPEN || opcode == OP_RETURN_OPEN ||
           (opcode == OP_SET_LIST && instruction_b(word) == 0);
}

ALWAYS_INLINE bool operand_is_register(OperandKind kind) {
    return kind >= OPERAND_OUT && kind <= OPERAND_BASE;
}
ALWAYS_INLINE bool operand_is_j(OperandKind kind) {
    return kind >= OPERAND_JUMP;
}

// Says whether `integer` may be the K of an opcode whose inline word is an integer.
ALWAYS_INLINE bool opcode_accepts_integer(Opcode opcode, int64_t integer) {
    if (opcode == OP_MODULO_INTEGER || opcode == OP_FLOOR_DIVIDE_INTEGER) return integer > 0;
    if (opcode == OP_SHIFT_LEFT_INTEGER || opcode == OP_SHIFT_RIGHT_INTEGER) return integer >= 0 && integer < 64;
    if (opcode == OP_JUMP_FAR) return integer >= -(int64_t)UINT32_MAX && integer <= UINT32_MAX;
    if (opcode == OP_NEW_LARGE_TABLE) return integer >= 0;
    if (opcode == OP_SET_LIST) return integer >= 0 && integer <= INT32_MAX;
    if (opcode < OP_IF_EQUAL_INTEGER || opcode > OP_UNLESS_AT_LEAST_INTEGER) return true;
    return integer >= -(INT64_C(1) << 53) && integer <= INT64_C(1) << 53;
}

// Operands are given as stored, so registers are already scaled.
ALWAYS_INLINE Instruction instruction_make(Opcode opcode, uint32_t a, uint32_t b, uint32_t c, uint32_t x) {
    return (Instruction)a << 48 | (Instruction)b << 32 | (Instruction)c << 16 | (Instruction)x << 8 | opcode;
}

ALWAYS_INLINE Instruction instruction_with_c(Instruction word, uint32_t c) {
    return (word & ~(Instruction)0xFFFF0000) | (Instruction)c << 16;
}

ALWAYS_INLINE Instruction instruction_with_x(Instruction word, uint32_t x) {
    return (word & ~(Instruction)0xFF00) | (Instruction)x << 8;
}

ALWAYS_INLINE Instruction instruction_with_j(Instruction word, int32_t j) {
    return (word & ~(Instruction)0xFFFFFF00) | (uint32_t)j << 8;
}

// Writes an instruction with empty caches where there is room for MAX_INSTRUCTION_WORDS, and returns its length.
ALWAYS_INLINE uint32_t instruction_write(Instruction *pc, Instruction word, Payload constant) {
    pc[0] = word;
    pc[1] = constant.bits;
    pc[2] = pc[3] = 0;
    return instruction_length(word);
}

// Reads inline word `index`, counting from 1, of the instruction at `pc`.
ALWAYS_INLINE Payload instruction_word(const Instruction *pc, int index) {
    return (Payload){.bits = pc[index]};
}

// Returns the form of `opcode` that takes its K from an earlier instruction, or OP_MOVE if there is none.
ALWAYS_INLINE Opcode opcode_again(Opcode opcode) {
    return opcode == OP_LOAD_CONSTANT         ? OP_LOAD_CONSTANT_AGAIN
           : opcode == OP_INIT_FIELD          ? OP_INIT_FIELD_AGAIN
           : opcode == OP_INIT_FIELD_CONSTANT ? OP_INIT_FIELD_CONSTANT_AGAIN
                                              : OP_MOVE;
}

ALWAYS_INLINE bool opcode_borrows_constant(Opcode opcode) {
    return opcode == OP_LOAD_CONSTANT_AGAIN || (opcode >= OP_INIT_FIELD_AGAIN && opcode <= OP_INIT_FIELD_BOTH_AGAIN);
}

// Says whether an instruction with the opcode `again` may take its K from `earlier`.
ALWAYS_INLINE bool instruction_lends_constant(Instruction earlier, Opcode again) {
    Opcode opcode = instruction_opcode(earlier);
    if (again == OP_LOAD_CONSTANT_AGAIN) return opcode == OP_LOAD_CONSTANT;
    return opcode == OP_INIT_FIELD || opcode == OP_INIT_FIELD_CONSTANT;
}

// Returns the instruction that holds the K of the one at `pc`.
ALWAYS_INLINE const Instruction *instruction_constant_holder(const Instruction *pc) {
    return opcode_borrows_constant(instruction_opcode(*pc)) ? pc - instruction_c(*pc) : pc;
}

// Says whether the instruction can jump, and if so how far.
ALWAYS_INLINE bool instruction_find_jump(const Instruction *pc, int64_t *distance) {
    bool is_far = instruction_opcode(*pc) == OP_JUMP_FAR;
    *distance = is_far ? instruction_word(pc, 1).integer : instruction_j(*pc);
    return is_far || opcode_info[instruction_opcode(*pc)].c == OPERAND_JUMP;
}

ALWAYS_INLINE Shape *instruction_shape(const Instruction *pc, int index) {
    return instruction_word(pc, index).pointer;
}

// How many of the words after an instruction point at objects, or are 0. Either all do or none.
ALWAYS_INLINE int instruction_object_count(Instruction word) {
    const OpcodeInfo *info = &opcode_info[instruction_opcode(word)];
    bool has_objects =
        info->words >= WORDS_KEY || (info->words == WORDS_CONSTANT && tag_is_object((Tag)instruction_x(word)));
    return has_objects ? info->length - 1 : 0;
}

#endif
