// Parses expressions into trees, resolving names and folding constants on the way.
#include "vm/compiler/parser.h"

#include "vm/object/arithmetic.h"

typedef enum ONE_BYTE_ENUM {
    PRECEDENCE_NONE,
    PRECEDENCE_OR,
    PRECEDENCE_AND,
    PRECEDENCE_COMPARISON,
    PRECEDENCE_BIT_OR,
    PRECEDENCE_BIT_XOR,
    PRECEDENCE_BIT_AND,
    PRECEDENCE_SHIFT,
    PRECEDENCE_CONCAT,
    PRECEDENCE_SUM,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_UNARY,
    PRECEDENCE_POWER,
} Precedence;

typedef struct Operator {
    Precedence precedence;
    ExpressionKind kind;
    uint8_t detail; // an opcode or a relation
    bool is_negated;
} Operator;

static const Operator binary_operators[TOKEN_COUNT] = {
    [TOKEN_OR] = {PRECEDENCE_OR, EXPRESSION_OR, 0, false},
    [TOKEN_AND] = {PRECEDENCE_AND, EXPRESSION_AND, 0, false},
    [TOKEN_EQUAL] = {PRECEDENCE_COMPARISON, EXPRESSION_COMPARISON, RELATION_EQUAL, false},
    [TOKEN_NOT_EQUAL] = {PRECEDENCE_COMPARISON, EXPRESSION_COMPARISON, RELATION_EQUAL, true},
    [TOKEN_LESS] = {PRECEDENCE_COMPARISON, EXPRESSION_COMPARISON, RELATION_LESS, false},
    [TOKEN_AT_MOST] = {PRECEDENCE_COMPARISON, EXPRESSION_COMPARISON, RELATION_AT_MOST, false},
    [TOKEN_GREATER] = {PRECEDENCE_COMPARISON, EXPRESSION_COMPARISON, RELATION_GREATER, false},
    [TOKEN_AT_LEAST] = {PRECEDENCE_COMPARISON, EXPRESSION_COMPARISON, RELATION_AT_LEAST, false},
    [TOKEN_BAR] = {PRECEDENCE_BIT_OR, EXPRESSION_ARITHMETIC, OP_BIT_OR, false},
    [TOKEN_TILDE] = {PRECEDENCE_BIT_XOR, EXPRESSION_ARITHMETIC, OP_BIT_XOR, false},
    [TOKEN_AMPERSAND] = {PRECEDENCE_BIT_AND, EXPRESSION_ARITHMETIC, OP_BIT_AND, false},
    [TOKEN_SHIFT_LEFT] = {PRECEDENCE_SHIFT, EXPRESSION_ARITHMETIC, OP_SHIFT_LEFT, false},
    [TOKEN_SHIFT_RIGHT] = {PRECEDENCE_SHIFT, EXPRESSION_ARITHMETIC, OP_SHIFT_RIGHT, false},
    [TOKEN_CONCAT] = {PRECEDENCE_CONCAT, EXPRESSION_CONCAT, 0, false},
    [TOKEN_PLUS] = {PRECEDENCE_SUM, EXPRESSION_ARITHMETIC, OP_ADD, false},
    [TOKEN_MINUS] = {PRECEDENCE_SUM, EXPRESSION_ARITHMETIC, OP_SUBTRACT, false},
    [TOKEN_STAR] = {PRECEDENCE_PRODUCT, EXPRESSION_ARITHMETIC, OP_MULTIPLY, false},
    [TOKEN_SLASH] = {PRECEDENCE_PRODUCT, EXPRESSION_ARITHMETIC, OP_DIVIDE, false},
    [TOKEN_DOUBLE_SLASH] = {PRECEDENCE_PRODUCT, EXPRESSION_ARITHMETIC, OP_FLOOR_DIVIDE, false},
    [TOKEN_PERCENT] = {PRECEDENCE_PRODUCT, EXPRESSION_ARITHMETIC, OP_MODULO, false},
    [TOKEN_CARET] = {PRECEDENCE_POWER, EXPRESSION_ARITHMETIC, OP_POWER, false},
};

static bool is_logical(const Expression *expression) {
    return expression->kind == EXPRESSION_AND || expression->kind == EXPRESSION_OR;
}

