// The tree of an expression. Statements have none: the parser generates each as soon as it has read its expressions.
//
// Invariants:
//   - Names are already resolved, and constants folded.
//   - The `left` operand of a step points back to it through `next`, so a chain of any length is walked without
//     recursion: down by `left`, then up by `next`. All other nesting is limited by the parser.
//   - Generating code does not change a tree, so it can be done twice.
#ifndef TYCHO_VM_COMPILER_TREE_H
#define TYCHO_VM_COMPILER_TREE_H

#include "vm/bytecode/opcodes.h"

typedef enum ONE_BYTE_ENUM {
    // Leaves.
    EXPRESSION_CONSTANT,
    EXPRESSION_REGISTER, // a local variable, or a value that the generator has at hand
    EXPRESSION_UPVALUE,
    // Other operands.
    EXPRESSION_VARARG,
    EXPRESSION_FUNCTION,
    EXPRESSION_TABLE,
    EXPRESSION_AND, // of the list from `left` to `right`
    EXPRESSION_OR,
    // Steps, which do something to `left`.
    EXPRESSION_FIELD, // indexed by the string `key`
    EXPRESSION_INDEX,
    EXPRESSION_METHOD, // looks up `key` for the call that is its next step
    EXPRESSION_CALL,   // with the list of arguments at `right`
    EXPRESSION_UNARY,
    EXPRESSION_ARITHMETIC,
    EXPRESSION_CONCAT,
    EXPRESSION_COMPARISON,
    // In the list of a table's fields, where any other kind is an item. The value is `right`.
    EXPRESSION_NAMED_FIELD,     // its key is the short string `field_name`
    EXPRESSION_KEYED_FIELD,     // its key is `left`
    EXPRESSION_DEFERRED_FIELDS, // stands for several fields, none of them the last, whose trees were not kept
} ExpressionKind;

// In the order of the opcodes that compare with an integer.
typedef enum ONE_BYTE_ENUM {
    RELATION_EQUAL,
    RELATION_LESS,
    RELATION_AT_MOST,
    RELATION_GREATER,
    RELATION_AT_LEAST,
} Relation;

typedef struct Expression Expression;
typedef struct DeferredFields DeferredFields;

// Only as much of this is allocated as the kind uses.
struct Expression {
    ExpressionKind kind;
    union {
        Tag tag;           // of a constant
        uint8_t opcode;    // of a unary or arithmetic step, in its form that takes registers
        Relation relation; // of a comparison
        bool is_global;    // a field of _ENV that was written as a bare name
    };
    bool is_negated;       // a comparison
    bool is_parenthesized; // so it has one value, and cannot be assigned to
    // The line that the parser had reached when it put the value to use. As in lua5.4, loading a variable counts
    // as running that line, and so does moving or testing any value.
    int32_t line;
    Expression *next; // in a list, or up a chain
    union {
        Payload as; // a constant; zero for nil and the booleans
        struct {
            uint32_t index;    // of a register, an upvalue or a child function
            uint32_t variable; // which variable a register or an upvalue is
        };
        Expression *left;
        Expression *fields;
        String *field_name;
        DeferredFields *deferred;
    };
    union {
        Expression *right;
        String *key;
        struct {
            uint32_t item_count; // of a table
            uint32_t keyed_count;
        };
    };
    // The line of the node's own instruction: that of an operator, a call's arguments, a function's `end`, the token
    // before `{` or `...`, or the first use of a field.
    int32_t own_line;
    int32_t last_line; // of a table's `}`
};

enum {
    LEAF_BYTES = offsetof(Expression, right),
    PAIR_BYTES = offsetof(Expression, own_line), // a table's fields, `and` and `or`
};

ALWAYS_INLINE bool expression_is_step(const Expression *expression) {
    return expression->kind >= EXPRESSION_FIELD;
}

ALWAYS_INLINE bool field_is_item(const Expression *field) {
    return field->kind < EXPRESSION_NAMED_FIELD;
}

// True of a call or `...` that gives all its values when it ends a list.
ALWAYS_INLINE bool expression_is_open(const Expression *expression) {
    return (expression->kind == EXPRESSION_CALL || expression->kind == EXPRESSION_VARARG) &&
           !expression->is_parenthesized;
}

ALWAYS_INLINE bool expression_has_tag(const Expression *expression, Tag tag) {
    return expression->kind == EXPRESSION_CONSTANT && expression->tag == tag;
}

ALWAYS_INLINE bool expression_is_number(const Expression *expression) {
    return expression_has_tag(expression, TAG_INTEGER) || expression_has_tag(expression, TAG_FLOAT);
}

ALWAYS_INLINE bool expression_is_string(const Expression *expression) {
    return expression->kind == EXPRESSION_CONSTANT && tag_is_object(expression->tag);
}

#endif
