// Encodes x86-64 instructions, up to SSE4.1, and in their AVX forms where there are those. See assembler.h.
#include "vm/jit/machine/assembler.h"

#include <assert.h>
#include <string.h>

enum { RAX = 0, RCX = 1, RDX = 2, RSP = 4, RBP = 5, RSI = 6, RDI = 7 };

const Register argument_registers[4] = {RDI, RSI, RDX, RCX};

// Dropping return addresses would fault. Without a shadow stack, the instruction does nothing.
static bool has_shadow_stack(void) {
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer));
    return pointer != 0;
}

bool machine_is_supported(void) {
    __builtin_cpu_init();
    return __builtin_cpu_supports("sse4.1") && !has_shadow_stack();
}

static bool has_avx(void) {
    return __builtin_cpu_supports("avx");
}

// ---- Encoding ----

static void put(Assembler *as, int64_t value, uint32_t bytes) {
    memcpy(as->writable + as->at, &value, bytes);
    as->at += bytes;
}

void emit_four_bytes(Assembler *as, uint32_t bytes) {
    put(as, bytes, 4);
}

static bool fits_byte(int64_t value) {
    return value == (int8_t)value;
}

static bool fits_four_bytes(int64_t value) {
    return value == (int32_t)value;
}

static bool is_register(Operand operand, Register reg) {
    return operand.kind == OPERAND_REGISTER && operand.reg == reg;
}

static bool uses_register(Operand operand, Register reg) {
    return operand.reg == reg || operand.index == reg;
}

// An opcode is up to three bytes, the first highest. Above them may be a prefix, which goes before the REX byte.
typedef uint32_t MachineOpcode;
#define PREFIXED(prefix, opcode) ((MachineOpcode)(prefix) << 24 | (opcode))

static void put_address(Assembler *as, uint8_t reg_bits, Operand memory, uint32_t immediate_bytes) {
    if (memory.reg == NO_REGISTER) {
        put(as, reg_bits | RBP, 1);
        put(as, memory.value - (as->at + 4 + immediate_bytes), 4);
        return;
    }
    uint8_t base = memory.reg & 7;
    uint32_t offset_bytes = memory.value == 0 && base != RBP ? 0 : fits_byte(memory.value) ? 1 : 4;
    bool has_index_byte = memory.index != NO_REGISTER || base == RSP;
    put(as, (offset_bytes == 4 ? 0x80 : offset_bytes << 6) | reg_bits | (has_index_byte ? RSP : base), 1);
    if (has_index_byte)
        put(as, memory.shift << 6 | (memory.index != NO_REGISTER ? memory.index & 7 : RSP) << 3 | base, 1);
    put(as, memory.value, offset_bytes);
}

static void put_operands(Assembler *as, Register reg, Operand other, uint32_t immediate_bytes) {
    if (other.kind == OPERAND_REGISTER) {
        put(as, 0xC0 | (reg & 7) << 3 | (other.reg & 7), 1);
    } else {
        put_address(as, (uint8_t)((reg & 7) << 3), other, immediate_bytes);
    }
}

// The width, and the fourth bit of each register's number, as a REX byte has them.
static uint8_t extension_bits(Width width, Register reg, Operand other) {
    uint8_t bits = (uint8_t)((width == WORD) << 3 | (reg & 8) >> 1);
    if (other.index != NO_REGISTER) bits |= (other.index & 8) >> 2;
    if (other.reg != NO_REGISTER) bits |= (other.reg & 8) >> 3;
    return bits;
}

// `reg` is a register, or the digit that extends the opcode. The caller adds `immediate_bytes` afterwards.
static void encode(Assembler *as, MachineOpcode opcode, Width width, Register reg, Operand other,
                   uint32_t immediate_bytes) {
    assert(other.kind != OPERAND_VALUE);
    if (width == TWO_BYTES) put(as, 0x66, 1);
    if (opcode >> 24 != 0) put(as, opcode >> 24, 1);
    uint8_t rex = extension_bits(width, reg, other);
    bool names_low_byte =
        width == BYTE && ((reg >= RSP && immediate_bytes == 0) || (other.kind == OPERAND_REGISTER && other.reg >= RSP));
    if (rex != 0 || names_low_byte) put(as, 0x40 | rex, 1);
    if (opcode & 0xFF0000) put(as, opcode >> 16, 1);
    if (opcode & 0xFFFF00) put(as, opcode >> 8, 1);
    put(as, opcode, 1);
    put_operands(as, reg, other, immediate_bytes);
}

