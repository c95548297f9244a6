// Runs a compiled pattern against a subject.
//
// Thread: the state's own. It never allocates: the places to backtrack to are in one bounded array.
#include "vm/stdlib/pattern.h"

// A repetition that could still end somewhere else.
typedef struct {
    const PatternItem *item;
    const char *earliest; // a greedy one may shrink to here
    const char *tried;    // where it ends now
} Choice;

static inline const char *find_byte(const char *at, const char *end, char byte) {
    const char *found = memchr(at, byte, (size_t)(end - at));
    return found ? found : end;
}

static inline const char *skip_members(const char *at, const char *end, const ByteSet *set) {
    while (at < end && byte_set_has(set, *at)) at++;
    return at;
}

// Extends a lazy repetition to the first place, from `at`, where the later items have a chance. NULL if none.
static inline const char *extend_lazily(const PatternItem *item, const char *at, const char *end) {
    if (item->kind == PATTERN_LAZY_UNTIL) return find_byte(at, end, item->byte);
    for (; at < end && !byte_set_has(&item->follow, *at); at++) {
        if (!byte_set_has(&item->set, *at)) return NULL;
    }
    return at;
}

// Moves `choice` on to the next place worth trying. NULL if none.
static inline const char *reconsider(Choice *choice, const char *end) {
    const PatternItem *item = choice->item;
    const char *at = choice->tried;
    if (item->kind >= PATTERN_LAZY) {
        return choice->tried = at < end && byte_set_has(&item->set, *at) ? extend_lazily(item, at + 1, end) : NULL;
    }
    while (at > choice->earliest) {
        if (byte_set_has(&item->follow, *--at)) return choice->tried = at;
    }
    return NULL;
}

static const char *skip_balanced(const char *at, const char *end, char opening, char closing) {
    if (at == end || *at != opening) return NULL;
    for (size_t depth = 1; ++at < end;) {
        if (*at == closing) {
            if (--depth == 0) return at + 1;
        } else if (*at == opening) {
            depth++;
        }
    }
    return NULL;
}

static const char *skip_copy(const char *at, const char *end, Span original) {
    ptrdiff_t length = original.end - original.start;
    return end - at >= length && memcmp(at, original.start, (size_t)length) == 0 ? at + length : NULL;
}

// Whether a match starts exactly at `at`; if so, this notes where it ends. In the switch, `continue` is success and
// `break` failure.
static inline bool match_at(lua_State *L, const PatternItem *item, Match *match, const char *at,
                            Choice choices[PATTERN_MAX_CHOICES]) {
    const char *end = match->subject.end;
    Choice *next_choice = choices;
    for (;; item++) {
        const char *earliest = at;
        switch ((PatternItemKind)item->kind) {
        case PATTERN_BYTE:
            if (*at != item->byte || at == end) break;
            at++;
            continue;
        case PATTERN_LITERAL: {
            if (end - at < item->count) break;
            uint32_t same = 0;
            while (same < item->count && at[same] == item->literal[same]) same++;
            if (same < item->count) break;
            at += same;
            continue;
        }
        case PATTERN_ONE:
            if (!byte_set_has(&item->set, *at) || at == end) break;
            at++;
            continue;
        case PATTERN_OPTIONAL: at += byte_set_has(&item->set, *at) && at < end; goto took_longest;
        case PATTERN_RUN:
            while (byte_set_has(&item->set, *at)) at++; // the zero byte after the subject stops it
            goto took_longest;
        case PATTERN_RUN_WITH_ZERO: at = skip_members(at, end, &item->set); goto took_longest;
        case PATTERN_RUN_UNTIL: at = find_byte(at, end, item->byte); goto took_longest;
        case PATTERN_RUN_ANY:
            at = end;
        took_longest:
            if (at - earliest < item->count) break;
            if (!item->can_give_back) continue;
            earliest += item->count;
            if (at == earliest) continue;
            goto remember_choice;
        case PATTERN_LAZY:
        case PATTERN_LAZY_UNTIL:
            at = extend_lazily(item, at, end);
            if (!at) break;
            if (at == end || !byte_set_has(&item->set, *at)) continue;
        remember_choice:
            if (next_choice == choices + PATTERN_MAX_CHOICES) library_fail(L, "pattern too complex");
            *next_choice++ = (Choice){item, earliest, at};
            continue;
        case PATTERN_OPEN: match->captures[item->count].start = at; continue;
        case PATTERN_CLOSE: match->captures[item->count].end = at; continue;
        case PATTERN_REPEAT:
            at = skip_copy(at, end, match->captures[item->count]);
            if (!at) break;
            continue;
        case PATTERN_BALANCE:
            at = skip_balanced(at, end, item->literal[0], item->literal[1]);
            if (!at) break;
            continue;
        case PATTERN_FRONTIER:
            if (!byte_set_has(&item->set, *at)) break;
            if (byte_set_has(&item->set, (char)(at == match->subject.start ? '\0' : at[-1]))) break;
            continue;
        case PATTERN_AT_END:
            if (at != end) break;
            continue;
        case PATTERN_ACCEPT: match->whole.end = at; return true;
        case PATTERN_MALFORMED: library_fail(L, item->fault, (int)item->count);
        default: __builtin_unreachable();
        }

        for (;; next_choice--) {
            if (next_choice == choices) return false;
            at = reconsider(next_choice - 1, end);
            if (at) break;
        }
        item = next_choice[-1].item;
    }
}

static inline const char *find_possible_start(const Pattern *pattern, const char *at, const char *end) {
    if (pattern->first_byte != PATTERN_NO_BYTE) return find_byte(at, end, (char)pattern->first_byte);
    while (at < end && !byte_set_has(&pattern->first, *at)) at++;
    return at;
}

bool pattern_search_from(lua_State *L, const Pattern *pattern, Match *match, const char *from) {
    Choice choices[PATTERN_MAX_CHOICES];
    const char *end = match->subject.end;
    for (const char *at = from;;) {
        if (!pattern->is_anchored) at = find_possible_start(pattern, at, end);
        if (match_at(L, pattern->items, match, at, choices)) {
            match->whole.start = at;
            match->layout = pattern->layout;
            return true;
        }
        if (pattern->is_anchored || at == end) return false;

        const char *failed = at;
        if (pattern->leading_run >= 0) at = skip_members(at, end, &pattern->items[pattern->leading_run].set);
        if (at == failed) at++;
    }
}
