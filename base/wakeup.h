// The descriptor by which a host's event loop learns that work waits for its state. It is one end of a pair of sockets,
// which unlike an eventfd can be told from whatever else the host may have put at its number. On Windows it is
// an event, whose handle is the number.
//
// Thread: any, or a signal handler, may set and clear it. The rest is for one thread, while no other uses it.
#ifndef TYCHO_BASE_WAKEUP_H
#define TYCHO_BASE_WAKEUP_H

#include "base/descriptor.h"

// Start it zeroed. Until it is opened, and once the host has closed it, the other functions do nothing.
typedef struct Wakeup {
    Descriptor watched;
    Descriptor written;
} Wakeup;

// Opens it unless it is open, and returns the number to watch; or -1.
int wakeup_open(Wakeup *wakeup);
void wakeup_close(Wakeup *wakeup);

// It is readable from being set until it is cleared.
void wakeup_set(const Wakeup *wakeup);
void wakeup_clear(const Wakeup *wakeup);

// In a forked child: stops sharing it with the parent. It keeps its number, which the host's loop may be watching.
void wakeup_renew(Wakeup *wakeup);

#endif
