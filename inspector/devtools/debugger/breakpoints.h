// The clients' breakpoints, and the functions in which they have been placed.
//
// Thread: the VM thread, with the lock, except where a function or a field says otherwise.
// Invariants:
//   - Any thread may add a breakpoint, or flag one as removed. Only the VM thread places or frees it.
//   - A line of a function has its marks exactly while some Site names it.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_BREAKPOINTS_H
#define TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_BREAKPOINTS_H

#include "base/address_map.h"
#include "inspector/devtools/protocol.h"
#include "profiler/stacks/frame_table.h"
#include "vm/observe/debugger.h"

enum { MAX_BREAKPOINTS = 10000 };

typedef struct Debugging Debugging;

typedef struct ScriptLine {
    ScriptId script;
    int line;
} ScriptLine;

typedef struct Breakpoint {
    struct Breakpoint *next;
    uint64_t session; // 0 once it has been removed
    char *id;

    // It is for one of these three.
    const char *url; // inside `id`
    struct UrlPattern *pattern;
    ScriptId script;
    int line;

    char *code; // its condition, or the values that it logs; NULL if it always pauses
    bool logs;
    bool lasts_until_pause;
    bool is_placed;
    bool is_hit;           // at this stop
    ScriptLine *locations; // that the client has been told of
    uint32_t location_count;
    uint32_t location_capacity;
} Breakpoint;

typedef struct LiveFunction {
    Prototype *prototype;
    uint64_t id;
    ScriptId script;
    bool has_had_sites;
} LiveFunction;

typedef struct Site {
    Breakpoint *breakpoint;
    Prototype *prototype;
    uint64_t function_id;
    int line;
} Site;

// Start it zeroed.
typedef struct Breakpoints {
    Breakpoint *first; // in the order that they were set
    uint32_t count;

    // The VM thread's own, which need no lock.
    LiveFunction *functions;
    uint32_t function_count;
    uint32_t function_capacity;
    AddressMap function_positions; // by id
    AddressMap passed_scripts;     // that no placed breakpoint is for, so that loading them again costs little
    Site *sites;
    uint32_t site_count;
    uint32_t site_capacity;
} Breakpoints;

typedef enum { BREAKPOINT_BY_URL, BREAKPOINT_BY_LOCATION, BREAKPOINT_TO_CONTINUE_TO } BreakpointForm;

// On any thread, for a client that is debugging. The first reads the request, and returns NULL if that fails the call.
Breakpoint *breakpoints_add(Call *call, BreakpointForm form);
void breakpoints_remove(Client *client, const char *id);

// Places those that have been added since, and tells their clients where; but says nothing of `untold`.
void breakpoints_place_new(Debugging *debugging, const Breakpoint *untold);

// Frees those that were removed, or whose session has ended. It lets go of the lock meanwhile.
void breakpoints_free_ended(Debugging *debugging, lua_State *L);

// Sets `is_hit` on those of this line, and clears it on the others. `prototype` may be NULL.
void breakpoints_find_hits(Breakpoints *breakpoints, const Prototype *prototype, int line);

// These are without the lock. The first returns false if there is no memory.
bool breakpoints_list_functions(Debugging *debugging);
void breakpoints_note_code(Debugging *debugging, const CodeEvent *event);
void breakpoints_forget_functions(Breakpoints *breakpoints);

// As the state closes.
void breakpoints_release(Breakpoints *breakpoints);

#endif
