#include "lib/profile/measure.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "lib/base/text.h"
#include "lib/profile/conventions.h"
#include "lib/profile/event_spelling.h"

#define NO_COLUMN SIZE_MAX

static const char *type_of(const struct profile *profile, size_t column)
{
    return profile_text(profile, profile->sample_types.items[column].type);
}

static const char *unit_of(const struct profile *profile, size_t column)
{
    return profile_text(profile, profile->sample_types.items[column].unit);
}

static size_t column_named(const struct profile *profile, const char *name)
{
    for (size_t column = 0; column < profile->sample_types.count; column++)
        if (text_equals(type_of(profile, column), name))
            return column;
    return NO_COLUMN;
}

static bool is_plain_count(const char *type)
{
    return text_equals(type, "samples") || text_equals(type, "sample");
}

static bool counts_samples(const char *type)
{
    return is_plain_count(type) || text_ends_with(type, "_samples") ||
           text_ends_with(type, "_sample");
}

/* NAME for NAME_samples, and for perf_to_profile's NAME_sample and NAME_event. */
static char *stem_of(const char *type)
{
    const char *suffix = strrchr(type, '_');
    const bool has_suffix = suffix && (counts_samples(type) || text_equals(suffix, "_event"));
    return xstrndup(type, has_suffix ? (size_t)(suffix - type) : strlen(type));
}

static size_t count_column_for(const struct profile *profile, size_t weight_column)
{
    if (counts_samples(type_of(profile, weight_column)))
        return weight_column;
    AUTO_FREE char *stem = stem_of(type_of(profile, weight_column));
    for (size_t column = 0; column < profile->sample_types.count; column++) {
        const char *type = type_of(profile, column);
        AUTO_FREE char *other_stem = stem_of(type);
        if (is_plain_count(type) || (counts_samples(type) && text_equals(stem, other_stem)))
            return column;
    }
    return NO_COLUMN;
}

/* A plain count says which event it is of only through the period, or the weight beside it. */
static struct value_type event_type_of(const struct profile *profile, size_t column)
{
    const bool is_plain = is_plain_count(type_of(profile, column));
    if (is_plain && profile->period_type.type)
        return profile->period_type;
    return profile->sample_types
        .items[is_plain && profile->sample_types.count == 2 ? 1 - column : column];
}

/* A type's event, in the same words whoever wrote the profile. */
static char *event_named(const char *type)
{
    AUTO_FREE char *stem = stem_of(type);
    AUTO_FREE char *name = event_spelling_canonical(stem);
    AUTO_FREE char *bare = xstrndup(name, strcspn(name, ":"));
    if (text_equals(bare, "cpu-clock") || text_equals(bare, "task-clock"))
        return xstrdup(TYPE_CPU);
    return TAKE(name);
}

bool measure_types_are_synonyms(const char *a, const char *b)
{
    AUTO_FREE char *a_stem = stem_of(a), *b_stem = stem_of(b);
    if (!text_equals(a + strlen(a_stem), b + strlen(b_stem)))
        return false;
    AUTO_FREE char *a_event = event_spelling_canonical(a_stem);
    AUTO_FREE char *b_event = event_spelling_canonical(b_stem);
    return text_equals(a_event, b_event);
}

static size_t column_spelled(const struct profile *profile, const char *name)
{
    const size_t namesake = column_named(profile, name);
    for (size_t column = 0; namesake == NO_COLUMN && column < profile->sample_types.count; column++)
        if (measure_types_are_synonyms(type_of(profile, column), name))
            return column;
    return namesake;
}

bool measure_ends_in_copy(const struct profile *profile, size_t *original)
{
    const size_t count = profile->sample_types.count;
    if (count < 5 || count % 2 == 0)
        return false;
    *original = NO_COLUMN;
    for (size_t column = count - 1; column; column -= 2) {
        if (!text_ends_with(type_of(profile, column - 2), "_samples"))
            return false;
        if (text_equals(unit_of(profile, column - 1), "nanoseconds") &&
            !text_equals(type_of(profile, column - 1), TYPE_OFF_CPU))
            *original = column - 1;
    }
    const bool has_clock = *original != NO_COLUMN;
    *original = has_clock ? *original : 0;
    return text_equals(type_of(profile, count - 1), has_clock ? TYPE_CPU : "samples");
}

size_t measure_distinct_types(const struct profile *profile)
{
    size_t original;
    return profile->sample_types.count - measure_ends_in_copy(profile, &original);
}

static char *event_of(const struct profile *profile, size_t column)
{
    return event_named(profile_text(profile, event_type_of(profile, column).type));
}

static struct measure measure_of(const struct profile *profile, size_t column)
{
    struct measure measure = {
        .column = column,
        .type = type_of(profile, column),
        .unit = unit_of(profile, column),
        .count_column = count_column_for(profile, column),
        .period = profile->period,
    };
    size_t original;
    if (column + 1 == profile->sample_types.count && measure_ends_in_copy(profile, &original) &&
        measure.count_column != column)
        measure.count_column = count_column_for(profile, original);
    const struct value_type type = profile->sample_types.items[column];
    if (measure.count_column != NO_COLUMN)
        measure.count_source = COUNTS_IN_COLUMN;
    else if (profile->period > 0 && type.type == profile->period_type.type &&
             type.unit == profile->period_type.unit && !text_equals(measure.unit, "bytes"))
        measure.count_source = COUNTS_FROM_PERIOD;
    /* perf_to_profile calls a clock's nanoseconds a count. */
    AUTO_FREE char *event = event_named(measure.type);
    if (text_equals(event, "cpu") && text_ends_with(measure.type, "_event"))
        measure.unit = "nanoseconds";
    return measure;
}

