/* Distinct sequences of numbers, each with a weight. A zeroed set is empty. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/table.h"
#include "lib/base/vec.h"

struct call_path {
    const uint32_t *steps;
    uint32_t length;
    uint32_t number; /* Its position before any sorting. */
    int64_t weight;
};

struct path_set {
    VEC(struct call_path) paths;
    struct table index;
    struct arena arena;
};

/* Adds to the weight of the path with these steps, which are at least one. Returns its number. */
uint32_t path_set_add(struct path_set *set, const uint32_t *steps, size_t length, int64_t weight);

/* As a dictionary would, so that paths with a common start are together. Add nothing afterwards. */
void path_set_sort(struct path_set *set);

size_t path_common_length(const struct call_path *a, const struct call_path *b);

void path_set_deinit(struct path_set *set);
