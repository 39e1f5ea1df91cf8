/* The stacks of every run on both sides of a comparison, and sums over some of those stacks. */
#pragma once

#include "converter/report/view.h"

enum diff_side {
    SIDE_BASE,
    SIDE_NEW,
};
#define SIDE_COUNT 2

/* What some stacks cost in one run. `squares` is the variance that sampling gives the weight. */
struct run_cost {
    double weight, squares;
};

struct run_entry {
    struct run_cost cost;
    uint32_t run;
    uint32_t next; /* The stack's previous entry plus one, or 0. */
};

struct run_stack {
    const code_function_id *functions; /* Leaf first, and each once. */
    uint32_t depth;
    uint32_t last_entry; /* Plus one. */
    double weights[SIDE_COUNT];
};

/* A zeroed one is empty. Runs are numbered from 0, the base's first. Lost samples have no stack. */
struct run_table {
    size_t run_counts[SIDE_COUNT];
    double weights[SIDE_COUNT];  /* Of the stacks. */
    VEC(struct run_cost) totals; /* By run, with lost samples. */
    VEC(struct run_stack) stacks;
    VEC(struct run_entry) entries;
    size_t function_count;
    bool lacks_counts; /* Whether any run does not say how many samples it has. */

    /* After run_table_finish: the stacks that have each function, from holders[first_holder[F]]. */
    size_t *first_holder;
    uint32_t *holders;

    struct table index;
    struct arena arena;
};

/* All views share a code index and have no negative values. The view can go afterwards. */
void run_table_add(struct run_table *table, enum diff_side side, const struct profile_view *view);

/* Without sample counts, this takes a sample's weight from how the runs differ. */
void run_table_finish(struct run_table *table);
void run_table_deinit(struct run_table *table);

static inline size_t run_count(const struct run_table *table)
{
    return table->totals.count;
}

static inline enum diff_side run_side(const struct run_table *table, size_t run)
{
    return run < table->run_counts[SIDE_BASE] ? SIDE_BASE : SIDE_NEW;
}

/* A part is the stacks that have a function, or for its self cost, those that end in it. */
typedef size_t part_id;

static inline part_id part_of(code_function_id function, bool is_self)
{
    return (size_t)function * 2 + is_self;
}

static inline code_function_id part_function(part_id part)
{
    return (code_function_id)(part / 2);
}

static inline bool part_is_self(part_id part)
{
    return part % 2;
}

static inline size_t part_count(const struct run_table *table)
{
    return table->function_count * 2;
}

/* Some of a finished table's stacks, with their sums by part and run. A zeroed one can be freed. */
struct stack_set {
    const struct run_table *table;
    bool *has;
    struct run_cost *whole; /* By run. */
    struct run_cost *parts;

    /* If not NULL, a number for each stack, which is summed in the same way. It is borrowed. */
    const double *stack_votes;
    double *part_votes, whole_votes;
};

/* It starts with all stacks or, unless `chosen` is NULL, with those that it marks. */
void stack_set_init(struct stack_set *set, const struct run_table *table, const bool *chosen,
                    const double *stack_votes);
void stack_set_remove_part(struct stack_set *set, part_id part);
void stack_set_keep_only(struct stack_set *set, part_id part);
void stack_set_deinit(struct stack_set *set);

/* By run. */
static inline const struct run_cost *stack_set_part(const struct stack_set *set, part_id part)
{
    return set->parts + part * run_count(set->table);
}

/* Fills `rest` with the whole less the part, by run. */
void stack_set_rest(const struct stack_set *set, part_id part, struct run_cost *rest);

/* Sums one side's runs. */
struct run_cost run_sum(const struct run_table *table, const struct run_cost *by_run,
                        enum diff_side side);
