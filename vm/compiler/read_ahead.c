// Finds where a token ends, and leaves it to the lexer to say what the token is or what is wrong with it.
#include "vm/compiler/read_ahead.h"

#include "vm/text/number.h"

#include <string.h>

enum { END = -1 };

typedef struct Scout {
    lua_State *L;
    ChunkInput *input;
    uint32_t depth;
    size_t offset;
    int byte; // at `offset`, or END
} Scout;

static NEVER_INLINE int fetch(const Scout *scout) {
    while (scout->offset >= scout->input->length)
        if (!input_read_piece(scout->L, scout->input, scout->depth)) return END;
    return (uint8_t)scout->input->bytes[scout->offset];
}

ALWAYS_INLINE void step(Scout *scout) {
    const ChunkInput *input = scout->input;
    scout->byte = LIKELY(++scout->offset < input->length) ? (uint8_t)input->bytes[scout->offset] : fetch(scout);
}

ALWAYS_INLINE bool accept(Scout *scout, int byte) {
    if (scout->byte != byte) return false;
    step(scout);
    return true;
}

static bool is_at_line_end(const Scout *scout) {
    return scout->byte == '\n' || scout->byte == '\r' || scout->byte == END;
}

static bool is_word_byte(int byte) {
    return (unsigned)((byte | 0x20) - 'a') <= 'z' - 'a' || byte == '_' || byte_is_digit((char)byte);
}

static void pass_spaces(Scout *scout) {
    while (byte_is_space((char)scout->byte)) step(scout);
}

static size_t pass_equal_signs(Scout *scout) {
    size_t count = 0;
    while (accept(scout, '=')) count++;
    return count;
}

// Just past a `[`. Returns false if that does not open a long bracket.
static bool pass_long_text(Scout *scout) {
    size_t level = pass_equal_signs(scout);
    if (!accept(scout, '[')) return false;
    while (scout->byte != END) {
        if (!accept(scout, ']'))
            step(scout);
        else if (pass_equal_signs(scout) == level && accept(scout, ']'))
            break;
    }
    return true;
}

static void pass_comment(Scout *scout) {
    if (accept(scout, '[') && pass_long_text(scout)) return;
    while (!is_at_line_end(scout)) step(scout);
}

// Says whether there were at least `least` digits, and whether the first `most` of them stay within `limit`.
static bool pass_digits(Scout *scout, int base, size_t least, size_t most, uint32_t limit) {
    size_t count = 0;
    for (uint64_t value = 0; count < most; count++, step(scout)) {
        int digit = hexadecimal_digit_value((char)scout->byte);
        if (digit < 0 || digit >= base) break;
        value = value * (uint64_t)base + (uint64_t)digit;
        if (base == 16 && value > limit) return false;
        if (value > limit) least = SIZE_MAX; // the message quotes one more byte
    }
    return count >= least;
}

// Just past a backslash. Stops at the byte that makes the escape a bad one, and then returns false.
static bool pass_escape(Scout *scout) {
    int first = scout->byte;
    if (byte_is_digit((char)first)) return pass_digits(scout, 10, 1, 3, UINT8_MAX);
    if (accept(scout, 'x')) return pass_digits(scout, 16, 2, 2, UINT8_MAX);
    if (accept(scout, 'u'))
        return accept(scout, '{') && pass_digits(scout, 16, 1, SIZE_MAX, INT32_MAX) && accept(scout, '}');
    if (first <= 0 || strchr("abfnrtvz\\\"'\n\r", first) == NULL) return false;
    step(scout);
    if (first == 'z') pass_spaces(scout);
    if (first == '\n' || first == '\r') accept(scout, first == '\n' ? '\r' : '\n');
    return true;
}

static void pass_quoted_string(Scout *scout, int quote) {
    while (!is_at_line_end(scout) && !accept(scout, quote)) {
        bool is_escape = accept(scout, '\\');
        if (is_escape && pass_escape(scout)) continue;
        step(scout);
        if (is_escape) return;
    }
}

// Like the lexer, takes one letter that touches the numeral.
static void pass_numeral(Scout *scout, int first) {
    if (first == '.') {
        first = scout->byte;
        step(scout);
    }
    int exponent_letter = first == '0' && (accept(scout, 'x') || accept(scout, 'X')) ? 'p' : 'e';
    for (;;) {
        bool is_exponent = (scout->byte | 0x20) == exponent_letter;
        if (!is_exponent && scout->byte != '.' && hexadecimal_digit_value((char)scout->byte) < 0) break;
        step(scout);
        if (is_exponent && !accept(scout, '+')) accept(scout, '-');
    }
    if (is_word_byte(scout->byte)) step(scout);
}

// Just past the token's first byte.
static void pass_token(Scout *scout, int first) {
    if (byte_is_digit((char)first) || (first == '.' && byte_is_digit((char)scout->byte))) {
        pass_numeral(scout, first);
    } else if (is_word_byte(first)) {
        while (is_word_byte(scout->byte)) step(scout);
    } else if (first == '"' || first == '\'') {
        pass_quoted_string(scout, first);
    } else if (first == '[') {
        pass_long_text(scout);
    } else if (first == '.') {
        if (accept(scout, '.')) accept(scout, '.');
    } else if (first != '\0') {
        bool is_doubled = scout->byte == first && strchr("<>/:", first) != NULL;
        if (is_doubled || (scout->byte == '=' && strchr("<>=~", first) != NULL)) step(scout);
    }
}

void read_ahead_token(lua_State *L, ChunkInput *input, size_t offset, uint32_t depth) {
    Scout scout = {L, input, depth, offset, END};
    scout.byte = fetch(&scout);
    for (;;) {
        pass_spaces(&scout);
        int first = scout.byte;
        step(&scout);
        if (first != '-' || !accept(&scout, '-')) {
            pass_token(&scout, first);
            return;
        }
        pass_comment(&scout);
    }
}