Expression *parser_settle(const Parser *parser, Expression *expression) {
    // The last operand of `and` or `or` is the result. If it is a constant or a local, nothing has loaded it yet.
    Expression *last = expression;
    while (is_logical(last)) last = last->right;
    if (last->kind <= EXPRESSION_REGISTER) last->line = parser->lexer.previous_line;
    // Parentheses have loaded what they enclose.
    bool is_access = expression->kind == EXPRESSION_FIELD || expression->kind == EXPRESSION_INDEX;
    if (is_access && !expression->is_parenthesized) expression->own_line = parser->lexer.previous_line;
    if (expression->kind != EXPRESSION_UPVALUE || !expression->is_parenthesized)
        expression->line = parser->lexer.previous_line;
    return expression;
}

static Expression *new_step(Parser *parser, ExpressionKind kind, Expression *left) {
    Expression *step = parser_new_expression(parser, kind, sizeof(Expression));
    step->left = left;
    left->next = step;
    return step;
}

// Takes the current token as a constant.
static Expression *parse_constant(Parser *parser, Tag tag, Payload payload) {
    lexer_advance(&parser->lexer);
    Expression *constant = parser_new_expression(parser, EXPRESSION_CONSTANT, LEAF_BYTES);
    constant->tag = tag;
    constant->as = payload;
    return constant;
}

Expression *parse_string(Parser *parser) {
    Payload string = parser->lexer.token.as;
    return parse_constant(parser, string.object->tag, string);
}

Expression *parse_variable(Parser *parser) {
    String *name = lexer_expect_name(&parser->lexer);
    Expression *leaf = parser_new_expression(parser, EXPRESSION_REGISTER, LEAF_BYTES);
    if (scope_resolve(parser, name, leaf)) return leaf;
    scope_resolve(parser, parser->environment_name, leaf);
    Expression *global = new_step(parser, EXPRESSION_FIELD, leaf);
    global->key = name;
    global->is_global = true;
    return global;
}

static Expression *parse_list(Parser *parser) {
    Expression *first = parse_expression(parser);
    Expression *last = first;
    while (lexer_accept(&parser->lexer, TOKEN_COMMA)) {
        parser_settle(parser, last);
        parser_hold_register(parser);
        last = last->next = parse_expression(parser);
    }
    parser_settle(parser, last);
    return first;
}

Expression *parse_expression_list(Parser *parser) {
    Expression *first = parse_list(parser);
    parser_hold_register(parser);
    return first;
}

Expression *parse_key(Parser *parser) {
    lexer_advance(&parser->lexer);
    Expression *key = parser_settle(parser, parse_expression(parser));
    lexer_expect(&parser->lexer, TOKEN_CLOSE_BRACKET);
    if (key->kind == EXPRESSION_CONSTANT) parser_settle(parser, key);
    return key;
}

// Fields, indexes and calls.

Expression *parse_named_step(Parser *parser, ExpressionKind kind, Expression *left) {
    if (kind == EXPRESSION_FIELD) parser_settle(parser, left);
    lexer_advance(&parser->lexer);
    String *key = lexer_expect_name(&parser->lexer);
    if (kind == EXPRESSION_METHOD) parser_settle(parser, left);
    Expression *step = new_step(parser, kind, left);
    step->key = key;
    return step;
}

static Expression *parse_index(Parser *parser, Expression *left) {
    parser_settle(parser, left);
    uint32_t held_count = parser->held_count;
    parser_hold_operand(parser, left);
    Expression *key = parse_key(parser);
    parser->held_count = held_count;
    Expression *step = new_step(parser, EXPRESSION_INDEX, left);
    if (expression_is_string(key)) {
        step->kind = EXPRESSION_FIELD;
        step->key = key->as.string;
    } else {
        step->right = key;
        if (left->kind == EXPRESSION_UPVALUE) parser_settle(parser, left);
    }
    return step;
}

static Expression *parse_parenthesized_arguments(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    int32_t opening_line = lexer->line;
    lexer_advance(lexer);
    if (lexer_accept(lexer, TOKEN_CLOSE_PAREN)) return NULL;
    Expression *first = parse_list(parser);
    lexer_expect_closer(lexer, TOKEN_CLOSE_PAREN, TOKEN_OPEN_PAREN, opening_line);
    parser_hold_register(parser);
    Expression *last = first;
    while (last->next != NULL) last = last->next;
    parser_settle(parser, last);
    return first;
}

