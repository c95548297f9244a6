// Writes a function as a binary chunk.
//
// Nothing here allocates, so a writer that raises leaks nothing. A writer may also collect and so move the code, which
// is why each instruction is copied before it is written.
#include "vm/chunk/dump.h"

#include "vm/bytecode/opcodes.h"
#include "vm/chunk/chunk_format.h"
#include "vm/object/shape.h"

#include <string.h>

enum { OUTPUT_BYTES = 1024, MAX_VARINT_BYTES = 10, SLOT_HASH_BYTES = 64 };

typedef struct Dumper {
    lua_State *L;
    lua_Writer writer;
    void *writer_data;
    int status;
    bool strips;
    uint64_t checksum;
    uint8_t opcode_count;
    uint8_t opcode_numbers[OPCODE_COUNT]; // 0 until defined
    const String *strings[CHUNK_STRING_SLOTS];
    size_t used;
    char output[OUTPUT_BYTES];
} Dumper;

static void send(Dumper *dumper, size_t length) {
    if (dumper->status == 0) dumper->status = dumper->writer(dumper->L, dumper->output, length, dumper->writer_data);
}

// Sends whole words, as the checksum needs, and keeps the rest.
static void flush(Dumper *dumper) {
    size_t kept = dumper->used % sizeof(uint64_t), length = dumper->used - kept;
    dumper->checksum = checksum_add(dumper->checksum, dumper->output, length);
    send(dumper, length);
    memmove(dumper->output, dumper->output + length, kept);
    dumper->used = kept;
}

static void write_bytes(Dumper *dumper, const char *bytes, size_t length) {
    for (size_t room; length > (room = OUTPUT_BYTES - dumper->used); bytes += room, length -= room) {
        memcpy(dumper->output + dumper->used, bytes, room);
        dumper->used = OUTPUT_BYTES;
        flush(dumper);
    }
    memcpy(dumper->output + dumper->used, bytes, length);
    dumper->used += length;
}

static void write_word(Dumper *dumper, uint64_t word) {
    write_bytes(dumper, (const char *)&word, sizeof word);
}

static void write_unsigned(Dumper *dumper, uint64_t number) {
    if (OUTPUT_BYTES - dumper->used < MAX_VARINT_BYTES) flush(dumper);
    for (; number >= 0x80; number >>= 7) dumper->output[dumper->used++] = (char)(number | 0x80);
    dumper->output[dumper->used++] = (char)number;
}

static void write_signed(Dumper *dumper, int64_t number) {
    write_unsigned(dumper, number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1);
}

// The slot comes from the bytes alone, so that equal functions give equal chunks in every run.
static void write_string(Dumper *dumper, const String *string) {
    if (string == NULL) {
        write_unsigned(dumper, STRING_ABSENT);
        return;
    }
    size_t hashed = string->length < SLOT_HASH_BYTES ? string->length : SLOT_HASH_BYTES;
    uint64_t slot = checksum_add(CHECKSUM_START, string->bytes, hashed) % CHUNK_STRING_SLOTS;
    bool is_new = dumper->strings[slot] != string;
    write_unsigned(dumper, STRING_IN_SLOT + 2 * slot + is_new);
    if (!is_new) return;
    dumper->strings[slot] = string;
    write_unsigned(dumper, string->length);
    write_bytes(dumper, string->bytes, string->length);
}

static void write_debug_string(Dumper *dumper, const String *string) {
    write_string(dumper, dumper->strips ? NULL : string);
}

static StoredType stored_type(Tag tag) {
    switch (tag) {
    case TAG_NIL: return STORED_NIL;
    case TAG_FALSE: return STORED_FALSE;
    case TAG_TRUE: return STORED_TRUE;
    case TAG_INTEGER: return STORED_INTEGER;
    case TAG_FLOAT: return STORED_FLOAT;
    default: return STORED_STRING;
    }
}

static void write_opcode(Dumper *dumper, Opcode opcode) {
    write_unsigned(dumper, dumper->opcode_numbers[opcode]);
    if (dumper->opcode_numbers[opcode] != OPCODE_DEFINITION) return;
    dumper->opcode_numbers[opcode] = ++dumper->opcode_count;
    const OpcodeInfo *info = &opcode_info[opcode];
    write_unsigned(dumper, strlen(info->name));
    write_bytes(dumper, info->name, strlen(info->name));
    write_unsigned(dumper, info->length);
}

static void write_operand(Dumper *dumper, OperandKind kind, uint32_t operand) {
    if (kind == OPERAND_NONE || kind == OPERAND_CACHE) return;
    if (operand_is_register(kind)) operand /= REGISTER_SCALE;
    write_unsigned(dumper, kind == OPERAND_TAG ? stored_type((Tag)operand) : operand);
}

