// See noise.h.
//
// A cost is judged together with the rest of its profile. Both vary from run to run, and a slower machine raises both.
// So the part of the cost's change that the rest's change predicts is taken off, as in a regression, and what is left
// is held against the variance that is left.
#include "cli/report/noise.h"

#include <math.h>

// Standard deviations, as shares of a time, of differences between the two sides that more runs do not average out.
static const double machine_drift = 0.04;    // in the speed of the machine
static const double function_drift = 0.02;   // in one function's speed, with the layout of code and data
static const double unseen_machine = 0.12;   // the first of these, where there are no repeated runs to show its spread
static const double unknown_machine = 1;     // so large that only shares count
static const double telling_precision = 0.2; // a rest that is known less well than this says nothing of the machine

// Where programs queue for the processors they also share cores and caches, which slows some functions far more than
// others. These are for a machine on which the program hardly ever gets to run.
static const double crowded_machine_drift = 0.1;
static const double crowded_function_drift = 0.3;
static const double most_crowded_drift = 0.025; // the latter's limit, as a share of the total

// Neither the machine nor the spread of the runs explains a cost that is this many times as large in every run.
static const double overwhelming_ratio = 3;

// The spread of a few runs is a poor guess, so sampling theory counts for as much as this many more degrees of freedom.
static const double theory_freedom = 4;

// Of a cost and the rest of its profile.
typedef struct Covariance {
    double cost;
    double both;
    double rest;
} Covariance;

void noise_add_run(CostSums *sums, Measure cost, const RunWhole *whole) {
    double per_clock = whole->clock_variance > 0 ? 1 / whole->clock_variance : 0;
    sums->least = sums->added_count++ == 0 ? cost.value : fmin(sums->least, cost.value);
    sums->most = fmax(sums->most, cost.value);
    sums->values += cost.value;
    sums->independent_variances += cost.variance;
    sums->squares += cost.value * cost.value;
    sums->products += cost.value * whole->total.value;
    sums->sampling_variances += cost.variance * (1 - cost.variance * per_clock);
    sums->sampling_covariances += cost.variance * (1 - whole->total.variance * per_clock);
}

static Covariance from_total(double cost, double with_total, double total) {
    return (Covariance){fmax(0, cost), with_total - cost, fmax(0, total - 2 * with_total + cost)};
}

static Covariance mix(double left_weight, Covariance left, double right_weight, Covariance right) {
    return (Covariance){left_weight * left.cost + right_weight * right.cost,
                        left_weight * left.both + right_weight * right.both,
                        left_weight * left.rest + right_weight * right.rest};
}

// The variance of cost - slope * rest.
static double variance_along(Covariance covariance, double slope) {
    return fmax(0, covariance.cost - 2 * slope * covariance.both + slope * slope * covariance.rest);
}

static Covariance sum_sampling(const NoiseSide *side) {
    return from_total(side->cost.sampling_variances, side->cost.sampling_covariances, side->total.sampling_variances);
}

static Covariance sum_deviations(const NoiseSide *side) {
    double cost = side->cost.values, total = side->total.values, count = side->run_count;
    return from_total(side->cost.squares - cost * cost / count, side->cost.products - cost * total / count,
                      side->total.squares - total * total / count);
}

// How many standard deviations a normal variable exceeds with this chance.
static double normal_quantile(double chance) {
    double low = 0, high = 8;
    for (int step = 0; step < 24; step++) {
        double middle = (low + high) / 2;
        *(erfc(middle / sqrt(2)) / 2 > chance ? &low : &high) = middle;
    }
    return high;
}

// The same quantile of Student's t, by the Cornish-Fisher expansion, which is close from five degrees of freedom on.
static double student_quantile(double z, double freedom) {
    double square = z * z;
    double first = (square + 1) / 4, second = ((5 * square + 16) * square + 3) / 96;
    double third = (((3 * square + 19) * square + 17) * square - 15) / 384;
    return z * (1 + (first + (second + third / freedom) / freedom) / freedom);
}

// Its covariances are of the difference between the sides' means.
typedef struct Model {
    Covariance sampling;
    Covariance observed; // from the spread of the runs, if `freedom` is not 0
    Covariance expected; // a weighted mean of those two
    double of_means;     // such a covariance, over that of one run
    double freedom;
    double quantile;
} Model;

static Model make_model(const NoiseSide *before, const NoiseSide *after, double chance) {
    double old_runs = before->run_count, new_runs = after->run_count, of_means = 1 / old_runs + 1 / new_runs;
    Model model = {.of_means = of_means, .freedom = old_runs + new_runs - 2, .quantile = normal_quantile(chance)};
    // Without a change the two sides are alike, so each run is evidence for both.
    double per_run = of_means / (old_runs + new_runs), per_freedom = model.freedom > 0 ? of_means / model.freedom : 0;
    double theory_part = theory_freedom / (theory_freedom + model.freedom);
    model.sampling = mix(per_run, sum_sampling(before), per_run, sum_sampling(after));
    model.observed = mix(per_freedom, sum_deviations(before), per_freedom, sum_deviations(after));
    model.expected = mix(theory_part, model.sampling, 1 - theory_part, model.observed);
    return model;
}

