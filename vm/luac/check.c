// Checks a function of luac5.4's as far as translating it requires. Tycho's verifier checks the result.
#include "vm/luac/function.h"

#define LUAC_OPCODE_AS_INFO(name, a, b, c, second) {ROLE_##a, ROLE_##b, ROLE_##c, SECOND_##second},
const LuacOpcodeInfo luac_opcode_info[LUAC_OPCODE_COUNT] = {LUAC_OPCODE_LIST(LUAC_OPCODE_AS_INFO)};

// ---- Registers ----

static RegisterRange run_of(uint32_t start, uint32_t count) {
    return (RegisterRange){start, start + count};
}

ALWAYS_INLINE RegisterRange read_by(LuacWord word, LuacRole role, uint32_t operand) {
    return run_of(operand, role == ROLE_IN || (role == ROLE_VALUE && !luac_k(word)));
}

// The registers from A that an instruction takes: `count`, or if its B is 0, those up to the open list before it.
static RegisterRange list_of(const LuacFunction *function, uint32_t pc, uint32_t count) {
    LuacWord word = function->code.items[pc].word;
    uint32_t a = luac_a(word), open = pc > 0 ? luac_a(function->code.items[pc - 1].word) : 0;
    return run_of(a, luac_b(word) != 0 ? count : open > a ? open - a : 0);
}

LuacEffects luac_find_effects(const LuacFunction *function, uint32_t pc) {
    LuacWord word = function->code.items[pc].word;
    LuacOpcodeInfo info = luac_opcode_info[luac_opcode(word)];
    uint32_t a = luac_a(word), b = luac_b(word), c = luac_c(word), result_count = c > 0 ? c - 1 : 1;
    LuacEffects effects = {{read_by(word, info.a, a), read_by(word, info.b, b), read_by(word, info.c, c)},
                           run_of(a, info.a == ROLE_OUT),
                           .writes_always = true};
    switch (luac_opcode(word)) {
    case LUAC_LOADNIL: effects.writes = run_of(a, b + 1); break;
    case LUAC_SELF: effects.writes = run_of(a, 2); break;
    case LUAC_TESTSET: effects.writes_always = false; break;
    case LUAC_VARARG: effects.writes = run_of(a, result_count); break;
    case LUAC_RETURN: effects.reads[0] = list_of(function, pc, b - 1); break;
    case LUAC_SETLIST: effects.reads[0] = list_of(function, pc, b + 1); break;
    case LUAC_NEWTABLE:
    case LUAC_CLOSURE:
    case LUAC_CLOSE: effects.kept_end = a; break;
    case LUAC_CONCAT: return (LuacEffects){{run_of(a, b)}, run_of(a, b), true, false, a};
    case LUAC_CALL: return (LuacEffects){{list_of(function, pc, b)}, run_of(a, result_count), true, true, a};
    case LUAC_TAILCALL: return (LuacEffects){{list_of(function, pc, b)}, run_of(a, 1), true, true, a};
    case LUAC_FORPREP:
    case LUAC_FORLOOP: return (LuacEffects){{run_of(a, 3)}, run_of(a, 4), true, false, 0};
    case LUAC_TFORPREP: effects.reads[0] = run_of(a, LUAC_LOOP_STATE_COUNT); break;
    case LUAC_TFORCALL: {
        uint32_t first = a + LUAC_LOOP_STATE_COUNT;
        return (LuacEffects){{run_of(a, 3)}, run_of(first, c), true, true, first};
    }
    case LUAC_TFORLOOP: effects.reads[0] = run_of(a + LUAC_LOOP_STATE_COUNT, 1); break;
    default: break;
    }
    return effects;
}

static bool fits_in_frame(const LuacFunction *function, RegisterRange range) {
    return range.end == range.start || range.end <= function->prototype->register_count;
}

