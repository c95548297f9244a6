// A state as the servers see it, and the way that they get work done on its thread.
//
// Thread: any that holds the lock, except where a function says otherwise.
// Invariant: a target leaves its servers before its state closes, so a server never holds one that is gone.
#ifndef TYCHO_INSPECTOR_TARGET_TARGET_H
#define TYCHO_INSPECTOR_TARGET_TARGET_H

#include "inspector/devtools/console_log.h"
#include "inspector/net/server.h"
#include "profiler/cpu/cpu_profiler.h"
#include "profiler/heap/recorder.h"
#include "vm/observe/interrupts.h"

enum { TARGET_ID_BYTES = 37 };

typedef struct Client Client;
typedef struct Evaluation Evaluation;

// A target's place on a server. A forked child asks for the same again.
typedef struct Listening {
    Server *server; // NULL if it is on none
    char *address;  // as it was given; NULL if none is wanted
    char *allowed_hosts;
    bool outlives_target;
    char url[sizeof(AddressText) + 64];
} Listening;

struct Target {
    ProfilerPart part;
    Target *next;
    Profiler *profiler;
    CpuProfiler *cpu;
    HeapRecording *heap; // for the pprof routes, while it is on a server
    char id[TARGET_ID_BYTES];
    char number[12];
    char *title; // the host's own, or NULL
    Listening listenings[SERVER_KIND_COUNT];
    Client *clients;        // also those that have left, while the VM still holds something of theirs
    Evaluation *evaluation; // the innermost one that is running, or NULL
    ConsoleLog log;
    size_t heap_bytes; // when the VM thread last looked

    Interrupt interrupt;
    atomic_bool has_work; // may be read without the lock
    int wake_descriptor;  // readable while there is work
    bool is_inherited;    // by a forked child that has not run Lua yet
    bool has_required_luv;
    bool has_new_luv; // that has not been looked at
    bool is_held;     // until a client lets it run
    bool waits_for_clients;
};

Target *target_first(void);

// Has the VM thread call target_serve at its next safe point, and wakes its loop.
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

// The rest are for the VM thread, without the lock.

// Returns NULL if the state has never been on a server.
Target *target_find(lua_State *L);

// Puts the state on a server, and prints its address. On failure, says why.
TychoStatus target_listen(lua_State *L, ServerKind kind, const TychoInspectorOptions *options, bool outlives_target);

// Takes it off both.
void target_stop(Target *target, lua_State *L);

// Does the work that waits for the VM thread. It may run Lua code, but does not raise.
void target_serve(Target *target, lua_State *L);

#endif
