// Sees Tycho through fork(), with one set of handlers for the process.
//
// Thread: any.
// Invariant: the parties take their locks in the order of ForkParty, whichever of them joined first, and let go in
// reverse. So a child finds all shared data whole.
#ifndef TYCHO_BASE_FORK_H
#define TYCHO_BASE_FORK_H

// In the order of their locks: one that holds an earlier party's lock may take a later one's.
typedef enum {
    FORK_SESSIONS,
    FORK_SERVERS,
    FORK_STACK_SHOTS,
    FORK_MALLOC_SAMPLER, // before those whose locks its listener takes
    FORK_SAMPLER,
    FORK_PROFILERS,
    FORK_NATIVE_HEAP,
    FORK_EXECUTABLE,
    FORK_PARTY_COUNT
} ForkParty;

typedef struct ForkHandlers {
    void (*lock)(void);
    // In the child, with the party's lock held and no other thread alive. The later parties have unlocked. May be NULL.
    void (*reset_in_child)(void);
    void (*unlock)(void);
} ForkHandlers;

// `handlers` is in static memory. Joining again changes nothing. Call it without any party's lock.
void fork_join(ForkParty party, const ForkHandlers *handlers);

#endif
