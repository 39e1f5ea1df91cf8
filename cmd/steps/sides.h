/* Loading the two sides of a comparison, each a file or a folder of runs. */
#pragma once

#include "cmd/steps/input.h"
#include "cmd/steps/results.h"
#include "converter/diff/runs.h"
#include "lib/profile/merge.h"

/* One profile, and what is shown of it. A zeroed one is empty. */
struct diff_input {
    struct input input;
    struct profile_view view;
};

/* BASE or NEW. A zeroed one is empty. */
struct side_inputs {
    const char *name;
    text_list paths;
    struct diff_input first; /* It is kept, since the base's says what all runs must measure. */
    struct merger merger;    /* This and `sum` are for several runs. */
    struct profile_view sum;
};

/* The caller sets the first five fields, and the rest start as zero. */
struct diff_loader {
    struct invocation *invocation;
    struct code_index code;
    double required_percent;
    bool is_absolute;
    bool keeps_runs; /* A plain comparison of two files has no use for the table. */

    struct finder *finder;
    struct side_inputs sides[SIDE_COUNT];
    struct run_table runs;
};

/* Reads and names both operands. It refuses a folder that `results` would overwrite a run of. */
MUST_CHECK struct error *sides_load(struct diff_loader *loader,
                                    const struct result_output *results);
void sides_unload(struct diff_loader *loader);

/* The side's one run, or the sum of them. */
const struct profile_view *sides_view(const struct side_inputs *side);
