// Liveness and loops. See analysis.h.
#include "vm/jit/analysis.h"

#include "vm/bytecode/opcodes.h"

enum { WORD_STARTS_INSTRUCTION = 0x80 };

// Ranges of registers, each from its first to the one after its last.
typedef struct Range {
    uint32_t start;
    uint32_t end;
} Range;

typedef struct Effects {
    Range reads[3];
    Range writes;    // on every way through it
    Range may_write; // likewise, or on only one
    uint32_t keeps;  // the collector may run in it, and would mark the registers below this
} Effects;

static Range one(uint32_t reg) {
    return (Range){reg, reg + 1};
}

// `open` is where an open list that the instruction takes begins.
static Effects find_effects(Instruction word, uint32_t open) {
    Opcode opcode = instruction_opcode(word);
    const OpcodeInfo *info = &opcode_info[opcode];
    uint32_t a = instruction_register_a(word), b = instruction_b(word), c = instruction_c(word);
    Range rest = {a, MAX_REGISTERS}, none = {0, 0};
    switch (opcode) {
    case OP_LOAD_NILS: return (Effects){.writes = {a, a + b}};
    case OP_GET_METHOD: return (Effects){{one(b / REGISTER_SCALE)}, .writes = {a, a + 2}};
    case OP_NEW_TABLE:
    case OP_NEW_LARGE_TABLE:
    case OP_CLOSURE: return (Effects){.writes = rest, .keeps = a};
    case OP_NEW_RECORD:
    case OP_NEW_ARRAY: return (Effects){{{a, a + b}}, .writes = rest, .keeps = a};
    case OP_SET_LIST: return (Effects){{{a, b > 0 ? a + b + 1 : open}}, .keeps = a};
    case OP_CONCAT: {
        Range parts = {b / REGISTER_SCALE, b / REGISTER_SCALE + c};
        return (Effects){{parts}, one(a), parts, parts.start};
    }
    case OP_IF_MOVE:
    case OP_UNLESS_MOVE: return (Effects){{one(b / REGISTER_SCALE)}, .may_write = one(a)};
    case OP_FOR_PREPARE: return (Effects){{{a, a + (b != 0 ? 2 : 3)}}, {a + (b != 0 ? 2 : 3), a + 4}, {a, a + 4}, 0};
    case OP_FOR_UP: return (Effects){{{a, a + 2}}, one(a + 3), one(a), a + 3};
    case OP_FOR_STEP: return (Effects){{{a, a + 3}}, one(a + 3), {a, a + 2}, 0};
    case OP_ITERATE_PREPARE: return (Effects){.reads = {{a, a + 4}}};
    case OP_ITERATE_CALL: return (Effects){{{a - 4, a - 1}}, rest, one(a - 2), a};
    case OP_ITERATE_LOOP: return (Effects){{one(a)}, .may_write = one(a - 2)};
    case OP_CALL:
    case OP_TAIL_CALL: return (Effects){{{a, a + b + 1}}, rest, none, a};
    case OP_CALL_OPEN:
    case OP_TAIL_CALL_OPEN: return (Effects){{{a, open}}, rest, none, a};
    case OP_VARARG: return (Effects){.writes = c == 0 ? rest : (Range){a, a + c - 1}};
    case OP_RETURN: return (Effects){{{a, a + b}}, .keeps = instruction_x(word) != 0 ? c : 0};
    case OP_RETURN_OPEN: return (Effects){{{a, open}}, .keeps = a};
    case OP_CLOSE: return (Effects){.keeps = a};
    default:
        return (Effects){{info->a == OPERAND_IN ? one(a) : none, info->b == OPERAND_IN ? one(b / REGISTER_SCALE) : none,
                          info->c == OPERAND_IN ? one(c / REGISTER_SCALE) : none},
                         .writes = info->a == OPERAND_OUT ? one(a) : none};
    }
}

static uint32_t bits_of(Range range) {
    uint64_t below_end = ((uint64_t)1 << (range.end < NEEDED_BITS ? range.end : NEEDED_BITS)) - 1;
    return range.start < NEEDED_BITS ? (uint32_t)(below_end >> range.start << range.start) : 0;
}

static void mask_add(RegisterMask *mask, Range range) {
    for (uint32_t index = range.start; index < range.end; index++) mask->words[index / 64] |= (uint64_t)1 << index % 64;
}

static bool falls_through(Opcode opcode) {
    return opcode != OP_JUMP && opcode != OP_JUMP_FAR && opcode != OP_LOAD_FALSE_JUMP && opcode != OP_ITERATE_PREPARE &&
           (opcode < OP_RETURN_NONE || opcode > OP_RETURN_OPEN);
}

static uint32_t find_previous(const WordFacts *words, uint32_t offset) {
    while (!(words[--offset].flags & WORD_STARTS_INSTRUCTION)) continue;
    return offset;
}

static uint32_t maximum(uint32_t left, uint32_t right) {
    return left > right ? left : right;
}

static WordFacts before_writing(WordFacts after, Range written) {
    if (after.top > written.start && after.top <= written.end) after.top = (uint8_t)written.start;
    after.needed &= ~bits_of(written);
    return after;
}

