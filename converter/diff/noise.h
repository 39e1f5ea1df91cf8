/* Telling a change in a share from sampling noise. perfport-diff(1) states the method. */
#pragma once

#include "converter/report/view.h"

/* The chance, at most, that anything counts as a change between two samplings of the same work. */
#define NOISE_FALSE_ALARM_RATE 0.01

/* `hits` of `trials` samples of equal weight. Both are whole numbers. */
struct proportion {
    double hits, trials;
};

/* The proportion that is as uncertain as this weighted share. */
struct proportion noise_proportion(struct weight_sum part, struct weight_sum whole);

/* The chance of a difference this large, either way, if the true shares are equal. */
double noise_p_value(struct proportion a, struct proportion b);

/* Holm's correction: of these tests, those with a p-value up to the result count. Sorts them. */
double noise_cutoff(double *p_values, size_t count);

/*
 * How far `share` must grow to count, as the only change among `test_count` tests, with this many
 * trials before and after. Negative if no growth would.
 */
double noise_resolution(double share, double trials_before, double trials_after, size_t test_count);
