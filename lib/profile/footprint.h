/*
 * The memory that reading an element takes, with its share of the indexes that link it. The
 * decoder and the encoder count alike, so that whatever is written can be read.
 */
#pragma once

#include "lib/base/budget.h"
#include "lib/base/limits.h"
#include "lib/profile/profile.h"

/* Of a mapping, a function, a location without its lines, or an ID of over 31 bits. */
#define FOOTPRINT_NUMBERED 128
#define FOOTPRINT_INTERNED 48

static inline uint64_t footprint_of_sample(uint64_t depth, uint64_t value_count)
{
    return sizeof(struct pprof_sample) + depth * sizeof(location_id) +
           value_count * sizeof(int64_t);
}

static inline uint64_t footprint_of_labels(uint64_t count)
{
    return FOOTPRINT_INTERNED + count * sizeof(struct pprof_label);
}

static inline uint64_t footprint_of_location(uint64_t line_count)
{
    return FOOTPRINT_NUMBERED + line_count * sizeof(struct pprof_line);
}

static inline uint64_t footprint_of_string(uint64_t length)
{
    return FOOTPRINT_INTERNED + sizeof(string_id) + length;
}

/* Whether the first `stored_bytes` of a file may have this footprint. */
MUST_CHECK static inline struct error *footprint_check(struct memory_budget budget,
                                                       uint64_t footprint, uint64_t stored_bytes)
{
    return budget_check(budget, footprint, stored_bytes * LIMIT_PROFILE_MEMORY_RATIO);
}
