// Splits source text into tokens, and reports syntax errors.
#include "vm/compiler/lexer.h"

#include "base/bytes.h"
#include "vm/bytecode/names.h"
#include "vm/compiler/read_ahead.h"
#include "vm/execute/string_format.h"
#include "vm/text/number.h"
#include "vm/text/utf8.h"

#include <string.h>

typedef struct Spelling {
    char text[11];
    uint8_t length;
} Spelling;

#define TOKEN_AS_SPELLING(name, text) [TOKEN_##name] = {text, sizeof(text) - 1},
static const Spelling spellings[TOKEN_COUNT] = {TOKEN_LIST(TOKEN_AS_SPELLING)};

// The token that each byte begins, if it is not the start of a longer one.
static const TokenKind token_by_first_byte[256] = {
    ['a' ... 'z'] = TOKEN_NAME, ['A' ... 'Z'] = TOKEN_NAME, ['_'] = TOKEN_NAME,        ['0' ... '9'] = TOKEN_NUMBER,
    ['"'] = TOKEN_STRING,       ['\''] = TOKEN_STRING,      ['+'] = TOKEN_PLUS,        ['-'] = TOKEN_MINUS,
    ['*'] = TOKEN_STAR,         ['%'] = TOKEN_PERCENT,      ['^'] = TOKEN_CARET,       ['/'] = TOKEN_SLASH,
    ['&'] = TOKEN_AMPERSAND,    ['|'] = TOKEN_BAR,          ['~'] = TOKEN_TILDE,       ['#'] = TOKEN_HASH,
    ['<'] = TOKEN_LESS,         ['>'] = TOKEN_GREATER,      ['='] = TOKEN_ASSIGN,      ['('] = TOKEN_OPEN_PAREN,
    [')'] = TOKEN_CLOSE_PAREN,  ['{'] = TOKEN_OPEN_BRACE,   ['}'] = TOKEN_CLOSE_BRACE, ['['] = TOKEN_OPEN_BRACKET,
    [';'] = TOKEN_SEMICOLON,    [':'] = TOKEN_COLON,        [','] = TOKEN_COMMA,       [']'] = TOKEN_CLOSE_BRACKET,
    ['.'] = TOKEN_DOT,
};

_Static_assert(TOKEN_NUMBER == TOKEN_NAME + 1, "is_word_byte tests for both at once");

static bool is_word_byte(char byte) {
    return (uint8_t)(token_by_first_byte[(uint8_t)byte] - TOKEN_NAME) <= 1;
}

static bool is_newline(char byte) {
    return byte == '\n' || byte == '\r';
}

// Points the lexer at the place where the input's bytes now lie.
static void follow_input(Lexer *lexer) {
    const ChunkInput *input = lexer->input;
    uintptr_t old_start = (uintptr_t)lexer->start;
    lexer->token.start = input->bytes + ((uintptr_t)lexer->token.start - old_start);
    lexer->cursor = input->bytes + ((uintptr_t)lexer->cursor - old_start);
    lexer->line_start = input->bytes + ((uintptr_t)lexer->line_start - old_start);
    lexer->start = input->bytes;
    lexer->end = input->bytes + input->length;
}

// Errors.

static NO_RETURN void throw_at_line(const Lexer *lexer, const char *message, const char *near) {
    lua_State *L = lexer->workspace->L;
    char chunk[LUA_IDSIZE];
    name_chunk(chunk, lexer->chunk_name->bytes, lexer->chunk_name->length);
    string_push_format(L, near != NULL ? "%s:%d: %s near %s" : "%s:%d: %s", chunk, (int)lexer->line, message, near);
    error_throw(L, LUA_ERRSYNTAX);
}

// Quotes the workspace's text, followed by the source from `from` up to `to`.
static const char *quote_text(const Lexer *lexer, const char *from, const char *to) {
    Workspace *workspace = lexer->workspace;
    workspace_append_text(workspace, from, (size_t)((to < lexer->end ? to : lexer->end) - from));
    workspace_append_text(workspace, "", 1);
    return string_push_format(workspace->L, "'%s'", workspace->text.items);
}

