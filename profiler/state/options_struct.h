// Reads the options structs of tycho.h, which a host may have compiled against an older or a newer version.
//
// Thread: any.
// Invariant: a field that is added must start past the struct's old size. A caller may have left anything in the old
// padding.
#ifndef TYCHO_PROFILER_STATE_OPTIONS_STRUCT_H
#define TYCHO_PROFILER_STATE_OPTIONS_STRUCT_H

#include <stdbool.h>
#include <stddef.h>

// Zeroes `size` bytes at `out`, and copies the caller's `options` over them. Those start with their own size, and may
// be NULL. Returns false if that size is impossible, or if they set a field that this version lacks.
bool options_struct_read(void *out, size_t size, const void *options);

#endif
