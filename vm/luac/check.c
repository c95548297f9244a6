// Checks a function of luac5.4's as far as translating it requires. Tycho's verifier checks the result.
#include "vm/luac/function.h"

// ---- Registers ----

// The runs of registers that an instruction reads and writes through its A.
typedef struct Runs {
    uint32_t first_read, read_count;
    uint32_t first_written, written_count;
    uint32_t kept_end;
    bool overlays;
} Runs;

// How many registers from A an instruction takes: `count`, or if its B is 0, those up to the open list before it.
ALWAYS_INLINE uint32_t count_list(const LuacFunction *function, uint32_t pc, uint32_t count) {
    LuacWord word = function->code.items[pc].word;
    if (luac_b(word) != 0) return count;
    uint32_t a = luac_a(word), open = pc > 0 ? luac_a(function->code.items[pc - 1].word) : 0;
    return open > a ? open - a : 0;
}

// How many locals a return is known to have in scope, even if it is stripped. Its A is their number unless it returns
// one of them, and the return that ends every function returns nothing.
ALWAYS_INLINE uint32_t count_locals_at_return(const LuacFunction *function, uint32_t pc) {
    uint32_t a = luac_a(function->code.items[pc].word);
    uint32_t at_end = pc + 2 == function->code.count ? luac_a(function->code.items[pc + 1].word) : 0;
    return a > at_end ? a : at_end;
}

ALWAYS_INLINE Runs find_runs(const LuacFunction *function, uint32_t pc, LuacOpcode opcode, LuacRole role) {
    LuacWord word = function->code.items[pc].word;
    uint32_t a = luac_a(word), b = luac_b(word), c = luac_c(word), result_count = c > 0 ? c - 1 : 1;
    uint32_t variables = a + LUAC_LOOP_STATE_COUNT;
    switch (opcode) {
    case LUAC_LOADNIL: return (Runs){.first_written = a, b + 1};
    case LUAC_SELF: return (Runs){.first_written = a, 2};
    case LUAC_VARARG: return (Runs){.first_written = a, result_count};
    case LUAC_RETURN:
        return (Runs){
            .first_read = a, count_list(function, pc, b - 1), .kept_end = count_locals_at_return(function, pc)};
    case LUAC_RETURN0: return (Runs){.kept_end = count_locals_at_return(function, pc)};
    case LUAC_RETURN1: return (Runs){.first_read = a, 1, .kept_end = count_locals_at_return(function, pc)};
    case LUAC_SETLIST: return (Runs){.first_read = a, count_list(function, pc, b + 1)};
    case LUAC_NEWTABLE:
    case LUAC_CLOSURE: return (Runs){.first_written = a, 1, .kept_end = a};
    case LUAC_CLOSE: return (Runs){.kept_end = a};
    case LUAC_CONCAT: return (Runs){a, b, a, b, .kept_end = a, .overlays = true};
    case LUAC_CALL: return (Runs){a, count_list(function, pc, b), a, result_count, .kept_end = a, .overlays = true};
    case LUAC_TAILCALL: return (Runs){a, count_list(function, pc, b), a, 1, .kept_end = a, .overlays = true};
    case LUAC_FORPREP:
    case LUAC_FORLOOP: return (Runs){.first_read = a, 3, a, 4};
    case LUAC_TFORPREP: return (Runs){.first_read = a, LUAC_LOOP_STATE_COUNT};
    case LUAC_TFORCALL: return (Runs){a, 3, variables, c, .kept_end = variables, .overlays = true};
    case LUAC_TFORLOOP: return (Runs){.first_read = variables, 1};
    default:
        return role == ROLE_IN    ? (Runs){.first_read = a, 1}
               : role == ROLE_OUT ? (Runs){.first_written = a, 1}
                                  : (Runs){0};
    }
}

ALWAYS_INLINE bool is_read(LuacWord word, LuacRole role) {
    return role == ROLE_IN || (role == ROLE_VALUE && !luac_k(word));
}

