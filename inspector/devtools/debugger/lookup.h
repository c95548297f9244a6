// Answers hovers, previews and completion, which must run no code: it reads paths such as `#self.items[1].name`.
//
// Thread: the VM thread, inside a method's `with_vm`. It can raise.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_LOOKUP_H
#define TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_LOOKUP_H

#include "inspector/devtools/debugger/scopes.h"

// Carries out a request with an `expression`, in `frame` unless that is NULL. It refuses whatever is not a path, or
// would call a metamethod.
void lookup_evaluate(Call *call, const StoppedFrame *frame);

#endif
