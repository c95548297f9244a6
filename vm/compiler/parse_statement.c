// Parses statements, and generates each as it is read.
//
// An instruction that a statement adds carries the line of the last token taken, unless it says otherwise. That is
// what lua5.4 reports to line hooks, on which coverage tools and debuggers depend.
#include "vm/compiler/parser.h"

#include <string.h>

enum {
    MAX_REPEATED_TEST_WORDS = 32,
    NUMERIC_LOOP_STATE_COUNT = 3,
    GENERIC_LOOP_STATE_COUNT = 4,
};

static Emitter *current_emitter(const Parser *parser) {
    return &parser->function->emitter;
}

static uint32_t first_scratch(const Parser *parser) {
    return parser->function->register_count;
}

static bool is_at_block_end(const Parser *parser) {
    TokenKind kind = parser->lexer.token.kind;
    return kind == TOKEN_END || kind == TOKEN_EOF || kind == TOKEN_ELSE || kind == TOKEN_ELSEIF || kind == TOKEN_UNTIL;
}

static void emit_plain_jump(Parser *parser, JumpList *list) {
    emit_jump(current_emitter(parser), parser->lexer.previous_line, OP_JUMP, (Payload){0}, list);
}

static void parse_block(Parser *parser) {
    Block block;
    scope_begin_block(parser, &block);
    parse_statements(parser);
    scope_end_block(parser, true);
}

static void declare_active(Parser *parser, String *name) {
    scope_declare(parser, name, VARIABLE_PLAIN);
    scope_activate(parser, parser->variables.count - 1, 1);
}

// Conditions and loops.

// Returns true if the next statement is a break, or a forward goto that line hooks cannot tell from its condition.
static bool is_at_conditional_exit(const Parser *parser) {
    const Lexer *lexer = &parser->lexer;
    if (lexer->token.kind != TOKEN_GOTO) return lexer->token.kind == TOKEN_BREAK;
    Lexer lookahead = *lexer;
    lexer_advance(&lookahead);
    return lookahead.token.kind == TOKEN_NAME && lookahead.line == lexer->previous_line &&
           flow_find_label(parser, lookahead.token.as.string) == NULL;
}

// Reads a break or a forward goto, which `jumps` will perform.
static void parse_exit(Parser *parser, JumpList jumps) {
    Lexer *lexer = &parser->lexer;
    bool is_goto = lexer_accept(lexer, TOKEN_GOTO);
    int32_t line = lexer->line;
    flow_add_forward_goto(parser, is_goto ? lexer->token.as.string : NULL, line, jumps);
    lexer_advance(lexer);
}

// Reads from `if` or `elseif` to the end of its block, which leaves by `to_end` if another clause follows.
static void parse_if_clause(Parser *parser, JumpList *to_end) {
    Lexer *lexer = &parser->lexer;
    Emitter *emitter = current_emitter(parser);
    ArenaMark mark = parser->workspace.arena;
    lexer_advance(lexer);
    int32_t line = lexer->line;
    Expression *condition = parse_expression(parser);
    bool is_one_line = lexer->previous_line == lexer->line;
    lexer_expect(lexer, TOKEN_THEN);
    bool exits = (is_one_line || lexer->token.kind == TOKEN_BREAK) && is_at_conditional_exit(parser);
    uint32_t start = emitter->code.count;
    JumpList jumps = NO_JUMPS;
    generate_branch(emitter, parser_settle(parser, condition), exits, &jumps, first_scratch(parser));
    // A constant condition leaves no code.
    if (exits && lexer->token.kind == TOKEN_GOTO && emitter->code.count == start) emit_line_mark(emitter, line);
    arena_release(&parser->workspace, mark);
    if (exits) {
        parse_exit(parser, jumps);
        while (lexer_accept(lexer, TOKEN_SEMICOLON)) continue;
        if (is_at_block_end(parser)) return;
        jumps = NO_JUMPS;
        emit_plain_jump(parser, &jumps);
    }
    parse_block(parser);
    if (lexer->token.kind == TOKEN_ELSE || lexer->token.kind == TOKEN_ELSEIF) emit_plain_jump(parser, to_end);
    jumps_land_here(emitter, jumps);
}

