// Follows the references of a survey's objects, in pieces of bounded size.
#include "vm/heap/large_table.h"
#include "vm/heap/weak.h"
#include "vm/object/external.h"
#include "vm/object/thread.h"
#include "vm/survey/survey.h"

enum {
    WORK_PER_OBJECT = 4,
    // A stack that is in use must be read in one slice in the end. After so many, that goes only for the top of it.
    PATIENT_SLICES = 16,
    STACK_TOP_SLOTS = 16384,
};

static uint64_t smaller(uint64_t left, uint64_t right) {
    return left < right ? left : right;
}

// ---- Reaching an object ----

static void report_if_sampled(const HeapCell *cell, size_t bytes, void *context) {
    (void)bytes;
    const HeapSurvey *survey = context;
    if (cell->flags & FLAG_SAMPLED)
        survey->visit(cell, survey->is_catching_up || survey->is_rereading, survey->context);
}

ALWAYS_INLINE void reach_inline(HeapSurvey *survey, Object *object) {
    Region *region = survey_ignores(object) ? NULL : survey_open_region(survey, object);
    if (region == NULL || region_get(region, object) >= MARK_QUEUED) return;
    // A function's scan reads its upvalues' values.
    bool has_edges = object->tag > TAG_LONG_STRING && object->tag != TAG_UPVALUE;
    region_set(region, object, has_edges ? MARK_QUEUED : MARK_SCANNED);
    report_if_sampled(object, 0, survey);
    if (!has_edges) return;
    if (object->tag == TAG_THREAD && survey->visit_thread != NULL)
        survey->visit_thread(&((Thread *)object)->state, survey->is_catching_up || survey->is_rereading,
                             survey->context);
    if (object->tag != TAG_TABLE || table_may_own_blocks((const Table *)object))
        heap_walk_blocks(vm_main_thread(survey->vm), object, report_if_sampled, survey);
    const ExternalSize *external = external_find(&survey->vm->heap, object);
    if (external != NULL) report_if_sampled(&external->header, 0, survey);
    survey_push(survey, &survey->queued, object);
}

static NEVER_INLINE void reach(HeapSurvey *survey, Object *object) {
    reach_inline(survey, object);
}

static void wait_for(HeapSurvey *survey, Object *condition, Object *target) {
    Region *region = survey_ignores(target) ? NULL : survey_open_region(survey, target);
    if (region == NULL || region_get(region, target) >= MARK_NOTED) return;
    region_set(region, target, MARK_WAITING);
    region = survey_open_region(survey, condition);
    if (region != NULL && !region_add_waiter(region, condition, target)) survey->status = SURVEY_OUT_OF_MEMORY;
    survey->work += WORK_PER_OBJECT;
}

static void follow_edge(const HeapEdge *edge, void *context) {
    HeapSurvey *survey = context;
    survey->work++;
    if (edge->condition != NULL ? marks_get(&survey->marks, edge->condition) >= MARK_QUEUED : !edge->is_weak) {
        reach(survey, (Object *)edge->target);
    } else if (edge->condition != NULL) {
        wait_for(survey, (Object *)edge->condition, (Object *)edge->target);
    }
}

void survey_reach_roots(HeapSurvey *survey, lua_State *L) {
    heap_walk_roots(L, follow_edge, survey);
    heap_walk_internal_roots(L, follow_edge, survey);
    heap_walk_blocks(L, NULL, report_if_sampled, survey);
}

// ---- The parts of objects ----

// Nearly all that catching up meets has been reached, and its mark is likelier to be in the cache than its header.
static void scan_values(HeapSurvey *survey, const Value *values, size_t count, unsigned weakness) {
    for (size_t index = 0; index < count; index++) {
        const Value *value = &values[index];
        if (!value_is_object(value)) continue;
        bool is_passed_by = !value_is_string(value) &&
                            ((weakness & WEAK_VALUES) ||
                             (survey->is_catching_up && marks_get(&survey->marks, value->as.object) >= MARK_QUEUED));
        if (!is_passed_by) reach_inline(survey, value->as.object);
    }
    survey->work += count;
}

static void scan_nodes(HeapSurvey *survey, const Node *nodes, size_t count, unsigned weakness) {
    for (const Node *node = nodes; node < nodes + count; node++) {
        if (value_is_nil(&node->value)) continue;
        Value key;
        node_read_key(node, &key);
        if (weakness != 0) {
            heap_walk_node(weakness, &key, &node->value, follow_edge, survey);
            continue;
        }
        if (value_is_object(&key)) reach_inline(survey, key.as.object);
        if (value_is_object(&node->value)) reach_inline(survey, node->value.as.object);
    }
    survey->work += 2 * count;
}

