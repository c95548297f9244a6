// Turns a pattern's text into items, then works out where the matcher can skip ahead or need not backtrack.
//
// Thread: the state's own. No shortcut changes which match is found or which fault is reported.
#include <ctype.h>

#include "vm/stdlib/pattern.h"

// Most patterns fit here. A longer one is parsed once to count its items, and again to store them.
enum { DRAFT_ITEMS = 32 };

static const ByteSet every_byte = {{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}};

typedef struct {
    const char *cursor, *end;
    PatternClasses *classes;
    PatternItem *items; // past `capacity`, the last one is used over and over
    size_t capacity, count;
    PatternItem *latest;
    CaptureLayout layout;
} Parser;

static void set_add(ByteSet *set, uint8_t byte) {
    set->words[byte / 64] |= UINT64_C(1) << (byte % 64);
}

static void set_add_all(ByteSet *set, const ByteSet *other) {
    for (int word = 0; word < 4; word++) set->words[word] |= other->words[word];
}

static ByteSet set_complement(const ByteSet *set) {
    return (ByteSet){{~set->words[0], ~set->words[1], ~set->words[2], ~set->words[3]}};
}

static ByteSet set_of(char byte) {
    // With set_add, the copy that follows would stall behind the store.
    ByteSet set;
    for (int word = 0; word < 4; word++) set.words[word] = (uint64_t)((uint8_t)byte / 64 == word) << (uint8_t)byte % 64;
    return set;
}

static bool sets_overlap(const ByteSet *left, const ByteSet *right) {
    uint64_t shared = 0;
    for (int word = 0; word < 4; word++) shared |= left->words[word] & right->words[word];
    return shared != 0;
}

static bool set_is_full(const ByteSet *set) {
    return (set->words[0] & set->words[1] & set->words[2] & set->words[3]) == UINT64_MAX;
}

static int set_only_member(const ByteSet *set) {
    int member = PATTERN_NO_BYTE;
    for (int word = 0; word < 4; word++) {
        uint64_t bits = set->words[word];
        if (bits == 0) continue;
        if (member != PATTERN_NO_BYTE || (bits & (bits - 1)) != 0) return PATTERN_NO_BYTE;
        member = word * 64 + __builtin_ctzll(bits);
    }
    return member;
}

static int is_zero(int byte) {
    return byte == 0;
}

// What `%` followed by `letter` stands for: a class, its complement, or the byte itself.
static ByteSet escape_members(PatternClasses *classes, char letter) {
    static const char names[PATTERN_CLASS_COUNT] = {'a', 'c', 'd', 'g', 'l', 'p', 's', 'u', 'w', 'x', 'z'};
    static int (*const tests[PATTERN_CLASS_COUNT])(int) = {isalpha, iscntrl, isdigit, isgraph,  islower, ispunct,
                                                           isspace, isupper, isalnum, isxdigit, is_zero};
    bool is_complement = letter >= 'A' && letter <= 'Z';
    const char *name = memchr(names, is_complement ? letter - 'A' + 'a' : letter, sizeof names);
    if (!name) return set_of(letter);

    ptrdiff_t class = name - names;
    ByteSet *members = &classes->members[class];
    if (!(classes->known_mask >> class & 1)) {
        *members = (ByteSet){{0}};
        for (int byte = 0; byte <= UINT8_MAX; byte++) {
            if (tests[class](byte)) set_add(members, (uint8_t)byte);
        }
        classes->known_mask |= UINT32_C(1) << class;
    }
    return is_complement ? set_complement(members) : *members;
}

static PatternItem *emit(Parser *parser, PatternItemKind kind, uint32_t count) {
    PatternItem *item = &parser->items[parser->count < parser->capacity ? parser->count : parser->capacity - 1];
    parser->count++;
    parser->latest = item;
    item->kind = (uint8_t)kind;
    item->count = (uint8_t)count;
    item->can_give_back = false;
    return item;
}

