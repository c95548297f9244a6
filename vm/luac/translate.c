// Translates a function of luac5.4's, one instruction at a time and each by its meaning.
//
// An instruction is put to the compiler's generator as the small expression that it stands for, so that it gets the
// same forms as source does. Registers stay where they are, which keeps the names in error messages, except inside the
// constructors of constructors.h.
#include "vm/bytecode/verifier.h"
#include "vm/compiler/generate.h"
#include "vm/luac/constructors.h"

enum {
    MAX_OPEN_CONSTRUCTORS = 16,
    MAX_WORDS_PER_INSTRUCTION = 16, // in the translation of one, so that a loop's jump always fits in J
    MAX_SCRATCH_REGISTERS = 3,
    MAX_NAMED_ITEM = 255, // see names.c
};

// A constructor whose values are being computed.
typedef struct OpenConstructor {
    Constructor plan;
    uint32_t table; // its register in luac5.4's code
    uint32_t base;  // and in the translation
    uint32_t next;  // where the register above the table has moved to
} OpenConstructor;

typedef struct Translator {
    LuacFunction *function;
    Emitter *emitter;
    LuacInstruction *instruction; // the present one
    uint32_t pc;
    int32_t line;
    uint32_t scratch; // the first register of the translation that the present instruction may use as it likes
    // A constant that the instruction before was to load into this register, only for the present one to read.
    uint32_t folded_register;
    Expression folded;
    uint32_t constructor_count;
    OpenConstructor constructors[MAX_OPEN_CONSTRUCTORS];
} Translator;

// ---- Operands ----

static uint32_t find_register(const Translator *t, uint32_t index) {
    for (uint32_t depth = t->constructor_count; depth > 0; depth--) {
        const OpenConstructor *constructor = &t->constructors[depth - 1];
        if (index > constructor->table) return constructor->next + (index - constructor->table - 1);
    }
    return index;
}

// Returns where a run of registers starts in the translation, and makes the frame large enough for it.
static uint32_t use_registers(const Translator *t, uint32_t first, uint32_t count) {
    uint32_t index = find_register(t, first);
    emitter_need_registers(t->emitter, index + count);
    return index;
}

static uint32_t register_a(const Translator *t) {
    return use_registers(t, luac_a(t->instruction->word), 1);
}

static Expression constant_expression(const Translator *t, Tag tag, Payload payload) {
    return (Expression){.kind = EXPRESSION_CONSTANT, .tag = tag, .line = t->line, .as = payload};
}

static Expression integer_expression(const Translator *t, int64_t integer) {
    return constant_expression(t, TAG_INTEGER, (Payload){.integer = integer});
}

static Expression float_expression(const Translator *t, double number) {
    return constant_expression(t, TAG_FLOAT, (Payload){.number = number});
}

static Expression constant_operand(const Translator *t, uint32_t index) {
    const Value *constant = &t->function->constants[index];
    return constant_expression(t, constant->tag, constant->as);
}

static Expression register_operand(const Translator *t, uint32_t index) {
    return index == t->folded_register ? t->folded : register_expression(find_register(t, index), t->line);
}

static Expression upvalue_operand(const Translator *t, uint32_t index) {
    return (Expression){.kind = EXPRESSION_UPVALUE, .line = t->line, .index = index};
}

// Operand C, where k says which kind it is.
static Expression value_operand(const Translator *t) {
    LuacWord word = t->instruction->word;
    return luac_k(word) ? constant_operand(t, luac_c(word)) : register_operand(t, luac_c(word));
}

static void assign(const Translator *t, const Expression *value) {
    generate_value(t->emitter, value, register_a(t), t->scratch);
}

// ---- Constants ----

// Whether the register is of no more use once `user` has run.
static bool is_last_use(const Translator *t, const LuacInstruction *user, uint32_t index) {
    const LuacInstruction *code = t->function->code.items;
    if (user->open_end > index || user->local_count > index) return false;
    bool is_overwritten = user->effects.writes.start == index && user->effects.writes.end == index + 1;
    if (is_overwritten) return user->busy_end == index + 1;
    return user[user->length].busy_end <= index && (!user->jumps || code[user->target].busy_end <= index);
}

