// Functions, blocks and variables: what each name means, and the prototype that a finished function becomes.
//
// Invariant: the variables of all the functions being compiled share one stack, outermost first, so an index into it
// identifies a variable for as long as it is in scope.
#include "vm/compiler/parser.h"
#include "vm/execute/string_format.h"

#include <string.h>

void parser_fail_limit(Parser *parser, const FunctionScope *function, const char *what, int limit) {
    if (function->first_line == 0)
        lexer_fail_near(&parser->lexer, "too many %s (limit is %d) in main function", what, limit);
    lexer_fail_near(&parser->lexer, "too many %s (limit is %d) in function at line %d", what, limit,
                    (int)function->first_line);
}

void parser_fail_resource(Parser *parser, const char *message) {
    string_push_format(parser->workspace.L, "%s", message);
    error_throw(parser->workspace.L, LUA_ERRRUN);
}

// Blocks.

void scope_begin_block(Parser *parser, Block *block) {
    FunctionScope *function = parser->function;
    *block = (Block){function->block, parser->variables.count, function->register_count, parser->labels.list.count,
                     parser->gotos.list.count};
    function->block = block;
}

bool scope_block_needs_close(const Parser *parser) {
    for (uint32_t index = parser->function->block->variable_count; index < parser->variables.count; index++) {
        const Variable *variable = &parser->variables.items[index];
        if (variable->is_captured || variable->kind == VARIABLE_TO_CLOSE) return true;
    }
    return false;
}

void scope_end_block(Parser *parser, bool closes) {
    FunctionScope *function = parser->function;
    const Block *block = function->block;
    bool needs_close = scope_block_needs_close(parser);
    while (parser->variables.count > block->variable_count) {
        const Variable *variable = &parser->variables.items[--parser->variables.count];
        if (variable->kind == VARIABLE_CONSTANT) continue;
        function->locals.items[variable->info_index].end_offset = function->emitter.code.count;
        function->captured_count -= variable->is_captured;
        function->to_close_count -= variable->kind == VARIABLE_TO_CLOSE;
    }
    flow_end_block(parser, needs_close);
    if (needs_close && closes)
        emit(&function->emitter, parser->lexer.previous_line, make_r(OP_CLOSE, block->register_count));
    function->register_count = block->register_count;
    function->block = block->outer;
}

// Variables.

Variable *scope_declare(Parser *parser, String *name, VariableKind kind) {
    if (parser->variables.count - parser->function->body.variable_count >= MAX_LOCALS)
        parser_fail_limit(parser, parser->function, "local variables", MAX_LOCALS);
    Variable *variable = VECTOR_APPEND(parser->workspace.L, parser->variables);
    *variable = (Variable){.name = name, .kind = kind};
    return variable;
}

void scope_activate(Parser *parser, uint32_t first, uint32_t count) {
    FunctionScope *function = parser->function;
    for (uint32_t index = first; index < first + count; index++) {
        Variable *variable = &parser->variables.items[index];
        variable->visible_name = variable->name;
        if (variable->kind == VARIABLE_CONSTANT) continue;
        variable->register_index = function->register_count++;
        variable->info_index = function->locals.count;
        function->to_close_count += variable->kind == VARIABLE_TO_CLOSE;
        uint32_t offset = function->emitter.code.count;
        *VECTOR_APPEND(parser->workspace.L, function->locals) = (LocalInfo){variable->name, offset, offset};
    }
    emitter_need_registers(&function->emitter, function->register_count);
}

void scope_declare_environment(Parser *parser) {
    lua_State *L = parser->workspace.L;
    String *name = workspace_string(&parser->workspace, "_ENV", strlen("_ENV"));
    parser->environment_name = name;
    // It stands below the main function's variables, as if it were the first local of a function around it.
    *VECTOR_APPEND(L, parser->variables) = (Variable){.visible_name = name, .name = name};
    *VECTOR_APPEND(L, parser->function->captures) = (Capture){{name, true, 0}, 0};
    parser->function->body.variable_count = parser->variables.count;
}

// Returns the innermost visible variable of that name, or NULL.
static const Variable *find_variable(const Parser *parser, const String *name) {
    const Variable *first = parser->variables.items;
    for (const Variable *variable = first + parser->variables.count; variable != first;)
        if ((--variable)->visible_name == name) return variable;
    return NULL;
}

