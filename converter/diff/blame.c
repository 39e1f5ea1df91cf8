#include "converter/diff/blame.h"

#include <math.h>

#include "converter/diff/contrast.h"

/* A function accounts for a change if it has this much of it. */
#define MOST_OF_IT 0.75
/* Of the net change: the least that is worth naming, and how closely a move's two ends cancel. */
#define LEAST_NAMED 0.15
#define MOVE_TOLERANCE 0.35
#define MOST_STEPS 24
#define NO_PART SIZE_MAX

/* Sizes and changes are fractions of the base's cost. A change is positive in the net's direction.
 */
struct inquiry {
    const struct code_index *code;
    struct stack_set stacks; /* Those not yet accounted for. */
    double factors[SIDE_COUNT];
    double direction, net;
};

static double cost_on(const struct inquiry *inquiry, const struct run_cost *costs,
                      enum diff_side side)
{
    return run_sum(inquiry->stacks.table, costs, side).weight * inquiry->factors[side];
}

static double change_in(const struct inquiry *inquiry, const struct run_cost *costs)
{
    return inquiry->direction *
           (cost_on(inquiry, costs, SIDE_NEW) - cost_on(inquiry, costs, SIDE_BASE));
}

/* Self cost that only came from an inlined callee leaves the total alone, and is no change. */
static double change_of(const struct inquiry *inquiry, part_id part)
{
    const struct stack_set *set = &inquiry->stacks;
    return fmin(change_in(inquiry, stack_set_part(set, part)),
                change_in(inquiry, stack_set_part(set, part_of(part_function(part), false))));
}

static double size_of(const struct inquiry *inquiry, part_id part)
{
    const struct run_cost *costs = stack_set_part(&inquiry->stacks, part);
    return cost_on(inquiry, costs, SIDE_BASE) + cost_on(inquiry, costs, SIDE_NEW);
}

/* It must change more than the rest does, or a slower machine would be some function's fault. */
static bool stands_out(const struct inquiry *inquiry, part_id part)
{
    const struct stack_set *set = &inquiry->stacks;
    AUTO_FREE struct run_cost *rest = xcalloc(run_count(set->table), sizeof *rest);
    stack_set_rest(set, part, rest);
    const struct contrast contrast = contrast_of(set->table, stack_set_part(set, part), rest);
    return contrast.is_known ? inquiry->direction * contrast.score > CONTRAST_BEYOND_NOISE
                             : part_is_self(part);
}

/* A renamed caller gains all that it calls, though none of those functions costs more. */
static bool only_took_over(const struct inquiry *inquiry, part_id part, double change)
{
    const struct run_table *table = inquiry->stacks.table;
    const size_t *range = &table->first_holder[part_function(part)];
    AUTO_FREE bool *is_counted = xcalloc(table->function_count, sizeof *is_counted);
    double of_leaves = 0;
    for (size_t i = range[0]; i < range[1]; i++) {
        const code_function_id leaf = table->stacks.items[table->holders[i]].functions[0];
        if (!is_counted[leaf])
            of_leaves += change_in(inquiry, stack_set_part(&inquiry->stacks, part_of(leaf, true)));
        is_counted[leaf] = true;
    }
    return !part_is_self(part) && of_leaves < change / 2;
}

/*
 * The part where the change is densest. With a power of 1 the smallest callee would win, and with
 * 0 the root. In between, a caller wins only if its callees changed together.
 */
static part_id find_densest(const struct inquiry *inquiry)
{
    part_id best = NO_PART;
    double best_density = 0;
    for (part_id part = 0; part < part_count(inquiry->stacks.table); part++) {
        const double change = change_of(inquiry, part);
        if (change < LEAST_NAMED * inquiry->net ||
            inquiry->code->functions.items[part_function(part)].kind == FUNCTION_TRUNCATED)
            continue;
        const double density = change / pow(size_of(inquiry, part), 0.75);
        if (density > best_density && stands_out(inquiry, part) &&
            !only_took_over(inquiry, part, change)) {
            best = part;
            best_density = density;
        }
    }
    return best;
}

/* A function, as seen on the stacks that it shares with another. */
struct relative {
    double change;
    double size, depth; /* The depth is the mean number of calls between the two. */
};

/* By function: the callees of `function`, or its callers, at any distance. The caller frees it. */
static struct relative *relatives_of(const struct inquiry *inquiry, code_function_id function,
                                     bool wants_callers)
{
    const struct run_table *table = inquiry->stacks.table;
    struct relative *relatives = xcalloc(table->function_count, sizeof *relatives);
    for (size_t i = table->first_holder[function]; i < table->first_holder[function + 1]; i++) {
        const struct run_stack *stack = &table->stacks.items[table->holders[i]];
        if (!inquiry->stacks.has[table->holders[i]])
            continue;
        const double base = stack->weights[SIDE_BASE] * inquiry->factors[SIDE_BASE];
        const double new = stack->weights[SIDE_NEW] * inquiry->factors[SIDE_NEW];
        uint32_t own = 0;
        while (stack->functions[own] != function)
            own++;
        const uint32_t end = wants_callers ? stack->depth : own;
        for (uint32_t j = wants_callers ? own + 1 : 0; j < end; j++) {
            struct relative *relative = &relatives[stack->functions[j]];
            relative->change += inquiry->direction * (new - base);
            relative->size += base + new;
            relative->depth +=
                (fabs((double)j - own) - relative->depth) * (base + new) / relative->size;
        }
    }
    return relatives;
}

