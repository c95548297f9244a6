// Reports what the program prints.
//
// Thread: the VM thread.
#ifndef TYCHO_VM_OBSERVE_PROGRAM_EVENTS_H
#define TYCHO_VM_OBSERVE_PROGRAM_EVENTS_H

#include "vm/observe/observation.h"

// `print` has written these bytes, and perhaps then the end of its line. It may not use the state.
typedef void (*PrintListener)(void *context, const char *bytes, size_t length, bool ends_line);

// NULL removes the listener.
void observe_set_print_listener(Observation *observation, PrintListener listener, void *context);

#endif
