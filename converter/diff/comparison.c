#include "converter/diff/comparison.h"

#include <math.h>

#include "converter/diff/contrast.h"
#include "converter/diff/noise.h"
#include "lib/base/text.h"

/* So that a growth of exactly the gate's points is not taken over it by rounding. */
#define ROUNDING_POINTS 1e-9
/* How far apart the two profiles' qualities may be, in points, before that is worth saying. */
#define NAMED_GAP 10
#define LINES_GAP 50

/* Where there are no sample counts, the runs have shown what a sample weighs. */
static struct weight_sum with_noise(const struct comparison *comparison, struct weight_sum sum)
{
    if (comparison->runs && comparison->runs->lacks_counts) {
        const struct run_cost total =
            run_sum(comparison->runs, comparison->runs->totals.items, SIDE_BASE);
        sum.squares = total.weight > 0 ? (double)sum.weight * total.squares / total.weight : 0;
    }
    return sum;
}

/* Samples are worth `dispersion` times fewer if runs differ by that much more than sampling. */
static struct proportion proportion_of(const struct comparison *comparison, struct weight_sum part,
                                       struct weight_sum whole, double dispersion)
{
    part = with_noise(comparison, part);
    whole = with_noise(comparison, whole);
    part.squares *= dispersion;
    whole.squares *= dispersion;
    return noise_proportion(part, whole);
}

/* `all` is empty for one run a side. A few runs tell their spread poorly, which t allows for. */
static double dispersion_of(const struct stack_set *all, part_id part)
{
    if (!all->table || part >= part_count(all->table))
        return 1;
    AUTO_FREE struct run_cost *rest = xcalloc(run_count(all->table), sizeof *rest);
    stack_set_rest(all, part, rest);
    const struct contrast contrast = contrast_of(all->table, stack_set_part(all, part), rest);
    return 1 + (contrast_dispersion(&contrast) - 1) *
                   pow(contrast_t95(contrast.freedom) / contrast_t95(INFINITY), 2);
}

static struct share_change compare_shares(const struct comparison *comparison,
                                          struct weight_sum base, struct weight_sum new,
                                          double dispersion)
{
    const struct weight_sum base_whole = comparison->base->seen, new_whole = comparison->new->seen;
    return (struct share_change){
        .base = percent_of((double)base.weight, (double)base_whole.weight),
        .new = percent_of((double)new.weight, (double)new_whole.weight),
        .p_value = comparison->knows_noise
                       ? noise_p_value(proportion_of(comparison, base, base_whole, dispersion),
                                       proportion_of(comparison, new, new_whole, dispersion))
                       : 1,
    };
}

static void list_changes(struct comparison *comparison)
{
    const struct code_index *code = comparison->new->code;
    SCOPED(stack_set_deinit) struct stack_set all = {0};
    if (comparison_has_several_runs(comparison))
        stack_set_init(&all, comparison->runs, NULL, NULL);
    for (code_function_id id = 0; id < code->functions.count; id++) {
        const struct function_sums base = view_sums(comparison->base, id);
        const struct function_sums new = view_sums(comparison->new, id);
        if (code->functions.items[id].kind == FUNCTION_LOST ||
            (!base.total.weight && !new.total.weight))
            continue;
        const struct share_change self =
            compare_shares(comparison, base.self, new.self, dispersion_of(&all, part_of(id, true)));
        const struct share_change total = compare_shares(comparison, base.total, new.total,
                                                         dispersion_of(&all, part_of(id, false)));
        vec_push(&comparison->changes, (struct function_change){code, id, self, total});
    }
}

static struct share_change *share_of(struct function_change *change, bool is_self)
{
    return is_self ? &change->self : &change->total;
}

