// Splits source text into tokens, and reports syntax errors.
//
// Invariants:
//   - A zero follows the text, so the scanner compares with its end only where it meets a zero. While the reader has
//     more to give, the whole of each token is read before it is scanned.
//   - Reading may move the text, under every copy of a lexer. So while `input` is set, the pointers count only as
//     distances from `start`, and are brought up to date before any text is read through them.
#ifndef TYCHO_VM_COMPILER_LEXER_H
#define TYCHO_VM_COMPILER_LEXER_H

#include "vm/chunk/input.h"
#include "vm/chunk/workspace.h"

// clang-format off
#define TOKEN_LIST(X)                                                                                               \
    X(AND, "and") X(BREAK, "break") X(DO, "do") X(ELSE, "else") X(ELSEIF, "elseif") X(END, "end")                   \
    X(FALSE, "false") X(FOR, "for") X(FUNCTION, "function") X(GOTO, "goto") X(IF, "if") X(IN, "in")                 \
    X(LOCAL, "local") X(NIL, "nil") X(NOT, "not") X(OR, "or") X(REPEAT, "repeat") X(RETURN, "return")               \
    X(THEN, "then") X(TRUE, "true") X(UNTIL, "until") X(WHILE, "while")                                             \
    X(PLUS, "+") X(MINUS, "-") X(STAR, "*") X(PERCENT, "%") X(CARET, "^") X(SLASH, "/") X(DOUBLE_SLASH, "//")       \
    X(AMPERSAND, "&") X(BAR, "|") X(TILDE, "~") X(SHIFT_LEFT, "<<") X(SHIFT_RIGHT, ">>") X(HASH, "#")               \
    X(EQUAL, "==") X(NOT_EQUAL, "~=") X(LESS, "<") X(AT_MOST, "<=") X(GREATER, ">") X(AT_LEAST, ">=")               \
    X(ASSIGN, "=") X(OPEN_PAREN, "(") X(CLOSE_PAREN, ")") X(OPEN_BRACE, "{") X(CLOSE_BRACE, "}")                    \
    X(OPEN_BRACKET, "[") X(CLOSE_BRACKET, "]") X(SEMICOLON, ";") X(COLON, ":") X(DOUBLE_COLON, "::") X(COMMA, ",")  \
    X(DOT, ".") X(CONCAT, "..") X(ELLIPSIS, "...")                                                                  \
    X(NAME, "<name>") X(NUMBER, "<number>") X(STRING, "<string>") X(STRAY_BYTE, "<byte>") X(EOF, "<eof>")
// clang-format on

#define TOKEN_AS_ENUM(name, text) TOKEN_##name,
typedef enum ONE_BYTE_ENUM { TOKEN_NONE, TOKEN_LIST(TOKEN_AS_ENUM) TOKEN_COUNT } TokenKind;
#undef TOKEN_AS_ENUM

typedef struct Token {
    TokenKind kind;
    Tag tag; // of a number
    Payload as;
    const char *start;
} Token;

typedef struct Lexer {
    Token token;           // the next one for the parser to take
    int32_t line;          // on which `token` ends
    int32_t previous_line; // on which the token before it ends
    const char *cursor;    // just past `token`
    const char *start;
    const char *end;
    const char *line_start;
    ChunkInput *input;     // NULL once all of it lies between `start` and `end`
    const uint32_t *depth; // the parser's
    Workspace *workspace;
    String *chunk_name;
} Lexer;

// Reads the first token. This and the next two may call the reader, so they can collect, raise and move the stack. They
// overwrite the workspace's text.
void lexer_start(Lexer *lexer, Workspace *workspace, ChunkInput *input, String *chunk_name, const uint32_t *depth);
void lexer_advance(Lexer *lexer);

// Says whether the token after the current one is `=`.
bool lexer_precedes_assignment(const Lexer *lexer);

// These throw a syntax error at the current line, formatted as by lua_pushfstring.
NO_RETURN COLD void lexer_fail(const Lexer *lexer, const char *format, ...);
NO_RETURN COLD void lexer_fail_near(const Lexer *lexer, const char *format, ...); // quotes the current token too
NO_RETURN COLD void lexer_fail_expecting(const Lexer *lexer, TokenKind kind);
NO_RETURN COLD void lexer_fail_unclosed(const Lexer *lexer, TokenKind closer, TokenKind opener, int32_t opening_line);

ALWAYS_INLINE ptrdiff_t lexer_offset(const Lexer *lexer) {
    return lexer->cursor - lexer->start;
}

ALWAYS_INLINE bool lexer_accept(Lexer *lexer, TokenKind kind) {
    if (lexer->token.kind != kind) return false;
    lexer_advance(lexer);
    return true;
}

ALWAYS_INLINE void lexer_expect(Lexer *lexer, TokenKind kind) {
    if (UNLIKELY(!lexer_accept(lexer, kind))) lexer_fail_expecting(lexer, kind);
}

ALWAYS_INLINE void lexer_expect_closer(Lexer *lexer, TokenKind closer, TokenKind opener, int32_t opening_line) {
    if (UNLIKELY(!lexer_accept(lexer, closer))) lexer_fail_unclosed(lexer, closer, opener, opening_line);
}

ALWAYS_INLINE String *lexer_expect_name(Lexer *lexer) {
    String *name = lexer->token.as.string;
    lexer_expect(lexer, TOKEN_NAME);
    return name;
}

#endif
