/* Which of a profile's sample types to show, and how many samples stand behind its values. */
#pragma once

#include "lib/base/error.h"
#include "lib/profile/profile.h"

enum count_source {
    COUNTS_UNKNOWN, /* As in a heap profile, whose values are all scaled estimates. */
    COUNTS_IN_COLUMN,
    COUNTS_FROM_PERIOD,
};

/* Its strings are the profile's, or static. */
struct measure {
    size_t column;
    const char *type, *unit;
    enum count_source count_source;
    size_t count_column;
    int64_t period;
};

/* `wanted` is a type's name or position, or NULL for the profile's default. */
MUST_CHECK struct error *measure_choose(const struct profile *profile, const char *wanted,
                                        struct measure *measure);

/*
 * Finds in `profile` what `model` measures in `model_profile`, under whichever name its writer
 * uses. It is an error if the profile is of another event.
 */
MUST_CHECK struct error *measure_match(const struct profile *profile,
                                       const struct profile *model_profile,
                                       const struct measure *model, struct measure *measure);

struct sample_period {
    struct value_type type;
    int64_t length; /* 0 if unknown. */
};

/* The period of a profile that kept only this measure: the profile's may be another event's. */
struct sample_period measure_period(const struct profile *profile, const struct measure *measure);

/* Whether a sample type counts samples without saying of which event. */
bool measure_finds_plain_count(const struct profile *profile);

/* The number of samples behind one stack's values, or 0 if that is unknown. */
double measure_count(const struct measure *measure, const int64_t *values);

/* Such as "1.25 s", "3.0 MiB" or "402". It is returned by value, to sit in a call's arguments. */
struct amount_text {
    char text[32];
};
struct amount_text measure_amount(const struct measure *measure, int64_t value);

/* Whether two types differ only in how their event is spelled (event_spelling.h). */
bool measure_types_are_synonyms(const char *a, const char *b);

/*
 * A profile of several events ends in a copy of one column, under a name that Go's compiler looks
 * for: the first clock as "cpu", or else the first count as "samples". Release 0.1 wrote none.
 */
bool measure_ends_in_copy(const struct profile *profile, size_t *original);
/* The number of types before any such copy. */
size_t measure_distinct_types(const struct profile *profile);
