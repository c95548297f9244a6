// Generates table constructors.
//
// A small record or array has its values evaluated first, and is then made whole by one instruction. Any other table
// is made empty and then filled.
#include "vm/compiler/generate.h"

// Items wait in registers until there are this many. Programs can see this number: a `[1] = x` field overrides an
// earlier item only if that has been stored.
enum { ITEMS_PER_STORE = 50 };

// A function whose records need more new shapes than this is taken for a data file of dictionaries. Their keys do not
// repeat, so each would have a chain of shapes to itself.
enum { MAX_NEW_SHAPES_PER_FUNCTION = 4096 };

// A table that is being filled, in register `base`. The waiting items are in the registers above it.
struct TableFill {
    Emitter *emitter;
    uint32_t base;
    uint32_t stored_count;
    uint32_t waiting_count;
    bool is_dictionary; // it will be a hash, so caches would be of no use
};

static bool ends_open(const Expression *field) {
    return field->next == NULL && expression_is_open(field);
}

// If the latest two instructions only repeat a value and then a key, on one line, makes them one.
static void join_repeated_field(Emitter *emitter, uint32_t table) {
    Instruction *load = emitter->code.items + emitter->last_offset - 1;
    if (instruction_opcode(load[0]) != OP_LOAD_CONSTANT_AGAIN || instruction_opcode(load[1]) != OP_INIT_FIELD_AGAIN ||
        emitter->lines.items[emitter->lines.count - 1].offset == emitter->last_offset)
        return;
    *load = make_rnn(OP_INIT_FIELD_BOTH_AGAIN, table, instruction_c(load[0]), instruction_c(load[1]) - 1);
    emitter->code.count = emitter->last_offset--;
}

static void generate_dictionary_field(Emitter *emitter, const Expression *field, uint32_t table, uint32_t scratch) {
    const Expression *value = field->right;
    uint32_t start = emitter->code.count;
    bool is_small_constant =
        value->kind == EXPRESSION_CONSTANT && value->tag <= TAG_INTEGER && value->as.bits <= UINT16_MAX;
    Instruction word = is_small_constant
                           ? with_x(make_rnn(OP_INIT_FIELD_CONSTANT, table, (uint32_t)value->as.bits, 0), value->tag)
                           : make_rr(OP_INIT_FIELD, generate_operand(emitter, value, &scratch), table);
    emit_with_shared_constant(emitter, field->line, word, (Payload){.string = field->field_name});
    if (value->kind == EXPRESSION_CONSTANT && emitter->last_offset == start + 1) join_repeated_field(emitter, table);
}

static void generate_keyed_field(Emitter *emitter, const Expression *field, uint32_t table, uint32_t scratch) {
    Place place = {OP_GET_FIELD, OP_SET_FIELD, table, .key = field->field_name};
    if (field->kind == EXPRESSION_KEYED_FIELD) {
        Expression holder = register_expression(table, field->line);
        place =
            generate_place(emitter, &(Expression){.kind = EXPRESSION_INDEX, .right = field->left}, &holder, &scratch);
    }
    generate_store(emitter, &place, field->right, scratch, field->line);
}

// A count of 0 stores all up to the top of the stack.
static void store_items(TableFill *fill, uint32_t count, int32_t line) {
    emit_with_constant(fill->emitter, line, make_rnn(OP_SET_LIST, fill->base, count, 0),
                       (Payload){.integer = fill->stored_count});
    fill->stored_count += count;
    fill->waiting_count = 0;
}

static void generate_field(TableFill *fill, const Expression *field) {
    uint32_t scratch = fill->base + 1 + fill->waiting_count;
    if (field->kind == EXPRESSION_DEFERRED_FIELDS) {
        deferred_fields_visit(field->deferred, generate_field, fill);
    } else if (field_is_item(field)) {
        generate_value(fill->emitter, field, scratch, scratch);
        if (++fill->waiting_count == ITEMS_PER_STORE) store_items(fill, ITEMS_PER_STORE, field->line);
    } else if (fill->is_dictionary && field->kind == EXPRESSION_NAMED_FIELD) {
        generate_dictionary_field(fill->emitter, field, fill->base, scratch);
    } else {
        generate_keyed_field(fill->emitter, field, fill->base, scratch);
    }
}

static bool may_make_shapes(const Emitter *emitter) {
    return emitter->new_shape_count < MAX_NEW_SHAPES_PER_FUNCTION &&
           emitter->workspace->L->vm->transitions.count < MAX_SHAPES;
}