// Returns the upvalue through which `function` sees a variable of a function around it, adding it on first use.
static uint32_t capture(Parser *parser, FunctionScope *function, uint32_t variable_index) {
    for (uint32_t index = 0; index < function->captures.count; index++)
        if (function->captures.items[index].variable == variable_index) return index;

    Variable *variable = &parser->variables.items[variable_index];
    FunctionScope *outer = function->outer;
    bool is_register = variable_index >= outer->body.variable_count;
    uint32_t source = is_register ? variable->register_index : capture(parser, outer, variable_index);
    if (is_register && !variable->is_captured) {
        variable->is_captured = true;
        outer->captured_count++;
        outer->has_captured = true;
    }
    if (function->captures.count == MAX_UPVALUES) parser_fail_limit(parser, function, "upvalues", MAX_UPVALUES);
    *VECTOR_APPEND(parser->workspace.L, function->captures) =
        (Capture){{variable->name, is_register, (uint8_t)source}, variable_index};
    return function->captures.count - 1;
}

bool scope_resolve(Parser *parser, String *name, Expression *out) {
    const Variable *variable = find_variable(parser, name);
    if (variable == NULL) return false;
    if (variable->kind == VARIABLE_CONSTANT) {
        out->kind = EXPRESSION_CONSTANT;
        out->tag = variable->tag;
        out->as = variable->as;
        return true;
    }
    out->variable = (uint32_t)(variable - parser->variables.items);
    bool is_local = out->variable >= parser->function->body.variable_count;
    out->kind = is_local ? EXPRESSION_REGISTER : EXPRESSION_UPVALUE;
    out->index = is_local ? variable->register_index : capture(parser, parser->function, out->variable);
    return true;
}

// Functions.

void scope_begin_function(Parser *parser, int32_t first_line) {
    FunctionScope *outer = parser->function;
    FunctionScope **slot = outer != NULL ? &outer->inner : &parser->main_function;
    if (*slot == NULL) {
        *slot = heap_new_block(parser->workspace.L, sizeof(FunctionScope));
        **slot = (FunctionScope){.outer = outer};
    }
    FunctionScope *function = *slot;
    emitter_reset(&function->emitter, &parser->workspace, &parser->lexer, &parser->jump_reach);
    function->first_line = first_line;
    function->is_vararg = function->has_captured = function->has_backward_goto = false;
    function->captures.count = function->locals.count = function->children.count = function->open_returns.count = 0;
    parser->function = function;
    scope_begin_block(parser, &function->body);
}

static void *copy_to_block(lua_State *L, const void *items, size_t bytes) {
    return bytes == 0 ? NULL : memcpy(heap_new_block(L, bytes), items, bytes);
}

// Everything that the prototype points at is rooted by the workspace, so one barrier at the end is enough.
Prototype *scope_end_function(Parser *parser) {
    lua_State *L = parser->workspace.L;
    FunctionScope *function = parser->function;
    flow_end_function(parser);
    scope_end_block(parser, false);

    Prototype *prototype = workspace_prototype(&parser->workspace);
    prototype->source = parser->lexer.chunk_name;
    prototype->first_line = function->first_line;
    prototype->parameter_count = function->parameter_count;
    prototype->is_vararg = function->is_vararg;
    prototype->locals = copy_to_block(L, function->locals.items, function->locals.count * sizeof(LocalInfo));
    prototype->local_count = function->locals.count;
    prototype->children = copy_to_block(L, function->children.items, function->children.count * sizeof(Prototype *));
    prototype->child_count = function->children.count;
    UpvalueInfo *upvalues = heap_new_block(L, function->captures.count * sizeof(UpvalueInfo));
    for (uint32_t index = 0; index < function->captures.count; index++)
        upvalues[index] = function->captures.items[index].info;
    prototype->upvalues = upvalues;
    prototype->upvalue_count = (uint8_t)function->captures.count;
    emitter_finish(&function->emitter, prototype);
    barrier_any(L->vm, &prototype->header);

    parser->function = function->outer;
    return prototype;
}

void scope_free(Parser *parser, Vm *vm) {
    for (FunctionScope *function = parser->main_function; function != NULL;) {
        FunctionScope *inner = function->inner;
        emitter_free(&function->emitter, vm);
        VECTOR_FREE(vm, function->captures);
        VECTOR_FREE(vm, function->locals);
        VECTOR_FREE(vm, function->children);
        VECTOR_FREE(vm, function->open_returns);
        heap_free_block(vm, function, sizeof(FunctionScope));
        function = inner;
    }
    VECTOR_FREE(vm, parser->variables);
    flow_free(parser, vm);
}
