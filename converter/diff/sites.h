/*
 * Stacks grouped by their leaf function and its caller, each group with a say in what is unchanged.
 *
 * Grouping by leaf alone would make one group of a program that does all its work in one helper. A
 * vote is the square root of a share: by share itself, one hot function would outvote all the rest.
 */
#pragma once

#include "converter/diff/runs.h"

struct leaf_site {
    struct run_cost costs[SIDE_COUNT];
    double votes; /* From the lesser of its two shares, so code that one side lacks has none. */
    double size;  /* The same from the mean of its shares. */
};
typedef VEC(struct leaf_site) site_list;

/* A zeroed one is empty. */
struct site_map {
    const struct run_table *table;
    /* By function: whether one side all but lacks it, as after a rename. Such a caller is skipped.
     */
    bool *is_one_sided;
    /*
     * By function: whether its stacks also occur without it, as when a JIT inlines or interprets it
     * for part of a run. Its total then says nothing about cost, and it is skipped too.
     */
    bool *is_fleeting;
    size_t count;
    uint32_t *site_of; /* By stack. */
    double *votes;     /* By stack: its part of its site's. */
};

void sites_build(struct site_map *sites, const struct run_table *table);
void sites_deinit(struct site_map *sites);

static inline bool sites_trust_caller(const struct site_map *sites, code_function_id function)
{
    return !sites->is_one_sided[function] && !sites->is_fleeting[function];
}

/* Every site, counting only the marked stacks, or all for NULL. The caller frees the list. */
site_list sites_sum(const struct site_map *sites, const bool *chosen);

/* The median, by votes, of the sites' new cost over their old. 0 if no site has both. */
double sites_median_ratio(const struct site_map *sites, const bool *chosen);

/* The variance of the sites' log ratios that sampling clearly does not explain. */
double sites_scatter(const struct site_map *sites, const bool *chosen);
