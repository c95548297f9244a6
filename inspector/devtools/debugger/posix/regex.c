// See regex.h.
#include "inspector/devtools/debugger/regex.h"

#include <errno.h>
#include <regex.h>
#include <stdlib.h>

struct Regex {
    regex_t compiled;
};

int regex_compile(const char *pattern, Regex **out) {
    Regex *regex = malloc(sizeof *regex);
    int error = regex != NULL ? regcomp(&regex->compiled, pattern, REG_EXTENDED | REG_NOSUB) : REG_ESPACE;
    if (error != 0) free(regex);
    *out = error == 0 ? regex : NULL;
    return error == 0 ? 0 : error == REG_ESPACE ? ENOMEM : EINVAL;
}

bool regex_matches(Regex *regex, const char *text) {
    return regexec(&regex->compiled, text, 0, NULL, 0) == 0;
}

void regex_free(Regex *regex) {
    regfree(&regex->compiled);
    free(regex);
}