// For an instruction on float registers. `source` is its first input, or NO_REGISTER if it has only `other`. Without
// AVX, that must be `reg`. The two forms are never mixed, which some processors are slow at.
static void encode_float(Assembler *as, MachineOpcode opcode, Width width, Register reg, Register source, Operand other,
                         uint32_t immediate_bytes) {
    if (!has_avx()) {
        encode(as, opcode, width, reg, other, immediate_bytes);
        return;
    }
    uint8_t bits = extension_bits(width, reg, other), prefix = opcode >> 24, map = opcode & 0xFF0000 ? 3 : 1;
    uint8_t last = (uint8_t)((source != NO_REGISTER ? ~source & 15 : 15) << 3 | (prefix == 0xF2 ? 3 : prefix == 0x66));
    if (map == 1 && (bits & ~4) == 0) {
        put(as, 0xC5 | ((~bits & 4) << 5 | last) << 8, 2);
    } else {
        put(as, 0xC4 | ((~bits & 7) << 5 | map) << 8 | ((bits & 8) << 4 | last) << 16, 3);
    }
    put(as, opcode, 1);
    put_operands(as, reg, other, immediate_bytes);
}

static void encode_float_move(Assembler *as, MachineOpcode opcode, Width width, Register reg, Operand other) {
    encode_float(as, opcode, width, reg, NO_REGISTER, other, 0);
}

static void encode_plain(Assembler *as, MachineOpcode opcode, Width width, Register reg, Operand other) {
    encode(as, opcode, width, reg, other, 0);
}

static void encode_with_number(Assembler *as, MachineOpcode opcode, Width width, Register reg, Operand other,
                               int64_t number, uint32_t bytes) {
    encode(as, opcode, width, reg, other, bytes);
    put(as, number, bytes);
}

// The eight oldest operations share their encodings, and differ in this digit.
enum { DIGIT_ADD = 0, DIGIT_OR = 1, DIGIT_AND = 4, DIGIT_SUBTRACT = 5, DIGIT_XOR = 6, DIGIT_COMPARE = 7 };

static const uint8_t digits[] = {
    [ADD] = DIGIT_ADD, [SUBTRACT] = DIGIT_SUBTRACT, [AND] = DIGIT_AND, [OR] = DIGIT_OR, [XOR] = DIGIT_XOR};

static uint32_t number_bytes(Width width) {
    return width < FOUR_BYTES ? width : 4;
}

static void encode_digit_with_number(Assembler *as, uint8_t digit, Width width, Operand target, int64_t number) {
    bool is_short = width != BYTE && fits_byte(number);
    encode_with_number(as,
                       width == BYTE ? 0x80
                       : is_short    ? 0x83
                                     : 0x81,
                       width, digit, target, number, is_short ? 1 : number_bytes(width));
}

// ---- Moving data ----

static void move_number(Assembler *as, Register to, int64_t number) {
    if (number != (uint32_t)number && fits_four_bytes(number)) {
        encode_with_number(as, 0xC7, WORD, 0, in_register(to), number, 4);
        return;
    }
    bool is_wide = number != (uint32_t)number;
    if (is_wide || to >= 8) put(as, 0x40 | is_wide << 3 | to >> 3, 1);
    put(as, 0xB8 | (to & 7), 1);
    put(as, number, is_wide ? 8 : 4);
}

// Gives an operand that is no immediate.
static Operand without_number(Assembler *as, Operand operand) {
    if (operand.kind != OPERAND_VALUE) return operand;
    move_number(as, RDX, operand.value);
    return in_register(RDX);
}

static Operand without_wide_number(Assembler *as, Operand operand) {
    return fits_four_bytes(operand.value) ? operand : without_number(as, operand);
}

static void clear_float(Assembler *as, Register reg) {
    encode_float(as, 0x0F57, FOUR_BYTES, reg, reg, in_register(reg), 0);
}