// Says whether all of its registers are in the frame.
ALWAYS_INLINE bool find_effects(LuacFunction *function, uint32_t pc, LuacOpcode opcode, LuacOpcodeInfo info) {
    LuacWord word = function->code.items[pc].word;
    Runs runs = find_runs(function, pc, opcode, info.a);
    uint32_t read_end = runs.first_read + runs.read_count, written_end = runs.first_written + runs.written_count;
    bool reads_b = is_read(word, info.b), reads_c = is_read(word, info.c);
    function->code.items[pc].effects = (LuacEffects){{(uint8_t)runs.first_read, (uint8_t)read_end},
                                                     reads_b ? (uint8_t)luac_b(word) : NO_REGISTER,
                                                     reads_c ? (uint8_t)luac_c(word) : NO_REGISTER,
                                                     {(uint8_t)runs.first_written, (uint8_t)written_end},
                                                     (uint8_t)runs.kept_end,
                                                     runs.overlays};
    uint32_t count = function->prototype->register_count;
    return read_end <= count && written_end <= count && runs.kept_end <= count && (!reads_b || luac_b(word) < count) &&
           (!reads_c || luac_c(word) < count);
}

// ---- Other operands ----

ALWAYS_INLINE bool is_operand_valid(const LuacFunction *function, LuacWord word, LuacRole role, uint32_t operand) {
    if (role < ROLE_UPVALUE || (role == ROLE_VALUE && !luac_k(word))) return true;
    if (role == ROLE_UPVALUE) return operand < function->prototype->upvalue_count;
    if (operand >= function->constant_count) return false;
    const Value *constant = &function->constants[operand];
    return role == ROLE_STRING ? value_is_string(constant) : role != ROLE_NUMBER || value_is_number(constant);
}

// No code of this length could fill a larger table, and a damaged size should not take gigabytes.
static bool could_fill(const LuacFunction *function, uint64_t count) {
    return count <= (uint64_t)function->code.count * UINT8_MAX && count <= INT32_MAX;
}

static bool are_captures_valid(const Prototype *prototype, const Prototype *child) {
    for (uint32_t index = 0; index < child->upvalue_count; index++)
        if (child->upvalues[index].is_register && child->upvalues[index].index >= prototype->register_count)
            return false;
    return true;
}

ALWAYS_INLINE bool follows_own_rules(const LuacFunction *function, uint32_t pc, LuacOpcode opcode) {
    const Prototype *prototype = function->prototype;
    LuacWord word = function->code.items[pc].word, next = function->code.items[pc + 1].word;
    uint32_t b = luac_b(word);
    switch (opcode) {
    case LUAC_LOADK: return luac_bx(word) < function->constant_count;
    case LUAC_LOADKX: return luac_ax(next) < function->constant_count;
    case LUAC_SELF:
        return luac_k(word) ? value_is_string(&function->constants[luac_c(word)]) : luac_c(word) != luac_a(word) + 1;
    case LUAC_NEWTABLE:
        return b < 32 && could_fill(function, (uint64_t)1 << b >> 1) && could_fill(function, luac_long_c(word, next));
    case LUAC_SETLIST: return could_fill(function, luac_long_c(word, next));
    case LUAC_CLOSURE:
        return luac_bx(word) < prototype->child_count &&
               are_captures_valid(prototype, prototype->children[luac_bx(word)]);
    case LUAC_VARARGPREP: return pc == 0 && prototype->is_vararg && luac_a(word) == prototype->parameter_count;
    default: return true;
    }
}

