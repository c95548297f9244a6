// Judges each function's change, and applies the gate. See comparison.h.
#include "cli/report/comparison.h"

#include "cli/report/function_match.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// How often identical runs may show real growth anywhere. The functions divide their part by their costs, so that many
// small ones neither add false alarms nor hide a change in a large one.
static const double chance_for_own_costs = 0.015;
static const double chance_for_callees = 0.002;
static const double chance_for_total = 0.002;

// A function fails a gate of 10% only if its growth is also 1% of the whole.
static const double part_of_gate_for_whole = 0.1;

// Even exact counts move nearly this much of the whole between functions from run to run, since hashes are seeded and
// tables' sizes are guessed. So a narrower gate asks for that much too, or for its own full percentage.
static const double moving_share = 0.01;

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
    double own_sum; // of every function, in the mean run of each side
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

// `chance` is for costs that add up to `whole`.
static Change judge_cost(const Judge *judge, const CostSums *old, const CostSums *new, CostScope scope, double chance,
                         double whole) {
    const Comparison *comparison = judge->comparison;
    NoiseSide before = {*old, comparison->before->totals[comparison->timing], comparison->before->run_count};
    NoiseSide after = {*new, comparison->after->totals[comparison->timing], comparison->after->run_count};
    if (whole > 0) chance *= add_means(comparison, old, new) / whole;
    return noise_judge(&before, &after, scope, judge->setting, chance);
}

// Each run decides for itself which functions are helpers. That may move a wait to its caller, but changes no total.
static void discount_moved_waits(FunctionChange *function) {
    double own = change_difference(&function->own);
    if (2 * change_difference(&function->with_callees) * own >= own * own) return;
    function->own.is_real = false;
    function->own.net = 0;
}

static double measure_crowding(const ProfileSet *set) {
    return set->runnable / fmax(1, set->runnable + set->totals[WITHOUT_RUNNABLE].values);
}

bool comparison_make(Comparison *comparison, const ProfileSet *before, const ProfileSet *after) {
    size_t room = (size_t)before->view.function_count + after->view.function_count;
    Timing timing = before->lacks_cpu_time || after->lacks_cpu_time ? WITH_RUNNABLE : WITHOUT_RUNNABLE;
    *comparison = (Comparison){.before = before,
                               .after = after,
                               .timing = timing,
                               .crowding = fmax(measure_crowding(before), measure_crowding(after)),
                               .partners = function_match(&before->view, &after->view),
                               .functions = calloc(room, sizeof *comparison->functions)};
    Judge judge = {.comparison = comparison, .pairs = calloc(room, sizeof *judge.pairs)};
    bool has_memory =
        comparison->partners != NULL && comparison->functions != NULL && judge.pairs != NULL && add_pairs(&judge);
    if (has_memory) {
        judge.setting =
            (NoiseSetting){before->is_time || after->is_time,
                           find_typical_change(judge.pairs, comparison->function_count), comparison->crowding};
        comparison->total =
            judge_cost(&judge, &before->totals[timing], &after->totals[timing], COST_TOTAL, chance_for_total, 0);
        for (size_t i = 0; i < comparison->function_count; i++) {
            const FunctionSums *old = judge.pairs[i].old, *new = judge.pairs[i].new;
            comparison->functions[i] = (FunctionChange){
                judge.pairs[i].frame,
                judge_cost(&judge, &old->own, &new->own, COST_OWN, chance_for_own_costs, judge.own_sum),
                judge_cost(&judge, &old->with_callees, &new->with_callees, COST_WITH_CALLEES, chance_for_callees,
                           judge.callees_sum)};
            if (run_costs_are_waits(&after->view)) discount_moved_waits(&comparison->functions[i]);
        }
    }
    free(judge.pairs);
    return has_memory;
}

void comparison_release(Comparison *comparison) {
    free(comparison->partners);
    free(comparison->functions);
}

// A new function has no percentage, and may be an old one renamed. So it is held against the whole, which must have
// grown by as much.
static bool is_past_gate(const Comparison *comparison, const FunctionChange *function, const Change *change,
                         double share) {
    const Change *total = &comparison->total;
    if (!change->is_real) return false;
    if (function->with_callees.before == 0) return fmin(change->net, total->net) > share * total->before;
    double share_of_whole = fmax(part_of_gate_for_whole * share, fmin(share, moving_share));
    return change->net > fmax(share * change->before, share_of_whole * total->before);
}

Breach comparison_check_gate(const Comparison *comparison, double percent) {
    double share = percent / 100;
    Breach own = {.scope = COST_OWN}, with_callees = {.scope = COST_WITH_CALLEES};
    for (size_t i = 0; i < comparison->function_count; i++) {
        const FunctionChange *function = &comparison->functions[i];
        if (is_past_gate(comparison, function, &function->own, share) &&
            (own.change == NULL || change_difference(&function->own) > change_difference(own.change))) {
            own = (Breach){&function->own, function->frame, COST_OWN};
        }
        // Every caller has grown too, so the smallest is nearest to the cause.
        if (is_past_gate(comparison, function, &function->with_callees, share) &&
            (with_callees.change == NULL || function->with_callees.after < with_callees.change->after)) {
            with_callees = (Breach){&function->with_callees, function->frame, COST_WITH_CALLEES};
        }
    }
    if (own.change != NULL) return own;
    if (with_callees.change != NULL) return with_callees;
    const Change *total = &comparison->total;
    return (Breach){total->is_real && total->net > share * total->before ? total : NULL, NULL, COST_TOTAL};
}
