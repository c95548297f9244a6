// libuv and cJSON, which are opened when the first server starts.
//
// Linking them instead would slow every start of the command, stop Tycho from running where they are missing, and put
// their symbols where they would stand in for those of a host or a module that carries its own copy.
//
// Thread: any, once libraries_load has succeeded.
#ifndef TYCHO_INSPECTOR_LIBRARIES_H
#define TYCHO_INSPECTOR_LIBRARIES_H

#include <cjson/cJSON.h>
#include <uv.h>

// clang-format off
#define LIBUV_FUNCTIONS(X)                                                                  \
    X(loop_init) X(loop_close) X(run) X(backend_fd) X(update_time) X(close) X(async_init)   \
    X(async_send) X(poll_init) X(poll_start) X(timer_init) X(timer_start) X(timer_stop)
// clang-format on
#define CJSON_FUNCTIONS(X) X(Delete) X(GetObjectItemCaseSensitive) X(ParseWithLengthOpts)

#define AS_LIBUV_FIELD(name) __typeof__(uv_##name) *name;
#define AS_CJSON_FIELD(name) __typeof__(cJSON_##name) *name;

// uv_run is `libuv.run`, and so on.
extern struct Libuv { LIBUV_FUNCTIONS(AS_LIBUV_FIELD) } libuv;

extern struct Cjson { CJSON_FUNCTIONS(AS_CJSON_FIELD) } cjson;

// Returns NULL, or the file name of a library that cannot be loaded. Any thread may call it, any number of times.
const char *libraries_load(void);

#endif
