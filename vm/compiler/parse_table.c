// Parses table constructors.
//
// A data file is one statement, whose tree would take several times the memory of its code. So once a statement has
// grown large, the fields of a long constructor are checked and forgotten, and the generator has them read again one at
// a time. The second reading cannot fail, and finds the same variables, since no scope changes within a statement.
#include "vm/compiler/parser.h"

#include "vm/object/shape.h"

enum {
#ifdef TYCHO_STRESS
    LARGE_STATEMENT_CHUNKS = 0,
#else
    LARGE_STATEMENT_CHUNKS = 64, // of the arena: 1 MiB
#endif
    MAX_DEFERRED_FIELD_BYTES = 64 * 1024, // of source
    WAITING_ITEM_COUNT = 50,              // lua5.4 holds this many items in registers before it stores them
};

struct DeferredFields {
    Parser *parser;
    Lexer lexer; // at the first
    uint32_t count;
};

static Expression *parse_keyed_field(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    Expression *field = parser_new_expression(parser, EXPRESSION_NAMED_FIELD, PAIR_BYTES);
    String *name = lexer->token.as.string;
    if (lexer->token.kind == TOKEN_NAME && name->header.tag == TAG_SHORT_STRING) {
        lexer_advance(lexer);
    } else {
        field->left = lexer->token.kind == TOKEN_NAME ? parse_string(parser) : parse_key(parser);
        name = expression_is_string(field->left) ? field->left->as.string : NULL;
    }
    if (name != NULL && name->header.tag == TAG_SHORT_STRING)
        field->field_name = name;
    else
        field->kind = EXPRESSION_KEYED_FIELD;
    lexer_expect(lexer, TOKEN_ASSIGN);
    field->right = parser_settle(parser, parse_expression(parser));
    field->line = lexer->previous_line;
    parser_name_function(parser, field->right, name);
    return field;
}

// Reads a field and its separator, if any. Says whether another field follows.
ALWAYS_INLINE bool parse_field(Parser *parser, Expression **field) {
    Lexer *lexer = &parser->lexer;
    TokenKind kind = lexer->token.kind;
    bool has_key = kind == TOKEN_OPEN_BRACKET || (kind == TOKEN_NAME && lexer_precedes_assignment(lexer));
    *field = has_key ? parse_keyed_field(parser) : parse_expression(parser);
    if (!lexer_accept(lexer, TOKEN_COMMA) && !lexer_accept(lexer, TOKEN_SEMICOLON)) return false;
    if (lexer->token.kind == TOKEN_CLOSE_BRACE) return false;
    if (!has_key) parser_settle(parser, *field);
    return true;
}

static void count_field(Parser *parser, Expression *table, const Expression *field) {
    if (UNLIKELY(++*(field_is_item(field) ? &table->item_count : &table->keyed_count) == INT32_MAX))
        parser_fail_limit(parser, parser->function, "items in a constructor", INT32_MAX - 1);
}

// The first fields stay, so that the generator never takes the table for a small one.
static bool should_defer(const Parser *parser, const Expression *table) {
    return table->item_count + table->keyed_count > MAX_SHAPE_FIELDS &&
           parser->workspace.arena_chunk_count + 1 > LARGE_STATEMENT_CHUNKS && !parser->is_rereading;
}

// Like parse_field. `*field` is the field before, and becomes this one or the run of deferred fields that it has
// joined.
static NEVER_INLINE bool parse_deferring(Parser *parser, Expression *table, Expression **field) {
    Workspace *workspace = &parser->workspace;
    Expression *before = *field;
    ArenaMark mark = workspace->arena;
    Lexer start = parser->lexer;
    uint32_t child_count = parser->function->children.count;
    bool has_more = parse_field(parser, field);
    count_field(parser, table, *field);
    // A function must be compiled only once. A long field has deferred its own parts, and would be held whole if
    // reread.
    if (!has_more || parser->function->children.count != child_count ||
        lexer_offset(&parser->lexer) - lexer_offset(&start) > MAX_DEFERRED_FIELD_BYTES)
        return has_more;
    arena_release(workspace, mark);
    if (before->kind == EXPRESSION_DEFERRED_FIELDS) {
        before->deferred->count++;
        *field = before;
    } else {
        *field = parser_new_expression(parser, EXPRESSION_DEFERRED_FIELDS, LEAF_BYTES);
        (*field)->deferred = arena_allocate(workspace, sizeof(DeferredFields));
        *(*field)->deferred = (DeferredFields){parser, start, 1};
    }
    return true;
}

Expression *parse_table(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    int32_t opening_line = lexer->line;
    Expression *table = parser_new_expression(parser, EXPRESSION_TABLE, sizeof(Expression));
    table->own_line = lexer->previous_line;
    table->fields = NULL;
    table->item_count = table->keyed_count = 0;
    uint32_t held_count = parser->held_count;
    parser_hold_register(parser);
    lexer_advance(lexer);

    Expression *last = NULL;
    for (bool has_more = lexer->token.kind != TOKEN_CLOSE_BRACE; has_more;) {
        Expression *field = last;
        if (UNLIKELY(last != NULL && should_defer(parser, table))) {
            has_more = parse_deferring(parser, table, &field);
        } else {
            has_more = parse_field(parser, &field);
            count_field(parser, table, field);
        }
        if (field != last) *(last != NULL ? &last->next : &table->fields) = field;
        last = field;
        parser->held_count = held_count + table->item_count % WAITING_ITEM_COUNT;
        if (has_more) parser_hold_register(parser);
    }
    parser->held_count = held_count;
    lexer_expect_closer(lexer, TOKEN_CLOSE_BRACE, TOKEN_OPEN_BRACE, opening_line);
    table->line = table->last_line = lexer->previous_line;
    if (last != NULL && field_is_item(last) && expression_is_open(parser_settle(parser, last))) table->item_count--;
    return table;
}

void deferred_fields_visit(const DeferredFields *deferred, FieldVisitor visit, TableFill *fill) {
    Parser *parser = deferred->parser;
    Workspace *workspace = &parser->workspace;
    Lexer ahead = parser->lexer;
    ArenaMark mark = workspace->arena;
    parser->lexer = deferred->lexer;
    parser->is_rereading = true;
    for (uint32_t index = 0; index < deferred->count; index++) {
        uint32_t root_count = workspace->root_count;
        Expression *field;
        parse_field(parser, &field);
        workspace->root_count = root_count; // the first reading has rooted its strings
        visit(fill, field);
        arena_release(workspace, mark);
    }
    parser->is_rereading = false;
    parser->lexer = ahead;
}