static struct error *with_type_list(struct error *error, const struct profile *profile)
{
    AUTO_VEC byte_buffer list = {0};
    for (size_t column = 0; column < profile->sample_types.count; column++)
        buffer_printf(&list, "%s%s", column ? ", " : "", type_of(profile, column));
    return error_hint(error, "--sample-type chooses among its types: %s", buffer_text(&list));
}

struct error *measure_choose(const struct profile *profile, const char *wanted,
                             struct measure *measure)
{
    if (!profile->sample_types.count)
        return error_new(ERROR_INPUT, "it has no sample types");
    size_t column = wanted ? column_spelled(profile, wanted) : profile_default_type(profile);
    uint64_t position;
    if (wanted && column == NO_COLUMN) {
        if (!text_parse_decimal(wanted, &position) || position >= profile->sample_types.count)
            return with_type_list(error_new(ERROR_INPUT, "it has no sample type '%s'", wanted),
                                  profile);
        column = (size_t)position;
    }
    *measure = measure_of(profile, column);
    return NULL;
}

struct error *measure_match(const struct profile *profile, const struct profile *model_profile,
                            const struct measure *model, struct measure *measure)
{
    AUTO_FREE char *wanted = event_of(model_profile, model->column);
    const size_t namesake = column_named(profile, model->type);
    const size_t first = namesake == NO_COLUMN ? 0 : namesake;
    for (size_t i = 0; i < profile->sample_types.count; i++) {
        const size_t column = (first + i) % profile->sample_types.count;
        AUTO_FREE char *event = event_of(profile, column);
        if (!text_equals(event, wanted) ||
            counts_samples(type_of(profile, column)) != counts_samples(model->type))
            continue;
        *measure = measure_of(profile, column);
        if (text_equals(measure->unit, model->unit))
            return NULL;
    }
    TRY(measure_choose(profile, namesake == NO_COLUMN ? NULL : model->type, measure));
    AUTO_FREE char *found = event_of(profile, measure->column);
    return error_hint(error_new(ERROR_INPUT,
                                "the event types differ: one measures %s (%s/%s), and the other "
                                "%s (%s/%s)",
                                wanted, model->type, model->unit, found, measure->type,
                                measure->unit),
                      "record both with the same event, or give --sample-type one that both have");
}

struct sample_period measure_period(const struct profile *profile, const struct measure *measure)
{
    const char *sampled = profile_text(profile, profile->period_type.type);
    AUTO_FREE char *sampled_event = event_named(sampled);
    AUTO_FREE char *own_event = event_of(profile, measure->column);
    const bool is_anothers =
        column_named(profile, sampled) != NO_COLUMN && !text_equals(sampled_event, own_event);
    if (is_anothers || (!*sampled && is_plain_count(measure->type)))
        return (struct sample_period){event_type_of(profile, measure->column), 0};
    return (struct sample_period){profile->period_type, profile->period};
}

bool measure_finds_plain_count(const struct profile *profile)
{
    const size_t count = measure_distinct_types(profile);
    for (size_t column = 0; column < count; column++)
        if (is_plain_count(type_of(profile, column)))
            return true;
    return false;
}

double measure_count(const struct measure *measure, const int64_t *values)
{
    switch (measure->count_source) {
    case COUNTS_IN_COLUMN:
        return fabs((double)values[measure->count_column]);
    case COUNTS_FROM_PERIOD:
        return fabs((double)values[measure->column]) / (double)measure->period;
    default:
        return 0;
    }
}

static double seconds_in(const char *unit)
{
    static const struct {
        const char *unit;
        double seconds;
    } units[] = {
        {"nanoseconds", 1e-9}, {"microseconds", 1e-6}, {"milliseconds", 1e-3}, {"seconds", 1}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_equals(unit, units[i].unit))
            return units[i].seconds;
    return 0;
}

static struct amount_text duration_text(double seconds)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    size_t unit = 0;
    for (; fabs(seconds) < 1 && unit + 1 < COUNT_OF(units); unit++)
        seconds *= 1000;
    const int decimals = fabs(seconds) >= 100 ? 0 : fabs(seconds) >= 10 ? 1 : 2;
    struct amount_text amount;
    (void)snprintf(amount.text, sizeof amount.text, "%.*f %s", decimals, seconds, units[unit]);
    return amount;
}

struct amount_text measure_amount(const struct measure *measure, int64_t value)
{
    if (value && seconds_in(measure->unit) > 0)
        return duration_text((double)value * seconds_in(measure->unit));
    struct amount_text amount;
    if (value && text_equals(measure->unit, "bytes"))
        (void)snprintf(amount.text, sizeof amount.text, "%s%s", value < 0 ? "-" : "",
                       text_size(value < 0 ? -(uint64_t)value : (uint64_t)value).text);
    else
        (void)snprintf(amount.text, sizeof amount.text, "%" PRId64, value);
    return amount;
}