static void parse_if(Parser *parser, int32_t line) {
    JumpList to_end = NO_JUMPS;
    do parse_if_clause(parser, &to_end);
    while (parser->lexer.token.kind == TOKEN_ELSEIF);
    if (lexer_accept(&parser->lexer, TOKEN_ELSE)) parse_block(parser);
    lexer_expect_closer(&parser->lexer, TOKEN_END, TOKEN_IF, line);
    jumps_land_here(current_emitter(parser), to_end);
}

static void parse_while(Parser *parser, int32_t line) {
    Lexer *lexer = &parser->lexer;
    Emitter *emitter = current_emitter(parser);
    uint32_t first_goto = parser->gotos.list.count;
    lexer_advance(lexer);
    uint32_t test = emitter_target(emitter);
    const Expression *condition = parser_settle(parser, parse_expression(parser));
    JumpList to_exit = NO_JUMPS;
    generate_branch(emitter, condition, false, &to_exit, first_scratch(parser));
    uint32_t body = emitter_target(emitter);
    int32_t test_line = lexer->previous_line;
    lexer_expect(lexer, TOKEN_DO);
    bool is_body_below_test =
        lexer->previous_line > test_line || (lexer->line > test_line && lexer->token.kind != TOKEN_STRING);
    parse_block(parser);

    // A second copy of the test saves a jump on every turn. Line hooks see no difference as long as the body has lines
    // of its own, and the jump would not have had one.
    if (to_exit != NO_JUMPS && body - test <= MAX_REPEATED_TEST_WORDS && is_body_below_test &&
        emitter->code.count > body && emitter_last_line(emitter) == lexer->previous_line) {
        JumpList to_body = NO_JUMPS;
        generate_branch(emitter, condition, true, &to_body, first_scratch(parser));
        jumps_resolve(emitter, to_body, body);
    } else {
        emit_jump_to(emitter, lexer->previous_line, OP_JUMP, test);
    }
    flow_note_loop(parser, test);
    lexer_expect_closer(lexer, TOKEN_END, TOKEN_WHILE, line);
    flow_land_breaks(parser, first_goto);
    jumps_land_here(emitter, to_exit);
}

static void parse_repeat(Parser *parser, int32_t line) {
    Lexer *lexer = &parser->lexer;
    Emitter *emitter = current_emitter(parser);
    uint32_t start = emitter_target(emitter);
    Block block;
    scope_begin_block(parser, &block);
    lexer_advance(lexer);
    parse_statements(parser);
    lexer_expect_closer(lexer, TOKEN_UNTIL, TOKEN_REPEAT, line);
    const Expression *condition = parser_settle(parser, parse_expression(parser));
    bool closes = scope_block_needs_close(parser);
    JumpList jumps = NO_JUMPS;
    generate_branch(emitter, condition, closes, &jumps, first_scratch(parser));
    scope_end_block(parser, false);
    if (closes) {
        emit(emitter, lexer->previous_line, make_r(OP_CLOSE, block.register_count));
        emit_jump_to(emitter, lexer->previous_line, OP_JUMP, start);
        jumps_land_here(emitter, jumps);
        emit(emitter, lexer->previous_line, make_r(OP_CLOSE, block.register_count));
    } else {
        jumps_resolve(emitter, jumps, start);
    }
    flow_note_loop(parser, start);
    flow_land_breaks(parser, block.goto_count);
}

static void declare_loop_state(Parser *parser, uint32_t count) {
    String *name = workspace_string(&parser->workspace, "(for state)", strlen("(for state)"));
    for (uint32_t index = 1; index <= count; index++)
        scope_declare(parser, name, index == GENERIC_LOOP_STATE_COUNT ? VARIABLE_TO_CLOSE : VARIABLE_PLAIN);
}

