/* The gate's error rates, in seeded simulations. */
#include "converter/diff/comparison.h"

#include "tests/support/support.h"

#define FUNCTIONS 200
#define PAIRS 200

struct workload {
    unsigned samples;
    unsigned first_percent; /* The share of the first function. */
    bool is_skewed;         /* Whether the other functions' shares differ widely. */
    bool has_uneven_weights;
};

static location_id pick(struct workload workload, uint64_t *seed)
{
    if (random_below(seed, 100) < workload.first_percent)
        return 1;
    const uint64_t range =
        workload.is_skewed ? 1 + random_below(seed, FUNCTIONS - 1) : FUNCTIONS - 1;
    return 2 + (location_id)random_below(seed, range);
}

static struct profile *simulate(struct workload workload, uint64_t *seed)
{
    struct profile *profile = profile_create();
    vec_push(&profile->sample_types, (struct value_type){profile_string(profile, "samples")});
    vec_push(&profile->sample_types, (struct value_type){profile_string(profile, "cycles")});
    for (int i = 0; i < FUNCTIONS; i++) {
        AUTO_FREE char *name = xasprintf("f%d", i);
        const location_id id = profile_add_location(profile, 0, 0);
        profile_name_location(profile, profile_location(profile, id), name);
    }
    for (unsigned i = 0; i < workload.samples; i++) {
        const location_id leaf = pick(workload, seed);
        int64_t *values = profile_intern_sample(profile, &leaf, 1, 0);
        values[0]++;
        values[1] += workload.has_uneven_weights && leaf % 16 == 1 ? 50000 : 1000;
    }
    return profile;
}

static bool fails_gate(struct workload before, struct workload after, uint64_t *seed)
{
    AUTO(profile_destroy) struct profile *base = simulate(before, seed);
    AUTO(profile_destroy) struct profile *new = simulate(after, seed);
    SCOPED(code_index_deinit) struct code_index code = {.matching = MATCH_ACROSS_BUILDS};
    SCOPED(view_deinit) struct profile_view base_view = {.profile = base, .code = &code};
    SCOPED(view_deinit) struct profile_view new_view = {.profile = new, .code = &code};
    assert_ok(measure_choose(base, NULL, &base_view.measure));
    assert_ok(measure_choose(new, NULL, &new_view.measure));
    assert_ok(view_build(&base_view));
    assert_ok(view_build(&new_view));
    SCOPED(comparison_deinit) struct comparison comparison = {&base_view, &new_view, {true, 1}};
    assert_ok(comparison_build(&comparison));
    return comparison.failure_count;
}

static double failing_percent(struct workload before, struct workload after)
{
    uint64_t seed = 8;
    unsigned failures = 0;
    for (int i = 0; i < PAIRS; i++)
        failures += fails_gate(before, after, &seed);
    return percent_of(failures, PAIRS);
}

Test(gate, identical_work_rarely_fails)
{
    const struct workload even = {2000, 4}, skewed = {2000, 40, true},
                          uneven = {2000, 4, true, true};
    cr_assert_leq(failing_percent(even, even), 1);
    cr_assert_leq(failing_percent(skewed, skewed), 1);
    cr_assert_leq(failing_percent(uneven, uneven), 1);
    cr_assert_leq(failing_percent((struct workload){5000, 4}, (struct workload){100, 4}), 1);
}

Test(gate, growth_from_4_to_9_percent_nearly_always_fails)
{
    cr_assert_geq(failing_percent((struct workload){2000, 4}, (struct workload){2000, 9}), 95);
}
