// Compiles a chunk of source text.
#include "vm/compiler/compiler.h"

#include "vm/compiler/parser.h"

#include <string.h>

typedef struct Compilation {
    ChunkInput *input;
    String *name;
    Parser parser;
} Compilation;

static Prototype *compile_main_function(Workspace *workspace, void *context) {
    Compilation *compilation = context;
    Parser *parser = &compilation->parser;
    lexer_start(&parser->lexer, workspace, compilation->input, compilation->name, &parser->depth);
    scope_begin_function(parser, 0);
    scope_declare_environment(parser);
    parser->function->is_vararg = true;
    parse_statements(parser);
    if (parser->lexer.token.kind != TOKEN_EOF) lexer_fail_expecting(&parser->lexer, TOKEN_EOF);
    return scope_end_function(parser);
}

static int try_compiling(lua_State *L, ChunkInput *input, String *name, JumpReach *reach) {
    Compilation compilation;
    memset(&compilation, 0, offsetof(Compilation, parser.workspace));
    compilation.input = input;
    compilation.name = name;
    compilation.parser.depth = L->vm->c_depth;
    compilation.parser.jump_reach = *reach;
    int status = workspace_build_chunk(L, &compilation.parser.workspace, compile_main_function, &compilation);
    scope_free(&compilation.parser, L->vm);
    *reach = compilation.parser.jump_reach;
    return status;
}

void compile_source(lua_State *L, ChunkInput *input, String *name) {
    JumpReach reach = JUMPS_NEAR;
    int status = try_compiling(L, input, name, &reach);
    if (reach == JUMPS_DID_NOT_REACH) {
        L->top--; // the error
        reach = JUMPS_FAR;
        status = try_compiling(L, input, name, &reach);
    }
    if (status != LUA_OK) error_throw(L, status);
}