// Ends the pattern here. Returns false, as every parsing step does when nothing more can be parsed.
static bool emit_fault(Parser *parser, const char *fault, uint32_t detail) {
    emit(parser, PATTERN_MALFORMED, detail)->fault = fault;
    return false;
}

static PatternItem *emit_byte(Parser *parser, char byte) {
    PatternItem *item = parser->latest;
    if (item && (item->kind == PATTERN_BYTE || item->kind == PATTERN_LITERAL) && item->count < sizeof item->literal) {
        item->kind = PATTERN_LITERAL;
    } else {
        item = emit(parser, PATTERN_BYTE, 0);
        item->byte = byte;
    }
    item->literal[item->count++] = byte;
    return item;
}

static void emit_run(Parser *parser, const ByteSet *set, uint32_t minimum) {
    ByteSet others = set_complement(set);
    int only_other = set_only_member(&others);
    PatternItemKind kind = byte_set_has(set, '\0') ? PATTERN_RUN_WITH_ZERO : PATTERN_RUN;
    if (only_other != PATTERN_NO_BYTE) kind = PATTERN_RUN_UNTIL;
    if (set_is_full(set)) kind = PATTERN_RUN_ANY;
    PatternItem *item = emit(parser, kind, minimum);
    item->set = *set;
    item->byte = (char)only_other;
}

// Emits `set` with the quantifier, if any, that is at the cursor.
static void emit_quantified(Parser *parser, const ByteSet *set) {
    switch (parser->cursor < parser->end ? *parser->cursor : '\0') {
    case '*': emit_run(parser, set, 0); break;
    case '+': emit_run(parser, set, 1); break;
    case '?': emit(parser, PATTERN_OPTIONAL, 0)->set = *set; break;
    case '-': emit(parser, PATTERN_LAZY, 0)->set = *set; break;
    default: {
        int only = set_only_member(set);
        if (only == PATTERN_NO_BYTE) {
            emit(parser, PATTERN_ONE, 1)->set = *set;
        } else {
            emit_byte(parser, (char)only);
        }
        return;
    }
    }
    parser->cursor++;
}

ALWAYS_INLINE bool is_quantifier(char byte) {
    return byte == '*' || byte == '+' || byte == '?' || byte == '-';
}

ALWAYS_INLINE bool is_alphanumeric(char byte) {
    return (uint8_t)((byte | ('a' - 'A')) - 'a') < 26 || (uint8_t)(byte - '0') < 10;
}

// The same for one byte, with the rest of its word. Patterns that are made from data are mostly such, and are seldom
// used twice. The zero byte after the source ends a word.
static void emit_quantified_byte(Parser *parser, char byte) {
    const char *cursor = parser->cursor;
    if (is_quantifier(*cursor)) {
        ByteSet set = set_of(byte);
        emit_quantified(parser, &set);
        return;
    }
    PatternItem *item = emit_byte(parser, byte);
    uint8_t count = item->count;
    while (count < sizeof item->literal && is_alphanumeric(cursor[0]) && !is_quantifier(cursor[1]))
        item->literal[count++] = *cursor++;
    if (count > 1) item->kind = PATTERN_LITERAL;
    item->count = count;
    parser->cursor = cursor;
}

// Reads a set whose '[' has been passed.
static bool parse_brackets(Parser *parser, ByteSet *set) {
    bool is_complement = parser->cursor < parser->end && *parser->cursor == '^';
    const char *body = parser->cursor + is_complement;
    size_t available = (size_t)(parser->end - body), length = 0;
    // The first byte is a member even if it is ']'.
    while (length < available && (length == 0 || body[length] != ']')) length += body[length] == '%' ? 2 : 1;
    if (length >= available) return emit_fault(parser, "malformed pattern (missing ']')", 0);

    *set = (ByteSet){{0}};
    for (size_t at = 0; at < length;) {
        if (body[at] == '%') {
            ByteSet members = escape_members(parser->classes, body[at + 1]);
            set_add_all(set, &members);
            at += 2;
        } else if (at + 2 < length && body[at + 1] == '-') {
            for (int byte = (uint8_t)body[at]; byte <= (uint8_t)body[at + 2]; byte++) set_add(set, (uint8_t)byte);
            at += 3;
        } else {
            set_add(set, (uint8_t)body[at++]);
        }
    }
    if (is_complement) *set = set_complement(set);
    parser->cursor = body + length + 1;
    return true;
}

