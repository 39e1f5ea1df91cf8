/* One cost measured in units of another, on each side, with the noise in the difference. */
#pragma once

#include "converter/diff/runs.h"

/* A difference of this many standard errors is more than noise. */
#define CONTRAST_BEYOND_NOISE 3.0

struct contrast {
    bool is_known; /* False if a side has none of the unit. The rest is then zero. */
    double ratios[SIDE_COUNT];
    /* Each ratio's variance: from sampling, and what the runs show beyond that. */
    double sampling[SIDE_COUNT], excess[SIDE_COUNT];
    double freedom; /* The degrees of freedom behind `excess`. */
    double score;   /* The difference in standard errors; positive if the cost grew. */
};

/* Both are by run, and are of different stacks. */
struct contrast contrast_of(const struct run_table *table, const struct run_cost *cost,
                            const struct run_cost *unit);

/* How many times the sampling variance the difference really has: at least 1. */
double contrast_dispersion(const struct contrast *contrast);

/* Student's t for a two-sided 95% interval. Infinite freedom gives the normal curve's. */
double contrast_t95(double freedom);