/* The deepest callee that has most of a part's change. A helper that others use too is not it. */
static part_id descend(const struct inquiry *inquiry, part_id part)
{
    if (part_is_self(part))
        return part;
    const size_t count = inquiry->stacks.table->function_count;
    AUTO_FREE struct relative *callees = relatives_of(inquiry, part_function(part), false);
    const double needed = MOST_OF_IT * change_of(inquiry, part);
    part_id best = part;
    double best_depth = 0;
    for (code_function_id function = 0; function < count; function++) {
        const part_id callee = part_of(function, false);
        if (callees[function].change >= needed && callees[function].depth > best_depth &&
            change_of(inquiry, callee) >= needed &&
            size_of(inquiry, callee) <= size_of(inquiry, part) &&
            inquiry->code->functions.items[function].kind == FUNCTION_NAMED) {
            best = callee;
            best_depth = callees[function].depth;
        }
    }
    return best;
}

/*
 * Takes a part out. If the rest of some caller grew in step with it, then the part was only called
 * more, and does not account for the change. Returns that caller, or NO_PART.
 */
static part_id remove_and_ascend(struct inquiry *inquiry, part_id part)
{
    AUTO_FREE struct relative *callers = relatives_of(inquiry, part_function(part), true);
    const double change = change_of(inquiry, part);
    const double least_growth = MOST_OF_IT * change / size_of(inquiry, part);
    stack_set_remove_part(&inquiry->stacks, part);
    part_id best = NO_PART;
    double best_score = 0;
    for (code_function_id function = 0; function < inquiry->stacks.table->function_count;
         function++) {
        const part_id caller = part_of(function, false);
        const double rest = change_of(inquiry, caller);
        if (callers[function].change < MOST_OF_IT * change || rest <= 0 ||
            rest < least_growth * size_of(inquiry, caller))
            continue;
        /* A farther caller must add something, or every wrapper would be taken. */
        const double score = rest * pow(0.9, callers[function].depth);
        if (score > best_score && stands_out(inquiry, caller) &&
            !only_took_over(inquiry, caller, rest)) {
            best = caller;
            best_score = score;
        }
    }
    return best;
}

/* The part that lost what this one gained, if the work only moved or was renamed. */
static part_id find_other_end(const struct inquiry *inquiry, part_id part)
{
    const double change = change_of(inquiry, part);
    double best_gap = fmin(MOVE_TOLERANCE * inquiry->net, change / 4);
    part_id best = NO_PART;
    for (part_id other = part_is_self(part); other < part_count(inquiry->stacks.table);
         other += 2) {
        const double gap =
            fabs(change + change_in(inquiry, stack_set_part(&inquiry->stacks, other)));
        if (gap < best_gap) {
            best = other;
            best_gap = gap;
        }
    }
    return best;
}

/* Names the function behind a part's change, and takes out the stacks that it accounts for. */
static struct culprit take_culprit(struct inquiry *inquiry, part_id densest)
{
    const part_id part = descend(inquiry, densest);
    const double own = change_of(inquiry, part_of(part_function(part), true));
    const double change = change_of(inquiry, part);
    const double to_percent = 100 * inquiry->direction;
    const part_id caller = remove_and_ascend(inquiry, part);
    if (caller == NO_PART)
        return (struct culprit){part_function(part), own < MOST_OF_IT * change,
                                to_percent * change};
    const double rest = change_of(inquiry, caller);
    stack_set_remove_part(&inquiry->stacks, caller);
    return (struct culprit){part_function(caller), true, to_percent * (change + rest)};
}

static int compare_culprits(const void *first, const void *second)
{
    const struct culprit *a = first, *b = second;
    return a->percent != b->percent ? COMPARE(fabs(b->percent), fabs(a->percent))
                                    : COMPARE(a->function, b->function);
}

static struct blame name_culprits(struct inquiry *inquiry, bool skips_moves)
{
    struct blame blame = {.is_partial = true};
    double explained = 0;
    for (int step = 0; step < MOST_STEPS && blame.count < MOST_CULPRITS && blame.is_partial;
         step++) {
        const part_id part = find_densest(inquiry);
        if (part == NO_PART)
            break;
        const part_id other_end = skips_moves ? find_other_end(inquiry, part) : NO_PART;
        if (other_end != NO_PART) {
            stack_set_remove_part(&inquiry->stacks, other_end);
            stack_set_remove_part(&inquiry->stacks, part);
            continue;
        }
        blame.culprits[blame.count] = take_culprit(inquiry, part);
        explained += fabs(blame.culprits[blame.count++].percent) / 100;
        blame.is_partial = explained < MOST_OF_IT * inquiry->net;
    }
    qsort(blame.culprits, blame.count, sizeof *blame.culprits, compare_culprits);
    return blame;
}

static struct blame inquire(const struct run_table *table, const struct code_index *code,
                            const struct run_cost *unit, bool skips_moves)
{
    const double scale =
        run_sum(table, unit, SIDE_NEW).weight / run_sum(table, unit, SIDE_BASE).weight;
    const double base = table->weights[SIDE_BASE],
                 net = table->weights[SIDE_NEW] / scale / base - 1;
    struct inquiry inquiry = {.code = code,
                              .factors = {1 / base, 1 / base / scale},
                              .direction = copysign(1, net),
                              .net = fabs(net)};
    stack_set_init(&inquiry.stacks, table, NULL, NULL);
    const struct blame blame = name_culprits(&inquiry, skips_moves);
    stack_set_deinit(&inquiry.stacks);
    return blame;
}

struct blame blame_find(const struct run_table *table, const struct code_index *code,
                        const struct run_cost *unit)
{
    const struct blame blame = inquire(table, code, unit, true);
    return blame.count ? blame : inquire(table, code, unit, false);
}