// A small integer in a register has no name in messages, where one in the instruction has.
static bool is_inline_key(const Expression *key) {
    return key->tag == TAG_SHORT_STRING || (expression_is_immediate(key) && key->as.integer > MAX_NAMED_ITEM);
}

// Whether `word` reads the register once, and means the same with the constant in its place.
static bool takes_constant(LuacWord word, uint32_t index, const Expression *constant) {
    bool in_a = luac_a(word) == index, in_b = luac_b(word) == index, in_c = luac_c(word) == index;
    switch (luac_opcode(word)) {
    case LUAC_GETTABLE: return in_c && !in_b && is_inline_key(constant);
    case LUAC_SETTABLE: return in_b && !in_a && (luac_k(word) || !in_c) && is_inline_key(constant);
    case LUAC_SELF: return !luac_k(word) && in_c && !in_b && constant->tag == TAG_SHORT_STRING;
    case LUAC_EQ:
    case LUAC_LT:
    case LUAC_LE: return in_a != in_b;
    default:
        // Subtracting a constant zero adds it, which differs for -0.0.
        return luac_opcode(word) >= LUAC_ADD && luac_opcode(word) <= LUAC_SHR && in_b != in_c &&
               expression_is_number(constant) && (constant->as.bits != 0 || in_b);
    }
}

// Tycho's instructions take many constants that Lua 5.4's need in a register.
static void load_constant(Translator *t, Expression constant) {
    LuacInstruction *user = t->instruction + t->instruction->length;
    uint32_t index = luac_a(t->instruction->word);
    bool has_one_way_in = !user->is_label && !user->closes_first;
    if (has_one_way_in && luac_opcode(user->word) == LUAC_FORPREP && luac_a(user->word) + 2 == index &&
        constant.tag == TAG_INTEGER && constant.as.integer == 1) {
        user->counts_up = true;
        emit_line_mark(t->emitter, t->line);
    } else if (has_one_way_in && user->line == t->line && takes_constant(user->word, index, &constant) &&
               is_last_use(t, user, index)) {
        t->folded_register = index;
        t->folded = constant;
    } else {
        assign(t, &constant);
    }
}

static void load_nils(const Translator *t) {
    uint32_t count = luac_b(t->instruction->word) + 1, first = use_registers(t, luac_a(t->instruction->word), count);
    emit(t->emitter, t->line,
         count == 1 ? with_x(make_r(OP_LOAD_PRIMITIVE, first), TAG_NIL) : make_rnn(OP_LOAD_NILS, first, count, 0));
}

// ---- Indexing ----

bool luac_is_environment(const LuacFunction *function, uint32_t upvalue) {
    const String *name = function->prototype->upvalues[upvalue].name;
    return name != NULL ? strcmp(name->bytes, "_ENV") == 0 : upvalue == function->environment;
}

static Place find_place(Translator *t, Expression table, Expression key) {
    Expression step = {.kind = EXPRESSION_INDEX, .line = t->line, .right = &key};
    if (expression_is_string(&key)) {
        step.kind = EXPRESSION_FIELD;
        step.key = key.as.string;
        step.is_global = table.kind == EXPRESSION_UPVALUE && luac_is_environment(t->function, table.index);
    }
    return generate_place(t->emitter, &step, &table, &t->scratch);
}

static void get(Translator *t, Expression table, Expression key) {
    Place place = find_place(t, table, key);
    generate_load(t->emitter, &place, register_a(t), t->line);
}

static void set(Translator *t, Expression table, Expression key) {
    Place place = find_place(t, table, key);
    Expression value = value_operand(t);
    generate_store(t->emitter, &place, &value, t->scratch, t->line);
}

static void get_method(Translator *t) {
    LuacWord word = t->instruction->word;
    uint32_t base = use_registers(t, luac_a(word), 2), object = find_register(t, luac_b(word));
    Expression key = value_operand(t);
    if (expression_has_tag(&key, TAG_SHORT_STRING)) {
        emit_with_constant(t->emitter, t->line, make_rr(OP_GET_METHOD, base, object), key.as);
        return;
    }
    if (t->scratch < base + 2) t->scratch = base + 2;
    uint32_t key_register = generate_operand(t->emitter, &key, &t->scratch);
    emit(t->emitter, t->line, make_rr(OP_MOVE, base + 1, object));
    emit(t->emitter, t->line, with_x(make_rrr(OP_GET_INDEX, base, object, key_register), 1));
}

