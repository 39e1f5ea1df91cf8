/* The error rates of --fail-slower 5, in seeded simulations. perfport-diff(1) quotes them. */
#include "converter/diff/cost.h"

#include <math.h>

#include "tests/support/support.h"

#define FUNCTIONS 200
#define CALLEES 30
#define TRIALS 200
#define SAMPLES 10000

/* Leaves are 0 to FUNCTIONS - 1, and 0 is the hottest. The first CALLEES after it have PARSE. */
enum {
    ADDED = FUNCTIONS,
    PARSE,
    WORK,
    RENAMED_WORK,
    MAIN,
    NAME_COUNT
};

struct program {
    double costs[FUNCTIONS + 1];
    bool renames_work;
};

struct scenario {
    void (*edit)(struct program *);
    double hot_share;    /* 0 leaves it to Zipf's law. */
    double callee_share; /* Likewise. */
    size_t runs;         /* A side; 0 means 1. */
    double jitter;       /* The standard deviation of each function's cost between runs. */
    double length;       /* Of the new runs, beside the base's; 0 means 1. */
    bool is_absolute;
    int culprit;
};

struct rates {
    double failed, refused, blamed, covered;
};

static double uniform(uint64_t *seed)
{
    return ((double)random_below(seed, 1 << 30) + 0.5) / (1 << 30);
}

static double normal(uint64_t *seed)
{
    const double radius = sqrt(-2 * log(uniform(seed)));
    return radius * cos(2 * M_PI * uniform(seed));
}

static int64_t poisson(double mean, uint64_t *seed)
{
    if (mean > 100)
        return llround(mean + sqrt(mean) * normal(seed));
    int64_t count = 0;
    double left = mean + log(uniform(seed));
    while (left > 0) {
        count++;
        left += log(uniform(seed));
    }
    return count;
}

static double cost_of(const struct program *program, int first, int end)
{
    double sum = 0;
    for (int i = first; i < end; i++)
        sum += program->costs[i];
    return sum;
}

static void set_cost(struct program *program, int first, int end, double cost)
{
    const double factor = cost / cost_of(program, first, end);
    for (int i = first; i < end; i++)
        program->costs[i] *= factor;
}

static struct program make_program(const struct scenario *scenario, uint64_t *seed)
{
    struct program program = {{1}};
    for (int i = 1; i < FUNCTIONS; i++)
        program.costs[i] = 1 / (2 + (double)random_below(seed, FUNCTIONS));
    set_cost(&program, 0, FUNCTIONS, 1);
    if (scenario->hot_share) {
        program.costs[0] = scenario->hot_share;
        set_cost(&program, 1, FUNCTIONS, 1 - scenario->hot_share);
    }
    if (scenario->callee_share) {
        set_cost(&program, 1, CALLEES + 1, scenario->callee_share);
        set_cost(&program, CALLEES + 1, FUNCTIONS, 1 - scenario->callee_share - program.costs[0]);
    }
    return program;
}

static struct profile *make_profile(void)
{
    struct profile *profile = profile_create();
    vec_push(&profile->sample_types, (struct value_type){profile_string(profile, "samples")});
    for (int i = 0; i < NAME_COUNT; i++) {
        AUTO_FREE char *name = xasprintf("%d", i);
        const location_id id = profile_add_location(profile, 0, 0);
        profile_name_location(profile, profile_location(profile, id), name);
    }
    return profile;
}

/* The samples change from run to run, and the functions stay, so one view serves for all. */
static void add_run(struct profile *profile, const struct program *program, double samples,
                    double jitter, uint64_t *seed, struct profile_view *view)
{
    profile->samples.count = profile->values.count = 0;
    view->all = (struct weight_sum){0};
    for (int i = 0; i <= FUNCTIONS; i++) {
        const location_id work = 1 + (program->renames_work ? RENAMED_WORK : WORK);
        const location_id deep[] = {i + 1, PARSE + 1, work, MAIN + 1};
        const location_id shallow[] = {i + 1, work, MAIN + 1};
        const bool is_callee = i >= 1 && i <= CALLEES;
        const int64_t count =
            poisson(samples * program->costs[i] * exp(jitter * normal(seed)), seed);
        *profile_add_sample(profile, is_callee ? deep : shallow, 3 + is_callee, 0) = count;
        view->all.weight += count;
        view->all.squares += (double)count;
    }
}

static void add_trial(const struct scenario *scenario, struct profile *profile,
                      struct profile_view *view, uint64_t *seed, struct rates *rates)
{
    struct program program = make_program(scenario, seed);
    SCOPED(run_table_deinit) struct run_table table = {0};
    for (enum diff_side side = SIDE_BASE; side <= SIDE_NEW; side++) {
        double samples = SAMPLES * (side == SIDE_NEW && scenario->length ? scenario->length : 1);
        if (!scenario->is_absolute)
            samples /= 0.7 + 0.7 * uniform(seed);
        if (side == SIDE_NEW && scenario->edit)
            scenario->edit(&program);
        for (size_t run = 0; run < MAX_OF(scenario->runs, 1); run++) {
            add_run(profile, &program, samples, scenario->jitter, seed, view);
            run_table_add(&table, side, view);
        }
    }
    run_table_finish(&table);
    struct cost_change change;
    AUTO(error_destroy)
    struct error *error = cost_estimate(
        &table, view->code, (struct cost_question){scenario->is_absolute, true, 5}, &change);
    const double truth = 100 * (cost_of(&program, 0, FUNCTIONS + 1) - 1), step = 100.0 / TRIALS;
    if (error) {
        rates->refused += step;
        return;
    }
    const string_id blamed = view->code->functions.items[change.blame.culprits[0].function].name;
    rates->failed += step * (change.verdict == COST_OVER_LIMIT);
    rates->covered += step * (change.low <= truth && truth <= change.high);
    rates->blamed += step * (change.blame.count == 1 &&
                             strtol(code_text(view->code, blamed), NULL, 10) == scenario->culprit);
}

