// Tells a change in a cost from the noise of sampling, of the runs and of the machine. docs/report.md has the rules.
//
// Thread: any.
// Invariant: a side is kept as sums over its runs, so its size does not depend on how many there are.
#ifndef TYCHO_CLI_REPORT_NOISE_H
#define TYCHO_CLI_REPORT_NOISE_H

#include <stdbool.h>
#include <stdint.h>

enum { SLICE_COUNT = 16 };

// A cost in one run. Its variance is what it would be if each sample came independently.
typedef struct Measure {
    double value;
    double variance;
    uint32_t slices[SLICE_COUNT]; // its samples in each equal part of the run; zeros if their order is not known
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
    double values_apart;          // each times how far apart from the rest of its run it ran, from 0 to about 1
    double least;                 // of the runs that were added
    double most;
    uint32_t added_count;
} CostSums;

void noise_add_run(CostSums *sums, const Measure *cost, const RunWhole *whole);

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
    double suspected; // growth that the runs suggest, whether or not they prove it; or 0
    bool is_real;
} Change;

// How well some functions agree on how much slower the one side is. These are sums over them; start it zeroed.
typedef struct Agreement {
    double count;
    double change_squares; // each term is over the variance that sampling gives the change
    double products;
    double cost_squares;
} Agreement;

// Adds a function with a `sign` of 1, or takes it out again with -1.
void noise_add_function(Agreement *agreement, const NoiseSide *before, const NoiseSide *after, double sign);

// When the two sides were recorded.
typedef enum {
    ORDER_IN_TURNS,  // so both met the same machine
    ORDER_ADJACENT,  // one after the other, or the files do not tell
    ORDER_FAR_APART, // so one side's runs say nothing of the other's machine
} RunOrder;

typedef struct NoiseSetting {
    bool is_time;          // only time depends on the machine
    double typical_change; // the median function's, as a share of its mean cost
    double crowding;       // the share of the time that a side waited for a processor, when it could have run
    RunOrder order;
    Agreement others; // of the other functions
} NoiseSetting;

// `chance` is how often identical runs may show a real change in each direction.
Change noise_judge(const NoiseSide *before, const NoiseSide *after, CostScope scope, NoiseSetting setting,
                   double chance);

#endif
