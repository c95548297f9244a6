// Puts targets on servers and takes them off. Targets that ask for the same address share a server.
//
// Thread: the target's VM thread, without the lock, except where a function says otherwise.
#ifndef TYCHO_INSPECTOR_TARGET_MEMBERSHIP_H
#define TYCHO_INSPECTOR_TARGET_MEMBERSHIP_H

#include "inspector/target/target.h"

#define FRONT_END_URL "devtools://devtools/bundled/js_app.html?ws="

// Returns NULL, or in static memory what is wrong with `text` as the address of such a server. Any thread.
const char *membership_read_address(const char *text, ServerKind kind, Address *out);

// Puts the target, which is on no server of this kind, on one, and prints its address. On failure, says why.
TychoStatus membership_join(Target *target, ServerKind kind, Router router, const TychoInspectorOptions *options,
                            bool outlives_target);

// In a forked child: asks again for the places that the target had in the parent.
void membership_rejoin(Target *target);

// Takes it off all servers. One that is left with no target stops, unless it outlives them and the state is closing.
void membership_leave_all(Target *target, bool is_closing);

#endif
