#include "converter/diff/contrast.h"

#include <math.h>

#define NORMAL_95 1.959964

/* The variance of a ratio of sums, from each run's residual. */
static double variance_between_runs(const struct run_table *table, const struct run_cost *cost,
                                    const struct run_cost *unit, enum diff_side side, double ratio)
{
    const double runs = (double)table->run_counts[side];
    double squares = 0, units = 0;
    for (size_t run = 0; run < run_count(table); run++) {
        if (run_side(table, run) != side)
            continue;
        const double residual = cost[run].weight - ratio * unit[run].weight;
        squares += residual * residual;
        units += unit[run].weight;
    }
    return runs > 1 ? squares / (units * units) * runs / (runs - 1) : 0;
}

/* Welch's degrees of freedom. A side with one run is taken to vary as the other's runs do. */
static void settle_freedom(const struct run_table *table, struct contrast *contrast)
{
    const size_t *runs = table->run_counts;
    double *excess = contrast->excess;
    if (runs[SIDE_BASE] == 1 || runs[SIDE_NEW] == 1) {
        const size_t lone = runs[SIDE_NEW] == 1, other = !lone;
        const double growth =
            contrast->ratios[other] > 0 ? contrast->ratios[lone] / contrast->ratios[other] : 0;
        excess[lone] = excess[other] * (double)runs[other] * growth * growth;
        contrast->freedom = (double)runs[other] - 1;
        return;
    }
    double sum = 0, spread = 0;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        const double variance = excess[side] + contrast->sampling[side];
        sum += variance;
        spread += variance * variance / ((double)runs[side] - 1);
    }
    contrast->freedom = spread > 0 ? sum * sum / spread : INFINITY;
}

static double deviance_term(double seen, double expected)
{
    return seen > 0 ? 2 * seen * log(seen / expected) : 0;
}

/*
 * The likelihood-ratio statistic for two counts, which holds for a handful of samples and for runs
 * of unlike length, where a plain z does not. It is then discounted for the unit's own noise.
 */
static double sampling_score(const struct run_cost *costs, const struct run_cost *units,
                             const double *sample_weights)
{
    double counts[SIDE_COUNT], exposures[SIDE_COUNT];
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        counts[side] = costs[side].weight / sample_weights[side];
        exposures[side] = units[side].weight / sample_weights[side];
    }
    const double rate = (counts[0] + counts[1]) / (exposures[0] + exposures[1]);
    double deviance = 0, own = 0, of_unit = 0;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        deviance += deviance_term(counts[side], rate * exposures[side]);
        own += 1 / exposures[side];
        of_unit += rate * units[side].squares / (units[side].weight * units[side].weight);
    }
    return sqrt(fmax(deviance, 0) * own / (own + of_unit));
}

/* That of the cost's own samples, or for a side that has none, of a typical one. */
static double sample_weight(const struct run_table *table, struct run_cost cost,
                            enum diff_side side)
{
    if (cost.weight <= 0 || cost.squares <= 0)
        cost = run_sum(table, table->totals.items, side);
    return cost.weight > 0 ? cost.squares / cost.weight : 1;
}

struct contrast contrast_of(const struct run_table *table, const struct run_cost *cost,
                            const struct run_cost *unit)
{
    struct contrast contrast = {.is_known = true};
    struct run_cost costs[SIDE_COUNT], units[SIDE_COUNT];
    double sample_weights[SIDE_COUNT];
    for (enum diff_side side = SIDE_BASE; side <= SIDE_NEW; side++) {
        costs[side] = run_sum(table, cost, side);
        units[side] = run_sum(table, unit, side);
        if (units[side].weight <= 0)
            return (struct contrast){0};
        const double ratio = contrast.ratios[side] = costs[side].weight / units[side].weight;
        contrast.sampling[side] = (costs[side].squares + ratio * ratio * units[side].squares) /
                                  (units[side].weight * units[side].weight);
        contrast.excess[side] = fmax(
            variance_between_runs(table, cost, unit, side, ratio) - contrast.sampling[side], 0);
        sample_weights[side] = sample_weight(table, costs[side], side);
    }
    settle_freedom(table, &contrast);
    const double growth = contrast.ratios[SIDE_NEW] - contrast.ratios[SIDE_BASE];
    if (growth != 0)
        contrast.score = copysign(sampling_score(costs, units, sample_weights), growth) /
                         sqrt(contrast_dispersion(&contrast));
    return contrast;
}

double contrast_dispersion(const struct contrast *contrast)
{
    const double sampling = contrast->sampling[SIDE_BASE] + contrast->sampling[SIDE_NEW];
    const double excess = contrast->excess[SIDE_BASE] + contrast->excess[SIDE_NEW];
    return sampling > 0 ? 1 + excess / sampling : 1;
}

double contrast_t95(double freedom)
{
    /* A polynomial in 1/freedom through the exact values at 1, 2 and infinity: good to 1%. */
    const double x = 1 / fmax(freedom, 1);
    return NORMAL_95 + x * (2.3723 + x * (2.8225 + x * (2.5558 + x * (1.3900 + x * x * 1.6056))));
}
