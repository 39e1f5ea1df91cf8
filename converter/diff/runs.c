#include "converter/diff/runs.h"

#include <math.h>

static struct run_stack *intern_stack(struct run_table *table, const code_function_id *functions,
                                      size_t depth)
{
    const size_t size = depth * sizeof *functions;
    const uint32_t hash = hash_bytes(functions, size, 0);
    table_each_match (i, &table->index, hash) {
        struct run_stack *known = &table->stacks.items[i];
        if (known->depth == depth && memcmp(known->functions, functions, size) == 0)
            return known;
    }
    table_add(&table->index, hash, table->stacks.count);
    vec_push(&table->stacks,
             (struct run_stack){arena_copy(&table->arena, functions, size), (uint32_t)depth});
    return vec_last(&table->stacks);
}

static void cost_add(struct run_cost *sum, struct run_cost more, double sign)
{
    sum->weight = fmax(sum->weight + sign * more.weight, 0);
    sum->squares = sum->weight > 0 ? fmax(sum->squares + sign * more.squares, 0) : 0;
}

static void add_cost(struct run_table *table, struct run_stack *stack, struct run_cost cost)
{
    const uint32_t run = (uint32_t)run_count(table) - 1;
    if (!stack->last_entry || table->entries.items[stack->last_entry - 1].run != run) {
        vec_push(&table->entries, (struct run_entry){.run = run, .next = stack->last_entry});
        stack->last_entry = (uint32_t)table->entries.count;
    }
    cost_add(&table->entries.items[stack->last_entry - 1].cost, cost, 1);
    stack->weights[run_side(table, run)] += cost.weight;
    table->weights[run_side(table, run)] += cost.weight;
}

/* Turns frames into distinct functions, in place. `visits` has each one's last `number`. */
static void list_functions(const struct code_index *code, code_frame_list *frames, uint32_t number,
                           uint32_t *visits)
{
    size_t depth = 0;
    vec_each (frame, frames) {
        const code_function_id function = code->frames.items[*frame].function;
        if (visits[function] != number)
            frames->items[depth++] = function;
        visits[function] = number;
    }
    frames->count = depth;
}

void run_table_add(struct run_table *table, enum diff_side side, const struct profile_view *view)
{
    table->run_counts[side]++;
    table->function_count = view->code->functions.count;
    table->lacks_counts |= view->measure.count_source == COUNTS_UNKNOWN;
    vec_push(&table->totals, (struct run_cost){(double)view->all.weight, view->all.squares});
    AUTO_FREE uint32_t *visits = xcalloc(table->function_count, sizeof *visits);
    AUTO_VEC code_frame_list stack = {0};
    uint32_t number = 0;
    vec_each (sample, &view->profile->samples) {
        const double weight = (double)view_weight(view, sample);
        if (weight <= 0)
            continue;
        const double count = measure_count(&view->measure, profile_values(view->profile, sample));
        view_frames(view, sample, &stack);
        list_functions(view->code, &stack, ++number, visits);
        if (view->code->functions.items[stack.items[0]].kind != FUNCTION_LOST)
            add_cost(table, intern_stack(table, stack.items, stack.count),
                     (struct run_cost){weight, weight * weight / MAX_OF(count, 1)});
    }
}

static void list_holders(struct run_table *table)
{
    size_t *first = table->first_holder = xcalloc(table->function_count + 2, sizeof *first);
    vec_each (stack, &table->stacks)
        for (uint32_t i = 0; i < stack->depth; i++)
            first[stack->functions[i] + 2]++;
    for (size_t i = 2; i < table->function_count + 2; i++)
        first[i] += first[i - 1];
    table->holders = xcalloc(first[table->function_count + 1] + 1, sizeof *table->holders);
    vec_each (stack, &table->stacks)
        for (uint32_t i = 0; i < stack->depth; i++)
            table->holders[first[stack->functions[i] + 1]++] =
                (uint32_t)(stack - table->stacks.items);
}

/*
 * Sampling makes a cost's variance a sample's weight times the cost. So Pearson's statistic for
 * each side's runs, over its degrees of freedom, estimates that weight.
 */
static double estimate_sample_weight(const struct run_table *table)
{
    SCOPED(stack_set_deinit) struct stack_set all = {0};
    stack_set_init(&all, table, NULL, NULL);
    double statistic = 0, freedom = 0;
    for (code_function_id function = 0; function < table->function_count; function++) {
        const struct run_cost *costs = stack_set_part(&all, part_of(function, true));
        const double sums[] = {run_sum(table, costs, SIDE_BASE).weight,
                               run_sum(table, costs, SIDE_NEW).weight};
        for (size_t run = 0; run < run_count(table); run++) {
            const enum diff_side side = run_side(table, run);
            if (sums[side] <= 0 || all.whole[run].weight <= 0)
                continue;
            const double share = sums[side] / table->weights[side];
            const double expected = share * all.whole[run].weight;
            statistic += pow(costs[run].weight - expected, 2) / expected;
            freedom += (1 - share) * (1 - 1 / (double)table->run_counts[side]);
        }
    }
    return freedom > 0 ? fmax(statistic / freedom, 1) : 1;
}

