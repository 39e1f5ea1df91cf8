#include "converter/diff/yardstick.h"

#include <math.h>

#include "converter/diff/contrast.h"

/* The first pass starts from a median, which changed code can pull aside. The second mends that. */
#define PASSES 2
#define MOST_SWEEPS 16
#define TOLERANCE_STEP 0.05
#define TOLERANCE_STEPS 2
/* A yardstick below this share must have most of the votes, and this many samples. */
#define SMALL_SHARE 0.25
#define FEWEST_SAMPLES 100
/* The standard deviation of log ratios past which code only seems unchanged for lack of samples. */
#define MOST_SCATTER 0.2
/* A caller is a rival's own if it has no more than this share of the other set. */
#define STRAY_SHARE 0.1
/* Groups below this share count for less, since they would agree with any scale. */
#define SOLID_SHARE 0.02
#define SMALLEST_RIVAL 0.05
#define CLEAR_LEAD 1.15
#define LONE_SITE_SHARE 0.9

struct search {
    const struct site_map *sites;
    const bool *pool; /* The stacks to choose from, or NULL for all. */
    /* Whether stacks stay in spite of a caller that only one side has. */
    bool overlooks_renames;
    double tolerance; /* A part that differs by less stays, however many samples show it. */
};

struct suspect {
    part_id part;
    double score;
};

bool yardstick_is_minority(const struct stack_set *set, part_id part)
{
    return set->part_votes[part] <= set->whole_votes / 2;
}

static double share_of(const struct run_table *table, const struct run_cost *costs,
                       enum diff_side side)
{
    return run_sum(table, costs, side).weight / table->weights[side];
}

static double least_share(const struct stack_set *set)
{
    return fmin(share_of(set->table, set->whole, SIDE_BASE),
                share_of(set->table, set->whole, SIDE_NEW));
}

/* Against `scale` or, if that is NULL, against the rest of the set. `rest` is scratch space. */
static double score_of(const struct search *search, const struct stack_set *set, part_id part,
                       const struct run_cost *scale, struct run_cost *rest)
{
    if (!scale)
        stack_set_rest(set, part, rest);
    const struct contrast contrast =
        contrast_of(set->table, stack_set_part(set, part), scale ? scale : rest);
    const double base = contrast.ratios[SIDE_BASE], new = contrast.ratios[SIDE_NEW];
    return fabs(new - base) > search->tolerance * base ? fabs(contrast.score) : 0;
}

static bool is_overlooked(const struct search *search, part_id part)
{
    const code_function_id function = part_function(part);
    return !part_is_self(part) &&
           (search->sites->is_fleeting[function] ||
            (search->overlooks_renames && search->sites->is_one_sided[function]));
}

static int compare_suspects(const void *first, const void *second)
{
    const struct suspect *a = first, *b = second;
    return a->score != b->score ? COMPARE(b->score, a->score) : COMPARE(a->part, b->part);
}

/*
 * Drops the parts that differ, the clearest first. Each is tested again in its turn, so a caller
 * stays if dropping its callee has cleared it. Returns whether any was dropped.
 */
static bool sweep(const struct search *search, struct stack_set *set, const struct run_cost *scale)
{
    AUTO_FREE struct run_cost *rest = xcalloc(run_count(set->table), sizeof *rest);
    AUTO_VEC VEC(struct suspect) suspects = {0};
    for (part_id part = 0; part < part_count(set->table); part++) {
        if (is_overlooked(search, part))
            continue;
        const double score = score_of(search, set, part, scale, rest);
        if (score > CONTRAST_BEYOND_NOISE)
            vec_push(&suspects, (struct suspect){part, score});
    }
    vec_sort(&suspects, compare_suspects);
    bool has_dropped = false;
    vec_each (suspect, &suspects) {
        if (yardstick_is_minority(set, suspect->part) &&
            score_of(search, set, suspect->part, scale, rest) > CONTRAST_BEYOND_NOISE) {
            stack_set_remove_part(set, suspect->part);
            has_dropped = true;
        }
    }
    if (has_dropped || scale || !suspects.count)
        return has_dropped;
    /* The majority differs from the rest, so it is the rest that goes. */
    stack_set_keep_only(set, suspects.items[0].part);
    return true;
}