// Reads from `do`, after which it emits `prepare`. All the variables of the current block are declared: the first
// `state_count` last for the whole loop, and the rest for one turn. Returns the offset of the body.
static uint32_t parse_for_body(Parser *parser, uint32_t state_count, Instruction prepare, JumpList *from_prepare) {
    Emitter *emitter = current_emitter(parser);
    uint32_t first_visible = parser->function->block->variable_count + state_count;
    scope_activate(parser, first_visible - state_count, state_count);
    lexer_expect(&parser->lexer, TOKEN_DO);
    emit_jump(emitter, parser->lexer.previous_line, prepare, (Payload){0}, from_prepare);
    uint32_t body = emitter_target(emitter);
    Block turn;
    scope_begin_block(parser, &turn);
    turn.variable_count = first_visible;
    scope_activate(parser, first_visible, parser->variables.count - first_visible);
    // A block of its own, so that a `break` ahead of the body's first local has nothing to close.
    Block statements;
    scope_begin_block(parser, &statements);
    parse_statements(parser);
    scope_end_block(parser, true);
    scope_end_block(parser, true);
    flow_note_loop(parser, body);
    return body;
}

static void parse_loop_value(Parser *parser, uint32_t target) {
    generate_value(current_emitter(parser), parser_settle(parser, parse_expression(parser)), target, target);
}

static void parse_numeric_for(Parser *parser, String *name, int32_t line) {
    Lexer *lexer = &parser->lexer;
    Emitter *emitter = current_emitter(parser);
    uint32_t base = first_scratch(parser);
    declare_loop_state(parser, NUMERIC_LOOP_STATE_COUNT);
    scope_declare(parser, name, VARIABLE_PLAIN);
    lexer_advance(lexer);
    parse_loop_value(parser, base);
    lexer_expect(lexer, TOKEN_COMMA);
    parse_loop_value(parser, base + 1);
    bool counts_up = true;
    if (lexer_accept(lexer, TOKEN_COMMA)) {
        const Expression *step = parser_settle(parser, parse_expression(parser));
        counts_up = expression_has_tag(step, TAG_INTEGER) && step->as.integer == 1;
        if (!counts_up) generate_value(emitter, step, base + 2, base + 2);
    }
    JumpList to_exit = NO_JUMPS;
    uint32_t body =
        parse_for_body(parser, NUMERIC_LOOP_STATE_COUNT, make_rnn(OP_FOR_PREPARE, base, counts_up, 0), &to_exit);
    emit_jump_to(emitter, line, make_r(counts_up ? OP_FOR_UP : OP_FOR_STEP, base), body);
    jumps_land_here(emitter, to_exit);
}

static void parse_generic_for(Parser *parser, String *first_name) {
    Lexer *lexer = &parser->lexer;
    Emitter *emitter = current_emitter(parser);
    uint32_t base = first_scratch(parser);
    uint32_t first_visible = base + GENERIC_LOOP_STATE_COUNT;
    declare_loop_state(parser, GENERIC_LOOP_STATE_COUNT);
    scope_declare(parser, first_name, VARIABLE_PLAIN);
    uint32_t count = 1;
    for (; lexer_accept(lexer, TOKEN_COMMA); count++) scope_declare(parser, lexer_expect_name(lexer), VARIABLE_PLAIN);
    lexer_expect(lexer, TOKEN_IN);
    int32_t line = lexer->line;
    const Expression *values = parse_expression_list(parser);
    generate_adjusted_list(emitter, values, base, GENERIC_LOOP_STATE_COUNT, lexer->previous_line);
    emitter_need_registers(emitter, first_visible + 3); // the iterator is called there, with its two arguments
    JumpList to_call = NO_JUMPS;
    uint32_t body = parse_for_body(parser, GENERIC_LOOP_STATE_COUNT, make_r(OP_ITERATE_PREPARE, base), &to_call);
    jumps_land_here(emitter, to_call);
    emit(emitter, line, make_rnn(OP_ITERATE_CALL, first_visible, 0, count + 1));
    emit_jump_to(emitter, line, make_r(OP_ITERATE_LOOP, first_visible), body);
}

static void parse_for(Parser *parser, int32_t line) {
    Lexer *lexer = &parser->lexer;
    Block state;
    scope_begin_block(parser, &state);
    lexer_advance(lexer);
    String *name = lexer_expect_name(lexer);
    bool is_generic = lexer->token.kind == TOKEN_COMMA || lexer->token.kind == TOKEN_IN;
    if (is_generic)
        parse_generic_for(parser, name);
    else if (lexer->token.kind == TOKEN_ASSIGN)
        parse_numeric_for(parser, name, line);
    else
        lexer_fail_near(lexer, "'=' or 'in' expected");
    lexer_expect_closer(lexer, TOKEN_END, TOKEN_FOR, line);
    scope_end_block(parser, false);
    if (!flow_land_breaks(parser, state.goto_count) && is_generic)
        emit(current_emitter(parser), lexer->previous_line, make_r(OP_CLOSE, state.register_count));
}

