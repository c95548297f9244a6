// Exits: the ways out of generated code that have not been compiled yet, or never will be.
//
// An exit is nine bytes of cold code and a record with a snapshot of the context. From that snapshot and the
// processor's registers, entries.c can compile what comes next, or write the values to the stack for the interpreter.
//
// Snapshots are most of the tier's memory, so they are shared. `start` is the context as the instruction began, and is
// saved, as `saved_start`, only once an exit or a version needs it. It serves all the instruction's guards until one of
// its registers is given another value. Then `is_start_valid` is false, and the next guard packs the context anew.
#ifndef TYCHO_VM_JIT_EXITS_H
#define TYCHO_VM_JIT_EXITS_H

#include "vm/jit/compiler.h"

typedef enum ONE_BYTE_ENUM {
    EXIT_JOIN,      // to an instruction that there may be code for already
    EXIT_RETRY,     // to another form of the same instruction
    EXIT_POLL,      // a request has come. After a sample, the code goes on
    EXIT_INTERPRET, // the interpreter is to do this instruction, this time
} ExitKind;

enum { MAX_EXIT_JUMPS = 3 };

struct Exit {
    RecordOffset snapshot;
    ExitKind kind;
    uint8_t attempt;
    bool is_counted;   // the instruction's mark has counted this run
    bool ends_in_jump; // its last jump is a plain one, which the next code can replace if nothing has followed it
    uint16_t unpolled_offset;
    RecordOffset unpolled_leaf; // the address of a Builtin's address, or 0
    // The jumps that can be sent straight to the new code. Any others go through the exit's own. In a poll, the first
    // is where to go on.
    Jump jumps[MAX_EXIT_JUMPS];
    CodeOffset code;
};

// Notes the context, for the guards that follow. With `may_add_version`, the first of them also makes this point one
// that other paths can join.
void exits_begin_instruction(Compiler *c, bool may_add_version);

// Likewise, once the path has not joined another.
void exits_begin_form(Compiler *c, bool may_add_version);

// Makes it one at once.
void exits_add_version(Compiler *c);

// Those registers are about to get other values.
void exits_note_changed_registers(Compiler *c, RegisterSet registers);

// Unless the test holds, the code goes to the instruction's next form. No live slot may have been changed yet.
void guard(Compiler *c, Test test);

// As guard, but to a form no earlier than number `attempt`.
void guard_or_give_up(Compiler *c, Test test, uint32_t attempt);

// As guard, but to the interpreter: for what is no reason to compile again, such as a stack that must grow.
void guard_this_time(Compiler *c, Test test);

// Goes to the interpreter unless the Lua stack reaches past that slot.
void guard_room(Compiler *c, uint32_t slot);

// If the code knows where an open list ends, has `L->top` say so too.
void store_open_end(Compiler *c);

// Has a jump lead to an offset of the present frame, with the context as it is.
void exit_to(Compiler *c, Jump jump, uint32_t offset);

// Has a jump or a call lead to the present position.
void exit_to_here(Compiler *c, Jump jump, bool is_plain_jump);

// Ends the session with an exit to the present position.
void exits_end_here(Compiler *c);

// Ends the session with a jump to code that exists.
void exits_end_with_jump(Compiler *c, CodeOffset target);

// For compiler_defer.
void exits_defer(Compiler *c);

// The test that no request has come.
Test no_request(const Compiler *c);

// Polls for requests before the present instruction. A sample is charged to `c->unpolled`.
void exits_poll(Compiler *c);

// Does that if lines are polled, unless the code has only just done so.
void exits_poll_for_sample(Compiler *c);

// Likewise, if the line that has been running ends here, or a loop's turn does.
void exits_poll_line(Compiler *c);

#endif
