// Collects the instructions of one function, with their lines and jumps.
#include "vm/compiler/emitter.h"

#include "base/hash.h"
#include "vm/bytecode/opcodes.h"

#include <string.h>

enum { MIN_REGISTER_COUNT = 2, MAX_JUMP_HOPS = 64 };

// Data files repeat their keys and values. Shorter functions have too little to gain from sharing them.
enum { MIN_WORDS_TO_SHARE_CONSTANTS = 16 * 1024, SHARED_CONSTANT_COUNT = 4096 };

static void forget_constants(Emitter *emitter, Vm *vm) {
    heap_free_block(vm, emitter->constant_ends, SHARED_CONSTANT_COUNT * sizeof(uint32_t));
    emitter->constant_ends = NULL;
}

void emitter_reset(Emitter *emitter, Workspace *workspace, const Lexer *lexer, JumpReach *reach) {
    emitter_restore(emitter, &(Checkpoint){.register_need = MIN_REGISTER_COUNT});
    emitter->new_shape_count = 0;
    emitter->reach = reach;
    emitter->lexer = lexer;
    emitter->workspace = workspace;
}

void emitter_free(Emitter *emitter, Vm *vm) {
    forget_constants(emitter, vm);
    VECTOR_FREE(vm, emitter->code);
    VECTOR_FREE(vm, emitter->lines);
    VECTOR_FREE(vm, emitter->jumps);
}

Checkpoint emitter_save(const Emitter *emitter) {
    return (Checkpoint){emitter->code.count, emitter->lines.count, emitter->jumps.count, emitter->register_need,
                        emitter->marked_line};
}

void emitter_restore(Emitter *emitter, const Checkpoint *checkpoint) {
    if (UNLIKELY(emitter->constant_ends != NULL)) forget_constants(emitter, emitter->workspace->L->vm);
    emitter->code.count = checkpoint->code_count;
    emitter->lines.count = checkpoint->line_count;
    emitter->jumps.count = checkpoint->jump_count;
    emitter->register_need = checkpoint->register_need;
    emitter->marked_line = checkpoint->marked_line;
    emitter->last_target = checkpoint->code_count;
    emitter->open_line = 0;
}

static void pay_line_mark(Emitter *emitter) {
    int32_t line = emitter->marked_line;
    emitter->marked_line = 0;
    if (line != 0) emit(emitter, line, instruction_with_j(OP_JUMP, 1));
}

void emit_line_mark(Emitter *emitter, int32_t line) {
    if (line == emitter->marked_line) return;
    pay_line_mark(emitter);
    if (line == emitter_last_line(emitter) && emitter->last_target != emitter->code.count) return;
    emitter->marked_line = line;
    emitter->open_line = 0;
}

// Does whatever must come before an instruction of `line` can be appended.
static NEVER_INLINE void prepare_to_emit(Emitter *emitter, int32_t line) {
    lua_State *L = emitter->workspace->L;
    if (emitter->marked_line != line) pay_line_mark(emitter);
    emitter->marked_line = 0;
    if (line != emitter_last_line(emitter)) *VECTOR_APPEND(L, emitter->lines) = (LineRun){emitter->code.count, line};
    emitter->open_line = line;
    VECTOR_RESERVE(L, emitter->code, MAX_INSTRUCTION_WORDS);
}

void emit_with_constant(Emitter *emitter, int32_t line, Instruction word, Payload constant) {
    if (line != emitter->open_line || emitter->code.capacity - emitter->code.count < MAX_INSTRUCTION_WORDS)
        prepare_to_emit(emitter, line);
    emitter->last_offset = emitter->code.count;
    emitter->code.count += instruction_write(emitter->code.items + emitter->code.count, word, constant);
}

