// Where a frame stands in its coroutine's stack, by which a tracer pairs calls with their ends, and what runs in it.
//
// Thread: the VM thread, as for frames.h.
#ifndef TYCHO_VM_OBSERVE_FRAME_DEPTH_H
#define TYCHO_VM_OBSERVE_FRAME_DEPTH_H

#include "vm/observe/frames.h"

// A number for the top frame of `L`, which is higher than its callers' in that coroutine and survives tail calls and
// the stack's growth. It is 0 if there is no frame.
uint32_t observe_frame_depth(lua_State *L);

// What observe_frame_depth gives while `frame` is on top.
uint32_t observe_depth_of(const ObservedFrame *frame);

typedef struct TopCall {
    uint32_t depth;
    uint64_t key; // stands for one Lua or built-in function for good; 0 for any other C function
} TopCall;

// The frame that a call, tail call or return event is about, for much less than a walk costs.
TopCall observe_top_call(const lua_State *L);

// The C function of that frame, or NULL if it is another kind or a closure.
lua_CFunction observe_top_c_function(const lua_State *L);

// A coroutine has one bit for a tracer to recognize it by later. A new one's is clear, even at an old address.
void observe_set_traced(lua_State *L);
bool observe_was_traced(lua_State *L);

#endif
