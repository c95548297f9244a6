// Reads a binary chunk in Tycho's own format.
//
// The checksum comes last, so everything before it is read as if it could be anything. Every count is held against the
// bytes that follow, and code reaches its prototype only after the verifier has passed it.
#include "vm/chunk/load.h"

#include "vm/bytecode/opcodes.h"
#include "vm/bytecode/verifier.h"
#include "vm/chunk/chunk_format.h"
#include "vm/chunk/workspace.h"

#include <string.h>

typedef struct Loader {
    ChunkReader reader;
    uint32_t opcode_count;
    uint8_t opcodes[OPCODE_COUNT]; // in the order of their definitions
    String *strings[CHUNK_STRING_SLOTS];
    CodeVector code;
    Workspace workspace;
} Loader;

static NEVER_INLINE uint64_t read_long_unsigned(Loader *loader) {
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte = reader_take_byte(&loader->reader);
        number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return number;
    }
    reader_fail_damaged(&loader->reader, "number out of range");
}

ALWAYS_INLINE uint64_t read_unsigned(Loader *loader) {
    // The zero after the chunk makes it safe to look first.
    uint8_t byte = (uint8_t)*loader->reader.cursor;
    if (UNLIKELY(byte >= 0x80 || loader->reader.cursor == loader->reader.end)) return read_long_unsigned(loader);
    loader->reader.cursor++;
    return byte;
}

ALWAYS_INLINE uint32_t read_at_most(Loader *loader, uint32_t limit) {
    uint64_t number = read_unsigned(loader);
    if (number > limit) reader_fail_damaged(&loader->reader, "number out of range");
    return (uint32_t)number;
}

static int64_t read_signed(Loader *loader) {
    uint64_t number = read_unsigned(loader);
    return (int64_t)(number & 1 ? ~(number >> 1) : number >> 1);
}

static int32_t read_signed_between(Loader *loader, int64_t low, int64_t high) {
    int64_t number = read_signed(loader);
    if (number < low || number > high) reader_fail_damaged(&loader->reader, "number out of range");
    return (int32_t)number;
}

// Reads the number of things that follow, each of which takes at least a byte.
static uint32_t read_count(Loader *loader, uint32_t limit) {
    uint32_t count = read_at_most(loader, limit);
    reader_need(&loader->reader, count);
    return count;
}

static String *read_optional_string(Loader *loader) {
    uint32_t lead = read_at_most(loader, STRING_IN_SLOT + 2 * CHUNK_STRING_SLOTS - 1);
    if (lead == STRING_ABSENT) return NULL;
    String **slot = &loader->strings[(lead - STRING_IN_SLOT) / 2];
    if ((lead - STRING_IN_SLOT) % 2 == 1) {
        uint64_t length = read_unsigned(loader);
        *slot = workspace_string(&loader->workspace, reader_take(&loader->reader, length), length);
    }
    return *slot;
}

static String *read_string(Loader *loader) {
    String *string = read_optional_string(loader);
    if (string == NULL) reader_fail_damaged(&loader->reader, "missing string");
    return string;
}

static String *read_key(Loader *loader) {
    String *key = read_string(loader);
    if (key->header.tag != TAG_SHORT_STRING) reader_fail_damaged(&loader->reader, "key too long");
    return key;
}

static Shape *read_shape(Loader *loader, uint32_t count) {
    lua_State *L = loader->workspace.L;
    // The keys come first, because a reader that made shapes of its own would leave this one without a root.
    String *keys[MAX_SHAPE_FIELDS];
    if (count > MAX_SHAPE_FIELDS) reader_fail_damaged(&loader->reader, "bad record");
    for (uint32_t slot = 0; slot < count; slot++) keys[slot] = read_key(loader);
    Shape *shape = L->vm->empty_shape;
    for (uint32_t slot = 0; slot < count; slot++) {
        String *key = keys[slot];
        shape = shape_find(shape, key) == NO_SLOT ? shape_add_key(L, shape, key, KEY_FROM_CONSTRUCTOR) : NULL;
        if (shape == NULL) reader_fail_damaged(&loader->reader, "bad record");
    }
    workspace_keep_shape(&loader->workspace, shape);
    return shape;
}