static const char *quote_source(const Lexer *lexer, const char *from, const char *to) {
    lexer->workspace->text.count = 0;
    return quote_text(lexer, from, to);
}

// A string is shown with its escapes decoded, between the delimiters that it had.
static const char *quote_string_token(const Lexer *lexer) {
    const Token *token = &lexer->token;
    size_t delimiter_length = *token->start == '[' ? strspn(token->start + 1, "=") + 2 : 1;
    lexer->workspace->text.count = 0;
    workspace_append_text(lexer->workspace, token->start, delimiter_length);
    workspace_append_text(lexer->workspace, token->as.string->bytes, token->as.string->length);
    return quote_text(lexer, lexer->cursor - delimiter_length, lexer->cursor);
}

static const char *quote_token(const Lexer *lexer) {
    const Token *token = &lexer->token;
    int byte = (uint8_t)*token->start;
    if (token->kind == TOKEN_EOF) return spellings[TOKEN_EOF].text;
    if (token->kind == TOKEN_STRING) return quote_string_token(lexer);
    if (byte == 0) return NULL;
    if (byte < ' ' || byte > '~') return string_push_format(lexer->workspace->L, "'<\\%d>'", byte);
    return quote_source(lexer, token->start, lexer->cursor);
}

void lexer_fail(const Lexer *lexer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = string_push_format_list(lexer->workspace->L, format, arguments);
    va_end(arguments);
    throw_at_line(lexer, message, NULL);
}

void lexer_fail_near(const Lexer *lexer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = string_push_format_list(lexer->workspace->L, format, arguments);
    va_end(arguments);
    Lexer current = *lexer;
    if (current.input != NULL) follow_input(&current);
    throw_at_line(lexer, message, quote_token(&current));
}

void lexer_fail_expecting(const Lexer *lexer, TokenKind kind) {
    lexer_fail_near(lexer, kind < TOKEN_NAME ? "'%s' expected" : "%s expected", spellings[kind].text);
}

void lexer_fail_unclosed(const Lexer *lexer, TokenKind closer, TokenKind opener, int32_t opening_line) {
    if (opening_line == lexer->line) lexer_fail_expecting(lexer, closer);
    lexer_fail_near(lexer, "'%s' expected (to close '%s' at line %d)", spellings[closer].text, spellings[opener].text,
                    (int)opening_line);
}

// Scanning. Each function takes a position in the text, and returns the one after what it read.

// LF, CR, CRLF and LFCR each end one line.
static const char *pass_newline(Lexer *lexer, const char *cursor) {
    cursor += is_newline(cursor[1]) && cursor[1] != cursor[0] ? 2 : 1;
    if (UNLIKELY(lexer->line == INT32_MAX - 1)) lexer_fail(lexer, "chunk has too many lines");
    lexer->line++;
    lexer->line_start = cursor;
    return cursor;
}

// Returns the length of the long bracket, such as `[==[` or `]]`, that starts at `cursor`, or 0 if there is none.
static size_t measure_long_bracket(const char *cursor) {
    size_t length = 1;
    while (cursor[length] == '=') length++;
    return cursor[length] == cursor[0] ? length + 1 : 0;
}

// Returns the start of the closing bracket.
static const char *find_long_end(Lexer *lexer, const char *cursor, size_t bracket_length, const char *what) {
    int32_t first_line = lexer->line;
    for (;;) {
        cursor += strcspn(cursor, "]\n\r");
        if (is_newline(*cursor)) {
            cursor = pass_newline(lexer, cursor);
            continue;
        }
        if (cursor == lexer->end)
            lexer_fail(lexer, "unfinished long %s (starting at line %d) near <eof>", what, (int)first_line);
        if (*cursor == ']' && measure_long_bracket(cursor) == bracket_length) return cursor;
        cursor++;
    }
}

