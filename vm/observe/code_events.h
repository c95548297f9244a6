// What happens to compiled functions: they are created, moved and deleted, and their inline caches miss.
//
// Thread: the VM thread. A callback may run inside the collector, so it must not use the Lua API.
// Invariants:
//   - Event ids rise by one within a VM. Function ids are never reused.
//   - Pointers in an event or a description are valid only until the VM next runs.
#ifndef TYCHO_VM_OBSERVE_CODE_EVENTS_H
#define TYCHO_VM_OBSERVE_CODE_EVENTS_H

#include "vm/observe/observation.h"

// A compiled function, which is opaque here.
typedef struct Prototype Prototype;

typedef struct FunctionDescription {
    uint64_t id;
    const char *name;       // such as "Account:deposit"; NULL if anonymous, stripped or a main chunk
    const char *chunk_name; // as given to lua_load, with its '@' or '='; "=?" if stripped
    size_t chunk_name_length;
    const char *folder; // if luaL_loadfilex read the chunk by a relative path, the working folder then; else NULL
    bool is_from_file;  // luaL_loadfilex read it
    int line;           // where it is defined, from 1; 0 for a main chunk
    int column;         // from 0

    // What tells it from the chunk's other functions of that name.
    uint32_t namesake_number; // 0 if there are none; else from 1, among those with the same owner
    const char *owner;        // the name of the table or function that it is defined in; may be NULL
    bool shares_line;         // with one of them
    uint32_t outline;         // of stripped code, which has no names at all: a hash of its sizes; else 0
} FunctionDescription;

void observe_describe_function(const Observation *observation, const Prototype *prototype, FunctionDescription *out);

uint64_t observe_function_id(const Prototype *prototype);

// The line of the instruction at `offset`, or 0 if the function was stripped.
int observe_find_line(const Prototype *prototype, uint32_t offset);

// Shortens a chunk's name as error messages do.
void observe_shorten_chunk_name(char out[LUA_IDSIZE], const char *chunk_name, size_t length);

typedef enum {
    CODE_CREATE,
    CODE_MOVE,
    CODE_DELETE,
    CODE_DEOPTIMIZE,           // an inline cache missed for the first time
    CODE_DISABLE_OPTIMIZATION, // an inline cache missed so often that it stopped updating
    CODE_REPORT_BUILTIN,       // a C function was found in a library, or under a better name
} CodeEventKind;

typedef struct CodeEvent {
    uint64_t id;
    CodeEventKind kind;
    uint64_t function_id;       // 0 for a C function
    const Prototype *prototype; // NULL for a C function, and on moves and deletes, when it may be half freed
    uintptr_t address;          // of the bytecode, or of the C function
    size_t bytes;
    uintptr_t previous_address; // CODE_MOVE
    uint32_t offset;            // of the instruction whose cache it is about
    const char *reason;         // why the cache missed; static text
    const char *name;           // CODE_REPORT_BUILTIN
    uint64_t name_identity;     // CODE_REPORT_BUILTIN: as in a NativeName
    bool is_main_of_file;       // CODE_CREATE of a main chunk that luaL_loadfilex has just read
    const char *source;         // CODE_CREATE of a main chunk: its text, if sources are wanted and it had one
    size_t source_length;
} CodeEvent;

typedef void (*CodeCallback)(void *context, const CodeEvent *event);

void observe_set_code_callback(Observation *observation, CodeCallback callback, void *context);

// Has CODE_CREATE carry the source of chunks loaded from now on.
void observe_want_sources(Observation *observation, bool wants);

// Sends CODE_CREATE for every function that exists, and CODE_REPORT_BUILTIN for every C function of a library.
void observe_log_existing_code(Observation *observation);

#endif