static bool are_registers_valid(const LuacFunction *function, uint32_t pc) {
    LuacEffects effects = luac_find_effects(function, pc);
    return fits_in_frame(function, effects.reads[0]) && fits_in_frame(function, effects.reads[1]) &&
           fits_in_frame(function, effects.reads[2]) && fits_in_frame(function, effects.writes) &&
           effects.kept_end <= function->prototype->register_count;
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
    for (const UpvalueInfo *upvalue = child->upvalues; upvalue != child->upvalues + child->upvalue_count; upvalue++)
        if (upvalue->is_register && upvalue->index >= prototype->register_count) return false;
    return true;
}

static bool follows_own_rules(const LuacFunction *function, uint32_t pc) {
    const Prototype *prototype = function->prototype;
    LuacWord word = function->code.items[pc].word, next = function->code.items[pc + 1].word;
    uint32_t b = luac_b(word);
    switch (luac_opcode(word)) {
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
static uint8_t find_length(LuacWord word, LuacWord next) {
    bool is_long_list = luac_opcode(word) == LUAC_SETLIST && luac_k(word);
    switch (is_long_list ? SECOND_EXTRA : luac_opcode_info[luac_opcode(word)].second) {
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

static void check_instruction(LuacFunction *function, uint32_t pc) {
    LuacInstruction *instruction = &function->code.items[pc];
    LuacWord word = instruction->word;
    if (luac_opcode(word) >= LUAC_OPCODE_COUNT) reader_fail_damaged(&function->reader, "unknown instruction");
    instruction->length = find_length(word, instruction[1].word);
    if (instruction->length == 0) reader_fail_damaged(&function->reader, "instruction out of place");
    LuacOpcodeInfo info = luac_opcode_info[luac_opcode(word)];
    if (!is_operand_valid(function, word, info.a, luac_a(word)) ||
        !is_operand_valid(function, word, info.b, luac_b(word)) ||
        !is_operand_valid(function, word, info.c, luac_c(word)) || !are_registers_valid(function, pc) ||
        !follows_own_rules(function, pc))
        reader_fail_damaged(&function->reader, "bad operand");
    if (luac_opcode(word) == LUAC_TFORLOOP) correct_loop_end(instruction);
}

// ---- Jumps ----

// Says whether the instruction can jump, and if so how many words it skips.
static bool find_jump(const LuacInstruction *instruction, int64_t *distance) {
    LuacWord word = instruction->word;
    switch (luac_opcode(word)) {
    case LUAC_JMP: *distance = luac_signed_j(word); return true;
    case LUAC_LFALSESKIP: *distance = 1; return true;
    case LUAC_FORPREP: *distance = luac_bx(word) + 1; return true;
    case LUAC_TFORPREP: *distance = luac_bx(word); return true;
    case LUAC_FORLOOP:
    case LUAC_TFORLOOP: *distance = -(int64_t)luac_bx(word); return true;
    default:
        *distance = luac_signed_j(instruction[1].word) + 1;
        return luac_opcode_info[luac_opcode(word)].second == SECOND_JUMP;
    }
}

// A jump to the second word of a test goes where that leads.
static uint32_t find_target(const LuacFunction *function, int64_t target) {
    enum { MAX_HOPS = 16 };
    for (int hops = 0; hops < MAX_HOPS && target >= 0 && target < function->code.count; hops++) {
        const LuacInstruction *landing = &function->code.items[target];
        if (landing->length != 0) return (uint32_t)target;
        if (luac_opcode(landing->word) != LUAC_JMP) break;
        target += 1 + luac_signed_j(landing->word);
    }
    reader_fail_damaged(&function->reader, "bad jump");
}

static void check_jumps(LuacFunction *function) {
    LuacInstruction *code = function->code.items;
    code[0].starts_block = true;
    for (uint32_t pc = 0, next; pc < function->code.count; pc = next) {
        LuacInstruction *instruction = &code[pc];
        next = pc + instruction->length;
        bool falls_through = luac_falls_through(luac_opcode(instruction->word));
        if (falls_through && next == function->code.count) reader_fail_damaged(&function->reader, "no final return");
        int64_t distance;
        instruction->jumps = find_jump(instruction, &distance);
        code[next].starts_block |= instruction->jumps || !falls_through;
        if (!instruction->jumps) continue;
        instruction->target = find_target(function, (int64_t)pc + 1 + distance);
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