// ---- Constructors ----

// A collection while an object is made ignores the registers above it, so one that is in use there must be avoided.
static void make_object(const Translator *t, Instruction word, Payload constant) {
    uint32_t target = register_a(t), place = target < t->scratch ? t->scratch : target;
    emitter_need_registers(t->emitter, place + 1);
    emit_with_constant(t->emitter, t->line, word | make_r(OP_MOVE, place), constant);
    if (place != target) emit(t->emitter, t->line, make_rr(OP_MOVE, target, place));
}

static bool try_open_constructor(Translator *t) {
    uint32_t table = luac_a(t->instruction->word), base = find_register(t, table);
    Constructor plan;
    if (t->constructor_count == MAX_OPEN_CONSTRUCTORS || !luac_find_constructor(t->function, t->pc, &plan))
        return false;
    if (t->constructor_count > 0) {
        const OpenConstructor *outer = &t->constructors[t->constructor_count - 1];
        if (table <= outer->table || plan.last >= outer->plan.last) return false;
    }
    uint32_t above = t->function->prototype->register_count - table;
    if (base + plan.count + above + MAX_SCRATCH_REGISTERS > MAX_REGISTERS) return false;
    t->constructors[t->constructor_count++] = (OpenConstructor){plan, table, base, base};
    emit_line_mark(t->emitter, t->line);
    return true;
}

static void new_table(Translator *t) {
    if (try_open_constructor(t)) return;
    LuacWord word = t->instruction->word;
    uint64_t item_count = luac_long_c(word, t->instruction[1].word), key_count = (uint64_t)1 << luac_b(word) >> 1;
    if (item_count <= UINT16_MAX && key_count <= UINT16_MAX)
        make_object(t, make_rnn(OP_NEW_TABLE, 0, (uint32_t)item_count, (uint32_t)key_count), (Payload){0});
    else
        make_object(t, OP_NEW_LARGE_TABLE, (Payload){.bits = item_count << 32 | key_count});
}

// Does a SETFIELD or a SETLIST, if it fills a table that is yet to be made.
static bool try_fill_constructor(Translator *t) {
    if (t->constructor_count == 0) return false;
    OpenConstructor *constructor = &t->constructors[t->constructor_count - 1];
    if (luac_a(t->instruction->word) != constructor->table) return false;
    Shape *shape = constructor->plan.shape;
    if (shape != NULL) {
        Expression value = value_operand(t);
        generate_value(t->emitter, &value, constructor->next, constructor->next);
        constructor->next++;
        emit_line_mark(t->emitter, t->line);
    }
    if (t->pc != constructor->plan.last) return true;
    Instruction word =
        make_rnn(shape != NULL ? OP_NEW_RECORD : OP_NEW_ARRAY, constructor->base, constructor->plan.count, 0);
    emit_with_constant(t->emitter, t->line, word, (Payload){.pointer = shape});
    t->constructor_count--;
    return true;
}

static void set_list(const Translator *t) {
    LuacWord word = t->instruction->word;
    emit_with_constant(t->emitter, t->line, make_rnn(OP_SET_LIST, register_a(t), luac_b(word), 0),
                       (Payload){.bits = luac_long_c(word, t->instruction[1].word)});
}

// ---- Operators ----

// The second word has the operator and the operands that the source had.
static void compute(const Translator *t) {
    LuacWord second = t->instruction[1].word;
    LuacOpcode kind = luac_opcode(second);
    Expression first = register_operand(t, luac_a(second));
    Expression other = kind == LUAC_MMBIN    ? register_operand(t, luac_b(second))
                       : kind == LUAC_MMBINK ? constant_operand(t, luac_b(second))
                                             : integer_expression(t, luac_signed_b(second));
    uint32_t scratch = t->scratch;
    if (luac_opcode(t->instruction->word) == LUAC_SUBK && other.as.bits == 0 && other.tag == TAG_INTEGER)
        other = register_expression(generate_operand(t->emitter, &other, &scratch), t->line); // as in takes_constant
    bool is_flipped = kind != LUAC_MMBIN && luac_k(second);
    assign(t, &(Expression){.kind = EXPRESSION_ARITHMETIC,
                            .opcode = (uint8_t)(OP_ADD + luac_c(second) - LUAC_FIRST_OPERATOR),
                            .left = is_flipped ? &other : &first,
                            .right = is_flipped ? &first : &other,
                            .own_line = t->line});
}

