// Judges each function's change, and applies the gate. See comparison.h.
#include "cli/report/comparison.h"

#include "cli/report/function_match.h"
#include "profiler/output/source_location.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// How often identical runs may show real growth anywhere. The functions divide their part by their costs, so that many
// small ones neither add false alarms nor hide a change in a large one.
static const double chance_for_own_costs = 0.01;
static const double chance_for_c_functions = 0.001; // whose growth shows in their callers too
static const double chance_for_callees = 0.002;
static const double chance_for_total = 0.002;

// A function fails a gate of 10% only if its growth is also 1% of the whole.
static const double part_of_gate_for_whole = 0.1;

// Even exact counts move nearly this much of the whole between functions from run to run, since hashes are seeded and
// tables' sizes are guessed. So a narrower gate asks for that much too, or for its own full percentage.
static const double moving_share = 0.01;

// After such a pause the machine may well be another one.
static const double far_apart_nanoseconds = 10 * 60e9;

typedef struct Pair {
    const TychoFrame *frame;
    const FunctionSums *old;
    const FunctionSums *new;
    double own;        // the sum of the two sides' means
    double own_change; // as a share of the mean of those
} Pair;

typedef struct Judge {
    Comparison *comparison;
    Pair *pairs;
    NoiseSetting setting;
    Agreement agreement; // of all functions
    double own_sum;      // of every function, in the mean run of each side
    double callees_sum;
} Judge;

static double add_means(const Comparison *comparison, const CostSums *old, const CostSums *new) {
    return old->values / comparison->before->run_count + new->values / comparison->after->run_count;
}

static void add_pair(Judge *judge, uint32_t old_index, uint32_t new_index) {
    static const FunctionSums none;
    Comparison *comparison = judge->comparison;
    const ProfileSet *before = comparison->before, *after = comparison->after;
    Pair pair = {
        .frame =
            new_index != NO_FUNCTION ? after->view.functions[new_index].frame : before->view.functions[old_index].frame,
        .old = old_index != NO_FUNCTION ? profile_set_function_sums(before, old_index, comparison->timing) : &none,
        .new = new_index != NO_FUNCTION ? profile_set_function_sums(after, new_index, comparison->timing) : &none};
    pair.own = add_means(comparison, &pair.old->own, &pair.new->own);
    if (pair.own > 0) pair.own_change = 2 - 4 * pair.old->own.values / before->run_count / pair.own;
    judge->own_sum += pair.own;
    judge->callees_sum += add_means(comparison, &pair.old->with_callees, &pair.new->with_callees);
    judge->pairs[comparison->function_count++] = pair;
}

static bool add_pairs(Judge *judge) {
    const Comparison *comparison = judge->comparison;
    bool *is_matched = calloc(comparison->after->view.function_count, sizeof *is_matched);
    if (is_matched == NULL) return false;
    for (uint32_t i = 0; i < comparison->before->view.function_count; i++) {
        add_pair(judge, i, comparison->partners[i]);
        if (comparison->partners[i] != NO_FUNCTION) is_matched[comparison->partners[i]] = true;
    }
    for (uint32_t i = 0; i < comparison->after->view.function_count; i++) {
        if (!is_matched[i]) add_pair(judge, NO_FUNCTION, i);
    }
    free(is_matched);
    return true;
}

static int compare_by_change(const void *left, const void *right) {
    const Pair *a = left, *b = right;
    if (a->own_change != b->own_change) return a->own_change < b->own_change ? -1 : 1;
    return strcmp(a->frame->name, b->frame->name);
}

// A function has a say by the root of its cost, as its precision goes, so that no large one decides alone.
static double find_typical_change(Pair *pairs, size_t count) {
    qsort(pairs, count, sizeof *pairs, compare_by_change);
    double half = 0;
    for (size_t i = 0; i < count; i++) half += sqrt(pairs[i].own) / 2;
    for (size_t i = 0; i < count; i++) {
        half -= sqrt(pairs[i].own);
        if (half < 0) return pairs[i].own_change;
    }
    return 0;
}

static NoiseSide make_side(const ProfileSet *set, Timing timing, const CostSums *cost) {
    return (NoiseSide){*cost, set->totals[timing], set->run_count};
}

