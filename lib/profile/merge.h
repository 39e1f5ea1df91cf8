/* Summing profiles, one at a time. */
#pragma once

#include "lib/base/error.h"
#include "lib/profile/merge_mappings.h"

/* A zeroed one is empty. */
struct merger {
    struct profile *profile; /* The sum so far; NULL before the first input. */
    struct mapping_matcher mappings;
    struct table location_index;
};

/*
 * The first input settles the sample types: all of its own or, unless `only_type` is NULL, that
 * one and its sample count. Later ones must have them, in any order. The input can be destroyed
 * afterwards.
 */
MUST_CHECK struct error *merger_add(struct merger *merger, const struct profile *input,
                                    const char *only_type);

void merger_deinit(struct merger *merger);
