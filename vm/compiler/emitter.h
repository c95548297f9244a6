// Collects the instructions of one function, with their lines and jumps, and turns them into a prototype's code.
//
// Registers are plain numbers here; they are scaled as they go into an instruction.
#ifndef TYCHO_VM_COMPILER_EMITTER_H
#define TYCHO_VM_COMPILER_EMITTER_H

#include "vm/bytecode/opcodes.h"
#include "vm/compiler/lexer.h"
#include "vm/object/function.h"

// Forward jumps that wait for one target: the offset of the latest plus one. Each holds in J the distance back to the
// one before it, or 0. A JUMP_FAR holds it in K.
typedef uint32_t JumpList;
enum { NO_JUMPS = 0 };

// How a chunk's jumps are made. Their length is not known when they are emitted, so if one turns out not to fit in J,
// the chunk is compiled again with every plain or conditional jump going through a JUMP_FAR.
typedef enum ONE_BYTE_ENUM { JUMPS_NEAR, JUMPS_DID_NOT_REACH, JUMPS_FAR } JumpReach;

typedef struct Emitter {
    CodeVector code;
    int32_t open_line;      // an instruction of this line needs no bookkeeping; 0 if all do
    int32_t marked_line;    // still needs an instruction, unless it is the line of the next; or 0
    uint32_t last_offset;   // of the latest instruction
    uint32_t last_target;   // the latest offset that a jump may lead to
    uint32_t register_need; // may pass MAX_REGISTERS until the statement ends
    bool saves_registers;   // constructors are to use no more registers than they must
    bool is_in_record;
    uint32_t new_shape_count; // made for its records
    uint32_t *constant_ends;  // by hash, where an instruction with that K ends, or 0; NULL until the code is long
    VECTOR(LineRun) lines;
    VECTOR(uint32_t) jumps; // the offsets of those that may be sent straight on when they lead to a JUMP
    JumpReach *reach;       // the chunk's
    const Lexer *lexer;
    Workspace *workspace;
} Emitter;

// A state that an emitter can go back to, as long as no jump from before it has been resolved since.
typedef struct Checkpoint {
    uint32_t code_count;
    uint32_t line_count;
    uint32_t jump_count;
    uint32_t register_need;
    int32_t marked_line;
} Checkpoint;

// Anything here can collect and raise.

// Starts a function, keeping the memory of the one before. `lexer` reports a jump that does not reach, and may be NULL
// if the caller makes sure that all do. A function whose instructions are all on line 0 gets no lines.
void emitter_reset(Emitter *emitter, Workspace *workspace, const Lexer *lexer, JumpReach *reach);
void emitter_free(Emitter *emitter, Vm *vm);

// Gives `prototype` its code, lines and register count.
void emitter_finish(Emitter *emitter, Prototype *prototype);

Checkpoint emitter_save(const Emitter *emitter);
void emitter_restore(Emitter *emitter, const Checkpoint *checkpoint);

// Appends an instruction, with `constant` as its first inline word if it has any, and with empty caches.
void emit_with_constant(Emitter *emitter, int32_t line, Instruction word, Payload constant);

// The same for an opcode that has an AGAIN form, which a long function uses where it can.
void emit_with_shared_constant(Emitter *emitter, int32_t line, Instruction word, Payload constant);

// Sets the registers from `first` up to `end` to nil, by widening the latest instruction if that did the same nearby.
void emit_nils(Emitter *emitter, int32_t line, uint32_t first, uint32_t end);

// Makes sure that `line` runs at this point, for line hooks, even if no instruction comes from it.
void emit_line_mark(Emitter *emitter, int32_t line);

// Returns the offset of the next instruction, for a jump to lead to.
uint32_t emitter_target(Emitter *emitter);

// Appends a jumping instruction, whose J is filled in when `list` is resolved.
void emit_jump(Emitter *emitter, int32_t line, Instruction word, Payload constant, JumpList *list);
void jumps_resolve(Emitter *emitter, JumpList list, uint32_t target);

// Lets the latest instruction, a jump, be sent straight on if it leads to a JUMP. Plain and conditional jumps all are.
void emitter_allow_shortcut(Emitter *emitter);

ALWAYS_INLINE void jumps_land_here(Emitter *emitter, JumpList list) {
    if (list != NO_JUMPS) jumps_resolve(emitter, list, emitter_target(emitter));
}

void emit_jump_to(Emitter *emitter, int32_t line, Instruction word, uint32_t target);

ALWAYS_INLINE void emit(Emitter *emitter, int32_t line, Instruction word) {
    emit_with_constant(emitter, line, word, (Payload){0});
}

// Notes that the registers below `count` are in use.
ALWAYS_INLINE void emitter_need_registers(Emitter *emitter, uint32_t count) {
    if (count > emitter->register_need) emitter->register_need = count;
}

// The line of the latest instruction, or 0.
ALWAYS_INLINE int32_t emitter_last_line(const Emitter *emitter) {
    return emitter->lines.count > 0 ? emitter->lines.items[emitter->lines.count - 1].line : 0;
}

// Instructions by the kinds of their operands: r is a register, and n a number that is stored as it is.
ALWAYS_INLINE Instruction make_rnn(Opcode opcode, uint32_t a, uint32_t b, uint32_t c) {
    return instruction_make(opcode, a * REGISTER_SCALE, b, c, 0);
}
ALWAYS_INLINE Instruction make_r(Opcode opcode, uint32_t a) {
    return make_rnn(opcode, a, 0, 0);
}
ALWAYS_INLINE Instruction make_rr(Opcode opcode, uint32_t a, uint32_t b) {
    return make_rnn(opcode, a, b * REGISTER_SCALE, 0);
}
ALWAYS_INLINE Instruction make_rrr(Opcode opcode, uint32_t a, uint32_t b, uint32_t c) {
    return make_rnn(opcode, a, b * REGISTER_SCALE, c * REGISTER_SCALE);
}
ALWAYS_INLINE Instruction with_x(Instruction word, uint32_t x) {
    return word | (Instruction)x << 8;
}

#endif
