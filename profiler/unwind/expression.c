// See expression.h.
#include "profiler/unwind/expression.h"

enum { MAX_DEPTH = 16, MAX_OPERATIONS = 128 };

// DWARF's DW_OP_ operations.
enum {
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08, // then signed and unsigned by turns, of 1, 2, 4 and 8 bytes
    OP_CONST8S = 0x0F,
    OP_CONSTU,
    OP_CONSTS,
    OP_DUP,
    OP_DROP,
    OP_OVER,
    OP_PICK,
    OP_SWAP,
    OP_ROT,
    OP_ABS = 0x19,
    OP_AND,
    OP_DIV,
    OP_MINUS,
    OP_MOD,
    OP_MUL,
    OP_NEG,
    OP_NOT,
    OP_OR,
    OP_PLUS,
    OP_PLUS_UCONST,
    OP_SHL,
    OP_SHR,
    OP_SHRA,
    OP_XOR,
    OP_BRA,
    OP_EQ,
    OP_GE,
    OP_GT,
    OP_LE,
    OP_LT,
    OP_NE,
    OP_SKIP,
    OP_LIT0,
    OP_LIT31 = 0x4F,
    OP_BREG0 = 0x70,
    OP_BREG31 = 0x8F,
    OP_BREGX = 0x92,
    OP_DEREF_SIZE = 0x94,
    OP_NOP = 0x96,
};

// Any failure is noted in the cursor.
typedef struct Evaluation {
    Cursor cursor;
    uintptr_t start;
    const Registers *registers;
    uint32_t depth;
    uint64_t stack[MAX_DEPTH];
} Evaluation;

static uint64_t fail(Evaluation *evaluation) {
    evaluation->cursor.has_failed = true;
    return 0;
}

static void push(Evaluation *evaluation, uint64_t value) {
    if (evaluation->depth < MAX_DEPTH) {
        evaluation->stack[evaluation->depth++] = value;
    } else {
        fail(evaluation);
    }
}

static uint64_t pop(Evaluation *evaluation) {
    return evaluation->depth > 0 ? evaluation->stack[--evaluation->depth] : fail(evaluation);
}

static uint64_t peek(Evaluation *evaluation, uint64_t below) {
    return below < evaluation->depth ? evaluation->stack[evaluation->depth - 1 - below] : fail(evaluation);
}

static uint64_t load(Evaluation *evaluation, uint64_t bytes) {
    uint64_t address = pop(evaluation), value = 0;
    return bytes <= 8 && memory_load(evaluation->cursor.memory, address, bytes, &value) ? value : fail(evaluation);
}

static uint64_t add_to_register(Evaluation *evaluation, uint64_t number) {
    uint64_t offset = cursor_read_signed_leb128(&evaluation->cursor), value = 0;
    return registers_get(evaluation->registers, number, &value) ? value + offset : fail(evaluation);
}

static uint64_t combine(Evaluation *evaluation, uint64_t operation) {
    uint64_t right = pop(evaluation), left = pop(evaluation);
    int64_t signed_left = (int64_t)left, signed_right = (int64_t)right;
    switch (operation) {
    case OP_AND: return left & right;
    case OP_OR: return left | right;
    case OP_XOR: return left ^ right;
    case OP_PLUS: return left + right;
    case OP_MINUS: return left - right;
    case OP_MUL: return left * right;
    case OP_DIV:
        if (right == 0) return fail(evaluation);
        return signed_right == -1 ? -left : (uint64_t)(signed_left / signed_right);
    case OP_MOD: return right == 0 ? fail(evaluation) : left % right;
    case OP_SHL: return right < 64 ? left << right : 0;
    case OP_SHR: return right < 64 ? left >> right : 0;
    case OP_SHRA: return (uint64_t)(signed_left >> (right < 64 ? right : 63));
    case OP_EQ: return left == right;
    case OP_NE: return left != right;
    case OP_GE: return signed_left >= signed_right;
    case OP_GT: return signed_left > signed_right;
    case OP_LE: return signed_left <= signed_right;
    case OP_LT: return signed_left < signed_right;
    default: return fail(evaluation);
    }
}

// The operations that push one result.
static uint64_t compute(Evaluation *evaluation, uint64_t operation) {
    Cursor *cursor = &evaluation->cursor;
    if (operation >= OP_LIT0 && operation <= OP_LIT31) return operation - OP_LIT0;
    if (operation >= OP_BREG0 && operation <= OP_BREG31) return add_to_register(evaluation, operation - OP_BREG0);
    if (operation >= OP_CONST1U && operation <= OP_CONST8S) {
        size_t bytes = (size_t)1 << (operation - OP_CONST1U) / 2;
        return operation % 2 == 0 ? cursor_read(cursor, bytes) : cursor_read_signed(cursor, bytes);
    }
    switch (operation) {
    case OP_BREGX: return add_to_register(evaluation, cursor_read_leb128(cursor));
    case OP_CONSTU: return cursor_read_leb128(cursor);
    case OP_CONSTS: return cursor_read_signed_leb128(cursor);
    case OP_DEREF: return load(evaluation, 8);
    case OP_DEREF_SIZE: return load(evaluation, cursor_read(cursor, 1));
    case OP_DUP: return peek(evaluation, 0);
    case OP_OVER: return peek(evaluation, 1);
    case OP_PICK: return peek(evaluation, cursor_read(cursor, 1));
    case OP_ABS: return (int64_t)peek(evaluation, 0) < 0 ? -pop(evaluation) : pop(evaluation);
    case OP_NEG: return -pop(evaluation);
    case OP_NOT: return ~pop(evaluation);
    case OP_PLUS_UCONST: return pop(evaluation) + cursor_read_leb128(cursor);
    default: return combine(evaluation, operation);
    }
}

// Moves the top of the stack under the `count` values below it.
static void bury(Evaluation *evaluation, uint32_t count) {
    if (count >= evaluation->depth) {
        fail(evaluation);
        return;
    }
    for (uint64_t *place = &evaluation->stack[evaluation->depth - 1]; count > 0; count--, place--) {
        uint64_t upper = place[0];
        place[0] = place[-1];
        place[-1] = upper;
    }
}

static void jump(Evaluation *evaluation, bool is_taken) {
    Cursor *cursor = &evaluation->cursor;
    uint64_t distance = cursor_read_signed(cursor, 2);
    if (is_taken) cursor->at += distance;
    if (cursor->at < evaluation->start || cursor->at > cursor->end) fail(evaluation);
}

bool expression_evaluate(Memory *memory, uintptr_t address, const Registers *registers, const uint64_t *first,
                         uint64_t *out) {
    Evaluation evaluation = {.cursor = {memory, address, UINTPTR_MAX, false}, .registers = registers};
    Cursor *cursor = &evaluation.cursor;
    uint64_t length = cursor_read_leb128(cursor);
    evaluation.start = cursor->at;
    cursor->end = cursor->at + length;
    if (first != NULL) push(&evaluation, *first);
    for (int count = 0; cursor_has_more(cursor); count++) {
        if (count == MAX_OPERATIONS) return false;
        uint64_t operation = cursor_read(cursor, 1);
        switch (operation) {
        case OP_NOP: break;
        case OP_DROP: pop(&evaluation); break;
        case OP_SWAP: bury(&evaluation, 1); break;
        case OP_ROT: bury(&evaluation, 2); break;
        case OP_SKIP: jump(&evaluation, true); break;
        case OP_BRA: jump(&evaluation, pop(&evaluation) != 0); break;
        default: push(&evaluation, compute(&evaluation, operation));
        }
    }
    *out = pop(&evaluation);
    return !cursor->has_failed;
}