// `cursor` is just past the two dashes.
static NEVER_INLINE const char *pass_comment(Lexer *lexer, const char *cursor) {
    size_t bracket_length = *cursor == '[' ? measure_long_bracket(cursor) : 0;
    if (bracket_length > 0)
        return find_long_end(lexer, cursor + bracket_length, bracket_length, "comment") + bracket_length;
    for (;; cursor++) {
        cursor += strcspn(cursor, "\n\r");
        if (*cursor != '\0' || cursor == lexer->end) return cursor;
    }
}

ALWAYS_INLINE const char *pass_blanks(Lexer *lexer, const char *cursor) {
    for (;;) {
        while (*cursor == ' ' || *cursor == '\t') cursor++;
        if (LIKELY((uint8_t)*cursor > ' ')) {
            if (LIKELY(cursor[0] != '-' || cursor[1] != '-')) return cursor;
            cursor = pass_comment(lexer, cursor + 2);
        } else if (is_newline(*cursor)) {
            cursor = pass_newline(lexer, cursor);
        } else if (byte_is_space(*cursor)) {
            cursor++;
        } else {
            return cursor;
        }
    }
}

static NEVER_INLINE const char *scan_long_string(Lexer *lexer, const char *start, size_t bracket_length) {
    Workspace *workspace = lexer->workspace;
    const char *first = start + bracket_length;
    const char *end = find_long_end(lexer, first, bracket_length, "string");
    if (is_newline(*first)) first += is_newline(first[1]) && first[1] != first[0] ? 2 : 1;
    size_t length = (size_t)(end - first);
    if (memchr(first, '\r', length) != NULL) {
        workspace->text.count = 0;
        VECTOR_RESERVE(workspace->L, workspace->text, length);
        length = 0;
        for (const char *cursor = first; cursor < end; cursor++) {
            workspace->text.items[length++] = (char)(is_newline(*cursor) ? '\n' : *cursor);
            if (is_newline(cursor[0]) && is_newline(cursor[1]) && cursor[1] != cursor[0]) cursor++;
        }
        first = workspace->text.items;
    }
    lexer->token.as.string = workspace_string(workspace, first, length);
    return end + bracket_length;
}

// Quotes the string so far, and the escape up to and including the byte at fault.
static NO_RETURN void fail_in_escape(const Lexer *lexer, const char *message, const char *escape, const char *fault) {
    throw_at_line(lexer, message, quote_text(lexer, escape, fault + 1));
}

static uint32_t expect_hexadecimal_digit(const Lexer *lexer, const char *escape, const char *cursor) {
    int digit = hexadecimal_digit_value(*cursor);
    if (digit < 0) fail_in_escape(lexer, "hexadecimal digit expected", escape, cursor);
    return (uint32_t)digit;
}

static const char *decode_unicode_escape(const Lexer *lexer, const char *escape) {
    const char *cursor = escape + 2;
    if (*cursor != '{') fail_in_escape(lexer, "missing '{'", escape, cursor);
    uint32_t code_point = expect_hexadecimal_digit(lexer, escape, ++cursor);
    for (int digit; (digit = hexadecimal_digit_value(*++cursor)) >= 0;) {
        if (code_point > INT32_MAX >> 4) fail_in_escape(lexer, "UTF-8 value too large", escape, cursor);
        code_point = code_point << 4 | (uint32_t)digit;
    }
    if (*cursor != '}') fail_in_escape(lexer, "missing '}'", escape, cursor);
    char bytes[MAX_UTF8_BYTES];
    workspace_append_text(lexer->workspace, bytes, utf8_encode(bytes, code_point));
    return cursor + 1;
}

