// What the tests of the unwinder and of the symbol reader share.
#ifndef TYCHO_TESTS_UNWIND_SUPPORT_H
#define TYCHO_TESTS_UNWIND_SUPPORT_H

#include "base/portable.h"
#include "profiler/symbols/symbols.h"

#include <criterion/criterion.h>

typedef void Callback(void);
typedef void Caller(Callback *callback);

void engine_call(Callback *callback);
void engine_throw(int depth);

void prepare(void);

// A callback, which reads its own stack into `captured`.
extern MachineStack captured;
void capture(void);

// `name` is a path, or a file of the samples' folder if it has no slash.
void *open_sample(const char *name);
void *find_in_sample(void *sample, const char *function);

// Calls the sample's sample_call with `capture`.
void capture_through(void *sample);

// The functions in the files whose path holds `library`, outermost first, as in "outer > [inlined] > inner". The text
// lasts until the next call.
const char *describe(const MachineStack *stack, const char *library);

// Whether the stack ends in the same frames as `outer`, but for the `skipped` innermost of that.
bool ends_like(const MachineStack *stack, const MachineStack *outer, uint32_t skipped);

// Makes an empty folder the working one, until leave_scratch_folder removes it.
void enter_scratch_folder(void);
void leave_scratch_folder(void);

// Puts a copy of a sample at `path`: as a new file, or by writing over the old one.
void install_sample(const char *name, const char *path, bool is_in_place);

int count_descriptors(void);

#endif
