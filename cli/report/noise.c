// See noise.h.
//
// A cost is judged together with the rest of its profile. Both vary from run to run, and a slower machine raises both.
// So the part of the cost's change that the rest's change predicts is taken off, as in a regression, and what is left
// is held against the variance that is left. The constants suit a shared virtual machine, whose speed may halve from
// one second to the next; `bench/run gate` measures how often they mislead.
#include "cli/report/noise.h"

#include <math.h>
#include <stddef.h>

// Standard deviations, as shares of a time, of differences between the two sides that more runs do not average out.
static const double machine_drift = 0.04;  // in the speed of the machine
static const double function_drift = 0.02; // in one function's speed, with the layout of code and data
static const double unseen_machine = 0.25; // the first of these, where there are no repeated runs to show its spread
static const double unknown_machine = 1;   // so large that only shares count

// A machine that slows down does not slow all functions alike: with a busy neighbour on its core, one that waits for
// divisions loses nothing, and one that formats strings a third. This is their spread, as a share of the common change.
static const double uneven_slowing = 0.25;

// A machine's speed also changes during a run, and a function that has a phase to itself meets a speed of its own.
static const double phase_drift = 0.08;

// Where the other functions disagree by more than their samples explain, this one may too, but by no more than this.
static const double most_disagreement = 0.25;
static const double fewest_telling_samples = 10;

// Growth of this part of the noise is worth a warning.
static const double suspect_part = 0.5;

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

// How much the machine's changes of speed during a run change a cost against the rest, as a variance. Speed is taken to
// vary as much between the halves of a run as between its quarters, and so on.
static double measure_apartness(const Measure *cost, const Measure *total) {
    double count = 0, rest_count = 0, excess[SLICE_COUNT];
    for (size_t i = 0; i < SLICE_COUNT; i++) {
        count += cost->slices[i];
        rest_count += total->slices[i] - cost->slices[i];
    }
    if (count == 0 || rest_count == 0) return 0;
    for (size_t i = 0; i < SLICE_COUNT; i++) {
        excess[i] = cost->slices[i] / count - (total->slices[i] - cost->slices[i]) / rest_count;
    }
    double squares = 0;
    for (size_t parts = SLICE_COUNT; parts > 1; parts /= 2) {
        for (size_t i = 0; i < parts; i++) squares += excess[i] * excess[i];
        for (size_t i = 0; i < parts / 2; i++) excess[i] = excess[2 * i] + excess[2 * i + 1];
    }
    return squares / log2(SLICE_COUNT);
}

void noise_add_run(CostSums *sums, const Measure *cost, const RunWhole *whole) {
    double per_clock = whole->clock_variance > 0 ? 1 / whole->clock_variance : 0;
    sums->least = sums->added_count++ == 0 ? cost->value : fmin(sums->least, cost->value);
    sums->most = fmax(sums->most, cost->value);
    sums->values += cost->value;
    sums->independent_variances += cost->variance;
    sums->values_apart += cost->value * measure_apartness(cost, &whole->total);
    sums->squares += cost->value * cost->value;
    sums->products += cost->value * whole->total.value;
    sums->sampling_variances += cost->variance * (1 - cost->variance * per_clock);
    sums->sampling_covariances += cost->variance * (1 - whole->total.variance * per_clock);
}

void noise_add_function(Agreement *agreement, const NoiseSide *before, const NoiseSide *after, double sign) {
    double old_runs = before->run_count, new_runs = after->run_count;
    double old = before->cost.values / old_runs, new = after->cost.values / new_runs;
    double cost = (old + new) / 2, change = new - old;
    double variance = (before->cost.independent_variances + after->cost.independent_variances) / (old_runs * new_runs);
    if (variance == 0 || 2 * cost * cost < fewest_telling_samples * variance) return;
    if (fmax(old, new) > overwhelming_ratio * fmin(old, new)) return; // that is not the machine's doing
    agreement->count += sign;
    agreement->change_squares += sign * change * change / variance;
    agreement->products += sign * change * cost / variance;
    agreement->cost_squares += sign * cost * cost / variance;
}

// By how many times the variance of sampling they differ from their common change, beyond the once that is expected.
static double measure_disagreement(Agreement agreement) {
    if (agreement.count < 2) return 0;
    double misfit = agreement.change_squares - agreement.products * agreement.products / agreement.cost_squares;
    return fmax(0, misfit / (agreement.count - 1) - 1);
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
    double theory_part; // of `expected`
    double apartness;   // the mean of the runs'
    double quantile;
} Model;