// Appends what the escape stands for to the workspace's text.
static const char *decode_escape(Lexer *lexer, const char *escape) {
    static const char simple_escapes[256] = {
        ['a'] = '\a', ['b'] = '\b', ['f'] = '\f',  ['n'] = '\n', ['r'] = '\r',
        ['t'] = '\t', ['v'] = '\v', ['\\'] = '\\', ['"'] = '"',  ['\''] = '\'',
    };
    const char *cursor = escape + 1;
    uint32_t byte = (uint8_t)simple_escapes[(uint8_t)*cursor];
    if (byte != 0) {
        cursor++;
    } else if (is_newline(*cursor)) {
        byte = '\n';
        cursor = pass_newline(lexer, cursor);
    } else if (byte_is_digit(*cursor)) {
        for (; cursor <= escape + 3 && byte_is_digit(*cursor); cursor++) byte = byte * 10 + (uint32_t)(*cursor - '0');
        if (byte > UINT8_MAX) fail_in_escape(lexer, "decimal escape too large", escape, cursor);
    } else if (*cursor == 'x') {
        byte = expect_hexadecimal_digit(lexer, escape, cursor + 1) << 4;
        byte |= expect_hexadecimal_digit(lexer, escape, cursor + 2);
        cursor += 3;
    } else if (*cursor == 'u') {
        return decode_unicode_escape(lexer, escape);
    } else if (*cursor == 'z') {
        for (cursor++; byte_is_space(*cursor);) cursor = is_newline(*cursor) ? pass_newline(lexer, cursor) : cursor + 1;
        return cursor;
    } else if (cursor == lexer->end) {
        return cursor;
    } else {
        fail_in_escape(lexer, "invalid escape sequence", escape, cursor);
    }
    *VECTOR_APPEND(lexer->workspace->L, lexer->workspace->text) = (char)byte;
    return cursor;
}

// Returns the first byte that may not simply stand for itself.
static const char *pass_plain_bytes(const char *cursor, char quote) {
    static const bool is_special[256] = {['\0'] = true, ['\n'] = true, ['\r'] = true, ['\\'] = true};
    while (*cursor != quote && !is_special[(uint8_t)*cursor]) cursor++;
    return cursor;
}

static NEVER_INLINE const char *scan_quoted_string(Lexer *lexer, const char *start) {
    Workspace *workspace = lexer->workspace;
    char quote = *start;
    const char *cursor = pass_plain_bytes(start + 1, quote);
    if (LIKELY(*cursor == quote)) {
        lexer->token.as.string = workspace_string(workspace, start + 1, (size_t)(cursor - start - 1));
        return cursor + 1;
    }
    // The text starts with the quote, for the sake of error messages.
    workspace->text.count = 0;
    for (const char *run = start;; cursor = pass_plain_bytes(cursor, quote)) {
        workspace_append_text(workspace, run, (size_t)(cursor - run));
        if (*cursor == quote) break;
        if (cursor == lexer->end) lexer_fail(lexer, "unfinished string near <eof>");
        if (is_newline(*cursor)) throw_at_line(lexer, "unfinished string", quote_text(lexer, cursor, cursor));
        if (*cursor == '\\')
            run = cursor = decode_escape(lexer, cursor);
        else
            run = cursor++;
    }
    lexer->token.as.string = workspace_string(workspace, workspace->text.items + 1, workspace->text.count - 1);
    return cursor + 1;
}

// Takes everything that could belong to a numeral, and one letter that touches it, and only then asks what it is.
static NEVER_INLINE const char *scan_any_number(Lexer *lexer, const char *start) {
    const char *cursor = start + (*start == '.');
    bool is_hexadecimal = cursor[0] == '0' && (cursor[1] | 0x20) == 'x';
    char exponent_letter = is_hexadecimal ? 'p' : 'e';
    for (cursor += is_hexadecimal ? 2 : 0;; cursor++) {
        if ((*cursor | 0x20) == exponent_letter)
            cursor += cursor[1] == '+' || cursor[1] == '-';
        else if (*cursor != '.' && hexadecimal_digit_value(*cursor) < 0)
            break;
    }
    cursor += is_word_byte(*cursor);

    Workspace *workspace = lexer->workspace;
    size_t length = (size_t)(cursor - start);
    workspace->text.count = 0;
    workspace_append_text(workspace, start, length + 1);
    workspace->text.items[length] = '\0';
    Value number;
    if (!number_parse(workspace->text.items, length, &number))
        throw_at_line(lexer, "malformed number", quote_source(lexer, start, cursor));
    lexer->token.tag = number.tag;
    lexer->token.as = number.as;
    return cursor;
}

