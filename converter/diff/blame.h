/* Naming the few functions that account for a net change in cost. */
#pragma once

#include "converter/diff/runs.h"

#define MOST_CULPRITS 3

struct culprit {
    code_function_id function;
    bool includes_callees;
    double percent; /* Its change, as a percentage of all that the base costs. */
};

struct blame {
    struct culprit culprits[MOST_CULPRITS]; /* The largest change first. */
    size_t count;                           /* 0 if the change is spread over everything. */
    bool is_partial;                        /* Whether much of the change is elsewhere. */
};

/* `unit` has, by run, what costs are measured in: the yardstick's weight, or 1. */
struct blame blame_find(const struct run_table *table, const struct code_index *code,
                        const struct run_cost *unit);
