// See url_pattern.h.
#include "inspector/devtools/debugger/url_pattern.h"

#include "base/paths.h"
#include "inspector/devtools/debugger/client_text.h"
#include "inspector/devtools/debugger/regex.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define FILE_SCHEME "file://"

struct UrlPattern {
    UrlPattern *next;
    Regex *compiled;
};

void url_pattern_add(UrlPattern **pattern, Call *call, const char *text) {
    const char *fault = NULL;
    char *converted = client_text_convert_pattern(text, &fault);
    if (converted == NULL) {
        call_fail(call, "%s", fault);
        return;
    }
    UrlPattern *added = malloc(sizeof *added);
    int error = added != NULL ? regex_compile(converted, &added->compiled) : ENOMEM;
    free(converted);
    if (error == 0) {
        added->next = *pattern;
        *pattern = added;
    } else {
        free(added);
        call_fail(call, "%s", error == ENOMEM ? NO_MEMORY : "The pattern is not valid");
    }
}

static bool matches_any(const UrlPattern *pattern, const char *text) {
    while (pattern != NULL && !regex_matches(pattern->compiled, text)) pattern = pattern->next;
    return pattern != NULL;
}

bool url_pattern_matches(const UrlPattern *pattern, const char *url) {
    if (pattern == NULL) return false;
    char address[1024];
    bool has_address = path_is_full(url) && snprintf(address, sizeof address, FILE_SCHEME "%s%s",
                                                     url[0] == '/' ? "" : "/", url) < (int)sizeof address;
    return matches_any(pattern, url) || (has_address && matches_any(pattern, address));
}

void url_pattern_free(UrlPattern *pattern) {
    for (UrlPattern *next; pattern != NULL; pattern = next) {
        next = pattern->next;
        regex_free(pattern->compiled);
        free(pattern);
    }
}

bool url_is_named_by(const char *url, const char *address) {
    if (strcmp(url, address) == 0) return true;
    if (strncmp(address, FILE_SCHEME, strlen(FILE_SCHEME)) != 0) return false;
    address += strlen(FILE_SCHEME);
    // A drive comes after a slash, and in either case.
    if (url[0] != '/' && path_is_full(url) && address[0] == '/' && (address[1] | ' ') == (url[0] | ' ')) {
        address += 2;
        url++;
    }
    for (; *address != '\0' && *url != '\0'; url++) {
        bool is_escape = address[0] == '%' && strspn(address + 1, "0123456789abcdefABCDEF") >= 2;
        char byte = is_escape ? (char)strtol((char[]){address[1], address[2], '\0'}, NULL, 16) : address[0];
        if (byte != *url) return false;
        address += is_escape ? 3 : 1;
    }
    return *address == *url;
}
