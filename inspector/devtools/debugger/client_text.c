// See client_text.h.
#include "inspector/devtools/debugger/client_text.h"

#include "base/text_put.h"
#include "inspector/devtools/request_reader.h"
#include "profiler/stacks/script_text.h"

#include <stdlib.h>
#include <string.h>

// ---- Patterns ----

// regcomp recurses into groups, and copies one for each `+` around it.
enum { MAX_PATTERN_BYTES = 16 << 10, MAX_GROUP_DEPTH = 8, MAX_GROWTH = 8 };

#define UNSUPPORTED "The pattern uses a form that is not supported"
#define UNBALANCED "The pattern has brackets that do not match"

typedef struct Conversion {
    const char *in;
    char *out;
    const char *fault;
} Conversion;

static void put(Conversion *conversion, const char *text) {
    conversion->out = text_put(conversion->out, text);
}

static bool is_word_byte(char byte) {
    return (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

// Returns the members of `\d`, `\s` or `\w`, or NULL.
static const char *find_class(char letter) {
    return letter == 'd' ? "0-9" : letter == 's' ? " \t-\r" : letter == 'w' ? "0-9A-Za-z_" : NULL;
}

static void convert_escape(Conversion *conversion) {
    char byte = *conversion->in;
    if (find_class(byte) != NULL) {
        put(conversion, "[");
        put(conversion, find_class(byte));
        put(conversion, "]");
    } else if (byte == '\0' || is_word_byte(byte)) {
        conversion->fault = UNSUPPORTED;
        return;
    } else {
        if (strchr("\\.[()*+?{|^$", byte) != NULL) put(conversion, "\\");
        *conversion->out++ = byte;
    }
    conversion->in++;
}

// POSIX has no escapes in a set, so the bytes that would mean something there are written as collating symbols.
static void convert_set(Conversion *conversion) {
    put(conversion, *conversion->in == '^' ? "[^" : "[");
    conversion->in += *conversion->in == '^';
    if (*conversion->in == ']') conversion->fault = UNSUPPORTED;
    while (conversion->fault == NULL && *conversion->in != ']') {
        bool is_escaped = *conversion->in == '\\';
        char byte = conversion->in[is_escaped];
        if (byte == '\0') {
            conversion->fault = UNBALANCED;
            return;
        }
        conversion->in += 1 + is_escaped;
        if (is_escaped && find_class(byte) != NULL) {
            put(conversion, find_class(byte));
        } else if (is_escaped && is_word_byte(byte)) {
            conversion->fault = UNSUPPORTED;
        } else if (byte == '[' || (is_escaped && strchr("]^-", byte) != NULL)) {
            put(conversion, (char[]){'[', '.', byte, '.', ']', '\0'});
        } else {
            *conversion->out++ = byte;
        }
    }
    if (conversion->fault == NULL) *conversion->out++ = *conversion->in++;
}

static void convert_pattern(Conversion *conversion) {
    int depth = 0;
    bool can_repeat = false;
    while (conversion->fault == NULL && *conversion->in != '\0') {
        char byte = *conversion->in++;
        bool repeats = strchr("*+?", byte) != NULL;
        if (byte == '\\') {
            convert_escape(conversion);
        } else if (byte == '[') {
            convert_set(conversion);
        } else {
            *conversion->out++ = byte;
        }
        if (byte == '(' && strncmp(conversion->in, "?:", 2) == 0) conversion->in += 2;
        if (repeats && *conversion->in == '?') conversion->in++; // being lazy does not change whether it matches
        depth += (byte == '(') - (byte == ')');
        if (byte == '{' || (repeats && !can_repeat) || depth > MAX_GROUP_DEPTH) conversion->fault = UNSUPPORTED;
        if (depth < 0) conversion->fault = UNBALANCED;
        can_repeat = !repeats && strchr("(|^$", byte) == NULL;
    }
    if (conversion->fault == NULL && depth > 0) conversion->fault = UNBALANCED;
    *conversion->out = '\0';
}

char *client_text_convert_pattern(const char *pattern, const char **out_fault) {
    size_t length = strlen(pattern);
    char *converted = length <= MAX_PATTERN_BYTES ? malloc(MAX_GROWTH * length + 1) : NULL;
    Conversion conversion = {pattern, converted, NULL};
    if (converted == NULL) {
        conversion.fault = length <= MAX_PATTERN_BYTES ? NO_MEMORY : "The pattern is too long";
    } else {
        convert_pattern(&conversion);
    }
    *out_fault = conversion.fault;
    if (conversion.fault == NULL) return converted;
    free(converted);
    return NULL;
}

// ---- Conditions ----

// Returns what follows `form` at the start of `text`, or NULL. The text may have white space between any two bytes.
static const char *skip_form(const char *text, const char *form) {
    for (; *form != '\0'; text++, form++) {
        if (*text != *form) return NULL;
        if (form[1] != '\0') text += strspn(text + 1, " \n");
    }
    return text;
}

// Returns where `form` next begins, or NULL, and sets `*out_end`.
static const char *find_form(const char *text, const char *form, const char **out_end) {
    for (; *text != '\0'; text++) {
        if ((*out_end = skip_form(text, form)) != NULL) return text;
    }
    return NULL;
}

// js-debug puts each expression in a function that catches its errors.
static void unwrap_expressions(char *text) {
    char *out = text;
    const char *in = text, *wrapper, *start, *end, *handler, *rest;
    while ((wrapper = find_form(in, "(()=>{try{return", &start)) != NULL &&
           (end = find_form(start, ";}catch(e){", &handler)) != NULL && find_form(handler, "}})()", &rest) != NULL) {
        memmove(out, in, (size_t)(wrapper - in));
        out += wrapper - in;
        *out++ = '(';
        memmove(out, start, (size_t)(end - start));
        out += end - start;
        *out++ = ')';
        in = rest;
    }
    memmove(out, in, strlen(in) + 1);
}

static bool cut_end(char *text, const char *end) {
    size_t length = strlen(text), end_length = strlen(end);
    if (length < end_length || strcmp(text + length - end_length, end) != 0) return false;
    text[length - end_length] = '\0';
    return true;
}

char *client_text_convert_condition(const char *text, size_t length, bool *out_logs) {
    char *code = script_copy_text(text, length);
    if (code == NULL) return NULL;
    const char *values = skip_form(code, "/**DEVTOOLS_LOGPOINT*/console.log(");
    if (values == NULL) values = skip_form(code, "console.log(");
    *out_logs = values != NULL && (cut_end(code, "), false") || cut_end(code, ")"));
    if (*out_logs) memmove(code, values, strlen(values) + 1);
    unwrap_expressions(code);
    return code;
}
