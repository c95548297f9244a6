// Finds the constructors that can be made whole by one instruction. See constructors.h.
#include "vm/luac/constructors.h"

#include "vm/compiler/generate.h"
#include "vm/object/shape.h"

// Nested constructors each look through the same code, and this bounds the cost. A longer one gains little.
enum { MAX_CONSTRUCTOR_WORDS = 512 };

static bool captures_from(const Prototype *child, uint32_t first) {
    for (uint32_t index = 0; index < child->upvalue_count; index++)
        if (child->upvalues[index].is_register && child->upvalues[index].index >= first) return true;
    return false;
}

// Whether the instruction works the same with no table in that register, and with those above it moved.
static bool can_move(const LuacFunction *function, uint32_t pc, uint32_t table) {
    LuacWord word = function->code.items[pc].word;
    LuacOpcode opcode = luac_opcode(word);
    if (opcode == LUAC_CLOSE || opcode == LUAC_TBC || (opcode >= LUAC_TAILCALL && opcode <= LUAC_TFORLOOP))
        return false;
    if (opcode == LUAC_CLOSURE && captures_from(function->prototype->children[luac_bx(word)], table)) return false;
    LuacEffects effects = function->code.items[pc].effects;
    bool spills = effects.overlays || opcode == LUAC_VARARG;
    return !range_has(effects.reads, table) && effects.reads_b != table && effects.reads_c != table &&
           !range_has(effects.writes, table) && (!spills || effects.writes.start > table);
}

static uint32_t count_sources(const LuacFunction *function, const LuacInstruction *label) {
    const LuacBlock *blocks = function->blocks.items;
    uint32_t count = 0;
    for (uint32_t source = blocks[label->block].first_source; source != NO_BLOCK && count <= MAX_CONSTRUCTOR_WORDS;
         source = blocks[source].next_source)
        count++;
    return count;
}

// Returns the pc of the first instruction from `pc` that cannot move, or 0 unless every path from `pc`, and no other,
// leads there and leaves nothing in the registers above the table.
static uint32_t find_store(const LuacFunction *function, uint32_t pc, uint32_t limit, uint32_t table) {
    const LuacInstruction *code = function->code.items;
    uint32_t furthest = 0, under_way = 0;
    for (; pc < limit; pc += code[pc].length) {
        const LuacInstruction *instruction = &code[pc];
        uint32_t arrivals = instruction->is_label ? count_sources(function, instruction) : 0;
        if (arrivals > under_way || instruction->local_count > table || instruction->closes_first) return 0;
        under_way -= arrivals;
        if (!can_move(function, pc, table)) {
            bool is_only_way = furthest <= pc && under_way == 0;
            return is_only_way && code[pc + instruction->length].busy_end <= table + 1 ? pc : 0;
        }
        if (!instruction->jumps) continue;
        if (instruction->target <= pc) return 0;
        if (instruction->target > furthest) furthest = instruction->target;
        under_way++;
    }
    return 0;
}

static bool find_array(const LuacFunction *function, uint32_t pc, uint32_t limit, Constructor *out) {
    LuacWord word = function->code.items[pc].word;
    uint32_t table = luac_a(word), count = luac_c(word);
    if (count == 0 || count > MAX_ARRAY_CONSTRUCTOR_ITEMS) return false;
    uint32_t last = find_store(function, pc + 2, limit, table);
    LuacWord store = function->code.items[last].word;
    *out = (Constructor){NULL, count, last};
    return last != 0 && luac_opcode(store) == LUAC_SETLIST && luac_a(store) == table && luac_b(store) == count &&
           luac_c(store) == 0 && !luac_k(store);
}

// Returns the key, if the instruction stores some other value than the table under a short string; or NULL.
static String *find_field_name(const LuacFunction *function, LuacWord store, uint32_t table) {
    if (luac_opcode(store) != LUAC_SETFIELD || luac_a(store) != table || (!luac_k(store) && luac_c(store) == table))
        return NULL;
    const Value *key = &function->constants[luac_b(store)];
    return key->tag == TAG_SHORT_STRING ? key->as.string : NULL;
}

// A NEWTABLE gives only the power of two that its keys need. The table has the same size if the first stores, which may
// be more or fewer than the constructor's own, need that too.
static bool find_record(LuacFunction *function, uint32_t pc, uint32_t limit, Constructor *out) {
    LuacWord word = function->code.items[pc].word;
    uint32_t table = luac_a(word), most = (uint32_t)1 << (luac_b(word) - 1), count = 0;
    if (most > MAX_SHAPE_FIELDS || luac_c(word) != 0) return false;
    Expression fields[MAX_SHAPE_FIELDS];
    for (pc += 2; count < most && (pc = find_store(function, pc, limit, table)) != 0; pc++, count++) {
        String *name = find_field_name(function, function->code.items[pc].word, table);
        if (name == NULL) break;
        fields[count] = (Expression){.kind = EXPRESSION_NAMED_FIELD, .field_name = name};
        if (count > 0) fields[count - 1].next = &fields[count];
        out->last = pc;
    }
    if (count <= most / 2) return false;
    out->count = count;
    out->shape = record_find_shape(&function->emitter,
                                   &(Expression){.kind = EXPRESSION_TABLE, .fields = fields, .keyed_count = count});
    return out->shape != NULL;
}

bool luac_find_constructor(LuacFunction *function, uint32_t pc, Constructor *out) {
    const LuacInstruction *instruction = &function->code.items[pc];
    if (luac_k(instruction->word) || instruction->busy_end > luac_a(instruction->word)) return false;
    uint32_t count = function->code.count,
             limit = count - pc < MAX_CONSTRUCTOR_WORDS ? count : pc + MAX_CONSTRUCTOR_WORDS;
    return luac_b(instruction->word) == 0 ? find_array(function, pc, limit, out)
                                          : find_record(function, pc, limit, out);
}