// Functions.

static void parse_parameters(Parser *parser, bool is_method) {
    Lexer *lexer = &parser->lexer;
    FunctionScope *function = parser->function;
    lexer_expect(lexer, TOKEN_OPEN_PAREN);
    if (is_method) declare_active(parser, workspace_string(&parser->workspace, "self", strlen("self")));
    if (lexer->token.kind != TOKEN_CLOSE_PAREN) {
        do {
            if (lexer->token.kind == TOKEN_NAME)
                declare_active(parser, lexer_expect_name(lexer));
            else if (lexer_accept(lexer, TOKEN_ELLIPSIS))
                function->is_vararg = true;
            else
                lexer_fail_near(lexer, "<name> or '...' expected");
        } while (!function->is_vararg && lexer_accept(lexer, TOKEN_COMMA));
    }
    lexer_expect(lexer, TOKEN_CLOSE_PAREN);
    function->parameter_count = (uint8_t)function->register_count;
}

Expression *parse_function_body(Parser *parser, int32_t first_line, int32_t column, bool is_method) {
    Lexer *lexer = &parser->lexer;
    FunctionScope *outer = parser->function;
    if (outer->children.count > MAX_JUMP) parser_fail_limit(parser, outer, "functions", MAX_JUMP + 1);
    uint32_t held_count = parser->held_count;
    scope_begin_function(parser, first_line);
    parse_parameters(parser, is_method);
    parse_statements(parser);
    parser->held_count = held_count;
    lexer_expect_closer(lexer, TOKEN_END, TOKEN_FUNCTION, first_line);
    Prototype *prototype = scope_end_function(parser);
    prototype->last_line = lexer->previous_line;
    prototype->column = column;

    Expression *closure = parser_new_expression(parser, EXPRESSION_FUNCTION, sizeof(Expression));
    closure->own_line = lexer->previous_line;
    closure->index = outer->children.count;
    *VECTOR_APPEND(parser->workspace.L, outer->children) = prototype;
    return closure;
}

// Assignments and declarations.

// `first_name` is the name that `target` starts with, or NULL.
static void check_assignable(Parser *parser, const Expression *target, const String *first_name) {
    if (target->is_parenthesized || target->kind == EXPRESSION_CALL) lexer_fail_near(&parser->lexer, "syntax error");
    if (target->kind == EXPRESSION_INDEX) parser_hold_operand(parser, target->right);
    if (expression_is_step(target)) {
        if (expression_is_step(target->left)) parser_hold_register(parser);
        return;
    }
    if (target->kind == EXPRESSION_CONSTANT || parser->variables.items[target->variable].kind != VARIABLE_PLAIN)
        lexer_fail(&parser->lexer, "attempt to assign to const variable '%s'", first_name->bytes);
}

static void parse_function_statement(Parser *parser, int32_t line) {
    Lexer *lexer = &parser->lexer;
    int32_t column = parser_column(parser);
    lexer_advance(lexer);
    const String *first_name = lexer->token.as.string;
    Expression *target = parse_variable(parser);
    while (lexer->token.kind == TOKEN_DOT) target = parse_named_step(parser, EXPRESSION_FIELD, target);
    bool is_method = lexer->token.kind == TOKEN_COLON;
    if (is_method) target = parse_named_step(parser, EXPRESSION_FIELD, target);
    Expression *closure = parse_function_body(parser, line, column, is_method);
    check_assignable(parser, target, first_name);
    parser_name_after_target(parser, closure, target, is_method);
    closure->line = line;
    generate_assignment(current_emitter(parser), target, closure, first_scratch(parser), line);
}