/* Self shares are one family of tests and total shares another. Returns the family's size. */
static size_t judge(struct comparison *comparison, bool is_self)
{
    AUTO_VEC VEC(double) p_values = {0};
    vec_each (change, &comparison->changes) {
        const struct share_change *share = share_of(change, is_self);
        if (share->base > 0 || share->new > 0)
            vec_push(&p_values, share->p_value);
    }
    const double cutoff = noise_cutoff(p_values.items, p_values.count);
    vec_each (change, &comparison->changes)
        share_of(change, is_self)->is_significant = share_of(change, is_self)->p_value <= cutoff;
    return p_values.count;
}

static void find_resolution(struct comparison *comparison, size_t test_count)
{
    const struct weight_sum base = comparison->base->seen, new = comparison->new->seen;
    comparison->resolution =
        100 * noise_resolution(REFERENCE_PERCENT / 100,
                               proportion_of(comparison, base, base, 1).trials,
                               proportion_of(comparison, new, new, 1).trials, test_count);
    comparison->has_too_few_samples =
        comparison->resolution < 0 || comparison->resolution > REFERENCE_PERCENT;
}

static int rank_of(const struct function_change *change)
{
    return change->self.is_significant ? 0 : change->total.is_significant ? 1 : 2;
}

static int compare_changes(const void *first, const void *second)
{
    const struct function_change *a = first, *b = second;
    const int by_self = COMPARE(fabs(share_growth(b->self)), fabs(share_growth(a->self)));
    const int by_total = COMPARE(fabs(share_growth(b->total)), fabs(share_growth(a->total)));
    const bool total_leads = a->total.is_significant && !a->self.is_significant;
    const int orders[] = {COMPARE(rank_of(a), rank_of(b)), total_leads ? by_total : by_self,
                          total_leads ? by_self : by_total};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return code_compare_functions(a->code, a->function, b->function);
}

/* The flag that needs samples and their noise, or NULL. */
static const char *judging_flag(const struct comparison *comparison)
{
    if (comparison->question.has_limit)
        return "--fail-slower";
    if (comparison->gate.is_set)
        return "--fail-above";
    return comparison->question.is_absolute ? "--absolute" : NULL;
}

static struct error *check_view(const struct comparison *comparison,
                                const struct profile_view *view)
{
    const char *flag = judging_flag(comparison);
    TRY(view_require_positive(view, "a comparison"));
    if (!view->seen.weight && flag)
        return error_new(ERROR_INPUT, "%s has no samples for %s to judge", view->name, flag);
    if (view->measure.count_source == COUNTS_UNKNOWN && !comparison->knows_noise && flag)
        return error_hint(error_new(ERROR_INPUT,
                                    "%s does not say how many samples are behind its %s, so "
                                    "%s cannot tell a change from noise",
                                    view->name, view->measure.type, flag),
                          "give a folder of several runs for each side; without %s, the changes "
                          "are shown unjudged",
                          flag);
    return NULL;
}

struct error *comparison_build(struct comparison *comparison)
{
    comparison->knows_noise = comparison_has_several_runs(comparison) ||
                              (comparison->base->measure.count_source != COUNTS_UNKNOWN &&
                               comparison->new->measure.count_source != COUNTS_UNKNOWN);
    TRY(check_view(comparison, comparison->base));
    TRY(check_view(comparison, comparison->new));
    if (comparison_has_cost(comparison))
        TRY(cost_estimate(comparison->runs, comparison->new->code, comparison->question,
                          &comparison->cost));
    list_changes(comparison);
    if (comparison->knows_noise) {
        judge(comparison, false);
        find_resolution(comparison, judge(comparison, true));
    }
    vec_each (change, &comparison->changes) {
        change->fails_gate = comparison->gate.is_set && change->self.is_significant &&
                             share_growth(change->self) > comparison->gate.points + ROUNDING_POINTS;
        comparison->failure_count += change->fails_gate;
        comparison->significant_count += change_is_significant(change);
    }
    vec_sort(&comparison->changes, compare_changes);
    return NULL;
}

void comparison_deinit(struct comparison *comparison)
{
    vec_free(&comparison->changes);
}

