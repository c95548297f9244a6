// Making tables, from the heap's free cells. See instructions.h.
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

// As heap_try_new_object. Leaves the color in SCRATCH, where a header has it.
static Register take_cell(Compiler *c, size_t bytes) {
    Assembler *as = &c->as;
    uint32_t size_class = size_class_of(bytes);
    Operand list = offset_by(FIELD(VM, Vm, heap.free_cells), size_class * (int64_t)sizeof(FreeCell *));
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

// Writes the words of `model` to the cell, but with the pointers that it has to itself made right.
static void copy_model(Compiler *c, Register cell, const Table *model) {
    Assembler *as = &c->as;
    Payload words[sizeof(Table) / sizeof(Payload)];
    memcpy(words, model, sizeof words);
    emit_integer(as, OR, SCRATCH, in_register(SCRATCH), immediate(words[0].integer));
    emit_store(as, in_memory(cell, 0), in_register(SCRATCH), WORD);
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