static void emit_with_b(const Translator *t, Opcode opcode) {
    emit(t->emitter, t->line, make_rr(opcode, register_a(t), find_register(t, luac_b(t->instruction->word))));
}

static void concatenate(const Translator *t) {
    uint32_t first = register_a(t);
    emit(t->emitter, t->line, make_rnn(OP_CONCAT, first, first * REGISTER_SCALE, luac_b(t->instruction->word)));
}

// ---- Jumps ----

static LuacBlock *target_block(const Translator *t) {
    return &t->function->blocks.items[t->function->code.items[t->instruction->target].block];
}

static void land_jumps(const Translator *t, LuacBlock *block) {
    uint32_t offset = t->function->code.items[block->start].offset;
    jumps_resolve(t->emitter, block->jumps, offset);
    jumps_resolve(t->emitter, block->loop_jumps, offset);
    block->jumps = block->loop_jumps = NO_JUMPS;
}

static void jump(const Translator *t, Instruction word) {
    LuacBlock *block = target_block(t);
    bool is_of_loop = instruction_opcode(word) >= OP_FOR_PREPARE;
    emit_jump(t->emitter, t->line, word, (Payload){0}, is_of_loop ? &block->loop_jumps : &block->jumps);
}

static void compare(const Translator *t, Relation relation, Expression right) {
    Expression left = register_operand(t, luac_a(t->instruction->word));
    Expression comparison = {
        .kind = EXPRESSION_COMPARISON, .relation = relation, .left = &left, .right = &right, .own_line = t->line};
    generate_branch(t->emitter, &comparison, luac_k(t->instruction->word), &target_block(t)->jumps, t->scratch);
}

static void compare_with_immediate(const Translator *t) {
    LuacWord word = t->instruction->word;
    Relation relation = (Relation)(luac_opcode(word) - LUAC_EQI);
    // Only a metamethod can tell that the source had a float, and equality with a number calls none.
    bool is_float = luac_c(word) != 0 && relation != RELATION_EQUAL;
    compare(t, relation,
            is_float ? float_expression(t, luac_signed_b(word)) : integer_expression(t, luac_signed_b(word)));
}

static void step_numeric_loop(const Translator *t) {
    uint32_t body = t->instruction->target;
    bool counts_up = body > 0 && t->function->code.items[body - 1].counts_up;
    jump(t, make_r(counts_up ? OP_FOR_UP : OP_FOR_STEP, register_a(t)));
}

// ---- Calls and returns ----

static void call(const Translator *t) {
    LuacWord word = t->instruction->word;
    bool is_tail = luac_opcode(word) == LUAC_TAILCALL, is_open = luac_b(word) == 0;
    uint32_t c = is_tail ? 0 : luac_c(word), flags = t->instruction->close_flags;
    uint32_t base = use_registers(t, luac_a(word), c > 2 ? c - 1 : 1);
    // The RETURN that follows a tail call closes the variables, if an early release of luac5.4 has left some.
    is_tail = is_tail && !(flags & CLOSE_VARIABLES);
    Opcode opcode = is_tail ? (is_open ? OP_TAIL_CALL_OPEN : OP_TAIL_CALL) : (is_open ? OP_CALL_OPEN : OP_CALL);
    emit(t->emitter, t->line, with_x(make_rnn(opcode, base, is_open ? 0 : luac_b(word) - 1, c), is_tail ? flags : 0));
}

