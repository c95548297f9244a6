// See unwind_table.h. A function's entry (FDE) refers to a common one (CIE), and each holds a program that builds rows.
#include "profiler/unwind/unwind_table.h"

#include "profiler/unwind/expression.h"

enum { MAX_ENTRY_BYTES = 1 << 20, MAX_REMEMBERED_ROWS = 3 };

// ---- Entries ----

// How an address is encoded: the low half gives its form, and the high half what it is relative to.
enum {
    FORM_WORD = 0x00,
    FORM_LEB128 = 0x01,
    FORM_2_BYTES = 0x02,
    FORM_4_BYTES = 0x03,
    FORM_8_BYTES = 0x04,
    FORM_SIGNED = 0x08,
    FORM_MASK = 0x0F,
    RELATIVE_TO_ITSELF = 0x10,
    RELATIVE_TO_INDEX = 0x30,
};

static uint64_t read_form(Cursor *cursor, uint64_t encoding) {
    bool is_signed = (encoding & FORM_SIGNED) != 0;
    switch (encoding & FORM_MASK & ~(uint64_t)FORM_SIGNED) {
    case FORM_LEB128: return is_signed ? cursor_read_signed_leb128(cursor) : cursor_read_leb128(cursor);
    case FORM_2_BYTES: return is_signed ? cursor_read_signed(cursor, 2) : cursor_read(cursor, 2);
    case FORM_4_BYTES: return is_signed ? cursor_read_signed(cursor, 4) : cursor_read(cursor, 4);
    case FORM_WORD:
    case FORM_8_BYTES: return cursor_read(cursor, 8);
    default: cursor->has_failed = true; return 0;
    }
}

static uintptr_t read_address(Cursor *cursor, uint64_t encoding) {
    uint64_t relation = encoding & ~(uint64_t)FORM_MASK;
    if (relation != 0 && relation != RELATIVE_TO_ITSELF) cursor->has_failed = true;
    uintptr_t base = relation == RELATIVE_TO_ITSELF ? cursor->at : 0;
    return base + read_form(cursor, encoding);
}

typedef struct Entry {
    CodeRange code;
    uint64_t code_alignment;
    uint64_t data_alignment;
    uint64_t return_register;
    uint64_t address_encoding;
    bool has_augmentation;
    bool is_signal_frame;
    Cursor common_program;
    Cursor program;
} Entry;

