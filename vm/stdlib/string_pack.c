// string.pack, packsize and unpack.
//
// Thread: the state's own. All three walk the format with layout_next, so they agree on every size and alignment.
#include "vm/stdlib/string_library.h"

enum { MAX_INTEGER_SIZE = 16, WORD_SIZE = sizeof(lua_Integer), FORMAT = 1, DATA = 2 };

static const bool native_is_little = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;

typedef enum {
    FIELD_SIGNED,
    FIELD_UNSIGNED,
    FIELD_FLOAT,
    FIELD_FIXED_STRING,
    FIELD_COUNTED_STRING, // `size` is that of its length
    FIELD_TERMINATED_STRING,
    FIELD_FILLER, // takes and gives no value; settings are fillers of no size
    FIELD_ALIGNER,
} FieldKind;

typedef struct {
    FieldKind kind;
    size_t size;
    size_t padding; // before it
} Field;

typedef struct {
    lua_State *L;
    const char *cursor; // a zero byte ends the format
    bool is_little;
    size_t max_alignment;
} Layout;

static Layout layout_start(lua_State *L) {
    return (Layout){L, argument_text(L, FORMAT).bytes, native_is_little, 1};
}

static inline bool at_digit(const Layout *layout) {
    return *layout->cursor >= '0' && *layout->cursor <= '9';
}

// Leaves unread any digit that could overflow, which is then reported as an option.
static size_t read_count(Layout *layout) {
    size_t count = 0;
    while (at_digit(layout) && count <= (STRING_LIBRARY_MAX_RESULT - 9) / 10) {
        count = count * 10 + (size_t)(*layout->cursor++ - '0');
    }
    return count;
}

static size_t read_integer_size(Layout *layout, size_t fallback) {
    size_t size = at_digit(layout) ? read_count(layout) : fallback;
    if (size < 1 || size > MAX_INTEGER_SIZE) {
        library_fail(layout->L, "integral size (%d) out of limits [1,%d]", (int)size, MAX_INTEGER_SIZE);
    }
    return size;
}

static Field read_option(Layout *layout) {
    // Options whose size is fixed. Letters that are not listed have none.
    static const struct {
        uint8_t kind, size;
    } fixed[UINT8_MAX + 1] = {
        ['b'] = {FIELD_SIGNED, 1},
        ['B'] = {FIELD_UNSIGNED, 1},
        ['h'] = {FIELD_SIGNED, sizeof(short)},
        ['H'] = {FIELD_UNSIGNED, sizeof(short)},
        ['l'] = {FIELD_SIGNED, sizeof(long)},
        ['L'] = {FIELD_UNSIGNED, sizeof(long)},
        ['j'] = {FIELD_SIGNED, WORD_SIZE},
        ['J'] = {FIELD_UNSIGNED, WORD_SIZE},
        ['T'] = {FIELD_UNSIGNED, sizeof(size_t)},
        ['f'] = {FIELD_FLOAT, sizeof(float)},
        ['d'] = {FIELD_FLOAT, sizeof(double)},
        ['n'] = {FIELD_FLOAT, sizeof(lua_Number)},
        ['x'] = {FIELD_FILLER, 1},
    };
    uint8_t letter = (uint8_t)*layout->cursor++;
    if (fixed[letter].size > 0) return (Field){fixed[letter].kind, fixed[letter].size, 0};
    switch (letter) {
    case 'i': return (Field){FIELD_SIGNED, read_integer_size(layout, sizeof(int)), 0};
    case 'I': return (Field){FIELD_UNSIGNED, read_integer_size(layout, sizeof(int)), 0};
    case 's': return (Field){FIELD_COUNTED_STRING, read_integer_size(layout, sizeof(size_t)), 0};
    case 'z': return (Field){FIELD_TERMINATED_STRING, 0, 0};
    case 'X': return (Field){FIELD_ALIGNER, 0, 0};
    case 'c':
        if (!at_digit(layout)) library_fail(layout->L, "missing size for format option 'c'");
        return (Field){FIELD_FIXED_STRING, read_count(layout), 0};
    case '<':
    case '>':
    case '=': layout->is_little = letter == '=' ? native_is_little : letter == '<'; break;
    case '!': layout->max_alignment = read_integer_size(layout, _Alignof(union { LUAI_MAXALIGN; })); break;
    case ' ': break;
    default: library_fail(layout->L, "invalid format option '%c'", letter);
    }
    return (Field){FIELD_FILLER, 0, 0};
}

