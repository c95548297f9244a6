// Making tables and closures, from the heap's free cells. See instructions.h.
#include "vm/jit/instructions/instructions.h"

#include "vm/interpreter/site_cache.h"

#include <string.h>

enum { MAX_INLINED_VALUES = 16, SIZED_ATTEMPTS = 3 };

void initialize_field(Compiler *c, Operand field, uint32_t slot) {
    enum { BOTH_TAGS = 0x0101 };
    Tag tag = slot_at(c, slot)->tag;
    Operand tags = immediate(tag * BOTH_TAGS);
    if (tag == TAG_UNKNOWN) {
        emit_load(&c->as, SECOND_SCRATCH, tag_of(slot_memory(slot)), BYTE);
        emit_integer(&c->as, MULTIPLY, SECOND_SCRATCH, in_register(SECOND_SCRATCH), immediate(BOTH_TAGS));
        tags = in_register(SECOND_SCRATCH);
    }
    if (tag_has_payload(tag)) emit_store(&c->as, field, slot_payload(c, slot), WORD);
    emit_store(&c->as, tag_of(field), tags, TWO_BYTES);
}

static bool has_cell_at_hand(const Heap *heap, size_t bytes) {
    uint32_t size_class = size_class_of(bytes);
    return heap->free_cells[size_class] != NULL && heap->budget >= size_class_bytes[size_class];
}

#ifdef HAS_ADDRESS_SANITIZER
static MACHINE_CALL void unpoison(FreeCell *cell, size_t bytes) {
    if (cell != NULL) HEAP_UNPOISON(cell, bytes);
}
#endif

static Operand free_list(uint32_t size_class) {
    return offset_by(FIELD(VM, Vm, heap.free_cells), size_class * (int64_t)sizeof(FreeCell *));
}

// As heap_try_new_object. Leaves the color in SCRATCH, where a header has it.
static Register take_cell(Compiler *c, size_t bytes) {
    Assembler *as = &c->as;
    uint32_t size_class = size_class_of(bytes);
    Operand list = free_list(size_class);
#ifdef HAS_ADDRESS_SANITIZER
    emit_move(as, SCRATCH, list);
    CALL_PURE(c, unpoison, in_register(SCRATCH), immediate((int64_t)bytes));
#endif
    Register cell = register_take(c, false, NO_REGISTER);
    emit_move(as, cell, list);
    guard(c, words_are(in_register(cell), NOT_EQUAL, immediate(0)));
    emit_integer(as, SUBTRACT, SCRATCH, FIELD(VM, Vm, heap.budget), immediate(size_class_bytes[size_class]));
    guard(c, words_are(in_register(SCRATCH), AT_LEAST, immediate(0)));
    emit_store(as, FIELD(VM, Vm, heap.budget), in_register(SCRATCH), WORD);
    emit_store(as, list, FIELD(cell, FreeCell, next), WORD);
    emit_load(as, SCRATCH, FIELD(VM, Vm, heap.white), BYTE);
    emit_shift(as, SHIFT_LEFT, SCRATCH, in_register(SCRATCH), immediate(8 * offsetof(Object, color)));
    return cell;
}

// Writes the first word of `model`, with the color that take_cell has left.
static void store_header(Compiler *c, Register cell, const Object *model) {
    Payload word;
    memcpy(&word, model, sizeof word);
    emit_integer(&c->as, OR, SCRATCH, in_register(SCRATCH), immediate(word.integer));
    emit_store(&c->as, in_memory(cell, 0), in_register(SCRATCH), WORD);
}

// Writes the words of `model` to the cell, but with the pointers that it has to itself made right.
static void copy_model(Compiler *c, Register cell, const Table *model) {
    Assembler *as = &c->as;
    Payload words[sizeof(Table) / sizeof(Payload)];
    memcpy(words, model, sizeof words);
    store_header(c, cell, &model->header);
    emit_address(as, SCRATCH, FIELD(cell, Table, inline_slots));
    for (size_t index = 1; index < sizeof words / sizeof *words; index++) {
        Operand word =
            words[index].pointer == model->inline_slots ? in_register(SCRATCH) : immediate(words[index].integer);
        emit_store(as, in_memory(cell, (int64_t)(index * sizeof(Payload))), word, WORD);
    }
}

// The interpreter's cache says how many slots a table gets, and the general form changes that now and then.
static bool guard_site(Compiler *c) {
    Assembler *as = &c->as;
    uint32_t cache = instruction_x(c->word);
    if (c->attempt > 0 && c->vm->site_countdown < 0) return false;
    emit_move(as, SCRATCH, address_of((const uint8_t *)c->pc + 1));
    if (cache == 0) {
        guard(c, (Test){in_memory(SCRATCH, 0), EQUAL, immediate(0), BYTE});
        return false;
    }
    emit_load(as, SCRATCH, in_memory(SCRATCH, 0), BYTE);
    emit_shift(as, SHIFT_RIGHT, SCRATCH, in_register(SCRATCH), immediate(SITE_STATE_BITS));
    guard(c, words_are(in_register(SCRATCH), EQUAL, immediate(site_slot_count(c->word))));
    emit_update(as, ADD, FIELD(VM, Vm, site_countdown), -1, FOUR_BYTES);
    guard(c, (Test){FIELD(VM, Vm, site_countdown), AT_LEAST, immediate(0), FOUR_BYTES});
    return true;
}