// Returns the entry of the last function that starts at or before `address`, or 0.
static uintptr_t search_index(UnwindTable table, uintptr_t address) {
    enum { VERSION = 1, PAIR_BYTES = 8 };
    Cursor cursor = {table.memory, table.index, UINTPTR_MAX, false};
    uint64_t version = cursor_read(&cursor, 1), start_encoding = cursor_read(&cursor, 1);
    uint64_t count_encoding = cursor_read(&cursor, 1), pair_encoding = cursor_read(&cursor, 1);
    if (version != VERSION || pair_encoding != (RELATIVE_TO_INDEX | FORM_SIGNED | FORM_4_BYTES)) return 0;
    read_form(&cursor, start_encoding);
    uint64_t low = 0, high = (uint32_t)read_form(&cursor, count_encoding);
    uintptr_t pairs = cursor.at, entry = 0;
    while (low < high && !cursor.has_failed) {
        uint64_t middle = (low + high) / 2;
        cursor.at = pairs + middle * PAIR_BYTES;
        if (table.index + cursor_read_signed(&cursor, 4) <= address) {
            entry = table.index + cursor_read_signed(&cursor, 4);
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return cursor.has_failed ? 0 : entry;
}

static Cursor open_entry(Memory *memory, uintptr_t address) {
    Cursor cursor = {memory, address, UINTPTR_MAX, false};
    uint64_t length = cursor_read(&cursor, 4);
    if (length == UINT32_MAX) length = cursor_read(&cursor, 8);
    cursor.end = cursor.at + length;
    if (length > MAX_ENTRY_BYTES) cursor.has_failed = true;
    return cursor;
}

// Each of `letters` says what comes next in `data`.
static bool read_augmentation(Cursor letters, Cursor data, Entry *entry) {
    for (;;) {
        switch (cursor_read(&letters, 1)) {
        case '\0': return !data.has_failed;
        case 'R': entry->address_encoding = cursor_read(&data, 1); break;
        case 'P': read_form(&data, cursor_read(&data, 1)); break; // the personality routine
        case 'L': cursor_skip(&data, 1); break;                   // how its tables are encoded
        case 'S': entry->is_signal_frame = true; break;
        case 'B':        // aarch64: the key that signs return addresses
        case 'G': break; // aarch64: the stack is tagged
        default: return false;
        }
    }
}

static bool read_common_entry(Memory *memory, uintptr_t address, Entry *entry) {
    Cursor cursor = open_entry(memory, address);
    uint64_t id = cursor_read(&cursor, 4), version = cursor_read(&cursor, 1);
    if (id != 0 || (version != 1 && version != 3)) return false;
    uint64_t letter = cursor_read(&cursor, 1);
    entry->has_augmentation = letter == 'z';
    if (letter != '\0' && !entry->has_augmentation) return false;
    Cursor letters = cursor;
    while (letter != '\0') letter = cursor_read(&cursor, 1);
    entry->code_alignment = cursor_read_leb128(&cursor);
    entry->data_alignment = cursor_read_signed_leb128(&cursor);
    entry->return_register = version == 1 ? cursor_read(&cursor, 1) : cursor_read_leb128(&cursor);
    if (entry->has_augmentation) {
        uint64_t bytes = cursor_read_leb128(&cursor);
        Cursor data = cursor;
        cursor_skip(&cursor, bytes);
        data.end = cursor.at;
        if (!read_augmentation(letters, data, entry)) return false;
    }
    entry->common_program = cursor;
    return !cursor.has_failed && entry->return_register < REGISTER_COUNT;
}

static bool find_entry(UnwindTable table, uintptr_t address, Entry *entry) {
    uintptr_t found = table.index != 0 ? search_index(table, address) : 0;
    if (found == 0) return false;
    *entry = (Entry){.address_encoding = FORM_WORD};
    Cursor cursor = open_entry(table.memory, found);
    uintptr_t field = cursor.at, distance = cursor_read(&cursor, 4);
    if (distance == 0 || !read_common_entry(table.memory, field - distance, entry)) return false;
    entry->code.start = read_address(&cursor, entry->address_encoding);
    entry->code.end = entry->code.start + read_form(&cursor, entry->address_encoding);
    if (entry->has_augmentation) cursor_skip(&cursor, cursor_read_leb128(&cursor));
    entry->program = cursor;
    return !cursor.has_failed && entry->code.start <= address && address < entry->code.end;
}

bool unwind_table_find_function(UnwindTable table, uintptr_t address, CodeRange *out) {
    Entry entry;
    if (!find_entry(table, address, &entry)) return false;
    *out = entry.code;
    return true;
}

// ---- Programs ----

// DWARF's DW_CFA_ instructions. The first three carry an operand in their low six bits.
enum {
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xC0,
    CFA_NOP = 0x00,
    CFA_SET_LOC,
    CFA_ADVANCE_LOC1,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_AARCH64_NEGATE_RA_STATE = 0x2D,
    CFA_GNU_ARGS_SIZE,
    CFA_GNU_NEGATIVE_OFFSET_EXTENDED,
};

typedef struct Rules {
    Rule frame_address;    // as a register and an offset, which outlast an expression
    Rule frame_expression; // counts instead, unless it is RULE_NONE
    Rule of[REGISTER_COUNT];
} Rules;

typedef struct Program {
    const Entry *entry;
    uintptr_t index;
    Cursor cursor;
    uintptr_t location; // the first instruction that `rules` describes
    Rules rules;
    Rules initial;
    uint32_t remembered_count;
    Rules remembered[MAX_REMEMBERED_ROWS];
} Program;

static int32_t narrow(Program *program, uint64_t operand) {
    if ((int64_t)operand != (int32_t)operand) program->cursor.has_failed = true;
    return (int32_t)operand;
}

static uint8_t read_source(Program *program) {
    uint64_t source = cursor_read_leb128(&program->cursor);
    return source < REGISTER_COUNT ? (uint8_t)source : REGISTER_COUNT;
}

static int32_t read_scaled(Program *program, bool is_signed) {
    Cursor *cursor = &program->cursor;
    uint64_t factor = is_signed ? cursor_read_signed_leb128(cursor) : cursor_read_leb128(cursor);
    return narrow(program, factor * program->entry->data_alignment);
}

static int32_t skip_expression(Program *program) {
    int32_t place = narrow(program, program->cursor.at - program->index);
    cursor_skip(&program->cursor, cursor_read_leb128(&program->cursor));
    return place;
}

// An instruction about one register. Those that no walk needs, such as the vector registers, are passed over.
static void change_register(Program *program, uint64_t instruction, uint64_t target) {
    Rule rule = {.kind = RULE_AT_OFFSET};
    switch (instruction) {
    case CFA_OFFSET_EXTENDED: rule.operand = read_scaled(program, false); break;
    case CFA_OFFSET_EXTENDED_SF: rule.operand = read_scaled(program, true); break;
    case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
        rule.operand = narrow(program, -(uint64_t)read_scaled(program, false));
        break;
    case CFA_VAL_OFFSET: rule = (Rule){RULE_IS_OFFSET, .operand = read_scaled(program, false)}; break;
    case CFA_VAL_OFFSET_SF: rule = (Rule){RULE_IS_OFFSET, .operand = read_scaled(program, true)}; break;
    case CFA_UNDEFINED: rule.kind = RULE_UNDEFINED; break;
    case CFA_SAME_VALUE: rule.kind = RULE_SAME; break;
    case CFA_REGISTER: rule = (Rule){RULE_REGISTER, .source = read_source(program)}; break;
    case CFA_EXPRESSION: rule = (Rule){RULE_AT_EXPRESSION, .operand = skip_expression(program)}; break;
    case CFA_VAL_EXPRESSION: rule = (Rule){RULE_IS_EXPRESSION, .operand = skip_expression(program)}; break;
    case CFA_RESTORE_EXTENDED:
        if (target < REGISTER_COUNT) rule = program->initial.of[target];
        break;
    default: program->cursor.has_failed = true;
    }
    if (target < REGISTER_COUNT) program->rules.of[target] = rule;
}

static void change_frame_address(Program *program, uint64_t instruction) {
    Rule *rule = &program->rules.frame_address;
    if (instruction == CFA_DEF_CFA || instruction == CFA_DEF_CFA_SF || instruction == CFA_DEF_CFA_REGISTER) {
        rule->kind = RULE_REGISTER;
        rule->source = read_source(program);
        program->rules.frame_expression.kind = RULE_NONE;
    }
    if (instruction == CFA_DEF_CFA || instruction == CFA_DEF_CFA_OFFSET) {
        rule->operand = narrow(program, cursor_read_leb128(&program->cursor));
    } else if (instruction != CFA_DEF_CFA_REGISTER) {
        rule->operand = read_scaled(program, true);
    }
}

static void run_instruction(Program *program) {
    Cursor *cursor = &program->cursor;
    uint64_t byte = cursor_read(cursor, 1), low_bits = byte & 0x3F, unit = program->entry->code_alignment;
    switch (byte < CFA_ADVANCE_LOC ? byte : byte - low_bits) {
    case CFA_ADVANCE_LOC: program->location += low_bits * unit; break;
    case CFA_ADVANCE_LOC1: program->location += cursor_read(cursor, 1) * unit; break;
    case CFA_ADVANCE_LOC2: program->location += cursor_read(cursor, 2) * unit; break;
    case CFA_ADVANCE_LOC4: program->location += cursor_read(cursor, 4) * unit; break;
    case CFA_SET_LOC: program->location = read_address(cursor, program->entry->address_encoding); break;
    case CFA_OFFSET: change_register(program, CFA_OFFSET_EXTENDED, low_bits); break;
    case CFA_RESTORE: change_register(program, CFA_RESTORE_EXTENDED, low_bits); break;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF: change_frame_address(program, byte); break;
    case CFA_DEF_CFA_EXPRESSION:
        program->rules.frame_expression = (Rule){RULE_IS_EXPRESSION, .operand = skip_expression(program)};
        break;
    case CFA_REMEMBER_STATE:
        if (program->remembered_count == MAX_REMEMBERED_ROWS) cursor->has_failed = true;
        if (!cursor->has_failed) program->remembered[program->remembered_count++] = program->rules;
        break;
    case CFA_RESTORE_STATE:
        if (program->remembered_count == 0) cursor->has_failed = true;
        if (!cursor->has_failed) program->rules = program->remembered[--program->remembered_count];
        break;
    case CFA_GNU_ARGS_SIZE: cursor_read_leb128(cursor); break;
    case CFA_AARCH64_NEGATE_RA_STATE: // the walk strips every return address
    case CFA_NOP: break;
    default: change_register(program, byte, cursor_read_leb128(cursor));
    }
}

static bool run_until(Program *program, Cursor cursor, uintptr_t address) {
    program->cursor = cursor;
    while (cursor_has_more(&program->cursor) && program->location <= address) run_instruction(program);
    return !program->cursor.has_failed;
}

bool unwind_table_find_row(UnwindTable table, uintptr_t address, Row *out) {
    Entry entry;
    if (!find_entry(table, address, &entry)) return false;
    Program program = {.entry = &entry, .index = table.index, .location = entry.code.start};
    if (!run_until(&program, entry.common_program, address)) return false;
    program.initial = program.rules;
    if (!run_until(&program, entry.program, address)) return false;

    const Rules *rules = &program.rules;
    *out = (Row){
        .frame_address = rules->frame_expression.kind != RULE_NONE ? rules->frame_expression : rules->frame_address,
        .return_register = (uint8_t)entry.return_register,
        .is_outermost = rules->of[entry.return_register].kind == RULE_UNDEFINED,
        .is_signal_frame = entry.is_signal_frame,
    };
    for (uint32_t target = 0; target < REGISTER_COUNT; target++) {
        Rule rule = rules->of[target];
        // A function that calls nothing may leave its return address in a register.
        if (rule.kind == RULE_NONE && target == entry.return_register) rule.kind = RULE_SAME;
        rule.target = (uint8_t)target;
        if (rule.kind != RULE_NONE) out->rules[out->rule_count++] = rule;
    }
    return true;
}

// ---- Steps ----

// `frame_address` is NULL for the rule that gives it.
static bool apply_rule(UnwindTable table, Rule rule, const Registers *registers, const uint64_t *frame_address,
                       uint64_t *out) {
    uint64_t operand = (uint64_t)(int64_t)rule.operand;
    switch (rule.kind) {
    case RULE_SAME: return registers_get(registers, rule.target, out);
    case RULE_AT_OFFSET: return frame_address != NULL && memory_load(table.memory, *frame_address + operand, 8, out);
    case RULE_IS_OFFSET:
        if (frame_address != NULL) *out = *frame_address + operand;
        return frame_address != NULL;
    case RULE_REGISTER:
        if (!registers_get(registers, rule.source, out)) return false;
        *out += operand;
        return true;
    case RULE_AT_EXPRESSION:
    case RULE_IS_EXPRESSION:
        if (!expression_evaluate(table.memory, table.index + operand, registers, frame_address, out)) return false;
        return rule.kind == RULE_IS_EXPRESSION || memory_load(table.memory, *out, 8, out);
    default: return false;
    }
}

bool unwind_table_step(UnwindTable table, const Row *row, Registers *registers) {
    uint64_t frame_address = 0, values[REGISTER_COUNT];
    if (!apply_rule(table, row->frame_address, registers, NULL, &frame_address)) return false;
    uint32_t known = (registers->known & PRESERVED_REGISTERS) | UINT32_C(1) << REGISTER_STACK;
    for (uint32_t index = 0; index < row->rule_count; index++) {
        uint32_t bit = UINT32_C(1) << row->rules[index].target;
        values[index] = 0;
        bool is_found = apply_rule(table, row->rules[index], registers, &frame_address, &values[index]);
        known = is_found ? known | bit : known & ~bit;
    }
    uint32_t needed = UINT32_C(1) << REGISTER_STACK | UINT32_C(1) << row->return_register;
    if ((known & needed) != needed) return false;
    registers->known = known;
    registers->values[REGISTER_STACK] = frame_address;
    for (uint32_t index = 0; index < row->rule_count; index++) {
        registers->values[row->rules[index].target] = values[index];
    }
    registers->instruction_pointer = registers->values[row->return_register];
    return true;
}