void run_table_finish(struct run_table *table)
{
    list_holders(table);
    if (!table->lacks_counts)
        return;
    const double sample_weight = estimate_sample_weight(table);
    vec_each (entry, &table->entries)
        entry->cost.squares = entry->cost.weight * sample_weight;
    vec_each (total, &table->totals)
        total->squares = total->weight * sample_weight;
}

void run_table_deinit(struct run_table *table)
{
    vec_free(&table->totals);
    vec_free(&table->stacks);
    vec_free(&table->entries);
    free(table->first_holder);
    free(table->holders);
    table_deinit(&table->index);
    arena_deinit(&table->arena);
}

static void set_membership(struct stack_set *set, size_t id, bool is_member)
{
    if (set->has[id] == is_member)
        return;
    set->has[id] = is_member;
    const struct run_table *table = set->table;
    const struct run_stack *stack = &table->stacks.items[id];
    const double sign = is_member ? 1 : -1;
    const double votes = set->stack_votes ? sign * set->stack_votes[id] : 0;
    const part_id self = part_of(stack->functions[0], true);
    set->whole_votes += votes;
    set->part_votes[self] += votes;
    for (uint32_t i = 0; i < stack->depth; i++)
        set->part_votes[part_of(stack->functions[i], false)] += votes;
    for (uint32_t next = stack->last_entry; next; next = table->entries.items[next - 1].next) {
        const struct run_entry *entry = &table->entries.items[next - 1];
        struct run_cost *column = set->parts + entry->run;
        cost_add(&set->whole[entry->run], entry->cost, sign);
        cost_add(&column[self * run_count(table)], entry->cost, sign);
        for (uint32_t i = 0; i < stack->depth; i++)
            cost_add(&column[part_of(stack->functions[i], false) * run_count(table)], entry->cost,
                     sign);
    }
}

void stack_set_init(struct stack_set *set, const struct run_table *table, const bool *chosen,
                    const double *stack_votes)
{
    *set = (struct stack_set){
        .table = table,
        .has = xcalloc(table->stacks.count + 1, sizeof(bool)),
        .whole = xcalloc(run_count(table), sizeof(struct run_cost)),
        .parts = xcalloc(part_count(table), run_count(table) * sizeof(struct run_cost)),
        .stack_votes = stack_votes,
        .part_votes = xcalloc(part_count(table), sizeof(double)),
    };
    for (size_t id = 0; id < table->stacks.count; id++)
        set_membership(set, id, !chosen || chosen[id]);
}

static bool holder_is_in(const struct run_table *table, size_t position, part_id part)
{
    return !part_is_self(part) ||
           table->stacks.items[table->holders[position]].functions[0] == part_function(part);
}

void stack_set_remove_part(struct stack_set *set, part_id part)
{
    const size_t *range = &set->table->first_holder[part_function(part)];
    for (size_t i = range[0]; i < range[1]; i++)
        if (holder_is_in(set->table, i, part))
            set_membership(set, set->table->holders[i], false);
}

void stack_set_keep_only(struct stack_set *set, part_id part)
{
    const struct run_table *table = set->table;
    const size_t *range = &table->first_holder[part_function(part)];
    AUTO_FREE bool *stays = xcalloc(table->stacks.count + 1, sizeof *stays);
    for (size_t i = range[0]; i < range[1]; i++)
        stays[table->holders[i]] = holder_is_in(table, i, part);
    for (size_t id = 0; id < table->stacks.count; id++)
        if (!stays[id])
            set_membership(set, id, false);
}

void stack_set_deinit(struct stack_set *set)
{
    free(set->has);
    free(set->whole);
    free(set->parts);
    free(set->part_votes);
    *set = (struct stack_set){0};
}

void stack_set_rest(const struct stack_set *set, part_id part, struct run_cost *rest)
{
    for (size_t run = 0; run < run_count(set->table); run++) {
        rest[run] = set->whole[run];
        cost_add(&rest[run], stack_set_part(set, part)[run], -1);
    }
}

struct run_cost run_sum(const struct run_table *table, const struct run_cost *by_run,
                        enum diff_side side)
{
    const size_t first = side == SIDE_BASE ? 0 : table->run_counts[SIDE_BASE];
    struct run_cost sum = {0};
    for (size_t run = first; run < first + table->run_counts[side]; run++) {
        sum.weight += by_run[run].weight;
        sum.squares += by_run[run].squares;
    }
    return sum;
}