// Whether the second word of an operator asks for the metamethod that goes with the first.
static bool is_metamethod_for(LuacWord word, LuacWord second) {
    LuacOpcode opcode = luac_opcode(word), kind = luac_opcode(second);
    int operation = (int)luac_c(second) - LUAC_FIRST_OPERATOR;
    bool is_flipped = luac_k(second), is_same = luac_b(second) == luac_c(word);
    if (luac_a(second) != luac_b(word)) return false;
    if (opcode >= LUAC_ADD) return kind == LUAC_MMBIN && is_same && operation == (int)(opcode - LUAC_ADD);
    if (opcode >= LUAC_ADDK && opcode <= LUAC_BXORK) {
        bool commutes = opcode == LUAC_ADDK || opcode == LUAC_MULK || opcode >= LUAC_BANDK;
        return kind == LUAC_MMBINK && is_same && operation == (int)(opcode - LUAC_ADDK) && (commutes || !is_flipped);
    }
    if (kind != LUAC_MMBINI) return false;
    if (opcode == LUAC_SHLI) return is_same && operation == LUA_OPSHL && is_flipped;
    // These two also do the opposite operation, with the constant negated.
    bool is_negated = luac_signed_b(second) == -luac_signed_c(word) && !is_flipped;
    if (opcode == LUAC_ADDI) return operation == LUA_OPADD ? is_same : operation == LUA_OPSUB && is_negated;
    return operation == LUA_OPSHR ? is_same && !is_flipped : operation == LUA_OPSHL && is_negated;
}

// Returns the length of the instruction that starts with `word`, or 0 if the two cannot follow each other.
ALWAYS_INLINE uint8_t find_length(LuacOpcode opcode, LuacSecond second, LuacWord word, LuacWord next) {
    switch (opcode == LUAC_SETLIST && luac_k(word) ? SECOND_EXTRA : second) {
    case SECOND_NONE: return 1;
    case SECOND_EXTRA: return luac_opcode(next) == LUAC_EXTRAARG ? 2 : 0;
    case SECOND_METAMETHOD: return is_metamethod_for(word, next) ? 2 : 0;
    case SECOND_JUMP: return luac_opcode(next) == LUAC_JMP ? 2 : 0;
    default: return 0;
    }
}

// Where a `break` has something to close, luac 5.4.4 ends a generic loop with a CLOSE that misses the closing value.
static void correct_loop_end(LuacInstruction *loop) {
    LuacWord close = loop[1].word;
    uint32_t base = luac_a(loop->word);
    if (luac_opcode(close) == LUAC_CLOSE && luac_a(close) == base + LUAC_LOOP_STATE_COUNT)
        loop[1].word = luac_with_a(close, base);
}

ALWAYS_INLINE void check_as(LuacFunction *function, uint32_t pc, LuacOpcode opcode, LuacOpcodeInfo info) {
    LuacInstruction *instruction = &function->code.items[pc];
    LuacWord word = instruction->word;
    instruction->length = find_length(opcode, info.second, word, instruction[1].word);
    if (instruction->length == 0) reader_fail_damaged(&function->reader, "instruction out of place");
    if (!is_operand_valid(function, word, info.a, luac_a(word)) ||
        !is_operand_valid(function, word, info.b, luac_b(word)) ||
        !is_operand_valid(function, word, info.c, luac_c(word)) || !find_effects(function, pc, opcode, info) ||
        !follows_own_rules(function, pc, opcode))
        reader_fail_damaged(&function->reader, "bad operand");
    instruction->jumps = info.second == SECOND_JUMP || opcode == LUAC_JMP || opcode == LUAC_LFALSESKIP ||
                         (opcode >= LUAC_FORLOOP && opcode <= LUAC_TFORLOOP && opcode != LUAC_TFORCALL);
    if (instruction->jumps || !luac_falls_through(opcode)) instruction[instruction->length].starts_block = true;
    if (luac_falls_through(opcode) && pc + instruction->length == function->code.count)
        reader_fail_damaged(&function->reader, "no final return");
    if (opcode == LUAC_TFORLOOP) correct_loop_end(instruction);
}

