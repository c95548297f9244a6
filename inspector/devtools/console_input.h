// What a client gives to be evaluated: compiles it, runs it, and writes the reply.
//
// Thread: the VM thread, inside a method's `with_vm`, except where a function says otherwise. These can raise.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_CONSOLE_INPUT_H
#define TYCHO_INSPECTOR_DEVTOOLS_CONSOLE_INPUT_H

#include "inspector/devtools/protocol.h"

// The length of the input without the `//# sourceURL=` line that clients put after it. Any thread.
size_t console_input_measure(const char *input);

// Pushes the input as a function, be it an expression or statements; or else the error. Returns lua_load's status.
int console_input_compile(lua_State *L, const char *input, bool *out_is_unfinished);

// Carries out a request with an `expression`. Unless `environment` is 0, the value at that index stands for the
// globals, and those above it are `...`.
void console_input_evaluate(Call *call, int environment);

// Writes the top value as an `exceptionDetails` member.
void console_input_write_exception(Call *call, const char *group);

// On any thread. The first writes that member for an error of a JavaScript class. The second is the reply to code that
// must have no side effect: nothing can prove Lua code harmless, so none is run.
void console_input_write_refusal(Json *json, const char *class_name, const char *description);
void console_input_refuse_preview(Call *call);

// Whether the request forbids side effects, or tries to with a parameter of the wrong type. Any thread.
bool console_input_is_preview(const Request *request);

#endif
