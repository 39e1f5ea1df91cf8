/*
 * Finding the code that did not change, whose cost tells how the machines and run lengths compare.
 * perfport-diff(1) states the method.
 */
#pragma once

#include "converter/diff/sites.h"

/* A zeroed one is empty. */
struct yardstick {
    struct site_map sites;
    struct stack_set stacks;
    /*
     * Other stacks that agree with each other, if they could as well be the unchanged ones. Its
     * table is NULL otherwise.
     */
    struct stack_set rival;
    double shares[SIDE_COUNT]; /* Of each side's weight, from 0 to 1. */
    double scatter;            /* See sites_scatter. */
};

/* The table is finished and knows its noise. It is an error if too little is unchanged to serve. */
MUST_CHECK struct error *yardstick_find(struct yardstick *yardstick, const struct run_table *table);
void yardstick_deinit(struct yardstick *yardstick);

/* Whether a part has too few of the set's votes to be what the rest is measured by. */
bool yardstick_is_minority(const struct stack_set *set, part_id part);