static double measure_run_noise(const Model *model, double slope) {
    double sampling = variance_along(model->sampling, slope), observed = variance_along(model->observed, slope);
    double freedom = model->freedom + theory_freedom;
    if (observed > sampling) {
        // Only the excess is a guess, which gives more degrees of freedom, as in Satterthwaite's formula.
        double excess_part = (observed - sampling) / observed;
        return student_quantile(model->quantile, freedom / (excess_part * excess_part)) * sqrt(observed);
    }
    // Ticks come more evenly than by pure chance, and enough runs show that.
    return fmin(model->quantile * sqrt(sampling),
                student_quantile(model->quantile, freedom) * sqrt(variance_along(model->expected, slope)));
}

static double measure_noise(const Model *model, Covariance drift, double slope) {
    return hypot(measure_run_noise(model, slope), model->quantile * sqrt(variance_along(drift, slope)));
}

// How much the machine's speed may differ between the sides, as far as the total is concerned. A side's runs are mostly
// made one after another, so what varies from run to run may vary as much again from side to side.
static double estimate_machine_for_total(const Model *model, double total) {
    if (model->freedom == 0) return unseen_machine;
    return total > 0 ? fmax(machine_drift, sqrt(model->observed.cost / model->of_means) / total) : 0;
}

// The same for a function.
static double estimate_machine(const Model *model, CostScope scope, double rest, double rest_change) {
    // Near the root there is no rest, and a slower machine must not pass for growth there.
    if (scope == COST_WITH_CALLEES) return unknown_machine;
    double rest_deviation = sqrt(model->sampling.rest);
    if (rest_deviation >= telling_precision * rest) return machine_drift;
    // If the rest has changed by more than its samples explain, that is taken to be the machine.
    return fmax(machine_drift, 2 * (fabs(rest_change) - rest_deviation) / rest);
}

static Covariance estimate_drift(const Model *model, CostScope scope, double crowding, double cost, double rest,
                                 double rest_change) {
    double machine = scope == COST_TOTAL
                         ? hypot(estimate_machine_for_total(model, cost), crowding * crowded_machine_drift)
                         : estimate_machine(model, scope, rest, rest_change);
    // A machine's other work changes from run to run, so this part does average out.
    double crowded = crowding * fmin(crowded_function_drift * cost, most_crowded_drift * (cost + rest));
    crowded *= sqrt(model->of_means / 2);
    double own = hypot(function_drift * cost, crowded), others = function_drift * rest;
    return mix(machine * machine, (Covariance){cost * cost, cost * rest, rest * rest}, 1,
               (Covariance){own * own, 0, others * others});
}

// The model adds its errors, where the large ones multiply: the spread of a side that is 40 times as large dwarfs the
// other side. So this compares the smallest run of one side with the largest of the other, and allows for sampling.
static bool is_overwhelming(const NoiseSide *small, const NoiseSide *large, double quantile) {
    if (large->cost.added_count < large->run_count || large->cost.least == 0) return false;
    double sample = fmax(large->cost.independent_variances / large->cost.values,
                         small->cost.values > 0 ? small->cost.independent_variances / small->cost.values : 0);
    double limit = overwhelming_ratio * (small->cost.most + sample);
    return large->cost.least - limit > quantile * sqrt(sample * (large->cost.least + overwhelming_ratio * limit));
}

Change noise_judge(const NoiseSide *before, const NoiseSide *after, CostScope scope, NoiseSetting setting,
                   double chance) {
    Change change = {before->cost.values / before->run_count, after->cost.values / after->run_count, 0, 0, false};
    double raw = change.net = change.after - change.before;
    Model model = make_model(before, after, chance);
    change.noise = measure_noise(&model, (Covariance){0}, 0);
    bool stands_out = fabs(raw) > change.noise;
    if (setting.is_time) {
        double old_rest = before->total.values / before->run_count - change.before;
        double new_rest = after->total.values / after->run_count - change.after;
        double cost = (change.before + change.after) / 2, rest = fmax(0, (old_rest + new_rest) / 2);
        Covariance drift = estimate_drift(&model, scope, setting.crowding, cost, rest, new_rest - old_rest);
        Covariance all = mix(1, model.expected, 1, drift);
        double slope = rest > 0 && all.rest > 0 ? fmin(fmax(0, all.both / all.rest), cost / rest) : 0;
        change.net = raw - slope * (new_rest - old_rest);
        change.noise = measure_noise(&model, drift, slope);
        double past_typical = (raw - setting.typical_change * cost) * (raw < 0 ? -1 : 1);
        stands_out =
            stands_out || (fabs(raw) > model.quantile * sqrt(model.sampling.cost) && past_typical > change.noise);
    }
    // The rest may have changed in earnest, as when its largest function was made faster. So the cost has to stand
    // out by itself too, or where the machine's spread hides that, from most other functions.
    change.is_real = change.net * raw > 0 && fabs(change.net) > change.noise && stands_out;
    change.net = change.net * raw <= 0 ? 0 : fabs(change.net) < fabs(raw) ? change.net : raw;
    if (!is_overwhelming(raw > 0 ? before : after, raw > 0 ? after : before, model.quantile)) return change;
    return (Change){change.before, change.after, raw, change.is_real ? change.noise : 0, true};
}