/* Each run's length in units that the median ratio makes comparable. False without a median. */
static bool scale_by_median(const struct search *search, struct run_cost *scale)
{
    const struct run_table *table = search->sites->table;
    const double factors[] = {1, sites_median_ratio(search->sites, search->pool)};
    for (size_t run = 0; run < run_count(table); run++) {
        const enum diff_side side = run_side(table, run);
        const double factor = factors[side] * table->weights[SIDE_BASE] /
                              run_sum(table, table->totals.items, side).weight;
        scale[run] = (struct run_cost){table->totals.items[run].weight * factor,
                                       table->totals.items[run].squares * factor * factor};
    }
    return factors[SIDE_NEW] > 0;
}

/* Fills an empty set with stacks whose costs all changed by one factor. */
static void find_agreeing(const struct search *search, struct stack_set *set)
{
    const struct run_table *table = search->sites->table;
    AUTO_FREE struct run_cost *scale = xcalloc(run_count(table), sizeof *scale);
    if (!scale_by_median(search, scale)) {
        AUTO_FREE bool *none = xcalloc(table->stacks.count, sizeof *none);
        stack_set_init(set, table, none, search->sites->votes);
        return;
    }
    for (int pass = 0; pass < PASSES; pass++) {
        stack_set_deinit(set);
        stack_set_init(set, table, search->pool, search->sites->votes);
        sweep(search, set, scale);
        for (int i = 0; i < MOST_SWEEPS && sweep(search, set, NULL); i++)
            continue;
        memcpy(scale, set->whole, run_count(table) * sizeof *scale);
    }
}

static void swap_sets(struct stack_set *a, struct stack_set *b)
{
    const struct stack_set held = *a;
    *a = *b;
    *b = held;
}

/* Renaming a function near the root changes every stack, though the code below it may agree. */
static void find_first(struct search *search, struct stack_set *set)
{
    find_agreeing(search, set);
    if (least_share(set) > 0.5)
        return;
    SCOPED(stack_set_deinit) struct stack_set wider = {0};
    search->overlooks_renames = true;
    find_agreeing(search, &wider);
    search->overlooks_renames = least_share(&wider) > least_share(set) + SMALLEST_RIVAL;
    if (search->overlooks_renames)
        swap_sets(set, &wider);
}

/* The outermost function that the other set hardly has, or else the leaf. */
static code_function_id group_of(const struct run_stack *stack, const struct site_map *sites,
                                 const struct stack_set *other)
{
    for (uint32_t i = stack->depth - 1; i > 0; i--)
        if (sites_trust_caller(sites, stack->functions[i]) &&
            other->part_votes[part_of(stack->functions[i], false)] <=
                STRAY_SHARE * other->whole_votes)
            return stack->functions[i];
    return stack->functions[0];
}

/*
 * How much of a coincidence it would be if this set had changed, and the other had not. One edit
 * can slow all that a function calls, so stacks under one caller count for less than apart.
 */
static double support_for(const struct stack_set *set, const struct site_map *sites,
                          const struct stack_set *other)
{
    const struct run_table *table = set->table;
    AUTO_FREE double *votes = xcalloc(table->function_count, sizeof *votes);
    AUTO_FREE double *shares = xcalloc(table->function_count, sizeof *shares);
    for (size_t id = 0; id < table->stacks.count; id++) {
        if (!set->has[id])
            continue;
        const struct run_stack *stack = &table->stacks.items[id];
        const code_function_id group = group_of(stack, sites, other);
        votes[group] += sites->votes[id];
        shares[group] += stack->weights[SIDE_BASE] / table->weights[SIDE_BASE];
    }
    double support = 0;
    for (size_t group = 0; group < table->function_count; group++)
        support += sqrt(votes[group]) * fmin(shares[group] / SOLID_SHARE, 1);
    return support;
}

/* A single function always agrees with itself. */
static bool is_lone_site(const struct stack_set *set, const struct site_map *sites)
{
    AUTO_VEC site_list sums = sites_sum(sites, set->has);
    const double whole = run_sum(set->table, set->whole, SIDE_BASE).weight;
    vec_each (site, &sums)
        if (site->costs[SIDE_BASE].weight > LONE_SITE_SHARE * whole)
            return true;
    return false;
}

/* Calling one function more or less often then explains all of the set, however much is in it. */
static bool is_under_one_caller(const struct stack_set *set, const struct site_map *sites,
                                const struct stack_set *other)
{
    const struct run_table *table = set->table;
    AUTO_FREE double *weights = xcalloc(table->function_count, sizeof *weights);
    double whole = 0, largest = 0;
    for (size_t id = 0; id < table->stacks.count; id++) {
        const struct run_stack *stack = &table->stacks.items[id];
        if (!set->has[id])
            continue;
        double *group = &weights[group_of(stack, sites, other)];
        *group += stack->weights[SIDE_BASE];
        whole += stack->weights[SIDE_BASE];
        largest = fmax(largest, *group);
    }
    return largest > LONE_SITE_SHARE * whole;
}

