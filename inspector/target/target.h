// A state as the servers see it: the list of them, their names, and asking for work on a state's own thread.
//
// Thread: any that holds the lock.
// Invariant: a target leaves its servers before its state closes, so a server never holds one that is gone.
#ifndef TYCHO_INSPECTOR_TARGET_TARGET_H
#define TYCHO_INSPECTOR_TARGET_TARGET_H

#include "base/wakeup.h"
#include "inspector/net/server.h"
#include "profiler/cpu/cpu_profiler.h"
#include "vm/observe/interrupts.h"

#include <stdatomic.h>

enum { TARGET_ID_BYTES = 37 };

typedef enum {
    SERVER_DEVTOOLS, // serves the pprof routes too
    SERVER_PPROF,
    SERVER_KIND_COUNT
} ServerKind;

typedef struct Target Target;

// A target's place on a server. A forked child asks for the same again. Only the VM thread changes one.
typedef struct Membership {
    Server *server; // NULL if it is on none
    Router router;
    char *address; // as it was given; NULL if none is wanted
    char *allowed_hosts;
    bool outlives_target;
    char url[sizeof(AddressText) + 64];
} Membership;

// What a protocol does for a target. All of these are called on the VM thread, and may be NULL.
typedef struct Service Service;
typedef struct ServiceType {
    // With the lock, which it may let go of meanwhile: does the work that target_ask was called for. It may run Lua
    // code, but does not raise.
    void (*serve)(Service *service, lua_State *L);

    // With the lock: the target has come to a server, or is leaving it.
    void (*join)(Service *service, Server *server);
    void (*leave)(Service *service, Server *server);

    // Without the lock: the target is on no server now.
    void (*stop)(Service *service);
    void (*destroy)(Service *service);

    // With the lock, in a forked child.
    void (*reset_in_child)(Service *service);
} ServiceType;

// The first member of what a protocol keeps for one target.
struct Service {
    const ServiceType *type;
    Target *target;
};

struct Target {
    ProfilerPart part;
    Target *next;
    Profiler *profiler;
    CpuProfiler *cpu;
    char id[TARGET_ID_BYTES]; // the secret in its WebSocket's path
    char number[12];
    char *title; // the host's own, or NULL
    Membership memberships[SERVER_KIND_COUNT];
    Service *services[SERVER_KIND_COUNT]; // by the kind of server that each protocol is named for; NULL until needed

    Interrupt interrupt;
    atomic_bool has_work; // may be read without the lock
    Wakeup wakeup;        // set while there is work
    bool is_inherited;    // by a forked child that has not run Lua yet
};

// Adding gives it its number.
void target_add(Target *target);
void target_remove(Target *target);
Target *target_first(void);

bool target_is_on(const Target *target, const Server *server);

// Has the VM thread serve the target at its next safe point, and wakes the host's loop.
void target_ask(Target *target);

void target_wake_servers(const Target *target);

typedef struct TargetTitle {
    char text[256];
} TargetTitle;

TargetTitle target_title(const Target *target);

// The value of its samples' "state" label.
const char *target_label(const Target *target);

// The url of the first file that the state loaded, or "".
const char *target_script(const Target *target);

#endif
