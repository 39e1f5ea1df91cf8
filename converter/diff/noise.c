#include "converter/diff/noise.h"

#include <math.h>

/* Past this variance the normal curve is as good as the exact sum, which grows long. */
#define LARGEST_EXACT_VARIANCE 1e4
/* Past this, lgamma's rounding would show in a probability. Fewer trials only err toward noise. */
#define MOST_TRIALS 1e10
#define NEGLIGIBLE 1e-12
#define BISECTIONS 24

struct proportion noise_proportion(struct weight_sum part, struct weight_sum whole)
{
    if (whole.weight <= 0)
        return (struct proportion){0, 0};
    const double weight = (double)whole.weight, share = (double)part.weight / weight;
    /* Kish's effective sample size: uneven weights are worth fewer samples. */
    double trials = fmin(weight * weight / whole.squares, MOST_TRIALS);
    /* Fewer again for a part whose own samples are heavier than the rest. */
    const double variance = ((1 - share) * (1 - share) * part.squares +
                             share * share * (whole.squares - part.squares)) /
                            (weight * weight);
    if (variance > 0 && share < 1)
        trials = fmin(trials, share * (1 - share) / variance);
    trials = round(trials);
    return (struct proportion){round(share * trials), trials};
}

static double log_choose(double n, double k)
{
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

/* The chance that `high` gets at least its hits, if all hits fall on the trials at random. */
static double hypergeometric_tail(struct proportion high, struct proportion low)
{
    const double first = exp(log_choose(high.trials, high.hits) + log_choose(low.trials, low.hits) -
                             log_choose(high.trials + low.trials, high.hits + low.hits));
    double sum = 0, term = 1;
    while (term > sum * NEGLIGIBLE) {
        sum += term;
        term *= (high.trials - high.hits) * low.hits;
        high.hits++;
        low.hits--;
        term /= high.hits * (low.trials - low.hits);
    }
    return first * sum;
}

double noise_p_value(struct proportion a, struct proportion b)
{
    const double trials = a.trials + b.trials, hits = a.hits + b.hits;
    if (a.trials < 1 || b.trials < 1 || hits < 1 || hits >= trials)
        return 1;
    const double excess = a.hits - a.trials * hits / trials;
    const double variance =
        a.trials * b.trials * (hits / trials) * (1 - hits / trials) / (trials - 1);
    if (variance > LARGEST_EXACT_VARIANCE)
        return erfc(fmax(fabs(excess) - 0.5, 0) / sqrt(2 * variance));
    return fmin(1, 2 * (excess > 0 ? hypergeometric_tail(a, b) : hypergeometric_tail(b, a)));
}

static int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

double noise_cutoff(double *p_values, size_t count)
{
    if (count > 1)
        qsort(p_values, count, sizeof *p_values, compare_doubles);
    double cutoff = 0;
    for (size_t i = 0; i < count && p_values[i] <= NOISE_FALSE_ALARM_RATE / (double)(count - i);
         i++)
        cutoff = p_values[i];
    return cutoff;
}

static bool growth_counts(struct proportion before, double share, double trials, size_t test_count)
{
    return noise_p_value(before, (struct proportion){round(share * trials), trials}) <=
           NOISE_FALSE_ALARM_RATE / (double)MAX_OF(test_count, 1);
}

double noise_resolution(double share, double trials_before, double trials_after, size_t test_count)
{
    const struct proportion before = {round(share * trials_before), trials_before};
    double low = share, high = 1;
    if (!growth_counts(before, high, trials_after, test_count))
        return -1;
    for (int i = 0; i < BISECTIONS; i++) {
        const double middle = (low + high) / 2;
        if (growth_counts(before, middle, trials_after, test_count))
            high = middle;
        else
            low = middle;
    }
    return high - share;
}