static bool parse_open(Parser *parser) {
    CaptureLayout *layout = &parser->layout;
    if (layout->count == PATTERN_MAX_CAPTURES) return emit_fault(parser, "too many captures", 0);
    bool is_position = parser->cursor < parser->end && *parser->cursor == ')';
    parser->cursor += is_position;
    *(is_position ? &layout->position_mask : &layout->unfinished_mask) |= UINT32_C(1) << layout->count;
    emit(parser, PATTERN_OPEN, layout->count++);
    return true;
}

static bool parse_close(Parser *parser) {
    if (parser->layout.unfinished_mask == 0) return emit_fault(parser, "invalid pattern capture", 0);
    uint32_t innermost = 31 - (uint32_t)__builtin_clz(parser->layout.unfinished_mask);
    parser->layout.unfinished_mask ^= UINT32_C(1) << innermost;
    emit(parser, PATTERN_CLOSE, innermost);
    return true;
}

static bool parse_repeat(Parser *parser, uint32_t number) {
    const CaptureLayout *layout = &parser->layout;
    if (number == 0 || number > layout->count || (layout->unfinished_mask >> (number - 1) & 1)) {
        return emit_fault(parser, "invalid capture index %%%d", number);
    }
    if (layout->position_mask >> (number - 1) & 1) {
        emit(parser, PATTERN_ONE, 1)->set = (ByteSet){{0}}; // no text equals a position
    } else {
        emit(parser, PATTERN_REPEAT, number - 1);
    }
    return true;
}

static bool parse_escape(Parser *parser) {
    if (parser->cursor == parser->end) return emit_fault(parser, "malformed pattern (ends with '%%')", 0);
    char letter = *parser->cursor++;
    if (letter >= '0' && letter <= '9') return parse_repeat(parser, (uint32_t)(letter - '0'));

    ByteSet set;
    if (letter == 'b') {
        if (parser->end - parser->cursor < 2) {
            return emit_fault(parser, "malformed pattern (missing arguments to '%%b')", 0);
        }
        memcpy(emit(parser, PATTERN_BALANCE, 0)->literal, parser->cursor, 2);
        parser->cursor += 2;
    } else if (letter == 'f') {
        if (parser->cursor == parser->end || *parser->cursor++ != '[') {
            return emit_fault(parser, "missing '[' after '%%f' in pattern", 0);
        }
        if (!parse_brackets(parser, &set)) return false;
        emit(parser, PATTERN_FRONTIER, 0)->set = set;
    } else if (letter < 'A') {
        emit_quantified_byte(parser, letter);
    } else {
        set = escape_members(parser->classes, letter);
        emit_quantified(parser, &set);
    }
    return true;
}

static bool parse_item(Parser *parser) {
    if (parser->cursor == parser->end) {
        emit(parser, PATTERN_ACCEPT, 0);
        return false;
    }
    char byte = *parser->cursor++;
    if (byte == '(') return parse_open(parser);
    if (byte == ')') return parse_close(parser);
    if (byte == '%') return parse_escape(parser);
    if (byte == '$' && parser->cursor == parser->end) {
        emit(parser, PATTERN_AT_END, 0);
        return true;
    }
    if (byte != '.' && byte != '[') {
        emit_quantified_byte(parser, byte);
        return true;
    }
    ByteSet set = every_byte;
    if (byte == '[' && !parse_brackets(parser, &set)) return false;
    emit_quantified(parser, &set);
    return true;
}