static void return_values(const Translator *t, int count) {
    const LuacInstruction *instruction = t->instruction;
    Opcode opcode = count == ALL_VALUES                          ? OP_RETURN_OPEN
                    : instruction->close_flags != 0 || count > 1 ? OP_RETURN
                    : count == 1                                 ? OP_RETURN_ONE
                                                                 : OP_RETURN_NONE;
    uint32_t kept = instruction->local_count > instruction->open_end ? instruction->local_count : instruction->open_end;
    if (kept < instruction->effects.kept_end) kept = instruction->effects.kept_end;
    Instruction word =
        make_rnn(opcode, count != 0 ? register_a(t) : 0, opcode == OP_RETURN ? (uint32_t)count : 0, kept);
    emit(t->emitter, t->line, with_x(word, instruction->close_flags));
}

// ---- Instructions ----

static void translate_instruction(Translator *t) {
    LuacWord word = t->instruction->word;
    LuacOpcode opcode = luac_opcode(word);
    uint32_t a = luac_a(word), b = luac_b(word), c = luac_c(word);
    Emitter *emitter = t->emitter;
    switch (opcode) {
    case LUAC_MOVE: emit_with_b(t, OP_MOVE); break;
    case LUAC_LOADI: load_constant(t, integer_expression(t, luac_signed_bx(word))); break;
    case LUAC_LOADF: load_constant(t, float_expression(t, luac_signed_bx(word))); break;
    case LUAC_LOADK: load_constant(t, constant_operand(t, luac_bx(word))); break;
    case LUAC_LOADKX: load_constant(t, constant_operand(t, luac_ax(t->instruction[1].word))); break;
    case LUAC_LOADFALSE: load_constant(t, constant_expression(t, TAG_FALSE, (Payload){0})); break;
    case LUAC_LOADTRUE: load_constant(t, constant_expression(t, TAG_TRUE, (Payload){0})); break;
    case LUAC_LFALSESKIP: jump(t, make_r(OP_LOAD_FALSE_JUMP, register_a(t))); break;
    case LUAC_LOADNIL: load_nils(t); break;
    case LUAC_GETUPVAL: emit(emitter, t->line, make_rnn(OP_GET_UPVALUE, register_a(t), b, 0)); break;
    case LUAC_SETUPVAL: emit(emitter, t->line, make_rnn(OP_SET_UPVALUE, register_a(t), b, 0)); break;
    case LUAC_GETTABUP: get(t, upvalue_operand(t, b), constant_operand(t, c)); break;
    case LUAC_GETTABLE: get(t, register_operand(t, b), register_operand(t, c)); break;
    case LUAC_GETI: get(t, register_operand(t, b), integer_expression(t, c)); break;
    case LUAC_GETFIELD: get(t, register_operand(t, b), constant_operand(t, c)); break;
    case LUAC_SETTABUP: set(t, upvalue_operand(t, a), constant_operand(t, b)); break;
    case LUAC_SETTABLE: set(t, register_operand(t, a), register_operand(t, b)); break;
    case LUAC_SETI: set(t, register_operand(t, a), integer_expression(t, b)); break;
    case LUAC_SETFIELD:
        if (!try_fill_constructor(t)) set(t, register_operand(t, a), constant_operand(t, b));
        break;
    case LUAC_SETLIST:
        if (!try_fill_constructor(t)) set_list(t);
        break;
    case LUAC_NEWTABLE: new_table(t); break;
    case LUAC_CLOSURE: make_object(t, instruction_with_j(OP_CLOSURE, (int32_t)luac_bx(word)), (Payload){0}); break;
    case LUAC_SELF: get_method(t); break;
    case LUAC_ADDI ... LUAC_SHR: compute(t); break;
    case LUAC_UNM ... LUAC_LEN: emit_with_b(t, (Opcode)(OP_NEGATE + (opcode - LUAC_UNM))); break;
    case LUAC_CONCAT: concatenate(t); break;
    case LUAC_CLOSE: emit(emitter, t->line, make_r(OP_CLOSE, register_a(t))); break;
    case LUAC_TBC: emit(emitter, t->line, make_r(OP_MARK_TO_CLOSE, register_a(t))); break;
    case LUAC_JMP: jump(t, OP_JUMP); break;
    case LUAC_EQ ... LUAC_LE: compare(t, (Relation)(opcode - LUAC_EQ), register_operand(t, b)); break;
    case LUAC_EQK: compare(t, RELATION_EQUAL, constant_operand(t, b)); break;
    case LUAC_EQI ... LUAC_GEI: compare_with_immediate(t); break;
    case LUAC_TEST: jump(t, make_r(luac_k(word) ? OP_IF : OP_UNLESS, register_a(t))); break;
    case LUAC_TESTSET:
        jump(t, make_rr(luac_k(word) ? OP_IF_MOVE : OP_UNLESS_MOVE, register_a(t), find_register(t, b)));
        break;
    case LUAC_CALL:
    case LUAC_TAILCALL: call(t); break;
    case LUAC_RETURN: return_values(t, (int)b - 1); break;
    case LUAC_RETURN0: return_values(t, 0); break;
    case LUAC_RETURN1: return_values(t, 1); break;
    case LUAC_FORPREP: jump(t, make_rnn(OP_FOR_PREPARE, a, t->instruction->counts_up, 0)); break;
    case LUAC_FORLOOP: step_numeric_loop(t); break;
    case LUAC_TFORPREP: jump(t, make_r(OP_ITERATE_PREPARE, a)); break;
    case LUAC_TFORCALL:
        emit(emitter, t->line, make_rnn(OP_ITERATE_CALL, use_registers(t, a + LUAC_LOOP_STATE_COUNT, 3), 0, c + 1));
        break;
    case LUAC_TFORLOOP: jump(t, make_r(OP_ITERATE_LOOP, a + LUAC_LOOP_STATE_COUNT)); break;
    case LUAC_VARARG: emit(emitter, t->line, make_rnn(OP_VARARG, use_registers(t, a, c > 2 ? c - 1 : 1), 0, c)); break;
    case LUAC_VARARGPREP: break; // part of any call in Tycho
    default: UNREACHABLE();
    }
}

