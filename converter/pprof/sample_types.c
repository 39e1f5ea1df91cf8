#include "converter/pprof/assemble.h"

#include "lib/base/limits.h"

/* Events that are one to the user: a hybrid CPU's kinds of core. */
struct column {
    const struct recorded_event *event; /* The first. */
    const char *name;
    bool is_hybrid;
    size_t place; /* Among those that are written, plus one. */
};

struct columns {
    VEC(struct column) list; /* In step with the conversion's `events`. */
    size_t *of_event;
    size_t written_count;
};

static void columns_deinit(struct columns *columns)
{
    vec_free(&columns->list);
    free(columns->of_event);
}

static bool is_dummy(const struct recorded_event *event)
{
    return event->type == EVENT_SOFTWARE && event->config == SOFTWARE_DUMMY;
}

static size_t find_column(struct columns *columns, struct conversion *conversion,
                          const struct recorded_event *event, const struct event_identity *identity)
{
    size_t namesakes = 0;
    for (size_t i = 0; i < columns->list.count; i++) {
        if (!text_equals(columns->list.items[i].name, identity->name))
            continue;
        if (identity->pmu && columns->list.items[i].is_hybrid)
            return i;
        namesakes++;
    }
    char *name =
        namesakes ? xasprintf("%s#%zu", identity->name, namesakes + 1) : xstrdup(identity->name);
    vec_push(&columns->list, (struct column){event, identity->name, identity->pmu});
    vec_push(&conversion->events,
             (struct event_total){.name = name, .is_clock = event_is_clock(event)});
    return columns->list.count - 1;
}

static uint64_t rounded(double value)
{
    return value < 0x1p63 ? (uint64_t)(value + 0.5) : INT64_MAX;
}

/* A lost sample was probably like the others, both in weight and in passing the filters. */
static uint64_t add_lost(struct sampler *sampler, const struct recorded_event *event, uint64_t lost)
{
    const struct event_counts counts = *totals_of(&sampler->totals, event);
    if (!counts.kept)
        return 0;
    const uint64_t kept_lost = rounded((double)lost * (double)counts.kept / (double)counts.seen);
    const double mean_weight = (double)counts.kept_weight / (double)counts.kept;
    if (kept_lost)
        sampler_add_lost(sampler, event, kept_lost, rounded((double)kept_lost * mean_weight));
    return kept_lost;
}

static void total_events(struct sampler *sampler, struct columns *columns,
                         struct conversion *conversion)
{
    const struct recorded_events *events = sampler->totals.events;
    AUTO_FREE uint64_t *lost = xcalloc(events->list.count, sizeof *lost);
    totals_losses(&sampler->totals, lost);
    columns->of_event = xcalloc(events->list.count, sizeof *columns->of_event);
    conversion->is_event_unknown = sampler->filter->event;
    vec_each (each, &events->list) {
        const struct recorded_event *event = *each;
        const struct event_counts counts = *totals_of(&sampler->totals, event);
        if (is_dummy(event) && !counts.seen)
            continue;
        const struct event_plan *plan = sampler_plan(sampler, event);
        const size_t column = find_column(columns, conversion, event, &plan->identity);
        const uint64_t kept_lost =
            counts.seen ? add_lost(sampler, event, lost[event->index]) : lost[event->index];
        struct event_total *total = &conversion->events.items[column];
        columns->of_event[event->index] = column;
        total->samples += counts.kept;
        total->weight += counts.kept_weight;
        total->lost += kept_lost;
        conversion->samples_seen += counts.seen;
        conversion->samples += counts.kept;
        conversion->lost += kept_lost;
        conversion->is_event_unknown &= !plan->is_wanted;
    }
}

/* An empty profile still needs a type, for pprof to open it. */
static void choose_written(struct columns *columns, const struct conversion *conversion)
{
    for (size_t i = 0; i < columns->list.count; i++)
        if (conversion->events.items[i].samples || (i == 0 && !conversion->samples))
            columns->list.items[i].place = ++columns->written_count;
}

static struct value_type add_type(struct profile *profile, const char *name, const char *suffix,
                                  const char *unit)
{
    AUTO_FREE char *full = xasprintf("%s%s", name, suffix);
    const struct value_type type = {profile_string(profile, full), profile_string(profile, unit)};
    vec_push(&profile->sample_types, type);
    return type;
}

/* Returns the weight's type. */
static struct value_type add_types(const struct sampler *sampler, const struct event_total *total,
                                   bool is_alone)
{
    struct profile *profile = sampler->profile;
    const char *unit = total->is_clock ? "nanoseconds" : "count";
    if (sampler->system->options->uses_perf_to_profile_names) {
        add_type(profile, total->name, "_sample", "count");
        return add_type(profile, total->name, "_event", "count");
    }
    add_type(profile, is_alone ? "" : total->name, is_alone ? "samples" : "_samples", "count");
    return add_type(profile, is_alone && total->is_clock ? "cpu" : total->name, "", unit);
}

static int64_t period_of(const struct recorded_event *event, const struct event_total *total)
{
    const bool varies = event->is_frequency && !event_is_clock(event) && total->samples;
    const uint64_t period = varies ? total->weight / total->samples : totals_usual_period(event);
    return (int64_t)MIN_OF(period, INT64_MAX);
}

static void describe_types(const struct sampler *sampler, const struct columns *columns,
                           const struct conversion *conversion)
{
    struct profile *profile = sampler->profile;
    for (size_t i = 0; i < columns->list.count; i++) {
        const struct column *column = &columns->list.items[i];
        const struct event_total *total = &conversion->events.items[i];
        if (!column->place)
            continue;
        const struct value_type weight = add_types(sampler, total, columns->written_count == 1);
        if (column->place > 1)
            continue;
        profile->period_type = weight;
        profile->period = period_of(column->event, total);
        profile->default_sample_type = weight.type;
    }
    if (!columns->written_count)
        profile->period_type = add_types(
            sampler, &(struct event_total){.name = (char[]){"cpu"}, .is_clock = true}, true);
}

static void spread_values(const struct sampler *sampler, const struct columns *columns)
{
    struct profile *profile = sampler->profile;
    const size_t width = profile->sample_types.count;
    AUTO_FREE int64_t *pairs = profile->values.items;
    profile->values.items = xcalloc(profile->samples.count, width * sizeof *pairs);
    profile->values.count = profile->values.capacity = profile->samples.count * width;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const size_t column = columns->of_event[sampler->tally.events.items[i]];
        memcpy(profile->values.items + i * width + 2 * (columns->list.items[column].place - 1),
               pairs + 2 * i, 2 * sizeof *pairs);
    }
}

struct error *assemble_columns(struct sampler *sampler, struct conversion *conversion)
{
    SCOPED(columns_deinit) struct columns columns = {0};
    total_events(sampler, &columns, conversion);
    tally_finish(&sampler->tally, sampler->profile);
    choose_written(&columns, conversion);
    const uint64_t width = 2 * (uint64_t)columns.written_count;
    if (width > LIMIT_SAMPLE_TYPES ||
        (columns.written_count > 1 && width * sizeof(int64_t) * sampler->profile->samples.count >
                                          LIMIT_CONVERSION_MEMORY + conversion->status.bytes_read))
        return error_hint(error_new(ERROR_LIMIT, "a profile of its %zu events would be too large",
                                    columns.written_count),
                          "choose one with --event");
    describe_types(sampler, &columns, conversion);
    if (columns.written_count > 1)
        spread_values(sampler, &columns);
    return NULL;
}
