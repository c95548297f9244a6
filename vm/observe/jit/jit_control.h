// What the layers above can ask of the native-code tier.
//
// Thread: the VM thread, except where a function says otherwise.
#ifndef TYCHO_VM_OBSERVE_JIT_JIT_CONTROL_H
#define TYCHO_VM_OBSERVE_JIT_JIT_CONTROL_H

#include "vm/observe/observation.h"

// Sets how many calls and turns of its loops earn a function machine code. 0 turns the tier off. Returns whether it is
// on now.
bool observe_set_jit_threshold(lua_State *L, uint32_t threshold);

// Has machine code answer a request for a sample at the end of each line, and not only in loops and calls. The code is
// compiled again for that. So it keeps those polls afterwards, if they were wanted within a second of the time before.
// Any thread may call this, one at a time.
void observe_want_line_samples(Observation *observation, bool wants);

// Ends those polls if they have not been wanted for a second. Returns whether they are still kept unused. Any thread
// may call this, one at a time.
bool observe_drop_unused_polls(Observation *observation);

// For a thread that is about to request a sample from another processor. With true, it takes two microseconds, after
// which machine code is ready to answer on the right line. Call it with false once the request has been made.
void observe_announce_sample(Observation *observation, bool is_near);

#endif
