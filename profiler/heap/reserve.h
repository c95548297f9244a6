// Sets some memory aside for the process, so that a program which has used up the rest can still have its heap profile.
// Nothing touches it, so it takes only addresses.
//
// Thread: any.
#ifndef TYCHO_PROFILER_HEAP_RESERVE_H
#define TYCHO_PROFILER_HEAP_RESERVE_H

// It is held, if it can be had, from the first of these until as many of the second.
void heap_reserve_retain(void);
void heap_reserve_release(void);

// Before a profile is made for the last time.
void heap_reserve_spend_if_short(void);

#endif
