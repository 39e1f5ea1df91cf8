/* When a profile's samples were taken, for the views that have a time axis. */
#pragma once

#include "lib/profile/profile.h"

/*
 * A label that stays in memory: the nanoseconds since the recording's first sample, rounded down
 * so that samples are still summed. A profile that was written with the label "time" serves too.
 */
#define MOMENT_KEY "moment"
#define NO_MOMENT UINT64_MAX

/* A power of ten, of at most a 200th of `nanos`; and `nanos` rounded down to that. */
uint64_t moment_grain(uint64_t nanos);
uint64_t moment_round(uint64_t nanos);

/* Equal intervals, of a round length that no moment was rounded across. A zeroed one has none. */
struct time_axis {
    uint64_t start, step; /* Nanoseconds since the first sample. */
    size_t count;
    uint64_t *moments; /* By label set ID; NO_MOMENT where it has none. */
};

/* It has at most `most_intervals`, which is 2 or more, and none if the samples have no times. */
struct time_axis time_axis_of(const struct profile *profile, size_t most_intervals);
void time_axis_deinit(struct time_axis *axis);

/* The interval that holds a sample with these labels, or `axis->count`. */
static inline size_t time_axis_find(const struct time_axis *axis, label_set_id labels)
{
    return axis->count && axis->moments[labels] != NO_MOMENT
               ? (size_t)MIN_OF((axis->moments[labels] - axis->start) / axis->step, axis->count)
               : axis->count;
}
