/*
 * Two profiles, compared function by function. Shares are percentages of what was not lost.
 *
 * noise.h decides which changes are more than noise, cost.h finds the net change in cost, and
 * writers.h writes the result in each format.
 */
#pragma once

#include "converter/diff/cost.h"
#include "converter/report/view.h"

/* The share for which a comparison states its resolution. */
#define REFERENCE_PERCENT 10.0

struct share_change {
    double base, new;
    double p_value;
    bool is_significant;
};

static inline double share_growth(struct share_change change)
{
    return change.new - change.base;
}

struct function_change {
    const struct code_index *code;
    code_function_id function;
    struct share_change self, total;
    bool fails_gate;
};

struct diff_gate {
    bool is_set;
    double points;
};

/* It borrows the views, which share a code index, and the runs, of which each view is the sum. */
struct comparison {
    const struct profile_view *base, *new;
    struct diff_gate gate;
    struct cost_question question;
    const struct run_table *runs; /* Finished. NULL will do for one run a side and no question. */

    struct cost_change cost;             /* If there is a question. */
    VEC(struct function_change) changes; /* Significant ones and then noise, each largest first. */
    size_t significant_count, failure_count;
    bool knows_noise; /* Whether there are sample counts, or several runs. */
    double
        resolution; /* The points that REFERENCE_PERCENT must grow to count; negative: none do. */
    bool has_too_few_samples;
};

/* The first five fields are set, and the rest are zero. */
MUST_CHECK struct error *comparison_build(struct comparison *comparison);
void comparison_deinit(struct comparison *comparison);

static inline bool comparison_has_cost(const struct comparison *comparison)
{
    return comparison->question.has_limit || comparison->question.is_absolute;
}

static inline size_t comparison_run_count(const struct comparison *comparison, enum diff_side side)
{
    return comparison->runs ? comparison->runs->run_counts[side] : 1;
}

static inline bool comparison_has_several_runs(const struct comparison *comparison)
{
    return comparison->runs && run_count(comparison->runs) > SIDE_COUNT;
}

/* The mean weight of a side's runs, with lost samples. */
double comparison_mean_total(const struct comparison *comparison, enum diff_side side);

static inline const char *change_name(const struct function_change *change)
{
    return code_text(change->code, change->code->functions.items[change->function].name);
}

static inline bool change_is_significant(const struct function_change *change)
{
    return change->self.is_significant || change->total.is_significant;
}

/* Sentences for people. The caller frees each. */
char *comparison_describe_totals(const struct comparison *comparison);
char *comparison_describe_noise(const struct comparison *comparison);
char *comparison_describe_gate(const struct comparison *comparison); /* NULL without a gate. */

/* One sentence on why shares may differ though the program did not, or NULL. */
char *comparison_describe_doubt(const struct comparison *comparison);
