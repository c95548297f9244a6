// Keeps the ending signals caught in a program that stops or closes a signal handle of luv's.
//
// Thread: the VM thread.
#ifndef TYCHO_SESSION_LUV_SIGNALS_H
#define TYCHO_SESSION_LUV_SIGNALS_H

#include "vm/observe/modules.h"

// Fills in `watch` and adds it. The caller removes it.
void luv_signals_watch(Observation *observation, ModuleWatch *watch);

#endif
