#include "converter/diff/cost.h"

#include <math.h>

#include "converter/diff/contrast.h"
#include "converter/diff/yardstick.h"

/* So that a change of exactly the limit is not taken over it by rounding. */
#define ROUNDING_PERCENT 1e-9

/* The log of the new cost over the old, and how far either way the truth may be. */
struct log_interval {
    double middle, below, above;
};

static double percent_from(double log_ratio)
{
    return 100 * expm1(log_ratio);
}

/* `offset` is 1 if the whole is the contrast's cost and its unit together, and else 0. */
static struct log_interval interval_of(const struct contrast *contrast, double offset)
{
    double sampling = 0, excess = 0;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        sampling += contrast->sampling[side] / pow(offset + contrast->ratios[side], 2);
        excess += contrast->excess[side] / pow(offset + contrast->ratios[side], 2);
    }
    const double margin = hypot(contrast_t95(INFINITY) * sqrt(sampling),
                                contrast_t95(contrast->freedom) * sqrt(excess));
    return (struct log_interval){
        log((offset + contrast->ratios[SIDE_NEW]) / (offset + contrast->ratios[SIDE_BASE])), margin,
        margin};
}

/* The whole, in units of a part of it that both sides have. */
static struct log_interval measure_by(const struct stack_set *all, const struct run_cost *unit)
{
    const struct run_table *table = all->table;
    AUTO_FREE struct run_cost *others = xcalloc(run_count(table), sizeof *others);
    for (size_t run = 0; run < run_count(table); run++)
        others[run] = (struct run_cost){fmax(all->whole[run].weight - unit[run].weight, 0),
                                        fmax(all->whole[run].squares - unit[run].squares, 0)};
    const struct contrast contrast = contrast_of(table, others, unit);
    return interval_of(&contrast, 1);
}

/* If unchanged functions scatter, then so do the changed ones, for reasons other than the edit. */
static double scatter_margin(const struct yardstick *yardstick)
{
    AUTO_VEC site_list all = sites_sum(&yardstick->sites, NULL);
    AUTO_VEC site_list kept = sites_sum(&yardstick->sites, yardstick->stacks.has);
    const double whole = yardstick->stacks.table->weights[SIDE_NEW];
    double squares = 0;
    for (size_t i = 0; i < all.count; i++)
        squares +=
            pow(all.items[i].costs[SIDE_NEW].weight / whole -
                    kept.items[i].costs[SIDE_NEW].weight / whole / yardstick->shares[SIDE_NEW],
                2);
    return contrast_t95(INFINITY) * sqrt(yardstick->scatter * squares);
}

/* How far leaving one more part out of the yardstick could move the estimate. */
struct sensitivity {
    double lowest;       /* The estimate itself. */
    double below, above; /* With that part's own margin. */
};

/* A function is in the yardstick for lack of evidence, and may still have changed a little. */
static struct sensitivity doubt_each_part(const struct yardstick *yardstick)
{
    const struct stack_set *kept = &yardstick->stacks;
    const struct run_table *table = kept->table;
    AUTO_FREE struct run_cost *rest = xcalloc(run_count(table), sizeof *rest);
    struct sensitivity most = {0};
    for (part_id part = 0; part < part_count(table); part++) {
        if (!yardstick_is_minority(kept, part) ||
            (!part_is_self(part) && yardstick->sites.is_fleeting[part_function(part)]))
            continue;
        stack_set_rest(kept, part, rest);
        const struct contrast contrast = contrast_of(table, stack_set_part(kept, part), rest);
        /* One with such a score was kept on purpose, as a renamed caller is. */
        if (!contrast.is_known || fabs(contrast.score) > CONTRAST_BEYOND_NOISE)
            continue;
        const struct log_interval shift = interval_of(&contrast, 1);
        most.lowest = fmax(most.lowest, -shift.middle);
        most.below = fmax(most.below, shift.below - shift.middle);
        most.above = fmax(most.above, shift.above + shift.middle);
    }
    return most;
}