static NEVER_INLINE Opcode read_opcode_definition(Loader *loader) {
    uint32_t name_length = read_at_most(loader, UINT8_MAX);
    char name[UINT8_MAX] = ""; // a copy, since reading on may move the input
    memcpy(name, reader_take(&loader->reader, name_length), name_length);
    uint64_t word_count = read_unsigned(loader);
    for (uint32_t opcode = 0; opcode < OPCODE_COUNT && loader->opcode_count < OPCODE_COUNT; opcode++) {
        const OpcodeInfo *info = &opcode_info[opcode];
        if (info->length != word_count || info->name[0] != name[0]) continue;
        if (strlen(info->name) != name_length || memcmp(info->name, name, name_length) != 0) continue;
        loader->opcodes[loader->opcode_count++] = (uint8_t)opcode;
        return (Opcode)opcode;
    }
    reader_fail(&loader->reader, "unknown instruction, so damaged or made by a newer Tycho; load the source instead");
}

ALWAYS_INLINE Opcode read_opcode(Loader *loader) {
    uint32_t number = read_at_most(loader, loader->opcode_count);
    return number != OPCODE_DEFINITION ? (Opcode)loader->opcodes[number - 1] : read_opcode_definition(loader);
}

ALWAYS_INLINE uint32_t read_operand(Loader *loader, OperandKind kind, uint32_t limit) {
    static const Tag tags[] = {
        [STORED_NIL] = TAG_NIL,         [STORED_FALSE] = TAG_FALSE, [STORED_TRUE] = TAG_TRUE,
        [STORED_INTEGER] = TAG_INTEGER, [STORED_FLOAT] = TAG_FLOAT, [STORED_STRING] = TAG_LONG_STRING,
    };
    if (operand_is_register(kind)) return read_at_most(loader, MAX_REGISTERS) * REGISTER_SCALE;
    if (kind == OPERAND_NONE || kind == OPERAND_CACHE) return 0;
    if (kind == OPERAND_TAG) return tags[read_at_most(loader, STORED_STRING)];
    return read_at_most(loader, limit);
}

static void read_instruction(Loader *loader) {
    Opcode opcode = read_opcode(loader);
    const OpcodeInfo *info = &opcode_info[opcode];
    uint32_t a = read_operand(loader, info->a, UINT16_MAX);
    uint32_t b = read_operand(loader, info->b, UINT16_MAX);
    Instruction word = instruction_make(opcode, a, b, 0, 0);
    if (operand_is_j(info->c)) {
        word = instruction_with_j(word, read_signed_between(loader, -MAX_JUMP, MAX_JUMP));
    } else {
        uint32_t c = read_operand(loader, info->c, UINT16_MAX);
        word = instruction_make(opcode, a, b, c, read_operand(loader, info->x, UINT8_MAX));
    }
    Payload constant = {0};
    switch (instruction_constant_tag(word)) {
    case TAG_INTEGER: constant.integer = read_signed(loader); break;
    case TAG_FLOAT: constant.bits = reader_take_word(&loader->reader); break;
    case TAG_SHAPE: constant.pointer = read_shape(loader, b); break;
    case TAG_SHORT_STRING: constant.string = read_key(loader); break;
    case TAG_LONG_STRING: // any string, until its length is known
        constant.string = read_string(loader);
        word = instruction_make(opcode, a, b, instruction_c(word), constant.object->tag);
        break;
    default: break;
    }
    VECTOR_RESERVE(loader->workspace.L, loader->code, MAX_INSTRUCTION_WORDS);
    loader->code.count += instruction_write(loader->code.items + loader->code.count, word, constant);
}

static void read_upvalues(Loader *loader, Prototype *prototype) {
    uint32_t count = read_count(loader, UINT8_MAX);
    prototype->upvalues = reader_new_array(&loader->reader, count, sizeof(UpvalueInfo));
    prototype->upvalue_count = (uint8_t)count;
    for (uint32_t index = 0; index < count; index++) {
        String *name = read_optional_string(loader);
        uint32_t source = read_at_most(loader, 2 * UINT8_MAX + 1);
        prototype->upvalues[index] = (UpvalueInfo){name, source % 2 == 1, (uint8_t)(source / 2)};
    }
}

