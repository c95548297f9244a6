// Lists bytecode for people to read, from what the opcode table says about each operand.
#include "vm/bytecode/disassembler.h"

#include "vm/bytecode/names.h"
#include "vm/bytecode/opcodes.h"
#include "vm/object/shape.h"
#include "vm/text/number.h"

#include <inttypes.h>

enum { MAX_LISTED_STRING_BYTES = 60, OPCODE_NAME_WIDTH = 24 };

// Escapes as Lua source does, so that no name or constant can pass for part of the listing.
static void print_escaped(FILE *out, const char *bytes, size_t length) {
    for (size_t index = 0; index < length; index++) {
        uint8_t byte = (uint8_t)bytes[index];
        if (byte == '\n')
            fputs("\\n", out);
        else if (byte < ' ' || byte > '~')
            fprintf(out, "\\%03d", byte);
        else
            fprintf(out, byte == '"' || byte == '\\' ? "\\%c" : "%c", byte);
    }
}

static void print_name(FILE *out, const String *name, const char *if_absent) {
    if (name != NULL)
        print_escaped(out, name->bytes, name->length);
    else
        fputs(if_absent, out);
}

static void print_constant(FILE *out, Tag tag, Payload constant) {
    if (tag <= TAG_TRUE) {
        fputs(tag == TAG_NIL ? " nil" : tag == TAG_TRUE ? " true" : " false", out);
    } else if (tag == TAG_SHAPE) {
        const Shape *shape = constant.pointer;
        for (uint32_t slot = 0; slot < shape->count; slot++) {
            fputs(slot == 0 ? " {" : ", ", out);
            print_name(out, shape->list->keys[slot], "");
        }
        fputc('}', out);
    } else if (tag_is_object(tag)) {
        bool is_cut = constant.string->length > MAX_LISTED_STRING_BYTES;
        fputs(" \"", out);
        print_escaped(out, constant.string->bytes, is_cut ? MAX_LISTED_STRING_BYTES : constant.string->length);
        fputs(is_cut ? "\"..." : "\"", out);
    } else {
        char text[NUMBER_TEXT_SIZE];
        number_format(&(Value){.as = constant, .tag = tag}, text);
        fprintf(out, " %s", text);
    }
}

static void print_operand(FILE *out, OperandKind kind, int64_t operand, uint32_t offset) {
    switch (kind) {
    case OPERAND_OUT:
    case OPERAND_IN:
    case OPERAND_BASE: fprintf(out, " r%" PRId64, operand / REGISTER_SCALE); break;
    case OPERAND_UPVALUE: fprintf(out, " u%" PRId64, operand); break;
    case OPERAND_NUMBER:
    case OPERAND_IMMEDIATE: fprintf(out, " %" PRId64, operand); break;
    case OPERAND_JUMP: fprintf(out, " -> %" PRId64, offset + operand); break;
    case OPERAND_CHILD: fprintf(out, " function %" PRId64, operand); break;
    case OPERAND_TAG:
        if (operand <= TAG_TRUE) print_constant(out, (Tag)operand, (Payload){0});
        break;
    case OPERAND_NONE:
    case OPERAND_CACHE: break;
    }
}

static void print_instruction(FILE *out, const Prototype *prototype, uint32_t offset) {
    const Instruction *pc = prototype->code + offset;
    const OpcodeInfo *info = &opcode_info[instruction_opcode(*pc)];
    int line = prototype_find_line(prototype, offset);
    fprintf(out, "%6" PRIu32 "  ", offset);
    int width = line >= 0 ? fprintf(out, "[%d]", line) : fprintf(out, "[?]");
    fprintf(out, "%*s %-*s", width < 7 ? 7 - width : 0, "", OPCODE_NAME_WIDTH, info->name);
    print_operand(out, info->a, instruction_a(*pc), offset);
    print_operand(out, info->b, instruction_b(*pc), offset);
    if (!operand_is_j(info->c)) {
        print_operand(out, info->c, instruction_c(*pc), offset);
        print_operand(out, info->x, instruction_x(*pc), offset);
    }
    const Instruction *holder = instruction_constant_holder(pc);
    Tag tag = instruction_constant_tag(*holder);
    if (tag > TAG_TRUE) print_constant(out, tag, instruction_word(holder, 1));
    if (operand_is_j(info->c)) print_operand(out, info->c, instruction_j(*pc), offset);
    fputc('\n', out);
}

static void print_heading(FILE *out, const Prototype *prototype) {
    char chunk[LUA_IDSIZE] = "?";
    if (prototype->source != NULL) name_chunk(chunk, prototype->source->bytes, prototype->source->length);
    fputs("function ", out);
    print_name(out, prototype->name, prototype->first_line == 0 ? "(main)" : "(anonymous)");
    fprintf(out, " <%s:%" PRId32 ",%" PRId32 ">\n", chunk, prototype->first_line, prototype->last_line);
    fprintf(out, "  parameters: %d%s, registers: %d, words: %" PRIu32 "\n", prototype->parameter_count,
            prototype->is_vararg ? " and ..." : "", prototype->register_count, prototype->code_length);
    for (uint32_t index = 0; index < prototype->upvalue_count; index++) {
        fprintf(out, "%s u%" PRIu32 " ", index == 0 ? "  upvalues:" : ",", index);
        print_name(out, prototype->upvalues[index].name, "?");
    }
    if (prototype->upvalue_count > 0) fputc('\n', out);
}

void disassemble_prototype(FILE *out, const Prototype *prototype) {
    print_heading(out, prototype);
    for (uint32_t offset = 0; offset < prototype->code_length; offset += instruction_length(prototype->code[offset]))
        print_instruction(out, prototype, offset);
    for (uint32_t index = 0; index < prototype->child_count; index++) {
        fputc('\n', out);
        disassemble_prototype(out, prototype->children[index]);
    }
}