// Scans all but the array and the hash, and returns the table's weakness.
static unsigned scan_table_head(HeapSurvey *survey, const Table *table) {
    unsigned weakness = table->metatable != NULL ? table_weakness(survey->vm, table) : 0;
    reach(survey, &table->shape->header);
    if (table->metatable != NULL) reach(survey, &table->metatable->header);
    scan_values(survey, table->fields, table->shape->count, weakness);
    return weakness;
}

static void reach_resumer(HeapSurvey *survey, const lua_State *thread) {
    if (thread->resumer != NULL) reach(survey, &thread_of(thread->resumer)->header);
}

static size_t count_used_slots(const lua_State *thread) {
    return thread->stack != NULL ? (size_t)(thread->top - thread->stack) : 0;
}

// ---- Large objects: each of these scans a piece, and returns true if that was the last ----

static bool scan_downwards(HeapSurvey *survey, const Value *values, uint64_t count, unsigned weakness) {
    LargeScan *scan = &survey->large_scan;
    uint64_t end = smaller(scan->position, count);
    scan->position = end - smaller(end, SURVEY_SLICE_SLOTS);
    if (end > 0) scan_values(survey, values + scan->position, end - scan->position, weakness);
    return scan->position <= scan->bottom;
}

// A queue moves through its table in order. A scan in the same order could stay with its items, or with the gap between
// them. Steps of the golden ratio spread the pieces evenly, and an odd step meets each of a power of two once.
static size_t scatter(uint64_t position, uint64_t span, uint64_t piece_size) {
    uint64_t step = span / piece_size * 618 / 1000 | 1;
    return position * step & (span - 1);
}

// A scan that has been restarted reads more than a whole table. Only that much is the first pass.
static void count_piece(HeapSurvey *survey, const Table *table, size_t slot_count) {
    size_t total = table->array_capacity + 2 * table_node_count(survey->vm, table);
    survey->is_rereading = survey->large_scan.read_share >= 1;
    if (total > 0) survey->large_scan.read_share += (double)slot_count / (double)total;
}

static bool scan_array_piece(HeapSurvey *survey, const Table *table, unsigned weakness) {
    LargeScan *scan = &survey->large_scan;
    if (scan->has_moved_items) {
        count_piece(survey, table, SURVEY_SLICE_SLOTS);
        return scan_downwards(survey, table->array, table->array_capacity, weakness);
    }
    scan->position -= SURVEY_SLICE_SLOTS;
    size_t first = scatter(scan->position, scan->span, SURVEY_SLICE_SLOTS);
    if (first < table->array_capacity) {
        size_t count = smaller(table->array_capacity - first, SURVEY_SLICE_SLOTS);
        count_piece(survey, table, count);
        scan_values(survey, table->array + first, count, weakness);
    }
    return scan->position == 0;
}

static bool scan_large_table(HeapSurvey *survey, const Table *table) {
    LargeScan *scan = &survey->large_scan;
    size_t node_count = table_node_count(survey->vm, table);
    uint32_t free_cursor = node_count > 0 ? table_hash(table)->free_cursor : 0;
    unsigned weakness = scan->has_begun ? table_weakness(survey->vm, table) : scan_table_head(survey, table);
    if (!scan->has_begun) scan->free_cursor = free_cursor;
    if (scan->has_read_nodes) return scan_array_piece(survey, table, weakness);
    if (scan->position < node_count) {
        size_t count = smaller(node_count - scan->position, SURVEY_SLICE_SLOTS / 2);
        count_piece(survey, table, 2 * count);
        scan_nodes(survey, table->nodes + scatter(scan->position, node_count, count), count, weakness);
        scan->position += count;
    } else if (scan->free_cursor > free_cursor) {
        uint32_t count = (uint32_t)smaller(scan->free_cursor - free_cursor, SURVEY_SLICE_SLOTS / 2);
        scan->free_cursor -= count;
        survey->is_rereading = true;
        scan_nodes(survey, table->nodes + scan->free_cursor, count, weakness);
    } else {
        scan->has_read_nodes = true;
        scan->span = SURVEY_SLICE_SLOTS;
        while (scan->span < table->array_capacity) scan->span *= 2;
        scan->position = scan->span;
    }
    return false;
}

static bool scan_large_thread(HeapSurvey *survey, const lua_State *thread) {
    LargeScan *scan = &survey->large_scan;
    size_t count = count_used_slots(thread);
    if (!scan->has_begun) {
        reach_resumer(survey, thread);
        scan->position = count;
        scan->bottom = survey->catch_up_slices > PATIENT_SLICES ? count - smaller(count, STACK_TOP_SLOTS) : 0;
    }
    return scan_downwards(survey, thread->stack, count, 0);
}

