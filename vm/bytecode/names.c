// Works out, from bytecode, what the source called a value.
//
// A temporary is named after the instruction that last wrote it, unless a jump could have skipped that instruction.
#include "vm/bytecode/names.h"

#include "vm/bytecode/opcodes.h"
#include "vm/object/metamethod_names.h"
#include "vm/object/strings.h"

#include <string.h>

enum { MAX_NAMED_ITEM = 255 }; // lua5.4 calls a constant key up to this one an "integer index"

static const ValueName unknown = {NULL, NULL};

static uint32_t register_b(Instruction word) {
    return instruction_b(word) / REGISTER_SCALE;
}

static bool writes_register(Instruction word, uint32_t index) {
    uint32_t a = instruction_register_a(word);
    switch (instruction_opcode(word)) {
    case OP_LOAD_NILS: return index >= a && index < a + instruction_b(word);
    case OP_GET_METHOD: return index == a || index == a + 1;
    case OP_NEW_RECORD:
    case OP_NEW_ARRAY:
    case OP_ITERATE_CALL:
    case OP_CALL:
    case OP_CALL_OPEN:
    case OP_TAIL_CALL:
    case OP_TAIL_CALL_OPEN: return index >= a;
    case OP_VARARG: return index >= a && (instruction_c(word) == 0 || index + 1 < a + instruction_c(word));
    default: return opcode_info[instruction_opcode(word)].a == OPERAND_OUT && index == a;
    }
}

const Instruction *name_find_writer(const Prototype *prototype, uint32_t offset, uint32_t index) {
    const Instruction *writer = NULL;
    int64_t skippable_until = 0;
    for (uint32_t at = 0; at < offset; at += instruction_length(prototype->code[at])) {
        Instruction word = prototype->code[at];
        if (writes_register(word, index)) writer = at < skippable_until ? NULL : &prototype->code[at];
        int64_t distance;
        // Only a stripped function's locals outlast a loop, and lua5.4 names them as if the loop had run.
        if (!instruction_find_jump(prototype->code + at, &distance) || instruction_opcode(word) >= OP_FOR_PREPARE)
            continue;
        int64_t target = at + distance;
        if (target <= offset && target > skippable_until) skippable_until = target;
    }
    return writer;
}

static uint32_t offset_of(const Prototype *prototype, const Instruction *pc) {
    return (uint32_t)(pc - prototype->code);
}

static const char *upvalue_name(const Prototype *prototype, uint32_t index) {
    const String *name = prototype->upvalues[index].name;
    return name != NULL ? name->bytes : "?";
}

static const char *key_text(const Instruction *pc) {
    return instruction_word(pc, 1).string->bytes;
}

// Names a copy of a variable or of a string constant. For anything else, sets `*writer` to what made it, or to NULL.
static ValueName name_plain_value(const Prototype *prototype, uint32_t offset, uint32_t index,
                                  const Instruction **writer) {
    for (;;) {
        const char *local = prototype_find_local(prototype, index, offset);
        if (local != NULL) return (ValueName){"local", local};
        const Instruction *pc = *writer = name_find_writer(prototype, offset, index);
        if (pc == NULL) return unknown;
        Opcode opcode = instruction_opcode(*pc);
        if (opcode == OP_GET_UPVALUE) return (ValueName){"upvalue", upvalue_name(prototype, instruction_b(*pc))};
        const Instruction *holder = instruction_constant_holder(pc);
        if (instruction_opcode(*holder) == OP_LOAD_CONSTANT && tag_is_object((Tag)instruction_x(*holder)))
            return (ValueName){"constant", key_text(holder)};
        if (opcode != OP_MOVE || register_b(*pc) >= index) return unknown;
        offset = offset_of(prototype, pc);
        index = register_b(*pc);
    }
}

static bool is_constant(ValueName name) {
    return name.kind != NULL && strcmp(name.kind, "constant") == 0;
}

