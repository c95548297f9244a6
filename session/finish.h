// Finishes a session in steps: stop the recordings, save each recorder's files, and print each recorder's report.
//
// Thread: any, with a reference. `L` is the running state on the VM thread, and NULL on any other.
// Invariant: a thread claims a step before it runs it, and skips those that are claimed. So each runs once, and one
// that blocks does not hold up the others.
#ifndef TYCHO_SESSION_FINISH_H
#define TYCHO_SESSION_FINISH_H

#include "session/session.h"

// Tells the recorders that the script's data is about to be freed: the script is returning or failing, or the state is
// closing, or the process is ending. On the VM thread. Only the first call counts.
void finish_script(Session *session, lua_State *L);

// These run the steps that are left. Call them inside a task.
void finish_files(Session *session, lua_State *L);
void finish_reports(Session *session, lua_State *L);

// Both of those, as a task on the VM thread.
void finish_session(Session *session, lua_State *L);

// Whether finish_files has a step to run, and whether finish_reports has.
bool finish_has_files_left(const Session *session);
bool finish_has_reports_left(const Session *session);

// `thread` will never go on, so another may save the files that it was saving.
void finish_take_over(Session *session, OsThread thread);

// In a forked child, which must not write its parent's profiles.
void finish_reset_in_child(Session *session);

#endif