static struct rates simulate(struct scenario scenario)
{
    AUTO(profile_destroy) struct profile *profile = make_profile();
    SCOPED(code_index_deinit) struct code_index code = {.matching = MATCH_ACROSS_BUILDS};
    SCOPED(view_deinit) struct profile_view view = {.profile = profile, .code = &code};
    assert_ok(measure_choose(profile, NULL, &view.measure));
    assert_ok(view_build(&view));
    uint64_t seed = 18;
    struct rates rates = {0};
    for (int i = 0; i < TRIALS; i++)
        add_trial(&scenario, profile, &view, &seed, &rates);
    cr_log_info("%s: failed %g%%, refused %g%%, blamed %g%%, covered %g%%",
                criterion_current_test->name, rates.failed, rates.refused, rates.blamed,
                rates.covered);
    return rates;
}

static void assert_passes(struct scenario scenario)
{
    const struct rates rates = simulate(scenario);
    cr_assert_leq(rates.failed + rates.refused, 2);
    cr_assert_geq(rates.covered, 90);
}

static void assert_fails(struct scenario scenario)
{
    const struct rates rates = simulate(scenario);
    cr_assert_geq(rates.failed, 98);
    cr_assert_geq(rates.blamed, 98);
    cr_assert_geq(rates.covered, 90);
}

static void rename_hottest(struct program *program)
{
    program->costs[ADDED] = program->costs[0];
    program->costs[0] = 0;
}

static void rename_wrapper(struct program *program)
{
    program->renames_work = true;
}

static void move_work(struct program *program)
{
    program->costs[0] -= 0.08;
    program->costs[ADDED] = 0.08;
}

static void add_2_percent(struct program *program)
{
    program->costs[0] += 0.02;
}

static void speed_up_hottest(struct program *program)
{
    program->costs[0] /= 10;
}

static void add_function(struct program *program)
{
    program->costs[ADDED] = 0.1;
}

static void rename_wrapper_and_add(struct program *program)
{
    rename_wrapper(program);
    add_function(program);
}

static void slow_callees(struct program *program)
{
    set_cost(program, 1, CALLEES + 1, cost_of(program, 1, CALLEES + 1) + 0.12);
}

static void slow_hottest(struct program *program)
{
    program->costs[0] += 0.2;
}

static void slow_everything(struct program *program)
{
    set_cost(program, 0, FUNCTIONS, 1.12);
}

static void change_everything(struct program *program)
{
    for (int i = 0; i < FUNCTIONS; i++)
        program->costs[i] *= exp((i * 7 % 13 - 6) / 4.0);
}

Test(cost, no_change_passes)
{
    assert_passes((struct scenario){0});
    assert_passes((struct scenario){.hot_share = 0.55});
    assert_passes((struct scenario){.length = 20});
}

Test(cost, renames_and_moves_pass)
{
    assert_passes((struct scenario){rename_hottest});
    assert_passes((struct scenario){rename_hottest, .hot_share = 0.55});
    assert_passes((struct scenario){rename_wrapper});
    assert_passes((struct scenario){move_work, .hot_share = 0.55});
}

Test(cost, two_percent_more_work_passes)
{
    assert_passes((struct scenario){add_2_percent});
}

Test(cost, hot_function_ten_times_as_fast_passes)
{
    assert_passes((struct scenario){speed_up_hottest, .hot_share = 0.55});
}

Test(cost, new_function_fails)
{
    assert_fails((struct scenario){add_function, .culprit = ADDED});
    assert_fails((struct scenario){add_function, .hot_share = 0.55, .culprit = ADDED});
    assert_fails((struct scenario){add_function, .length = 20, .culprit = ADDED});
}

Test(cost, new_function_fails_under_a_renamed_caller)
{
    assert_fails((struct scenario){rename_wrapper_and_add, .culprit = ADDED});
}

Test(cost, slowdown_spread_over_callees_fails_and_blames_their_caller)
{
    assert_fails((struct scenario){slow_callees, .culprit = PARSE});
    assert_fails((struct scenario){slow_callees, .callee_share = 0.4, .culprit = PARSE});
}

Test(cost, hot_function_that_adds_a_fifth_fails)
{
    assert_fails((struct scenario){slow_hottest, .hot_share = 0.55, .culprit = 0});
}

Test(cost, several_runs_tell_jitter_from_a_change)
{
    const struct scenario one = {.hot_share = 0.55, .jitter = 0.1};
    struct scenario five = one;
    five.runs = 5;
    cr_assert_gt(simulate(one).failed, 2);
    assert_passes(five);
    assert_fails((struct scenario){slow_hottest, .runs = 5, .jitter = 0.1, .culprit = 0});
}

Test(cost, only_absolute_sees_everything_slow_alike)
{
    cr_assert_leq(simulate((struct scenario){slow_everything}).failed, 2);
    cr_assert_geq(simulate((struct scenario){slow_everything, .is_absolute = true}).failed, 98);
    assert_passes((struct scenario){.is_absolute = true});
}

Test(cost, refuses_when_everything_changed)
{
    cr_assert_geq(simulate((struct scenario){change_everything}).refused, 90);
}
