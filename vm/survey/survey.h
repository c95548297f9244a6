// The state of a survey, for the files of this folder. See heap_survey.h.
//
// Invariants:
//   - Whatever a scanned object has come to point at is at least noted, since the barriers report every store. A stack
//     takes no barrier, so a thread that has run is queued again.
//   - The collector may free any object between slices. So each that has a mark has FLAG_SURVEYED, which makes the
//     sweep report its end, and nothing on a list is looked at before its mark has been.
#ifndef TYCHO_VM_SURVEY_SURVEY_H
#define TYCHO_VM_SURVEY_SURVEY_H

#include "vm/object/table.h"
#include "vm/observe/heap_survey.h"
#include "vm/survey/marks.h"
#include "vm/survey/work_list.h"

enum { SURVEY_SLICE_SLOTS = 256 };

// How far the scan of a large object has got. Tables are read as vm/heap/large_table.h describes, but in scattered
// pieces.
typedef struct LargeScan {
    Object *object; // or NULL
    bool has_begun;
    bool has_read_nodes;
    bool has_moved_items; // so its array is read from the top down
    uint32_t free_cursor;
    uint64_t position; // in a hash or a prototype, how much is done; in an array or a stack, downwards
    uint64_t bottom;   // where a stack's scan ends
    uint64_t span;     // over which an array's pieces are scattered
    double read_share; // of a table's slots, in all its layouts; past 1, the scan is catching up
} LargeScan;

struct HeapSurvey {
    Vm *vm;
    SurveyVisitor visit;
    SurveyThreadVisitor visit_thread; // or NULL
    void *context;
    SurveyStatus status;
    bool has_begun;
    bool is_catching_up;
    bool is_rereading; // a piece of a large table, and what hangs from it
    bool is_releasing;
    uint32_t catch_up_slices;
    uint64_t work; // so far: about one for each slot
    uint64_t max_work;

    // The work, in order of precedence.
    WorkList queued;
    LargeScan large_scan;
    WorkList queued_large;
    WorkList changed; // noted, or queued again

    Marks marks;
};

static inline void survey_push(HeapSurvey *survey, WorkList *list, Object *object) {
    if (!work_list_push(list, object)) survey->status = SURVEY_OUT_OF_MEMORY;
}

// Returns NULL, having failed the survey, if there is no memory.
ALWAYS_INLINE Region *survey_open_region(HeapSurvey *survey, Object *object) {
    Region *region = marks_find_region(&survey->marks, object, true);
    if (UNLIKELY(region == NULL)) survey->status = SURVEY_OUT_OF_MEMORY;
    if (!(object->flags & FLAG_SURVEYED)) object->flags |= FLAG_SURVEYED;
    return region;
}

// A string holds nothing, so it needs a mark only if it is to be reported.
ALWAYS_INLINE bool survey_ignores(const Object *object) {
    return object->tag <= TAG_LONG_STRING && !(object->flags & FLAG_SAMPLED);
}

// ---- scan.c ----

// Begins the first pass.
void survey_reach_roots(HeapSurvey *survey, lua_State *L);

// Does a bounded piece of the work. Returns false if none is left.
bool survey_scan_some(HeapSurvey *survey);

// ---- changes.c ----

extern const Surveyor survey_barriers;

// Lists for catching up what the program can change without a barrier: the roots, and the threads that are running.
void survey_note_roots(HeapSurvey *survey, lua_State *L);

#endif