// Reads the field that comes `offset` bytes into the packed string.
static inline Field layout_next(Layout *layout, size_t offset) {
    Field field = read_option(layout);
    size_t alignment = field.kind == FIELD_FIXED_STRING ? 1 : field.size;
    if (field.kind == FIELD_ALIGNER) {
        Field model = *layout->cursor ? read_option(layout) : field;
        argument_require(layout->L, model.kind != FIELD_FIXED_STRING && model.size > 0, FORMAT,
                         "invalid next option for option 'X'");
        alignment = model.size;
    }
    if (alignment > layout->max_alignment) alignment = layout->max_alignment;
    if (alignment > 1) {
        argument_require(layout->L, (alignment & (alignment - 1)) == 0, FORMAT,
                         "format asks for alignment not power of 2");
        field.padding = (0 - offset) & (alignment - 1);
    }
    return field;
}

// Where the byte of a given significance goes in a field of `size` bytes.
static inline size_t place_of(const Layout *layout, size_t size, size_t significance) {
    return layout->is_little ? significance : size - 1 - significance;
}

static void write_word(luaL_Buffer *packed, const Layout *layout, size_t size, uint64_t word, bool is_negative) {
    char *out = buffer_reserve(packed, size);
    uint64_t extension = is_negative ? UINT64_C(0xFF) << 56 : 0;
    for (size_t significance = 0; significance < size; significance++, word = word >> 8 | extension) {
        out[place_of(layout, size, significance)] = (char)word;
    }
    packed->n += size;
}

static inline bool fits_unsigned(uint64_t word, size_t size) {
    return size >= WORD_SIZE || word >> (8 * size) == 0;
}

static inline uint64_t sign_bit(size_t size) {
    return UINT64_C(1) << (8 * (size < WORD_SIZE ? size : WORD_SIZE) - 1);
}

typedef union {
    float number;
    uint32_t bits;
} SingleBits;

typedef union {
    double number;
    uint64_t bits;
} DoubleBits;

static void pack_number(luaL_Buffer *packed, const Layout *layout, Field field, int argument) {
    lua_State *L = layout->L;
    if (field.kind == FIELD_FLOAT) {
        lua_Number number = argument_number(L, argument);
        uint64_t bits = field.size == sizeof(float) ? (SingleBits){(float)number}.bits : (DoubleBits){number}.bits;
        write_word(packed, layout, field.size, bits, false);
        return;
    }
    lua_Integer integer = argument_integer(L, argument);
    bool is_signed = field.kind == FIELD_SIGNED;
    argument_require(L, fits_unsigned((uint64_t)integer + (is_signed ? sign_bit(field.size) : 0), field.size), argument,
                     is_signed ? "integer overflow" : "unsigned overflow");
    write_word(packed, layout, field.size, (uint64_t)integer, is_signed && integer < 0);
}

static void pack_string(luaL_Buffer *packed, const Layout *layout, Field field, int argument) {
    lua_State *L = layout->L;
    Text text = argument_text(L, argument);
    size_t trailing_zeros = 0;
    if (field.kind == FIELD_FIXED_STRING) {
        argument_require(L, text.length <= field.size, argument, "string longer than given size");
        trailing_zeros = field.size - text.length;
    } else if (field.kind == FIELD_COUNTED_STRING) {
        argument_require(L, fits_unsigned(text.length, field.size), argument,
                         "string length does not fit in given size");
        write_word(packed, layout, field.size, text.length, false);
    } else {
        argument_require(L, !memchr(text.bytes, '\0', text.length), argument, "string contains zeros");
        trailing_zeros = 1;
    }
    buffer_append(packed, text.bytes, text.length);
    buffer_append_repeated(packed, '\0', trailing_zeros);
}

