// Folds a frame's entries. See folding.h.
//
// Calls may nest as deeply as Lua allows, so nothing here recurses.
#include "profiler/trace/folding.h"

#include <stdlib.h>

enum {
    // A call stands out if it took this many times the median of its siblings, and a hundredth of the frame.
    SLOW_RATIO = 10,
    SLOW_FRAME_DIVISOR = 100,
    MAX_SLOW_ROWS = 5,
    MAX_ANNOTATED_ROWS = 5,
};

static uint32_t index_of(const Folding *folding, const TychoTraceEntry *entry) {
    return (uint32_t)(entry - folding->frame->entries);
}

static void find_ends(Folding *folding) {
    const TychoTracedFrame *frame = folding->frame;
    for (uint32_t i = frame->entry_count; i-- > 0;) {
        uint32_t end = i + 1;
        while (end < frame->entry_count && frame->entries[end].depth > frame->entries[i].depth)
            end = folding->ends[end];
        folding->ends[i] = end;
    }
}

static void index_annotations(Folding *folding) {
    const TychoTracedFrame *frame = folding->frame;
    uint32_t next = 0;
    for (uint32_t i = 0; i <= frame->entry_count; i++) {
        while (next < frame->annotation_count &&
               (frame->annotations[next].entry == NULL || frame->annotations[next].entry < frame->entries + i))
            next++;
        folding->first_annotations[i] = next;
    }
}

uint32_t folding_find_annotations(const Folding *folding, const TychoTraceEntry *entry,
                                  const TychoTraceAnnotation **out_first) {
    const uint32_t *first = &folding->first_annotations[index_of(folding, entry)];
    *out_first = folding->frame->annotations + first[0];
    return first[1] - first[0];
}

// ---- The orders of members ----

static int compare_starts(const void *left, const void *right) {
    const TychoTraceEntry *a = ((const Member *)left)->entry;
    const TychoTraceEntry *b = ((const Member *)right)->entry;
    return (a > b) - (a < b);
}

static int compare_functions(const void *left, const void *right) {
    uint32_t a = ((const Member *)left)->entry->function->id;
    uint32_t b = ((const Member *)right)->entry->function->id;
    return a != b ? (a > b) - (a < b) : compare_starts(left, right);
}

static int compare_slowest_first(const void *left, const void *right) {
    int64_t a = ((const Member *)left)->entry->duration_nanoseconds;
    int64_t b = ((const Member *)right)->entry->duration_nanoseconds;
    return a != b ? (a < b) - (a > b) : compare_starts(left, right);
}

// How many of the first members are of one function.
static uint32_t count_alike(const Member *members, const Member *end) {
    const Member *other = members;
    while (other < end && other->entry->function == members->entry->function) other++;
    return (uint32_t)(other - members);
}

// ---- The tree ----

static void add_row(Folding *folding, uint32_t parent, const Member *members, uint32_t count) {
    FoldedRow row = {.members = members, .member_count = count, .parent = parent};
    for (const Member *member = members; member < members + count; member++) {
        int64_t duration = member->entry->duration_nanoseconds;
        row.call_count += !folding->frame->is_continued[index_of(folding, member->entry)];
        row.total_nanoseconds += duration;
        if (duration > row.slowest_nanoseconds) row.slowest_nanoseconds = duration;
    }
    folding->rows[folding->row_count++] = row;
}

// These two move the calls that stand out to the front, and return how many there are.

static uint32_t separate_slow(const Folding *folding, Member *members, uint32_t count, double shortest_nanoseconds) {
    qsort(members, count, sizeof *members, compare_slowest_first);
    int64_t median = members[count / 2].entry->duration_nanoseconds;
    uint32_t slow_count = 0;
    for (; slow_count < MAX_SLOW_ROWS && slow_count < count; slow_count++) {
        int64_t duration = members[slow_count].entry->duration_nanoseconds;
        if (duration / SLOW_RATIO <= median || (double)duration < shortest_nanoseconds ||
            duration < folding->frame->duration_nanoseconds / SLOW_FRAME_DIVISOR)
            break;
    }
    return slow_count;
}

static uint32_t separate_annotated(const Folding *folding, Member *members, uint32_t count,
                                   double shortest_nanoseconds) {
    uint32_t annotated_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        Member member = members[i];
        const TychoTraceAnnotation *first;
        if (folding_find_annotations(folding, member.entry, &first) == 0) continue;
        if ((double)member.entry->duration_nanoseconds < shortest_nanoseconds) continue;
        members[i] = members[annotated_count];
        members[annotated_count++] = member;
    }
    return annotated_count <= MAX_ANNOTATED_ROWS ? annotated_count : 0;
}

