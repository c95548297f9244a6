// Works out which registers are in use at each instruction, and what is waiting to be closed there.
//
// A stripped function does not say which registers are variables, so this follows its flow. A block is gone through
// again only when one of its sets has grown, which keeps the cost in line with the code however its jumps are tangled.
#include "vm/luac/function.h"

enum { SET_WORDS = 4 };

// ---- Sets of registers ----

ALWAYS_INLINE RegisterRange all_from(uint8_t first) {
    return (RegisterRange){first, NO_REGISTER};
}

ALWAYS_INLINE uint64_t bits_below(uint32_t end, uint32_t word) {
    return end <= 64 * word ? 0 : end >= 64 * (word + 1) ? UINT64_MAX : ((uint64_t)1 << end % 64) - 1;
}

ALWAYS_INLINE uint64_t bits_of(RegisterRange range, uint32_t word) {
    return bits_below(range.end, word) & ~bits_below(range.start, word);
}

// For a range that ends within the first word, as nearly all do.
ALWAYS_INLINE uint64_t low_bits_of(RegisterRange range) {
    return ((uint64_t)1 << range.end) - ((uint64_t)1 << range.start);
}

ALWAYS_INLINE void set_add(RegisterSet *set, RegisterRange range) {
    if (LIKELY(range.end < 64))
        set->words[0] |= low_bits_of(range);
    else
        for (uint32_t word = 0; word < SET_WORDS; word++) set->words[word] |= bits_of(range, word);
}

ALWAYS_INLINE void set_remove(RegisterSet *set, RegisterRange range) {
    if (LIKELY(range.end < 64))
        set->words[0] &= ~low_bits_of(range);
    else
        for (uint32_t word = 0; word < SET_WORDS; word++) set->words[word] &= ~bits_of(range, word);
}

ALWAYS_INLINE void set_add_one(RegisterSet *set, uint8_t index) {
    if (index != NO_REGISTER) set->words[index / 64] |= (uint64_t)1 << index % 64;
}

static bool set_meets(const RegisterSet *set, RegisterRange range) {
    for (uint32_t word = range.start / 64; 64 * word < range.end; word++)
        if ((set->words[word] & bits_of(range, word)) != 0) return true;
    return false;
}

// Says whether `set` has grown.
static bool set_merge(RegisterSet *set, const RegisterSet *other) {
    uint64_t added = 0;
    for (uint32_t word = 0; word < SET_WORDS; word++) {
        added |= other->words[word] & ~set->words[word];
        set->words[word] |= other->words[word];
    }
    return added != 0;
}

// The register after the highest in the set, or 0.
ALWAYS_INLINE uint8_t set_end(const RegisterSet *set) {
    for (uint32_t word = SET_WORDS; word-- > 0;)
        if (set->words[word] != 0) return (uint8_t)(64 * (word + 1) - (uint32_t)__builtin_clzll(set->words[word]));
    return 0;
}

static uint8_t higher(uint8_t left, uint8_t right) {
    return left > right ? left : right;
}

static void add_captures(const LuacFunction *function, LuacWord closure, RegisterSet *set) {
    const Prototype *child = function->prototype->children[luac_bx(closure)];
    for (uint32_t index = 0; index < child->upvalue_count; index++)
        if (child->upvalues[index].is_register) set_add_one(set, child->upvalues[index].index);
}

// ---- Blocks ----

// Says whether the function ever has anything to close.
static bool make_blocks(LuacFunction *function) {
    LuacInstruction *code = function->code.items;
    bool opens = false;
    function->blocks.count = 0;
    for (uint32_t pc = 0; pc < function->code.count; pc += code[pc].length) {
        if (code[pc].starts_block) {
            code[pc].block = function->blocks.count;
            *VECTOR_APPEND(function->reader.L, function->blocks) = (LuacBlock){.start = pc, .first_source = NO_BLOCK};
        }
        function->blocks.items[function->blocks.count - 1].last = pc;
        LuacOpcode opcode = luac_opcode(code[pc].word);
        opens |= opcode == LUAC_CLOSURE || opcode == LUAC_TBC || opcode == LUAC_TFORPREP;
    }
    LuacBlock *blocks = function->blocks.items;
    for (uint32_t index = 0; index < function->blocks.count; index++) {
        const LuacInstruction *last = &code[blocks[index].last];
        if (!last->jumps) continue;
        LuacBlock *target = &blocks[code[last->target].block];
        blocks[index].next_source = target->first_source;
        target->first_source = index;
    }
    return opens;
}

