#include "converter/diff/cost_text.h"

#include <math.h>

#include "lib/base/text.h"

/* How far the raw total may be from the estimate, in percent, before that is worth saying. */
#define RAW_GAP 10

/* An interval must not seem to touch zero, or a limit, when it does not. */
static int decimals_for(const struct comparison *comparison)
{
    const struct cost_change *cost = &comparison->cost;
    const bool seems_at_limit =
        comparison->question.has_limit && fabs(cost->low - comparison->question.limit) <= 0.5;
    return seems_at_limit || fabs(cost->percent) < 4.5 ||
           fmin(fabs(cost->low), fabs(cost->high)) < 1;
}

static void add_amount(const struct comparison *comparison, byte_buffer *text)
{
    const struct cost_change *cost = &comparison->cost;
    const int decimals = decimals_for(comparison);
    if (cost->low > 0)
        buffer_printf(text, "%.*f%% slower (%.*f to %.*f%%)", decimals, cost->percent, decimals,
                      cost->low, decimals, cost->high);
    else if (cost->high < 0)
        buffer_printf(text, "%.*f%% faster (%.*f to %.*f%%)", decimals, -cost->percent, decimals,
                      -cost->high, decimals, -cost->low);
    else
        buffer_printf(text, "No clear change in cost (%+.1f to %+.1f%%)", cost->low, cost->high);
}

char *cost_describe_change(const struct comparison *comparison, name_writer *write_name)
{
    const struct cost_change *cost = &comparison->cost;
    const struct blame *blame = &cost->blame;
    const struct code_index *code = comparison->new->code;
    byte_buffer text = {0};
    add_amount(comparison, &text);
    for (size_t i = 0; i < blame->count; i++) {
        const char *lead = blame->is_partial ? ", partly in " : ", in ";
        buffer_print(&text, !i ? lead : i + 1 < blame->count ? ", in " : ", and in ");
        (write_name ? write_name : buffer_print)(
            &text, code_text(code, code->functions.items[blame->culprits[i].function].name));
        if (blame->culprits[i].includes_callees)
            buffer_print(&text, " and what it calls");
    }
    if (!blame->count && (cost->low > 0 || cost->high < 0))
        buffer_print(&text, ", spread over the program");
    buffer_print(&text, ".");
    return buffer_take_text(&text);
}

char *cost_describe_basis(const struct comparison *comparison)
{
    const size_t *runs = comparison->runs->run_counts;
    const double *shares = comparison->cost.yardstick_percents;
    byte_buffer text = {0};
    if (comparison->question.is_absolute)
        buffer_print(&text, "Totals are compared as they are. ");
    else
        buffer_printf(&text,
                      "The yardstick is the code that did not change: %.0f%% of the base and "
                      "%.0f%% of the new profile. ",
                      shares[SIDE_BASE], shares[SIDE_NEW]);
    if (comparison_has_several_runs(comparison))
        buffer_printf(&text, "The 95%% interval covers the noise between %zu and %zu runs.",
                      runs[SIDE_BASE], runs[SIDE_NEW]);
    else
        buffer_print(&text, "With one run a side, the 95% interval leaves out how runs vary.");
    return buffer_take_text(&text);
}

char *cost_describe_raw_total(const struct comparison *comparison)
{
    const struct cost_change *cost = &comparison->cost;
    const double scale = 100 * ((100 + cost->raw_percent) / (100 + cost->percent) - 1);
    if (fabs(scale) < RAW_GAP)
        return NULL;
    return xasprintf(
        "The raw total changed by %+.0f%%, and the yardstick's by %+.0f%%, which is put "
        "down to the machine or the run's length. If those were the same, use "
        "--absolute.",
        cost->raw_percent, scale);
}

double cost_more_runs(const struct comparison *comparison)
{
    const size_t *runs = comparison->runs->run_counts;
    /* Both sides' noise adds, so what they have is worth their harmonic mean on each. */
    const double worth = 2 / (1 / (double)runs[SIDE_BASE] + 1 / (double)runs[SIDE_NEW]);
    const double needed = ceil(comparison->cost.data_needed * worth);
    return needed > 0 ? fmax(needed - (double)MIN_OF(runs[SIDE_BASE], runs[SIDE_NEW]), 1) : 0;
}

double cost_more_samples(const struct comparison *comparison)
{
    const double base = comparison->base->seen.count, new = comparison->new->seen.count;
    if (comparison->cost.data_needed <= 0 || base <= 0 || new <= 0)
        return 0;
    const double more =
        fmax(comparison->cost.data_needed * 2 / (1 / base + 1 / new) - fmin(base, new), 1);
    const double step = pow(10, fmax(floor(log10(more)) - 1, 0));
    return ceil(more / step) * step;
}

static char *describe_doubt(const struct comparison *comparison)
{
    const double runs = cost_more_runs(comparison), samples = cost_more_samples(comparison);
    byte_buffer text = {0};
    buffer_printf(&text, "Gate passed, but in doubt: the limit of %g%% is within the interval. ",
                  comparison->question.limit);
    if (runs <= 0) {
        buffer_printf(&text, "Settling it would take over %d times as many runs.",
                      MOST_DATA_NEEDED);
        return buffer_take_text(&text);
    }
    buffer_printf(&text, "About %.0f more run%s", runs, runs > 1 ? "s" : "");
    /* Longer runs do not lessen the noise between runs. */
    if (samples > 0 && !comparison_has_several_runs(comparison))
        buffer_printf(&text, ", or %.0f more samples,", samples);
    buffer_print(&text, " on each side would settle it.");
    return buffer_take_text(&text);
}

char *cost_describe_gate(const struct comparison *comparison)
{
    if (!comparison->question.has_limit)
        return NULL;
    if (comparison->cost.verdict == COST_UNSURE)
        return describe_doubt(comparison);
    return xasprintf(comparison->cost.verdict == COST_OVER_LIMIT
                         ? "Gate failed: the cost grew by more than %g%%."
                         : "Gate passed: the cost did not grow by more than %g%%.",
                     comparison->question.limit);
}