static const char *scan_number(Lexer *lexer, const char *start) {
    enum { MAX_SAFE_DIGITS = 18 };
    uint64_t integer = 0;
    const char *cursor = start;
    for (; byte_is_digit(*cursor); cursor++) integer = integer * 10 + (uint64_t)(*cursor - '0');
    if (*cursor == '.' || is_word_byte(*cursor) || cursor - start > MAX_SAFE_DIGITS)
        return scan_any_number(lexer, start);
    lexer->token.tag = TAG_INTEGER;
    lexer->token.as.bits = integer;
    return cursor;
}

// No two keywords share this hash; the compiler warns of an initializer that overrides another.
#define KEYWORD_SLOT(first, last, length) ((3U * (first) + 13U * (last) + (length)) % 64)

static TokenKind classify_word(const char *word, size_t length) {
#define KEYWORD(first, last, name) [KEYWORD_SLOT(first, last, sizeof(#name) - 1)] = TOKEN_##name
    static const TokenKind keywords[64] = {
        KEYWORD('a', 'd', AND),    KEYWORD('b', 'k', BREAK),  KEYWORD('d', 'o', DO),       KEYWORD('e', 'e', ELSE),
        KEYWORD('e', 'f', ELSEIF), KEYWORD('e', 'd', END),    KEYWORD('f', 'e', FALSE),    KEYWORD('f', 'r', FOR),
        KEYWORD('g', 'o', GOTO),   KEYWORD('i', 'f', IF),     KEYWORD('f', 'n', FUNCTION), KEYWORD('i', 'n', IN),
        KEYWORD('l', 'l', LOCAL),  KEYWORD('n', 'l', NIL),    KEYWORD('n', 't', NOT),      KEYWORD('o', 'r', OR),
        KEYWORD('r', 't', REPEAT), KEYWORD('r', 'n', RETURN), KEYWORD('t', 'n', THEN),     KEYWORD('t', 'e', TRUE),
        KEYWORD('u', 'l', UNTIL),  KEYWORD('w', 'e', WHILE),
    };
#undef KEYWORD
    TokenKind candidate = keywords[KEYWORD_SLOT((uint8_t)word[0], (uint8_t)word[length - 1], length)];
    const Spelling *spelling = &spellings[candidate];
    if (spelling->length != length) return TOKEN_NAME;
    for (size_t index = 0; index < length; index++)
        if (word[index] != spelling->text[index]) return TOKEN_NAME;
    return candidate;
}

// Source repeats its names, and a few bytes of one find it sooner than its hash would.
ALWAYS_INLINE String *create_name(Workspace *workspace, const char *word, size_t length) {
    size_t digest = 31U * (uint8_t)word[0] + 5U * (uint8_t)word[length / 2] + 11U * (uint8_t)word[length - 1] + length;
    String **known = &workspace->recent_names[digest % RECENT_NAME_COUNT];
    if (*known == NULL || (*known)->length != length || !bytes_equal_short((*known)->bytes, word, length))
        *known = workspace_string(workspace, word, length);
    return *known;
}

static const char *scan_word(Lexer *lexer, const char *start) {
    const char *cursor = start + 1;
    while (is_word_byte(*cursor)) cursor++;
    size_t length = (size_t)(cursor - start);
    lexer->token.kind = classify_word(start, length);
    if (lexer->token.kind == TOKEN_NAME) lexer->token.as.string = create_name(lexer->workspace, start, length);
    return cursor;
}

// Makes the token `longer` if `byte` is at `cursor`.
static const char *extend_token(Lexer *lexer, const char *cursor, char byte, TokenKind longer) {
    if (*cursor != byte) return cursor;
    lexer->token.kind = longer;
    return cursor + 1;
}