static void write_instruction(Dumper *dumper, Instruction word, Payload constant) {
    const OpcodeInfo *info = &opcode_info[instruction_opcode(word)];
    write_opcode(dumper, instruction_opcode(word));
    write_operand(dumper, info->a, instruction_a(word));
    write_operand(dumper, info->b, instruction_b(word));
    if (operand_is_j(info->c)) {
        write_signed(dumper, instruction_j(word));
    } else {
        write_operand(dumper, info->c, instruction_c(word));
        write_operand(dumper, info->x, instruction_x(word));
    }
    Tag tag = instruction_constant_tag(word);
    if (tag == TAG_INTEGER) {
        write_signed(dumper, constant.integer);
    } else if (tag == TAG_FLOAT) {
        write_word(dumper, constant.bits);
    } else if (tag == TAG_SHAPE) {
        const Shape *shape = constant.pointer;
        for (uint32_t slot = 0; slot < shape->count; slot++) write_string(dumper, shape->list->keys[slot]);
    } else if (tag_is_object(tag)) {
        write_string(dumper, constant.string);
    }
}

static void write_debug_tables(Dumper *dumper, const Prototype *prototype) {
    uint32_t line_count = dumper->strips ? 0 : prototype->line_count;
    write_unsigned(dumper, line_count);
    LineRun previous = {0, prototype->first_line};
    for (uint32_t index = 0; index < line_count; previous = prototype->lines[index++]) {
        write_unsigned(dumper, prototype->lines[index].offset - previous.offset);
        write_signed(dumper, (int64_t)prototype->lines[index].line - previous.line);
    }
    uint32_t local_count = dumper->strips ? 0 : prototype->local_count;
    write_unsigned(dumper, local_count);
    for (uint32_t index = 0; index < local_count; index++) {
        const LocalInfo *local = &prototype->locals[index];
        write_string(dumper, local->name);
        write_unsigned(dumper, local->start_offset);
        write_unsigned(dumper, local->end_offset - local->start_offset);
    }
}

static void write_function(Dumper *dumper, const Prototype *prototype, bool is_nested) {
    // luac5.4 nests the main functions of several files in one. They have no names, and each has its own source.
    write_debug_string(dumper, is_nested && prototype->first_line == 0 ? prototype->source : prototype->name);
    write_unsigned(dumper, (uint64_t)prototype->first_line);
    write_unsigned(dumper, (uint64_t)prototype->last_line);
    write_unsigned(dumper, (uint64_t)prototype->column);
    write_unsigned(dumper, prototype->parameter_count);
    write_unsigned(dumper, prototype->is_vararg);
    write_unsigned(dumper, prototype->register_count);

    write_unsigned(dumper, prototype->upvalue_count);
    for (uint32_t index = 0; index < prototype->upvalue_count; index++) {
        const UpvalueInfo *upvalue = &prototype->upvalues[index];
        write_debug_string(dumper, upvalue->name);
        write_unsigned(dumper, 2U * upvalue->index + upvalue->is_register);
    }
    write_unsigned(dumper, prototype->child_count);
    for (uint32_t index = 0; index < prototype->child_count; index++)
        write_function(dumper, prototype->children[index], true);

    write_unsigned(dumper, prototype->code_length);
    for (uint32_t offset = 0; offset < prototype->code_length;) {
        const Instruction *pc = prototype->code + offset;
        uint32_t length = instruction_length(*pc);
        write_instruction(dumper, *pc, length > 1 ? instruction_word(pc, 1) : (Payload){0});
        offset += length;
    }
    write_debug_tables(dumper, prototype);
}

#define HEADER_AS_BYTES(piece, bytes, complaint) bytes

int dump_chunk(lua_State *L, const Prototype *prototype, lua_Writer writer, void *writer_data, bool strips) {
    static const char header[] = CHUNK_HEADER_LIST(HEADER_AS_BYTES) CHUNK_TAG;
    Dumper dumper = {
        .L = L, .writer = writer, .writer_data = writer_data, .strips = strips, .checksum = CHECKSUM_START};
    write_bytes(&dumper, header, sizeof header - 1);
    write_unsigned(&dumper, CHUNK_FORMAT_VERSION);
    write_debug_string(&dumper, prototype->source);
    write_function(&dumper, prototype, false);
    write_word(&dumper, checksum_add(dumper.checksum, dumper.output, dumper.used));
    send(&dumper, dumper.used);
    return dumper.status;
}