// The same in every run, so that equal sources give equal code.
static uint64_t hash_constant(Tag tag, Payload constant) {
    if (!tag_is_object(tag)) return hash_mix(constant.bits, HASH_MULTIPLIER);
    size_t length = constant.string->length;
    size_t hashed = length < MAX_SHORT_STRING_LENGTH ? length : MAX_SHORT_STRING_LENGTH;
    return hash_mix(hash_fnv(length, constant.string->bytes, hashed), HASH_MULTIPLIER);
}

// Shortens the latest instruction to its AGAIN form, if one within reach has the same K.
static NEVER_INLINE void share_constant(Emitter *emitter) {
    if (emitter->constant_ends == NULL) {
        size_t bytes = SHARED_CONSTANT_COUNT * sizeof(uint32_t);
        emitter->constant_ends = memset(heap_new_block(emitter->workspace->L, bytes), 0, bytes);
    }
    Instruction *latest = emitter->code.items + emitter->last_offset;
    Opcode again = opcode_again(instruction_opcode(*latest));
    Tag tag = instruction_constant_tag(*latest);
    uint64_t hash = hash_constant(tag, instruction_word(latest, 1)) + (again == OP_LOAD_CONSTANT_AGAIN);
    uint32_t *end = &emitter->constant_ends[hash % SHARED_CONSTANT_COUNT];
    uint32_t distance = emitter->code.count - *end;
    const Instruction *earlier = *end != 0 && distance <= UINT16_MAX ? latest - distance : NULL;
    if (earlier == NULL || !instruction_lends_constant(*earlier, again) || earlier[1] != latest[1] ||
        instruction_constant_tag(*earlier) != tag) {
        *end = emitter->code.count;
        return;
    }
    uint32_t x = again == OP_INIT_FIELD_CONSTANT_AGAIN ? instruction_x(*latest) : 0;
    *latest = instruction_make(again, instruction_a(*latest), instruction_b(*latest), distance, x);
    emitter->code.count = emitter->last_offset + 1;
}

void emit_with_shared_constant(Emitter *emitter, int32_t line, Instruction word, Payload constant) {
    emit_with_constant(emitter, line, word, constant);
    if (UNLIKELY(emitter->code.count >= MIN_WORDS_TO_SHARE_CONSTANTS)) share_constant(emitter);
}

// Returns how many registers from A the instruction sets to nil.
static uint32_t count_nils(Instruction word) {
    if (instruction_opcode(word) == OP_LOAD_NILS) return instruction_b(word);
    return instruction_opcode(word) == OP_LOAD_PRIMITIVE && instruction_x(word) == TAG_NIL;
}

static Instruction make_nils(uint32_t first, uint32_t end) {
    return end - first == 1 ? with_x(make_r(OP_LOAD_PRIMITIVE, first), TAG_NIL)
                            : make_rnn(OP_LOAD_NILS, first, end - first, 0);
}

void emit_nils(Emitter *emitter, int32_t line, uint32_t first, uint32_t end) {
    emitter_need_registers(emitter, end);
    if (emitter->last_target != emitter->code.count && emitter->marked_line == 0) {
        Instruction *latest = &emitter->code.items[emitter->last_offset];
        uint32_t latest_first = instruction_register_a(*latest);
        uint32_t latest_end = latest_first + count_nils(*latest);
        if (latest_end > latest_first && first <= latest_end && latest_first <= end) {
            *latest = make_nils(first < latest_first ? first : latest_first, end > latest_end ? end : latest_end);
            return;
        }
    }
    emit(emitter, line, make_nils(first, end));
}

uint32_t emitter_target(Emitter *emitter) {
    pay_line_mark(emitter);
    emitter->last_target = emitter->code.count;
    return emitter->code.count;
}

static bool jump_fits(int64_t distance) {
    return distance >= -MAX_JUMP && distance <= MAX_JUMP;
}

