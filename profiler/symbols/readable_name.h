// Turns the name of a symbol into the one that a programmer knows the function by.
//
// That is its qualified name, with no return type and no parameters: file and line tell overloads apart. The copies and
// parts that a compiler makes, such as `step.constprop.0` and `step.cold`, all get the function's name.
//
// Thread: any.
#ifndef TYCHO_PROFILER_SYMBOLS_READABLE_NAME_H
#define TYCHO_PROFILER_SYMBOLS_READABLE_NAME_H

#include <stdbool.h>

// A longer name is cut short.
typedef struct ReadableName {
    char text[512];
} ReadableName;

static inline bool name_is_mangled(const char *symbol) {
    return symbol[0] == '_' && symbol[1] == 'Z';
}

// It opens the C++ library for a mangled name. Without that, or without memory, the name stays mangled.
void readable_name_from_symbol(const char *symbol, ReadableName *out);

// For a name that is not mangled, or no longer. In a long one, each list of template arguments becomes `<...>`.
void readable_name_from_declaration(const char *declaration, ReadableName *out);

#endif
