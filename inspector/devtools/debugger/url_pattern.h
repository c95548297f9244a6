// A client's regular expression for the addresses of scripts.
//
// Thread: any that holds the lock.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_URL_PATTERN_H
#define TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_URL_PATTERN_H

#include "inspector/devtools/protocol.h"

typedef struct UrlPattern UrlPattern;

// Adds an alternative, in JavaScript's notation, to `*pattern`, which starts as NULL. Otherwise it fails the call.
void url_pattern_add(UrlPattern **pattern, Call *call, const char *text);

// A file matches by its path, and also as a `file://` address. NULL matches nothing.
bool url_pattern_matches(const UrlPattern *pattern, const char *url);

void url_pattern_free(UrlPattern *pattern);

// Whether `address` is `url`, or is its `file://` form.
bool url_is_named_by(const char *url, const char *address);

#endif