static Expression *parse_call(Parser *parser, Expression *callee) {
    Lexer *lexer = &parser->lexer;
    Expression *call = new_step(parser, EXPRESSION_CALL, parser_settle(parser, callee));
    call->own_line = lexer->line;
    uint32_t held_count = parser->held_count;
    parser->held_count += callee->kind == EXPRESSION_METHOD;
    parser_hold_register(parser);
    uint32_t child_count = parser->function->children.count;
    switch (lexer->token.kind) {
    case TOKEN_OPEN_PAREN: call->right = parse_parenthesized_arguments(parser); break;
    case TOKEN_OPEN_BRACE: call->right = parse_table(parser); break;
    case TOKEN_STRING: call->right = parse_string(parser); break;
    default: lexer_fail_near(lexer, "function arguments expected");
    }
    parser->held_count = held_count;
    if (parser->function->children.count != child_count) parser_name_callbacks(parser, call);
    return call;
}

static Expression *parse_parenthesized(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    int32_t opening_line = lexer->line;
    if (!lexer_accept(lexer, TOKEN_OPEN_PAREN)) lexer_fail_near(lexer, "unexpected symbol");
    Expression *inner = parse_expression(parser);
    lexer_expect_closer(lexer, TOKEN_CLOSE_PAREN, TOKEN_OPEN_PAREN, opening_line);
    parser_settle(parser, inner)->is_parenthesized = true;
    return inner;
}

Expression *parse_suffixed_expression(Parser *parser) {
    Expression *chain = parser->lexer.token.kind == TOKEN_NAME ? parse_variable(parser) : parse_parenthesized(parser);
    for (;;) {
        switch (parser->lexer.token.kind) {
        case TOKEN_DOT: chain = parse_named_step(parser, EXPRESSION_FIELD, chain); break;
        case TOKEN_OPEN_BRACKET: chain = parse_index(parser, chain); break;
        case TOKEN_COLON: chain = parse_call(parser, parse_named_step(parser, EXPRESSION_METHOD, chain)); break;
        case TOKEN_OPEN_PAREN:
        case TOKEN_OPEN_BRACE:
        case TOKEN_STRING: chain = parse_call(parser, chain); break;
        default: return chain;
        }
    }
}

// Operators.

// Replaces `left` by the result, if both operands are numbers and the result is an ordinary one.
static bool fold_arithmetic(Opcode opcode, Expression *left, const Expression *right) {
    if (!expression_is_number(left) || !expression_is_number(right)) return false;
    Value first = {.as = left->as, .tag = left->tag};
    Value second = {.as = right->as, .tag = right->tag};
    Value result;
    // Whether a <const> local folds shows in the debug library, so this folds no more than lua5.4 does.
    bool divides = opcode == OP_DIVIDE || opcode == OP_FLOOR_DIVIDE || opcode == OP_MODULO;
    if (divides && number_as_float(&second) == 0) return false;
    if (!arithmetic_apply((int)(opcode - OP_ADD), &first, &second, &result)) return false;
    if (result.tag == TAG_FLOAT && (isnan(result.as.number) || result.as.number == 0)) return false;
    left->tag = result.tag;
    left->as = result.as;
    return true;
}

static Expression *parse_operators(Parser *parser, Precedence limit);

static Expression *parse_unary(Parser *parser, Opcode opcode) {
    int32_t line = parser->lexer.line;
    lexer_advance(&parser->lexer);
    Expression *operand = parser_settle(parser, parse_operators(parser, PRECEDENCE_UNARY));
    if (opcode == OP_NOT && operand->kind == EXPRESSION_CONSTANT) {
        operand->tag = operand->tag <= TAG_FALSE ? TAG_TRUE : TAG_FALSE;
        operand->as.bits = 0;
        return operand;
    }
    if (opcode == OP_NOT && operand->kind == EXPRESSION_COMPARISON) {
        operand->is_negated = !operand->is_negated;
        return operand;
    }
    if ((opcode == OP_NEGATE || opcode == OP_BIT_NOT) && fold_arithmetic(opcode, operand, operand)) return operand;
    Expression *step = new_step(parser, EXPRESSION_UNARY, operand);
    step->opcode = (uint8_t)opcode;
    step->own_line = opcode == OP_NOT ? parser->lexer.previous_line : line;
    return step;
}