static void read_debug_tables(Loader *loader, Prototype *prototype, uint32_t code_length) {
    uint32_t count = read_count(loader, code_length);
    prototype->lines = reader_new_array(&loader->reader, count, sizeof(LineRun));
    prototype->line_count = count;
    LineRun run = {0, prototype->first_line};
    for (uint32_t index = 0; index < count; index++) {
        run.offset += read_at_most(loader, code_length - run.offset);
        run.line += read_signed_between(loader, -(int64_t)run.line, INT32_MAX - run.line);
        prototype->lines[index] = run;
    }
    count = read_count(loader, UINT32_MAX);
    prototype->locals = reader_new_array(&loader->reader, count, sizeof(LocalInfo));
    prototype->local_count = count;
    for (uint32_t index = 0; index < count; index++) {
        String *name = read_string(loader);
        uint32_t start = read_at_most(loader, code_length);
        prototype->locals[index] = (LocalInfo){name, start, start + read_at_most(loader, code_length - start)};
    }
}

// Everything that the prototype points at is rooted by the workspace, so one barrier at the end is enough.
static Prototype *read_function(Loader *loader, String *source) {
    lua_State *L = loader->workspace.L;
    reader_enter_function(&loader->reader);
    Prototype *prototype = workspace_prototype(&loader->workspace);
    String *name = read_optional_string(loader);
    prototype->first_line = (int32_t)read_at_most(loader, INT32_MAX);
    bool has_own_source = prototype->first_line == 0 && name != NULL;
    prototype->source = has_own_source ? name : source;
    prototype->name = has_own_source ? NULL : name;
    prototype->last_line = (int32_t)read_at_most(loader, INT32_MAX);
    prototype->column = (int32_t)read_at_most(loader, INT32_MAX);
    prototype->parameter_count = (uint8_t)read_at_most(loader, MAX_REGISTERS);
    prototype->is_vararg = read_at_most(loader, 1) == 1;
    prototype->register_count = (uint8_t)read_at_most(loader, MAX_REGISTERS);
    read_upvalues(loader, prototype);

    uint32_t child_count = read_count(loader, MAX_JUMP + 1);
    prototype->children = reader_new_array(&loader->reader, child_count, sizeof(Prototype *));
    prototype->child_count = child_count;
    for (uint32_t index = 0; index < child_count; index++)
        prototype->children[index] = read_function(loader, prototype->source);

    uint32_t code_length = read_at_most(loader, INT32_MAX);
    for (loader->code.count = 0; loader->code.count < code_length;) read_instruction(loader);
    read_debug_tables(loader, prototype, code_length);
    loader->workspace.text.count = 0;
    VECTOR_RESERVE(L, loader->workspace.text, loader->code.count);
    const char *fault =
        verify_function(prototype, loader->code.items, loader->code.count, loader->workspace.text.items);
    if (fault != NULL) reader_fail_damaged(&loader->reader, fault);
    code_vector_give(L, &loader->code, prototype);
    barrier_any(L->vm, &prototype->header);
    loader->reader.depth--;
    return prototype;
}

// Any bytes that follow luac5.4's header differ from the tag within these.
enum { DECIDING_TAG_BYTES = 2 };

bool chunk_is_dumped(ChunkReader *reader) {
    reader_need(reader, DECIDING_TAG_BYTES);
    return memcmp(reader->cursor, CHUNK_TAG, DECIDING_TAG_BYTES) == 0;
}

static Prototype *read_chunk(Workspace *workspace, void *context) {
    (void)workspace;
    Loader *loader = context;
    if (memcmp(reader_take(&loader->reader, sizeof CHUNK_TAG - 1), CHUNK_TAG, sizeof CHUNK_TAG - 1) != 0)
        reader_fail_damaged(&loader->reader, "wrong tag");
    uint32_t version = read_at_most(loader, INT32_MAX);
    if (version != CHUNK_FORMAT_VERSION) {
        const char *format = "chunk format %d, but this Tycho reads format %d; load the source instead";
        reader_fail(&loader->reader, format, (int)version, CHUNK_FORMAT_VERSION);
    }
    Prototype *prototype = read_function(loader, read_optional_string(loader));
    uint64_t checksum =
        checksum_add(CHECKSUM_START, loader->reader.start, (size_t)(loader->reader.cursor - loader->reader.start));
    if (reader_take_word(&loader->reader) != checksum) reader_fail_damaged(&loader->reader, "wrong checksum");
    return prototype;
}

void load_dumped_chunk(const ChunkReader *reader) {
    lua_State *L = reader->L;
    Loader loader = {.reader = *reader};
    int status = workspace_build_chunk(L, &loader.workspace, read_chunk, &loader);
    VECTOR_FREE(L->vm, loader.code);
    if (status != LUA_OK) error_throw(L, status);
}
