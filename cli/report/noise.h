// Tells a change in a cost from the noise of sampling, of the runs and of the machine. docs/report.md has the rules.
//
// Thread: any.
// Invariant: a side is kept as sums over its runs, so its size does not depend on how many there are.
#ifndef TYCHO_CLI_REPORT_NOISE_H
#define TYCHO_CLI_REPORT_NOISE_H

#include <stdbool.h>
#include <stdint.h>

// A cost in one run. Its variance is what it would be if each sample came independently.
typedef struct Measure {
    double value;
    double variance;
} Measure;

typedef struct RunWhole {
    Measure total;
    // A clock's ticks are not independent: they add up to the time that passed. This is the variance, reckoned in the
    // same way, of all of them, idle or not; or 0 for samples of another kind.
    double clock_variance;
    double runnable; // the time that it waited for a processor, if the file tells
} RunWhole;

// Sums over the runs of one side, for a function or for the whole. Start it zeroed; a run without the function adds 0.
typedef struct CostSums {
    double values;
    double squares;
    double products; // with the run's total
    double sampling_variances;
    double sampling_covariances;  // with the run's total
    double independent_variances; // as in Measure
    double least;                 // of the runs that were added
    double most;
    uint32_t added_count;
} CostSums;

void noise_add_run(CostSums *sums, Measure cost, const RunWhole *whole);

typedef struct NoiseSide {
    CostSums cost;
    CostSums total;
    uint32_t run_count;
} NoiseSide;

typedef enum { COST_OWN, COST_WITH_CALLEES, COST_TOTAL } CostScope;

typedef struct Change {
    double before; // means of the runs
    double after;
    double net;   // after - before, less what the machine's speed explains; never more than that, nor of the other sign
    double noise; // how far `net` could be from 0 by chance; 0 for a change that is too large to need that
    bool is_real;
} Change;

typedef struct NoiseSetting {
    bool is_time;          // only time depends on the machine
    double typical_change; // the median function's, as a share of its mean cost
    double crowding;       // the share of the time that a side waited for a processor, when it could have run
} NoiseSetting;

// `chance` is how often identical runs may show a real change in each direction.
Change noise_judge(const NoiseSide *before, const NoiseSide *after, CostScope scope, NoiseSetting setting,
                   double chance);

#endif