static void parse_assignment_or_call(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    const String *first_name = lexer->token.as.string;
    Expression *targets = parse_suffixed_expression(parser);
    if (lexer->token.kind != TOKEN_ASSIGN && lexer->token.kind != TOKEN_COMMA) {
        if (targets->kind != EXPRESSION_CALL || targets->is_parenthesized) lexer_fail_near(lexer, "syntax error");
        generate_results(current_emitter(parser), targets, first_scratch(parser), 0);
        return;
    }
    check_assignable(parser, targets, first_name);
    uint32_t depth = parser->depth;
    for (Expression *last = targets; lexer_accept(lexer, TOKEN_COMMA);) {
        first_name = lexer->token.as.string;
        last = last->next = parse_suffixed_expression(parser);
        parser_enter(parser);
        check_assignable(parser, last, first_name);
    }
    lexer_expect(lexer, TOKEN_ASSIGN);
    const Expression *values = parse_expression_list(parser);
    parser->depth = depth;
    const Expression *target = targets;
    for (const Expression *value = values; value != NULL && target != NULL; value = value->next, target = target->next)
        parser_name_after_target(parser, value, target, false);
    generate_assignment(current_emitter(parser), targets, values, first_scratch(parser), lexer->previous_line);
}

static void parse_local_function(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    FunctionScope *function = parser->function;
    int32_t column = parser_column(parser);
    lexer_advance(lexer);
    String *name = lexer_expect_name(lexer);
    uint32_t target = first_scratch(parser);
    uint32_t info_index = function->locals.count;
    declare_active(parser, name);
    const Expression *closure = parse_function_body(parser, lexer->line, column, false);
    parser_name_function(parser, closure, name);
    generate_value(&function->emitter, closure, target, target);
    // Its body could name it already, but debuggers see it only once it has its value.
    function->locals.items[info_index].start_offset = function->emitter.code.count;
}

static VariableKind parse_attribute(Lexer *lexer) {
    if (!lexer_accept(lexer, TOKEN_LESS)) return VARIABLE_PLAIN;
    const char *attribute = lexer_expect_name(lexer)->bytes;
    lexer_expect(lexer, TOKEN_GREATER);
    if (strcmp(attribute, "const") == 0) return VARIABLE_READ_ONLY;
    if (strcmp(attribute, "close") == 0) return VARIABLE_TO_CLOSE;
    lexer_fail(lexer, "unknown attribute '%s'", attribute);
}

// Names the functions among `values` after the variables from `first`. If the last variable is <const> and its own
// value is known, takes that value off the list and makes the variable a constant. Returns true if it did.
static bool pair_locals_with_values(Parser *parser, uint32_t first, Expression **values) {
    Variable *last = &parser->variables.items[parser->variables.count - 1];
    for (Variable *variable = &parser->variables.items[first]; variable <= last && *values != NULL; variable++) {
        const Expression *value = *values;
        if (variable == last && last->kind == VARIABLE_READ_ONLY && value->kind == EXPRESSION_CONSTANT &&
            value->next == NULL) {
            *last = (Variable){.name = last->name, .kind = VARIABLE_CONSTANT, .tag = value->tag, .as = value->as};
            *values = NULL;
            return true;
        }
        parser_name_function(parser, value, variable->name);
        values = &(*values)->next;
    }
    return false;
}

static void parse_local_variables(Parser *parser) {
    enum { NOTHING_TO_CLOSE = UINT16_MAX };
    Lexer *lexer = &parser->lexer;
    uint32_t first = parser->variables.count;
    uint32_t base = first_scratch(parser);
    uint32_t to_close = NOTHING_TO_CLOSE;
    uint32_t count = 0;
    do {
        Variable *variable = scope_declare(parser, lexer_expect_name(lexer), VARIABLE_PLAIN);
        variable->kind = parse_attribute(lexer);
        if (variable->kind == VARIABLE_TO_CLOSE) {
            if (to_close != NOTHING_TO_CLOSE) lexer_fail(lexer, "multiple to-be-closed variables in local list");
            to_close = base + count;
        }
        count++;
    } while (lexer_accept(lexer, TOKEN_COMMA));
    Expression *values = lexer_accept(lexer, TOKEN_ASSIGN) ? parse_expression_list(parser) : NULL;
    bool ends_in_constant = pair_locals_with_values(parser, first, &values);
    generate_adjusted_list(current_emitter(parser), values, base, count - ends_in_constant, lexer->previous_line);
    scope_activate(parser, first, count);
    if (to_close != NOTHING_TO_CLOSE)
        emit(current_emitter(parser), lexer->previous_line, make_r(OP_MARK_TO_CLOSE, to_close));
}

