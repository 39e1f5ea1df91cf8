#include "converter/diff/noise.h"

#include <math.h>

#include "tests/support/support.h"

static double p_value(double hits, double trials, double other_hits, double other_trials)
{
    return noise_p_value((struct proportion){hits, trials},
                         (struct proportion){other_hits, other_trials});
}

/* The tails are fractions that can be worked out by hand. */
Test(noise, small_counts_get_fishers_exact_test)
{
    cr_assert_float_eq(p_value(4, 4, 0, 4), 2.0 / 70, 1e-12);
    cr_assert_float_eq(p_value(1, 4, 3, 4), 2.0 * 17 / 70, 1e-12);
    cr_assert_float_eq(p_value(2, 2, 0, 8), 2.0 / 45, 1e-12);
    cr_assert_eq(p_value(5, 10, 50, 100), 1);
    cr_assert_eq(p_value(0, 10, 0, 10), 1);
    cr_assert_eq(p_value(10, 10, 10, 10), 1);
    cr_assert_eq(p_value(0, 0, 5, 10), 1);
}

/* Three standard deviations each time, on both sides of the change of method. */
Test(noise, large_counts_follow_the_normal_curve)
{
    const double sizes[] = {7e4, 9e4, 1e10};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const double trials = sizes[i], shift = round(3 * sqrt(trials / 8));
        cr_assert_float_eq(p_value(trials / 2 + shift, trials, trials / 2 - shift, trials), 0.0027,
                           0.0002);
    }
}

Test(noise, holm_stops_at_the_first_test_that_fails)
{
    cr_assert_eq(noise_cutoff((double[]){0.5, 0.003, 0.002, 0.006}, 4), 0.003);
    cr_assert_eq(noise_cutoff((double[]){0.004, 0.004, 0.004}, 3), 0);
    cr_assert_eq(noise_cutoff(NULL, 0), 0);
}

Test(noise, resolution_is_the_least_growth_that_counts)
{
    const double hits = round(2000 * (0.1 + noise_resolution(0.1, 2000, 2000, 200)));
    cr_assert_leq(p_value(200, 2000, hits, 2000), NOISE_FALSE_ALARM_RATE / 200);
    cr_assert_gt(p_value(200, 2000, hits - 1, 2000), NOISE_FALSE_ALARM_RATE / 200);
    cr_assert_lt(noise_resolution(0.1, 3, 3, 200), 0);
}
