// Lets a program that sleeps in luv's loop be served, with no change to it.
//
// Thread: the VM thread, without the lock.
// Invariant: the handle that is added does not keep the loop running or from closing, and `uv.walk` passes it by.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_LUV_WAKE_H
#define TYCHO_INSPECTOR_DEVTOOLS_LUV_WAKE_H

#include "vm/observe/modules.h"

// Once the state, which has a target, has loaded luv, has its loop serve that target whenever work waits. The caller
// keeps `watch`, which starts zeroed, and removes it.
void luv_wake_watch(Observation *observation, ModuleWatch *watch);

#endif
