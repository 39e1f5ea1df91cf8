/* The comparison for scripts. perfport-diff(1) lists the fields. */
#include "converter/diff/writers.h"

#include <float.h>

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
    if (!comparison->gate.is_set)
        return json_null();
    return json_pack("{sfsb}", "fail_above", comparison->gate.points, "passed",
                     comparison->failure_count == 0);
}

struct error *diff_write_json(const struct comparison *comparison,
                              const struct table_options *options, struct output *output)
{
    const double base = (double)comparison->base->all.weight;
    const double new = (double)comparison->new->all.weight;
    const bool has_resolution = comparison->knows_noise && comparison->resolution >= 0;
    AUTO(json_decref) json_t *diff = json_object();
    json_object_set_new(diff, "base", top_json_of_view(comparison->base));
    json_object_set_new(diff, "new", top_json_of_view(comparison->new));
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
