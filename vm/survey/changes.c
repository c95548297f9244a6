// What a survey does about the program's changes between slices. It only lists objects, so a barrier stays short.
#include "vm/object/thread.h"
#include "vm/observe/observation_state.h"
#include "vm/survey/survey.h"

static HeapSurvey *survey_of(const Vm *vm) {
    return observation_of(vm)->survey;
}

static bool is_scanned(HeapSurvey *survey, const Object *object) {
    return (object->flags & FLAG_SURVEYED) && marks_get(&survey->marks, object) == MARK_SCANNED;
}

static void note(HeapSurvey *survey, Object *object) {
    Region *region = survey_ignores(object) ? NULL : survey_open_region(survey, object);
    if (region == NULL || region_get(region, object) >= MARK_NOTED) return;
    region_set(region, object, MARK_NOTED);
    survey_push(survey, &survey->changed, object);
}

static void queue_again(HeapSurvey *survey, Object *object) {
    if (!is_scanned(survey, object)) return;
    region_set(marks_find_region(&survey->marks, object, false), object, MARK_QUEUED);
    survey_push(survey, &survey->changed, object);
}

// Returns false if the object is not in the middle of a scan.
static bool restart_scan(HeapSurvey *survey, Object *object) {
    LargeScan *scan = &survey->large_scan;
    if (scan->object != object) return false;
    *scan = (LargeScan){.object = object, .has_moved_items = scan->has_moved_items, .read_share = scan->read_share};
    return true;
}

static void on_store(Vm *vm, Object *owner, Object *target) {
    if (is_scanned(survey_of(vm), owner)) note(survey_of(vm), target);
}

static void on_change(Vm *vm, Object *owner) {
    if (!restart_scan(survey_of(vm), owner)) queue_again(survey_of(vm), owner);
}

static void on_layout(Vm *vm, Table *table) {
    if (!restart_scan(survey_of(vm), &table->header)) on_store(vm, &table->header, &table->shape->header);
}

// A table counts as weak, or not, as it was when it was read.
static void on_metatable(Vm *vm, Table *table) {
    if (table->metatable != NULL) on_store(vm, &table->header, &table->metatable->header);
}

static void on_items(Vm *vm, Table *table, uint64_t first, uint64_t count) {
    enum { MAX_NOTED_ITEMS = 4096 };
    if (count > MAX_NOTED_ITEMS) {
        queue_again(survey_of(vm), &table->header);
    } else if (is_scanned(survey_of(vm), &table->header)) {
        for (const Value *item = table->array + first; item < table->array + first + count; item++) {
            if (value_is_object(item)) note(survey_of(vm), item->as.object);
        }
    }
}

// Items that have not been read may have moved to where the scan has been.
// Once that goes from the top down, only a move up can do so.
static void on_move(Vm *vm, Table *table, uint64_t from, uint64_t to, uint64_t count) {
    (void)count;
    LargeScan *scan = &survey_of(vm)->large_scan;
    if (scan->object != &table->header || !scan->has_read_nodes) return;
    if (!scan->has_moved_items) {
        scan->has_moved_items = true;
        scan->position = table->array_capacity;
    } else if (from < to && from < scan->position) {
        scan->position += to - from;
    }
}

// One that is not known to be live may still write to an open upvalue of a function that is.
static void on_thread(lua_State *L) {
    note(survey_of(L->vm), &thread_of(L)->header);
    queue_again(survey_of(L->vm), &thread_of(L)->header);
}

static void on_free(Vm *vm, Object *object) {
    HeapSurvey *survey = survey_of(vm);
    if (survey->large_scan.object == object) survey->large_scan.object = NULL;
    marks_forget(&survey->marks, object);
}

const Surveyor survey_barriers = {on_store, on_change, on_layout, on_metatable, on_items, on_move, on_thread, on_free};

static void note_root(const HeapEdge *edge, void *survey) {
    Object *root = (Object *)edge->target;
    note(survey, root);
    if (root->tag == TAG_THREAD) queue_again(survey, root);
}

void survey_note_roots(HeapSurvey *survey, lua_State *L) {
    heap_walk_roots(L, note_root, survey);
    heap_walk_internal_roots(L, note_root, survey);
}
