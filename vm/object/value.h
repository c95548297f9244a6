// Lua values, and the header that every heap cell starts with.
//
// Invariant: a value is copied as a payload and a tag, never as 16 bytes. The seven bytes after the tag belong to the
// slot and not to the value, and a wide load would stall behind the two narrow stores that wrote it.
#ifndef TYCHO_VM_OBJECT_VALUE_H
#define TYCHO_VM_OBJECT_VALUE_H

#include "base/portable.h"
#include "lua.h"

// The order matters: false values come first, then numbers, and everything from TAG_SHORT_STRING on is in the heap.
typedef enum ONE_BYTE_ENUM {
    TAG_NIL,
    TAG_FALSE,
    TAG_TRUE,
    TAG_INTEGER,
    TAG_FLOAT,
    TAG_LIGHT_USERDATA,
    TAG_C_FUNCTION,
    TAG_BUILTIN,  // a C function that the interpreter knows a shortcut for
    TAG_DEAD_KEY, // a hash key whose object may have been collected
    TAG_INTERNAL, // a stack slot that holds frame bookkeeping
    TAG_SHORT_STRING,
    TAG_LONG_STRING,
    TAG_TABLE,
    TAG_LUA_CLOSURE,
    TAG_C_CLOSURE,
    TAG_USERDATA,
    TAG_THREAD,
    // Heap cells that are not values.
    TAG_PROTOTYPE,
    TAG_UPVALUE,
    TAG_SHAPE,
    TAG_KEY_LIST,
    TAG_BLOCK,
    TAG_FREE_CELL,
    TAG_COUNT
} Tag;

// The two whites take turns: after marking, the old one means dead and the new one means not yet visited.
enum { COLOR_GRAY = 0, COLOR_WHITE_A = 1, COLOR_WHITE_B = 2, COLOR_WHITES = 3, COLOR_BLACK = 4 };

enum {
    FLAG_SAMPLED = 1,        // the allocation inspector is to be told when this cell is freed
    FLAG_FINALIZABLE = 2,    // listed for a __gc call
    FLAG_IN_INDEX_CACHE = 4, // a table that the index cache has looked through
    FLAG_TRACED = 4,         // a thread that a tracer has kept notes about
    FLAG_VISITED = 8,        // scratch bit for heap walks; clear between them
    FLAG_LOOSE = 16,         // a block with an allocation of its own instead of a cell in a page
    FLAG_SURVEYED = 16,      // an object that some survey has met; one that is under way is told when it is freed
    FLAG_EXTERNAL = 16,      // an object that may have an external size, or a metatable that may give one
    FLAG_NAMED = 32,         // a C closure, a metatable or a userdata that vm/names/ has a name for
    FLAG_KNOWN = 64,         // a heap snapshot has given it an id
    FLAG_RELISTED = 128,     // it was a finalizer that listed it for a __gc call
};

typedef struct Object {
    Tag tag;
    uint8_t color;
    uint8_t flags;
    uint8_t extra; // each type's own use
} Object;

// Lists an object that is not in a page.
typedef struct LooseLink {
    struct LooseLink *next;
} LooseLink;

typedef uint64_t Instruction;
typedef struct Builtin Builtin;
typedef struct CClosure CClosure;
typedef struct LuaClosure LuaClosure;
typedef struct Prototype Prototype;
typedef struct Shape Shape;
typedef struct String String;
typedef struct Table Table;
typedef struct Thread Thread;
typedef struct Upvalue Upvalue;
typedef struct Userdata Userdata;
typedef struct Vm Vm;

typedef union Payload {
    uint64_t bits;
    int64_t integer;
    double number;
    void *pointer;
    lua_CFunction c_function;
    const Builtin *builtin;
    Instruction *pc;
    Object *object;
    String *string;
    Table *table;
    LuaClosure *lua_closure;
    CClosure *c_closure;
    Userdata *userdata;
    Thread *thread;
} Payload;

typedef struct Value {
    Payload as; // undefined for nil and the booleans
    union {
        struct {
            Tag tag;
            Tag key_tag; // in a hash node, the tag of the key
            uint16_t unused;
            uint32_t aux; // a hash chain, the to-be-closed chain, or an iteration's position
        };
        uint64_t link; // in a frame's function slot: the tag, and above it the way back to the caller
    };
} Value;

_Static_assert(sizeof(Value) == 16, "register operands are scaled by 16");

extern const Value nil_value;

ALWAYS_INLINE void value_copy(Value *to, const Value *from) {
    Payload payload = from->as;
    Tag tag = from->tag;
    to->as = payload;
    to->tag = tag;
}

ALWAYS_INLINE void value_set_nil(Value *value) {
    value->tag = TAG_NIL;
}
ALWAYS_INLINE void value_set_boolean(Value *value, bool truth) {
    value->tag = (Tag)(TAG_FALSE + truth);
}

ALWAYS_INLINE void value_set_integer(Value *value, int64_t integer) {
    value->as.integer = integer;
    value->tag = TAG_INTEGER;
}

ALWAYS_INLINE void value_set_float(Value *value, double number) {
    value->as.number = number;
    value->tag = TAG_FLOAT;
}

ALWAYS_INLINE void value_set_object(Value *value, Object *object) {
    value->as.object = object;
    value->tag = object->tag;
}

ALWAYS_INLINE void value_set_string(Value *value, String *string) {
    value_set_object(value, (Object *)string);
}

ALWAYS_INLINE void value_set_table(Value *value, Table *table) {
    value->as.table = table;
    value->tag = TAG_TABLE;
}

ALWAYS_INLINE bool tag_is_object(Tag tag) {
    return tag >= TAG_SHORT_STRING;
}
ALWAYS_INLINE bool value_is_object(const Value *value) {
    return tag_is_object(value->tag);
}
ALWAYS_INLINE bool value_is_nil(const Value *value) {
    return value->tag == TAG_NIL;
}
ALWAYS_INLINE bool value_is_false(const Value *value) {
    return value->tag <= TAG_FALSE;
}
ALWAYS_INLINE bool value_is_number(const Value *value) {
    return (uint8_t)(value->tag - TAG_INTEGER) <= 1;
}
ALWAYS_INLINE bool value_is_string(const Value *value) {
    return (uint8_t)(value->tag - TAG_SHORT_STRING) <= 1;
}

ALWAYS_INLINE bool value_is_function(const Value *value) {
    enum { FUNCTIONS = 1 << TAG_C_FUNCTION | 1 << TAG_BUILTIN | 1 << TAG_LUA_CLOSURE | 1 << TAG_C_CLOSURE };
    return FUNCTIONS >> value->tag & 1;
}

// The LUA_T* constant of each tag.
extern const int8_t tag_types[TAG_COUNT];
ALWAYS_INLINE int value_type(const Value *value) {
    return tag_types[value->tag];
}

// The name of a LUA_T* constant, LUA_TNONE included.
const char *type_name(int type);

// Equality without metamethods.
bool value_raw_equal(const Value *left, const Value *right);

#endif
