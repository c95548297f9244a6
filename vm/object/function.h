// Compiled functions, closures and upvalues.
#ifndef TYCHO_VM_OBJECT_FUNCTION_H
#define TYCHO_VM_OBJECT_FUNCTION_H

#include "vm/object/instruction.h"

// The code from word `offset` up to the next run came from `line`.
typedef struct LineRun {
    uint32_t offset;
    int32_t line;
} LineRun;

// In order of declaration. Among the locals in scope at an offset, the nth is in register n.
typedef struct LocalInfo {
    String *name;
    uint32_t start_offset; // the first word at which it is in scope
    uint32_t end_offset;   // the first at which it no longer is
} LocalInfo;

typedef struct UpvalueInfo {
    String *name;     // NULL when stripped
    bool is_register; // of the enclosing function; otherwise one of that function's upvalues
    uint8_t index;
} UpvalueInfo;

typedef struct Marks Marks;

// A shape or a prototype whose address is in the machine code. It lives for as long as the function does.
typedef struct JitReference {
    Object *object;
    struct JitReference *next;
} JitReference;

// The part of a compiled function's record that the collector knows. vm/jit/ has the rest. The bytecode of a prototype
// that has one does not move.
typedef struct JitRecord {
    Prototype *prototype; // NULL once that has been freed
    JitReference *references;
} JitRecord;

// The arrays are heap blocks of exactly their counts, or NULL when empty. The collector marks the constants by reading
// the code, and accepts NULL for any object here, so that a prototype can be filled in steps.
struct Prototype {
    Object header;
    uint8_t parameter_count;
    uint8_t register_count;
    uint8_t upvalue_count;
    bool is_vararg;
    Instruction *code; // in the code space, which may move it while no frame runs it
    Prototype **children;
    UpvalueInfo *upvalues;
    LineRun *lines; // by rising offset; none when stripped
    LocalInfo *locals;
    Marks *marks;         // breakpoints and counters, or NULL; see vm/bytecode/marks.h
    JitRecord *jit;       // or NULL
    String *source;       // the chunk's name; NULL when stripped
    String *name;         // from where it is defined, such as "Account:deposit"; NULL if anonymous or stripped
    String *owner;        // the name of the table or function that it is defined in, or NULL; not dumped
    uint64_t id;          // rises from 1 within a VM, and is never reused
    uint32_t code_length; // in words
    uint32_t heat;        // how often the interpreter has called it or turned its loops, until it is hot
    uint32_t jit_entry;   // where its machine code starts, or 0
    uint32_t child_count;
    uint32_t line_count;
    uint32_t local_count;
    int32_t first_line; // 0 for a main chunk
    int32_t last_line;
    int32_t column; // of the definition, from 0
    // 0 if no other function of its chunk has its name. Else it counts from 1 among those with its name and owner.
    uint32_t namesake_number : 29;
    uint32_t is_watched : 1;  // it has run in a frame whose link is LINK_WATCHED
    uint32_t shares_line : 1; // with the start of a namesake
    uint32_t is_complete : 1; // its whole chunk has loaded
};

struct Upvalue {
    Object header;
    Value *location; // a stack slot while open, and `closed` afterwards
    union {
        Value closed;
        Upvalue *next_open; // at a lower slot of the same stack
    };
};

enum { VARARG_FUNCTION = UINT16_MAX };

// `header.extra` counts the upvalues, which are NULL while the closure is being made.
struct LuaClosure {
    Object header;
    uint16_t frame_bytes;     // the size of the registers
    uint16_t plain_arguments; // the number of parameters, or VARARG_FUNCTION
    Prototype *prototype;
    Upvalue *upvalues[];
};

// `header.extra` counts the upvalues.
struct CClosure {
    Object header;
    bool is_coroutine_wrapper; // made by coroutine.wrap, with the coroutine as its upvalue
    lua_CFunction function;
    Value upvalues[];
};

// The constructors can collect and raise. The result is not rooted.
Prototype *prototype_create(lua_State *L);
LuaClosure *lua_closure_create(lua_State *L, Prototype *prototype);
CClosure *c_closure_create(lua_State *L, lua_CFunction function, int upvalue_count);

// Copies `length` words into the code space. Can collect and raise, so the constants must be rooted.
void prototype_set_code(lua_State *L, Prototype *prototype, const Instruction *code, uint32_t length);

// Returns the run that holds the word at `offset`, or NULL if the function was stripped.
const LineRun *prototype_find_run(const Prototype *prototype, uint32_t offset);

// Returns the line of the word at `offset`, or -1 if the function was stripped.
int prototype_find_line(const Prototype *prototype, uint32_t offset);

// Returns the name of the local in register `index` at `offset`, or NULL.
const char *prototype_find_local(const Prototype *prototype, uint32_t index, uint32_t offset);

// Gives a closure that is rooted a set of closed upvalues, all nil. Can collect and raise.
void lua_closure_create_upvalues(lua_State *L, LuaClosure *closure);

// Makes a closure of `prototype` inside the running Lua frame, and leaves it in `slot`. Can collect and raise.
void lua_closure_instantiate(lua_State *L, Prototype *prototype, Value *slot);

// Two parts of that, for machine code. The first sets all but the header and the upvalues. The second finds or makes
// the open upvalue for a slot, and can collect and raise.
void lua_closure_initialize(LuaClosure *closure, Prototype *prototype);
Upvalue *upvalue_capture(lua_State *L, Value *slot);

// Closes the open upvalues at `level` and above.
void upvalues_close(lua_State *L, const Value *level);

#endif
