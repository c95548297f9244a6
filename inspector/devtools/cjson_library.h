// cJSON, which is opened when the first server starts.
//
// Linking it instead would slow every start of the command, stop Tycho from running where it is missing, and put its
// symbols where they would stand in for those of a host or a module that carries its own copy.
//
// Thread: any, once cjson_library_load has succeeded.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_CJSON_LIBRARY_H
#define TYCHO_INSPECTOR_DEVTOOLS_CJSON_LIBRARY_H

#include <cjson/cJSON.h>
#include <stdbool.h>

#define CJSON_FUNCTIONS(X) X(Delete) X(GetObjectItemCaseSensitive) X(ParseWithLengthOpts)
#define AS_CJSON_FIELD(name) __typeof__(cJSON_##name) *name;

// cJSON_Delete is `cjson.Delete`, and so on.
extern struct Cjson { CJSON_FUNCTIONS(AS_CJSON_FIELD) } cjson;

// Returns false if the library cannot be loaded. Any thread may call it, any number of times.
bool cjson_library_load(void);

#endif
