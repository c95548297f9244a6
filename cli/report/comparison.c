// Judges each function's change, and applies the gate. See comparison.h.
#include "cli/report/comparison.h"

#include "cli/report/function_match.h"

#include <math.h>
#include <stdlib.h>

// How often identical runs may show real growth anywhere. The functions divide their part by their costs, so that many
// small ones neither add false alarms nor hide a change in a large one.
static const double chance_for_own_costs = 0.01;
static const double chance_for_callees = 0.002;
static const double chance_for_total = 0.002;

// A function fails a gate of 10% only if its growth is also 1% of the whole.
static const double part_of_gate_for_whole = 0.1;

typedef struct Judge {
    Comparison *comparison;
    double own_sum; // of every function, in the mean run of each side
    double callees_sum;
} Judge;

static void add_up(Judge *judge, const ProfileSet *set) {
    for (uint32_t i = 0; i < set->view.function_count; i++) {
        judge->own_sum += profile_set_function_sums(set, i)->own.values / set->run_count;
        judge->callees_sum += profile_set_function_sums(set, i)->with_callees.values / set->run_count;
    }
}

// `chance` is for costs that add up to `whole`.
static Change judge_cost(const Comparison *comparison, const CostSums *old, const CostSums *new, CostScope scope,
                         double chance, double whole) {
    NoiseSide before = {*old, comparison->before->total, comparison->before->run_count};
    NoiseSide after = {*new, comparison->after->total, comparison->after->run_count};
    double part = old->values / before.run_count + new->values / after.run_count;
    bool is_time = comparison->before->is_time || comparison->after->is_time;
    return noise_judge(&before, &after, scope, is_time, whole > 0 ? chance * part / whole : chance);
}

static void add_function(const Judge *judge, uint32_t old_index, uint32_t new_index) {
    static const FunctionSums none;
    Comparison *comparison = judge->comparison;
    const ProfileSet *before = comparison->before, *after = comparison->after;
    const FunctionSums *old = old_index != NO_FUNCTION ? profile_set_function_sums(before, old_index) : &none;
    const FunctionSums *new = new_index != NO_FUNCTION ? profile_set_function_sums(after, new_index) : &none;
    comparison->functions[comparison->function_count++] = (FunctionChange){
        new_index != NO_FUNCTION ? after->view.functions[new_index].frame : before->view.functions[old_index].frame,
        judge_cost(comparison, &old->own, &new->own, COST_OWN, chance_for_own_costs, judge->own_sum),
        judge_cost(comparison, &old->with_callees, &new->with_callees, COST_WITH_CALLEES, chance_for_callees,
                   judge->callees_sum)};
}

bool comparison_make(Comparison *comparison, const ProfileSet *before, const ProfileSet *after) {
    uint32_t old_count = before->view.function_count, new_count = after->view.function_count;
    *comparison = (Comparison){.before = before,
                               .after = after,
                               .partners = function_match(&before->view, &after->view),
                               .functions = calloc((size_t)old_count + new_count, sizeof *comparison->functions)};
    bool *is_matched = calloc(new_count, sizeof *is_matched);
    bool has_memory = comparison->partners != NULL && comparison->functions != NULL && is_matched != NULL;
    if (has_memory) {
        Judge judge = {.comparison = comparison};
        add_up(&judge, before);
        add_up(&judge, after);
        comparison->total = judge_cost(comparison, &before->total, &after->total, COST_TOTAL, chance_for_total, 0);
        for (uint32_t i = 0; i < old_count; i++) {
            add_function(&judge, i, comparison->partners[i]);
            if (comparison->partners[i] != NO_FUNCTION) is_matched[comparison->partners[i]] = true;
        }
        for (uint32_t i = 0; i < new_count; i++) {
            if (!is_matched[i]) add_function(&judge, NO_FUNCTION, i);
        }
    }
    free(is_matched);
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
    return change->net > share * fmax(change->before, part_of_gate_for_whole * total->before);
}

Breach comparison_check_gate(const Comparison *comparison, double percent) {
    double share = percent / 100;
    Breach own = {.scope = COST_OWN}, with_callees = {.scope = COST_WITH_CALLEES};
    for (size_t i = 0; i < comparison->function_count; i++) {
        const FunctionChange *function = &comparison->functions[i];
        if (is_past_gate(comparison, function, &function->own, share) &&
            (own.change == NULL || function->own.net > own.change->net)) {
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