/* That A grew beside B also reads as B shrinking beside A. The simpler story wins, if one is. */
static void weigh_rival(struct yardstick *yardstick, struct search search)
{
    struct stack_set *stacks = &yardstick->stacks, *rival = &yardstick->rival;
    const struct site_map *sites = search.sites;
    AUTO_FREE bool *dropped = xcalloc(sites->table->stacks.count, sizeof *dropped);
    for (size_t id = 0; id < sites->table->stacks.count; id++)
        dropped[id] = !stacks->has[id];
    search.pool = dropped;
    find_agreeing(&search, rival);
    if (least_share(rival) < SMALLEST_RIVAL) {
        stack_set_deinit(rival);
        return;
    }
    const double own = support_for(stacks, sites, rival), other = support_for(rival, sites, stacks);
    if (other > own)
        swap_sets(stacks, rival);
    const bool takes_one_edit = is_lone_site(stacks, sites) ||
                                (share_of(sites->table, rival->whole, SIDE_BASE) >= SMALL_SHARE &&
                                 is_under_one_caller(stacks, sites, rival));
    if (fmax(own, other) > CLEAR_LEAD * fmin(own, other) && !takes_one_edit)
        stack_set_deinit(rival);
}

static double size_of(const struct site_map *sites, const bool *chosen)
{
    AUTO_VEC site_list sums = sites_sum(sites, chosen);
    double size = 0;
    vec_each (site, &sums)
        size += site->size;
    return size;
}

static bool is_enough(const struct yardstick *yardstick)
{
    const struct stack_set *stacks = &yardstick->stacks;
    if (least_share(stacks) <= 0)
        return false;
    if (fmax(yardstick->shares[SIDE_BASE], yardstick->shares[SIDE_NEW]) >= SMALL_SHARE)
        return true;
    for (enum diff_side side = SIDE_BASE; side <= SIDE_NEW; side++) {
        const struct run_cost sum = run_sum(stacks->table, stacks->whole, side);
        if (sum.weight * sum.weight < FEWEST_SAMPLES * sum.squares)
            return false;
    }
    return size_of(&yardstick->sites, stacks->has) > size_of(&yardstick->sites, NULL) / 2;
}

/* With enough samples, no two functions run quite alike on two machines. So it asks less by steps.
 */
static bool find_enough(struct yardstick *yardstick)
{
    for (int step = 0; step <= TOLERANCE_STEPS; step++) {
        struct search search = {.sites = &yardstick->sites, .tolerance = step * TOLERANCE_STEP};
        stack_set_deinit(&yardstick->stacks);
        stack_set_deinit(&yardstick->rival);
        find_first(&search, &yardstick->stacks);
        weigh_rival(yardstick, search);
        for (enum diff_side side = SIDE_BASE; side <= SIDE_NEW; side++)
            yardstick->shares[side] =
                share_of(yardstick->sites.table, yardstick->stacks.whole, side);
        if (is_enough(yardstick))
            return true;
    }
    return false;
}

struct error *yardstick_find(struct yardstick *yardstick, const struct run_table *table)
{
    sites_build(&yardstick->sites, table);
    if (!find_enough(yardstick))
        return error_new(ERROR_INPUT,
                         "too little code is unchanged to serve as a yardstick: %.0f%% of the base "
                         "and %.0f%% of the new profile",
                         100 * yardstick->shares[SIDE_BASE], 100 * yardstick->shares[SIDE_NEW]);
    yardstick->scatter = sites_scatter(&yardstick->sites, yardstick->stacks.has);
    if (yardstick->scatter > MOST_SCATTER * MOST_SCATTER)
        return error_new(ERROR_INPUT,
                         "too little code is unchanged to serve as a yardstick: even the steadiest "
                         "functions changed by amounts that differ by about %.0f%%",
                         100 * sqrt(yardstick->scatter));
    return NULL;
}

void yardstick_deinit(struct yardstick *yardstick)
{
    stack_set_deinit(&yardstick->stacks);
    stack_set_deinit(&yardstick->rival);
    sites_deinit(&yardstick->sites);
}
