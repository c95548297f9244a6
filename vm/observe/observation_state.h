// The state of vm/observe/ itself. Upper layers do not include this.
//
// Thread: the VM thread; `vm` never changes, and may be read on any.
#ifndef TYCHO_VM_OBSERVE_OBSERVATION_STATE_H
#define TYCHO_VM_OBSERVE_OBSERVATION_STATE_H

#include "base/address_map.h"
#include "base/wakeup.h"
#include "vm/object/state.h"
#include "vm/observe/allocations.h"
#include "vm/observe/code_events.h"
#include "vm/observe/interrupts.h"
#include "vm/observe/native_names.h"
#include "vm/observe/program_events.h"
#include "vm/observe/samples.h"
#include "vm/observe/trace_events.h"
#include "vm/observe/waits.h"
#include "vm/observe/watched_call.h"

#define STRIPPED_CHUNK_NAME "=?"

// What native_names.c keeps. All zeros is how it starts.
typedef struct NativeNames {
    struct NameIndex *index; // NULL until a name is needed
    AddressMap searched_functions;
    AddressMap searched_calls;
    uint32_t single_search_count;
    uint32_t fruitless_search_count;
    uint64_t miss_count; // since the last search
    bool is_listed;      // someone wants to hear of every name
} NativeNames;

// For last_act.c.
enum { LAUNCHER_COUNT = 6 };
typedef struct LastAct {
    Interrupt step;
    uint32_t step_count;
    uint32_t held_count;
    lua_CFunction launchers[LAUNCHER_COUNT];
} LastAct;

// For vm/observe/jit/jit_control.h.
typedef struct LineSamples {
    bool are_wanted;
    bool come_often;       // they were last wanted soon after the time before
    int64_t short_gap_end; // in microseconds
} LineSamples;

struct Observation {
    Vm *vm;
    void *attached;

    Interrupt *interrupts;
    Wakeup wakeup;
    atomic_bool has_wakeup; // so other threads may set it
    atomic_bool is_wakeup_set;

    SampleCallback on_sample;
    void *sample_context;
    SampleCallback on_poll;
    void *poll_context;
    TraceCallback on_trace;
    void *trace_context;
    const WaitWatcher *wait_watcher;
    void *wait_context;
    ReturnCallback on_return;
    void *return_context;
    LastAct last_act;
    struct ModuleWatch *module_watches;
    PrintListener listener;
    void *listener_context;
    const AllocationInspector *inspector;
    void *inspector_context;
    uint64_t inspector_mark;
    const AllocationTracker *tracker;
    void *tracker_context;
    struct HeapSurvey *survey;
    struct Debugger *debugger;
    CodeCallback on_code;
    void *code_context;
    const struct TierListener *tier_listener;
    const struct MachineCodeListener *machine_code_listener;

    uint64_t last_event_id;
    NativeNames names;

    LineSamples line_samples;
};

static inline Observation *observation_of(const Vm *vm) {
    return vm->observation;
}

// Fills in what needs no pointer followed, so `prototype` may be a copy.
FunctionDescription code_events_describe_numbers(const Prototype *prototype);

// Gives the event its id and sends it, if anyone listens.
void code_events_send(Observation *observation, CodeEvent *event);

// Tells the allocation inspector, if it sampled the bytecode.
void allocations_report_move(const Observation *observation, const Prototype *prototype, const Instruction *old_code);

// Keeps the locals of a chunk whose return is the watched script's last act, until that script has ended.
void last_act_watch(lua_State *L);

// In `on_watched_tail_call`: whether the watched script may end as soon as that call has.
bool last_act_is_likely(lua_State *L);

// Searches the libraries, and reports every name, new or not.
void native_names_report_all(Observation *observation);
void native_names_note_module(lua_State *L, const char *name); // for `on_module_loaded`
NativeName native_names_of_module(const char *module, NameBuffer *buffer);
void native_names_release(NativeNames *names);

#endif