// With its row as constants, each opcode's checks come down to a few comparisons.
static void check_instruction(LuacFunction *function, uint32_t pc) {
#define AS_CASE(name, a, b, c, second)                                                                        \
    case LUAC_##name:                                                                                         \
        check_as(function, pc, LUAC_##name, (LuacOpcodeInfo){ROLE_##a, ROLE_##b, ROLE_##c, SECOND_##second}); \
        break;
    switch (luac_opcode(function->code.items[pc].word)) {
        LUAC_OPCODE_LIST(AS_CASE)
    default: reader_fail_damaged(&function->reader, "unknown instruction");
    }
#undef AS_CASE
}

// ---- Jumps ----

// How many words a jumping instruction skips, after its first.
static int64_t find_distance(const LuacInstruction *instruction) {
    LuacWord word = instruction->word;
    switch (luac_opcode(word)) {
    case LUAC_JMP: return luac_signed_j(word);
    case LUAC_LFALSESKIP: return 1;
    case LUAC_FORPREP: return luac_bx(word) + 1;
    case LUAC_TFORPREP: return luac_bx(word);
    case LUAC_FORLOOP:
    case LUAC_TFORLOOP: return -(int64_t)luac_bx(word);
    default: return luac_signed_j(instruction[1].word) + 1;
    }
}

// A jump to the second word of a test goes where that leads. A loop's may not, since its translation cannot go as far.
static uint32_t find_target(const LuacFunction *function, uint32_t pc) {
    enum { MAX_HOPS = 16 };
    const LuacInstruction *jump = &function->code.items[pc];
    int64_t target = (int64_t)pc + 1 + find_distance(jump);
    for (int hops = 0; hops < MAX_HOPS && target >= 0 && target < function->code.count; hops++) {
        const LuacInstruction *landing = &function->code.items[target];
        if (landing->length != 0) return (uint32_t)target;
        if (luac_opcode(landing->word) != LUAC_JMP || luac_opcode(jump->word) >= LUAC_FORLOOP) break;
        target += 1 + luac_signed_j(landing->word);
    }
    reader_fail_damaged(&function->reader, "bad jump");
}

static void check_jumps(LuacFunction *function) {
    LuacInstruction *code = function->code.items;
    code[0].starts_block = true;
    for (uint32_t pc = 0; pc < function->code.count; pc++) {
        LuacInstruction *instruction = &code[pc];
        if (!instruction->jumps) continue;
        instruction->target = find_target(function, pc);
        code[instruction->target].is_label = code[instruction->target].starts_block = true;
    }
}

// ---- Locals ----

// Locals come in the order of their starts, and each ends within the ones that are in scope there.
static void count_locals(LuacFunction *function) {
    const Prototype *prototype = function->prototype;
    if (prototype->local_count == 0) return;
    uint32_t ends[MAX_REGISTERS], depth = 0, index = 0;
    for (uint32_t pc = 0; pc <= function->code.count; pc++) {
        while (depth > 0 && ends[depth - 1] <= pc) depth--;
        for (; index < prototype->local_count && prototype->locals[index].start_offset == pc; index++) {
            uint32_t end = prototype->locals[index].end_offset;
            if (end == pc) continue;
            if (end < pc || depth == prototype->register_count || (depth > 0 && end > ends[depth - 1])) break;
            ends[depth++] = end;
        }
        function->code.items[pc].local_count = (uint8_t)depth;
    }
    if (index < prototype->local_count) reader_fail_damaged(&function->reader, "bad local variable");
}

void luac_check(LuacFunction *function) {
    const Prototype *prototype = function->prototype;
    if (function->code.count == 0) reader_fail_damaged(&function->reader, "no code");
    if (prototype->parameter_count > prototype->register_count)
        reader_fail_damaged(&function->reader, "bad frame size");
    if (prototype->is_vararg && luac_opcode(function->code.items[0].word) != LUAC_VARARGPREP)
        reader_fail_damaged(&function->reader, "instruction out of place");
    for (uint32_t pc = 0; pc < function->code.count; pc += function->code.items[pc].length)
        check_instruction(function, pc);
    check_jumps(function);
    count_locals(function);
}
