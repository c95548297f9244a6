// Reads a chunk that luac5.4 wrote. docs/bytecode.md describes the format.
//
// It has no checksum, so anything in it may be wrong. Every count is held against the bytes that follow.
#include "vm/luac/load.h"

#include "vm/luac/function.h"

enum {
    NO_ENVIRONMENT = UINT8_MAX + 1,
    MAX_CODE_WORDS = 1 << 27, // so that offsets in the translation fit in 32 bits
    MIN_FUNCTION_BYTES = 14,
    UPVALUE_BYTES = 3,
    MIN_LOCAL_BYTES = 3,
    LINE_IS_ABSOLUTE = INT8_MIN,
};

enum {
    CONSTANT_NIL = 0x00,
    CONSTANT_FALSE = 0x01,
    CONSTANT_TRUE = 0x11,
    CONSTANT_INTEGER = 0x03,
    CONSTANT_FLOAT = 0x13,
    CONSTANT_SHORT_STRING = 0x04,
    CONSTANT_LONG_STRING = 0x14,
};

typedef struct LuacLoader {
    LuacFunction function;
    VECTOR(Value) constants; // of the functions being read, outermost first; the workspace roots their strings
    int32_t latest_line;     // on which a function has started
    int32_t latest_column;
} LuacLoader;

// Seven bits to a byte, the highest first. The last byte has its top bit set.
static uint64_t read_at_most(ChunkReader *reader, uint64_t limit) {
    for (uint64_t number = 0;;) {
        uint8_t byte = reader_take_byte(reader);
        number = number << 7 | (byte & 0x7F);
        if (number > limit) reader_fail_damaged(reader, "number out of range");
        if (byte >= 0x80) return number;
    }
}

static int32_t read_int(ChunkReader *reader) {
    return (int32_t)read_at_most(reader, INT32_MAX);
}

// Reads the number of things that follow, each of which takes at least `item_bytes`.
static uint32_t read_count(ChunkReader *reader, uint32_t limit, uint32_t item_bytes) {
    uint64_t count = read_at_most(reader, limit);
    reader_need(reader, count * item_bytes);
    return (uint32_t)count;
}

// For what is either stripped or there for each of `count` things.
static uint32_t read_count_or_zero(ChunkReader *reader, uint32_t count) {
    uint32_t found = read_count(reader, count, 1);
    if (found != 0 && found != count) reader_fail_damaged(reader, "bad debug information");
    return found;
}

static bool read_flag(ChunkReader *reader) {
    uint8_t byte = reader_take_byte(reader);
    if (byte > 1) reader_fail_damaged(reader, "number out of range");
    return byte == 1;
}

static String *read_optional_string(LuacFunction *function) {
    uint64_t size = read_at_most(&function->reader, UINT64_MAX >> 7);
    return size == 0 ? NULL
                     : workspace_string(&function->workspace, reader_take(&function->reader, size - 1), size - 1);
}

static String *read_string(LuacFunction *function) {
    String *string = read_optional_string(function);
    if (string == NULL) reader_fail_damaged(&function->reader, "missing string");
    return string;
}

static Value read_constant(LuacFunction *function) {
    ChunkReader *reader = &function->reader;
    switch (reader_take_byte(reader)) {
    case CONSTANT_NIL: return (Value){.tag = TAG_NIL};
    case CONSTANT_FALSE: return (Value){.tag = TAG_FALSE};
    case CONSTANT_TRUE: return (Value){.tag = TAG_TRUE};
    case CONSTANT_INTEGER: return (Value){.as.bits = reader_take_word(reader), .tag = TAG_INTEGER};
    case CONSTANT_FLOAT: return (Value){.as.bits = reader_take_word(reader), .tag = TAG_FLOAT};
    case CONSTANT_SHORT_STRING:
    case CONSTANT_LONG_STRING: {
        String *string = read_string(function);
        return (Value){.as.string = string, .tag = string->header.tag};
    }
    default: reader_fail_damaged(reader, "bad constant");
    }
}

static void read_constants(LuacLoader *loader) {
    for (uint32_t count = read_count(&loader->function.reader, INT32_MAX, 1); count > 0; count--) {
        Value constant = read_constant(&loader->function);
        *VECTOR_APPEND(loader->function.reader.L, loader->constants) = constant;
    }
}

// Returns the upvalue that is the enclosing function's `outer_environment`, or NO_ENVIRONMENT.
static uint32_t read_upvalues(ChunkReader *reader, Prototype *prototype, uint32_t outer_environment) {
    uint32_t count = read_count(reader, UINT8_MAX, UPVALUE_BYTES), environment = NO_ENVIRONMENT;
    prototype->upvalues = reader_new_array(reader, count, sizeof(UpvalueInfo));
    prototype->upvalue_count = (uint8_t)count;
    for (uint32_t index = 0; index < count; index++) {
        UpvalueInfo *upvalue = &prototype->upvalues[index];
        upvalue->is_register = read_flag(reader);
        upvalue->index = reader_take_byte(reader);
        reader_take_byte(reader); // the variable's attribute, which only a compiler needs
        if (!upvalue->is_register && upvalue->index == outer_environment) environment = index;
    }
    return reader->depth == 1 ? 0 : environment;
}

