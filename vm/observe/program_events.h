// Reports what the program prints and requires.
//
// Thread: the VM thread.
#ifndef TYCHO_VM_OBSERVE_PROGRAM_EVENTS_H
#define TYCHO_VM_OBSERVE_PROGRAM_EVENTS_H

#include "vm/observe/observation.h"

typedef struct ProgramListener {
    // `print` has written these bytes, and perhaps then the end of its line.
    void (*on_print)(void *context, const char *bytes, size_t length, bool ends_line);
    // `require` is returning this module, which it may have had already.
    void (*on_require)(void *context, const char *name);
} ProgramListener;

// Neither function may use the state. NULL removes the listener.
void observe_set_program_listener(Observation *observation, const ProgramListener *listener, void *context);

#endif