static const char *kind_of_field_in(const char *variable) {
    return strcmp(variable, "_ENV") == 0 ? "global" : "field";
}

// `pc` indexes the table in its register B.
static const char *kind_of_field(const Prototype *prototype, const Instruction *pc) {
    const Instruction *writer;
    ValueName table = name_plain_value(prototype, offset_of(prototype, pc), register_b(*pc), &writer);
    return table.kind == NULL || is_constant(table) ? "field" : kind_of_field_in(table.name);
}

static ValueName name_indexed_value(const Prototype *prototype, const Instruction *pc) {
    const Instruction *writer;
    ValueName key = name_plain_value(prototype, offset_of(prototype, pc), instruction_c(*pc) / REGISTER_SCALE, &writer);
    if (key.kind == NULL && writer != NULL && instruction_opcode(*writer) == OP_LOAD_INTEGER &&
        instruction_j(*writer) == 0)
        return (ValueName){"field", "integer index"};
    const char *kind = instruction_x(*pc) != 0 ? "method" : kind_of_field(prototype, pc);
    return (ValueName){kind, is_constant(key) ? key.name : "?"};
}

ValueName name_register(const Prototype *prototype, uint32_t offset, uint32_t index) {
    const Instruction *pc;
    ValueName name = name_plain_value(prototype, offset, index, &pc);
    if (name.kind != NULL || pc == NULL) return name;
    switch (instruction_opcode(*pc)) {
    case OP_GET_GLOBAL:
    case OP_GET_UPVALUE_FIELD:
        return (ValueName){kind_of_field_in(upvalue_name(prototype, instruction_b(*pc))), key_text(pc)};
    case OP_GET_FIELD: return (ValueName){kind_of_field(prototype, pc), key_text(pc)};
    case OP_GET_METHOD: return instruction_register_a(*pc) == index ? (ValueName){"method", key_text(pc)} : unknown;
    case OP_GET_INDEX: return name_indexed_value(prototype, pc);
    case OP_GET_ITEM:
        if (instruction_j(*pc) <= MAX_NAMED_ITEM) return (ValueName){"field", "integer index"};
        return (ValueName){kind_of_field(prototype, pc), "?"};
    default: return unknown;
    }
}

// Returns the metamethod that an instruction may call, or METAMETHOD_COUNT.
static Metamethod metamethod_of(Opcode opcode) {
    switch ((int)opcode) {
    case OP_GET_GLOBAL:
    case OP_GET_UPVALUE_FIELD:
    case OP_GET_FIELD:
    case OP_GET_METHOD:
    case OP_GET_INDEX:
    case OP_GET_ITEM: return META_INDEX;
    case OP_SET_GLOBAL:
    case OP_SET_UPVALUE_FIELD:
    case OP_SET_FIELD:
    case OP_SET_INDEX:
    case OP_SET_INDEX_CONSTANT:
    case OP_SET_ITEM: return META_NEW_INDEX;
    case OP_ADD ... OP_BIT_NOT: return (Metamethod)(META_ADD + (opcode - OP_ADD));
    case OP_ADD_INTEGER ... OP_SHIFT_RIGHT_INTEGER: return (Metamethod)(META_ADD + (opcode - OP_ADD_INTEGER));
    case OP_ADD_FLOAT: return META_ADD;
    case OP_MULTIPLY_FLOAT: return META_MULTIPLY;
    case OP_SUBTRACT_FLOAT:
    case OP_INTEGER_SUBTRACT:
    case OP_FLOAT_SUBTRACT: return META_SUBTRACT;
    case OP_DIVIDE_FLOAT:
    case OP_INTEGER_DIVIDE:
    case OP_FLOAT_DIVIDE: return META_DIVIDE;
    case OP_LENGTH: return META_LENGTH;
    case OP_CONCAT: return META_CONCAT;
    case OP_IF_EQUAL ... OP_UNLESS_EQUAL: return META_EQUAL;
    case OP_IF_LESS ... OP_UNLESS_LESS:
    case OP_IF_LESS_INTEGER ... OP_UNLESS_LESS_INTEGER:
    case OP_IF_GREATER_INTEGER ... OP_UNLESS_GREATER_INTEGER:
    case OP_IF_LESS_FLOAT ... OP_UNLESS_LESS_FLOAT:
    case OP_IF_GREATER_FLOAT ... OP_UNLESS_GREATER_FLOAT: return META_LESS;
    case OP_IF_AT_MOST ... OP_UNLESS_AT_MOST:
    case OP_IF_AT_MOST_INTEGER ... OP_UNLESS_AT_MOST_INTEGER:
    case OP_IF_AT_LEAST_INTEGER ... OP_UNLESS_AT_LEAST_INTEGER:
    case OP_IF_AT_MOST_FLOAT ... OP_UNLESS_AT_MOST_FLOAT:
    case OP_IF_AT_LEAST_FLOAT ... OP_UNLESS_AT_LEAST_FLOAT: return META_AT_MOST;
    case OP_RETURN:
    case OP_RETURN_OPEN:
    case OP_CLOSE: return META_CLOSE;
    default: return METAMETHOD_COUNT;
    }
}