// A C function's cost is in that of its callers already.
static void add_to_agreement(const Judge *judge, Agreement *agreement, const Pair *pair, double sign) {
    const Comparison *comparison = judge->comparison;
    NoiseSide before = make_side(comparison->before, comparison->timing, &pair->old->own);
    NoiseSide after = make_side(comparison->after, comparison->timing, &pair->new->own);
    if (!frame_is_c(pair->frame)) noise_add_function(agreement, &before, &after, sign);
}

// `chance` is for costs that add up to `whole`.
static Change judge_cost(const Judge *judge, const CostSums *old, const CostSums *new, CostScope scope, double chance,
                         double whole) {
    const Comparison *comparison = judge->comparison;
    NoiseSide before = make_side(comparison->before, comparison->timing, old);
    NoiseSide after = make_side(comparison->after, comparison->timing, new);
    if (whole > 0) chance *= add_means(comparison, old, new) / whole;
    return noise_judge(&before, &after, scope, judge->setting, chance);
}

// Each run decides for itself which functions are helpers. That may move a wait to its caller, but changes no total.
static void discount_moved_waits(FunctionChange *function) {
    double own = change_difference(&function->own);
    if (2 * change_difference(&function->with_callees) * own >= own * own) return;
    function->own.is_real = false;
    function->own.net = function->own.suspected = 0;
}

// Which of a caller and a small callee a sample lands in can differ from run to run, as between table.sort and its
// comparison. So what the callees lost, against the typical function and beyond their samples, does not prove the
// caller slower.
static void discount_moved_time(const Judge *judge, const Pair *pair, FunctionChange *function) {
    double old_runs = judge->comparison->before->run_count, new_runs = judge->comparison->after->run_count;
    double before = function->with_callees.before - function->own.before;
    double after = function->with_callees.after - function->own.after;
    double variances = pair->old->with_callees.independent_variances - pair->old->own.independent_variances +
                       pair->new->with_callees.independent_variances - pair->new->own.independent_variances;
    double expected = judge->setting.typical_change * (before + after) / 2;
    double moved = expected - (after - before) - sqrt(fmax(0, variances) / (old_runs * new_runs));
    if (moved > 0 && function->own.net > 0 && function->own.net - moved < function->own.noise)
        function->own.is_real = false;
}

static FunctionChange judge_function(Judge *judge, const Pair *pair) {
    judge->setting.others = judge->agreement;
    add_to_agreement(judge, &judge->setting.others, pair, -1);
    double chance = frame_is_c(pair->frame) ? chance_for_c_functions : chance_for_own_costs;
    FunctionChange function = {pair->frame,
                               judge_cost(judge, &pair->old->own, &pair->new->own, COST_OWN, chance, judge->own_sum),
                               judge_cost(judge, &pair->old->with_callees, &pair->new->with_callees, COST_WITH_CALLEES,
                                          chance_for_callees, judge->callees_sum)};
    if (run_costs_are_waits(&judge->comparison->after->view)) {
        discount_moved_waits(&function);
    } else if (judge->setting.is_time) {
        discount_moved_time(judge, pair, &function);
    }
    return function;
}

static double measure_crowding(const ProfileSet *set) {
    return set->runnable / fmax(1, set->runnable + set->totals[WITHOUT_RUNNABLE].values);
}

static RunOrder find_order(const ProfileSet *before, const ProfileSet *after) {
    double old_first = (double)before->view.start_unix_nanoseconds,
           new_first = (double)after->view.start_unix_nanoseconds;
    double old_last = (double)before->latest_start_unix_nanoseconds,
           new_last = (double)after->latest_start_unix_nanoseconds;
    if (old_first == 0 || new_first == 0) return ORDER_ADJACENT;
    double old_busy = (double)before->view.duration_nanoseconds, new_busy = (double)after->view.duration_nanoseconds;
    double run_length = fmax(old_busy / before->run_count, new_busy / after->run_count);
    double overlap = fmin(old_last, new_last) - fmax(old_first, new_first);
    double span = fmax(old_last, new_last) - fmin(old_first, new_first);
    if (-overlap - run_length > far_apart_nanoseconds) return ORDER_FAR_APART;
    // Runs that do not fit into that time one after another were made side by side, perhaps on two machines.
    return overlap > span / 2 && old_busy + new_busy < span + 2 * run_length ? ORDER_IN_TURNS : ORDER_ADJACENT;
}

