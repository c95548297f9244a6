// string.find, match, gmatch and gsub.
//
// Thread: the state's own. A Match holds all that its captures need, so they can be pushed after the pattern is gone.
#include "base/os.h"
#include "vm/stdlib/pattern.h"
#include "vm/stdlib/standard_names.h"
#include "vm/stdlib/string_library.h"

enum { SUBJECT = 1, PATTERN = 2, REPLACEMENT = 3 };

// Walks a subject from match to match.
typedef struct {
    const Pattern *pattern;
    Span subject;
    const char *position;
    bool is_finished;
    bool follows_match; // a match ended at `position`, so an empty one there does not count
} MatchWalk;

static inline Span span_of(Text text) {
    return (Span){text.bytes, text.bytes + text.length};
}

static inline bool is_position_capture(lua_State *L, const Match *match, uint32_t index) {
    if (match->layout.unfinished_mask >> index & 1) library_fail(L, "unfinished capture");
    return match->layout.position_mask >> index & 1;
}

static inline void push_span(lua_State *L, Span span) {
    result_bytes(L, span.start, (size_t)(span.end - span.start));
}

static inline void push_capture(lua_State *L, const Match *match, uint32_t index) {
    if (is_position_capture(L, match, index)) {
        result_integer(L, match->captures[index].start - match->subject.start + 1);
    } else {
        push_span(L, match->captures[index]);
    }
}

static int push_captures(lua_State *L, const Match *match) {
    uint32_t count = match->layout.count;
    if (count > LUA_MINSTACK / 2) luaL_checkstack(L, (int)count, "too many captures");
    for (uint32_t index = 0; index < count; index++) push_capture(L, match, index);
    return (int)count;
}

static inline int push_captures_or_whole(lua_State *L, const Match *match) {
    if (match->layout.count > 0) return push_captures(L, match);
    push_span(L, match->whole);
    return 1;
}

static inline bool has_magic_bytes(Text text) {
    static const bool is_magic[UINT8_MAX + 1] = {['^'] = true, ['$'] = true, ['*'] = true, ['+'] = true, ['?'] = true,
                                                 ['.'] = true, ['('] = true, ['['] = true, ['%'] = true, ['-'] = true};
    for (size_t at = 0; at < text.length; at++) {
        if (is_magic[(uint8_t)text.bytes[at]]) return true;
    }
    return false;
}

// memchr starts at once, and memmem never goes quadratic. This uses the first until it has found a few false starts.
static const char *find_plain(Span haystack, Text needle) {
    if (needle.length == 0) return haystack.start;
    for (int attempt = 0; attempt < 4; attempt++) {
        size_t available = (size_t)(haystack.end - haystack.start);
        if (available < needle.length) return NULL;
        const char *found = memchr(haystack.start, needle.bytes[0], available - needle.length + 1);
        if (!found || needle.length == 1 || memcmp(found, needle.bytes, needle.length) == 0) return found;
        haystack.start = found + 1;
    }
    return os_find_bytes(haystack.start, (size_t)(haystack.end - haystack.start), needle.bytes, needle.length);
}

int string_library_find(lua_State *L) {
    Text subject = argument_text(L, SUBJECT), source = argument_text(L, PATTERN);
    size_t start = position_to_start(argument_integer_or(L, 3, 1), subject.length);
    if (start > subject.length) return result_nil(L);

    if (argument_truth(L, 4) || !has_magic_bytes(source)) {
        const char *found = find_plain((Span){subject.bytes + start, subject.bytes + subject.length}, source);
        if (!found) return result_nil(L);
        result_integer(L, found - subject.bytes + 1);
        result_integer(L, found + source.length - subject.bytes);
        return 2;
    }
    Match match;
    match.subject = span_of(subject);
    if (!pattern_search(L, pattern_cache_borrow(L, PATTERN), &match, subject.bytes + start)) {
        return result_nil(L);
    }
    result_integer(L, match.whole.start - subject.bytes + 1);
    result_integer(L, match.whole.end - subject.bytes);
    return match.layout.count > 0 ? 2 + push_captures(L, &match) : 2;
}

int string_library_match(lua_State *L) {
    Text subject = argument_text(L, SUBJECT);
    argument_text(L, PATTERN);
    size_t start = position_to_start(argument_integer_or(L, 3, 1), subject.length);
    if (start > subject.length) return result_nil(L);

    Match match;
    match.subject = span_of(subject);
    if (!pattern_search(L, pattern_cache_borrow(L, PATTERN), &match, subject.bytes + start)) {
        return result_nil(L);
    }
    return push_captures_or_whole(L, &match);
}

static inline bool walk_next(lua_State *L, MatchWalk *walk, Match *match) {
    const char *from = walk->position;
    match->subject = walk->subject;
    if (walk->is_finished || !pattern_search(L, walk->pattern, match, from)) return false;
    if (walk->follows_match && match->whole.end == from) {
        if (from == walk->subject.end || !pattern_search(L, walk->pattern, match, from + 1)) return false;
    }
    walk->position = match->whole.end;
    walk->is_finished = walk->pattern->is_anchored;
    walk->follows_match = true;
    return true;
}