/* For a yardstick with no part to doubt: half of the margin that sampling gives the totals. */
static double sampling_floor(const struct run_table *table)
{
    double variance = 0;
    for (enum diff_side side = SIDE_BASE; side <= SIDE_NEW; side++) {
        const struct run_cost total = run_sum(table, table->totals.items, side);
        variance += total.squares / (total.weight * total.weight);
    }
    return contrast_t95(INFINITY) * sqrt(variance) / 2;
}

static struct log_interval measure_by_yardstick(const struct stack_set *all,
                                                const struct yardstick *yardstick)
{
    struct log_interval interval = measure_by(all, yardstick->stacks.whole);
    const double margin = hypot(interval.above, scatter_margin(yardstick));
    const struct sensitivity doubt = doubt_each_part(yardstick);
    const double least = sampling_floor(all->table);
    /* A change that may be hidden keeps a pass in doubt, but excuses a slowdown only if it shows.
     */
    interval.above = hypot(margin, fmax(doubt.above, least));
    interval.below = fmax(margin, doubt.lowest);
    if (interval.below >= interval.middle)
        interval.below = hypot(margin, fmax(doubt.below, least));
    return interval;
}

static void judge(struct log_interval interval, struct cost_question question,
                  struct cost_change *change)
{
    change->percent = percent_from(interval.middle);
    change->low = percent_from(interval.middle - interval.below);
    change->high = percent_from(interval.middle + interval.above);
    if (!question.has_limit || change->high <= question.limit + ROUNDING_PERCENT)
        return;
    change->verdict =
        change->low > question.limit + ROUNDING_PERCENT ? COST_OVER_LIMIT : COST_UNSURE;
    const double gap = interval.middle - log1p(question.limit / 100);
    const double margin = gap > 0 ? interval.below : interval.above;
    if (change->verdict == COST_UNSURE && margin * margin < MOST_DATA_NEEDED * gap * gap)
        change->data_needed = pow(margin / gap, 2);
}

/* Two yardsticks that are equally good are no obstacle if the gate would do the same by both. */
static struct error *check_rival(const struct stack_set *all, const struct yardstick *yardstick,
                                 struct cost_question question, const struct cost_change *change)
{
    if (!yardstick->rival.table)
        return NULL;
    struct cost_change other = {0};
    judge(measure_by(all, yardstick->rival.whole), question, &other);
    if ((other.verdict == COST_OVER_LIMIT) == (change->verdict == COST_OVER_LIMIT))
        return NULL;
    return error_new(ERROR_INPUT,
                     "too little code is clearly unchanged to serve as a yardstick: by one part of "
                     "the program the cost changed by %+.0f%%, and by another by %+.0f%%",
                     change->percent, other.percent);
}

static struct error *estimate_relative(const struct run_table *table, struct cost_question question,
                                       struct run_cost *unit, struct cost_change *change)
{
    SCOPED(yardstick_deinit) struct yardstick yardstick = {0};
    TRY(yardstick_find(&yardstick, table));
    SCOPED(stack_set_deinit) struct stack_set all = {0};
    stack_set_init(&all, table, NULL, NULL);
    judge(measure_by_yardstick(&all, &yardstick), question, change);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        change->yardstick_percents[side] = 100 * yardstick.shares[side];
    memcpy(unit, yardstick.stacks.whole, run_count(table) * sizeof *unit);
    return check_rival(&all, &yardstick, question, change);
}

struct error *cost_estimate(const struct run_table *table, const struct code_index *code,
                            struct cost_question question, struct cost_change *change)
{
    AUTO_FREE struct run_cost *unit = xcalloc(run_count(table), sizeof *unit);
    for (size_t run = 0; run < run_count(table); run++)
        unit[run].weight = 1;
    const struct contrast per_run = contrast_of(table, table->totals.items, unit);
    const struct log_interval raw = interval_of(&per_run, 0);
    *change = (struct cost_change){.raw_percent = percent_from(raw.middle)};
    if (question.is_absolute)
        judge(raw, question, change);
    else
        TRY(error_hint(estimate_relative(table, question, unit, change),
                       "if both sides did the same work on the same machine, --absolute compares "
                       "their totals"));
    if (change->low > 0 || change->high < 0)
        change->blame = blame_find(table, code, unit);
    return NULL;
}