static void translate_code(Translator *t) {
    LuacFunction *function = t->function;
    for (t->pc = 0; t->pc < function->code.count; t->pc += t->instruction->length) {
        LuacInstruction *instruction = t->instruction = &function->code.items[t->pc];
        t->line = instruction->line;
        t->scratch = find_register(t, instruction->busy_end);
        uint32_t folded_register = t->folded_register;
        if (folded_register != NO_REGISTER && folded_register + 1 == instruction->busy_end) t->scratch--;
        instruction->offset = instruction->is_label ? emitter_target(t->emitter) : t->emitter->code.count;
        if (instruction->length == 2) instruction[1].offset = instruction->offset;
        if (instruction->is_label) land_jumps(t, &function->blocks.items[instruction->block]);
        if (instruction->closes_first)
            emit(t->emitter, t->line, make_r(OP_CLOSE, use_registers(t, instruction->first_closed, 1)));
        translate_instruction(t);
        if (folded_register != NO_REGISTER) t->folded_register = NO_REGISTER;
        if (instruction->jumps && instruction->target <= t->pc) land_jumps(t, target_block(t));
    }
    function->code.items[function->code.count].offset = t->emitter->code.count;
}

void luac_translate(LuacFunction *function) {
    Prototype *prototype = function->prototype;
    Workspace *workspace = &function->workspace;
    Emitter *emitter = &function->emitter;
    JumpReach reach = function->code.count > MAX_JUMP / MAX_WORDS_PER_INSTRUCTION ? JUMPS_FAR : JUMPS_NEAR;
    emitter_reset(emitter, workspace, NULL, &reach);
    emitter_need_registers(emitter, prototype->register_count);
    translate_code(&(Translator){.function = function, .emitter = emitter, .folded_register = NO_REGISTER});
    if (emitter->register_need > MAX_REGISTERS)
        reader_fail(&function->reader, "function or expression needs too many registers");
    for (uint32_t index = 0; index < prototype->local_count; index++) {
        LocalInfo *local = &prototype->locals[index];
        local->start_offset = function->code.items[local->start_offset].offset;
        local->end_offset = function->code.items[local->end_offset].offset;
    }
    emitter_finish(emitter, prototype);
    workspace->text.count = 0;
    VECTOR_RESERVE(workspace->L, workspace->text, prototype->code_length);
    const char *fault = verify_function(prototype, prototype->code, prototype->code_length, workspace->text.items);
    if (fault != NULL) reader_fail_damaged(&function->reader, fault);
}