// Upvalues: the subject, the compiled pattern, and the MatchWalk that points into both.
int string_library_gmatch_step(lua_State *L) {
    Match match;
    MatchWalk *walk = userdata_bytes(L->base[-1].as.c_closure->upvalues[2].as.userdata);
    return walk_next(L, walk, &match) ? push_captures_or_whole(L, &match) : 0;
}

int string_library_gmatch(lua_State *L) {
    Text subject = argument_text(L, SUBJECT);
    argument_text(L, PATTERN);
    size_t start = position_to_start(argument_integer_or(L, 3, 1), subject.length);
    const Pattern *pattern = pattern_cache_push(L, PATTERN, false);
    value_copy(&L->base[PATTERN - 1], L->top - 1);
    L->top = L->base + PATTERN;
    MatchWalk *walk = lua_newuserdatauv(L, sizeof *walk, 0);
    bool is_past_end = start > subject.length;
    *walk = (MatchWalk){pattern, span_of(subject), subject.bytes + (is_past_end ? 0 : start), is_past_end, false};
    lua_pushcclosure(L, string_library_gmatch_step, 3);
    return 1;
}

static inline void append_span(luaL_Buffer *result, Span span) {
    buffer_append(result, span.start, (size_t)(span.end - span.start));
}

// Appends what "%" and `letter` stand for in a replacement string.
static void append_reference(lua_State *L, luaL_Buffer *result, const Match *match, char letter) {
    uint32_t number = (uint32_t)(letter - '0');
    if (letter == '%') {
        luaL_addchar(result, '%');
    } else if (number > 9) {
        library_fail(L, "invalid use of '%%' in replacement string");
    } else if (number == 0 || (number == 1 && match->layout.count == 0)) {
        append_span(result, match->whole);
    } else if (number > match->layout.count) {
        library_fail(L, "invalid capture index %%%d", (int)number);
    } else if (is_position_capture(L, match, number - 1)) {
        push_capture(L, match, number - 1);
        luaL_addvalue(result);
    } else {
        append_span(result, match->captures[number - 1]);
    }
}

static void append_template(lua_State *L, luaL_Buffer *result, const Match *match, Text template) {
    const char *end = template.bytes + template.length;
    for (const char *at = template.bytes; at < end; at++) {
        if (*at == '%') {
            append_reference(L, result, match, *++at);
        } else {
            luaL_addchar(result, *at);
        }
    }
}

// Asks the replacement function or table. Returns whether it replaced the match, rather than keep it.
static bool append_computed(lua_State *L, luaL_Buffer *result, const Match *match, bool is_function) {
    if (is_function) {
        result_value(L, &L->base[REPLACEMENT - 1]);
        lua_call(L, push_captures_or_whole(L, match), 1);
    } else {
        if (match->layout.count > 0) {
            push_capture(L, match, 0);
        } else {
            push_span(L, match->whole);
        }
        Table *table = L->base[REPLACEMENT - 1].as.table;
        if (table->metatable) {
            lua_gettable(L, REPLACEMENT);
        } else {
            value_copy(L->top - 1, table_get(L->vm, table, L->top - 1));
        }
    }
    const Value *answer = L->top - 1;
    if (value_is_string(answer) && answer->as.string->length <= result->size - result->n) {
        buffer_append(result, answer->as.string->bytes, answer->as.string->length);
        L->top--;
        return true;
    }
    if (!value_is_false(answer)) {
        if (!lua_isstring(L, -1)) library_fail(L, "invalid replacement value (a %s)", luaL_typename(L, -1));
        luaL_addvalue(result);
        return true;
    }
    L->top--;
    append_span(result, match->whole);
    return false;
}

int string_library_gsub(lua_State *L) {
    Text subject = argument_text(L, SUBJECT);
    argument_text(L, PATTERN);
    lua_Integer limit = argument_integer_or(L, 4, LUA_MAXINTEGER);
    int type = value_type(argument_value(L, REPLACEMENT));
    bool is_computed = type == LUA_TFUNCTION || type == LUA_TTABLE;
    if (!is_computed && type != LUA_TSTRING && type != LUA_TNUMBER) {
        argument_fail_type(L, REPLACEMENT, "string/function/table");
    }
    Text template = is_computed ? (Text){"", 0} : argument_text(L, REPLACEMENT);

    MatchWalk walk = {pattern_cache_push(L, PATTERN, true), span_of(subject), subject.bytes, false, false};
    Match match;
    luaL_Buffer result;
    buffer_start(L, &result);
    const char *copied = subject.bytes;
    bool is_changed = false;
    lua_Integer count = 0;
    for (; count < limit && walk_next(L, &walk, &match); count++) {
        append_span(&result, (Span){copied, match.whole.start});
        copied = match.whole.end;
        if (is_computed) {
            is_changed |= append_computed(L, &result, &match, type == LUA_TFUNCTION);
        } else {
            append_template(L, &result, &match, template);
            is_changed = true;
        }
    }
    if (is_changed) {
        append_span(&result, (Span){copied, walk.subject.end});
        result_buffer(&result);
    } else {
        result_value(L, &L->base[SUBJECT - 1]);
    }
    return 1 + result_integer(L, count);
}