static Expression *parse_vararg(Parser *parser) {
    if (!parser->function->is_vararg) lexer_fail_near(&parser->lexer, "cannot use '...' outside a vararg function");
    Expression *vararg = parser_new_expression(parser, EXPRESSION_VARARG, sizeof(Expression));
    vararg->own_line = parser->lexer.previous_line;
    lexer_advance(&parser->lexer);
    return vararg;
}

static Expression *parse_operand(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    switch (lexer->token.kind) {
    case TOKEN_NUMBER: return parse_constant(parser, lexer->token.tag, lexer->token.as);
    case TOKEN_STRING: return parse_string(parser);
    case TOKEN_NIL: return parse_constant(parser, TAG_NIL, (Payload){0});
    case TOKEN_FALSE: return parse_constant(parser, TAG_FALSE, (Payload){0});
    case TOKEN_TRUE: return parse_constant(parser, TAG_TRUE, (Payload){0});
    case TOKEN_ELLIPSIS: return parse_vararg(parser);
    case TOKEN_OPEN_BRACE: return parse_table(parser);
    case TOKEN_MINUS: return parse_unary(parser, OP_NEGATE);
    case TOKEN_TILDE: return parse_unary(parser, OP_BIT_NOT);
    case TOKEN_NOT: return parse_unary(parser, OP_NOT);
    case TOKEN_HASH: return parse_unary(parser, OP_LENGTH);
    case TOKEN_FUNCTION: {
        int32_t column = parser_column(parser);
        lexer_advance(lexer);
        return parse_function_body(parser, lexer->line, column, false);
    }
    default: return parse_suffixed_expression(parser);
    }
}

// A run of one operator becomes one list, however long.
static Expression *join_logical(Parser *parser, ExpressionKind kind, Expression *left, Expression *right) {
    if (left->kind == EXPRESSION_CONSTANT && (left->tag > TAG_FALSE) == (kind == EXPRESSION_AND)) {
        right->is_parenthesized = true;
        return right;
    }
    if (left->kind == kind) {
        // The operand that was last is tested only now. An upvalue has just the one line, and was loaded earlier.
        if (left->right->kind != EXPRESSION_UPVALUE) left->right->line = left->line;
        left->right = left->right->next = right;
        return left;
    }
    Expression *list = parser_new_expression(parser, kind, PAIR_BYTES);
    list->left = left;
    list->right = left->next = right;
    return list;
}

static Expression *parse_binary(Parser *parser, const Operator *binary, Expression *left) {
    int32_t line = parser->lexer.line;
    lexer_advance(&parser->lexer);
    parser_settle(parser, left);
    uint32_t held_count = parser->held_count;
    if (binary->kind == EXPRESSION_CONCAT)
        parser_hold_register(parser);
    else if (binary->precedence > PRECEDENCE_AND)
        parser_hold_operand(parser, left);
    bool groups_right = binary->precedence == PRECEDENCE_CONCAT || binary->precedence == PRECEDENCE_POWER;
    Expression *right = parser_settle(parser, parse_operators(parser, (Precedence)(binary->precedence - groups_right)));
    parser->held_count = held_count;
    if (binary->kind == EXPRESSION_AND || binary->kind == EXPRESSION_OR)
        return join_logical(parser, binary->kind, left, right);
    if (binary->kind == EXPRESSION_ARITHMETIC && fold_arithmetic(binary->detail, left, right)) return left;
    Expression *step = new_step(parser, binary->kind, left);
    step->opcode = binary->detail;
    step->is_negated = binary->is_negated;
    step->right = right;
    step->own_line = binary->kind == EXPRESSION_COMPARISON ? parser->lexer.previous_line : line;
    return step;
}

// Reads an operand, and the operators after it that bind more tightly than `limit`.
static Expression *parse_operators(Parser *parser, Precedence limit) {
    parser_enter(parser);
    Expression *expression = parse_operand(parser);
    for (const Operator *binary; (binary = &binary_operators[parser->lexer.token.kind])->precedence > limit;)
        expression = parse_binary(parser, binary, expression);
    parser_leave(parser);
    return expression;
}

Expression *parse_expression(Parser *parser) {
    return parse_operators(parser, PRECEDENCE_NONE);
}