static void move_to_float(Assembler *as, Register to, Operand from) {
    if (from.kind == OPERAND_VALUE && from.value == 0) {
        clear_float(as, to);
    } else if (from.kind == OPERAND_MEMORY) {
        encode_float_move(as, PREFIXED(0xF2, 0x0F10), FOUR_BYTES, to, from);
    } else if (from.kind == OPERAND_REGISTER && register_is_float(from.reg)) {
        encode_float_move(as, 0x0F28, FOUR_BYTES, to, from);
    } else {
        from = without_number(as, from);
        encode_float_move(as, PREFIXED(0x66, 0x0F6E), WORD, to, from);
    }
}

void emit_move(Assembler *as, Register to, Operand from) {
    if (is_register(from, to)) return;
    if (register_is_float(to)) {
        move_to_float(as, to, from);
    } else if (from.kind == OPERAND_VALUE) {
        move_number(as, to, from.value);
    } else if (from.kind == OPERAND_REGISTER && register_is_float(from.reg)) {
        encode_float_move(as, PREFIXED(0x66, 0x0F7E), WORD, from.reg, in_register(to));
    } else {
        encode_plain(as, 0x8B, WORD, to, from);
    }
}

void emit_load(Assembler *as, Register to, Operand memory, Width width) {
    encode_plain(as,
                 width == BYTE        ? 0x0FB6
                 : width == TWO_BYTES ? 0x0FB7
                                      : 0x8B,
                 width == WORD ? WORD : FOUR_BYTES, to, memory);
}

void emit_load_signed(Assembler *as, Register to, Operand memory) {
    encode_plain(as, 0x63, WORD, to, memory);
}

void emit_store(Assembler *as, Operand memory, Operand from, Width width) {
    if (from.kind == OPERAND_MEMORY) {
        emit_load(as, RDX, from, width);
        from = in_register(RDX);
    }
    if (width == WORD) from = without_wide_number(as, from);
    if (from.kind == OPERAND_VALUE) {
        encode_with_number(as, width == BYTE ? 0xC6 : 0xC7, width, 0, memory, from.value, number_bytes(width));
    } else if (register_is_float(from.reg)) {
        encode_float_move(as, PREFIXED(0xF2, 0x0F11), FOUR_BYTES, from.reg, memory);
    } else {
        encode_plain(as, width == BYTE ? 0x88 : 0x89, width, from.reg, memory);
    }
}

void emit_address(Assembler *as, Register to, Operand memory) {
    encode_plain(as, 0x8D, WORD, to, memory);
}

// ---- Integers ----

static bool try_add_by_address(Assembler *as, Arithmetic operation, Register to, Operand left, Operand right) {
    if (left.kind != OPERAND_REGISTER || left.reg == to) return false;
    if (right.kind == OPERAND_VALUE && operation <= SUBTRACT && right.value > INT32_MIN && right.value <= INT32_MAX) {
        emit_address(as, to, in_memory(left.reg, operation == ADD ? right.value : -right.value));
        return true;
    }
    if (right.kind != OPERAND_REGISTER || operation != ADD) return false;
    emit_address(as, to, indexed(left.reg, right.reg, 0, 0));
    return true;
}

static void multiply_by_number(Assembler *as, Register to, Operand left, int64_t number) {
    if (number > 0 && (number & (number - 1)) == 0) {
        emit_shift(as, SHIFT_LEFT, to, left, immediate(__builtin_ctzll((uint64_t)number)));
    } else if (left.kind == OPERAND_REGISTER && (number == 3 || number == 5 || number == 9)) {
        emit_address(as, to, indexed(left.reg, left.reg, (uint8_t)__builtin_ctzll((uint64_t)number - 1), 0));
    } else {
        left = without_number(as, left);
        encode_with_number(as, 0x69, WORD, to, left, number, 4);
    }
}

void emit_integer(Assembler *as, Arithmetic operation, Register to, Operand left, Operand right) {
    if (operation != SUBTRACT && (is_register(right, to) || left.kind == OPERAND_VALUE)) {
        Operand held = left;
        left = right;
        right = held;
    }
    if (try_add_by_address(as, operation, to, left, right)) return;
    if (operation == MULTIPLY && right.kind == OPERAND_VALUE && fits_four_bytes(right.value)) {
        multiply_by_number(as, to, left, right.value);
        return;
    }
    if (operation == AND && right.kind == OPERAND_VALUE && right.value == UINT32_MAX && left.kind != OPERAND_VALUE) {
        encode_plain(as, 0x8B, FOUR_BYTES, to, left);
        return;
    }
    Register target = uses_register(right, to) && !is_register(left, to) ? RDX : to;
    emit_move(as, target, left);
    right = without_wide_number(as, right);
    if (right.kind == OPERAND_VALUE) {
        encode_digit_with_number(as, digits[operation], WORD, in_register(target), right.value);
    } else {
        encode_plain(as, operation == MULTIPLY ? 0x0FAF : (MachineOpcode)digits[operation] << 3 | 3, WORD, target,
                     right);
    }
    emit_move(as, to, in_register(target));
}

