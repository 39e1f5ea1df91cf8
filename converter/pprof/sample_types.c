#include "converter/pprof/sample_types.h"

#include "lib/base/limits.h"

enum type_naming {
    NAMING_ALONE,
    NAMING_BY_EVENT,
    NAMING_AS_PERF_TO_PROFILE,
};

static struct value_type add_type(struct profile *profile, const char *name, const char *suffix,
                                  const char *unit)
{
    AUTO_FREE char *full = xasprintf("%s%s", name, suffix);
    const struct value_type type = {profile_string(profile, full), profile_string(profile, unit)};
    vec_push(&profile->sample_types, type);
    return type;
}

/* Returns the weight's type. */
static struct value_type add_types(struct profile *profile, const struct event_total *total,
                                   enum type_naming naming)
{
    if (naming == NAMING_AS_PERF_TO_PROFILE) {
        add_type(profile, total->name, "_sample", "count");
        return add_type(profile, total->name, "_event", "count");
    }
    const bool is_alone = naming == NAMING_ALONE;
    add_type(profile, is_alone ? "" : total->name, is_alone ? "samples" : "_samples", "count");
    return add_type(profile, is_alone && total->is_clock ? "cpu" : total->name, "",
                    total->is_clock ? "nanoseconds" : "count");
}

/* An empty profile still needs a type, for pprof to open it. */
static bool is_written(const struct replay_account *account, size_t position)
{
    return account->events.items[position].samples || (position == 0 && !account->samples);
}

static void describe_types(struct profile *profile, const struct replay_account *account,
                           enum type_naming naming)
{
    for (size_t i = 0; i < account->events.count; i++) {
        if (!is_written(account, i))
            continue;
        const bool is_first = !profile->sample_types.count;
        const struct value_type weight = add_types(profile, &account->events.items[i], naming);
        if (!is_first)
            continue;
        profile->period_type = weight;
        profile->period = (int64_t)MIN_OF(account->events.items[i].period, INT64_MAX);
        profile->default_sample_type = weight.type;
    }
    if (!profile->sample_types.count)
        profile->period_type = add_types(
            profile, &(struct event_total){.name = (char[]){"cpu"}, .is_clock = true}, naming);
}

/* `columns` has the position of the first value for each of the account's events. */
static void spread_values(const struct replay_account *account, const size_t *columns, size_t width,
                          struct tallied_stacks *stacks)
{
    AUTO_FREE int64_t *pairs = stacks->values.items;
    stacks->values.items = xcalloc(stacks->samples.count, width * sizeof *pairs);
    stacks->values.count = stacks->values.capacity = stacks->samples.count * width;
    for (size_t i = 0; i < stacks->samples.count; i++) {
        const size_t column = columns[account->total_of_event.items[stacks->events.items[i]]];
        memcpy(stacks->values.items + i * width + column, pairs + 2 * i, 2 * sizeof *pairs);
    }
}

struct error *sample_types_choose(struct profile *profile, const struct replay_account *account,
                                  const struct pprof_options *options,
                                  struct tallied_stacks *stacks)
{
    AUTO_FREE size_t *columns = xcalloc(account->events.count, sizeof *columns);
    size_t width = 0;
    for (size_t i = 0; i < account->events.count; i++) {
        columns[i] = width;
        width += is_written(account, i) ? 2 : 0;
    }
    const bool has_several = width > 2;
    const uint64_t value_bytes = (uint64_t)width * sizeof(int64_t) * stacks->samples.count;
    if (width > LIMIT_SAMPLE_TYPES)
        return error_hint(
            error_new(ERROR_LIMIT, "a profile of its %zu events would be too large", width / 2),
            "choose one with --event");
    if (has_several)
        TRY(error_hint(
            error_prefix(budget_check(options->budget, value_bytes,
                                      account->status.bytes_read * LIMIT_CONVERSION_MEMORY_RATIO),
                         "a profile of its %zu events would be too large", width / 2),
            "choose one with --event, or set the limit with " BUDGET_VARIABLE "=SIZE"));
    describe_types(profile, account,
                   options->uses_perf_to_profile_names ? NAMING_AS_PERF_TO_PROFILE
                   : has_several                       ? NAMING_BY_EVENT
                                                       : NAMING_ALONE);
    if (has_several)
        spread_values(account, columns, width, stacks);
    return NULL;
}
