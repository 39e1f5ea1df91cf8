#include "converter/diff/comparison.h"

#include <math.h>

#include "converter/diff/noise.h"
#include "lib/base/text.h"

/* So that a growth of exactly the gate's points is not taken over it by rounding. */
#define ROUNDING_POINTS 1e-9
/* How far apart the two profiles' qualities may be, in points, before that is worth saying. */
#define NAMED_GAP 10
#define LINES_GAP 50

static struct share_change compare_shares(const struct comparison *comparison,
                                          struct weight_sum base, struct weight_sum new)
{
    const struct weight_sum base_whole = comparison->base->seen, new_whole = comparison->new->seen;
    return (struct share_change){
        .base = percent_of((double)base.weight, (double)base_whole.weight),
        .new = percent_of((double)new.weight, (double)new_whole.weight),
        .p_value = comparison->knows_noise ? noise_p_value(noise_proportion(base, base_whole),
                                                           noise_proportion(new, new_whole))
                                           : 1,
    };
}

static void list_changes(struct comparison *comparison)
{
    const struct code_index *code = comparison->new->code;
    for (code_function_id id = 0; id < code->functions.count; id++) {
        const struct function_sums base = view_sums(comparison->base, id);
        const struct function_sums new = view_sums(comparison->new, id);
        if (code->functions.items[id].kind == FUNCTION_LOST ||
            (!base.total.weight && !new.total.weight))
            continue;
        vec_push(&comparison->changes,
                 (struct function_change){code, id, compare_shares(comparison, base.self, new.self),
                                          compare_shares(comparison, base.total, new.total)});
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
        100 * noise_resolution(REFERENCE_PERCENT / 100, noise_proportion(base, base).trials,
                               noise_proportion(new, new).trials, test_count);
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

static struct error *check_view(const struct profile_view *view, struct diff_gate gate)
{
    TRY(view_require_positive(view, "a comparison"));
    if (!view->seen.weight && gate.is_set)
        return error_new(ERROR_INPUT, "%s has no samples for --fail-above to judge", view->name);
    if (view->measure.count_source == COUNTS_UNKNOWN && gate.is_set)
        return error_hint(error_new(ERROR_INPUT,
                                    "%s does not say how many samples are behind its %s, so "
                                    "--fail-above cannot tell a change from noise",
                                    view->name, view->measure.type),
                          "without --fail-above, the changes are shown unjudged");
    return NULL;
}

struct error *comparison_build(struct comparison *comparison)
{
    TRY(check_view(comparison->base, comparison->gate));
    TRY(check_view(comparison->new, comparison->gate));
    comparison->knows_noise = comparison->base->measure.count_source != COUNTS_UNKNOWN &&
                              comparison->new->measure.count_source != COUNTS_UNKNOWN;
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

char *comparison_describe_totals(const struct comparison *comparison)
{
    const struct measure *measure = &comparison->base->measure;
    const int64_t base = comparison->base->all.weight, new = comparison->new->all.weight;
    byte_buffer text = {0};
    buffer_printf(&text, "Total %s went from %s to %s", measure->type,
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
    byte_buffer text = {0};
    if (comparison->significant_count)
        buffer_printf(&text, "%zu of %zu functions changed by more than sampling noise. ",
                      comparison->significant_count, comparison->changes.count);
    else if (!comparison->has_too_few_samples)
        buffer_print(&text, "No function changed by more than sampling noise. ");
    if (comparison->has_too_few_samples)
        buffer_printf(&text, "There are too few samples to tell%s. ",
                      comparison->significant_count ? " about the rest" : "");
    buffer_printf(&text, "With %.0f and %.0f samples, ", comparison->base->seen.count,
                  comparison->new->seen.count);
    if (comparison->resolution < 0)
        buffer_printf(&text, "no growth of a function at %g%% would count.", REFERENCE_PERCENT);
    else
        buffer_printf(&text, "a function at %g%% must grow by %.1f points to count.",
                      REFERENCE_PERCENT, comparison->resolution);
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