void emit_update(Assembler *as, Arithmetic operation, Operand memory, int32_t number, Width width) {
    encode_digit_with_number(as, digits[operation], width, memory, number);
}

void emit_shift(Assembler *as, Shift shift, Register to, Operand value, Operand count) {
    static const uint8_t shift_digits[] = {[SHIFT_LEFT] = 4, [SHIFT_RIGHT] = 5, [SHIFT_RIGHT_SIGNED] = 7};
    if (count.kind != OPERAND_VALUE) emit_move(as, RCX, count);
    emit_move(as, to, value);
    if (count.kind != OPERAND_VALUE) {
        encode_plain(as, 0xD3, WORD, shift_digits[shift], in_register(to));
    } else if (count.value != 0) {
        encode_with_number(as, 0xC1, WORD, shift_digits[shift], in_register(to), count.value, 1);
    }
}

// For x below zero, x // d is ~(~x // d). So only numbers below 2^63 are divided, and for those a 64-bit reciprocal
// that is rounded up is exact (Granlund and Montgomery, 1994). Leaves the quotient in rdx.
static void divide_by_number(Assembler *as, Operand dividend, uint64_t divisor) {
    __extension__ typedef unsigned __int128 Wide;
    int bits = 64 - __builtin_clzll(divisor - 1);
    uint64_t reciprocal = (uint64_t)(((Wide)1 << (63 + bits)) / divisor) + 1;
    emit_shift(as, SHIFT_RIGHT_SIGNED, RCX, dividend, immediate(63));
    emit_integer(as, XOR, RAX, dividend, in_register(RCX));
    move_number(as, RDX, (int64_t)reciprocal);
    encode_plain(as, 0xF7, WORD, 4, in_register(RDX));
    emit_shift(as, SHIFT_RIGHT, RDX, in_register(RDX), immediate(bits - 1));
    emit_integer(as, XOR, RDX, in_register(RDX), in_register(RCX));
}

void emit_floor_division(Assembler *as, bool wants_remainder, Register to, Operand dividend, Operand divisor) {
    int64_t number = divisor.value;
    if (divisor.kind != OPERAND_VALUE) {
        emit_move(as, RAX, dividend);
        put(as, 0x9948, 2); // cqo
        encode_plain(as, 0xF7, WORD, 7, divisor);
        emit_shift(as, SHIFT_RIGHT_SIGNED, RCX, in_register(RDX), immediate(63));
        if (wants_remainder) emit_integer(as, AND, RCX, in_register(RCX), divisor);
        emit_integer(as, ADD, to, in_register(wants_remainder ? RDX : RAX), in_register(RCX));
    } else if ((number & (number - 1)) == 0 && wants_remainder) {
        emit_integer(as, AND, to, dividend, immediate(number - 1));
    } else if ((number & (number - 1)) == 0) {
        emit_shift(as, SHIFT_RIGHT_SIGNED, to, dividend, immediate(__builtin_ctzll((uint64_t)number)));
    } else {
        divide_by_number(as, dividend, (uint64_t)number);
        emit_move(as, wants_remainder ? RAX : to, in_register(RDX));
        if (!wants_remainder) return;
        emit_integer(as, MULTIPLY, RAX, in_register(RAX), divisor);
        emit_integer(as, SUBTRACT, to, dividend, in_register(RAX));
    }
}

// ---- Floats ----

static Operand without_float_number(Assembler *as, Operand operand) {
    if (operand.kind != OPERAND_VALUE) return operand;
    move_to_float(as, ASSEMBLER_OWN_FLOAT, operand);
    return in_register(ASSEMBLER_OWN_FLOAT);
}

