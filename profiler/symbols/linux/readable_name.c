// See readable_name.h.
#include "profiler/symbols/readable_name.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_FULL_NAME = 100, MAX_MANGLED_BYTES = 1024 };

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

// Returns the length of the first of `starts`, which ends in NULL, that `text` starts with; or 0.
static size_t match_any(const char *text, const char *const *starts) {
    while (*starts != NULL && !starts_with(text, *starts)) starts++;
    return *starts != NULL ? strlen(*starts) : 0;
}

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || letter == '_';
}

// ---- Shortening a declaration ----

// The length of the word at `text`, or 1. An operator counts with the brackets in its name, which open or close
// nothing.
static size_t measure_token(const char *text) {
    static const char *const signs[] = {"()", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">", NULL};
    size_t length = 0;
    while (is_in_word(text[length])) length++;
    if (length == strlen("operator") && starts_with(text, "operator")) return length + match_any(text + length, signs);
    if (length > 0) return length;
    return starts_with(text, "->") ? 2 : 1;
}

// From an opening bracket to just past its partner. Inside parentheses, angle brackets may be comparisons.
static size_t measure_group(const char *text) {
    size_t length = 0;
    int round = 0, angle = 0;
    do {
        char letter = text[length];
        if (letter == '\0') break;
        round += (letter == '(' || letter == '{' || letter == '[') - (letter == ')' || letter == '}' || letter == ']');
        if (round == 0) angle += (letter == '<') - (letter == '>');
        length += measure_token(text + length);
    } while (round > 0 || angle > 0);
    return length;
}

typedef struct Shortening {
    ReadableName *out;
    size_t length; // may be more than fits
    bool hides_arguments;
} Shortening;

static void append(Shortening *name, const char *text, size_t length) {
    size_t room = sizeof name->out->text - 1, start = name->length < room ? name->length : room;
    size_t copied = length < room - start ? length : room - start;
    memcpy(name->out->text + start, text, copied);
    name->out->text[start + copied] = '\0';
    name->length += length;
}

static const char *skip_parameters(const char *text) {
    static const char *const qualifiers[] = {" const", " volatile", " restrict", " &&", " &", NULL};
    text += measure_group(text);
    for (size_t length; (length = match_any(text, qualifiers)) > 0;) text += length;
    return text;
}

// Only a template's declaration has a return type. It ends at the last space outside brackets.
static const char *skip_return_type(const char *declaration) {
    const char *name = declaration, *at = declaration;
    bool is_in_operator = false;
    while (*at != '\0' && !starts_with(at, " [clone")) {
        if (*at == '(' && !starts_with(at, "(anonymous")) {
            if (at > declaration && at[-1] == '>') return name;
            is_in_operator = false;
            at = skip_parameters(at);
            continue;
        }
        size_t length = strchr("<({[", *at) != NULL ? measure_group(at) : measure_token(at);
        is_in_operator |= starts_with(at, "operator") && !is_in_word(at[strlen("operator")]);
        if (*at == ' ' && !is_in_operator) name = at + 1;
        at += length;
    }
    return declaration;
}

static void shorten(const char *at, Shortening *name) {
    append(name, "", 0);
    while (*at != '\0' && !starts_with(at, " [clone")) {
        size_t length = strchr("<({[", *at) != NULL ? measure_group(at) : measure_token(at);
        if (*at == '(' && !starts_with(at, "(anonymous")) {
            at = skip_parameters(at);
            continue;
        }
        if (*at == '<' && name->hides_arguments) {
            append(name, "<...>", strlen("<...>"));
        } else if (starts_with(at, "{lambda(") && name->hides_arguments) {
            size_t head = strlen("{lambda"), number = head + measure_group(at + head);
            append(name, at, head);
            append(name, at + number, length > number ? length - number : 0);
        } else if (!starts_with(at, "[abi:")) {
            append(name, at, length);
        }
        at += length;
    }
}

void readable_name_from_declaration(const char *declaration, ReadableName *out) {
    const char *start = skip_return_type(declaration);
    Shortening name = {.out = out};
    shorten(start, &name);
    if (name.length > LONGEST_FULL_NAME) shorten(start, &(Shortening){.out = out, .hides_arguments = true});
    if (name.length == 0) snprintf(out->text, sizeof out->text, "%s", declaration);
}

// ---- Symbols ----

typedef char *Demangler(const char *name, char *buffer, size_t *length, int *status);

// The library stays open. A host that has C++ code has usually loaded it already.
static Demangler *find_demangler(void) {
    static const char *const libraries[] = {"libstdc++.so.6", "libc++abi.so.1"};
    static _Atomic(Demangler *) demangler;
    for (size_t index = 0; demangler == NULL && index < sizeof libraries / sizeof *libraries; index++) {
        void *library = dlopen(libraries[index], RTLD_NOW | RTLD_LOCAL);
        demangler = library != NULL ? (Demangler *)dlsym(library, "__cxa_demangle") : NULL;
        if (demangler == NULL) dlerror();
    }
    return demangler;
}

// Other dots may be part of the name, as in Go's `main.run`. After an @ comes a version.
static size_t measure_without_suffixes(const char *symbol) {
    static const char *const suffixes[] = {".cold",       ".constprop.", ".isra.",   ".part.",        ".lto_priv.",
                                           ".localalias", ".llvm.",      ".__uniq.", ".specialized.", NULL};
    size_t length = symbol[0] != '\0';
    for (; symbol[length] != '\0' && symbol[length] != '@'; length++) {
        size_t matched = symbol[length] == '.' ? match_any(symbol + length, suffixes) : 0;
        if (matched > 0 && !isalpha((unsigned char)symbol[length + matched])) break;
    }
    return length;
}

void readable_name_from_symbol(const char *symbol, ReadableName *out) {
    size_t length = measure_without_suffixes(symbol);
    char *declaration = NULL;
    // The demangler's use of the stack grows with the name, and it refuses longer ones itself.
    Demangler *demangle = name_is_mangled(symbol) && length <= MAX_MANGLED_BYTES ? find_demangler() : NULL;
    if (demangle != NULL) {
        char mangled[MAX_MANGLED_BYTES + 1];
        snprintf(mangled, sizeof mangled, "%.*s", (int)length, symbol);
        declaration = demangle(mangled, NULL, NULL, NULL);
    }
    if (declaration != NULL) {
        readable_name_from_declaration(declaration, out);
    } else {
        append(&(Shortening){.out = out}, symbol, length);
    }
    free(declaration);
}