static uint32_t find_jump_successor(const LuacFunction *function, uint32_t index) {
    const LuacInstruction *last = &function->code.items[function->blocks.items[index].last];
    return last->jumps ? function->code.items[last->target].block : NO_BLOCK;
}

static uint32_t find_next_successor(const LuacFunction *function, uint32_t index) {
    LuacWord last = function->code.items[function->blocks.items[index].last].word;
    return luac_falls_through(luac_opcode(last)) ? index + 1 : NO_BLOCK;
}

// A stack of the blocks to go through.
typedef struct WorkList {
    LuacBlock *blocks;
    uint32_t first;
} WorkList;

static void work_add(WorkList *work, uint32_t index) {
    LuacBlock *block = &work->blocks[index];
    if (block->is_waiting) return;
    block->is_waiting = true;
    block->next_waiting = work->first;
    work->first = index;
}

static uint32_t work_take(WorkList *work) {
    uint32_t index = work->first;
    work->blocks[index].is_waiting = false;
    work->first = work->blocks[index].next_waiting;
    return index;
}

// ---- Forwards: what is open ----

typedef struct OpenRegisters {
    RegisterSet captured;
    RegisterSet to_close;
} OpenRegisters;

static void close_from(OpenRegisters *open, uint8_t first) {
    set_remove(&open->captured, all_from(first));
    set_remove(&open->to_close, all_from(first));
}

// Returns the register that the instruction marks to be closed, or NO_REGISTER.
static uint8_t find_marked(LuacWord word) {
    if (luac_opcode(word) == LUAC_TFORPREP) return (uint8_t)(luac_a(word) + LUAC_LOOP_STATE_COUNT - 1);
    return luac_opcode(word) == LUAC_TBC ? (uint8_t)luac_a(word) : NO_REGISTER;
}

// The VM keeps pointers to an open register, and chains those to be closed in their order. So one must be closed before
// it is put to another use or one below it is marked, even if the chunk is damaged or miscompiled.
static void close_before_reuse(LuacInstruction *instruction, OpenRegisters *open) {
    LuacEffects effects = instruction->effects;
    RegisterRange lost = all_from(find_marked(instruction->word));
    if (lost.start == NO_REGISTER) lost = effects.overlays ? all_from(effects.writes.start) : effects.writes;
    instruction->closes_first =
        lost.start < instruction->open_end &&
        (set_meets(&open->to_close, lost) || (effects.overlays && set_meets(&open->captured, lost)));
    instruction->first_closed = lost.start;
    if (instruction->closes_first) close_from(open, lost.start);
}

static void follow_openings(LuacFunction *function, const LuacBlock *block, OpenRegisters *open) {
    uint8_t open_end = 0, close_flags = 0;
    bool has_changed = true;
    for (uint32_t pc = block->start; pc <= block->last; pc += function->code.items[pc].length) {
        if (has_changed) {
            uint8_t captured_end = set_end(&open->captured), to_close_end = set_end(&open->to_close);
            open_end = higher(captured_end, to_close_end);
            close_flags = (captured_end > 0 ? CLOSE_UPVALUES : 0) | (to_close_end > 0 ? CLOSE_VARIABLES : 0);
        }
        LuacInstruction *instruction = &function->code.items[pc];
        instruction->open_end = open_end;
        instruction->close_flags = close_flags;
        if (open_end > 0) close_before_reuse(instruction, open);
        LuacWord word = instruction->word;
        has_changed = true;
        switch (luac_opcode(word)) {
        case LUAC_TBC:
        case LUAC_TFORPREP: set_add_one(&open->to_close, find_marked(word)); break;
        case LUAC_CLOSE: close_from(open, (uint8_t)luac_a(word)); break;
        case LUAC_CLOSURE: add_captures(function, word, &open->captured); break;
        default: has_changed = instruction->closes_first;
        }
    }
}

