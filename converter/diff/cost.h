/*
 * The net change in what a program costs, and the verdict of --fail-slower.
 *
 * runs.h holds the stacks, and contrast.h compares sums of them. yardstick.h, with sites.h, finds
 * the code that did not change. blame.h says where the change is, and cost_text.h words it all.
 */
#pragma once

#include "converter/diff/blame.h"

#define MOST_DATA_NEEDED 100

struct cost_question {
    bool is_absolute; /* Whether the sides did the same work on the same machine. */
    bool has_limit;
    double limit; /* In percent, as are all changes here. */
};

enum cost_verdict {
    COST_WITHIN_LIMIT,
    COST_UNSURE, /* The limit is inside the interval. */
    COST_OVER_LIMIT,
};

struct cost_change {
    double percent, low, high;             /* The estimate, and its 95% interval. */
    double raw_percent;                    /* Of the mean run's total, with no yardstick. */
    double yardstick_percents[SIDE_COUNT]; /* Its share of each side. */
    struct blame blame;                    /* Empty if the interval includes no change. */

    enum cost_verdict verdict;
    /* If unsure, how many times the data would settle it; 0 if the estimate is too near the limit.
     */
    double data_needed;
};

/* The table is finished, knows its noise, and has weight on both sides. Fails without a yardstick.
 */
MUST_CHECK struct error *cost_estimate(const struct run_table *table, const struct code_index *code,
                                       struct cost_question question, struct cost_change *change);