int string_library_pack(lua_State *L) {
    Layout layout = layout_start(L);
    result_nil(L); // what a missing argument reads as, instead of the buffer's slot
    luaL_Buffer packed;
    buffer_start(L, &packed);
    for (int argument = FORMAT + 1; *layout.cursor;) {
        Field field = layout_next(&layout, packed.n);
        buffer_append_repeated(&packed, '\0', field.padding);
        if (field.kind <= FIELD_FLOAT) {
            pack_number(&packed, &layout, field, argument++);
        } else if (field.kind <= FIELD_TERMINATED_STRING) {
            pack_string(&packed, &layout, field, argument++);
        } else {
            buffer_append_repeated(&packed, '\0', field.size);
        }
    }
    return result_buffer(&packed);
}

int string_library_packsize(lua_State *L) {
    Layout layout = layout_start(L);
    size_t total = 0;
    while (*layout.cursor) {
        Field field = layout_next(&layout, total);
        argument_require(L, field.kind != FIELD_COUNTED_STRING && field.kind != FIELD_TERMINATED_STRING, FORMAT,
                         "variable-length format");
        argument_require(L, field.padding + field.size <= STRING_LIBRARY_MAX_RESULT - total, FORMAT,
                         "format result too large");
        total += field.padding + field.size;
    }
    return result_integer(L, (lua_Integer)total);
}

static inline uint64_t read_word(const Layout *layout, const char *bytes, size_t size, bool is_signed) {
    uint64_t word = 0;
    for (size_t significance = size < WORD_SIZE ? size : WORD_SIZE; significance-- > 0;) {
        word = word << 8 | (uint8_t)bytes[place_of(layout, size, significance)];
    }
    if (is_signed) word = (word ^ sign_bit(size)) - sign_bit(size);
    uint8_t extension = is_signed && (int64_t)word < 0 ? 0xFF : 0;
    for (size_t significance = WORD_SIZE; significance < size; significance++) {
        if ((uint8_t)bytes[place_of(layout, size, significance)] != extension) {
            library_fail(layout->L, "%d-byte integer does not fit into Lua Integer", (int)size);
        }
    }
    return word;
}

// Pushes the value of the field at the start of `data`, and returns how many bytes it took.
static inline size_t unpack_field(const Layout *layout, Field field, Text data) {
    lua_State *L = layout->L;
    if (field.kind == FIELD_FIXED_STRING) {
        result_bytes(L, data.bytes, field.size);
        return field.size;
    }
    if (field.kind == FIELD_TERMINATED_STRING) {
        size_t length = strnlen(data.bytes, data.length);
        argument_require(L, length < data.length, DATA, "unfinished string for format 'z'");
        result_bytes(L, data.bytes, length);
        return length + 1;
    }
    uint64_t word = read_word(layout, data.bytes, field.size, field.kind == FIELD_SIGNED);
    if (field.kind == FIELD_COUNTED_STRING) {
        argument_require(L, word <= data.length - field.size, DATA, "data string too short");
        result_bytes(L, data.bytes + field.size, (size_t)word);
        return field.size + (size_t)word;
    }
    if (field.kind != FIELD_FLOAT) {
        result_integer(L, (lua_Integer)word);
    } else if (field.size == sizeof(float)) {
        result_float(L, (SingleBits){.bits = (uint32_t)word}.number);
    } else {
        result_float(L, (DoubleBits){.bits = word}.number);
    }
    return field.size;
}

int string_library_unpack(lua_State *L) {
    Layout layout = layout_start(L);
    Text data = argument_text(L, DATA);
    size_t offset = position_to_start(argument_integer_or(L, 3, 1), data.length);
    argument_require(L, offset <= data.length, 3, "initial position out of string");
    int count = 0;
    while (*layout.cursor) {
        Field field = layout_next(&layout, offset);
        argument_require(L, field.padding + field.size <= data.length - offset, DATA, "data string too short");
        offset += field.padding;
        if (field.kind >= FIELD_FILLER) {
            offset += field.size;
            continue;
        }
        if (++count > LUA_MINSTACK / 2) luaL_checkstack(L, LUA_MINSTACK / 2, "too many results");
        offset += unpack_field(&layout, field, (Text){data.bytes + offset, data.length - offset});
    }
    return count + result_integer(L, (lua_Integer)offset + 1);
}