static void pass_on_openings(WorkList *work, const OpenRegisters *open, uint32_t successor) {
    if (successor == NO_BLOCK) return;
    bool has_grown = set_merge(&work->blocks[successor].captured, &open->captured);
    has_grown |= set_merge(&work->blocks[successor].to_close, &open->to_close);
    if (has_grown) work_add(work, successor);
}

static void find_open_registers(LuacFunction *function) {
    WorkList work = {function->blocks.items, NO_BLOCK};
    for (uint32_t index = function->blocks.count; index-- > 0;) work_add(&work, index);
    while (work.first != NO_BLOCK) {
        uint32_t index = work_take(&work);
        const LuacBlock *block = &work.blocks[index];
        OpenRegisters open = {block->captured, block->to_close};
        follow_openings(function, block, &open);
        pass_on_openings(&work, &open, find_jump_successor(function, index));
        pass_on_openings(&work, &open, find_next_successor(function, index));
    }
}

// ---- Backwards: what is live ----

static void follow_uses(LuacFunction *function, const LuacBlock *block, RegisterSet *live) {
    for (uint32_t pc = block->last + 1; pc-- > block->start;) {
        LuacInstruction *instruction = &function->code.items[pc];
        if (instruction->length == 0) continue;
        LuacEffects effects = instruction->effects;
        LuacOpcode opcode = luac_opcode(instruction->word);
        // A closure may capture the register that it goes to.
        if (opcode == LUAC_CLOSURE) add_captures(function, instruction->word, live);
        if (effects.overlays) *live = (RegisterSet){0}; // all that are not lost are kept
        if (opcode != LUAC_TESTSET) set_remove(live, effects.writes);
        set_add(live, effects.reads);
        set_add_one(live, effects.reads_b);
        set_add_one(live, effects.reads_c);
        if (effects.kept_end > 0) set_add(live, (RegisterRange){0, effects.kept_end});
        instruction->busy_end = higher(set_end(live), higher(instruction->open_end, instruction->local_count));
    }
}

// A TESTSET writes its register only if it jumps.
static RegisterSet find_live_after(const LuacFunction *function, uint32_t index) {
    const LuacBlock *blocks = function->blocks.items;
    uint32_t target = find_jump_successor(function, index), next = find_next_successor(function, index);
    RegisterSet live = target != NO_BLOCK ? blocks[target].live : (RegisterSet){0};
    const LuacInstruction *last = &function->code.items[blocks[index].last];
    if (luac_opcode(last->word) == LUAC_TESTSET) set_remove(&live, last->effects.writes);
    if (next != NO_BLOCK) set_merge(&live, &blocks[next].live);
    return live;
}

static void find_live_registers(LuacFunction *function) {
    WorkList work = {function->blocks.items, NO_BLOCK};
    for (uint32_t index = 0; index < function->blocks.count; index++) work_add(&work, index);
    while (work.first != NO_BLOCK) {
        uint32_t index = work_take(&work);
        LuacBlock *block = &work.blocks[index];
        RegisterSet live = find_live_after(function, index);
        follow_uses(function, block, &live);
        if (!set_merge(&block->live, &live)) continue;
        if (index > 0) work_add(&work, index - 1);
        for (uint32_t source = block->first_source; source != NO_BLOCK; source = work.blocks[source].next_source)
            work_add(&work, source);
    }
}

void luac_analyze(LuacFunction *function) {
    if (make_blocks(function)) find_open_registers(function);
    find_live_registers(function);
}