static void set_jump(Emitter *emitter, uint32_t offset, int64_t distance) {
    Instruction *jump = emitter->code.items + offset;
    if (UNLIKELY(instruction_opcode(*jump) == OP_JUMP_FAR)) {
        jump[1] = (Instruction)distance;
    } else if (LIKELY(jump_fits(distance))) {
        *jump = instruction_with_j(*jump, (int32_t)distance);
    } else {
        if (*emitter->reach == JUMPS_NEAR) *emitter->reach = JUMPS_DID_NOT_REACH;
        lexer_fail_near(emitter->lexer, "control structure too long");
    }
}

// Any instruction but a plain JUMP leads to a JUMP_FAR, which the code that goes on steps over.
static NEVER_INLINE void emit_far_jump(Emitter *emitter, int32_t line, Instruction word, Payload constant) {
    if (instruction_opcode(word) != OP_JUMP) {
        emit_with_constant(emitter, line, instruction_with_j(word, (int32_t)instruction_length(word) + 1), constant);
        emit(emitter, line, instruction_with_j(OP_JUMP, (int32_t)instruction_length(OP_JUMP_FAR) + 1));
    }
    emit(emitter, line, OP_JUMP_FAR);
}

void emit_jump(Emitter *emitter, int32_t line, Instruction word, Payload constant, JumpList *list) {
    // The jumps of loops keep their targets, which the interpreter relies on.
    Opcode opcode = instruction_opcode(word);
    bool is_of_loop = opcode >= OP_FOR_PREPARE;
    if (UNLIKELY(*emitter->reach == JUMPS_FAR) && !is_of_loop)
        emit_far_jump(emitter, line, word, constant);
    else
        emit_with_constant(emitter, line, word, constant);
    uint32_t offset = emitter->last_offset;
    if (*list != NO_JUMPS) set_jump(emitter, offset, offset - (*list - 1));
    *list = offset + 1;
    if (opcode >= OP_JUMP && !is_of_loop) emitter_allow_shortcut(emitter);
}

void emitter_allow_shortcut(Emitter *emitter) {
    if (*emitter->reach != JUMPS_FAR) *VECTOR_APPEND(emitter->workspace->L, emitter->jumps) = emitter->last_offset;
}

void jumps_resolve(Emitter *emitter, JumpList list, uint32_t target) {
    while (list != NO_JUMPS) {
        uint32_t offset = list - 1;
        int64_t link;
        instruction_find_jump(emitter->code.items + offset, &link);
        set_jump(emitter, offset, (int64_t)target - offset);
        list = link == 0 ? NO_JUMPS : list - (uint32_t)link;
    }
}

void emit_jump_to(Emitter *emitter, int32_t line, Instruction word, uint32_t target) {
    JumpList jump = NO_JUMPS;
    emit_jump(emitter, line, word, (Payload){0}, &jump);
    jumps_resolve(emitter, jump, target);
}

// Sends each jump that leads to a JUMP straight to the end of the chain. A JUMP to the next word only marks a line.
static void shorten_jumps(Emitter *emitter) {
    for (uint32_t index = emitter->jumps.count; index-- > 0;) {
        Instruction *jump = emitter->code.items + emitter->jumps.items[index];
        int32_t distance = instruction_j(*jump);
        for (int hops = 0; hops < MAX_JUMP_HOPS && instruction_opcode(jump[distance]) == OP_JUMP; hops++) {
            int32_t onward = instruction_j(jump[distance]);
            if (onward == 1 || !jump_fits(distance + onward)) break;
            distance += onward;
        }
        *jump = instruction_with_j(*jump, distance);
    }
}

void emitter_finish(Emitter *emitter, Prototype *prototype) {
    lua_State *L = emitter->workspace->L;
    shorten_jumps(emitter);
    prototype->register_count = (uint8_t)emitter->register_need;
    size_t line_bytes = emitter->lines.count * sizeof(LineRun);
    if (line_bytes > 0) prototype->lines = memcpy(heap_new_block(L, line_bytes), emitter->lines.items, line_bytes);
    prototype->line_count = emitter->lines.count;
    code_vector_give(L, &emitter->code, prototype);
}
