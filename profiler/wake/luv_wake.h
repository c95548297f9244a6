// Lets a program that sleeps in luv's loop serve scrapes, DevTools and signals, with no change to it.
//
// Thread: the VM thread.
// Invariant: the handle that is added does not keep the loop running or from closing, and `uv.walk` passes it by.
#ifndef TYCHO_PROFILER_WAKE_LUV_WAKE_H
#define TYCHO_PROFILER_WAKE_LUV_WAKE_H

#include "vm/observe/modules.h"

// Once the state has loaded luv, has its loop run the interrupts that wait. The caller keeps `watch`, which starts
// zeroed, and removes it. Several watches of a state share one handle.
void luv_wake_watch(Observation *observation, ModuleWatch *watch);

#endif
