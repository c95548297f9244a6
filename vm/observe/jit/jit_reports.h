// What the native-code tier says about itself: which functions it compiles, where their code lies, and why a sample
// did not find machine code running.
//
// Thread: the VM thread. A listener runs inside the compiler, so it must not use the Lua API.
// Invariant: a function's TIER_COMPILE and TIER_DISCARD alternate, however many pieces its code has.
#ifndef TYCHO_VM_OBSERVE_JIT_JIT_REPORTS_H
#define TYCHO_VM_OBSERVE_JIT_JIT_REPORTS_H

#include "vm/observe/code_events.h"
#include "vm/observe/samples.h"

typedef enum { TIER_COMPILE, TIER_DISCARD, TIER_GIVE_UP } TierEventKind;

typedef struct TierEvent {
    uint64_t id; // in one series with those of code events
    TierEventKind kind;
    uint64_t function_id;
    uintptr_t address; // of the bytecode
    size_t bytes;
    const char *reason; // static text
} TierEvent;

typedef struct TierListener {
    void (*on_event)(lua_State *main_thread, const TierEvent *event);
} TierListener;

// The listener first hears of the functions that have code, or have been given up.
void observe_listen_to_tier(Observation *observation, const TierListener *listener);

typedef struct MachineCode {
    uintptr_t address;
    size_t bytes;
    const Prototype *prototype; // NULL if all functions share it
    const char *name;           // of shared code
} MachineCode;

typedef struct MachineCodeListener {
    void (*on_code)(lua_State *main_thread, const MachineCode *code);
} MachineCodeListener;

// The listener hears of every piece of code. What there is already is discarded for `reason`, which is static text, so
// that none runs unreported. NULL ends that, and discards nothing.
void observe_listen_to_machine_code(Observation *observation, const MachineCodeListener *listener, const char *reason);

// Returns false if the sample's time went to C code or to the collector. Otherwise `*out_reason` is NULL for machine
// code, or static text on why the interpreter ran instead.
bool observe_find_tier(const SamplePoint *point, const char **out_reason);

#endif
