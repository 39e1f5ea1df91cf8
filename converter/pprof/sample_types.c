#include "converter/pprof/sample_types.h"

#include "lib/base/limits.h"

#define NO_EVENT SIZE_MAX
#define NO_COLUMN SIZE_MAX
#define PAIR ((size_t)2)

/* Which columns there are. Each event that is written has a pair: its count, then its weight. */
struct column_plan {
    const struct replay_account *account;
    bool is_for_perf_to_profile;
    size_t *columns; /* The first of each event's pair, or NO_COLUMN. */
    size_t width;

    /* Positions among the account's events, or NO_EVENT. */
    size_t first, clock, wait;
    /* These are NO_COLUMN unless the profile has them. */
    size_t idle_cpu;       /* A pair of zeros, where only waits were recorded. */
    size_t wall;           /* A pair: the sums of the clock's and the waits'. */
    size_t copy, original; /* One column, and the one that it repeats: see measure.h. */
};

static void column_plan_deinit(struct column_plan *plan)
{
    free(plan->columns);
}

static size_t take_columns(struct column_plan *plan, size_t count)
{
    plan->width += count;
    return plan->width - count;
}

static bool is_wanted_wait(const struct event_total *total)
{
    return total->is_wait && total->is_wanted;
}

/* Beside waits, a clock without samples still tells something: the program never ran for long. */
static void find_clock_and_wait(struct column_plan *plan)
{
    const struct event_total *events = plan->account->events.items;
    const size_t count = plan->is_for_perf_to_profile ? 0 : plan->account->events.count;
    for (size_t i = count; i-- > 0;)
        plan->wait = is_wanted_wait(&events[i]) ? i : plan->wait;
    for (size_t i = count; i-- > 0;)
        if (events[i].is_clock &&
            (plan->wait == NO_EVENT ? events[i].samples : events[i].is_wanted))
            plan->clock = i;
}

/* An empty profile still needs a type, for pprof to open it. */
static bool is_written(const struct column_plan *plan, size_t position)
{
    const struct replay_account *account = plan->account;
    return account->events.items[position].samples || position == plan->clock ||
           position == plan->wait || (position == 0 && !account->samples && plan->wait == NO_EVENT);
}

static void place_event(struct column_plan *plan, size_t position)
{
    plan->columns[position] = is_written(plan, position) ? take_columns(plan, PAIR) : NO_COLUMN;
    if (plan->first == NO_EVENT && plan->columns[position] != NO_COLUMN)
        plan->first = position;
}

static void plan_columns(struct column_plan *plan)
{
    const size_t count = plan->account->events.count;
    plan->columns = xcalloc(count, sizeof *plan->columns);
    plan->first = plan->clock = plan->wait = NO_EVENT;
    plan->idle_cpu = plan->wall = plan->copy = NO_COLUMN;
    find_clock_and_wait(plan);
    if (plan->wait != NO_EVENT && count == 1)
        plan->idle_cpu = take_columns(plan, PAIR);
    for (size_t i = 0; i < count; i++)
        if (i != plan->wait)
            place_event(plan, i);
    if (plan->wait != NO_EVENT)
        place_event(plan, plan->wait);
    if (plan->wait != NO_EVENT && (plan->clock != NO_EVENT || plan->idle_cpu != NO_COLUMN)) {
        plan->wall = take_columns(plan, PAIR);
    } else if (plan->width > PAIR && !plan->is_for_perf_to_profile) {
        plan->original = plan->clock == NO_EVENT ? 0 : plan->columns[plan->clock] + 1;
        plan->copy = take_columns(plan, 1);
    }
}

static void set_type(struct profile *profile, size_t column, const char *name, const char *suffix,
                     bool is_time)
{
    AUTO_FREE char *full = xasprintf("%s%s", name, suffix);
    profile->sample_types.items[column] = (struct value_type){
        profile_string(profile, full), profile_string(profile, is_time ? "nanoseconds" : "count")};
}

static void set_pair(struct profile *profile, size_t column, const char *name, bool is_time,
                     bool has_plain_count)
{
    set_type(profile, column, has_plain_count ? "" : name, has_plain_count ? "samples" : "_samples",
             false);
    set_type(profile, column + 1, name, "", is_time);
}

static void describe_event(struct profile *profile, const struct column_plan *plan, size_t position)
{
    const struct event_total *total = &plan->account->events.items[position];
    const size_t column = plan->columns[position];
    if (plan->is_for_perf_to_profile) {
        set_type(profile, column, total->name, "_sample", false);
        set_type(profile, column + 1, total->name, "_event", false);
        return;
    }
    const bool is_alone = plan->width == PAIR;
    const bool is_cpu =
        is_alone ? total->is_clock : position == plan->clock && plan->wall != NO_COLUMN;
    const char *name = is_cpu ? TYPE_CPU : position == plan->wait ? TYPE_OFF_CPU : total->name;
    set_pair(profile, column, name, total->is_clock || total->is_wait, is_alone);
}

