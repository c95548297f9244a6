// The compiler's state, and its loop over instructions.
//
// It compiles one path at a time, from where the program stands, and only for as long as it can tell which way the
// program will go. That is a *session*. Every other way leads to an exit, which starts another session if it is taken.
//
// Invariant: a hint only chooses what to compile. The code relies on nothing that a guard has not checked.
#ifndef TYCHO_VM_JIT_COMPILER_H
#define TYCHO_VM_JIT_COMPILER_H

#include "vm/bytecode/opcodes.h"
#include "vm/jit/context.h"

typedef struct Exit Exit;

enum { NO_OFFSET = UINT16_MAX };

// What has run since the last poll, while lines are polled.
typedef struct Unpolled {
    const Builtin *leaf; // or NULL
    uint16_t offset;     // in the present frame, or NO_OFFSET
} Unpolled;

enum { MAX_RECENT_ACCESSES = 16 };

// See recent.h.
typedef struct RecentAccess {
    Tag tag;        // of the value; nil if this is empty
    Register value; // or NO_REGISTER
    Register table;
    Tag key_tag;
    uint8_t key; // its place
    uint64_t constant_key;
    Value hint;
} RecentAccess;

struct Compiler {
    Vm *vm;
    Jit *jit;
    Assembler as;
    CodeOffset other_end; // of the cold code; or of the hot, while cold code is written
    bool is_out_of_memory;
    bool has_ended;
    void *stop[5]; // for __builtin_longjmp, which unlike Windows' longjmp does not walk the stack
    void (*compile_instruction)(Compiler *c); // these two are from instructions/
    void (*compile_results)(Compiler *c);

    Context context;
    Context other;  // room for a version that it is compared with
    Context caller; // room for the context while a real call is compiled
    uint32_t last_uses[REGISTER_COUNT];
    uint32_t clock;
    Unpolled unpolled;
    CodeOffset
        polled_code;      // the end of the last poll, if only quick code has followed and no path can join that; else 0
    Register slow_result; // of the last slow arithmetic since that poll, or NO_REGISTER
    RecentAccess recent[MAX_RECENT_ACCESSES];
    uint32_t recent_count; // of all that there have been
    bool has_left_path;    // a guard has failed since the last label

    // What each slot is expected to hold, where that can be told from the values that the session began with.
    Value hints[MAX_SLOTS];
    bool has_hint[MAX_SLOTS];
    bool has_live_registers; // nothing is compiled yet, so the next three and `L->top` are as the program has them
    const Value *live_stack; // by slot
    Value result_hint;
    uint32_t result_count_hint;

    // The instruction that is being compiled.
    const Instruction *pc; // to decode
    Instruction word;
    uint32_t attempt;  // how many earlier forms of it have failed their guards
    uint32_t live_end; // of the slots that matter before it
    RegisterSet pinned;
    bool is_joining;
    bool is_counted; // its mark has counted this run

    // Where its guards lead. The snapshot is of its start, until one of that snapshot's registers is used otherwise.
    Exit *exit;
    Exit *check_exit;
    const Snapshot *snapshot;
    RegisterSet snapshot_registers;
    bool is_start_valid;
    bool may_add_version;
    CodeOffset start_code;
    const Snapshot *saved_start;
    Snapshot start;
    Snapshot packed;

    // The jump to a branch's less likely side, if no code has followed it.
    Jump last_branch;
    Exit *last_branch_exit;
    CodeOffset only_target; // of a session that has emitted one jump and nothing else
    CodeOffset session_start;
};

void compiler_initialize(Compiler *c, Vm *vm, Jit *jit);

// Sets what a session takes over from the exit that starts it.
void compiler_begin_session(Compiler *c, uint32_t attempt, bool is_counted, Unpolled unpolled);

// Compiles from the context on, at the end of the hot code. Without `joins` it goes straight to the instruction, in its
// form number `c->attempt`. Returns false if memory ran out; then all code must be discarded.
bool compiler_run(Compiler *c, bool joins);

// Runs `task` where it can stop the compiler. Returns false likewise.
bool compiler_protect(Compiler *c, void (*task)(Compiler *c, Prototype *prototype), Prototype *prototype);

// Zeroed memory that lasts until the code is discarded. Stops the compiler if there is none.
void *compiler_allocate(Compiler *c, size_t bytes);

// Ends the session with an exit that goes on from here, once the values can be seen. The instruction must not have
// changed a live slot yet.
NO_RETURN void compiler_defer(Compiler *c);

// The code between these two goes among the rare paths. It may have no guard.
void compiler_begin_cold(Compiler *c);
void compiler_end_cold(Compiler *c);

// A word of memory that holds `bits`.
Operand compiler_literal(Compiler *c, uint64_t bits);

// ---- The present instruction ----

static inline JitFunction *present_function(const Compiler *c) {
    return c->context.at.frame->function;
}

static inline Prototype *present_prototype(const Compiler *c) {
    return present_function(c)->record.prototype;
}

// The address of the instruction, which the program sees.
static inline Instruction *present_pc(const Compiler *c) {
    return frame_pc(c->context.at.frame, c->context.at.offset);
}

static inline uint32_t slot_of_register(const Compiler *c, uint32_t number) {
    return c->context.at.frame->slot + 1U + number;
}

static inline uint32_t slot_a(const Compiler *c) {
    return slot_of_register(c, instruction_register_a(c->word));
}
static inline uint32_t slot_b(const Compiler *c) {
    return slot_of_register(c, instruction_b(c->word) / REGISTER_SCALE);
}
static inline uint32_t slot_c(const Compiler *c) {
    return slot_of_register(c, instruction_c(c->word) / REGISTER_SCALE);
}

static inline uint32_t next_offset(const Compiler *c) {
    return c->context.at.offset + instruction_length(c->word);
}

static inline uint32_t jump_offset(const Compiler *c) {
    return (uint32_t)(c->context.at.offset + instruction_j(c->word));
}

// The end of the slots that matter at an offset of the present frame, but for an open list.
static inline uint32_t live_end_at(const Compiler *c, uint32_t offset) {
    return slot_of_register(c, present_function(c)->words[offset].top);
}

// Compiling an instruction ends with one of these two, or with the end of the session.
static inline void go_to(Compiler *c, uint32_t offset) {
    c->context.at.offset = (uint16_t)offset;
}

static inline bool go_on(Compiler *c) {
    go_to(c, next_offset(c));
    return true;
}

#endif