void emit_float(Assembler *as, Arithmetic operation, Register to, Operand left, Operand right) {
    static const MachineOpcode opcodes[] = {[ADD] = PREFIXED(0xF2, 0x0F58),
                                            [SUBTRACT] = PREFIXED(0xF2, 0x0F5C),
                                            [MULTIPLY] = PREFIXED(0xF2, 0x0F59),
                                            [DIVIDE] = PREFIXED(0xF2, 0x0F5E),
                                            [MINIMUM] = PREFIXED(0xF2, 0x0F5D),
                                            [MAXIMUM] = PREFIXED(0xF2, 0x0F5F),
                                            [AND] = 0x0F54,
                                            [XOR] = 0x0F57};
    // The operations on bits would read 16 aligned bytes of memory.
    bool needs_register = operation == AND || operation == XOR || right.kind == OPERAND_VALUE;
    bool is_in_place = !has_avx() || left.kind != OPERAND_REGISTER;
    if ((needs_register && right.kind != OPERAND_REGISTER) ||
        (is_in_place && is_register(right, to) && !is_register(left, to))) {
        move_to_float(as, ASSEMBLER_OWN_FLOAT, right);
        right = in_register(ASSEMBLER_OWN_FLOAT);
    }
    if (is_in_place) emit_move(as, to, left);
    encode_float(as, opcodes[operation], FOUR_BYTES, to, is_in_place ? to : left.reg, right, 0);
}

// These instructions keep a register's upper half, so they would wait for its last writer.
void emit_float_function(Assembler *as, FloatFunction function, Register to, Operand from) {
    enum { DOWN_QUIETLY = 9, UP_QUIETLY = 10 };
    Register source = has_avx() && from.kind == OPERAND_REGISTER ? from.reg : to;
    emit_move(as, source, from);
    bool rounds = function != SQUARE_ROOT;
    encode_float(as, rounds ? PREFIXED(0x66, 0x0F3A0B) : PREFIXED(0xF2, 0x0F51), FOUR_BYTES, to, source,
                 in_register(source), rounds);
    if (rounds) put(as, function == ROUND_DOWN ? DOWN_QUIETLY : UP_QUIETLY, 1);
}

void emit_integer_to_float(Assembler *as, Register to, Operand from) {
    from = without_number(as, from);
    if (!has_avx()) clear_float(as, to);
    encode_float(as, PREFIXED(0xF2, 0x0F2A), WORD, to, ASSEMBLER_OWN_FLOAT, from, 0);
}

void emit_float_to_integer(Assembler *as, Register to, Operand from) {
    from = without_float_number(as, from);
    encode_float_move(as, PREFIXED(0xF2, 0x0F2C), WORD, to, from);
}

// ---- Tests and jumps ----

// A condition code's opposite differs from it in the lowest bit.
enum { CODE_NOT_BELOW = 3, CODE_EQUAL = 4, CODE_NOT_EQUAL = 5, CODE_ABOVE = 7 };

// "Above" and "not below" are the two codes that a NaN does not meet.
static uint8_t compare_floats(Assembler *as, Test test) {
    uint8_t is_opposite = test.relation & 1;
    Relation relation = (Relation)(test.relation - is_opposite);
    if (relation == FLOAT_EQUAL) {
        bool has_number_first = test.right.kind == OPERAND_VALUE;
        move_to_float(as, ASSEMBLER_OWN_FLOAT, has_number_first ? test.right : test.left);
        encode_float(as, PREFIXED(0xF2, 0x0FC2), FOUR_BYTES, ASSEMBLER_OWN_FLOAT, ASSEMBLER_OWN_FLOAT,
                     has_number_first ? test.left : test.right, 1);
        put(as, 0, 1);
        emit_move(as, RDX, in_register(ASSEMBLER_OWN_FLOAT));
        encode_plain(as, 0x85, FOUR_BYTES, RDX, in_register(RDX));
        return CODE_NOT_EQUAL ^ is_opposite;
    }
    assert(test.left.kind != OPERAND_VALUE || test.right.kind == OPERAND_REGISTER);
    Register greater = test.right.kind == OPERAND_REGISTER ? test.right.reg : ASSEMBLER_OWN_FLOAT;
    emit_move(as, greater, test.right);
    Operand less = without_float_number(as, test.left);
    encode_float_move(as, PREFIXED(0x66, 0x0F2E), FOUR_BYTES, greater, less);
    return (relation == FLOAT_LESS ? CODE_ABOVE : CODE_NOT_BELOW) ^ is_opposite;
}

