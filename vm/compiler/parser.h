// The state of a compilation, and what the parser's files share.
//
// The parser reads a statement at a time. It builds trees for the statement's expressions, has them generated, and
// frees them, so memory follows the largest statement and not the size of the chunk. Anything here can collect and
// raise.
#ifndef TYCHO_VM_COMPILER_PARSER_H
#define TYCHO_VM_COMPILER_PARSER_H

#include "vm/compiler/generate.h"

enum {
    MAX_LOCALS = 200, // in scope in one function
    MAX_UPVALUES = 255,
    MAX_LABELS = INT16_MAX, // in scope, and likewise gotos that wait for their label
};

typedef enum ONE_BYTE_ENUM {
    VARIABLE_PLAIN,
    VARIABLE_READ_ONLY,
    VARIABLE_TO_CLOSE,
    VARIABLE_CONSTANT, // its value is known, so it has no register and no LocalInfo
} VariableKind;

typedef struct Variable {
    String *visible_name; // NULL from its declaration until its scope begins
    String *name;
    union {
        Payload as; // of a constant
        struct {
            uint32_t register_index;
            uint32_t info_index;
        };
    };
    Tag tag; // of a constant
    VariableKind kind;
    bool is_captured;
} Variable;

// An upvalue of the function being compiled.
typedef struct Capture {
    UpvalueInfo info;
    uint32_t variable;
} Capture;

// A label, or a goto that waits for one. A break is a goto without a name.
typedef struct Label {
    String *name;
    uint32_t previous; // the position, from 1, of the one before it in its bucket; or 0
    int32_t line;
    uint32_t variable_count; // those in scope there, in this and the enclosing functions
    uint32_t register_count;
    union {
        uint32_t offset; // of a label
        JumpList jumps;  // of a goto
    };
    bool needs_close; // a goto that leaves the scope of a variable that must be closed
    bool has_landed;
} Label;

// A stack of labels or of gotos. Those whose names share a bucket are chained, newest first.
typedef struct LabelStack {
    VECTOR(Label) list;
    uint32_t live_count; // leaves out the gotos that have landed
    uint32_t *buckets;   // positions from 1, or 0; NULL until the first push
} LabelStack;

// What was in scope where a block began.
typedef struct Block {
    struct Block *outer; // in the same function
    uint32_t variable_count;
    uint32_t register_count;
    uint32_t label_count;
    uint32_t goto_count;
} Block;

// One for each depth of nested functions; a later function at the same depth reuses it.
typedef struct FunctionScope {
    Emitter emitter;
    struct FunctionScope *outer;
    struct FunctionScope *inner;
    Block *block;
    Block body;
    uint32_t register_count; // of the locals in scope; the rest are scratch
    uint32_t captured_count; // of the locals in scope, those that a closure has captured so far
    uint32_t to_close_count; // and those that are to be closed
    int32_t first_line;
    uint8_t parameter_count;
    bool is_vararg;
    bool has_captured;
    bool has_backward_goto;
    VECTOR(Capture) captures;
    VECTOR(LocalInfo) locals;
    VECTOR(Prototype *) children;
    VECTOR(uint32_t) open_returns; // the offsets of returns and tail calls that do not close upvalues, as yet
} FunctionScope;

typedef struct Parser {
    Lexer lexer;
    FunctionScope *function;
    FunctionScope *main_function;
    uint32_t depth; // counts on from the VM's C depth
    JumpReach jump_reach;
    bool is_rereading; // some deferred fields
    // The generator finds that a statement needs too many registers only at its end. So the parser counts those that
    // the parts read so far will hold, and notes the token at which they first ran out, for the message.
    uint32_t held_count;
    Lexer out_of_registers; // its workspace is NULL until then
    String *environment_name;
    VECTOR(Variable) variables;
    LabelStack labels;
    LabelStack gotos;
    Workspace workspace;
} Parser;

// scope.c

// Throws the error for having more of `what` than `limit` in `function`.
NO_RETURN COLD void parser_fail_limit(Parser *parser, const FunctionScope *function, const char *what, int limit);

// Throws a run-time error, as lua5.4 does for a limit that is not the language's own.
NO_RETURN COLD void parser_fail_resource(Parser *parser, const char *message);

void scope_begin_function(Parser *parser, int32_t first_line);
Prototype *scope_end_function(Parser *parser);
void scope_free(Parser *parser, Vm *vm);

// Gives the main function its _ENV.
void scope_declare_environment(Parser *parser);

void scope_begin_block(Parser *parser, Block *block);

// Says whether a variable of the current block must be closed.
bool scope_block_needs_close(const Parser *parser);

// Ends the current block. If `closes`, that includes closing those of its variables that need it.
void scope_end_block(Parser *parser, bool closes);

// The result is valid until the next declaration.
Variable *scope_declare(Parser *parser, String *name, VariableKind kind);

