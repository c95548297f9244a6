// The frames of a stopped program, and their variables.
//
// Thread: the VM thread, without the lock. A function that takes a Call or pushes a value can raise.
// Invariant: ids hold the number of their stop, so those of an earlier one lead nowhere.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_SCOPES_H
#define TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_SCOPES_H

#include "inspector/devtools/protocol.h"
#include "profiler/state/profiler.h"
#include "vm/observe/debugger.h"

#define NOT_PAUSED "Can only perform operation while paused."
#define PAUSE_GROUP "backtrace" // of the objects that last as long as the pause

enum { MAX_STOPPED_FRAMES = 200 };

typedef struct StoppedFrame {
    lua_State *thread;
    lua_Debug record;
    const Prototype *prototype; // NULL in a C function
    const char *name;
    ScriptId script;
    int line;
    bool has_upvalues;
} StoppedFrame;

// Start it zeroed.
typedef struct StoppedFrames {
    StoppedFrame *items; // innermost first; from malloc
    uint32_t count;      // 0 while the program runs
    uint32_t capacity;
    uint64_t stop_number;
} StoppedFrames;

// Reads up to `limit` frames, from the innermost Lua function on. Returns false if there is none, or no memory.
bool scopes_read_frames(StoppedFrames *frames, const Profiler *profiler, lua_State *L, uint32_t limit);

// Writes them as an array of CallFrame. It does not use the VM, so it may have the lock.
void scopes_write_frames(const StoppedFrames *frames, Json *json);

// Returns the frame of the request's `callFrameId`; or NULL, having failed the call.
const StoppedFrame *scopes_read_frame_id(Call *call);

// Pushes a table through which code reads and writes the frame's variables, and then its globals. Once the stop is over
// it has only those globals. With NULL, it follows the innermost frame of each stop.
void scopes_push_environment(lua_State *L, const StoppedFrame *frame);

// Pushes the frame's `...`, and returns how many those are.
int scopes_push_varargs(lua_State *L, const StoppedFrame *frame);

// These run no code. `frame` may be NULL, and the first then returns false, as it does for a global.
bool scopes_push_variable(lua_State *L, const StoppedFrame *frame, const char *name);
void scopes_push_globals(lua_State *L, const StoppedFrame *frame);

// Sets a variable of the frame's `number`th scope to the top value, or fails the call.
void scopes_set_variable(Call *call, const StoppedFrame *frame, int32_t number, const char *name);

// Whether it is the object id of a scope of this stop, which the next two need. The first writes the members of
// Runtime.getProperties' result. The second is like scopes_set_variable.
bool scopes_have_id(lua_State *L, const char *id);
void scopes_write_properties(Call *call, const char *id);
void scopes_set_property(Call *call, const char *id, const char *name);

#endif