// Sets the flags, and returns the condition code that means that the test holds.
static uint8_t compare(Assembler *as, Test test) {
    static const uint8_t codes[] = {4, 5, 12, 13, 14, 15, 2, 3, 6, 7, 5, 4};
    static const Relation mirrors[] = {EQUAL, NOT_EQUAL, GREATER,   AT_MOST, AT_LEAST,    LESS,
                                       ABOVE, NOT_ABOVE, NOT_BELOW, BELOW,   SHARES_BITS, SHARES_NO_BITS};
    if (test.relation >= FLOAT_EQUAL) return compare_floats(as, test);
    if (test.left.kind == OPERAND_VALUE || (test.right.kind == OPERAND_MEMORY && test.left.kind == OPERAND_REGISTER))
        test = (Test){test.right, mirrors[test.relation], test.left, test.width};
    Width width = test.width;
    Operand right = width == WORD ? without_wide_number(as, test.right) : test.right;
    if (right.kind == OPERAND_MEMORY) {
        emit_load(as, RDX, right, width);
        right = in_register(RDX);
    }
    bool tests_bits = test.relation >= SHARES_BITS, is_byte = width == BYTE;
    if (right.kind == OPERAND_REGISTER) {
        encode_plain(as, (tests_bits ? 0x85U : 0x39U) - is_byte, width, right.reg, test.left);
    } else if (tests_bits) {
        encode_with_number(as, 0xF7U - is_byte, width, 0, test.left, right.value, number_bytes(width));
    } else if (right.value == 0 && test.left.kind == OPERAND_REGISTER) {
        encode_plain(as, 0x85U - is_byte, width, test.left.reg, test.left);
    } else {
        encode_digit_with_number(as, DIGIT_COMPARE, width, test.left, right.value);
    }
    return codes[test.relation];
}

static Jump put_jump(Assembler *as, int64_t opcode, uint32_t bytes) {
    put(as, opcode, bytes);
    put(as, 0, 4);
    return as->at;
}

Jump emit_jump_if(Assembler *as, Test test) {
    return put_jump(as, 0x800F | compare(as, test) << 8, 2);
}

Jump emit_plain_jump(Assembler *as) {
    return put_jump(as, 0xE9, 1);
}

Jump emit_call(Assembler *as) {
    return put_jump(as, 0xE8, 1);
}

void jump_set_target(const Assembler *as, Jump jump, CodeOffset target) {
    uint32_t distance = target - jump;
    memcpy(as->writable + jump - sizeof distance, &distance, sizeof distance);
}

void jump_invert(const Assembler *as, Jump jump) {
    as->writable[jump - 5] ^= 1;
}

// Loads are ordered, so it is enough that one load's address comes from the register. No processor takes this way of
// making zero for one that needs no input.
void emit_wait_for(Assembler *as, Register reg) {
    emit_move(as, RDX, in_register(reg));
    encode_digit_with_number(as, DIGIT_AND, FOUR_BYTES, in_register(RDX), 0);
    emit_load(as, RDX, indexed(VM, RDX, 0, 0), FOUR_BYTES);
}

void emit_truth(Assembler *as, Register to, Test test) {
    encode_plain(as, 0x0F90U | compare(as, test), BYTE, 0, in_register(RDX));
    emit_load(as, to, in_register(RDX), BYTE);
}

void emit_move_if(Assembler *as, Register to, Register from, Test test) {
    encode_plain(as, 0x0F40U | compare(as, test), WORD, to, in_register(from));
}

void emit_jump_through(Assembler *as, Operand address) {
    address = without_number(as, address);
    encode_plain(as, 0xFF, FOUR_BYTES, 4, address);
}

void emit_call_through(Assembler *as, Operand address) {
    assert(address.kind != OPERAND_VALUE); // rdx may hold an argument
    encode_plain(as, 0xFF, FOUR_BYTES, 2, address);
}

void emit_return(Assembler *as) {
    put(as, 0xC3, 1);
}

void emit_push(Assembler *as, Register reg) {
    if (reg >= 8) put(as, 0x41, 1);
    put(as, 0x50 | (reg & 7), 1);
}

void emit_pop(Assembler *as, Register reg) {
    if (reg >= 8) put(as, 0x41, 1);
    put(as, 0x58 | (reg & 7), 1);
}
