// The frame that a tracer is recording: it turns the VM's trace events into timed entries.
//
// Thread: the VM thread.
// Invariants:
//   - Its buffers have a fixed size, so recording a call never allocates.
//   - An entry is closed by the height of its call frame and not by counting returns. So calls that began before the
//     frame or did not fit, and those that an error or a yield cut short, cannot unbalance it.
//   - An open zone has the height of the call that it is in. Where a zone and a call overlap, the zone is cut into
//   parts
//     that nest, so that the times of both stay exact.
#ifndef TYCHO_PROFILER_TRACE_OPEN_FRAME_H
#define TYCHO_PROFILER_TRACE_OPEN_FRAME_H

#include "profiler/state/profiler.h"
#include "profiler/trace/paused_zones.h"
#include "vm/observe/trace_events.h"

typedef struct OpenFrame OpenFrame;

// `options` has its defaults filled in. Returns NULL if there is no memory.
OpenFrame *open_frame_create(Profiler *profiler, const TychoTracerOptions *options);
void open_frame_destroy(OpenFrame *frame);

// Empties the frame and starts its clock.
void open_frame_begin(OpenFrame *frame);

// The time between `true` and `false` is left out, as if the frame had begun that much later.
void open_frame_set_paused(OpenFrame *frame, bool is_paused);

void open_frame_record(OpenFrame *frame, lua_State *L, ObservedEvent event);
void open_frame_annotate(OpenFrame *frame, const char *text);

// `L` is the running coroutine. The zone is in its top call, or with `is_for_caller`, in the call below that.
void open_frame_begin_zone(OpenFrame *frame, lua_State *L, Zone zone, bool is_for_caller);

// Ends the innermost zone of `L` that matches, and those inside it. Returns false if there is none.
bool open_frame_end_zone(OpenFrame *frame, const lua_State *L, Zone wanted);

// `L` has begun or ended a zone unseen, so what is known of its paused zones no longer holds. Also between frames.
void open_frame_forget_zones(OpenFrame *frame, const lua_State *L);

// Removes the entry of the top frame of `L`, which has only just been called, and does this whenever it is.
void open_frame_discard_call(OpenFrame *frame, lua_State *L);

// Stops the clock, and returns the frame's length.
int64_t open_frame_end(OpenFrame *frame);

// Copies a frame that has ended into one block, for free(). Returns NULL if there is no memory.
TychoTracedFrame *open_frame_copy(OpenFrame *frame, uint64_t number, const char *label);

#endif
