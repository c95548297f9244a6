// Carries out --heap-prof-signal. The profile of a program that is blocked is saved unmarked, and saved again when it
// next runs Lua.
//
// Thread: as each function says.
#ifndef TYCHO_SESSION_HEAP_PROFILE_SIGNAL_H
#define TYCHO_SESSION_HEAP_PROFILE_SIGNAL_H

#include "session/heap/heap_session.h"

// On the thread that handles signals: switches the recording on or off.
void profile_signal_switch(Session *session, HeapSession *heap);

// On the VM thread: ends the recording that has been switched off, and saves it if that is requested. Then begins the
// next, if any.
void profile_signal_update_recording(HeapSession *heap, lua_State *L);

#endif