static Model make_model(const NoiseSide *before, const NoiseSide *after, double chance) {
    double old_runs = before->run_count, new_runs = after->run_count, of_means = 1 / old_runs + 1 / new_runs;
    Model model = {.of_means = of_means, .freedom = old_runs + new_runs - 2, .quantile = normal_quantile(chance)};
    // Without a change the two sides are alike, so each run is evidence for both.
    double per_run = of_means / (old_runs + new_runs), per_freedom = model.freedom > 0 ? of_means / model.freedom : 0;
    double values = before->cost.values + after->cost.values;
    model.apartness = values > 0 ? (before->cost.values_apart + after->cost.values_apart) / values : 0;
    model.theory_part = theory_freedom / (theory_freedom + model.freedom);
    model.sampling = mix(per_run, sum_sampling(before), per_run, sum_sampling(after));
    model.observed = mix(per_freedom, sum_deviations(before), per_freedom, sum_deviations(after));
    model.expected = mix(model.theory_part, model.sampling, 1 - model.theory_part, model.observed);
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

// A cost and the rest of its profile: the means of the two sides, and the second less the first.
typedef struct Split {
    double cost;
    double rest;
    double cost_change;
    double rest_change;
} Split;

// How much the machine's speed may differ between the sides, beyond what the spread of their runs accounts for.
static double estimate_machine_for_total(const Model *model, RunOrder order, double total) {
    if (model->freedom == 0 || order == ORDER_FAR_APART) return unseen_machine;
    // A few runs may agree by luck.
    double unseen = unseen_machine / model->freedom;
    if (order == ORDER_IN_TURNS || total == 0) return unseen;
    // What varies from run to run may vary as much again from side to side.
    double variance = model->observed.cost + 2 * model->observed.both + model->observed.rest;
    return fmax(fmax(unseen, machine_drift), sqrt(fmax(0, variance) / model->of_means) / total);
}

// The part of the rest's change that its samples do not explain, as a share of it. That is taken to be the machine.
static double measure_machine_change(const Model *model, Split split) {
    double excess = fabs(split.rest_change) - sqrt(model->sampling.rest);
    return excess > 0 ? copysign(excess / split.rest, split.rest_change) : 0;
}

static double estimate_machine(const Model *model, CostScope scope, NoiseSetting setting, Split split) {
    // Near the root there is no rest, and a slower machine must not pass for growth there.
    if (scope == COST_WITH_CALLEES) return unknown_machine;
    double total = split.cost + split.rest, for_total = estimate_machine_for_total(model, setting.order, total);
    if (scope == COST_TOTAL) return hypot(for_total, setting.crowding * crowded_machine_drift);
    // The more of the profile a function has, the less is left to show the machine, and the more it is like the total.
    double share = total > 0 ? split.cost / total : 0;
    return fmax(fmax(machine_drift, share * share * for_total), 2 * fabs(measure_machine_change(model, split)));
}

// How much a cost may change against the rest because the machine does not treat all functions alike.
static double estimate_unevenness(const Model *model, Agreement others, Split split) {
    if (split.rest == 0) return 0;
    double machine_change = measure_machine_change(model, split);
    // No function gets slower because the machine got faster.
    double slowing = machine_change * split.cost_change > 0 ? uneven_slowing * machine_change * split.cost : 0;
    double phase = phase_drift * split.cost * sqrt(model->apartness * model->of_means);
    double sampling = variance_along(model->sampling, split.cost / split.rest);
    double disagreement = fmin(sqrt(measure_disagreement(others) * sampling), most_disagreement * split.cost);
    // The more runs there are, the better their spread shows the last two.
    return hypot(slowing, sqrt(model->theory_part) * hypot(phase, disagreement));
}

static Covariance estimate_drift(const Model *model, CostScope scope, NoiseSetting setting, Split split) {
    double cost = split.cost, rest = split.rest, machine = estimate_machine(model, scope, setting, split);
    // A machine's other work changes from run to run, so this part does average out.
    double crowded = setting.crowding * fmin(crowded_function_drift * cost, most_crowded_drift * (cost + rest));
    crowded *= sqrt(model->of_means / 2);
    double own = hypot(hypot(function_drift * cost, crowded), estimate_unevenness(model, setting.others, split));
    double others = function_drift * rest;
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
    Change change = {.before = before->cost.values / before->run_count, .after = after->cost.values / after->run_count};
    double raw = change.net = change.after - change.before, past_typical = raw;
    Model model = make_model(before, after, chance);
    change.noise = measure_noise(&model, (Covariance){0}, 0);
    bool stands_out = fabs(raw) > change.noise;
    if (setting.is_time) {
        double old_rest = fmax(0, before->total.values / before->run_count - change.before);
        double new_rest = fmax(0, after->total.values / after->run_count - change.after);
        Split split = {(change.before + change.after) / 2, (old_rest + new_rest) / 2, raw, new_rest - old_rest};
        Covariance drift = estimate_drift(&model, scope, setting, split), all = mix(1, model.expected, 1, drift);
        double slope = split.rest > 0 && all.rest > 0 ? fmin(fmax(0, all.both / all.rest), split.cost / split.rest) : 0;
        change.net = raw - slope * split.rest_change;
        change.noise = measure_noise(&model, drift, slope);
        past_typical = raw - setting.typical_change * split.cost;
        stands_out = stands_out || (fabs(raw) > model.quantile * sqrt(model.sampling.cost) &&
                                    past_typical * copysign(1, raw) > change.noise);
    }
    // A faster machine may hide growth that the shares still show.
    double suspected = fmin(change.net, fmax(raw, past_typical));
    change.suspected = suspected > (scope == COST_TOTAL ? 0 : suspect_part * change.noise) ? suspected : 0;
    // The rest may have changed in earnest, as when its largest function was made faster. So the cost has to stand
    // out by itself too, or where the machine's spread hides that, from most other functions.
    change.is_real = change.net * raw > 0 && fabs(change.net) > change.noise && stands_out;
    change.net = change.net * raw <= 0 ? 0 : fabs(change.net) < fabs(raw) ? change.net : raw;
    if (!is_overwhelming(raw > 0 ? before : after, raw > 0 ? after : before, model.quantile)) return change;
    return (Change){change.before, change.after, raw, change.is_real ? change.noise : 0, fmax(0, raw), true};
}
