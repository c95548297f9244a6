// Finds what is live in one target's heap, for all the scrapes that want to know, in slices with rests between them.
//
// Thread: any that holds the lock, except where a function says otherwise.
#ifndef TYCHO_INSPECTOR_PPROF_HEAP_READER_H
#define TYCHO_INSPECTOR_PPROF_HEAP_READER_H

#include "inspector/target/target.h"
#include "profiler/heap/reading.h"

// One reading, which the scrapes that waited when it began share.
typedef struct SharedReading {
    uint32_t reference_count; // of scrapes
    bool is_held_by_reader;
    SurveyStatus status;
    HeapReading *reading;
} SharedReading;

// Start it zeroed.
typedef struct HeapReader {
    HeapRecording *recording; // while the target is on a server; only the VM thread changes it
    SharedReading *current;   // begun and not finished, or NULL
    SharedReading *next;      // not begun, or NULL
    int64_t next_slice;       // when to ask the VM thread again; NEVER while it has been asked
    int64_t asked_at;
    bool wants_native; // the recording is to become so before the next reading
} HeapReader;

// On the VM thread, without the lock: starts the recording, unless it runs, and makes it native if the state's profiler
// prefers that. Returns false if there is no memory.
bool heap_reader_start(HeapReader *reader, Target *target, lua_State *L);

// Returns a reading that has not begun yet, or NULL if there is no memory.
SharedReading *heap_reader_join(HeapReader *reader, Target *target);
void heap_reader_leave(HeapReader *reader, Target *target, SharedReading *shared);

// Asks the VM thread for a slice if it has rested. Returns when to call this again.
int64_t heap_reader_pace(HeapReader *reader, Target *target);

// On the VM thread: does a slice if that is due. It lets go of the lock meanwhile.
void heap_reader_serve(HeapReader *reader, Target *target, lua_State *L);

// In a forked child, where the parent's scrapes never leave.
void heap_reader_forget_scrapes(HeapReader *reader);

// On the VM thread, once every scrape has left.
void heap_reader_stop(HeapReader *reader);

#endif