// Begins the scope of `count` declared variables from `first`, whose values are in the next registers.
void scope_activate(Parser *parser, uint32_t first, uint32_t count);

// Makes the leaf `out` stand for the variable `name`. Returns false if there is none, so that it is a global.
bool scope_resolve(Parser *parser, String *name, Expression *out);

// control_flow.c

// Drops the labels of the current block, and has the gotos that still wait start from outside it.
void flow_end_block(Parser *parser, bool needs_close);
void flow_free(Parser *parser, Vm *vm);

// Returns the label of that name that is in scope in this function, or NULL.
const Label *flow_find_label(const Parser *parser, const String *name);

// `ends_block`: nothing but labels follows, so the block's variables count as out of scope already.
void flow_add_label(Parser *parser, String *name, int32_t line, bool ends_block);

// Has `jumps` wait for the label `name`, or for the end of the loop if that is NULL.
void flow_add_forward_goto(Parser *parser, String *name, int32_t line, JumpList jumps);
void flow_emit_backward_goto(Parser *parser, const Label *label);

// To be called once a loop that starts at `start` has jumped back, while its variables are still in scope.
void flow_note_loop(Parser *parser, uint32_t start);

// Lands the breaks among the gotos from `first_goto`. Returns true if it had to close from the current register up.
bool flow_land_breaks(Parser *parser, uint32_t first_goto);

// Emits a return of `count` values from register `first`, or of ALL_VALUES.
void flow_emit_return(Parser *parser, uint32_t first, int count);

// Returns the results of the call that was just emitted, by a tail call if nothing is left to close after it.
void flow_emit_tail_call(Parser *parser);

// Emits the final return, and fails if a goto is still waiting.
void flow_end_function(Parser *parser);

// parse_expression.c

Expression *parse_expression(Parser *parser);

// A name or a parenthesized expression, with its fields, indexes and calls.
Expression *parse_suffixed_expression(Parser *parser);

// Returns the first of a list. The last is settled on the line where it ends.
Expression *parse_expression_list(Parser *parser);

Expression *parse_variable(Parser *parser);

// Takes the current token, a string or a name, as a constant.
Expression *parse_string(Parser *parser);

// Reads `[key]`.
Expression *parse_key(Parser *parser);

// Reads `.name` or `:name` as a step of `kind`.
Expression *parse_named_step(Parser *parser, ExpressionKind kind, Expression *left);

// Notes that the value is put to use now. Returns `expression`.
Expression *parser_settle(const Parser *parser, Expression *expression);

// function_names.c

// If `value` is a function, gives it this name. If it is a constructor, the name becomes the owner of its functions.
void parser_name_function(Parser *parser, const Expression *value, String *name);

// Likewise, after the variable or field that `value` is assigned to, with as much of the path as is plain names.
void parser_name_after_target(Parser *parser, const Expression *value, const Expression *target, bool is_method);

// Names the functions among a call's arguments after its callee and its first string: `get("/user") callback`.
void parser_name_callbacks(Parser *parser, const Expression *call);

// parse_table.c

Expression *parse_table(Parser *parser);

// parse_statement.c

void parse_statements(Parser *parser);

// Reads from the parameters to the `end`.
Expression *parse_function_body(Parser *parser, int32_t first_line, int32_t column, bool is_method);

ALWAYS_INLINE void parser_enter(Parser *parser) {
    if (UNLIKELY(++parser->depth >= MAX_C_DEPTH)) parser_fail_resource(parser, "C stack overflow");
}

ALWAYS_INLINE void parser_leave(Parser *parser) {
    parser->depth--;
}

ALWAYS_INLINE void parser_hold_register(Parser *parser) {
    if (UNLIKELY(++parser->held_count + parser->function->register_count >= MAX_REGISTERS) &&
        parser->out_of_registers.workspace == NULL)
        parser->out_of_registers = parser->lexer;
}

// For an operand, which takes none if it is a constant or a local.
ALWAYS_INLINE void parser_hold_operand(Parser *parser, const Expression *operand) {
    if (operand->kind > EXPRESSION_REGISTER) parser_hold_register(parser);
}

ALWAYS_INLINE int32_t parser_column(const Parser *parser) {
    ptrdiff_t column = parser->lexer.token.start - parser->lexer.line_start;
    return column < INT32_MAX ? (int32_t)column : INT32_MAX;
}

// Allocates the first `bytes` of an expression, with the fields that all kinds have filled in.
ALWAYS_INLINE Expression *parser_new_expression(Parser *parser, ExpressionKind kind, size_t bytes) {
    Expression *expression = arena_allocate(&parser->workspace, bytes);
    expression->kind = kind;
    expression->opcode = 0;
    expression->is_negated = false;
    expression->is_parenthesized = false;
    expression->line = parser->lexer.previous_line;
    expression->next = NULL;
    return expression;
}

#endif