static bool scan_large_userdata(HeapSurvey *survey, const Userdata *userdata) {
    if (!survey->large_scan.has_begun) {
        survey->large_scan.position = userdata->value_count;
        if (userdata->metatable != NULL) reach(survey, &userdata->metatable->header);
    }
    return scan_downwards(survey, userdata->values, userdata->value_count, 0);
}

static bool scan_large_piece(HeapSurvey *survey, Object *object) {
    switch (object->tag) {
    case TAG_TABLE: return scan_large_table(survey, (const Table *)object);
    case TAG_THREAD: return scan_large_thread(survey, &((const Thread *)object)->state);
    case TAG_USERDATA: return scan_large_userdata(survey, (const Userdata *)object);
    default:
        survey->work += SURVEY_SLICE_SLOTS;
        return heap_walk_code_piece(object, &survey->large_scan.position, SURVEY_SLICE_SLOTS, follow_edge, survey);
    }
}

// ---- Choosing the work ----

static bool is_large(const Vm *vm, const Object *object) {
    switch (object->tag) {
    case TAG_TABLE: return table_slot_count(vm, (const Table *)object) > SURVEY_SLICE_SLOTS;
    case TAG_THREAD: return count_used_slots(&((const Thread *)object)->state) > SURVEY_SLICE_SLOTS;
    case TAG_USERDATA: return ((const Userdata *)object)->value_count > SURVEY_SLICE_SLOTS;
    default: return object->tag == TAG_PROTOTYPE;
    }
}

static void scan_small(HeapSurvey *survey, const Object *object) {
    if (object->tag == TAG_TABLE) {
        const Table *table = (const Table *)object;
        unsigned weakness = scan_table_head(survey, table);
        scan_values(survey, table->array, table->array_capacity, weakness);
        if (table_is_hash(survey->vm, table))
            scan_nodes(survey, table->nodes, table_node_count(survey->vm, table), weakness);
    } else if (object->tag == TAG_THREAD) {
        const lua_State *thread = &((const Thread *)object)->state;
        reach_resumer(survey, thread);
        scan_values(survey, thread->stack, count_used_slots(thread), 0);
    } else {
        heap_walk_edges(vm_main_thread(survey->vm), object, follow_edge, survey);
    }
}

// What a dead object points at may have been freed already.
static Mark find_mark_unless_dead(HeapSurvey *survey, const Object *object) {
    Mark mark = marks_get(&survey->marks, object);
    return mark == MARK_NONE || object_is_dead(&survey->vm->heap, object) ? MARK_NONE : mark;
}

// Returns false if some are left.
static bool release_waiters(HeapSurvey *survey, Region *region, const Object *condition) {
    for (int count = 0; count < SURVEY_SLICE_SLOTS; count++) {
        Object *waiter = region_take_waiter(region, condition);
        if (waiter == NULL) return true;
        if (find_mark_unless_dead(survey, waiter) != MARK_NONE) reach(survey, waiter);
        survey->work += WORK_PER_OBJECT;
    }
    return false;
}

// Only one large object is scanned at a time. A listed address may have come to be that of another object.
static void scan_listed(HeapSurvey *survey, Object *object, bool may_be_large) {
    Mark mark = find_mark_unless_dead(survey, object);
    if (mark == MARK_NOTED && survey->is_catching_up) reach(survey, object);
    if (mark != MARK_QUEUED) return;
    Region *region = marks_find_region(&survey->marks, object, false);
    if (UNLIKELY(region->waiter_count > 0) && !release_waiters(survey, region, object)) {
        survey_push(survey, &survey->queued, object);
    } else if (!is_large(survey->vm, object)) {
        region_set(region, object, MARK_SCANNED);
        scan_small(survey, object);
    } else if (may_be_large) {
        region_set(region, object, MARK_SCANNED);
        survey->large_scan = (LargeScan){.object = object};
    } else {
        survey_push(survey, &survey->queued_large, object);
    }
}

bool survey_scan_some(HeapSurvey *survey) {
    LargeScan *scan = &survey->large_scan;
    survey->work += WORK_PER_OBJECT;
    Object *object = work_list_pop(&survey->queued);
    if (object != NULL) {
        scan_listed(survey, object, false);
    } else if (scan->object != NULL) {
        if (object_is_dead(&survey->vm->heap, scan->object) || scan_large_piece(survey, scan->object))
            scan->object = NULL;
        scan->has_begun = true;
    } else {
        survey->is_rereading = false;
        survey->is_catching_up |= survey->queued_large.top == NULL;
        object = work_list_pop(survey->queued_large.top != NULL ? &survey->queued_large : &survey->changed);
        if (object == NULL) return false;
        scan_listed(survey, object, true);
    }
    return true;
}