static void describe_no_event(struct profile *profile, bool is_for_perf_to_profile)
{
    vec_append(&profile->sample_types, (const struct value_type[PAIR]){0}, PAIR);
    set_type(profile, 0, is_for_perf_to_profile ? "cpu_sample" : "samples", "", false);
    set_type(profile, 1, TYPE_CPU, is_for_perf_to_profile ? "_event" : "", !is_for_perf_to_profile);
    profile->period_type = profile->sample_types.items[1];
}

static void describe_types(struct profile *profile, const struct column_plan *plan)
{
    for (size_t i = 0; i < plan->width; i++)
        vec_push(&profile->sample_types, (struct value_type){0});
    for (size_t i = 0; i < plan->account->events.count; i++)
        if (plan->columns[i] != NO_COLUMN)
            describe_event(profile, plan, i);
    if (plan->idle_cpu != NO_COLUMN)
        set_pair(profile, plan->idle_cpu, TYPE_CPU, true, false);
    if (plan->wall != NO_COLUMN)
        set_pair(profile, plan->wall, TYPE_WALL, true, true);
    if (plan->copy != NO_COLUMN)
        set_type(profile, plan->copy, plan->original ? TYPE_CPU : "samples", "", plan->original);

    const size_t shown = plan->wall != NO_COLUMN
                             ? plan->wall
                             : plan->columns[plan->wait != NO_EVENT ? plan->wait : plan->first];
    profile->default_sample_type = profile->sample_types.items[shown + 1].type;
    profile->period_type = profile->sample_types.items[plan->columns[plan->first] + 1];
    profile->period = (int64_t)MIN_OF(plan->account->events.items[plan->first].period, INT64_MAX);
}

static void spread_values(const struct column_plan *plan, struct tallied_stacks *stacks)
{
    AUTO_FREE int64_t *pairs = stacks->values.items;
    stacks->values.items = xcalloc(stacks->samples.count, plan->width * sizeof *pairs);
    stacks->values.count = stacks->values.capacity = stacks->samples.count * plan->width;
    for (size_t i = 0; i < stacks->samples.count; i++) {
        const size_t event = plan->account->total_of_event.items[stacks->events.items[i]];
        int64_t *values = stacks->values.items + i * plan->width;
        memcpy(values + plan->columns[event], pairs + PAIR * i, PAIR * sizeof *pairs);
        if (plan->wall != NO_COLUMN && (event == plan->clock || event == plan->wait))
            memcpy(values + plan->wall, pairs + PAIR * i, PAIR * sizeof *pairs);
        if (plan->copy != NO_COLUMN)
            values[plan->copy] = values[plan->original];
    }
}

static struct error *check_size(const struct column_plan *plan, struct memory_budget budget,
                                size_t stack_count)
{
    const size_t events = plan->width / PAIR;
    const uint64_t value_bytes = (uint64_t)plan->width * sizeof(int64_t) * stack_count;
    if (plan->width > LIMIT_SAMPLE_TYPES)
        return error_hint(
            error_new(ERROR_LIMIT, "a profile of its %zu events would be too large", events),
            "choose one with --event");
    return error_hint(
        error_prefix(budget_check(budget, value_bytes,
                                  plan->account->status.bytes_read * LIMIT_CONVERSION_MEMORY_RATIO),
                     "a profile of its %zu events would be too large", events),
        "choose one with --event, or set the limit with " BUDGET_VARIABLE "=SIZE");
}

struct error *sample_types_choose(struct profile *profile, const struct replay_account *account,
                                  const struct pprof_options *options,
                                  struct tallied_stacks *stacks)
{
    SCOPED(column_plan_deinit)
    struct column_plan plan = {account, options->uses_perf_to_profile_names};
    plan_columns(&plan);
    if (plan.width > PAIR) {
        TRY(check_size(&plan, options->budget, stacks->samples.count));
        spread_values(&plan, stacks);
    }
    if (plan.width)
        describe_types(profile, &plan);
    else
        describe_no_event(profile, plan.is_for_perf_to_profile);
    return NULL;
}

static enum event_share share_in_pair(size_t pair, size_t column)
{
    if (pair == NO_COLUMN || column < pair || column >= pair + PAIR)
        return SHARE_NOTHING;
    return column == pair ? SHARE_COUNT : SHARE_WEIGHT;
}

enum event_share *sample_types_shares(const struct replay_account *account, size_t column)
{
    SCOPED(column_plan_deinit) struct column_plan plan = {account};
    plan_columns(&plan);
    column = column == plan.copy ? plan.original : column;
    enum event_share *shares = xcalloc(account->events.count, sizeof *shares);
    for (size_t i = 0; i < account->events.count; i++) {
        shares[i] = share_in_pair(plan.columns[i], column);
        if (!shares[i] && (i == plan.clock || i == plan.wait))
            shares[i] = share_in_pair(plan.wall, column);
    }
    return shares;
}
