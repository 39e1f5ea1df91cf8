/* The comparison for scripts. perfport-diff(1) lists the fields. */
#include "converter/diff/writers.h"

#include <float.h>

#include "converter/diff/cost_text.h"
#include "converter/report/top.h"

static json_t *json_points(double points)
{
    return json_percent(points, 100);
}

static json_t *json_of_share(const struct comparison *comparison, struct share_change share)
{
    /* Some parsers reject a number that is too small for a normal double. */
    const double p_value = share.p_value < DBL_MIN ? 0 : share.p_value;
    json_t *object = json_object();
    json_object_set_new(object, "base_percent", json_points(share.base));
    json_object_set_new(object, "new_percent", json_points(share.new));
    json_object_set_new(object, "change_points", json_points(share_growth(share)));
    json_object_set_new(object, "p_value",
                        comparison->knows_noise ? json_real(p_value) : json_null());
    json_object_set_new(object, "significant",
                        comparison->knows_noise ? json_boolean(share.is_significant) : json_null());
    return object;
}

static json_t *json_of_changes(const struct comparison *comparison, size_t limit)
{
    json_t *functions = json_array();
    vec_each (change, &comparison->changes) {
        if (limit && json_array_size(functions) >= limit && !change->fails_gate)
            continue;
        json_t *object = top_json_of_function(change->code, change->function);
        json_object_set_new(object, "self", json_of_share(comparison, change->self));
        json_object_set_new(object, "total", json_of_share(comparison, change->total));
        json_object_set_new(object, "fails_gate", json_boolean(change->fails_gate));
        json_array_append_new(functions, object);
    }
    return functions;
}

static json_t *json_of_gate(const struct comparison *comparison)
{
    if (!comparison->gate.is_set && !comparison->question.has_limit)
        return json_null();
    json_t *gate = json_object();
    if (comparison->gate.is_set)
        json_object_set_new(gate, "fail_above", json_real(comparison->gate.points));
    if (comparison->question.has_limit)
        json_object_set_new(gate, "fail_slower", json_real(comparison->question.limit));
    json_object_set_new(
        gate, "passed",
        json_boolean(!comparison->failure_count && comparison->cost.verdict != COST_OVER_LIMIT));
    return gate;
}

static json_t *json_of_blame(const struct comparison *comparison)
{
    const struct blame *blame = &comparison->cost.blame;
    json_t *culprits = json_array();
    for (const struct culprit *next = blame->culprits; next < blame->culprits + blame->count;
         next++) {
        json_t *object = top_json_of_function(comparison->new->code, next->function);
        json_object_set_new(object, "includes_callees", json_boolean(next->includes_callees));
        json_object_set_new(object, "change_percent", json_points(next->percent));
        json_array_append_new(culprits, object);
    }
    return culprits;
}

static json_t *json_if_positive(double count)
{
    return count > 0 && count < 0x1p62 ? json_integer((json_int_t)count) : json_null();
}

static json_t *json_of_cost(const struct comparison *comparison)
{
    static const char *const verdicts[] = {
        [COST_WITHIN_LIMIT] = "within", [COST_UNSURE] = "unsure", [COST_OVER_LIMIT] = "slower"};
    if (!comparison_has_cost(comparison))
        return json_null();
    const struct cost_change *cost = &comparison->cost;
    const bool is_absolute = comparison->question.is_absolute;
    AUTO_FREE char *summary = cost_describe_change(comparison, NULL);
    json_t *object = json_object();
    json_object_set_new(object, "summary", json_text(summary));
    json_object_set_new(object, "verdict",
                        json_text(comparison->question.has_limit ? verdicts[cost->verdict] : NULL));
    json_object_set_new(object, "change_percent", json_points(cost->percent));
    json_object_set_new(object, "low_percent", json_points(cost->low));
    json_object_set_new(object, "high_percent", json_points(cost->high));
    json_object_set_new(object, "absolute", json_boolean(is_absolute));
    json_object_set_new(object, "yardstick_percent",
                        is_absolute ? json_null()
                                    : json_points(cost->yardstick_percents[SIDE_BASE]));
    json_object_set_new(object, "more_runs", json_if_positive(cost_more_runs(comparison)));
    json_object_set_new(object, "more_samples", json_if_positive(cost_more_samples(comparison)));
    json_object_set_new(object, "blame", json_of_blame(comparison));
    return object;
}

static json_t *json_of_side(const struct comparison *comparison, enum diff_side side)
{
    json_t *object = top_json_of_view(side == SIDE_BASE ? comparison->base : comparison->new);
    json_object_set_new(object, "runs",
                        json_integer((json_int_t)comparison_run_count(comparison, side)));
    return object;
}

struct error *diff_write_json(const struct comparison *comparison,
                              const struct table_options *options, struct output *output)
{
    const double base = comparison_mean_total(comparison, SIDE_BASE);
    const double new = comparison_mean_total(comparison, SIDE_NEW);
    const bool has_resolution = comparison->knows_noise && comparison->resolution >= 0;
    AUTO(json_decref) json_t *diff = json_object();
    json_object_set_new(diff, "cost", json_of_cost(comparison));
    json_object_set_new(diff, "base", json_of_side(comparison, SIDE_BASE));
    json_object_set_new(diff, "new", json_of_side(comparison, SIDE_NEW));
    json_object_set_new(diff, "total_change_percent",
                        base > 0 ? json_percent(new - base, base) : json_null());
    json_object_set_new(diff, "too_few_samples",
                        comparison->knows_noise ? json_boolean(comparison->has_too_few_samples)
                                                : json_null());
    json_object_set_new(diff, "resolution_points",
                        has_resolution ? json_points(comparison->resolution) : json_null());
    json_object_set_new(diff, "gate", json_of_gate(comparison));
    json_object_set_new(diff, "functions", json_of_changes(comparison, options->limit));
    json_write(output, diff);
    return NULL;
}