// Jumps.

static void parse_return(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    Emitter *emitter = current_emitter(parser);
    uint32_t scratch = first_scratch(parser);
    lexer_advance(lexer);
    if (is_at_block_end(parser) || lexer->token.kind == TOKEN_SEMICOLON) {
        flow_emit_return(parser, 0, 0);
    } else {
        const Expression *values = parse_expression_list(parser);
        if (values->next == NULL && !expression_is_open(values)) {
            flow_emit_return(parser, generate_operand(emitter, values, &scratch), 1);
        } else if (values->next == NULL && values->kind == EXPRESSION_CALL) {
            generate_results(emitter, values, scratch, ALL_VALUES);
            flow_emit_tail_call(parser);
        } else {
            flow_emit_return(parser, scratch, generate_list(emitter, values, scratch));
        }
    }
    lexer_accept(lexer, TOKEN_SEMICOLON);
}

static void parse_break_or_goto(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    bool is_break = lexer->token.kind == TOKEN_BREAK;
    lexer_advance(lexer);
    int32_t line = is_break ? lexer->previous_line : lexer->line;
    String *name = is_break ? NULL : lexer_expect_name(lexer);
    const Label *label = flow_find_label(parser, name);
    if (label != NULL) {
        flow_emit_backward_goto(parser, label);
        return;
    }
    JumpList jump = NO_JUMPS;
    emit_plain_jump(parser, &jump);
    flow_add_forward_goto(parser, name, line, jump);
}

static void parse_statement(Parser *parser);

static void parse_label(Parser *parser, int32_t line) {
    Lexer *lexer = &parser->lexer;
    lexer_advance(lexer);
    String *name = lexer_expect_name(lexer);
    lexer_expect(lexer, TOKEN_DOUBLE_COLON);
    while (lexer->token.kind == TOKEN_SEMICOLON || lexer->token.kind == TOKEN_DOUBLE_COLON) parse_statement(parser);
    // The condition after `until` still sees the block's variables.
    flow_add_label(parser, name, line, is_at_block_end(parser) && lexer->token.kind != TOKEN_UNTIL);
}

static void parse_statement(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    ArenaMark mark = parser->workspace.arena;
    int32_t line = lexer->line;
    parser->held_count = 0;
    parser_enter(parser);
    switch (lexer->token.kind) {
    case TOKEN_SEMICOLON: lexer_advance(lexer); break;
    case TOKEN_IF: parse_if(parser, line); break;
    case TOKEN_WHILE: parse_while(parser, line); break;
    case TOKEN_REPEAT: parse_repeat(parser, line); break;
    case TOKEN_FOR: parse_for(parser, line); break;
    case TOKEN_FUNCTION: parse_function_statement(parser, line); break;
    case TOKEN_RETURN: parse_return(parser); break;
    case TOKEN_DOUBLE_COLON: parse_label(parser, line); break;
    case TOKEN_BREAK:
    case TOKEN_GOTO: parse_break_or_goto(parser); break;
    case TOKEN_DO:
        lexer_advance(lexer);
        parse_block(parser);
        lexer_expect_closer(lexer, TOKEN_END, TOKEN_DO, line);
        break;
    case TOKEN_LOCAL:
        lexer_advance(lexer);
        if (lexer->token.kind == TOKEN_FUNCTION)
            parse_local_function(parser);
        else
            parse_local_variables(parser);
        break;
    default: parse_assignment_or_call(parser);
    }
    if (current_emitter(parser)->register_need >= MAX_REGISTERS)
        lexer_fail_near(parser->out_of_registers.workspace != NULL ? &parser->out_of_registers : lexer,
                        "function or expression needs too many registers");
    parser->held_count = 0;
    parser_leave(parser);
    arena_release(&parser->workspace, mark);
}

void parse_statements(Parser *parser) {
    bool has_returned = false;
    while (!has_returned && !is_at_block_end(parser)) {
        has_returned = parser->lexer.token.kind == TOKEN_RETURN;
        parse_statement(parser);
    }
}