static void generate_filled_table(Emitter *emitter, const Expression *table, uint32_t base) {
    if (table->item_count <= UINT16_MAX && table->keyed_count <= UINT16_MAX) {
        emit(emitter, table->own_line, make_rnn(OP_NEW_TABLE, base, table->item_count, table->keyed_count));
    } else {
        emit_with_constant(emitter, table->own_line, make_r(OP_NEW_LARGE_TABLE, base),
                           (Payload){.bits = (uint64_t)table->item_count << 32 | table->keyed_count});
    }
    TableFill fill = {.emitter = emitter, .base = base};
    fill.is_dictionary = table->keyed_count > MAX_SHAPE_FIELDS || !may_make_shapes(emitter);
    const Expression *field = table->fields;
    for (; field != NULL && !ends_open(field); field = field->next) generate_field(&fill, field);
    if (field != NULL) {
        generate_results(emitter, field, base + 1 + fill.waiting_count, ALL_VALUES);
        store_items(&fill, 0, table->last_line);
    } else if (fill.waiting_count > 0) {
        store_items(&fill, fill.waiting_count, table->last_line);
    }
}

static bool is_small_array(const Expression *table) {
    if (table->keyed_count > 0 || table->item_count == 0 || table->item_count > MAX_ARRAY_CONSTRUCTOR_ITEMS)
        return false;
    const Expression *last = table->fields;
    while (last->next != NULL) last = last->next;
    return !ends_open(last);
}

Shape *record_find_shape(Emitter *emitter, const Expression *table) {
    Workspace *workspace = emitter->workspace;
    if (table->keyed_count == 0 || table->keyed_count > MAX_SHAPE_FIELDS || table->item_count > 0) return NULL;
    Shape *shape = workspace->L->vm->empty_shape;
    for (const Expression *field = table->fields; field != NULL && shape != NULL; field = field->next) {
        if (field->kind != EXPRESSION_NAMED_FIELD || shape_find(shape, field->field_name) != NO_SLOT) return NULL;
        if (shape_find_child(workspace->L->vm, shape, field->field_name) == NULL) {
            if (!may_make_shapes(emitter)) return NULL;
            emitter->new_shape_count++;
        }
        shape = shape_add_key(workspace->L, shape, field->field_name, KEY_FROM_CONSTRUCTOR);
    }
    if (shape != NULL) workspace_keep_shape(workspace, shape);
    return shape;
}

static void generate_record(Emitter *emitter, const Expression *table, Shape *shape, uint32_t base) {
    uint32_t next = base;
    int32_t line = table->own_line;
    emit_line_mark(emitter, line);
    for (const Expression *field = table->fields; field != NULL; field = field->next, next++) {
        generate_value(emitter, field->right, next, next);
        line = field->line;
        emit_line_mark(emitter, line);
    }
    emit_with_constant(emitter, line, make_rnn(OP_NEW_RECORD, base, next - base, 0), (Payload){.pointer = shape});
}

// A record's values take a register each. If that proves too many, the outermost record starts over without records.
static void generate_outermost_record(Emitter *emitter, const Expression *table, Shape *shape, uint32_t base) {
    Checkpoint start = emitter_save(emitter);
    emitter->is_in_record = true;
    generate_record(emitter, table, shape, base);
    emitter->is_in_record = false;
    if (emitter->register_need < MAX_REGISTERS) return;
    emitter_restore(emitter, &start);
    emitter->saves_registers = true;
    generate_filled_table(emitter, table, base);
    emitter->saves_registers = false;
}

void generate_table(Emitter *emitter, const Expression *table, uint32_t scratch) {
    emitter_need_registers(emitter, scratch + 1);
    if (is_small_array(table)) {
        emit_line_mark(emitter, table->own_line);
        generate_list(emitter, table->fields, scratch);
        emit(emitter, table->last_line, make_rnn(OP_NEW_ARRAY, scratch, table->item_count, 0));
        return;
    }
    Shape *shape = emitter->saves_registers ? NULL : record_find_shape(emitter, table);
    if (shape == NULL)
        generate_filled_table(emitter, table, scratch);
    else if (emitter->is_in_record)
        generate_record(emitter, table, shape, scratch);
    else
        generate_outermost_record(emitter, table, shape, scratch);
}