bool comparison_make(Comparison *comparison, const ProfileSet *before, const ProfileSet *after) {
    size_t room = (size_t)before->view.function_count + after->view.function_count;
    Timing timing = before->lacks_cpu_time || after->lacks_cpu_time ? WITH_RUNNABLE : WITHOUT_RUNNABLE;
    *comparison = (Comparison){.before = before,
                               .after = after,
                               .timing = timing,
                               .crowding = fmax(measure_crowding(before), measure_crowding(after)),
                               .order = find_order(before, after),
                               .partners = function_match(&before->view, &after->view),
                               .functions = calloc(room, sizeof *comparison->functions)};
    Judge judge = {.comparison = comparison, .pairs = calloc(room, sizeof *judge.pairs)};
    bool has_memory =
        comparison->partners != NULL && comparison->functions != NULL && judge.pairs != NULL && add_pairs(&judge);
    if (has_memory) {
        size_t count = comparison->function_count;
        judge.setting = (NoiseSetting){.is_time = before->is_time || after->is_time,
                                       .typical_change = find_typical_change(judge.pairs, count),
                                       .crowding = comparison->crowding,
                                       .order = comparison->order};
        comparison->total =
            judge_cost(&judge, &before->totals[timing], &after->totals[timing], COST_TOTAL, chance_for_total, 0);
        for (size_t i = 0; i < count; i++) add_to_agreement(&judge, &judge.agreement, &judge.pairs[i], 1);
        for (size_t i = 0; i < count; i++) comparison->functions[i] = judge_function(&judge, &judge.pairs[i]);
    }
    free(judge.pairs);
    return has_memory;
}

void comparison_release(Comparison *comparison) {
    free(comparison->partners);
    free(comparison->functions);
}

// The growth that counts towards an outcome.
static double count_growth(const Change *change, GateOutcome outcome) {
    return outcome == GATE_INCONCLUSIVE ? change->suspected : change->is_real ? change->net : 0;
}

// A new function has no percentage, and may be an old one renamed. So it is held against the whole, which must have
// grown by as much.
static bool is_past_gate(const Comparison *comparison, const FunctionChange *function, const Change *change,
                         double share, GateOutcome outcome) {
    const Change *total = &comparison->total;
    double growth = count_growth(change, outcome);
    if (function->with_callees.before == 0) return fmin(growth, total->net) > share * total->before;
    double share_of_whole = fmax(part_of_gate_for_whole * share, fmin(share, moving_share));
    return growth > fmax(share * change->before, share_of_whole * total->before);
}

// Returns a pass if nothing calls for the outcome.
static Verdict find_cause(const Comparison *comparison, double share, GateOutcome outcome) {
    Verdict own = {0}, with_callees = {0};
    for (size_t i = 0; i < comparison->function_count; i++) {
        const FunctionChange *function = &comparison->functions[i];
        if (is_past_gate(comparison, function, &function->own, share, outcome) &&
            (own.change == NULL || change_difference(&function->own) > change_difference(own.change))) {
            own = (Verdict){outcome, &function->own, function->frame, COST_OWN};
        }
        // Every caller has grown too, so the smallest is nearest to the cause.
        if (is_past_gate(comparison, function, &function->with_callees, share, outcome) &&
            (with_callees.change == NULL || function->with_callees.after < with_callees.change->after)) {
            with_callees = (Verdict){outcome, &function->with_callees, function->frame, COST_WITH_CALLEES};
        }
    }
    if (own.change != NULL) return own;
    if (with_callees.change != NULL) return with_callees;
    const Change *total = &comparison->total;
    return count_growth(total, outcome) > share * total->before ? (Verdict){outcome, total, NULL, COST_TOTAL}
                                                                : (Verdict){.outcome = GATE_PASSED};
}

Verdict comparison_check_gate(const Comparison *comparison, double percent) {
    Verdict verdict = find_cause(comparison, percent / 100, GATE_FAILED);
    return verdict.outcome == GATE_FAILED ? verdict : find_cause(comparison, percent / 100, GATE_INCONCLUSIVE);
}