static Parser parse(Text source, PatternClasses *classes, PatternItem *items, size_t capacity) {
    Parser parser = {source.bytes, source.bytes + source.length, classes, items, capacity, 0, NULL, {0}};
    while (parse_item(&parser)) continue;
    return parser;
}

static bool is_repetition(const PatternItem *item) {
    return item->kind >= PATTERN_RUN && item->kind <= PATTERN_LAZY_UNTIL;
}

// Walks backward, keeping the set of bytes at which the rest of the pattern has any chance. At the end of the subject
// there is no byte, and the matcher always tries.
static void find_possible_bytes(Pattern *pattern, size_t item_count) {
    ByteSet possible = every_byte;
    bool rest_cannot_fail = true;
    bool could_be_too_complex = item_count > PATTERN_MAX_CHOICES; // then every choice must count toward the limit
    for (size_t index = item_count; index-- > 0;) {
        PatternItem *item = &pattern->items[index];
        item->follow = possible;
        if (item->kind == PATTERN_OPEN || item->kind == PATTERN_CLOSE || item->kind == PATTERN_ACCEPT) continue;

        if (is_repetition(item) || item->kind == PATTERN_OPTIONAL) {
            item->can_give_back = could_be_too_complex || (!rest_cannot_fail && sets_overlap(&item->set, &possible));
            if (item->kind == PATTERN_LAZY && set_is_full(&item->set) &&
                set_only_member(&possible) != PATTERN_NO_BYTE) {
                item->kind = PATTERN_LAZY_UNTIL;
                item->byte = (char)set_only_member(&possible);
            }
            if (item->count == 0) {
                set_add_all(&possible, &item->set);
                continue;
            }
        }
        rest_cannot_fail = false;
        switch (item->kind) {
        case PATTERN_BYTE:
        case PATTERN_LITERAL:
        case PATTERN_BALANCE: possible = set_of(item->literal[0]); break;
        case PATTERN_AT_END: possible = (ByteSet){{0}}; break;
        case PATTERN_REPEAT:
        case PATTERN_MALFORMED: possible = every_byte; break;
        default: possible = item->set; break;
        }
    }
    pattern->first = possible;
    pattern->first_byte = (int16_t)set_only_member(&possible);
}

// A pattern that starts with a repetition has, on failing, tried the rest at every place in that run of bytes. Starting
// later in the same run can only try those places again, unless the rest depends on what was captured.
static int16_t find_leading_run(const Pattern *pattern, size_t item_count) {
    for (size_t index = 0; index < item_count; index++) {
        if (pattern->items[index].kind == PATTERN_REPEAT) return -1;
    }
    int16_t index = 0;
    while (pattern->items[index].kind == PATTERN_OPEN) index++;
    return (int16_t)(is_repetition(&pattern->items[index]) ? index : -1);
}

const Pattern *pattern_compile(lua_State *L, Text source, bool can_anchor, PatternClasses *classes) {
    bool is_anchored = can_anchor && source.length > 0 && source.bytes[0] == '^';
    if (is_anchored) source = (Text){source.bytes + 1, source.length - 1};

    PatternItem draft[DRAFT_ITEMS];
    Parser parsed = parse(source, classes, draft, DRAFT_ITEMS);
    size_t item_count = parsed.count;
    Userdata *holder = userdata_create(L, sizeof(Pattern) + item_count * sizeof(PatternItem), 1);
    stack_push_object(L, &holder->header);
    Pattern *pattern = userdata_bytes(holder);
    if (item_count <= DRAFT_ITEMS) {
        memcpy(pattern->items, draft, item_count * sizeof(PatternItem));
    } else {
        parse(source, classes, pattern->items, item_count);
    }
    pattern->is_anchored = is_anchored;
    pattern->layout = parsed.layout;
    pattern->leading_run = find_leading_run(pattern, item_count);
    find_possible_bytes(pattern, item_count);
    return pattern;
}