// Brings one instruction's facts up to date from those that follow it. They only ever grow. Returns whether they have.
static bool update_liveness(const Prototype *prototype, WordFacts *words, uint32_t offset) {
    const Instruction *pc = prototype->code + offset;
    Opcode opcode = instruction_opcode(*pc);
    WordFacts after = {0};
    if (falls_through(opcode)) after = words[offset + instruction_length(*pc)];
    int64_t distance;
    if (instruction_find_jump(pc, &distance)) {
        WordFacts target = words[offset + distance];
        if (opcode == OP_IF_MOVE || opcode == OP_UNLESS_MOVE)
            target = before_writing(target, one(instruction_register_a(*pc)));
        after.needed |= target.needed;
        after.top = (uint8_t)maximum(after.top, target.top);
    }
    bool is_open = instruction_takes_open_list(*pc);
    Effects effects = find_effects(*pc, is_open ? instruction_register_a(prototype->code[offset - 1]) : 0);
    WordFacts before = before_writing(after, effects.writes);
    uint32_t top = before.top, needed = before.needed;
    for (const Range *read = effects.reads; read < effects.reads + 3; read++) {
        top = maximum(top, read->end);
        needed |= bits_of(*read);
    }
    if (is_open) needed |= ~bits_of((Range){0, effects.reads[0].end});
    WordFacts *facts = &words[offset];
    top = maximum(maximum(top, effects.keeps), facts->top);
    if (top > prototype->register_count) top = prototype->register_count;
    bool has_grown = top != facts->top || (needed & ~facts->needed) != 0;
    facts->top = (uint8_t)top;
    facts->needed |= needed;
    return has_grown;
}

// A stripped function has none. Its locals are then kept by what `keeps` says.
static void keep_locals(const Prototype *prototype, WordFacts *words) {
    for (uint32_t index = 0; index < prototype->local_count; index++) {
        const LocalInfo *local = &prototype->locals[index];
        if (local->start_offset >= local->end_offset || local->start_offset >= prototype->code_length) continue;
        words[local->start_offset].needed++;
        if (local->end_offset < prototype->code_length) words[local->end_offset].needed--;
    }
    uint32_t count = 0;
    for (WordFacts *facts = words; facts < words + prototype->code_length; facts++) {
        count += facts->needed;
        facts->needed = 0;
        facts->top = (uint8_t)(count < prototype->register_count ? count : prototype->register_count);
    }
}

// A loop reaches from its header to the last jump back there, whose end `needed` holds meanwhile. One that has no other
// header in it is innermost.
static void find_loops(const Prototype *prototype, WordFacts *words, FunctionFacts *facts) {
    uint32_t outermost_end = 0;
    for (uint32_t offset = 0; offset < prototype->code_length; offset++) {
        uint32_t end = words[offset].needed, next = offset + 1;
        words[offset].needed = 0;
        outermost_end = maximum(outermost_end, end);
        if (offset < outermost_end) words[offset].flags |= WORD_IN_LOOP;
        while (next < end && !(words[next].flags & WORD_IS_HEADER)) next++;
        if (next != end || facts->loop_count == MAX_LOOPS) continue;
        facts->loop_count++;
        while (next > offset) words[--next].loop = facts->loop_count;
    }
}

static void note_closure(const Prototype *child, FunctionFacts *facts) {
    facts->makes_closures = true;
    for (uint32_t index = 0; index < child->upvalue_count; index++) {
        if (child->upvalues[index].is_register) mask_add(&facts->captured, one(child->upvalues[index].index));
    }
}

const char *analyze_function(const Prototype *prototype, WordFacts *words, FunctionFacts *out) {
    enum { MAX_PASSES = 32 };
    *out = (FunctionFacts){0};
    keep_locals(prototype, words);
    for (uint32_t offset = 0; offset < prototype->code_length; offset += instruction_length(prototype->code[offset])) {
        const Instruction *pc = prototype->code + offset;
        words[offset].flags |= WORD_STARTS_INSTRUCTION;
        if (instruction_opcode(*pc) == OP_CLOSURE) note_closure(prototype->children[instruction_j(*pc)], out);
        if (instruction_opcode(*pc) == OP_MARK_TO_CLOSE) out->has_variables_to_close = true;
        if (instruction_opcode(*pc) == OP_ITERATE_PREPARE) out->has_generic_loops = true;
        int64_t distance;
        if (!instruction_find_jump(pc, &distance)) continue;
        words[offset + distance].flags |= WORD_IS_LABEL;
        if (distance > 0) continue;
        words[offset + distance].flags |= WORD_IS_HEADER;
        words[offset + distance].needed = offset + instruction_length(*pc);
        out->has_loops = true;
    }
    find_loops(prototype, words, out);
    for (uint32_t pass = 0; pass < MAX_PASSES; pass++) {
        bool has_grown = false;
        for (uint32_t offset = prototype->code_length; offset > 0;) {
            offset = find_previous(words, offset);
            has_grown |= update_liveness(prototype, words, offset);
        }
        if (!has_grown || !out->has_loops) return NULL;
    }
    return "its loops are too tangled";
}

LoopFacts analyze_loop(const Prototype *prototype, const WordFacts *words, uint32_t offset) {
    uint8_t number = words[offset].loop;
    LoopFacts loop = {.header = offset};
    while (loop.header > 0 && words[loop.header - 1].loop == number) loop.header--;
    for (loop.end = loop.header; loop.end < prototype->code_length && words[loop.end].loop == number;) {
        Instruction word = prototype->code[loop.end];
        Effects effects = find_effects(word, 0);
        mask_add(&loop.written, effects.writes);
        mask_add(&loop.written, effects.may_write);
        loop.end += instruction_length(word);
    }
    return loop;
}
