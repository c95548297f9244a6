// Finds the functions of one profile in another, whose source may be in another checkout and may have been edited.
//
// Thread: any.
// Invariant: matched functions have the same name, and none is matched twice.
#ifndef TYCHO_CLI_REPORT_FUNCTION_MATCH_H
#define TYCHO_CLI_REPORT_FUNCTION_MATCH_H

#include "profiler/formats/formats.h"

// Returns, for each function of `before`, its index in `after` or NO_FUNCTION, for the caller to free; or NULL if there
// is no memory.
uint32_t *function_match(const View *before, const View *after);

#endif
