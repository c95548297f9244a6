// Takes the words out of comments. See comments.h.
#include "vm/chunk/comments.h"

#include <string.h>

typedef struct Span {
    const char *start;
    const char *end;
} Span;

static bool is_newline(char byte) {
    return byte == '\n' || byte == '\r';
}

// Takes a byte of code, and any before it that begin nothing.
static const char *step_in_code(CommentFilter *filter, const char *cursor, const char *end) {
    cursor += strcspn(cursor, "-[\"'");
    if (cursor == end) return end;
    if (*cursor == '-') {
        filter->place = AFTER_DASH;
    } else if (*cursor == '[') {
        filter->place = IN_OPENING_BRACKET;
        filter->is_comment = false;
        filter->level = 0;
    } else if (*cursor != '\0') {
        filter->place = IN_QUOTES;
        filter->quote = *cursor;
    }
    return cursor + 1;
}

static const char *step_in_quotes(CommentFilter *filter, const char *cursor, const char *end) {
    cursor += strcspn(cursor, filter->quote == '"' ? "\"\\" : "'\\");
    if (cursor == end) return end;
    if (*cursor != '\0') filter->place = *cursor == '\\' ? AFTER_BACKSLASH : IN_CODE;
    return cursor + 1;
}

// Goes on to `match` past `byte` if that is at `cursor`, and else to `other` without moving.
static const char *choose(CommentFilter *filter, const char *cursor, char byte, TextPlace match, TextPlace other) {
    filter->place = *cursor == byte ? match : other;
    return cursor + (*cursor == byte);
}

// Returns the first stretch from `cursor` that can go, or an empty one at `end`.
static Span find_words(CommentFilter *filter, const char *cursor, const char *end) {
    while (cursor < end) {
        const char *start = cursor;
        switch (filter->place) {
        case IN_CODE: cursor = step_in_code(filter, cursor, end); break;
        case AFTER_DASH: cursor = choose(filter, cursor, '-', AFTER_DASHES, IN_CODE); break;
        case AFTER_DASHES:
            filter->is_comment = true;
            filter->level = 0;
            cursor = choose(filter, cursor, '[', IN_OPENING_BRACKET, IN_LINE_COMMENT);
            break;
        case IN_LINE_COMMENT:
            while (cursor += strcspn(cursor, "\n\r"), cursor < end && *cursor == '\0') cursor++;
            if (cursor < end) filter->place = IN_CODE;
            return (Span){start, cursor};
        case IN_QUOTES: cursor = step_in_quotes(filter, cursor, end); break;
        case AFTER_BACKSLASH:
            filter->place = IN_QUOTES;
            cursor++;
            break;
        case IN_OPENING_BRACKET:
            for (; *cursor == '='; cursor++) filter->level++;
            if (cursor < end)
                cursor = choose(filter, cursor, '[', IN_LONG_TEXT, filter->is_comment ? IN_LINE_COMMENT : IN_CODE);
            break;
        case IN_LONG_TEXT:
            cursor += strcspn(cursor, filter->is_comment ? "]\n\r" : "]");
            // The last line stays, for the columns after it. So does a byte of each other, to keep an LF from a CR.
            if (is_newline(*cursor) && cursor - start > 1) return (Span){start + 1, cursor};
            if (cursor == end) break;
            if (*cursor++ == ']') filter->place = IN_CLOSING_BRACKET;
            filter->equal_count = 0;
            break;
        case IN_CLOSING_BRACKET:
            for (; *cursor == '='; cursor++) filter->equal_count++;
            if (cursor == end) break;
            filter->place = IN_LONG_TEXT;
            if (filter->equal_count == filter->level) cursor = choose(filter, cursor, ']', IN_CODE, IN_LONG_TEXT);
            break;
        }
    }
    return (Span){end, end};
}

void comments_pass(CommentFilter *filter, const char *text, size_t length) {
    for (const char *cursor = text; cursor < text + length;) cursor = find_words(filter, cursor, text + length).end;
}

size_t comments_drop(CommentFilter *filter, char *text, size_t length) {
    size_t kept = 0;
    for (const char *cursor = text; cursor < text + length;) {
        Span words = find_words(filter, cursor, text + length);
        memmove(text + kept, cursor, (size_t)(words.start - cursor));
        kept += (size_t)(words.start - cursor);
        cursor = words.end;
    }
    if (kept < length) filter->has_dropped = true;
    return kept;
}
