// What the compiler asks of a processor. x64_assembler.c encodes it.
//
// There are no condition flags here: a test and its jump are one operation. Any operand may be of any kind, and any
// immediate may have 64 bits, unless a function says otherwise. The caller makes sure that there is room.
#ifndef TYCHO_VM_JIT_MACHINE_ASSEMBLER_H
#define TYCHO_VM_JIT_MACHINE_ASSEMBLER_H

#include "vm/jit/machine/registers.h"

#include <stddef.h>

// From the start of the code. No jump or entry is at 0.
typedef uint32_t CodeOffset;

// A jump or a call that can be given another target: where its instruction ends.
typedef CodeOffset Jump;

typedef struct Assembler {
    uint8_t *writable;
    const uint8_t *code;
    CodeOffset at;
} Assembler;

typedef enum { BYTE = 1, TWO_BYTES = 2, FOUR_BYTES = 4, WORD = 8 } Width;

typedef enum { OPERAND_REGISTER, OPERAND_VALUE, OPERAND_MEMORY } MachineOperandKind;

typedef struct Operand {
    uint8_t kind;
    Register reg;   // in memory, the base; or NO_REGISTER if `value` is an offset from the start of the code
    Register index; // or NO_REGISTER
    uint8_t shift;  // of the index, up to 3
    int64_t value;  // the immediate, which for a float is its bits; or the offset
} Operand;

static inline Operand in_register(Register reg) {
    return (Operand){OPERAND_REGISTER, reg, NO_REGISTER, 0, 0};
}
static inline Operand immediate(int64_t value) {
    return (Operand){OPERAND_VALUE, NO_REGISTER, NO_REGISTER, 0, value};
}
static inline Operand address_of(const void *pointer) {
    return immediate((int64_t)(uintptr_t)pointer);
}
static inline Operand in_memory(Register base, int64_t offset) {
    return (Operand){OPERAND_MEMORY, base, NO_REGISTER, 0, offset};
}
static inline Operand indexed(Register base, Register index, uint8_t shift, int64_t offset) {
    return (Operand){OPERAND_MEMORY, base, index, shift, offset};
}
static inline Operand offset_by(Operand memory, int64_t bytes) {
    memory.value += bytes;
    return memory;
}

// `data` lies within 2 GiB of the code.
static inline Operand near_code(const Assembler *as, const void *data) {
    return in_memory(NO_REGISTER, (const uint8_t *)data - as->code);
}

#define FIELD(base, Type, member) in_memory(base, offsetof(Type, member))

// ---- Moving data ----

// Either register may be a float one, and the bits are kept.
void emit_move(Assembler *as, Register to, Operand from);
void emit_load(Assembler *as, Register to, Operand memory, Width width); // fills up with zeros
void emit_load_signed(Assembler *as, Register to, Operand memory);       // four bytes
void emit_store(Assembler *as, Operand memory, Operand from, Width width);
void emit_address(Assembler *as, Register to, Operand memory);

// ---- Arithmetic. `to` may be the register of either operand. ----

typedef enum { ADD, SUBTRACT, MULTIPLY, AND, OR, XOR, DIVIDE, MINIMUM, MAXIMUM } Arithmetic;

// Wraps around. Not for the last three.
void emit_integer(Assembler *as, Arithmetic operation, Register to, Operand left, Operand right);

// Changes memory in place, by ADD, AND or OR of a small number.
void emit_update(Assembler *as, Arithmetic operation, Operand memory, int32_t number, Width width);

// The count is below 64. Unless it is an immediate, SECOND_SCRATCH is changed.
typedef enum { SHIFT_LEFT, SHIFT_RIGHT, SHIFT_RIGHT_SIGNED } Shift;
void emit_shift(Assembler *as, Shift shift, Register to, Operand value, Operand count);

// Lua's `//` or `%`, for a divisor above zero. Both scratch registers are changed, and the operands are not in them.
void emit_floor_division(Assembler *as, bool wants_remainder, Register to, Operand dividend, Operand divisor);

// If both are NaNs, the result is `left`. MINIMUM and MAXIMUM give `left` only if it is the less or the greater. AND
// and XOR work on the bits.
void emit_float(Assembler *as, Arithmetic operation, Register to, Operand left, Operand right);

typedef enum { SQUARE_ROOT, ROUND_DOWN, ROUND_UP } FloatFunction;
void emit_float_function(Assembler *as, FloatFunction function, Register to, Operand from);

void emit_integer_to_float(Assembler *as, Register to, Operand from);

// Rounds towards zero. What does not fit gives INT64_MIN.
void emit_float_to_integer(Assembler *as, Register to, Operand from);

// ---- Tests and jumps ----

// Each is followed by its opposite.
typedef enum {
    EQUAL,
    NOT_EQUAL,
    LESS,
    AT_LEAST,
    AT_MOST,
    GREATER,
    BELOW, // these four are unsigned
    NOT_BELOW,
    NOT_ABOVE,
    ABOVE,
    SHARES_BITS,
    SHARES_NO_BITS,
    FLOAT_EQUAL, // these three are false, and their opposites true, if either operand is a NaN
    FLOAT_NOT_EQUAL,
    FLOAT_LESS,
    FLOAT_NOT_LESS,
    FLOAT_AT_MOST,
    FLOAT_NOT_AT_MOST,
} Relation;

// Only one operand may be in memory, unless the other is a float or the width is WORD and it is no immediate.
typedef struct Test {
    Operand left;
    Relation relation;
    Operand right;
    Width width;
} Test;

static inline Test words_are(Operand left, Relation relation, Operand right) {
    return (Test){left, relation, right, WORD};
}

static inline Test opposite(Test test) {
    test.relation = (Relation)(test.relation ^ 1);
    return test;
}

// These jump nowhere until they are given a target.
Jump emit_jump_if(Assembler *as, Test test);
Jump emit_plain_jump(Assembler *as);
Jump emit_call(Assembler *as);

void jump_set_target(const Assembler *as, Jump jump, CodeOffset target);
void jump_invert(const Assembler *as, Jump jump); // of emit_jump_if
enum { JUMP_BYTES = 5 };

static inline void jump_land_here(const Assembler *as, Jump jump) {
    jump_set_target(as, jump, as->at);
}

// `to` gets 1 if the test holds, and otherwise 0. Not for floats.
void emit_truth(Assembler *as, Register to, Test test);

// `to` gets `from` if the test holds. Not for floats.
void emit_move_if(Assembler *as, Register to, Register from, Test test);

void emit_jump_through(Assembler *as, Operand address);
void emit_call_through(Assembler *as, Operand address);
void emit_return(Assembler *as);

// Code runs with the C stack aligned for a call of C. A call of other code needs a push before it and a pop after it.
void emit_push(Assembler *as, Register reg);
void emit_pop(Assembler *as, Register reg);

// Where a C function takes its integer arguments. They can be filled in this order from the scratch registers.
extern const Register argument_registers[4];

// Has later reads of memory count as made only once the register has its value.
void emit_wait_for(Assembler *as, Register reg);

void emit_four_bytes(Assembler *as, uint32_t bytes);

// Whether this processor has all that the above need.
bool machine_is_supported(void);

#endif
