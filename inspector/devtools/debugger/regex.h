// POSIX's extended regular expressions, without counts in braces and named classes. Each system defines these.
//
// Thread: one at a time for each.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_REGEX_H
#define TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_REGEX_H

#include <stdbool.h>

typedef struct Regex Regex;

// Returns 0, EINVAL or ENOMEM. It recurses into groups, so the caller limits their depth.
int regex_compile(const char *pattern, Regex **out);

// Whether it matches anywhere in `text`.
bool regex_matches(Regex *regex, const char *text);

void regex_free(Regex *regex);

#endif
