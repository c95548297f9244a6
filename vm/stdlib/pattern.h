// Lua patterns, compiled to a flat list of items and matched without recursion.
//
// Thread: the state's own. A compiled pattern is read-only.
// Invariants:
//   - Every item list ends with PATTERN_ACCEPT or PATTERN_MALFORMED. A fault in a pattern is thus reported only when a
//     match gets that far, as on Lua 5.4, where `("x"):find("y[")` simply fails.
//   - A pattern has no alternatives, so which captures are open at an item is known when it is compiled, and
//     backtracking never has to undo one.
//   - The subject is followed by a zero byte, as every Lua string is.
#ifndef TYCHO_VM_STDLIB_PATTERN_H
#define TYCHO_VM_STDLIB_PATTERN_H

#include "vm/stdlib/library.h"

enum { PATTERN_MAX_CAPTURES = 32, PATTERN_CLASS_COUNT = 11, PATTERN_NO_BYTE = -1 };

// The repetitions that a match can have open for backtracking. With more, a pattern is "too complex", as on Lua 5.4.
enum { PATTERN_MAX_CHOICES = 199 };

typedef struct {
    uint64_t words[4];
} ByteSet;

static inline bool byte_set_has(const ByteSet *set, char byte) {
    return (set->words[(uint8_t)byte / 64] >> ((uint8_t)byte % 64)) & 1;
}

typedef enum {
    PATTERN_BYTE,          // `byte`
    PATTERN_LITERAL,       // `count` bytes of `literal`
    PATTERN_ONE,           // one byte of `set`
    PATTERN_OPTIONAL,      // set?
    PATTERN_RUN,           // set* or set+: at least `count` bytes, of a set without the zero byte
    PATTERN_RUN_WITH_ZERO, // the same, of a set with it
    PATTERN_RUN_UNTIL,     // the same, of every byte but `byte`
    PATTERN_RUN_ANY,       // the same, of every byte
    PATTERN_LAZY,          // set-
    PATTERN_LAZY_UNTIL,    // .- where only `byte` can come next
    PATTERN_OPEN,          // starts capture `count`; by itself, a position capture
    PATTERN_CLOSE,         // ends capture `count`
    PATTERN_REPEAT,        // the text of capture `count` again
    PATTERN_BALANCE,       // %b, with its two bytes in `literal`
    PATTERN_FRONTIER,      // %f[set]
    PATTERN_AT_END,        // $
    PATTERN_ACCEPT,
    PATTERN_MALFORMED, // raises `fault`, a format that may use `count`
} PatternItemKind;

typedef struct {
    uint8_t kind; // a PatternItemKind
    uint8_t count;
    char byte;
    bool can_give_back; // whether matching less than it could might help the items after it
    union {
        ByteSet set;
        char literal[sizeof(ByteSet)];
        const char *fault;
    };
    ByteSet follow; // the later items fail at any other byte
} PatternItem;

typedef struct {
    uint32_t count;
    uint32_t position_mask;   // one bit for each `()`
    uint32_t unfinished_mask; // one bit for each `(` that is never closed
} CaptureLayout;

typedef struct {
    bool is_anchored;
    int16_t first_byte;  // the only member of `first`, or PATTERN_NO_BYTE
    int16_t leading_run; // the index of a repetition that starts the pattern, or -1
    CaptureLayout layout;
    ByteSet first; // no match starts at any other byte
    PatternItem items[];
} Pattern;

// The members of %a, %d and the other classes in the current locale, each worked out when first used.
typedef struct {
    uint32_t known_mask;
    ByteSet members[PATTERN_CLASS_COUNT];
} PatternClasses;

typedef struct {
    const char *start, *end;
} Span;

typedef struct {
    Span subject; // set by the caller
    Span whole;
    CaptureLayout layout;
    Span captures[PATTERN_MAX_CAPTURES];
} Match;

// Compiles `source`, which a zero byte follows, into a new userdata, which it pushes, with one free user value. A
// leading '^' anchors it if `can_anchor`. Can collect, and raises only for lack of memory.
const Pattern *pattern_compile(lua_State *L, Text source, bool can_anchor, PatternClasses *classes);

// For pattern_search alone.
bool pattern_search_from(lua_State *L, const Pattern *pattern, Match *match, const char *from);

// Finds the first match that starts at or after `from`. Raises for a malformed or too complex pattern.
ALWAYS_INLINE bool pattern_search(lua_State *L, const Pattern *pattern, Match *match, const char *from) {
    // A lexer tries many anchored patterns at each place, and most fail at once.
    if (pattern->is_anchored && from < match->subject.end && !byte_set_has(&pattern->first, *from)) return false;
    return pattern_search_from(L, pattern, match, from);
}

// The compiled form of the string that is argument `argument`. It is good until Lua code or the collector next runs.
// May push values, and can collect and raise.
const Pattern *pattern_cache_borrow(lua_State *L, int argument);

// The same, but it stays good while the value that this leaves on top of the stack is reachable.
const Pattern *pattern_cache_push(lua_State *L, int argument, bool can_anchor);

#endif