bool compile_constructor(Compiler *c) {
    Opcode opcode = instruction_opcode(c->word);
    uint32_t first = slot_a(c), value_count = opcode == OP_NEW_TABLE ? 0 : instruction_b(c->word);
    uint32_t slot_count = opcode == OP_NEW_ARRAY ? value_count : site_slot_count(c->word);
    if (value_count > MAX_INLINED_VALUES || c->attempt >= SIZED_ATTEMPTS) return false;
    if (c->attempt > 0 && !has_cell_at_hand(&c->vm->heap, table_bytes(slot_count))) return false;
    if (opcode != OP_NEW_ARRAY && !guard_site(c)) return false;

    Table model = {.header.tag = TAG_TABLE};
    table_initialize(c->vm, &model.header, slot_count);
    if (opcode == OP_NEW_ARRAY) table_use_inline_array(&model);
    if (opcode == OP_NEW_RECORD) table_fill_record(&model, instruction_shape(c->pc, 1), NULL, 0);
    if (opcode == OP_NEW_TABLE) model.node_budget = (uint16_t)round_up_to_power_of_two(instruction_c(c->word));
    Register cell = take_cell(c, table_bytes(slot_count));
    copy_model(c, cell, &model);
    for (uint32_t index = 0; index < value_count; index++) {
        Operand value = offset_by(FIELD(cell, Table, inline_slots), index * (int64_t)sizeof(Value));
        (opcode == OP_NEW_RECORD ? initialize_field : slot_store)(c, value, first + index);
    }
    slot_set_register(c, first, TAG_TABLE, cell);
    slot_learn(c, first, (Payload){.pointer = model.shape}, SLOT_HAS_NO_METATABLE);
    return go_on(c);
}

// ---- Closures ----

// A cell for the upvalue is known to be at hand.
static MACHINE_CALL Upvalue *capture(const Vm *vm, Value *slot) {
    return upvalue_capture(vm->running, slot);
}

// Guards that the upvalues can be made once the closure has been, with no collection.
static void guard_upvalue_cells(Compiler *c, uint32_t count, size_t closure_bytes) {
    uint32_t size_class = size_class_of(sizeof(Upvalue)), closure_class = size_class_of(closure_bytes);
    int64_t bytes = (int64_t)count * size_class_bytes[size_class] + size_class_bytes[closure_class];
    guard(c, words_are(FIELD(VM, Vm, heap.budget), AT_LEAST, immediate(bytes)));
    Operand next = free_list(size_class);
    for (uint32_t index = 0; index < count + (size_class == closure_class); index++) {
        emit_move(&c->as, SCRATCH, next);
        guard(c, words_are(in_register(SCRATCH), NOT_EQUAL, immediate(0)));
        next = FIELD(SCRATCH, FreeCell, next);
    }
}

// As lua_closure_instantiate.
bool compile_closure(Compiler *c) {
    enum { MAX_CAPTURES = 4 };
    Assembler *as = &c->as;
    Prototype *child = present_prototype(c)->children[instruction_j(c->word)];
    uint32_t count = child->upvalue_count, captures = 0, slot = slot_a(c);
    for (uint32_t index = 0; index < count; index++) captures += child->upvalues[index].is_register;
    if (c->attempt > 0 || count > MAX_INLINED_VALUES || captures > MAX_CAPTURES) return false;
    size_t bytes = sizeof(LuaClosure) + count * sizeof(Upvalue *);
    if (captures > 0) guard_upvalue_cells(c, captures, bytes);
    Register cell = take_cell(c, bytes);
    LuaClosure model = {.header = {.tag = TAG_LUA_CLOSURE, .extra = (uint8_t)count}};
    lua_closure_initialize(&model, child);
    store_header(c, cell, &model.header);
    emit_store(as, FIELD(cell, LuaClosure, prototype), address_of(child), WORD);
    if (captures < count) emit_move(as, SCRATCH, slot_operand(c, FUNCTION_SLOT));
    for (uint32_t index = 0; index < count; index++) {
        const UpvalueInfo *info = &child->upvalues[index];
        if (!info->is_register) emit_store(as, upvalue_of(cell, index), upvalue_of(SCRATCH, info->index), WORD);
    }
    slot_set_register(c, slot, TAG_LUA_CLOSURE, cell);
    slot_learn(c, slot, (Payload){.pointer = child}, 0);
    for (uint32_t index = 0; index < count; index++) {
        if (!child->upvalues[index].is_register) continue;
        uint32_t captured = slot_of_register(c, child->upvalues[index].index);
        slot_write_back(c, captured);
        CALL_PURE(c, capture, in_register(VM), slot_memory(captured));
        emit_store(as, upvalue_of(slot_register(c, slot), index), in_register(SCRATCH), WORD);
    }
    return go_on(c);
}
