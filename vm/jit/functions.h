// What the compiler remembers of each function, and of each place where one is called.
#ifndef TYCHO_VM_JIT_FUNCTIONS_H
#define TYCHO_VM_JIT_FUNCTIONS_H

#include "vm/jit/analysis.h"
#include "vm/jit/space.h"
#include "vm/object/frame.h"

typedef struct Compiler Compiler;
typedef struct JitFunction JitFunction;

// What the caller does with a frame's results.
typedef enum ONE_BYTE_ENUM {
    CALLED_PLAINLY,
    CALLED_BY_PCALL, // or xpcall
    CALLED_TO_STORE, // these three are metamethods
    CALLED_TO_DISCARD,
    CALLED_TO_TEST,
} CallKind;

// A frame that a piece of code stands for. The *root* is the one that the code was entered for. The others are calls
// that it makes: an inlined one, or, with no function, a real one whose results have yet to be taken.
typedef struct JitFrame JitFrame;
struct JitFrame {
    JitFrame *parent;
    JitFrame *first_child;
    JitFrame *next_sibling;
    JitFunction *function;
    RecordOffset *versions; // by word of the function's code; see versions.h
    uint16_t call_offset;   // in the parent
    uint8_t slot;           // that holds the function; see context.h
    CallKind kind;
    bool is_tail;
    uint8_t depth;
};

enum { MAX_MEMOS = 24 };

// What a memo holds: see memos.h.
typedef struct MemoKey {
    const String *name; // of a field or an upvalue; NULL if that has none
    enum ONE_BYTE_ENUM { MEMO_OF_FIELD, MEMO_OF_UPVALUE, MEMO_OF_ITEM } kind;
    uint8_t parent;   // the slot of the table or the closure
    uint8_t key_slot; // of an item, or 0 if its key is the index
    int32_t index;    // of an upvalue or an item
} MemoKey;

typedef struct JitLoop {
    LoopFacts facts;
    uint32_t memo_count;
    MemoKey memos[MAX_MEMOS];
} JitLoop;

struct JitFunction {
    JitRecord record; // first, so that the prototype's pointer can be cast
    JitFunction *next;
    JitFrame root;
    const char *refusal; // why it cannot be compiled, or NULL
    uint32_t code_bytes;

    // These are set when it is analyzed.
    WordFacts *words;
    CodeOffset *entries; // by word: code that assumes nothing, or 0
    JitLoop **loops;     // by number
    FunctionFacts facts;
};

static inline JitFunction *function_of(const Prototype *prototype) {
    return (JitFunction *)prototype->jit;
}

// These stop the compiler if there is no memory.

JitFunction *function_find_or_add(Compiler *c, Prototype *prototype);

// Returns false if the function is refused.
bool function_analyze(Compiler *c, JitFunction *function);

// Has `object` live for as long as the code that is being compiled can run.
void function_keep(Compiler *c, Object *object);

// Finds or adds the frame that is like `wanted`.
JitFrame *frame_find_or_add(Compiler *c, JitFrame wanted);

// The link of a frame that is not the root, with its tag.
Link frame_link(const JitFrame *frame);

static inline Instruction *frame_pc(const JitFrame *frame, uint32_t offset) {
    return frame->function->record.prototype->code + offset;
}

#endif
