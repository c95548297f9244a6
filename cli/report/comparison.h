// What grew and what shrank between two sets of runs, and whether that fails a gate. docs/report.md has the rules.
//
// Thread: one at a time. It borrows from the sets.
#ifndef TYCHO_CLI_REPORT_COMPARISON_H
#define TYCHO_CLI_REPORT_COMPARISON_H

#include "cli/report/input/terminal.h"
#include "cli/report/profile_set.h"

typedef struct FunctionChange {
    const TychoFrame *frame; // as it is now, unless it is gone
    Change own;
    Change with_callees;
} FunctionChange;

typedef struct Comparison {
    const ProfileSet *before;
    const ProfileSet *after;
    uint32_t *partners; // as function_match gives them
    Timing timing;
    double crowding; // as in NoiseSetting
    RunOrder order;
    Change total;
    FunctionChange *functions;
    size_t function_count;
} Comparison;

// The sets are finished, and of one kind. Returns false if there is no memory. Either way, call comparison_release.
bool comparison_make(Comparison *comparison, const ProfileSet *before, const ProfileSet *after);
void comparison_release(Comparison *comparison);

static inline double change_difference(const Change *change) {
    return change->after - change->before;
}

typedef enum {
    GATE_PASSED,
    GATE_INCONCLUSIVE, // something seems to be past the limit, but within the noise
    GATE_FAILED
} GateOutcome;

typedef struct Verdict {
    GateOutcome outcome;
    const Change *change;    // NULL if the gate is passed
    const TychoFrame *frame; // NULL for the total
    CostScope scope;
} Verdict;

// Of several changes past the limit, it returns the one that says best where to look.
Verdict comparison_check_gate(const Comparison *comparison, double percent);

// Writes the totals, and tables of at most `rows` functions each.
void comparison_write(Sink *sink, const Comparison *comparison, size_t rows, const Colors *colors);

// Writes a blank line, one with the outcome, and what the noise may hide if that is over the limit.
void comparison_write_gate(Sink *sink, const Comparison *comparison, Verdict verdict, double percent,
                           const Colors *colors);

#endif