static const char *scan_after_dot(Lexer *lexer, const char *start) {
    if (byte_is_digit(start[1])) {
        lexer->token.kind = TOKEN_NUMBER;
        return scan_any_number(lexer, start);
    }
    if (start[1] != '.') return start + 1;
    lexer->token.kind = TOKEN_CONCAT;
    return extend_token(lexer, start + 2, '.', TOKEN_ELLIPSIS);
}

static const char *scan_after_bracket(Lexer *lexer, const char *start) {
    if (start[1] != '=' && start[1] != '[') return start + 1;
    size_t bracket_length = measure_long_bracket(start);
    if (bracket_length == 0) {
        const char *near = quote_source(lexer, start, start + 1 + strspn(start + 1, "="));
        throw_at_line(lexer, "invalid long string delimiter", near);
    }
    lexer->token.kind = TOKEN_STRING;
    return scan_long_string(lexer, start, bracket_length);
}

ALWAYS_INLINE const char *scan_token(Lexer *lexer, const char *start) {
    const char *next = start + 1;
    lexer->token.kind = token_by_first_byte[(uint8_t)*start];
    switch (lexer->token.kind) {
    case TOKEN_NAME: return scan_word(lexer, start);
    case TOKEN_NUMBER: return scan_number(lexer, start);
    case TOKEN_STRING: return scan_quoted_string(lexer, start);
    case TOKEN_DOT: return scan_after_dot(lexer, start);
    case TOKEN_OPEN_BRACKET: return scan_after_bracket(lexer, start);
    case TOKEN_ASSIGN: return extend_token(lexer, next, '=', TOKEN_EQUAL);
    case TOKEN_TILDE: return extend_token(lexer, next, '=', TOKEN_NOT_EQUAL);
    case TOKEN_SLASH: return extend_token(lexer, next, '/', TOKEN_DOUBLE_SLASH);
    case TOKEN_COLON: return extend_token(lexer, next, ':', TOKEN_DOUBLE_COLON);
    case TOKEN_LESS:
        return *next == '<' ? extend_token(lexer, next, '<', TOKEN_SHIFT_LEFT)
                            : extend_token(lexer, next, '=', TOKEN_AT_MOST);
    case TOKEN_GREATER:
        return *next == '>' ? extend_token(lexer, next, '>', TOKEN_SHIFT_RIGHT)
                            : extend_token(lexer, next, '=', TOKEN_AT_LEAST);
    case TOKEN_NONE:
        lexer->token.kind = start == lexer->end ? TOKEN_EOF : TOKEN_STRAY_BYTE;
        return start == lexer->end ? start : next;
    default: return next;
    }
}

// Reads the next token's text.
static NEVER_INLINE void read_ahead(Lexer *lexer) {
    lua_State *L = lexer->workspace->L;
    ChunkInput *input = lexer->input;
    read_ahead_token(L, input, (size_t)lexer_offset(lexer), *lexer->depth - L->vm->c_depth + 1);
    follow_input(lexer);
    if (input->has_ended) lexer->input = NULL;
}

void lexer_advance(Lexer *lexer) {
    if (UNLIKELY(lexer->input != NULL)) read_ahead(lexer);
    lexer->previous_line = lexer->line;
    lexer->token.start = pass_blanks(lexer, lexer->cursor);
    lexer->cursor = scan_token(lexer, lexer->token.start);
}

bool lexer_precedes_assignment(const Lexer *lexer) {
    Lexer lookahead = *lexer;
    if (UNLIKELY(lookahead.input != NULL)) read_ahead(&lookahead);
    const char *next = pass_blanks(&lookahead, lookahead.cursor);
    return next[0] == '=' && next[1] != '=';
}

void lexer_start(Lexer *lexer, Workspace *workspace, ChunkInput *input, String *chunk_name, const uint32_t *depth) {
    *lexer = (Lexer){.token.start = input->bytes,
                     .line = 1,
                     .cursor = input->bytes,
                     .start = input->bytes,
                     .end = input->bytes + input->length,
                     .line_start = input->bytes,
                     .input = input->has_ended ? NULL : input,
                     .depth = depth,
                     .workspace = workspace,
                     .chunk_name = chunk_name};
    lexer_advance(lexer);
}
