// What the VM reports to a tracer, about the thread L.
#ifndef TYCHO_VM_EVENTS_OBSERVED_EVENT_H
#define TYCHO_VM_EVENTS_OBSERVED_EVENT_H

typedef enum {
    OBSERVED_CALL,      // the top frame of L has just begun
    OBSERVED_TAIL_CALL, // likewise, in place of the frame that was there
    OBSERVED_RETURN,    // the top frame is about to end
    OBSERVED_UNWIND,    // an error has dropped the frames above the top one
    OBSERVED_RESUME,    // L is about to run, with whatever frames it has
    OBSERVED_SUSPEND,   // L has yielded, returned or failed
    OBSERVED_COLLECTOR_BEGIN,
    OBSERVED_COLLECTOR_END,
} ObservedEvent;

#endif