double comparison_mean_total(const struct comparison *comparison, enum diff_side side)
{
    const struct profile_view *view = side == SIDE_BASE ? comparison->base : comparison->new;
    return (double)view->all.weight / (double)comparison_run_count(comparison, side);
}

char *comparison_describe_totals(const struct comparison *comparison)
{
    const struct measure *measure = &comparison->base->measure;
    const int64_t base =
        comparison->base->all.weight / (int64_t)comparison_run_count(comparison, SIDE_BASE);
    const int64_t new =
        comparison->new->all.weight / (int64_t)comparison_run_count(comparison, SIDE_NEW);
    byte_buffer text = {0};
    buffer_printf(&text, "Total %s%s went from %s to %s", measure->type,
                  comparison_has_several_runs(comparison) ? " per run" : "",
                  measure_amount(measure, base).text, measure_amount(measure, new).text);
    if (base)
        buffer_printf(&text, " (%+.1f%%)", percent_of((double)new - (double)base, (double)base));
    buffer_print(&text, ".");
    return buffer_take_text(&text);
}

char *comparison_describe_noise(const struct comparison *comparison)
{
    if (!comparison->knows_noise)
        return xstrdup("There are no sample counts, so changes cannot be told from noise.");
    const bool has_runs = comparison_has_several_runs(comparison);
    const char *noise = has_runs ? "the noise between runs" : "sampling noise";
    byte_buffer text = {0};
    if (comparison->significant_count)
        buffer_printf(&text, "%zu of %zu functions changed by more than %s. ",
                      comparison->significant_count, comparison->changes.count, noise);
    else if (!comparison->has_too_few_samples)
        buffer_printf(&text, "No function changed by more than %s. ", noise);
    if (comparison->has_too_few_samples)
        buffer_printf(&text, "There are too few samples to tell%s. ",
                      comparison->significant_count ? " about the rest" : "");
    if (has_runs)
        buffer_printf(&text, "With %zu and %zu runs, ", comparison_run_count(comparison, SIDE_BASE),
                      comparison_run_count(comparison, SIDE_NEW));
    else
        buffer_printf(&text, "With %.0f and %.0f samples, ", comparison->base->seen.count,
                      comparison->new->seen.count);
    if (comparison->resolution < 0)
        buffer_printf(&text, "no growth of a function at %g%% would count.", REFERENCE_PERCENT);
    else
        buffer_printf(&text, "a function at %g%% must grow by %s%.1f points to count.",
                      REFERENCE_PERCENT, has_runs ? "at least " : "", comparison->resolution);
    return buffer_take_text(&text);
}

char *comparison_describe_gate(const struct comparison *comparison)
{
    const double points = comparison->gate.points;
    const size_t count = comparison->failure_count;
    if (!comparison->gate.is_set)
        return NULL;
    if (!count)
        return xasprintf(
            "Gate passed: no self share grew by more than %g point%s and beyond noise.", points,
            points == 1 ? "" : "s");
    return xasprintf("Gate failed: the self share of %zu function%s grew by more than %g point%s.",
                     count, text_plural(count), points, points == 1 ? "" : "s");
}

static double percent_with_lines(const struct profile_view *view)
{
    return percent_of(view->quality.self_with_lines, (double)view->seen.weight);
}

char *comparison_describe_doubt(const struct comparison *comparison)
{
    const struct profile_view *base = comparison->base, *new = comparison->new;
    if (!base->seen.weight || !new->seen.weight)
        return NULL;
    if (fabs(view_named_percent(base) - view_named_percent(new)) > NAMED_GAP)
        return xasprintf("The base is %.0f%% named and the new profile %.0f%%, so some changes may "
                         "only be names that one of them lacks.",
                         view_named_percent(base), view_named_percent(new));
    if (fabs(percent_with_lines(base) - percent_with_lines(new)) > LINES_GAP)
        return xasprintf("The base has source lines for %.0f%% and the new profile for %.0f%%, so "
                         "some changes may only be inlined functions that one of them lacks.",
                         percent_with_lines(base), percent_with_lines(new));
    return NULL;
}
