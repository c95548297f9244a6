// The state of vm/observe/ itself. Upper layers do not include this.
//
// Thread: the VM thread; `vm` never changes, and may be read on any.
#ifndef TYCHO_VM_OBSERVE_OBSERVATION_H
#define TYCHO_VM_OBSERVE_OBSERVATION_H

#include "vm/object/state.h"
#include "vm/observe/code_events.h"

// A prototype's `header.extra` says where its chunk came from. From ORIGIN_FIRST_FOLDER on, it indexes `folders`.
enum { ORIGIN_NOT_A_FILE, ORIGIN_FILE, ORIGIN_FIRST_FOLDER, MAX_FOLDERS = UINT8_MAX + 1 - ORIGIN_FIRST_FOLDER };

#define STRIPPED_CHUNK_NAME "=?"

typedef struct LibraryNames LibraryNames;

struct Observation {
    Vm *vm;
    Profiler *profiler;
    Interrupt *interrupts;
    SampleCallback on_sample;
    TraceCallback on_trace;
    ReturnCallback on_return;
    const ProgramListener *listener;
    const struct AllocationInspector *inspector;

    CodeCallback on_code;
    uint64_t last_event_id;
    const char *loading_file; // the chunk name that observe_load_file is loading, or NULL
    char **folders;           // the working folders that files were loaded from
    uint32_t folder_count;
    LibraryNames *library_names;
};

static inline Observation *observation_of(const Vm *vm) {
    return vm->observer.observation;
}

// Gives the event its id and sends it, if anyone listens.
void code_events_send(Observation *observation, CodeEvent *event);
void code_events_release(Observation *observation);

// Tells the allocation inspector, if it sampled the bytecode.
void allocations_report_move(const Observation *observation, const Prototype *prototype, const Instruction *old_code);

// Searches the libraries, and reports every name, new or not.
void library_names_report_all(Observation *observation);
void library_names_release(Observation *observation);

#endif
