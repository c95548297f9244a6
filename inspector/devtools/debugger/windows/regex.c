// See regex.h. Windows has no regcomp. This is Thompson's automaton, which follows all its states at once, so matching
// takes the pattern's length times the text's. It works on bytes.
#include "inspector/devtools/debugger/regex.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    STATE_FORK, // goes on to `next` and `other`, taking nothing
    STATE_BYTE, // takes one of `bytes`
    STATE_AT_START,
    STATE_AT_END,
} StateKind;

// State 0 stands for none.
typedef struct State {
    StateKind kind;
    uint32_t next;
    uint32_t other;
    uint64_t reached_at; // the last step that reached it
    uint8_t bytes[256 / 8];
} State;

// A part of the pattern. Its last state has no `next` yet.
typedef struct Piece {
    uint32_t first;
    uint32_t last;
} Piece;

struct Regex {
    Piece whole;
    uint32_t count;
    uint64_t step;
    uint32_t *lists[2]; // of the states reached in this step and in the one before
    State states[];
};

// ---- Compiling ----

typedef struct Parser {
    Regex *regex;
    const uint8_t *next;
    bool has_failed;
} Parser;

static Piece add_state(Parser *parser, StateKind kind) {
    uint32_t number = ++parser->regex->count;
    parser->regex->states[number].kind = kind;
    return (Piece){number, number};
}

static void add_bytes(State *state, unsigned first, unsigned last) {
    for (unsigned byte = first; byte <= last; byte++) state->bytes[byte / 8] |= (uint8_t)(1 << byte % 8);
}

static uint8_t take_byte(Parser *parser) {
    parser->has_failed |= *parser->next == '\0';
    return parser->has_failed ? 0 : *parser->next++;
}

static bool take_if(Parser *parser, char wanted) {
    bool is_next = *parser->next == (uint8_t)wanted;
    parser->next += is_next;
    return is_next;
}

// A byte, or a collating symbol such as "[.-.]".
static uint8_t take_member(Parser *parser) {
    if (strncmp((const char *)parser->next, "[.", 2) != 0) return take_byte(parser);
    parser->next += 2;
    uint8_t byte = take_byte(parser);
    parser->has_failed |= !take_if(parser, '.') || !take_if(parser, ']');
    return byte;
}

static void parse_set(Parser *parser, State *state) {
    bool is_inverted = take_if(parser, '^');
    do {
        uint8_t first = take_member(parser), last = first;
        if (parser->next[0] == '-' && parser->next[1] != ']' && take_if(parser, '-')) last = take_member(parser);
        parser->has_failed |= last < first;
        add_bytes(state, first, last);
    } while (!parser->has_failed && !take_if(parser, ']'));
    for (size_t index = 0; is_inverted && index < sizeof state->bytes; index++) state->bytes[index] ^= 0xFF;
}

static Piece parse_alternatives(Parser *parser);

static Piece parse_atom(Parser *parser) {
    uint8_t byte = take_byte(parser);
    if (byte == '(') {
        Piece group = parse_alternatives(parser);
        parser->has_failed |= !take_if(parser, ')');
        return group;
    }
    Piece piece = add_state(parser, byte == '^' ? STATE_AT_START : byte == '$' ? STATE_AT_END : STATE_BYTE);
    State *state = &parser->regex->states[piece.first];
    parser->has_failed |= strchr("*+?{", byte) != NULL;
    if (byte == '[') {
        parse_set(parser, state);
    } else if (byte == '.') {
        add_bytes(state, 0, UINT8_MAX);
    } else {
        if (byte == '\\') byte = take_byte(parser);
        add_bytes(state, byte, byte);
    }
    return piece;
}

static Piece parse_repeats(Parser *parser) {
    State *states = parser->regex->states;
    Piece piece = parse_atom(parser);
    while (!parser->has_failed && *parser->next != '\0' && strchr("*+?", *parser->next) != NULL) {
        uint8_t repeat = *parser->next++;
        uint32_t before = add_state(parser, STATE_FORK).first, after = add_state(parser, STATE_FORK).first;
        states[before].next = piece.first;
        states[piece.last].next = after;
        if (repeat != '+') states[before].other = after;
        if (repeat != '?') states[after].other = piece.first;
        piece = (Piece){before, after};
    }
    return piece;
}

// Each alternative starts with a fork, whose other way leads to the next one.
static Piece parse_alternatives(Parser *parser) {
    State *states = parser->regex->states;
    Piece whole = {.last = add_state(parser, STATE_FORK).first};
    uint32_t *link = &whole.first;
    do {
        uint32_t last = *link = add_state(parser, STATE_FORK).first;
        link = &states[last].other;
        while (!parser->has_failed && strchr("|)", *parser->next) == NULL) {
            Piece piece = parse_repeats(parser);
            states[last].next = piece.first;
            last = piece.last;
        }
        states[last].next = whole.last;
    } while (!parser->has_failed && take_if(parser, '|'));
    return whole;
}

int regex_compile(const char *pattern, Regex **out) {
    size_t capacity = 2 * strlen(pattern) + 3; // no byte makes more than two states
    Regex *regex = calloc(1, sizeof *regex + capacity * (sizeof(State) + 2 * sizeof(uint32_t)));
    *out = NULL;
    if (regex == NULL) return ENOMEM;
    regex->lists[0] = (uint32_t *)(regex->states + capacity);
    regex->lists[1] = regex->lists[0] + capacity;
    Parser parser = {regex, (const uint8_t *)pattern, false};
    regex->whole = parse_alternatives(&parser);
    if (parser.has_failed || *parser.next != '\0') {
        free(regex);
        return EINVAL;
    }
    *out = regex;
    return 0;
}

void regex_free(Regex *regex) {
    free(regex);
}

// ---- Matching ----

static void reach(Regex *regex, uint32_t number, uint32_t *list, uint32_t *count) {
    if (number == 0 || regex->states[number].reached_at == regex->step) return;
    regex->states[number].reached_at = regex->step;
    list[(*count)++] = number;
}

bool regex_matches(Regex *regex, const char *text) {
    uint32_t earlier_count = 0;
    for (size_t position = 0;; position++) {
        uint32_t *list = regex->lists[position % 2], *earlier = regex->lists[1 - position % 2], count = 0;
        uint8_t taken = position > 0 ? (uint8_t)text[position - 1] : 0;
        regex->step++;
        reach(regex, regex->whole.first, list, &count);
        for (uint32_t index = 0; index < earlier_count; index++) {
            const State *state = &regex->states[earlier[index]];
            if (state->kind == STATE_BYTE && (state->bytes[taken / 8] >> taken % 8 & 1) != 0)
                reach(regex, state->next, list, &count);
        }
        for (uint32_t index = 0; index < count; index++) {
            const State *state = &regex->states[list[index]];
            if (list[index] == regex->whole.last) return true;
            if (state->kind == STATE_FORK || (state->kind == STATE_AT_START && position == 0) ||
                (state->kind == STATE_AT_END && text[position] == '\0')) {
                reach(regex, state->next, list, &count);
                reach(regex, state->other, list, &count);
            }
        }
        if (text[position] == '\0') return false;
        earlier_count = count;
    }
}
