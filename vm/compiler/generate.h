// Generates code for expression trees.
//
// There is no register allocator. Every function is told the first free register, `scratch`, and may use that one and
// all above it. A `target` is either `scratch` or a local's register, and a local is written only by the last
// instruction to run, so the expression may still read it. Anything here can collect and raise.
#ifndef TYCHO_VM_COMPILER_GENERATE_H
#define TYCHO_VM_COMPILER_GENERATE_H

#include "vm/compiler/emitter.h"
#include "vm/compiler/tree.h"

enum { ALL_VALUES = -1 };

// generate_value.c

void generate_value(Emitter *emitter, const Expression *expression, uint32_t target, uint32_t scratch);

// Returns a register that holds the value. If that is `*scratch`, moves `*scratch` past it.
ALWAYS_INLINE uint32_t generate_operand(Emitter *emitter, const Expression *expression, uint32_t *scratch) {
    if (expression->kind == EXPRESSION_REGISTER) {
        if (expression->index == *scratch) ++*scratch;
        return expression->index;
    }
    generate_value(emitter, expression, *scratch, *scratch);
    return (*scratch)++;
}

// Leaves `wanted` values of a call or `...`, or ALL_VALUES, from `scratch` up.
void generate_results(Emitter *emitter, const Expression *expression, uint32_t scratch, int wanted);

// Leaves the values of a list from `scratch` up. Returns their number, or ALL_VALUES if the last is open.
int generate_list(Emitter *emitter, const Expression *list, uint32_t scratch);

// Likewise, but drops values or adds nils, on `line`, to leave exactly `wanted`.
void generate_adjusted_list(Emitter *emitter, const Expression *list, uint32_t scratch, uint32_t wanted, int32_t line);

// generate_branch.c

// Jumps, by `jumps`, if the truth of `expression` is `when`.
void generate_branch(Emitter *emitter, const Expression *expression, bool when, JumpList *jumps, uint32_t scratch);

void generate_logical(Emitter *emitter, const Expression *expression, uint32_t target, uint32_t scratch);

// `left` stands in for the step's own left operand.
void generate_comparison(Emitter *emitter, const Expression *step, const Expression *left, uint32_t target,
                         uint32_t scratch);

// generate_access.c

// Somewhere that a value can be read from or stored, with its table and key already evaluated.
typedef struct Place {
    Opcode load;
    Opcode store;
    uint32_t holder; // the register or the upvalue that is the variable, or that holds the table
    union {
        uint32_t key_index; // a register, or for an item the key itself
        String *key;
    };
} Place;

// `expression` is a variable, or a field or index of `left`. Moves `*scratch` past the registers that the place keeps.
Place generate_place(Emitter *emitter, const Expression *expression, const Expression *left, uint32_t *scratch);
void generate_load(Emitter *emitter, const Place *place, uint32_t target, int32_t line);

// Stores the value of `expression` on `line`.
void generate_store(Emitter *emitter, const Place *place, const Expression *expression, uint32_t scratch, int32_t line);

// `line` is that of the last token.
void generate_assignment(Emitter *emitter, const Expression *targets, const Expression *values, uint32_t scratch,
                         int32_t line);

// generate_table.c

// Leaves the table in `scratch`.
void generate_table(Emitter *emitter, const Expression *table, uint32_t scratch);

// Returns NULL unless the fields are few, and all have different names, and a shape is to be had.
Shape *record_find_shape(Emitter *emitter, const Expression *table);

// The parser's one service to the generator: builds the tree of each field again, for as long as `visit` runs.
typedef struct TableFill TableFill;
typedef void (*FieldVisitor)(TableFill *fill, const Expression *field);
void deferred_fields_visit(const DeferredFields *deferred, FieldVisitor visit, TableFill *fill);

ALWAYS_INLINE Expression register_expression(uint32_t index, int32_t line) {
    return (Expression){.kind = EXPRESSION_REGISTER, .line = line, .index = index};
}

// True of an integer that fits in J.
ALWAYS_INLINE bool expression_is_immediate(const Expression *expression) {
    return expression_has_tag(expression, TAG_INTEGER) && expression->as.integer >= -MAX_JUMP &&
           expression->as.integer <= MAX_JUMP;
}

ALWAYS_INLINE Expression string_expression(String *string, int32_t line) {
    return (Expression){.kind = EXPRESSION_CONSTANT, .tag = string->header.tag, .line = line, .as.string = string};
}

#endif