static void fold_alike(Folding *folding, uint32_t parent, Member *members, uint32_t count,
                       double shortest_nanoseconds) {
    uint32_t single_count = separate_slow(folding, members, count, shortest_nanoseconds);
    single_count += separate_annotated(folding, members + single_count, count - single_count, shortest_nanoseconds);
    for (uint32_t i = 0; i < single_count; i++) add_row(folding, parent, &members[i], 1);
    if (single_count == count) return;
    qsort(members + single_count, count - single_count, sizeof *members, compare_starts);
    add_row(folding, parent, members + single_count, count - single_count);
}

static void collect_siblings(Folding *folding, uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < end; i = folding->ends[i])
        folding->members[folding->member_count++].entry = &folding->frame->entries[i];
}

static int compare_rows(const void *left, const void *right) {
    return compare_starts(((const FoldedRow *)left)->members, ((const FoldedRow *)right)->members);
}

static void add_children(Folding *folding, uint32_t parent, double shortest_nanoseconds) {
    FoldedRow *row = &folding->rows[parent];
    Member *members = folding->members + folding->member_count;
    if (parent == 0) collect_siblings(folding, 0, folding->frame->entry_count);
    for (uint32_t i = 0; i < row->member_count; i++) {
        uint32_t index = index_of(folding, row->members[i].entry);
        collect_siblings(folding, index + 1, folding->ends[index]);
    }
    Member *end = folding->members + folding->member_count;
    qsort(members, (size_t)(end - members), sizeof *members, compare_functions);
    row->first_child = folding->row_count;
    while (members < end) {
        uint32_t count = count_alike(members, end);
        fold_alike(folding, parent, members, count, shortest_nanoseconds);
        members += count;
    }
    row->child_count = folding->row_count - row->first_child;
    qsort(folding->rows + row->first_child, row->child_count, sizeof *row, compare_rows);
}

// ---- The functions ----

// `members` are all the entries of one function, in the order that they began.
static FunctionTotal sum_function(const Folding *folding, const Member *members, uint32_t count) {
    const TychoTracedFrame *frame = folding->frame;
    FunctionTotal sum = {.function = members->entry->function};
    uint32_t outermost_end = 0;
    for (const Member *member = members; member < members + count; member++) {
        uint32_t index = index_of(folding, member->entry);
        sum.call_count += !frame->is_continued[index];
        sum.own_nanoseconds += member->entry->duration_nanoseconds;
        for (uint32_t child = index + 1; child < folding->ends[index]; child = folding->ends[child])
            sum.own_nanoseconds -= frame->entries[child].duration_nanoseconds;
        if (index < outermost_end) continue;
        sum.total_nanoseconds += member->entry->duration_nanoseconds;
        outermost_end = folding->ends[index];
    }
    return sum;
}

static int compare_totals(const void *left, const void *right) {
    const FunctionTotal *a = left;
    const FunctionTotal *b = right;
    if (a->total_nanoseconds != b->total_nanoseconds) return a->total_nanoseconds > b->total_nanoseconds ? -1 : 1;
    return (a->function->id > b->function->id) - (a->function->id < b->function->id);
}

// It borrows the array of members, before the tree needs that.
static void sum_functions(Folding *folding) {
    uint32_t entry_count = folding->frame->entry_count;
    for (uint32_t i = 0; i < entry_count; i++) folding->members[i].entry = &folding->frame->entries[i];
    qsort(folding->members, entry_count, sizeof(Member), compare_functions);
    for (const Member *members = folding->members, *end = members + entry_count; members < end;) {
        uint32_t count = count_alike(members, end);
        folding->functions[folding->function_count++] = sum_function(folding, members, count);
        members += count;
    }
    qsort(folding->functions, folding->function_count, sizeof(FunctionTotal), compare_totals);
}

bool folding_init(Folding *folding, const TychoTracedFrame *frame, double shortest_nanoseconds) {
    size_t count = (size_t)frame->entry_count + 1;
    *folding = (Folding){
        .frame = frame,
        .rows = malloc(count * sizeof(FoldedRow)),
        .functions = malloc(count * sizeof(FunctionTotal)),
        .members = malloc(count * sizeof(Member)),
        .ends = malloc(count * sizeof(uint32_t)),
        .first_annotations = malloc(count * sizeof(uint32_t)),
    };
    if (folding->rows == NULL || folding->functions == NULL || folding->members == NULL || folding->ends == NULL ||
        folding->first_annotations == NULL)
        return false;
    find_ends(folding);
    index_annotations(folding);
    sum_functions(folding);
    folding->rows[folding->row_count++] = (FoldedRow){0};
    for (uint32_t row = 0; row < folding->row_count; row++) add_children(folding, row, shortest_nanoseconds);
    return true;
}

void folding_release(Folding *folding) {
    free(folding->rows);
    free(folding->functions);
    free(folding->members);
    free(folding->ends);
    free(folding->first_annotations);
}