// The code comes first in a function, but waits in the input until the functions inside have been translated.
static void copy_code(LuacFunction *function, size_t position, uint32_t count) {
    function->code.count = 0;
    VECTOR_RESERVE(function->reader.L, function->code, count + 1);
    const char *bytes = function->reader.start + position;
    for (uint32_t pc = 0; pc < count; pc++, bytes += sizeof(LuacWord)) {
        function->code.items[pc] = (LuacInstruction){0};
        memcpy(&function->code.items[pc].word, bytes, sizeof(LuacWord));
    }
    function->code.items[count] = (LuacInstruction){0}; // so that any instruction has a next one to look at
    function->code.count = count;
}

// Each word has a byte for its change of line. Where that is LINE_IS_ABSOLUTE, a second list has its pc and its line.
static void read_lines(LuacFunction *function) {
    ChunkReader *reader = &function->reader;
    uint32_t count = read_count_or_zero(reader, function->code.count);
    size_t position = (size_t)(reader->cursor - reader->start);
    reader_take(reader, count);
    int64_t absolute_count = read_int(reader), line = function->prototype->first_line;
    for (uint32_t pc = 0; pc < count; pc++) {
        int8_t change = (int8_t)reader->start[position + pc];
        if (change != LINE_IS_ABSOLUTE)
            line += change;
        else
            line = absolute_count-- > 0 && read_int(reader) == (int32_t)pc ? read_int(reader) : -1;
        if (line < 0 || line > INT32_MAX) reader_fail_damaged(reader, "bad line");
        function->code.items[pc].line = (int32_t)line;
    }
    if (absolute_count != 0) reader_fail_damaged(reader, "bad line");
}

static void read_variables(LuacFunction *function) {
    ChunkReader *reader = &function->reader;
    Prototype *prototype = function->prototype;
    uint32_t count = read_count(reader, INT32_MAX, MIN_LOCAL_BYTES);
    prototype->locals = reader_new_array(reader, count, sizeof(LocalInfo));
    prototype->local_count = count;
    for (uint32_t index = 0; index < count; index++) {
        String *name = read_string(function);
        uint32_t start = (uint32_t)read_at_most(reader, function->code.count);
        prototype->locals[index] = (LocalInfo){name, start, (uint32_t)read_at_most(reader, function->code.count)};
    }
    count = read_count_or_zero(reader, prototype->upvalue_count);
    for (uint32_t index = 0; index < count; index++) prototype->upvalues[index].name = read_optional_string(function);
}

// The chunk has no columns. Profiles tell functions apart by them, so those that start on one line are numbered.
static int32_t make_up_column(LuacLoader *loader, int32_t line) {
    loader->latest_column = line != 0 && line == loader->latest_line ? loader->latest_column + 1 : 0;
    loader->latest_line = line;
    return loader->latest_column;
}

// Everything that the prototype points at is rooted by the workspace, so one barrier at the end is enough.
static Prototype *read_function(LuacLoader *loader, String *outer_source, uint32_t outer_environment) {
    LuacFunction *function = &loader->function;
    ChunkReader *reader = &function->reader;
    reader_enter_function(reader);
    Prototype *prototype = workspace_prototype(&function->workspace);
    String *source = read_optional_string(function);
    prototype->source = source != NULL ? source : outer_source;
    prototype->first_line = read_int(reader);
    prototype->last_line = read_int(reader);
    prototype->column = make_up_column(loader, prototype->first_line);
    prototype->parameter_count = reader_take_byte(reader);
    prototype->is_vararg = read_flag(reader);
    prototype->register_count = reader_take_byte(reader);

    uint32_t code_count = read_count(reader, MAX_CODE_WORDS, sizeof(LuacWord));
    size_t code_position = (size_t)(reader->cursor - reader->start);
    reader_take(reader, code_count * sizeof(LuacWord));
    uint32_t first_constant = loader->constants.count;
    read_constants(loader);
    uint32_t environment = read_upvalues(reader, prototype, outer_environment);

    uint32_t child_count = read_count(reader, MAX_JUMP + 1, MIN_FUNCTION_BYTES);
    prototype->children = reader_new_array(reader, child_count, sizeof(Prototype *));
    prototype->child_count = child_count;
    for (uint32_t index = 0; index < child_count; index++)
        prototype->children[index] = read_function(loader, prototype->source, environment);

    function->prototype = prototype;
    function->environment = environment;
    function->constant_count = loader->constants.count - first_constant;
    function->constants = function->constant_count > 0 ? loader->constants.items + first_constant : NULL;
    copy_code(function, code_position, code_count);
    read_lines(function);
    read_variables(function);
    luac_check(function);
    luac_analyze(function);
    luac_name_children(function);
    luac_translate(function);
    barrier_any(reader->L->vm, &prototype->header);
    loader->constants.count = first_constant;
    reader->depth--;
    return prototype;
}

static Prototype *read_chunk(Workspace *workspace, void *context) {
    (void)workspace;
    LuacLoader *loader = context;
    uint8_t upvalue_count = reader_take_byte(&loader->function.reader);
    Prototype *prototype = read_function(loader, NULL, NO_ENVIRONMENT);
    if (prototype->upvalue_count != upvalue_count) reader_fail_damaged(&loader->function.reader, "bad upvalue");
    return prototype;
}

void load_luac_chunk(const ChunkReader *reader) {
    lua_State *L = reader->L;
    LuacLoader loader = {.function.reader = *reader};
    int status = workspace_build_chunk(L, &loader.function.workspace, read_chunk, &loader);
    emitter_free(&loader.function.emitter, L->vm);
    VECTOR_FREE(L->vm, loader.function.code);
    VECTOR_FREE(L->vm, loader.function.blocks);
    VECTOR_FREE(L->vm, loader.constants);
    if (status != LUA_OK) error_throw(L, status);
}
