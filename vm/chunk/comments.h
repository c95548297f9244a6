// Takes the words out of the comments in source text, as it arrives in pieces.
//
// The compiler may have to read a chunk twice, so it holds the source. What is left here compiles to the same code,
// with the same lines and columns, or fails in the same words. Past a lexical error the result does not matter.
#ifndef TYCHO_VM_CHUNK_COMMENTS_H
#define TYCHO_VM_CHUNK_COMMENTS_H

#include <stdbool.h>
#include <stddef.h>

typedef enum TextPlace {
    IN_CODE,
    AFTER_DASH,
    AFTER_DASHES,
    IN_LINE_COMMENT,
    IN_QUOTES,
    AFTER_BACKSLASH,
    IN_OPENING_BRACKET,
    IN_LONG_TEXT,
    IN_CLOSING_BRACKET,
} TextPlace;

// Starts as zeros.
typedef struct CommentFilter {
    TextPlace place;
    char quote;
    bool is_comment;    // of the long text
    size_t level;       // of its opening bracket
    size_t equal_count; // in what may be its closing bracket
    bool has_dropped;
} CommentFilter;

// Follows the next `length` bytes, and changes nothing. For both functions, a zero comes after the bytes.
void comments_pass(CommentFilter *filter, const char *text, size_t length);

// Shortens the next `length` bytes where they lie, and returns how many are left.
size_t comments_drop(CommentFilter *filter, char *text, size_t length);

#endif