ValueName name_callee(const Prototype *prototype, uint32_t offset) {
    Instruction word = prototype->code[offset];
    Opcode opcode = instruction_opcode(word);
    if (opcode >= OP_CALL && opcode <= OP_TAIL_CALL_OPEN)
        return name_register(prototype, offset, instruction_register_a(word));
    if (opcode == OP_ITERATE_CALL) return (ValueName){"for iterator", "for iterator"};
    Metamethod metamethod = metamethod_of(opcode);
    if (metamethod == METAMETHOD_COUNT) return unknown;
    return (ValueName){"metamethod", metamethod_names[metamethod] + strlen("__")};
}

ValueName name_iterator(const Prototype *prototype, uint32_t offset) {
    for (uint32_t at = 0; at < offset; at += instruction_length(prototype->code[at])) {
        Instruction word = prototype->code[at];
        if (instruction_opcode(word) != OP_ITERATE_PREPARE || (int64_t)at + instruction_j(word) != offset) continue;
        uint32_t index = instruction_register_a(word);
        const Instruction *writer = name_find_writer(prototype, at, index);
        if (writer == NULL) break;
        bool is_call = instruction_opcode(*writer) == OP_CALL || instruction_opcode(*writer) == OP_CALL_OPEN;
        return name_register(prototype, offset_of(prototype, writer) + (is_call ? 0 : instruction_length(*writer)),
                             index);
    }
    return unknown;
}

static char *append(char *out, const char *bytes, size_t length) {
    memcpy(out, bytes, length);
    return out + length;
}

void name_chunk(char out[LUA_IDSIZE], const char *source, size_t length) {
    static const char dots[] = "...", opening[] = "[string \"", closing[] = "\"]";
    const size_t room = LUA_IDSIZE - 1;
    if (length > 0 && (source[0] == '=' || source[0] == '@')) {
        // A name is cut at its end, and a path at its start.
        const char *first = source + 1;
        size_t kept = length - 1 < room ? length - 1 : room;
        if (source[0] == '@' && length - 1 > room) {
            out = append(out, dots, strlen(dots));
            kept -= strlen(dots);
            first = source + length - kept;
        }
        out = append(out, first, kept);
    } else {
        const size_t text_room = room - strlen(opening) - strlen(dots) - strlen(closing);
        size_t kept = 0;
        while (kept < length && kept < text_room && source[kept] != '\n') kept++;
        out = append(append(out, opening, strlen(opening)), source, kept);
        if (kept < length || kept == text_room) out = append(out, dots, strlen(dots));
        out = append(out, closing, strlen(closing));
    }
    *out = '\0';
}
