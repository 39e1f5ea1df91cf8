#include "lib/profile/moments.h"

#include "lib/base/text.h"

#define FINEST_SHARE 200
#define FINEST_STEP 1000000

uint64_t moment_grain(uint64_t nanos)
{
    uint64_t grain = FINEST_STEP;
    while (grain <= nanos / FINEST_SHARE / 10)
        grain *= 10;
    return grain;
}

uint64_t moment_round(uint64_t nanos)
{
    return nanos - nanos % moment_grain(nanos);
}

static uint64_t number_for(const struct profile *profile, label_set_id id, const char *key)
{
    const struct label_set set = profile_labels(profile, id);
    for (uint32_t i = 0; i < set.count; i++)
        if (!set.labels[i].text && set.labels[i].number >= 0 &&
            text_equals(profile_text(profile, set.labels[i].key), key))
            return (uint64_t)set.labels[i].number;
    return NO_MOMENT;
}

static uint64_t *read_moments(const struct profile *profile)
{
    uint64_t *moments = xcalloc(profile->label_sets.count + 1, sizeof *moments);
    uint64_t first = NO_MOMENT;
    for (label_set_id id = 0; id <= profile->label_sets.count; id++)
        first = MIN_OF(first, number_for(profile, id, "time"));
    for (label_set_id id = 0; id <= profile->label_sets.count; id++) {
        const uint64_t time = number_for(profile, id, "time");
        moments[id] = number_for(profile, id, MOMENT_KEY);
        if (moments[id] == NO_MOMENT && time != NO_MOMENT)
            moments[id] = time - first;
    }
    return moments;
}

struct time_axis time_axis_of(const struct profile *profile, size_t most_intervals)
{
    struct time_axis axis = {.moments = read_moments(profile)};
    uint64_t first = NO_MOMENT, last = 0;
    vec_each (sample, &profile->samples) {
        const uint64_t moment = axis.moments[sample->labels];
        first = MIN_OF(first, moment);
        last = moment == NO_MOMENT ? last : MAX_OF(last, moment);
    }
    if (first == NO_MOMENT)
        return axis;
    /* 1, 2 and 5 times each power of ten. */
    axis.step = moment_grain(last);
    for (int i = 0; last / axis.step - first / axis.step >= most_intervals; i++)
        axis.step = i % 3 == 1 ? axis.step / 2 * 5 : axis.step * 2;
    axis.start = first - first % axis.step;
    axis.count = (size_t)((last - axis.start) / axis.step) + 1;
    return axis;
}

void time_axis_deinit(struct time_axis *axis)
{
    free(axis->moments);
}
